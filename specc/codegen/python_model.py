"""What the Python backends' model files have in common: one function, whose arguments are the prepared inputs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from specc.codegen.arrays import ArrayPrinter, Library
from specc.codegen.names import PYTHON_RESERVED, Names
from specc.codegen.preparation import emit_preparation, model_dims, module_text
from specc.codegen.writer import TUNED, Writer, function_names, one_line, quoted
from specc.ir import Define, Parameter, Program, Require, Scan, Term
from specc.ir import expr as e
from specc.ir.expr import Ref


class PythonModel(ABC):
    library: ClassVar[Library]
    helpers: ClassVar[Path]  # functions to copy into the file when it calls them
    imports: ClassVar[tuple[str, ...]]
    reserved: ClassVar[Iterable[str]] = ()
    has_readable_twin: ClassVar[bool] = True  # so its tuned program says what it is not for

    def __init__(self, program: Program) -> None:
        self.program, self.names = program, self.identifiers(program)
        flags = (given.ref.name for given in program.inputs if given.role == "condition")
        self.arrays = ArrayPrinter(program, self.names, self.library, flags)
        self.out = Writer("    ", "#")

    @classmethod
    def identifiers(cls, program: Program) -> Names:
        return Names(program, cls.reserved_names())

    @classmethod
    def reserved_names(cls) -> set[str]:
        imported = (line.split()[-1] for line in cls.imports if line)
        return {*PYTHON_RESERVED, *imported, *function_names(cls.helpers), *cls.reserved}

    @abstractmethod
    def function(self) -> None:
        """Write the model's function, calling `signature` and `steps`."""

    @abstractmethod
    def parameter(self, parameter: Parameter) -> None: ...

    @abstractmethod
    def record(self, ref: e.Ref) -> None:
        """Keep a definition's value with each draw."""

    @abstractmethod
    def factor(self, name: str, log_density: str) -> None:
        """Add all cells of an array to the log density."""

    def density(self, name: str, density: e.LogDensity) -> None:
        """A term in one of the families that the backend's dialect lists."""
        raise NotImplementedError(density.dist.family)

    def scan(self, scan: Scan) -> None:
        self.arrays.scan(self.out, scan)

    def text(self) -> str:
        self.function()
        title = one_line(self.program.name).replace("\\", " ").replace('"', " ")
        head = Writer("", "#")
        if self.has_readable_twin and not self.program.readable:
            head.comment(TUNED)
        head.line(f'"""The model {title}, compiled by specc. prepare.py makes its arguments."""')
        if self.program.comment:
            head.line()  # a comment on the second line could declare an encoding
            head.comment(self.program.comment)
        return module_text(head.text().rstrip(), self.imports, self.helpers, self.out.text())

    @classmethod
    def files(cls, program: Program) -> dict[str, str]:
        model = cls(program)
        return {"model.py": model.text(), "prepare.py": emit_preparation(program, model.names)}

    def signature(self, name: str, *leading: str) -> None:
        with self.out.block(f"def {name}(", "):"):
            for argument in (*leading, *map(self.names.size, model_dims(self.program))):
                self.out.line(f"{argument},")
            for given in self.program.inputs:
                self.out.comment(given.comment)
                axes = f"[{', '.join(given.ref.dims)}]" if given.ref.dims else ""
                self.out.line(f"{self.names.of(given.ref)},", " ".join(filter(None, [axes, given.meaning])))

    def steps(self) -> None:
        for step in self.program.steps:
            if isinstance(step, Parameter | Term):
                self.out.comment(step.comment)
            match step:
                case Parameter():
                    self.parameter(step)
                case Define(ref):
                    self.arrays.define(self.out, step)
                    if ref in self.program.outputs:
                        self.record(ref)
                case Scan():
                    self.scan(step)
                case Term(name, e.LogDensity() as density):
                    self.density(self.names.of(name), density)
                case Term(name, value):
                    self.factor(self.names.of(name), self.arrays.number(value).code.text)
                case Require(name, condition, message):
                    self.out.comment(message)
                    test = self.arrays.test(condition).code.text
                    self.factor(self.names.of(name), self.library.spell("where", test, "0.0", "-np.inf"))

    def call(self, head: str, *arguments: str) -> None:
        """`head(arguments)`, one argument a line if that is long."""
        if len(head) + sum(map(len, arguments)) < 90:
            self.out.line(f"{head}({', '.join(arguments)})")
        else:
            with self.out.block(f"{head}(", ")"):
                for argument in arguments:
                    self.out.wrapped(f"{argument},")


class ArrayModel(PythonModel):
    """For a program in the default dialect, whose parameters have neither priors nor bounds."""

    helpers = Path(os.devnull)  # every function comes from the argument `xp`
    reserved = ("PARAMETERS", "model", "xp", "flat", "used", "outputs", "log_density", "scan")
    imports = ("import numpy as np",)
    has_readable_twin = False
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
