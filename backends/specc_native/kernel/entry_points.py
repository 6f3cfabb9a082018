"""A whole schedule as one module, with `density` and `outputs` to call from outside.

A chain's memory holds the words of `CONTEXT`, the values, their adjoints, and then each part's own copy of those
adjoints that a shared loop adds to. The parameters are the first values, so their adjoints are the gradient.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from specc.arrays import Array
from specc_native.gradient.loop import Loop
from specc_native.gradient.schedule import Clear, MatrixCall, Schedule, Task
from specc_native.kernel.loop_code import LoopRecords, write_loop
from specc_native.kernel.matrices import MATRIX_CODE, Stretch
from specc_native.kernel.records import Tables, rounded_up
from specc_native.kernel.running import CACHE_LINE, CONTEXT, Extents
from specc_native.kernel.team import write_team
from specc_native.kernel.vectors import write_vector_functions
from specc_native.loops.cells import beyond_limit
from specc_native.loops.nests import Buffer
from specc_native.machine.assembly import FunctionText, Module
from specc_native.machine.graph import ONE, ZERO, Kind, Value, constant

_LINE = CACHE_LINE // 8  # in words. As many follow the last value, for a vector that reaches past it.
_MOST_VALUES = 2**31 - 1


@dataclass(frozen=True)
class Assembled:
    text: str
    tables: Array
    extents: Extents


def assemble(schedule: Schedule, width: int) -> Assembled:
    return _Assembler(schedule, width).assembled()


class _Frame:
    """A function that is given a chain's memory. It reads the numbers that rest on the data from the tables."""

    def __init__(self, code: FunctionText, numbers: list[int], values: int) -> None:
        self.code, self.numbers, self.context = code, numbers, code.arguments[0]
        self.tables = code.load(self.context, CONTEXT.index("tables"), "pointer")
        self.values = code.address(self.context, _LINE)
        self.adjoints = self.at(self.values, values)

    def number(self, number: int) -> Value:
        """They are listed at the end of the tables, whose first word says where that is."""
        self.numbers.append(number)
        end = self.code.address(self.tables, self.code.load(self.tables, 0, "int"), "i8")
        return self.code.load(end, len(self.numbers) - 1, "int")

    def at(self, memory: Value, word: int) -> Value:
        return self.code.address(memory, self.number(word))

    def table(self, byte: int | Value) -> Value:
        return self.code.address(self.tables, byte if isinstance(byte, Value) else self.number(byte), "i8")


