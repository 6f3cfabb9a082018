"""Expressions of whole matrices, in Stan's matrix functions. Each method gives None for what it cannot say."""

from collections import defaultdict

from specc.codegen import ATOM, Code
from specc.ir import OPERATORS, bare
from specc.ir import expr as e
from specc_stan.expressions import PRODUCT, RENAMED, SIGN, SUM, At, is_scalar_only
from specc_stan.readable.integers import Integers

_NOT_ELEMENTWISE = ("position", "log_i0", "pow")


class Matrices:
    def __init__(self, expressions: Integers, triangular: frozenset[str]) -> None:
        self.x, self.names = expressions, expressions.names
        self.triangular = triangular  # the names of lower triangular matrices

    def has_product(self, expr: e.Expr, axis: str | None) -> bool:
        return self.product(expr, defaultdict(str), axis) is not None

    def product(self, expr: e.Expr, at: At, axis: str | None) -> Code | None:
        """A vector along the axis that is a sum along the rows of matrices."""
        match expr:
            case e.Reduce("sum", e.Call("mul", (left, right)), dim, None) if axis and axis in expr.dims:
                for matrix, other in ((left, right), (right, left)):
                    if not {axis, dim} <= set(matrix.dims) or not (first := self.whole(matrix, at, axis, dim)):
                        continue
                    if axis not in other.dims and self.x.needs_nothing(other, dim):
                        return Code(f"{first.at(PRODUCT)} * {self.x.vector(other, at, dim).at(ATOM)}", PRODUCT)
                    if dim in other.dims and (second := self.whole(other, at, axis, dim)):
                        return Code(f"rows_dot_product({first.text}, {second.text})")
        return None

    def whole(self, expr: e.Expr, at: At, rows: str, columns: str) -> Code | None:
        expr = bare(expr)
        if rows in expr.dims and columns in expr.dims:
            match expr:
                case e.Ref() | e.Take(e.Ref()):
                    return self._stored(expr, at, rows, columns)
                case e.Call():
                    return self._elementwise(expr, at, rows, columns)
                case e.Reduce("sum", e.Call("mul", (left, right)), dim, None) if dim not in (rows, columns):
                    pair = (left, right) if rows in left.dims else (right, left)
                    return self._multiplied(*pair, at, (rows, dim, columns))
            return None
        if not (part := self._part(expr, at, rows, columns)):
            return None
        if columns in expr.dims:
            return Code(f"rep_matrix({_transposed(part).text}, {self.names.size(rows)})")
        sizes = [columns] if rows in expr.dims else [rows, columns]
        return Code(f"rep_matrix({part.text}, {', '.join(map(self.names.size, sizes))})")

    def _part(self, expr: e.Expr, at: At, rows: str, columns: str) -> Code | None:
        """A scalar, or a vector along one of the two."""
        axis = rows if rows in expr.dims else columns if columns in expr.dims else None
        return self.x.code(expr, at, axis) if self.x.needs_nothing(expr, axis) else None

    def _stored(self, expr: e.Ref | e.Take, at: At, rows: str, columns: str) -> Code | None:
        ref, places = self.x.places(expr)
        if len(self.x.layout.storage(ref).inner) < 2:
            return None
        *outer, first, second = places.values()
        axes = (rows, columns) if rows in first.dims else (columns, rows)
        for index, own, other in ((first, *axes), (second, *axes[::-1])):
            if other in index.dims or own not in index.dims:
                return None
            if index != e.Position(own) and not (index.stage is e.Stage.DATA and self.x.is_array(index, own, 1)):
                return None
        if any({rows, columns} & set(index.dims) or not self.x.needs_nothing(index, None) for index in outer):
            return None
        indices = [self.x.index(index, at, None) for index in outer]
        code = Code(
            self.x.subscripted(ref, [*indices, self.x.index(first, at, axes[0]), self.x.index(second, at, axes[1])])
        )
        return code if axes[0] == rows else _transposed(code)

    def _elementwise(self, expr: e.Call, at: At, rows: str, columns: str) -> Code | None:
        op, args = expr.op, list(map(bare, expr.args))
        if is_scalar_only(expr) or op in _NOT_ELEMENTWISE:
            return None
        spans = [[dim for dim in (rows, columns) if dim in arg.dims] for arg in args]
        if op == "mul" and sorted(map(len, spans)) == [1, 2]:
            place = list(map(len, spans)).index(1)
            vector, matrix = self._part(args[place], at, rows, columns), self.whole(args[1 - place], at, rows, columns)
            if not (vector and matrix):
                return None
            if spans[place] == [rows]:
                return Code(f"diag_pre_multiply({vector.text}, {matrix.text})")
            return Code(f"diag_post_multiply({matrix.text}, {vector.text})")
        outer_product = op == "mul" and list(map(len, spans)) == [1, 1]
        found = [
            (self.whole if span and not outer_product else self._part)(arg, at, rows, columns)
            for arg, span in zip(args, spans, strict=True)
        ]
        codes = [code for code in found if code]
        if len(codes) < len(args):
            return None
        if outer_product:
            column, row = codes if spans[0] == [rows] else codes[::-1]
            return Code(f"{column.at(ATOM)} * {_transposed(row).text}", PRODUCT)
        if op == "neg":
            return Code(f"-{codes[0].at(SIGN + 1)}", SIGN)
        if op not in OPERATORS:
            return Code(f"{RENAMED.get(op, op)}({codes[0].text})") if len(codes) == 1 else None
        level = SUM if op in ("add", "sub") else PRODUCT
        dot = "." if spans[1] and (op == "div" or (op == "mul" and spans[0])) else ""
        return Code(f"{codes[0].at(level)} {dot}{OPERATORS[op]} {codes[1].at(level + 1)}", level)

    def _multiplied(self, left: e.Expr, right: e.Expr, at: At, dims: tuple[str, str, str]) -> Code | None:
        rows, inner, columns = dims
        if columns in left.dims or rows in right.dims:
            return None
        first, second = self.whole(left, at, rows, inner), self.whole(right, at, inner, columns)
        if not (first and second):
            return None
        if second == _transposed(first):
            function = "multiply_lower_tri_self_transpose" if first.text in self.triangular else "tcrossprod"
            return Code(f"{function}({first.text})")
        return Code(f"{first.at(PRODUCT)} * {second.at(ATOM)}", PRODUCT)


def _transposed(code: Code) -> Code:
    text = code.at(ATOM)
    return Code(text.removesuffix("'") if text.endswith("'") else f"{text}'")
