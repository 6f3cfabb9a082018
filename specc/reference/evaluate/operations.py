"""Elementwise functions, reductions and operations along an axis. NaN stands for a missing value."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from specc.arrays import Array
from specc.reference.families import special as sp


def _known(function: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, function(a, b))


def _branch(condition: Array, then: Array, otherwise: Array) -> Array:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, then, otherwise))


ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": _known(np.power),
    "neg": np.negative,
    "lt": _known(np.less),
    "le": _known(np.less_equal),
    "gt": _known(np.greater),
    "ge": _known(np.greater_equal),
    "eq": _known(np.equal),
    "ne": _known(np.not_equal),
    # One operand can settle these although the other is missing.
    "and": lambda a, b: np.where((a == 0) | (b == 0), 0.0, np.minimum(a, b)),
    "or": lambda a, b: np.where((a == 1) | (b == 1), 1.0, np.maximum(a, b)),
    "not": lambda a: 1 - a,
    "if": _branch,
    "missing": lambda x: np.isnan(x).astype(float),
    "finite": lambda x: np.isfinite(x).astype(float),
    "position": np.asarray,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "expm1": np.expm1,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "logistic": special.expit,
    "logit": special.logit,
    "softplus": lambda x: np.logaddexp(0, x),
    "Phi": special.ndtr,
    "probit": special.ndtri,
    "lgamma": special.gammaln,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "square": np.square,
    "atan": np.arctan,
    "erf": special.erf,
    "erfc": special.erfc,
    "log_Phi": special.log_ndtr,
    "logaddexp": np.logaddexp,
    "log1mexp": sp.log1mexp,
    "log_i0": lambda x: np.log(special.i0e(x)) + np.abs(x),
}


def reduce_groups(op: str, values: Array, groups: Array | None = None, levels: int = 1) -> Array:
    """Reduce the first axis to one entry a level. Rows whose group is missing belong to none."""
    if groups is None:
        counts = np.array([len(values)])
    else:
        order = np.argsort(groups, kind="stable")[: np.count_nonzero(~np.isnan(groups))]
        values, counts = values[order], np.bincount(groups[order].astype(np.intp), minlength=levels)
    result = np.full((levels, *values.shape[1:]), {"sum": 0.0, "logsumexp": -np.inf}.get(op, np.nan))
    if len(values):
        result[counts > 0] = _reduce_runs(op, values, counts[counts > 0])
    return result


def _reduce_runs(op: str, values: Array, counts: Array) -> Array:
    sizes = counts.reshape(-1, *(1,) * (values.ndim - 1))

    def fold(operator: np.ufunc, cells: Array) -> Array:
        if len(counts) == 1:
            return operator.reduce(cells, axis=0, keepdims=True)
        return operator.reduceat(cells, np.cumsum(counts) - counts, axis=0)

    match op:
        case "sum":
            return fold(np.add, values)
        case "mean":
            return fold(np.add, values) / sizes
        case "sd":
            deviations = values - np.repeat(fold(np.add, values) / sizes, counts, axis=0)
            return np.sqrt(fold(np.add, deviations**2) / (sizes - 1))
        case "logsumexp":
            top = np.nan_to_num(fold(np.maximum, values), posinf=0, neginf=0)
            return top + np.log(fold(np.add, np.exp(values - np.repeat(top, counts, axis=0))))
    return fold(np.minimum if op == "min" else np.maximum, values)


def log_softmax(x: Array, complement: bool = False) -> Array:
    """Along the last axis. The largest entry is set apart, so that a probability next to 1 stays exact."""
    x = sp.laid_out_for_reducing(x)
    largest = sp.laid_out_for_reducing(np.arange(x.shape[-1]) == x.argmax(-1)[..., None])
    shifted = x - x.max(-1, keepdims=True)
    others = sp.logsumexp(np.where(largest, -np.inf, shifted))[..., None]
    total = np.log1p(np.exp(others))
    return np.where(largest, others - total, sp.log1mexp(shifted - total)) if complement else shifted - total


def group_order(columns: list[Array], rows: int) -> tuple[Array, Array]:
    """The rows sorted by group, keeping file order within each, and each sorted row's position in its group."""
    order = np.lexsort(columns) if columns else np.arange(rows)
    opens = np.zeros(rows, dtype=bool)
    for column in columns:
        opens[1:] |= column[order[1:]] != column[order[:-1]]
    return order, np.arange(rows) - np.maximum.accumulate(np.where(opens, np.arange(rows), 0))
