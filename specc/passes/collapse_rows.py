"""Evaluate a likelihood once for each distinct row. The density is unchanged.

Before: 77,815 rows of `choice ~ Bernoulli(p)`        After: 27 cells of `successes ~ Binomial(rows, p)`

A Binomial keeps each cell's mean trials and successes, and a Normal or LogNormal its mean and sum of squares. Any other
distribution is weighted by how often each row, outcome included, occurs.
"""

from dataclasses import dataclass

from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower import Draft, at, count_distinct, distinct_rows, row_data
from specc.passes.likelihoods import on_normal_scale, rewrite_likelihoods

_MOST_KEPT = 0.5  # of the rows


@dataclass(frozen=True)
class _Cells:
    """The distinct rows of one likelihood: each cell's first row, and each row's cell in `member`."""

    draft: Draft
    row: str
    cell: str
    first: e.Ref
    member: e.Ref
    subject: str

    def at_first(self, expr: e.Expr) -> e.Expr:
        return at(self.draft, expr, {self.row: self.first}, "by_cell")

    def summed(self, value: e.Expr) -> e.Expr:
        return e.Reduce("sum", e.expand(value, [self.row]), self.row, self.member)

    def named(self, hint: str, value: e.Expr) -> e.Expr:
        return self.draft.name(f"{self.subject}_{hint}", value)

    @property
    def count(self) -> e.Expr:
        return self.draft.name(f"rows_in_{self.cell}", e.call("maximum", self.summed(e.Const(1)), 1))


def collapse_rows(draft: Draft) -> None:
    rewrite_likelihoods(draft, _collapse)


def _collapse(draft: Draft, density: e.LogDensity, row: str, subject: str) -> list[e.Expr] | None:
    family = density.dist.family
    counted = family in ("Bernoulli", "Binomial")
    shared = density.dist.args[-1] if counted else density.dist if on_normal_scale(density) else density
    keys = row_data(draft, shared, row)
    if keys is None:
        draft.note("collapse rows", False, f"{subject}: each row has a parameter or state of its own")
        return None
    rows, distinct = draft.sizes[row], count_distinct(draft, keys, row)
    if distinct is None or distinct > _MOST_KEPT * rows:
        draft.note("collapse rows", False, f"{subject}: too few of the {rows:,} rows are alike")
        return None
    cells = _Cells(draft, row, *distinct_rows(draft, keys, row, distinct), subject)
    draft.summarised.add(cells.cell)
    kept = "counts" if counted or shared is density else "means and sums of squares"
    draft.note("collapse rows", True, f"{subject}: {rows:,} rows become {kept} in at most {distinct:,} cells")
    if counted:
        return _successes(cells, density) if family == "Bernoulli" else _mean_row(cells, density)
    return [cells.count * cells.at_first(density)] if shared is density else _moments(cells, density)


def _successes(cells: _Cells, density: e.LogDensity) -> list[e.Expr]:
    """A Bernoulli's counts are no larger than the table, so they fit the 32 bits of any library's integers."""
    (y,), p = density.values, cells.at_first(density.dist.args[0])
    trials = cells.named("trials", cells.summed(e.expand(e.Const(1), density.dims)))
    successes = cells.named("successes", cells.summed(y))
    orderings = _total(m.log_choose(trials, successes))
    return [e.LogDensity("pdf", e.Dist("Binomial", (trials, p)), (successes,)), 0 - orderings]


def _mean_row(cells: _Cells, density: e.LogDensity) -> list[e.Expr]:
    """A Binomial's totals may pass any integer. A weighted density is written out, and there they are real numbers."""
    (y,), (n, p) = density.values, density.dist.args
    n = e.expand(n, density.dims)
    trials = cells.named("mean_trials", cells.summed(n) / cells.count)
    successes = cells.named("mean_successes", cells.summed(y) / cells.count)
    orderings = _total(m.log_choose(n, y)) - _total(cells.count * m.log_choose(trials, successes))
    return [cells.count * e.LogDensity("pdf", e.Dist("Binomial", (trials, cells.at_first(p))), (successes,)), orderings]


def _total(value: e.Expr) -> e.Expr:
    return e.total(value, value.dims)


def _moments(cells: _Cells, density: e.LogDensity) -> list[e.Expr]:
    y, log_jacobian = on_normal_scale(density)  # type: ignore[misc]
    mean, sd = map(cells.at_first, density.dist.args)

    def by_row(value: e.Expr) -> e.Expr:
        return e.take(value, {cells.cell: cells.member})

    # Measuring from a cell's first value keeps every digit when the data lie far from 0.
    origin = cells.named("first", e.take(y, {cells.row: cells.first}))
    gap = cells.named("mean_from_first", cells.summed(y - by_row(origin)) / cells.count)
    squares = cells.named("squares", cells.summed(m.square(y - by_row(origin) - by_row(gap))))
    spare = e.expand(cells.count - 1, gap.dims)
    within = [
        cells.named(hint, e.total(value, e.without(gap.dims, sd.dims)))
        for hint, value in (("df", spare), ("within", squares))
    ]
    constant = log_jacobian - e.total(0.5 * m.log(cells.count) + spare * m.LOG_ROOT_TWO_PI, gap.dims)
    of_means = e.Dist("Normal", (mean - origin, sd / cells.named("root_count", e.call("sqrt", cells.count))))
    return [e.LogDensity("pdf", of_means, (gap,)), -(within[0] * m.log(sd)) - within[1] / (2 * m.square(sd)), constant]
