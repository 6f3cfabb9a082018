"""Which engine runs a fit, and with what options."""

from dataclasses import dataclass

from specc import limits
from specc.errors import SpeccError, check_count
from specc.plugins import Backend, Sampling, find_backend
from specc.problem import Problem
from specc.words import did_you_mean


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
class Method:
    """How the user asked for a model to be fitted, once or many times."""

    backend: str
    engine: str | None
    options: Sampling
    optimize: bool = True

    def resolve(self, problem: Problem) -> tuple[Backend, str]:
        """The backend and its engine. Refuses at once what would fail only after compiling."""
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
        backend = find_backend(self.backend)
        return backend, choose_engine(backend, self.engine)
