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
from specc.means.estimates import MarginalMeans, cells, differences, estimates_of, pair_records
from specc.means.grid import GridAxis, read_axes, whole_dimension
from specc.means.groupings import read_groupings
from specc.means.scenario import Scenario
from specc.means.target import find_target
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
    paired = {_name(text): text for text in pairs}
    axes = read_axes(problem, target, _with_paired(by, paired))
    groupings = read_groupings(problem.spec, axes, typical, new)
    listed = e.without(target.dims, [*target.used.dims, *(axis.dim for axis in axes)])
    axes += [whole_dimension(problem, dim) for dim in listed]
    positions = [at for at, axis in enumerate(axes) if axis.name in paired]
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
    )
    return means, [*caveats(scenario), *noisy_nodes(noise), *ruled_by_extremes(averages)]


def _name(text: str) -> str:
    return text.partition("=")[0].strip()


def _with_paired(by: Sequence[str], paired: dict[str, str]) -> list[str]:
    """`--pairs` sets its column too, and may list values if `--by` lists none."""
    texts = [paired.get(text.strip(), text) for text in by]
    return texts + [
        text for name, text in paired.items() if text not in texts and ("=" in text or name not in map(_name, by))
    ]


def _check_size(target: Averaged, axes: Sequence[GridAxis], paired: Sequence[int]) -> None:
    sizes = [len(axis.values) for axis in axes]
    means = prod(sizes) * sum(len(part.labels) or 1 for part in target.parts)
    pairs = sum(means // sizes[at] * comb(sizes[at], 2) for at in paired)
    for count, what in ((means, "means"), (pairs, "pairs")):
        if count > limits.MEANS:
            grid = " × ".join(f"{size:,} {axis.name}" for size, axis in zip(sizes, axes, strict=True))
            raise SpeccError(
                f"this asks for {count:,} {what} ({grid or target.name}), and the limit is {limits.MEANS:,}. "
                "Leave a column out, or choose some of its values, as in --by x=1,2,3."
            )
    for at in paired:
        if sizes[at] < 2:
            raise SpeccError(f"--pairs needs two levels of '{axes[at].name}', and there is only {axes[at].labels[0]}.")


def _estimands(averages: Averages, paired: Sequence[int]) -> Array:
    """All that is reported, as [draw, number]."""
    pairs = [difference for draws in averages for at in paired for _, _, difference in differences(draws, at)]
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
