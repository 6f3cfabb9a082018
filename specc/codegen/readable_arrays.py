"""Array expressions as a readable program has them: in its model, and in the functions that it defines."""

from collections.abc import Callable, Mapping
from functools import cache

from specc.codegen.arrays import ArrayPrinter, Library, Shaped, literal, tuple_text
from specc.codegen.names import Names
from specc.codegen.writer import ATOM, Code
from specc.ir import Apply, Define, NamedFunction, Program, bare, walk
from specc.ir import expr as e
from specc.ir import maths as m

_IN_NUMPY = ("exp", "log", "log1p", "sqrt", "square", "sin", "cos")
_LARGEST_WHOLE = 1e6


class ReadableArrays(ArrayPrinter):
    """`functions` gives each function's identifier. `density` spells a library's `LogDensity` with given axes."""

    def __init__(
        self,
        program: Program,
        names: Names,
        library: Library,
        functions: Mapping[NamedFunction, str],
        density: Callable[["ReadableArrays", e.LogDensity, e.Dims], str],
    ) -> None:
        super().__init__(program, names, library)
        self.functions, self.density = functions, density

    def argument(self, value: e.Expr, cells: e.Dims, whole: e.Dims = ()) -> str:
        """Code that broadcasts along `cells`, and has all of the axes `whole` after them."""
        return self.text(e.expand(bare(value), whole), cells + whole)

    def arguments(self, formals: tuple[e.Ref, ...], args: tuple[e.Expr, ...], cells: e.Dims) -> list[str]:
        return [
            self.whole(bare(arg), ()) if _is_real_number(formal, arg) else self.argument(arg, cells, formal.dims)
            for formal, arg in zip(formals, args, strict=True)
        ]

    def weights(self, mixture: e.Dist, cells: e.Dims) -> str:
        """Along a last axis."""
        return self.argument(e.Stack("#arm", tuple(map(bare, mixture.weights))), cells, ("#arm",))

    def test(self, expr: e.Expr) -> Shaped:
        match expr:
            case e.Call("not", (e.Ref() as flag,)):
                return self._apply("eq", [self.number(flag), Shaped(Code("0"), ())])
            case e.Call("not", (e.Call("eq", args),)):
                return self.test(e.Call("ne", args))
        return super().test(expr)

    def number(self, expr: e.Expr) -> Shaped:
        match expr:
            case e.Const(value) if abs(value) < _LARGEST_WHOLE and value == int(value):
                return Shaped(literal(int(value)), ())
            case e.Position(dim):
                return Shaped(Code(self.library.spell("arange", self.names.size(dim))), (dim,))
            case e.Call(op, (x,)) if op in _IN_NUMPY and expr.stage is e.Stage.CONSTANT and not _calls((x,)):
                return Shaped(Code(f"np.{op}({self.number(x).code.text})"), ())
            case e.Call("mul", (e.Call() as flag, e.Ref(type=e.REAL) as x)) if flag.type == e.BOOL:
                return self._apply("mul", [self.test(flag), self.number(x)])
            case e.Call("Phi" | "probit" as op, (x,)):  # JAX refuses whole numbers here
                return self._apply(op, [self._real(x, x.stage is not e.Stage.PARAMETER)])
            case e.Call("square", (x,)):
                return self._apply("pow", [self.number(x), Shaped(Code("2"), ())])
            case e.Call("pow", (x, power)):  # a whole number has no negative whole powers
                may_be_whole = expr.stage is not e.Stage.PARAMETER and not isinstance(power, e.Const)
                return self._apply("pow", [self._real(x, may_be_whole), self._real(power)])
            case e.Call("if", (condition, then, otherwise)):
                test = self.number(condition) if isinstance(condition, e.Ref) else self.test(condition)
                side = self._real if isinstance(then, e.Const) and isinstance(otherwise, e.Const) else self.number
                return self._apply("where", [test, side(then), side(otherwise)])
            case e.Expand(e.Const() as value, along):
                return Shaped(Code(self.library.spell("full", self.shape(along), self._real(value).code.text)), along)
            case e.Stack(dim, items) if all(item.stage is e.Stage.CONSTANT for item in items) and not _calls(items):
                return Shaped(Code(f"np.array([{', '.join(self._real(item).code.text for item in items)}])"), (dim,))
            case Apply(function, args):
                cells = self._cells(args, function.whole_dims)
                codes = self.arguments(function.formals, args, cells)
                for at in _compared_literals(function, args):  # PyTensor refuses Python's own True and False
                    codes[at] = f"np.float64({codes[at]})"
                call = f"{self.functions[function]}({', '.join(codes)})"
                return self._with_dims(Shaped(Code(call), cells + function.result_dims), expr.dims)
            case e.LogDensity(_, dist, values):
                cells = self._cells((*values, *dist.args), dist.bound)
                return self._with_dims(Shaped(Code(self.density(self, expr, cells)), cells), expr.dims)
        return super().number(expr)

    def whole(self, expr: e.Expr, dims: e.Dims) -> str:
        if isinstance(number := bare(expr), e.Const):
            return (self.number(e.Expand(number, dims)) if dims else self._real(number)).code.text
        return super().whole(expr, dims)

    def _real(self, expr: e.Expr, convert: bool = False) -> Shaped:
        if isinstance(expr, e.Const):
            return Shaped(literal(expr.value), ())
        return self._apply("mul", [Shaped(literal(1.0), ()), self.number(expr)]) if convert else self.number(expr)

    def _cells(self, args: tuple[e.Expr, ...], whole: e.Dims) -> e.Dims:
        return self._common([Shaped(Code(""), e.without(bare(arg).dims, whole)) for arg in args])

    def _with_dims(self, value: Shaped, dims: e.Dims) -> Shaped:
        axes = (*e.without(dims, value.dims), *value.dims)
        return Shaped(self._broadcast(value, axes), axes)


