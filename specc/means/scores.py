"""A function of a categorical outcome, such as `value(rating)`, which is averaged over the model's probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

from specc.ir import Coding, Model, Observe, map_children
from specc.ir import expr as e
from specc.means.averaged import CATEGORY, Averaged, AveragedOutcome, stacked
from specc.means.shortcuts import contracted
from specc.reference import Evaluator, Named


@dataclass(frozen=True)
class AveragedScore(Averaged):
    outcome: AveragedOutcome  # with one part: its probabilities
    scores: Sequence[e.Expr]  # the function's value if the outcome is each category

    @property
    def roots(self) -> list[e.Expr]:
        return [*self.outcome.roots, *self.scores]

    @property
    def outcomes(self) -> Sequence[e.Expr]:
        return self.outcome.outcomes

    def rewritten(self, rewrite: Callable[[e.Expr], e.Expr]) -> Self:
        return replace(self, outcome=self.outcome.rewritten(rewrite), scores=list(map(rewrite, self.scores)))

    def extra_work(self, evaluator: Evaluator) -> int:
        return self.outcome.extra_work(evaluator)

    def values(self, evaluator: Evaluator) -> list[Named]:
        (shares,) = self.outcome.values(evaluator)
        if not self.outcome.parts[0].labels:  # a Bernoulli gives only the probability of 1
            shares = stacked([shares.map(lambda p: 1 - p), shares])
        return [contracted(shares, stacked(list(map(evaluator.value, self.scores))), (CATEGORY,))]


def outcomes_in_row(model: Model, *roots: e.Expr) -> list[str]:
    """The outcomes' columns that the roots read, other than as the history that a lag or a state brings."""
    nodes = model.in_own_row(*roots)
    return [node.name for node in nodes if isinstance(node, e.Ref) and node.name in model.outcome_columns]


def score_at(model: Model, expr: e.Expr, observe: Observe, code: int) -> e.Expr:
    """`expr` with a category in the place of each cell's own outcome. Where it reads other cells, the outcome stays."""
    outcome = e.as_written(observe.dist, observe.outcomes[-1])
    if outcome != observe.outcomes[-1]:  # the spec counts options from 1, and a factor's levels are held from 0
        code += 1 if observe.dist.outcome.traits.coding is Coding.CHOICE else -1
    category = e.Const(code, outcome.type)
    while isinstance(outcome, e.Ref) and outcome.name in model.definitions:
        outcome = model.definitions[outcome.name].value

    @cache
    def rewrite(node: e.Expr) -> e.Expr:
        if node == outcome:
            return category
        if set(node.mixed_dims) & set(outcome.dims) or not outcomes_in_row(model, node):
            return node
        if isinstance(node, e.Ref) and node.name in model.definitions:
            return rewrite(model.definitions[node.name].value)
        return map_children(node, rewrite)

    return rewrite(expr)
