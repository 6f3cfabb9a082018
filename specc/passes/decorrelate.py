"""Ask the sampler for a dense metric when the model has a regression. The program itself is unchanged.

Correlated predictors, and an intercept beside uncentred ones, make a thin slanted posterior that a diagonal metric
crosses in very many small steps.
"""

from specc.ir import expr as e
from specc.lower import Draft
from specc.passes.coordinates import is_unbounded
from specc.passes.linear import coefficients, count_columns, linear_parts

_MOST_PARAMETERS = 50  # more than this, and warm-up has too few draws to estimate their covariance
_LINKS = ("logistic", "Phi", "exp")


def decorrelate(draft: Draft) -> None:
    sizes = [draft.cells(prior.ref.dims) for prior in draft.model.parameters.values()]
    if None in sizes:
        return
    count = sum(size or 0 for size in sizes)
    centred = [prior.ref for name, prior in draft.model.parameters.items() if name not in draft.noncentred]
    unbounded = {ref for ref in centred if is_unbounded(draft, ref)}
    for term in draft.terms:
        draft.span = term.span
        if (columns := _regression_columns(draft, term.value, unbounded)) > 1:
            draft.dense_metric = count <= _MOST_PARAMETERS
            reason = f"a linear predictor has {columns:,} coefficients, among {count:,} parameters"
            draft.note("dense metric", draft.dense_metric, reason if draft.dense_metric else f"{reason}: too many")


def _regression_columns(draft: Draft, term: e.Expr, unbounded: set[e.Ref]) -> int:
    """A bounded coefficient is sampled on a curved scale, where a dense metric does little."""
    if not (isinstance(term, e.LogDensity) and term.dims and term.values[0].stage is not e.Stage.PARAMETER):
        return 0
    row, most = draft.longest_first(term.dims)[0], 0
    for argument in map(draft.behind, term.dist.core.args):
        predictor = argument.args[0] if isinstance(argument, e.Call) and argument.op in _LINKS else argument
        parts = linear_parts(draft, predictor, row) if row in predictor.dims else None
        if parts and not unbounded.isdisjoint(draft.refs_behind(*coefficients(parts))):
            most = max(most, count_columns(draft, parts) or 0)
    return most
