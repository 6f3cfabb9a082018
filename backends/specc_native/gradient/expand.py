"""Replace the functions in a loop by their vector arithmetic, once it has been differentiated."""

import sys
from functools import reduce

from specc_native.gradient.loop import Loop
from specc_native.loops.lanes import Level
from specc_native.machine.graph import PRIMITIVES, Value, constant, greater, rewriter, with_args
from specc_native.maths import SPECIALS

_OFTEN = 48  # runs of a routine in one gradient, from which inlining is worth the time that it takes to compile


def expand(loop: Loop) -> None:
    runs = {Level.NEST: 1, Level.BLOCK: len(loop.lanes.steps), Level.STEP: len(loop.lanes.grid)}

    def rule(value: Value, args: list[Value]) -> Value:
        if value.op == "detached":
            return args[0]
        if value.op == "shift":
            return reduce(greater, args, constant(-sys.float_info.max))
        if value.op in SPECIALS and value.op not in PRIMITIVES:
            return rewrite(SPECIALS[value.op].value(*args))
        if value.op == "call" and runs[loop.level(value)] >= _OFTEN:
            return rewrite(value.detail.formula(*args))
        return with_args(value, args)

    rewrite = rewriter(rule)
    loop.rewrite(rewrite)
