"""Arrays on their way to and from Stan, which has its own names and order of axes."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from specc.arrays import Array, rows_of
from specc.codegen import model_dims
from specc.ir import Program
from specc.ir import expr as e
from specc.plugins import Draws, Probe
from specc_stan.counts import require_small
from specc_stan.layout import Layout
from specc_stan.readable import LOG_LIK, ReadableLayout
from specc_stan.statistics import STATISTICS


class Values:
    def __init__(self, program: Program, inputs: dict[str, Any]) -> None:
        self.program, self.layout, self.inputs = (
            program,
            (ReadableLayout if program.readable else Layout)(program),
            inputs,
        )
        for given in program.inputs:
            if given.role == "count":
                require_small(np.max(inputs[self.layout.names.of(given.ref)], initial=0), f"in '{given.ref.name}'")
        self.sizes = {dim: inputs[self.layout.names.size(dim)] for dim in model_dims(program)}
        self.observations = {step.name: prod(self.sizes[e.base(dim)] for dim in step.dims) for step in program.observed}
        # Stan's variables that a probe reads.
        self.shapes = {self.layout.names.of(ref): self.shape(ref) for ref in program.outputs}
        if count := sum(self.observations.values()):
            self.shapes[LOG_LIK] = (count,)

    def shape(self, ref: e.Ref) -> tuple[int, ...]:
        """With the axes in Stan's order."""
        return tuple(self.sizes[e.base(dim)] for dim in self.layout.storage(ref).axes)

    def probe(self, points: list[dict[str, Array]], density: Array, gradient: Array) -> Probe:
        """From Stan's variables at each point. What a point lacks, because Stan rejected it, is NaN."""
        blank = {name: np.full(shape, np.nan) for name, shape in self.shapes.items()}
        found = {name: np.array([point.get(name, blank[name]) for point in points]) for name in blank}
        outputs = rows_of(self.outputs(lambda name: found[name][None]), 0)
        ends = np.cumsum([*self.observations.values()], dtype=int)
        parts = np.split(found.get(LOG_LIK, np.empty((len(points), 0))), ends, axis=1)
        log_likelihood = dict(zip(self.observations, parts, strict=False))
        return Probe(outputs, np.where(np.isnan(density), -np.inf, density), gradient, log_likelihood=log_likelihood)

    def to_stan(self, points: dict[str, Array]) -> list[dict[str, Any]]:
        """One dictionary for each point of a batch."""
        arrays = {}
        for ref in (parameter.ref for parameter in self.program.parameters):
            order = [1 + ref.dims.index(dim) for dim in self.layout.storage(ref).axes]
            arrays[self.layout.names.of(ref)] = np.transpose(points[ref.name], [0, *order])
        return [dict(zip(arrays, point, strict=True)) for point in zip(*arrays.values(), strict=True)]

    def outputs(self, read: Callable[[str], Array]) -> dict[str, Array]:
        """`read` gives a Stan variable with the leading axes chain and draw."""
        values = {}
        for ref in self.program.outputs:
            order = [2 + self.layout.storage(ref).axes.index(dim) for dim in ref.dims]
            values[ref.name] = np.transpose(read(self.layout.names.of(ref)), [0, 1, *order])
        return values

    def draws(self, read: Callable[[str], Array], read_stat: Callable[[str], Array]) -> Draws:
        stats: dict[str, Array] = {ours: read_stat(theirs).astype(kind) for ours, (theirs, kind) in STATISTICS.items()}
        return Draws(self.outputs(read), stats)
