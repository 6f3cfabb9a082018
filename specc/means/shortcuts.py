"""Quicker ways to what a grid spends its time on: `sum(b * X, term)`, a softmax, and a plain family's mean."""

from math import inf, prod

import numpy as np
from scipy import special

from specc.arrays import Array
from specc.ir import Event, constant
from specc.ir import expr as e
from specc.reference import Evaluator, Named, combine, framed, law_of
from specc.reference.expectations.closed_forms import MEANS
from specc.reference.families.laws import Plain
from specc.reference.families.special import laid_out_for_reducing

_RATING_CDFS = {"OrderedLogistic": special.expit, "OrderedProbit": special.ndtr}
_COUNTS = ("Poisson", "NegativeBinomial", "Binomial", "BetaBinomial")
_RARELY_ABOVE_ZERO = 1e-9  # a probability below which 1 less that of 0 may have lost its digits


class Contracting(Evaluator):
    """Takes a sum of products as one matrix product, and a softmax without the way through its logarithm."""

    def compute(self, expr: e.Expr) -> Named:
        match expr:
            case e.Reduce("sum", e.Call("mul", factors), dim, None) if dim not in self.model.tables:
                first, second = map(self.value, factors)
                if dim in first.dims and dim in second.dims:
                    return contracted(first, second, (dim,))
            case e.Along("softmax", (scores,), dim):
                return self.along(_softmax, self.value(scores), (dim,))
        return super().compute(expr)


def _softmax(scores: Array) -> Array:
    return special.softmax(laid_out_for_reducing(scores), axis=-1)


def contracted(first: Named, second: Named, summed: e.Dims) -> Named:
    """The sum of their product along axes that both have."""
    shared = tuple(dim for dim in first.dims if dim in second.dims and dim not in summed)
    left, right = (e.without(each.dims, shared + summed) for each in (first, second))
    a, b = first.on(shared + left + summed), second.on(shared + summed + right)
    batch, terms = a.shape[: len(shared)], prod(b.shape[len(shared) : len(shared + summed)])
    shape = (*a.shape[: len(shared + left)], *b.shape[len(shared + summed) :])
    product = a.reshape(*batch, -1, terms).astype(float, copy=False) @ b.reshape(*batch, terms, -1)
    return Named(shared + left + right, product.reshape(shape))


def plain_mean(evaluator: Evaluator, dist: e.Dist) -> Named | None:
    """A closed form on the arguments as they are, which `expectation` would first lay out cell by cell.

    None if there is anything to look into: bounds, labels, or a cell without a mean.
    """
    if dist.family == "Point":
        return evaluator.value(dist.args[0])
    if dist.family == "Bernoulli":
        return _if_shares(evaluator.value(dist.args[0]))
    if dist.family == "Shifted":
        inner = plain_mean(evaluator, dist.inner[0])
        return inner and combine(np.add, inner, evaluator.value(dist.args[1]))
    if dist.family == "Truncated":
        return _without_zero(evaluator, dist)
    if dist.weights and dist.over is None:
        return _mixed(evaluator, dist)
    if dist.family not in MEANS or dist.traits.coding or dist.traits.event is not Event.SCALAR:
        return None
    frame = (*evaluator.outer, *dist.dims)
    law = law_of(evaluator, dist, frame)
    assert isinstance(law, Plain)
    means = MEANS[dist.family](*law.arguments)
    return framed(frame, means) if law.valid.all() and not np.isnan(means.sum()) else None


def _without_zero(evaluator: Evaluator, dist: e.Dist) -> Named | None:
    """The count of a `Hurdle`. Its zeros added nothing to the mean, so only their probability matters."""
    counts = dist.inner[0]
    if counts.family not in _COUNTS or tuple(map(constant, dist.args[1:])) != (1, inf):
        return None
    if not (whole := plain_mean(evaluator, counts)):
        return None
    frame = (*evaluator.outer, *counts.dims)
    above_zero = -np.expm1(law_of(evaluator, counts, frame).logpdf(np.zeros((1,) * len(frame))))
    return combine(np.divide, whole, framed(frame, above_zero)) if above_zero.min() > _RARELY_ABOVE_ZERO else None


def _mixed(evaluator: Evaluator, dist: e.Dist) -> Named | None:
    total = Named((), np.zeros(()))
    for weight, arm in zip(dist.weights, dist.inner, strict=True):
        share, mean = _if_shares(evaluator.value(weight)), plain_mean(evaluator, arm)
        if share is None or mean is None:
            return None
        total = combine(lambda so_far, share, mean: so_far + share * mean, total, share, mean)
    return total


def plain_probabilities(evaluator: Evaluator, dist: e.Dist, along: str) -> Named | None:
    """The same for the probabilities of a choice or a rating, which get the axis `along`."""
    if dist.over is None or dist.family not in ("Categorical", *_RATING_CDFS):
        return None
    last = evaluator.along(np.asarray, evaluator.value(dist.args[-1]), (dist.over,))
    shares = Named((*last.dims[:-1], along), last.array)
    if dist.family in _RATING_CDFS:
        below = combine(np.subtract, shares, evaluator.value(dist.args[0])).map(_RATING_CDFS[dist.family])
        shares = below.map(lambda cdf: np.diff(cdf, axis=below.dims.index(along), prepend=0, append=1))
    return _if_shares(shares)


def _if_shares(value: Named) -> Named | None:
    return value if value.array.min() >= 0 and value.array.max() <= 1 else None
