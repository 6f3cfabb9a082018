"""lgamma and its slope: a rational function up to 8, Stirling's series beyond, and reflection below 0."""

import math

from specc_native.machine.graph import Routine, Value, equal, lesser, select
from specc_native.maths.arithmetic import ALL_WHOLE, polynomial, rational
from specc_native.maths.coefficients import DIGAMMA_FAR, DIGAMMA_NEAR, DIGAMMA_ROOT, LGAMMA_FAR, LGAMMA_NEAR
from specc_native.maths.logarithm import log
from specc_native.maths.trigonometry import sin_over_angle

_FAR = 8


def _past_whole(a: Value) -> Value:
    """a >= 0 less the nearest whole number."""
    a = lesser(ALL_WHOLE, a)
    return a - ((a + ALL_WHOLE) - ALL_WHOLE)


def _sine(f: Value) -> Value:
    """sin(pi f) / pi, for |f| <= 1/2."""
    return f * sin_over_angle(math.pi * f)


@Routine
def lgamma(x: Value) -> Value:
    a = abs(x)
    inverse = 1 / a
    t = select(a < 1, a, a - 1)
    near = t * (t - 1) * rational(t, LGAMMA_NEAR) - select(a < 1, log(a), 0)
    series = (math.log(2 * math.pi) - 1) / 2 + inverse * polynomial(inverse * inverse, LGAMMA_FAR)
    of_size = select(a < _FAR, near, (a - 0.5) * (log(a) - 1) + series)

    sine = abs(_sine(_past_whole(a)))
    reflected = select(equal(sine, 0), math.inf, -log(sine) - (log(a) + of_size))
    return select(x < 0, reflected, of_size)


@Routine
def digamma(x: Value) -> Value:
    a = abs(x)
    inverse = 1 / a
    near = ((a - DIGAMMA_ROOT[0]) - DIGAMMA_ROOT[1]) * rational(a, DIGAMMA_NEAR) * inverse
    far = log(a) - inverse * (0.5 + inverse * polynomial(inverse * inverse, DIGAMMA_FAR))
    of_size = select(a < _FAR, near, far)

    f = _past_whole(a)
    cotangent = math.pi * _sine(0.5 - abs(f)) / _sine(f)  # pi cot(pi a)
    return select(x < 0, (of_size + inverse) + cotangent, of_size)
