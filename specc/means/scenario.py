"""The fitted model as `means` imagines it: some columns are set in every row, and some effects are replaced."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from specc.arrays import Points, batch_size
from specc.ir import Prior
from specc.ir import expr as e
from specc.means.averaged import Averaged
from specc.means.effects import Effects
from specc.means.grid import GridAxis
from specc.means.groupings import Groupings
from specc.means.joined import FollowingColumn
from specc.means.nodes import NODE
from specc.means.shortcuts import Contracting
from specc.problem import Problem
from specc.rebind import SetValueFreezer
from specc.reference import DRAW, Evaluator, Named


class Scenario:
    """A column that is set runs along an axis of its own and not along the rows.

    So one evaluation serves the whole grid, and what does not depend on that column is computed once.
    """

    def __init__(self, problem: Problem, target: Averaged, axes: Sequence[GridAxis], groupings: Groupings) -> None:
        self.problem, self.axes, self.groupings = problem, axes, groupings
        model, set_refs = problem.model, {axis.ref for axis in axes if axis.ref}
        read = model.priors_behind(*target.roots)
        self.following = [
            FollowingColumn(problem, column, axes)
            for name, column in model.columns.items()
            if column.parts and name in read and name not in groupings and set_refs & set(model.plain_parts(column))
        ]
        unfitted = {each.ref.name: each.unfitted for each in self.following if each.unfitted}
        labels = {dim: [*problem.dataset.texts(dim), *["unfitted"] * count] for dim, count in unfitted.items()}
        self.dataset = replace(problem.dataset, labels=problem.dataset.labels | labels)

        along = {ref.name: ref.dims[0] for ref in (*set_refs, *(each.ref for each in self.following))}
        replaced = {name: dim for name, prior in model.priors.items() for dim in prior.ref.dims if dim in groupings}
        freezer = SetValueFreezer(model, target.roots, along | replaced, groupings)
        self.model = freezer.rewritten()
        self.target = target.rewritten(freezer.rewrite)
        self.behind = self.model.priors_behind(*self.target.roots)
        self.frozen = {ref: expr for ref, expr in freezer.fitted.items() if ref.name in self.behind}
        priors = [prior for name, prior in self.model.priors.items() if name in self.behind]
        self.effects = Effects(problem, self.model, priors, along.keys(), groupings, unfitted.keys())
        self.changed = {*along, *self.effects.changed}

    def data(self, axes: Sequence[GridAxis]) -> Evaluator:
        """For some or all of the grid."""
        data = Evaluator(self.model, self.dataset)
        data.outer = {axis.dim: len(axis.values) for axis in axes if axis.ref}
        data.given = {axis.ref.name: Named((axis.dim,), axis.values) for axis in axes if axis.ref}
        data.given |= {each.ref.name: each.values(axes) for each in self.following}
        data.given |= self._fitted_values(self.problem.reference.data, e.Stage.DATA)
        return data

    def evaluator(self, data: Evaluator, points: Points, scores: dict[str, Named]) -> Evaluator:
        """`points` are fitted draws, latents included, and `scores` the places of new members in their population."""
        priors, outer = self.problem.model.priors, {DRAW: batch_size(points)}
        own = {name: Named((DRAW, *priors[name].ref.dims), np.asarray(x, float)) for name, x in points.items()}
        fitted = self.problem.reference.data.at(own, outer)
        if some := next(iter(scores.values()), None):
            outer = outer | {NODE: some.array.shape[some.dims.index(NODE)]}
        given = {name: self._padded(value) for name, value in own.items()}
        given |= self._fitted_values(fitted, e.Stage.PARAMETER)
        evaluator = data.at(given, outer | data.outer, Contracting)
        self.effects.put_into(evaluator, fitted, scores)
        return evaluator

    def _fitted_values(self, fitted: Evaluator, stage: e.Stage) -> dict[str, Named]:
        return {ref.name: self._padded(fitted.value(x)) for ref, x in self.frozen.items() if ref.stage is stage}

    def _padded(self, value: Named) -> Named:
        """With NaN for the combinations that were never fitted."""
        old, new = self.problem.dataset, self.dataset
        widths = [(0, new.size(dim) - old.size(dim) if dim != DRAW else 0) for dim in value.dims]
        if not any(added for _, added in widths):
            return value
        return value.map(lambda cells: np.pad(cells, widths, constant_values=np.nan))

    def reads_one_member(self, prior: Prior) -> bool:
        """Whether each row reads one member's effect. If it sets a winner against a loser, they must differ."""
        nodes = list(self.model.walk_through(*self.target.roots, *(p.dist for p in self.effects.changed.values())))
        for dim in self.effects.members[prior.ref.name]:
            mixing = [node for node in nodes if node.stage is e.Stage.PARAMETER and dim in node.mixed_dims]
            indices = {node.mapping[dim] if isinstance(node, e.Take) else None for node in mixing}
            is_carried = any(block.table == dim for block in self.model.recurrences)
            if None in indices or len(indices) + (dim in self.target.dims) > 1 or is_carried:
                return False
        return True
