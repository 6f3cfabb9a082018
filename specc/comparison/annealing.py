"""A bridge of many short spans, for a posterior that is too far from any bell for a single one.

A walker passes through the densities `bell^(1 - b) * posterior^b` as b climbs from 0 to 1, with one step of Hamiltonian
Monte Carlo on each rung, and adds up how much its density rises from rung to rung (annealed importance sampling).
Others walk down from the posterior's draws. Their sums take the place of the two sides' log ratios in a bridge, which
is valid for any number of rungs and however badly the steps mix. More rungs only make the sums vary less.
"""

from itertools import pairwise
from math import ceil

import numpy as np
from numpy.random import Generator

from specc.arrays import Array
from specc.comparison.bell import Bell
from specc.comparison.quick_density import QuickDensity

_ACCEPTED = 0.7
_MOST_LEAPS = 12
_QUARTER_TURN = np.pi / 2  # after which a walker in a true bell has forgotten where it was


class Ladder:
    """Positions are standardised here, so the bell is a standard Normal."""

    def __init__(self, density: QuickDensity, bell: Bell, rng: Generator) -> None:
        self.density, self.bell, self.rng = density, bell, rng
        self.leaps = 2  # the gradients that one step takes

    def excess(self, z: Array) -> tuple[Array, Array]:
        """The log of the joint density over the bell's, and its gradient."""
        heights, slopes = self.density.at(self.bell.positions(z))
        return heights + (z**2).sum(1) / 2 + self.bell.log_volume, self.bell.standardised_gradients(slopes) + z

    def tune(self, draws: Array) -> None:
        """Takes more and shorter leaps until most steps from these draws of the posterior are accepted."""
        while self.leaps < _MOST_LEAPS:
            moved = self._step(draws, *self.excess(draws), 1.0)[0]
            if (moved != draws).any(1).mean() >= _ACCEPTED:
                return
            self.leaps = min(_MOST_LEAPS, ceil(1.4 * self.leaps))

    def walk(self, z: Array, rungs: int, upwards: bool) -> Array:
        """Each walker's log ratio. Rungs are closest at the ends, where one density's tails surprise the other."""
        heights = np.sin(np.linspace(0, np.pi / 2, rungs + 2)) ** 2
        excess, pull = self.excess(z)
        total = np.zeros(len(z))
        for rung, (here, there) in enumerate(pairwise(heights if upwards else heights[::-1])):
            if rung:
                z, excess, pull = self._step(z, excess, pull, here)
            total += abs(there - here) * excess
        return total

    def _step(self, z: Array, excess: Array, pull: Array, height: float) -> tuple[Array, Array, Array]:
        """Motion in the bell is a rotation, which is exact, so only the excess limits the length of a leap."""
        rng = self.rng
        # Some leaps are much shorter, so that a walker in the neck of a funnel moves too.
        length = _QUARTER_TURN / self.leaps * np.minimum(1, 1.5 * rng.random((len(z), 1)) ** 0.5)
        new, new_pull, speed = z, pull, rng.standard_normal(z.shape)
        before = (z**2 + speed**2).sum(1) / 2 - height * excess
        for _ in range(self.leaps):
            speed = speed + length / 2 * height * new_pull
            new, speed = np.cos(length) * new + np.sin(length) * speed, np.cos(length) * speed - np.sin(length) * new
            new_excess, new_pull = self.excess(new)
            speed = speed + length / 2 * height * new_pull
        after = (new**2 + speed**2).sum(1) / 2 - height * new_excess
        taken = np.log(rng.random(len(z))) < before - after
        rows = taken[:, None]
        return np.where(rows, new, z), np.where(taken, new_excess, excess), np.where(rows, new_pull, pull)
