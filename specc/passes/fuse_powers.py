"""Take the logarithm of a power's data once. The density is unchanged.

Before: `t ^ -decay`        After: `exp(-decay * log_t)`

log 0 is held at -1e300, which gives 0, 1 or inf as `0 ^ a` does, with a gradient that is not NaN.
"""

from specc.ir import bottom_up
from specc.ir import expr as e
from specc.lower import Draft, name_for
from specc.passes.likelihoods import FEWEST_ROWS


def fuse_powers(draft: Draft) -> None:
    def rule(expr: e.Expr) -> e.Expr:
        match expr:
            case e.Call("pow", (x, power)) if x.stage is e.Stage.DATA and power.stage is e.Stage.PARAMETER:
                # A power that is whole on a whole region may have a negative base.
                safe = draft.ranges(x).low >= 0 or not _has_steps(draft, power)
                if safe and (draft.cells(x.dims) or 0) >= FEWEST_ROWS:
                    draft.note("fuse power", True, "the logarithm of the base is data, so it is taken once")
                    log_x = draft.define(f"log_{name_for(x, draft)}", e.call("maximum", e.call("log", x), -1e300))
                    return e.call("exp", power * log_x)
        return expr

    draft.rewrite(bottom_up(rule))


def _has_steps(draft: Draft, power: e.Expr) -> bool:
    """Whether it is anything but a parameter, looked up or negated."""
    power = draft.behind(power)
    if isinstance(power, e.Take | e.Expand) or (isinstance(power, e.Call) and power.op in ("neg", "exp", "logistic")):
        return _has_steps(draft, power.children[0])
    return not (isinstance(power, e.Ref) and power.name in draft.model.parameters)
