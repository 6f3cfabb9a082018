"""The NumPyro backend."""

from typing import Any

from specc.ir import Dialect, Program
from specc.plugins import Emitted, PythonBackend, Runner, Wording
from specc_numpyro.printer import FAMILIES, NumPyroModel


class NumPyroBackend(PythonBackend):
    dialect = Dialect(frozenset(FAMILIES), frozenset({"interval", "ordered", "simplex", "cholesky_corr"}))
    engines = ("numpyro",)
    wording = Wording("NumPyro", "numpyro")
    printer = NumPyroModel

    def load(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> Runner:
        from specc_numpyro.runner import NumPyroRunner

        return NumPyroRunner(program, emitted, inputs)


backend = NumPyroBackend()
