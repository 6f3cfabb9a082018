"""Sample a standardised copy of a parameter. The law's adjustment is the log Jacobian of the rescaling.

Before: `u[subject] ~ Normal(mu, tau)`        After: `u_z[subject] ~ Normal(0, 1)` and `u = mu + tau * u_z`
"""

from collections.abc import Callable
from dataclasses import dataclass

from specc.ir import Model, Prior, Require, model_ranges, reduce_all
from specc.ir import expr as e
from specc.lower.draft import Draft

_ZERO, _ONE = e.Const(0), e.Const(1)
_NORMAL = e.Dist("Normal", (_ZERO, _ONE))


@dataclass(frozen=True)
class Standardised:
    dist: e.Dist
    forward: Callable[[e.Expr], e.Expr]
    inverse: e.Expr  # like `log_jacobian`, in the source model's names
    log_jacobian: e.Expr


def scale_of(prior: Prior) -> e.Expr | None:
    """The scale of a prior that has a location and a scale."""
    dist = prior.dist
    if dist.family in ("MvNormal", "LogNormal") or dist.traits.symmetric:
        return dist.args[1] if dist.family == "MvNormal" else dist.args[-1]
    return None


def _can_rescale(model: Model, prior: Prior) -> bool:
    return not prior.ordered and not model.reads_latent(prior.dist)


def open_choices(model: Model) -> list[Prior]:
    """Group-level parameters, with an estimated scale, whose coordinates the spec leaves to the compiler."""
    ranges = model_ranges(model)
    return [
        prior
        for prior in model.parameters.values()
        if prior.coordinates is None
        and prior.ref.dims
        and (scale := scale_of(prior)) is not None
        and scale.stage is e.Stage.PARAMETER
        and ranges(scale).positive
        and _can_rescale(model, prior)
    ]


def noncentred(draft: Draft, prior: Prior, factors: dict[str, e.Expr]) -> Standardised | None:
    name = prior.ref.name
    wanted = prior.coordinates == "noncentered"
    if draft.optimize and any(choice.ref.name == name for choice in open_choices(draft.model)):
        wanted, reason = draft.plan.noncentre.get(name, (True, "without a pilot run, non-centred is the safer guess"))
        draft.note("non-centre", wanted, f"{name}: {reason}")
    if not (wanted and _can_rescale(draft.model, prior)):
        return None
    if prior.dist.family != "MvNormalCov":
        _require_positive(draft, name, scale_of(prior) or prior.dist.args[-1])
    return _multivariate(prior, factors, draft if draft.readable else None) if prior.dist.event_dims else _scalar(prior)


def standardised(prior: Prior) -> e.Expr:
    """The parameter in units of its prior, in the source model's names."""
    return (_multivariate(prior, {}) if prior.dist.event_dims else _scalar(prior)).inverse


def _require_positive(draft: Draft, name: str, scale: e.Expr) -> None:
    if scale.stage is e.Stage.PARAMETER and not draft.ranges(scale).positive:
        condition, message = reduce_all("min", scale) > 0, f"the scale of {name} must be positive"
        draft.requirements.append(Require(draft.fresh(f"{name}_valid"), condition, message, draft.span))


def _scalar(prior: Prior) -> Standardised:
    x, family, args = prior.ref, prior.dist.family, prior.dist.args
    scale = 1 / args[0] if family == "Exponential" else args[-1]
    log_scale = e.expand(e.call("log", scale), x.dims)
    if len(args) == 1:
        return Standardised(e.Dist(family, (_ONE,)), lambda z: scale * z, x / scale, log_scale)
    location = args[-2]
    if family == "LogNormal":
        log_x = e.call("log", x)
        inverse = (log_x - location) / scale
        return Standardised(_NORMAL, lambda z: e.call("exp", location + scale * z), inverse, log_scale + log_x)
    standard = e.Dist(family, (*args[:-2], _ZERO, _ONE))
    return Standardised(standard, lambda z: location + scale * z, (x - location) / scale, log_scale)


def _multivariate(prior: Prior, factors: dict[str, e.Expr], naming: Draft | None = None) -> Standardised:
    """With `naming`, the covariance's Cholesky factor gets a name there, as people write it."""
    x, (dim,), (mean, *_, matrix) = prior.ref, prior.dist.event_dims, prior.dist.args
    scale = scale_of(prior) or _ONE
    source = e.Along("cholesky", (matrix,), dim)
    factor = factors.get(matrix.name, source) if isinstance(matrix, e.Ref) else source

    def forward(z: e.Expr) -> e.Expr:
        pair, white = (dim, e.twin(dim)), e.take(z, {dim: e.Position(e.twin(dim))})
        if naming and set((scale * factor).dims) == set(pair):
            return mean + e.total(white * naming.define(f"{x.name}_cholesky", scale * factor, pair), pair[1:])
        return mean + scale * e.total(white * factor, pair[1:])

    diagonal = e.take(source, {e.twin(dim): e.Position(dim)})
    inverse = e.Along("solve_lower", (source, (x - mean) / scale), dim)
    return Standardised(_NORMAL, forward, inverse, e.expand(e.call("log", scale * diagonal), x.dims))
