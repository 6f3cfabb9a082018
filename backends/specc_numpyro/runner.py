"""Runs an emitted NumPyro model."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from threading import Event, RLock
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.flatten_util import ravel_pytree
from numpyro.handlers import seed, substitute, trace
from numpyro.infer import NUTS, init_to_feasible
from numpyro.infer.util import constrain_fn, log_density, potential_energy, unconstrain_fn

from specc.arrays import Array
from specc.codegen import Names, run_module, sites_of
from specc.ir import Program
from specc.plugins import Draws, Emitted, Probe, Runner, Sampling
from specc.process import shared_by_threads

_CHUNK = 25  # iterations between looks at progress and Ctrl-C
# NumPyro has one stack of handlers for all threads, so two models that are traced at once would mix their terms.
_TRACING = RLock()
# For code that runs only a few times.
_jit_quickly = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


@shared_by_threads
@contextmanager
def as_the_model_sets_jax() -> Iterator[None]:
    """The emitted file turns double precision on and validation off for good. Here that lasts only while it runs."""
    before = jax.config.read("jax_enable_x64")
    jax.config.update("jax_enable_x64", True)
    try:
        with numpyro.validation_enabled(False):
            yield
    finally:
        jax.config.update("jax_enable_x64", before)


def _validating(model: Callable[..., None]) -> Callable[..., None]:
    """A readable program leaves NumPyro's checks on, so that is how it is probed."""

    def validated(**inputs: Any) -> None:
        with numpyro.validation_enabled(True), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Out-of-support")
            model(**inputs)

    return validated


class NumPyroRunner(Runner):
    @as_the_model_sets_jax
    def __init__(self, program: Program, emitted: Emitted, inputs: dict[str, Any], names: Names) -> None:
        function = run_module(emitted.files, "model.py")["model"]
        arguments = {name: value if isinstance(value, int) else jnp.asarray(value) for name, value in inputs.items()}
        self.model = partial(_validating(function) if program.readable else function, **arguments)
        self.sites = sites_of(program, names)
        self.outputs = {ref.name: names.of(ref) for ref in program.outputs}
        sampled = [names.of(parameter.ref) for parameter in program.parameters]
        free = jax.eval_shape(lambda: self._free(self._any_point(sampled)))
        self.unravel = ravel_pytree(jax.tree.map(lambda part: jnp.zeros(part.shape), free))[1]

    def _any_point(self, sampled: list[str]) -> dict[str, jax.Array]:
        with _TRACING:
            sites = trace(substitute(seed(self.model, 0), substitute_fn=init_to_feasible)).get_trace()
        return {name: sites[name]["value"] for name in sampled}

    def _free(self, point: dict[str, jax.Array]) -> dict[str, jax.Array]:
        with _TRACING:
            free = unconstrain_fn(self.model, (), {}, point)
        return {name: value for name, value in free.items() if name in point}

    def _potential(self, flat: jax.Array) -> jax.Array:
        with _TRACING:
            return potential_energy(self.model, (), {}, self.unravel(flat))

    def _values(self, flat: jax.Array) -> dict[str, jax.Array]:
        with _TRACING:
            values = constrain_fn(self.model, (), {}, self.unravel(flat), return_deterministic=True)
        return {name: values[site] for name, site in self.outputs.items()}

    @cached_property
    def _flatten(self) -> Any:
        return _jit_quickly(lambda point: ravel_pytree(self._free(point))[0])

    @cached_property
    def _evaluate(self) -> Any:
        def density(flat: jax.Array) -> tuple[jax.Array, dict[str, jax.Array]]:
            with _TRACING:
                total, sites = log_density(self.model, (), {}, constrain_fn(self.model, (), {}, self.unravel(flat)))
                return total, {name: sites[at]["fn"].log_prob(sites[at]["value"]) for name, at in self.sites.items()}

        return _jit_quickly(lambda flat: (self._values(flat), *jax.value_and_grad(density, has_aux=True)(flat)))

    @as_the_model_sets_jax
    def unconstrain(self, points: dict[str, Array]) -> Array:
        sites = [self.outputs[name] for name in points]
        rows = (dict(zip(sites, row, strict=True)) for row in zip(*points.values(), strict=True))
        return np.array([self._flatten(row) for row in rows])

    @as_the_model_sets_jax
    def probe(self, unconstrained: Array) -> Probe:
        rows = map(self._evaluate, unconstrained)
        values, (density, observations), gradient = jax.tree.map(lambda *each: np.array(each), *rows)
        return Probe(values, np.where(np.isnan(density), -np.inf, density), gradient, log_likelihood=observations)

    @as_the_model_sets_jax
    def sample(self, starts: dict[str, Array], options: Sampling) -> Draws:
        """Chains run in threads on one compiled function; JAX's own parallel chains must be set up before it starts."""
        kernel = NUTS(
            potential_fn=self._potential,
            target_accept_prob=options.target_accept,
            max_tree_depth=options.max_depth,
            dense_mass=options.dense_metric,
        )

        def step(state: Any, _: None) -> tuple[Any, Any]:
            state = kernel.sample(state, (), {})
            stats = {"diverging": state.diverging, "n_steps": state.num_steps, "energy": state.energy}
            stats |= {"lp": -state.potential_energy, "step_size": state.adapt_state.step_size}
            return state, (self._values(state.z), stats | {"acceptance_rate": state.accept_prob})

        begin = jax.jit(lambda key, flat: kernel.init(key, options.warmup, flat, (), {}))
        keys = jax.random.split(jax.random.PRNGKey(options.seed), options.chains)
        states = [begin(key, flat) for key, flat in zip(keys, self.unconstrain(starts), strict=True)]
        advance = jax.jit(lambda state: jax.lax.scan(step, state, length=_CHUNK))
        total, stop = options.warmup + options.draws, Event()

        def chain(number: int) -> Any:
            state, chunks = states[number], []
            for done in range(0, total, _CHUNK):
                if stop.is_set():
                    return None
                state, chunk = advance(state)
                chunks.append(jax.device_get(chunk))
                if options.progress:
                    options.progress(number, min(done + _CHUNK, total))
            return jax.tree.map(lambda *parts: np.concatenate(parts)[options.warmup : total], *chunks)

        with ThreadPoolExecutor(options.cores) as pool:
            try:
                values, stats = jax.tree.map(lambda *chains: np.stack(chains), *pool.map(chain, range(options.chains)))
            finally:
                stop.set()
        return Draws(values, stats | {"tree_depth": np.log2(stats["n_steps"]).astype(int) + 1})
