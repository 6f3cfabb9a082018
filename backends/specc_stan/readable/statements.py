"""Statements as a person writes them: whole matrices or vectors where Stan can, and otherwise one plain loop."""

from contextlib import nullcontext
from dataclasses import replace
from functools import reduce

from specc.codegen import Code, Writer
from specc.ir import Define, RowLoop, bare, map_children, refs, substitute, walk
from specc.ir import expr as e
from specc_stan.expressions import OR, At
from specc_stan.readable.calls import Chance, Invoke, Slot
from specc_stan.readable.expressions import ReadableExpressions
from specc_stan.readable.layout import ReadableLayout
from specc_stan.statements import Sink, Statements

# A local variable is named after the value that it helps to compute, and after what it is to that value.
_ROLES = {"sum": "sum", "mean": "mean", "max": "largest", "min": "smallest", "logsumexp": "log_sum"}
_ROLES |= {"cumsum": "running_sum", "solve_lower": "whitened", "cholesky": "cholesky"}


class Unwrapped(Writer):
    """Lines are broken at the very end, when their declarations and margins are known."""

    def wrapped(self, text: str) -> None:
        self.line(text)


class ReadableStatements(Statements):
    x: ReadableExpressions
    layout: ReadableLayout

    def __init__(self, expressions: ReadableExpressions, derived: Statements | None = None) -> None:
        super().__init__(expressions, derived)
        self.out = Unwrapped("  ", "//")
        self.subject = ""

    def _new(self, hint: str, dims: e.Dims, matrices: bool = False) -> e.Ref:
        wishes = [hint] * bool(self.counters or not self.subject) + [f"{self.subject}_{hint}"] * bool(self.subject)
        ref = super()._new(self.layout.names.free_wish(*wishes), dims, matrices)
        self.locals -= bool(self.counters)  # inside a loop it needs no scope of its own
        return ref

    def local(self, value: e.Expr, at: At, hint: str = "", dims: e.Dims | None = None) -> e.Ref:
        usual = "terms" if e.without(value.dims, at) else "term"
        return super().local(value, at, hint or _ROLES.get(getattr(value, "op", ""), usual), dims)

    def laid_out(self, value: e.Expr, slot: Slot, at: At) -> e.Ref:
        """A local variable in the Stan type of the slot."""
        at = _without(at, slot.dims)
        ref = self._new("counts" if slot.integer else "matrix", e.without(value.dims, [*at, *slot.dims]) + slot.dims)
        self.layout.in_order.add(ref.name)
        if slot.integer:
            self.layout.integers.add(ref.name)
            ref = replace(ref, type=e.Type("factor") if slot.from_one else e.INT)
        self.declare(ref, value, at)
        return ref

    def compute(self, target: e.Ref, value: e.Expr, at: At) -> None:
        storage, value = self.layout.storage(target), bare(value)
        free = e.without(storage.axes, at)
        if chance := next((part for part in walk(value) if isinstance(part, Chance)), None):
            with self.loops(free, at) as inner:
                drawn = self.local(Invoke(chance.function, chance.args, chance.slots), inner, "chance")
                return self.compute(target, substitute(value, {chance: drawn}), inner)
        if isinstance(value, Invoke) and self._assign_call(target, value, free, at):
            return None
        if any(_is_grouped(term, free) for term in _terms(value)):
            return self._add_by_group(target, _terms(value), free, at)
        if target.name in self.layout.integers:
            return self._compute_integers(target, value, free, at)
        if len(free) == 2 and free == storage.inner and (code := self.x.matrices.whole(value, at, *free)):
            self.x.used_whole(target, value)
            return self.out.line(f"{self.x.subscripted(target, [at[dim] for dim in storage.outer])} = {code.text};")
        if len(free) > 1 and free[0] in storage.outer and storage.inner and _is_separable(value, free[0]):
            with self.loops(free[:1], at) as inner:
                return self.compute(target, value, inner)
        return super().compute(target, value, at)

    def _add_by_group(self, target: e.Ref, terms: list[e.Expr], free: e.Dims, at: At) -> None:
        """Start from the other terms, and add each row to its group."""
        grouped = [term for term in terms if isinstance(term, e.Reduce) and _is_grouped(term, free)]
        if any(term.dim in target.dims for term in grouped):  # the name of that dimension is in use
            sums: dict[e.Expr, e.Expr] = {term: self.local(term, _without(at, term.levels)) for term in grouped}
            terms, grouped = [sums.get(term, term) for term in terms], []
        self.compute(
            target, reduce(e.Expr.__add__, [term for term in terms if term not in grouped] or [e.Const(0)]), at
        )
        for term in grouped:

            def add(at: At, axis: str | None, value: e.Expr, term: e.Reduce = term) -> None:
                assert term.group is not None
                cell = self.x.cells(target, at | {term.levels[0]: self.x.index(term.group, at, None)}, None)[0]
                self.out.line(f"{cell} += {self.x.code(value, at, None).text};")

            self.along(None, term.value, (term.dim, *e.without(free, term.levels)), _without(at, (term.dim,)), add)

    def _assign_call(self, target: e.Ref, call: Invoke, free: e.Dims, at: At) -> bool:
        """A call that gives many cells at once: a vectorised draw, or a result with dimensions."""
        storage, whole = self.layout.storage(target), call.result.dims
        is_integer = target.name in self.layout.integers
        if call.cells and free == storage.axes[-1:] and self._can_vectorise(call, free[0] if free else ""):
            if is_integer != call.result.integer or target.type.kind == "factor" or len(storage.inner) > 1:
                return False
            code = self.x.invoke(self._lift_arguments(call, at, free[0], ()), at, free[0]).text
            self.out.line(
                f"{self.x.cells(target, at, free[0])[0]} = {f'to_vector({code})' if storage.inner else code};"
            )
            return True
        if not whole or self.x.fits(call, whole[0]):
            return False
        matches = is_integer == call.result.integer and (is_integer or len(storage.inner) == 2)
        if not matches or free[-len(whole) :] != whole:
            self.compute(target, self.laid_out(call, call.result, at), at)
            return True
        call = self._lift_arguments(call, at, None, free[: -len(whole)])
        with self.loops(free[: -len(whole)], at) as inner:
            cell = self.x.subscripted(target, [inner[dim] for dim in storage.axes[: -len(whole)]])
            self.x.used_whole(target)
            self.out.line(f"{cell} = {self.x.invoke(call, inner).text};")
        return True

    def _can_vectorise(self, call: Invoke, axis: str) -> bool:
        moving = [(bare(arg), slot) for arg, slot in call.pairs if axis in bare(arg).dims]
        counts = [(arg, slot) for arg, slot in moving if slot.integer]
        if not (call.vectorised and moving) or any(slot.dims for _, slot in moving):
            return False
        if call.cells and axis in self.layout.maybe_empty and (counts or call.result.integer):  # see `add_density`
            return False
        reads_draws = any(self.x.is_stored_integer(ref) and ref.stage is e.Stage.PARAMETER for ref in refs(call))
        return not reads_draws and all(self.x.is_array(arg, axis, slot.from_one) for arg, slot in counts)

    def _compute_integers(self, target: e.Ref, value: e.Expr, free: e.Dims, at: At) -> None:
        def write(at: At, axis: str | None, cell: e.Expr) -> None:
            code = self.whole_number(cell, at, target.type.kind == "factor")
            self.out.line(f"{self.x.cells(target, at, None)[0]} = {code.text};")

        if self.x.fits(value, None):
            value = self.lift_integer(value, at, free)
        with self.loops(free, at) as inner:
            self.each(value, (), inner, write)

    def whole_number(self, value: e.Expr, at: At, from_one: bool = False) -> Code:
        """To store or return. stanli is slow where a bare comparison of draws is kept as an `int`."""
        if isinstance(value, e.Call) and value.type == e.BOOL and value.stage is e.Stage.PARAMETER:
            return Code(f"{self.x.test(value, at).at(OR)} ? 1 : 0", 0)
        return self.x.integer(value, at, None, from_one)

    def lift_integer(self, expr: e.Expr, at: At, looped: e.Dims = ()) -> e.Expr:
        """Like `lift`, but what is summed stays an array of integers."""

        def with_arrays(part: e.Expr) -> e.Expr:
            match part:
                case e.Reduce("sum", value, dim) if not e.without(part.dims, at):
                    return self._counted(value, dim, at)
                case e.Reduce(op, value, dim) if not self.x.is_array(value, dim):
                    return e.Reduce(op, self.laid_out(value, Slot((dim,), integer=True), at), dim)
                case e.Call("if"):
                    return part
            return map_children(part, with_arrays) if isinstance(part, e.Call) and part.type != e.BOOL else part

        return self.lift(with_arrays(expr) if self.x.is_whole(expr) else expr, at, None, looped)

    def _counted(self, value: e.Expr, dim: str, at: At) -> e.Ref:
        count = replace(self._new("count", ()), type=e.INT)
        self.layout.integers.add(count.name)
        self.out.line(f"int {self.names.of(count)} = 0;")
        value = self.lift_integer(value, _without(at, (dim,)), (dim,))
        with self.loops((dim,), at) as inner:
            self.out.line(f"{self.names.of(count)} += {self.x.integer(value, inner).text};")
        return count

    def _is_across_columns(self, value: e.Reduce, axis: str | None) -> bool:
        return False

    def each(self, value: e.Expr, dims: e.Dims, at: At, sink: Sink) -> None:
        if isinstance(value, Invoke):
            own = next((dim for dim in value.result.dims if dim in dims), None)
            return self.along(own, value, dims, at, sink)
        for axis in (*self.layout.longest_first(dims), None):
            # An axis that the value lacks is worth having only if there is no other.
            if (axis is None or axis in value.dims or not value.dims) and self.x.needs_nothing(value, axis):
                return self.along(axis, value, dims, at, sink)
        for dim in self.layout.longest_first(dims):
            if _is_separable(value, dim):
                with self.loops((dim,), at) as inner:
                    return self.each(value, e.without(dims, [dim]), inner, sink)
        return super().each(value, dims, at, sink)

    def along(self, axis: str | None, value: e.Expr, dims: e.Dims, at: At, sink: Sink) -> None:
        looped = e.without(dims, [axis])
        value = self.lift(value, at, axis, looped)
        with self.loops(looped, at) as inner:
            sink(inner, axis, value)

    def lift(self, expr: e.Expr, at: At, axis: str | None, looped: e.Dims) -> e.Expr:
        if isinstance(expr, Invoke):
            if self.x.fits(expr, axis):
                return self._lift_arguments(expr, at, None, looped)
            return self.local(expr, _without(at, expr.result.dims))
        if self.x.is_product(expr, axis):
            return expr
        if axis and self.x.split(expr)[0] == e.Position(axis):
            return self.local(expr, at, "numbers")
        if isinstance(expr, e.Take):
            expr = replace(expr, indices=tuple(self.lift_integer(index, at, looped) for index in expr.indices))
        return super().lift(expr, at, axis, looped)

    def _lift_arguments(self, call: Invoke, at: At, axis: str | None, looped: e.Dims) -> Invoke:
        def lifted(arg: e.Expr, slot: Slot) -> e.Expr:
            if len(slot.dims) > 1 or (slot.dims and slot.integer):
                return arg if self.x.fills(arg, slot) else self.laid_out(arg, slot, at)
            if slot.dims:
                return self.lift(arg, _without(at, slot.dims), slot.dims[0], e.without(looped, slot.dims))
            return self.lift_integer(arg, at, looped) if slot.integer else self.lift(arg, at, axis, looped)

        return replace(call, args=tuple(lifted(arg, slot) for arg, slot in call.pairs))

    def add_density(self, call: Invoke) -> None:
        """Add all cells to the target, in as few calls as Stan allows."""
        value, *args = call.args
        is_matrix = isinstance(value, e.Ref) and len(value.dims) == len(self.layout.storage(value).inner) == 2
        if call.vectorised and is_matrix and not any(bare(arg).dims for arg in args):
            assert isinstance(value, e.Ref)
            self.x.used_whole(value)
            flat = e.Ref(f"#to_vector {value.name}", (), e.REAL, value.stage)
            self.names.given["value", flat.name] = f"to_vector({self.names.of(value)})"
            call = replace(call, args=(flat, *map(bare, args)))
        # Each cell must be counted, also where only the outcome's repetition has the dimension.
        axes = (dim for dim in self.layout.longest_first(call.dims) if dim in bare(call.args[0]).dims)
        axis = next((dim for dim in axes if self._can_vectorise(call, dim)), None)
        looped = e.without(call.dims, [axis])
        call = self._lift_arguments(call, {}, axis, looped)
        # stanli refuses to build a density of no counts, even in a loop.
        sizes = [self.names.size(dim) for dim in call.dims if dim in self.layout.maybe_empty]
        is_guarded = sizes and call.vectorised and call.slots[0].integer
        guard = self.out.block(f"if ({sizes[0]} > 0) {{", "}") if is_guarded else nullcontext()
        with guard, self.loops(looped, {}) as at:
            self.out.line(f"target += {self.x.invoke(call, at, axis).text};")

    def row_loop(self, loop: RowLoop) -> None:
        """Its states and definitions have been declared."""
        row, now = loop.dim, loop.dim + "'" * 9  # an alias, so that a state and its `next` can be in different rows
        with self.loops((row,), {}) as at:
            before = f"{at[row]} - 1"
            if loop.previous is not None:
                before = self.names.fresh(self.layout.names.free_wish("previous", f"previous_{row}_row"))
                self.out.line(f"int {before} = {self.x.integer(loop.previous, at).text};")
            with self.out.block(f"if ({at[row]} == 1) {{" if loop.previous is None else f"if ({before} == 0) {{"):
                for state in loop.states:
                    self.step(Define(state.ref, state.start, state.span), at)
            with self.out.block("} else {", "}"):
                for state in loop.states:
                    alias = replace(state.ref, dims=tuple(now if dim == row else dim for dim in state.ref.dims))
                    self.step(Define(alias, state.next, state.span), {row: before, now: at[row]})
            for define in loop.body:
                self.out.comment(define.comment)
                self.step(define, at)

    def step(self, define: Define, at: At) -> None:
        self.subject = self.names.of(define.ref)
        self.compute(define.ref, define.value, at)


def _without(at: At, dims: e.Dims) -> At:
    return {dim: text for dim, text in at.items() if dim not in dims}


def _terms(value: e.Expr) -> list[e.Expr]:
    match bare(value):
        case e.Call("add", (first, second)):
            return [*_terms(first), bare(second)]
    return [bare(value)]


def _is_grouped(term: e.Expr, dims: e.Dims) -> bool:
    return isinstance(term, e.Reduce) and bool(term.levels) and term.levels[0] in dims


def _is_separable(value: e.Expr, dim: str) -> bool:
    """Whether it can be computed for one label of `dim` at a time, without doing the same long work for each."""
    for part in walk(value):
        if isinstance(part, e.Take):
            if not isinstance(part.value, e.Ref):
                return False
        elif (
            dim in part.mixed_dims
            or (isinstance(part, e.Reduce) and part.levels)
            or (part.mixed_dims and dim not in part.dims and not isinstance(part, e.Stack))
        ):
            return False
    return True
