"""Whether the contenders fit one model: by their log densities beforehand, and by their posteriors afterwards."""

import numpy as np
from arviz_stats.base import array_stats

from benchmarks.contenders import Draws, Job
from benchmarks.results import Result
from specc.frontend import load_spec
from specc.inference import find_starts
from specc.problem import bind

DENSITY_TOLERANCE = 1e-9
MOST_STANDARD_ERRORS = 5  # a whole run makes some thousand comparisons


def density_error(job: Job) -> float:
    """The relative error against specc's reference at random points, up to the constant that Stan's `~` drops."""
    reference = bind(load_spec(job.workload.spec), job.files, None).reference
    starts = find_starts(reference, 4, np.random.default_rng(1))
    expected = reference.log_density(starts)
    points = [{name: np.asarray(values[at]) for name, values in starts.items()} for at in range(len(expected))]
    hierarchies = job.workload.hierarchies
    for point in points:
        for name, (mean, scale) in hierarchies.items():
            point[f"{name}_offset"] = (point[name] - (point[mean] if mean else 0)) / point[scale]
    got, sampled = job.module.log_density(job, points)
    for name, (_, scale) in hierarchies.items():
        if f"{name}_offset" in sampled:
            expected = expected + [np.log(np.broadcast_to(point[scale], point[name].shape)).sum() for point in points]
    return float(np.ptp(got - expected) / np.abs(expected).max())


def describe(job: Job, draws: Draws) -> dict[str, object]:
    """Over the spec's continuous parameters, by the same code for every contender."""
    if not draws:
        return {}
    names = load_spec(job.workload.spec).model.parameters
    columns = np.concatenate([draws[name].reshape(*draws[name].shape[:2], -1) for name in names], axis=2)
    columns = np.moveaxis(columns, 2, 0)
    # A correlation matrix has a constant diagonal.
    columns = columns[np.ptp(columns, axis=(1, 2)) > 1e-12]
    mixing = {
        "ess": array_stats.ess(columns, method="bulk").min(),
        "r_hat": array_stats.rhat(columns).max() if job.workload.chains > 1 else 0,
    }
    if len(job.workload.contenders) == 1:
        return mixing
    mean, sd = columns.mean(axis=(1, 2)), columns.std(axis=(1, 2))
    # ArviZ's own error of an SD takes the mean's ESS, which is several times too large for antithetic chains.
    sd_error = array_stats.mcse((columns - mean[:, None, None]) ** 2, method="mean") / (2 * sd)
    moments = [mean, array_stats.mcse(columns, method="mean"), sd, sd_error]
    return mixing | {"moments": np.array(moments).tolist()}


def distance(one: Result, other: Result) -> float | None:
    """The largest difference in any mean or SD, in Monte Carlo standard errors, with each side's seeds pooled."""
    if not all(result.runs and result.runs[0].moments for result in (one, other)):
        return None
    a, b = (np.array([run.moments for run in result.runs]) for result in (one, other))
    variance = sum((side[:, 1::2] ** 2).sum(axis=0) / len(side) ** 2 for side in (a, b))
    return float(np.max(np.abs(a[:, ::2].mean(axis=0) - b[:, ::2].mean(axis=0)) / np.sqrt(variance)))
