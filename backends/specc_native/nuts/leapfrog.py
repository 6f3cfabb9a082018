"""Hamiltonian dynamics, one step at a time.

With the inverse metric factorised as L L', a point keeps L' times the usual momentum, and as its force L' times the
gradient. A fresh momentum is then standard Normal, the kinetic energy is half its square, and a U-turn is a plain dot
product. Only this file knows of the metric.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from specc_native.machine.assembly import Function
from specc_native.machine.graph import Value, equal, select
from specc_native.nuts.chains import BLOCK
from specc_native.nuts.random_numbers import fill_with_normals
from specc_native.nuts.records import Record, Vectors, procedure

_SUMS = 4  # kept apart in a product, so that no addition waits for the one before


@procedure()
def leapfrog(code: Function, chain: Record, start: Record, end: Record, step: Value) -> None:
    """Writes the point one step on to `end`. If anything there is not finite, its energy is infinite."""
    with code.when(equal(chain.dense, 0)):
        _diagonal_step(code, chain, start, end, step)
    with code.when(equal(chain.dense, 1)):
        _dense_step(code, chain, start, end, step)
    energy = end.energy
    end.energy = select(abs(energy) < inf, energy, inf)


def draw_momentum(code: Function, chain: Record, point: Record) -> None:
    point.energy = 0.5 * fill_with_normals(code, chain, point.momentum) - point.log_density


def _diagonal_step(code: Function, chain: Record, start: Record, end: Record, step: Value) -> None:
    vectors, half_step = Vectors(code, chain), 0.5 * step
    scales, gradient = chain.scales, chain.gradient
    old_position, old_momentum, old_force = start.position, start.momentum, start.force
    position, momentum, force = end.position, end.momentum, end.force
    with vectors.places() as at:
        halfway = vectors.load(old_momentum, at) + half_step * vectors.load(old_force, at)
        code.store(momentum, at, halfway)
        code.store(position, at, vectors.load(old_position, at) + step * (vectors.load(scales, at) * halfway))
    _evaluate(code, chain, end)
    squares = vectors.new_sum()
    with vectors.places() as at:
        pull = vectors.load(scales, at) * vectors.load(gradient, at)
        arrived = vectors.load(momentum, at) + half_step * pull
        code.store(force, at, pull)
        code.store(momentum, at, arrived)
        squares.add(arrived * arrived)
    end.energy = 0.5 * squares.total() - end.log_density


def _dense_step(code: Function, chain: Record, start: Record, end: Record, step: Value) -> None:
    vectors, half_step = Vectors(code, chain, BLOCK), 0.5 * step
    old_position, old_momentum, old_force = start.position, start.momentum, start.force
    position, momentum, force = end.position, end.momentum, end.force
    with vectors.places() as at:
        code.store(momentum, at, vectors.load(old_momentum, at) + half_step * vectors.load(old_force, at))
    with _product(vectors, chain.lower, momentum, lower=True) as (at, velocity):
        code.store(position, at, vectors.load(old_position, at) + step * velocity)
    _evaluate(code, chain, end)
    squares = vectors.new_sum()
    with _product(vectors, chain.upper, chain.gradient, lower=False) as (at, pull):
        arrived = vectors.load(momentum, at) + half_step * pull
        code.store(force, at, pull)
        code.store(momentum, at, arrived)
        squares.add(arrived * arrived)
    end.energy = 0.5 * squares.total() - end.log_density


def _evaluate(code: Function, chain: Record, point: Record) -> None:
    point.log_density = code.call(chain.density, chain.context, point.position, chain.gradient, returns="real")


@contextmanager
def _product(vectors: Vectors, matrix: Value, vector: Value, *, lower: bool) -> Iterator[tuple[Value, Value]]:
    """Loops over the blocks of a triangular matrix times a vector. The matrix is stored in strips of `BLOCK` rows."""
    code = vectors.code
    with vectors.places() as at:
        strip = code.address(matrix, at * vectors.length)
        sums = [vectors.new_sum() for _ in range(_SUMS)]
        with code.loop(0, at + BLOCK, _SUMS) if lower else code.loop(at, vectors.length, _SUMS) as column:
            entries, factors = code.address(strip, column * BLOCK), code.address(vector, column)
            for offset, own in enumerate(sums):
                own.add(vectors.load(entries, offset * BLOCK) * code.load(factors, offset))
        first, *others = (own.lanes.get() for own in sums)
        yield at, sum(others, first)
