"""The elements of a spec's parameters and reports, laid end to end, and how far each is from its bounds."""

from collections.abc import Collection

import numpy as np

from specc.arrays import Array, Points, batch_size
from specc.ir import support
from specc.ir.expr import Dims, Expr
from specc.problem import Problem
from specc.results import Quantity, model_quantities


class Elements:
    """What reads a discrete latent is left out, since that is summed out and has no estimate."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.quantities = [each for each in model_quantities(problem) if not problem.model.reads_latent(each.expr)]
        self.names = [label for each in self.quantities for label in each.labels(problem)]
        self.is_angle = self.of([each.name for each in self.quantities if each.is_angle])
        self.is_parameter = self.of(problem.model.parameters)

    def of(self, names: Collection[str]) -> Array:
        """A mask of the elements that belong to these parameters or reports."""
        return np.repeat([q.name in names for q in self.quantities], [len(q.cells) for q in self.quantities])

    def values(self, points: Points) -> Array:
        """As [point, element]."""

        def evaluate(expr: Expr, dims: Dims) -> Array:
            return self.problem.reference.evaluate(expr, points, dims)

        return np.hstack([each.values(evaluate) for each in self.quantities])

    def gaps_to_bounds(self, points: Points) -> Array:
        """As [point, element]."""
        return np.hstack([self._gaps(each, points) for each in self.quantities])

    def _gaps(self, quantity: Quantity, points: Points) -> Array:
        """An ordered element's neighbours are bounds too, and a correlation matrix has one as a whole."""
        model, shape = self.problem.model, (batch_size(points), len(quantity.cells))
        if quantity.name not in model.parameters or quantity.is_angle:
            return np.full(shape, np.inf)
        prior, x = model.parameters[quantity.name], points[quantity.name]
        dims = prior.ref.dims
        if prior.dist.core.family == "LKJ":
            axes = tuple(1 + dims.index(dim) for dim in prior.dist.event_dims)
            determinant = np.expand_dims(np.linalg.det(np.moveaxis(x, axes, (-2, -1))), axes)
            return np.broadcast_to(determinant, x.shape).reshape(shape)
        ends = [end for end in support(prior.dist) if not model.reads_latent(end)]
        gaps = [
            np.full(x.shape, np.inf),
            *(abs(x - self.problem.reference.evaluate(end, points, dims)) for end in ends),
        ]
        if prior.ordered:
            axis = 1 + dims.index(prior.ordered)
            gaps += [np.diff(x, axis=axis, prepend=-np.inf), np.diff(x, axis=axis, append=np.inf)]
        return np.min(gaps, axis=0).reshape(shape)
