"""Tools for a pass that changes the sampler's coordinates."""

from collections.abc import Callable
from dataclasses import replace
from math import inf

from specc.ir import Define, bare, constant, simplify
from specc.ir import expr as e
from specc.lower import Draft
from specc.passes.summands import location_of

Change = Callable[[e.Expr], e.Expr]


def sample_instead(draft: Draft, name: str, suffix: str, forward: Change, back: Change) -> None:
    """Replace the value that is sampled for one of the spec's parameters by another with the same constraint.

    `forward` gives the new from the old in the source model's names, and `back` the old from the new in the draft's.
    """
    at = list(draft.model.parameters).index(name)
    old = draft.parameters[at]
    draft.span = old.span
    new = replace(old.ref, name=draft.fresh(f"{old.ref.name}_{suffix}"))
    draft.parameters[at] = replace(old, ref=new, comment="")
    draft.definitions[old.ref.name] = Define(old.ref, back(new), old.span, comment=old.comment)
    draft.vouched.add(old.ref.name)
    entries = list(draft.sampled.items())
    dims, source = draft.sampled[old.ref.name]
    entries[at] = new.name, (dims, simplify(forward(source)))
    draft.sampled = dict(entries)


def deviation(draft: Draft, ref: e.Ref) -> e.Expr:
    """A non-centred parameter less its location, computed without that location. Any other parameter as it is."""
    if deviation_in_source(draft, ref) == ref:
        return ref
    define = draft.definitions[ref.name]
    location, rest = bare(define.value).children
    draft.span = define.span
    named = rest if isinstance(rest, e.Ref) else draft.define(f"{ref.name}_deviation", rest, ref.dims)
    draft.definitions[ref.name] = replace(define, value=location + named)
    return named


def deviation_in_source(draft: Draft, ref: e.Ref) -> e.Expr:
    location = location_of(draft.model.priors[ref.name].dist)
    return ref - location if ref.name in draft.noncentred and location and constant(location) != 0 else ref


def is_unbounded(draft: Draft, ref: e.Ref) -> bool:
    dist = draft.model.priors[ref.name].dist
    return tuple(map(constant, draft.support(dist))) == (-inf, inf) and not draft.model.reads_latent(dist)


def observations_for_each(draft: Draft, name: str, groups: e.Dims) -> float:
    """How many observations bear on a parameter, for each of its groups; 0 without data."""
    model = draft.model
    bearing = [observe for observe in model.observations.values() if name in model.priors_behind(observe.dist)]
    observations = sum(draft.cells(observe.density.dims) or 0 for observe in bearing)
    return observations / (draft.cells(groups) or inf)
