"""Uniform and Normal numbers from xoshiro256++ (Blackman & Vigna 2021), whose state is four words of the chain."""

from specc_native.machine.assembly import FunctionText
from specc_native.machine.graph import Value, select, sqrt, to_real
from specc_native.nuts.records import Struct, log, procedure


def _rotated(word: Value, by: int) -> Value:
    return (word << by) | (word >> (64 - by))


@procedure("real")
def uniform(code: FunctionText, chain: Struct) -> Value:
    """A multiple of 2 ** -53, from 0 up to but not including 1."""
    a, b, c, d = chain.random0, chain.random1, chain.random2, chain.random3
    chain.random0 = a ^ b ^ d
    chain.random1 = a ^ b ^ c
    chain.random2 = a ^ c ^ (b << 17)
    chain.random3 = _rotated(b ^ d, 45)
    word = _rotated(a + d, 23) + a
    return to_real(word >> 11) * 2.0**-53


@procedure("real")
def fill_with_normals(code: FunctionText, chain: Struct, vector: Value) -> Value:
    """By Marsaglia's polar method, two at a time. The padding stays zero. Gives the sum of their squares."""
    size, squares = chain.size, code.variable(0.0)
    with code.loop(0, size, 2) as at:
        x, y = _in_unit_disc(code, chain)
        radius_squared = x * x + y * y
        stretch = sqrt(-2 * log(radius_squared) / radius_squared)
        first, second = x * stretch, select(at + 1 < size, y * stretch, 0)
        code.store(vector, at, first)
        code.store(vector, at + 1, second)
        squares.set(squares.get() + (first * first + second * second))
    return squares.get()


def _in_unit_disc(code: FunctionText, chain: Struct) -> tuple[Value, Value]:
    with code.forever() as leave_if:
        x, y = 2 * uniform(code, chain) - 1, 2 * uniform(code, chain) - 1
        radius_squared = x * x + y * y
        leave_if((radius_squared < 1) & (radius_squared > 0))
    return x, y
