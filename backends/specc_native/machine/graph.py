"""Pure arithmetic on lanes. Equal expressions are one object, so whatever is written twice is computed once.

A value has no width of its own: it has as many lanes as the widest register that it reads. The rules here keep every
bit but the sign of a zero, so code may rest on rounding, as in `(x + 2**52) - 2**52`. The one liberty is the
machine's: it may fuse a product with the sum that it goes into, unless the product is `rounded`.
"""

import operator
import struct
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import frexp, isfinite
from threading import Lock
from typing import Any, Literal
from weakref import WeakValueDictionary

Kind = Literal["real", "int", "flag", "pointer"]  # a double, 64 bits, a truth value, an address


def _operator(op: str, reflected: bool = False) -> Callable[["Value", "Operand"], "Value"]:
    return lambda own, other: apply(op, other, own) if reflected else apply(op, own, other)


class Value:
    """`==` is identity; `equal` compares numbers. `>>` shifts zeros in. `&`, `|`, `^` take integers or flags."""

    __slots__ = ("__weakref__", "args", "detail", "kind", "op")

    def __init__(self, op: str, args: tuple["Value", ...], kind: Kind, detail: Any) -> None:
        """A node that equals no other. `make` finds the one that there may be already."""
        self.op, self.args, self.kind = op, args, kind
        self.detail = detail  # a constant's number, a call's routine, or whatever tells one leaf from another

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", reflected=True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", reflected=True)
    __le__, __ge__ = _operator("le"), _operator("le", reflected=True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("shr")

    def __neg__(self) -> "Value":
        return apply("neg", self)

    def __invert__(self) -> "Value":
        return apply("not", self)

    def __abs__(self) -> "Value":
        return apply("abs", self)

    def __bool__(self) -> bool:
        raise TypeError("a lane's value is known only when the code runs; use `select`")


Operand = Value | float

_known: WeakValueDictionary[Hashable, Value] = WeakValueDictionary()
_making = Lock()  # twins from two threads would change the code, and with it the last digits of a seed's draws


def make(op: str, args: Sequence[Value] = (), kind: Kind = "real", detail: Hashable = None) -> Value:
    """A node as it is given. With an `op` that this file does not know, a later stage must replace it."""
    key = (op, kind, repr(detail) if op == "constant" else detail, *map(id, args))
    with _making:
        if (value := _known.get(key)) is None:
            value = _known[key] = Value(op, tuple(args), kind, detail)
    return value


def constant(number: float, kind: Kind = "real") -> Value:
    if kind == "int":
        return make("constant", (), kind, (int(number) + 2**63) % 2**64 - 2**63)
    return make("constant", (), kind, bool(number) if kind == "flag" else float(number))


TRUE, FALSE, ZERO, ONE = constant(True, "flag"), constant(False, "flag"), constant(0), constant(1)


def number_of(value: Value) -> Any:
    """None unless it is a constant."""
    return value.detail if value.op == "constant" else None


def as_value(operand: Operand, kind: Kind = "real") -> Value:
    return operand if isinstance(operand, Value) else constant(operand, kind)


_RESULTS: dict[str, Kind] = {
    **dict.fromkeys(["lt", "le", "eq", "ne"], "flag"),  # only `ne` holds for NaN
    "bits": "int",
    **dict.fromkeys(["from_bits", "to_real"], "real"),
}
_FOLDS: dict[str, Callable[..., Any]] = {
    **{op: getattr(operator, op) for op in ("add", "sub", "mul", "neg", "abs", "lt", "le", "eq", "ne", "xor")},
    **{"and": operator.and_, "or": operator.or_, "not": operator.not_, "shl": operator.lshift},
    "shr": lambda a, by: (a % 2**64) >> by,
    "bits": lambda x: struct.unpack("q", struct.pack("d", x))[0],
    "from_bits": lambda n: struct.unpack("d", struct.pack("q", n))[0],
    **dict.fromkeys(["to_real", "rounded"], float),
}
PRIMITIVES = frozenset({*_FOLDS, "div", "sqrt", "select"})


def apply(op: str, *operands: Operand) -> Value:
    """One of the `PRIMITIVES`. A plain number takes the kind of the value beside it."""
    if op == "select":
        return select(*operands)
    a, b = _alike(operands[0], operands[-1])
    args, result = (a, b)[: len(operands)], _RESULTS.get(op, a.kind)
    if a.op == b.op == "constant" and op in _FOLDS:
        return constant(_FOLDS[op](*map(number_of, args)), result)
    shorter = _shorter(op, a, b)
    return make(op, args, result) if shorter is None else shorter


def _alike(one: Operand, other: Operand) -> tuple[Value, Value]:
    a = as_value(one, other.kind if isinstance(other, Value) else "real")
    b = as_value(other, a.kind)
    if a.kind != b.kind:
        raise TypeError(f"a value of the kind '{a.kind}' meets one of the kind '{b.kind}'")
    return a, b


def _shorter(op: str, a: Value, b: Value) -> Value | None:
    """Signs move outwards, where they cancel or join a sum."""
    match op, number_of(a), number_of(b):
        case ("add" | "sub", _, 0) | ("mul" | "div", _, 1):
            return a
        case ("add", 0, _) | ("mul", 1, _):
            return b
        case ("sub", 0, _) | ("mul", -1, _):
            return -b
        case "mul" | "div", _, -1:
            return -a
        case "div", _, float(by) if isfinite(by) and abs(frexp(by)[0]) == 0.5 and isfinite(1 / by):
            return a * (1 / by)
        case "div", float(number), float(by) if by:
            return constant(number / by)
        case "rounded", _, _ if a.op not in ("mul", "neg"):
            return a
        case "neg" | "not", _, _ if a.op == op:
            return a.args[0]
        case "abs", _, _ if a.op in ("neg", "abs"):
            return abs(a.args[0])
        case "add" | "sub", _, _ if b.op == "neg":
            return a - b.args[0] if op == "add" else a + b.args[0]
        case "add", _, _ if a.op == "neg":
            return b - a.args[0]
        case "mul" | "div", _, _ if a.op == "neg":
            return -apply(op, a.args[0], b)
        case "mul" | "div", _, _ if b.op == "neg":
            return -apply(op, a, b.args[0])
        case "and" | "or", _, _ if a.kind == "flag":
            neutral, decisive = (TRUE, FALSE) if op == "and" else (FALSE, TRUE)
            if a is decisive or b is neutral or a is b:
                return a
            return b if b is decisive or a is neutral else None
    return None


def select(flag: Operand, then: Operand, otherwise: Operand) -> Value:
    """Both sides are computed. Whatever the other side holds, NaN included, is dropped."""
    test, (a, b) = _alike(flag, TRUE)[0], _alike(then, otherwise)
    if test.op == "not":
        return select(test.args[0], b, a)
    a = a.args[1] if a.op == "select" and a.args[0] is test else a
    b = b.args[2] if b.op == "select" and b.args[0] is test else b
    if a.op == "neg" and b is ZERO and test.op != "constant":
        return -select(test, a.args[0], b)
    if b.op == "neg" and a is ZERO and test.op != "constant":
        return -select(test, a, b.args[0])
    if test is TRUE or a is b:
        return a
    return b if test is FALSE else make("select", (test, a, b), a.kind)


def equal(a: Operand, b: Operand) -> Value:
    return apply("eq", a, b)


def unequal(a: Operand, b: Operand) -> Value:
    return apply("ne", a, b)


def lesser(a: Operand, b: Operand) -> Value:
    """One instruction. If either is NaN it gives `b`."""
    return select(apply("lt", a, b), a, b)


def greater(a: Operand, b: Operand) -> Value:
    """One instruction. If either is NaN it gives `b`."""
    return select(apply("lt", b, a), a, b)


def sqrt(x: Operand) -> Value:
    return apply("sqrt", x)


def bits(x: Operand) -> Value:
    return apply("bits", x)


def from_bits(n: Value) -> Value:
    return apply("from_bits", n)


def to_real(n: Value) -> Value:
    """Of an integer. AVX2 has no such instruction for vectors."""
    return apply("to_real", n)


def rounded(x: Value) -> Value:
    """The same number, which the machine will not fuse with the next operation."""
    return apply("rounded", x)


@dataclass(frozen=True, eq=False)
class Routine:
    """A long formula of reals. A busy loop has it `inlined`; elsewhere it is called, which compiles much sooner."""

    formula: Callable[..., Value]

    @property
    def name(self) -> str:
        return self.formula.__name__.strip("_")

    def __call__(self, *operands: Operand) -> Value:
        return make("call", [as_value(each) for each in operands], "real", self)


def in_order(roots: Iterable[Value], known: Callable[[Value], bool] = lambda _: False) -> list[Value]:
    """Each node after all that it reads, less those that are `known` and what only they read."""
    order: list[Value] = []
    seen: set[Value] = set()
    path: list[Value] = []
    waiting = [iter(roots)]  # the roots, and the operands of each node on the path: a long sum is too deep to recurse
    while waiting:
        for value in waiting[-1]:
            if value not in seen and not known(value):
                seen.add(value)
                path.append(value)
                waiting.append(iter(value.args))
                break
        else:
            waiting.pop()
            if path:
                order.append(path.pop())
    return order


def with_args(value: Value, args: Sequence[Value]) -> Value:
    if all(map(operator.is_, args, value.args)):
        return value
    return apply(value.op, *args) if value.op in PRIMITIVES else make(value.op, args, value.kind, value.detail)


Rule = Callable[[Value, list[Value]], Value]  # from a node and its rewritten operands


def rewriter(rule: Rule) -> Callable[[Value], Value]:
    """A function that rewrites a graph from its leaves up, and visits each node once over all its calls."""
    done: dict[Value, Value] = {}

    def rewrite(root: Value) -> Value:
        for value in in_order([root], done.__contains__):
            done[value] = rule(value, [done[arg] for arg in value.args])
        return done[root]

    return rewrite


def inlined(root: Value) -> Value:
    def rule(value: Value, args: list[Value]) -> Value:
        return rewrite(value.detail.formula(*args)) if value.op == "call" else with_args(value, args)

    rewrite = rewriter(rule)
    return rewrite(root)
