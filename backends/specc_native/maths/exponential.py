"""exp and its kin: exp(x) = 2^k exp(r), with k whole and |r| <= log(2) / 2.

A result below 3.2e-308 (x < -708.05) is 0. That saves instructions, and some processors are slow on denormals.
"""

import math

from specc_native.machine.graph import ZERO, Routine, Value, bits, from_bits, greater, lesser, select
from specc_native.maths.arithmetic import EXPONENT_BIAS, FRACTION_BITS, ROUNDER, flipped_by, polynomial
from specc_native.maths.coefficients import EXP, LOG_2

_LOWEST, _HIGHEST = -708.4, 710.0  # at these, the power of two is 0 and the result overflows
_HIGH_HALF = -(2**27)  # keeps 26 bits of a double, whose square is then exact


def _reduced(x: Value, little: Value = ZERO) -> tuple[Value, Value]:
    """2^(k - 1) and r, for x + little. It is half of 2^k because 2^1024 is no double, though 2^1024 exp(r) may be."""
    rounder = ROUNDER + EXPONENT_BIAS - 1
    biased = x * (1 / math.log(2)) + rounder
    k = biased - rounder
    return from_bits(bits(biased) << FRACTION_BITS), (x - k * LOG_2[0]) + (little - k * LOG_2[1])


def _twice_rest(r: Value) -> Value:
    """2 (exp(r) - 1 - r) / r^2"""
    return polynomial(r, [2 * coefficient for coefficient in EXP])


def _in_range(x: Value, little: Value = ZERO) -> Value:
    half_power, r = _reduced(x, little)
    return half_power * (2 + r * (2 + r * _twice_rest(r)))


def _clamped(x: Value) -> Value:
    return lesser(_HIGHEST, greater(_LOWEST, x))


@Routine
def exp(x: Value) -> Value:
    return _in_range(_clamped(x))


@Routine
def decay(a: Value) -> Value:
    """exp(-a), only for a >= 0."""
    return _in_range(-lesser(-_LOWEST, a))


@Routine
def expm1(x: Value) -> Value:
    half_power, r = _reduced(_clamped(x))
    near = half_power * ((r + r) + (r * r) * _twice_rest(r)) + (2 * half_power - 1)
    return select(x > 700, exp(x), near)


@Routine
def bell(a: Value, rate: Value) -> Value:
    """exp(-rate a^2), for a >= 0 and a rate of 1 or 1/2. A rounded square would cost up to 700 ulp, so it is split."""
    a = lesser(select(rate < 1, math.sqrt(-2 * _LOWEST), math.sqrt(-_LOWEST)), a)
    high = from_bits(bits(a) & _HIGH_HALF)
    return _in_range(-(rate * high * high), rate * (high - a) * (high + a))


def tanh(x: Value) -> Value:
    below_one = expm1(-2 * abs(x))
    return flipped_by(abs(below_one) / (2 + below_one), x)


def tanh_slope(x: Value) -> Value:
    """Not 1 - tanh(x)^2, which is lost in the tails."""
    small = exp(-2 * abs(x))
    return 4 * small / (1 + small * (2 + small))
