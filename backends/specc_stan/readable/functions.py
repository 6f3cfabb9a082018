"""The `functions` block: a spec's `def`s, and the densities and draws that Stan lacks."""

import re
from dataclasses import replace

from specc.ir import (
    MOST_ATTEMPTS,
    Coding,
    Define,
    Drawn,
    NamedFunction,
    Noise,
    OwnDist,
    OwnFamily,
    Program,
    bottom_up,
    substitute,
    walk,
)
from specc.ir import expr as e
from specc.lower import expressions
from specc_stan.readable import builtins
from specc_stan.readable.calls import Calls, Invoke, Slot, winner
from specc_stan.readable.expressions import ReadableExpressions
from specc_stan.readable.layout import PAIR, ReadableLayout, ReadableNames
from specc_stan.readable.statements import ReadableStatements

# How lowering ends the names of a family's two functions.
_FAMILY_PART = re.compile(r"_(log_density|draw)(?=(_\d+)?$)")


def write_functions(program: Program, names: ReadableNames, calls: Calls) -> list[str]:
    """The text of each. `calls` learns how to call them."""
    assert program.readable
    choices = _families_of_choices(program)
    identifiers = {function: _identifier(function, names) for function in program.readable.functions}
    empty = replace(program, outputs=(), inputs=(), dims={}, steps=(), readable=None)
    texts = []
    for function, name in identifiers.items():
        family = next((each for each in choices if function in (each.density, each.draw)), None)
        body = _Function(function, ReadableLayout(empty, identifiers.values()), calls, family)
        texts.append(body.text(name))
    return texts


def _families_of_choices(program: Program) -> list[OwnFamily]:
    """Those whose outcome is a label, which a Stan program counts from 1."""
    assert program.readable
    observes = program.readable.source.observations
    uses = [(step.name, step.dist) for step in program.observed]
    uses += [(step.outcome, step.dist) for step in program.all_steps if isinstance(step, Drawn) and step.outcome]
    return [
        dist.family
        for name, dist in uses
        if isinstance(dist, OwnDist) and observes[name].dist.outcome.traits.coding is Coding.CHOICE
    ]


def _draws(function: NamedFunction) -> bool:
    return any(isinstance(step, Noise) for step in function.steps)


def _is_density(function: NamedFunction) -> bool:
    return function.written is None and not _draws(function) and bool(_FAMILY_PART.search(function.name))


def _identifier(function: NamedFunction, names: ReadableNames) -> str:
    if _draws(function) or _is_density(function):
        stem = _FAMILY_PART.sub("", function.name).replace("log_normal", "lognormal")
        stem = f"stable_{stem}" if stem in builtins.DISTRIBUTIONS else stem
        suffix = "rng" if _draws(function) else "lpmf" if function.formals[0].type == e.INT else "lpdf"
        return names.fresh(names.free_wish(f"{stem}_{suffix}"))
    name = names.fresh(names.free_wish(function.name, f"{function.name}_of"))
    if name in builtins.FUNCTIONS or name.endswith(builtins.SUFFIXES):
        return names.fresh(names.free_wish(f"{name}_of"))
    return name


def _type(slot: Slot) -> str:
    outer, inner = (slot.dims, ()) if slot.integer else (slot.dims[:-2], slot.dims[-2:])
    element = "int" if slot.integer else ("real", "vector", "matrix")[len(inner)]
    return f"array[{',' * (len(outer) - 1)}] {element}" if outer else element


