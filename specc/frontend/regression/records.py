"""What a spec's regressions looked like, for the warnings that need data and for a report's equations.

The model itself has no trace of them.
"""

from typing import NamedTuple

from specc.errors import Span
from specc.ir.expr import Expr


class Effect(NamedTuple):
    """One coefficient's column."""

    label: str
    term: str
    parts: tuple[tuple[str, Expr], ...]  # what it is the product of, each with its label; the intercept has none


class Design(NamedTuple):
    """The columns of the population, or of one grouping."""

    effects: tuple[Effect, ...]
    span: Span
    grouping: str = ""
    members: Expr | None = None  # each row's level of the grouping
    slopes: tuple[tuple[str, Expr], ...] = ()  # the predictors that should vary within a level


class Regression(NamedTuple):
    name: str
    designs: tuple[Design, ...]
    summands: tuple[Expr, ...]  # its value, one coefficient at a time
