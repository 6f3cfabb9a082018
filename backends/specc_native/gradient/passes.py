"""A nest's two loops. The forward one fills its buffers. The backward one computes the same values again, which is
quicker than keeping them, and with them its terms and the adjoints of all that it has read.
"""

from collections.abc import Container

from specc_native.gradient.loop import NEUTRAL, Carry, Loop, Write
from specc_native.gradient.reverse import Reverse
from specc_native.gradient.sums import add_summands
from specc_native.loops.lanes import Lanes, Level
from specc_native.loops.nests import Buffer, Nest, Recurrence
from specc_native.machine.graph import ZERO, Value, make, rewriter, select, unequal, with_args


def forward(nest: Nest, lanes: Lanes) -> Loop:
    loop = Loop.of(nest, lanes, nest.name)
    deepest = loop.deepest
    for sink in nest.sinks:
        level, value = loop.level(sink.address), sink.value
        if sink.how != "store":
            value = loop.gathered(sink.how, select(loop.live(deepest), value, NEUTRAL[sink.how]), deepest, level)
        loop.writes.append(Write(sink.how, False, sink.buffer, sink.address, value, level))
    if nest.recurrence:
        carries = {state.now: loop.carry(Level.BLOCK, Level.STEP, state.start) for state in nest.recurrence.states}
        in_registers = rewriter(lambda value, args: carries[value].now if value in carries else with_args(value, args))
        loop.own = set(map(in_registers, loop.own))
        for state in nest.recurrence.states:
            carry = carries[state.now]
            carry.next = in_registers(state.next)
            loop.writes.append(Write("store", False, state.now.detail, state.now.args[0], carry.now, Level.STEP))
    return loop


def backward(nest: Nest, lanes: Lanes, has_adjoint: Container[Buffer], parts: int = 1) -> Loop:
    """`has_adjoint` holds the buffers that later loops have sent something back to."""
    loop = Loop.of(nest, lanes, f"gradient of {nest.name}")
    loop.parts, loop.backwards = parts, nest.recurrence is not None
    deepest = loop.deepest
    reverse = Reverse(loop, nest.nodes)
    add_summands(nest, loop, reverse)
    for sink in nest.sinks:
        if sink.buffer in has_adjoint:
            adjoint = _adjoint(sink.buffer, sink.address)
            # A cell that nothing has used may hold anything.
            reverse.send(sink.value, adjoint, (loop.live(deepest), unequal(adjoint, 0)), deepest)
    later = _open_states(nest.recurrence, reverse, has_adjoint) if nest.recurrence else {}
    for load, flow in reverse.at_loads():
        if load in later:  # the next step back masks a lane that has run out
            later[load].next = reverse.masked(flow.value, tuple(test for test in flow.guard if test.op != "live"))
        else:
            value = reverse.masked(flow.value, flow.guard)
            loop.writes.append(Write("add", True, load.detail, load.args[0], value, flow.level))
    return loop


def _adjoint(buffer: Buffer, address: Value) -> Value:
    return make("adjoint", [address], "real", buffer)


def _open_states(recurrence: Recurrence, reverse: Reverse, has_adjoint: Container[Buffer]) -> dict[Value, Carry]:
    """Gives each state the variable that holds its adjoint, from the step after."""
    loop, later = reverse.loop, {}
    live = loop.live(Level.STEP)
    for state in recurrence.states:
        carry = later[state.now] = loop.carry(Level.BLOCK, Level.STEP, ZERO)
        reverse.send(state.next, carry.now, (live, recurrence.has_next), Level.STEP)
        reverse.send(state.start, carry.final, (loop.live(Level.BLOCK),), Level.BLOCK)
        if state.now.detail in has_adjoint:
            reverse.send(state.now, _adjoint(state.now.detail, state.now.args[0]), (live,), Level.STEP)
    return later
