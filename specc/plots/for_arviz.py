"""A fit with all that ArviZ's figures and checks read: draws of the prior, its density, and simulated outcomes.

The functions that make a group add a sentence to `warnings` for each thing that they leave out.
"""

from collections.abc import Iterator
from dataclasses import fields
from importlib.metadata import PackageNotFoundError, version
from math import prod
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator

from specc import limits
from specc.arrays import Array, Points, pooled_chains, rows_of
from specc.errors import SpeccError
from specc.ir import Model, Observe, Prior
from specc.ir.expr import Dims, Stage
from specc.plots.checks.outcomes import outcome_of
from specc.problem import Problem
from specc.reference import Named, Pointwise, Reference, draw_prior, simulate_outcomes
from specc.results import Posterior
from specc.results.log_prior import density_dims, log_prior
from specc.results.saved import as_tree
from specc.seeds import stream
from specc.words import some_of

_SAMPLE = ("chain", "draw")


class _InMemory(Posterior):
    """Memory may hold more than a saved file does, and ArviZ cannot compute a value when it needs it."""

    def is_storable(self, dims: Dims) -> bool:
        return prod(self.shape + self.problem.dataset.shape(dims)) <= limits.ARRAY_CELLS


def to_arviz(fitted: Posterior, seed: int) -> tuple[Any, list[str]]:
    """Also returns warnings. The result lacks the attributes of a saved fit, so that it is never taken for one."""
    posterior = _InMemory(**{each.name: getattr(fitted, each.name) for each in fields(fitted)})
    groups = {name: child.to_dataset() for name, child in as_tree(posterior).children.items()}
    for name in groups.keys() - {"log_likelihood"}:  # these hold the fit's own arrays
        groups[name] = groups[name].copy(deep=True)
    warnings = list(_too_large(posterior.problem.model, groups))
    groups["prior"] = _prior(posterior, groups["posterior"], stream(seed, "prior"), warnings)
    groups["log_prior"] = _log_prior(posterior, groups["posterior"])
    if "observed_data" in groups:
        groups |= _predictive(posterior, groups["observed_data"], stream(seed, "predictive"), warnings)
    return _as_installed({name: group for name, group in groups.items() if group.data_vars}), warnings


def _as_installed(groups: dict[str, Any]) -> Any:
    try:
        is_old = version("arviz").startswith("0.")
    except PackageNotFoundError:  # arviz-stats and arviz-plots can be installed alone, and take a tree
        is_old = False
    if not is_old:
        return xr.DataTree.from_dict(groups)
    import arviz

    return arviz.InferenceData(**groups)


def _too_large(model: Model, groups: dict[str, xr.Dataset]) -> Iterator[str]:
    size = f"more than {limits.ARRAY_CELLS:,} numbers"
    if names := [name for name in model.latents | model.reports if name not in groups["posterior"]]:
        yield f"posterior and prior lack {_listed(names)}: the draws of each would be {size}."
    if model.observations and "log_likelihood" not in groups:
        yield f"log_likelihood is left out, as it would be {size}. specc.compare does not need it."


