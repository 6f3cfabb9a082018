"""Splitting an outcome's observations by columns or dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from specc.arrays import Array
from specc.errors import SpeccError
from specc.ir import Observe
from specc.ir.expr import Expr, Position, Stage
from specc.problem import Problem
from specc.reference import group_order
from specc.words import did_you_mean

_Coded = tuple[Array, list[str], Array | None]

FEW_GROUPS = 6
_DISTINCT_NUMBERS = 30  # a column of numbers with more is cut into bins of equal counts
_BINS = 10


@dataclass(frozen=True)
class Groups:
    """Observations split up for a figure, such as by condition."""

    name: str
    labels: list[str]
    titles: list[list[str]]  # for each group, `name: label` of each column
    members: list[Array]  # the positions of each group's observations
    places: Array | None = None  # where the groups lie, if they are on a number line


def splitters(problem: Problem, observe: Observe) -> dict[str, Expr]:
    """What has one value for each observation: columns, definitions made from data, and dimensions."""
    model, dims = problem.model, observe.dims
    named = (each.ref for each in (model.columns | model.definitions).values())
    fitting = {ref.name: ref for ref in named if ref.stage is Stage.DATA and ref.dims and set(ref.dims) <= set(dims)}
    return {**{dim: Position(dim) for dim in dims}, **fitting}


def check_splitters(problem: Problem, observations: Sequence[Observe], by: Sequence[str]) -> None:
    known = {name for observe in observations for name in splitters(problem, observe)}
    for name in by:
        if name not in known:
            raise SpeccError(
                f"cannot split the outcome by '{name}'.{did_you_mean(name, known)} "
                f"These have one value for each observation: {', '.join(sorted(known)) or 'none'}."
            )


def conditions(problem: Problem, observe: Observe) -> list[str]:
    """The first factor with few levels that the outcome is modelled on, if there is one; declared levels go first."""
    model = problem.model
    outcomes = model.names_behind(*(x for each in model.observations.values() for x in each.outcomes))
    read = model.names_behind(observe.dist) - outcomes
    levels = {name: expr.type.dim for name, expr in splitters(problem, observe).items() if name in read}
    few = {name: dim for name, dim in levels.items() if dim and 1 < problem.dataset.size(dim) <= FEW_GROUPS}
    return sorted(few, key=lambda name: model.dim(few[name]).labels is None)[:1]


def split(problem: Problem, observe: Observe, by: Sequence[str]) -> Groups:
    names, columns = zip(*(_column(problem, observe, name) for name in by), strict=True)
    found, group = np.unique(np.column_stack([codes for codes, _, _ in columns]), axis=0, return_inverse=True)
    levels = [[texts[code] for code, (_, texts, _) in zip(row, columns, strict=True)] for row in found]
    labels = [", ".join(row) for row in levels]
    titles = [[f"{name}: {level}" for name, level in zip(names, row, strict=True)] for row in levels]
    members = np.split(np.argsort(group.ravel(), kind="stable"), np.bincount(group.ravel()).cumsum()[:-1])
    places = columns[0][2] if len(by) == 1 else None
    return Groups(", ".join(names), labels, titles, members, None if places is None else places[found[:, 0]])


def _column(problem: Problem, observe: Observe, name: str) -> tuple[str, _Coded]:
    """Many numbered rows are split by their place in a learner's sequence, or else in the file."""
    model, expr = problem.model, splitters(problem, observe)[name]
    values = problem.at_used_cells(observe, expr)
    if expr == Position(name) and model.dim(name).origin == "rows" and problem.dataset.size(name) > _DISTINCT_NUMBERS:
        within = next((block.by for block in model.recurrences if block.table == name), ())
        order, depth = group_order([problem.dataset.columns[each.name] for each in within], problem.dataset.size(name))
        title = f"{name} within {', '.join(each.name for each in within)}" if within else name
        return title, _levels(1 + depth[np.argsort(order)][values.astype(int)], None)
    return name, _levels(values, problem.dataset.texts(expr.type.dim) if expr.type.dim else None)


def _levels(values: Array, labels: list[str] | None) -> _Coded:
    """Each observation's code, each code's label, and each code's number. Missing values come last."""
    present = np.isfinite(values)
    places: Array | None = None
    if labels is not None:
        codes, texts = values, labels
    elif len(distinct := np.unique(values[present])) <= _DISTINCT_NUMBERS:
        codes, texts, places = np.searchsorted(distinct, values), [f"{x:.10g}" for x in distinct], distinct
    else:
        cuts = np.quantile(values[present], np.linspace(0, 1, _BINS + 1)[1:-1])
        bins = np.searchsorted(cuts, values)
        codes = np.searchsorted(np.unique(bins[present]), bins)
        inside = [values[present & (bins == each)] for each in np.unique(bins[present])]
        texts, places = [f"{x.min():.3g} to {x.max():.3g}" for x in inside], np.array([x.mean() for x in inside])
    on_a_line = present.all() and len(texts) > 2
    return np.where(present, codes, len(texts)).astype(int), [*texts, "missing"], places if on_a_line else None
