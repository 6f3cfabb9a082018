"""Shorten a Normal or LogNormal regression to about one row for each coefficient. The density is unchanged.

Before: 5,000 rows of `y ~ Normal(X b, sigma)`        After: 26 rows of `Q'y ~ Normal(R b, sigma)`, where [X y] = QR

R'R is the Gram matrix, which is never formed, so no digits are lost. The other rotated rows are exactly 0.
Where y lies far from 0, as timestamps do, y and b are first measured from a rough fit.
"""

from functools import reduce

from specc.ir import Derive, bare, simplify
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower import ROWS, Draft, count_distinct, name_for, row_data
from specc.passes.likelihoods import on_normal_scale, rewrite_likelihoods
from specc.passes.linear import LinearPart, coefficients, count_columns, linear_parts

_MOST_COLUMNS = 1500
# Cells of a dense product that cost as much as one look-up: in a library, and in loops that sort the rows by cell.
_DENSE_ADVANTAGE, _BESIDE_OWN_LOOPS = 4, 0.4


def rotate_rows(draft: Draft) -> None:
    rewrite_likelihoods(draft, _rotate)


def _rotate(draft: Draft, density: e.LogDensity, row: str, subject: str) -> list[e.Expr] | None:
    normal = on_normal_scale(density)
    if normal is None or density.dims != (row,):
        return None
    mean, sd = density.dist.args[0], bare(density.dist.args[1])
    parts = None if sd.dims else linear_parts(draft, mean, row)
    if not parts or not coefficients(parts):
        draft.note("Gram matrix", False, f"{subject}: it needs a mean that is linear in the parameters, and one sd")
        return None
    rows, columns = draft.sizes[row], count_columns(draft, parts)
    lookups = sum(draft.cells(part.summed) or 1 for part in parts)
    keys = row_data(draft, mean, row)
    cells = rows if keys is None else count_distinct(draft, keys, row) or rows
    advantage = _BESIDE_OWN_LOOPS if draft.dialect.own_loops else _DENSE_ADVANTAGE
    if columns is None or columns > min(_MOST_COLUMNS, cells / 4) or columns**2 > advantage * cells * lookups:
        draft.note("Gram matrix", False, f"{subject}: too many coefficients for {cells:,} distinct rows")
        return None
    draft.note("Gram matrix", True, f"{subject}: {rows:,} rows become {columns + 1:,}, one more than its coefficients")
    y, log_jacobian = normal
    rotated_y, rotated_mean = _factorise(draft, y, parts, row, subject)
    zeros = e.Size(row) - e.Size(rotated_y.dims[0])
    rest = -zeros * (e.call("log", sd) + m.LOG_ROOT_TWO_PI)
    return [e.LogDensity("pdf", e.Dist("Normal", (rotated_mean, sd)), (rotated_y,)), rest, log_jacobian]


def _column(value: e.Expr, places: dict[str, e.Expr]) -> e.Expr:
    """The design's column for a cell of a coefficient, counted from that coefficient's first."""
    return e.flat_position({dim: places.get(dim, e.Position(dim)) for dim in value.dims})


def _factorise(draft: Draft, y: e.Expr, parts: list[LinearPart], row: str, subject: str) -> tuple[e.Expr, e.Expr]:
    starts, width = {}, e.as_expr(0)
    for value in sorted(coefficients(parts), key=lambda value: draft.cells(value.dims) or 0):  # intercepts first
        starts[value], width = width, width + e.count_cells(value.dims)
    arguments: list[tuple[e.Expr, e.Dims]] = []
    for part in parts:
        dims = (row, *part.summed)
        if part.value in starts:
            columns = starts[part.value] + _column(part.value, part.places)
            arguments += [(simplify(e.expand(value, dims)), dims) for value in (part.weight, columns)]
        else:
            y = y - e.total(part.weight, part.summed)
    basis, column = draft.new_dim(f"{subject}_rotated", ROWS - 2), draft.new_dim("column", 1)
    draft.summarised.add(basis)
    factor = draft.output(f"{subject}_factor", (basis, column), of=e.REAL)
    rotated = draft.output(f"{subject}_values", (basis,), of=e.REAL)
    origin = draft.output(f"{subject}_origin", (column,), of=e.REAL)
    leading = ((simplify(width), ()), (simplify(y), (row,)))
    outputs = (factor, rotated, origin)
    draft.derived.append(Derive("rotate_rows", (*leading, *arguments), outputs, (basis, column), draft.span))
    products = []
    for value, start in starts.items():
        name, own = name_for(value, draft), {column: start + _column(value, {})}
        design = draft.name(f"{name}_design", e.take(factor, own))
        from_origin = value - draft.name(f"{name}_origin", e.take(origin, own))
        products.append(e.total(design * from_origin, draft.longest_first(value.dims)))
    return rotated, reduce(e.Expr.__add__, products)
