"""Adding a nest's terms to the density.

A term is taken apart into the pieces that it adds up. One that is the same for a whole lane or nest is computed once,
and multiplied by its count. A logarithm that nothing else reads joins a product, of which one log is taken at the end.
"""

from collections import defaultdict
from math import isfinite

from specc_native.gradient.loop import Loop, across
from specc_native.gradient.reverse import Guard, Reverse
from specc_native.loops.lanes import Level
from specc_native.loops.nests import Nest
from specc_native.loops.tables import table
from specc_native.machine.graph import ONE, TRUE, ZERO, Value, constant, in_order
from specc_native.maths import SPECIALS, LogProduct

_FEWEST_VECTORS = 6  # for a product, which needs more code


def add_summands(nest: Nest, loop: Loop, reverse: Reverse) -> None:
    pieces = _pieces(nest)
    read = {arg for node in in_order([*(piece for piece, _ in pieces), *_updates(nest)]) for arg in node.args}
    deepest = loop.deepest
    # Each part of a loop would add what is computed once for the nest.
    outermost = Level.BLOCK if loop.parts > 1 else Level.NEST
    counts = {Level.NEST: table(nest.points), Level.BLOCK: table(loop.lanes.length), deepest: ONE}
    sums: dict[tuple[Level, Guard], Value] = defaultdict(lambda: ZERO)
    for (piece, where), times in pieces.items():
        level = max(loop.level(piece), outermost) if where is TRUE else deepest
        guard = (loop.live(level), where)
        reverse.send(piece, times * counts[level], guard, level)
        as_log = SPECIALS[piece.op].as_log if piece.op in SPECIALS else None
        if as_log and level is deepest and piece not in read and len(loop.lanes.grid) >= _FEWEST_VECTORS:
            piece, factor = as_log(*piece.args)
            loop.total += times * _log_of_product(loop, reverse.masked(factor, guard, ONE))
        sums[level, guard] += constant(times) * piece
    for level in Level:
        own = [reverse.masked(value, guard) for (at, guard), value in sums.items() if at is level and value is not ZERO]
        if own:
            loop.total += loop.gathered("add", counts[level] * sum(own, ZERO), level, Level.NEST)


def _updates(nest: Nest) -> list[Value]:
    return [state.next for state in nest.recurrence.states] if nest.recurrence else []


def _pieces(nest: Nest) -> dict[tuple[Value, Value], float]:
    """Each piece, with where it counts, and the number that it is multiplied by."""
    pieces: dict[tuple[Value, Value], float] = defaultdict(float)
    for summand in nest.summands:
        weights: dict[Value, float] = {summand.value: 1.0}
        for node in reversed(in_order([summand.value])):
            if node in weights:
                if not (parts := _linear_parts(node)):
                    pieces[node, summand.where] += weights[node]
                for part, factor in parts:
                    weights[part] = weights.get(part, 0.0) + factor * weights[node]
    return pieces


def _linear_parts(node: Value) -> list[tuple[Value, float]]:
    match node.op, node.args:
        case "add" | "sub", (a, b):
            return [(a, 1.0), (b, 1.0 if node.op == "add" else -1.0)]
        case "neg", (a,):
            return [(a, -1.0)]
        case "mul", (a, b):
            by, scaled = (a, b) if a.op == "constant" else (b, a)
            return [(scaled, by.detail)] if by.op == "constant" and isfinite(by.detail) else []
    return []


def _log_of_product(loop: Loop, factor: Value) -> Value:
    mantissa, exponent = (loop.carry(Level.NEST, loop.deepest, start) for start in LogProduct.START)
    mantissa.next, exponent.next = LogProduct.times((mantissa.now, exponent.now), factor)
    return across("add", LogProduct.log((mantissa.final, exponent.final)))
