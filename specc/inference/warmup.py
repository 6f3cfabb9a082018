"""Warm-up in stages, with a metric that is estimated between them from draws and gradients.

Stan's own warm-up spends its first hundred iterations on a unit metric, and needs many times more draws than
parameters for a dense one. This one drives any engine that has a `StagedSampler`. The draws after it come from that
engine's sampler, unchanged, with the metric fixed.

Such a metric is as good as it gets after a few hundred draws, provided that they come from the whole posterior. So
unless the user gave its length, the warm-up ends after the first window in which the chains mix.
"""

from dataclasses import dataclass, field, replace
from math import ceil
from typing import NamedTuple

import numpy as np

from specc.arrays import Array, Points, quietly, unwrapped
from specc.inference.metric import LARGEST_DENSE, dense_metric, diagonal_metric, local_metric, misfit, one_thread
from specc.inference.planning import operations
from specc.ir import Program
from specc.phases import announce
from specc.plugins import ChainState, Draws, Sampling, StagedSampler

SHORTEST = 100  # iterations; fewer are too few to split into stages
_APPROACH = ((10, 4), (15, 5), (25, 5))  # iterations and tree depth, while the chains are still far apart
_EARLY_DEPTH = 5  # in the first windows, a poor metric would make long trees that teach little
_FIRST = 30  # iterations in the first window
_LAST = 50  # iterations that tune the step size alone, unless the warm-up is short
_HOPELESS = 200  # in log density, beyond what a funnel's width could account for
_LONG, _ENOUGH_FOR_VARIANCE = 270, 100  # iterations in a window, and draws read from it
_CIRCLE = np.pi**2 / 3  # the variance of a flat angle
_MOST_READ = 1000  # draws whose gradients are computed, in one stage
_TELLING, _ENOUGH_TO_JUDGE = 80, 200  # iterations in a window that may be the last, and draws read from it
_PIECES = 8  # at least, into which the chains are cut to see whether they mix
_MOST_DRIFT = 0.5  # the variance between those pieces, over that within them: an R-hat of about 1.2
_MOST_CHANGE = 10  # in a variance of the metric; with more, the chains were still arriving
_BELL, _FUNNEL = 0.07, 1.2  # a `misfit` below which the posterior is nearly Normal, and above which it is hard
_STEEP, _MOST_LEFT = 3.5, 0.65  # an elongation, and the share of the misfit that a dense metric may leave
_MANY = 32  # coordinates
_BOLDER = 1.6  # a short tuning that aims at an acceptance to this power arrives at about that acceptance


