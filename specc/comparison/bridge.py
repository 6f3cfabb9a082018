"""The marginal likelihood by bridge sampling (Meng and Wong, 1996), with its error (Frühwirth-Schnatter, 2004)."""

import numpy as np
from numpy.random import Generator
from scipy import linalg, optimize, special

from specc import limits
from specc.arrays import Array, quietly
from specc.comparison.coordinates import coordinates_of
from specc.errors import SpeccError
from specc.frontend import escaping_priors
from specc.ir import Model, Prior
from specc.results import Posterior, ess_and_r_hat


def require_normalised(model: Model, label: str) -> None:
    for term in (model.priors | model.observations).values():
        if term.dist.core.family == "Flat":
            cause = "Flat is not normalised, even between bounds. Use a proper prior, such as Uniform or Normal"
        elif not term.dist.proper:
            cause = "a Density need not integrate to 1. Name a distribution instead"
        elif isinstance(term, Prior) and term.ordered in (*term.dist.dims, *term.dist.event_dims):
            cause = "an 'ordered' prior whose elements differ is not normalised. Give all elements the same prior"
        else:
            continue
        raise SpeccError(f"{label} has no Bayes factor: {cause}, and refit.", term.span)
    for span, cause in escaping_priors(model):
        raise SpeccError(f"{label} has no Bayes factor, because part of its prior is lost: {cause}", span)


class _Gaussian:
    """Fitted to draws. Its correlations shrink to 0 as the coordinates come to outnumber the draws."""

    def __init__(self, draws: Array) -> None:
        count, size = draws.shape
        self.mean, self.sd, self.factor = draws.mean(0), draws.std(0), None
        if size < count:
            standard, shrinkage = (draws - self.mean) / self.sd, (size / count) ** 2
            self.factor = np.linalg.cholesky((1 - shrinkage) * standard.T @ standard / count + shrinkage * np.eye(size))

    def draw(self, count: int, rng: Generator) -> Array:
        z = rng.standard_normal((count, len(self.mean)))
        return np.asarray(self.mean + self.sd * (z if self.factor is None else z @ self.factor.T))

    def log_density(self, u: Array) -> Array:
        z, log_volume = (u - self.mean) / self.sd, np.log(self.sd * np.sqrt(2 * np.pi)).sum()
        if self.factor is not None:
            z = linalg.solve_triangular(self.factor, z.T, lower=True).T
            log_volume += np.log(self.factor.diagonal()).sum()
        return np.asarray(-0.5 * (z**2).sum(1) - log_volume)


@quietly
def log_marginal_likelihood(posterior: Posterior, label: str, rng: Generator) -> tuple[float, float]:
    """The estimate and its standard error. The first half of each chain shapes the proposal; the second is bridged."""
    reference = posterior.problem.reference
    space = coordinates_of(posterior)
    u = posterior.compute(space.unconstrain)  # a draw that was rounded onto a bound has infinite coordinates
    chains, half = u.shape[0], u.shape[1] // 2
    if not np.isfinite(u).all() or (u[:, :half].std((0, 1)) == 0).any():
        raise SpeccError(f"{label} has no Bayes factor: some of its draws never move, or lie exactly on a bound.")
    proposal = _Gaussian(u[:, :half].reshape(-1, space.size))

    def log_ratios(u: Array) -> Array:
        parts = []
        for chunk in np.array_split(u, 1 + u.size // limits.STORED_CELLS):
            points, log_jacobian = space.constrain(chunk)
            parts.append(np.fmax(reference.log_density(points) + log_jacobian, -np.inf) - proposal.log_density(chunk))
        return np.concatenate(parts)

    own = log_ratios(u[:, half:].reshape(-1, space.size))
    other = np.concatenate([log_ratios(proposal.draw(len(own), rng)) for _ in range(2)])
    if not (np.isfinite(own).all() and np.isfinite(other).any()):
        raise SpeccError(f"{label} has no Bayes factor: its posterior is too far from any bell shape to bridge.")
    effective = np.fmin(len(own), ess_and_r_hat(own.reshape(chains, -1))[0])
    odds = np.log(effective / len(other))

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
