"""Statements that compute any expression: vectors along the longest dimension, in loops over the others.

What one Stan expression cannot say is first computed into a local variable. A loop over every cell always works.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from specc.codegen import ATOM, Code, Writer
from specc.ir import expr as e
from specc.ir import map_children, refs
from specc_stan.expressions import At, Expressions

# Writes one line, given the indices, the axis and the expression.
Sink = Callable[[At, str | None, e.Expr], None]

_LOCAL_NAMES = {
    "sum": "total",
    "logsumexp": "log_total",
    "if": "chosen",
    "cumsum": "running",
    "solve_lower": "whitened",
}


class Statements:
    def __init__(self, expressions: Expressions, derived: "Statements | None" = None) -> None:
        self.x, self.layout, self.names = expressions, expressions.layout, expressions.names
        self.out = Writer("  ", "//")
        self.derived = derived  # the transformed data block
        self.counters: list[str] = []
        self.locals = 0

    @contextmanager
    def loops(self, dims: e.Dims, at: At) -> Iterator[At]:
        """Nested loops, the longest innermost."""
        with ExitStack() as stack:
            for dim in reversed(self.layout.longest_first(dims)):
                counter = self.names.counter(dim, self.counters)
                self.counters.append(counter)
                stack.callback(self.counters.pop)
                stack.enter_context(self.out.block(f"for ({counter} in 1:{self.names.size(dim)}) {{", "}"))
                at = at | {dim: counter}
            yield at

    def declare(self, ref: e.Ref, value: e.Expr, at: At, hide_locals: bool = False) -> None:
        """Declare and compute, in one line where that is possible."""
        lines, margin, name = self.out.lines, self.out.indent * self.out.depth, self.names.of(ref)
        mark, before = len(lines), self.locals
        self.compute(ref, value, at)
        if hide_locals and self.locals > before:
            lines[mark:] = [f"{margin}{{", *(self.out.indent + line for line in lines[mark:]), f"{margin}}}"]
        first = next(i for i in range(mark, len(lines)) if lines[i].lstrip().startswith((f"{name} =", f"{name}[")))
        if lines[first].startswith(f"{margin}{name} ="):
            lines[first] = margin + self.layout.declaration(ref) + lines[first].removeprefix(margin + name)
        else:
            lines.insert(mark, f"{margin}{self.layout.declaration(ref)};")

    def _new(self, hint: str, dims: e.Dims, matrices: bool = False) -> e.Ref:
        """With `matrices`, the last two dimensions make the matrix, whatever their length."""
        ref = e.Ref(self.names.unused_value(hint), dims, e.REAL, e.Stage.PARAMETER)
        self.locals += 1
        if matrices:
            self.layout.ranks[ref.name] = 2
        return ref

    def local(self, value: e.Expr, at: At, hint: str = "", dims: e.Dims | None = None) -> e.Ref:
        op = getattr(value, "op", "all")
        dims = e.without(value.dims, at) if dims is None else dims
        ref = self._new(hint or _LOCAL_NAMES.get(op, f"{op}_values"), dims)
        self.declare(ref, value, at)
        return ref

    def assignment(self, target: e.Ref, operator: str = "=") -> Sink:
        def write(at: At, axis: str | None, value: e.Expr) -> None:
            self._assign(target, at, axis, operator, self.x.vector(value, at, axis))

        return write

    def _assign(self, target: e.Ref, at: At, axis: str | None, operator: str, code: Code) -> None:
        text, kind = self.x.cells(target, at, axis)
        converted = {"row": f"{code.at(ATOM)}'", "array": f"to_array_1d({code.text})"}.get(kind, code.text)
        self.out.wrapped(f"{text} {operator} {converted};")

    def compute(self, target: e.Ref, value: e.Expr, at: At) -> None:
        free = e.without(self.layout.storage(target).axes, at)
        value = value.value if isinstance(value, e.Expand) else value
        axis = self._axis(free)
        match value:
            case e.Ref() if not at and self.layout.storage(value) == self.layout.storage(target):
                self.out.line(f"{self.names.of(target)} = {self.names.of(value)};")
            case e.Stack(dim, items) if dim in free and free != (dim,):
                for place, item in enumerate(items):
                    self.compute(target, item, at | {dim: str(place + 1)})
            case e.Along("cholesky", (matrix,), dim) if {dim, e.twin(dim)} <= set(free):
                self._cholesky(target, matrix, dim, free, at)
            case e.Reduce("sum", inner, dim, e.Expr() as group) if value.levels[0] in free:
                self._sum_by_group(target, inner, dim, group, free, at)
            case e.Reduce(_, _, dim, None) if self._is_across_columns(value, axis):
                self._accumulate(target, value, free, at)
            case _:
                self.each(value, free, at, self.assignment(target))

    def _axis(self, dims: e.Dims) -> str | None:
        return next(iter(self.layout.longest_first(dims)), None)

    def _is_across_columns(self, value: e.Reduce, axis: str | None) -> bool:
        longer = axis in value.dims and self.layout.length(axis) > self.layout.length(value.dim)
        return longer and not self.x.product_parts(value, axis)

    def each(self, value: e.Expr, dims: e.Dims, at: At, sink: Sink) -> None:
        """Give the sink every cell of `value` along `dims`, as many at a time as possible."""
        axis = self._axis(dims)
        if self._keeps_vectors(value, at, axis):
            return self._branch(value, dims, at, sink)
        if isinstance(value, e.Along) and value.dim in dims:
            axis = value.dim
        elif (
            isinstance(value, e.Call | e.Take | e.Reduce) and not self.x.fits(value, axis) and self.x.fits(value, None)
        ):
            across = isinstance(value, e.Reduce) and self._is_across_columns(value, axis)
            axis = axis if across else None
        looped = e.without(dims, [axis])
        if _is_branch(value) and not self.x.fits(value, axis):
            return self._branch(value, dims, at, sink)
        value = self.lift(value, at, axis, looped)
        with self.loops(looped, at) as inner:
            return sink(inner, axis, value)

    def _keeps_vectors(self, value: e.Expr, at: At, axis: str | None) -> bool:
        """Whether a flag for each step of a loop chooses between vector arithmetic and a branch for each cell."""
        match value:
            case e.Call("if", (e.Ref(dims=(step,)), then, otherwise)) if step in at:
                return _is_branch(otherwise) and self.x.fits(then, axis) and not self.x.fits(otherwise, axis)
        return False

    def _branch(self, value: e.Expr, dims: e.Dims, at: At, sink: Sink) -> None:
        """An `if` statement, so that the local variables of a side are computed only when it is taken."""
        condition, then, otherwise = value.children
        looped = e.without(condition.dims, at)
        condition = self.lift(condition, at, None, looped)
        with self.loops(looped, at) as inner:
            with self.out.block(f"if ({self.x.test(condition, inner).text}) {{"):
                self.each(e.expand(then, e.without(dims, looped)), e.without(dims, looped), inner, sink)
            with self.out.block("} else {", "}"):
                self.each(e.expand(otherwise, e.without(dims, looped)), e.without(dims, looped), inner, sink)

    def lift(self, expr: e.Expr, at: At, axis: str | None, looped: e.Dims) -> e.Expr:
        """Compute what cannot stand in the expression, or would be repeated by its loops, and put its name there."""

        def without(*dims: str) -> At:
            return {dim: text for dim, text in at.items() if dim not in dims}

        if isinstance(expr, e.Take) and not isinstance(expr.value, e.Ref):
            expr = e.Take(self.local(expr.value, without(*expr.axes)), expr.axes, expr.indices)
        repeated = isinstance(expr, e.Reduce | e.Along) and not set(looped) <= set(expr.dims)
        if repeated or not self.x.fits(expr, axis):
            return self.local(expr, without(*_whole_dims(expr)))
        match expr:
            case e.Take():
                return self._with_flat_index(expr, axis)
            case e.Call("if", (condition, *sides)):
                return e.call("if", self.lift(condition, at, axis, looped), *sides)
            case e.Reduce(op, value, dim):
                inner = e.without(looped, [dim])
                if parts := self.x.product_parts(expr, axis):
                    return e.Reduce(op, parts[0] * self.lift(parts[1], without(dim), dim, inner), dim)
                return e.Reduce(op, self.lift(value, without(dim), dim, inner), dim)
            case e.Along("solve_lower", (factor, value), dim):
                return expr.with_children((self.stored_matrix(factor, dim, at), self.lift(value, at, axis, looped)))
            case e.Stack():
                return map_children(expr, lambda item: self.lift(item, at, None, looped))
        return map_children(expr, lambda child: self.lift(child, at, axis, looped))

    def stored_matrix(self, value: e.Expr, dim: str, at: At) -> e.Expr:
        """`value` as matrices along `dim` and its twin."""
        pair = (dim, e.twin(dim))
        if set(self.x.matrix_axes(value)) == set(pair):
            return value
        outer = {d: text for d, text in at.items() if d not in pair}
        ref = self._new("square_matrix", e.without(value.dims, [*outer, *pair]) + pair, matrices=True)
        self.declare(ref, value, outer)
        return ref

    def _with_flat_index(self, take: e.Take, axis: str | None) -> e.Expr:
        """Two indices that move together become one index into the matrix read as a vector."""
        ref, places = self.x.places(take)
        moving = [index for index in places.values() if axis in index.dims]
        if axis and len(moving) == 2 and set(moving) != {e.Position(axis)} and (take, axis) not in self.x.flat_indices:
            assert self.derived
            words = [part.name for part in refs(*moving)]
            hint = "_".join([*words[:2], "cell"]) if len("".join(words)) < 20 else f"{ref.name}_cell"
            flat = self._new(hint, e.union(*(index.dims for index in moving)))
            self.layout.integers.add(flat.name)
            self.x.flat_indices[take, axis] = flat
            rows = self.names.size(self.layout.storage(ref).inner[0])
            self.derived.out.line(
                f"{self.layout.declaration(flat)};", f"where to_vector({self.names.of(ref)}) holds each cell"
            )
            with self.derived.loops(flat.dims, {}) as at:
                row, column = (self.x.index(index, at, None) for index in moving)
                self.derived.out.line(f"{self.x.code(flat, at, None).text} = {row} + ({column} - 1) * {rows};")
        return take

    def _accumulate(self, target: e.Ref, value: e.Reduce, free: e.Dims, at: At) -> None:
        """A reduction over a short dimension, one long vector at a time."""
        inner, dim = value.value, value.dim
        outer = {d: text for d, text in at.items() if d != dim}
        if value.op == "logsumexp":
            inner = inner if isinstance(inner, e.Ref) else self.local(inner, outer, "log_parts")
            top = self.local(e.Reduce("max", inner, dim), at, "top")
            return self.compute(target, top + e.call("log", e.Reduce("sum", e.call("exp", inner - top), dim)), at)
        if dim in target.dims:  # the name of the dimension is in use, for a loop around this one
            return self.compute(target, self.local(value, at), at)
        start = {"sum": 0, "min": float("inf"), "max": -float("inf")}[value.op]
        self.each(e.Const(start), free, at, self.assignment(target))
        if value.op == "sum":
            return self._along_longest(inner, free, (dim,), outer, self.assignment(target, "+="))
        so_far = e.call("minimum" if value.op == "min" else "maximum", target, inner)
        return self._along_longest(so_far, free, (dim,), outer, self.assignment(target))

    def _along_longest(self, value: e.Expr, dims: e.Dims, also: e.Dims, at: At, sink: Sink) -> None:
        """Like `each`, but never with one of `also` as the axis."""
        if isinstance(value, e.Along | e.Stack):
            value = self.local(value, at)
        if _is_branch(value) and not self.x.fits(value, self._axis(dims)) and not self.x.fits(value, None):
            value = self.local(value, at)
        self.each(value, dims + also, at, sink)

    def _sum_by_group(self, target: e.Ref, value: e.Expr, dim: str, group: e.Expr, free: e.Dims, at: At) -> None:
        level = group.type.dim or ""
        outer = {d: text for d, text in at.items() if d not in (dim, level)}
        order, starts = self._sorted_by(group, dim, level)
        looped = e.without(free, [level])
        value = self.lift(value, outer, dim, looped)
        with self.loops(looped, outer) as inner:
            sums = f"sum_by_group({self.x.vector(value, inner, dim).text}, {order}, {starts})"
            self._assign(target, inner, level, "=", Code(sums))

    def _sorted_by(self, group: e.Expr, dim: str, level: str) -> tuple[str, str]:
        """Transformed data: the rows in order of group, and where in that order each group starts."""
        assert self.derived and isinstance(group, e.Ref)
        if group not in self.x.sorted_groups:
            name, rows, levels = self.names.of(group), self.names.size(dim), self.names.size(level)
            order, starts = self.names.fresh(f"{name}_order"), self.names.fresh(f"{name}_starts")
            self.x.sorted_groups[group] = order, starts
            self.derived.out.line(f"array[{rows}] int {order} = sort_indices_asc({name});")
            self.derived.out.line(f"array[{levels} + 1] int {starts} = group_starts({name}, {levels});")
        return self.x.sorted_groups[group]

    def _cholesky(self, target: e.Ref, matrix: e.Expr, dim: str, free: e.Dims, at: At) -> None:
        pair = (dim, e.twin(dim))
        stored = self.stored_matrix(matrix, dim, at)
        result = target
        if self.layout.storage(target).inner != pair:
            result = self._new("factor", e.without(free, pair) + pair, matrices=True)
            self.out.line(f"{self.layout.declaration(result)};")
        with self.loops(e.without(free, pair), at) as inner:
            self.out.line(
                f"{self.x.matrix(result, inner, dim)} = cholesky_decompose({self.x.matrix(stored, inner, dim)});"
            )
        if result is not target:
            self.compute(target, result, at)


def _is_branch(expr: e.Expr) -> bool:
    return isinstance(expr, e.Call) and expr.op == "if"


def _whole_dims(expr: e.Expr) -> e.Dims:
    """The dimensions of a result that can only be computed for all their labels at once."""
    match expr:
        case e.Along("cholesky", _, dim):
            return dim, e.twin(dim)
        case e.Along(_, _, dim) | e.Stack(dim):
            return (dim,)
        case e.Reduce():
            return expr.levels
    return ()
