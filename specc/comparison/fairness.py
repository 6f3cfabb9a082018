"""Which fits of the same observations may be ranked against each other."""

from dataclasses import dataclass

import numpy as np

from specc.arrays import Array, pooled_chains, rows_of
from specc.comparison.same_observations import ObservedOutcome
from specc.ir import expr as e
from specc.ir import figure
from specc.rebind import Leak, find_leaks
from specc.reference import reduce_groups
from specc.results import Posterior

_FLAT_DENSITY = 0.2  # that of a Normal with an SD of 2, which changes little from one whole number to the next


@dataclass(frozen=True)
class Rivalry:
    """Each fit is in one of the `comparable` sets, and in one of the `scales`, which may join several of those."""

    comparable: list[list[str]]  # a winner may be declared within these
    scales: list[list[str]]  # differences mean something within these
    warnings: list[str]


def rivalry(
    fits: dict[str, Posterior], outcomes: dict[str, list[ObservedOutcome]], units: Array, unit: str | None
) -> Rivalry:
    """`units` has the unit of each used cell."""
    leaks = {label: _leaks(each, units) for label, each in outcomes.items()}
    # A bound that all fits take from the outcome flatters them all alike.
    shared = set.intersection(*({leak.reduction for leak in each if leak.is_bound} for each in leaks.values()))
    unfair = [label for label, each in leaks.items() if not all(x.is_bound and x.reduction in shared for x in each)]
    warnings = [
        _about_leak(label, fits[label], each[0], unit, label in unfair) for label, each in leaks.items() if each
    ]

    comparable = _of_one_kind({label: each for label, each in outcomes.items() if label not in unfair})
    scales = comparable
    if len(comparable) > 1:
        labels = [label for each in comparable for label in each]
        about_points = _about_points(*({label: outcomes[label] for label in each} for each in comparable[:2]))
        near = not about_points and all(_near_probabilities(fits[label], outcomes[label]) for label in labels)
        scales = [labels] if near else comparable
        warnings.append(about_points or _about_kinds(comparable, near))
    alone = [[label] for label in unfair]
    return Rivalry([*comparable, *alone], [*scales, *alone], warnings)


def _leaks(outcomes: list[ObservedOutcome], units: Array) -> list[Leak]:
    """A bound leaks only if a whole group is left out, since the rest of the group would give much the same one."""
    leaks = find_leaks(outcomes[0].problem.model)
    leaks = [leak for leak in leaks if not leak.is_bound or _leaves_out_a_group(leak, outcomes, units)]
    return sorted(leaks, key=lambda leak: leak.is_bound)


def _leaves_out_a_group(leak: Leak, outcomes: list[ObservedOutcome], units: Array) -> bool:
    reduction, ends = leak.reduction, np.cumsum([len(outcome.values) for outcome in outcomes])
    for outcome, own in zip(outcomes, np.split(units, ends[:-1]), strict=True):
        if leak.column not in outcome.problem.model.walk_through(outcome.expr):
            continue
        # The cells that share one value of the bound.
        data, groups = outcome.problem.reference.data, np.zeros(len(own))
        parts = [e.Position(dim) for dim in outcome.dims if dim in reduction.dims]
        for part in [*parts, *(reduction.children[1:])]:
            if set(part.dims) <= set(outcome.dims):
                groups = groups * data.size(part.type.dim or "") + outcome.used(data.value(part))
        low, high = (reduce_groups(op, own, groups, int(np.nanmax(groups)) + 1) for op in ("min", "max"))
        if (low == high).any():
            return True
    return False


def _about_leak(label: str, fit: Posterior, leak: Leak, unit: str | None, unfair: bool) -> str:
    verdict = "it is not ranked" if unfair else "so is that of every fit here"
    return leak.observe.span.annotate(
        f"{label}: {leak.cause(fit.problem.model)} is computed from '{leak.column.name}', so its own outcome leaks "
        f"into the prediction of a left-out {unit or 'observation'}. The score is too good, and {verdict}. {leak.cure}"
    )


def _of_one_kind(outcomes: dict[str, list[ObservedOutcome]]) -> list[list[str]]:
    """Fits that give probabilities to the same cells. A `Density` may be of either kind, so it joins the first."""
    sets: list[tuple[Array, list[str]]] = []
    by_hand = {label: any(o.observe.dist.family == "Density" for o in each) for label, each in outcomes.items()}
    for label in sorted(outcomes, key=by_hand.__getitem__):
        kinds = np.concatenate([outcome.kinds for outcome in outcomes[label]])
        alike = next((labels for other, labels in sets if not (np.abs(kinds - other) == 1).any()), None)
        if alike is None:
            sets.append((kinds, [label]))
        else:
            alike.append(label)
    return [labels for _, labels in sets]


def _near_probabilities(fit: Posterior, outcomes: list[ObservedOutcome]) -> bool:
    """Whether it is about counts, and any density that it gives one is near the probability of that whole number."""
    if any(outcome.categorical or (outcome.values % 1).any() for outcome in outcomes):
        return False
    if all(outcome.kinds.all() for outcome in outcomes):
        return True
    draws = pooled_chains(fit.values)
    parts = fit.problem.reference.pointwise(rows_of(draws, slice(None, None, fit.shape[1] // 10))).values()
    return all(np.exp(part.values).mean(0).max(initial=0) < _FLAT_DENSITY for part in parts)


def _about_points(*sides: dict[str, list[ObservedOutcome]]) -> str:
    """If the two sides are continuous and differ by a Point, the first value at which they do."""
    for pair in zip(*(next(iter(side.values())) for side in sides), strict=True):
        if any(outcome.observe.dist.discrete or outcome.categorical for outcome in pair):
            continue
        for cell in np.flatnonzero(np.abs(pair[0].kinds - pair[1].kinds) == 1)[:1]:
            names = [" and ".join(side) for side in sides]
            with_mass, with_density = names if pair[0].kinds[cell] else names[::-1]
            return (
                f"no winner is declared between {names[0]} and {names[1]}: where {pair[0].text} is exactly "
                f"{figure(pair[0].values[cell])}, it gets a probability from {with_mass} and a density from "
                f"{with_density}. The two are not on one scale, since a density changes with the unit of measurement. "
                "Give that value a share of its own in both, with Hurdle or a Point, or leave its rows out of both."
            )
    return ""


def _about_kinds(comparable: list[list[str]], near: bool) -> str:
    first, second = (" and ".join(labels) for labels in comparable[:2])
    start = f"no winner is declared between {first} and {second}: one side gives the outcome a probability, and the "
    if near:
        return (
            f"{start}other a density. The counts spread widely, so the two are nearly on one scale, and the difference "
            "is a rough guide. For a verdict, give both a distribution of counts."
        )
    return (
        f"{start}other a density, which can be made as high as one likes at a few whole numbers. Give both a "
        "distribution of categories or counts, such as OrderedProbit or NegativeBinomial."
    )
