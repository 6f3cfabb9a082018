"""The Bayes factor as the prior's density at the null over the posterior's (Dickey, 1971).

Through each draw runs a line on which the tested coordinate varies. The joint density at the null, over its integral
along the line, is the conditional density there, and its mean over the draws is the posterior's.

The line is slanted: every other coordinate follows the tested one by its posterior regression. That shear has a
Jacobian of 1, so any slant is right. This one makes each conditional nearly as wide as the marginal, so every draw
has something to say about a null in the tail, even where a slope is tied to the mean of the subjects' slopes.
"""

from collections.abc import Sequence

import numpy as np
from arviz_stats.base import array_stats
from numpy.random import Generator
from scipy import special, stats

from specc.arrays import Array, chunks_of, pooled_chains, quietly, rows_of, spaced
from specc.comparison import Bell, LogEstimate, QuickDensity
from specc.errors import SpeccError
from specc.evidence.nulls import Null, at_nulls
from specc.inference import one_thread
from specc.results import Posterior

_NODES = 13  # on a line
_LATTICE_NODES, _LATTICE_STEP = 47, 18  # for several nulls; these two spread the nodes evenly over a plane
_NODE_SCALE = 0.8  # of the logistic distribution whose quantiles they are, in posterior SDs
_HEAVY_TAIL = 0.5  # a Pareto shape above which the terms' variance does not tell the error of their mean
_EVEN = 20  # terms that never pass so many times their mean have no tail to speak of
_PROBES = 20


@quietly
def log_density_ratio(posterior: Posterior, nulls: Sequence[Null], rng: Generator) -> LogEstimate | None:
    """None if the draws cannot tell, as when the null lies far beyond them all."""
    try:
        density = QuickDensity(posterior, rng, unmixed=True)
    except SpeccError:  # the quick engines cannot run this model, and a bridge may need none
        return None
    located = _locate(posterior, density, nulls)
    if located is None or not np.isfinite(density.draws).all():
        return None
    columns, place, log_jacobian = located
    halves = np.array_split(density.draws, 2, axis=1)
    with one_thread():
        # Each half of the chains gets the slant that the other half suggests.
        parts = [_conditionals(density, own, other, columns, place) for own, other in (halves, halves[::-1])]
    logs = np.hstack(parts)
    if not np.isfinite(logs.max()):
        return None
    terms = np.exp(logs - logs.max())
    effective = np.fmin(terms.size, array_stats.ess(terms, method="mean"))
    if terms.mean() < 1 / _EVEN and not array_stats.pareto_khat(terms, r_eff=1, tail="right") < _HEAVY_TAIL:
        return None
    log_posterior = logs.max() + np.log(terms.mean()) + log_jacobian
    error = terms.std() / terms.mean() / np.sqrt(effective)
    return float(sum(null.log_prior for null in nulls) - log_posterior), float(error)


def _locate(posterior: Posterior, density: QuickDensity, nulls: Sequence[Null]) -> tuple[Array, Array, float] | None:
    """The engine's coordinates that are tested, their values at the null, and the log Jacobian of their transforms."""
    draws = spaced(pooled_chains(posterior.values), _PROBES)
    positions = density.positions(at_nulls(draws, nulls))
    inside = np.flatnonzero(np.isfinite(positions).all(1))  # another parameter's bound may read a tested one
    if len(inside) < 2:
        return None
    moved = np.ptp(density.positions(rows_of(draws, inside)), axis=0) > 0
    columns = np.flatnonzero(moved & (np.ptp(positions[inside], axis=0) == 0))
    if len(columns) != len(nulls):
        return None
    point, slopes = rows_of(draws, inside[:1]), []
    for null in nulls:
        step = 1e-4 * min(null.room, null.of(draws).std())
        up, down = (
            density.positions(at_nulls(point, [*nulls, null._replace(value=null.value + side)]))[0, columns]
            for side in (step, -step)
        )
        slopes.append((up - down) / (2 * step))
    log_jacobian = float(np.linalg.slogdet(slopes)[1])
    return (columns, positions[inside[0], columns], log_jacobian) if np.isfinite(log_jacobian) else None


def _conditionals(density: QuickDensity, draws: Array, guides: Array, columns: Array, place: Array) -> Array:
    """As [chain, draw], the log of the conditional density at `place`. It is NaN where the nodes are too coarse.

    The nodes are evenly spaced quantiles of a logistic distribution, and the draw itself is one of them. That makes the
    reciprocal of their mean an unbiased estimate of the integral's reciprocal, whatever the shape of the density.
    """
    size, tested = draws.shape[-1], len(columns)
    guides = guides.reshape(-1, size)
    bell = Bell(guides, density.at(guides)[1])
    covariances = bell.covariance_times((np.arange(size) == columns[:, None]).astype(float))
    slant = np.linalg.solve(covariances[:, columns], covariances)
    centre, spread = guides[:, columns].mean(0), np.atleast_2d(np.cov(guides[:, columns].T))
    root = _NODE_SCALE * np.linalg.cholesky(spread)
    count = _NODES if tested == 1 else _LATTICE_NODES
    spacing = np.array([pow(_LATTICE_STEP, power, count) for power in range(tested)]) / count

    def conditionals(rows: Array) -> Array:
        def log_joint(values: Array) -> Array:
            return density.at(rows + (values - rows[:, columns]) @ slant)[0]

        own = np.linalg.solve(root, (rows[:, columns] - centre).T).T
        nodes = [own, *(special.logit((special.expit(own) + node * spacing) % 1) for node in range(1, count))]
        ratios = np.array([log_joint(centre + z @ root.T) - stats.logistic.logpdf(z).sum(1) for z in nodes])
        ratios = np.fmax(ratios, -np.inf) + np.log(root.diagonal()).sum()
        alone = np.isinf(ratios[1:]).all(0)  # hard bounds leave the line shorter than the nodes' spacing
        return np.where(alone, np.nan, log_joint(place) - special.logsumexp(ratios, axis=0) + np.log(count))

    rows = draws.reshape(-1, size)
    found = [conditionals(rows[chunk]) for chunk in chunks_of(len(rows), size, 200_000)]
    return np.concatenate(found).reshape(draws.shape[:2])
