"""A posterior that lies where its prior said it would not. The estimate is then a compromise that neither supports."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from specc.arrays import Array, rows_of
from specc.ir import Prior, figure, support
from specc.ir import expr as e
from specc.results.diagnostics.sample import Sample
from specc.words import some_of

_RARE = 3e-5  # a tail's probability, as at 4 SDs of a Normal, shared among a parameter's elements
_EXAMINED = 200  # elements of one parameter
_REPLICATES = 4
_THINNER = 3.0  # in log density, than at any draw of the prior. Without a tail to go by, twice that.
_PRESSED = 0.02  # the prior's share between a posterior and a bound that it may be pressing against
_PUSH = 8.0  # the log density that lifting the bound would gain, as at 4 SDs
_BEYOND = np.array([0, 5, 20, 100, 1000])  # times the posterior's distance from the bound
_CURE = "Check the data's unit and coding; if they are right, widen or move the prior."


def outside_priors(sample: Sample) -> Iterator[str]:
    for prior in sample.model.parameters.values():
        if prior.dist.proper and (text := _in_a_tail(sample, prior) or _against_a_bound(sample, prior)):
            yield f"{prior.span}: {text} {_CURE}"


def _in_a_tail(sample: Sample, prior: Prior) -> str | None:
    """Rare is not enough: 0.001 is rare under HalfNormal(100), and as likely as any value."""
    dims = prior.density.dims
    everywhere = sample.at_cells(prior, np.ones(sample.problem.dataset.shape(dims), bool))
    heights = np.median(everywhere.log_density(), axis=0)
    lowest = np.sort(np.argsort(heights)[:_EXAMINED])
    cells = sample.at_cells(prior, np.isin(np.arange(len(heights)), lowest).reshape(sample.problem.dataset.shape(dims)))
    own = np.fmin.reduce(list(cells.replicated_log_densities(_REPLICATES)), axis=(0, 1))
    if cells.has_tails:
        rare = np.median(np.minimum(*cells.log_tails()), axis=0) < np.log(_RARE / len(heights))
        far = rare & (heights[lowest] < own - _THINNER)
    else:
        far = heights[lowest] < own - 2 * _THINNER - np.log(len(heights))
    if not far.any():
        return None
    found = lowest[far][np.argsort(heights[lowest][far])]
    names = sample.problem.element_names(prior.ref.name, dims)
    if prior.dist.event_dims:
        listed = some_of([names[at] for at in found], 3)
    else:
        values = np.median(everywhere.values[0].reshape(everywhere.shape), axis=0)
        listed = some_of([f"{names[at]} (near {values[at]:.3g})" for at in found], 3)
    return f"the posterior of {listed} lies far outside its prior, so the prior distorts the estimates."


def _against_a_bound(sample: Sample, prior: Prior) -> str | None:
    """Only where the rest of the model would be much better off beyond it."""
    chosen = prior.dist.family in ("Uniform", "Truncated") and not prior.ordered  # by the user, not by the family
    if not chosen or sample.model.reads_latent(prior.dist):
        return None
    dims = prior.density.dims
    cells = sample.at_cells(prior, np.ones(sample.problem.dataset.shape(dims), bool))
    for side, end, shares in zip(("lower", "upper"), support(prior.dist), cells.log_tails(), strict=True):
        cell = int(np.median(shares, axis=0).argmin())
        if np.median(shares[:, cell]) > np.log(_PRESSED):
            continue
        bounds = cells.of(end).reshape(cells.shape)[:, cell]
        distance = np.mean(bounds - cells.values[0].reshape(cells.shape)[:, cell])
        if np.isfinite(distance) and _gain(sample, prior, cell, bounds[0] + distance * _BEYOND) > _PUSH:
            element = sample.problem.element_names(prior.ref.name, dims)[cell]
            return (
                f"the posterior of {element} is pressed against its prior's {side} bound, {figure(bounds[0])}, and "
                "the data ask for a value beyond it. The estimate shows the bound, not the data."
            )
    return None


def _gain(sample: Sample, prior: Prior, cell: int, values: Array) -> float:
    """Over the first of the values, if the parameter had no prior."""
    flat = replace(prior, dist=e.Dist("Flat", ()))
    freed = sample.problem.with_statements([flat if s is prior else s for s in sample.model.statements])
    points = rows_of(sample.points, np.zeros(len(values), int))
    moved = np.array(points[prior.ref.name], order="C")
    moved.reshape(len(values), -1)[:, cell] = values
    heights = freed.reference.log_density(points | {prior.ref.name: moved})
    return float(heights.max() - heights[0]) if np.isfinite(heights[0]) else 0.0
