"""One fit, with the record of how it was made."""

import platform
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from time import perf_counter
from typing import Any

from specc.inference.engines import EngineChoice, Method, cores_for, first_that_loads, quickest_for
from specc.inference.executable import Executable
from specc.inference.exploration import Explorer
from specc.inference.given_starts import Init, given_starts
from specc.inference.pilot import guide_for, tuned_executable
from specc.inference.sampling import checked
from specc.inference.starts import find_starts
from specc.inference.warmup import iterations_before
from specc.phases import announce
from specc.problem import Problem
from specc.results import Posterior, Run
from specc.seeds import seed_or_new, stream


def fit(
    problem: Problem,
    method: Method,
    seed: int | None = None,
    started: float | None = None,
    init: Init | None = None,
    say: Callable[[str], None] | None = None,
) -> Posterior:
    """`started` is the `perf_counter` from before the data was read, for the total time. `say` gets warnings."""
    loaded = perf_counter()
    choices = method.resolve(problem)
    options, seed = method.options, seed_or_new(seed)
    announce("finding starting values")
    rng = stream(seed, "starts")
    if init is None:
        starts = find_starts(problem.reference, options.chains, rng)
    else:
        starts = given_starts(problem, init, options.chains, rng)
    chosen, executable = _tuned(problem, choices, method.optimize, seed, say)
    compiled, backend, engine = executable.compiled, chosen.backend, chosen.engine
    _ = executable.runner  # loading counts as compiling
    guide = guide_for(executable)
    ready = perf_counter()
    options = replace(options, cores=cores_for(backend, options.chains))
    rng = stream(seed, "sampler")
    explorer = Explorer(executable, guide, options, rng, may_restart=init is None)
    draws, search = explorer.run(starts)
    sampled = perf_counter() - explorer.searching
    warmup = iterations_before(draws, options)
    announce("checking the draws")
    draws = checked(executable, draws, rng)
    done = perf_counter()
    run = Run(
        backend=chosen.name,
        engine=engine,
        seed=seed,
        warmup=warmup,
        target_accept=float(options.target_accept),
        optimize=method.optimize,
        versions={
            "specc": version("specc-lang"),
            "python": platform.python_version(),
            **{library: version(library) for library in ("numpy", "scipy")},
            engine: backend.version(engine) or "unknown",
        },
        code=compiled.emitted.files,
        notes=compiled.notes,
        seconds={
            "compile": ready - loaded,
            "sample": sampled - ready,
            "check": done - sampled,
            "total": done - (started or loaded),
        },
        search=search,
    )
    return Posterior(problem, draws.values, draws.stats, run)


def explain(
    problem: Problem, backend: str | None, optimize: bool, seed: int, say: Callable[[str], None]
) -> dict[str, Any]:
    """What a fit with this seed would run."""
    choices = quickest_for(problem, optimize) if backend is None else [EngineChoice(backend)]
    chosen, executable = _tuned(problem, choices, optimize, seed, say)
    return {**executable.compiled.explain(), "backend": chosen.name, "engine": chosen.engine}


def _tuned(
    problem: Problem, choices: list[EngineChoice], optimize: bool, seed: int, say: Callable[[str], None] | None
) -> tuple[EngineChoice, Executable]:
    def load(each: EngineChoice) -> Executable:
        # Reports come from the reference afterwards, so the sampler neither computes nor stores them.
        executable = tuned_executable(problem, each.backend, each.engine, optimize=optimize, seed=seed)
        if each is not choices[-1]:  # only loading shows whether to fall back
            _ = executable.runner
        return executable

    return first_that_loads(choices, load, say)
