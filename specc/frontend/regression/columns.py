"""The columns of a design: which factors get contrasts, by R's rule, and how each column is written."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from specc.frontend.phrases import Context
from specc.frontend.regression import contrasts
from specc.frontend.regression.predictors import (
    STANDARDISING,
    Predictor,
    argument_of,
    may_be_missing,
    own_function,
    unstandardised,
)
from specc.frontend.regression.statistics import RowStatistics
from specc.frontend.regression.terms import FormulaVariable, TermList
from specc.frontend.regression.writer import StatementWriter, as_name
from specc.syntax import Node, one_line


class CodedPredictor(NamedTuple):
    """A predictor within one term."""

    predictor: Predictor
    each_level: bool = False  # a factor has a column for each level here, and not its contrasts

    @property
    def width(self) -> int:
        return len(self.predictor.levels) - (not self.each_level) if self.predictor.is_factor else 1


CodedTerm = tuple[CodedPredictor, ...]


class Multiplier(NamedTuple):
    label: str
    text: str  # of a monotonic effect, only the level's position: its real value rests on parameters
    predictor: Predictor


class DesignColumn(NamedTuple):
    """The product of one column from each of a term's predictors. The intercept has none."""

    multipliers: tuple[Multiplier, ...] = ()
    term: str = "intercept"

    @property
    def label(self) -> str:
        return ":".join(each.label for each in self.multipliers) or "intercept"


def code_terms(whole: TermList, predictors: dict[FormulaVariable, Predictor]) -> list[CodedTerm]:
    """A factor gets contrasts if the rest of its term lies within an earlier term.

    Without an intercept, the first factor has a column for each level in any case.
    """
    coded, earlier = [], [frozenset[FormulaVariable]()]
    level_is_set = whole.intercept
    for term in whole.terms:
        parts = []
        for variable in term:
            predictor = predictors[variable]
            margin = frozenset(term) - {variable}
            each_level = predictor.is_factor and not (level_is_set and any(margin <= other for other in earlier))
            level_is_set |= predictor.is_factor
            parts.append(CodedPredictor(predictor, each_level))
            if predictor.by:
                parts.append(CodedPredictor(predictor.by, each_level=True))
        coded.append(tuple(parts))
        earlier.append(frozenset(term))
    return coded


def width(term: CodedTerm) -> int:
    return prod(part.width for part in term)


class ColumnWriter:
    """Gives the text of a column, and first defines the contrasts and centred numbers that it names."""

    def __init__(self, context: Context, writer: StatementWriter) -> None:
        self.context, self.writer = context, writer
        self._operands: dict[int, str] = {}  # by the node's identity, or nested calls would take exponential time

    def columns(self, term: CodedTerm) -> Iterator[DesignColumn]:
        """The first factor varies fastest."""
        text = ":".join(part.predictor.label for part in term)
        choices = [list(self._multipliers(part)) for part in term]
        for chosen in product(*reversed(choices)):
            yield DesignColumn(chosen[::-1], text)

    def _multipliers(self, part: CodedPredictor) -> Iterator[Multiplier]:
        predictor, node = part.predictor, part.predictor.variable.node
        if predictor.is_factor:
            coding = contrasts.CODINGS.get(predictor.function, contrasts.successive_differences)
            coding = contrasts.indicators if part.each_level else coding
            for label, hint, text in coding(self.operand(predictor.subject.node), predictor.levels):
                named = self.writer.define(as_name(f"{predictor.name} {hint}"), text, node) if hint else text
                yield Multiplier(f"{predictor.name}({label})", named, predictor)
        elif predictor.function == "monotonic":
            yield Multiplier(predictor.label, f"(index({predictor.name}) - 1)", predictor)
        elif predictor.function == "smooth":
            by = predictor.by.subject.node if predictor.by else None
            yield Multiplier(predictor.label, self.centered(predictor.subject.node, by), predictor)
        else:
            yield Multiplier(predictor.label, self.operand(node), predictor)

    def operand(self, node: Node) -> str:
        """Text that can stand beside any operator."""
        if id(node) not in self._operands:
            text, is_whole = (
                one_line(node, self._instead),
                node.data in ("name", "number", "call", "subscript", "group"),
            )
            self._operands[id(node)] = text if is_whole else f"({text})"
        return self._operands[id(node)]

    def _instead(self, node: Node) -> str | None:
        function = own_function(self.context, node)
        if not function:
            return None
        inner = argument_of(self.context, node).node
        if function not in STANDARDISING:
            return self.operand(inner)
        centered = self.centered(inner)
        if function == "center":
            return centered
        spread = self.statistics(inner).sd(self.operand(inner), centered)
        return self.writer.define(f"{self.stem(inner)}_scaled", f"{centered} / {spread}", node)

    def centered(self, node: Node, by: Node | None = None) -> str:
        """With `by`, within each of that factor's levels."""
        value, name = self.operand(node), f"{self.stem(node)}_centered" + (f"_in_{self.stem(by)}" if by else "")
        mean = self.statistics(node).mean(value, self.operand(by) if by else "")
        return self.writer.define(name, f"{value} - {mean}", node)

    def statistics(self, node: Node) -> RowStatistics:
        value = unstandardised(self.context, node)
        return RowStatistics(value.dims, f"missing({self.operand(node)})" * may_be_missing(self.context, value))

    def stem(self, node: Node) -> str:
        """For the names of values that are made from this one."""
        name = as_name(one_line(node))
        return name if name[:1].isalpha() else f"x{name}"
