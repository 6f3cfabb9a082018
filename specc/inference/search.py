"""Looking for peaks of the posterior that a fit's chains did not visit.

It climbs from draws of the prior, from bumps found by sweeping one coordinate at a time, and from wherever the warm-up
took a chain away. What it returns are suspects: `modes.py` samples there to see whether they are modes that matter.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from specc.arrays import Array, Points, quietly, rows_of
from specc.inference.climbing import Arrived, Climbs, climb
from specc.inference.executable import Executable
from specc.inference.metric import local_metric
from specc.inference.scatter import scatter
from specc.reference import Unconstrained

_READ = 48  # draws of the fit that tell where it has been
_FEWEST_CLIMBS, _MOST_CLIMBS = 6, 96
_LEGS, _STEPS = 2, 50  # of a climb, and of each leg
_COARSEST, _FINEST = 16, 2000  # points of one sweep
_NEAR = 4.0  # posterior SDs
_TOO_LIGHT = 12.0  # in rough log mass, below the fit's own
_VALLEY = 3.0  # the depth, in log density, that parts two peaks
_ALONG = np.array([0, 1, 4, 12, 22, 32, 42, 52, 60, 63, 64])[:, None] / 64
_MOST_CORNERS = 17  # of a way along a ridge, its two ends included
_MOST_EXAMINED, _MOST_SUSPECTS = 12, 3


@dataclass(frozen=True)
class Survey:
    """What a search found."""

    suspects: list[Points]  # each a batch of one, the highest first
    peaks: int  # of different heights, apart from the fit's own
    climbs: int  # from the prior, that reached any peak
    came_home: int  # how many of those reached the fit's


class Landscape:
    """The density that an engine samples, in units of a fit's posterior SDs and centred on its first chain."""

    def __init__(self, executable: Executable, draws: Points) -> None:
        """`draws` start with (chain, draw)."""
        sampler = executable.runner.staged_sampler()
        assert sampler is not None
        self.executable, self.sampler = executable, sampler
        chains, length = next(iter(draws.values())).shape[:2]
        chosen = np.unique(np.linspace(0, length - 1, max(8, _READ // chains)).astype(int))
        read = (executable.positions(rows_of(draws, (chain, chosen))) for chain in range(chains))
        visited = [own for own in read if len(own) > 1]
        self.usable = bool(visited)
        if self.usable:
            self.origin = visited[0].mean(axis=0)
            self.scale = np.sqrt(np.mean([own.var(axis=0, ddof=1) for own in visited], axis=0))
            self.usable = bool(np.all(self.scale > 0))
        if self.usable:
            self.homes = self.scaled(np.array([own.mean(axis=0) for own in visited]))
            self.draws = self.scaled(np.array([own[-1] for own in visited]))
            self.heights = self(self.draws)[0]

    def scaled(self, positions: Array) -> Array:
        return (positions - self.origin) / self.scale

    def __call__(self, points: Array) -> tuple[Array, Array]:
        heights, slopes = np.empty(len(points)), np.empty(points.shape)
        for row, position in enumerate(self.origin + self.scale * points):
            heights[row], slopes[row] = self.sampler.density_and_gradient(position)
        return np.where(np.isfinite(heights + slopes.sum(axis=1)), heights, -np.inf), slopes * self.scale

    def at_home(self, points: Array, heights: Array) -> Array:
        """Whether each point could be one of some chain's draws."""
        near = np.array([np.abs(points - home).max(axis=1) < _NEAR for home in self.homes])
        return (near & (heights > self.heights[:, None] - _VALLEY)).any(axis=0)

    def has_valley(self, *corners: Array) -> bool:
        """On the way that runs straight from each point to the next."""
        heights = self(np.vstack([one + _ALONG * (other - one) for one, other in pairwise(corners)]))[0]
        rims = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
        return bool((heights < rims - _VALLEY).any())

    def has_ridge(self, one: Array, other: Array) -> bool:
        """Whether a way without a valley joins two points. It bends where parameters trade off along a curve."""
        corners, cleared = [one, other], 0
        while cleared < len(corners) - 1:
            ends = corners[cleared : cleared + 2]
            if not self.has_valley(*ends):
                cleared += 1
            elif len(corners) < _MOST_CORNERS and (bend := self._bend(*ends)) is not None:
                corners.insert(cleared + 1, bend)
            else:
                return False
        return len(corners) == 2 or not self.has_valley(*corners)

    def _bend(self, one: Array, other: Array) -> Array | None:
        """The highest place halfway between two points, unless it lies in a valley or in the neck of a funnel."""
        direction = (other - one) / np.linalg.norm(other - one)

        def sideways(points: Array) -> tuple[Array, Array]:
            heights, slopes = self(points)
            return heights, slopes - np.outer(slopes @ direction, direction)

        (bend,) = climb(sideways, (one + other)[None] / 2, np.ones((1, len(one))), _STEPS, _never).points
        three = np.array([one, bend, other])
        for first, middle, last in (self(three)[0], self.rough_log_mass(three)):
            if not middle > min(first, last) - _VALLEY:
                return None
        return bend

    def variances(self, points: Array) -> Array:
        """Those of a bell with the curvature at each point."""
        return local_metric(lambda at: self(at)[1], points, np.random.default_rng(0), np.ones(points.shape))

    def rough_log_mass(self, points: Array) -> Array:
        """Height and width. The neck of a funnel is higher than any mode, and holds nothing."""
        return self(points)[0] + np.log(self.variances(points)).sum(axis=1) / 2

    def public(self, point: Array) -> Points:
        return self.executable.public(self.executable.runner.probe((self.origin + self.scale * point)[None]).values)


@quietly
def search(land: Landscape, abandoned: Array, budget: int, rng: Generator) -> Survey:
    """`budget` is about how many gradients it may take. `abandoned` are the places that chains were moved from."""
    count = int(np.clip(budget // (_LEGS * _STEPS), _FEWEST_CLIMBS, _MOST_CLIMBS))
    space = Unconstrained(land.executable.problem.reference)
    drawn = space.constrain(scatter(space, np.ones(max(32, 2 * count)), rng, tails=True))[0]
    prior = land.scaled(land.executable.positions(drawn))
    heights = land(prior)[0]
    possible = np.flatnonzero(np.isfinite(heights))
    # Half are the highest draws, which are quick to climb. The others keep the search wide.
    chosen = np.union1d(possible[np.argsort(-heights[possible])[: count // 2]], possible[: count - count // 2])
    kinds = {
        "abandoned": land.scaled(abandoned),
        "prior": prior[chosen],
        "bump": _bumps(land, prior, budget // 3, max(2, count // 3)),
    }
    kind = np.repeat(list(kinds), [len(points) for points in kinds.values()])

    # The fit's own draw climbs to the very top, to show where that is. The others stop when they reach the fit.
    own = _climbed(land, land.draws[[land.heights.argmax()]], _never)
    return _survey(land, own.points[0], _climbed(land, np.concatenate(list(kinds.values())), land.at_home), kind)


def _never(points: Array, heights: Array) -> Array:
    return np.zeros(len(points), bool)


def _climbed(land: Landscape, starts: Array, arrived: Arrived) -> Climbs:
    """In legs, because far from the posterior the scales change along the way."""
    ends = Climbs(starts.copy(), np.full(len(starts), -np.inf), np.zeros(len(starts), bool))
    for _ in range(_LEGS):
        rows = np.flatnonzero(~(ends.at_top | arrived(ends.points, ends.heights)))
        leg = climb(land, ends.points[rows], land.variances(ends.points[rows]), _STEPS, arrived)
        ends.points[rows], ends.heights[rows], ends.at_top[rows] = leg.points, leg.heights, leg.at_top
    return ends


def _bumps(land: Landscape, prior: Array, budget: int, most: int) -> Array:
    """Sweeps across the prior's range from the best draw, first where the posterior is narrowest beside that range."""
    found: list[tuple[float, Array]] = []
    start, ranked = land.draws[land.heights.argmax()], np.sort(prior, axis=0)
    if len(ranked) < 2:
        return np.empty((0, len(start)))
    widths = ranked[len(ranked) * 7 // 8] - ranked[len(ranked) // 8]
    knots = np.vstack([ranked[0] - widths / 3, ranked, ranked[-1] + widths / 3])
    finest = np.clip(budget // min(len(start), 3), _COARSEST, _FINEST)
    for coordinate in np.argsort(-widths):
        if (count := int(min(np.clip(widths[coordinate], _COARSEST, finest), budget))) < _COARSEST:
            break
        budget -= count
        values = np.interp(np.linspace(0, len(knots) - 1, count), np.arange(len(knots)), knots[:, coordinate])
        points = np.tile(start, (count + 1, 1))
        points[:, coordinate] = np.sort([*values, start[coordinate]])
        heights = np.pad(land(points)[0], 1, constant_values=-np.inf)
        tops = (heights[1:-1] > heights[:-2]) & (heights[1:-1] > heights[2:])
        tops &= np.abs(points[:, coordinate] - start[coordinate]) > _NEAR
        found += zip(heights[1:-1][tops], points[tops], strict=True)
    found.sort(key=lambda bump: -bump[0])
    return np.array([point for _, point in found[:most]]).reshape(-1, len(start))


def _survey(land: Landscape, own: Array, ends: Climbs, kind: Array) -> Survey:
    home = land.at_home(ends.points, ends.heights) | (np.abs(ends.points - own).max(axis=1) < 1)
    draw, suspects = land.draws[land.heights.argmax()], list[Array]()
    # A chain that the warm-up moved must be accounted for: unless its climb ended on a light peak, it stays a suspect.
    unexplained = (kind == "abandoned") & ~ends.at_top
    order = np.lexsort((-ends.heights, ~unexplained))
    rows = [row for row in order if not home[row] and np.isfinite(ends.heights[row])][:_MOST_EXAMINED]
    own_mass, *masses = land.rough_log_mass(np.vstack([draw, ends.points[rows]]))
    lightest = own_mass + len(draw) / 2 - _TOO_LIGHT  # a draw lies below its peak
    for row, mass in zip(rows, masses, strict=True):
        point, heavy = ends.points[row], unexplained[row] or mass > lightest
        if heavy or ends.at_top[row]:
            if not land.has_valley(point, draw):
                home[row] = True
            elif unexplained[row]:  # from far down a slope, a bent way could lead round that slope's own mode
                home[row] = not land.has_valley(point, own)
            else:
                home[row] = land.has_ridge(point, own)
        if heavy and not home[row] and len(suspects) < _MOST_SUSPECTS:
            suspects += [point] * all(land.has_valley(point, other) for other in suspects)
    elsewhere = ends.at_top & ~home
    examined = np.isin(np.arange(len(kind)), rows)
    peaks = int((np.diff(np.sort(ends.heights[elsewhere & examined]), prepend=-np.inf) > 0.5).sum())
    came_home = int((home & (kind == "prior")).sum())
    climbs = came_home + int((elsewhere & (kind == "prior")).sum())
    return Survey([land.public(point) for point in suspects], peaks, climbs, came_home)
