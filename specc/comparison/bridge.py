"""The marginal likelihood by bridge sampling (Meng and Wong, 1996), with its error (Frühwirth-Schnatter, 2004).

The first half of each chain shapes a Normal distribution, and the second is bridged to it. A small model needs no more
than that, and no engine. A large or skewed one gets a better Normal from `bell.py`, and the rungs of `annealing.py`.
"""

from math import ceil, prod

import numpy as np
from numpy.random import Generator
from scipy import linalg, optimize, special

from specc.arrays import Array, chunks_of, quietly
from specc.comparison.annealing import Ladder
from specc.comparison.bell import Bell
from specc.comparison.coordinates import coordinates_of
from specc.comparison.quick_density import QuickDensity
from specc.errors import SpeccError
from specc.inference import one_thread
from specc.reference import Unconstrained
from specc.results import Posterior, ess_and_r_hat

LogEstimate = tuple[float, float]  # and its standard error

_GOAL = 0.025  # an error at which further work stops
_FEW_COORDINATES = 30
_MARGIN = 1.3  # on large models with exact answers, the misses were about a quarter larger than the formula's error
_GRADIENTS_A_DRAW = 60  # the most that the rungs may cost, which is about what the fit did
_SCOUTS, _SCOUTED_RUNGS = 24, 16
_GOOD_GAP = 0.5
_FEWEST_WALKERS, _MOST_WALKERS = 100, 800  # each way; fewer would not tell their own error


@quietly
def log_marginal_likelihood(posterior: Posterior, label: str, rng: Generator) -> LogEstimate:
    space = coordinates_of(posterior)
    u = posterior.compute(space.unconstrain)  # a draw that was rounded onto a bound has infinite coordinates
    early = u[:, : u.shape[1] // 2].reshape(-1, space.size)
    if not np.isfinite(u).all() or (early.std(0) == 0).any():
        raise SpeccError(f"{label} has no Bayes factor: some of its draws never move, or lie exactly on a bound.")
    found = (np.nan, np.inf)
    if space.size <= min(_FEW_COORDINATES, len(early) / 2):
        found = _in_one_span(space, early, u[:, u.shape[1] // 2 :], rng)
    if found[1] > _GOAL:
        try:
            density = QuickDensity(posterior, rng)
        except SpeccError:  # another backend may have fitted what the quick engines cannot
            if np.isnan(found[0]):
                raise
            return found
        with one_thread():
            estimate, error = _annealed(density, rng)
        if _MARGIN * error < found[1]:
            found = estimate, _MARGIN * error
    if np.isnan(found[0]):
        raise SpeccError(f"{label} has no Bayes factor: its posterior is too far from any bell shape to bridge.")
    return found


def _in_one_span(space: Unconstrained, early: Array, late: Array, rng: Generator) -> LogEstimate:
    count, size = early.shape
    mean, sd = early.mean(0), early.std(0)
    standard, shrinkage = (early - mean) / sd, (size / count) ** 2
    factor = np.linalg.cholesky((1 - shrinkage) * standard.T @ standard / count + shrinkage * np.eye(size))
    log_volume = np.log(sd * np.sqrt(2 * np.pi) * factor.diagonal()).sum()

    def log_ratios(z: Array) -> Array:
        points, log_jacobian = space.constrain(mean + sd * (z @ factor.T))
        joint = np.fmax(space.reference.log_density(points) + log_jacobian, -np.inf)
        return np.asarray(joint + (z**2).sum(1) / 2 + log_volume)

    own = log_ratios(linalg.solve_triangular(factor, ((late.reshape(-1, size) - mean) / sd).T, lower=True).T)
    return _bridged(own.reshape(len(late), -1), log_ratios(rng.standard_normal((2 * len(own), size))))


def _annealed(density: QuickDensity, rng: Generator) -> LogEstimate:
    chains, length, size = density.draws.shape
    if not np.isfinite(density.draws).all():
        return np.nan, np.inf
    early, late = density.draws[:, : length // 2].reshape(-1, size), density.draws[:, length // 2 :]
    bell = Bell(early, density.at(early)[1])
    ladder = Ladder(density, bell, rng)

    def both_ways(draws: Array, walkers: int, rungs: int) -> tuple[Array, Array]:
        each = min(ceil(walkers / chains), draws.shape[1])
        starts = bell.standardised(draws[:, np.arange(each) * draws.shape[1] // each].reshape(-1, size))
        chunks = [starts[chunk] for chunk in chunks_of(len(starts), size, 100_000)]  # which stay in the cache
        own = np.concatenate([ladder.walk(chunk, rungs, upwards=False) for chunk in chunks])
        other = np.concatenate([ladder.walk(rng.standard_normal(chunk.shape), rungs, upwards=True) for chunk in chunks])
        return own.reshape(chains, each), other

    available = prod(late.shape[:2])
    if (found := _bridged(*both_ways(late, available, 0)))[1] <= _GOAL:
        return found

    # The gap between the two ways is about the variance of a walker's sum, which falls as the rungs grow in number.
    ladder.tune(bell.standardised(early[:: ceil(len(early) / (2 * _SCOUTS))]))
    own, other = both_ways(late, _SCOUTS, _SCOUTED_RUNGS)
    possible = other[np.isfinite(other)]  # no rungs help a walker that starts where the density is 0
    gap = np.nan_to_num(np.median(own) - np.median(possible)) if len(possible) else 0
    steps = _GRADIENTS_A_DRAW * chains * length // (2 * ladder.leaps)  # each way
    wanted = _SCOUTED_RUNGS * np.clip(gap / _GOOD_GAP, 0.5, 1e6)
    rungs = max(1, min(ceil(wanted), steps // _FEWEST_WALKERS))
    return _bridged(*both_ways(late, min(steps // rungs, _MOST_WALKERS), rungs))


def _bridged(own: Array, other: Array) -> LogEstimate:
    """From log ratios of the joint density to the Normal's: at draws as [chain, draw], and at the Normal's own."""
    if not (np.isfinite(own).all() and np.isfinite(other).any()):
        return np.nan, np.inf
    effective = np.fmin(own.size, ess_and_r_hat(own)[0]) if own.shape[1] >= 8 else own.size
    own, odds = own.ravel(), np.log(effective / len(other))

    def terms(estimate: float) -> tuple[Array, Array]:
        """The logs of the optimal bridge's two sides, whose means are equal at the right estimate."""
        return special.log_expit(estimate - own - odds) + odds, special.log_expit(other + odds - estimate)

    def imbalance(estimate: float) -> float:
        left, right = (special.logsumexp(logs) - np.log(len(logs)) for logs in terms(estimate))
        return float(left - right)

    finite = np.concatenate([own, other[np.isfinite(other)]])
    estimate = optimize.brentq(imbalance, finite.min() - 50, finite.max() + 50, maxiter=2000)
    left, right = (np.exp(logs - logs.max()) for logs in terms(estimate))
    variance = left.var() / left.mean() ** 2 / effective + right.var() / right.mean() ** 2 / len(right)
    return float(estimate), float(np.sqrt(variance))
