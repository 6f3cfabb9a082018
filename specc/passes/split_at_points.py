"""Sort the rows of a mixture into those on a `Point` and the others. The density is unchanged.

Before: `y ~ Hurdle(p, LogNormal(mu, sigma))`
After: `(y == 0) ~ Bernoulli(p)`, and `y ~ LogNormal(mu, sigma)` in the rows where y is not 0

No row then computes what it does not need, and the later passes find families that they know.
"""

from specc.ir import expr as e
from specc.ir import maths as m
from specc.ir import on_point, simplify
from specc.lower import Draft, at, cells_where, distinct_points, is_always_valid, lone_arm, shares_points
from specc.passes.likelihoods import rewrite_likelihoods


def split_at_points(draft: Draft) -> None:
    rewrite_likelihoods(draft, _split)


def _split(draft: Draft, density: e.LogDensity, row: str, subject: str) -> list[e.Expr] | None:
    dist, y = density.dist, density.values[0]
    if not ((lone := lone_arm(dist)) and (points := distinct_points(dist))):
        return None
    if not is_always_valid(draft, dist):
        draft.note("split at points", False, f"{subject}: its arguments must be checked in every row")
        return None
    draft.note("split at points", True, f"{subject}: the rows on a Point and the others are computed apart")
    (weight, arm), on = lone, e.expand(on_point(dist, y), density.dims)

    def among(cells: e.Expr, suffix: str, *terms: e.Expr) -> list[e.Expr]:
        _, places = cells_where(draft, e.expand(cells, density.dims), subject, suffix)
        return [at(draft, term, places, suffix) for term in terms]

    def chance(dist: e.Dist, value: e.Expr) -> e.Expr:
        return e.LogDensity("pdf", dist, (e.expand(value, density.dims),))

    def picked(weight: e.Expr) -> e.Expr:
        return chance(e.Dist("Bernoulli", (weight,)), e.Const(1))

    shared = shares_points(draft, dist, arm)
    if len(points) == 1 and not shared:
        return [*among(~on, "off_point", chance(arm, y)), chance(e.Dist("Bernoulli", (points[0][0],)), on)]
    terms = among(~on, "off_point", chance(arm, y), picked(weight))
    for share, x in points:
        terms += among(simplify(m.equal(y, x)), "on_point", chance(dist, x) if shared else picked(share))
    return terms
