"""The NumPyro backend."""

from pathlib import Path
from typing import Any

from specc.ir import Dialect, Program
from specc.plugins import Backend, Emitted, Runner, installed_version
from specc_numpyro.printer import FAMILIES, NumPyroModel


class NumPyroBackend(Backend):
    dialect = Dialect(frozenset(FAMILIES), frozenset({"interval", "ordered", "simplex", "cholesky_corr"}))
    engines = ("numpyro",)

    def emit(self, program: Program) -> Emitted:
        script = Path(__file__).with_name("run.py.txt").read_text("utf-8")
        return Emitted(NumPyroModel.files(program) | {"run.py": script}, "model.py")

    def load(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> Runner:
        from specc_numpyro.runner import NumPyroRunner

        return NumPyroRunner(program, emitted, inputs)

    def version(self, engine: str) -> str | None:
        return installed_version("numpyro")

    def export(self, program: Program, inputs: dict[str, Any], starts: dict[str, Any]) -> dict[str, str]:
        return NumPyroModel.starts_file(program, starts)


backend = NumPyroBackend()
