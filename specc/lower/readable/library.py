"""Which distributions a library's own families and wrappers can state, and where they are known to differ."""

from dataclasses import replace
from math import inf, isinf

from specc.ir import Apply, Define, bare, constant, simplify
from specc.ir import expr as e
from specc.lower.densities import LINKED
from specc.lower.distributions import cholesky_form
from specc.lower.formulas import FormulaTools
from specc.lower.formulas.mixtures import same_support
from specc.lower.margins import closed_ends, domain_margins, is_always_valid, stays_finite, weight_margins

_LINKED = LINKED | {("Categorical", "softmax"): "CategoricalLogit"}
_HAVE_EDGES = ("Bernoulli", "Binomial", "Poisson", "Categorical", "Multinomial")


def link_of(tools: FormulaTools, p: e.Expr, over: str | None = None) -> tuple[str, e.Expr] | None:
    """The function and its argument, if `p` is `logistic`, `Phi`, `exp` or a `softmax` along `over` of something."""
    value = tools.draft.behind(p)
    value = (isinstance(value, Apply) and value.written_out) or value
    if isinstance(value, e.Along) and value.op == "softmax":
        return ("softmax", value.args[0]) if value.dim == over else None
    return tools.logs.link(p)


def caution_if_rounded(tools: FormulaTools, p: e.Expr) -> None:
    """For a probability that is passed as it is, although the spec's own density takes its logarithm exactly."""
    if tools.logs.exact(p, False) or tools.logs.exact(p, True):
        tools.draft.caution(
            "its probability is rounded before the logarithm is taken, so it is less exact far in a tail"
        )


