"""Telling modes apart, and weighing them. Here a mode is a region that a chain enters and does not leave."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specc.arrays import Array, Points, batch_size, circular_mean, quietly, rows_of, spaced, varies
from specc.inference.executable import Executable
from specc.inference.metric import dense_metric, diagonal_metric, one_thread
from specc.ir import wrapping_angles
from specc.results import ess_and_r_hat

_COMPARED, _WEIGHED = 250, 150  # draws of a chain
_LARGEST_DENSE = 50
_UNSETTLED = 1.3  # R-hat between the halves of one chain


@dataclass(frozen=True, eq=False)
class Visit:
    """The draws of one chain, which `executable` can evaluate."""

    executable: Executable
    points: Points

    @cached_property
    def _features(self) -> Array:
        """As [draw, feature]: each element of each parameter, but an angle as its cosine, and its sine at the end."""
        angles = wrapping_angles(self.executable.problem.model)
        points = {name: x.reshape(len(x), -1) for name, x in spaced(self.points, _COMPARED).items()}
        plain = [np.cos(x) if name in angles else x for name, x in points.items()]
        return np.hstack([*plain, *(np.sin(x) for name, x in points.items() if name in angles)])

    @cached_property
    def _range(self) -> Array:
        return np.quantile(self._features, [0.01, 0.99], axis=0)

    @quietly
    def gaps(self, other: "Visit") -> Array:
        """For each feature, the empty space between two chains, in units of their own ranges. Negative if they meet."""
        (low, high), (other_low, other_high) = self._range, other._range
        gaps = np.maximum(low - other_high, other_low - high) / (high - low + other_high - other_low)
        return np.where(varies(np.vstack([self._range, other._range])), gaps, -1)

    def is_apart_from(self, other: "Visit") -> bool:
        return bool(self.gaps(other).max() > 0)

    @quietly
    def has_settled_apart_from(self, other: "Visit") -> bool:
        """False for a chain that is stuck, or still on its way, along what parts it from the other."""
        values = self._features[:, self.gaps(other).argmax()]
        return bool(varies(values) and ess_and_r_hat(values[None])[1] < _UNSETTLED)

    def contrast(self, other: "Visit") -> tuple[str, float]:
        """The element that parts two chains most clearly, and its value in this one."""
        problem = self.executable.problem
        angles = wrapping_angles(problem.model)
        names = [*self.points, *(name for name in self.points if name in angles)]
        cells = [(name, cell) for name in names for cell in range(self.points[name][0].size)]
        name, cell = cells[self.gaps(other).argmax()]
        centre = circular_mean if name in angles else np.median
        value = centre(self.points[name].reshape(batch_size(self.points), -1)[:, cell])
        return problem.element_names(name, problem.model.priors[name].ref.dims)[cell], float(value)

    @cached_property
    @quietly
    def log_mass(self) -> float:
        """The mean log density plus the entropy of a bell like the draws: exact, up to a constant, for such a bell."""
        sampler = self.executable.runner.staged_sampler()
        assert sampler is not None
        positions = self.executable.positions(spaced(self.points, _WEIGHED))
        if len(positions) < 2:
            return -np.inf
        heights, slopes = map(np.array, zip(*map(sampler.density_and_gradient, positions), strict=True))
        if not np.isfinite(heights.sum() + slopes.sum()):
            return -np.inf
        deviations = positions - positions.mean(axis=0), slopes - slopes.mean(axis=0)
        variances = diagonal_metric(*deviations, np.zeros(positions.shape[1]))
        volume = np.log(variances).sum()
        if np.isfinite(volume) and positions.shape[1] <= _LARGEST_DENSE:
            with one_thread():
                volume = np.linalg.slogdet(dense_metric(*deviations, variances, plain=1.0)[0])[1]
        return float(heights.mean() + volume / 2)


def visits_of(executable: Executable, draws: Points) -> list[Visit]:
    """One for each chain."""
    return [Visit(executable, rows_of(draws, chain)) for chain in range(batch_size(draws))]


def grouped(visits: list[Visit]) -> list[list[Visit]]:
    """Chains that meet, directly or through others, share a mode."""
    groups: list[list[Visit]] = []
    for visit in visits:
        met = [group for group in groups if not all(visit.is_apart_from(other) for other in group)]
        groups = [group for group in groups if group not in met]
        groups.append([*(other for group in met for other in group), visit])
    return sorted(groups, key=lambda group: visits.index(group[0]))
