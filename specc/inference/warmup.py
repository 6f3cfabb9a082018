"""Warm-up in stages, with a metric that is estimated between them from draws and gradients.

Stan's own warm-up spends its first hundred iterations on a unit metric, and needs many times more draws than
parameters for a dense one. This one drives any engine that has a `StagedSampler`. The draws after it come from that
engine's sampler, unchanged, with the metric fixed.
"""

from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np

from specc.arrays import Array, Points, unwrapped
from specc.inference.metric import LARGEST_DENSE, dense_metric, diagonal_metric, local_metric, one_thread
from specc.inference.planning import operations
from specc.ir import Program
from specc.plugins import ChainState, Draws, Sampling, StagedSampler

SHORTEST = 100  # iterations; fewer are too few to split into stages
_APPROACH = ((10, 4), (15, 5), (25, 5))  # iterations and tree depth, while the chains are still far apart
_EARLY_DEPTH = 5  # in the first windows, a poor metric would make long trees that teach little
_LAST = 50  # iterations that tune the step size alone, unless the warm-up is short
_HOPELESS = 200  # in log density, beyond what a funnel's width could account for
_SETTLED, _ENOUGH_FOR_VARIANCE = 300, 100  # iterations in a window, and draws read from it
_CIRCLE = np.pi**2 / 3  # the variance of a flat angle
_MOST_READ = 1000  # draws whose gradients are computed, in one stage

Deviations = tuple[Array, Array]  # some draws and their gradients, one a row, each less its mean


@dataclass(frozen=True)
class WarmedDraws(Draws):
    """With the places that the warm-up took chains away from, which the search for modes must account for."""

    abandoned: Array = field(kw_only=True)
    warmup: int = field(kw_only=True)  # the iterations that it took


def iterations_before(draws: Draws, options: Sampling) -> int:
    """How long the warm-up really was."""
    return draws.warmup if isinstance(draws, WarmedDraws) else int(options.warmup)


class WarmUp:
    """First each chain finds its way on its own. Then all chains feed one metric, in windows that grow longer."""

    def __init__(self, sampler: StagedSampler, program: Program, starts: Points, options: Sampling) -> None:
        self.sampler, self.options = sampler, options
        self.work = operations(program, sampler.sizes)
        self.positions = sampler.positions(starts)
        self.size = self.positions.shape[1]
        turned = {name: starts[name] + 1 for name in program.coordinates.turning}
        self.is_angle = np.zeros(self.size, bool)
        if turned:
            self.is_angle = sampler.positions(starts | turned)[0] != self.positions[0]
        self.diagonals = np.ones_like(self.positions)
        self.dense: Array | None = None
        self.step_size, self.done = 0.5, 0
        self.abandoned = np.empty((0, self.size))

    def sample(self) -> WarmedDraws:
        self._approach()
        last = min(_LAST, (self.options.warmup - self.done) // 2)
        windows = _windows(self.options.warmup - self.done - last)
        for number, length in enumerate(windows, 1):
            self._window(length, early=number < len(windows) and number <= 2)
        draws = self.sampler.finish(self._state(), replace(self.options, warmup=last))
        return WarmedDraws(draws.values, draws.stats, abandoned=self.abandoned, warmup=int(self.done + last))

    def _approach(self) -> None:
        def gradients(points: Array) -> Array:
            return np.array([self.sampler.density_and_gradient(point)[1] for point in points])

        self.diagonals = local_metric(gradients, self.positions, np.random.default_rng(self.options.seed))
        self.diagonals[:, self.is_angle] = np.minimum(self.diagonals[:, self.is_angle], _CIRCLE)
        for length, depth in _APPROACH:
            for chain, own in enumerate(self._stage(length, depth, 5)):
                self.diagonals[chain] = diagonal_metric(*own, self.diagonals[chain])

    def _window(self, length: int, early: bool) -> None:
        enough = max(4 * self.size, 24, min(length // 2, 100))
        wanted = min(enough, _MOST_READ if self.size <= LARGEST_DENSE else 200)
        depth = _EARLY_DEPTH if early else self.options.max_depth
        read = self._stage(length, depth, ceil(wanted / self.options.chains))
        if early:
            read = self._without_stragglers(read)
        draws, gradients = map(np.concatenate, zip(*read, strict=True))
        self._pool(draws, gradients)
        if length >= _SETTLED and len(draws) >= _ENOUGH_FOR_VARIANCE:
            # Gradients shrink the share of a group's sd, which mixes slowest; by now the draws alone will do.
            self.diagonals[:] = np.maximum(self.diagonals, np.square(draws).mean(axis=0))

    def _state(self) -> ChainState:
        metric = self.diagonals if self.dense is None else self.dense
        return ChainState(self.positions, metric, self.dense is not None, self.step_size, self.done)

    def _stage(self, length: int, depth: int, wanted: int) -> list[Deviations]:
        """Run all chains on, and read `wanted` of each one's draws from the last four fifths of the stage."""
        chosen = np.unique(np.linspace(length - 1, length // 5, wanted).astype(int))
        options = replace(self.options, warmup=length, max_depth=min(depth, self.options.max_depth))
        visited, self.step_size = self.sampler.adapt(self._state(), options, chosen)
        self.done += length
        return [self._read(chain, positions) for chain, positions in enumerate(visited)]

    def _read(self, chain: int, positions: list[Array]) -> Deviations:
        pairs = []
        for position in positions:
            density, gradient = self.sampler.density_and_gradient(position)
            if np.isfinite(density + position.sum() + gradient.sum()):
                pairs.append((position, gradient))
        if not pairs:
            return np.zeros((0, self.size)), np.zeros((0, self.size))
        draws, gradients = np.array(pairs).swapaxes(0, 1)
        draws[:, self.is_angle] = unwrapped(draws[:, self.is_angle])  # a full turn is no distance
        self.positions[chain] = draws[-1]
        # A flat angle has no slope to tell its scale by, so it gets that of a bell as wide as the circle.
        gradients = gradients - self.is_angle * draws / _CIRCLE
        return draws - draws.mean(axis=0), gradients - gradients.mean(axis=0)

    def _without_stragglers(self, read: list[Deviations]) -> list[Deviations]:
        """A chain on a plateau hopelessly far below another would crawl for hours, so it starts again from there."""
        heights = np.array([self.sampler.density_and_gradient(position)[0] for position in self.positions])
        behind = heights < heights.max() - _HOPELESS - 20 * self.size
        self.abandoned = np.vstack([self.abandoned, self.positions[behind]])
        self.positions[behind] = self.positions[heights.argmax()]
        return [own for own, lost in zip(read, behind, strict=True) if not lost]

    def _pool(self, draws: Array, gradients: Array) -> None:
        count, size = draws.shape
        diagonal = diagonal_metric(draws, gradients, np.median(self.diagonals, axis=0))
        self.diagonals[:], self.dense = diagonal, None
        if 1 < size <= min(LARGEST_DENSE, 2 * count):
            with one_thread():
                dense, elongation = dense_metric(draws, gradients, diagonal)
            # A dense metric costs a factorisation at each iteration and some products at each step.
            slowdown = 1 + (size**3 / 1400 + size**2 / 20) / (self.work / 2 + 300)
            if elongation > 1.5 * slowdown:
                self.dense = dense


def _windows(total: int) -> list[int]:
    """Lengths that grow threefold, with what is left over in the last."""
    lengths = []
    length = 30
    while total >= 3 * length:
        lengths.append(length)
        total, length = total - length, 3 * length
    return [*lengths, total]
