"""The likelihoods that `--family` names, and the scale on which each one's regression works."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

from specc.arrays import Array
from specc.errors import SpeccError
from specc.words import did_you_mean


class Likelihood(NamedTuple):
    """In its texts, `{y}` is the outcome, `{spread}` and `{reach}` are widths of priors, and the rest are names."""

    distribution: str
    priors: tuple[str, ...]
    unit: str  # of the regression, for a comment
    scale: Callable[[Array], tuple[float, float]]  # a typical value on that scale, and a typical distance from it
    needs: str = ""  # what every outcome must be, in words
    allows: Callable[[Array], Array] = np.isfinite

    @property
    def is_continuous(self) -> bool:
        return _SIGMA in self.priors


def _own_scale(y: Array) -> tuple[float, float]:
    return float(y.mean()), float(y.std())


def _log_scale(y: Array) -> tuple[float, float]:
    return _own_scale(np.log(y[y > 0]))


def _log_rate(y: Array) -> tuple[float, float]:
    return float(np.log(y.mean())), 1.0


def _is_count(y: Array) -> Array:
    return np.asarray((y >= 0) & (y % 1 == 0))


_SIGMA = "{sigma} ~ HalfNormal({spread})"
_OWN, _LOG = "the units of {y}", "log units of {y}"
_POSITIVE = "positive", lambda y: np.isfinite(y) & (y > 0)
_COUNT = "a whole number, 0 or more", _is_count
_FINITE = "a finite number", np.isfinite
LIKELIHOODS = {
    "normal": Likelihood("Normal({mu}, {sigma})", (_SIGMA,), _OWN, _own_scale, *_FINITE),
    "student": Likelihood(
        "StudentT({df}, {mu}, {sigma})", (_SIGMA, "{df} ~ Gamma(2, 0.1) in [2, inf]"), _OWN, _own_scale, *_FINITE
    ),
    "lognormal": Likelihood("LogNormal({mu}, {sigma})", (_SIGMA,), _LOG, _log_scale, *_POSITIVE),
    "shifted_lognormal": Likelihood(
        "Shifted(LogNormal({mu}, {sigma}), {shift})",
        (_SIGMA, "{shift} ~ Uniform(0, min({y}, {rows}))"),
        "log units of {y} less the shift",
        _log_scale,
        *_POSITIVE,
    ),
    "hurdle_lognormal": Likelihood(
        "Hurdle({zeros}, LogNormal({mu}, {sigma}))",
        (_SIGMA, "{zeros} ~ Beta(1, 1)"),
        _LOG,
        _log_scale,
        "0 or more",
        lambda y: np.isfinite(y) & (y >= 0),
    ),
    "bernoulli": Likelihood(
        "Bernoulli(logistic({mu}))", (), "log odds", lambda _: (0, 1), "0 or 1", lambda y: np.isin(y, (0, 1))
    ),
    "poisson": Likelihood("Poisson(exp({mu}))", (), "log rates", _log_rate, *_COUNT),
    "negative_binomial": Likelihood(
        "NegativeBinomial(exp({mu}), {shape})", ("{shape} ~ LogNormal(1, 2)",), "log rates", _log_rate, *_COUNT
    ),
    "ordinal": Likelihood(
        "OrderedProbit({mu}, {cut})",
        ("dim {gap} = size({y}) - 1", "{cut}[{gap}] ~ Normal(0, {reach}) ordered"),
        "SDs of the impression behind a rating",
        lambda _: (0, 0.5),
    ),
}
OWN_NAMES = ("mu", "sigma", "df", "shift", "zeros", "shape", "cut", "gap")
_BRMS = {"gaussian": "normal", "binomial": "bernoulli", "negbinomial": "negative_binomial", "cumulative": "ordinal"}


def known_family(name: str) -> str:
    name = name.strip().lower().replace("-", "_")
    name = _BRMS.get(name, name)
    if name not in LIKELIHOODS:
        advice = did_you_mean(name, LIKELIHOODS)
        raise SpeccError(f"there is no --family '{name}'.{advice} The families are {', '.join(LIKELIHOODS)}.")
    return name


def better_family(y: Array) -> str | None:
    """A remark on a Normal likelihood, if the outcome looks like something else."""
    if _is_count(y).all() and y.max() <= 30:
        return "These look like counts or ratings: --family poisson, negative_binomial or ordinal may suit them better."
    if y.min() >= 0 and stats.skew(y) > 1:
        family = "lognormal" if y.min() > 0 else "hurdle_lognormal"
        return f"The values have a long right tail: --family {family} may suit them better."
    return None
