"""The functions that are not elementwise: reductions, `match`, `lag`, densities as values."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from specc import limits
from specc.frontend.modifiers import require_cdf
from specc.frontend.outcomes import encoded, site_of
from specc.frontend.phrases import Arguments, Phrase, alike, distinct_labels, group_column
from specc.ir import LabelUse
from specc.ir import expr as e
from specc.syntax import TOO_DEEP


class Builtin(NamedTuple):
    usage: str
    help: str
    build: Callable[[Arguments], e.Expr]


def _running_along(phrase: Phrase, value: e.Expr, dim: str) -> e.Expr:
    """A plain number repeats, so that `sum(1, trial)` counts. Anything else that lacks `dim` is a slip."""
    if dim not in value.dims and (value.dims or value.stage is e.Stage.PARAMETER):
        has = f"it has [{', '.join(value.dims)}]" if value.dims else "it is a single value"
        raise phrase.error(f"'{phrase.text}' does not vary along '{dim}'; {has}.")
    return e.expand(value, [dim])


def _reduce(op: Any, arguments: Arguments) -> e.Expr:
    if op in ("min", "max") and len(arguments.positional) == 2:
        other = arguments.positional[1]
        if not other.scope.is_dim(other.name or ""):
            raise other.error(f"{op}(x, d) reduces the dimension d. To compare two values, use {op}imum(a, b).")
    bound = arguments.bind(["x", "d"], by_name=["group"])
    dim = bound["d"].dimension()
    group = group_column(bound.get("group"), dim)
    phrase = bound["x"]
    if group is None and phrase.context.bound:
        phrase = Phrase(phrase.node, replace(phrase.context, rows=(*phrase.context.rows, dim)))
    value = phrase.value if op == "unique" else phrase.number()
    if group is not None and group.type.dim != dim:
        value = e.take(value, {group.type.dim or "": group})  # each level's result reads that level's cell
    return e.Reduce(op, _running_along(phrase, value, dim), dim, group)


def _along(op: Any, arguments: Arguments) -> e.Expr:
    bound = arguments.bind(["x", "d"])
    dim = bound["d"].dimension()
    return e.Along(op, (_running_along(bound["x"], bound["x"].number(), dim),), dim)


def _factor(phrase: Phrase, callee: str) -> tuple[e.Expr, str]:
    if not phrase.value.type.dim:
        raise phrase.error(f"{callee}() takes a factor or a dimension, but '{phrase.text}' is a number.")
    return phrase.value, phrase.value.type.dim


def _match(arguments: Arguments) -> e.Expr:
    owner, scope = arguments.owner, arguments.owner.scope
    subject, dim = _factor(arguments.bind(["f"], pairs=True)["f"], "match")
    if not arguments.pairs:
        raise owner.error('match() needs a value for each label: match(f, "a": 1, "b": -1).')
    labels = distinct_labels(label for label, _ in arguments.pairs)
    positions = [label.pointing_into(dim) for label, _ in arguments.pairs]
    items = alike([item for _, item in arguments.pairs])
    known = scope.labels(dim)
    for lacking in e.without(known or (), labels):
        raise owner.error(f"match() must give every label of '{dim}' a value, but '{lacking}' has none.")
    if not known and not owner.context.filtering:
        scope.label_uses.append(LabelUse(dim, labels, owner.span, complete=True))
    if known and isinstance(subject, e.Position) and not any(subject.dim in item.dims for item in items):
        by_label = dict(zip(labels, items, strict=True))
        return e.Stack(subject.dim, tuple(by_label[label] for label in known))
    if len(items) > limits.NESTING:
        raise owner.error(TOO_DEEP)
    chain = items[-1]
    for position, item in zip(positions[-2::-1], items[-2::-1], strict=True):
        chain = e.call("if", e.call("eq", subject, position), item, chain)
    return e.expand(chain, subject.dims)


def _index(arguments: Arguments) -> e.Expr:
    return e.call("position", _factor(arguments.bind(["f"])["f"], "index")[0]) + 1


def _value(arguments: Arguments) -> e.Expr:
    phrase = arguments.bind(["f"])["f"]
    subject, dim = _factor(phrase, "value")
    for label in (phrase.scope.labels(dim) or ())[:1000]:
        try:
            float(label)
        except ValueError:
            raise phrase.error(f"value() needs labels that are numbers, but '{dim}' has '{label}'.") from None
    return e.take(e.LabelValues(dim), {dim: subject})


def _size(arguments: Arguments) -> e.Expr:
    return e.Size(e.base(arguments.bind(["d"])["d"].dimension()))


def _lag(arguments: Arguments) -> e.Expr:
    bound = arguments.bind(["x", "d", "n"], optional=["n"], by_name=["group"])
    dim = bound["d"].dimension()
    steps = bound["n"].data("the number of rows to look back", bound["n"].number()) if "n" in bound else e.Const(1)
    if isinstance(steps, e.Const) and not (steps.value >= 0 and steps.value.is_integer()):
        raise bound["n"].error("lag() looks back a whole number of rows, zero or more.")
    return e.Lag(_running_along(bound["x"], bound["x"].value, dim), dim, steps, group_column(bound.get("group"), dim))


def _missing(arguments: Arguments) -> e.Expr:
    phrase = arguments.bind(["x"])["x"]
    return e.expand(phrase.scope.missing(phrase.value), phrase.value.dims)


def _log_density(kind: Any, arguments: Arguments) -> e.Expr:
    bound = arguments.bind(["D", "x", "response"], optional=["response"])
    values = [bound[name] for name in ("x", "response") if name in bound]
    dist = bound["D"].distribution(replace(site_of(values), closed=False))
    if dist.family == "Density":
        raise bound["D"].error("Density() is only for 'observe'. Use its argument directly.")
    if kind != "pdf":
        require_cdf(dist, bound["D"], f"has no log{kind}")
    return e.LogDensity(kind, dist, encoded(values, dist, bound["D"]))


_REDUCTIONS = {
    "sum": "the total",
    "mean": "the mean",
    "sd": "the standard deviation (with n - 1)",
    "min": "the smallest value",
    "max": "the largest value",
    "logsumexp": "log(sum(exp(x))), without overflow,",
    "unique": "the one value that x has",
}

BUILTINS = {
    **{
        op: Builtin("x, d, group=", f"{help} along d; with group=, for each level", partial(_reduce, op))
        for op, help in _REDUCTIONS.items()
    },
    "softmax": Builtin("x, d", "exp(x), scaled to sum to 1 along d", partial(_along, "softmax")),
    "cumsum": Builtin("x, d", "the running total along d", partial(_along, "cumsum")),
    "match": Builtin("f, label: value, …", "one value for each label of a factor or dimension", _match),
    "index": Builtin("f", "a label's position, counted from 1", _index),
    "value": Builtin("f", "a label read as a number", _value),
    "size": Builtin("d", "the number of labels of a dimension", _size),
    "lag": Builtin("x, d, n, group=", "x from n rows earlier, or missing if there is no such row", _lag),
    "missing": Builtin("x", "whether x is missing", _missing),
    "logpdf": Builtin("D, x", "the log density of the distribution D at x", partial(_log_density, "pdf")),
    "logcdf": Builtin("D, x", "log P(Y ≤ x) for Y from the distribution D", partial(_log_density, "cdf")),
    "logccdf": Builtin("D, x", "log P(Y > x) for Y from the distribution D", partial(_log_density, "ccdf")),
}
