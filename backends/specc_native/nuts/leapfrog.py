"""Hamiltonian dynamics, one step at a time.

With the inverse metric factorised as L L', a point keeps L' times the usual momentum, and as its force L' times the
gradient. A fresh momentum is then standard Normal, the kinetic energy is half its square, and a U-turn is a plain dot
product. Only this file knows of the metric.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from math import inf

from specc_native.machine.assembly import FunctionText
from specc_native.machine.graph import Value, equal, select
from specc_native.nuts.chains import BLOCK
from specc_native.nuts.random_numbers import fill_with_normals
from specc_native.nuts.records import Struct, Vectors, procedure

_Product = AbstractContextManager[tuple[Value, Value]]  # a loop over a matrix times a vector: a place, and its lanes
_SUMS = 4  # kept apart in a product, so that no addition waits for the one before


@procedure()
def leapfrog(code: FunctionText, chain: Struct, start: Struct, end: Struct, step: Value) -> None:
    """Writes the point one step on to `end`. If anything there is not finite, its energy is infinite."""
    with code.when(equal(chain.dense, 0)):
        _diagonal_step(code, chain, start, end, step)
    with code.when(equal(chain.dense, 1)):
        _dense_step(code, chain, start, end, step)
    energy = end.energy
    end.energy = select(abs(energy) < inf, energy, inf)


def draw_momentum(code: FunctionText, chain: Struct, point: Struct) -> None:
    point.energy = 0.5 * fill_with_normals(code, chain, point.momentum) - point.log_density


def _diagonal_step(code: FunctionText, chain: Struct, start: Struct, end: Struct, step: Value) -> None:
    vectors, scales = Vectors(code, chain), chain.scales
    old_position, old_momentum, old_force = start.position, start.momentum, start.force
    position, momentum = end.position, end.momentum
    with vectors.places() as at:
        halfway = vectors.load(old_momentum, at) + 0.5 * step * vectors.load(old_force, at)
        code.store(momentum, at, halfway)
        code.store(position, at, vectors.load(old_position, at) + step * (vectors.load(scales, at) * halfway))
    _arrive(vectors, chain, end, step, _diagonal_product(vectors, scales, chain.gradient))


def _dense_step(code: FunctionText, chain: Struct, start: Struct, end: Struct, step: Value) -> None:
    vectors = Vectors(code, chain, BLOCK)
    old_position, old_momentum, old_force = start.position, start.momentum, start.force
    position, momentum = end.position, end.momentum
    with vectors.places() as at:
        code.store(momentum, at, vectors.load(old_momentum, at) + 0.5 * step * vectors.load(old_force, at))
    with _triangular_product(vectors, chain.lower, momentum, lower=True) as (at, velocity):
        code.store(position, at, vectors.load(old_position, at) + step * velocity)
    _arrive(vectors, chain, end, step, _triangular_product(vectors, chain.upper, chain.gradient, lower=False))


def _arrive(vectors: Vectors, chain: Struct, end: Struct, step: Value, forces: _Product) -> None:
    """Evaluates the density at the new position, and gives the momentum its second half step."""
    code = vectors.code
    end.log_density = code.call(chain.density, chain.context, end.position, chain.gradient, returns="real")
    momentum, force, squares = end.momentum, end.force, vectors.new_sum()
    with forces as (at, pull):
        arrived = vectors.load(momentum, at) + 0.5 * step * pull
        code.store(force, at, pull)
        code.store(momentum, at, arrived)
        squares.add(arrived * arrived)
    end.energy = 0.5 * squares.total() - end.log_density


@contextmanager
def _diagonal_product(vectors: Vectors, diagonal: Value, vector: Value) -> Iterator[tuple[Value, Value]]:
    with vectors.places() as at:
        yield at, vectors.load(diagonal, at) * vectors.load(vector, at)


@contextmanager
def _triangular_product(vectors: Vectors, matrix: Value, vector: Value, lower: bool) -> Iterator[tuple[Value, Value]]:
    """The matrix is stored in strips of `BLOCK` rows. Columns that hold only zeros are skipped."""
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
