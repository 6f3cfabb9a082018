"""Hundreds of evaluations of an integral for every row would take an hour, so some rows stand for the others."""

from dataclasses import replace

import numpy as np

from specc.arrays import Array
from specc.errors import SpeccError
from specc.inference.agreement import with_integrals
from specc.ir import Observe
from specc.problem import Problem, narrowed
from specc.reference import check_data

_ANSWERED, _UNANSWERED = 30, 2  # rows; one without a response costs as much as 20 with one


def with_fewer_rows(problem: Problem) -> tuple[Problem, list[str]]:
    """The problem to verify, and a note for each table that was cut."""
    model, dataset, notes = problem.model, problem.dataset, []
    observes = [term for term in with_integrals(model) if isinstance(term, Observe)]
    for table in model.tables:
        own = [observe for observe in observes if observe.density.dims == (table,)]
        if not own:
            continue
        kept = np.unique(np.concatenate([_telling_rows(problem, observe, table) for observe in own]))
        if 0 < len(kept) < dataset.size(table) / 2:
            notes.append(
                f"For speed, {len(kept):,} of the {dataset.size(table):,} rows of '{table}' were used, from the "
                "fastest to the slowest. Every fit checks its engine on all of them."
            )
            dataset = narrowed(model, dataset, table, kept)
    try:
        check_data(model, dataset)
    except SpeccError:  # the model needs the other rows, as it may for a `lag`
        return problem, []
    return (replace(problem, dataset=dataset) if notes else problem), notes


def _telling_rows(problem: Problem, observe: Observe, table: str) -> Array:
    """Times across their range, a few trials without a response, and the fastest row of each level of each factor."""
    times = problem.at_used_cells(observe, observe.density.values[0], (table,))
    rows = np.flatnonzero(problem.reference.used(observe))
    limits = problem.at_used_cells(observe, observe.dist.args[1], (table,)) if observe.scores_missing else np.inf
    came = times < limits
    by_time = rows[came][np.argsort(times[came])]
    chosen = [by_time[np.linspace(0, len(by_time) - 1, min(_ANSWERED, len(by_time))).astype(int)]]
    chosen.append(rows[~came][:_UNANSWERED])
    for name, column in problem.model.columns.items():
        if column.ref.dims == (table,) and column.ref.type.kind == "factor":
            chosen.append(by_time[np.unique(problem.dataset.columns[name][by_time], return_index=True)[1]])
    return np.concatenate(chosen)
