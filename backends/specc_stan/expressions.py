"""Expressions that fit in one Stan expression: a scalar, or a vector along one dimension, the axis.

`at` gives the index text of every other dimension: a loop's counter or a number.
"""

from math import inf, isnan, pi

from specc.codegen import ATOM, Code
from specc.ir import OPERATORS
from specc.ir import expr as e
from specc_stan.layout import Layout

At = dict[str, str]

CHOICE, OR, AND, COMPARE, SUM, PRODUCT, SIGN = range(7)
_LEVELS = {"or": OR, "and": AND, "add": SUM, "sub": SUM, "mul": PRODUCT, "div": PRODUCT}
RENAMED = {"logistic": "inv_logit", "softplus": "log1p_exp", "probit": "inv_Phi", "log1mexp": "log1m_exp"}
RENAMED |= {"minimum": "fmin", "maximum": "fmax", "logaddexp": "log_sum_exp", "logsumexp": "log_sum_exp"}
_LARGEST_INT = 10**9


def literal(value: float, real: bool = False) -> Code:
    if isnan(value) or abs(value) == inf:
        return Code("not_a_number()" if isnan(value) else f"{'positive' if value > 0 else 'negative'}_infinity()")
    text = "pi()" if abs(value) == pi else repr(abs(value))
    text = text if real or abs(value) >= _LARGEST_INT else text.removesuffix(".0")
    return Code(f"-{text}", SIGN) if value < 0 else Code(text)


def is_scalar_only(expr: e.Call) -> bool:
    return expr.op in ("if", "sign") or expr.type == e.BOOL


