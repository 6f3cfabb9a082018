"""The mean of one family between two bounds: by a closed form where that is exact, and else by quadrature."""

import numpy as np

from specc.arrays import Array
from specc.ir import FAMILIES
from specc.reference.expectations.closed_forms import EXCESS, MEANS, WEIGHTED_BY_SIZE
from specc.reference.expectations.quadrature import Integrand, integrate
from specc.reference.families import special as sp
from specc.reference.families.laws import Plain, clamped
from specc.reference.families.special import Tails

_NARROW = np.log(1e-4)  # of the tails at the bounds; the differences of the closed forms then cancel
_FAR_OUT = -200  # a log mass below which they lose digits too


def family_mean(law: Plain, low: Array, high: Array, growth: float) -> tuple[Array, Array]:
    """The log mass from `low` to `high`, and the mean there of y, or of exp(growth y)."""
    if law.family == "LKJ":
        return np.zeros(len(low)), np.tile(np.eye(law.event_shape[0]), (len(low), 1, 1))
    discrete = FAMILIES[law.family].discrete
    if np.all(np.isinf(low) & (low < 0) & (high == np.inf)) and (not growth or law.family == "Normal"):
        return np.zeros(len(low)), _whole_mean(law, growth)
    low, high = np.maximum(low, law.low), np.minimum(high, law.high)
    if discrete:
        low, high = np.ceil(low), np.floor(high)
    start, end = law.tails(low, strict=True), law.tails(high)
    log_mass = np.where(low <= high, sp.log_mass(start, end), -np.inf)
    mean = np.full(len(low), np.nan) if growth else _closed_form(law, low, high, log_mass)
    if discrete:
        return log_mass, np.clip(mean, low, high)

    narrow = (low < high) & (log_mass < np.minimum(start[1], end[0]) + _NARROW)
    if narrow.any():
        log_mass[narrow], mean[narrow] = _across_narrow(law.only(narrow), low[narrow], high[narrow], growth)
    unsure = ~narrow & (log_mass > -np.inf) & (~np.isfinite(mean) | (log_mass < _FAR_OUT))
    if not growth:  # these have no mean, which needs no integral to show
        unsure &= np.isfinite(high - low) | ~np.isnan(_whole_mean(law, 0))
    if unsure.any():
        mean[unsure], _ = integrate(_integrand(law.only(unsure)), low[unsure], high[unsure], growth)
    return log_mass, mean if growth else np.clip(mean, low, high)


def _whole_mean(law: Plain, growth: float) -> Array:
    if growth:
        mean, sd = law.arguments
        return MEANS["LogNormal"](growth * mean, growth * sd)
    return MEANS[law.family](*law.arguments)


def _closed_form(law: Plain, low: Array, high: Array, log_mass: Array) -> Array:
    """NaN where there is none."""
    whole = _whole_mean(law, 0)
    if law.family == "Uniform":
        return MEANS["Uniform"](low, high)
    if law.family in EXCESS:
        logs = (np.where(np.isinf(end), -np.inf, EXCESS[law.family](end, *law.arguments)) for end in (low, high))
        above_low, above_high = (np.exp(each - log_mass) for each in logs)
        return whole + (above_low - above_high)
    if law.family in WEIGHTED_BY_SIZE:
        before = low - 1 if FAMILIES[law.family].discrete else low
        weighted = sp.log_mass(_weighted_tails(law, before), _weighted_tails(law, high))
        return np.where(whole == 0, 0.0, whole * np.exp(weighted - log_mass))
    return np.full(len(low), np.nan)


def _weighted_tails(law: Plain, y: Array) -> Tails:
    below, above = y <= 0, y >= law.high
    if np.all(below | above):
        return clamped((y, y), below, above)
    return clamped(WEIGHTED_BY_SIZE[law.family](np.where(below | above, np.nan, y), *law.arguments), below, above)


def _across_narrow(law: Plain, low: Array, high: Array, growth: float) -> tuple[Array, Array]:
    """The density changes little here, so one rule is exact."""
    y, weights = sp.gauss_legendre(low, high - low)
    logs = law.mapped(lambda part: part[:, None]).logpdf(y) + np.log(weights)
    total = sp.logsumexp(logs)
    values = np.exp(growth * y) if growth else y
    return total + np.log(high - low), (np.exp(logs - total[:, None]) * values).sum(1)


def _integrand(law: Plain) -> Integrand:
    return Integrand(
        lambda cells, y: law.mapped(lambda part: part[cells]).tails(y),
        lambda cells, y: law.mapped(lambda part: part[cells]).logpdf(y)[..., None],
    )
