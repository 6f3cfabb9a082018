"""Runs an emitted PyMC model."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, reduce
from inspect import signature
from threading import RLock
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_graph
from pytensor.compile.mode import Mode, get_mode
from pytensor.graph.replace import clone_replace
from pytensor.graph.rewriting.db import RewriteDatabaseQuery

from specc.arrays import Array
from specc.codegen import PythonModel, run_module
from specc.ir import Program
from specc.plugins import Draws, Emitted, Probe, Runner, Sampling
from specc_pymc.printer import PyMCModel
from specc_pymc.processes import chain_processes

_STATS = {"diverging": "diverging", "tree_depth": "tree_depth", "depth": "tree_depth", "lp": "lp", "logp": "lp"}
_STATS |= {name: name for name in ("energy", "step_size", "n_steps", "acceptance_rate")}
_STATS |= {"mean_tree_accept": "acceptance_rate"}
_EARLY_DEPTH = 8  # PyMC's own limit, in the first part of its warm-up
_NOISY_MODULES = r"(specc_emitted|specc_pymc|pymc|pytensor|nutpie|numba|arviz\w*|xarray|numpy|scipy)\b"
_ONE_THREAD = RLock()
# No rewrites but those without which a graph cannot run; PyMC adds the one that turns a bad argument into -inf.
_INTERPRETED = Mode(
    get_mode("FAST_COMPILE").linker, RewriteDatabaseQuery(["minimum_compile", "merge", "canonicalize_db"])
)


@contextmanager
def exact_and_quiet() -> Iterator[None]:
    """Densities and gradients are built after the model is, and their literals need double precision too.

    Threads take turns, because PyMC and PyTensor change settings of the whole process all the while.
    Variables keep no stack traces: a rewrite joins those of its inputs, and they can double until memory runs out.
    """
    flags = {"cast_policy": "numpy+floatX", "traceback__limit": 0}
    with _ONE_THREAD, _quiet(), pytensor.config.change_flags(**flags), np.errstate(all="ignore"):
        yield


@contextmanager
def _quiet() -> Iterator[None]:
    """Only these libraries are silenced: a fit in another thread must still be able to warn."""
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=_NOISY_MODULES)
            yield
    finally:
        logger.setLevel(level)


def _with_some_compiler() -> AbstractContextManager[object]:
    """Without a C++ compiler PyMC 5 interprets the model, which is slow and cannot add more than 32 terms."""
    return nullcontext() if pytensor.config.cxx else pytensor.config.change_flags(mode="NUMBA")


class PyMCRunner(Runner):
    """Probes are interpreted, which takes under a second where compiling takes ten."""

    printer: type[PythonModel] = PyMCModel
    mode = _INTERPRETED

    def __init__(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> None:
        names = self.printer.identifiers(program)
        with exact_and_quiet():
            self.model = run_module(emitted.files, "model.py")["build_model"](**inputs)
        self.engine = engine
        self.for_nutpie: Any = None
        self.outputs = {ref.name: names.of(ref) for ref in program.outputs}
        shapes = self._free_shapes(program, lambda dim: inputs[names.size(dim)])
        self.free = {name: self.model[self.outputs[name]] for name in shapes}
        self.shapes = list(shapes.values())

    def _free_shapes(self, program: Program, size: Callable[[str], int]) -> dict[str, list[int]]:
        shapes = {}
        for parameter in program.parameters:
            shape = list(map(size, parameter.ref.dims))
            shapes[parameter.ref.name] = [*shape[:-1], shape[-1] - 1] if parameter.constraint == "simplex" else shape
        return shapes

    def _terms(self) -> list[Any]:
        return list(map(pt.sum, self.model.logp(jacobian=False, sum=False)))

    def _also_returned(self) -> list[Any]:
        return []

    def _probe(self, values: dict[str, Array], density: Array, gradient: Array, also: list[Array]) -> Probe:
        return Probe(values, density, gradient)

    @cached_property
    def _forward(self) -> Any:
        given = {rv: rv.type() for rv in self.free.values()}
        transforms = self.model.rvs_to_transforms
        moved = [transforms[rv].forward(x, *rv.owner.inputs) if transforms[rv] else x for rv, x in given.items()]
        flat = clone_replace(pt.concatenate([part.ravel() for part in moved]), given)
        return pytensor.function(list(given.values()), flat, mode=self.mode, on_unused_input="ignore")

    @cached_property
    def _evaluate(self) -> Any:
        values = [self.model.rvs_to_values[rv] for rv in self.free.values()]
        # PyMC's own sum is one operation, which the interpreter refuses past 32 terms.
        density = reduce(pt.add, self._terms())
        slopes: Any = pytensor.grad(density, values, disconnected_inputs="ignore")
        gradient = pt.concatenate([slope.ravel() for slope in slopes])
        outputs = self.model.replace_rvs_by_values([self.model[name] for name in self.outputs.values()])
        outputs += self._also_returned()
        return compile_graph(values, [density, gradient, *outputs], mode=self.mode, on_unused_input="ignore")

    def unconstrain(self, points: dict[str, Array]) -> Array:
        with exact_and_quiet():
            rows = zip(*(points[name] for name in self.free), strict=True)
            return np.array([self._forward(*map(np.asarray, row)) for row in rows])

    def _parts(self, unconstrained: Array) -> list[Array]:
        return np.split(unconstrained, np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes])[:-1], axis=-1)

    def probe(self, unconstrained: Array) -> Probe:
        with exact_and_quiet():
            rows = [self._evaluate(*map(np.reshape, self._parts(flat), self.shapes)) for flat in unconstrained]
        density, gradient, *values = map(np.array, zip(*rows, strict=True))
        density = np.where(np.isnan(density), -np.inf, density)
        return self._probe(
            dict(zip(self.outputs, values, strict=False)), density, gradient, values[len(self.outputs) :]
        )

    def sample(self, starts: dict[str, Array], options: Sampling) -> Draws:
        with exact_and_quiet(), _with_some_compiler():
            result = self._nutpie(starts, options) if self.engine == "nutpie" else self._pymc(starts, options)
        posterior, stats = result["posterior"], result["sample_stats"]
        if (posterior.sizes["chain"], posterior.sizes["draw"]) != (options.chains, options.draws):
            raise KeyboardInterrupt  # both samplers swallow it and return what they have
        return Draws(
            {name: posterior[variable].to_numpy() for name, variable in self.outputs.items()},
            {ours: stats[theirs].to_numpy() for theirs, ours in _STATS.items() if theirs in stats},
        )

    def _pymc(self, starts: dict[str, Array], options: Sampling) -> Any:
        points = [
            {self.outputs[name]: values[chain] for name, values in starts.items()} for chain in range(options.chains)
        ]

        def report(trace: object, draw: Any) -> None:
            if options.progress:
                options.progress(draw.chain, draw.draw_idx + 1)

        depths = {"max_treedepth": options.max_depth, "early_max_treedepth": min(options.max_depth, _EARLY_DEPTH)}
        try:
            return pm.sample(
                options.draws,
                tune=options.warmup,
                chains=options.chains,
                cores=options.cores,
                initvals=points,
                init="adapt_full" if options.dense_metric else "adapt_diag",
                nuts={"target_accept": options.target_accept, **depths},
                mp_ctx=chain_processes(),
                random_seed=options.seed,
                nuts_sampler="pymc",
                callback=report,
                progressbar=False,
                compute_convergence_checks=False,
                model=self.model,
            )
        except ValueError as problem:
            if "Not enough samples" in str(problem):  # what is left of a Ctrl-C during warm-up
                raise KeyboardInterrupt from None
            raise

    def _nutpie(self, starts: dict[str, Array], options: Sampling) -> Any:
        import nutpie

        if self.for_nutpie is None:
            first = {self.outputs[name]: values[0] for name, values in starts.items()}
            self.for_nutpie = nutpie.compile_pymc_model(self.model, initial_points=first, jitter_rvs=set())
        parts = dict(zip(self.free.values(), self._parts(self.unconstrain(starts)), strict=True))
        points = np.hstack([parts[rv] for rv in self.model.free_RVs])
        # Its way of following correlations, under the newer name or the older.
        is_newer = "adaptation" in signature(nutpie.sample).parameters
        low_rank: dict[str, Any] = {"adaptation": "low_rank"} if is_newer else {"low_rank_modified_mass_matrix": True}
        return nutpie.sample(
            # It tells a chain's seed and not its number, so two chains may draw the same start.
            replace(self.for_nutpie, initial_point_func=lambda seed: points[seed % len(points)].copy()),
            draws=options.draws,
            tune=options.warmup,
            chains=options.chains,
            cores=options.cores,
            seed=options.seed,
            target_accept=options.target_accept,
            maxdepth=options.max_depth,
            save_warmup=False,
            progress_bar=False,
            **(low_rank if options.dense_metric else {}),
        )
