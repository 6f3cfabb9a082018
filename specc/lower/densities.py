"""Replace every density by a family that the backend spells, or else by its formula."""

from dataclasses import replace
from functools import cache, partial

from specc.ir import Term, bare, map_children, refs, simplify
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower.branches import Branches, holds_density
from specc.lower.distributions import Distributions, cholesky_form
from specc.lower.draft import Draft
from specc.lower.formulas import FormulaTools, LogScale
from specc.lower.margins import Margin, closed_ends, domain_margins

LINKED = {("Bernoulli", "logistic"): "BernoulliLogit", ("Binomial", "logistic"): "BinomialLogit"}
LINKED[("Poisson", "exp")] = "PoissonLog"


class DensityLowering:
    def __init__(self, draft: Draft, factors: dict[str, e.Expr]) -> None:
        self.draft = draft
        self.logs, self.branches = LogScale(draft), Branches(draft)
        self.nested = cache(self._nested)
        self.tools = partial(FormulaTools, draft, self.logs, factors)

    def run(self) -> None:
        # A term's own density is decisive; all others are values like any other, and go first.
        terms, self.draft.terms = self.draft.terms, []
        self.draft.rewrite(self.nested)
        self.draft.terms = terms
        parameters = {parameter.ref: at for at, parameter in enumerate(self.draft.parameters)}
        for term in self.draft.each_term():
            for at, value in enumerate(self._parts(term.value, _subject(term))):
                value = simplify(value)
                if isinstance(value, e.LogDensity) and (place := parameters.get(value.values[0])) is not None:  # type: ignore[call-overload]
                    parameter = self.draft.parameters[place]
                    if parameter.prior is None and self._is_own_support(value.dist, place):
                        self.draft.parameters[place] = replace(parameter, prior=value.dist)
                        continue
                if bare(value) != e.Const(0) and at == 0:
                    self.draft.terms.append(replace(term, value=value))
                elif bare(value) != e.Const(0):
                    self.draft.add_rest(term, value)

    def _is_own_support(self, dist: e.Dist, place: int) -> bool:
        parameter = self.draft.parameters[place]
        if dist.event_dims and parameter.ref.dims[-len(dist.event_dims) :] != dist.event_dims:
            return False
        if parameter.constraint != "interval":
            return parameter.constraint != "ordered"
        ends = (parameter.lower or e.Const(-float("inf")), parameter.upper or e.Const(float("inf")))
        return tuple(map(bare, ends)) == tuple(map(simplify, self.draft.support(dist)))

    def _nested(self, expr: e.Expr) -> e.Expr:
        if isinstance(expr, e.Call) and expr.op == "if" and expr.stage is e.Stage.PARAMETER:
            condition, *sides = self.nested(expr.args[0]), *expr.args[1:]
            for at, side in enumerate(sides):
                if holds_density(self.branches.opened(side)):
                    # Its formula names steps outside the branch, so even a lazy `if` needs the shield.
                    sides[at] = self.draft.name("side", self.nested(self.branches.shielded(side, condition, at == 0)))
            return e.call("if", condition, *map(self.nested, sides))
        if isinstance(expr, e.Call) and expr.op == "log" and (exact := self._exact_log(expr.args[0])):
            return self.nested(exact)
        expr = map_children(expr, self.nested)
        if not isinstance(expr, e.LogDensity):
            return expr
        subject = next((ref.name for ref in refs(*expr.values)), "value")
        return self._formula(expr, Distributions(self.tools(subject), checked=expr.in_support))

    def _exact_log(self, p: e.Expr) -> e.Expr | None:
        # A product of any two numbers may be positive; only a known sign lets it split.
        return self.logs.exact(p, False) if self.draft.ranges(p).low >= 0 else None

    def _formula(self, density: e.LogDensity, how: Distributions) -> e.Expr:
        if density.kind == "pdf":
            value = how.density(density.dist, density.values)
        else:
            y = density.values[0]
            value = how.tails(density.dist, y, y.stage is not e.Stage.PARAMETER)[density.kind == "ccdf"]
        return e.expand(simplify(value), density.dims)

    def _parts(self, value: e.Expr, subject: str) -> list[e.Expr]:
        """A term as a list of terms, of which the first may be a density that the backend spells."""
        how = Distributions(self.tools(subject), decisive=True, checked=True)
        if isinstance(value, e.Call) and value.op == "mul" and isinstance(value.args[1], e.LogDensity):
            return [value.args[0] * self._formula(map_children(value.args[1], self.nested), how)]
        if not isinstance(value, e.LogDensity):
            return [self.nested(value)]
        density, rest = map_children(value, self.nested), e.as_expr(0)
        dist, y = density.dist, density.values[0]
        if isinstance(y, e.Ref) and y.stage is e.Stage.PARAMETER:
            how = _Constrained(how.context, decisive=True, checked=True)
        if density.kind == "pdf" and dist.family == "Truncated":
            dist, rest = dist.inner[0], how.truncation(dist, y)
        if density.kind == "pdf" and dist.traits.half_of and dist.family not in self.draft.dialect.families:
            dist, rest = e.Dist(dist.traits.half_of, (e.Const(0), *dist.args)), rest + m.log(2)
        spelled = self._spelled(dist, y, how) if density.kind == "pdf" else None
        first = spelled or self._formula(replace(density, dist=dist), how)
        return [first, e.expand(rest, density.dims)]

    def _spelled(self, dist: e.Dist, y: e.Expr, how: Distributions) -> e.LogDensity | None:
        dialect = self.draft.dialect
        margins = [] if dist.inner else domain_margins(self.draft, dist)
        if dist.family in ("MvNormal", "MvNormalCov") and "MvNormalCholesky" in dialect.families:
            how.require(margins, ())
            return e.LogDensity("pdf", cholesky_form(how.context, dist), (y,))
        if dist.family in ("Bernoulli", "Binomial", "Poisson"):
            p = dist.args[-1]
            link = self.logs.link(p)
            if link and (dist.family, link[0]) in LINKED:
                dist, margins = e.Dist(LINKED[dist.family, link[0]], (*dist.args[:-1], link[1])), []
            elif self.logs.exact(p, False) or not self._never_on_edge(p, dist.family):
                return None
        if dist.family not in dialect.families or set(dist.dims) - set(y.dims):
            return None
        if closed_ends(dist) and y.stage is not e.Stage.PARAMETER:
            return None  # data may lie on that end, where the libraries take 0 times log(0)
        if not dialect.checks_arguments:
            how.require(margins + how.outside(dist, y, *self.draft.support(dist)), ())
        return e.LogDensity("pdf", dist, (y,))

    def _never_on_edge(self, p: e.Expr, family: str) -> bool:
        """The libraries' gradients are NaN at a probability of exactly 0 or 1, or a rate of 0."""
        if p.stage is not e.Stage.PARAMETER:
            return True
        return self.draft.ranges(p).positive and (family == "Poisson" or self.draft.ranges(1 - p).positive)


class _Constrained(Distributions):
    """For a parameter's own prior: its transform keeps it inside the support, wherever that is."""

    def outside(self, dist: e.Dist, y: e.Expr, low: e.Expr, high: e.Expr) -> list[Margin]:
        return []


def _subject(term: Term) -> str:
    if isinstance(term.value, e.LogDensity) and len(term.value.values) == 2:
        return next((ref.name for ref in refs(*term.value.values)), "rt")
    return term.subject
