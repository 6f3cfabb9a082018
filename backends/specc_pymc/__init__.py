"""The PyMC backend."""

from pathlib import Path
from typing import Any

from specc.ir import Dialect, Program
from specc.plugins import Backend, Emitted, Runner, installed_version
from specc_pymc.printer import FAMILIES, PyMCModel


class PyMCBackend(Backend):
    # No constraints: its own truncation loses bounds and start points, and LKJCorr differs between versions.
    dialect = Dialect(frozenset(FAMILIES), checks_arguments=True)
    engines = ("pymc", "nutpie")

    def emit(self, program: Program) -> Emitted:
        script = Path(__file__).with_name("run.py.txt").read_text("utf-8")
        return Emitted(PyMCModel.files(program) | {"run.py": script}, "model.py")

    def load(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> Runner:
        from specc_pymc.runner import PyMCRunner

        return PyMCRunner(program, emitted, inputs, engine)

    def version(self, engine: str) -> str | None:
        return installed_version(engine)

    def export(self, program: Program, inputs: dict[str, Any], starts: dict[str, Any]) -> dict[str, str]:
        return PyMCModel.starts_file(program, starts)


backend = PyMCBackend()
