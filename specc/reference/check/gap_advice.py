"""What to tell a user whose statement needs a missing value: where it is, and a cure that works for this spec."""

from itertools import pairwise
from math import isnan

from specc.errors import Span
from specc.ir import Model, Recur, State, anywhere, either, quoted_expr, show, walk
from specc.ir import expr as e
from specc.reference.evaluate.evaluator import Evaluator
from specc.reference.evaluate.named import Cell

Trail = list[e.Expr]  # what a statement computes, then each operand that passed the gap on, and last its origin


def explain_gap(data: Evaluator, trail: Trail, cell: Cell) -> tuple[str, Span | None]:
    """The message, and its place if that is not the statement itself. `cell` is the origin's."""
    model, origin = data.model, trail[-1]
    shown = quoted_expr(model, origin)
    where = data.dataset.place({dim: cell[dim] for dim in origin.dims if dim in cell})
    if isinstance(origin, e.Reduce):
        return f"{shown} has no value{where}, because there are too few rows.", None
    if not isinstance(origin, e.Ref | e.Lag):
        return f"{shown} is not a number{where}.", None
    cause = f"{shown} is missing{where}"
    if isinstance(origin, e.Lag):
        cause += ", because there is no such earlier row"
    if spoilt := _spoilt_state(model, trail):
        block, state = spoilt
        name = state.ref.name
        return (
            f"{cause}, so this 'recur' cannot update '{name}', and later rows need it. To leave '{name}' as it is on "
            f"such rows, guard its update: 'then if {_update_gaps(data, state)} then {name} else …'."
        ), block.span
    if isinstance(origin, e.Lag):
        return f"{cause}. Guard it with missing(…), in a 'where' or an 'if'.", None
    if advice := _keeping_timeouts(model, trail, origin):
        return f"{cause}, and this statement needs it. {advice}", None
    return f"{cause}, and this statement needs it. {_dropping(model, trail, origin)}{_stand_in(origin)}", None


def _keeping_timeouts(model: Model, trail: Trail, column: e.Ref) -> str | None:
    """Under `deadline` or `silent`, dropping the rows without a response would bias the estimates."""
    owners = [
        o for o in model.observations.values() if o.scores_missing and column.name in model.names_behind(*o.outcomes)
    ]
    if not owners:
        return None
    name, kept = column.name, "A trial without a response is an outcome here, so keep its row"
    if any(trail[0] == each.used for each in owners):
        return f"{kept}: write 'where missing({name}) or (…)'."
    if (lowest := next((x for x in trail if isinstance(x, e.Reduce) and x.op == "min"), None)) is not None:
        return f"{kept}: write 'min(if missing({name}) then inf else {name}, {lowest.dim})'."
    if (
        isinstance(trail[0], e.LogDensity)
        and trail[0].dist.family != "Deadline"
        and name in model.names_behind(trail[0].dist)
    ):
        return f"{kept} in the table. Guard it with missing({name}), in an 'if' or in this statement's 'where'."
    return f"{kept}, and guard it: 'if missing({name}) then … else …'."


def _spoilt_state(model: Model, trail: Trail) -> tuple[Recur, State] | None:
    """The state whose update first read the gap, if that was in the row which it was updating from."""
    for at, (expr, operand) in reversed(list(enumerate(pairwise(trail)))):
        if isinstance(expr, e.Ref) and expr.name in model.states:
            block, state = model.states[expr.name]
            steps = trail[at + 1 :]
            same_row = all(block.table in step.dims for step in steps)
            return (block, state) if operand == state.next and same_row else None
    return None


def _update_gaps(data: Evaluator, state: State) -> str:
    """A test for every gap that the update does not guard already, so that one cure is enough."""
    model = data.model
    gaps = model.missing_cells()(state.next)
    tests = [test for test in walk(gaps) if isinstance(test, e.Call) and test.op == "missing"]
    met = [test for test in tests if state.ref.dims[0] in test.dims and data.value(test).array.any()]
    if not met or any(isinstance(part, e.Const) and isnan(part.value) for part in walk(*met)):
        return "missing(…)"  # the lag of a value that depends on parameters has no spelling here
    return show(either(*(anywhere(test, e.without(test.dims, state.ref.dims)) for test in met)), model.dims)


def _dropping(model: Model, trail: Trail, column: e.Ref) -> str:
    """A statement's `where` keeps the rows for `lag`, `recur` and other outcomes, so it is the first choice.

    It cannot help a prior, which has none, or a statistic such as `mean(x, trial)`, which would still see the gap.
    """
    root, table = trail[0], column.dims[0]
    is_prior = isinstance(root, e.LogDensity) and root.values[0].stage is e.Stage.PARAMETER
    is_pooled = any(
        isinstance(expr, e.Reduce | e.Along) and expr.dim == table and column.name in model.names_behind(expr)
        for expr in model.walk_through(root)
    )
    through_state = any(isinstance(expr, e.Ref) and expr.name in model.states for expr in trail)
    # Where the column is read in another row, as in `age[subject]` or `lag(x, trial)`, it is that which is missing.
    moved = next((expr for expr in trail if table in expr.mixed_dims), None)
    needed: e.Expr
    if is_prior or is_pooled or (through_state and moved is None) or isinstance(moved, e.Dist | e.LogDensity):
        needed, rows, place = column, column.dims[:1], f"after the closing }} of the table '{table}'"
        has_where = table in model.tables and model.tables[table].where is not None
    else:
        needed, rows, place = moved or column, root.dims, "at the end of this statement"
        has_where = any(each.mask and root in (each.density, each.used) for each in model.observations.values())
    absent = e.call("missing", needed)
    across = e.without(needed.dims, rows)
    present = e.call("eq", e.total(absent, across), 0) if across else ~absent
    if has_where:
        place += ", with its present condition in the ( )"
    return f"To leave such rows out, write 'where {show(present, model.dims)}{' and (…)' * has_where}' {place}."


def _stand_in(column: e.Ref) -> str:
    if column.type.dim:
        return " Cells that do not apply can get a label of their own in the file."
    return (
        f" A stand-in, as in 'if missing({column.name}) then 0 else {column.name}', is only for cells that do not "
        "apply. In place of a value that was not recorded, it biases the estimates."
    )
