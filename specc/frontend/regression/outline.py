"""What was written for one regression, noted as text, and made into its record only when someone asks."""

from dataclasses import dataclass, field
from functools import cache

from specc.frontend.phrases import Context
from specc.frontend.regression.checked import Tier
from specc.frontend.regression.columns import DesignColumn
from specc.frontend.regression.records import DesignMatrix, Effect, Regression, Spline
from specc.frontend.regression.writer import placed_at
from specc.ir.expr import Dist, Expr
from specc.syntax import parse_expression


@dataclass
class Outline:
    """Each field is what is needed for the `Regression`'s field of the same name."""

    designs: list[tuple[Tier, list[DesignColumn], str, dict[str, str]]] = field(default_factory=list)
    summands: list[tuple[str, str]] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    splines: list[tuple[str, str, str, str]] = field(default_factory=list)
    own_priors: dict[str, dict[str, Dist]] = field(default_factory=dict)
    scaffolding: set[str] = field(default_factory=set)

    def record(self, name: str, context: Context) -> Regression:
        @cache
        def value(text: str) -> Expr:
            (node,) = parse_expression(text, "").tree.children
            return context.phrase(placed_at(node, self.designs[0][0].node)).value

        def effect(column: DesignColumn) -> Effect:
            parts = tuple(value(each.text) for each in column.multipliers)
            variables = tuple(each.predictor.variable.text for each in column.multipliers)
            return Effect(column.label, column.term, parts, variables)

        def design(tier: Tier, columns: list[DesignColumn], dim: str, names: dict[str, str]) -> DesignMatrix:
            if tier.intercept and not tier.grouping:
                columns = [DesignColumn(), *columns]
            found = DesignMatrix(tuple(map(effect, columns)), context.source.span(tier.node), dim, names)
            if not tier.grouping:
                return found
            # With `||`, a column for each level gives each kind of subject its own SD, which is a sound model.
            parts = (part for term in tier.terms for part in term if tier.correlated or not part.each_level)
            slopes = {part.predictor.variable.text: part.predictor.value for part in parts}
            return found._replace(
                grouping=tier.grouping.written, members=tier.grouping.value, slopes=tuple(slopes.items())
            )

        multipliers = [each for _, columns, _, _ in self.designs for column in columns for each in column.multipliers]
        monotonic = (each.predictor.value for each in multipliers if each.predictor.function == "monotonic")
        contrasts = (
            each.text for each in multipliers if each.predictor.is_factor and each.text in context.scope.values
        )
        return Regression(
            name,
            tuple(design(*each) for each in self.designs),
            tuple((value(weight), value(column) if column else None) for weight, column in self.summands),
            tuple(map(value, self.extras)),
            tuple(Spline(predictor, basis, weights, value(sd)) for predictor, basis, weights, sd in self.splines),
            self.own_priors,
            tuple(dict.fromkeys(contrasts)),
            tuple(dict.fromkeys(monotonic)),
            frozenset(self.scaffolding),
        )
