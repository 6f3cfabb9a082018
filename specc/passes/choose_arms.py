"""Give each element its own prior, where a mixture's weights are 0 or 1 by label. The density is unchanged.

Before: `b[k] ~ Mixture(match(k, 1: 1, 2: 0): Normal(0, 1), match(k, 1: 0, 2: 1): Cauchy(0, 1))`
After: `b[1] ~ Normal(0, 1)` and `b[2] ~ Cauchy(0, 1)`

A regression writes such a mixture when one of its coefficients has another family than the rest.
"""

from dataclasses import replace

from specc.ir import bare, constant, simplify
from specc.ir import expr as e
from specc.lower import Draft

_MOST_ELEMENTS = 40  # each becomes a statement


def choose_arms(draft: Draft) -> None:
    if draft.readable and draft.idioms.whole_priors:  # such a library wants one distribution for a parameter
        return
    for term in draft.each_term():
        first, *rest = _by_element(draft, term.value) or [term.value]
        draft.terms.append(replace(term, value=first))
        for value in rest:
            draft.terms.append(replace(term, name=draft.fresh(term.name), value=value, comment=""))
        if rest:
            draft.note("choose arms", True, f"{term.subject}: each element has the prior of its one arm")


def _by_element(draft: Draft, density: e.Expr) -> list[e.Expr] | None:
    match density:
        case e.LogDensity("pdf", dist, (y,)) if y.stage is e.Stage.PARAMETER and len(dist.dims) == 1 and dist.inner:
            (dim,) = dist.dims
        case _:
            return None
    labels = draft.dims[e.base(dim)].labels or ()
    places: list[dict[str, e.Expr]] = [{dim: e.Const(at, e.factor(dim))} for at in range(len(labels))]
    priors = [_prior_at(draft, dist, place) for place in places[:_MOST_ELEMENTS]]
    if len(places) > _MOST_ELEMENTS or not all(priors):
        return None
    return [
        e.LogDensity("pdf", prior, (e.take(y, place),)) for prior, place in zip(priors, places, strict=True) if prior
    ]


def _prior_at(draft: Draft, dist: e.Dist, place: dict[str, e.Expr]) -> e.Dist | None:
    """The one arm that has weight, if the parameter's bounds keep this element inside that arm's support."""

    def number(value: e.Expr) -> float | None:
        if isinstance(value, e.Call):  # a support is made of minima and maxima
            parts = [number(arg) for arg in value.args]
            return None if None in parts else constant(e.call(value.op, *(part or 0 for part in parts)))
        return constant(simplify(e.take(draft.behind(bare(value)), place)))

    mixture = dist.inner[0] if dist.family == "Truncated" else dist
    weights = list(map(number, mixture.weights))
    if mixture.over or weights.count(1) != 1 or weights.count(0) != len(weights) - 1:
        return None
    arm = mixture.inner[weights.index(1)]
    low, high, own_low, own_high = map(number, (*draft.support(dist), *draft.support(arm)))
    if low is None or high is None or own_low is None or own_high is None:
        return None
    if arm.dims or low < own_low or high > own_high:
        return None
    return arm if (low, high) == (own_low, own_high) else e.Dist("Truncated", (arm, e.Const(low), e.Const(high)))
