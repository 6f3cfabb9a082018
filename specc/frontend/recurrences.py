"""`recur`: states that are carried from row to row."""

from collections import defaultdict
from dataclasses import replace

from lark import Token

from specc.errors import SpeccError
from specc.frontend.comments import Comments
from specc.frontend.definitions import define, distinct_names, read_target
from specc.frontend.phrases import Context, Phrase
from specc.frontend.scope import Causes, Scope
from specc.ir import NEVER, Define, Model, Recur, State, either, refs, walk
from specc.ir.expr import REAL, Expr, Ref, Stage, Take, expand, union
from specc.syntax import Node
from specc.words import did_you_mean


def recur(context: Context, node: Node, comments: Comments) -> list[Recur]:
    """States that no parameter reaches are data, and come first in a block of their own."""
    scope, comment = context.scope, comments.of(node)
    name, by_list, step_list = node.children
    tables = [dim.name for dim in scope.dims.values() if dim.origin in ("rows", "keys")]
    if name not in tables:
        raise scope.error(f"'recur' runs over a table, and '{name}' is not one.{did_you_mean(name, tables)}", name)
    table = str(name)
    by = tuple(_group(scope, table, column) for column in distinct_names(scope, by_list))
    steps = [(step, comments.of(step)) for step in step_list.children]
    names = {str(step.children[0].children[0]) for step in step_list.children}
    if not any(step.data == "state" for step in step_list.children):
        raise scope.error("a 'recur' block needs a state: name starts … then ….", node)

    # What the states depend on is known only once their updates are read, and those name the states.
    label_uses = len(scope.label_uses)
    states, definitions = _block(context, table, steps, names, {})
    if causes := _causes(scope, states, definitions):
        del scope.label_uses[label_uses:]
        for declared in names:
            del scope.values[declared]
            scope.definitions.pop(declared, None)
        states, definitions = _block(context, table, steps, names, causes)
    depth = max(scope.depth(part) for state in states for part in (state.start, state.next))
    for ref in (scope.values[declared] for declared in names):
        scope.depths[ref] = scope.depth(ref) + depth
    whole = Recur(table, by, states, definitions, scope.source.span(node), comment)
    if len({state.ref.stage for state in states}) == 1:
        return [whole]
    return [_part(whole, fitted=False), replace(_part(whole, fitted=True), comment="")]


def _part(block: Recur, fitted: bool) -> Recur:
    states = tuple(s for s in block.states if (s.ref.stage is Stage.PARAMETER) == fitted)
    definitions = tuple(d for d in block.definitions if (d.ref.stage is Stage.PARAMETER) == fitted)
    return replace(block, states=states, definitions=definitions)


def _causes(scope: Scope, states: tuple[State, ...], definitions: tuple[Define, ...]) -> dict[str, Causes]:
    """The parameters that reach each of a block's names, directly or through its other names."""
    reads: dict[str, tuple[Expr, ...]] = {state.ref.name: (state.start, state.next) for state in states}
    reads |= {each.ref.name: (each.value,) for each in definitions}
    readers: dict[str, list[str]] = defaultdict(list)
    pending = []
    for name, parts in reads.items():
        pending.append((name, scope.causes_of(*parts)))
        for ref in refs(*parts):
            readers[ref.name].append(name)
    found: dict[str, Causes] = {}
    while pending:
        name, arriving = pending.pop()
        known = found.get(name, Causes())
        if (joined := Causes(known.continuous or arriving.continuous, known.latent or arriving.latent)) != known:
            found[name] = joined
            pending += [(reader, joined) for reader in readers[name]]
    return found


def check_tested_states(scope: Scope, model: Model) -> None:
    """`missing()` takes a state to have a value, so each state that it has met must always have one."""
    for block in reversed(model.recurrences):  # checking a block can meet the states of an earlier one
        if not any(state.ref in scope.missing.known for state in block.states):
            continue
        for state in block.states:
            if either(scope.missing(state.start), scope.missing(state.next)) != NEVER:
                raise SpeccError(
                    f"missing() cannot see into the state '{state.ref.name}', which a missing value can reach. "
                    "Guard its update: if missing(x) then … else ….",
                    state.span,
                )


def _group(scope: Scope, table: str, name: Token) -> Ref:
    columns = {key: column for key, column in scope.columns.items() if column.ref.dims == (table,)}
    if name not in columns:
        raise scope.error(f"'{name}' is not a column of '{table}'.{did_you_mean(name, columns)}", name)
    if columns[name].optional or columns[name].ref.type == REAL:
        raise scope.error(f"rows can be grouped by '{name}' only if it is a factor that is never missing.", name)
    return columns[name].ref


def _block(
    context: Context, table: str, steps: list[tuple[Node, str]], names: set[str], causes: dict[str, Causes]
) -> tuple[tuple[State, ...], tuple[Define, ...]]:
    scope = context.scope
    pending = []
    for step in (step for step, _ in steps if step.data == "state"):
        name, bound = read_target(scope, step.children[0])
        ref = Ref(str(name), union([table], bound), REAL, Stage.PARAMETER if name in causes else Stage.DATA)
        scope.declare(ref, name)
        scope.causes[ref.name] = causes.get(name, Causes())
        phrase = context.binding(bound, (table,)).phrase
        pending.append((step, ref, phrase(step.children[1]), phrase(step.children[2])))
    definitions = tuple(define(context, step, comment, (table,)) for step, comment in steps if step.data == "define")
    states = []
    for step, ref, start, update in pending:
        state = State(ref, _state_value(start, ref), _state_value(update, ref), scope.source.span(step))
        for used in refs(state.start):
            if used.name in names:
                raise start.error(f"'starts' comes before the first row, so it cannot use '{used.name}'.")
        states.append(state)
    for span, value in [(d.span, d.value) for d in definitions] + [(s.span, s.next) for s in states]:
        if culprit := _read_at_another_row(value, table, names):
            raise SpeccError(
                f"inside 'recur', '{culprit}' is known only for the current row of '{table}'. "
                "To remember an earlier value, keep it in a state.",
                span,
            )
    return tuple(states), definitions


def _state_value(phrase: Phrase, ref: Ref) -> Expr:
    return expand(phrase.within(phrase.number(), ref.dims, f"the state '{ref.name}'"), ref.dims)


def _read_at_another_row(value: Expr, table: str, names: set[str]) -> str | None:
    for expr in walk(value):
        if table in expr.mixed_dims:
            across = (expr.value,) if isinstance(expr, Take) else expr.children  # an index is read at this row
            for ref in refs(*across):
                if ref.name in names:
                    return ref.name
    return None
