"""The statistics of `predict`. The fitted rows are gone, so what is needed of them is computed from the fit."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from specc.arrays import Array
from specc.ir import Dataset, Prior, map_children, show
from specc.ir import expr as e
from specc.rebind.frozen_statistics import Freezer
from specc.rebind.rebound import Rebound
from specc.rebind.statistics import find_statistics, has_rows
from specc.reference import Named


@dataclass(frozen=True)
class FittedValue:
    """A statistic that the fit has computed for some or all of its cells."""

    ref: e.Ref  # named by its own text, which is what messages should show
    seen: Array  # those cells
    live: e.Expr  # the same over the new rows
    value: e.Expr  # what stands for it in the new model


class _NotFitted(Exception):
    """The fit has no values for this, as for a parameter of each fitted row and each new subject."""


class NewRowFreezer(Freezer):
    """It adds the values of data to `dataset`. Those of parameters differ by draw, so they are left to `Rebound`."""

    def __init__(self, matched: Rebound, dataset: Dataset, tables: Collection[str]) -> None:
        """`matched` needs only to know which labels are which."""
        model, changed = matched.fitted.model, {*tables, *matched.origins}
        super().__init__(model, changed, find_statistics(model, changed))
        self.matched, self.dataset = matched, dataset
        self.values: list[FittedValue] = []
        self.of_parameters: dict[str, e.Expr] = {}
        self.left_live: set[e.Expr] = set()

    def _frozen(self, statistic: e.Expr, live: e.Expr) -> e.Expr:
        if isinstance(statistic, e.Along):
            return self._by_cell(statistic, live) if e.base(statistic.dim) in self.matched.origins else live
        if not isinstance(statistic, e.Reduce) or self._is_as_fitted(statistic, but=statistic.levels):
            return self._by_cell(statistic, live)
        if self.model.dim(statistic.dim).origin == "dim":  # it has grown because the new rows need more of it
            self.left_live.add(statistic)
            return live
        try:
            return self._over_members(statistic, live)
        except _NotFitted:
            return self._by_cell(statistic, live)

    def _is_as_fitted(self, expr: e.Expr, but: e.Dims) -> bool:
        """Whether each draw of the fit has a value for all its cells. A latent is not part of a draw."""
        cells = map(e.base, e.without(expr.dims, but))
        return not (isinstance(expr, e.Dist) or set(cells) & set(self.changed) or self.model.reads_latent(expr))

    def _by_cell(self, statistic: e.Expr, live: e.Expr) -> e.Expr:
        """The fitted value in the cells that have one, and `live` in the others."""
        dims, seen = statistic.dims, self.matched.sources(statistic.dims) >= 0
        if isinstance(statistic, e.Reduce) and statistic.levels:
            seen = seen & (Named(statistic.levels, self._data(has_rows(statistic), statistic.levels)).on(dims) == 1)
        new_rows = any(self.model.dim(dim).origin == "rows" and e.base(dim) in self.changed for dim in dims)
        if new_rows or self.model.reads_latent(statistic):
            self.left_live.add(statistic)
            return live
        ref = self._named(statistic, dims)
        value: e.Expr = ref
        if not seen.all():
            known = e.Ref(self.fresh(f"{ref.name} is fitted"), dims, e.BOOL, e.Stage.DATA)
            self.dataset.columns[known.name] = seen.astype(float)
            value = e.call("if", known, ref, live)
        self.values.append(FittedValue(ref, seen, live, value))
        return value

    def _named(self, expr: e.Expr, dims: e.Dims) -> e.Ref:
        """A name for the fitted values of `expr`, whose axes are now `dims`."""
        text = show(expr, self.model.dims)
        name = self.fresh(text if dims == expr.dims else f"fitted {text}")
        ref = e.Ref(name, dims, expr.type, max(expr.stage, e.Stage.DATA))
        if ref.stage is e.Stage.PARAMETER:
            self.of_parameters[name] = expr
            self.statements.append(Prior(ref, e.Dist("Flat", ()), self.span))
        else:
            self.dataset.columns[name] = self._data(expr, dims)
        return ref

    def _data(self, expr: e.Expr, dims: e.Dims) -> Array:
        values = self.matched.moved(self.matched.as_fitted.evaluate(expr)[None], dims)[0, ...]
        if expr.type.dim in self.matched.origins:  # a factor's values are positions, and those have moved too
            positions = {origin: at for at, origin in enumerate(self.matched.origins[expr.type.dim])}
            values = np.vectorize(lambda origin: positions.get(origin, np.nan), [float])(values)
        return values

    def _pointer(self, dim: str) -> e.Ref:
        """Fitted levels come first. A table's fitted rows are nowhere now, so only their number is of use."""
        pointer, count = super()._pointer(dim), self.matched.fitted.dataset.size(dim)
        self.dataset.labels[pointer.dims[0]] = range(1, count + 1)
        self.dataset.columns[pointer.name] = np.arange(count)
        return pointer

    def _at_members(self, expr: e.Expr, dim: str) -> e.Expr:
        """Of a table's rows, the largest parts that need nothing new are computed from the fit."""
        if dim not in expr.dims or e.base(dim) not in self.model.tables:
            return super()._at_members(expr, dim)

        def renamed(dims: e.Dims) -> e.Dims:
            return tuple(self._pointer(dim).dims[0] if each == dim else each for each in dims)

        if isinstance(expr, e.Position):
            raise _NotFitted
        if self._is_as_fitted(expr, but=(dim,)):
            return self._named(expr, renamed(expr.dims))
        match expr:
            case e.Ref(name) if name in self.model.definitions:
                return self._at_members(self.model.definitions[name].value, dim)
            case e.Along("softmax", (scores,), along) if along == dim:
                return self._softmax(expr, self._at_members(scores, dim))
            case e.Expand(value, along):
                return replace(expr, value=self._at_members(value, dim), along=renamed(along))
            case e.Take(value, axes):
                # In `x[t']`, it is the axis t of `x` that runs along the members.
                axis = next((axis for axis, index in expr.mapping.items() if index == e.Position(dim)), None)
                inner = self.rewrite(value) if axis is None and dim in axes else self._at_members(value, axis or dim)
                return e.take(inner, {a: self._at_members(i, dim) for a, i in expr.mapping.items() if a != axis})
        if isinstance(expr, e.Ref) or set(map(e.base, expr.mixed_dims)) & set(self.changed):
            raise _NotFitted
        return map_children(expr, lambda child: self._at_members(child, dim))
