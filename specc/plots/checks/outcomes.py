"""Observed outcomes, beside data sets that the model simulates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from specc import limits
from specc.arrays import Array, Points
from specc.errors import Span, SpeccError
from specc.ir import Coding, Observe, figure, show
from specc.ir import expr as e
from specc.plots.angles import around, middle
from specc.plots.scales import require_positive
from specc.plots.style import listed
from specc.problem import Problem
from specc.reference import DrawnOutcomes, Named, draw_prior, simulate_outcomes
from specc.results import Posterior
from specc.words import did_you_mean

_REPLICATES = 20, 200  # fewest and most


@dataclass(frozen=True)
class PlottedOutcome:
    """One outcome's real values, and those of simulated data sets to compare them with."""

    name: str
    values: Array  # [data set, observation]; the first data set is the real one
    whole: bool  # it takes whole numbers only
    categories: dict[int, str]  # the labels of the values, or with `times` of the responses; empty for numbers
    ordered: bool = True
    times: Array | None = None  # with these, `values` are the responses and `name` is the times'
    response: str = ""
    centre: float | None = None  # of the one turn in which the values lie, if they are angles
    log: bool = False  # its amounts go on a log scale
    # Among continuous values: for each Point, as its text, where the values are on it.
    points: dict[str, Array] = field(default_factory=dict)
    trials: Array | None = None  # for each observation, if it counts successes
    silent: int | None = None  # the response that never has a time

    @property
    def replicated(self) -> bool:
        return len(self.values) > 1

    @property
    def timed_responses(self) -> dict[int, str]:
        return {code: text for code, text in self.categories.items() if code != self.silent}

    def on_log_scale(self) -> PlottedOutcome:
        """Categories have no scale, and stay as they are."""
        if self.categories and self.times is None:
            return self
        require_positive((self.values if self.times is None else self.times)[0], f"'{self.name}'")
        return replace(self, log=True, trials=None)

    @property
    def unanswered(self) -> Array:
        """Where no response came, as `deadline` and `silent` allow."""
        return np.isnan(self.values if self.times is None else self.times)

    @property
    def on_points(self) -> Array:
        return np.any([np.zeros(self.values.shape, bool), *self.points.values()], axis=0)

    def by_point(self) -> PlottedOutcome:
        """As categories: each Point, and all other values."""
        codes = np.select(list(self.points.values()), list(range(len(self.points))), len(self.points))
        return PlottedOutcome(self.name, codes, True, dict(enumerate([*self.points, "any other"])), False)

    def off_points(self) -> PlottedOutcome:
        """The other values, which have a density, with gaps where the Points were."""
        if not self.points:
            return self
        values = np.where(self.on_points, np.nan, self.values)
        return replace(self, name=f"{self.name} other than {listed(list(self.points))}", values=values)

    def only(self, observations: Array) -> PlottedOutcome:
        times = None if self.times is None else self.times[:, observations]
        points = {text: on[:, observations] for text, on in self.points.items()}
        trials = None if self.trials is None else self.trials[observations]
        return replace(self, values=self.values[:, observations], times=times, points=points, trials=trials)


def choose_observations(problem: Problem, asked: Sequence[str]) -> list[Observe]:
    known = problem.model.observations
    if not known:
        raise SpeccError("this spec observes nothing, so it has no data to draw.", Span(problem.spec.file))
    for name in asked:
        if name not in known:
            raise SpeccError(f"'{name}' is not an outcome.{did_you_mean(name, known)} There are: {', '.join(known)}.")
    chosen = [known[name] for name in dict.fromkeys(asked or known)]
    if not (used := [each for each in chosen if problem.reference.used(each, each.dims).any()]):
        raise SpeccError("every outcome is missing or masked, so there is nothing to draw.", chosen[0].span)
    return used


def replicate(
    problem: Problem, posterior: Posterior | None, observations: Sequence[Observe], rng: np.random.Generator
) -> DrawnOutcomes:
    """New outcomes of these observations, from the posterior or, without one, from the prior."""
    points = choose_points(problem, posterior, observations, rng)
    return simulate_outcomes(problem.observing(observations).reference, points, rng)


