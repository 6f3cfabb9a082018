"""x^y, with NumPy's special cases. The log of the base is a node of its own, so a base that is data costs no log."""

import math

from specc_native.machine.graph import ONE, Routine, Value, bits, equal, number_of, select, sqrt
from specc_native.maths.arithmetic import floor
from specc_native.maths.exponential import exp
from specc_native.maths.logarithm import log

_MOST_MULTIPLIED = 8


def _is_small_constant(y: Value) -> bool:
    exponent = number_of(y)
    return exponent is not None and abs(exponent) <= _MOST_MULTIPLIED and exponent % 0.5 == 0


def _multiplied(x: Value, exponent: float) -> Value:
    """For a whole exponent, or a half more."""
    if exponent < 0:
        return 1 / _multiplied(x, -exponent)
    if exponent % 1:
        return _multiplied(x, exponent - 0.5) * sqrt(x)
    if exponent == 0:
        return ONE
    root = _multiplied(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


@Routine
def _sign_of_power(x: Value, y: Value) -> Value:
    """1 or -1, or NaN for a fractional power of a negative number."""
    half = 0.5 * y
    of_whole = select(equal(floor(half), half), 1, select(bits(x) < 0, -1, 1))
    of_fraction = select(x < 0, select(x > -math.inf, math.nan, 1), 1)
    return select(equal(floor(y), y), of_whole, of_fraction)


def power(x: Value, y: Value) -> Value:
    if _is_small_constant(y):
        return _multiplied(x, number_of(y))
    base = number_of(x)
    size = exp(select(equal(y, 0), 0, select(equal(abs(x), 1), 0, y * log(abs(x)))))
    return size if base is not None and base > 0 else size * _sign_of_power(x, y)


def power_slopes(x: Value, y: Value) -> tuple[Value, Value]:
    one_less = _multiplied(x, number_of(y) - 1) if _is_small_constant(y) else power(x, y - 1)
    in_base = select(equal(y, 0), 0, y * one_less)
    in_exponent = select(equal(x, 0), 0, power(x, y) * log(abs(x)))
    return in_base, in_exponent
