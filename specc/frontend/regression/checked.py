"""A formula checked against the spec's names: its predictors, its groupings, and the terms of each design."""

from collections import Counter
from typing import NamedTuple

from specc.frontend.phrases import Context, Phrase
from specc.frontend.regression.columns import CodedTerm, code_terms, width
from specc.frontend.regression.groupings import GroupingFactor, read_grouping
from specc.frontend.regression.levels import check_levels
from specc.frontend.regression.predictors import Predictor, own_function, read_predictor
from specc.frontend.regression.terms import Formula, FormulaVariable, TermList
from specc.ir.expr import Expr, without
from specc.syntax import Node


class Tier(NamedTuple):
    """The population's terms, or those of one grouping."""

    intercept: bool
    terms: list[CodedTerm]
    node: Node
    grouping: GroupingFactor | None = None
    name: str = ""  # `subject`, or `subject_2` for a second term on it
    correlated: bool = False

    @property
    def width(self) -> int:
        return self.intercept + sum(map(width, self.terms))


class CheckedFormula:
    def __init__(self, context: Context, formula: Formula, node: Node) -> None:
        self.context, self.scope = context, context.scope
        self.predictors: dict[FormulaVariable, Predictor] = {}
        for whole in (formula.population, *(group.effects for group in formula.groups)):
            self._read(whole, in_group=whole is not formula.population)
        groupings = [read_grouping(context, group.grouping) for group in formula.groups]
        self.offsets = [self._offset(variable) for variable in formula.offsets]
        predictors = [*self.predictors.values(), *(each.by for each in self.predictors.values() if each.by)]
        check_levels(predictors)
        values = [(each.subject, each.value) for each in (*predictors, *self.offsets)]
        for group, grouping in zip(formula.groups, groupings, strict=True):
            values.append((Phrase(group.grouping[0].node, context), grouping.value))
        self.has_rows = any(value.dims for _, value in values)
        self._check_rows(values)

        self.population = Tier(formula.population.intercept, code_terms(formula.population, self.predictors), node)
        self.groups, seen = [], Counter[str]()
        for group, grouping in zip(formula.groups, groupings, strict=True):
            seen[grouping.name] += 1
            name = grouping.name if seen[grouping.name] == 1 else f"{grouping.name}_{seen[grouping.name]}"
            terms = code_terms(group.effects, self.predictors)
            self.groups.append(Tier(group.effects.intercept, terms, group.node, grouping, name, group.correlated))

    def with_function(self, function: str) -> list[Predictor]:
        return [each for each in self.predictors.values() if each.function == function]

    def _offset(self, variable: FormulaVariable) -> Predictor:
        if not own_function(self.context, variable.node):
            raise self.scope.error("a formula keeps the word 'offset' for itself, so rename your 'def'.", variable.node)
        return read_predictor(self.context, variable, as_offset=True)

    def _read(self, whole: TermList, in_group: bool) -> None:
        factors: dict[str, FormulaVariable] = {}
        for term in whole.terms:
            for variable in term:
                if variable not in self.predictors:
                    self.predictors[variable] = read_predictor(self.context, variable)
                predictor = self.predictors[variable]
                if predictor.function == "smooth" and (in_group or len(term) > 1):
                    raise self.scope.error(
                        "a smooth cannot be part of an interaction or stand before a bar. For a curve in each level "
                        f"of a factor, write smooth({predictor.name}, by=f).",
                        variable.node,
                    )
                if predictor.is_factor and (first := factors.setdefault(predictor.name, variable)) != variable:
                    raise self.scope.error(
                        f"'{predictor.name}' has two codings here. Write {first.text} each time.", variable.node
                    )

    def _check_rows(self, values: list[tuple[Phrase, Expr]]) -> None:
        """A value for each subject beside one for each trial would silently give every pair of the two."""

        def size(pair: tuple[Phrase, Expr]) -> tuple[int, bool]:
            dims = pair[1].dims
            return len(dims), any(self.scope.dims[dim.rstrip("'")].origin == "rows" for dim in dims)

        if not values:
            return
        widest, rows = max(values, key=size)
        for phrase, value in values:
            if without(value.dims, rows.dims):
                phrase.within(value, rows.dims, f"'{widest.text}'")
