"""Functions as LLVM text: memory, variables, loops and calls around the graph's pure arithmetic.

A statement gives a register, which is a leaf of the graph. Arithmetic is written out when a statement first needs it.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from specc_native.machine.graph import (
    ZERO,
    Kind,
    Operand,
    Routine,
    Value,
    as_value,
    bits,
    constant,
    from_bits,
    in_order,
    make,
    select,
)

_TYPES = {"real": "double", "int": "i64", "flag": "i1", "pointer": "ptr"}
_REAL = {"add": "fadd contract", "sub": "fsub contract", "mul": "fmul contract", "div": "fdiv"}
_REAL |= {"lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq", "ne": "fcmp une"}
_WHOLE = {"add": "add", "sub": "sub", "mul": "mul", "div": "sdiv", "shl": "shl", "shr": "lshr"}
_WHOLE |= {"lt": "icmp slt", "le": "icmp sle", "eq": "icmp eq", "ne": "icmp ne", "and": "and", "or": "or", "xor": "xor"}
_COMPARISONS = ("lt", "le", "eq", "ne")
_CASTS = {"bits": "bitcast", "from_bits": "bitcast", "to_real": "sitofp"}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "rounded": "arithmetic.fence"}


class Register(NamedTuple):
    text: str
    lanes: int


def type_text(kind: Kind | None, lanes: int = 1) -> str:
    """In a vector a flag is a mask of 64 bits. LLVM would pack single bits together, and unpack them at each use."""
    if kind is None:
        return "void"
    return in_lanes("i64" if kind == "flag" and lanes > 1 else _TYPES[kind], lanes)


def in_lanes(element: str, lanes: int) -> str:
    return element if lanes == 1 else f"<{lanes} x {element}>"


class Module:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self._names: set[str] = set()
        self._routines: dict[tuple[Routine, int], str] = {}

    def text(self) -> str:
        return "\n".join(self.parts) + "\n"

    def has(self, function: str) -> bool:
        return function in self._names

    def declare(self, line: str) -> None:
        if line not in self.parts:
            self.parts.append(line)

    @contextmanager
    def function(
        self, name: str, returns: Kind | None, arguments: Sequence[Kind], *, lanes: int = 1, public: bool = False
    ) -> Iterator["FunctionText"]:
        """One that returns a value ends with `give`. `lanes` is the width of its reals."""
        function = FunctionText(self, returns, arguments, lanes)
        self._names.add(name)
        yield function
        listed = ", ".join(map(function.typed, function.arguments))
        head = f"define {'' if public else 'internal '}{type_text(returns, lanes)} @{name}({listed}) nounwind {{"
        end = "unreachable" if returns else "ret void"
        self.parts.append("\n".join([head, *function.slots, *function.lines, f"  {end}", "}", ""]))

    def routine(self, routine: Routine, arity: int, lanes: int) -> str:
        """The name of its function for this width, which is written on first use."""
        if (routine, lanes) not in self._routines:
            name = self._routines[routine, lanes] = f"{routine.name}.{len(self._routines)}"
            with self.function(name, "real", ["real"] * arity, lanes=lanes) as function:
                function.give(routine.formula(*function.arguments))
        return self._routines[routine, lanes]


@dataclass(frozen=True)
class Local:
    function: "FunctionText"
    slot: str
    kind: Kind
    lanes: int

    def get(self) -> Value:
        return self.function.instruction(
            f"load {type_text(self.kind, self.lanes)}, ptr {self.slot}", self.kind, self.lanes
        )

    def set(self, value: Operand) -> None:
        self.function.statement(f"store {self.function.typed(value, self.lanes, self.kind)}, ptr {self.slot}")


class FunctionText:
    def __init__(self, module: Module, returns: Kind | None, arguments: Sequence[Kind], lanes: int) -> None:
        self.module, self.returns, self.lanes = module, returns, lanes
        self.slots: list[str] = []
        self.lines: list[str] = []
        self._numbers = count()
        self._written: dict[Value, Register] = {}  # what is at hand here: a branch or a loop forgets its own
        self._spread: dict[tuple[Value, int], str] = {}
        self.arguments = [
            _register(f"%a{at}", kind, lanes if kind == "real" else 1) for at, kind in enumerate(arguments)
        ]

    # Arithmetic

    def register(self, value: Value) -> Register:
        """Computes it here, unless it is at hand. Called before a loop, this keeps the work out of that loop."""
        if value.op == "register":
            return value.detail
        if value not in self._written:
            for each in in_order([value], self._written.__contains__):
                self._written[each] = self._compute(each)
        return self._written[value]

    def has(self, value: Value) -> bool:
        return value in self._written

    def bind(self, leaf: Value, value: Value) -> None:
        """From here on, a node that the graph cannot compute stands for `value`."""
        self._written[leaf] = self.register(value)

    def operand(self, operand: Operand, lanes: int = 1, kind: Kind = "real") -> str:
        """As text; a single number is repeated in all `lanes`. `kind` is that of a plain number."""
        value = as_value(operand, kind)
        if value.kind == "flag" and lanes > 1 and self.register(value).lanes == 1:
            return self.operand(select(value, constant(-1, "int"), 0), lanes)
        if value.op == "constant":
            text = _literal(value)
            return text if lanes == 1 else f"splat ({_TYPES[value.kind]} {text})"
        text, own = self.register(value)
        if own == lanes:
            return text
        if own != 1:
            raise TypeError(f"a value of {own} lanes is used in {lanes}")
        if (value, lanes) not in self._spread:
            wide = type_text(value.kind, lanes)
            first = self._assign(f"insertelement {wide} poison, {_TYPES[value.kind]} {text}, i32 0")
            spread = f"shufflevector {wide} {first}, {wide} poison, <{lanes} x i32> zeroinitializer"
            self._spread[value, lanes] = self._assign(spread)
        return self._spread[value, lanes]

    def typed(self, operand: Operand, lanes: int | None = None, kind: Kind = "real") -> str:
        value = as_value(operand, kind)
        lanes = lanes or self.register(value).lanes
        return f"{type_text(value.kind, lanes)} {self.operand(value, lanes)}"

    def _compute(self, value: Value) -> Register:
        if value.op == "register":
            return value.detail
        if value.op == "constant":
            return Register(_literal(value), 1)
        lanes = max((self._written[arg].lanes for arg in value.args), default=1)
        if value.op in _COMPARISONS and lanes > 1:
            return Register(self._mask(value, lanes), lanes)
        return Register(self._assign(self._spelled(value, lanes)), lanes)

    def _binary(self, value: Value, lanes: int) -> str:
        a, b = value.args
        return f"{(_REAL if a.kind == 'real' else _WHOLE)[value.op]} {self.typed(a, lanes)}, {self.operand(b, lanes)}"

    def _mask(self, comparison: Value, lanes: int) -> str:
        """The fence hides that the mask came from single bits."""
        mask = self.instruction(f"sext {self._test(comparison, lanes)} to {type_text('int', lanes)}", "int", lanes)
        return self.register(bits(make("rounded", [from_bits(mask)]))).text

    def _test(self, flag: Value, lanes: int) -> str:
        """As single bits, made just where they are used."""
        if self._written.get(flag, Register("", lanes)).lanes == 1:
            return self.typed(flag)
        if flag.op in _COMPARISONS:
            return f"<{lanes} x i1> {self._assign(self._binary(flag, lanes))}"
        return f"<{lanes} x i1> {self._assign(f'icmp slt {self.typed(flag)}, zeroinitializer')}"

    def _select(self, value: Value, lanes: int) -> str:
        flag, then, otherwise = value.args
        if ZERO in (then, otherwise) and flag.op not in _COMPARISONS and self._written[flag].lanes > 1:
            mask, side = (flag, then) if otherwise is ZERO else (~flag, otherwise)
            kept = self._assign(f"and {self.typed(bits(side), lanes)}, {self.operand(mask, lanes)}")
            return f"bitcast {type_text('int', lanes)} {kept} to {type_text('real', lanes)}"
        return f"select {self._test(flag, lanes)}, {self.typed(then, lanes)}, {self.typed(otherwise, lanes)}"

    def _spelled(self, value: Value, lanes: int) -> str:
        op, args, result = value.op, value.args, type_text(value.kind, lanes)
        if op == "select":
            return self._select(value, lanes)
        typed = [self.typed(arg, lanes) for arg in args]
        if op == "call":
            return f"call {result} @{self.module.routine(value.detail, len(args), lanes)}({', '.join(typed)})"
        if op == "not":
            return f"xor {typed[0]}, {self.operand(True, lanes, 'flag')}"
        if op == "neg":
            return f"fneg {typed[0]}" if value.kind == "real" else f"mul {typed[0]}, {self.operand(-1, lanes, 'int')}"
        if op in _CASTS:
            return f"{_CASTS[op]} {typed[0]} to {result}"
        if op in _INTRINSICS:
            name = f"@llvm.{_INTRINSICS[op]}.{'' if lanes == 1 else f'v{lanes}'}f64"
            self.module.declare(f"declare {result} {name}({result})")
            return f"call {result} {name}({typed[0]})"
        if op not in _WHOLE:
            raise TypeError(f"'{op}' should have been replaced, or bound to a register")
        return self._binary(value, lanes)

    # Single statements

    def statement(self, text: str) -> None:
        self.lines.append(f"  {text}")

    def instruction(self, text: str, kind: Kind, lanes: int = 1) -> Value:
        """Any LLVM instruction that has a result."""
        return _register(self._assign(text), kind, lanes)

    def _assign(self, text: str) -> str:
        name = f"%v{next(self._numbers)}"
        self.statement(f"{name} = {text}")
        return name

    def address(self, pointer: Value, index: Operand, element: str = "double") -> Value:
        if not isinstance(index, Value) and index == 0:
            return pointer
        offset = self.typed(index) if isinstance(index, Value) else f"i64 {index}"
        return self.instruction(f"getelementptr {element}, {self.typed(pointer)}, {offset}", "pointer")

    def load(self, pointer: Value, index: Operand = 0, kind: Kind = "real", lanes: int = 1) -> Value:
        """Memory is counted in words of 8 bytes, whatever the kind."""
        source = self.typed(self.address(pointer, index))
        return self.instruction(f"load {type_text(kind, lanes)}, {source}, align 8", kind, lanes)

    def store(
        self, pointer: Value, index: Operand, value: Operand, kind: Kind = "real", lanes: int | None = None
    ) -> None:
        """`kind` is that of a plain number, and `lanes` repeats a single one."""
        stored = self.typed(value, lanes, kind)
        self.statement(f"store {stored}, {self.typed(self.address(pointer, index))}, align 8")

    def variable(self, start: Operand, kind: Kind = "real", lanes: int = 1) -> Local:
        variable = Local(self, f"%v{next(self._numbers)}", as_value(start, kind).kind, lanes)
        self.slots.append(f"  {variable.slot} = alloca {type_text(variable.kind, lanes)}")
        variable.set(start)
        return variable

    def widened(self, value: Value, lanes: int) -> Value:
        """In a register of this width, even if it is one number."""
        if value.op == "constant":
            return self.instruction(f"freeze {self.typed(value, lanes)}", value.kind, lanes)
        return _register(self.operand(value, lanes), value.kind, lanes)

    def lane(self, vector: Value, at: int) -> Value:
        if self.register(vector).lanes == 1:
            return vector
        return self.instruction(f"extractelement {self.typed(vector)}, i32 {at}", vector.kind)

    def vector(self, items: Sequence[Value]) -> Value:
        kind, lanes = items[0].kind, len(items)
        result, before = items[0], f"{type_text(kind, lanes)} poison"
        for at, item in enumerate(items if lanes > 1 else ()):
            result = self.instruction(f"insertelement {before}, {self.typed(item)}, i32 {at}", kind, lanes)
            before = self.typed(result)
        return result

    def across_lanes(self, vector: Value, join: Callable[[Value, Value], Value] = Value.__add__) -> Value:
        """Joins the lanes half to half, so in the same order on every machine."""
        while (lanes := self.register(vector).lanes) > 2:
            whole, half, halves = self.typed(vector), lanes // 2, []
            for start in (0, half):
                picks = ", ".join(f"i32 {at}" for at in range(start, start + half))
                halves.append(
                    self.instruction(f"shufflevector {whole}, {whole}, <{half} x i32> <{picks}>", vector.kind, half)
                )
            vector = join(*halves)
        return join(self.lane(vector, 0), self.lane(vector, 1)) if lanes == 2 else vector

    def call(self, callee: str | Value, *arguments: Value, returns: Kind | None = None) -> Value:
        """A function of this module, or one behind a pointer. Without `returns`, the result must not be used."""
        target = f"@{callee}" if isinstance(callee, str) else self.operand(callee)
        text = f"call {type_text(returns)} {target}({', '.join(map(self.typed, arguments))})"
        if returns is None:
            self.statement(text)
            return make("nothing")
        return self.instruction(text, returns)

    def pointer_to(self, function: str) -> Value:
        return _register(f"@{function}", "pointer", 1)

    def give(self, value: Operand | None = None) -> None:
        """Return from the function."""
        self.statement("ret void" if value is None else f"ret {self.typed(value, self.lanes, self.returns or 'real')}")
        self._begin(self._label())

    # Control

    def _label(self) -> str:
        return f"b{next(self._numbers)}"

    def _begin(self, label: str) -> None:
        self.lines.append(f"{label}:")

    @contextmanager
    def _scope(self, next_label: str) -> Iterator[None]:
        written, spread = dict(self._written), dict(self._spread)
        yield
        self._written, self._spread = written, spread
        self.statement(f"br label %{next_label}")

    def _branch(self, flag: Value, then: str, otherwise: str) -> None:
        self.statement(f"br {self.typed(flag, 1)}, label %{then}, label %{otherwise}")

    @contextmanager
    def when(self, flag: Value) -> Iterator[None]:
        inside, after = self._label(), self._label()
        self._branch(flag, inside, after)
        self._begin(inside)
        with self._scope(after):
            yield
        self._begin(after)

    @contextmanager
    def forever(self) -> Iterator[Callable[[Value], None]]:
        """Gives a function that leaves the loop if its flag holds."""
        top, after = self._label(), self._label()

        def leave_if(flag: Value) -> None:
            self._branch(flag, after, onward := self._label())
            self._begin(onward)

        self.statement(f"br label %{top}")
        self._begin(top)
        with self._scope(top):
            yield leave_if
        self._begin(after)

    @contextmanager
    def loop(self, start: Value | int, stop: Value | int, step: int = 1) -> Iterator[Value]:
        """As Python's `range`."""
        counter, end = self.variable(start, "int"), as_value(stop, "int")
        self.register(end)
        with self.forever() as leave_if:
            at = counter.get()
            leave_if(at >= end if step > 0 else at <= end)
            yield at
            counter.set(at + step)


def _register(text: str, kind: Kind, lanes: int) -> Value:
    return Value("register", (), kind, Register(text, lanes))


def _literal(value: Value) -> str:
    if value.kind == "real":
        return f"0x{struct.pack('>d', value.detail).hex().upper()}"
    return str(value.detail).lower()
