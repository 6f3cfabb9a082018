"""log(p) and log(1 - p), worked out from how `p` was built, so that they stay exact where `p` rounds to 0 or 1."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from specc.ir import bare
from specc.ir import expr as e
from specc.reference.evaluate.named import Named, combine
from specc.reference.evaluate.operations import log_softmax
from specc.reference.families import special as sp

if TYPE_CHECKING:
    from specc.reference.evaluate.evaluator import Evaluator

_LOG_CDFS = {"logistic": special.log_expit, "Phi": special.log_ndtr}


def saturates(expr: e.Expr) -> bool:
    """Whether this node can round to 0 or 1 while its logarithm is still known."""
    return isinstance(expr, e.Call | e.Along) and expr.op in ("exp", "softmax", *_LOG_CDFS)


def exact_log(evaluator: Evaluator, expr: e.Expr, complement: bool) -> Named | None:
    """None if the form of `expr` does not help; NaN in cells where it does not, as in a product of negatives."""
    value, log = evaluator.value, evaluator.log
    match expr:
        case e.Ref(name) if name in evaluator.model.definitions and name not in evaluator.given:
            return log(evaluator.model.definitions[name].value, complement)
        case e.Take() | e.Expand() | e.Stack() | e.Lag() | e.Call("if"):
            return evaluator.route(expr, lambda source, part: source.log(part, complement))
        case e.Call(op, (x,)) if op in _LOG_CDFS:
            return value(x).map(lambda x: _LOG_CDFS[op](-x if complement else x))
        case e.Call("sub", (one, p)) if isinstance(number := bare(one), e.Const) and number.value == 1:
            return log(p, not complement)
        case e.Along("softmax", (x,), dim):
            return evaluator.along(lambda x: log_softmax(x, complement), value(x), (dim,))
        case e.Call("mul", (a, b)) if complement:
            # 1 - ab = (1 - a) + a (1 - b), which is the better form only where the product is large.
            def rest(product: np.ndarray, a: np.ndarray, not_a: np.ndarray, not_b: np.ndarray) -> np.ndarray:
                return np.where(product < -1, sp.log1mexp(product), np.logaddexp(not_a, a + not_b))

            return combine(rest, log(expr), log(a), log(a, True), log(b, True))
        case _ if complement:
            return log(expr).map(sp.log1mexp)
        case e.Call("exp", (x,)):
            return value(x)
        case e.Call("mul" | "div" | "add" as op, (a, b)):
            return combine({"mul": np.add, "div": np.subtract, "add": np.logaddexp}[op], log(a), log(b))
        case e.Call("pow", (a, b)):
            return combine(np.multiply, log(a), value(b))
        case e.Reduce("sum", x):
            return evaluator.reduce(expr, "logsumexp", log(x))
    return None
