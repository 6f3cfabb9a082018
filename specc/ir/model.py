"""A checked spec: its dimensions and its statements in source order. Any prefix of the statements is a model too."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, TypeVar

from specc.errors import Span
from specc.ir.chains import Chain, chain_of
from specc.ir.expr import Dims, Dist, Expr, Lag, LogDensity, Ref, base, node, union
from specc.ir.missing import MissingCells, as_scored
from specc.ir.names import FreshNames
from specc.ir.traverse import walk


@node
class Dim:
    """A named axis. Unless the spec fixes its `labels` or `size`, the data give them."""

    name: str
    origin: Literal["dim", "rows", "keys", "levels"]  # a `dim` statement, a table's rows or keys, or a factor
    span: Span
    labels: tuple[str, ...] | None = None  # also for `dim k = 3`
    size: Expr | None = None  # if the labels run from 1 to a number that is computed from data
    ordered: bool = False


@node
class Column:
    """One declared column of a table. A wide one has a second dimension, and a file column for each of its labels."""

    ref: Ref
    header: str  # as in the file; for a wide column, `{d}` stands for each label of `d`
    span: Span
    optional: bool = False
    bounds: tuple[Expr, Expr] | None = None  # scalar data
    owns_levels: bool = False  # a factor that declares its dimension, unlike `factor of`
    exact: bool = False  # labels that differ in letter case are different
    parts: tuple[str, ...] = ()  # a `joined` factor is in no file: its levels are the combinations of these columns


def added_header(ref: Ref) -> str:
    """For a column that specc adds: its name, or such as `recalled_{position}` if it spreads over several."""
    return ref.name + "".join(f"_{{{dim}}}" for dim in ref.dims[1:])


@node
class Table:
    """A data file, its columns, and which of its rows to keep."""

    name: str
    path: str  # empty if the data come by `--data`
    columns: tuple[Column, ...]
    span: Span
    key: str | None = None  # the header of the column that names the rows
    where: Expr | None = None  # it sees the whole file, so its labels and levels are those before filtering

    @property
    def file_columns(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if not column.parts)


@node
class Constant:
    ref: Ref
    value: Expr
    span: Span


@node
class Define:
    """A named value: `name = …`, or `report name = …`."""

    ref: Ref
    value: Expr  # with the dimensions of `ref`
    span: Span
    report: bool = False
    comment: str = ""  # the user's, without `#`; it may hold several lines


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
    def chain(self) -> Chain | None:
        return chain_of(self.dist)

    @cached_property
    def density(self) -> LogDensity:
        return LogDensity("pdf", self.chain.given_previous(self.ref) if self.chain else self.dist, (self.ref,))


@node
class Observe:
    """Data with a distribution: one term of the likelihood."""

    name: str  # unique among observations; the outcome's own where that is a plain name
    outcomes: tuple[Expr, ...]
    dist: Dist
    span: Span
    mask: Expr | None = None  # the statement's `where`
    used: Expr | None = None  # where the mask holds and no outcome is missing; None means every cell
    comment: str = ""

    @cached_property
    def density(self) -> LogDensity:
        return LogDensity("pdf", self.dist, as_scored(self.dist, self.outcomes))

    @property
    def scores_missing(self) -> bool:
        """Under `deadline` or `silent`, a missing time is an outcome: no response came."""
        return self.dist.family == "Deadline"

    @cached_property
    def dims(self) -> Dims:
        """The first outcome's dimensions, in its order; the second's if the first is a single number."""
        return union(*(outcome.dims for outcome in self.outcomes))


@node
class State:
    """A value that a `recur` block carries from row to row, such as what a learner expects."""

    ref: Ref  # its value before each row; the table's dimension comes first
    start: Expr  # read at a group's first row
    next: Expr
    span: Span


@node
class Recur:
    """A `recur` block. Its states are all data or all depend on parameters, and it reads them in one row only."""

    table: str
    by: tuple[Ref, ...]
    states: tuple[State, ...]
    definitions: tuple[Define, ...]
    span: Span
    comment: str = ""


Stochastic = Prior | Observe  # a statement with a `~`, which gives one term of the joint density
Statement = Dim | Table | Constant | Define | Prior | Observe | Recur
_Kind = TypeVar("_Kind", bound=Statement)


def term_roots(term: Stochastic) -> tuple[Expr, ...]:
    """All that a term computes: its density, and which of its cells count."""
    return (term.density, term.used) if term.used else (term.density,)


@node
class LabelUse:
    """Labels written in the spec that only the data can confirm. If `complete`, they must be all of them (`match`)."""

    dim: str
    labels: tuple[str, ...]
    span: Span
    complete: bool = False
    owner: str = "`match`"  # what needs them all


@node
class DefCall:
    """One call of a `def`. The model holds `result`, which is `body` with `args` in the place of `formals`."""

    name: str
    comment: str
    formals: tuple[Ref, ...]
    body: Expr
    args: tuple[Expr, ...]
    result: Expr
    local_names: tuple[tuple[str, Expr], ...] = ()  # the parts of `body` that the user has named


@node
class Model:
    """What a spec means. The front end makes one, the reference evaluates it, and lowering turns it into a program."""

    name: str
    dims: dict[str, Dim]  # all, in order of declaration; only `dim` statements are also among the statements
    statements: tuple[Statement, ...]
    label_uses: tuple[LabelUse, ...] = ()
    comment: str = ""
    calls: tuple[DefCall, ...] = ()  # they add no meaning, but let a readable program keep the functions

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

    def changing(self, kind: type[_Kind], change: Callable[[_Kind], Statement]) -> "Model":
        """With `change` applied to each statement of one kind."""
        return replace(self, statements=tuple(change(s) if isinstance(s, kind) else s for s in self.statements))

    def with_columns(self, columns: Sequence[Column]) -> "Model":
        """Each joins the table of its first dimension. Where that is no table, it gets its own, which has no file."""

        def widened(table: Table) -> Table:
            return replace(table, columns=(*table.columns, *(c for c in columns if c.ref.dims[:1] == (table.name,))))

        alone = [Table(c.ref.name, "", (c,), c.span) for c in columns if self.tables.keys().isdisjoint(c.ref.dims[:1])]
        return replace(self, statements=(*reversed(alone), *self.changing(Table, widened).statements))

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
        priors = self.priors if through is None else through
        for name, prior in reversed(priors.items()):  # a prior reads only those above it
            if name in names:
                names |= self.names_behind(prior.dist)
        return names

    def reads_latent(self, *roots: Expr) -> bool:
        return not self.names_behind(*roots).isdisjoint(self.latents)

    def is_carrier(self, expr: Expr) -> bool:
        """Whether this node brings a value from an earlier row."""
        return isinstance(expr, Lag) or (isinstance(expr, Ref) and expr.name in self.states)

    def in_own_row(self, *roots: Expr, until: Sequence[Expr] = ()) -> list[Expr]:
        """The nodes behind the roots, up to and including the lags and states, and those in `until`."""
        return list(walk(*roots, into=lambda x: () if self.is_carrier(x) or x in until else self.operands(x)))

    def missing_cells(self, also_optional: Collection[str] = ()) -> MissingCells:
        """It follows definitions to the optional columns, but not states."""

        def behind(ref: Ref) -> Expr | bool:
            if ref.name in self.definitions:
                return self.definitions[ref.name].value
            return ref.name in also_optional or (ref.name in self.columns and self.columns[ref.name].optional)

        return MissingCells(behind)

    def plain_parts(self, column: Column) -> list[Ref]:
        """What a `joined` column is made of, or else the column itself. A part may be joined in turn."""
        if not column.parts:
            return [column.ref]
        return list(dict.fromkeys(ref for part in column.parts for ref in self.plain_parts(self.columns[part])))

    def columns_behind(self, *roots: Expr) -> dict[str, Column]:
        behind = self.names_behind(*roots)
        return {name: column for name, column in self.columns.items() if name in behind}

    @cached_property
    def outcome_columns(self) -> dict[str, Column]:
        """The columns from which the observed outcomes are computed."""
        return self.columns_behind(*(outcome for each in self.observations.values() for outcome in each.outcomes))


class Dependence:
    """Tells whether an expression rests on a node that passes `test`, through definitions but not into a state."""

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
