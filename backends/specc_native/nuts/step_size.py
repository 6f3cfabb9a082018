"""A first step size, and its tuning by dual averaging (Hoffman & Gelman 2014, section 3.2), with Stan's constants."""

import math

from specc_native.machine.assembly import FunctionText
from specc_native.machine.graph import Value, equal, select, sqrt, to_real
from specc_native.nuts.chains import STEP_TOO_LONG, STEP_TOO_SHORT
from specc_native.nuts.leapfrog import draw_momentum, leapfrog
from specc_native.nuts.records import Struct, exp, log, procedure
from specc_native.nuts.trees import is_stopped

_LONGEST = 1e7
_GOOD_STEP = 0.8  # the chance of acceptance that the search aims at
_SHRINKAGE, _DELAY, _FORGETTING = 0.05, 10, 0.75  # the paper's gamma, t0 and kappa


def search_step_size(code: FunctionText, chain: Struct) -> None:
    """Doubles it until one step is bad, or halves it until one is good. If that never happens, `code` gives why."""
    began_good = _one_step_is_good(code, chain)
    with code.forever() as leave_if:
        leave_if((_one_step_is_good(code, chain) ^ began_good) | is_stopped(code, chain))
        chain.step_size *= select(began_good, 2.0, 0.5)
        with code.when(began_good & (chain.step_size > _LONGEST)):
            code.give(STEP_TOO_LONG)
        with code.when(equal(chain.step_size, 0)):
            code.give(STEP_TOO_SHORT)


@procedure("flag")
def _one_step_is_good(code: FunctionText, chain: Struct) -> Value:
    start, end = chain.current, chain.points[0]  # which is spare before the first iteration
    draw_momentum(code, chain, start)
    leapfrog(code, chain, start, end, chain.step_size)
    return start.energy - end.energy > math.log(_GOOD_STEP)


class DualAveraging:
    """It tries longer steps first, since they cost less. The step size to keep is a late average of those tried."""

    def __init__(self, code: FunctionText, chain: Struct) -> None:
        self.chain = chain
        self.centre = code.variable(log(10 * chain.step_size))
        self.mean_shortfall, self.mean_log_step = code.variable(0.0), code.variable(0.0)

    def update(self, iterations: Value, acceptance: Value) -> None:
        """After so many `iterations` of the warm-up, of which the latest had this `acceptance`."""
        chain, count = self.chain, to_real(iterations)
        shortfall = _moved(self.mean_shortfall.get(), chain.target_accept - acceptance, 1 / (count + _DELAY))
        log_step = self.centre.get() - shortfall * sqrt(count) / _SHRINKAGE
        mean_log_step = _moved(self.mean_log_step.get(), log_step, exp(-_FORGETTING * log(count)))
        self.mean_shortfall.set(shortfall)
        self.mean_log_step.set(mean_log_step)
        chain.step_size = exp(select(iterations < chain.warmup, log_step, mean_log_step))


def _moved(mean: Value, towards: Value, share: Value) -> Value:
    return mean + share * (towards - mean)
