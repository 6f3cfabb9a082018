"""One log density and gradient, called from Python. Its seconds stand in for those of sampling."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from time import process_time
from timeit import Timer

import numpy as np
import stanli

from benchmarks.contenders import Compiler, Fitted, Job
from benchmarks.contenders.on_stanli import log_density  # noqa: F401
from benchmarks.contenders.stan_data import counted_from_one, program
from benchmarks.workloads import PROTOTYPE_VARIABLE
from specc.compiler import compile_model
from specc.frontend import load_spec
from specc.inference import Executable, find_starts, plan_for
from specc.plugins import find_backend
from specc.problem import bind

LIBRARIES = ("stanli", "llvmlite")
_POINTS, _BATCHES, _BATCH_SECONDS = 4, 25, 0.02


def load(job: Job) -> Compiler:
    timer = {"prototype": _prototype, "stan_loop": _stan_loop}.get(job.contender, _specc)
    return lambda: lambda _: Fitted({}, 0, 0, timer(job))


def _seconds_each(gradient: Callable[[np.ndarray], object], positions: np.ndarray) -> float:
    """In the quickest of several batches, because other jobs can only slow one down."""
    timer = Timer(lambda: [gradient(position) for position in positions], timer=process_time)
    timer.timeit(1)
    calls = max(1, int(_BATCH_SECONDS / timer.timeit(1)))
    return min(timer.repeat(_BATCHES, calls)) / calls / len(positions)


def _specc(job: Job) -> dict[str, float]:
    problem = bind(load_spec(job.workload.spec), job.files, None)
    backend = find_backend("native" if job.contender == "gradient" else "stan")
    executable = Executable(problem, compile_model(problem.model, backend, reports=False, plan=plan_for(problem)))
    sampler = executable.runner.staged_sampler()
    starts = find_starts(problem.reference, _POINTS, np.random.default_rng(1))
    seconds = {"sample": _seconds_each(sampler.density_and_gradient, executable.positions(starts))}
    if job.contender == "gradient":
        seconds |= {"compile": executable.runner.seconds["machine code"], "layout": executable.runner.seconds["loops"]}
    return seconds


def _stan_loop(job: Job) -> dict[str, float]:
    model = stanli.Model(stan_file=program(job), data=counted_from_one(job.arrays(job.read())))
    positions = np.random.default_rng(1).uniform(-1, 1, (_POINTS, model.n_unconstrained))
    return {"sample": _seconds_each(model.log_prob_grad, positions)}


def _prototype(job: Job) -> dict[str, float]:
    """Its own script times it, and prints a line for each of its models."""
    folder = os.environ[PROTOTYPE_VARIABLE]
    printed = subprocess.check_output([sys.executable, "-B", "measure.py"], cwd=folder, text=True)
    (microseconds,) = re.findall(rf"(?m)^{job.workload.title} .* kernel +([\d.]+) us", printed)
    return {"sample": float(microseconds) / 1e6}
