"""Which parameters are the own effects of subjects, items and the like, and which describe the population."""

from specc.ir.expr import Call, Expr, base, looked_up
from specc.ir.model import Model, Prior, term_roots


def group_effects(model: Model) -> dict[str, list[str]]:
    """For each grouping, the parameters and latents that hold a value for each of its members.

    A grouping is a dimension of rows or of a factor's levels whose members come from a population: the prior of a
    parameter along it reads another that all members share, as in `u[subject] ~ Normal(0, tau)`, or the spec
    multiplies a standard one by such, as in `tau * z[subject]`.
    """
    pointed_at = {column.ref.type.dim for column in model.columns.values()}
    possible = {name for name, dim in model.dims.items() if dim.origin != "dim" or name in pointed_at}
    candidates = {
        name: [dim for dim in prior.ref.dims if dim in possible and _has_population(model, prior, dim)]
        for name, prior in model.priors.items()
    }
    plain = {dims[0] for dims in candidates.values() if len(dims) == 1}
    believed = {dim for name in top_level_priors(model) for dim in model.priors[name].ref.dims}

    def likeliest(prior: Prior, dims: list[str]) -> str:
        """In `u[subject, load] ~ Normal(m[load], tau)`, the subjects are a sample and the conditions are not."""
        return min(
            dims, key=lambda d: (model.dim(d).labels is not None, d in prior.dist.dims, d not in plain, d in believed)
        )

    groupings = {likeliest(model.priors[name], dims) for name, dims in candidates.items() if dims}
    return {
        dim: [name for name, prior in model.priors.items() if dim in prior.ref.dims]
        for dim in model.dims
        if dim in groupings
    }


def top_level_priors(model: Model) -> list[str]:
    """The parameters whose priors state a belief. The others' describe a population, whose shape is estimated."""
    return [
        name
        for name, prior in model.parameters.items()
        if model.names_behind(prior.dist).isdisjoint(model.priors)
        and not any(_has_population(model, prior, dim) for dim in prior.ref.dims)
    ]


def _has_population(model: Model, prior: Prior, dim: str) -> bool:
    if dim in map(base, prior.dist.event_dims):
        return False
    return _reads_shared(model, prior.dist, dim) or _is_rescaled(model, prior, dim)


def _reads_shared(model: Model, expr: Expr, dim: str) -> bool:
    read = model.names_behind(expr) & model.parameters.keys()
    return any(dim not in model.parameters[name].ref.dims for name in read)


def _is_rescaled(model: Model, prior: Prior, dim: str) -> bool:
    """Non-centred by hand: a symmetric prior, times a shared parameter."""
    symmetric = prior.dist.traits.symmetric
    if symmetric is None or model.dim(dim).labels is not None:
        return False
    roots = [root for term in model.stochastics for root in term_roots(term)]
    products = (node for node in model.walk_through(*roots) if isinstance(node, Call) and node.op == "mul")
    return any(
        looked_up(own) == prior.ref and _reads_shared(model, scale, dim)
        for product in products
        for own, scale in (product.args, product.args[::-1])
    )
