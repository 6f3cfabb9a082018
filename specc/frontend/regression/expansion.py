"""A spec's regressions. Each is expanded when the front end reaches it, since it rests on what is declared above."""

from collections.abc import Iterator, Sequence

from specc import limits
from specc.frontend.comments import Comments
from specc.frontend.phrases import Context
from specc.frontend.regression.checked import CheckedFormula
from specc.frontend.regression.columns import width
from specc.frontend.regression.groupings import add_joined_columns
from specc.frontend.regression.levels import UndeclaredLevels
from specc.frontend.regression.priors import PriorBlock
from specc.frontend.regression.records import Regression
from specc.frontend.regression.statements import RegressionWriter
from specc.frontend.regression.terms import Formula, too_many_columns
from specc.frontend.regression.writer import StatementWriter
from specc.ir import Model, Statement
from specc.syntax import Node, Parsed


class Expander:
    def __init__(self, context: Context, parsed: Parsed, comments: Comments) -> None:
        self.context, self.parsed, self.comments = context, parsed, comments
        self.writer = StatementWriter(context.scope, parsed)
        self.texts: list[tuple[Node, str]] = []  # each regression so far, and what it stands for
        self._written: list[RegressionWriter] = []
        self._width = 0
        self._formulas: dict[int, Formula] = {}  # by line
        terms = 0
        for node in (node for node in parsed.tree.children if node.data == "regression"):
            formula = self._formulas[node.meta.line] = Formula(node.children[1], parsed.source)
            terms += len(formula.population.terms) + sum(len(group.effects.terms) for group in formula.groups)
            if terms > limits.DESIGN_COLUMNS:
                raise context.scope.error(too_many_columns(f"this brings the terms to {terms:,}"), node.children[1])
        tables = [node for node in parsed.tree.children if node.data == "table"]
        self.joined = add_joined_columns(self.writer, tables, list(self._formulas.values()))

    def statements(self, node: Node, above: Sequence[Statement]) -> Iterator[tuple[Node, str]]:
        """Core statements with their comments. The caller must analyse each before it takes the next."""
        self.context.scope.check_new(node.children[0])
        try:
            checked = CheckedFormula(self.context, self._formulas[node.meta.line], node.children[1])
        except UndeclaredLevels as problem:
            problem.model = Model("", self.context.scope.dims, tuple(above))
            raise
        self._count_columns(checked)
        heading = self.comments.take(node.children[1])
        priors = PriorBlock(self.context, node, self.comments)
        comment = f"{heading}\n{self.comments.take(node)}".strip()
        self._written.append(RegressionWriter(node, checked, priors, self.writer, comment))
        self.texts.append((node, self.writer.text()))
        for statement, comment in self.writer.hand_over(node.meta.line):
            if statement.data != "dim":
                self.context.scope.lines.setdefault(str(statement.children[0].children[0]), statement.meta.line)
            yield statement, comment

    def regressions(self) -> tuple[Regression, ...]:
        return tuple(each.outline.record(each.name, self.context) for each in self._written)

    def _count_columns(self, checked: CheckedFormula) -> None:
        """Before any column is made."""
        for tier in (checked.population, *checked.groups):
            self._width += tier.width
            if self._width > limits.DESIGN_COLUMNS:
                widest = max(tier.terms, key=width, default=())
                text = ":".join(part.predictor.label for part in widest) or "the intercept"
                what = f"this brings the columns to {self._width:,}, of which {text} has {width(widest):,}"
                raise self.context.scope.error(too_many_columns(what), tier.node)
