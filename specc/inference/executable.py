"""Emitted code loaded with a problem's data, and the way between the spec's parameters and the sampler's."""

import platform
import sys
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from specc.arrays import Array, Points, unwrapped
from specc.codegen import prepared_inputs, raw_data
from specc.compiler import Compiled
from specc.errors import EngineMissing
from specc.inference.engines import choose_engine
from specc.plugins import Runner
from specc.problem import Problem
from specc.reference import Reference, evaluate_data


class Executable:
    """The sampler may move other values than the spec names, such as `u_z` for a non-centred `u`.

    Here "public" points hold the spec's continuous parameters, and "sampled" points hold the program's.
    """

    def __init__(
        self, problem: Problem, compiled: Compiled, engine: str | None = None, runner: Runner | None = None
    ) -> None:
        """`runner` is one that has loaded the same code and data already."""
        problem.require_parameters()
        self.problem = problem
        self.compiled = compiled
        self.program = compiled.program
        self.engine = choose_engine(compiled.backend, engine)
        self._runner = runner

    @cached_property
    def raw_data(self) -> dict[str, Any]:
        return raw_data(self.program, self.problem.dataset)

    @cached_property
    def inputs(self) -> dict[str, Any]:
        return prepared_inputs(self.compiled.emitted.files, self.raw_data)

    @property
    def runner(self) -> Runner:
        if self._runner is None:
            try:
                self._runner = self.compiled.backend.load(self.program, self.compiled.emitted, self.inputs, self.engine)
            except ImportError as problem:
                advice = "'specc backends' lists the others."
                if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
                    advice = f"Only Stan's engines are made for an Intel Mac. {advice}"
                raise EngineMissing(f"the engine '{self.engine}' cannot be loaded: {problem}. {advice}") from None
        return self._runner

    def sampled(self, public: Points) -> Points:
        coordinates = self.program.coordinates.sampled
        return {name: self._reference.evaluate(value, public, dims) for name, (dims, value) in coordinates.items()}

    def public(self, outputs: Points) -> Points:
        """The spec's parameters among what a runner returned."""
        return {name: outputs[name] for name in self.problem.model.parameters}

    def positions(self, public: Points) -> Array:
        """The points in the engine's own coordinates, one a row, less those that lie on or past a bound."""
        turning = self.program.coordinates.turning  # kept together, where they lie across the seam
        sampled = {name: unwrapped(x) if name in turning else x for name, x in self.sampled(public).items()}
        positions = self.runner.unconstrain(sampled)
        return positions[np.isfinite(positions).all(axis=1)]

    def adjustment(self, public: Points) -> Array:
        """The program's log density minus the spec's."""
        return self._reference.evaluate(self.program.coordinates.adjustment, public)

    def log_density(self, public: Points) -> Array:
        """The spec's log density as the emitted code computes it."""
        return self.without_adjustment(self.runner.log_density(self.sampled(public)), public)

    def without_adjustment(self, log_density: Array, public: Points) -> Array:
        adjustment = self.adjustment(public)
        possible = np.isfinite(adjustment)  # it is not at a tie in an ordered vector, nor outside the support
        return np.where(possible, log_density - np.where(possible, adjustment, 0), -np.inf)

    @cached_property
    def _reference(self) -> Reference:
        """A reference that also knows the dimensions that only the sampler's coordinates have."""
        if not self.program.coordinates.dims:
            return self.problem.reference
        model, dataset = self.problem.model, self.problem.dataset
        for dim in self.program.coordinates.dims:
            assert dim.size is not None
            labels = range(1, int(evaluate_data(model, dataset, dim.size)) + 1)
            model = replace(model, dims={**model.dims, dim.name: dim})
            dataset = replace(dataset, labels={**dataset.labels, dim.name: labels})
        return Reference(model, dataset)