def _compared_literals(function: NamedFunction, args: tuple[e.Expr, ...]) -> list[int]:
    """The places of the literal arguments, if the function may compare them with nothing else."""
    literals = {formal: at for at, formal in enumerate(function.formals) if bare(args[at]).stage is e.Stage.CONSTANT}
    others = set(function.formals) - literals.keys()
    steps: dict[e.Expr, e.Expr] = {step.ref: step.value for step in function.steps if isinstance(step, Define)}

    def behind(*roots: e.Expr) -> list[e.Expr]:
        return list(walk(*roots, into=lambda part: (steps[part],) if part in steps else part.children))

    tests = (
        p for p in behind(*function.results) if isinstance(p, Apply) or (isinstance(p, e.Call) and p.type == e.BOOL)
    )
    return list(literals.values()) if any(others.isdisjoint(behind(test)) for test in tests) else []


def _is_real_number(formal: e.Ref, arg: e.Expr) -> bool:
    return formal.type == e.REAL and not formal.dims and isinstance(bare(arg), e.Const)


def _calls(items: tuple[e.Expr, ...]) -> bool:
    """Whether one of these constants needs the library's own functions."""
    plain = ("add", "sub", "mul", "div", "neg", *_IN_NUMPY)
    return any(isinstance(item, e.Call) and (item.op not in plain or _calls(item.args)) for item in items)