class _Function:
    def __init__(self, function: NamedFunction, layout: ReadableLayout, calls: Calls, choice: OwnFamily | None) -> None:
        """`choice` is its family, if the last outcome of that counts from 1."""
        self.function, self.layout, self.calls, self.names = function, layout, calls, layout.names
        self.x = ReadableExpressions(layout)
        self.block = ReadableStatements(self.x)
        self.out, self.out.depth = self.block.out, 2
        self.formals, self.from_one = list(function.formals), choice is not None
        self.renamed: dict[e.Expr, e.Expr] = {}
        if choice and function is choice.density and (label := self.formals[choice.outcomes - 1]).type == e.INT:
            self.formals[choice.outcomes - 1] = replace(label, type=e.Type("factor"))
            self.renamed[label] = e.call("position", self.formals[choice.outcomes - 1])
        for ref in (*self.formals, *(step.ref for step in function.steps)):
            self.names.of(ref)
        layout.in_order.update(formal.name for formal in self.formals)
        layout.integers.update(formal.name for formal in self.formals if self._takes_integer(formal))

    def _takes_integer(self, formal: e.Ref) -> bool:
        """A `def` may get a whole number or a truth that rests on parameters, which the caller holds as a real."""
        if formal.type == e.REAL:
            return False
        if formal.stage is not e.Stage.PARAMETER or formal.type.kind == "factor":
            return True
        read = [*self.function.results, *(expr for step in self.function.steps for expr in expressions(step))]
        is_index = any(isinstance(part, e.Take) and formal in part.indices for part in walk(*read))
        return is_index or (self.function.written is None and formal.type == e.INT)

    def _rewrite(self, expr: e.Expr) -> e.Expr:
        return self.calls.rewrite(bottom_up(self._with_winner)(substitute(expr, self.renamed)))

    def _with_winner(self, expr: e.Expr) -> e.Expr:
        """The IR finds the winner of a race as the last position at which the time is the least."""
        match expr:
            case e.Reduce("max", e.Call("if", (e.Call("eq", (times, least)), label, e.Const(0))), dim, None):
                defined = {step.ref: step.value for step in self.function.steps if isinstance(step, Define)}
                is_least = isinstance(least, e.Ref) and defined.get(least) == e.Reduce("min", times, dim)
                if is_least and _draws(self.function) and label == e.call("position", e.Position(dim)):
                    return winner(times, dim) - 1
        return expr

    def text(self, name: str) -> str:
        function = self.function
        slots = [Slot(ref.dims, ref.name in self.layout.integers, ref.type.kind == "factor") for ref in self.formals]
        result = self._rejection() if function.accepted is not None else self._body()
        self.calls.signatures[function] = Invoke(name, tuple(self.formals), tuple(slots), result)
        body, self.out.lines = self.out.lines, []
        self.out.depth = 1
        self.out.comment(function.comment)
        formals = (f"{_type(slot)} {self.names.of(ref)}" for ref, slot in zip(self.formals, slots, strict=True))
        with self.out.block(f"{_type(result)} {name}({', '.join(formals)}) {{", "}"):
            for size, value in self._sizes().items():
                if any(re.search(rf"\b{size}\b", line) for line in body):
                    self.out.line(f"int {size} = {value};")
            self.out.lines += body
        return self.out.text().rstrip()

    def _sizes(self) -> dict[str, str]:
        sizes = {self.names.size(dim): str(size) for dim, size in self.function.sizes}
        for formal in self.formals:
            storage, name = self.layout.storage(formal), self.names.of(formal)
            for place, dim in enumerate(storage.axes):
                measure = f"dims({name})[{place + 1}]" if place else f"size({name})"
                own = measure if storage.outer else f"{('rows', 'cols')[place]}({name})"
                sizes.setdefault(self.names.size(dim), own)
        return sizes

    def _choose_integers(self) -> None:
        """stanli is slow with an `int` that rests on parameters, so a draw has those only if its result is one."""
        function, integers = self.function, self.layout.integers
        defines = [step for step in function.steps if isinstance(step, Define)]
        integers.update(step.ref.name for step in function.steps if isinstance(step, Noise) and step.dist.discrete)
        for step in defines:  # not a product, which may overflow
            if step.value.stage is not e.Stage.PARAMETER and self.x.is_integer(self._rewrite(step.value)):
                integers.add(step.ref.name)
        if _draws(function) and len(function.results) == 1:
            fewest = set(integers)
            for step in defines:
                if self.x.is_whole(self._rewrite(step.value)):
                    integers.add(step.ref.name)
            if not self.x.is_whole(self._rewrite(function.results[0])):
                integers &= fewest

    def _steps(self) -> None:
        self._choose_integers()
        for step in self.function.steps:
            value = (
                self._rewrite(step.value)
                if isinstance(step, Define)
                else self.calls.safe_draw(step.dist, step.ref.dims)
            )
            if not self.x.is_whole(value):
                self.layout.integers.discard(step.ref.name)
            self.block.subject = self.names.of(step.ref)
            self.block.declare(step.ref, value, {})
        self.block.subject = ""

    def _result_slot(self, results: list[e.Expr]) -> Slot:
        if len(results) == 2:
            return Slot((PAIR,), from_one=self.from_one)
        integer = _draws(self.function) and self.x.is_whole(results[0])
        return Slot(self.function.result_dims, integer, self.from_one and _draws(self.function))

    def _result(self) -> tuple[Slot, str]:
        block, results = self.block, list(map(self._rewrite, self.function.results))
        slot = self._result_slot(results)
        if slot.from_one:
            results[-1] = results[-1] + 1
        if len(results) == 2:
            return slot, self.x.code(block.lift(e.Stack(PAIR, tuple(results)), {}, PAIR, ()), {}, PAIR).text
        (value,) = results
        if len(slot.dims) > 1 or (slot.dims and slot.integer):
            is_ready = isinstance(value, e.Ref) and self.x.is_laid_out(value, slot)
            return slot, self.names.of(value if is_ready else block.laid_out(value, slot, {}))  # type: ignore[arg-type]
        if slot.integer:
            return slot, block.whole_number(block.lift_integer(value, {}), {}).text
        axis = slot.dims[0] if slot.dims else None
        return slot, self.x.vector(block.lift(value, {}, axis, ()), {}, axis).text

    def _body(self) -> Slot:
        self._steps()
        slot, code = self._result()
        self.out.line(f"return {code};")
        return slot

    def _rejection(self) -> Slot:
        """stanli gives NaN if a function returns from inside the loop and ends in `reject`, so this has one exit."""
        out, names, start = self.out, self.names, len(self.out.lines)
        draw, accepted, attempts = (names.fresh(names.free_wish(wish)) for wish in ("draw", "accepted", "attempts"))
        out.line(f"int {accepted} = 0;")
        out.line(f"int {attempts} = 0;")
        with out.block(f"while (!{accepted}) {{", "}"):
            out.line(f"{attempts} += 1;")
            with out.block(f"if ({attempts} > {MOST_ATTEMPTS}) {{", "}"):
                out.line('reject("no candidate was accepted");')
            self._steps()
            slot, code = self._result()
            out.line(f"{draw} = {code};")
            assert self.function.accepted is not None
            test = self.block.lift(self._rewrite(self.function.accepted), {}, None, ())
            out.line(f"{accepted} = {self.x.test(test, {}).text};")
        kind = "vector[2]" if slot.dims else _type(slot)
        out.lines.insert(start, f"{out.indent * out.depth}{kind} {draw};")
        out.line(f"return {draw};")
        return slot