class Expressions:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.names = layout, layout.names
        self.flat_indices: dict[tuple[e.Expr, str], e.Ref] = {}
        self.sorted_groups: dict[e.Ref, tuple[str, str]] = {}

    def places(self, expr: e.Ref | e.Take) -> tuple[e.Ref, dict[str, e.Expr]]:
        """A named value and the index of each of its axes, in storage order."""
        ref, mapping = (expr, {}) if isinstance(expr, e.Ref) else (expr.value, expr.mapping)
        assert isinstance(ref, e.Ref)
        return ref, {dim: mapping.get(dim, e.Position(dim)) for dim in self.layout.storage(ref).axes}

    def index(self, index: e.Expr, at: At, axis: str | None) -> str:
        match index:
            case e.Position(dim):
                return ":" if dim == axis else at[dim]
            case e.Const(value):
                return str(int(value) + 1)
            case e.Expand(value):
                return self.index(value, at, axis)
        return self.code(index, at, axis).text

    def cells(self, expr: e.Ref | e.Take, at: At, axis: str | None) -> tuple[str, str]:
        """The subscripted name, and what Stan makes of it: a scalar, vector, row or array."""
        ref, places = self.places(expr)
        storage = self.layout.storage(ref)
        moving = [dim for dim, index in places.items() if axis in index.dims]
        kind = "scalar" if not moving else "array" if moving[0] in storage.outer else "vector"
        kind = "row" if moving and moving == list(storage.inner[1:]) else kind
        return self.subscripted(ref, [self.index(index, at, axis) for index in places.values()]), kind

    def subscripted(self, ref: e.Ref, indices: list[str]) -> str:
        while indices and indices[-1] == ":":
            indices = indices[:-1]
        return self.names.of(ref) + (f"[{', '.join(indices)}]" if indices else "")

    def _read(self, expr: e.Ref | e.Take, at: At, axis: str | None) -> Code:
        ref, places = self.places(expr)
        if axis and sum(axis in index.dims for index in places.values()) == 2:
            *outer, row, column = places.values()
            matrix = self.subscripted(ref, [self.index(index, at, axis) for index in outer])
            if row == column == e.Position(axis):
                return Code(f"diagonal({matrix})")
            return Code(f"to_vector({matrix})[{self.index(self.flat_indices[expr, axis], at, axis)}]")
        text, kind = self.cells(expr, at, axis)
        if kind == "array" and ref.name not in self.layout.integers:
            return Code(f"to_vector({text})")
        return Code(f"{text}'" if kind == "row" else text)

    def matrix_axes(self, expr: e.Expr) -> e.Dims:
        """The dimensions along which `expr` is a stored matrix, perhaps renamed; () if it is not one."""
        if not (isinstance(expr, e.Ref) or (isinstance(expr, e.Take) and isinstance(expr.value, e.Ref))):
            return ()
        ref, places = self.places(expr)
        inner = [places[dim] for dim in self.layout.storage(ref).inner]
        axes = tuple(index.dim for index in inner if isinstance(index, e.Position))
        uses = [dim for index in places.values() for dim in index.dims]
        return axes if len(axes) == 2 and all(uses.count(dim) == 1 for dim in axes) else ()

    def matrix(self, expr: e.Expr, at: At, rows: str) -> str:
        assert isinstance(expr, e.Ref | e.Take)
        ref, places = self.places(expr)
        text = self.subscripted(ref, [self.index(index, at, None) for index in list(places.values())[:-2]])
        return text if self.matrix_axes(expr)[0] == rows else f"{text}'"

    def product_parts(self, expr: e.Expr, axis: str | None) -> tuple[e.Expr, e.Expr] | None:
        """The matrix and the vector, if `expr` is their product."""
        match expr:
            case e.Reduce("sum", e.Call("mul", (left, right)), dim, None):
                for matrix, vector in ((left, right), (right, left)):
                    if set(self.matrix_axes(matrix)) == {axis, dim} and axis not in vector.dims and dim in vector.dims:
                        return matrix, vector
        return None

    def fits(self, expr: e.Expr, axis: str | None) -> bool:
        """Whether this node can stand in an expression, once its operands are in place."""
        along = axis in expr.dims
        match expr:
            case e.Call("if", (condition, *sides)):
                return axis not in condition.dims and all(self.needs_nothing(side, axis) for side in sides)
            case e.Call():
                return not (along and is_scalar_only(expr))
            case e.Take(e.Ref()):
                ref, places = self.places(expr)
                moving = tuple(dim for dim, index in places.items() if axis in index.dims)
                return len(moving) < 2 or moving == self.layout.storage(ref).inner
            case e.Reduce(group=None):
                return not along or self.product_parts(expr, axis) is not None
            case e.Along(op, _, dim):
                return op != "cholesky" and dim == axis
            case e.Stack(dim):
                return dim == axis
        return not isinstance(expr, e.Reduce)

    def needs_nothing(self, expr: e.Expr, axis: str | None) -> bool:
        """Whether all of it can stand in an expression, with no local variable."""
        if not self.fits(expr, axis) or isinstance(expr, e.Along):
            return False
        match expr:
            case e.Take(e.Ref()):
                return sum(axis in index.dims for index in self.places(expr)[1].values()) < 2
            case e.Take():
                return False
            case e.Reduce(_, value, dim):
                parts = self.product_parts(expr, axis)
                return self.needs_nothing(parts[1] if parts else value, dim)
        inner = None if isinstance(expr, e.Stack) else axis
        return all(self.needs_nothing(child, inner) for child in expr.children)

    def is_integer(self, expr: e.Expr, axis: str | None = None) -> bool:
        """Whether Stan would type it `int`, and so divide it without remainder or overflow it."""
        match expr:
            case e.Const(value):
                return abs(value) < _LARGEST_INT and value == int(value)
            case e.Call("add" | "sub" | "neg" | "abs" | "position", args) | e.Call("if", (_, *args)):
                return all(self.is_integer(arg, axis) for arg in args)
            case e.Expand(value):
                return self.is_integer(value, axis)
        return isinstance(expr, e.Size) or (isinstance(expr, e.Call) and is_scalar_only(expr))

    def vector(self, expr: e.Expr, at: At, axis: str | None) -> Code:
        """A vector along the axis, even if `expr` does not vary along it."""
        code = self.code(expr, at, axis)
        if axis is None or axis in expr.dims:
            return code
        return Code(f"rep_vector({code.text}, {self.names.size(axis)})")

    def test(self, expr: e.Expr, at: At) -> Code:
        code = self.code(expr, at, None)
        whole = expr.name in self.layout.integers if isinstance(expr, e.Ref) else self.is_integer(expr)
        return code if whole else Code(f"{code.at(SUM)} != 0", COMPARE)

    def code(self, expr: e.Expr, at: At, axis: str | None) -> Code:
        match expr:
            case e.Const(value):
                return literal(value)
            case e.Size(dim):
                return Code(self.names.size(dim))
            case e.Ref() | e.Take():
                return self._read(expr, at, axis)
            case e.Expand(value, along):
                return self.vector(value, at, axis) if axis in along else self.code(value, at, axis)
            case e.Stack(_, items):
                return Code(f"[{', '.join(self.code(item, at, None).text for item in items)}]'")
            case e.Reduce(_, _, dim) if parts := self.product_parts(expr, axis):
                assert axis
                return Code(f"{self.matrix(parts[0], at, axis)} * {self.code(parts[1], at, dim).at(ATOM)}", PRODUCT)
            case e.Reduce("sum", e.Call("mul", (left, right)), dim) if dim in left.dims and dim in right.dims:
                return Code(f"dot_product({self.code(left, at, dim).text}, {self.code(right, at, dim).text})")
            case e.Reduce("sum", e.Call("square", (value,)), dim):
                return Code(f"dot_self({self.vector(value, at, dim).text})")
            case e.Reduce(op, value, dim):
                return Code(f"{RENAMED.get(op, op)}({self.vector(value, at, dim).text})")
            case e.Along("cumsum", (value,), dim):
                return Code(f"cumulative_sum({self.vector(value, at, dim).text})")
            case e.Along("solve_lower", (factor, value), dim):
                return Code(f"mdivide_left_tri_low({self.matrix(factor, at, dim)}, {self.vector(value, at, dim).text})")
            case e.Call():
                return self._call(expr, at, axis)
        raise TypeError(f"{type(expr).__name__} should have been lowered")

    def _call(self, expr: e.Call, at: At, axis: str | None) -> Code:
        op, args = expr.op, expr.args
        if op == "if":
            then, otherwise = (self.vector(side, at, axis if axis in expr.dims else None) for side in args[1:])
            return Code(f"{self.test(args[0], at).at(OR)} ? {then.at(OR)} : {otherwise.text}", CHOICE)
        codes = [self.test(arg, at) if op in ("and", "or", "not") else self.code(arg, at, axis) for arg in args]
        first, last = codes[0], codes[-1]
        match op:
            case "position":
                return first
            case "neg" | "not":
                return Code(f"{'-' if op == 'neg' else '!'}{first.at(SIGN + 1)}", SIGN)
            case "sign":
                return Code(f"({first.at(SUM)} > 0) - ({first.at(SUM)} < 0)", SUM)
            case "log_i0":
                return Code(f"log_modified_bessel_first_kind(0, {first.text})")
            case "mul" | "div" if all(self.is_integer(arg, axis) for arg in args):
                if isinstance(args[0], e.Const):
                    first = literal(args[0].value, real=True)
                elif isinstance(args[1], e.Const):
                    last = literal(args[1].value, real=True)
                else:
                    first = Code(f"1.0 * {first.at(SIGN)}", PRODUCT)
        if op not in OPERATORS or op == "pow":
            return Code(f"{RENAMED.get(op, op)}({', '.join(code.text for code in codes)})")
        level, symbol = _LEVELS.get(op, COMPARE), {"and": "&&", "or": "||"}.get(op, OPERATORS[op])
        if axis in args[1].dims and (op == "div" or (op == "mul" and axis in args[0].dims)):
            symbol = "." + symbol
        return Code(f"{first.at(level + (level == COMPARE))} {symbol} {last.at(level + 1)}", level)
