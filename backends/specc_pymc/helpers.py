"""Functions that are copied into an emitted model when it calls them. Each comes after those it calls."""

from collections.abc import Callable

import numpy as np
import pytensor
import pytensor.tensor as pt


def log_Phi(z: pt.TensorVariable) -> pt.TensorVariable:
    """The log of the standard normal CDF, exact in value and gradient far into the tail."""
    z = pt.as_tensor(z)
    near, far = pt.where(z > -25.0, z, -25.0), pt.where(z > -25.0, -25.0, z)
    q = 1.0 / far**2
    series = pt.log1p(q * (-1.0 + q * (3.0 + q * (-15.0 + q * (105.0 + q * (-945.0 + q * 10395.0))))))
    tail = series - far**2 / 2.0 - pt.log(-far) - np.log(2.0 * np.pi) / 2.0
    return pt.where(z > -25.0, pt.log(pt.erfc(-near / np.sqrt(2.0)) / 2.0), tail)


def logaddexp(a: pt.TensorVariable, b: pt.TensorVariable) -> pt.TensorVariable:
    top = pytensor.gradient.disconnected_grad(pt.maximum(pt.maximum(a, b), -1e300))
    return top + pt.log(pt.exp(a - top) + pt.exp(b - top))


def logsumexp(values: pt.TensorVariable, axis: int) -> pt.TensorVariable:
    top = pytensor.gradient.disconnected_grad(pt.maximum(pt.max(values, axis=axis, keepdims=True), -1e300))
    return pt.squeeze(top, axis) + pt.log(pt.sum(pt.exp(values - top), axis=axis))


def largest(values: pt.TensorVariable, axis: int) -> pt.TensorVariable:
    """PyTensor's own max counts the gradient once for each value that ties."""
    values = pt.as_tensor(values).astype("float64")
    top = pytensor.gradient.disconnected_grad(pt.max(values, axis=axis, keepdims=True))
    ties = pt.eq(values, top)
    zeros = pt.where(ties & ~pt.isinf(top), values - top, 0.0)
    return pt.squeeze(top, axis) + pt.sum(zeros, axis=axis) / pt.sum(ties, axis=axis)


def smallest(values: pt.TensorVariable, axis: int) -> pt.TensorVariable:
    return -largest(-1.0 * values, axis)


def log_i0(x: pt.TensorVariable) -> pt.TensorVariable:
    return pt.log(pt.ive(0.0, x)) + x


def group_sum(values: pt.TensorVariable, group: pt.TensorVariable, levels: int) -> pt.TensorVariable:
    return pt.inc_subtensor(pt.zeros((levels, *values.shape[1:]))[group], values)


def scan(step: Callable, count: int, starts: list, sequences: list, context: list) -> list[pt.TensorVariable]:
    """Each state's value before each step."""
    starts = [pt.as_tensor(start).astype("float64") for start in starts]

    def advance(*arguments: pt.TensorVariable) -> list[pt.TensorVariable]:
        row, rest = arguments[: len(sequences)], arguments[len(sequences) :]
        following = step(*rest[: len(starts)], *row, *rest[len(starts) :])
        return [pt.broadcast_to(new, old.shape).astype("float64") for new, old in zip(following, rest, strict=False)]

    after = pytensor.scan(advance, sequences, starts, context, n_steps=count, return_updates=False)
    after = after if isinstance(after, list) else [after]
    return [pt.concatenate([start[None], later[:-1]]) for start, later in zip(starts, after, strict=True)]


def pick(values: pt.TensorVariable, position: pt.TensorVariable) -> pt.TensorVariable:
    """For each cell, the value at its position along the last axis."""
    chosen = pt.eq(pt.arange(values.shape[-1]), pt.shape_padright(position))
    return pt.sum(pt.where(chosen, values, 0.0), axis=-1)


def as_computed(placeholder: pt.TensorVariable, log_likelihood: pt.TensorVariable) -> pt.TensorVariable:
    """Unlike a Potential, this lets PyMC report each observation's log likelihood."""
    return log_likelihood


def until_accepted(attempt: Callable) -> Callable:
    """Repeats an attempt, which gives candidates and which of them count, until every cell has one."""

    def draw(*args: np.ndarray, rng: np.random.Generator, size: tuple) -> np.ndarray:
        values, done = attempt(*args, rng=rng, size=size)
        for _ in range(100_000):
            if np.all(done):
                return values
            candidates, accepted = attempt(*args, rng=rng, size=size)
            values, done = np.where(done, values, candidates), done | accepted
        raise RuntimeError("The bounds leave too little of the distribution to draw from.")

    return draw
