"""The log Jacobian between the spec's parameters and the values that a program samples, by numerical determinants.

Lowering takes a written-out Jacobian and the `adjustment` that cancels it from one formula, so a mistake in it
leaves every density right and the posterior wrong. Nothing here uses that formula.

Each parameter has one sampled value, which depends on that parameter and on earlier ones, and each of its events (one
number, ordered vector, simplex or matrix) is mapped on its own. So the whole determinant is a product of small ones,
and one step can move all events of a parameter at once.
"""

import numpy as np

from specc.arrays import Array, Points, chunks_of, quietly
from specc.inference import Executable
from specc.ir import Parameter
from specc.ir.expr import without
from specc.reference import DRAW, FEW_STEPS, ParameterSlice, Unconstrained, rough_slopes

SAFETY = 10.0


class NumericalJacobian:
    def __init__(self, executable: Executable, space: Unconstrained) -> None:
        self.executable, self.space = executable, space
        parameters = {parameter.ref.name: parameter for parameter in executable.program.parameters}
        sampled = executable.program.coordinates.sampled
        self.mapped = {
            parameters[name]: part
            for (name, (_, value)), part in zip(sampled.items(), space.parts.values(), strict=True)
            if value != part.prior.ref  # what is sampled as it is has a determinant of 1
        }
        self.directions = [(parameter, at) for parameter, part in self.mapped.items() for at in range(part.shape[-1])]

    @quietly
    def at(self, centre: Array) -> tuple[float, float]:
        """log |d parameters / d sampled| at a point in the reference's coordinates, and a bound on its error."""
        if not self.mapped:
            return 0.0, 0.0
        columns: dict[Parameter, list[Array]] = {parameter: [] for parameter in self.mapped}
        for chunk in chunks_of(len(self.directions), len(FEW_STEPS) * self.space.size):
            sampled = self._stepped(centre, self.directions[chunk])
            for number, (parameter, _) in enumerate(self.directions[chunk]):
                values = sampled[parameter.ref.name][number]
                columns[parameter].append(rough_slopes(free_values(values, parameter, self.mapped[parameter])))
        value, error = self._of_the_reference(centre), 0.0
        for own in filter(None, columns.values()):
            estimates = np.linalg.slogdet(np.stack(own, axis=-1)).logabsdet  # [estimate, *cells]
            value -= float(np.median(estimates, axis=0).sum())
            error += SAFETY * float(np.ptp(estimates, axis=0).sum())
        return value, error

    def _stepped(self, centre: Array, directions: list[tuple[Parameter, int]]) -> Points:
        """The sampled values as [direction, step, …]. A direction moves one coordinate of each event of a parameter."""
        moved = np.tile(centre, (len(directions), len(FEW_STEPS), 1))
        for rows, (parameter, coordinate) in zip(moved, directions, strict=True):
            part = self.mapped[parameter]
            rows[:, part.slice.start + coordinate : part.slice.stop : part.shape[-1]] += FEW_STEPS[:, None]
        sampled = self.executable.sampled(self.space.constrain(moved.reshape(-1, len(centre)))[0])
        return {name: values.reshape(*moved.shape[:2], *values.shape[1:]) for name, values in sampled.items()}

    def _of_the_reference(self, centre: Array) -> float:
        """log |d parameters / d the reference's coordinates|, over the parameters that are mapped."""
        evaluator, total = self.space.reference.data.at({}, {DRAW: 1}), 0.0
        for name, part in self.space.parts.items():
            evaluator.given[name], own = part.constrain(evaluator, centre[part.slice].reshape(1, *part.shape))
            total += float(own.sum()) if part in self.mapped.values() else 0.0
        return total


def free_values(values: Array, parameter: Parameter, part: ParameterSlice) -> Array:
    """As [step, *cells, free values of one event], without those that a constraint fixes."""
    dims = parameter.ref.dims
    values = values.transpose(0, *(1 + dims.index(dim) for dim in (*part.cells, *without(dims, part.cells))))
    if parameter.constraint == "simplex":
        values = values[..., :-1]
    elif parameter.constraint == "cholesky_corr":
        values = values[..., np.tri(values.shape[-1], k=-1, dtype=bool)]
    return values.reshape(len(values), *part.shape)
