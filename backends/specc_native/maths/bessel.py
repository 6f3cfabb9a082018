"""The log of the modified Bessel function I0, and its slope I1 / I0: in x^2 up to 16, and in 1 / |x| beyond."""

import sys

from specc_native.machine.graph import Routine, Value, lesser, select, sqrt
from specc_native.maths.arithmetic import flipped_by, polynomial, rational
from specc_native.maths.coefficients import I0_FAR, I0_NEAR, I1_OVER_I0_FAR, I1_OVER_I0_NEAR
from specc_native.maths.logarithm import log_plus, lost_beside_one

_FAR = 16


def _inverse(a: Value) -> Value:
    return 1 / lesser(sys.float_info.max, a)  # never 0, whose log would cancel an infinite a


@Routine
def log_i0(x: Value) -> Value:
    a = abs(x)
    near = a < _FAR
    above_one = (a * a) * polynomial(a * a, I0_NEAR)
    scaled = polynomial(_inverse(a), I0_FAR) * sqrt(_inverse(a))
    rest = log_plus(select(near, 1 + above_one, scaled), select(near, lost_beside_one(above_one), 0))
    return select(near, rest, a + rest)


@Routine
def log_i0_slope(x: Value) -> Value:
    a = abs(x)
    return flipped_by(
        select(a < _FAR, a * rational(a * a, I1_OVER_I0_NEAR), polynomial(_inverse(a), I1_OVER_I0_FAR)), x
    )
