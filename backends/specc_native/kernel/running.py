"""A compiled model at work. An exported folder gets a copy of this file, so it imports no other."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from math import prod
from threading import Thread, local
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

# A chain's memory begins with these words. Its values and their adjoints follow.
CONTEXT = ("tables", "give_way", "job", "left", "unfinished", "dismissed")
CACHE_LINE = 64  # bytes
_ADDRESS = ctypes.c_void_p


class Extents(NamedTuple):
    """What must be known about a kernel besides its code and its tables."""

    parameters: dict[str, tuple[int, ...]]  # their shapes. A position holds them end to end.
    computed: dict[str, tuple[int, ...]]  # the other outputs
    words: int  # in a chain's memory
    parts: int  # the most threads that one gradient can use


class Kernel:
    def __init__(self, address: Callable[[str], int], tables: NDArray[np.uint8], extents: Extents) -> None:
        self.extents, self.size = extents, sum(map(prod, extents.parameters.values()))
        self.function = address("density")
        self._address = address  # and with it the machine code
        self._tables = _aligned(len(tables))
        self._tables[:] = tables
        self._density = ctypes.CFUNCTYPE(ctypes.c_double, *[_ADDRESS] * 3)(self.function)
        self._outputs = ctypes.CFUNCTYPE(None, *[_ADDRESS] * 3, ctypes.c_int64)(address("outputs"))
        self._own = local()

    def density_and_gradient(self, position: Floats) -> tuple[float, Floats]:
        own = self._scratch()
        own.position[:] = position
        return self._density(*own.addresses), own.gradient.copy()

    def outputs(self, positions: Floats) -> dict[str, Floats]:
        """The parameters and what follows from them, with the leading axes of `positions`."""
        batch = positions.shape[:-1]
        rows = np.ascontiguousarray(positions, float).reshape(prod(batch), self.size)
        computed = np.empty((len(rows), sum(map(prod, self.extents.computed.values()))))
        if computed.size:
            self._outputs(self._scratch().addresses[0], rows.ctypes.data, computed.ctypes.data, len(rows))
        return _split(rows, batch, self.extents.parameters) | _split(computed, batch, self.extents.computed)

    @contextmanager
    def context(self, threads: int) -> Iterator[int]:
        """One chain's memory. Meanwhile further threads stand by to take parts of its large loops."""
        memory = self._memory()
        helpers = [Thread(target=self._help, args=[memory]) for _ in range(min(threads, self.extents.parts) - 1)]
        try:
            for helper in helpers:
                helper.start()
            yield memory.ctypes.data
        finally:
            memory[CONTEXT.index("dismissed")] = 1
            for helper in filter(Thread.is_alive, helpers):
                helper.join()

    def _help(self, memory: NDArray[np.uint64]) -> None:
        ctypes.CFUNCTYPE(None, _ADDRESS)(self._address("help"))(memory.ctypes.data)

    def _memory(self) -> NDArray[np.uint64]:
        memory = _aligned(8 * self.extents.words).view(np.uint64)
        memory[CONTEXT.index("tables")] = self._tables.ctypes.data
        memory[CONTEXT.index("give_way")] = _give_way()
        return memory

    def _scratch(self) -> Any:
        """The calling thread's own, with its addresses at hand: to ask NumPy costs as much as a small model."""
        own = self._own
        if not hasattr(own, "addresses"):
            own.memory, own.position, own.gradient = self._memory(), np.empty(self.size), np.empty(self.size)
            own.addresses = [array.ctypes.data for array in (own.memory, own.position, own.gradient)]
        return own


def _split(rows: Floats, batch: tuple[int, ...], shapes: dict[str, tuple[int, ...]]) -> dict[str, Floats]:
    pieces = np.split(rows, np.cumsum([prod(shape) for shape in shapes.values()], dtype=int), axis=1)
    return {name: piece.reshape((*batch, *shape)) for (name, shape), piece in zip(shapes.items(), pieces, strict=False)}


def _aligned(size: int) -> NDArray[np.uint8]:
    """Zeros that begin on a line of the processor's cache."""
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size]


@cache
def _give_way() -> int:
    """The system's function that lets another thread have this core."""
    function = ctypes.windll.kernel32.SwitchToThread if sys.platform == "win32" else ctypes.CDLL(None).sched_yield  # type: ignore[attr-defined]
    return ctypes.cast(function, _ADDRESS).value or 0
