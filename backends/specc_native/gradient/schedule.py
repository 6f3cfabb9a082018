"""All the loops of one gradient, and of the outputs, in the order in which they run."""

from dataclasses import dataclass
from functools import cache

from specc_native.gradient.loop import Loop
from specc_native.gradient.passes import backward, forward
from specc_native.loops.costs import cost_of
from specc_native.loops.lanes import Lanes
from specc_native.loops.layout import lay_out
from specc_native.loops.nests import Buffer, MatrixStep, Nest
from specc_native.loops.specialise import specialised
from specc_native.loops.stages import Staged, Work

_MOST_PARTS = 8
_SMALLEST_PART = 250_000  # in instructions, beside which handing it to a thread costs little
_WORK_FOR_A_COPY = 80  # instructions that a part must have for each adjoint of which it needs its own copy


@dataclass(frozen=True)
class Clear:
    buffer: Buffer


@dataclass(frozen=True)
class MatrixCall:
    step: MatrixStep
    backwards: bool


Task = Loop | Clear | MatrixCall


@dataclass(frozen=True)
class Schedule:
    staged: Staged
    gradient: list[Task]
    outputs: list[Task]

    @property
    def loops(self) -> list[Loop]:
        return [task for task in dict.fromkeys([*self.gradient, *self.outputs]) if isinstance(task, Loop)]


def schedule(staged: Staged, width: int) -> Schedule:
    @cache
    def laid_out(nest: Nest) -> list[tuple[Nest, Lanes]]:
        return [(kind, lay_out(kind, width)) for kind in specialised(nest)] if nest.points else []

    @cache
    def filling(work: Work) -> list[Task]:
        if isinstance(work, MatrixStep):
            return [MatrixCall(work, backwards=False)]
        tasks: list[Task] = [Clear(buffer) for buffer in work.writes if buffer.blank is not None]
        for nest, lanes in laid_out(work) if work.writes else ():
            tasks.append(loop := forward(nest, lanes))
            loop.parts = _parts(nest, lanes, []) if nest.recurrence else 1  # its blocks write to places of their own
        return tasks

    tasks = [task for work in staged.for_density for task in filling(work)]
    has_adjoint: set[Buffer] = set()
    for work in reversed(staged.for_density):
        is_wanted = not has_adjoint.isdisjoint(work.writes)
        if isinstance(work, MatrixStep) and is_wanted:
            tasks.append(MatrixCall(work, backwards=True))
            has_adjoint.update(work.reads)
        elif isinstance(work, Nest) and (is_wanted or work.summands):
            for nest, lanes in laid_out(work):
                tasks.append(loop := backward(nest, lanes, has_adjoint, _parts(nest, lanes, nest.reads)))
                has_adjoint.update(write.buffer for write in loop.writes)
    return Schedule(staged, tasks, [task for work in staged.for_outputs for task in filling(work)])


def _parts(nest: Nest, lanes: Lanes, copied: list[Buffer]) -> int:
    """It rests on the data alone, so the sums come out the same for any number of threads."""
    work = len(lanes.grid) * sum(map(cost_of, nest.nodes))
    smallest = max(_SMALLEST_PART, _WORK_FOR_A_COPY * sum(buffer.size for buffer in copied))
    return max(1, min(_MOST_PARTS, len(lanes.steps), work // smallest))
