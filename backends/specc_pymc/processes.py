"""The processes of PyMC's chains, on systems that do not fork."""

import multiprocessing
import sys
from multiprocessing.context import BaseContext, SpawnContext, SpawnProcess
from types import ModuleType


class _ProcessWithoutScript(SpawnProcess):
    """A spawned process first runs the user's script, so one with no `__main__` guard would fit again in each chain.

    A chain needs nothing from that script, and is not told of it.
    """

    def start(self) -> None:
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = script


class _Spawning(SpawnContext):
    Process = _ProcessWithoutScript


def chain_processes() -> BaseContext | None:
    """None leaves the choice to PyMC."""
    method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
    return None if method == "fork" else _Spawning()
