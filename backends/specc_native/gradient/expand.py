"""Replace the functions in a loop by their vector arithmetic, once it has been differentiated."""

import sys
from functools import reduce

from specc_native.gradient.loop import Loop
from specc_native.machine.graph import PRIMITIVES, Value, constant, greater, rewriter, rounded, with_args
from specc_native.maths import SPECIALS

_MOST_INLINED = 48  # functions in one loop. LLVM's time grows faster than the length of a loop's body.


def expand(loop: Loop) -> None:
    inlines = sum(node.op in SPECIALS and loop.is_busy(loop.level(node)) for node in loop.own) <= _MOST_INLINED

    def rule(value: Value, args: list[Value]) -> Value:
        result = written_out(value, args)
        # Fused into a sum, a product would leave a remainder where the spec's terms cancel, as in `a * n - a * m`.
        return rounded(result) if value in loop.own and (value.op == "mul" or value.op in SPECIALS) else result

    def written_out(value: Value, args: list[Value]) -> Value:
        if value.op == "detached":
            return args[0]
        if value.op == "shift":
            return reduce(greater, args, constant(-sys.float_info.max))
        if value.op in SPECIALS and value.op not in PRIMITIVES:
            return rewrite(SPECIALS[value.op].value(*args))
        if value.op == "call" and inlines and loop.is_busy(loop.level(value)):
            return rewrite(value.detail.formula(*args))
        return with_args(value, args)

    rewrite = rewriter(rule)
    loop.rewrite(rewrite)
