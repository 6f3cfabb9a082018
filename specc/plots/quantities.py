"""Which parameters, reports and expressions a figure shows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from specc.arrays import Array, unwrapped
from specc.errors import SpeccError
from specc.ir import is_angle
from specc.ir.expr import Const, Dims, Expr, factor, take
from specc.plots.style import listed
from specc.problem import Problem
from specc.results import as_numbers, is_per_row


@dataclass(frozen=True)
class Quantity:
    """A parameter, report or expression that a figure shows."""

    name: str
    expr: Expr
    dims: Dims
    cells: Array  # the elements to show, as flat positions among all of `dims`
    is_angle: bool

    def labels(self, problem: Problem) -> list[str]:
        names = problem.element_names(self.name, self.dims)
        return [names[cell] for cell in self.cells]

    def draws(self, evaluate: Callable[[Expr, Dims], Array]) -> Array:
        """The batch axes that `evaluate` gives, and then one for the cells. Angles lie as the summary takes them."""
        values = evaluate(self.expr, self.dims)
        values = np.asarray(values.reshape(*values.shape[: values.ndim - len(self.dims)], -1)[..., self.cells], float)
        return unwrapped(values.reshape(-1, len(self.cells))).reshape(values.shape) if self.is_angle else values


def choose(
    problem: Problem, asked: Sequence[str], room: int, also: Collection[str] = ()
) -> tuple[list[Quantity], list[str]]:
    """With a sentence on what is left out. Small variables go first: a population's parameters before its members'.

    The elements named in `also` are shown even if there is no room.
    """
    model = problem.model
    if asked:
        candidates = [_asked(problem, text) for text in dict.fromkeys(asked)]
    else:
        reports = {name: each for name, each in model.reports.items() if not is_per_row(model, each.ref.dims)}
        candidates = [_whole(problem, name, each.ref) for name, each in (model.priors | reports).items()]
    shown: dict[str, Quantity] = {}
    for quantity in sorted(candidates, key=lambda each: len(each.cells)):
        if room and len(quantity.cells) and (len(quantity.cells) <= room or asked or not shown):
            shown[quantity.name] = replace(quantity, cells=quantity.cells[:room])
            room -= len(shown[quantity.name].cells)
    if not shown:
        raise SpeccError("this spec has no parameter or report to draw.")
    for quantity in candidates if also else ():
        cells = quantity.cells[[name in also for name in quantity.labels(problem)]]
        if quantity.name in shown:
            cells = np.union1d(cells, shown[quantity.name].cells)
        if len(cells):
            shown[quantity.name] = replace(quantity, cells=cells)
    left_out = []
    for quantity in candidates:
        count = len(quantity.cells)
        if quantity.name not in shown:
            left_out.append(f"{quantity.name} ({count})" if count > 1 else quantity.name)
        elif hidden := count - len(shown[quantity.name].cells):
            left_out.append(f"the {'other' if also else 'last'} {hidden} of {quantity.name}")
    notes = [f"Not shown: {listed(left_out)}; 'specc plot' can draw them by name."] if left_out else []
    return [shown[each.name] for each in candidates if each.name in shown], notes


def _whole(problem: Problem, name: str, expr: Expr) -> Quantity:
    model = problem.model
    expr, dims = as_numbers(model, expr)
    shape = problem.dataset.shape(dims)
    wanted = np.ones(shape, bool)
    if name in model.priors and len(matrix := model.priors[name].dist.event_dims) == 2:
        at = np.indices(shape)
        wanted = at[dims.index(matrix[0])] < at[dims.index(matrix[1])]  # each correlation once
    return Quantity(name, expr, dims, np.flatnonzero(wanted), is_angle(model, expr))


def _asked(problem: Problem, text: str) -> Quantity:
    """An element as the summary names it, such as `u[s1,slope]`, or any expression."""
    spec, name = problem.spec, text.partition("[")[0]
    if name != text and (named := (spec.model.priors | spec.model.reports).get(name)):
        whole = _whole(problem, name, named.ref)
        if text in (elements := problem.element_names(name, whole.dims)):
            element = _element(problem, whole, elements.index(text))
            return Quantity(text, element, (), np.zeros(1, int), whole.is_angle)
    (expr,) = spec.expressions([text])
    return _whole(problem, text, expr)


def _element(problem: Problem, whole: Quantity, cell: int) -> Expr:
    positions = np.unravel_index(cell, problem.dataset.shape(whole.dims))
    return take(whole.expr, {dim: Const(int(at), factor(dim)) for dim, at in zip(whole.dims, positions, strict=True)})
