"""A model on its way to a backend: parameters to sample, values to compute and terms to add up.

After lowering, everything that depends on data alone is in `preparation`, and `steps` are in running order.

A readable program keeps each observation, as an `Observed` step. It may also hold what a tuned one never does: calls
of functions, a library's wrappers, and a `LogDensity` of a library's scalar family inside an expression.
"""

from dataclasses import dataclass, field
from typing import Literal

from specc.errors import Span
from specc.ir.calls import NamedFunction, OwnDist, OwnFamily
from specc.ir.expr import Dims, Dist, Expr, Ref, node
from specc.ir.model import Define, Dim, Model, State


@node
class Parameter:
    """A value that the sampler moves. `prior`, if any, is a family that the backend spells, on this very support.

    A bound is scalar or has the parameter's dimensions. `ordered`, `simplex` and `cholesky_corr` run along the last
    dimension, or the last two.
    """

    ref: Ref
    span: Span
    prior: Dist | OwnDist | None = None
    constraint: Literal["interval", "ordered", "simplex", "cholesky_corr"] = "interval"
    lower: Expr | None = None
    upper: Expr | None = None
    comment: str = ""
    # For a correlation matrix's factor: the vector of SDs whose prior the library states together with this one.
    scale: Ref | None = None


@node
class Term:
    """Adds the sum of all cells of `value` to the log density.

    In a tuned program, a `LogDensity` appears only as the whole of a term, for a family that the backend spells.
    """

    name: str
    value: Expr
    span: Span
    subject: str  # what it is the density of, for naming the values that come of it
    comment: str = ""


@node
class Observed:
    """Data with a distribution: one observation for each cell of `dims`, in row-major order.

    The `values`, one or `rt, response`, have `dims` and then the distribution's event dimensions. A `Density` has no
    values: its argument is each observation's log likelihood. That is also how latents are summed out, and then
    `Readable.predictions` draw the outcomes.
    """

    name: str  # as `specc check` names the outcome, which may also be the name of an input
    dims: Dims
    values: tuple[Expr, ...]
    dist: Dist | OwnDist
    span: Span
    comment: str = ""
    latents: tuple[str, ...] = ()  # those that are summed out in it


@node
class Drawn:
    """A new value for each cell of `ref`: a summed-out latent, or a prediction of the outcome that `outcome` names.

    It is coded as in a `LogDensity`. For `rt, response`, the two stand along a further, last axis that `ref` lacks.
    """

    ref: Ref
    dist: Dist | OwnDist
    span: Span
    outcome: str = ""


@node
class RowLoop:
    """A `recur` block as one loop over the rows of `dim`. All its states and definitions have that dimension.

    A state is its `start` in a row that has no `previous` one, and otherwise its `next` as read in the previous row.
    Then `body` is computed for the row. Without groups, `previous` is None and the previous row is the one above.
    """

    dim: str
    previous: Expr | None  # for each row, the number of the previous row of its group, counted from 1; or 0
    states: tuple[State, ...]
    body: tuple[Define, ...]
    span: Span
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
Step = Parameter | Define | Term | Require | Scan | Observed | Drawn | RowLoop


@node
class Input:
    """Data that the model reads: `value` is computed in the preparation and handed over as `ref`.

    A tuned program gets one input for each role in which it uses a value. A readable one gets the value once, so
    there a count, an index or a condition (0 or 1) may also be used as a number.
    """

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
    noncentred: frozenset[str] = frozenset()  # among the spec's parameters


@node
class Note:
    """What one pass did or declined to do to one statement, and why."""

    rewrite: str
    fired: bool
    reason: str
    span: Span


@node
class Caution:
    """Where a library's own family is known to differ from the spec's. `verify` and an export's README state it."""

    message: str
    span: Span
    constant: bool = False  # by a constant, which changes no posterior; otherwise only far in a tail
    small: tuple[Expr, ...] = ()  # besides the statement's own probabilities, what is tiny there


@dataclass(frozen=True)
class Folder:
    """What `prepare.py` must know about the export that it is part of."""

    files: dict[str, str] = field(default_factory=dict)  # by table, its CSV file if that is not `TABLE.csv`
    settings: dict[str, float] = field(default_factory=dict)  # the constants that `--set` gave
    checksum: str = ""  # of the exported data
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)  # levels whose order only the data file gave


@node
class Readable:
    """What a program that people read has besides its steps."""

    source: Model
    functions: tuple[NamedFunction, ...]  # all that are called, each after those that it calls
    families: tuple[OwnFamily, ...]  # their densities and draws are among the functions
    predictions: tuple[Step, ...]  # they run after the other steps, only to predict, and add nothing to the density
    cautions: tuple[Caution, ...]
    folder: Folder = field(default_factory=Folder)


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
    readable: Readable | None = None  # None for a tuned program

    @property
    def all_steps(self) -> tuple[Step, ...]:
        return (*self.steps, *(self.readable.predictions if self.readable else ()))

    @property
    def observed(self) -> list[Observed]:
        return [step for step in self.steps if isinstance(step, Observed)]

    @property
    def parameters(self) -> list[Parameter]:
        return [step for step in self.steps if isinstance(step, Parameter)]


Constraint = Literal["interval", "mixed_interval", "ordered", "simplex", "cholesky_corr"]


@dataclass(frozen=True)
class Idioms:
    """How a person writes a model in one library. The sets hold the names of families in the dialect."""

    truncated: frozenset[str] = frozenset()  # those that it truncates, at bounds that are finite or left out
    censored: frozenset[str] = frozenset()
    mixed: frozenset[str] = frozenset()  # those that may be arms of its own Mixture, which has no `over`
    extra_zeros: frozenset[str] = frozenset()  # such as `Hurdle Gamma`; they take p rounded, so each is also rough
    rough: frozenset[str] = frozenset()  # less exact than ours far in a tail; also as in `Truncated Normal`
    unsafe_at_edge: frozenset[str] = frozenset()  # a sure success, or else a mean of 0, gives a NaN gradient
    whole_priors: bool = False  # a parameter comes with its whole prior, and terms are not simply added
    ratings_from_zero: bool = False
    joint_lkj: bool = False  # it has an LKJ prior only together with that of the SDs: see `Parameter.scale`
    moves_products: bool = False  # into a branch, so that a NaN in the side not taken reaches a gradient
    row_loops: bool = False  # a recurrence is a `RowLoop` and not a `Scan`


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
    idioms: Idioms | None = None  # with them, the program is the readable one
    # It compiles its own loops for the data: it finds what rows share, and skips a side that the data rule out.
    own_loops: bool = False
