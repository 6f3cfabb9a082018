"""Outcomes that nobody has measured yet, in a design or in rows to predict.

They are turned into missing values: the likelihood leaves them out, and a simulation may draw them.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from specc.arrays import is_missing
from specc.data import Levels, Settings, Sources, load_dataset
from specc.ir import (
    ALWAYS,
    NEVER,
    Column,
    Dataset,
    Model,
    Observe,
    Prior,
    Table,
    anywhere,
    branch,
    either,
    refs,
    substitute,
    unrecorded,
)
from specc.ir import expr as e
from specc.reference import check_data, evaluate_data


def unobserved_outcomes(model: Model, dataset: Dataset) -> dict[str, Column]:
    """The outcome columns that are wholly empty, or have gaps which the spec does not provide for."""
    return {
        name: column
        for name, column in model.outcome_columns.items()
        if (np.all if column.optional else np.any)(is_missing(dataset.columns[name]))
    }


def with_optional(names: Collection[str], table: Table) -> Table:
    return replace(table, columns=tuple(replace(c, optional=True) if c.ref.name in names else c for c in table.columns))


def _lenient(condition: e.Expr, outcomes: list[Column]) -> e.Expr:
    """A `where` such as `rt < 3` cannot be decided before `rt` is measured. This version keeps those rows."""
    missing = {column: e.call("missing", column.ref) for column in outcomes}
    all_empty = {column: ~anywhere(~missing[column], column.ref.dims) for column in outcomes}
    # `where not missing(rt)` is about the gaps in a measured column, so it must not drop all of an empty one.
    condition = substitute(condition, {missing[c]: missing[c] & ~all_empty[c] for c in outcomes})
    awaited = either(*(all_empty[c] if c.optional else missing[c] for c in outcomes))
    undecided = anywhere(awaited, e.without(awaited.dims, condition.dims)) & e.call("missing", condition)
    return undecided | condition


def _open_table(outcomes: dict[str, Column], table: Table) -> Table:
    """A table whose outcomes may be empty."""
    if table.where and (read := [outcomes[ref.name] for ref in refs(table.where) if ref.name in outcomes]):
        table = replace(table, where=_lenient(table.where, read))
    return with_optional(outcomes, table)


def read_design(model: Model, folder: Path, sources: Sources, constants: Settings, levels: Levels) -> Dataset:
    outcomes = model.outcome_columns
    model = model.changing(Table, partial(_open_table, outcomes))
    return load_dataset(model, folder, sources, constants, partial(evaluate_data, model), levels, outcomes)


def allow_unobserved(model: Model, dataset: Dataset) -> Model:
    """Unmeasured outcomes become missing ones: left out of the likelihood, and open to be drawn."""
    awaited = unobserved_outcomes(model, dataset)
    empty = {name for name in awaited if is_missing(dataset.columns[name]).all()}

    def opened(observe: Observe) -> Observe:
        mask = observe.mask
        if mask and (read := [c for name, c in model.columns_behind(mask).items() if name in awaited]):
            mask = _lenient(mask, read)
        absent = unrecorded(observe.dist, observe.outcomes, model.missing_cells(awaited))
        if observe.scores_missing and not empty.isdisjoint(model.names_behind(*observe.outcomes)):
            return replace(observe, mask=mask, used=NEVER)  # nobody has looked yet, which is not "no response"
        return replace(observe, mask=mask, used=branch(absent, NEVER, mask or ALWAYS))

    return model.changing(Table, partial(with_optional, awaited)).changing(Observe, opened) if awaited else model


def check_design(model: Model, dataset: Dataset) -> None:
    """`check_data`, but for the priors that read an outcome which is yet to be drawn."""
    awaited = unobserved_outcomes(model, dataset).keys()

    def checkable(prior: Prior) -> Prior:
        return Prior(prior.ref, e.Dist("Flat", ()), prior.span) if awaited & model.names_behind(prior.dist) else prior

    check_data(model.changing(Prior, checkable), dataset)
