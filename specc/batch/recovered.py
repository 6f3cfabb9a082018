"""How well each parameter and report was recovered, over all replicates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from specc.arrays import Array
from specc.batch.calibration import fault, p_values
from specc.batch.executor import Result

_FEWEST_MEMBERS = 5


@dataclass(frozen=True)
class Variable:
    """How one parameter or report fared in a recovery. Arrays are [replicate, element]."""

    elements: list[str]
    truth: Array
    estimate: Array
    ranks: Array
    level: float  # an element fails if its p-value is below this
    is_angle: bool = False  # each estimate then lies within half a turn of its true value


def gather(
    results: list[Result], elements: dict[str, list[str]], angles: frozenset[str], false_alarms: float
) -> dict[str, Variable]:
    """Elements that are undefined or fixed, like a correlation matrix's diagonal, are left out.

    Variables share the allowed false alarms equally, so that 100 subjects do not blunt the test of their mean.
    """
    kept = {}
    for name, labels in elements.items():
        found = truth, estimate, ranks = np.array([result["variables"][name] for result in results]).swapaxes(0, 1)
        fixed = (np.isclose(truth, truth[0], atol=0) & np.isclose(estimate, truth[0], rtol=1e-9, atol=0)).all(axis=0)
        if (live := ~fixed & ~np.isnan(ranks).any(axis=0)).any():
            kept[name] = [labels[at] for at in np.flatnonzero(live)], found[..., live]
    return {
        name: Variable(labels, found[0], found[1], found[2], false_alarms / len(kept) / len(labels), name in angles)
        for name, (labels, found) in kept.items()
    }


def describe(variable: Variable, at_point: bool) -> dict[str, dict[str, Any]]:
    """At a point, the true values do not come from the prior, so they need not be calibrated."""
    is_held = (variable.truth == variable.truth[0]).all(axis=0)
    with np.errstate(all="ignore"):
        correlation = _circular_correlation if variable.is_angle else _correlation
        error = variable.estimate - variable.truth
        columns = {
            "true": np.where(is_held, variable.truth[0], np.nan),
            "correlation": np.where(is_held, np.nan, correlation(variable.truth, variable.estimate)),
            "bias": error.mean(axis=0),
            "rmse": np.sqrt((error**2).mean(axis=0)),
            "coverage": (np.abs(variable.ranks - 0.5) < 0.475).mean(axis=0),
            "p_value": np.full(len(is_held), np.nan) if at_point else p_values(variable.ranks),
        }
    rows = {}
    for at, element in enumerate(variable.elements):
        ok = None if at_point else bool(columns["p_value"][at] >= variable.level)
        verdict = {"ok": ok, "fault": fault(variable.ranks[:, at]) if ok is False else None}
        rows[element] = {key: float(values[at]) for key, values in columns.items()} | verdict
    return rows


def by_members(variable: Variable, name: str, cells: dict[str, tuple[str, ...]]) -> Iterator[tuple[str, Variable]]:
    """Parts that each have one element for every subject, so that an intercept is never set beside a slope.

    `cells` has each element's labels other than the subject's.
    """
    for others in dict.fromkeys(cells[element] for element in variable.elements):
        own = [at for at, element in enumerate(variable.elements) if cells[element] == others]
        arrays = {key: getattr(variable, key)[:, own] for key in ("truth", "estimate", "ranks")}
        part = replace(variable, elements=[variable.elements[at] for at in own], **arrays)
        if len(own) >= _FEWEST_MEMBERS and np.isfinite(_within_replicates(part)).all():
            yield f"{name}[{','.join(others)}]" if others else name, part


def across_members(part: Variable) -> dict[str, float]:
    """How well a data set tells its subjects apart: the correlation across them, within each replicate."""
    quantiles = np.quantile(_within_replicates(part), [0.5, 0.025, 0.975]).tolist()
    return dict(zip(("correlation", "lower", "upper"), quantiles, strict=True))


def _within_replicates(part: Variable) -> Array:
    with np.errstate(all="ignore"):
        return (_circular_correlation if part.is_angle else _correlation)(part.truth.T, part.estimate.T)


def _correlation(a: Array, b: Array) -> Array:
    return np.asarray(((a - a.mean(axis=0)) * (b - b.mean(axis=0))).mean(axis=0) / a.std(axis=0) / b.std(axis=0))


def _circular_correlation(a: Array, b: Array) -> Array:
    """Fisher and Lee's (1983). It needs no mean direction, which angles from a flat prior lack."""

    def agreement(angles: Array) -> Array:
        return np.asarray(np.abs(np.exp(1j * angles).mean(axis=0)) ** 2)

    return np.asarray((agreement(a - b) - agreement(a + b)) / np.sqrt((1 - agreement(2 * a)) * (1 - agreement(2 * b))))
