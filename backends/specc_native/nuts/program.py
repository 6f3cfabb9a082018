"""The sampler as LLVM text. It is the same for all models: sizes, the metric and the density come with each chain."""

from functools import cache
from math import inf

from specc_native.machine.assembly import FunctionText
from specc_native.machine.graph import Value, unequal
from specc_native.nuts.chains import BAD_START, BLOCK, CHAIN
from specc_native.nuts.leapfrog import leapfrog
from specc_native.nuts.records import SamplerModule, Struct
from specc_native.nuts.step_size import DualAveraging, search_step_size
from specc_native.nuts.trees import is_stopped, transition


@cache
def sampler_text(lanes: int) -> str:
    """It defines `i64 run_chain(ptr chain)`, which gives 0, or one of the failures in `chains.py`."""
    module = SamplerModule(min(lanes, BLOCK))
    with module.function("run_chain", "int", ["pointer"], public=True) as code:
        chain = Struct(code, CHAIN, code.arguments[0])
        _evaluate_start(code, chain)
        with code.when(unequal(chain.search, 0)):
            search_step_size(code, chain)
        _iterate(code, chain)
        code.give(0)
    return module.text()


def _evaluate_start(code: FunctionText, chain: Struct) -> None:
    """The first point comes with a position only. A step of no length gives the second all the rest."""
    given, start = chain.points[0], chain.points[1]
    leapfrog(code, chain, given, start, 0.0)
    chain.current = start
    with code.when(start.energy >= inf):
        code.give(BAD_START)


def _iterate(code: FunctionText, chain: Struct) -> None:
    tuning = DualAveraging(code, chain)
    with code.loop(0, chain.iterations) as iteration:
        statistics = chain.statistics[iteration]
        transition(code, chain, statistics)
        with code.when(is_stopped(code, chain)):
            code.give(0)
        with code.when(iteration < chain.warmup):
            tuning.update(iteration + 1, statistics.acceptance_rate)
        _keep_position(code, chain, iteration)
        finished = code.typed(chain.address_of("finished"))
        code.statement(f"store atomic {code.typed(iteration + 1)}, {finished} monotonic, align 8")


def _keep_position(code: FunctionText, chain: Struct, iteration: Value) -> None:
    size, position = chain.size, chain.current.position
    row = code.address(chain.positions, iteration * size)
    with code.loop(0, size) as at:
        code.store(row, at, code.load(position, at))
