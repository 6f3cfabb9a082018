"""What is averaged: an outcome or another value, with the fitted cells that it is averaged over."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from specc.errors import Span, SpeccError
from specc.ir import Observe, map_expressions
from specc.ir import expr as e
from specc.means.shortcuts import plain_mean, plain_probabilities
from specc.reference import Evaluator, Named, combine, expectation

CATEGORY = "@category"
_GENERAL_WORK, _INTEGRAL_WORK = 200, 25_000  # for one cell that has no shortcut, and one that has no closed form


@dataclass(frozen=True)
class Measured:
    """One kind of number in the result: a mean, or the probabilities of an outcome's labels."""

    name: str
    quantity: str  # in a sentence, such as `the expected rt`
    axis_label: str
    labels: Sequence[str] = ()

    @property
    def column(self) -> str | None:
        return self.name if self.labels else None


@dataclass(frozen=True)
class Averaged(ABC):
    name: str
    parts: Sequence[Measured]
    dims: e.Dims
    used: Named  # the fitted cells; its axes are those of `dims` that are averaged over unless `--by` names them
    span: Span | None

    @property
    @abstractmethod
    def roots(self) -> list[e.Expr]:
        """All that `values` computes."""

    @abstractmethod
    def values(self, evaluator: Evaluator) -> list[Named]:
        """One for each part. Probabilities run along `CATEGORY`."""

    @abstractmethod
    def rewritten(self, rewrite: Callable[[e.Expr], e.Expr]) -> Self: ...

    @property
    def outcomes(self) -> Sequence[e.Expr]:
        return ()

    def extra_work(self, evaluator: Evaluator) -> int:
        """Beyond that of the `roots`, in units of one cell of one operation."""
        return 0

    def used_along(self, dims: e.Dims) -> Named:
        return self.used.collapse(np.any, e.without(self.used.dims, dims))

    def weights(self, listed: Collection[str]) -> Named:
        """Each level of a dimension that is listed is averaged over the same cells, as one that is set would be."""
        used = self.used_along(e.without(self.used.dims, listed))
        return used.map(lambda cells: cells / cells.sum())


@dataclass(frozen=True)
class AveragedValue(Averaged):
    expr: e.Expr

    @property
    def roots(self) -> list[e.Expr]:
        return [self.expr]

    def values(self, evaluator: Evaluator) -> list[Named]:
        return [evaluator.value(self.expr)]

    def rewritten(self, rewrite: Callable[[e.Expr], e.Expr]) -> Self:
        return replace(self, expr=rewrite(self.expr))


@dataclass(frozen=True)
class AveragedOutcome(Averaged):
    """If several `observe`s share out its rows, a row follows the one whose `where` holds once its columns are set."""

    observes: Sequence[Observe]
    growth: float  # to take `log(rt)` back to `rt`

    @property
    def roots(self) -> list[e.Expr]:
        return [root for observe in self.observes for root in (observe.dist, observe.mask) if root]

    @property
    def outcomes(self) -> Sequence[e.Expr]:
        return self.observes[0].outcomes

    def rewritten(self, rewrite: Callable[[e.Expr], e.Expr]) -> Self:
        changed = [replace(map_expressions(each, rewrite), outcomes=each.outcomes) for each in self.observes]
        return replace(self, observes=changed)

    def values(self, evaluator: Evaluator) -> list[Named]:
        by_observe = [self._expected(evaluator, observe) for observe in self.observes]
        return [reduce(_whichever_applies, values) for values in zip(*by_observe, strict=True)]

    def extra_work(self, evaluator: Evaluator) -> int:
        general = [observe for observe in self.observes if not self._plain(evaluator, observe)]
        found = [expectation(evaluator, observe, self.growth) for observe in general]
        cells = sum(x.array.size for each in found for x in (each.mean, *each.probabilities.values()) if x)
        return _GENERAL_WORK * cells + _INTEGRAL_WORK * sum(each.integrals for each in found)

    def _plain(self, evaluator: Evaluator, observe: Observe) -> Named | None:
        if self.growth or observe.mask:
            return None
        if self.parts[0].labels:
            return plain_probabilities(evaluator, observe.dist, CATEGORY)
        return plain_mean(evaluator, observe.dist)

    def _expected(self, evaluator: Evaluator, observe: Observe) -> list[Named]:
        if plain := self._plain(evaluator, observe):
            return [plain]
        found, values = expectation(evaluator, observe, self.growth), []
        for part in self.parts:
            if part.labels:
                values.append(stacked(list(found.probabilities.values())))
            elif found.no_mean:
                raise SpeccError(
                    f"'{part.name}' has no mean: {found.no_mean}. Use --of with a value of the model instead.",
                    observe.span,
                )
            else:
                values.append(found.mean or found.probabilities["1"])
        return values


def stacked(by_category: Sequence[Named]) -> Named:
    joined = combine(lambda *each: np.stack(np.broadcast_arrays(*each), -1), *by_category)
    return Named((*joined.dims, CATEGORY), joined.array)


def _whichever_applies(first: Named, second: Named) -> Named:
    return combine(lambda a, b: np.where(np.isnan(a), b, a), first, second)
