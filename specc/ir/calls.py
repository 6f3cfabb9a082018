"""Functions that a readable program defines once and then calls: a spec's `def`s, and families that a library lacks.

A function describes one cell. The dimensions of its formals are those that it needs whole, such as the accumulators
of a race; a call applies it to each cell of all the other dimensions that the arguments have.
"""

from functools import cached_property

from specc.ir.expr import DISTRIBUTION, Dims, Dist, Expr, Ref, Stage, Type, node, union, without
from specc.ir.model import Define
from specc.ir.traverse import bottom_up, substitute

# All that a function draws from. Every other family's draws are written in terms of these.
BASIC_DRAWS = ("Uniform", "Normal", "Exponential", "Gamma", "Beta", "Poisson", "Binomial", "Multinomial")
MOST_ATTEMPTS = 100_000  # of a draw by rejection; then it fails


@node
class Noise:
    """An independent draw for each cell of `ref` and of the call: from `BASIC_DRAWS`, or a scalar `OwnFamily`."""

    ref: Ref
    dist: "Dist | OwnDist"


@node
class NamedFunction:
    """It reads nothing but its formals. Only a function that draws has `Noise`, `accepted` or two results."""

    name: str
    comment: str  # what it computes, with the formula's source
    formals: tuple[Ref, ...]
    steps: tuple[Define | Noise, ...]
    results: tuple[Expr, ...]
    result_dims: Dims = ()
    sizes: tuple[tuple[str, int], ...] = ()  # of the dimensions that it uses and that no formal has
    accepted: Expr | None = None  # all steps are repeated until this holds
    written: Expr | None = None  # a `def`'s body as the spec has it

    @cached_property
    def whole_dims(self) -> Dims:
        return union(*(formal.dims for formal in self.formals))


@node
class Apply(Expr):
    """A call of a function with one result. Each argument has at least the dimensions of its formal."""

    function: NamedFunction
    args: tuple[Expr, ...]

    stage = Stage.PARAMETER  # a call on data alone is written out, in the data preparation

    @cached_property
    def dims(self) -> Dims:
        cells = without(union(*(arg.dims for arg in self.args)), self.function.whole_dims)
        return union(cells, self.function.result_dims)

    @cached_property
    def type(self) -> Type:
        return self.function.results[0].type

    @property
    def mixed_dims(self) -> Dims:
        return self.function.whole_dims

    @cached_property
    def written_out(self) -> Expr | None:
        """The body of a `def` with these arguments in it."""
        body = self.function.written
        return body and substitute(body, dict(zip(self.function.formals, self.args, strict=True)))


@node
class OwnFamily:
    """A distribution that the program defines for itself. Its outcomes are coded as in a `LogDensity`."""

    name: str  # in snake case, such as `wiener` or `truncated_gamma`
    density: NamedFunction  # of the outcomes and then the arguments; -inf wherever the density is 0
    draw: NamedFunction | None  # of the arguments, with one result for each outcome; an improper family has none
    outcomes: int  # 2 for `rt, response`
    discrete: bool
    from_zero: bool = False  # its outcome is a rating, and it counts those from 0 as its library does

    @property
    def event_dims(self) -> Dims:
        return self.density.formals[0].dims

    @property
    def arguments(self) -> tuple[Ref, ...]:
        return self.density.formals[self.outcomes :]


@node
class OwnDist(Expr):
    """Like a `Dist`, of an `OwnFamily`."""

    family: OwnFamily
    args: tuple[Expr, ...]

    type = DISTRIBUTION

    @cached_property
    def dims(self) -> Dims:
        return without(union(*(arg.dims for arg in self.args)), self.family.density.whole_dims)

    @property
    def event_dims(self) -> Dims:
        return self.family.event_dims

    @property
    def discrete(self) -> bool:
        return self.family.discrete


def without_calls(expr: Expr) -> Expr:
    """With every `def` written out again, as the reference needs it."""
    return bottom_up(lambda part: (isinstance(part, Apply) and part.written_out) or part)(expr)
