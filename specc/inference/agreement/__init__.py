"""Whether an engine computes what the reference does."""

from specc.inference.agreement.density import cure_for_disagreement, wrong_density
from specc.inference.agreement.gradient import wrong_slope
from specc.inference.agreement.tolerance import (
    TOLERANCE,
    cell_tolerance,
    enormous_drifts,
    expect,
    relative_error,
    remote_error,
    with_integrals,
    wobble,
)
