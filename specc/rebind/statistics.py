"""Which parts of a model are statistics of the fitted data. This is the one rule of `predict` and `crossval`.

A statistic is whatever reduces a dimension whose members can change, be they rows or levels found in the data. It may
be data or depend on parameters, and be spelt `mean`, `sum`, `size` or `softmax`. Four things only look like one:

- what weighs the options of a choice, which are those now present;
- an outcome that is a total of rows, with the totals that it is set against;
- a sum across a row's own cells, such as `sum(weight * x, cue)`;
- a row's history, such as `cumsum(x, trial)`.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from specc.ir import ALWAYS, Coding, Domain, Model, Observe, term_roots, walk
from specc.ir import expr as e


def find_statistics(model: Model, changed: Collection[str], more_roots: Sequence[e.Expr] = ()) -> set[e.Expr]:
    """Those behind the density, when the `changed` dimensions get other members."""
    roots = [root for term in model.stochastics for root in (*term_roots(term), term.mask) if root]
    nodes = list(model.walk_through(*roots, *more_roots))
    found = {node for node in nodes if _reduced_dim(model, node) in changed}
    found -= {node for node in found if is_history(model, node) or _spans_own_cells(model, node)}
    for dist in (node for node in nodes if isinstance(node, e.Dist)):
        found -= _weighing_options(model, dist)
    for observe in model.observations.values():
        found -= _new_with_outcome(model, observe, changed)
    return found


def _reduced_dim(model: Model, node: e.Expr) -> str | None:
    match node:
        case e.Reduce(dim=dim) | e.Size(dim=dim) | e.Along(op="softmax", dim=dim):
            return e.base(dim)
        case e.Along(op="cumsum", dim=dim) if model.dim(dim).origin == "keys":
            return e.base(dim)  # new levels come after the fitted ones, but keys come in any order
    return None


def is_history(model: Model, node: e.Expr) -> bool:
    """A running total of rows, or one spelt as in `sum(if index(t') < index(t) then x[t'] else 0, t')`."""
    if isinstance(node, e.Along) and node.op == "cumsum":
        return model.dim(node.dim).origin == "rows"
    if not (
        isinstance(node, e.Reduce | e.Along) and e.base(node.dim) in model.tables and e.twin(node.dim) in node.dims
    ):
        return False
    inside = same_cell(model, node.children[0])
    softmaxes = (each for each in inside if isinstance(each, e.Along) and each.dim == node.dim)
    return e.Position(e.twin(node.dim)) in inside or any(is_history(model, each) for each in softmaxes)


def same_cell(model: Model, *roots: e.Expr) -> list[e.Expr]:
    """The nodes that the roots read cell by cell, so not inside a reduction, look-up, lag or recurrence."""

    def into(node: e.Expr) -> Sequence[e.Expr]:
        is_state = isinstance(node, e.Ref) and node.name in model.states
        return () if is_state or (node.mixed_dims and not isinstance(node, e.Stack)) else model.operands(node)

    return list(walk(*roots, into=into))


def _spans_own_cells(model: Model, node: e.Expr) -> bool:
    """Whether it runs across the cells of a wide column. A new file brings its own."""
    dim = _reduced_dim(model, node)
    return any(dim in column.ref.dims[1:] for column in model.columns_behind(node).values())


def _outermost(model: Model, dim: str, *roots: e.Expr) -> set[e.Expr]:
    """The reductions of `dim` that lie inside no other: in `sum(x - mean(x, d), d)`, only the sum."""
    reductions = {node for node in model.walk_through(*roots) if _reduced_dim(model, node) == dim}
    return reductions - set(model.walk_through(*(child for node in reductions for child in node.children)))


def _weighing_options(model: Model, dist: e.Dist) -> set[e.Expr]:
    if dist.over is None:
        return set()
    domains = dist.traits.arguments
    shares = dist.weights or [value for name, value in dist.arguments.items() if domains[name] is Domain.SIMPLEX]
    if shares:
        return _weighing(model, e.base(dist.over), *shares)
    if dist.traits.coding is Coding.CHOICE:  # a race has no probabilities that must sum to 1, so data stay as fitted
        return {node for node in _weighing(model, e.base(dist.over), dist) if node.stage is e.Stage.PARAMETER}
    return set()


def _weighing(model: Model, options: str, *roots: e.Expr) -> set[e.Expr]:
    """What makes the shares of the options sum to 1, and what sets one trial's options against each other."""
    reductions = (node for node in model.walk_through(*roots) if _reduced_dim(model, node) == options)
    by_trial = {node for node in reductions if model.tables.keys() & set(e.without(node.dims, [options]))}
    return by_trial | _outermost(model, options, *roots)


def totals(model: Model, observe: Observe, changed: Collection[str]) -> list[e.Reduce]:
    """An outcome that sums rows up, such as each subject's number correct, is new along with its rows."""
    tables = model.tables.keys() & set(changed)
    if tables & set(observe.density.dims):
        return []
    return [node for node in model.walk_through(*observe.outcomes) if isinstance(node, e.Reduce) and node.dim in tables]


def _new_with_outcome(model: Model, observe: Observe, changed: Collection[str]) -> set[e.Expr]:
    found: set[e.Expr] = set()
    about_outcome = set(model.walk_through(*observe.outcomes, observe.used or ALWAYS))
    for total in totals(model, observe, changed):
        alike = {node for node in about_outcome if _reduced_dim(model, node) == total.dim}
        alike |= _outermost(model, total.dim, observe.dist)
        found |= {node for node in alike if (node.levels if isinstance(node, e.Reduce) else ()) == total.levels}
    if observe.used:  # a vector counts only if none of the cells that it has now is missing
        along = set(map(e.base, observe.dist.event_dims))
        found |= {node for node in walk(observe.used) if _reduced_dim(model, node) in along}
    if observe.dist.family == "Density" and (options := observe.outcomes[0].type.dim):  # a choice, written by hand
        found |= _weighing(model, options, observe.dist)
    return found


class Grouping(NamedTuple):
    """How a reduction gives each group its own value."""

    of_members: e.Expr  # the group of each row or level that is reduced
    of_result: e.Expr  # the group that each cell of the result stands for


def groupings(model: Model, node: e.Reduce, changed: Collection[str]) -> Iterator[Grouping]:
    """Its `group=`, and any that is written by hand, as in `sum(x * (subject[t'] == subject), t')`."""
    if node.group is not None:
        yield Grouping(node.group, e.Position(node.levels[0]))
    for test in same_cell(model, node.value):
        if isinstance(test, e.Call) and test.op in ("eq", "ne") and test.stage < e.Stage.PARAMETER:
            for own, other in (test.args, test.args[::-1]):
                if own.type.dim in changed and own.dims == (node.dim,) and other.dims and node.dim not in other.dims:
                    yield Grouping(own, other)


def has_rows(reduction: e.Reduce) -> e.Expr:
    """For each group of a reduction, whether any row belongs to it."""
    return replace(reduction, op="sum", value=e.expand(ALWAYS, [reduction.dim])) > 0
