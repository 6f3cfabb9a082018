"""About how many instructions a node takes with its gradient. Layout is decided by these, and never by timing."""

from functools import cache

from specc_native.machine.graph import Value, in_order, inlined, make
from specc_native.maths import SPECIALS

_PLAIN = {"constant": 0, "table": 1, "div": 6, "load": 20}  # a load may be a gather, and its gradient a scatter


def cost_of(node: Value) -> int:
    return _special(node.op, len(node.args)) if node.op in SPECIALS else _PLAIN.get(node.op, 2)


@cache
def _special(op: str, arity: int) -> int:
    args = [make("argument", detail=at) for at in range(arity)]
    results = (SPECIALS[op].value(*args), *SPECIALS[op].slopes(*args))
    return sum(node.op != "constant" for node in in_order(map(inlined, results)))
