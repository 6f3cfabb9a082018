"""Give each observation, prediction and prior the library's own distribution, or else one that the program defines."""

from dataclasses import replace
from functools import partial

from specc.ir import Apply, Observed, OwnDist, Parameter, map_children, simplify
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower.densities import DensityLowering
from specc.lower.distributions import Distributions
from specc.lower.draft import Draft
from specc.lower.formulas import FormulaTools
from specc.lower.margins import domain_margins
from specc.lower.readable.families import Families
from specc.lower.readable.functions import Functions
from specc.lower.readable.library import LibraryForms

_LONGEST_INLINE = 15  # operations


class ReadableDensities(DensityLowering):
    def __init__(self, draft: Draft, factors: dict[str, e.Expr], functions: Functions) -> None:
        super().__init__(draft, factors)
        self.families = Families(functions)
        self.tools = partial(FormulaTools, draft, self.logs, factors, calls=self.families)

    def run(self) -> None:
        draft = self.draft
        priors = self._take_whole_priors() if draft.idioms.whole_priors else {}
        super().run()
        for at, dist in priors.items():
            draft.parameters[at] = self._with_prior(draft.parameters[at], map_children(dist, self.nested))
        draft.observed = [self._observed(observed) for observed in draft.observed]
        for at, drawn in enumerate(draft.drawn):
            draft.span, tools = drawn.span, self.tools(drawn.ref.name)
            assert isinstance(drawn.dist, e.Dist)
            cautions = list(draft.cautions)
            form = LibraryForms(tools, drawing=True).form(drawn.dist) or self.families.own(
                tools, drawn.dist, checked=True
            )
            draft.drawn[at], draft.cautions = replace(drawn, dist=form), cautions

    def _parts(self, value: e.Expr, subject: str) -> list[e.Expr]:
        """A prior whose formula would fill the model with steps is one call instead."""
        draft, before = self.draft, set(self.draft.walk_behind(value))
        parts = super()._parts(value, subject)
        steps = {step for part in parts for step in draft.walk_behind(part) if step.stage is e.Stage.PARAMETER}
        if not (isinstance(value, e.LogDensity) and value.dist.inner and len(steps - before) > _LONGEST_INLINE):
            return parts
        own = self.families.own(self.tools(subject), map_children(value.dist, self.nested), checked=True)
        values = (simplify(value.values[0] - 1),) if own.family.from_zero else value.values
        return [Apply(own.family.density, (*values, *own.args))]

    def _take_whole_priors(self) -> dict[int, e.Dist]:
        """Those terms that are the whole prior of a sampled value, by its place among the parameters."""
        draft, priors = self.draft, {}
        places: dict[e.Expr, int] = {parameter.ref: at for at, parameter in enumerate(draft.parameters)}
        for term in draft.each_term():
            match term.value:
                case e.LogDensity("pdf", dist, (y,)) if y in places and dist.proper and self._fits(dist, y):
                    priors[places[y]] = dist
                case _:
                    draft.terms.append(term)
        return priors

    def _fits(self, dist: e.Dist, y: e.Expr) -> bool:
        """Vectors and matrices need the library's own family, and their own axes last."""
        event = dist.event_dims
        return not event or (
            y.dims[-len(event) :] == event and LibraryForms(self.tools("prior")).plain(dist) is not None
        )

    def _with_prior(self, parameter: Parameter, dist: e.Dist) -> Parameter:
        self.draft.span = parameter.span
        return replace(parameter, prior=self._distribution(dist, parameter.ref, parameter.ref.name))

    def _observed(self, observed: Observed) -> Observed:
        self.draft.span, dist, values = observed.span, observed.dist, observed.values
        assert isinstance(dist, e.Dist)
        if not values:
            return observed
        form = self._distribution(dist, values[0], observed.name)
        # A library wants the data as it would have drawn them.
        if isinstance(form, e.Dist) and form.family == "Censored":
            values = (simplify(m.clipped(values[0], *form.args[1:])),)
        elif isinstance(form, e.Dist) and any(part.traits.circular for part in (form, *form.inner)):
            values = (simplify(m.wrapped(values[0])),)
        return replace(observed, dist=form, values=values)

    def _distribution(self, dist: e.Dist, y: e.Expr, subject: str) -> e.Dist | OwnDist:
        draft, tools = self.draft, self.tools(subject)
        is_data = y.stage is not e.Stage.PARAMETER
        library = LibraryForms(tools, observed=is_data)
        if (form := library.form(dist)) is None:
            return self.families.own(tools, dist, checked=True)
        library.add_cautions(dist, form)
        how, plain = Distributions(tools, decisive=True, checked=True), dist.core
        if not draft.dialect.checks_arguments or plain.family == "MvNormal":  # no library sees the correlations
            linked = not form.inner and form.family not in (plain.family, "MvNormalCholesky")
            how.require([] if linked else domain_margins(draft, plain), ())
        if is_data and not draft.dialect.checks_arguments and form.family != "Censored":
            how.require(how.outside(dist, y, *draft.support(dist)), ())
        return form
