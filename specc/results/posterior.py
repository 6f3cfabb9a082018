"""A finished fit: draws of the continuous parameters, from which the reference computes everything else."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from specc import limits
from specc.arrays import Array, Points, pooled_chains, rows_of
from specc.ir import state_values
from specc.ir.expr import Dims, Expr
from specc.problem import Problem
from specc.seeds import stream


@dataclass(frozen=True)
class Mode:
    """One of several separate regions that share the posterior."""

    element: str  # that tells it from the heaviest mode, or that from the next
    value: float
    share: float  # of the posterior, roughly
    chains: int  # that are in it


@dataclass(frozen=True)
class Search:
    """What the search for other modes found."""

    modes: list[Mode]  # the heaviest first; none if only one matters
    restarts: int  # how often the chains were started again in a better mode
    peaks: int  # other local maxima, however low
    climbs: int  # from the prior, that reached a maximum
    came_home: int  # how many of those reached the fit's


@dataclass(frozen=True)
class Run:
    """How a fit was made, so that it can be reported and repeated."""

    backend: str
    engine: str
    seed: int
    warmup: int
    target_accept: float
    optimize: bool
    versions: dict[str, str]
    code: dict[str, str]  # the emitted files, by name
    notes: list[dict[str, Any]]  # what the optimiser did
    seconds: dict[str, float]
    search: Search | None = None


@dataclass(frozen=True)
class Posterior:
    """Every array here, and every one that a method returns, starts with (chain, draw)."""

    problem: Problem
    values: dict[str, Array]
    stats: dict[str, Array]
    run: Run
    saved_latents: dict[str, Array] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stats["diverging"].shape

    @property
    def divergences(self) -> int:
        return int(self.stats["diverging"].sum())

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace. A saved fit's data may be in its folder or in the current one."""
        files = self.problem.dataset.files
        return [*(self.problem.inputs or (self.problem.spec.folder / file.name for file in files)), *files]

    def is_storable(self, dims: Dims) -> bool:
        return prod(self.shape + self.problem.dataset.shape(dims)) <= limits.STORED_CELLS

    def evaluate(self, expr: Expr, dims: Dims) -> Array:
        """All expressions see the same draws of the latents."""
        latents = self.latents if self.problem.model.reads_latent(expr) else {}
        return self.compute(lambda points: self.problem.reference.evaluate(expr, points, dims), latents)

    def compute(self, function: Callable[[Points], Array], extra: Points | None = None) -> Array:
        """`collect`, for a function that gives one array."""
        return self.collect(lambda points: {"": function(points)}, extra)[""]

    @cached_property
    def latents(self) -> dict[str, Array]:
        if self.saved_latents.keys() == self.problem.model.latents.keys():
            return self.saved_latents
        rng = stream(self.run.seed, "latents")
        return self.collect(lambda points: self.problem.reference.draw_latents(points, rng))

    @cached_property
    def latent_probabilities(self) -> dict[str, Array]:
        """Given each draw of the continuous parameters; the last axis runs over `states`."""
        return self.collect(self.problem.reference.latent_probabilities) if self.problem.model.latents else {}

    def states(self, latent: str) -> range:
        lowest, count = state_values(self.problem.model.latents[latent])
        return range(lowest, lowest + int(self.problem.evaluate(count)))

    def collect(self, compute: Callable[[Points], Points], extra: Points | None = None) -> dict[str, Array]:
        """Runs `compute` on a chunk of the draws at a time. A result too large to store lies in a temporary file."""
        total = prod(self.shape)
        points = pooled_chains(self.values | (extra or {}))
        first = compute(rows_of(points, slice(1)))
        results = {name: _allocate(total, value) for name, value in first.items()}
        step = max(1, limits.STORED_CELLS // max(1, sum(value.size for value in first.values())))
        for start in range(1, total, step):
            chunk = slice(start, start + step)
            for name, value in compute(rows_of(points, chunk)).items():
                results[name][chunk] = value
        return {name: value.reshape(self.shape + value.shape[1:]) for name, value in results.items()}


def _allocate(total: int, first: Array) -> Array:
    shape = (total, *first.shape[1:])
    if prod(shape) <= limits.STORED_CELLS:
        array = np.empty(shape, first.dtype)
    else:
        with TemporaryFile() as scratch:
            array = np.memmap(scratch, first.dtype, "w+", shape=shape)
    array[:1] = first
    return array
