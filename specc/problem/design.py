"""Reading tables whose outcome columns may be empty or absent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from specc.arrays import Points, quietly
from specc.data import Source, load_dataset
from specc.errors import SpeccError
from specc.ir import Dataset, Model, Observe, Table, names_behind, outcome_columns
from specc.ir import expr as e
from specc.problem.binding import Problem
from specc.problem.unobserved_cells import open_table, unobserved_outcomes
from specc.reference import Cell, Reach, evaluate_data, explain_term, place


def read_design(
    model: Model,
    folder: Path,
    sources: Mapping[str, Source],
    constants: Mapping[str, float],
    levels: Mapping[str, Sequence[str]],
) -> Dataset:
    outcomes = outcome_columns(model)
    statements = (open_table(s, outcomes) if isinstance(s, Table) else s for s in model.statements)
    model = replace(model, statements=tuple(statements))
    return load_dataset(model, folder, sources, constants, partial(evaluate_data, model), levels, outcomes)


@quietly
def why_undrawn(problem: Problem, observe: Observe, cell: Cell, point: Points) -> SpeccError:
    """For an outcome cell that got no value at `point`, which includes the latents."""
    model, reference = problem.model, problem.reference
    reach = reference.data.at({}, {}, Reach)
    assert isinstance(reach, Reach)
    density = replace(observe.density, values=(e.expand(e.Const(0), cell),))
    if not np.isnan(reach.density(density).at(cell).array).any():
        return explain_term(next(reference.evaluators(point, [density])), observe, cell)
    if read := sorted(unobserved_outcomes(model, problem.dataset).keys() & names_behind(model, observe.dist)):
        return SpeccError(
            f"this statement reads '{read[0]}' as given data, but it is empty{place(problem.dataset, cell)}. Fill in "
            "the cells that it starts from, or put what it needs, such as a number of trials, in a column of its own.",
            observe.span,
        )
    return SpeccError(reach.cause(density, cell), observe.span)
