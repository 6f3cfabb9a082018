"""A checked spec: its dimensions and its statements in source order. Any prefix of the statements is a model too."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Literal

from specc.errors import Span
from specc.ir.expr import Dims, Dist, Expr, LogDensity, Ref, base, node, union
from specc.ir.names import FreshNames
from specc.ir.traverse import walk


@node
class Dim:
    """`labels` are set when the spec fixes them (also for `dim k = 3`); `size` when they are 1 to a computed size.

    With neither, the data gives them: a table's rows or keys, or a factor's inferred levels.
    """

    name: str
    origin: Literal["dim", "rows", "keys", "levels"]
    span: Span
    labels: tuple[str, ...] | None = None
    size: Expr | None = None
    ordered: bool = False


@node
class Column:
    """`ref.dims` is the table's dimension, then for a wide column the dimension across the file.

    `header` is the header's text. For a wide column it is a template in which `{d}` stands for each label of `d`.
    """

    ref: Ref
    header: str
    span: Span
    optional: bool = False
    bounds: tuple[Expr, Expr] | None = None  # scalar data
    owns_levels: bool = False  # a factor that declares its dimension, unlike `factor of`
    exact: bool = False


def added_header(ref: Ref) -> str:
    """For a column that specc adds: its name, or such as `recalled_{position}` if it spreads over several."""
    return ref.name + "".join(f"_{{{dim}}}" for dim in ref.dims[1:])


@node
class Table:
    """`where` is evaluated before filtering: its `Label`s and levels are those of the whole file."""

    name: str
    path: str
    columns: tuple[Column, ...]
    span: Span
    key: str | None = None
    where: Expr | None = None


@node
class Constant:
    ref: Ref
    value: Expr
    span: Span


@node
class Define:
    """`value` has the dimensions of `ref`. `comment` is the user's, without `#`, and may hold several lines."""

    ref: Ref
    value: Expr
    span: Span
    report: bool = False
    comment: str = ""


@node
class Prior:
    """A parameter. With a discrete distribution it is a latent, which is summed out."""

    ref: Ref
    dist: Dist
    span: Span
    ordered: str | None = None  # the dimension along which it increases
    coordinates: Literal["centered", "noncentered"] | None = None
    comment: str = ""
    mask = used = None  # unlike an `Observe`, it leaves no cell out

    @cached_property
    def density(self) -> LogDensity:
        return LogDensity("pdf", self.dist, (self.ref,))


@node
class Observe:
    """`name` is an identifier, unique among observations: the outcome's own where that is a plain name.

    `used` is a data condition that joins the `where` mask with "no outcome is missing"; None means every cell.
    `mask` is the `where` alone.
    """

    name: str
    outcomes: tuple[Expr, ...]
    dist: Dist
    span: Span
    mask: Expr | None = None
    used: Expr | None = None
    comment: str = ""

    @cached_property
    def density(self) -> LogDensity:
        return LogDensity("pdf", self.dist, self.outcomes)

    @cached_property
    def dims(self) -> Dims:
        """The first outcome's dimensions, in its order; the second's if the first is a single number."""
        return union(*(outcome.dims for outcome in self.outcomes))


@node
class State:
    """`ref` has the table's dimension first and holds the value before each row. `start` and `next` have its
    dimensions; `start` is read at a group's first row."""

    ref: Ref
    start: Expr
    next: Expr
    span: Span


@node
class Recur:
    """All states of a block share one stage. Nothing in the block reads a state or definition at another row."""

    table: str
    by: tuple[Ref, ...]
    states: tuple[State, ...]
    definitions: tuple[Define, ...]
    span: Span
    comment: str = ""


Stochastic = Prior | Observe  # a statement with a `~`, which gives one term of the joint density
Statement = Dim | Table | Constant | Define | Prior | Observe | Recur


@node
class LabelUse:
    """Labels written in the spec that only the data can confirm. If `complete`, they must be all of them (`match`)."""

    dim: str
    labels: tuple[str, ...]
    span: Span
    complete: bool = False


