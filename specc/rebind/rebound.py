"""A fit seen from other rows: what it has seen keeps its value, and the rest comes from the population."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from specc.arrays import Array, Points, batch_size, chunks_of, rows_of
from specc.ir import Prior, Statement
from specc.ir import expr as e
from specc.problem import Problem
from specc.reference import Cell, Reference, draw_prior


@dataclass(frozen=True)
class Rebound:
    """Translates draws of a `fitted` problem into draws for another `problem`, which has other rows or labels.

    `Rebound(fitted, fitted)` stands for the fitted rows themselves.
    """

    fitted: Problem
    problem: Problem
    # For each dimension that changed: where each label stood in the fit, or -1 for a new one.
    origins: dict[str, Array] = field(default_factory=dict)
    # Frozen statistics of parameters, such as `mean(u, subject)`. They are computed from each fitted draw.
    statistics: dict[str, e.Expr] = field(default_factory=dict)
    # The statistics of the fitted model that new rows do not change, unless they belong to a new group.
    frozen: frozenset[e.Expr] = frozenset()
    # Those for which the fit has too little to go on, so that they are taken over what is present now.
    unfrozen: frozenset[e.Expr] = frozenset()
    # Each `unique` for which the new rows give another value than the fitted one, with the first such cell.
    overruled: dict[str, Cell] = field(default_factory=dict)

    @cached_property
    def new_tables(self) -> set[str]:
        return {name for name, rows in self.problem.dataset.rows.items() if rows is not self.fitted.dataset.rows[name]}

    @cached_property
    def as_fitted(self) -> Problem:
        """The fitted rows, with any constants that are set anew."""
        return replace(self.fitted, dataset=replace(self.fitted.dataset, constants=self.problem.dataset.constants))

    def sources(self, dims: e.Dims) -> Array:
        """For each cell, its flat position among the fitted cells, or -1."""
        flat = np.zeros((), int)
        for dim in dims:
            size = (self.fitted if e.base(dim) in self.fitted.model.dims else self.problem).dataset.size(dim)
            along = self.origins.get(e.base(dim), np.arange(size))
            flat = np.where((flat[..., None] < 0) | (along < 0), -1, flat[..., None] * size + along)
        return flat

    def moved(self, values: Array, dims: e.Dims) -> Array:
        """A batch of fitted values in the new cells; NaN in those that the fit has not seen."""
        if self.origins.keys().isdisjoint(map(e.base, dims)):
            return values
        sources = self.sources(dims)
        return np.where(sources < 0, np.nan, values.reshape(len(values), -1)[:, sources])

    @cached_property
    def unseen(self) -> dict[str, Prior]:
        """The parameters and latents that have cells which the fit has not seen."""
        priors = {name: prior for name, prior in self.problem.model.priors.items() if name not in self.statistics}
        return {name: prior for name, prior in priors.items() if (self.sources(prior.ref.dims) < 0).any()}

    @cached_property
    def _needed_latents(self) -> set[str]:
        model, drawn = self.problem.model, (p.dist for p in self.unseen.values() if not p.dist.discrete)
        return model.priors_behind(*drawn, through=model.latents) & model.latents.keys()

    def points(self, fitted: Points, rng: Generator) -> Points:
        """The continuous parameters for the new rows. Each unseen cell is drawn once for each point."""
        model, reference = self.problem.model, self.fitted.reference
        values = fitted | {name: self.as_fitted.reference.evaluate(x, fitted) for name, x in self.statistics.items()}
        values |= reference.draw_latents(fitted, rng) if self._needed_latents else {}
        points: Points = {}
        earlier: list[Statement] = []
        for statement in model.statements:
            if not isinstance(statement, Prior):
                earlier.append(statement)
            elif (name := statement.ref.name) in model.parameters or name in self._needed_latents:
                earlier.append(statement)
                known = self.moved(values[name], statement.ref.dims)
                if name in self.unseen:
                    so_far = Reference(replace(model, statements=tuple(earlier)), self.problem.dataset)
                    known = np.where(np.isnan(known), draw_prior(so_far, batch_size(fitted), rng, points)[name], known)
                points[name] = known
        return {name: points[name] for name in model.parameters}

    def chunks(self, fitted: Points, rng: Generator) -> Iterator[tuple[slice, Points, Points]]:
        """Some of the fitted points at a time: which they are, their values, and their `points` for the new rows."""
        cells = sum(self.problem.dataset.cells(prior.ref.dims) for prior in self.problem.model.priors.values())
        for chunk in chunks_of(batch_size(fitted), cells):
            yield chunk, rows_of(fitted, chunk), self.points(rows_of(fitted, chunk), rng)
