"""How much each estimate rests on the priors and on the data, by power-scaling.

The method and its threshold are those of Kallioinen et al. (2024), Statistics and Computing 34(57). ArviZ computes it:
the draws are reweighted as if the priors, or the likelihood, counted a little more or less.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from specc.arrays import Array, quietly, varies
from specc.errors import SpeccError
from specc.ir.groups import top_level_priors
from specc.results.log_prior import log_prior
from specc.results.posterior import Posterior
from specc.results.quantities import Quantity
from specc.words import printable, some_of

THRESHOLD = 0.05
CONFLICT, WEAK_DATA = "prior-data conflict", "strong prior, weak data"
_POWERS = (0.99, 1.01)
_FEWEST_DRAWS = 200
_NAMED = 12
_PULL = 0.05  # SDs that a mean moves for each doubling of the priors' weight, from which it has a direction


@dataclass(frozen=True)
class Sensitivity:
    """`rows` has `prior`, `likelihood`, `diagnosis` and `reading` for each element. The last two may be None."""

    rows: dict[str, dict[str, Any]]
    scaled: list[str]
    notes: list[str]  # on what the numbers cannot show

    @property
    def flagged(self) -> list[str]:
        return [name for name, row in self.rows.items() if row["diagnosis"]]

    def verdict(self) -> list[str]:
        """Lines for a reader. Rows with the same reading share one."""
        alike: dict[str, list[str]] = {}
        for name in self.flagged:
            alike.setdefault(self.rows[name]["reading"], []).append(name)
        readings = [f"{printable(some_of(names, _NAMED))}: {reading}" for reading, names in alike.items()]
        key = f"'prior' and 'likelihood' say how far a row moves when either counts more. From {THRESHOLD}, it matters."
        calm = "No row is sensitive to the priors that were scaled." if self.scaled else "No prior could be scaled."
        return [key, *(readings or [calm]), *self.notes]


@quietly
def power_scale(posterior: Posterior, quantities: Sequence[Quantity]) -> Sensitivity:
    problem = posterior.problem
    if prod(posterior.shape) < _FEWEST_DRAWS:
        raise SpeccError(f"sensitivity needs at least {_FEWEST_DRAWS} draws in all. Refit with more --draws.")
    terms = {name: x.reshape(*posterior.shape, -1).sum(axis=2) for name, x in log_prior(posterior).items()}
    likelihood = posterior.compute(problem.reference.log_density) - sum(terms.values())
    top = top_level_priors(problem.model)
    scaled = {name: terms[name] for name in top if name in terms and varies(terms[name].ravel())}
    priors = sum(scaled.values(), np.zeros(posterior.shape))
    by_priors, by_likelihood = _Scaling(priors), _Scaling(likelihood)
    by_each = {name: _Scaling(term) for name, term in scaled.items()}
    rows: dict[str, dict[str, Any]] = {}
    conditions = []
    for quantity in quantities:
        elements = np.moveaxis(quantity.draws(posterior.evaluate), 2, 0)
        for name, draws in zip(quantity.labels(problem), elements, strict=True):
            to_priors = to_data = np.nan
            if set(np.unique(draws)) == {0, 1}:  # the method's distance makes much of any change in a rare outcome
                conditions.append(name)
            else:
                to_priors, to_data = by_priors.sensitivity(draws), by_likelihood.sensitivity(draws)
            diagnosis = reading = None
            if to_priors >= THRESHOLD:
                diagnosis = CONFLICT if to_data >= THRESHOLD else WEAK_DATA
                culprit = max(by_each, key=lambda prior: by_each[prior].sensitivity(draws))
                reading = _reading(diagnosis, culprit, _pull(draws, priors))
            rows[name] = {"prior": to_priors, "likelihood": to_data, "diagnosis": diagnosis, "reading": reading}
    level = [name for name in top if name not in scaled]
    lower = [name for name in problem.model.parameters if name not in top]
    return Sensitivity(rows, list(scaled), _notes(level, lower, conditions))


class _Scaling:
    """The weights that raise one factor of the posterior to each of `_POWERS`."""

    def __init__(self, log_factor: Array) -> None:
        from arviz_stats.base import array_stats

        self._weights: list[Array] = []  # none for a factor that is the same at every draw
        for power in _POWERS if np.ptp(log_factor) > 1e-9 else ():
            try:
                logs = array_stats.power_scale_lw(log_factor, alpha=power, axis=(0, 1))
            except ValueError:  # the largest weights are equal, so there is no tail to smooth
                logs = (power - 1) * log_factor
            weights = np.exp(logs - logs.max())
            self._weights.append(weights / weights.sum())

    def sensitivity(self, draws: Array) -> float:
        """NaN for a constant, or for a value that is not always finite."""
        from arviz_stats.base import array_stats

        if not (np.isfinite(draws).all() and varies(draws.ravel())):
            return np.nan
        if not self._weights:
            return 0.0
        lower, upper = self._weights
        return float(array_stats.power_scale_sense(draws, lower, upper, _POWERS[0], _POWERS[1]))


def _pull(draws: Array, log_priors: Array) -> float:
    """The slope of the mean, in SDs, against the base-2 log of the priors' power."""
    return float(np.log(2) * np.mean((draws - draws.mean()) * (log_priors - log_priors.mean())) / draws.std())


def _reading(diagnosis: str, culprit: str, pull: float) -> str:
    effect = "sets its spread" if abs(pull) < _PULL else f"pulls it {'up' if pull > 0 else 'down'}"
    if diagnosis == CONFLICT:
        cause, cure = "prior and data both count, and may disagree", "If you did not mean that, refit with a wider one"
    else:
        cause, cure = "the data say little about it", "Justify that prior, or conclude nothing from it"
    return f"{cause}. Above all, the prior of {culprit} {effect}. {cure}."


def _notes(level: list[str], lower: list[str], conditions: list[str]) -> list[str]:
    notes = []
    if conditions:
        shown = printable(some_of(conditions, 4))
        notes.append(f"The method does not suit a value that is only 0 or 1, so it leaves out {shown}.")
    if lower:
        notes.append(f"Only top-level priors were scaled, so not those of {some_of(lower, 4)}.")
    if level:
        notes.append(f"Scaling cannot change a flat prior, which leaves {some_of(level, 4)} untested.")
    return notes
