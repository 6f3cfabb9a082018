"""Simulated trials without a response. Their time is missing, and so is whatever the task would have answered."""

from functools import partial

from specc.errors import SpeccError
from specc.ir import NEVER, Model, Observe, Stochastic, Table, either
from specc.ir import expr as e
from specc.problem import with_optional
from specc.rebind import carried_inputs

Columns = dict[str, list[e.Ref]]  # for each `observe`, those that take its outcomes


def _timed(model: Model, columns: Columns) -> list[list[e.Ref]]:
    return [columns[name] for name, observe in model.observations.items() if observe.scores_missing]


def allow_gaps(model: Model, columns: Columns) -> Model:
    """Whatever the spec declares, the columns that a missed trial leaves empty may have missing cells."""
    names = {ref.name for refs in _timed(model, columns) for ref in refs}
    readers = [name for name, each in model.observations.items() if names & model.names_behind(each.dist)]
    names |= {ref.name for name in readers for ref in columns[name]}
    return model.changing(Table, partial(with_optional, names)) if names else model


def refuse_untied(model: Model, columns: Columns) -> None:
    """A `where` follows the simulated responses only if its distribution reads them. A learner would get wrong rows."""
    timed = {ref.name for refs in _timed(model, columns) for ref in refs}
    carried = model.names_behind(*carried_inputs(model))
    for name, observe in model.observations.items():
        if observe.scores_missing or observe.mask is None or timed & model.names_behind(observe.dist):
            continue
        read, fed = sorted(timed & model.names_behind(observe.mask)), [x for x in columns[name] if x.name in carried]
        if read and fed:
            raise SpeccError(
                f"cannot simulate: a 'recur' or 'lag' reads '{fed[0].name}', whose 'where' would keep the real values "
                f"of '{read[0]}' and not follow the simulated ones. Let the distribution read '{read[0]}' too: in "
                f"place of an argument p, write 'if missing({read[0]}) then 0 else p'.",
                observe.span,
            )


def missed_before(model: Model, columns: Columns, term: Stochastic) -> e.Expr:
    """Where a response that this statement reads in its own row did not come, as a reward reads the choice."""
    if not isinstance(term, Observe):
        return NEVER
    read = set(model.in_own_row(term.dist))
    return either(*(e.call("missing", refs[0]) for refs in _timed(model, columns) if read & set(refs)))


def left_empty(written: Model, model: Model, columns: Columns, term: Stochastic) -> e.Expr:
    """Those of `missed_before` that lose their given value. A masked one keeps it, unless it surely means nothing."""
    missed = missed_before(model, columns, term)
    if missed == NEVER or not isinstance(term, Observe) or term.mask is None:
        return missed
    others = {ref for name, refs in columns.items() if name != term.name for ref in refs}
    optional = {column.ref for column in written.columns.values() if column.optional}
    return missed if set(columns[term.name]) <= optional - others else missed & term.mask


def guard_advice(model: Model, term: Stochastic) -> str:
    """For a draw that failed, perhaps because an earlier trial had no response."""
    outcomes = [outcome for each in model.observations.values() if each.scores_missing for outcome in each.outcomes]
    read = sorted(model.columns_behind(*outcomes).keys() & model.names_behind(term.dist))
    if not read:
        return ""
    return (
        f" A simulated trial without a response leaves '{read[0]}' missing. Put ? after its type, and guard what reads "
        f"it: 'if missing({read[0]}) then … else …'."
    )
