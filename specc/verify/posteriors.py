"""Whether two samplers drew from the same posterior."""

from statistics import NormalDist

import numpy as np
from arviz_stats.base import array_stats

from specc.arrays import Array, Points, varies
from specc.problem import Problem

_FALSE_ALARMS = 1e-4  # the chance that two right samplers are told apart, over all comparisons together
_SHARES = (0.1, 0.5, 0.9)
_LEAST_ESS = 50


def posterior_difference(problem: Problem, one: Points, other: Points, pairs: int = 1) -> str | None:
    """Compares the shares of draws below pooled quantiles, whose errors, unlike a mean's, survive heavy tails.

    `pairs` is how many such comparisons the caller makes.
    """
    parameters = problem.model.parameters
    names = np.array([x for name, prior in parameters.items() for x in problem.element_names(name, prior.ref.dims)])
    both = [np.concatenate([x[n].reshape(*x[n].shape[:2], -1) for n in parameters], axis=2) for x in (one, other)]
    pooled = np.concatenate(both).reshape(-1, len(names))
    moved = varies(pooled)
    if not moved.any():
        return "the samplers did not move."
    names, cuts = names[moved], np.quantile(pooled[:, moved], _SHARES, axis=0)
    both = [np.moveaxis(draws[..., moved], 2, 0) for draws in both]
    threshold = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (2 * pairs * cuts.size))
    for share, cut in zip(_SHARES, cuts, strict=True):
        (first, first_ess), (second, second_ess) = (_share_below(draws, cut) for draws in both)
        errors = np.abs(first - second) / np.sqrt(share * (1 - share) * (1 / first_ess + 1 / second_ess))
        if errors[worst := errors.argmax()] > threshold:
            return (
                f"the posteriors differ: {names[worst]} is below {cut[worst]:.4g} in {first[worst]:.1%} of the draws "
                f"against {second[worst]:.1%}, which is {errors[worst]:.1f} Monte Carlo errors apart."
            )
        if (ess := np.minimum(first_ess, second_ess)).min() < _LEAST_ESS:
            return (
                f"the draws of {names[ess.argmin()]} are worth {ess.min():.0f} independent ones, too few to compare. "
                "'specc fit' says what may help."
            )
    return None


def _share_below(draws: Array, cut: Array) -> tuple[Array, Array]:
    below = (draws < cut[:, None, None]).astype(float)
    return below.mean(axis=(1, 2)), array_stats.ess(below, method="mean")