def _kept_draws(posterior: Posterior, cells: int, group: str, warnings: list[str]) -> Array:
    """Positions along `draw`, evenly spaced, and few enough for a group that has so many cells in each."""
    chains, draws = posterior.shape
    count = min(draws, limits.ARRAY_CELLS // max(1, chains * cells))
    if count < draws:
        outcome = f"has only {count:,} of each chain's {draws:,} draws" if count else "is left out"
        warnings.append(f"{group} {outcome}, as it would be more than {limits.ARRAY_CELLS:,} numbers.")
    return np.arange(count) * draws // max(1, count)


def _prior(posterior: Posterior, like: xr.Dataset, rng: Generator, warnings: list[str]) -> xr.Dataset:
    """The parameters, latents and reports of `like`, which is the posterior group."""
    problem, model = posterior.problem, posterior.problem.model
    refs = {name: named.ref for name, named in (model.priors | model.reports).items()}
    kept = _kept_draws(posterior, sum(problem.dataset.cells(ref.dims) for ref in refs.values()), "prior", warnings)
    if not kept.size:
        return xr.Dataset()
    shape, wanted = (posterior.shape[0], kept.size), [name for name in refs if name in like]
    reference, points, undrawn = _draw_priors(problem, prod(shape), rng)
    for cause, reason in undrawn.items():
        if lost := [name for name in wanted if cause in model.priors_behind(refs[name])]:
            warnings.append(f"prior lacks {_listed(lost)}: {reason}")
            wanted = [name for name in wanted if name not in lost]
    group = like.isel(draw=kept)[wanted]
    for name in wanted:
        values = points[name] if name in points else reference.evaluate(refs[name], points)
        # If no prior has draws, a report of data alone comes as a batch of one.
        group[name] = like[name].dims, np.resize(values, group[name].shape)
    return group


def _draw_priors(problem: Problem, count: int, rng: Generator) -> tuple[Reference, Points, dict[str, str]]:
    """Joint draws, less the priors that have none and all that depend on those. Also why each of the first has none."""
    model, undrawn = problem.observing([]).model, dict[str, str]()
    for name, prior in model.priors.items():
        if not prior.dist.proper:
            undrawn[name] = f"'{name}' has a {prior.dist.core.family} prior, which has no draws."
            # It is not normalised, so the room between its bounds reweights the parameters that set them.
            for bound in sorted(model.priors_behind(prior.dist) & model.priors.keys()):
                undrawn.setdefault(bound, f"'{bound}' sets a bound of '{name}', whose prior is not normalised.")
    while True:
        drawable = [
            statement
            for statement in model.statements
            if not isinstance(statement, Prior) or model.priors_behind(statement.ref).isdisjoint(undrawn)
        ]
        reference = problem.with_statements(drawable).reference
        try:
            return reference, draw_prior(reference, count, rng), undrawn
        except SpeccError as refusal:
            priors = reference.model.priors
            failed = [name for name, prior in priors.items() if prior.span == refusal.span]
            undrawn |= dict.fromkeys(failed or priors, refusal.message)


def _log_prior(posterior: Posterior, like: xr.Dataset) -> xr.Dataset:
    model, variables = posterior.problem.model, {}
    for name, values in log_prior(posterior).items():
        dims = density_dims(model.parameters[name]) if values.ndim > len(_SAMPLE) else ()
        variables[name] = (*_SAMPLE, *dims), values
    return xr.Dataset(variables, {axis: like[axis] for dims, _ in variables.values() for axis in dims})


def _predictive(
    posterior: Posterior, observed: xr.Dataset, rng: Generator, warnings: list[str]
) -> dict[str, xr.Dataset]:
    """Simulated outcomes, and the real ones to set beside them: both with the same names, cells and coding."""
    problem, keys = posterior.problem, iter(observed.data_vars)
    names = {name: [str(next(keys)) for _ in each.outcomes] for name, each in problem.model.observations.items()}
    observations = []
    for name, observe in problem.model.observations.items():
        if not observe.dist.proper:
            warnings.append(f"posterior_predictive lacks '{name}': {observe.dist.core.family} cannot be simulated.")
        elif not problem.reference.used(observe).any():
            warnings.append(f"posterior_predictive lacks '{name}': all its cells are missing or masked.")
        else:
            observations.append(observe)
    cells = sum(problem.dataset.cells(each.dims) * len(each.outcomes) for each in observations)
    kept = _kept_draws(posterior, cells, "posterior_predictive", warnings)
    if not (observations and kept.size):
        return {}
    points = pooled_chains(rows_of(posterior.values | posterior.latents, (slice(None), kept)))
    chains = np.arange(posterior.shape[0])
    real, simulated = xr.Dataset(), xr.Dataset(coords={"chain": chains, "draw": kept})
    for observe in observations:
        if observe.dist.family == "Censored" and any(x.stage is Stage.PARAMETER for x in observe.dist.args[1:]):
            warnings.append(
                f"a bound that censors '{observe.name}' depends on parameters. The simulated values stop at it, but "
                "those in observed_data do not."
            )
        parts = _real_and_simulated(problem, observe, points, rng)
        index = _cell_index(problem, observe, observed[names[observe.name]], names[observe.name])
        for name, part in zip(names[observe.name], parts, strict=True):
            real[name] = index.copy(data=part[0, index.to_numpy()])
            draws = part[1:, index.to_numpy()].reshape(chains.size, kept.size, *index.shape)
            simulated[name] = xr.DataArray(draws, index.coords, (*_SAMPLE, *index.dims))
    return {"observed_data": real, "posterior_predictive": simulated}


def _real_and_simulated(problem: Problem, observe: Observe, points: Points, rng: Generator) -> list[Array]:
    """Each outcome as [data set, used cell], the real data first, with censored values and angles made comparable."""
    drawn = simulate_outcomes(problem.observing([observe]).reference, points, rng)[observe.name]
    outcome = outcome_of(problem, observe, drawn)
    values = outcome.values
    # ArviZ tells counts and categories from measurements by their type.
    if outcome.whole and np.abs(values).max() < 2**63 and (values == np.round(values)).all():
        values = values.astype(np.int64)
    return [values] if outcome.times is None else [outcome.times, values]


def _cell_index(problem: Problem, observe: Observe, observed: xr.Dataset, names: list[str]) -> xr.DataArray:
    """Each cell's position among the used ones, laid out and labelled as ArviZ is to see the outcome.

    Missing and masked cells are no observations. If there are any, the others get one axis, as in the log likelihood.
    """
    axes: dict[str, Any] = {}
    for name, outcome in zip(names, observe.outcomes, strict=True):
        axes |= zip(outcome.dims, observed[name].dims, strict=True)
    used = problem.reference.used(observe, observe.dims)
    positions = (np.cumsum(used) - 1).reshape(used.shape)
    if used.all():
        return xr.DataArray(positions, observed.coords, [axes[dim] for dim in observe.dims])
    dims, event = observe.density.dims, observe.dist.event_dims
    cells = np.flatnonzero(problem.reference.used(observe))
    positions = Named(observe.dims, positions).on(dims + event).reshape(-1, *problem.dataset.shape(event))[cells]
    labels = Pointwise(positions, dims, cells, ()).labels(problem.dataset)
    coordinates = {f"{observe.name}.cell": np.array(labels)} | {axes[d]: observed[axes[d]].to_numpy() for d in event}
    return xr.DataArray(positions, coordinates, list(coordinates))


def _listed(names: list[str]) -> str:
    return some_of(names, 12, repr)
