"""A model as equations, statement by statement, with the key to their notation."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from specc.errors import Span
from specc.frontend import Regression
from specc.ir import (
    FAMILIES,
    Constant,
    Define,
    Dim,
    Model,
    Observe,
    Prior,
    Recur,
    Statement,
    Stochastic,
    walk,
    written_name,
)
from specc.ir import expr as e
from specc.report import notation as n
from specc.report.formulas import Typesetter, is_numbered
from specc.report.notation import Equation, Math
from specc.report.regressions import RegressionNotation
from specc.results.latex import GREEK
from specc.words import rows_of_table

_READABLE_NODES = 400
_LISTED_LABELS = 12


class EquationGroup(NamedTuple):
    """Equations that are set in one block."""

    equations: list[Equation]
    preface: str = ""  # how a recurrence's equations are read


class Equations:
    def __init__(
        self, model: Model, constants: Mapping[str, float] | None = None, regressions: Sequence[Regression] = ()
    ) -> None:
        """`constants` are the values that a fit used, which `--set` may have changed."""
        self.model, self.constants = model, constants or {}
        names = model.names
        free = (letter for letter in "ijklmn" if letter not in names)
        letters = dict(zip((dim.name for dim in model.dims.values() if dim.origin == "rows"), free, strict=False))
        symbols = {word: letter for word, letter in GREEK.items() if letter not in names}
        self.notation = RegressionNotation(Typesetter(model, symbols, letters), regressions)
        self.scope = self.notation.scope
        self.blocks = [EquationGroup([])]
        for statement in model.statements:
            if isinstance(statement, Recur):
                self.blocks += [self._recurrence(statement), EquationGroup([])]
            elif isinstance(statement, Define | Prior) and self.notation.covers(statement):
                self.blocks[-1].equations.extend(self.notation.equations(statement))
            elif equation := self.of(statement):
                self.blocks[-1].equations.append(equation)
        self.blocks = [block for block in self.blocks if block.equations]

    def of(self, statement: Statement) -> Equation | None:
        match statement:
            case Dim(name, size=e.Expr() as size):
                return self._equal(self.scope, e.Size(name), size, statement.span)
            case Constant(ref, value):
                fitted = e.Const(self.constants[ref.name]) if ref.name in self.constants else value
                return self._equal(self.scope, ref, fitted, statement.span)
            case Define(ref, value):
                return self._equal(self.scope.running(*ref.dims), ref, value, statement.span, statement.comment)
            case Prior(ref) if ref.name in self.notation.own_priors or ref.name in self.notation.hidden:
                return self.notation.prior(statement)
            case Prior(ordered=ordered):
                return self._drawn(statement, [n.words(f", increasing along {ordered}")] if ordered else [])
            case Observe(mask=mask):
                scope = self.scope.running(*statement.density.dims)
                return self._drawn(
                    statement, [n.words(", where "), _written(scope, mask, statement.span)] if mask else []
                )
        return None

    def key(self, labels: Mapping[str, Sequence[str] | range] | None = None) -> list[str]:
        """Sentences on the indices and on the distributions' arguments."""
        dims = (dim for dim in self.model.dims.values() if dim.name not in self.notation.hidden)
        indices = [self._index(dim, (labels or {}).get(dim.name, dim.labels)) for dim in dims]
        terms = (self.model.priors | self.model.observations).values()
        roots = [term.dist for term in terms] + [define.value for define in self.model.definitions.values()]
        used = dict.fromkeys(d.alias or written_name(d.family) for d in walk(*roots) if isinstance(d, e.Dist))
        families = [
            f"{name}({', '.join(FAMILIES[name].arguments)})"
            for name in used
            if FAMILIES[name].help and FAMILIES[name].arguments and name not in ("Race", "MvNormal", "Point", "Markov")
        ]
        sentences = [f"Indices: {'; '.join(indices)}."] if indices else []
        sentences += self.notation.key
        if any(_has_dot(equation) for block in self.blocks for equation in block.equations):
            sentences.append("A dot in place of an index stands for all of its values at once.")
        if "Markov" in used:
            sentences.append(
                "In Markov(start, T), a chain's first state has the probabilities start, and each later one has the "
                "row of T that belongs to the state before it."
            )
        return sentences + ([f"Arguments: {', '.join(families)}."] if families else [])

    def _index(self, dim: Dim, labels: Sequence[str] | range | None) -> str:
        symbol = self.scope.letters.get(dim.name, dim.name)
        if dim.origin == "rows":
            return f"{symbol} runs over the {f'{len(labels)} ' if labels else ''}{rows_of_table(dim.name)}"
        if is_numbered(dim):
            return f"{symbol} runs from 1" + (f" to {len(labels)}" if labels else "")
        if labels and len(labels) <= _LISTED_LABELS:
            return f"{symbol} is one of {', '.join(map(str, labels))}"
        return f"{symbol} has {len(labels)} levels" if labels else f"the data give the levels of {symbol}"

    def _equal(self, scope: Typesetter, left: e.Expr, right: e.Expr, span: Span, comment: str = "") -> Equation:
        return Equation(scope.write(left), n.operator("="), _written(scope, right, span, number=True), comment)

    def _drawn(self, term: Stochastic, conditions: list[Math]) -> Equation:
        scope = self.scope.running(*term.density.dims)
        values = term.density.values
        left = scope.outcome(term.dist, values) if max(x.nodes for x in values) <= _READABLE_NODES else _see(term.span)
        return Equation(left, n.operator("∼"), n.row(_written(scope, term.dist, term.span), *conditions), term.comment)

    def _recurrence(self, block: Recur) -> EquationGroup:
        row = self.scope.running(block.table).index(block.table)

        def equations() -> Iterator[Equation | None]:
            for state in block.states:
                first = self.scope.running(*state.ref.dims).at({block.table: n.number(1)})
                yield self._equal(first, state.ref, state.start, state.span)
            yield from map(self.of, block.definitions)
            for state in block.states:
                scope = self.scope.running(*state.ref.dims)
                after = scope.at({block.table: n.row(row, n.operator("+"), n.number(1))}).write(state.ref)
                yield self._equal(scope, state.ref, state.next, state.span)._replace(left=after)

        letter = self.scope.letters.get(block.table, block.table)
        groups = " and ".join(ref.name for ref in block.by)
        within = f", within each {groups}: 1 is such a group's first row, and {letter} + 1 its next" if groups else ""
        preface = f"Row by row through {block.table}, in the file's order{within}."
        return EquationGroup(list(filter(None, equations())), f"{preface} {block.comment}".strip())


def _written(scope: Typesetter, expr: e.Expr, span: Span, number: bool = False) -> Math:
    if expr.nodes > _READABLE_NODES:
        return _see(span)
    return scope.value(expr) if number else scope.write(expr)


def _see(span: Span) -> Math:
    return n.words(f"(too long to print: {span.line_in_spec})")


def _has_dot(equation: Equation) -> bool:
    return n.symbol("•").mathml in equation.left.mathml + equation.right.mathml
