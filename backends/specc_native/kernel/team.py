"""Sharing the parts of a loop among threads, with no lock and no Python.

The chain's thread posts a job and works on it too, so it never waits for a helper that has not begun. Each part has
its own results, which are added up in a fixed order afterwards.
"""

from specc_native.kernel.running import CONTEXT
from specc_native.machine.assembly import FunctionText, Module
from specc_native.machine.graph import Value, equal, unequal


def _word(code: FunctionText, context: Value, name: str) -> str:
    return code.typed(code.address(context, CONTEXT.index(name)))


def _seen(code: FunctionText, context: Value, name: str) -> Value:
    return code.instruction(f"load atomic i64, {_word(code, context, name)} acquire, align 8", "int")


def _give_way(code: FunctionText, context: Value) -> None:
    code.call(code.load(context, CONTEXT.index("give_way"), "pointer"))


def write_team(module: Module) -> None:
    """`share(context, job, parts)` runs `job(context, part)` for every part. Helpers run `help(context)`."""
    with module.function("take_parts", None, ["pointer"]) as code, code.forever() as leave_if:
        (context,) = code.arguments
        left = _seen(code, context, "left")
        leave_if(equal(left, 0))
        swap = f"cmpxchg {_word(code, context, 'left')}, {code.typed(left)}, {code.typed(left - 1)} acquire monotonic"
        pair = code.operand(code.instruction(swap, "int"))
        with code.when(code.instruction(f"extractvalue {{ i64, i1 }} {pair}, 1", "flag")):
            code.call(code.load(context, CONTEXT.index("job"), "pointer"), context, left - 1)
            code.instruction(f"atomicrmw sub {_word(code, context, 'unfinished')}, i64 1 release", "int")

    with module.function("share", None, ["pointer", "pointer", "int"]) as code:
        context, job, parts = code.arguments
        code.store(context, CONTEXT.index("job"), job)
        for name in ("unfinished", "left"):
            code.statement(f"store atomic {code.typed(parts)}, {_word(code, context, name)} release, align 8")
        code.call("take_parts", context)
        with code.forever() as leave_if:
            leave_if(equal(_seen(code, context, "unfinished"), 0))
            _give_way(code, context)

    with module.function("help", None, ["pointer"], public=True) as code, code.forever() as leave_if:
        (context,) = code.arguments
        leave_if(unequal(_seen(code, context, "dismissed"), 0))
        code.call("take_parts", context)
        _give_way(code, context)