class FunctionArrays(ReadableArrays):
    """A function's arguments may have any leading axes, so all that it names are counted from the last."""

    def open(self, function: NamedFunction) -> None:
        self._values = {step.ref: getattr(step, "value", None) for step in function.steps}
        self._is_fixed = cache(self._fixed)
        self._fixed_codes = {"0", "2", "1.0"}

    def _fixed(self, expr: e.Expr) -> bool:
        """Whether it rests on no argument and no draw, and so has no leading axes."""
        if isinstance(expr, e.Ref):
            value = self._values.get(expr)
            return value is not None and self._is_fixed(value)
        return all(map(self._is_fixed, expr.children))

    def _noted(self, expr: e.Expr, value: Shaped) -> Shaped:
        if self._is_fixed(expr):
            self._fixed_codes.add(value.code.text)
        return value

    def test(self, expr: e.Expr) -> Shaped:
        return self._noted(expr, super().test(expr))

    def _real(self, expr: e.Expr, convert: bool = False) -> Shaped:
        return self._noted(expr, super()._real(expr, convert))

    def number(self, expr: e.Expr) -> Shaped:
        if isinstance(expr, e.Stack) and not self._is_fixed(expr):
            values = [self.number(item) for item in expr.items]
            dims = self._common(values)
            items = self.library.spell("broadcast_arrays", *(self._broadcast(value, dims).text for value in values))
            return Shaped(Code(self.library.spell("stack", items, "axis=-1")), (*dims, expr.dim))
        return self._noted(expr, super().number(expr))

    def aligned(self, value: Shaped, dims: e.Dims) -> Code:
        if value.code.text in self._fixed_codes:
            return super().aligned(value, dims)
        code, present = value.code, [dim for dim in dims if dim in value.dims]
        order = [value.dims.index(dim) - len(present) for dim in present]
        if order != sorted(order):
            code = Code(self.library.spell("moveaxis", code.text, tuple_text(order), tuple_text(sorted(order))))
        return _from_the_last(code, [":" if dim in present else "None" for dim in dims])

    def _broadcast(self, value: Shaped, dims: e.Dims) -> Code:
        if len(value.dims) == len(dims) or value.code.text in self._fixed_codes:
            return super()._broadcast(value, dims)
        zeros = Shaped(Code(self.library.spell("zeros", self.shape(dims))), dims)
        return self._apply("add", [Shaped(self.aligned(value, dims), dims), zeros]).code

    def _reduce(self, expr: e.Reduce) -> Shaped:
        value = self.number(expr.value)
        code = self.library.spell(expr.op, value.code.text, _axis(value, expr.dim))
        return Shaped(Code(code), e.without(value.dims, [expr.dim]))

    def _along(self, expr: e.Along) -> Shaped:
        if expr.op != "cumsum":
            return super()._along(expr)
        value = self.number(expr.args[0])
        return Shaped(Code(self.library.spell("cumsum", value.code.text, _axis(value, expr.dim))), value.dims)

    def _take(self, expr: e.Take) -> Shaped:
        if self._is_fixed(expr):
            return super()._take(expr)
        value, mapping = self.number(expr.value), expr.mapping
        renamed = tuple(i.dim if isinstance(i := mapping.get(dim), e.Position) else dim for dim in value.dims)
        moving = [dim for dim, index in mapping.items() if not isinstance(index, e.Position | e.Const)]
        if not moving and len(set(renamed)) == len(renamed):
            places = {dim: str(int(index.value)) for dim, index in mapping.items() if isinstance(index, e.Const)}
            code = _from_the_last(value.code, [places.get(dim, ":") for dim in value.dims])
            return Shaped(code, tuple(new for old, new in zip(value.dims, renamed, strict=True) if old not in places))
        axis = next(iter(moving or expr.axes))
        index = mapping[axis]
        if value.dims == (axis,) and not index.dims and "pick" in self.library.spellings:
            return Shaped(Code(self.library.spell("pick", value.code.text, self.number(index).code.text)), ())
        # An index with leading axes of its own cannot be a subscript.
        option = e.base(axis) + "'" * (2 + max(dim.count("'") for dim in (*value.dims, *expr.dims)))
        options = e.take(expr.value, mapping | {axis: e.Position(option)})
        return self.number(e.total(m.where(m.equal(e.Position(option), index), options, 0), [option]))


def _axis(value: Shaped, dim: str) -> str:
    return f"axis={value.dims.index(dim) - len(value.dims)}"


def _from_the_last(code: Code, indices: list[str]) -> Code:
    while indices and indices[0] == ":":
        indices = indices[1:]
    return Code(f"{code.at(ATOM)}[..., {', '.join(indices)}]") if indices else code
