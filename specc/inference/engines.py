"""Which engine runs a fit, and with what options."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import ceil, prod
from pathlib import Path
from typing import TypeVar

from specc import limits
from specc.errors import BeyondEngine, EngineMissing, SpeccError, check_count
from specc.inference.planning import operations, plan_for, sizes_in
from specc.ir import expr as e
from specc.lower import lower
from specc.passes import FOR_SPEED
from specc.plugins import DEFAULT_BACKEND, Backend, Sampling, backend_names, find_backend
from specc.problem import Problem
from specc.words import did_you_mean

_NATIVE, _NATIVE_ENGINE = "native", "llvm"
_WORTH_COMPILING = 1200  # the work at which, in one default fit, stanli loses as much time as the JIT takes
_CGROUP = Path("/sys/fs/cgroup")

Loaded = TypeVar("Loaded")


def choose_engine(backend: Backend, engine: str | None) -> str:
    if engine is None:
        return backend.engines[0]
    if engine not in backend.engines:
        raise SpeccError(
            f"this backend has no engine '{engine}'. It has: {', '.join(backend.engines)}."
            f"{did_you_mean(engine, backend.engines)} 'specc backends' lists all."
        )
    return engine


@dataclass(frozen=True)
class EngineChoice:
    """A backend that may run a fit, by name, and one of its engines or else the first."""

    name: str
    asked_engine: str | None = None

    @cached_property
    def backend(self) -> Backend:
        return find_backend(self.name)

    @property
    def engine(self) -> str:
        return choose_engine(self.backend, self.asked_engine)


@dataclass(frozen=True)
class Method:
    """How the user asked for a model to be fitted, once or many times. What is None is left to specc."""

    backend: str | None
    engine: str | None
    options: Sampling
    optimize: bool = True

    def resolve(self, problem: Problem, fits: float = 1) -> list[EngineChoice]:
        """What to try, in order. Refuses at once what would fail only after compiling."""
        problem.require_parameters()
        options = self.options
        check_count("'chains'", options.chains, 1, limits.CHAINS)
        check_count("'draws'", options.draws, 1, 10**9)
        check_count("'warmup'", options.warmup, 0, 10**9)
        if not 0 < (accept := options.target_accept) < 1:
            raise SpeccError(f"the target acceptance must lie between 0 and 1, such as 0.95, not {accept}.")
        size = sum(problem.dataset.cells(prior.ref.dims) for prior in problem.model.parameters.values())
        if (cells := options.chains * options.draws * size) > limits.DRAWN_CELLS:
            raise SpeccError(f"this fit would hold {cells:,} numbers; the limit is {limits.DRAWN_CELLS:,}. Draw fewer.")
        if self.backend is None and self.engine is None:
            return quickest_for(problem, self.optimize, fits)
        implied = _NATIVE if self.engine == _NATIVE_ENGINE else DEFAULT_BACKEND
        named = EngineChoice(implied if self.backend is None else self.backend, self.engine)
        choose_engine(named.backend, self.engine)
        return [named]


def quickest_for(problem: Problem, optimize: bool = True, fits: float = 1) -> list[EngineChoice]:
    """The native backend with Stan to fall back on, or Stan alone. `fits` is the work that one compilation serves.

    Native code takes longer to build and less time to run. A count decides, and not a clock, so that a seed repeats.
    """
    stan = EngineChoice(DEFAULT_BACKEND)
    if _NATIVE not in backend_names():
        return [stan]
    passes, plan = (FOR_SPEED, plan_for(problem)) if optimize else (None, None)
    program = lower(problem.model, stan.backend.dialect, passes, reports=False, plan=plan)
    sizes = sizes_in(program, problem.dataset)
    coordinates = sum(prod(sizes[e.base(dim)] for dim in each.ref.dims) for each in program.parameters)
    work = operations(program, sizes) * coordinates**0.25  # the steps of a draw grow with that root
    return [EngineChoice(_NATIVE), stan] if fits * work > _WORTH_COMPILING else [stan]


def first_that_loads(
    choices: Sequence[EngineChoice], load: Callable[[EngineChoice], Loaded], say: Callable[[str], None] | None = None
) -> tuple[EngineChoice, Loaded]:
    """`say` is told why an engine is missing, but not that a model is too large for one, which nobody can cure."""
    *preferred, last = choices
    for choice in preferred:
        try:
            return choice, load(choice)
        except BeyondEngine:
            pass
        except EngineMissing as missing:
            if say:
                say(f"{choice.name} cannot run here, so {last.engine} is used, which is slower: {missing.message}")
    return last, load(last)


def cores_for(backend: Backend, chains: int) -> int:
    return usable_cores() if backend.splits_chains else min(chains, usable_cores())


def usable_cores() -> int:
    """Those that this process may run on, and no more than a container's quota pays for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # Linux states a quota and its period: in one file, or in two in the first version of control groups.
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # without a quota, the first number is `max` or -1
            quota, period = (int(word) for file in files for word in (_CGROUP / file).read_bytes().split())
            if quota > 0:
                return min(cores, ceil(quota / period))
    return cores
