"""From a spec and a null to Bayes factors: by a density ratio where one serves, and else by bridging both models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import hypot
from typing import Any

import numpy as np

from specc.arrays import pooled_chains, rows_of
from specc.batch import check_sweep
from specc.comparison import (
    FEWEST_DRAWS,
    LogEstimate,
    about_error,
    about_priors_from_outcomes,
    log_marginal_likelihood,
    require_normalised,
    require_proper_priors,
    require_same_loss,
)
from specc.data import Settings, Sources
from specc.errors import SpeccError
from specc.evidence.density_ratio import log_density_ratio
from specc.evidence.nulls import at_nulls, null_problem, null_text, nulls_for_ratio
from specc.frontend import Spec
from specc.inference import Method, fit
from specc.phases import announce
from specc.plugins import ONE_FIT
from specc.problem import Problem, bind, find_element
from specc.results import Posterior, diagnose, summarise
from specc.seeds import seed_or_new, stream

_ROUGH_RATIO = 0.1  # the error above which a second fit is worth its time

Swept = list[tuple[dict[str, float], Problem]]  # the swept constant, if any, and the spec bound with it


def bind_sweep(spec: Spec, sources: Sources, constants: Settings, sweep: Mapping[str, Sequence[float]]) -> Swept:
    check_sweep([spec], constants, sweep)
    settings = [{name: value} for name, values in sweep.items() for value in values] or [{}]
    problems = [(swept, bind(spec, sources, {**constants, **swept})) for swept in settings]
    return [({name: problem.dataset.constants[name] for name in swept}, problem) for swept, problem in problems]


def weigh_specs(problems: Swept, null: Mapping[str, float], method: Method, seed: int | None) -> dict[str, Any]:
    """All that can be refused is, before the first fit."""
    seed = seed_or_new(seed)
    method.resolve(problems[0][1])
    _require_draws(method.options.draws)
    tests = [_Test(problem, swept, null, method, seed) for swept, problem in problems]
    return _result([test.weigh(test.fit(test.full)) for test in tests], tests, null, seed)


def weigh_fit(posterior: Posterior, null: Mapping[str, float], seed: int | None) -> dict[str, Any]:
    """If the null model needs a fit, it gets as many draws."""
    seed, (chains, draws) = seed_or_new(seed), posterior.shape
    _require_draws(draws)
    options = replace(
        ONE_FIT, chains=chains, draws=draws, target_accept=posterior.run.target_accept, until_settled=True
    )
    test = _Test(posterior.problem, {}, null, Method(None, None, options), seed)
    return _result([test.weigh(posterior)], [test], null, seed)


def _require_draws(draws: int) -> None:
    if draws < FEWEST_DRAWS:
        raise SpeccError(f"a Bayes factor needs at least {FEWEST_DRAWS} draws a chain, and 1,000 are better.")


def _result(rows: list[dict[str, Any]], tests: list["_Test"], null: Mapping[str, float], seed: int) -> dict[str, Any]:
    doubted: dict[str, list[str]] = {}  # a doubt about the data is the same in every fit
    for test in tests:
        for label, doubt in test.doubts.items():
            doubted.setdefault(doubt, []).append(label)
    warnings = [
        f"{', '.join(labels)}: the fit is doubtful, and so is the Bayes factor. {doubt}"
        for doubt, labels in doubted.items()
    ]
    warnings += dict.fromkeys(warning for test in tests for warning in test.warnings)
    values = {name: float(value) for name, value in null.items()}
    return {"null": values, "results": rows, "seed": seed, "warnings": warnings}


class _Test:
    """One spec, at one value of a swept constant, against its null."""

    def __init__(
        self, problem: Problem, swept: dict[str, float], null: Mapping[str, float], method: Method, seed: int
    ) -> None:
        if not null:
            raise SpeccError("name the null hypothesis, as in --null slope=0.")
        if not problem.model.observations:
            raise SpeccError("this spec has no observations, so there is no evidence to weigh.")
        self.full, self.swept, self.null, self.method, self.seed = problem, swept, null, method, seed
        self.fixed = null_problem(problem, null)
        self.nulls = nulls_for_ratio(problem, null)
        self.label = problem.model.name + (f" ({null_text(swept)})" if swept else "")
        self.null_label = f"{self.label} with {null_text(null)}"
        tested = {find_element(problem, text)[0].ref.name for text in null}
        self.warnings = list(about_priors_from_outcomes(problem.model, problem.model.name, tested))
        self.doubts: dict[str, str] = {}  # the first about each fit, by its label
        if self.nulls is None:
            require_proper_priors(problem.reference, self.label)
            require_proper_priors(self.fixed.reference, self.null_label)
        else:  # a prior that does not read them lacks the same constant in both models, which cancels
            model = problem.model
            require_normalised((p for p in model.priors.values() if tested & model.names_behind(p.dist)), self.label)

    def fit(self, problem: Problem) -> Posterior:
        return fit(problem, self.method, self.seed, say=self.warnings.append)

    def weigh(self, posterior: Posterior) -> dict[str, Any]:
        self._pass_on_doubts(posterior, self.label)
        found, method = None, "density ratio"
        if self.nulls:
            self._require_same_loss(posterior)
            announce("weighing the null")
            found = log_density_ratio(posterior, self.nulls, stream(self.seed, "ratio"))
        if found is None or not found[1] <= _ROUGH_RATIO:
            found, method = self._bridge(posterior), "bridge sampling"
        self.warnings += about_error(f"{self.label} over {null_text(self.null)}", found[1])
        return {"constants": self.swept, "log_bayes_factor": found[0], "se": found[1], "method": method}

    def _require_same_loss(self, posterior: Posterior) -> None:
        first = rows_of(pooled_chains(posterior.values), slice(1))
        blank = {null.name: np.full_like(first[null.name], np.nan) for null in self.nulls or ()}
        improper = {name: first[name] for name, prior in self.full.model.parameters.items() if not prior.dist.proper}
        require_same_loss(self.full.reference, self.label, at_nulls(blank, self.nulls or ()), improper)

    def _bridge(self, posterior: Posterior) -> LogEstimate:
        announce("bridging")
        full, full_error = log_marginal_likelihood(posterior, self.label, stream(self.seed, "bridge"))
        if not self.fixed.model.parameters:
            return full - float(self.fixed.reference.log_density({})[0]), full_error
        try:
            fixed = self.fit(self.fixed)
        except SpeccError as error:
            raise SpeccError(f"{self.null_label} cannot be fitted: {error.message}", error.span) from None
        self._pass_on_doubts(fixed, self.null_label)
        announce("bridging")
        null, null_error = log_marginal_likelihood(fixed, self.null_label, stream(self.seed, "bridge", 1))
        return full - null, hypot(full_error, null_error)

    def _pass_on_doubts(self, posterior: Posterior, label: str) -> None:
        if doubts := diagnose(posterior, summarise(posterior)):
            self.doubts[label] = doubts[0]
