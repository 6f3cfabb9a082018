"""A softmax over two options is the logistic of their difference. The density is unchanged.

Before: `choice ~ Categorical(softmax(beta * Q, arm))`
After: `second ~ Bernoulli(logistic(beta * (Q["second"] - Q["first"])))`
"""

from dataclasses import replace

from specc.ir import expr as e
from specc.ir import simplify
from specc.lower import Draft, at


def contrast_two_options(draft: Draft) -> None:
    for term in draft.each_term():
        match term.value:
            case e.LogDensity("pdf", e.Dist("Categorical", (p,), str(dim)), (y,)) if y.stage is not e.Stage.PARAMETER:
                softmax, two = draft.behind(p), len(draft.dims[e.base(dim)].labels or ()) == 2
                if two and isinstance(softmax, e.Along) and (softmax.op, softmax.dim) == ("softmax", dim):
                    term = replace(term, value=_contrasted(draft, softmax.args[0], dim, y) or term.value)
        draft.terms.append(term)


def _contrasted(draft: Draft, score: e.Expr, dim: str, choice: e.Expr) -> e.Expr | None:
    if draft.spells_infinity(score):
        draft.note("two options", False, f"a score along {dim} may be infinite, which log odds must not be")
        return None
    draft.note("two options", True, f"the softmax over {dim} is a logistic of one difference")
    second = e.Dist("Bernoulli", (e.call("logistic", _difference(draft, score, dim)),))
    return simplify(e.LogDensity("pdf", second, (e.call("position", choice),)))


def _difference(draft: Draft, score: e.Expr, dim: str) -> e.Expr:
    match draft.behind(score):
        case e.Call("mul", (a, b)) if dim not in a.dims:
            return a * _difference(draft, b, dim)
        case e.Call("mul" | "div" as op, (a, b)) if dim not in b.dims:
            return e.call(op, _difference(draft, a, dim), b)
    first, second = (at(draft, score, {dim: e.Const(place, e.factor(dim))}, f"{dim}_{place + 1}") for place in (0, 1))
    return second - first
