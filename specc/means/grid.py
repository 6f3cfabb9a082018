"""What `--by` asks for: the columns to set, and the values that each runs through."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from specc.arrays import Array
from specc.errors import SpeccError
from specc.ir import expr as e
from specc.ir import fold_label, group_effects
from specc.means.averaged import Averaged
from specc.problem import Problem
from specc.words import did_you_mean, some_of

CURVE_POINTS = 31
_FEW_VALUES = 12  # a column of numbers with no more is set to its own values
_BESIDE_A_CURVE = (0.1, 0.5, 0.9)  # the quantiles of any further number


@dataclass(frozen=True)
class GridAxis:
    """One way in which the means differ: a column that is set, or a dimension that is not averaged over."""

    name: str
    dim: str  # its axis in the arrays; a column that is set gets one that no spec can name
    values: Array  # numbers, or positions among the levels
    labels: Sequence[str | float]
    kind: Literal["levels", "numbers", "grid"] = "levels"  # a grid is numbers that specc chose for a curve
    ref: e.Ref | None = None  # what is set
    is_sample: bool = False  # of subjects or the like, whose order means nothing

    def only(self, part: slice) -> "GridAxis":
        return replace(self, values=self.values[part], labels=self.labels[part])


def whole_dimension(problem: Problem, dim: str) -> GridAxis:
    labels = problem.dataset.texts(dim)
    return GridAxis(dim, dim, np.arange(len(labels)), labels)


def read_axes(problem: Problem, target: Averaged, by: Sequence[str]) -> list[GridAxis]:
    axes: list[GridAxis] = []
    for text in by:
        name, has_values, values = (part.strip() for part in text.partition("="))
        if name in (axis.name for axis in axes):
            raise SpeccError(f"--by names '{name}' twice. Give all its values at once, as in --by {name}=1,2,3.")
        if name in target.dims:
            axis = whole_dimension(problem, name)
        else:
            axis = _column(problem, target, _settable(problem, target, name), any(a.kind == "grid" for a in axes))
        dim = axis.ref.type.dim if axis.ref else name
        axis = replace(axis, is_sample=dim in (*problem.model.tables, *group_effects(problem.model)))
        axes.append(_chosen(problem, axis, values) if has_values else axis)
    return axes


def fitted_values(problem: Problem, target: Averaged, ref: e.Ref) -> Array:
    """The values that a column has in the rows that are averaged over, flattened, with NaN for a missing one."""
    values = problem.evaluate(ref)
    return values[np.broadcast_to(target.used_along(ref.dims).on(ref.dims), values.shape)]


def _settable(problem: Problem, target: Averaged, name: str) -> e.Ref:
    model = problem.model
    named = (each.ref for each in (model.columns | model.definitions).values())
    known = {ref.name: ref for ref in named if ref.stage is e.Stage.DATA and ref.dims}
    own = model.names_behind(*target.outcomes)
    if name in own and name in known:
        raise SpeccError(
            f"'{name}' is part of the outcome, so it cannot be set. If earlier rows' outcomes are a predictor, give "
            f"that a name in the spec, such as 'previous = lag({name}, {known[name].dims[0]})', and use it in --by."
        )
    if name in model.columns and (parts := model.columns[name].parts):
        raise SpeccError(f"'{name}' follows from its parts. Set those: {' '.join(f'--by {p}' for p in parts)}.")
    if name in known:
        return known[name]
    pointers = [ref.name for ref in known.values() if ref.type.dim == name and ref.name not in own]
    if name in model.dims and len(pointers) == 1:
        return known[pointers[0]]
    if len(parts := tuple(part.strip() for part in re.split("[:*]", name))) > 1 and set(parts) <= known.keys():
        raise SpeccError(
            f"cannot set '{name}', which is not a column. For its cells, use {' '.join(f'--by {p}' for p in parts)}. "
            f"For the interaction, use --pairs {':'.join(parts)}."
        )
    choices = [each for each in (*model.columns, *target.dims) if each not in own and each not in model.tables]
    cause = "is not made from data" if name in model.names else "is not a column"
    raise SpeccError(
        f"cannot set '{name}', which {cause}.{did_you_mean(name, set(known) - own)} "
        f"--by and --pairs take {some_of(choices, 12) or 'a column'}, or a definition made from data."
    )


def _column(problem: Problem, target: Averaged, ref: e.Ref, beside_a_curve: bool) -> GridAxis:
    values = fitted_values(problem, target, ref)
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if not len(distinct):
        raise SpeccError(f"'{ref.name}' is missing in every fitted row, so the fit says nothing of it.")
    axis = GridAxis(ref.name, f"@{ref.name}", distinct, [], ref=ref)
    if ref.type.dim:
        texts = problem.dataset.texts(ref.type.dim)
        return replace(axis, labels=[texts[int(position)] for position in distinct])
    if len(distinct) <= _FEW_VALUES:
        return _with_numbers(axis, distinct)
    if beside_a_curve:
        return _with_numbers(axis, np.unique(np.quantile(values, _BESIDE_A_CURVE, method="nearest")))
    grid = np.linspace(distinct[0], distinct[-1], CURVE_POINTS)
    return replace(_with_numbers(axis, np.unique(grid.round()) if ref.type == e.INT else grid), kind="grid")


def _with_numbers(axis: GridAxis, numbers: Array) -> GridAxis:
    labels = [int(x) if x.is_integer() and abs(x) < 1e15 else float(f"{x:.15g}") for x in numbers.tolist()]
    is_bool = axis.ref is not None and axis.ref.type == e.BOOL
    return replace(axis, values=numbers, labels=labels, kind="levels" if is_bool else "numbers")


def _chosen(problem: Problem, axis: GridAxis, listed: str) -> GridAxis:
    """As in `x=1,2,3`, in the order given. A label that holds a comma stands in double quotes."""
    texts = [text.strip() for text in next(csv.reader(listed.splitlines()[:1], skipinitialspace=True), [])]
    if not (texts and all(texts)):
        raise SpeccError(f"--by {axis.name}= needs values with commas between them, as in --by {axis.name}=1,2,3.")
    if axis.ref and not axis.ref.type.dim:
        return _with_numbers(axis, np.array(list(dict.fromkeys(_number(axis.ref, text) for text in texts))))
    levels = problem.dataset.texts(axis.ref.type.dim if axis.ref and axis.ref.type.dim else axis.dim)
    labels = list(dict.fromkeys(map(fold_label, texts)))
    for label in labels:
        if label not in levels:
            raise SpeccError(
                f"'{axis.name}' has no level '{label}'.{did_you_mean(label, levels)} It has {some_of(levels, 12)}."
            )
    return replace(axis, values=np.array([levels.index(label) for label in labels], float), labels=labels)


def _number(ref: e.Ref, text: str) -> float:
    try:
        number = float({"false": "0", "true": "1"}.get(text.lower(), text) if ref.type == e.BOOL else text)
    except ValueError:
        number = np.nan
    allowed, wanted = np.isfinite(number), "numbers, such as 3 or 0.5"
    if ref.type == e.BOOL:
        allowed, wanted = number in (0, 1), "0 or 1"
    elif ref.type == e.INT:
        allowed, wanted = number.is_integer(), "whole numbers"
    if not allowed:
        raise SpeccError(f"'{ref.name}' holds {wanted}, so it cannot be set to '{text}'.")
    return number
