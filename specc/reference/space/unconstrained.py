"""The reference's own coordinates: one vector of real numbers that covers every parameter's support."""

from math import prod

import numpy as np

from specc.arrays import Array, Points, batch_size, quietly
from specc.ir import Prior
from specc.ir.expr import Expr, without
from specc.reference.evaluate.density import Reference
from specc.reference.evaluate.evaluator import Evaluator
from specc.reference.evaluate.named import DRAW, Named
from specc.reference.families.domains import support
from specc.reference.space import transforms


class ParameterSlice:
    """One parameter's part of the vector, shaped [draw, *cells, coordinates of one event]."""

    def __init__(self, reference: Reference, prior: Prior, start: int) -> None:
        model, dataset = reference.model, reference.dataset

        def known(bound: Expr) -> bool:
            return not model.reads_latent(bound)

        self.prior, self.family = prior, prior.dist.core.family
        self.bounds = support(prior.dist, known)
        self.event = (prior.ordered,) if prior.ordered else prior.dist.event_dims
        self.cells = without(prior.ref.dims, self.event)
        self.frame = (DRAW, *self.cells, *(self.event or ("",)))
        length = dataset.size(self.event[0]) if self.event else 1
        free = {"Dirichlet": length - 1, "LKJ": length * (length - 1) // 2}.get(self.family, length)
        self.shape = (*dataset.shape(self.cells), free)
        self.slice = slice(start, start + prod(self.shape))

    def transform(self, evaluator: Evaluator) -> transforms.Bijection:
        if self.family == "Dirichlet":
            return transforms.Simplex()
        if self.family == "LKJ":
            return transforms.Correlation(evaluator.size(self.event[0]))
        low, high = (evaluator.spread(evaluator.value(end), self.event).on(self.frame) for end in self.bounds)
        return transforms.Increasing(low, high) if self.prior.ordered else transforms.Interval(low, high)

    def constrain(self, evaluator: Evaluator, u: Array) -> tuple[Named, Array]:
        """The parameter, and the log Jacobian as [draw, *cells]."""
        x, log_jacobian = self.transform(evaluator).forward(u)
        return Named((DRAW, *self.cells, *self.event), x if self.event else x[..., 0]), log_jacobian.sum(-1)

    def unconstrain(self, evaluator: Evaluator, value: Named) -> Array:
        return self.transform(evaluator).inverse(value.on(self.frame))


class Unconstrained:
    """A bound that depends on a latent is left to the density."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self.parts: dict[str, ParameterSlice] = {}
        self.size = 0
        for name, prior in reference.model.parameters.items():
            self.parts[name] = ParameterSlice(reference, prior, self.size)
            self.size = self.parts[name].slice.stop

    @quietly
    def constrain(self, u: Array) -> tuple[Points, Array]:
        """From [batch, size] to points and the log Jacobian of each; -inf where bounds cross."""
        evaluator = self.reference.data.at({}, {DRAW: len(u)})
        points, log_jacobian = {}, np.zeros(len(u))
        for name, part in self.parts.items():
            value, own = part.constrain(evaluator, np.asarray(u[:, part.slice], float).reshape(len(u), *part.shape))
            evaluator.given[name] = value
            points[name] = value.on((DRAW, *part.prior.ref.dims)).copy()
            log_jacobian += own.sum(tuple(range(1, own.ndim)))
        return points, np.fmax(log_jacobian, -np.inf)

    @quietly
    def unconstrain(self, points: Points) -> Array:
        u = np.empty((batch_size(points), self.size))
        for evaluator in self.reference.evaluators(points, (end for p in self.parts.values() for end in p.bounds)):
            for name, part in self.parts.items():
                own = part.unconstrain(evaluator, evaluator.given[name])
                u[evaluator.chunk, part.slice] = own.reshape(evaluator.size(DRAW), prod(part.shape))
        return u
