"""One regression, written out.

Before: `regression mu = load + (1 | subject) { … }`
After:  `mu_intercept ~ …`, `mu_b[mu_coef] ~ …`, `mu_sd_subject[…] ~ …`, `mu_subject[subject, …] ~ …` and `mu = …`
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from specc.frontend.regression import curves
from specc.frontend.regression.checked import CheckedFormula, Tier
from specc.frontend.regression.columns import ColumnWriter, DesignColumn
from specc.frontend.regression.outline import Outline
from specc.frontend.regression.predictors import Predictor
from specc.frontend.regression.priors import ClassPrior, PriorBlock, one_for_all
from specc.frontend.regression.writer import StatementWriter, matched, summed
from specc.syntax import Node, one_line, spec_string


class RegressionWriter:
    def __init__(
        self, node: Node, checked: CheckedFormula, priors: PriorBlock, writer: StatementWriter, comment: str
    ) -> None:
        self.name, self.node = str(node.children[0]), node
        self.checked, self.priors, self.writer = checked, priors, writer
        self.stem = self.name.replace("'", "_prime")  # a prime can only end a name
        self.columns = ColumnWriter(checked.context, writer)
        self.shares: dict[str, str] = {}  # for each monotonic effect's label, how much of it a row gets
        self.parts: list[str] = []  # of the regression's value
        self.outline = Outline()
        self._told: set[ClassPrior] = set()
        self._group_matrices: dict[tuple[tuple[str, ...], ...], tuple[str, str]] = {}

        self._claim_names()
        self.designs = [(tier, self._design(tier)) for tier in (checked.population, *checked.groups)]
        self._check_priors()
        self._population(self.designs[0][1])
        for predictor in checked.with_function("smooth"):
            self._smooth(predictor)
        for tier, columns in self.designs[1:]:
            self._group(tier, columns)
        for offset in checked.offsets:
            self._add(self.columns.operand(offset.subject.node))
        self._value(comment)

    def _claim_names(self) -> None:
        checked, population = self.checked, self.checked.population
        wanted = [("intercept", self.node)] * population.intercept + [("b", self.node)] * bool(population.terms)
        for tier in checked.groups:
            kinds = ["", "sd_", *["corr_"] * _has_correlations(tier)]
            wanted += [(kind + tier.name, tier.node) for kind in kinds]
        for each in checked.with_function("smooth"):
            stem = curves.smooth_stem(self.columns, each)
            wanted += [(f"smooth_{stem}", each.variable.node), (f"smooth_sd_{stem}", each.variable.node)]
        wanted += [(f"steps_{self.columns.stem(each.subject.node)}", each.variable.node) for each in self._stepped()]
        for suffix, node in wanted:
            self.writer.claim(f"{self.stem}_{suffix}", node)

    def _stepped(self) -> list[Predictor]:
        """With two levels there is one step, which has the whole effect."""
        return [each for each in self.checked.with_function("monotonic") if len(each.levels) > 2]

    def _design(self, tier: Tier) -> list[DesignColumn]:
        columns = [DesignColumn()] * bool(tier.intercept and tier.grouping)
        columns += [column for term in tier.terms for column in self.columns.columns(term)]
        for label, count in Counter(column.label for column in columns).items():
            if count > 1:
                raise self.checked.scope.error(
                    f"two of these effects would have the label '{label}'. Rename a column or a level.", tier.node
                )
        return columns

    def _check_priors(self) -> None:
        """All at once, so that one message has every line to paste."""
        if self.checked.population.intercept:
            self.priors.find("intercept")
        for tier, columns in self.designs:
            self._element_priors(tier, columns)
        for tier in self.checked.groups:
            self.priors.find("corr", *_group_choices(tier), needed=_has_correlations(tier))
        for each in self.checked.with_function("smooth"):
            self.priors.find("smooth_sd", *_curve_choices(each))
        for each in self.checked.with_function("monotonic"):
            self.priors.find("steps", *_curve_choices(each), needed=len(each.levels) > 2)
        self.priors.check()

    def _element_priors(self, tier: Tier, columns: Sequence[DesignColumn]) -> list[ClassPrior]:
        found, groups = [], _group_choices(tier)
        for column in columns:
            terms = list(_term_choices(column))
            within = [(*group, *term) for term in terms for group in groups]
            found.append(self.priors.find("sd", *within, *groups) if groups else self.priors.find("b", *terms))
        return list(filter(None, found))

    def _parameter(self, target: str, priors: Sequence[ClassPrior | None], text: str = "") -> None:
        """A prior's comment goes with the first parameter that has it."""
        given = list(dict.fromkeys(filter(None, priors)))
        comment = "\n".join(prior.comment for prior in given if prior.comment and prior not in self._told)
        self._told.update(given)
        line = f"{target} ~ {text or given[0].text}"
        if comment and "\n" not in comment + line:
            line, comment = f"{line}  # {comment}", ""
        self.writer.write(line, given[0].node, comment)

    def _add(self, part: str) -> None:
        self.parts.append(part)
        self.outline.extras.append(part)

    def _population(self, columns: list[DesignColumn]) -> None:
        tier, slopes = self.checked.population, f"{self.stem}_b"
        dim, matrix = self._matrix("coef", "X", columns, tier.node) if columns else ("", "")
        self.writer.new_paragraph()
        intercept = self.priors.find("intercept") if tier.intercept else None
        if intercept and intercept.is_zero:  # unlike `0 +`, this keeps the factors' contrasts
            intercept = None
        if intercept:
            self._parameter(f"{self.stem}_intercept", [intercept])
            self.parts.append(f"{self.stem}_intercept")
            self.outline.summands.append((f"{self.stem}_intercept", ""))
        if columns:
            self._vector(slopes, dim, tier, columns)
        for predictor in self._stepped():
            self._monotonic(predictor)
        self._weigh(columns, dim, matrix, slopes)
        roles = ["intercept"] * bool(intercept) + ["b"] * bool(columns)
        self.outline.designs.append((tier, columns, dim, {role: f"{self.stem}_{role}" for role in roles}))

    def _group(self, tier: Tier, columns: list[DesignColumn]) -> None:
        assert tier.grouping
        self.writer.new_paragraph()
        dim, matrix = self._group_matrix(tier, columns)
        effects, sd, corr = (f"{self.stem}_{kind}{tier.name}" for kind in ("", "sd_", "corr_"))
        self._vector(sd, dim, tier, columns)
        dist = f"Normal(0, {sd})"
        if _has_correlations(tier):
            self._parameter(f"{corr}[{dim}, {dim}']", [self.priors.find("corr", *_group_choices(tier))])
            dist = f"MvNormal(0, scale={sd}, corr={corr})"
        self.writer.write(f"{effects}[{tier.grouping.value.type.dim}, {dim}] ~ {dist}", tier.node)
        self._weigh(columns, dim, matrix, effects, tier.grouping.text)
        self.outline.designs.append((tier, columns, dim, {"effects": effects, "sd": sd, "corr": corr}))

    def _vector(self, name: str, dim: str, tier: Tier, columns: list[DesignColumn]) -> None:
        priors = self._element_priors(tier, columns)
        labels = [column.label for column in columns]
        with self._scaffolding():
            self._parameter(f"{name}[{dim}]", priors, one_for_all(self.writer, name, priors, dim, labels))
        if len({prior.text for prior in priors}) > 1:
            self.outline.own_priors[name] = {label: prior.in_force for label, prior in zip(labels, priors, strict=True)}

    @contextmanager
    def _scaffolding(self) -> Iterator[None]:
        """A paper's equations do without the names that are made within."""
        before = set(self.writer.fresh.taken)
        yield
        self.outline.scaffolding |= self.writer.fresh.taken - before

    def _group_matrix(self, tier: Tier, columns: list[DesignColumn]) -> tuple[str, str]:
        """Groupings with the same columns share one. It is called Z, as in lme4."""
        spelling = _spelling(columns)
        if spelling not in self._group_matrices:
            all_alike = all(_spelling(other) == spelling for _, other in self.designs[1:])
            suffix = "" if all_alike else f"_{tier.name}"
            self._group_matrices[spelling] = self._matrix(f"effect{suffix}", f"Z{suffix}", columns, tier.node)
        return self._group_matrices[spelling]

    def _matrix(self, dim_hint: str, hint: str, columns: list[DesignColumn], node: Node) -> tuple[str, str]:
        """The labels' dimension, and the design matrix if there are several columns and all are data."""
        labels = [column.label for column in columns]
        dim = self.writer.dimension(f"{self.stem}_{dim_hint}", labels, node)
        stepped = self._stepped()
        if len(columns) == 1 or any(each.predictor in stepped for column in columns for each in column.multipliers):
            return dim, ""
        cells = [" * ".join(each.text for each in column.multipliers) or "1" for column in columns]
        comment = f"The design matrix, with a column for each {dim}."
        matrix = self.writer.define(f"{self.stem}_{hint}", matched(dim, labels, cells), node, comment)
        self.outline.scaffolding.add(matrix)
        return dim, matrix

    def _weigh(self, columns: list[DesignColumn], dim: str, matrix: str, weights: str, member: str = "") -> None:
        products = []
        for column in columns:
            weight = f"{weights}[{', '.join(filter(None, [member, spec_string(column.label)]))}]"
            product = " * ".join(self.shares.get(each.label, each.text) for each in column.multipliers)
            self.outline.summands.append((weight, product))
            products.append(f"{weight} * {product}" if product else weight)
        own = f"{weights}[{member}]" if member else weights
        self.parts += [f"sum({own} * {matrix}, {dim})"] if matrix else products

    def _monotonic(self, predictor: Predictor) -> None:
        stem = self.columns.stem(predictor.subject.node)
        step = self.writer.dimension(f"{stem}_step", curves.step_labels(predictor), predictor.variable.node)
        steps, reached = f"{self.stem}_steps_{stem}", self.writer.fresh(f"{self.stem}_reached_{stem}")
        self._parameter(f"{steps}[{step}]", [self.priors.find("steps", *_curve_choices(predictor))])
        self.shares[predictor.label] = curves.share_reached(self.columns, predictor, steps, step, reached)

    def _smooth(self, predictor: Predictor) -> None:
        stem, by = curves.smooth_stem(self.columns, predictor), predictor.by
        waves, sd = f"{self.stem}_smooth_{stem}", f"{self.stem}_smooth_sd_{stem}"
        prior = self.priors.find("smooth_sd", *_curve_choices(predictor))
        assert prior
        self.writer.new_paragraph()
        knot = self.writer.dimension(f"{stem}_knot", predictor.knots, predictor.variable.node)
        with self._scaffolding():
            basis = curves.spline_basis(self.columns, predictor, knot)
            self.writer.new_paragraph()
            self._parameter(f"{sd}[{by.value.type.dim}]" if by else sd, [prior])
            weights = curves.spline_weights(self.columns, predictor, knot, waves, sd, prior.rough_size)
        self.outline.scaffolding.add(waves)
        self.outline.splines.append((predictor.name, basis, weights, sd))
        self._add(f"sum({weights}[{by.name}] * {basis}, {knot})" if by else f"sum({weights} * {basis}, {knot})")

    def _value(self, comment: str) -> None:
        """An intercept alone does not say which rows it is for, so among several tables it stays one number."""
        tables = [dim.name for dim in self.checked.scope.dims.values() if dim.origin == "rows"]
        brackets = f"[{tables[0]}]" if len(tables) == 1 and not self.checked.has_rows else ""
        untold = (prior for prior in self.priors.given.values() if prior.comment and prior not in self._told)
        spare = [f"{prior.kind}: {prior.comment}" for prior in untold]  # away from its line, it needs its subject
        lines = [comment, *spare, f"Formula: {one_line(self.node.children[1])}"]
        self.writer.new_paragraph()
        self.writer.write(f"{self.name}{brackets} = {summed(self.parts)}", self.node, "\n".join(filter(None, lines)))


def _spelling(columns: Sequence[DesignColumn]) -> tuple[tuple[str, ...], ...]:
    """Labels alone would not do: two codings of the levels 1, 2 and 3 may both have `f(1)` and `f(2)`."""
    return tuple((column.label, *(each.text for each in column.multipliers)) for column in columns)


def _has_correlations(tier: Tier) -> bool:
    return tier.correlated and tier.width > 1


def _group_choices(tier: Tier) -> list[tuple[str, ...]]:
    names = [tier.name, tier.grouping.name, tier.grouping.written] if tier.grouping else []
    return [(name,) for name in dict.fromkeys(names)]


def _term_choices(column: DesignColumn) -> Iterator[tuple[str, ...]]:
    """One label, its term, and that term without codings: `f(b)`, `treatment(f)`, `f`."""
    predictors = [each.predictor for each in column.multipliers]
    yield from [(column.label,), (column.term,)]
    if predictors and predictors[0].function == "smooth":
        yield from _curve_choices(predictors[0])
    elif predictors:
        yield (":".join(each.variable.text if each.function == "I" else each.name for each in predictors),)


def _curve_choices(predictor: Predictor) -> list[tuple[str, ...]]:
    return [(predictor.variable.text,), (predictor.label,), (predictor.name,)]