@node
class Model:
    """Only a `dim` statement puts its `Dim` among the statements; `dims` has all, in order of declaration."""

    name: str
    dims: dict[str, Dim]
    statements: tuple[Statement, ...]
    label_uses: tuple[LabelUse, ...] = ()
    comment: str = ""

    def dim(self, name: str) -> Dim:
        return self.dims[base(name)]

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {s.name: s for s in self.statements if isinstance(s, Table)}

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {column.ref.name: column for table in self.tables.values() for column in table.columns}

    @cached_property
    def constants(self) -> dict[str, Constant]:
        return {s.ref.name: s for s in self.statements if isinstance(s, Constant)}

    @cached_property
    def recurrences(self) -> tuple[Recur, ...]:
        return tuple(s for s in self.statements if isinstance(s, Recur))

    @cached_property
    def definitions(self) -> dict[str, Define]:
        """Every definition, those inside `recur` included."""
        flat = (inner for s in self.statements for inner in (s.definitions if isinstance(s, Recur) else (s,)))
        return {s.ref.name: s for s in flat if isinstance(s, Define)}

    @cached_property
    def states(self) -> dict[str, tuple[Recur, State]]:
        return {state.ref.name: (block, state) for block in self.recurrences for state in block.states}

    @cached_property
    def priors(self) -> dict[str, Prior]:
        return {s.ref.name: s for s in self.statements if isinstance(s, Prior)}

    @cached_property
    def parameters(self) -> dict[str, Prior]:
        """The continuous parameters."""
        return {name: prior for name, prior in self.priors.items() if not prior.dist.discrete}

    @cached_property
    def latents(self) -> dict[str, Prior]:
        return {name: prior for name, prior in self.priors.items() if prior.dist.discrete}

    @cached_property
    def observations(self) -> dict[str, Observe]:
        return {s.name: s for s in self.statements if isinstance(s, Observe)}

    @cached_property
    def reports(self) -> dict[str, Define]:
        return {name: define for name, define in self.definitions.items() if define.report}

    @cached_property
    def stochastics(self) -> tuple[Stochastic, ...]:
        """The priors and observations, in source order."""
        return tuple(s for s in self.statements if isinstance(s, Stochastic))

    @property
    def names(self) -> set[str]:
        """Of all values and dimensions."""
        return {*self.dims, *self.columns, *self.constants, *self.definitions, *self.states, *self.priors}

    def in_declared_order(self, dims: Dims) -> Dims:
        order = list(self.dims)
        return tuple(sorted(dims, key=lambda dim: (order.index(base(dim)), dim)))

    def fresh_names(self) -> FreshNames:
        """A maker of names for new columns, which collide with none of the model's names or headers."""
        return FreshNames({*self.names, *(column.header for column in self.columns.values())}, underscore=True)

    def operands(self, expr: Expr) -> Sequence[Expr]:
        """What a node is computed from: its children, or for a name what its definition or recurrence reads."""
        if isinstance(expr, Ref) and expr.name in self.definitions:
            return (self.definitions[expr.name].value,)
        if isinstance(expr, Ref) and expr.name in self.states:
            block, state = self.states[expr.name]
            return (state.next, state.start, *block.by)
        return expr.children

    def walk_through(self, *roots: Expr) -> Iterator[Expr]:
        """Like `walk`, but also through the definitions and recurrences that the roots name."""
        return walk(*roots, into=self.operands)

    def names_behind(self, *roots: Expr) -> set[str]:
        """Every name that the roots depend on, directly or not."""
        return {expr.name for expr in self.walk_through(*roots) if isinstance(expr, Ref)}

    def priors_behind(self, *roots: Expr, through: dict[str, Prior] | None = None) -> set[str]:
        """Like `names_behind`, but also through priors: all that must be known before the roots can be drawn."""
        names = self.names_behind(*roots)
        for name, prior in reversed(
            (self.priors if through is None else through).items()
        ):  # a prior reads only those above it
            if name in names:
                names |= self.names_behind(prior.dist)
        return names

    def reads_latent(self, *roots: Expr) -> bool:
        return not self.names_behind(*roots).isdisjoint(self.latents)

    def columns_behind(self, *roots: Expr) -> dict[str, Column]:
        behind = self.names_behind(*roots)
        return {name: column for name, column in self.columns.items() if name in behind}

    @cached_property
    def outcome_columns(self) -> dict[str, Column]:
        """The columns from which the observed outcomes are computed."""
        return self.columns_behind(*(outcome for each in self.observations.values() for outcome in each.outcomes))


class Dependence:
    """`expr in Dependence(definitions, test)` looks through definitions, but not into the steps behind a state."""

    def __init__(self, definitions: dict[str, Define], test: Callable[[Expr], bool]) -> None:
        self._definitions, self._test = definitions, test
        self._known: dict[Expr, bool] = {}

    def __contains__(self, root: Expr) -> bool:
        if (found := self._known.get(root)) is not None:
            return found
        pending = [root]
        while pending:
            expr = pending.pop()
            defined = self._definitions.get(expr.name) if isinstance(expr, Ref) else None
            parts = (defined.value,) if defined else expr.children
            if unknown := [part for part in parts if part not in self._known]:
                pending += [expr, *unknown]
            else:
                self._known[expr] = self._test(expr) or any(self._known[part] for part in parts)
        return self._known[root]