class _Reading(NamedTuple):
    """Some of one chain's draws in a stage, one a row."""

    deviations: Array  # from their mean
    gradients: Array  # likewise
    course: Array  # what must not drift: the log density and the coordinates, of an angle its cosine and sine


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
        self.is_bell = self.is_hard = self.settled = False  # as the latest window shows the posterior
        self.abandoned = np.empty((0, self.size))

    def sample(self) -> WarmedDraws:
        self._approach()
        last = min(_LAST, (self.options.warmup - self.done) // 2)
        self._windows(self.options.warmup - last)
        warmup = int(self.done + last)
        if warmup < self.options.warmup:
            announce(f"sampling, with a warm-up of {warmup}", warmup + self.options.draws)
        # The last tuning errs towards short steps, which guards against divergences. A Normal with many coordinates
        # needs no guard: their summed errors hold its steps far below the length at which any one of them diverges.
        is_safe = self.is_bell and self.size >= _MANY
        aim = self.options.target_accept ** (_BOLDER if is_safe else 1)
        draws = self.sampler.finish(self._state(), replace(self.options, warmup=last, target_accept=aim))
        return WarmedDraws(draws.values, draws.stats, abandoned=self.abandoned, warmup=warmup)

    def _approach(self) -> None:
        def gradients(points: Array) -> Array:
            return np.array([self.sampler.density_and_gradient(point)[1] for point in points])

        self.diagonals = local_metric(gradients, self.positions, np.random.default_rng(self.options.seed))
        self.diagonals[:, self.is_angle] = np.minimum(self.diagonals[:, self.is_angle], _CIRCLE)
        for length, depth in _APPROACH:
            for chain, own in enumerate(self._stage(length, depth, 5)):
                self.diagonals[chain] = diagonal_metric(own.deviations, own.gradients, self.diagonals[chain])

    def _windows(self, end: int) -> None:
        """They grow threefold, and the last takes what is left before iteration `end`."""
        length, may_stop = _FIRST, self.options.until_settled
        while (left := end - self.done) and not (may_stop and self.settled):
            # One more chance to stop is worth a shorter last window, unless the posterior is hard.
            is_last = left < (2 if may_stop and not self.is_hard else 3) * length
            self._window(left if is_last else length, early=not is_last and length <= 3 * _FIRST)
            length *= 3

    def _window(self, length: int, early: bool) -> None:
        telling = length >= _TELLING
        enough = max(4 * self.size, _ENOUGH_TO_JUDGE if telling else 24)
        wanted = min(enough, _MOST_READ if self.size <= LARGEST_DENSE else _ENOUGH_TO_JUDGE)
        depth = _EARLY_DEPTH if early else self.options.max_depth
        read = self._stage(length, depth, ceil(wanted / self.options.chains))
        mixed = _drift([own.course for own in read]) < _MOST_DRIFT
        if early:
            read = self._without_stragglers(read)
        draws, gradients, _ = map(np.concatenate, zip(*read, strict=True))
        before = np.median(self.diagonals, axis=0)
        with one_thread():
            best = self._pool(draws, gradients)
            # A matrix fits any draws, unless there are many more of them than coordinates.
            telling &= len(draws) > (2 * self.size if self.size <= LARGEST_DENSE else 0)
            distance = misfit(draws, gradients, best) if telling else np.nan
        self.is_bell, self.is_hard = distance < _BELL, distance > _FUNNEL
        steady = np.abs(np.log(self.diagonals[0] / before)).max() < np.log(_MOST_CHANGE)
        self.settled = mixed and steady and distance < _FUNNEL
        if (length >= _LONG or self.settled) and len(draws) >= _ENOUGH_FOR_VARIANCE:
            # Gradients shrink the share of a group's sd, which mixes slowest; by now the draws alone will do.
            self.diagonals[:] = np.maximum(self.diagonals, np.square(draws).mean(axis=0))

    def _state(self) -> ChainState:
        metric = self.diagonals if self.dense is None else self.dense
        return ChainState(self.positions, metric, self.dense is not None, self.step_size, self.done)

    def _stage(self, length: int, depth: int, wanted: int) -> list[_Reading]:
        """Run all chains on, and read `wanted` of each one's draws from the last four fifths of the stage."""
        chosen = np.unique(np.linspace(length - 1, length // 5, wanted).astype(int))
        options = replace(self.options, warmup=length, max_depth=min(depth, self.options.max_depth))
        visited, self.step_size = self.sampler.adapt(self._state(), options, chosen)
        self.done += length
        return [self._read(chain, positions) for chain, positions in enumerate(visited)]

    def _read(self, chain: int, positions: list[Array]) -> _Reading:
        pairs, heights = [], []
        for position in positions:
            density, gradient = self.sampler.density_and_gradient(position)
            if np.isfinite(density + position.sum() + gradient.sum()):
                pairs.append((position, gradient))
                heights.append(density)
        if not pairs:
            nothing = np.zeros((0, self.size))
            return _Reading(nothing, nothing, np.zeros((0, 1 + self.size + self.is_angle.sum())))
        draws, gradients = np.array(pairs).swapaxes(0, 1)
        draws[:, self.is_angle] = unwrapped(draws[:, self.is_angle])  # a full turn is no distance
        self.positions[chain] = draws[-1]
        # A flat angle has no slope to tell its scale by, so it gets that of a bell as wide as the circle.
        gradients = gradients - self.is_angle * draws / _CIRCLE
        angles = draws[:, self.is_angle]
        course = np.column_stack([heights, draws[:, ~self.is_angle], np.cos(angles), np.sin(angles)])
        return _Reading(draws - draws.mean(axis=0), gradients - gradients.mean(axis=0), course)

    def _without_stragglers(self, read: list[_Reading]) -> list[_Reading]:
        """A chain on a plateau hopelessly far below another would crawl for hours, so it starts again from there."""
        heights = np.array([self.sampler.density_and_gradient(position)[0] for position in self.positions])
        behind = heights < heights.max() - _HOPELESS - 20 * self.size
        self.abandoned = np.vstack([self.abandoned, self.positions[behind]])
        self.positions[behind] = self.positions[heights.argmax()]
        return [own for own, lost in zip(read, behind, strict=True) if not lost]

    def _pool(self, draws: Array, gradients: Array) -> Array:
        """Gives all chains one metric. Returns the one that fits best, even if it is not worth its cost."""
        count, size = draws.shape
        diagonal = diagonal_metric(draws, gradients, np.median(self.diagonals, axis=0))
        self.diagonals[:], self.dense = diagonal, None
        if not 1 < size <= min(LARGEST_DENSE, 2 * count):
            return diagonal
        dense, elongation = dense_metric(draws, gradients, diagonal)
        # Where skew is most of the trouble, a mild slant is not worth taking out: the trajectories get too short.
        helps = elongation > _STEEP or misfit(draws, gradients, dense) < _MOST_LEFT * misfit(draws, gradients, diagonal)
        if helps and elongation > 1.5 * self._dense_slowdown():
            self.dense = dense
        return dense

    def _dense_slowdown(self) -> float:
        """How many times longer a step takes with a dense metric."""
        size = self.size
        if getattr(self.sampler, "is_machine_code", False):  # two triangular products, beside a quick gradient
            return 1 + 0.4 * size**2 / (self.work + 50 * size + 1000)
        # Stan also factorises the metric at each iteration.
        return 1 + (size**3 / 1400 + size**2 / 20) / (self.work / 2 + 300)


@quietly
def _drift(chains: list[Array]) -> float:
    """For the column that mixes worst, the variance between pieces of the chains over that within them.

    It is about one over the effective draws in a piece. Fewer chains are cut more often, so they need longer.
    """
    pieces = [piece for chain in chains for piece in np.array_split(chain, max(2, ceil(_PIECES / len(chains))))]
    if min(map(len, pieces)) < 2:
        return np.inf
    between = np.var([piece.mean(axis=0) for piece in pieces], axis=0, ddof=1)
    within = np.mean([piece.var(axis=0, ddof=1) for piece in pieces], axis=0)
    return float(np.max(np.where(within > 0, between / within, np.inf)))
