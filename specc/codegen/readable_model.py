"""What the Python backends' readable programs have in common."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from string import Template
from typing import ClassVar

from specc.codegen.labelling import labels_remark
from specc.codegen.names import Names
from specc.codegen.preparation import model_dims
from specc.codegen.python_model import PythonModel
from specc.codegen.readable_arrays import ReadableArrays
from specc.codegen.readable_functions import FunctionWriter, Randomness
from specc.codegen.writer import Writer, quoted
from specc.ir import (
    Coding,
    Define,
    Drawn,
    FreshNames,
    NamedFunction,
    Observed,
    OwnDist,
    Parameter,
    Program,
    Require,
    Scan,
    Step,
    Term,
    bare,
    refs,
    simplify,
)
from specc.ir import expr as e
from specc.lower import expressions, made_by

PAIR = "time or response"  # the last axis of `rt, response`; no spec can have this name
_LONGEST_ARGUMENT = 4  # nodes
_CUSTOMARY = {"mean": "mu", "sd": "sigma", "logit": "logits"}


class ReadableModel(PythonModel):
    """A subclass spells distributions and the steps that have one."""

    randomness: ClassVar[Randomness]
    setting: ClassVar[str]  # the statement that turns on double precision
    arrays: ReadableArrays

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        assert program.readable
        self.readable = program.readable
        self.functions = {each: self.names.fresh(self.function_name(each)) for each in self.readable.functions}
        self.arrays = ReadableArrays(program, self.names, self.library, self.functions, self.log_density)
        self.predicted = {step.outcome: step for step in program.all_steps if isinstance(step, Drawn) and step.outcome}
        self.sites = sites_of(program, self.names)
        made = [ref for step in program.all_steps for ref in made_by(step)]
        self.taken = {self.names.of(ref) for ref in (*made, *(given.ref for given in program.inputs))}
        self.outcome_inputs = refs(*(value for step in program.observed for value in step.values))
        others = (replace(step, values=()) if isinstance(step, Observed) else step for step in program.all_steps)
        self.predictors = refs(*(expr for step in others for expr in expressions(step)))
        # The libraries have one name space for variables and dimensions.
        self.fresh_site = FreshNames({*self.sites.values(), *map(self.names.of, program.outputs), "chain", "draw"})
        self._axes: dict[str, str] = {}
        self._line = 0  # of the spec, for the latest step

    def text(self) -> str:
        """The setting is written as the first statement, and then moves above the helpers."""
        self.out.line(self.setting)
        head, rest = super().text().replace(f"\n{self.setting}\n", "\n", 1).split("\n\n\n", 1)
        return f"{head}\n\n{self.setting}\n\n\n{rest}"

    def function_name(self, function: NamedFunction) -> str:
        return function.name

    @abstractmethod
    def log_density(self, arrays: ReadableArrays, density: e.LogDensity, cells: e.Dims) -> str:
        """A library's density as a value."""

    @abstractmethod
    def observed(self, observed: Observed) -> None: ...

    @abstractmethod
    def drawn(self, drawn: Drawn) -> None: ...

    @abstractmethod
    def preparation(self) -> str:
        """The source of prepare.py."""

    @abstractmethod
    def script_values(self) -> dict[str, str]:
        """What run.py's template needs to know of this model."""

    def axis(self, dim: str) -> str:
        """What the library and the saved posterior call a dimension."""
        if dim not in self._axes:
            wish = dim.replace(" ", "_")
            self._axes[dim] = self.fresh_site(f"{wish}_dim" if wish in self.fresh_site.taken else wish)
        return self._axes[dim]

    def outcome_axes(self, dims: e.Dims, dist: e.Expr) -> list[str]:
        """With a last one for `rt, response`."""
        return [*map(self.axis, dims), *([self.axis(PAIR)] if is_timed(dist) else [])]

    def local_names(self) -> Names:
        """For a scope that does not see the model's values."""
        empty = replace(self.program, outputs=(), inputs=(), dims={})
        return Names(empty, {*self.reserved_names(), *self.functions.values(), "support"})

    def write_function(self, function: NamedFunction) -> None:
        reserved = self.reserved_names()
        writer = FunctionWriter(self.program, reserved, self.functions, self.library, self.randomness, self.log_density)
        writer.write(self.out, function)

    def write_steps(self, steps: Sequence[Step]) -> None:
        for step in (part for each in steps for part in self._with_named_arguments(each)):
            self.before(step)
            match step:
                case Parameter():
                    self.parameter(step)
                case Observed():
                    self.observed(step)
                case Drawn():
                    self.drawn(step)
                case Scan():
                    self.scan(step)
                case Define():
                    self.define(step)
                case Term(name, value):
                    self.factor(self.site(name), self.as_tensor(value, self.arrays.number(value).code.text))
                case Require(name, condition):
                    test = self.arrays.test(condition).code.text
                    self.factor(self.site(name), self.library.spell("where", test, "0.0", "-np.inf"))

    def _with_named_arguments(self, step: Step) -> list[Step]:
        """A long argument of an outcome's distribution gets a line of its own, and with it the comment."""
        if not (isinstance(step, Observed) and isinstance(dist := step.dist, e.Dist) and step.values) or dist.inner:
            return [step]
        steps: list[Step] = []
        args = []
        for name, value in dist.arguments.items():
            if bare(value).nodes > _LONGEST_ARGUMENT:
                wish = _CUSTOMARY.get(name, name)
                wish = wish if wish not in self.taken else f"{step.name}_{wish}"
                self.taken.add(wish)
                axes = tuple(dim for dim in (*step.dims, *dist.bound) if dim in bare(value).dims)
                ref = e.Ref(self.names.unused_value(wish), axes, e.REAL, value.stage)
                steps.append(Define(ref, bare(value), step.span, comment="" if steps else step.comment))
                value = e.expand(ref, value.dims)
            args.append(value)
        return [*steps, replace(step, dist=replace(dist, args=tuple(args)), comment="" if steps else step.comment)]

    def before(self, step: Step) -> None:
        """A blank line where the spec has one, and the step's comment."""
        comment = step.message if isinstance(step, Require) else getattr(step, "comment", "")
        if comment or isinstance(step, Scan) or step.span.order[0] - self._line > 1:
            self.out.gap()
        self.out.comment(comment)
        self._line = step.span.order[0]

    def as_tensor(self, value: e.Expr, code: str) -> str:
        """For where the library takes no plain number."""
        return code

    def site(self, name: str) -> str:
        return self.fresh_site(self.names.of(name))

    def define(self, define: Define) -> None:
        self.out.line(f"{self.names.of(define.ref)} = {self.arrays.whole(define.value, define.ref.dims)}")

    def predictions(self) -> None:
        if self.readable.predictions:
            self.out.gap()
            with self.out.block("if predict:"):
                self.write_steps(self.readable.predictions)
                self.finish_steps()

    def note_on(self, observed: Observed) -> None:
        """For an outcome whose log likelihood is computed by hand."""
        if observed.latents:
            how = "With predict=True, the outcomes are drawn below." if self.readable.predictions else ""
            self.out.comment(
                f"One observation for each value of {' and '.join(observed.latents)}, which is summed out. {how}"
            )
        elif observed.name not in self.predicted:
            self.out.comment("A Density has no way to draw from it, so this outcome cannot be predicted.")

    def body(self, depth: int) -> list[str]:
        """The lines of all the steps. They are written first, to see which sizes they need."""
        outer, self.out = self.out, Writer("    ", "#")
        self.out.depth = depth
        self.write_steps(self.program.steps)
        self.finish_steps()
        self.predictions()
        lines, self.out = self.out.lines, outer
        return lines

    def finish_steps(self) -> None:
        """Close any block that the steps left open."""

    def sizes_in(self, lines: Iterable[str]) -> list[str]:
        code = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
        return [dim for dim in model_dims(self.program) if re.search(rf"\b{self.names.size(dim)}\b", code)]

    def head(self, name: str, leading: Sequence[str], optional: Sequence[e.Ref] = ()) -> None:
        """The signature, and comments on the labels' order and on the inputs that specc has computed."""
        program, of = self.program, self.names.of
        required = [of(given.ref) for given in program.inputs if given.ref not in optional]
        last = [*(f"{of(ref)}=None" for ref in optional), *["predict=False"] * bool(self.readable.predictions)]
        notes = [(dim, labels_remark(program, dim)) for dim in model_dims(program)]
        for given in program.inputs:
            notes.append((of(given.ref), " ".join([given.meaning, *given.comment.splitlines()]).strip()))
        with self.out.block(f"def {name}({', '.join([*leading, *required, *last])}):"):
            for subject, note in notes:
                self.out.comment(note and f"{subject}: {note}")

    @classmethod
    def files(cls, program: Program) -> dict[str, str]:
        model = cls(program)
        text = model.text()
        if re.search(r"^\s*[lIO]\b|[(,] ?[lIO][,)]", text, re.MULTILINE):
            text = text.replace('"""\n', '"""\n\n# ruff: noqa: E741 (the names are those of the spec)\n', 1)
        script = Template(cls.helpers.with_name("readable_run.py.txt").read_text("utf-8"))
        return {"model.py": text, "prepare.py": model.preparation(), "run.py": script.substitute(model.script_values())}


