"""sin, cos and atan.

An angle is reduced by multiples of pi, exactly up to 1e8. Beyond that the error is about a last digit of the angle.
"""

import math

from specc_native.machine.graph import Routine, Value, bits, from_bits, greater, lesser, select
from specc_native.maths.arithmetic import ROUNDER, flipped_by, polynomial
from specc_native.maths.coefficients import ATAN, PI, SIN


def sin_over_angle(r: Value) -> Value:
    """Only for |r| <= pi / 2."""
    return 1 + (r * r) * polynomial(r * r, SIN)


def _within(limit: float, x: Value) -> Value:
    return lesser(limit, greater(-limit, x))


def _wave(x: Value, phase: float) -> Value:
    """sin(x + phase pi)"""
    biased = (x * (1 / math.pi) + phase) + ROUNDER
    half_turns = (biased - ROUNDER) - phase
    r = x
    for part in PI:
        r = r - half_turns * part
    r = _within(2, r)  # a huge angle leaves a huge remainder
    sine = _within(1, r + r * (r * r) * polynomial(r * r, SIN))
    odd = bits(biased) << 63
    return from_bits(bits(sine) ^ odd)


@Routine
def sin(x: Value) -> Value:
    return _wave(x, 0)


@Routine
def cos(x: Value) -> Value:
    return _wave(x, 0.5)


@Routine
def atan(x: Value) -> Value:
    """The angle is measured from the nearest of 0, pi / 4 and pi / 2, so that its tangent t is within 1/2."""
    a = abs(x)
    flat, steep = a < 0.5, a > 2
    t = select(flat, a, select(steep, -1, a - 1)) / select(flat, 1, select(steep, a, a + 1))
    start = select(flat, 0, select(steep, math.pi / 2, math.pi / 4))
    return flipped_by(start + (t + t * (t * t) * polynomial(t * t, ATAN)), x)
