"""Probes a readable PyMC model, with the rewrites that its user's sampler would make."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import Mode, get_mode
from pytensor.graph.rewriting.db import RewriteDatabaseQuery

from specc.arrays import Array
from specc.codegen import sites_of
from specc.ir import Program
from specc.plugins import Emitted, Probe
from specc_pymc.packing import packed, unpacked
from specc_pymc.readable import ReadablePyMC
from specc_pymc.runner import PyMCRunner

_ONLY_FOR_SPEED = ["cxx_only", "BlasOpt", "fusion", "inplace", "scan_pushout"]
_ONLY_FOR_SPEED += [
    "add_canonizer_group",
    "local_add_canonizer",
    "add_mul_flat",
    "flatten_nested_add_mul",
]  # the interpreter refuses a sum of over 32 terms


class ReadablePyMCRunner(PyMCRunner):
    printer = ReadablePyMC
    # PyMC's logit forms are exact only after the rewrites that a sampler's compilation makes.
    mode = Mode(get_mode("FAST_COMPILE").linker, RewriteDatabaseQuery(["fast_run"], exclude=_ONLY_FOR_SPEED))

    def __init__(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> None:
        self.program, self.sizes = program, {dim: len(labels) for dim, labels in inputs["coords"].items()}
        self.joint = [parameter for parameter in program.parameters if parameter.scale]
        self.sites = sites_of(program, self.printer.identifiers(program))
        super().__init__(program, emitted, inputs, engine)

    def _free_shapes(self, program: Program, size: Callable[[str], int]) -> dict[str, list[int]]:
        shapes = super()._free_shapes(program, lambda dim: self.sizes[dim.rstrip("'")])
        for parameter in self.joint:
            assert parameter.scale
            (count,) = shapes.pop(parameter.scale.name)
            shapes[parameter.ref.name] = [count * (count + 1) // 2]
        return shapes

    def _terms(self) -> list[Any]:
        """Less the Jacobian that PyMC's LKJ prior has for its packed variable, which is a transform of its own."""
        terms = super()._terms()
        for parameter in self.joint:
            triangle = self.model.replace_rvs_by_values([self.free[parameter.ref.name]])[0]
            size = self.sizes[parameter.ref.dims[0]]
            factor = pm.expand_packed_triangular(size, triangle)
            log_sds = 0.5 * pt.log(pt.sum(factor**2, axis=1))
            terms.append(-pt.sum(pt.log(pt.diag(factor)) - log_sds - np.arange(size) * log_sds))
        return list(rewrite_pregrad(terms))

    def _also_returned(self) -> list[Any]:
        return self.model.logp([self.model[site] for site in self.sites.values()], sum=False) if self.sites else []

    def unconstrain(self, points: dict[str, Array]) -> Array:
        return super().unconstrain(packed(self.program, points))

    def _probe(self, values: dict[str, Array], density: Array, gradient: Array, also: list[Array]) -> Probe:
        for parameter in self.joint:
            values[parameter.ref.name] = unpacked(values[parameter.ref.name], self.sizes[parameter.ref.dims[0]])[1]
        return Probe(values, density, gradient, log_likelihood=dict(zip(self.sites, also, strict=True)))
