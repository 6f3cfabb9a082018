"""A program as Stan source."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from specc.codegen import TUNED, WIDTH, Writer, labels_remark, model_dims
from specc.ir import Define, Domain, Input, Parameter, Program, Require, Scan, Step, Term, refs, substitute
from specc.ir import expr as e
from specc.lower import expressions, made_by
from specc_stan.counts import count_literal
from specc_stan.expressions import At, Expressions
from specc_stan.layout import Layout
from specc_stan.statements import Statements

# Each takes the catalogue's arguments in the catalogue's order. Left to the IR's formulas: ExGaussian, Wiener,
# Logistic, VonMises and the ordered families, which are inexact or overflow in the tails.
FAMILIES = {
    **{name: name.lower() for name in ("Normal", "Cauchy", "LogNormal", "Exponential", "Gamma", "Beta", "Uniform")},
    **{name: name.lower() for name in ("Weibull", "Bernoulli", "Binomial", "Poisson", "Dirichlet")},
    **{"StudentT": "student_t", "InverseGamma": "inv_gamma", "Laplace": "double_exponential"},
    **{"BetaBinomial": "beta_binomial", "NegativeBinomial": "neg_binomial_2", "PoissonLog": "poisson_log"},
    **{"BernoulliLogit": "bernoulli_logit", "BinomialLogit": "binomial_logit"},
    **{"MvNormalCholesky": "multi_normal_cholesky", "LKJCholesky": "lkj_corr_cholesky"},
}
GLMS = {"Normal": "normal_id_glm", "BernoulliLogit": "bernoulli_logit_glm", "PoissonLog": "poisson_log_glm"}
_CONSTRAINTS = {"ordered": "ordered", "simplex": "simplex", "cholesky_corr": "cholesky_factor_corr"}
_BOUNDS = {"index": "lower=1", "count": "lower=0", "condition": "lower=0, upper=1"}
_UNSAFE = re.compile(r"[^A-Za-z0-9_ :,]")
_FUNCTION_HEAD = re.compile(r"^  \w.* (\w+)\(", re.MULTILINE)
_FUNCTIONS = Path(__file__).with_name("functions.stan")


class StanProgram:
    def __init__(self, program: Program, derived: Statements | None = None) -> None:
        """`derived` is the transformed data block, and brings the names and the way to spell expressions."""
        self.program, self.derived = program, derived or Statements(Expressions(Layout(program)))
        self.x, self.layout, self.names = self.derived.x, self.derived.layout, self.derived.names
        self.derived.out.depth = 1

    def text(self) -> str:
        program, blocks = self.program, self._blocks().items()
        body = "".join(f"{name} {{\n{out.text()}}}\n" for name, out in blocks if out.lines or name == "model")
        if functions := self._functions(body):
            body = f"functions {{\n{functions}\n}}\n{body}"
        head = Writer("", "//")
        if not program.readable:
            head.comment(TUNED)
        head.comment(f"The model {program.name}, compiled by specc.\n{program.comment}")
        return head.text() + body

    def _functions(self, body: str) -> str:
        return "\n".join(called_helpers(_FUNCTIONS, body))

    def _blocks(self) -> dict[str, Writer]:
        program = self.program
        sampled = {parameter.ref for parameter in program.parameters}
        roots = [step for step in program.steps if isinstance(step, Parameter | Term | Require)]
        used = {ref for step in self._needed(roots, set()) for ref in made_by(step)}
        transformed = [ref for ref in program.outputs if ref in used and ref not in sampled]
        generated = [ref for ref in program.outputs if ref not in used]
        return {
            "data": self._data(program),
            "transformed data": self.derived.out,
            "parameters": self._parameters(),
            "transformed parameters": self._outputs(transformed, sampled),
            "model": self._model(self._needed(roots, set(transformed))),
            "generated quantities": self._outputs(generated, sampled | set(transformed)),
        }

    def _needed(self, roots: Sequence[Step], known: set[e.Ref]) -> list[Step]:
        """The roots and the steps that they need, in running order."""
        wanted: set[e.Ref] = set()
        chosen = {id(root) for root in roots}
        for step in reversed(self.program.steps):
            if id(step) in chosen or (not isinstance(step, Parameter) and not wanted.isdisjoint(made_by(step))):
                chosen.add(id(step))
                wanted |= set(refs(*expressions(step))) - known
        return [step for step in self.program.steps if id(step) in chosen]

    def _block(self) -> Statements:
        block = Statements(self.x, self.derived)
        block.out.depth = 1
        return block

    def _data(self, program: Program) -> Writer:
        out, dims = self._block().out, model_dims(program)
        for dim in self.layout.sizes(dims):
            out.line(f"int<lower=0> {self.names.size(dim)};", labels_remark(program, dim))
        for given in program.inputs:
            out.comment(given.comment)
            out.line(f"{self.layout.declaration(given.ref, self._input_bounds(given, dims))};", given.meaning)
        return out

    def _input_bounds(self, given: Input, dims: e.Dims) -> str:
        level = given.ref.type.dim
        top = f", upper={self.names.size(level)}" if level in dims and given.role == "index" else ""
        return _BOUNDS.get(given.role, "") + top

    def _parameters(self) -> Writer:
        out = self._block().out
        for parameter in self.program.parameters:
            ends = {"lower": parameter.lower, "upper": parameter.upper}
            bounds = ", ".join(
                f"{side}={self.names.of(end) if isinstance(end, e.Ref) else self.x.code(end, {}, None).text}"
                for side, end in ends.items()
                if end
            )
            out.comment(parameter.comment)
            out.line(f"{self.layout.declaration(parameter.ref, bounds, _CONSTRAINTS.get(parameter.constraint, ''))};")
        return out

    def _outputs(self, outputs: list[e.Ref], known: set[e.Ref]) -> Writer:
        """A block whose top-level variables are the outputs alone, since Stan saves those with every draw."""
        roots = [step for step in self.program.steps if not set(outputs).isdisjoint(made_by(step))]
        steps = [step for step in self._needed(roots, known) if known.isdisjoint(made_by(step))]
        block = self._block()
        if len(steps) == len(outputs) and all(isinstance(step, Define) for step in steps):
            for step in steps:
                assert isinstance(step, Define)
                block.out.comment(step.comment)
                block.declare(step.ref, step.value, {}, hide_locals=True)
            return block.out
        for ref in outputs:
            block.out.line(f"{self.layout.declaration(ref)};")
        with block.out.block("{", "}"):
            for step in steps:
                self._step(block, step, set(outputs))
        return block.out

    def _model(self, steps: list[Step]) -> Writer:
        block = self._block()
        for before, step in zip([None, *steps], steps, strict=False):
            lines, mark = block.out.lines, len(block.out.lines)
            self._step(block, step, set())
            # A density's constant reads best on the density's own line.
            constant = isinstance(step, Term) and step.value.stage is not e.Stage.PARAMETER and not step.comment
            if constant and before and before.span == step.span and len(lines) == mark + 1 and mark:
                added = lines[-1].removeprefix("  target += ")
                is_plain_sum = lines[-2].startswith("  target += ") and "?" not in lines[-2]
                if is_plain_sum and not added.startswith("-") and len(lines[-2] + added) < WIDTH:
                    lines[-2:] = [f"{lines[-2].removesuffix(';')} + {added}"]
        return block.out

    def _step(self, block: Statements, step: Step, declared: set[e.Ref]) -> None:
        if isinstance(step, Define | Term | Scan):
            block.out.comment(step.comment)
        match step:
            case Define(ref, value):
                (block.compute if ref in declared else block.declare)(ref, value, {})
            case Scan():
                self._scan(block, step, declared)
            case Parameter(ref, prior=e.Dist() as prior):
                self._density(block, prior, ref)
            case Term(_, e.LogDensity(_, dist, (value,))):
                self._density(block, dist, value)
            case Term(_, value):

                def add(at: At, axis: str | None, cells: e.Expr) -> None:
                    summed = e.Reduce("sum", e.expand(cells, [axis]), axis) if axis else cells
                    block.out.wrapped(f"target += {self.x.code(summed, at, None).text};")

                block.each(value, value.dims, {}, add)
            case Require(_, condition, message):
                test = self.x.test(block.lift(condition, {}, None, ()), {}).text
                with block.out.block(f"if (!({test})) {{", "}"):
                    block.out.line(f'reject("{_UNSAFE.sub("", message)}");')

    def _density(self, block: Statements, dist: e.Dist, value: e.Expr) -> None:
        batch = e.without(value.dims, dist.event_dims)
        axis = dist.over or next(iter(self.layout.longest_first(batch)), None)
        looped = e.without(batch, [axis])
        args = [arg.value if isinstance(arg, e.Expand) else arg for arg in dist.args]
        family = FAMILIES[dist.family]

        def write(first: str, rest: list[str]) -> None:
            line = f"target += {family}_{'lpmf' if dist.discrete else 'lpdf'}({first} | {', '.join(rest)});"
            # stanli refuses to build a density of no counts.
            guarded = dist.discrete and axis in self.layout.maybe_empty
            with block.out.block(f"if ({self.names.size(axis)} > 0) {{", "}") if axis and guarded else nullcontext():
                block.out.wrapped(line)

        same_for_all = not (dist.over or dist.discrete or any(arg.dims for arg in args))
        if same_for_all and isinstance(value, e.Ref) and len(batch) == len(self.layout.storage(value).inner) == 2:
            scalars = [self.x.code(block.lift(arg, {}, None, ()), {}, None).text for arg in args]
            return write(f"to_vector({self.names.of(value)})", scalars)
        matrices = {"LKJCholesky": {0}, "MvNormalCholesky": {2}}.get(dist.family, set())
        parts = [
            block.stored_matrix(part, dist.over, {})
            if at in matrices and dist.over
            else block.lift(part, {}, axis, looped)
            for at, part in enumerate([value, *args])
        ]
        with block.loops(looped, {}) as at:
            spell = self.x.vector if dist.over and dist.family != "LKJCholesky" else self.x.code
            texts = [
                self.x.matrix(part, at, axis) if place in matrices and axis else spell(part, at, axis).text
                for place, part in enumerate(parts)
            ]
            for place, (part, domain) in enumerate(zip(parts[1:], dist.traits.arguments.values(), strict=True), 1):
                if domain is Domain.COUNT and isinstance(part, e.Const):
                    texts[place] = count_literal(part.value)
            if dist.family in GLMS and axis and (linear := self._linear(parts[1], at, axis)):
                family, texts = GLMS[dist.family], [texts[0], *linear, *texts[2:]]
            return write(texts[0], texts[1:])

    def _linear(self, mean: e.Expr, at: At, axis: str) -> list[str] | None:
        """Design matrix, intercept and coefficients."""
        pairs = [(e.as_expr(0), mean)]
        if isinstance(mean, e.Call) and mean.op == "add":
            pairs = [(mean.args[0], mean.args[1]), (mean.args[1], mean.args[0])]
        for intercept, product in pairs:
            parts = self.x.product_parts(product, axis)
            if parts and parts[0].stage is e.Stage.DATA and isinstance(product, e.Reduce):
                coefficients = self.x.code(parts[1], at, product.dim).text
                return [self.x.matrix(parts[0], at, axis), self.x.code(intercept, at, axis).text, coefficients]
        return None

    def _scan(self, block: Statements, scan: Scan, declared: set[e.Ref]) -> None:
        wholes: dict[e.Expr, e.Expr] = dict(scan.slices)
        for state in scan.states:
            if state.history not in declared:
                block.out.line(f"{self.layout.declaration(state.history)};")
            block.declare(state.current, state.start, {})
        with block.loops((scan.dim,), {}) as at:
            for state in scan.states:
                block.compute(state.history, state.current, at)
            for define in scan.body:
                block.declare(define.ref, substitute(define.value, wholes), at)
            if len(scan.states) == 1 and not scan.states[0].current.dims:
                return block.compute(scan.states[0].current, substitute(scan.states[0].next, wholes), at)
            following = [
                block.local(substitute(s.next, wholes), at, f"{s.name}_next", s.current.dims) for s in scan.states
            ]
            for state, value in zip(scan.states, following, strict=True):
                block.compute(state.current, value, {})
        return None


def called_helpers(file: Path, code: str) -> list[str]:
    """The paragraphs of a file of Stan functions that `code` calls."""
    helpers = file.read_text("utf-8").split("\n\n")
    return [text.rstrip() for text in helpers if re.search(rf"\b{_FUNCTION_HEAD.findall(text)[-1]}\(", code)]
