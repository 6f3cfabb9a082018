"""What a spec's regressions looked like, for the warnings that need data and for a report's equations.

The model itself has no trace of them.
"""

from typing import NamedTuple

from specc.errors import Span
from specc.ir.expr import Dist, Expr


class Effect(NamedTuple):
    """One coefficient's column."""

    label: str
    term: str
    parts: tuple[Expr, ...]  # what it is the product of; the intercept has none
    variables: tuple[str, ...]  # the predictors behind those, as `slopes` calls them


class DesignMatrix(NamedTuple):
    """The columns of the population, or of one grouping."""

    effects: tuple[Effect, ...]
    span: Span
    dim: str  # of its labels
    names: dict[str, str]  # of its parameters, by role: intercept and b, or effects, sd and corr
    grouping: str = ""
    members: Expr | None = None  # each row's level of the grouping
    slopes: tuple[tuple[str, Expr], ...] = ()  # the predictors that should vary within a level


class Spline(NamedTuple):
    predictor: str
    basis: str
    weights: str
    sd: Expr


class Regression(NamedTuple):
    name: str
    designs: tuple[DesignMatrix, ...]
    summands: tuple[tuple[Expr, Expr | None], ...]  # of its value: each coefficient, with its column unless that is 1
    extras: tuple[Expr, ...]  # the other summands: splines and offsets
    splines: tuple[Spline, ...]
    own_priors: dict[str, dict[str, Dist]]  # by label, for each parameter whose elements' priors differ
    contrasts: tuple[str, ...]  # the names of its factors' columns
    monotonic: tuple[Expr, ...]  # the factors of such effects
    scaffolding: frozenset[str]  # names that say only how it is computed
