"""A program as one Python function that runs on any array library. Third-party backends build on it."""

import os
from pathlib import Path

from specc.codegen.arrays import Library
from specc.codegen.python_model import PythonModel
from specc.codegen.writer import quoted
from specc.ir import Parameter, Scan
from specc.ir.expr import Ref


class ArrayModel(PythonModel):
    """For a program in the default dialect, whose parameters have neither priors nor bounds."""

    helpers = Path(os.devnull)  # every function comes from the argument `xp`
    reserved = ("PARAMETERS", "model", "xp", "flat", "used", "outputs", "log_density", "scan")
    imports = ("import numpy as np",)
    library = Library(
        "xp", {"and": "xp.logical_and({}, {})", "or": "xp.logical_or({}, {})", "not": "xp.logical_not({})"}
    )

    def function(self) -> None:
        self.out.comment("`flat` holds these end to end, each in row-major order.")
        self.out.line(f"PARAMETERS = [{', '.join(quoted(each.ref.name) for each in self.program.parameters)}]")
        self.out.line()
        self.out.line()
        self.signature("model", "xp", "flat")
        self.out.depth += 1
        self.out.line("used, log_density, outputs = 0, 0.0, {}")
        self.steps()
        self.out.line("return log_density, outputs")

    def parameter(self, parameter: Parameter) -> None:
        dims = parameter.ref.dims
        count = " * ".join(map(self.names.size, dims)) or "1"
        piece = f"flat[used : used + {count}].reshape({self.arrays.shape(dims)})" if dims else "flat[used]"
        self.out.line(f"{self.names.of(parameter.ref)} = {piece}")
        self.out.line(f"used += {count}")
        self.record(parameter.ref)

    def record(self, ref: Ref) -> None:
        self.out.line(f"outputs[{quoted(ref.name)}] = {self.names.of(ref)}")

    def factor(self, name: str, log_density: str) -> None:
        self.call("log_density = log_density + xp.sum", log_density)

    def scan(self, scan: Scan) -> None:
        self.out.line("scan = xp.scan")
        super().scan(scan)
