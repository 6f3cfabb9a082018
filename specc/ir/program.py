"""A model on its way to a backend: parameters to sample, values to compute and terms to add up.

After lowering, everything that depends on data alone is in `preparation`, and `steps` are in running order.
"""

from dataclasses import dataclass
from typing import Literal

from specc.errors import Span
from specc.ir.expr import Dims, Dist, Expr, Ref, node
from specc.ir.model import Define, Dim


@node
class Parameter:
    """A value that the sampler moves. `prior`, if any, is a family that the backend spells, on this very support.

    A bound is scalar or has the parameter's dimensions. `ordered`, `simplex` and `cholesky_corr` run along the last
    dimension, or the last two.
    """

    ref: Ref
    span: Span
    prior: Dist | None = None
    constraint: Literal["interval", "ordered", "simplex", "cholesky_corr"] = "interval"
    lower: Expr | None = None
    upper: Expr | None = None
    comment: str = ""


@node
class Term:
    """Adds the sum of all cells of `value` to the log density.

    After lowering, a `LogDensity` appears only as the whole of a term, and only for a family that the backend spells.
    """

    name: str
    value: Expr
    span: Span
    subject: str  # what it is the density of, for naming the values that come of it
    comment: str = ""


@node
class Require:
    """The density is 0 unless the scalar `condition` holds."""

    name: str
    condition: Expr
    message: str
    span: Span


@node
class ScanState:
    """One state of a `Scan`: `current` is its value before a step, and `history` collects those along the scan."""

    name: str
    current: Ref
    history: Ref
    start: Expr
    next: Expr


@node
class Scan:
    """A loop along `dim`. Each slice pairs a name in the body with the value whose current step it holds.

    `body` and every `next` are evaluated once a step, and none of them has `dim`.
    """

    dim: str
    slices: tuple[tuple[Ref, Ref], ...]
    states: tuple[ScanState, ...]
    body: tuple[Define, ...]
    span: Span
    comment: str = ""


@node
class Derive:
    """A call to one of the data preparation's helpers, whose outputs give `new_dims` their sizes.

    Each argument is passed with the axes given beside it.
    """

    helper: str
    arguments: tuple[tuple[Expr, Dims], ...]
    outputs: tuple[Ref, ...]
    new_dims: Dims
    span: Span


Role = Literal["real", "count", "index", "condition"]
Step = Parameter | Define | Term | Require | Scan


@node
class Input:
    """Data that the model reads: `value` is computed in the preparation and handed over as `ref`."""

    ref: Ref
    value: Expr
    role: Role
    meaning: str = ""
    may_be_missing: bool = False
    comment: str = ""


@node
class Coordinates:
    """How the sampler's target relates to the source model. All expressions here use the source model's names.

    The law: program_logp(sampled(x)) = source_logp(x) + adjustment(x), with no backend's transform Jacobian in it.
    """

    sampled: dict[str, tuple[Dims, Expr]]
    adjustment: Expr
    dims: tuple[Dim, ...] = ()  # dimensions that these expressions add to the source model's
    turning: frozenset[str] = frozenset()  # sampled angles, for which values that are whole turns apart are one value


@node
class Note:
    """What one pass did or declined to do to one statement, and why."""

    rewrite: str
    fired: bool
    reason: str
    span: Span


@node
class Program:
    """What a backend prints: data to prepare, then steps that add up a log density."""

    name: str
    comment: str
    dims: dict[str, Dim]
    lengths: dict[str, int]  # a guess at each dimension's size, good only for telling long axes from short ones
    constants: tuple[Ref, ...]
    columns: tuple[Ref, ...]
    preparation: tuple[Dim | Define | Derive | Scan, ...]
    inputs: tuple[Input, ...]
    steps: tuple[Step, ...]
    outputs: tuple[Ref, ...]  # what a run returns: all that is sampled, the spec's parameters, and perhaps reports
    coordinates: Coordinates
    notes: tuple[Note, ...] = ()
    dense_metric: bool = False  # advice to the sampler
    optimized: bool = False  # an engine may then tune its sampler in ways of its own

    @property
    def parameters(self) -> list[Parameter]:
        return [step for step in self.steps if isinstance(step, Parameter)]


Constraint = Literal["interval", "mixed_interval", "ordered", "simplex", "cholesky_corr"]


@dataclass(frozen=True)
class Dialect:
    """What a backend can spell by itself; lowering writes out everything else.

    The default asks for the least: unconstrained parameters, array arithmetic and a loop.
    """

    families: frozenset[str] = frozenset()
    # `mixed_interval` has bounds that are infinite for some elements. A family's own support is always allowed.
    constraints: frozenset[Constraint] = frozenset()
    checks_arguments: bool = False  # its families give density 0 for an argument outside the domain
    lazy_branches: bool = False  # its `if` evaluates only the side that is taken
