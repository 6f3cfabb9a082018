"""Which rows of a summary a reader gets unasked: the population's, and each correlation once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from specc.arrays import pooled_chains, quietly, spaced
from specc.ir import Dim, Model, group_effects
from specc.ir.expr import Reduce, Ref, base, twin
from specc.ir.groups import top_level_priors
from specc.problem import Problem
from specc.results.posterior import Posterior
from specc.results.quantities import Quantity

_SCREEN = 20  # rows along one dimension that still leave room for the others
_FEW_LEVELS = 6  # so few are conditions, however many rows they have
_DRAWS = 20  # that tell whether a matrix is one of correlations


def own_dimensions(problem: Problem, quantities: Sequence[Quantity]) -> list[str]:
    """The dimensions along which values are their members' own, such as subjects, and too many to read.

    These are the groupings of the data's rows, a smooth's knots, and whatever else has a long list of labels that the
    spec does not spell out. Eight schools and a dozen cues group no rows, so only their number counts.
    """
    model = problem.model
    effects = group_effects(problem.spec.as_written.model)  # subjects stay a sample when their SD is fixed
    groupings = effects.keys() & {column.ref.type.dim for column in model.columns.values()}
    unspelt = [name for name, dim in model.dims.items() if not _is_spelt_out(dim)]
    own = [dim for dim in unspelt if dim in groupings or _is_basis(model, dim)]
    may_be_long = [*unspelt, *effects]
    while True:
        rows: Counter[str] = Counter()
        for quantity in quantities:
            if (dims := set(map(base, quantity.dims))).isdisjoint(own):
                rows.update(dict.fromkeys(dims, len(quantity.cells)))
        long = [dim for dim in may_be_long if rows[dim] > _SCREEN and problem.dataset.size(dim) > _FEW_LEVELS]
        if not long:
            return own
        own.append(max(long, key=problem.dataset.size))


def _is_basis(model: Model, dim: str) -> bool:
    """Weights from one population, in a sum over terms that the spec computes. Only that sum means anything."""
    if model.dim(dim).origin != "dim" or any(dim in column.ref.dims for column in model.columns.values()):
        return False
    weights = {name for name, prior in model.parameters.items() if dim in prior.ref.dims}
    if not weights or not weights.isdisjoint(top_level_priors(model)):
        return False
    nodes = model.walk_through(*(observe.dist for observe in model.observations.values()))
    return any(isinstance(node, Reduce) and (node.op, node.dim) == ("sum", dim) for node in nodes)


def _is_spelt_out(dim: Dim) -> bool:
    """`dim k = 30` has labels too, but nobody chose them."""
    if dim.labels is None:
        return False
    return dim.origin != "dim" or dim.labels != tuple(str(number + 1) for number in range(len(dim.labels)))


def shown_by_default(
    problem: Problem, quantities: Sequence[Quantity], posterior: Posterior | None = None
) -> tuple[list[Quantity], list[Quantity]]:
    """Those to show, and those to leave out. If all are subjects' own, the first few subjects are shown."""
    quantities = [each_correlation_once(problem, each, posterior) for each in quantities]
    own = set(own_dimensions(problem, quantities))
    shown = [each for each in quantities if own.isdisjoint(map(base, each.dims))]
    hidden = [each for each in quantities if not own.isdisjoint(map(base, each.dims))]
    if hidden and not shown:
        first = max(1, _SCREEN // len(hidden))
        shown = [replace(each, cells=each.cells[:first]) for each in hidden]
        hidden = [replace(each, cells=each.cells[first:]) for each in hidden]
    return [each for each in shown if len(each.cells)], [each for each in hidden if len(each.cells)]


def each_correlation_once(problem: Problem, quantity: Quantity, posterior: Posterior | None = None) -> Quantity:
    """Only what lies above the diagonal of a correlation matrix. It takes draws to tell that a report is one."""
    if len(quantity.cells) < problem.dataset.cells(quantity.dims):
        return quantity
    for dim in quantity.dims:
        if dim == base(dim) and twin(dim) in quantity.dims and _holds_correlations(problem, quantity, dim, posterior):
            at = quantity.positions(problem)
            return replace(quantity, cells=quantity.cells[at[dim] < at[twin(dim)]])
    return quantity


@quietly
def _holds_correlations(problem: Problem, quantity: Quantity, dim: str, posterior: Posterior | None) -> bool:
    expr = quantity.expr
    if isinstance(expr, Ref) and expr.name in problem.model.priors:
        return set(problem.model.priors[expr.name].dist.event_dims) == {dim, twin(dim)}
    if posterior is None:
        return False
    others = tuple(each for each in quantity.dims if base(each) != dim)
    points = spaced(pooled_chains(posterior.values), _DRAWS)
    matrices = problem.reference.evaluate(expr, points, (*others, dim, twin(dim)), np.random.default_rng(0))
    is_symmetric = np.allclose(matrices, matrices.swapaxes(-1, -2), rtol=0, atol=1e-9)
    diagonal = np.diagonal(matrices, axis1=-2, axis2=-1)
    return is_symmetric and np.allclose(diagonal, 1, rtol=0, atol=1e-9) and np.abs(matrices).max() < 1 + 1e-9
