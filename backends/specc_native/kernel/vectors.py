"""Small loops over arrays whose length is known only when the code runs."""

from collections.abc import Callable

from specc_native.machine.assembly import FunctionText, Module
from specc_native.machine.graph import Kind, Value

_P: Kind = "pointer"


def write_vector_functions(module: Module, width: int, with_products: bool) -> None:
    """Each takes the length first, and then the array that it changes."""

    def each(code: FunctionText, do: Callable[[Value, int], None]) -> None:
        count = code.arguments[0]
        whole = count & -width
        with code.loop(0, whole, width) as at:
            do(at, width)
        with code.loop(whole, count) as at:
            do(at, 1)

    with module.function("fill", None, ["int", _P, "real"]) as code:
        _, target, number = code.arguments
        each(code, lambda at, lanes: code.store(target, at, number, lanes=lanes))

    with module.function("copy", None, ["int", _P, _P]) as code:
        _, target, source = code.arguments
        each(code, lambda at, lanes: code.store(target, at, code.load(source, at, lanes=lanes)))

    if not with_products:
        return
    with module.function("add_scaled", None, ["int", _P, _P, "real"]) as code:
        _, target, source, scale = code.arguments

        def add(at: Value, lanes: int) -> None:
            code.store(target, at, code.load(target, at, lanes=lanes) + scale * code.load(source, at, lanes=lanes))

        each(code, add)

    with module.function("dot", "real", ["int", _P, _P]) as code:
        _, one, other = code.arguments
        sums = {lanes: code.variable(0.0, lanes=lanes) for lanes in (width, 1)}

        def multiply(at: Value, lanes: int) -> None:
            sums[lanes].set(sums[lanes].get() + code.load(one, at, lanes=lanes) * code.load(other, at, lanes=lanes))

        each(code, multiply)
        code.give(code.across_lanes(sums[width].get()) + sums[1].get())
