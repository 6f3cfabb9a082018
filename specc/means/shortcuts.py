"""Quicker ways to the two things that a grid spends its time on: `sum(b * X, term)`, and a plain family's mean."""

from math import prod

import numpy as np

from specc.ir import Event, Observe
from specc.ir import expr as e
from specc.reference import Evaluator, Named, combine, framed, law_of
from specc.reference.expectations.closed_forms import MEANS
from specc.reference.families.laws import Plain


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
    batch, terms = a.shape[: len(shared)], prod(b.shape[len(shared) : len(shared + summed)])
    shape = (*a.shape[: len(shared + left)], *b.shape[len(shared + summed) :])
    product = a.reshape(*batch, -1, terms).astype(float, copy=False) @ b.reshape(*batch, terms, -1)
    return Named(shared + left + right, product.reshape(shape))


def plain_mean(evaluator: Evaluator, observe: Observe, dist: e.Dist) -> Named | None:
    """A closed form on the arguments as they are, which `expectation` would first lay out cell by cell.

    None if there is anything to look into: a wrapper, labels, a mask, or a cell without a mean.
    """
    if dist.family == "Shifted":
        inner = plain_mean(evaluator, observe, dist.inner[0])
        return inner and combine(np.add, inner, evaluator.value(dist.args[1]))
    if dist.family == "Bernoulli" and observe.mask is None:
        p = evaluator.value(dist.args[0])
        return p if p.array.min() >= 0 and p.array.max() <= 1 else None
    if observe.mask or dist.family not in MEANS or dist.traits.coding or dist.traits.event is not Event.SCALAR:
        return None
    frame = (*evaluator.outer, *observe.density.dims)
    law = law_of(evaluator, dist, frame)
    assert isinstance(law, Plain)
    means = MEANS[dist.family](*law.arguments)
    return framed(frame, means) if law.valid.all() and not np.isnan(means.sum()) else None
