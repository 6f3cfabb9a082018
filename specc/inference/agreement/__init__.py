"""Whether an engine computes what the reference does."""

from specc.inference.agreement.gradient import wrong_gradient
from specc.inference.agreement.tolerance import TOLERANCE, expect, relative_error, wobble
