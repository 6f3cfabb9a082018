"""The PyMC backend."""

from typing import Any

from specc.ir import Dialect, Program
from specc.plugins import Emitted, PythonBackend, Runner, Wording
from specc_pymc.printer import FAMILIES, PyMCModel


class PyMCBackend(PythonBackend):
    # No constraints: its own truncation loses bounds and start points, and LKJCorr differs between versions.
    dialect = Dialect(frozenset(FAMILIES), checks_arguments=True)
    engines = ("pymc", "nutpie")
    wording = Wording("PyMC", "pymc", "`python run.py --nutpie` uses the nutpie sampler, and needs `nutpie` too.")
    printer = PyMCModel

    def load(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> Runner:
        from specc_pymc.runner import PyMCRunner

        return PyMCRunner(program, emitted, inputs, engine)


backend = PyMCBackend()
