"""`specc means` from start to end."""

from collections.abc import Sequence
from math import comb, prod

import numpy as np

from specc import limits
from specc.arrays import Array, pooled_chains, quietly
from specc.errors import SpeccError, check_interval_mass
from specc.ir import expr as e
from specc.means.averaged import Averaged
from specc.means.averaging import Averager, Averages
from specc.means.caveats import caveats, noisy_nodes, ruled_by_extremes
from specc.means.description import describe
from specc.means.estimates import MarginalMeans, cells, estimates_of
from specc.means.grid import GridAxis, read_axes, whole_dimension
from specc.means.groupings import read_groupings
from specc.means.pairs import Contrast, contrasts, differences, pair_records, with_paired
from specc.means.scenario import Scenario
from specc.means.target import find_target, way_to_mean_rating
from specc.results import Posterior
from specc.seeds import seed_or_new


@quietly
def marginal_means(
    posterior: Posterior,
    by: Sequence[str],
    of: str | None,
    pairs: Sequence[str],
    typical: Sequence[str],
    new: Sequence[str],
    interval: float,
    seed: int | None,
) -> tuple[MarginalMeans, list[str]]:
    """Also returns warnings."""
    check_interval_mass(interval)
    problem, seed = posterior.problem, seed_or_new(seed)
    target = find_target(problem, of)
    by = with_paired(by, pairs)
    axes = read_axes(problem, target, by)
    groupings = read_groupings(problem.spec, axes, typical, new)
    listed = e.without(target.dims, [*target.used.dims, *(axis.dim for axis in axes)])
    axes += [whole_dimension(problem, dim) for dim in listed]
    positions = contrasts(by, pairs, axes)
    _check_size(target, axes, positions)

    scenario = Scenario(problem, target, axes, groupings)
    latents = posterior.latents if problem.model.latents.keys() & problem.model.priors_behind(*target.roots) else {}
    averager = Averager(scenario, pooled_chains(posterior.values | latents), seed)
    noise = averager.choose_nodes(lambda averages: _estimands(averages, positions))
    averages = averager.averages(averager.affordable_draws())
    _require_numbers(target, axes, averages)

    by_part = list(zip(target.parts, averages, strict=True))
    means = MarginalMeans(
        axes,
        target.parts,
        [estimates_of(draws, interval) for draws in averages],
        [pair for at in positions for part, draws in by_part for pair in pair_records(axes, at, part, draws, interval)],
        describe(scenario, averager.weights, len(averages[0]), prod(posterior.shape)),
        interval,
        seed,
        way_to_mean_rating(problem, target),
    )
    return means, [*caveats(scenario), *noisy_nodes(noise), *ruled_by_extremes(averages)]


def _check_size(target: Averaged, axes: Sequence[GridAxis], paired: Sequence[Contrast]) -> None:
    sizes = [len(axis.values) for axis in axes]
    means = prod(sizes) * sum(len(part.labels) or 1 for part in target.parts)
    pairs = sum(means // prod(sizes[at] for at in each) * prod(comb(sizes[at], 2) for at in each) for each in paired)
    for count, what in ((means, "means"), (pairs, "pairs")):
        if count > limits.MEANS:
            grid = " × ".join(f"{size:,} {axis.name}" for size, axis in zip(sizes, axes, strict=True))
            raise SpeccError(
                f"this asks for {count:,} {what} ({grid or target.name}), and the limit is {limits.MEANS:,}. "
                "Leave a column out, or choose some of its values, as in --by x=1,2,3."
            )


def _estimands(averages: Averages, paired: Sequence[Contrast]) -> Array:
    """All that is reported, as [draw, number]."""
    pairs = [difference for draws in averages for each in paired for _, difference in differences(draws, each)]
    return np.hstack([draws.reshape(len(draws), -1) for draws in (*averages, *pairs)])


def _require_numbers(target: Averaged, axes: Sequence[GridAxis], averages: Averages) -> None:
    for part, draws in zip(target.parts, averages, strict=True):
        shares = 1 - np.isfinite(draws).reshape(len(draws), -1).mean(0)
        for at, share in zip(cells(axes, part), shares, strict=True):
            if share:
                place = " at " * bool(at) + ", ".join(f"{name} = {label}" for name, label in at.items())
                raise SpeccError(
                    f"{part.quantity} has no finite value{place}, in {max(share, 0.01):.0%} of the draws. "
                    "A value that is set may be one that the model cannot take, or may bring in a missing predictor. "
                    "Choose values as in --by x=1,2,3.",
                    target.span,
                )
