"""The numerical Jacobian where a sampled value mixes a parameter's cells, or parameters depend on each other.

An intercept that is sampled together with the mean of its effects is such a case. Those parameters get one determinant
of all their values. That takes the square of their number, so the same formulas are then checked on fewer groups.
"""

from dataclasses import replace

import numpy as np

from specc.arrays import Array, chunks_of, quietly
from specc.inference import Executable
from specc.ir import refs, support, walk
from specc.problem import Problem
from specc.reference import FEW_STEPS, Unconstrained, rough_slopes
from specc.verify.jacobian import SAFETY, NumericalJacobian, free_values

_MOST_GROUPS = 60


class JointJacobian(NumericalJacobian):
    def __init__(self, executable: Executable, space: Unconstrained) -> None:
        self.whole, self.whole_space = executable, space
        joint = _entangled(executable, space)
        groups = {dim for name in joint for dim in space.parts[name].cells}
        if (fewer := _with_fewer(executable.problem, groups)) is not executable.problem:
            executable, space = (
                Executable(fewer, executable.compiled, executable.engine),
                Unconstrained(fewer.reference),
            )
        super().__init__(executable, space)
        pairs = zip(executable.program.coordinates.sampled, space.parts.items(), strict=True)
        parameters = {parameter.ref.name: parameter for parameter in executable.program.parameters}
        self.joint = {parameters[sampled]: part for sampled, (name, part) in pairs if name in joint}
        self.mapped |= self.joint
        self.directions = [direction for direction in self.directions if direction[0] not in self.joint]

    @quietly
    def at(self, centre: Array) -> tuple[float, float]:
        if not self.joint:
            return super().at(centre)
        pieces = [
            centre[whole.slice].reshape(whole.shape)[tuple(map(slice, part.shape))].ravel()
            for whole, part in zip(self.whole_space.parts.values(), self.space.parts.values(), strict=True)
        ]
        kept = np.concatenate(pieces)
        value, error = super().at(kept)
        estimates = np.linalg.slogdet(self._matrix(kept)).logabsdet
        # What is left to compare with the whole adjustment is that of the kept groups.
        left_out = self.whole.adjustment(self.whole_space.constrain(centre[None])[0])[0]
        left_out -= self.executable.adjustment(self.space.constrain(kept[None])[0])[0]
        return value - float(np.median(estimates)) + left_out, error + SAFETY * float(np.ptp(estimates))

    def _matrix(self, centre: Array) -> Array:
        """The slopes of the joint parameters' sampled values, as [estimate, value, coordinate]."""
        coordinates = np.concatenate([np.arange(self.space.size)[part.slice] for part in self.joint.values()])
        columns = []
        for chunk in chunks_of(len(coordinates), len(FEW_STEPS) * self.space.size):
            moved = np.tile(centre, (len(coordinates[chunk]), len(FEW_STEPS), 1))
            moved[np.arange(len(moved)), :, coordinates[chunk]] += FEW_STEPS
            sampled = self.executable.sampled(self.space.constrain(moved.reshape(-1, len(centre)))[0])
            free = [free_values(sampled[each.ref.name], each, part) for each, part in self.joint.items()]
            values = np.concatenate([each.reshape(*moved.shape[:2], -1) for each in free], axis=-1)
            columns.append(rough_slopes(values.transpose(1, 2, 0)))
        return np.concatenate(columns, axis=-1)


def _entangled(executable: Executable, space: Unconstrained) -> set[str]:
    """The parameters whose sampled value mixes their own cells, or rests on one that rests on them."""
    model = executable.problem.model
    values = dict(
        zip(space.parts, (value for _, value in executable.program.coordinates.sampled.values()), strict=True)
    )
    reads, mixing = {}, set()
    for name, part in space.parts.items():
        reads[name] = (model.names_behind(values[name], *support(part.prior.dist)) & values.keys()) - {name}
        across = [expr for expr in walk(values[name]) if set(expr.mixed_dims) & set(part.cells)]
        if part.prior.ref in refs(*across):
            mixing.add(name)
    for middle in reads:  # Warshall's transitive closure
        for behind in reads.values():
            if middle in behind:
                behind |= reads[middle]
    return mixing | {name for name, behind in reads.items() if name in behind}


def _with_fewer(problem: Problem, dims: set[str]) -> Problem:
    """With only the first groups of each long dimension that the data declare. Their rows go to the kept groups."""
    model, dataset = problem.model, problem.dataset
    long = {dim for dim in dims if dataset.size(dim) > _MOST_GROUPS and model.dim(dim).origin in ("levels", "keys")}
    long = {dim for dim in long if not model.dim(dim).labels}
    if not long:
        return problem
    labels, columns = dict(dataset.labels), dict(dataset.columns)
    for dim in long:
        named = [label for use in model.label_uses if use.dim == dim for label in use.labels]
        labels[dim] = list(dict.fromkeys([*named, *dataset.texts(dim)]))[:_MOST_GROUPS]
    for name, values in dataset.columns.items():
        ref = model.columns[name].ref
        values = values[tuple(slice(_MOST_GROUPS if dim in long else None) for dim in ref.dims)]
        columns[name] = np.where(values < 0, values, values % _MOST_GROUPS) if ref.type.dim in long else values
    return replace(problem, dataset=replace(dataset, labels=labels, columns=columns))