class _Assembler:
    def __init__(self, schedule: Schedule, width: int) -> None:
        self.schedule, self.staged, self.width = schedule, schedule.staged, width
        self.module, self.tables = Module(), Tables()
        self.head = np.zeros(1, np.int64)
        self.tables.add(self.head)
        self.numbers: list[int] = []
        self.size = sum(buffer.size for buffer in self.staged.parameters)
        self.values = self._give_out_memory()
        self.spare = 0  # words for the parts of shared loops
        self.written: dict[Task, tuple[str, LoopRecords]] = {}

    def _give_out_memory(self) -> int:
        used = 0
        for buffer in self.staged.parameters:
            buffer.start, used = used, used + buffer.size
        for buffer in self.staged.buffers:
            buffer.start = rounded_up(used, _LINE)
            used = buffer.start + buffer.size
        if used > _MOST_VALUES:
            raise beyond_limit("values", _MOST_VALUES)
        return rounded_up(used, _LINE) + _LINE

    def assembled(self) -> Assembled:
        tasks = [*self.schedule.gradient, *self.schedule.outputs]
        parts = max((loop.parts for loop in self.schedule.loops), default=1)
        write_vector_functions(self.module, self.width, parts > 1 or any(isinstance(t, MatrixCall) for t in tasks))
        if parts > 1:
            write_team(self.module)
        for at, loop in enumerate(self.schedule.loops):
            self.module.parts.append(f"; {loop.name.encode('ascii', 'replace').decode()}")
            self.written[loop] = f"loop{at}", write_loop(self.module, f"loop{at}", loop, self.tables)
        self._density()
        computed = {name: places for name, places in self.staged.outputs.items() if name not in self.staged.shapes}
        self._outputs([buffer.start + places.ravel() for buffer, places in computed.values()])
        self.head[0] = self.tables.add(np.array(self.numbers, np.int64))
        shapes = {name: places.shape for name, (_, places) in computed.items()}
        extents = Extents(self.staged.shapes, shapes, _LINE + 2 * self.values + self.spare, parts)
        return Assembled(self.module.text(), self.tables.packed(), extents)

    @contextmanager
    def _frame(self, name: str, returns: Kind | None, *others: Kind, public: bool = False) -> Iterator[_Frame]:
        with self.module.function(name, returns, ["pointer", *others], public=public) as code:
            yield _Frame(code, self.numbers, self.values)

    def _density(self) -> None:
        with self._frame("density", "real", "pointer", "pointer", public=True) as frame:
            code, (_, position, gradient) = frame.code, frame.code.arguments
            code.call("copy", frame.number(self.size), frame.values, position)
            code.call("fill", frame.number(self.values), frame.adjoints, ZERO)
            total = sum([self._run(frame, task) for task in self.schedule.gradient], ZERO)
            code.call("copy", frame.number(self.size), gradient, frame.adjoints)
            code.give(total)

    def _outputs(self, places: list[Array]) -> None:
        wanted = np.concatenate([np.empty(0, np.int64), *places])
        with self._frame("outputs", None, "pointer", "pointer", "int", public=True) as frame:
            code, (_, positions, results, count) = frame.code, frame.code.arguments
            size, length, listed = (
                frame.number(self.size),
                frame.number(len(wanted)),
                frame.table(self.tables.add(wanted)),
            )
            with code.loop(0, count) as draw:
                code.call("copy", size, frame.values, code.address(positions, draw * size))
                for task in self.schedule.outputs:
                    self._run(frame, task)
                with code.loop(0, length) as at:
                    code.store(results, draw * length + at, code.load(frame.values, code.load(listed, at, "int")))

    def _run(self, frame: _Frame, task: Task) -> Value:
        """Returns what it adds to the density."""
        match task:
            case Clear(Buffer(start=start, size=size, blank=float(blank))):
                frame.code.call("fill", frame.number(size), frame.at(frame.values, start), constant(blank))
            case MatrixCall():
                self._matrix_call(frame, task)
            case Loop() if task.parts > 1:
                return self._shared_loop(frame, task)
            case Loop():
                first, end = map(frame.table, self.written[task][1].blocks)
                return self._call(frame, task, first, end, frame.adjoints)
        return ZERO

    def _call(self, frame: _Frame, loop: Loop, first: Value, end: Value, targets: Value) -> Value:
        name, records = self.written[loop]
        arguments = frame.table(records.nest), first, end, frame.tables, frame.values, frame.adjoints, targets
        return frame.code.call(name, *arguments, returns="real")

    def _shared_loop(self, frame: _Frame, loop: Loop) -> Value:
        """A part's own memory holds the adjoints from `low` to `high`, and then its sum for the density."""
        changed = list(dict.fromkeys(write.buffer for write in loop.writes if write.to_adjoint))
        low = min((buffer.start for buffer in changed), default=0)
        high = max((buffer.start + buffer.size for buffer in changed), default=0)
        stride = rounded_up(high - low, _LINE) + 2 * _LINE
        self.spare = max(self.spare, loop.parts * stride)

        def own_memory(frame: _Frame, part: Value) -> Value:
            return frame.code.address(frame.at(frame.adjoints, self.values), part * frame.number(stride))

        name = f"part{len(self.module.parts)}"
        with self._frame(name, None, "int") as job:
            code, part = job.code, job.code.arguments[1]
            cuts, own = (
                job.table(self.tables.add(np.array(self.written[loop][1].blocks, np.int64))),
                own_memory(job, part),
            )
            for buffer in changed:
                code.call("fill", job.number(buffer.size), job.at(own, buffer.start - low), ZERO)
            first, end = (job.table(code.load(cuts, part + at, "int")) for at in (0, 1))
            code.store(own, job.number(stride - 1), self._call(job, loop, first, end, job.at(own, -low)))

        code, total = frame.code, frame.code.variable(0.0)
        code.call("share", frame.context, code.pointer_to(name), frame.number(loop.parts))
        with code.loop(0, frame.number(loop.parts)) as part:
            own = own_memory(frame, part)
            total.set(total.get() + code.load(own, frame.number(stride - 1)))
            for buffer in changed:
                target, source = frame.at(frame.adjoints, buffer.start), frame.at(own, buffer.start - low)
                code.call("add_scaled", frame.number(buffer.size), target, source, ONE)
        return total.get()

    def _matrix_call(self, frame: _Frame, call: MatrixCall) -> None:
        code, step = frame.code, call.step
        buffers = [*step.writes, *step.reads]
        firsts = frame.table(self.tables.add(step.firsts + np.array([buffer.start for buffer in buffers], np.int64)))
        with code.loop(0, frame.number(len(step.firsts))) as case:
            places = [code.load(firsts, case * len(buffers) + at, "int") for at in range(len(buffers))]
            memories = (frame.values, frame.adjoints) if call.backwards else (frame.values,)
            arrays = [Stretch(code, memory) + place for memory in memories for place in places]
            MATRIX_CODE[step.op, call.backwards](code, frame.number(step.length), *arrays)
