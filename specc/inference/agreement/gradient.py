"""Holding an engine's gradient to differences of the reference's density, along a line through a draw.

A line moves each of the engine's coordinates by about its posterior SD, so each has an equal say in the slope, whatever
its unit. Nearly every fit passes on one central difference. Only one that does not pays for differences with an
estimate of their error, which know a kink, a jump or rounding from a fault.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from specc.arrays import Array, Points, quietly, rows_of, spaced, varies
from specc.inference.agreement.tolerance import expect
from specc.inference.executable import Executable
from specc.reference import slope

_READ = 16  # draws that give the SDs
_STEEPEST = 3.0  # the most that one coordinate adds to a slope
_STEP = 1e-5  # in SDs: few lines meet a kink so soon
# A coordinate adds about 1 to a slope. Some libraries sum a series for a derivative, and stop at about a millionth.
_ABSOLUTE, _RELATIVE = 1e-3, 1e-4


class WrongSlope(NamedTuple):
    """Along one line: what the gradient claims, and what differences of the density show."""

    claimed: float
    true: float


@quietly
def wrong_slope(executable: Executable, draws: Points) -> WrongSlope | None:
    """At either of two of these draws, if a second line through the same draw confirms it."""
    visited, rng = executable.positions(spaced(draws, _READ)), np.random.default_rng(0)
    if not visited.size:  # draws may have rounded onto their bounds
        return None
    spread = np.where(varies(visited), visited.std(axis=0), 1.0)
    tangents = _Tangents(executable, visited[[len(visited) // 3, -1]])
    # Chains that are stuck, or far apart, do not show how narrow the density is. A steep gradient does.
    reach = np.minimum(spread, _STEEPEST / np.abs(tangents.gradients).max(axis=1))

    def wrong(centres: Array) -> Iterator[tuple[int, WrongSlope]]:
        shape = reach[centres].shape
        return tangents.wrong(centres, reach[centres] * rng.choice([-1, 1], shape) * rng.uniform(0.5, 1.5, shape))

    for centre, _ in wrong(tangents.usable):
        for _, confirmed in wrong(np.array([centre])):
            return confirmed
    return None


class _Tangents:
    """The planes that an engine's gradients lay against the density at some `centres`.

    An engine that can pause has a second kind of gradient, with its transforms' Jacobian, and samples by that one.
    The reference knows no engine's transforms, so that one is held to the engine's own density.
    """

    def __init__(self, executable: Executable, centres: Array) -> None:
        self.executable, self.centres = executable, centres
        self.sampler, self.probe = executable.runner.staged_sampler(), executable.runner.probe(centres)
        kinds = [self.probe.gradient]
        if self.sampler:
            kinds.append(np.array([self.sampler.density_and_gradient(centre)[1] for centre in centres]))
        # An engine with no gradient at all cannot be judged. One that lacks some coordinates can.
        self.usable = np.flatnonzero(np.isfinite(self.probe.log_density) & np.isfinite(kinds[0]).any(axis=1))
        self.gradients = np.nan_to_num(np.stack(kinds, axis=1), posinf=0, neginf=0)  # [centre, kind, coordinate]

    def wrong(self, centres: Array, directions: Array) -> Iterator[tuple[int, WrongSlope]]:
        """The centres whose plane clearly has another slope than the density, along each one's direction."""
        if not len(centres):
            return
        rises = self.gradients[centres] * directions[:, None]
        allowed = _ABSOLUTE + _RELATIVE * np.linalg.norm(rises, axis=2)
        ahead, behind = np.split(self._above(np.tile(centres, 2), _STEP * np.vstack([directions, -directions])), 2)
        passed = (np.abs(ahead - behind) / (2 * _STEP) <= allowed).all(axis=1)
        for line in np.flatnonzero(~passed):
            difference, error = self._slope_above(centres[line], directions[line])
            for kind in np.flatnonzero(np.abs(difference) > allowed[line] + error):
                claimed = rises[line, kind].sum()
                yield centres[line], WrongSlope(claimed, claimed + difference[kind])

    def _slope_above(self, centre: int, direction: Array) -> tuple[Array, Array]:
        point = rows_of(self.executable.public(self.probe.values), [centre])
        expected = expect(self.executable, point, np.random.default_rng(0))
        got = self.executable.without_adjustment(self.probe.log_density[[centre]], point)
        # Beside a huge offset the density is a staircase, and short steps would see only one flat stair.
        rounding = expected.noise * np.maximum(1, np.abs(expected.log_density)) + np.abs(got - expected.log_density)
        return slope(lambda steps: self._above(np.full(len(steps), centre), np.outer(steps, direction)), rounding[0])

    def _above(self, centres: Array, moves: Array) -> Array:
        """How far the density lies above the plane, up to a constant, as [move, kind]."""
        executable, positions = self.executable, self.centres[centres] + moves
        points = executable.public(executable.runner.probe(positions).values)
        densities = [executable.problem.reference.log_density(points) + executable.adjustment(points)]
        if self.sampler:
            densities.append(np.array([self.sampler.density_and_gradient(position)[0] for position in positions]))
        planes = np.einsum("mkc,mc->mk", self.gradients[centres], positions - self.centres[centres])
        return np.column_stack(densities) - planes
