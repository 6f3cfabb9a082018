"""Where an outcome reaches other rows. Scoring a row is unfair if the fit has already seen its outcome that way."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from specc.arrays import Array, row_kinds
from specc.errors import Span, SpeccError
from specc.ir import Model, Observe, quoted_expr, show, term_roots, walk
from specc.ir import expr as e
from specc.problem import Problem
from specc.reference import Cell, evaluate_data


def carried_inputs(model: Model) -> list[e.Expr]:
    """What the recurrences and lags behind any distribution hand on to later rows."""
    nodes = list(model.walk_through(*(term.dist for term in model.stochastics)))
    states = [state.next for _, state in model.states.values() if state.ref in nodes]
    return states + [node.value for node in nodes if isinstance(node, e.Lag)]


def carried_outcomes(model: Model) -> set[str]:
    """The outcome columns that later rows read, as a learner reads its own choices."""
    return model.outcome_columns.keys() & model.names_behind(*carried_inputs(model))


def reads_history(model: Model, observe: Observe) -> bool:
    """Whether a `recur` or a `lag` carries earlier outcomes into this one, be it only as a state's start."""
    nodes = model.walk_through(observe.dist, *(latent.dist for latent in model.latents.values()))
    carriers = [x for x in nodes if isinstance(x, e.Lag) or (isinstance(x, e.Ref) and x.name in model.states)]
    return not model.names_behind(*carriers).isdisjoint(model.outcome_columns)


class _Passage(NamedTuple):
    """A node through which values pass from row to row."""

    what: str
    values: tuple[e.Expr, ...]
    within: tuple[e.Expr, ...]  # the columns of the groups that they stay in
    span: Span


def _passage(model: Model, table: str, node: e.Expr, span: Span) -> _Passage | None:
    if isinstance(node, e.Ref) and node.name in model.states and node.dims[0] == table:
        block, state = model.states[node.name]
        return _Passage(f"the state '{node.name}'", (state.start, state.next), block.by, state.span)
    if isinstance(node, e.LogDensity) or table not in map(e.base, node.mixed_dims):
        return None
    within = (node.group,) if isinstance(node, e.Lag | e.Reduce) and node.group else ()
    return _Passage(quoted_expr(model, node), (node.value if isinstance(node, e.Lag) else node,), within, span)


def _outcomes_behind(model: Model, table: str, *roots: e.Expr) -> set[str]:
    own = {column.ref.name for column in model.tables[table].columns}
    return model.names_behind(*roots) & own & model.outcome_columns.keys()


def refuse_leaks(
    problem: Problem,
    table: str,
    units: Array,
    operands: list[tuple[Span, tuple[e.Expr, ...]]],
    as_written: dict[e.Expr, e.Expr],
) -> None:
    """An outcome may reach other rows only within a group that is held out as a whole.

    The problem's statistics are frozen. `operands` are those of the ones that became inputs, and `as_written` gives
    the others as the spec has them.
    """
    model = problem.model

    def into(node: e.Expr) -> Sequence[e.Expr]:
        return (as_written[node],) if node in as_written else model.operands(node)

    def behind(parts: tuple[e.Expr, ...]) -> Iterator[e.Expr]:
        return (node for node in walk(*parts, into=into) if node not in as_written)

    roots = [(term.span, term_roots(term)) for term in (model.priors | model.observations).values()] + operands
    passages = (_passage(model, table, node, span) for span, parts in roots for node in behind(parts))
    for passage in filter(None, passages):
        if not (read := _outcomes_behind(model, table, *passage.values)):
            continue
        groups = [evaluate_data(model, problem.dataset, column) for column in passage.within]
        if row_kinds([*groups, units], len(units)).max() > row_kinds(groups, len(units)).max():  # a group is split
            advice = "Fit the earlier rows, and score the later ones with 'specc predict'."
            if passage.within:
                advice = f"Hold out whole groups, with --unit {show(passage.within[0], model.dims)}."
            raise SpeccError(
                f"{passage.what} carries the outcome '{min(read)}' from row to row, so held-out outcomes would leak "
                f"into the training rows. {advice}",
                passage.span,
            )


def refuse_untrained_group(problem: Problem, table: str, node: e.Reduce, cell: Cell, span: Span) -> None:
    """A group without training rows takes its statistic from its held-out rows. That is fine for a predictor only."""
    if read := _outcomes_behind(problem.model, table, node.value):
        raise SpeccError(
            f"{quoted_expr(problem.model, node)} has no training rows{problem.dataset.place(cell)}, and its held-out "
            f"rows would give away the outcome '{min(read)}'. Split so that every group has training rows, or take it "
            "over all groups.",
            span,
        )
