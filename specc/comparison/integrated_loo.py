"""Leaving out a unit, such as a subject, that has parameters of its own.

Without its data y, a subject's parameters u would come from the population, so the usual importance ratio
1 / p(y | u, rest) has to turn a narrow distribution into a wide one, and fails. For any density q, the ratio

    q(u | rest) / (p(y | u, rest) p(u | rest))

has the same mean, 1 / p(y | the other subjects' data). It is nearly constant in u when q is close to u's conditional
posterior (Gelfand and Dey, 1994). Here q is a regression of u on the shared parameters.
"""

from collections.abc import Callable

import numpy as np

from specc.arrays import Array, Points, quietly
from specc.comparison.coordinates import coordinates_of
from specc.comparison.same_observations import ObservedOutcome
from specc.ir.expr import Dims
from specc.reference import Named, per_draw, reduce_groups, term_cells
from specc.results import Posterior

_DRAWS_PER_COEFFICIENT = 20


class IntegratedLoo:
    """Finds the parameters that belong to one unit alone, and computes the ratio above for each unit."""

    def __init__(
        self, posterior: Posterior, outcomes: list[ObservedOutcome], units: Array, likelihood: Callable[[Points], Array]
    ) -> None:
        """`units` has the unit of each used cell, and `likelihood` gives their log likelihoods as [draw, unit]."""
        self.posterior, self.likelihood, self.count = posterior, likelihood, int(units.max()) + 1
        self.reference = reference = posterior.problem.reference
        self.space = coordinates_of(posterior)
        self.owners: dict[str, Named] = {}  # the unit of each level of one dimension of a parameter; NaN if shared
        self.coordinates = np.full(self.space.size, np.nan)  # the same for each unconstrained coordinate
        for name, part in self.space.parts.items():
            dist = part.prior.dist
            if not dist.proper or reference.model.reads_latent(dist):
                continue
            if owner := next(filter(None, (self._owner(outcomes, units, dim) for dim in part.cells)), None):
                self.owners[name] = owner
                self.coordinates[part.slice] = np.broadcast_to(owner.on((*part.cells, "")), part.shape).ravel()

    def _owner(self, outcomes: list[ObservedOutcome], units: Array, dim: str) -> Named | None:
        parts = [outcome.levels(dim) for outcome in outcomes]
        levels = np.concatenate(
            [np.full(len(o.values), np.nan) if part is None else part for o, part in zip(outcomes, parts, strict=True)]
        )
        low, high = (reduce_groups(op, units, levels, self.reference.dataset.size(dim)) for op in ("min", "max"))
        return Named((dim,), low) if (low == high).any() and not (low < high).any() else None

    def _by_unit(self, cells: Array, name: str, dims: Dims) -> Array:
        owners = self.reference.data.array(self.owners[name], dims).ravel()
        return reduce_groups("sum", cells.reshape(len(cells), -1).T, owners, self.count).T

    def _joint(self, u: Array) -> Array:
        """The log density of each unit's data and own coordinates, given all else."""
        points, _ = self.space.constrain(u)
        priors, total = self.reference.model.priors, np.zeros((len(u), self.count))
        for evaluator in self.reference.evaluators(points, (priors[name].density for name in self.owners)):
            rows, own = u[evaluator.chunk], total[evaluator.chunk]
            for name in self.owners:
                part, dims = self.space.parts[name], priors[name].density.dims
                own += self._by_unit(per_draw(evaluator, term_cells(evaluator, priors[name]), dims), name, dims)
                _, log_jacobian = part.constrain(evaluator, rows[:, part.slice].reshape(len(rows), *part.shape))
                own += self._by_unit(log_jacobian, name, part.cells)
        return total + self.likelihood(points)

    def _separate(self, first: Array, second: Array) -> bool:
        """Whether moving some units' coordinates leaves every other term alone; `u - mean(u, subject)` does not.

        Units go from the draw `first` to the draw `second`, many at once. Any two differ in a binary digit of their
        numbers, so moving those with each digit on, and then those with it off, parts every pair.
        """
        digits = np.arange(self.count.bit_length())[:, None]
        digit_is_on = (np.arange(self.count) >> digits) % 2 == 1
        moved = np.vstack([np.zeros(self.count, bool), digit_is_on, ~digit_is_on])  # [trial, unit]
        owner = np.nan_to_num(self.coordinates).astype(int)
        u = np.where(moved[:, owner] & ~np.isnan(self.coordinates), second, first)
        points, log_jacobian = self.space.constrain(u)
        own = self._joint(u)
        shared = self.reference.log_density(points) + log_jacobian - own.sum(1)
        unmoved = np.where(moved, own[0], own)
        return np.allclose(shared, shared[0], atol=1e-6) and np.allclose(unmoved, own[0], atol=1e-6)

    @quietly
    def log_likelihood(self) -> Array | None:
        """Minus the log ratios as [draw, unit], with NaN where there is no q; None if no parameter is a unit's own."""
        if not self.owners:
            return None
        draws = self.posterior.compute(self.space.unconstrain)
        u = draws.reshape(-1, self.space.size)
        if not (np.isfinite(u).all() and self._separate(u[0], u[-1])):
            return None
        logs = np.concatenate([self._joint(chunk) for chunk in np.array_split(u, len(draws))])
        shared = u[:, np.isnan(self.coordinates)]
        shared = (shared - shared.mean(0)) / np.maximum(shared.std(0), 1e-300)
        # Each half of a chain is judged by a q that was fitted to the other half.
        early = np.arange(len(u)) % draws.shape[1] < draws.shape[1] // 2
        for unit in range(self.count):
            own = u[:, self.coordinates == unit]
            for train in (early, ~early):
                logs[~train, unit] -= _log_q(own[train], shared[train], own[~train], shared[~train])
        return logs


def _log_q(own: Array, shared: Array, own_test: Array, shared_test: Array) -> Array | float:
    """A Gaussian whose mean and log scales are linear in the shared coordinates that matter most."""
    most = len(own) // _DRAWS_PER_COEFFICIENT
    if not 0 < own.shape[1] <= most or not own.std(0).all():
        return np.nan
    standard = (own - own.mean(0)) / own.std(0)
    relevance = np.maximum(np.abs(shared.T @ standard), np.abs(shared.T @ (standard**2 - 1))).max(1)
    chosen = np.argsort(-relevance)[:most]
    x, x_test = (np.column_stack([np.ones(len(each)), each[:, chosen]]) for each in (shared, shared_test))
    slopes = np.linalg.lstsq(x, own)[0]
    sizes = np.linalg.lstsq(x, np.log(np.abs(own - x @ slopes) + 1e-300))[0]
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(((own - x @ slopes) / np.exp(x @ sizes)).T)))
    z = (own_test - x_test @ slopes) / np.exp(x_test @ sizes) @ axes
    return np.asarray(-0.5 * (z**2 / variances + np.log(2 * np.pi * variances)).sum(1) - (x_test @ sizes).sum(1))
