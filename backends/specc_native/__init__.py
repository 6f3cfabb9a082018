"""The native backend: a model and its data as machine code, compiled in this process."""

from pathlib import Path
from typing import Any

from specc.codegen import ArrayModel
from specc.ir import Dialect, Program
from specc.plugins import Backend, Emitted, Runner, installed_version

_HERE = Path(__file__).parent
_FOR_READING = """\
# The tuned program, which the native backend compiles into loops over the data.
# This text is for reading. In those loops, each `where` is a real branch.
"""


class NativeBackend(Backend):
    """Its loops rest on the data, so without data it emits their source: the tuned program as arithmetic on arrays."""

    dialect = Dialect(lazy_branches=True, own_loops=True)
    engines = ("llvm",)
    splits_chains = True

    def emit(self, program: Program) -> Emitted:
        files = ArrayModel.files(program) | {"run.py": (_HERE / "run.py.txt").read_text("utf-8")}
        return Emitted(files | {"model.py": _FOR_READING + files["model.py"]}, "model.py")

    def load(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> Runner:
        from specc_native.runner import NativeRunner

        return NativeRunner(program, inputs)

    def version(self, engine: str) -> str | None:
        return installed_version("llvmlite")

    def export(self, program: Program, inputs: dict[str, Any], starts: dict[str, Any]) -> dict[str, str]:
        from specc_native.export import exported_files

        return exported_files(program, inputs, starts)

    def starts_quickly(self, engine: str) -> bool:
        return True


backend = NativeBackend()
