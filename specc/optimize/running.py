"""`specc optimize`: one compiled program, maximised for all rows or for each level's, and the result as a record."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import compress
from math import log, nan
from typing import Any

from specc import limits
from specc.compiler import Compiled
from specc.errors import Span, SpeccError, check_count
from specc.inference import EngineChoice, Executable, Method, first_that_loads, one_thread
from specc.ir.expr import Stage
from specc.optimize.headers import headers
from specc.optimize.levels import LevelSplit
from specc.optimize.objective import compile_objective, log_likelihood, without_priors
from specc.optimize.summit import Summit, find_summit
from specc.optimize.wording import about_doubt, listed
from specc.plugins import Sampling
from specc.problem import Problem
from specc.results import diagnose_data
from specc.seeds import seed_or_new, stream

# The gradients that one compilation serves, beside those of a default fit: for one search, and for each level's.
_WORK_IN_FITS, _WORK_OF_LEVELS = 0.1, 0.5


@dataclass(frozen=True)
class Optimization:
    """What the user asked for."""

    likelihood: bool
    by: str | None
    starts: int
    backend: str | None
    engine: str | None
    optimize: bool
    seed: int | None
    progress: Callable[[int, int], None] | None = None  # called with the levels that are done, and all


def optimize(problem: Problem, asked: Optimization, given: Collection[str]) -> dict[str, Any]:
    """`given` are the constants that the user has set."""
    check_count("--starts", asked.starts, 1, limits.STARTS)
    if not problem.model.parameters:
        raise SpeccError("this spec has no continuous parameter to estimate.", Span(problem.spec.file))
    search = _Search(asked)
    if asked.by is None:
        result = _record(search.summit(problem, 0, ()), asked.likelihood, ())
        warnings = [about_doubt(kind, names) for kind, names in result["doubts"].items()]
    else:
        result, warnings = _each_level(LevelSplit(problem, asked.by, given), search)
    assert search.chosen
    about = {"likelihood": asked.likelihood, "by": asked.by, "backend": search.chosen.name}
    warnings = [*search.said, *diagnose_data(problem), *warnings]
    return result | about | {"engine": search.chosen.engine, "seed": search.seed, "warnings": warnings}


class _Search:
    """It compiles for the first problem that it is given."""

    def __init__(self, asked: Optimization) -> None:
        self.asked, self.seed = asked, seed_or_new(asked.seed)
        self.said: list[str] = []
        self.chosen: EngineChoice | None = None
        self._compiled: Compiled | None = None

    def executable(self, problem: Problem) -> Executable:
        asked = self.asked
        target = without_priors(problem) if asked.likelihood else problem
        if self.chosen and self._compiled:
            return Executable(target, self._compiled, self.chosen.engine)

        def load(choice: EngineChoice) -> Executable:
            executable = Executable(target, compile_objective(target, choice.backend, asked.optimize), choice.engine)
            _ = executable.runner  # only loading shows whether to fall back
            return executable

        method = Method(asked.backend, asked.engine, Sampling(chains=1, draws=1), asked.optimize)
        choices = method.resolve(problem, _WORK_IN_FITS if asked.by is None else _WORK_OF_LEVELS)
        self.chosen, executable = first_that_loads(choices, load, self.said.append)
        self._compiled = executable.compiled
        return executable

    def summit(self, problem: Problem, number: int, dims: Collection[str]) -> Summit:
        executable, rng = self.executable(problem), stream(self.seed, "optimize", number)
        with one_thread():
            return find_summit(problem, executable, self.asked.starts, rng, self.asked.likelihood, dims)


def _each_level(split: LevelSplit, search: _Search) -> tuple[dict[str, Any], list[str]]:
    by, levels, errors = search.asked.by, {}, {}
    for number, label in enumerate(split.levels):
        try:
            summit = search.summit(split.alone(label), number, split.dims)
            levels[label] = _record(summit, search.asked.likelihood, split.dims)
        except SpeccError as error:
            errors[label] = error
        if search.asked.progress:
            search.asked.progress(number + 1, len(split.levels))
    if not levels:
        label, first = next(iter(errors.items()))
        raise type(first)(f"no {by} could be fitted alone. The first was {label}: {first.message}", first.span)

    concerned: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for label, level in levels.items():
        for kind, names in level["doubts"].items():
            concerned[kind][label] = [level["columns"].get(name, name) for name in names]
    warnings = []
    for kind, names in concerned.items():
        doubt = about_doubt(kind, list(dict.fromkeys(name for each in names.values() for name in each)))
        warnings.append(f"For {by} {listed(list(names))} ({len(names)} of {len(split.levels)}), {doubt}")
    if errors:
        label, first = next(iter(errors.items()))
        warnings.append(f"{by} {listed(list(errors))} could not be fitted, and is left out. For {label}: {first}")
    summed = ("log_density", "log_likelihood", "task_log_likelihood", "n_parameters", "n_observations", "aic", "bic")
    totals = {key: nan if errors else sum(level[key] for level in levels.values()) for key in summed}
    return {"levels": levels, **totals, "failed": {label: str(error) for label, error in errors.items()}}, warnings


def _record(summit: Summit, likelihood: bool, dims: Collection[str]) -> dict[str, Any]:
    problem, names = summit.elements.problem, summit.elements.names
    rows = ({"estimate": float(x), "se": float(se)} for x, se in zip(summit.estimates, summit.errors, strict=True))
    parameters = dict(compress(zip(names, rows, strict=True), summit.is_estimated))
    columns = headers(summit.elements, parameters, dims)
    modelled = [each for each in problem.model.observations.values() if each.dist.stage is Stage.PARAMETER]
    count = int(sum(problem.reference.used(observe).sum() for observe in modelled))
    task = problem.observing(each for each in problem.model.observations.values() if each not in modelled)
    deviance = -2 * summit.log_likelihood if likelihood and "rough" not in summit.doubts else nan
    return {
        "parameters": parameters,
        "log_density": summit.log_likelihood if likelihood else summit.log_density,
        "log_likelihood": summit.log_likelihood,
        "task_log_likelihood": log_likelihood(task, summit.point) if task.model.observations else 0.0,
        "n_parameters": summit.free,
        "n_observations": count,
        "aic": deviance + 2 * summit.free,
        "bic": deviance + log(max(1, count)) * summit.free,
        "starts": summit.starts,
        "starts_at_top": summit.starts_at_top,
        "columns": columns,
        "doubts": {kind: [x for x in compress(names, named) if x in columns] for kind, named in summit.doubts.items()},
    }
