"""A sum of logs as the log of one product, which saves a loop a log on every row."""

import math

from specc_native.machine.graph import Value, bits, constant, from_bits, select
from specc_native.maths.arithmetic import EXPONENT_BIAS, FRACTION, FRACTION_BITS, ROUNDER
from specc_native.maths.logarithm import log1p_to_one

_LIFT = 53  # the mantissa is kept times 2^53, so that its product with a denormal is normal
_SPOILED = 0x7FFC << 48  # the bits of a NaN, and still so after 2^50 is added or taken away


class LogProduct:
    """A state is a real mantissa and an integer exponent, in a form that only `log` can read.

    The exponent counts on from the bits of `ROUNDER`, so it turns into a real without a conversion. It has room for
    2^39 factors, each from the least denormal to 9e291. A factor that is 0, negative, infinite or NaN makes the log
    NaN for good, and so does a larger one if it overflows.
    """

    START: tuple[Value, Value] = (constant(2.0**_LIFT), bits(ROUNDER))

    @staticmethod
    def times(state: tuple[Value, Value], factor: Value) -> tuple[Value, Value]:
        mantissa, exponent = state
        product = mantissa * factor
        usable = 0 * product < product  # positive and finite, in one comparison
        gained = (bits(product) >> FRACTION_BITS) - (EXPONENT_BIAS + _LIFT)
        return from_bits((bits(product) & FRACTION) | bits(2.0**_LIFT)), select(usable, exponent + gained, _SPOILED)

    @staticmethod
    def log(state: tuple[Value, Value]) -> Value:
        mantissa, exponent = state
        return (from_bits(exponent) - ROUNDER) * math.log(2) + log1p_to_one(mantissa * 2.0**-_LIFT - 1)
