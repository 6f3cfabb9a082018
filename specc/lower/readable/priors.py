"""Choose what is sampled so that a library can state each prior whole, with no term added by hand."""

from math import inf

from specc.ir import Prior, bare, constant, simplify
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower.draft import Draft
from specc.lower.formulas import FormulaTools, LogScale
from specc.lower.margins import finite
from specc.lower.parameters import ParameterLowering, as_half
from specc.lower.readable.library import LibraryForms


class ReadableParameters(ParameterLowering):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.library = LibraryForms(FormulaTools(draft, LogScale(draft), {}, "prior"))
        self.whole = draft.idioms.whole_priors

    def _prior(self, prior: Prior) -> None:
        if not (self.whole and self._mirror(prior)):
            super()._prior(prior)

    def _mirror(self, prior: Prior) -> bool:
        """Where each element has one bound, some below and some above, sample the distance from that bound.

        Before: `w ~ Normal(0, s) in [lower, upper]`        After: `w_abs ~ HalfNormal(s)` and `w = w_sign * w_abs`
        """
        draft, ref, dist = self.draft, prior.ref, prior.dist
        if dist.family != "Truncated" or not dist.inner[0].traits.symmetric or prior.ordered:
            return False
        (bell,), (lower, upper) = dist.inner, dist.args[1:]
        has_lower, has_upper = finite(draft, lower), finite(draft, upper)
        if constant(has_lower) is not None or not _opposite(has_lower, has_upper) or draft.model.reads_latent(dist):
            return False
        # `sampled` is read by the reference, which knows none of the names that are made here.
        plain_sign, bound = m.where(has_lower, 1, -1), _finite_one(draft, has_lower, lower, upper)
        sign, (*shape, location, scale) = draft.define(f"{ref.name}_sign", plain_sign), bell.args
        at_bound = constant(location) == constant(bound) if constant(bound) is not None else location == bound
        centre = e.Const(0) if at_bound else sign * (location - bound)
        folded = e.Dist("Truncated", (e.Dist(bell.family, (*shape, centre, scale)), e.Const(0), e.Const(inf)))
        size = self._raw(ref, "abs")
        # The bounds are gone from the program, but what the user wrote about them still applies.
        bounds = [draft.definitions.get(end.name) for end in (lower, upper) if isinstance(end, e.Ref)]
        comment = "\n".join(each.comment for each in (*bounds, prior) if each and each.comment)
        self._sample(size, simplify(plain_sign * (ref - bound)), lower=e.Const(0), comment=comment)
        self._define(ref, bound + sign * size)
        draft.add_term(size.name, e.LogDensity("pdf", as_half(folded), (size,)), "prior")
        return True

    def _declarable(self, bound: e.Expr, dist: e.Dist) -> bool:
        if not self.whole:
            return super()._declarable(bound, dist)
        if not dist.proper:  # the libraries have a flat prior on positive values
            return tuple(map(constant, self.draft.support(dist))) == (0, inf)
        stated = bound.stage is not e.Stage.PARAMETER or self.library.form(dist) is not None
        return self.own_term and stated

    def _count_orderings(self, ref: e.Ref, along: str) -> None:
        if self.whole and self.draft.parameters[-1].constraint == "ordered":
            self.draft.caution(
                "the ordered prior leaves out a constant, the log of the number of orderings", constant=True
            )
        else:
            super()._count_orderings(ref, along)

    def _factor_suffix(self, matrix: e.Ref) -> str:
        """A library that states the SDs with it samples both as one packed vector."""
        return "packed" if self.draft.idioms.joint_lkj and self._scale_beside(matrix) else "cholesky"

    def _declare_factor(self, matrix: e.Ref, factor: e.Ref, source: e.Expr) -> bool:
        if not self.draft.idioms.joint_lkj:
            return super()._declare_factor(matrix, factor, source)
        if scale := self._scale_beside(matrix):
            self._sample(factor, source, constraint="cholesky_corr", scale=scale)
            self.draft.caution("the library's LKJ prior may have another normalising constant", constant=True)
            ratio = e.Reduce("min", scale, scale.dims[0]) / e.Reduce("max", scale, scale.dims[0])
            message = "the library's LKJ prior is less exact than specc's where one SD is a tiny part of another"
            self.draft.caution(message, small=(m.square(ratio),))
        return scale is not None

    def _scale_beside(self, matrix: e.Ref) -> e.Ref | None:
        """The SDs that some MvNormal has with these correlations, if the two priors rest on no other parameter."""
        model, lkj = self.draft.model, self.draft.model.priors[matrix.name].dist
        if lkj.family != "LKJ" or lkj.stage is e.Stage.PARAMETER or matrix.dims != lkj.event_dims:
            return None
        paired = {parameter.scale for parameter in self.draft.parameters}
        for part in model.walk_through(*(term.dist for term in model.stochastics)):
            match part:
                case e.Dist("MvNormal", (_, e.Ref(name) as scale, corr)) if corr == matrix and name in model.parameters:
                    prior = model.parameters[name]
                    plain = scale.dims == matrix.dims[:1] and not prior.ordered and prior.coordinates != "noncentered"
                    positive = tuple(map(constant, self.draft.support(prior.dist))) == (0, inf)
                    fixed = prior.dist.stage is not e.Stage.PARAMETER and not prior.dist.weights
                    if plain and positive and fixed and scale not in paired and self.library.form(as_half(prior.dist)):
                        return scale
        return None


def _opposite(one: e.Expr, other: e.Expr) -> bool:
    if isinstance(one, e.Stack) and isinstance(other, e.Stack) and one.dim == other.dim:
        return all(map(_opposite, one.items, other.items))
    return simplify(~one) == other


def _finite_one(draft: Draft, has_lower: e.Expr, lower: e.Expr, upper: e.Expr) -> e.Expr:
    """Of each element's two bounds."""
    sides = []
    for bound in (lower, upper):
        match bare(draft.behind(bound)):
            case e.Call("if", (_, *options)) | e.Stack(_, (*options,)):
                present = {option for option in options if constant(option) not in (-inf, inf)}
                bound = present.pop() if len(present) == 1 else bound
        sides.append(bound)
    return bare(m.where(has_lower, *sides))
