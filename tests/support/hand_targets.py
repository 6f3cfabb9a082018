"""Densities written by hand as machine code, so that the native sampler can be tested without the compiler."""

from contextlib import contextmanager

import numpy as np

from specc_native.machine.assembly import Module
from specc_native.machine.graph import select, to_real
from specc_native.machine.jit import compiled
from specc_native.nuts.chains import Chains
from specc_native.nuts.program import sampler_text
from specc_native.nuts.records import exp


class HandTarget:
    """`write(code, numbers, position, gradient)` gives the log density. Each chain gets its own copy of `numbers`."""

    def __init__(self, size, write, numbers=(0.0,)):
        module = Module()
        with module.function("density", "real", ["pointer"] * 3, public=True) as code:
            code.give(write(code, *code.arguments))
        self.library = compiled(module.text())
        self.size, self.function, self.numbers = size, self.library.address("density"), numbers
        self.threads_given, self.open_contexts = [], []

    @contextmanager
    def context(self, threads):
        own = np.array(self.numbers, float)
        self.threads_given.append(threads)
        self.open_contexts.append(None)
        try:
            yield own.ctypes.data
        finally:
            self.open_contexts.pop()

    def chains(self, lanes=8):
        return Chains(compiled(sampler_text(lanes)).address, self)


def independent_normal(scales):
    def write(code, precisions, position, gradient):
        total = code.variable(0.0)
        with code.loop(0, len(scales)) as at:
            x = code.load(position, at)
            slope = -x * code.load(precisions, at)
            code.store(gradient, at, slope)
            total.set(total.get() + 0.5 * x * slope)
        return total.get()

    return HandTarget(len(scales), write, 1 / np.square(scales))


def correlated_normal(covariance):
    size = len(covariance)

    def write(code, precision, position, gradient):
        total = code.variable(0.0)
        with code.loop(0, size) as row:
            slope = code.variable(0.0)
            with code.loop(0, size) as column:
                slope.set(slope.get() - code.load(precision, row * size + column) * code.load(position, column))
            code.store(gradient, row, slope.get())
            total.set(total.get() + 0.5 * code.load(position, row) * slope.get())
        return total.get()

    return HandTarget(size, write, np.linalg.inv(covariance).ravel())


def chain_covariance(size, correlation):
    """Neighbours are correlated, and the scales run from 1/2 to 2."""
    places, scales = np.arange(size), np.geomspace(0.5, 2, size)
    return correlation ** np.abs(places[:, None] - places) * np.outer(scales, scales)


def funnel(size, spread):
    """The first coordinate is Normal(0, spread), and is the log of the others' variance."""

    def write(code, _, position, gradient):
        log_variance, squares = code.load(position), code.variable(0.0)
        precision = exp(-log_variance)
        with code.loop(1, size) as at:
            x = code.load(position, at)
            code.store(gradient, at, -x * precision)
            squares.set(squares.get() + x * x * precision)
        code.store(gradient, 0, -log_variance / spread**2 - 0.5 * (size - 1) + 0.5 * squares.get())
        return -0.5 * (log_variance * log_variance / spread**2 + (size - 1) * log_variance + squares.get())

    return HandTarget(size, write)


def half_normal(density_outside, slope_outside=0.0):
    def write(code, _, position, gradient):
        x = code.load(position)
        code.store(gradient, 0, select(x > 0, -x, slope_outside))
        return select(x > 0, -0.5 * x * x, density_outside)

    return HandTarget(1, write)


def flat(size, busy_work=0):
    """Nothing turns a trajectory back. Each evaluation takes `busy_work` additions."""

    def write(code, numbers, position, gradient):
        with code.loop(0, busy_work) as at:
            code.store(numbers, 0, code.load(numbers) + to_real(at))
        with code.loop(0, size) as at:
            code.store(gradient, at, 0.0)
        return 0.0

    return HandTarget(size, write)


def spike(size):
    """Only the origin is possible."""

    def write(code, _, position, gradient):
        distance = code.variable(0.0)
        with code.loop(0, size) as at:
            code.store(gradient, at, 0.0)
            distance.set(distance.get() + abs(code.load(position, at)))
        return select(distance.get() > 0, -np.inf, 0.0)

    return HandTarget(size, write)
