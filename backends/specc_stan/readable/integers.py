"""Whole numbers, which Stan needs as `int` wherever they index, count or are drawn.

A factor that is stored as an `int` counts from 1, and so does a loop's counter. The IR counts both from 0.
"""

from specc.codegen import Code
from specc.ir import OPERATORS
from specc.ir import expr as e
from specc_stan.counts import count_literal
from specc_stan.expressions import CHOICE, OR, PRODUCT, SIGN, SUM, At, Expressions, is_scalar_only
from specc_stan.readable.calls import Invoke

_CLOSED = ("add", "sub", "mul", "neg", "abs", "position", "minimum", "maximum")  # these keep whole numbers whole


def plus(code: Code, offset: int) -> Code:
    return Code(f"{code.at(SUM)} {'+' if offset > 0 else '-'} {abs(offset)}", SUM) if offset else code


class Integers(Expressions):
    def is_stored_integer(self, expr: e.Expr) -> bool:
        ref = expr.value if isinstance(expr, e.Take) else expr
        return isinstance(ref, e.Ref) and ref.name in self.layout.integers

    def is_integer(self, expr: e.Expr, axis: str | None = None) -> bool:
        if axis in expr.dims:
            return False
        if isinstance(expr, Invoke):
            return expr.result.integer
        return isinstance(expr, e.Position) or self.is_stored_integer(expr) or super().is_integer(expr, axis)

    def is_whole(self, expr: e.Expr) -> bool:
        """Whether `integer` can compute it without a real number on the way."""
        match expr:
            case e.Const(value):
                return value.is_integer()
            case e.Call("if", (_, *args)):
                return all(map(self.is_whole, args))
            case e.Call(op, args) if op in _CLOSED:
                return all(map(self.is_whole, args))
            case e.Expand(value) | e.Reduce("sum" | "min" | "max", value, _, None):
                return self.is_whole(value)
        return self.is_integer(expr)

    def split(self, expr: e.Expr) -> tuple[e.Expr, int]:
        """What Stan holds, and the number to add to that for the value of `expr`."""
        match expr:
            case e.Expand(value) | e.Call("position", (value,)):
                return self.split(value)
            case e.Call("add" | "sub" as op, (value, e.Const(step))) if self.is_whole(expr):
                held, offset = self.split(value)
                return held, offset + int(step if op == "add" else -step)
        is_label = expr.type.kind == "factor" and not isinstance(expr, e.Const) and self.is_whole(expr)
        return expr, -1 if is_label else 0

    def is_array(self, expr: e.Expr, axis: str | None, shift: int = 0) -> bool:
        """Whether `expr + shift` along the axis is an array of integers as it is stored."""
        held, offset = self.split(expr)
        return self.is_stored_integer(held) and axis in held.dims and offset + shift == 0 and self.fits(held, axis)

    def index(self, index: e.Expr, at: At, axis: str | None) -> str:
        return self.integer(index, at, axis, 1).text

    def integer(self, expr: e.Expr, at: At, axis: str | None = None, shift: int = 0) -> Code:
        """`expr + shift` as an `int`, or as an array if `is_array`."""
        held, offset = self.split(expr)
        if isinstance(held, e.Const) and self.is_whole(held):
            number = held.value + offset + shift
            return Code(f"-{count_literal(-number)}", SIGN) if number < 0 else Code(count_literal(number))
        return plus(self._held(held, at, axis), offset + shift)

    def _held(self, expr: e.Expr, at: At, axis: str | None) -> Code:
        match expr:
            case e.Position(dim):
                return Code(":" if dim == axis else at[dim])
            case e.Ref() | e.Take() if self.is_stored_integer(expr):
                return Code(self.cells(expr, at, axis)[0])
            case e.Reduce(op, value, dim) if self.is_whole(expr) and self.is_array(value, dim):
                return Code(f"{op}({self.integer(value, at, dim).text})")
            case e.Call() if self.is_whole(expr) and (expr.op == "if" or not is_scalar_only(expr)):
                return self._whole_call(expr, at)
        code = self.code(expr, at, None)
        return code if self.is_integer(expr) else Code(f"whole_number({code.text})")

    def _whole_call(self, expr: e.Call, at: At) -> Code:
        if expr.op == "if":
            then, otherwise = (self.integer(side, at, None, int(expr.type.kind == "factor")) for side in expr.args[1:])
            return Code(f"{self.test(expr.args[0], at).at(OR)} ? {then.at(OR)} : {otherwise.text}", CHOICE)
        codes = [self.integer(arg, at) for arg in expr.args]
        if expr.op == "neg":
            return Code(f"-{codes[0].at(SIGN + 1)}", SIGN)
        if expr.op not in OPERATORS:
            return Code(f"{expr.op[:3]}({', '.join(code.text for code in codes)})")
        level = PRODUCT if expr.op == "mul" else SUM
        return Code(f"{codes[0].at(level)} {OPERATORS[expr.op]} {codes[1].at(level + 1)}", level)
