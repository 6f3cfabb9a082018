"""Running a sampler, and checking that it sampled the spec's model. The result is plain arrays of draws."""

from dataclasses import replace
from math import prod

import numpy as np
from numpy.random import Generator

from specc.arrays import Points, pooled_chains
from specc.errors import CheckFailed, Span
from specc.inference.agreement import cure_for_disagreement, wrong_density, wrong_slope
from specc.inference.executable import Executable
from specc.inference.starts import find_starts
from specc.inference.warmup import SHORTEST, WarmUp
from specc.plugins import Draws, Sampling

_CHECKED_DRAWS = 4
_WARMUP_FOR_DENSE = 300  # a shorter one cannot estimate a covariance


def sample(executable: Executable, options: Sampling, rng: Generator, starts: Points | None = None) -> Draws:
    """Draws of the spec's continuous parameters, checked against the reference. `rng` replaces `options.seed`."""
    return checked(executable, run_sampler(executable, options, rng, starts), rng)


def run_sampler(executable: Executable, options: Sampling, rng: Generator, starts: Points | None = None) -> Draws:
    """All of the program's outputs, unchecked."""
    program, runner = executable.program, executable.runner
    if starts is None:
        starts = find_starts(executable.problem.reference, options.chains, rng)
    starts = executable.sampled(starts)
    dense = options.dense_metric or (program.dense_metric and options.warmup >= _WARMUP_FOR_DENSE)
    options = replace(options, seed=int(rng.integers(2**31)), dense_metric=dense)
    if program.optimized and options.warmup >= SHORTEST and (staged := runner.staged_sampler()):
        return WarmUp(staged, program, starts, options).sample()
    return runner.sample(starts, options)


def checked(executable: Executable, draws: Draws, rng: Generator) -> Draws:
    """The draws of the spec's parameters, if at a few of them the engine has the reference's density and gradient."""
    result = Draws(executable.public(draws.values), draws.stats)
    if fault := _density_fault(executable, draws, rng) or _gradient_fault(executable, result):
        raise CheckFailed(
            f"the engine '{executable.engine}' did not sample this model, so no result is reported. At one of its "
            f"draws {fault}. {cure_for_disagreement(executable.problem, pooled_chains(result.values))}",
            Span(executable.problem.spec.file),
        )
    return result


def _density_fault(executable: Executable, draws: Draws, rng: Generator) -> str | None:
    shape = next(iter(draws.values.values())).shape[:2]
    rows = np.linspace(0, prod(shape) - 1, _CHECKED_DRAWS).astype(int)
    if "lp" in draws.stats:  # a peak that is only an error of the engine's draws chains to it
        rows = np.append(rows, np.argmax(draws.stats["lp"]))
    chosen = np.unravel_index(rows, shape)
    outputs = {name: values[chosen] for name, values in draws.values.items()}
    public = executable.public(outputs)
    sampled = {parameter.ref.name: outputs[parameter.ref.name] for parameter in executable.program.parameters}
    if turning := executable.program.coordinates.turning:  # the program's law holds away from its walls
        sampled |= {name: values for name, values in executable.sampled(public).items() if name in turning}
    got = executable.without_adjustment(executable.runner.log_density(sampled), public)
    return wrong_density(executable, got, public, rng)


def _gradient_fault(executable: Executable, public: Draws) -> str | None:
    if not (wrong := wrong_slope(executable, pooled_chains(public.values))):
        return None
    return f"its gradient gives the slope {wrong.claimed:.6g} along a line, where the density's is {wrong.true:.6g}"
