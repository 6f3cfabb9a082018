"""Runs a compiled model in this process. No parameter is constrained, so a position holds them end to end."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from time import process_time
from typing import Any

import numpy as np

from specc.arrays import Array, Points
from specc.errors import EngineMissing, SpeccError
from specc.ir import Program
from specc.plugins import ChainState, Draws, Probe, Runner, Sampling, StagedSampler
from specc_native.kernel.running import Kernel
from specc_native.machine import jit
from specc_native.nuts.chains import ChainError, ChainRun, Chains
from specc_native.nuts.program import sampler_text
from specc_native.pipeline import WIDTH, positions_of, sizes_of, translate


class NativeRunner(Runner):
    """It is its own `StagedSampler`. Tests choose a `width` and a `processor`."""

    is_machine_code = True

    def __init__(
        self, program: Program, inputs: dict[str, Any], width: int = WIDTH, processor: jit.Processor | None = None
    ) -> None:
        self.program, self.width, self.processor = program, width, processor
        self.sizes = sizes_of(program, inputs)
        began = process_time()
        assembled = translate(program, inputs, width)
        translated = process_time()
        self.kernel = Kernel(self._compiled(assembled.text).address, assembled.tables, assembled.extents)
        self.seconds = {"loops": translated - began, "machine code": process_time() - translated}

    def _compiled(self, text: str) -> jit.MachineCode:
        try:
            return jit.compiled(text, self.processor)
        except OSError as problem:
            raise EngineMissing(f"this system does not let a program run code that it compiles ({problem}).") from None

    @cached_property
    def chains(self) -> Chains:
        return Chains(self._compiled(sampler_text(self.width)).address, self.kernel)

    def unconstrain(self, points: Points) -> Array:
        return positions_of(self.program, points)

    def probe(self, unconstrained: Array) -> Probe:
        density, gradient = np.empty(len(unconstrained)), np.empty(unconstrained.shape)
        for at, position in enumerate(unconstrained):
            density[at], gradient[at] = self.density_and_gradient(position)
        return Probe(self.kernel.outputs(unconstrained), density, gradient)

    def sample(self, starts: Points, options: Sampling) -> Draws:
        with _worded():
            run = self.chains.sample(self.positions(starts), options.dense_metric, **_settings(options))
        return self._draws(run, options)

    def staged_sampler(self) -> StagedSampler:
        return self

    def positions(self, starts: Points) -> Array:
        return self.unconstrain(starts)

    def density_and_gradient(self, position: Array) -> tuple[float, Array]:
        density, gradient = self.kernel.density_and_gradient(position)
        return (density if density < np.inf else -np.inf), gradient

    def adapt(self, state: ChainState, options: Sampling, wanted: Array) -> tuple[list[list[Array]], float]:
        run = self._go_on(state, options, draws=0)
        return [list(chain[wanted]) for chain in run.positions], float(np.median(run.step_size))

    def finish(self, state: ChainState, options: Sampling) -> Draws:
        return self._draws(self._go_on(state, options), options)

    def _go_on(self, state: ChainState, options: Sampling, **changes: Any) -> ChainRun:
        settings: dict[str, Any] = _settings(options) | changes | {"done": state.done}
        with _worded():
            return self.chains.run(state.positions, state.inverse_metric, state.dense, state.step_size, **settings)

    def _draws(self, run: ChainRun, options: Sampling) -> Draws:
        return Draws(self.kernel.outputs(run.positions[:, run.positions.shape[1] - options.draws :]), run.stats)


def _settings(options: Sampling) -> dict[str, Any]:
    names = ("warmup", "draws", "seed", "target_accept", "max_depth", "cores", "progress")
    return {name: getattr(options, name) for name in names}


@contextmanager
def _worded() -> Iterator[None]:
    try:
        yield
    except ChainError as problem:
        raise SpeccError(f"the sampler stopped: {problem}.") from None
