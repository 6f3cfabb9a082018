"""Holding an engine's gradient to differences of the reference's density, along a line through a draw.

A line moves every element by about its posterior SD, so each has an equal say in the slope, whatever its unit. Nearly
every fit passes on one central difference. Only one that does not pays for differences with an estimate of their error.
"""

from collections.abc import Iterator

import numpy as np

from specc.arrays import Array, Points, quietly, rows_of, spaced, varies
from specc.inference.agreement.tolerance import expect
from specc.inference.executable import Executable
from specc.reference import Unconstrained, slope

_READ = 32  # draws that give the SDs
_STEP = 1e-4  # in SDs
# An element adds about 1 to a slope. Some libraries sum a series for a derivative, and stop at about a millionth.
_ABSOLUTE, _RELATIVE = 1e-3, 1e-4


@quietly
def wrong_gradient(executable: Executable, draws: Points) -> str | None:
    """A parameter for which the engine's gradient is wrong, at one of two of these draws."""
    space, rng = Unconstrained(executable.problem.reference), np.random.default_rng(0)
    places = space.unconstrain(spaced(draws, _READ))
    places = places[np.isfinite(places).all(axis=1)]  # a draw may have rounded onto its bound
    if not places.size:
        return None
    spread = np.where(varies(places), places.std(axis=0), 1.0)

    def direction(part: slice = slice(None)) -> Array:
        moves = np.zeros(space.size)
        moves[part] = (spread * rng.choice([-1, 1], space.size) * rng.uniform(0.5, 1.5, space.size))[part]
        return moves

    tangents = _Tangents(executable, space, places[[len(places) // 3, -1]])
    for at in tangents.misleading(np.arange(2), np.array([direction(), direction()])):
        # A second line must confirm it, and names the parameter.
        for name, part in space.parts.items():
            if list(tangents.misleading(np.array([at]), direction(part.slice)[None])):
                return name
    return None


class _Tangents:
    """The planes that an engine's gradients lay against the density at some `centres`, in the reference's coordinates.

    An engine that can pause has a second gradient, with its transforms' Jacobian, and that is the one it samples by.
    The reference knows no engine's transforms, so that one is held to the engine's own density.
    """

    def __init__(self, executable: Executable, space: Unconstrained, centres: Array) -> None:
        self.executable, self.space, self.centres = executable, space, centres
        self.sampler = executable.runner.staged_sampler()
        self.points = space.constrain(centres)[0]
        self.positions = self._positions(self.points)
        inside = np.isfinite(self.positions).all(axis=1)
        self.densities = np.full(len(centres), np.nan)
        gradients = np.full((len(centres), 2 if self.sampler else 1, self.positions.shape[1]), np.nan)
        if inside.any():
            probe = executable.runner.probe(self.positions[inside])
            self.densities[inside], gradients[inside, 0] = probe.log_density, probe.gradient
        for at in np.flatnonzero(inside) if self.sampler else ():
            gradients[at, 1] = self.sampler.density_and_gradient(self.positions[at])[1]
        # An engine with no gradient at all cannot be judged. One that lacks some elements can.
        self.usable = np.isfinite(self.densities) & np.isfinite(gradients[:, 0]).any(axis=1)
        self.gradients = np.where(np.isfinite(gradients), gradients, 0.0)  # [centre, kind, coordinate]

    def misleading(self, centres: Array, directions: Array) -> Iterator[int]:
        """The centres whose plane clearly has another slope than the density, along each one's direction."""
        centres, directions = centres[self.usable[centres]], directions[self.usable[centres]]
        if not len(centres):
            return
        heights, rises = self._above_planes(np.tile(centres, 2), _STEP * np.vstack([directions, -directions]))
        ahead, behind = np.split(heights, 2)
        sizes = np.linalg.norm(np.split(rises, 2), axis=-1).min(axis=0) / _STEP  # one side may cross an angle's seam
        allowed = _ABSOLUTE + _RELATIVE * np.nan_to_num(sizes, posinf=0)
        passed = (np.abs(ahead - behind) / (2 * _STEP) <= allowed).all(axis=1)
        for line in np.flatnonzero(~passed):
            difference, error = self._slope_above_plane(centres[line], directions[line])
            if (np.abs(difference) > allowed[line] + error).any():
                yield int(centres[line])

    def _slope_above_plane(self, centre: int, direction: Array) -> tuple[Array, Array]:
        point = rows_of(self.points, [centre])
        expected = expect(self.executable, point, np.random.default_rng(0))
        # Beside a huge offset the density is a staircase, and short steps would see only one flat stair.
        rounding = expected.noise * np.maximum(1, np.abs(expected.log_density))
        rounding += np.abs(self.executable.without_adjustment(self.densities[[centre]], point) - expected.log_density)

        def heights(steps: Array) -> Array:
            return self._above_planes(np.full(len(steps), centre), steps[:, None] * direction)[0]

        return slope(heights, float(rounding[0]))

    def _above_planes(self, centres: Array, moves: Array) -> tuple[Array, Array]:
        """The density less the plane, as [move, kind], and what each coordinate adds to the plane."""
        points = self.space.constrain(self.centres[centres] + moves)[0]
        positions = self._positions(points)
        densities = [self.executable.problem.reference.log_density(points) + self.executable.adjustment(points)]
        if sampler := self.sampler:
            own = (sampler.density_and_gradient(at)[0] if np.isfinite(at).all() else np.nan for at in positions)
            densities.append(np.fromiter(own, float))
        rises = self.gradients[centres] * (positions - self.positions[centres])[:, None]
        return np.column_stack(densities) - rises.sum(axis=2), rises

    def _positions(self, points: Points) -> Array:
        return self.executable.runner.unconstrain(self.executable.sampled(points))
