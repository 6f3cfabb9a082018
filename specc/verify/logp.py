"""The spec's joint log density at one point, from the reference or from a backend's emitted code."""

from specc.arrays import Points
from specc.compiler import compile_model
from specc.errors import SpeccError
from specc.inference import Executable, plan_for
from specc.plugins import find_backend
from specc.problem import Problem


def log_density(problem: Problem, point: Points, backend: str, engine: str | None, optimize: bool) -> float:
    if backend == "reference":
        if engine is not None:
            raise SpeccError(f"the reference has no engines. Say which backend '{engine}' belongs to.")
        return float(problem.reference.log_density(point)[0])
    problem.require_parameters()
    plan = plan_for(problem)
    compiled = compile_model(problem.model, find_backend(backend), optimize=optimize, reports=False, plan=plan)
    return float(Executable(problem, compiled, engine).log_density(point)[0])
