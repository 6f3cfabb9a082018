"""Given columns that answered the real choices, and so make no sense for a simulated learner.

    recur trial { Q[arm] starts 0.5 then Q + (arm == choice) * rate * (reward - Q) }

Without an `observe` for `reward`, the simulated learner chooses left and is paid what the real one got for right.
A spec does not say which columns are rewards, so they are told by how it uses them.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from specc.arrays import Array, quietly
from specc.ir import Model, Observe, walk
from specc.ir import expr as e
from specc.problem import Problem
from specc.rebind import carried_inputs, carried_outcomes
from specc.reference import Evaluator, Named

_MOST_OPTIONS = 12  # that are tried
_BY_CHANCE = 1e-3


@quietly
def borrowed_feedback(problem: Problem) -> list[str]:
    """A warning for each such column."""
    model, found = problem.model, {}
    carried = model.columns_behind(*carried_inputs(model))
    given = [column.ref for name, column in carried.items() if name not in model.outcome_columns]
    for observe in model.observations.values():
        for name in sorted(model.names_behind(observe.outcomes[-1]) & carried_outcomes(model)):
            learner = _Learner(problem, observe, model.columns[name].ref)
            for column in filter(learner.is_answered_by, given):
                found[column] = model.columns[column.name].span.annotate(
                    f"'{column.name}' seems to be what the task answered to the real '{name}'. It is not simulated, so "
                    f"a simulated learner who chooses otherwise still gets the real learner's '{column.name}', and "
                    f"learns the wrong thing. Describe the task too, as in 'observe {column.name} ~ Bernoulli(if "
                    f"{name} == … then 0.8 else 0.2)', or give each option's payoff a column and read "
                    f"'payoff[{name}]'."
                )
    return list(found.values())


class _Learner:
    """An outcome that later rows read, with all that its distribution is computed from."""

    def __init__(self, problem: Problem, observe: Observe, choice: e.Ref) -> None:
        self.problem, self.model, self.observe, self.choice = problem, problem.model, observe, choice
        latents = self.model.priors_behind(observe.dist, through=self.model.latents) & self.model.latents.keys()
        self.dists = [observe.dist, *(self.model.latents[name].dist for name in sorted(latents))]
        self.nodes = list(self.model.walk_through(*self.dists))
        self.states = [state for _, state in self.model.states.values() if state.ref in self.nodes]

    def is_answered_by(self, column: e.Ref) -> bool:
        if column.dims != self.choice.dims[:1] or column not in self.nodes:
            return False  # a wide column has a payoff for each option
        if column in walk(*self.dists, into=self._in_own_row):
            return False  # it is known before the choice, as a stimulus is
        if self._is_schedule(column) or not self._matters_after_any_choice(column):
            return False
        return self._is_learnt(column) or self._steers_choice(column) or self._follows_real_choices(column)

    def _in_own_row(self, node: e.Expr) -> Sequence[e.Expr]:
        if isinstance(node, e.Ref) and node.name in self.model.states:
            block, state = self.model.states[node.name]
            return (state.start, *block.by)
        return node.children[1:] if isinstance(node, e.Lag) else self.model.operands(node)

    def _reads(self, root: e.Expr, column: e.Ref) -> bool:
        """In this row or through a lag, but not through a state."""
        return column in _up_to_states(self.model, root)

    def _has_state(self, root: e.Expr) -> bool:
        return any(state.ref in _up_to_states(self.model, root) for state in self.states)

    def _calls(self, *ops: str) -> list[e.Call]:
        return [node for node in self.nodes if isinstance(node, e.Call) and node.op in ops]

    def _pairs(self, *ops: str) -> Iterator[tuple[e.Expr, e.Expr]]:
        """The operands of each of these operators, in both orders."""
        for left, right in (node.args for node in self._calls(*ops)):
            yield from ((left, right), (right, left))

    def _is_schedule(self, column: e.Ref) -> bool:
        """The reward is worked out from it and the simulated choice, as in `choice == rewarded_side`."""
        if column.type.dim and column.type.dim == self.choice.type.dim:
            return True
        if any(a == column and self._reads(b, self.choice) for a, b in self._plain_pairs("eq", "ne")):
            return True
        return any(
            node.stage < e.Stage.PARAMETER
            and set(node.dims) <= set(column.dims)
            and self._reads(node.args[0], self.choice)
            and all(self._reads(side, column) and not self._has_state(side) for side in node.args[1:])
            for node in self._calls("if")
        )

    def _plain_pairs(self, *ops: str) -> Iterator[tuple[e.Expr, e.Expr]]:
        """`_pairs`, with a lag or a name on the left taken for what it stands for."""
        for left, right in self._pairs(*ops):
            while isinstance(left, e.Lag) or (isinstance(left, e.Ref) and left.name in self.model.definitions):
                left = self.model.operands(left)[0]
            yield left, right

    def _is_learnt(self, column: e.Ref) -> bool:
        """It is added to or set against what the learner expects, unlike a learning rate or the start of a block."""
        if not self._options.size:
            return False
        updates = [state.next for state in self.states if self._reads(state.next, self.choice)]
        inside = {node for update in updates for node in _up_to_states(self.model, update)}
        return any(
            amount in inside
            and self._reads(amount, column)
            and not self._has_state(amount)
            and self._has_state(expected)
            and not self._reads(expected, column)
            for amount, expected in self._pairs("add", "sub")
        )

    def _steers_choice(self, column: e.Ref) -> bool:
        """It decides what the last choice counts for, as in win-stay, lose-shift."""

        def only(root: e.Expr, this: e.Ref, that: e.Ref) -> bool:
            names = self.model.names_behind(root)
            return root.stage < e.Stage.PARAMETER and this.name in names and that.name not in names

        def is_answer(factor: e.Expr) -> bool:
            """Such as `2 * won - 1`, or `if won then a else b`."""
            is_switch = factor in self._calls("if") and not self._has_state(factor)
            return only(factor.children[0] if is_switch else factor, column, self.choice)

        for condition, *sides in (node.args for node in self._calls("if")):
            both = all(only(side, self.choice, column) or self._reads(side, self.choice) for side in sides)
            if both and only(condition, column, self.choice):
                return True
        products = self._calls("mul", "and")
        inner = {arg for product in products for arg in product.args}
        return any(
            any(map(is_answer, factors))
            and any(only(x, self.choice, column) for x in factors)
            and not any(x.stage is e.Stage.PARAMETER and self._has_state(x) for x in factors)
            for factors in (_factors(product) for product in products if product not in inner)
        )

    def _follows_real_choices(self, column: e.Ref) -> bool:
        """It is read together with the choice, changes from trial to trial, and differs by the real choice."""
        carried = carried_inputs(self.model)
        if not (self._options.size and any(self._reads(x, column) and self._reads(x, self.choice) for x in carried)):
            return False
        choices, values = (self.problem.evaluate(ref) for ref in (self.choice, column))
        known = ~np.isnan(choices + values)
        _, groups, counts = np.unique(choices[known], return_inverse=True, return_counts=True)
        values = values[known]
        if not 1 < len(counts) < len(values) or (np.diff(values) != 0).mean() < 0.1:
            return False
        means = (np.bincount(groups, values) / counts)[groups]
        between, within = len(counts) - 1, len(values) - len(counts)
        ratio = (means.var() / between) / ((values - means).var() / within)  # an analysis of variance
        return bool(fdtrc(between, within, ratio) < _BY_CHANCE)

    @cached_property
    def _options(self) -> Array:
        """Some values of the choice; none if it is an amount."""
        if len(self.choice.dims) > 1 or not self.observe.dist.outcome.traits.coding:
            return np.zeros(0)
        return self._values(self.choice)[:_MOST_OPTIONS]

    def _values(self, column: e.Ref) -> Array:
        if column.type.dim:
            return np.arange(self.problem.dataset.size(column.type.dim), dtype=float)
        values = np.unique(self.problem.evaluate(column))
        values = values[np.isfinite(values)]
        return values if len(values) > 1 else np.array([0.0, 1.0])

    def _matters_after_any_choice(self, column: e.Ref) -> bool:
        """The payoff of one option, as in `if choice == "left" then left_payoff else right_payoff`, does not."""
        model, dataset, rng = self.model, self.problem.dataset, np.random.default_rng(0)
        unknown = [*(prior.ref for prior in model.priors.values()), *(state.ref for state in self.states)]
        some = {ref.name: Named(ref.dims, rng.uniform(0.1, 0.9, dataset.shape(ref.dims))) for ref in unknown}
        arguments = [x for dist in walk(*self.dists) if isinstance(dist, e.Dist) for x in dist.args]
        roots = [*(state.next for state in self.states), *(x for x in arguments if not isinstance(x, e.Dist))]

        def results(choice: float, answer: float) -> Array:
            evaluator = Evaluator(model, dataset)
            settings = {model.columns[name].ref: 0.0 for name in self.problem.unobserved}
            settings |= {self.choice: choice, column: answer}
            evaluator.given = some | {
                x.name: Named(x.dims, np.full(dataset.shape(x.dims), v)) for x, v in settings.items()
            }
            return np.concatenate([evaluator.array(evaluator.value(x), x.dims).ravel() for x in roots])

        def matters(choice: float) -> bool:
            least, most = self._values(column)[[0, -1]]
            return not np.array_equal(results(choice, least), results(choice, most), equal_nan=True)

        return all(map(matters, self._options))


def _up_to_states(model: Model, root: e.Expr) -> set[e.Expr]:
    return set(walk(root, into=lambda x: () if isinstance(x, e.Ref) and x.name in model.states else model.operands(x)))


def _factors(node: e.Expr) -> list[e.Expr]:
    if isinstance(node, e.Call) and node.op in ("mul", "and"):
        return [factor for arg in node.args for factor in _factors(arg)]
    return [node]
