"""Outcomes that nobody has measured yet, in a design or in rows to predict."""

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
    MissingCells,
    Model,
    Observe,
    Prior,
    Statement,
    Table,
    anywhere,
    branch,
    either,
    refs,
    substitute,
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


def with_optional(table: Table, columns: dict[str, Column]) -> Table:
    return replace(
        table, columns=tuple(replace(c, optional=True) if c.ref.name in columns else c for c in table.columns)
    )


def lenient(condition: e.Expr, columns: list[Column]) -> e.Expr:
    """A condition on outcomes that also holds where it cannot be decided before they are measured."""
    blank = {column: ~anywhere(~e.call("missing", column.ref), column.ref.dims) for column in columns}
    # `where not missing(rt)` is about the gaps in a measured column.
    tests = {e.call("missing", c.ref): e.call("missing", c.ref) & ~blank[c] for c in columns}
    condition = substitute(condition, tests)
    awaited = either(*(blank[c] if c.optional else e.call("missing", c.ref) for c in columns))
    return (anywhere(awaited, e.without(awaited.dims, condition.dims)) & e.call("missing", condition)) | condition


def open_table(table: Table, outcomes: dict[str, Column]) -> Table:
    """A table whose outcomes may be empty."""
    if table.where and (read := [outcomes[ref.name] for ref in refs(table.where) if ref.name in outcomes]):
        table = replace(table, where=lenient(table.where, read))
    return with_optional(table, outcomes)


def read_design(model: Model, folder: Path, sources: Sources, constants: Settings, levels: Levels) -> Dataset:
    outcomes = model.outcome_columns
    statements = (open_table(s, outcomes) if isinstance(s, Table) else s for s in model.statements)
    model = replace(model, statements=tuple(statements))
    return load_dataset(model, folder, sources, constants, partial(evaluate_data, model), levels, outcomes)


def allow_unobserved(model: Model, dataset: Dataset) -> Model:
    """Unmeasured outcomes become missing ones: left out of the likelihood, and open to be drawn."""
    awaited = unobserved_outcomes(model, dataset)

    def lookup(ref: e.Ref) -> e.Expr | bool:
        if ref.name in model.definitions:
            return model.definitions[ref.name].value
        return ref.name in awaited or (ref.name in model.columns and model.columns[ref.name].optional)

    def opened(statement: Statement) -> Statement:
        if isinstance(statement, Table):
            return with_optional(statement, awaited)
        if not isinstance(statement, Observe):
            return statement
        mask = statement.mask
        if mask and (read := [c for name, c in awaited.items() if name in model.names_behind(mask)]):
            mask = lenient(mask, read)
        absent = anywhere(either(*map(MissingCells(lookup), statement.outcomes)), statement.dist.event_dims)
        return replace(statement, mask=mask, used=branch(absent, NEVER, mask or ALWAYS))

    return replace(model, statements=tuple(map(opened, model.statements))) if awaited else model


def check_design(model: Model, dataset: Dataset) -> None:
    """`check_data`, but for the priors that read an outcome which is yet to be drawn."""
    awaited = unobserved_outcomes(model, dataset).keys()

    def checkable(statement: Statement) -> Statement:
        if isinstance(statement, Prior) and awaited & model.names_behind(statement.dist):
            return Prior(statement.ref, e.Dist("Flat", ()), statement.span)
        return statement

    check_data(replace(model, statements=tuple(map(checkable, model.statements))), dataset)
