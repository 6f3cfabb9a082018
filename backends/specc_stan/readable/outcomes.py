"""What Stan's blocks need of each observation: a term, a log likelihood for each cell, and a prediction."""

import re
from dataclasses import dataclass, replace

from specc.errors import Span
from specc.ir import (
    Define,
    Drawn,
    Observed,
    OwnDist,
    Parameter,
    Program,
    RowLoop,
    Step,
    Term,
    bare,
    bottom_up,
    map_expressions,
    refs,
    simplify,
    substitute,
)
from specc.ir import expr as e
from specc.lower import expressions
from specc_stan.printer import GLMS
from specc_stan.readable.calls import Calls, Invoke, Slot, are_complements, argument_slots, looked_up_first
from specc_stan.readable.expressions import ReadableExpressions
from specc_stan.readable.layout import PAIR

_SHORT = 3  # nodes; a scalar such as `1 - share` reads better than a name for it


@dataclass(frozen=True)
class Score:
    """The log likelihood of each cell of `dims`."""

    name: str
    dims: e.Dims
    value: e.Expr


class Outcomes:
    """`steps` and `predictions` hold no `Observed`, `Drawn` or prior, and call functions through `Invoke`."""

    def __init__(self, program: Program, x: ReadableExpressions, calls: Calls) -> None:
        assert program.readable
        self.program, self.x, self.layout, self.calls = program, x, x.layout, calls
        self.steps: list[Step] = []
        self.scores: list[Score] = []
        self.predictions: list[Step] = []
        self.predicted: dict[str, e.Ref] = {}  # by outcome
        self.defined = {step.ref: step.value for step in program.steps if isinstance(step, Define)}
        self._named: dict[e.Expr, e.Ref] = {}
        for step in program.steps:
            self._step(step)
        for step in program.readable.predictions:
            self._prediction(step)
        self.unpredicted = [name for name in program.readable.source.observations if name not in self.predicted]

    def _step(self, step: Step) -> None:
        if isinstance(step, Observed):
            self._observed(step)
        elif isinstance(step, Parameter) and step.prior:
            prior = self.calls.density(step.prior, (step.ref,))
            self.steps += [replace(step, prior=None), Term(step.ref.name, prior, step.span, step.ref.name)]
        elif isinstance(step, RowLoop):  # or else each row would compute all that it picks one cell from
            self.steps.append(map_expressions(map_expressions(step, bottom_up(looked_up_first)), self.calls.rewrite))
        else:
            self.steps.append(map_expressions(step, self.calls.rewrite))

    def _observed(self, step: Observed) -> None:
        if not step.values:
            value = self._name(step.dist.args[0], [f"{self._stem(step)}_log_lik"], Slot(), step.span)
            value = term = e.expand(self.calls.rewrite(value), step.dims)
        else:
            dist = self._with_names(step.dist, step)
            value = e.expand(self.calls.density(dist, step.values), step.dims)
            term = self._glm(step, value) or value
            if isinstance(dist, e.Dist) or dist.family.draw:
                ref = self.layout.new_value([f"{self._stem(step)}_rep"], step.dims + dist.event_dims)
                self._predict(step.name, ref, dist, step.span, safe=dist.stage is not e.Stage.PARAMETER)
        self.steps.append(Term(step.name, term, step.span, step.name, step.comment))
        self.scores.append(Score(step.name, step.dims, value))

    def _stem(self, step: Observed) -> str:
        """For the names of its variables. An outcome that specc had to number goes by the data that it is."""
        assert self.program.readable
        if step.name in self.program.readable.source.names or not re.search(r"_\d+$", step.name):
            return step.name
        return "_".join(ref.name for ref in refs(*step.values)) or step.name.rpartition("_")[0]

    def _with_names(self, dist: e.Dist | OwnDist, step: Observed) -> e.Dist | OwnDist:
        """The model block, the log likelihood and the prediction all read its arguments, so those are computed once."""
        if isinstance(dist, OwnDist):
            names = [formal.name for formal in dist.family.arguments]
            slots = self.calls.signatures[dist.family.density].slots[dist.family.outcomes :]
        elif dist.weights:
            names, slots = ["weight"] * len(dist.args), (Slot(),) * len(dist.args)
        else:
            names, slots = list(dist.arguments), argument_slots(dist)
        args: list[e.Expr] = []
        for name, slot, arg in zip(names, slots, dist.args, strict=True):
            scale = "log_" * (isinstance(dist, e.Dist) and dist.family == "LogNormal")  # its mean is that of the logs
            wishes = [name] * (len(step.values) > 1) + [f"{scale}{self._stem(step)}_{name}"]
            if isinstance(arg, e.Dist):
                args.append(self._with_names(arg, step))
            elif name == "weight" and isinstance(dist, e.Dist) and args and are_complements(dist.args[0], arg):
                args.append(simplify(1 - args[0]))  # so that `log_mix` can have it
            else:
                args.append(self._name(arg, wishes, slot, step.span))
        return replace(dist, args=tuple(args))

    def _name(self, arg: e.Expr, wishes: list[str], slot: Slot, span: Span) -> e.Expr:
        value = bare(arg)
        is_lookup = isinstance(value, e.Ref) or (isinstance(value, e.Take) and isinstance(value.value, e.Ref))
        is_short = not value.dims and value.nodes <= _SHORT and isinstance(value, e.Call)
        if is_lookup or is_short or slot.integer or not refs(value):
            return arg
        if value not in self._named:
            cells = self.layout.longest_first(e.without(value.dims, slot.dims))
            whole = tuple(dim for dim in slot.dims if dim in value.dims)
            ref = self._named[value] = replace(self.layout.new_value(wishes, cells + whole), stage=value.stage)
            if whole and not isinstance(value, e.Stack):
                self.layout.ranks[ref.name] = min(len(whole), 2)
            self.steps.append(Define(ref, self.calls.rewrite(value), span))
        return e.expand(self._named[value], arg.dims)

    def _glm(self, step: Observed, density: e.Expr) -> Invoke | None:
        """Where the model block needs a linear predictor for nothing else, Stan's GLM functions are quicker."""
        dist = step.dist
        if not (isinstance(dist, e.Dist) and dist.family in GLMS and isinstance(density, Invoke)):
            return None
        (y, _, *rest), mean = density.args, dist.args[0]
        if len(step.dims) != 1 or (row := step.dims[0]) in self.layout.maybe_empty or self._is_shared(mean, step):
            return None
        mean = self.defined.get(mean, mean) if isinstance(mean, e.Ref) else mean
        pairs = [(e.as_expr(0), mean)]
        if isinstance(mean, e.Call) and mean.op == "add":
            pairs = [(mean.args[0], mean.args[1]), (mean.args[1], mean.args[0])]
        for intercept, product in pairs:
            parts = self.x.product_parts(product, row)
            if not (parts and isinstance(product, e.Reduce) and parts[0].stage is e.Stage.DATA):
                continue
            design, intercept = Slot((row, product.dim)), bare(intercept)
            is_plain = all(isinstance(part, e.Const | e.Ref | e.Take) for part in (intercept, parts[1]))
            if is_plain and self.x.fills(parts[0], design) and self.x.fills(y, replace(density.slots[0], dims=(row,))):
                others = tuple(map(bare, (intercept, *rest)))
                along = [Slot(arg.dims) for arg in others]
                return Invoke(
                    f"{GLMS[dist.family]}_{density.function.rpartition('_')[2]}",
                    tuple(map(self.calls.rewrite, (y, parts[0], others[0], parts[1], *others[1:]))),
                    (replace(density.slots[0], dims=(row,)), design, along[0], Slot((product.dim,)), *along[1:]),
                )
        return None

    def _is_shared(self, mean: e.Expr, step: Observed) -> bool:
        """Whether another step reads it, other than to report it."""
        others = (other for other in self.program.steps if other is not step)
        readers = [other for other in others if mean in refs(*expressions(other))]
        read = refs(*(expr for other in self.program.steps for expr in expressions(other)))
        return any(not isinstance(reader, Define) or reader.ref in read for reader in readers)

    def _prediction(self, step: Step) -> None:
        if isinstance(step, Drawn) and step.outcome:
            self._predict(step.outcome, step.ref, step.dist, step.span, safe=True)
        elif isinstance(step, Drawn):
            value = self.calls.safe_draw(step.dist, step.ref.dims)
            self._define(step.ref, value - 1 if self.calls.counts_from_one(step.dist) else value, step.span)
        elif isinstance(step, Define):
            self._define(step.ref, self.calls.rewrite(step.value), step.span, step.comment)
        else:
            self.predictions.append(map_expressions(step, self.calls.rewrite))

    def _predict(self, outcome: str, ref: e.Ref, dist: e.Dist | OwnDist, span: Span, safe: bool) -> None:
        pair = (PAIR,) if isinstance(dist, OwnDist) and dist.family.outcomes == 2 else ()
        ref = self.predicted[outcome] = replace(ref, dims=ref.dims + pair)
        self.layout.ranks[ref.name] = len(dist.event_dims + pair)
        self._define(ref, (self.calls.safe_draw if safe else self.calls.draw)(dist, ref.dims), span)

    def _looked_up(self, expr: e.Expr) -> e.Expr:
        """Lowering turns `mu[z]` into a sum over all labels, for libraries that cannot index by a draw. Stan can."""
        match expr:
            case e.Reduce("sum", e.Call("if", (e.Call("eq", (place, label)), e.Take() as value, e.Const(0))), dim):
                is_drawn = label.type.kind == "factor" and self.x.is_stored_integer(label) and dim not in label.dims
                if place == e.Position(dim) and is_drawn and place in value.indices and dim not in value.value.dims:
                    return substitute(value, {place: label})
        return expr

    def _define(self, ref: e.Ref, value: e.Expr, span: Span, comment: str = "") -> None:
        value = bottom_up(self._looked_up)(value)
        if self.x.is_whole(value):
            self.layout.integers.add(ref.name)
        self.predictions.append(Define(ref, value, span, comment=comment))
