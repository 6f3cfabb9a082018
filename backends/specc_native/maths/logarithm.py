"""log and its kin: log(x) = k log(2) + log(1 + f), with k whole and 1 + f within a factor sqrt(2) of 1."""

import math
import sys
from collections.abc import Sequence

from specc_native.machine.graph import ZERO, Routine, Value, bits, equal, from_bits, select
from specc_native.maths.arithmetic import EXPONENT_BIAS, FRACTION, FRACTION_BITS, ROUNDER, polynomial
from specc_native.maths.coefficients import LOG, LOG_2, LOG_WIDE


def _shortfall(f: Value, coefficients: Sequence[float]) -> Value:
    """f - log(1 + f), from log(1 + f) = 2 atanh(s) with s = f / (2 + f). Its errors are small beside f."""
    s = f / (2 + f)
    square = s * s
    return s * (f - square * polynomial(square, coefficients))


@Routine
def log_plus(x: Value, little: Value) -> Value:
    """log(x) + little, where `little` makes up for the rounding of x. It is ignored unless the log is finite."""
    denormal = x < sys.float_info.min
    normal = select(denormal, x * 2.0**FRACTION_BITS, x)
    bias = select(denormal, ROUNDER + EXPONENT_BIAS + FRACTION_BITS, ROUNDER + EXPONENT_BIAS)

    lowest = bits(math.sqrt(0.5))
    carried = bits(normal) + (bits(1.0) - lowest)  # a fraction above sqrt(2) carries into the exponent
    k = from_bits((carried >> FRACTION_BITS) | bits(ROUNDER)) - bias
    f = from_bits((carried & FRACTION) + lowest) - 1

    finite = k * LOG_2[0] + (f + ((k * LOG_2[1] + little) - _shortfall(f, LOG)))
    return select(x > 0, select(x < math.inf, finite, x), select(equal(x, 0), -math.inf, math.nan))


def log(x: Value) -> Value:
    return log_plus(x, ZERO)


def lost_beside_one(x: Value) -> Value:
    """log(1 + x) less the log of the rounded sum."""
    total = 1 + x
    return (x - (total - 1)) * (1 / total)


def log1p(x: Value) -> Value:
    return log_plus(1 + x, lost_beside_one(x))


@Routine
def log1p_to_one(x: Value) -> Value:
    """log(1 + x), only for 0 <= x <= 1, in half the instructions."""
    return x - _shortfall(x, LOG_WIDE)
