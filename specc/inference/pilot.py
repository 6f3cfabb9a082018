"""Choosing centred or non-centred coordinates for each group-level parameter from a short run."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from specc.arrays import Points, pooled_chains
from specc.compiler import compile_model
from specc.errors import EngineMissing, SpeccError
from specc.inference.engines import choose_engine, first_that_loads, quickest_for
from specc.inference.executable import Executable
from specc.inference.planning import plan_for
from specc.inference.sampling import run_sampler
from specc.ir import Prior
from specc.ir.expr import without
from specc.lower import Plan, scale_of, standardised
from specc.phases import announce
from specc.plugins import Backend, Sampling
from specc.problem import Problem
from specc.seeds import stream

_PILOT = Sampling(chains=1, warmup=100, draws=60, max_depth=6)
_SHARE_OF_A_FIT = 0.05  # the gradients that a pilot run takes, or a search for modes
_MOST_POOLING = 0.35  # above this, centred coordinates risk a funnel


def tuned_executable(
    problem: Problem,
    backend: Backend,
    engine: str | None = None,
    *,
    optimize: bool = True,
    reports: bool = False,
    seed: int = 0,
) -> Executable:
    """The program that suits this data."""
    engine = choose_engine(backend, engine)
    plan = plan_for(problem) if optimize else None
    pilot = None
    if plan and plan.noncentre and problem.model.observations:
        with suppress(SpeccError):  # the guess from the amount of data then stands
            announce("trying out coordinates")
            pilot = _load_pilot(problem, plan, backend, engine)
            draws = pooled_chains(pilot.public(run_sampler(pilot, _PILOT, stream(seed, "pilot")).values))
            chosen = {name: _choose(problem, problem.model.priors[name], draws) for name in plan.noncentre}
            plan = replace(plan, noncentre=chosen)
    announce("compiling")
    compiled = compile_model(problem.model, backend, optimize=optimize, reports=reports, plan=plan)
    if pilot and (pilot.compiled.emitted, pilot.engine) == (compiled.emitted, engine):
        return Executable(problem, compiled, engine, pilot.runner)
    return Executable(problem, compiled, engine)


def _load_pilot(problem: Problem, plan: Plan, backend: Backend, engine: str) -> Executable:
    """On the fit's own engine, unless that is slow to start and a quick one is there to stand in."""
    if not backend.starts_quickly(engine):
        with suppress(EngineMissing):
            return _stand_in(problem, plan)
    return _loaded(problem, plan, backend, engine)


def guide_for(executable: Executable) -> Executable | None:
    """What searches for modes: the fit's own engine if it gives single gradients, or else a quick one."""
    if executable.runner.staged_sampler():
        return executable
    problem, noncentred = executable.problem, executable.program.coordinates.noncentred
    plan = plan_for(problem)
    plan = replace(plan, noncentre={name: (name in noncentred, "as in the fit") for name in plan.noncentre})
    with suppress(SpeccError):
        return _stand_in(problem, plan)
    return None


def _stand_in(problem: Problem, plan: Plan) -> Executable:
    choices = quickest_for(problem, fits=_SHARE_OF_A_FIT)
    return first_that_loads(choices, lambda each: _loaded(problem, plan, each.backend, each.engine))[1]


def _loaded(problem: Problem, plan: Plan, backend: Backend, engine: str | None) -> Executable:
    executable = Executable(problem, compile_model(problem.model, backend, reports=False, plan=plan), engine)
    _ = executable.runner  # loading it shows whether the engine is there
    return executable


def _choose(problem: Problem, prior: Prior, draws: Points) -> tuple[bool, str]:
    """Pooling is the share of its prior variance that an element keeps: 1 without data, 0 with plenty."""
    scale = scale_of(prior)
    assert scale is not None
    groups = without(prior.ref.dims, scale.dims)
    z = problem.reference.evaluate(standardised(prior), draws, (*groups, *without(prior.ref.dims, groups)))
    # As [draw, group, scale]: each scale is judged by its own groups, and the most pooled one decides.
    z = z.reshape(len(z), -1, int(np.prod(z.shape[1 + len(groups) :])))
    count = z.shape[1]
    if count > 1:  # what all elements share is the uncertainty of their mean
        z = (z - z.mean(axis=1, keepdims=True)) * np.sqrt(count / (count - 1))
    pooling = float(z.var(axis=0).mean(axis=0).max())
    return not pooling <= _MOST_POOLING, f"in a pilot run its values kept {min(pooling, 1):.0%} of their prior variance"
