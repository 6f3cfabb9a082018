"""What the priors say about a quantity, even where some of them are improper."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from specc import limits
from specc.arrays import Array
from specc.ir import Prior
from specc.ir.expr import Ref, Stage
from specc.plots.angles import around, middle
from specc.plots.curves import curve
from specc.plots.quantities import Quantity
from specc.problem import Problem
from specc.reference import draw_prior

_DRAWS = 200, 10_000  # fewest and most
_GRID = 200


class PriorDraws:
    """Joint draws of the priors that the quantities need, less the improper ones and all that depend on those."""

    def __init__(self, problem: Problem, quantities: Sequence[Quantity], rng: np.random.Generator) -> None:
        model = self.model = problem.observing([]).model
        self.improper = {name for name, prior in model.priors.items() if not prior.dist.proper}
        needed = model.priors_behind(*(each.expr for each in quantities if self.is_proper(each)))
        statements = [s for s in model.statements if not isinstance(s, Prior) or s.ref.name in needed]
        self.problem = problem.with_statements(statements)
        shapes = [each.ref.dims for each in self.problem.model.priors.values()] + [each.dims for each in quantities]
        cells = sum(problem.dataset.cells(dims) for dims in shapes)
        self.count = int(np.clip(limits.STORED_CELLS // cells, *_DRAWS))
        self.points = draw_prior(self.problem.reference, self.count, rng)

    def is_proper(self, quantity: Quantity) -> bool:
        return not self.model.priors_behind(quantity.expr) & self.improper

    def of(self, quantity: Quantity) -> list[PriorOf | None]:
        """One for each cell."""
        if not self.is_proper(quantity):
            return [None] * len(quantity.cells)
        draws = quantity.draws(lambda expr, dims: self.problem.reference.evaluate(expr, self.points, dims))
        return [PriorOf(self.problem, quantity, cell, x) for cell, x in zip(quantity.cells, draws.T, strict=True)]


class PriorOf:
    def __init__(self, problem: Problem, quantity: Quantity, cell: int, draws: Array) -> None:
        self.problem, self.quantity, self.cell = problem, quantity, cell
        self.draws = around(draws, middle(around(draws, 0))) if quantity.is_angle else draws

    def curve(self, low: float, high: float, log: bool = False) -> tuple[Array, Array]:
        """Exact where the spec states it outright; from the draws where it is a marginal."""
        expr, dims = self.quantity.expr, self.quantity.dims
        prior = self.problem.model.parameters.get(expr.name) if isinstance(expr, Ref) else None
        if prior is None or prior.ordered or prior.dist.event_dims or prior.dist.stage is Stage.PARAMETER:
            draws = around(self.draws, (low + high) / 2) if self.quantity.is_angle else self.draws
            return curve(draws, low, high, log=log)
        grid = (np.geomspace if log else np.linspace)(low, high, _GRID)
        values = around(grid, 0) if self.quantity.is_angle else grid
        points = np.broadcast_to(values.reshape(-1, *[1] * len(dims)), (_GRID, *self.problem.dataset.shape(dims)))
        logs = self.problem.reference.evaluate(prior.density, {prior.ref.name: points}, dims)
        return grid, np.exp(logs.reshape(_GRID, -1)[:, self.cell]) * (np.log(10) * grid if log else 1)
