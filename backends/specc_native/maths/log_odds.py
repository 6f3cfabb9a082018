"""Log odds, and sums and differences of numbers that are kept as logs."""

from specc_native.machine.graph import ZERO, Value, equal, greater, select
from specc_native.maths.exponential import decay, exp, expm1
from specc_native.maths.logarithm import log1p_to_one, log_plus, lost_beside_one


def _lesser_odds(x: Value) -> Value:
    """The one exp that the logistic, softplus and their slopes need, for x and for -x."""
    return decay(abs(x))


def _greater_share(x: Value) -> Value:
    return 1 / (1 + _lesser_odds(x))


def logistic(x: Value) -> Value:
    return select(x < 0, _lesser_odds(x) * _greater_share(x), _greater_share(x))


def logistic_slope(x: Value) -> Value:
    return _lesser_odds(x) * _greater_share(x) * _greater_share(x)


def logit(p: Value) -> Value:
    """Near 1/2 the odds are taken as 1 + excess, to keep the digits of a small result."""
    low = p < 0.25
    ratio = select(low, p, 2 * p - 1) / (1 - p)
    return log_plus(select(low, ratio, 1 + ratio), select(low, 0, lost_beside_one(ratio)))


def softplus(x: Value) -> Value:
    return greater(x, 0) + log1p_to_one(_lesser_odds(x))


def softplus_as_log(x: Value) -> tuple[Value, Value]:
    return greater(x, 0), 1 + _lesser_odds(x)


def _gap(a: Value, b: Value) -> Value:
    return select(equal(a, b), 0, a - b)  # two like infinities are 0 apart


def logaddexp(a: Value, b: Value) -> Value:
    return greater(a, b) + log1p_to_one(_lesser_odds(_gap(a, b)))


def logaddexp_slopes(a: Value, b: Value) -> tuple[Value, Value]:
    gap = _gap(a, b)
    larger = _greater_share(gap)
    smaller = _lesser_odds(gap) * larger
    return select(gap < 0, smaller, larger), select(gap < 0, larger, smaller)


def logaddexp_as_log(a: Value, b: Value) -> tuple[Value, Value]:
    return greater(a, b), 1 + _lesser_odds(_gap(a, b))


def log1mexp(x: Value) -> Value:
    rest = -expm1(x)
    return log_plus(rest, select(rest > 0.5, ((1 - rest) - exp(x)) * (1 / abs(rest)), 0))


def log1mexp_slope(x: Value) -> Value:
    return -exp(x) * (1 / abs(expm1(x)))  # `abs` makes it -inf at either zero


def log1mexp_as_log(x: Value) -> tuple[Value, Value]:
    return ZERO, -expm1(x)
