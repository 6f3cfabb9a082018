"""A readable program's expressions. They also hold calls of functions, integers as numbers, and matrix algebra."""

from specc.codegen import Code
from specc.ir import OPERATORS, bare, refs
from specc.ir import expr as e
from specc_stan.expressions import COMPARE, SUM, At
from specc_stan.readable.calls import Invoke, Slot, Winner
from specc_stan.readable.integers import Integers, plus
from specc_stan.readable.layout import ReadableLayout
from specc_stan.readable.matrices import Matrices

_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


class ReadableExpressions(Integers):
    layout: ReadableLayout

    def __init__(self, layout: ReadableLayout, triangular: frozenset[str] = frozenset()) -> None:
        super().__init__(layout)
        self.matrices = Matrices(self, triangular)

    def is_product(self, expr: e.Expr, axis: str | None) -> bool:
        """Whether it takes more matrix algebra than a stored matrix times a vector."""
        return not self.product_parts(expr, axis) and self.matrices.has_product(expr, axis)

    def fits(self, expr: e.Expr, axis: str | None) -> bool:
        match expr:
            case Invoke(result=result):
                return result.dims == (axis,) and not result.integer if result.dims else axis not in expr.dims
            case e.Position(dim):
                return dim != axis
            case e.Take(e.Ref()):
                moving = [index for index in self.places(expr)[1].values() if axis in index.dims]
                if len(moving) > 1:
                    return set(moving) == {e.Position(axis or "")} and super().fits(expr, axis)
                # stanli is slow with an array of drawn indices.
                return all(
                    isinstance(index, e.Position) or (index.stage is e.Stage.DATA and self.is_array(index, axis, 1))
                    for index in moving
                )
        return self.is_product(expr, axis) or super().fits(expr, axis)

    def needs_nothing(self, expr: e.Expr, axis: str | None) -> bool:
        match expr:
            case Invoke():
                return self.fits(expr, axis) and all(self.fills(arg, slot) for arg, slot in expr.pairs)
            case e.Take(e.Ref(), _, indices) if not all(self.needs_nothing(index, None) for index in indices):
                return False
        return self.is_product(expr, axis) or super().needs_nothing(expr, axis)

    def fills(self, arg: e.Expr, slot: Slot) -> bool:
        """Whether it can be passed as it is."""
        if len(slot.dims) > 1:
            return self.is_laid_out(arg, slot)
        if slot.dims and slot.integer:
            return self.is_array(arg, slot.dims[0], slot.from_one)
        return self.needs_nothing(arg, slot.dims[0] if slot.dims else None)

    def is_laid_out(self, arg: e.Expr, slot: Slot) -> bool:
        """Whether it is a named value whose last axes are the slot's, in the Stan type that the slot has."""
        if not isinstance(arg, e.Ref) or self.is_stored_integer(arg) != slot.integer:
            return False
        storage = self.layout.storage(arg)
        return storage.axes[-len(slot.dims) :] == slot.dims and (slot.integer or len(storage.inner) == 2)

    def cells(self, expr: e.Ref | e.Take, at: At, axis: str | None) -> tuple[str, str]:
        (text, kind), ref = super().cells(expr, at, axis), self.places(expr)[0]
        if kind != "scalar" and len(ref.dims) == 2:
            (self.layout.row_uses if kind == "row" else self.layout.other_uses).add(ref.name)
        return text, kind

    def matrix(self, expr: e.Expr, at: At, rows: str) -> str:
        self.used_whole(expr)
        return super().matrix(expr, at, rows)

    def used_whole(self, *exprs: e.Expr) -> None:
        self.layout.other_uses.update(ref.name for ref in refs(*exprs))

    def test(self, expr: e.Expr, at: At) -> Code:
        return super().test(bare(expr), at)

    def code(self, expr: e.Expr, at: At, axis: str | None) -> Code:
        if isinstance(expr, Invoke):
            return Code(self.invoke(expr, at).text + "[1]" * isinstance(expr, Winner))
        if self.is_product(expr, axis) and (product := self.matrices.product(expr, at, axis)):
            self.used_whole(expr)
            return product
        held, offset = self.split(expr)
        if isinstance(held, Winner) and not expr.dims:
            return plus(self.code(held, at, None), offset)
        if (isinstance(held, e.Position) or self.is_stored_integer(held)) and (axis in held.dims) == (
            axis in expr.dims
        ):
            stored = self._held(held, at, axis)
            return plus(Code(f"to_vector({stored.text})") if axis in held.dims else stored, offset)
        return super().code(expr, at, axis)

    def invoke(self, call: Invoke, at: At, axis: str | None = None) -> Code:
        """With an axis, a vectorised function gets vectors along it."""
        texts = [self._argument(arg, slot, at, axis) for arg, slot in call.pairs]
        if call.function.endswith(("_lpdf", "_lpmf")) and len(texts) > 1:
            return Code(f"{call.function}({texts[0]} | {', '.join(texts[1:])})")
        return Code(f"{call.function}({', '.join(texts)})")

    def _argument(self, arg: e.Expr, slot: Slot, at: At, axis: str | None) -> str:
        if len(slot.dims) > 1:
            assert isinstance(arg, e.Ref)
            self.used_whole(arg)
            return self.subscripted(arg, [at[dim] for dim in self.layout.storage(arg).axes[: -len(slot.dims)]])
        along = slot.dims[0] if slot.dims else axis
        if slot.integer:
            return self.integer(arg, at, along, slot.from_one).text
        return (self.vector(arg, at, along) if slot.dims else self.code(bare(arg), at, along)).text

    def _call(self, expr: e.Call, at: At, axis: str | None) -> Code:
        match expr:
            case e.Call("finite", (value,)):
                return Code(f"abs({self.code(value, at, None).text}) < positive_infinity()", COMPARE)
            case e.Call("not", (e.Call("eq", args),)):
                return self._call(e.Call("ne", args), at, axis)
            case e.Call("lt" | "gt" as op, (e.Call("sub", args), e.Const(0))):
                return self._call(e.Call(op, args), at, axis)
            case e.Call(op, args) if op in _COMPARISONS and self._are_labels(args):
                first, second = (self.integer(arg, at, None, 1).at(SUM) for arg in args)
                return Code(f"{first} {OPERATORS[op]} {second}", COMPARE)
            case e.Call("add", (first, second)) if self._is_count(first, axis) and self._is_count(second, axis):
                return self._call(e.Call("add", (1 * first, second)), at, axis)  # as a real, which cannot overflow
            case e.Call("add", (first, e.Call("mul", (e.Call("neg", (factor,)), other)))):
                return self._call(e.Call("sub", (first, factor * other)), at, axis)
        return super()._call(expr, at, axis)

    def _are_labels(self, args: tuple[e.Expr, ...]) -> bool:
        """They then read best as Stan holds them, counted from 1."""
        held = [self.split(arg) for arg in args]
        return all(map(self.is_integer, args)) and all(k == -1 or isinstance(x, e.Const) for x, k in held)

    def _is_count(self, expr: e.Expr, axis: str | None) -> bool:
        return self.is_integer(expr, axis) and expr.type != e.BOOL and any(ref.type == e.INT for ref in refs(expr))
