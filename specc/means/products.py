"""An evaluator for grids, on which a regression's `sum(b * X, term)` would otherwise take most of the time."""

import numpy as np

from specc.ir import expr as e
from specc.reference import Evaluator, Named


class Contracting(Evaluator):
    """Takes a sum of products as one matrix product, without storing the products."""

    def compute(self, expr: e.Expr) -> Named:
        match expr:
            case e.Reduce("sum", e.Call("mul", factors), dim, None) if dim not in self.model.tables:
                first, second = map(self.value, factors)
                if dim in first.dims and dim in second.dims:
                    return contracted(first, second, (dim,))
        return super().compute(expr)


def contracted(first: Named, second: Named, summed: e.Dims) -> Named:
    """The sum of their product along axes that both have."""
    shared = tuple(dim for dim in first.dims if dim in second.dims and dim not in summed)
    left, right = (e.without(each.dims, shared + summed) for each in (first, second))
    a, b = first.on(shared + left + summed), second.on(shared + summed + right)
    batch, inner = a.shape[: len(shared)], b.shape[len(shared) : len(shared + summed)]
    shape = (*a.shape[: len(shared + left)], *b.shape[len(shared + summed) :])
    terms = int(np.prod(inner))
    product = a.reshape(*batch, -1, terms).astype(float, copy=False) @ b.reshape(*batch, terms, -1)
    return Named(shared + left + right, product.reshape(shape))
