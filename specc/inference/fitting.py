"""One fit, with the record of how it was made."""

import platform
from dataclasses import replace
from importlib.metadata import version
from time import perf_counter

from specc.inference.engines import Method
from specc.inference.exploration import Explorer
from specc.inference.given_starts import Init, given_starts
from specc.inference.pilot import guide_for, tuned_executable
from specc.inference.sampling import checked, usable_cores
from specc.inference.starts import find_starts
from specc.phases import announce
from specc.problem import Problem
from specc.results import Posterior, Run
from specc.seeds import seed_or_new, stream


def fit(
    problem: Problem, method: Method, seed: int | None = None, started: float | None = None, init: Init | None = None
) -> Posterior:
    """`started` is the `perf_counter` from before the data was read, for the total time."""
    loaded = perf_counter()
    backend, engine = method.resolve(problem)
    options, seed = method.options, seed_or_new(seed)
    announce("finding starting values")
    rng = stream(seed, "starts")
    if init is None:
        starts = find_starts(problem.reference, options.chains, rng)
    else:
        starts = given_starts(problem, init, options.chains, rng)
    # Reports come from the reference afterwards, so the sampler neither computes nor stores them.
    executable = tuned_executable(problem, backend, engine, optimize=method.optimize, seed=seed)
    compiled = executable.compiled
    _ = executable.runner  # loading counts as compiling
    guide = guide_for(executable)
    ready = perf_counter()
    options = replace(options, cores=min(options.chains, usable_cores()))
    rng = stream(seed, "sampler")
    explorer = Explorer(executable, guide, options, rng, may_restart=init is None)
    draws, search = explorer.run(starts)
    sampled = perf_counter() - explorer.searching
    announce("checking the draws")
    draws = checked(executable, draws, rng)
    done = perf_counter()
    run = Run(
        backend=method.backend,
        engine=engine,
        seed=seed,
        warmup=int(options.warmup),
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
