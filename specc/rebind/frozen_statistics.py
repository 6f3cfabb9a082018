"""What was computed from all the fitted rows or levels keeps its value when the model meets other rows.

    z = x - mean(x, row)    becomes    z = x - <the mean of the fitted x>

Otherwise a row's prediction would depend on which other rows came with it.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from specc.arrays import Array, as_column
from specc.errors import Span
from specc.ir import (
    ALWAYS,
    Column,
    Constant,
    Dim,
    Model,
    Prior,
    Statement,
    Table,
    added_header,
    map_children,
    map_expressions,
    show,
)
from specc.ir import expr as e
from specc.problem import Problem
from specc.reference import Named, evaluate_data


@dataclass(frozen=True)
class Statistic:
    """One frozen value. In the rewritten model, `ref` stands where the spec has `original`."""

    ref: e.Ref
    original: e.Expr
    value: e.Expr  # the same, but reading the statistics inside it by their own names
    span: Span


def has_rows(reduction: e.Reduce) -> e.Expr:
    """For each group of a reduction, whether any row belongs to it."""
    return replace(reduction, op="sum", value=e.expand(ALWAYS, [reduction.dim])) > 0


def freeze_statistics(
    model: Model,
    tables: Collection[str],
    changed: Collection[str],
    among: Collection[e.Expr],
    *,
    as_inputs: bool = False,
    following: Collection[str] = (),
) -> tuple[Model, list[Statistic]]:
    """Give a name to each statistic `among` some nodes that other rows would change. `fill_statistics` gives values.

    `tables` will have other rows, and the `changed` dimensions other labels. The constants named in `following` are
    statistics too if they are computed from one. With `as_inputs`, the new names are declared as data, so that one
    compiled program serves any rows. Otherwise each is named by its own text, which is what messages should show.
    """
    fresh, statistics, statements = model.fresh_names(), list[Statistic](), list[Statement]()

    @cache
    def rewrite(expr: e.Expr) -> e.Expr:
        value = map_children(expr, rewrite)
        if not (expr in among and _is_frozen(model, expr, tables, {*tables, *changed})):
            return value
        ref = e.Ref(show(expr, model.dims), expr.dims, expr.type, max(expr.stage, e.Stage.DATA))
        if ref.stage is e.Stage.PARAMETER:
            statements.append(Prior(ref, e.Dist("Flat", ()), span))  # its draws come from the fit
        elif as_inputs:
            name = fresh(f"training_{expr.op if isinstance(expr, e.Reduce) else 'size'}")
            ref, declaration = _as_input(replace(ref, name=name), value, span)
            statements.append(declaration)
        statistics.append(Statistic(ref, expr, value, span))
        return ref

    for statement in model.statements:
        span = statement.span
        if isinstance(statement, Constant) and statement.ref.name in following:
            value = rewrite(statement.value)
            if any(statistic.ref.name in model.names_behind(value) for statistic in statistics):
                statistics.append(Statistic(statement.ref, statement.value, value, span))
        # Tables, sizes and constants are settled when the data is read.
        rewritten = statement if isinstance(statement, Table | Dim | Constant) else map_expressions(statement, rewrite)
        statements.append(rewritten)
    return replace(model, statements=tuple(statements)), statistics


def _is_frozen(model: Model, expr: e.Expr, tables: Collection[str], changed: set[str]) -> bool:
    if not (isinstance(expr, e.Reduce | e.Size) and e.base(expr.dim) in changed):
        return False
    same_cells = changed.isdisjoint(map(e.base, expr.dims))
    if expr.stage < e.Stage.PARAMETER:
        return e.base(expr.dim) in tables or same_cells
    # `u - mean(u, subject)` must not move the fitted subjects when a new one joins them.
    return model.dim(expr.dim).origin != "rows" and same_cells and not model.reads_latent(expr)


def _as_input(ref: e.Ref, value: e.Expr, span: Span) -> tuple[e.Ref, Statement]:
    """A single number is a constant. Anything else is the one column of a table that has no file."""
    if ref.dims or ref.type.dim:
        return ref, Table(ref.name, "", (Column(ref, added_header(ref), span, optional=True),), span)
    ref = replace(ref, type=e.REAL)
    return ref, Constant(ref, value, span)


def fill_statistics(
    problem: Problem, statistics: list[Statistic], as_fitted: Callable[[Statistic], tuple[Array, Array]]
) -> None:
    """Put the values into the dataset of a frozen `problem`, in order, since a later one may read an earlier one.

    `as_fitted` gives a statistic's value in the fitted rows, and marks the cells that have any. The others, such as
    the mean of a new subject, can only come from the problem's own rows.
    """
    model, dataset = problem.model, problem.dataset
    for statistic in statistics:
        ref, value = statistic.ref, statistic.value
        if ref.stage is e.Stage.PARAMETER:
            continue
        values, seen = as_fitted(statistic)
        if not seen.all():
            values = np.where(seen, values, Named(value.dims, evaluate_data(model, dataset, value)).on(ref.dims))
        if ref.name in model.constants:
            dataset.constants[ref.name] = float(values)
        else:
            dataset.columns[ref.name] = as_column(values, ref.name in model.columns and ref.type.kind == "factor")