def choose_points(
    problem: Problem, posterior: Posterior | None, observations: Sequence[Observe], rng: np.random.Generator
) -> Points:
    """One for each data set that is to be simulated, with its latents."""
    cells = sum(problem.dataset.cells(each.dims) for each in observations)
    count = int(np.clip(limits.STORED_CELLS // cells, *_REPLICATES))
    if posterior is None:
        return draw_prior(problem.reference, count, rng)
    total = prod(posterior.shape)
    picked = np.unravel_index(rng.choice(total, count, replace=total < count), posterior.shape)
    points = {name: values[picked] for name, values in posterior.values.items()}
    return points | problem.reference.draw_latents(points, rng)


def real_outcomes(problem: Problem, observe: Observe, as_simulated: bool) -> tuple[Array, ...]:
    """Along the observation's dimensions. `as_simulated` keeps only as much of them as the model describes."""
    parts = [_along(problem, observe, outcome) for outcome in observe.outcomes]
    if as_simulated and observe.dist.family == "Censored":  # beyond a bound, the model says only "beyond"
        bounds = zip(observe.dist.args[1:], (-np.inf, np.inf), strict=True)
        ends = (side if x.stage is e.Stage.PARAMETER else _along(problem, observe, x) for x, side in bounds)
        parts[0] = np.clip(parts[0], next(ends), next(ends))
    return with_gaps(problem, observe, parts)


def _along(problem: Problem, observe: Observe, expr: e.Expr) -> Array:
    return problem.reference.data.array(Named(expr.dims, problem.evaluate(expr)), observe.dims)


def may_go_unanswered(problem: Problem, observe: Observe) -> bool:
    """Censored rows count as unanswered too, if the data lack their responses."""
    if observe.dist.family == "Censored" and observe.dist.timed:
        return bool(np.isnan(problem.at_used_cells(observe, observe.outcomes[1])).any())
    return observe.scores_missing


def with_gaps(problem: Problem, observe: Observe, parts: Sequence[Array]) -> tuple[Array, ...]:
    """In real and simulated outcomes alike, a row with no response has no time, and no response but the silent one."""
    if not may_go_unanswered(problem, observe):
        return tuple(parts)
    (time, *rest), silent = parts, observe.dist.silent
    *earliest, latest = (_along(problem, observe, bound) for bound in observe.dist.args[1:])
    answered = (time < latest) & (time > earliest[0] if earliest else True)
    instead = np.nan if silent is None else problem.evaluate(silent)
    return np.where(answered, time, np.nan), *(np.where(answered, response, instead) for response in rest)


def trials_of(observe: Observe) -> e.Expr | None:
    """The `n` of a Binomial and its kin, if the data give it."""
    n = observe.dist.core.arguments.get("n") if observe.dist.discrete else None
    return n if n is not None and n.stage < e.Stage.PARAMETER and set(n.dims) <= set(observe.dims) else None


def outcome_of(problem: Problem, observe: Observe, simulated: Sequence[Array] = ()) -> PlottedOutcome:
    used = problem.reference.used(observe, observe.dims)
    parts = [part[used][None] for part in real_outcomes(problem, observe, bool(simulated))]
    for position, new in enumerate(with_gaps(problem, observe, simulated) if simulated else ()):
        parts[position] = np.concatenate([parts[position], new[:, used]])
    last, categories, ordered = _coding(problem, observe)
    name = show(last, problem.model.dims)
    if len(parts) == 2 and categories:
        silent = None if observe.dist.silent is None else int(problem.evaluate(observe.dist.silent))
        time = show(observe.outcomes[0], problem.model.dims)
        return PlottedOutcome(time, parts[1], True, categories, False, parts[0], name, silent=silent)
    if is_circular(observe.dist):  # simulated angles lie in one turn, and the data may use another
        centre = middle(parts[-1][0])
        return PlottedOutcome(name, around(parts[-1], centre), False, {}, centre=centre)
    whole = observe.dist.discrete or bool(categories)
    points = {} if whole else _on_points(problem, observe, parts[-1])
    trials = None if (n := trials_of(observe)) is None else problem.at_used_cells(observe, n)
    return PlottedOutcome(name, parts[-1], whole, categories, ordered, points=points, trials=trials)


def _on_points(problem: Problem, observe: Observe, values: Array) -> dict[str, Array]:
    found: dict[str, Array] = {}
    for x in observe.dist.points:
        if set(x.dims).isdisjoint(observe.dims):
            found |= {figure(place): values == place for place in np.unique(problem.evaluate(x))}
        elif set(x.dims) <= set(observe.dims):
            found[show(x, problem.model.dims)] = values == problem.at_used_cells(observe, x)
    return found


def is_circular(dist: e.Dist) -> bool:
    return dist.traits.circular or any(map(is_circular, dist.inner))


def _coding(problem: Problem, observe: Observe) -> tuple[e.Expr, dict[int, str], bool]:
    """The last outcome as the spec writes it, the labels of its codes, and whether they have an order."""
    outcome, dist = observe.outcomes[-1], observe.dist.outcome
    match outcome:
        case _ if dist.traits.coding is Coding.CHOICE:
            return e.as_written(dist, outcome), dict(enumerate(problem.dataset.texts(dist.over or ""))), False
        case e.Call("add", (e.Call("position", (rating,)), e.Const(1))) if rating.type.dim:
            return rating, dict(enumerate(problem.dataset.texts(rating.type.dim), 1)), True
        case _ if dist.traits.coding is Coding.BINARY:
            return outcome, {0: "0", 1: "1"}, dist.discrete
    return outcome, {}, True