class LibraryForms:
    """With `drawing`, the distribution is only drawn from, so its tails and gradients do not matter."""

    def __init__(self, tools: FormulaTools, observed: bool = False, drawing: bool = False) -> None:
        self.tools, self.draft, self.idioms = tools, tools.draft, tools.draft.idioms
        self.observed, self.drawing = observed, drawing

    def form(self, dist: e.Dist) -> e.Dist | None:
        if dist.family in ("Truncated", "Censored"):
            return self._bounded(dist)
        if dist.alias:
            return self._extra_zeros(dist)
        return self._mixture(dist) if dist.weights else self.plain(dist)

    def add_cautions(self, dist: e.Dist, form: e.Dist) -> None:
        """Call it once the form is settled on."""
        family = f"{form.family} {form.core.family}" if form.family in ("Truncated", "Censored") else form.family
        if family in self.idioms.rough:
            name = dist.family if family in _LINKED.values() else family
            self.draft.caution(f"the library's own {name} is less exact far in a tail, or has no gradient there")
        if form.alias:
            self.draft.caution(f"the library's own {form.alias} is less exact where p is very near 0 or 1")
        if form.family in (*_HAVE_EDGES, "NegativeBinomial"):
            caution_if_rounded(self.tools, dist.args[0 if form.family == "NegativeBinomial" else -1])
        for inner, inner_form in zip(dist.inner, form.inner, strict=False):
            self.add_cautions(inner, inner_form)

    def exact(self, dist: e.Dist) -> e.Dist | None:
        """The form of a plain family, if it needs no caution."""
        form, cautions = self.plain(dist), self.draft.cautions
        self.draft.cautions = []
        if form:
            self.add_cautions(dist, form)
        rough, self.draft.cautions = self.draft.cautions, cautions
        return None if rough else form

    def plain(self, dist: e.Dist) -> e.Dist | None:
        families = self.draft.dialect.families
        if dist.inner or (self.observed and closed_ends(dist)):  # at that end, the libraries take 0 times log(0)
            return None
        if dist.family in ("MvNormal", "MvNormalCov") and "MvNormalCholesky" in families:
            return cholesky_form(self.tools, dist)
        if dist.family in _HAVE_EDGES:
            p = dist.args[-1]
            link = link_of(self.tools, p, dist.over)
            if link and _LINKED.get((dist.family, link[0])) in families and not self.draft.spells_infinity(link[1]):
                return e.Dist(_LINKED[dist.family, link[0]], (*dist.args[:-1], self._named(p, *link)), dist.over)
            if dist.family in self.idioms.unsafe_at_edge and self._may_be_on_edge(dist) and not self.drawing:
                return None
        return dist if dist.family in families else None

    def _may_be_on_edge(self, dist: e.Dist) -> bool:
        """The edge that troubles the libraries is 1 for the chance of a success, and otherwise 0."""
        p, draft = dist.args[-1], self.draft
        if p.stage is not e.Stage.PARAMETER:
            return False
        if dist.family in ("Bernoulli", "Binomial"):
            return not draft.ranges(1 - p).positive
        return draft.spells_infinity(p) or not draft.ranges(p).positive

    def _named(self, p: e.Expr, link: str, x: e.Expr) -> e.Expr:
        """Where the spec names the probability and it is reported, both come from one named value."""
        draft = self.draft
        if not (isinstance(p, e.Ref) and p.name in draft.model.reports) or isinstance(x, e.Ref):
            return x
        define: Define = draft.definitions[p.name]
        if isinstance(define.value, e.Call | e.Along) and define.value.args == (x,):
            x = draft.define(f"{'log' if link == 'exp' else 'logit'}_{p.name}", x)
            draft.definitions[x.name] = replace(draft.definitions[x.name], span=define.span)
            draft.definitions[p.name] = replace(define, value=define.value.with_children([x]))
        return x

    def _bounded(self, dist: e.Dist) -> e.Dist | None:
        """A bound that is left out is ±inf. The others are finite and inside the family's own support."""
        draft, (inner,) = self.draft, dist.inner
        match dist:
            case e.Dist("Truncated", (e.Dist("StudentT", (df, centre, scale)), lower, upper)):
                is_half = tuple(map(constant, (centre, lower, upper))) == (0, 0, inf)
                if is_half and "HalfStudentT" in draft.dialect.families:
                    return e.Dist("HalfStudentT", (df, scale))
        spelled = self.idioms.truncated if dist.family == "Truncated" else self.idioms.censored
        if inner.family not in spelled or inner.discrete or not self.plain(inner):
            return None
        (low, high), (lower, upper) = draft.support(inner), dist.args[1:]
        if dist.family == "Truncated":
            lower = e.Const(-inf) if draft.ranges.at_most(lower, low) else lower
            upper = e.Const(inf) if draft.ranges.at_most(high, upper) else upper
        elif e.Stage.PARAMETER in (lower.stage, upper.stage):
            return None
        if f"{dist.family} {inner.family}" in self.idioms.rough and not self._keeps_mass(dist, lower, upper):
            return None
        given = [end for end in (lower, upper) if not isinf(constant(end) or 0)]
        gaps = [
            gap
            for end in given
            for edge, gap in ((low, end - low), (high, high - end))
            if not isinf(constant(edge) or 0)
        ]
        if not all(stays_finite(draft, end) for end in given) or not all(
            draft.ranges(simplify(gap)).positive for gap in gaps
        ):
            return None
        return replace(dist, args=(inner, bare(lower), bare(upper))) if given else inner

    def _keeps_mass(self, dist: e.Dist, lower: e.Expr, upper: e.Expr) -> bool:
        """If a truncation's mass rounds to 0, its density becomes +inf, and a chain that gets there stays."""
        if dist.family != "Truncated" or self.drawing:
            return True
        symmetric, at_most = dist.core.traits.symmetric, self.draft.ranges.at_most
        centre = symmetric and dist.core.arguments[symmetric[0]]
        return bool(
            centre and at_most(lower, centre) and (at_most(centre, upper) or dist.stage is not e.Stage.PARAMETER)
        )

    def _extra_zeros(self, dist: e.Dist) -> e.Dist | None:
        draft, rest = self.draft, dist.inner[1]
        name = dist.alias if rest.discrete else "Hurdle"  # among continuous values, the two are one
        if f"{name} {rest.family}" not in self.idioms.extra_zeros or self.plain(rest) != rest:
            return None
        inside = all(draft.ranges(weight).positive for weight in dist.weights)
        return replace(dist, alias=name) if inside and is_always_valid(draft, dist) else None

    def _mixture(self, dist: e.Dist) -> e.Dist | None:
        """An arm that is impossible, or has no weight, must not spoil the others; the libraries are not so careful."""
        draft = self.draft
        arms = [self.plain(arm) for arm in dist.inner]
        if dist.over or not all(arm and arm.family in self.idioms.mixed for arm in arms):
            return None
        if weight_margins(draft, dist) or any(domain_margins(draft, arm) for arm in dist.inner):
            return None
        if not (same_support(draft, dist) and all(draft.ranges(weight).positive for weight in dist.weights)):
            return None
        if any(self.tools.logs.exact(weight, False) for weight in dist.weights):  # they take no log weights
            return None
        pairs = zip(dist.weights, filter(None, arms), strict=True)
        return replace(dist, args=tuple(part for pair in pairs for part in pair))
