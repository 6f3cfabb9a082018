"""Expressions for NumPy-like libraries. This is where named dimensions become explicit axes."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf, isnan, pi

from specc.codegen.names import Names
from specc.codegen.writer import ATOM, Code, Writer, quoted
from specc.ir import OPERATORS, Define, Program, Scan, refs, walk
from specc.ir import expr as e

_COMPARE, _SUM, _PRODUCT, _SIGN, _POWER = range(1, 6)
_LEVELS = {"add": _SUM, "sub": _SUM, "mul": _PRODUCT, "div": _PRODUCT}
_ORDERINGS = ("lt", "le", "gt", "ge")


@dataclass(frozen=True)
class Library:
    """`module.op(…)` spells every function, reduction and array operation that `spellings` does not list.

    A spelling is a format string over the operands. Reductions and `cumsum` get the operand and its axis;
    `group_sum` gets values, group and number of levels, with the grouped axis first.
    """

    module: str
    spellings: dict[str, str]

    def spell(self, op: str, *args: object) -> str:
        if op in self.spellings:
            return self.spellings[op].format(*args)
        return f"{self.module}.{op}({', '.join(map(str, args))})"


@dataclass(frozen=True)
class Shaped:
    code: Code
    dims: e.Dims


def tuple_text(items: Iterable[object]) -> str:
    texts = list(map(str, items))
    return f"({texts[0]},)" if len(texts) == 1 else f"({', '.join(texts)})"


def literal(value: float) -> Code:
    text = "np.nan" if isnan(value) else {inf: "np.inf", pi: "np.pi"}.get(abs(value), repr(abs(value)))
    return Code(f"-{text}", _SIGN) if value < 0 else Code(text)


class ArrayPrinter:
    """Writes expressions as array code. Truth values are 0.0 or 1.0, except in the names listed in `flags`."""

    def __init__(self, program: Program, names: Names, library: Library, flags: Iterable[str] = ()) -> None:
        self.program, self.names, self.library, self.flags = program, names, library, set(flags)

    def shape(self, dims: e.Dims) -> str:
        return tuple_text(map(self.names.size, dims))

    def text(self, expr: e.Expr, dims: e.Dims) -> str:
        """Code that broadcasts against an array with the axes `dims`."""
        return self.aligned(self.number(expr), dims).text

    def whole(self, expr: e.Expr, dims: e.Dims) -> str:
        """Code for an array with exactly the axes `dims`."""
        return self._broadcast(self.number(expr.value if isinstance(expr, e.Expand) else expr), dims).text

    def _broadcast(self, value: Shaped, dims: e.Dims) -> Code:
        code = self.aligned(value, dims)
        if len(value.dims) == len(dims):
            return code
        return Code(self.library.spell("broadcast_to", code.text, self.shape(dims)))

    def aligned(self, value: Shaped, dims: e.Dims) -> Code:
        code, present = value.code, [dim for dim in dims if dim in value.dims]
        order = [value.dims.index(dim) for dim in present]
        if order != sorted(order):
            code = Code(f"{code.at(ATOM)}.T" if len(order) == 2 else f"{code.at(ATOM)}.transpose{tuple_text(order)}")
        spanned = dims[dims.index(present[0]) :] if present else ()
        if len(spanned) > len(present):
            code = Code(f"{code.at(ATOM)}[{', '.join(':' if dim in present else 'None' for dim in spanned)}]")
        return code

    def _common(self, values: list[Shaped]) -> e.Dims:
        dims = e.union(*(value.dims for value in values))
        full = (value.dims for value in values if len(value.dims) == len(dims))
        return next(full, tuple(sorted(dims, key=lambda dim: (-self.program.lengths[e.base(dim)], dim))))

    def _apply(self, op: str, values: list[Shaped]) -> Shaped:
        dims = self._common(values)
        codes = [self.aligned(value, dims) for value in values]
        if op == "neg":
            return Shaped(Code(f"-{codes[0].at(_SIGN + 1)}", _SIGN), dims)
        if op == "pow":
            return Shaped(Code(f"{codes[0].at(ATOM)} ** {codes[1].at(_SIGN)}", _POWER), dims)
        if op in _LEVELS or op in _ORDERINGS or (op in ("eq", "ne") and op not in self.library.spellings):
            level = _LEVELS.get(op, _COMPARE)
            left = codes[0].at(level + (level == _COMPARE))
            return Shaped(Code(f"{left} {OPERATORS[op]} {codes[1].at(level + 1)}", level), dims)
        return Shaped(Code(self.library.spell(op, *(code.text for code in codes))), dims)

    def test(self, expr: e.Expr) -> Shaped:
        match expr:
            case e.Ref(name) if name in self.flags:
                return self.number(expr)
            case e.Call("and" | "or" | "not" as op, args):
                return self._apply(op, [self.test(arg) for arg in args])
            case e.Call("missing", (value,)) if value.type.kind == "factor":
                return self.test(value < 0)
            case e.Call(op, args) if expr.type == e.BOOL and op != "if":
                return self._apply(op, [self.number(arg) for arg in args])
        return self._apply("ne", [self.number(expr), Shaped(Code("0"), ())])

    def index(self, expr: e.Expr) -> Shaped:
        value = self.number(expr)
        if isinstance(expr, e.Const):
            return Shaped(Code(str(int(expr.value))), ())
        if expr.type.kind == "factor" and not any(isinstance(part, e.Reduce) for part in walk(expr)):
            return value
        return Shaped(Code(self.library.spell("whole", value.code.text)), value.dims)

    def number(self, expr: e.Expr) -> Shaped:
        spell, size = self.library.spell, self.names.size
        match expr:
            case e.Const(value):
                return Shaped(Code(str(int(value))) if expr.type.kind == "factor" else literal(value), ())
            case e.Ref():
                return Shaped(Code(self.names.of(expr)), expr.dims)
            case e.Size(dim):
                return Shaped(Code(size(dim)), ())
            case e.Position(dim):
                return Shaped(Code(f"np.arange({size(dim)})"), (dim,))
            case e.Label(dim, label):
                return Shaped(Code(f"labels_of(data, {quoted(e.base(dim))}).index({quoted(label)})"), ())
            case e.LabelValues(dim):
                return Shaped(Code(f"np.array(labels_of(data, {quoted(e.base(dim))}), dtype=float)"), (dim,))
            case e.Call("position", (inner,)):
                return self.number(inner)
            case e.Call("if", (condition, then, otherwise)):
                return self._apply("where", [self.test(condition), self.number(then), self.number(otherwise)])
            case e.Call() if expr.type == e.BOOL:
                return self._apply("mul", [Shaped(literal(1.0), ()), self.test(expr)])
            case e.Call(op, args):
                return self._apply(op, [self.number(arg) for arg in args])
            case e.Expand(value):
                repeated = self.number(value)
                dims = self._common([repeated, Shaped(repeated.code, expr.along)])
                return Shaped(self._broadcast(repeated, dims), dims)
            case e.Take():
                return self._take(expr)
            case e.Reduce():
                return self._reduce(expr)
            case e.Along():
                return self._along(expr)
            case e.Stack(dim, items):
                values = [self.number(item) for item in items]
                dims = self._common(values)
                listed = ", ".join(self._broadcast(value, dims).text for value in values)
                return Shaped(Code(spell("stack", f"[{listed}]", "axis=-1")), (*dims, dim))
        raise TypeError(f"{type(expr).__name__} should have been lowered")

    def _take(self, expr: e.Take) -> Shaped:
        value, mapping = self.number(expr.value), dict(expr.mapping)
        if fixed := {dim: self.index(mapping.pop(dim)).code for dim in expr.axes if not expr.mapping[dim].dims}:
            value = Shaped(_subscript(value.code, [fixed.get(dim) for dim in value.dims]), e.without(value.dims, fixed))
        indices = {dim: mapping.get(dim, e.Position(dim)) for dim in value.dims}
        uses = [dim for index in indices.values() for dim in index.dims]
        whole = {dim: i.dim for dim, i in indices.items() if isinstance(i, e.Position) and uses.count(i.dim) == 1}
        picked = {dim: self.index(index) for dim, index in indices.items() if dim not in whole}
        if not picked:
            return Shaped(value.code, tuple(whole.values()))
        if len(picked) == 1:
            ((axis, index),) = picked.items()
            dims = e.union(*(index.dims if dim == axis else (whole[dim],) for dim in value.dims))
            return Shaped(_subscript(value.code, [index.code if dim == axis else None for dim in value.dims]), dims)
        dims = self._common(list(picked.values()))
        code = _subscript(self.aligned(value, (*picked, *whole)), [self.aligned(i, dims) for i in picked.values()])
        return Shaped(code, (*dims, *whole.values()))

    def _reduce(self, expr: e.Reduce) -> Shaped:
        if expr.group is None and expr.op == "sum" and (product := self._matrix_product(expr)):
            return product
        value = self.number(expr.value)
        rest = e.without(value.dims, [expr.dim])
        if expr.group is None:
            axis = value.dims.index(expr.dim)
            return Shaped(Code(self.library.spell(expr.op, value.code.text, f"axis={axis}")), rest)
        first = self.aligned(value, (expr.dim, *rest)).text
        group = self._broadcast(self.index(expr.group), (expr.dim,)).text
        (level,) = expr.levels
        code = Code(self.library.spell(f"group_{expr.op}", first, group, self.names.size(level)))
        if level not in rest:
            return Shaped(code, (level, *rest))
        # The levels are already a dimension of the value, so each level reads its own cell.
        inner = f"{level}'"
        place = Code(f"np.arange({self.names.size(level)})")
        ordered = self.aligned(Shaped(code, (inner, *rest)), (inner, level, *e.without(rest, [level])))
        return Shaped(_subscript(ordered, [place, place]), (level, *e.without(rest, [level])))

    def _matrix_product(self, expr: e.Reduce) -> Shaped | None:
        if not (isinstance(expr.value, e.Call) and expr.value.op == "mul"):
            return None
        large, small = sorted(expr.value.args, key=lambda arg: -len(arg.dims))
        if set(large.dims) & set(small.dims) != {expr.dim} or len(large.dims) > 2:
            return None
        rows, columns = e.without(large.dims, [expr.dim]), e.without(small.dims, [expr.dim])
        left = self.aligned(self.number(large), (*rows, expr.dim)).at(_PRODUCT)
        right = self.aligned(self.number(small), (expr.dim, *columns)).at(_PRODUCT + 1)
        return Shaped(Code(f"{left} @ {right}", _PRODUCT), (*rows, *columns))

    def _along(self, expr: e.Along) -> Shaped:
        values, spell = [self.number(arg) for arg in expr.args], self.library.spell
        if expr.op == "cumsum":
            axis = values[0].dims.index(expr.dim)
            return Shaped(Code(spell("cumsum", values[0].code.text, f"axis={axis}")), values[0].dims)
        matrix = (expr.dim, e.twin(expr.dim))
        batch = e.without(expr.dims, matrix)
        if expr.op == "cholesky":
            return Shaped(Code(spell("cholesky", self.aligned(values[0], batch + matrix).text)), batch + matrix)
        factor, vector = self.aligned(values[0], batch + matrix), self.aligned(values[1], (*batch, expr.dim))
        return Shaped(Code(spell("solve_lower", factor.text, vector.text)), (*batch, expr.dim))

    def define(self, out: Writer, define: Define) -> None:
        if define.ref.type.kind == "factor" and define.ref.stage is not e.Stage.PARAMETER:
            code = self._broadcast(self.index(define.value), define.ref.dims).text
        else:
            code = self.whole(define.value, define.ref.dims)
        out.comment(define.comment)
        assign(out, self.names.of(define.ref), code)

    def scan(self, out: Writer, scan: Scan, pass_context: bool = False) -> None:
        """A step function and a call to the library's `scan`, which returns each state before each step.

        With `pass_context`, the parameters that a step reads are its arguments too.
        """
        of = self.names.of
        self.flags |= {now.name for now, whole in scan.slices if whole.name in self.flags}
        local = [*(state.current for state in scan.states), *(now for now, _ in scan.slices)]
        read = refs(*(define.value for define in scan.body), *(state.next for state in scan.states))
        inner = {*local, *(define.ref for define in scan.body)}
        context = [of(ref) for ref in read if ref not in inner and ref.stage is e.Stage.PARAMETER and pass_context]
        step = self.names.fresh(f"update_{scan.states[0].name}")
        out.gap()
        out.comment(scan.comment)
        with out.block(f"def {step}({', '.join([*map(of, local), *context])}):"):
            for define in scan.body:
                self.define(out, define)
            assign(out, None, f"[{', '.join(self.whole(state.next, state.current.dims) for state in scan.states)}]")
        out.line()
        starts = ", ".join(self.whole(state.start, state.current.dims) for state in scan.states)
        rows = ", ".join(self.whole(whole, (scan.dim, *now.dims)) for now, whole in scan.slices)
        extra = f", [{', '.join(context)}]" if pass_context else ""
        histories = f"[{', '.join(of(state.history) for state in scan.states)}]"
        assign(out, histories, f"scan({step}, {self.names.size(scan.dim)}, [{starts}], [{rows}]{extra})")


def assign(out: Writer, target: str | None, code: str) -> None:
    """`target = code`, or `return code`, in brackets over several lines if it is long and holds no string."""
    head = "return" if target is None else f"{target} ="
    if len(head) + len(code) < 100 or '"' in code or "'" in code:
        out.line(f"{head} {code}")
    else:
        with out.block(f"{head} (", ")"):
            out.wrapped(code)


def _subscript(code: Code, indices: list[Code | None]) -> Code:
    while indices[-1] is None:
        indices = indices[:-1]
    return Code(f"{code.at(ATOM)}[{', '.join(index.text if index else ':' for index in indices)}]")
