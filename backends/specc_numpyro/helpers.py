"""Functions that are copied into an emitted model when it calls them. Each comes after those it calls."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.scipy import special


def log_Phi(z: jax.Array) -> jax.Array:
    """The log of the standard normal CDF, exact in value and gradient far into the tail."""
    near, far = jnp.where(z > -25, z, -25), jnp.where(z > -25, -25, z)
    q = 1 / far**2
    series = jnp.log1p(q * (-1 + q * (3 + q * (-15 + q * (105 + q * (-945 + q * 10395))))))
    tail = series - far**2 / 2 - jnp.log(-far) - jnp.log(2 * jnp.pi) / 2
    return jnp.where(z > -25, jnp.log(special.erfc(-near / jnp.sqrt(2)) / 2), tail)


def log1mexp(x: jax.Array) -> jax.Array:
    """log(1 - exp(x)), with a finite gradient at -inf."""
    near, far = jnp.where(x > -0.7, x, -1), jnp.where(x > -0.7, -1, x)
    return jnp.where(x > -0.7, jnp.log(-jnp.expm1(near)), jnp.log1p(-jnp.exp(far)))


def minimum(a: jax.Array, b: jax.Array) -> jax.Array:
    """The gradient of JAX's own extremes tests floats for equality, which can fail once the code is compiled."""
    return jnp.where(a <= b, a, b)


def maximum(a: jax.Array, b: jax.Array) -> jax.Array:
    return -minimum(-a, -b)


def largest(values: jax.Array, axis: int) -> jax.Array:
    """Through its position, because the gradient of jnp.max tests floats for equality."""
    return jnp.take_along_axis(values, jnp.argmax(values, axis=axis, keepdims=True), axis=axis).squeeze(axis)


def smallest(values: jax.Array, axis: int) -> jax.Array:
    return -largest(-values, axis)


def log_i0(x: jax.Array) -> jax.Array:
    return jnp.log(special.i0e(x)) + x


def solve_lower(factor: jax.Array, vector: jax.Array) -> jax.Array:
    def solve(one_factor: jax.Array, one_vector: jax.Array) -> jax.Array:
        return jax.scipy.linalg.solve_triangular(one_factor, one_vector, lower=True)

    return jnp.vectorize(solve, signature="(k,k),(k)->(k)")(factor, vector)


def scan(step: Callable, count: int, starts: list, sequences: list) -> list[jax.Array]:
    """Each state's value before each step."""

    def advance(states: list, row: list) -> tuple[list, list]:
        return [jnp.asarray(state, float) for state in step(*states, *row)], states

    return jax.lax.scan(advance, [jnp.asarray(start, float) for start in starts], sequences, length=count)[1]


def pick(values: jax.Array, position: jax.Array) -> jax.Array:
    """For each cell, the value at its position along the last axis."""
    chosen = jnp.arange(values.shape[-1]) == jnp.expand_dims(position, -1)
    return jnp.sum(jnp.where(chosen, values, 0), axis=-1)


def until_accepted(attempt: Callable) -> Callable:
    """Repeats an attempt, which gives candidates and which of them count. A cell that never gets one is NaN."""

    def draw(*args: jax.Array, key: jax.Array, size: tuple) -> jax.Array:
        def unfinished(state: tuple) -> jax.Array:
            count, values = state
            return jnp.isnan(values).any() & (count < 100_000)

        def again(state: tuple) -> tuple:
            count, values = state
            candidates, accepted = attempt(*args, key=jax.random.fold_in(key, count), size=size)
            return count + 1, jnp.where(jnp.isnan(values) & accepted, candidates, values)

        return jax.lax.while_loop(unfinished, again, (0, jnp.full(size, jnp.nan, dtype=float)))[1]

    return draw
