"""Sample a non-centred effect's actual spread in place of its prior's scale. On the log scale the Jacobian is 1.

Before: the sampler moves `tau` and `z[subject]`, and `u = tau * z`
After: it moves the logarithm of `tau * sd(z)`, and `z`

The data pin down the spread of `u`, so `tau` can grow only if all of `z` shrinks. That ridge is thin and curved, which
no metric undoes. The effect stays non-centred: `sd(z)` is near 1, so there is still no funnel where `tau` is near 0.
"""

from math import inf

from specc.ir import Prior, bare, constant, reduce_all, simplify
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower import Draft, scale_of
from specc.passes.coordinates import deviation_in_source, observations_for_each, sample_instead

_FEWEST_GROUPS = 6  # the sd of fewer is often near 0
_FEWEST_OBSERVATIONS = 10  # for each group


def rescale_spread(draft: Draft) -> None:
    for name, effect in draft.model.parameters.items():
        if name not in draft.noncentred or (scale := _own_scale(draft, effect)) is None:
            continue
        groups = e.without(effect.ref.dims, scale.dims)
        enough = (draft.cells(groups) or 0) >= _FEWEST_GROUPS
        if enough and observations_for_each(draft, name, groups) >= _FEWEST_OBSERVATIONS:
            _rescale(draft, effect, scale, groups)
            draft.note("rescale spread", True, f"{scale.name} is sampled as the spread that {name} actually has")


def _own_scale(draft: Draft, effect: Prior) -> e.Ref | None:
    """The scale of a Normal effect, if it is a plain positive parameter that nothing else in the density reads."""
    model, scale = draft.model, bare(scale_of(effect) or e.Const(1))
    if effect.dist.family not in ("Normal", "MvNormal") or not isinstance(scale, e.Ref):
        return None
    prior = model.parameters.get(scale.name)
    if prior is None or prior.ordered or scale.name in draft.noncentred or model.reads_latent(prior.dist):
        return None
    others = [statement.dist for statement in model.stochastics if statement is not effect]
    others += [effect.dist.args[0], *effect.dist.args[2:]]
    positive = tuple(map(constant, draft.support(prior.dist))) == (0, inf)
    return scale if positive and scale.name not in model.names_behind(*others) else None


def _rescale(draft: Draft, effect: Prior, scale: e.Ref, groups: e.Dims) -> None:
    name = effect.ref.name
    _, deviation = bare(draft.definitions[name].value).children
    _, standard = bare(draft.behind(deviation)).children
    draft.span = effect.span
    log_sd = draft.name(f"{name}_log_sd", _log_sd(standard, groups))
    in_source = _log_sd(deviation_in_source(draft, effect.ref) / scale, groups)
    if scale.name not in draft.definitions:  # the backend would have taken the logarithm itself
        log_scale = sample_instead(draft, scale.name, "log", m.log, m.exp)
        draft.add_term(f"{scale.name}_jacobian", log_scale)
        draft.adjustment = simplify(draft.adjustment + reduce_all("sum", m.log(scale)))
    sample_instead(draft, scale.name, "actual", lambda old: old + in_source, lambda new: new - log_sd)


def _log_sd(z: e.Expr, groups: e.Dims) -> e.Expr:
    """1 stands in for the square that the mean takes away, so it is finite for a single group too."""
    count = e.count_cells(groups)
    squares = e.total(m.square(z - e.total(z, groups) / count), groups)
    return 0.5 * m.log((squares + 1) / count)
