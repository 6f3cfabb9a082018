"""Stan's maps between a point and its unconstrained coordinates, which CmdStan has no command for.

They are those of the Stan reference manual from version 2.37. A fit's check of its draws would show any difference.
"""

from collections.abc import Iterator
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np
from scipy import linalg, special

from specc.arrays import Array, quietly
from specc.codegen import numpy_function
from specc.ir import Parameter, refs
from specc.ir import expr as e
from specc_stan.values import Values


class StanCoordinates:
    """Points are dictionaries of Stan's variables, with its names and order of axes."""

    def __init__(self, values: Values) -> None:
        self.values, self.layout = values, values.layout
        self._function = cache(partial(numpy_function, values.program, sizes=values.sizes))

    @quietly
    def constrain(self, u: Array) -> dict[str, Array]:
        point: dict[str, Array] = {}
        for parameter in self.values.program.parameters:
            shape, constraint = self.values.shape(parameter.ref), parameter.constraint
            if constraint == "simplex":
                free = (*shape[:-1], shape[-1] - 1)
            elif constraint == "cholesky_corr":
                free = (*shape[:-2], shape[-1] * (shape[-1] - 1) // 2)
            else:
                free = self._by_column(parameter, np.empty(shape)).shape
            own, u = self._by_column(parameter, u[: prod(free)].reshape(free)), u[prod(free) :]
            x = _constrained(constraint, own, shape[-1] if shape else 1, *self._bounds(parameter, point))
            point[self.layout.names.of(parameter.ref)] = x
        return point

    @quietly
    def unconstrain(self, point: dict[str, Array]) -> Array:
        parts = []
        for parameter in self.values.program.parameters:
            u = _free(parameter.constraint, point[self.layout.names.of(parameter.ref)], *self._bounds(parameter, point))
            parts.append(self._by_column(parameter, u).ravel())
        return np.concatenate(parts)

    def _by_column(self, parameter: Parameter, values: Array) -> Array:
        """Stan lays a plain matrix out column by column."""
        is_matrix = parameter.constraint == "interval" and len(self.layout.storage(parameter.ref).inner) == 2
        return values.swapaxes(-1, -2) if is_matrix else values

    def _bounds(self, parameter: Parameter, point: dict[str, Array]) -> Iterator[Any]:
        """Each is an input of the parameter's shape, or a single number from inputs and earlier parameters."""
        known = self.values.inputs | point
        for bound in (parameter.lower or e.Const(-np.inf), parameter.upper or e.Const(np.inf)):
            read = {ref: known[self.layout.names.of(ref)] for ref in refs(bound)}
            yield self._function(bound)(read)


def _constrained(constraint: str, u: Array, size: int, low: Array, high: Array) -> Array:
    if constraint == "ordered":
        return np.concatenate([u[..., :1], np.exp(u[..., 1:])], axis=-1).cumsum(-1)
    if constraint == "simplex":
        return special.softmax(u @ linalg.helmert(size), axis=-1)
    if constraint == "cholesky_corr":
        angles = np.zeros((*u.shape[:-1], size, size))
        angles[..., np.tri(size, k=-1, dtype=bool)] = u
        # Each entry takes its partial correlation's share of what the entries before it have left of the row.
        left = np.cumprod(1 / np.cosh(angles), axis=-1) * np.cosh(angles)
        return (np.tanh(angles) + np.eye(size)) * left
    forms = [low + (high - low) * special.expit(u), low + np.exp(u), high - np.exp(u)]
    return np.select(_kinds_of_interval(low, high), forms, u)


def _free(constraint: str, x: Array, low: Array, high: Array) -> Array:
    if constraint == "ordered":
        return np.concatenate([x[..., :1], np.log(np.diff(x))], axis=-1)
    if constraint == "simplex":
        return np.log(x) @ linalg.helmert(x.shape[-1]).T
    if constraint == "cholesky_corr":
        beyond = np.sqrt(np.cumsum(np.square(x[..., ::-1]), axis=-1))[..., ::-1]
        return np.arcsinh(x / np.roll(beyond, -1, axis=-1))[..., np.tri(x.shape[-1], k=-1, dtype=bool)]
    above, below = np.log(x - low), np.log(high - x)
    return np.select(_kinds_of_interval(low, high), [above - below, above, below], x)


def _kinds_of_interval(low: Array, high: Array) -> list[Array]:
    return [np.isfinite(low) & np.isfinite(high), np.isfinite(low), np.isfinite(high)]
