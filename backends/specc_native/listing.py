"""The compiler's stages as text, for people who want to see what it has made of a model."""

from collections import Counter
from collections.abc import Iterator

from specc.ir import OPERATORS
from specc_native.gradient.loop import Carry, Loop, Phase
from specc_native.gradient.schedule import Clear, MatrixCall, Schedule
from specc_native.loops.lanes import Level
from specc_native.loops.nests import MatrixStep, Nest
from specc_native.loops.stages import Staged
from specc_native.machine.graph import TRUE, ZERO, Value, in_order

_ASSIGN = {"store": "=", "add": "+=", "max": "max="}
_HEADINGS = {
    Phase.NEST: "  once:",
    Phase.BLOCK: "  for each block:",
    Phase.STEP: "    for each step:",
    Phase.AFTER_STEPS: "    after its steps:",
    Phase.AFTER_BLOCKS: "  after all blocks:",
}
_INDENTS = {phase: " " * (len(text) - len(text.lstrip()) + 2) for phase, text in _HEADINGS.items()}


class _Naming:
    """Numbers the values of one nest or loop."""

    def __init__(self) -> None:
        self.names: dict[Value | Carry, str] = {}
        self.counts: Counter[str] = Counter()

    def __call__(self, thing: Value | Carry) -> str:
        if isinstance(thing, Value) and thing.op in ("constant", "live", "carried", "final"):
            if thing.op in ("carried", "final"):
                return self(thing.detail)
            return "live" if thing.op == "live" else f"{thing.detail:.10g}"
        if thing not in self.names:
            is_table = isinstance(thing, Value) and thing.op == "table"
            stem = (
                "carried"
                if isinstance(thing, Carry)
                else ("at" if thing.kind == "int" else "data")
                if is_table
                else "v"
            )
            self.counts[stem] += 1
            self.names[thing] = f"{stem}{self.counts[stem]}"
        return self.names[thing]

    def statement(self, node: Value) -> str:
        args = list(map(self, node.args))
        if node.op in ("load", "adjoint"):
            right = f"{'d_' * (node.op == 'adjoint')}{node.detail.name}[{args[0]}]"
        elif node.op in OPERATORS:
            right = f" {OPERATORS[node.op]} ".join(args)
        else:
            right = f"{node.detail.name if node.op == 'call' else node.op}({', '.join(args)})"
        return f"{self(node)} = {right}"


def of_nests(staged: Staged) -> str:
    works = dict.fromkeys([*staged.for_density, *staged.for_outputs])
    return "\n".join(_matrix(work) if isinstance(work, MatrixStep) else "\n".join(_nest(work)) + "\n" for work in works)


def _matrix(step: MatrixStep) -> str:
    return f"{step.op} of length {step.length}, {len(step.firsts)} times\n"


def _nest(nest: Nest) -> Iterator[str]:
    name = _Naming()
    yield f"{nest.name}: {nest.points} points"
    yield from (f"  {name.statement(node)}" for node in nest.nodes if node.args)
    for sink in nest.sinks:
        yield f"  {sink.buffer.name}[{name(sink.address)}] {_ASSIGN[sink.how]} {name(sink.value)}"
    for state in nest.recurrence.states if nest.recurrence else ():
        yield f"  {name(state.now)} starts {name(state.start)} then {name(state.next)}"
    for summand in nest.summands:
        yield f"  density += {name(summand.value)}" + ("" if summand.where is TRUE else f" where {name(summand.where)}")


def of_schedule(schedule: Schedule) -> str:
    texts = []
    for task in schedule.gradient:
        if isinstance(task, Clear):
            texts.append(f"{task.buffer.name} = {task.buffer.blank}\n")
        elif isinstance(task, MatrixCall):
            texts.append("gradient of " * task.backwards + _matrix(task.step))
        else:
            texts.append("\n".join(_loop(task)) + "\n")
    return "\n".join(texts)


def _loop(loop: Loop) -> Iterator[str]:
    name, lanes = _Naming(), loop.lanes
    lines: dict[Phase, list[str]] = {phase: [] for phase in Phase}
    closing = {level: Phase(Phase.AFTER_BLOCKS - level) for level in Level}
    for node in in_order(loop.roots):
        if node.args:
            lines[loop.phase(node)].append(name.statement(node))
    for write in loop.writes:
        target = f"{'d_' * write.to_adjoint}{write.buffer.name}[{name(write.address)}]"
        lines[closing[write.level]].append(f"{target} {_ASSIGN[write.how]} {name(write.value)}")
    for carry in loop.carries:
        lines[Phase(carry.scope)].append(f"{name(carry)} = {name(carry.start)}")
        lines[closing[carry.level]].append(f"{name(carry)} = {name(carry.next)}")
    if loop.total is not ZERO:
        lines[Phase.AFTER_BLOCKS].append(f"density += {name(loop.total)}")
    shape = (
        f"{len(lanes.steps)} blocks, {len(lanes.grid)} steps, {lanes.width} lanes that are {lanes.live.mean():.0%} full"
    )
    yield f"{loop.name}: {shape}" + (f", in {loop.parts} parts" if loop.parts > 1 else "")
    for phase, own in lines.items():
        if own or (phase is Phase.BLOCK and loop.deepest):
            yield _HEADINGS[phase]
            yield from (_INDENTS[phase] + line for line in own)