def sites_of(program: Program, names: Names) -> dict[str, str]:
    """What each outcome is called: as the spec's check has it, unless a parameter or report has that name."""
    fresh = FreshNames({*map(names.of, program.outputs), "chain", "draw"}, underscore=True)
    return {observed.name: fresh(observed.name) for observed in program.observed}


def is_timed(dist: e.Expr) -> bool:
    return isinstance(dist, OwnDist) and dist.family.outcomes == 2


def listed(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(quoted, texts))}]"


def is_rating(dist: e.Expr) -> bool:
    if isinstance(dist, OwnDist):
        return dist.family.from_zero
    return isinstance(dist, e.Dist) and dist.traits.coding is Coding.RATING


def from_zero(dist: e.Expr, value: e.Expr) -> e.Expr:
    """The IR counts ratings from 1, and these libraries from 0."""
    return simplify(value - 1) if is_rating(dist) else value


def can_predict(observed: Observed) -> bool:
    """Whether its own distribution can."""
    return observed.dist.family.draw is not None if isinstance(observed.dist, OwnDist) else bool(observed.values)


def whole_axes(dist: e.Dist, at: int) -> e.Dims:
    """The last axes of one argument of a library's family."""
    if dist.family == "MvNormalCholesky":
        return dist.bound[: at + 1]
    return dist.bound if list(dist.arguments)[at] in dist.traits.along else ()
