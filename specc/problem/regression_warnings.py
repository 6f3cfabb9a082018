"""Effects of a regression that its data cannot estimate. A fit would run well, and show their priors as results."""

from collections.abc import Iterator

import numpy as np

from specc.arrays import Array, quietly
from specc.frontend import DesignMatrix, Effect, FixedValues, Regression
from specc.ir import expr as e
from specc.problem.binding import Problem
from specc.words import some_of

_DEPENDENT = 1e-8  # a singular value below this counts as 0, with all columns at length 1
_INVOLVED = 1e-5  # a column's least weight in a combination that is 0
_NAMED = 8


@quietly
def regression_warnings(problem: Problem) -> list[str]:
    found = []
    for regression in problem.spec.regressions():
        rows = RegressionRows(problem, regression)
        designs = [_estimated(design, problem.spec.fixed) for design in regression.designs if rows.count]
        for at, design in enumerate(designs):
            messages = (
                _single_level(rows, design)
                or list(_constant_slopes(rows, design))
                or _dependent_columns(rows, design)
                or list(_repeated_effects(rows, design, designs[:at]))
            )
            found += [f"{design.span}: in the regression '{regression.name}', {text}" for text in messages]
        for factor in regression.monotonic if rows.count else ():
            if text := _empty_end(rows, factor, problem.dataset.texts(factor.type.dim or "")):
                found.append(f"{designs[0].span}: in the regression '{regression.name}', {text}")
    return list(dict.fromkeys(found))


class RegressionRows:
    """Those that reach the likelihood, and in which every predictor has a value."""

    def __init__(self, problem: Problem, regression: Regression) -> None:
        self.data = problem.reference.data
        parts = {value for design in regression.designs for effect in design.effects for value in effect.parts}
        parts |= {design.members for design in regression.designs if design.members}
        self.dims = problem.model.in_declared_order(e.union(*(value.dims for value in parts)))
        self.kept = self._observed(problem, regression.name)
        for value in parts:
            self.kept = self.kept & np.isfinite(self._everywhere(value))
        self.count = int(self.kept.sum())

    def _observed(self, problem: Problem, name: str) -> Array:
        """All rows, unless the observations that read the regression have the same rows and no history."""
        model, everything = problem.model, np.ones(self.data.shape(self.dims), bool)
        readers = [each for each in model.observations.values() if name in model.priors_behind(each.dist)]
        if not readers or model.states or any(set(each.density.dims) != set(self.dims) for each in readers):
            return everything
        return np.logical_or.reduce([everything & problem.reference.used(each, self.dims) for each in readers])

    def _everywhere(self, value: e.Expr) -> Array:
        return self.data.array(self.data.value(value), self.dims).astype(float)

    def of(self, value: e.Expr) -> Array:
        return self._everywhere(value)[self.kept]

    def matrix(self, design: DesignMatrix) -> Array:
        columns = np.ones((self.count, len(design.effects)), order="F")
        for column, effect in zip(columns.T, design.effects, strict=True):
            for value in effect.parts:
                column *= self.of(value)
        return columns


def _estimated(design: DesignMatrix, fixed: FixedValues) -> DesignMatrix:
    """Without the coefficients that `--fix` made numbers, or the effects whose SD it made 0."""

    def is_gone(effect: Effect) -> bool:
        role = "sd" if design.grouping else "b" if effect.parts else "intercept"
        cells = fixed.values.get(design.names.get(role, ""), {})
        value = cells.get((effect.label,), cells.get(()))
        return value == 0 if design.grouping else value is not None

    effects = tuple(effect for effect in design.effects if not is_gone(effect))
    variables = {variable for effect in effects for variable in effect.variables}
    return design._replace(effects=effects, slopes=tuple(slope for slope in design.slopes if slope[0] in variables))


def _is_constant_within(values: Array, members: Array) -> bool:
    _, first, level = np.unique(members, return_index=True, return_inverse=True)
    return np.array_equal(values, values[first][level])


def _single_level(rows: RegressionRows, design: DesignMatrix) -> list[str]:
    if design.members is None or not design.effects or np.ptp(rows.of(design.members)):
        return []
    return [
        f"all rows belong to one {design.grouping}, so the data cannot tell its own effects from the population's, and "
        f"their SD reflects its prior. Take (… | {design.grouping}) out."
    ]


def _empty_end(rows: RegressionRows, factor: e.Expr, levels: list[str]) -> str:
    empty = [f"'{levels[end]}'" for end in (0, len(levels) - 1) if end not in rows.of(factor)]
    if not empty:
        return ""
    return (
        f"no row has the level {' or '.join(empty)} of {factor.type.dim}. A monotonic effect is the change from the "
        "first level to the last, so part of it reflects the priors alone. Declare only the levels that occur."
    )


def _repeated_effects(rows: RegressionRows, design: DesignMatrix, earlier: list[DesignMatrix]) -> Iterator[str]:
    """As in `(1 | subject) + (x | subject)`, or where two groupings divide the rows alike."""
    for other in earlier:
        columns = {frozenset(effect.parts) for effect in other.effects}
        repeated = [effect.label for effect in design.effects if frozenset(effect.parts) in columns]
        if not repeated or design.members is None or other.members is None:
            continue
        these, those = rows.of(design.members), rows.of(other.members)
        if not (_is_constant_within(these, those) and _is_constant_within(those, these)):
            continue
        cause, cure = f"{design.grouping} has two terms", f"A slope without an intercept is (0 + x | {other.grouping})."
        if design.grouping != other.grouping:
            cause, cure = f"{other.grouping} and {design.grouping} divide the rows alike", "Keep one of them."
        yield (
            f"{cause}, and both have the effect {some_of(repeated, _NAMED)}, so the data cannot tell their two SDs "
            f"apart. {cure}"
        )


def _constant_slopes(rows: RegressionRows, design: DesignMatrix) -> Iterator[str]:
    if design.members is None:
        return
    for text, value in design.slopes:
        if _is_constant_within(rows.of(value), rows.of(design.members)):
            yield (
                f"{text} does not vary within any {design.grouping}, so the data cannot tell a {design.grouping}'s own "
                f"slope for it from that {design.grouping}'s intercept. Take it out of (… | {design.grouping}), and "
                "keep it among the population's terms."
            )


def _dependent_columns(rows: RegressionRows, design: DesignMatrix) -> list[str]:
    if not design.effects:
        return []
    columns = rows.matrix(design)
    for column in columns.T:
        column /= np.linalg.norm(column) or 1
    if not np.isfinite(columns).all():
        return []
    _, singular, directions = np.linalg.svd(np.linalg.qr(columns, mode="r"))
    rank = int(np.sum(singular > _DEPENDENT))
    if rank == len(design.effects):
        return []
    involved = np.abs(directions[rank:]).max(axis=0) > _INVOLVED
    terms = list(dict.fromkeys(effect.term for effect, is_in in zip(design.effects, involved, strict=True) if is_in))
    whose = f"the design of each {design.grouping}'s effects" if design.grouping else "the design"
    return [
        f"{whose} is rank-deficient: the data can tell apart only {rank} of its {len(design.effects)} coefficients, so "
        f"some estimates for {some_of(terms, _NAMED)} reflect their priors alone. Look for a level or a cell with no "
        "rows, a predictor that repeats others, or an interaction without its main effects, and drop what is redundant."
    ]
