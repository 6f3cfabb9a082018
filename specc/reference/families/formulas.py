"""What the reference knows about one family."""

from collections.abc import Callable
from typing import Any, NamedTuple

from specc.reference.families.special import Tails


class Formulas(NamedTuple):
    """Arguments come in catalogue order and broadcast; those that run along `over` have it last.

    A probability or a Poisson rate comes as its logarithm, and a single probability also as log(1 - p). No function
    needs to mind arguments outside their domain, nor scalar values outside the catalogue's support.
    """

    logpdf: Callable[..., Any]  # (*values, *arguments)
    draw: Callable[..., Any] | None  # (generator, shape of the result, *arguments)
    tails: Callable[..., Tails] | None = None  # (value, *arguments)
