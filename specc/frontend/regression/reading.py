"""A formula as R users write it, `rt ~ load + (1 | subject)`, read before there is any table."""

from typing import NamedTuple

from specc.frontend.regression.predictors import FORMULA_FUNCTIONS
from specc.frontend.regression.terms import Formula, FormulaVariable
from specc.syntax import Node, one_line, parse_formula


class PredictorUse(NamedTuple):
    text: str  # `scale(log(n))`
    function: str  # the outermost call, `scale`; `by` for a smooth's factor; empty for a plain name
    subject: str  # what a formula's own function is applied to, `log(n)`; otherwise the text again
    names: tuple[str, ...]  # the values that it reads, `n`


class LoneFormula(NamedTuple):
    outcome: str
    outcome_names: tuple[str, ...]
    right: str  # as it would follow `regression mu =`
    intercept: bool
    terms: tuple[tuple[PredictorUse, ...], ...]  # of the population; a main effect has one predictor
    predictors: tuple[PredictorUse, ...]  # all, with those before a bar, a smooth's `by`, and offsets
    groupings: tuple[str, ...]  # the names after a bar
    prior_classes: tuple[str, ...]  # that it may need; `corr` is spare if a grouping turns out to have one column


def read_formula(text: str, file: str = "--formula") -> LoneFormula:
    parsed = parse_formula(text, file)
    outcome, right = parsed.tree.children
    formula = Formula(right, parsed.source)
    population, groups = formula.population, formula.groups
    terms = [*population.terms, *(term for group in groups for term in group.effects.terms)]
    variables = [*(variable for term in terms for variable in term), *formula.offsets]
    keywords = (node for each in variables if each.function == "smooth" for node in each.node.all_of("keyword"))
    splits = [by for name, by in (node.children for node in keywords) if name == "by"]
    uses = [*map(_use, variables), *(PredictorUse(one_line(by), "by", one_line(by), _names(by)) for by in splits)]
    functions = {variable.function for variable in variables}
    needs = {
        "intercept": population.intercept,
        "b": population.terms,
        "sd": groups,
        "corr": any(group.correlated and group.effects.terms for group in groups),
        "smooth_sd": "smooth" in functions,
        "steps": "monotonic" in functions,
    }
    return LoneFormula(
        one_line(outcome),
        _names(outcome),
        one_line(right),
        population.intercept,
        tuple(tuple(map(_use, term)) for term in population.terms),
        tuple(dict.fromkeys(uses)),
        _names(*(variable.node for group in groups for variable in group.grouping)),
        tuple(kind for kind, needed in needs.items() if needed),
    )


def _use(variable: FormulaVariable) -> PredictorUse:
    subject = variable.node
    if variable.function in FORMULA_FUNCTIONS and (arguments := subject.children[1]):
        subject = arguments.children[0]
    return PredictorUse(variable.text, variable.function, one_line(subject), _names(subject))


def _names(*nodes: Node) -> tuple[str, ...]:
    found = (inner for node in nodes for inner in node.descendants() if inner.data == "name")
    return tuple(dict.fromkeys(str(inner.children[0]) for inner in found))
