"""Reverse-mode differentiation of one nest's graph.

An adjoint flows from each node to its operands under a guard: the conditions on which it counts. Where a guard fails,
the flow may hold anything, NaN included. It is set to 0 only where it must be, when it joins a flow with another guard
or leaves the loop. So a branch that is not taken, and a lane that has run out, cost one instruction and spoil nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from specc_native.gradient.loop import Loop
from specc_native.loops.lanes import Level
from specc_native.machine.graph import FALSE, TRUE, ZERO, Value, select, unequal
from specc_native.maths import SPECIALS

Guard = tuple[Value, ...]
_WITHOUT_GRADIENT = ("detached", "shift", "floor", "sign")


class Flow(NamedTuple):
    value: Value
    guard: Guard
    level: Level  # it comes once at each of these, and is summed for a node that is computed less often


class Reverse:
    def __init__(self, loop: Loop, nodes: list[Value]) -> None:
        """`nodes` has each after its operands."""
        self.loop, self.nodes = loop, nodes
        self.flows: dict[Value, list[Flow]] = defaultdict(list)
        self.active: set[Value] = set()
        for node in nodes:
            passes_on = node.kind == "real" and node.op not in _WITHOUT_GRADIENT
            if node.op == "load" or (passes_on and not self.active.isdisjoint(node.args)):
                self.active.add(node)

    def send(self, node: Value, value: Value, guard: Guard, level: Level) -> None:
        if node in self.active and FALSE not in guard:
            self.flows[node].append(Flow(value, tuple(dict.fromkeys(g for g in guard if g is not TRUE)), level))

    def at_loads(self) -> Iterator[tuple[Value, Flow]]:
        """Runs through the graph, and gives each load's adjoint. More may be sent meanwhile, to nodes yet to come."""
        for node in reversed(self.nodes):
            if node in self.flows:
                flow = self._arrived(node)
                if node.op == "load":
                    yield node, flow
                    continue
                for arg, value, conditions in _partials(node, flow.value):
                    self.send(arg, value, (*flow.guard, *conditions), flow.level)

    def masked(self, value: Value, guard: Guard, otherwise: Value = ZERO) -> Value:
        return select(self.holds(guard), value, otherwise)

    def holds(self, guard: Guard) -> Value:
        """A table of flags is false where a lane has run out, so it makes that test needless."""
        implied = {self.loop.live(self.loop.level(test)) for test in guard if test.op == "table"}
        return reduce(and_, (test for test in guard if test not in implied), TRUE)

    def _arrived(self, node: Value) -> Flow:
        own, flows = self.loop.level(node), self.flows.pop(node)
        by_level = ([flow for flow in flows if flow.level is level] for level in Level)
        ends = node.op == "load"
        return self._merged([self._summed(self._merged(alike, ends), own) for alike in by_level if alike], ends)

    def _summed(self, flow: Flow, level: Level) -> Flow:
        if flow.level <= level:
            return flow
        inner = tuple(test for test in flow.guard if self.loop.level(test) > level)
        outer = tuple(test for test in flow.guard if test not in inner)
        total = self.loop.gathered("add", self.masked(flow.value, inner), flow.level, level)
        # If no point took the branch, this node's own derivative may be NaN.
        is_used = self.loop.live(level) if all(test.op == "live" for test in inner) else unequal(total, 0)
        return Flow(total, outer if is_used is TRUE else (*outer, is_used), level)

    def _merged(self, flows: list[Flow], ends: bool) -> Flow:
        """Each flow is masked by the conditions that are its own. The sum counts wherever any of them does.

        Elsewhere it is 0, so one that `ends` here, and meets no further derivative, needs no guard for that.
        """
        common = tuple(test for test in flows[0].guard if all(test in flow.guard for flow in flows))
        sums: dict[Guard, Value] = defaultdict(lambda: ZERO)
        for flow in flows:
            sums[tuple(test for test in flow.guard if test not in common)] += flow.value
        level = flows[0].level
        match list(sums.items()):
            case [((one,), then), ((other,), otherwise)] if other is ~one:  # the two sides of a branch
                return Flow(select(one, then, otherwise), common, level)
        total = sum((self.masked(value, rest) for rest, value in sums.items()), ZERO)
        one_always_counts = () in sums or any(len(rest) == 1 and (~rest[0],) in sums for rest in sums)
        if ends or one_always_counts:
            return Flow(total, common, level)
        widest = [rest for rest in sums if not any(set(other) < set(rest) for other in sums)]
        return Flow(total, (*common, reduce(or_, map(self.holds, widest))), level)


def _partials(node: Value, adjoint: Value) -> list[tuple[Value, Value, Guard]]:
    """What each operand gets, and on what further conditions."""
    a, b = node.args[0], node.args[-1]
    match node.op:
        case "select":
            return [(node.args[1], adjoint, (a,)), (b, adjoint, (~a,))]
        case "add" | "sub":
            shares = [adjoint, adjoint if node.op == "add" else -adjoint]
        case "neg":
            shares = [-adjoint]
        case "mul" if a is b:
            return [(a, 2 * adjoint * a, ())]
        case "mul":
            shares = [adjoint * b, adjoint * a]
        case "div":  # the reciprocal can often leave the loop
            shares = [adjoint * (1 / b), -(adjoint * (1 / b) * node)]
        case "abs":
            shares = [select(a < 0, -adjoint, adjoint)]
        case _:
            shares = [adjoint * slope for slope in SPECIALS[node.op].slopes(*node.args)]
    return [(arg, share, ()) for arg, share in zip(node.args, shares, strict=True)]
