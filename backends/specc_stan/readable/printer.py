"""A readable program as Stan source."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from specc.codegen import Writer
from specc.ir import Define, Input, Parameter, Program, Require, RowLoop, Step, Term, bare, constant, refs
from specc.ir import expr as e
from specc.lower import expressions, made_by
from specc_stan.expressions import At, literal
from specc_stan.printer import StanProgram, called_helpers
from specc_stan.readable.calls import Calls, Invoke
from specc_stan.readable.expressions import ReadableExpressions
from specc_stan.readable.functions import write_functions
from specc_stan.readable.layout import LOG_LIK, ReadableLayout
from specc_stan.readable.outcomes import Outcomes, Score
from specc_stan.readable.statements import ReadableStatements
from specc_stan.readable.wrapping import wrapped
from specc_stan.statements import Statements

_HELPERS = Path(__file__).with_name("helpers.stan")
_PREDICTIONS = "Posterior predictions."


def without_predictions(code: str) -> str:
    """If one draw fails, Stan gives NaN for every generated quantity.

    No comment of the user's follows an empty line there, so none can be taken for the mark.
    """
    start, block, rest = code.partition("\ngenerated quantities {\n")
    kept, mark, _ = rest.partition(f"\n\n  // {_PREDICTIONS}\n")
    return f"{start}{block}{kept}\n}}\n" if mark else code


class ReadableProgram(StanProgram):
    x: ReadableExpressions
    layout: ReadableLayout

    def __init__(self, program: Program, by_rows: frozenset[str] = frozenset()) -> None:
        layout = ReadableLayout(program, by_rows=by_rows)
        factors = (each.ref for each in program.parameters if each.constraint == "cholesky_corr")
        super().__init__(
            program, ReadableStatements(ReadableExpressions(layout, frozenset(map(layout.names.of, factors))))
        )
        self.given, calls = program, Calls()
        self.functions = write_functions(program, layout.names, calls)
        self.outcomes = Outcomes(program, self.x, calls)
        self.program = replace(program, steps=tuple(self.outcomes.steps))

    def text(self) -> str:
        text = super().text()
        # Only now is it known which matrices are used by rows alone.
        if not self.layout.by_rows and (by_rows := self.layout.row_uses - self.layout.other_uses):
            return ReadableProgram(self.given, frozenset(by_rows)).text()
        return wrapped(text)

    def _functions(self, body: str) -> str:
        code = "\n".join(line.partition("//")[0] for text in (*self.functions, body) for line in text.splitlines())
        return "\n\n".join([*called_helpers(_HELPERS, code), *self.functions])

    def _block(self) -> ReadableStatements:
        block = ReadableStatements(self.x, self.derived)
        block.out.depth = 1
        return block

    def _blocks(self) -> dict[str, Writer]:
        program, outcomes = self.program, self.outcomes
        roots = [step for step in program.steps if isinstance(step, Parameter | Term | Require)]
        for_model = self._needed(roots, set())
        read = [score.value for score in outcomes.scores]
        read += [expr for step in outcomes.predictions for expr in expressions(step)]
        saved = {*program.outputs, *refs(*read)}
        for_results = self._needed([step for step in program.steps if not saved.isdisjoint(made_by(step))], set())
        computed = [step for step in for_results if not isinstance(step, Parameter)]
        fixed = [step for step in computed if made_by(step)[0].stage is not e.Stage.PARAMETER]
        shared = [step for step in computed if step in for_model and step not in fixed]
        model = [step for step in for_model if step not in computed]
        generated = [step for step in computed if step not in for_model and step not in fixed]

        assert isinstance(self.derived, ReadableStatements)
        self._values(self.derived, fixed, saved)
        transformed, results = self._block(), self._block()
        read_later = refs(*(expr for step in (*model, *generated) for expr in expressions(step)))
        self._values(transformed, shared, saved | set(read_later))
        blocks = {"parameters": self._parameters(), "transformed parameters": transformed.out}
        blocks |= {"model": self._model(model), "generated quantities": results.out}
        self._values(results, generated, saved)
        self._log_likelihood(results, outcomes.scores)
        self._predictions(results)
        return {"data": self._data(self._explained()), "transformed data": self.derived.out} | blocks

    def _explained(self) -> Program:
        """With words for the inputs whose formulas would tell a reader nothing."""
        steps = self.given.steps
        meanings: dict[e.Expr | None, str] = {step.previous: "" for step in steps if isinstance(step, RowLoop)}
        meanings |= {step.value: "a normalising constant" for step in steps if isinstance(step, Term)}
        inputs = (replace(given, meaning=meanings.get(given.ref, given.meaning)) for given in self.given.inputs)
        return replace(self.given, inputs=tuple(inputs))

    def _input_bounds(self, given: Input, dims: e.Dims) -> str:
        assert self.given.readable
        if given.role == "count" and given.value.type == e.BOOL:
            return "lower=0, upper=1"
        column = self.given.readable.source.columns.get(given.ref.name)
        if given.role == "real" and column and column.ref == given.value and column.bounds and not column.optional:
            ends = zip(("lower", "upper"), map(constant, column.bounds), strict=True)
            return ", ".join(f"{side}={literal(end).text}" for side, end in ends if end is not None and end - end == 0)
        return super()._input_bounds(given, dims)

    def _values(self, block: ReadableStatements, steps: Sequence[Step], wanted: set[e.Ref]) -> None:
        """Stan saves a block's variables with every draw, so large ones that are only a means get a scope."""
        assert self.given.readable
        named = self.given.readable.source.names
        large = [ref for step in steps for ref in made_by(step) if len(set(map(e.base, ref.dims))) > 1]
        hidden = {ref for ref in large if ref not in wanted and ref.name not in named}
        inside = [
            at for at, step in enumerate(steps) if not hidden.isdisjoint([*made_by(step), *refs(*expressions(step))])
        ]
        first, last = (inside[0], inside[-1] + 1) if inside else (0, 0)
        for step in steps[:first]:
            self._value(block, step, set(), hide_locals=True)
        if inside:
            shown = [ref for step in steps[first:last] for ref in made_by(step) if ref not in hidden]
            for ref in shown:
                block.out.line(f"{self.layout.declaration(ref)};")
            with block.out.block("{", "}"):
                for step in steps[first:last]:
                    self._value(block, step, set(shown))
        for step in steps[last:]:
            self._value(block, step, set(), hide_locals=True)

    def _value(self, block: ReadableStatements, step: Step, declared: set[e.Ref], hide_locals: bool = False) -> None:
        assert isinstance(step, Define | RowLoop)
        block.out.comment(step.comment)
        if isinstance(step, RowLoop):
            for ref in made_by(step):
                if ref not in declared:
                    block.out.line(f"{self.layout.declaration(ref)};")
            block.row_loop(step)
        elif step.ref in declared:
            block.step(step, {})
        else:
            block.subject = self.names.of(step.ref)
            block.declare(step.ref, step.value, {}, hide_locals)

    def _step(self, block: Statements, step: Step, declared: set[e.Ref]) -> None:
        assert isinstance(block, ReadableStatements)
        if isinstance(step, Define | RowLoop):
            return self._value(block, step, declared)
        block.subject = step.subject if isinstance(step, Term) else step.name if isinstance(step, Require) else ""
        if isinstance(step, Term) and isinstance(call := step.value, Invoke) and not call.result.dims:
            block.out.comment(step.comment)
            return block.add_density(call)
        return super()._step(block, step, declared)

    def _log_likelihood(self, block: ReadableStatements, scores: list[Score]) -> None:
        if not scores:
            return
        out, counts = block.out, [" * ".join(map(self.names.size, score.dims)) or "1" for score in scores]
        order = f": {', then '.join(score.name for score in scores)}" if len(scores) > 1 else ""
        out.gap()
        out.comment(f"The log likelihood of each observation{order}.")
        declaration, only = f"vector[{' + '.join(counts)}] {LOG_LIK}", scores[0]
        if len(scores) == len(only.dims) == 1 and self.x.needs_nothing(only.value, only.dims[0]):
            out.line(f"{declaration} = {self.x.vector(only.value, {}, only.dims[0]).text};")
            return
        out.line(f"{declaration};")
        for place, score in enumerate(scores):

            def write(at: At, axis: str | None, value: e.Expr, dims: e.Dims = score.dims, place: int = place) -> None:
                cell = " + ".join([*counts[:place], self._flat_index(dims, at)])
                out.line(f"{LOG_LIK}[{cell}] = {self.x.code(value, at, None).text};")

            block.subject = score.name
            block.along(None, bare(score.value), score.dims, {}, write)

    def _flat_index(self, dims: e.Dims, at: At) -> str:
        """The last dimension moves fastest."""
        strides = (
            [f"({at[dim]} - 1)", *map(self.names.size, dims[place + 1 :])] for place, dim in enumerate(dims[:-1])
        )
        return " + ".join([*map(" * ".join, strides), at[dims[-1]] if dims else "1"])

    def _predictions(self, block: ReadableStatements) -> None:
        outcomes = self.outcomes
        if outcomes.predictions or outcomes.unpredicted:
            block.out.gap()
        if outcomes.predictions:
            block.out.comment(_PREDICTIONS)
            self._values(block, outcomes.predictions, set(outcomes.predicted.values()))
        for name in outcomes.unpredicted:
            block.out.comment(f"{name} cannot be predicted: its distribution has a density, but no way to draw.")
