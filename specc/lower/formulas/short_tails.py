"""The tails of a count at a point near an end of its support, as short sums in place of a quadrature.

Before: log P(Y > 0) for a NegativeBinomial, from 256 nodes        After: `log1mexp(log P(Y = 0))`

The tail towards that end has a few terms. The other is what they leave of 1, unless so little is left that the
difference would lose digits. Then its terms fall off quickly, and are summed too.
"""

from collections.abc import Callable
from math import floor, inf
from typing import NamedTuple

from specc.ir import bare, constant, reduce_all, simplify
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower.draft import Draft
from specc.lower.formulas.tails import Tails
from specc.lower.formulas.tools import FormulaTools

_FARTHEST = 12  # counts from the end
_LEAST_LEFT = 1e-3  # of P(Y > 0), for a difference that loses three digits at most
# Where less is left, so many terms for each count from the end give 13 digits. The slowest case is a NegativeBinomial
# of a tiny shape, whose terms are q ^ j / j.
_TERMS_EACH = 6
_HUGE = 1e300
_UNDERFLOW = -1e-200  # past this log P(Y = 0), all that is left is P(Y = 1)


class _Counts(NamedTuple):
    """A family, counted from one end."""

    log_none: e.Expr  # log P(Y = 0), with all its digits even where it is near 0
    log_ratio: Callable[[e.Expr], e.Expr]  # from j to log P(Y = j + 1) / P(Y = j), without the next part
    log_odds: e.Expr  # what all those ratios share
    top: e.Expr | None = None


def short_tails(c: FormulaTools, dist: e.Dist, y: e.Expr, args: tuple[e.Expr, ...]) -> Tails | None:
    """For a whole y. None unless the spec itself puts it near an end. In cells where it is outside, they are finite."""
    if dist.family not in _FAMILIES:
        return None
    base, slope, offset = _affine(c.draft, y)
    if c.draft.readable and ((slope, offset) != (0, 0) or dist.family == "BetaBinomial"):  # only a sum of one term
        return None
    if slope == 0 and 0 <= offset <= _FARTHEST:
        return _tails(c, _FAMILIES[dist.family](c, int(offset), False, *args), int(offset))
    if dist.traits.support[1] != "n":
        return None
    top_base, top_slope, top_offset = _affine(c.draft, dist.arguments["n"])
    last = top_offset - offset - 1  # Y > y means n - Y ≤ last
    if (base, slope) == (top_base, top_slope) and 0 <= last <= _FARTHEST:
        return _tails(c, _FAMILIES[dist.family](c, int(last), True, *args), int(last))[::-1]
    return None


def _tails(c: FormulaTools, counts: _Counts, last: int) -> Tails:
    log_none = c.name("log_none", counts.log_none)
    log_one = log_none + counts.log_ratio(e.Const(0)) + counts.log_odds
    left = m.log1mexp(m.minimum(log_none, _UNDERFLOW))
    log_some = c.name("log_some", m.where(log_none < _UNDERFLOW, left, log_one))
    if last == 0:
        return log_none, log_some
    log_few = c.name("log_few", log_none + _log_sum(c, counts, 1, last))
    log_series = c.name("log_series", log_none + _log_sum(c, counts, last + 1, last + _TERMS_EACH * last + 2))
    log_share, most = c.name("log_share", log_few - log_some), m.log1p(-_LEAST_LEFT)
    log_rest = c.name("log_rest", log_some + m.log1mexp(m.minimum(log_share, most)))
    return m.logaddexp(log_none, log_few), m.where(log_share < most, log_rest, log_series)


def _log_sum(c: FormulaTools, counts: _Counts, first: int, last: int) -> e.Expr:
    """log P(first ≤ Y ≤ last) / P(Y = 0)."""
    if last == 1:
        return counts.log_ratio(e.Const(0)) + counts.log_odds
    dim = c.draft.new_dim("count", last, e.Const(last))
    count = m.position(dim) + 1
    summed = count >= first if counts.top is None else (count >= first) & (count <= counts.top)
    before = count - 1 if counts.top is None else m.minimum(count, counts.top) - 1
    log_ratios = c.name("log_ratios", e.Along("cumsum", (counts.log_ratio(before),), dim))
    # The first term stays finite even for a mean of 0, because a sum of nothing but -inf has no gradient.
    later = (count - first) * m.maximum(counts.log_odds, -_HUGE)
    return first * counts.log_odds + e.Reduce("logsumexp", log_ratios + later + m.log_indicator(summed), dim)


def _poisson(c: FormulaTools, last: int, from_top: bool, rate: e.Expr) -> _Counts:
    return _Counts(-rate, lambda j: -m.log(j + 1), c.name("log_rate", c.logs.log(rate)))


def _negative_binomial(c: FormulaTools, last: int, from_top: bool, mean: e.Expr, shape: e.Expr) -> _Counts:
    log_odds = c.name("log_odds", c.logs.log(mean) - m.log(shape))
    log_q = c.name("log_q", m.log_logistic(log_odds))
    return _Counts(-shape * m.softplus(log_odds), lambda j: m.log((shape + j) / (j + 1)), log_q)


def _binomial(c: FormulaTools, last: int, from_top: bool, n: e.Expr, p: e.Expr) -> _Counts:
    n, logs = m.maximum(n, last + 1), (c.name("log_p", c.logs.log(p)), c.name("log1m_p", c.logs.log1m(p)))
    log_p, log_q = logs[::-1] if from_top else logs
    log_odds = c.name("log_odds", m.minimum(log_p - log_q, _HUGE))  # a sure success must not give inf - inf
    return _Counts(n * log_q, lambda j: m.log((n - j) / (j + 1)), log_odds, n)


def _beta_binomial(c: FormulaTools, last: int, from_top: bool, n: e.Expr, a: e.Expr, b: e.Expr) -> _Counts:
    n, (a, b) = m.maximum(n, last + 1), (b, a) if from_top else (a, b)
    # A product over the trials, because a difference of log gammas would lose a small 1 - P(Y = 0).
    trial = c.draft.new_dim("trial", 20, reduce_all("max", n))
    log_none = -e.total((m.position(trial) < n) * m.log1p(a / (b + m.position(trial))), [trial])
    return _Counts(log_none, lambda j: m.log((n - j) / (j + 1) * (a + j) / (b + (n - j - 1))), e.Const(0), n)


_FAMILIES: dict[str, Callable[..., _Counts]] = {
    "Poisson": _poisson,
    "NegativeBinomial": _negative_binomial,
    "Binomial": _binomial,
    "BetaBinomial": _beta_binomial,
}


def _affine(draft: Draft, expr: e.Expr) -> tuple[e.Expr | None, int, float]:
    """As `slope * base + offset`, so that `floor(n - 1)` is seen to lie one below `n`."""
    expr = bare(simplify(draft.behind(bare(expr))))
    if (number := constant(expr)) is not None:
        return None, 0, number
    match expr:
        case e.Take(value):
            base, slope, offset = _affine(draft, value)
            return base and simplify(e.take(base, expr.mapping)), slope, offset
        case e.Call("neg", (inner,)):
            base, slope, offset = _affine(draft, inner)
            return base, -slope, -offset
        case e.Call("add" | "sub" as op, (inner, added)) if (number := constant(added)) is not None:
            base, slope, offset = _affine(draft, inner)
            return base, slope, offset + (number if op == "add" else -number)
        case e.Call("floor", (inner,)):  # the base matters only if it is a number of trials, which is whole
            base, slope, offset = _affine(draft, inner)
            return base, slope, floor(offset) if abs(offset) < inf else offset
    return expr, 1, 0
