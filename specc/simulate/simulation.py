"""One data set from the prior or at given values, shaped like the input."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from specc.arrays import Points, is_missing, quietly
from specc.data import Settings, Sources, table_frame
from specc.errors import SpeccError
from specc.files import PathLike
from specc.frontend import Spec
from specc.ir import NEVER, Model, Observe
from specc.ir import expr as e
from specc.problem import Problem, bind, bind_design, read_point, why_undrawn
from specc.reference import Named, combine, explain_zero
from specc.seeds import seed_or_new, stream
from specc.simulate.feedback import borrowed_feedback
from specc.simulate.histories import Simulated, simulate_dataset
from specc.simulate.output_tables import OutputTables, label_frame, wide_columns, write_tables
from specc.simulate.targets import written_back
from specc.simulate.unanswered import missed_before


@dataclass(frozen=True)
class Simulation(OutputTables):
    """One simulated data set, with the true values behind it."""

    tables: dict[str, pd.DataFrame]  # each table with a simulated outcome, ready for `Model.fit(data=...)`
    values: dict[str, Any]  # the parameters, in the form that `at` takes
    latents: dict[str, Any]  # the discrete ones that were drawn
    seed: int
    files: dict[str, Path] = field(default_factory=dict)


def simulate(
    spec: Spec,
    sources: Sources,
    constants: Settings,
    at: Mapping[str, Any] | PathLike | None,
    prior: bool,
    seed: int | None,
    output: PathLike | None,
) -> tuple[Simulation, list[str]]:
    """Also returns warnings."""
    if at is None and not prior:
        raise SpeccError("say where the parameters' values come from: --prior, or --at POINT.json, or both.")
    problem, seed = bind_design(spec, sources, constants), seed_or_new(seed)
    given = {} if at is None else read_point(problem, at, partial=True)
    _require_values(problem, given, prior)
    simulated = _draw(problem, given, stream(seed, "simulate"))
    tables = _tables(problem, simulated)
    inputs = (*problem.inputs, *([] if at is None or isinstance(at, Mapping) else [Path(at)]))
    result = Simulation(
        tables,
        {name: simulated.point[name][0].tolist() for name in problem.model.parameters},
        {name: _latent(problem, name, simulated.point) for name in problem.model.latents},
        seed,
        {} if output is None else write_tables(tables, output, inputs),
    )
    return result, [
        *problem.dataset.doubts,
        *outside_prior(problem, simulated.point),
        *borrowed_feedback(problem),
        *_read_back(spec, simulated),
    ]


def _require_values(problem: Problem, given: Points, prior: bool) -> None:
    model = problem.model
    drawn = [name for name in model.parameters if name not in given]
    if drawn and not prior:
        raise SpeccError(
            f"the point has no value for {', '.join(map(repr, drawn))}. "
            "Add --prior to draw what it lacks from the priors."
        )
    for name in drawn:
        if read := problem.unobserved_behind(model.priors[name].dist):
            raise SpeccError(
                f"the prior of '{name}' is computed from '{read[0]}', which is empty. Give '{name}' a value with --at.",
                model.priors[name].span,
            )


def _draw(problem: Problem, given: Points, rng: Generator) -> Simulated:
    model = problem.model
    # A latent that follows from earlier outcomes is drawn along with them, so its first values are never read.
    following = [latent for latent in model.latents.values() if problem.unobserved_behind(latent.dist)]
    given = given | {latent.ref.name: np.zeros((1, *problem.dataset.shape(latent.ref.dims))) for latent in following}
    simulated = simulate_dataset(problem.reference, given, rng)
    for latent in following:
        if _reads_given(simulated, simulated.model.latents[latent.ref.name].dist):
            raise SpeccError(
                f"the prior of '{latent.ref.name}' is computed from an outcome that is empty.", latent.span
            )
    for observe in model.observations.values():
        _require_drawn(problem, simulated, observe)
    return simulated


def _reads_given(simulated: Simulated, *roots: e.Expr) -> bool:
    copies = simulated.model.columns.keys() - simulated.layout.columns.keys()
    return not copies.isdisjoint(simulated.model.names_behind(*roots))


def _statistics(model: Model, observe: Observe) -> list[e.Expr]:
    """Such as the mean in `y - mean(y, row)`, which has to be undone to give `y`."""
    targets = filter(None, (written_back(model, outcome) for outcome in observe.outcomes))
    return [operand for target in targets for _, operands in target.steps for operand in operands]


@quietly
def _require_drawn(problem: Problem, simulated: Simulated, observe: Observe) -> None:
    """A gap that the spec provides for may stay one, if a missing predictor leaves nothing to draw it from."""
    if read := problem.unobserved_behind(*_statistics(problem.model, observe)):
        raise SpeccError(
            f"cannot simulate: this outcome is scaled by a statistic of '{read[0]}', which is empty. "
            "Put a number in the statistic's place.",
            observe.span,
        )
    columns = {name: [simulated.model.columns[x].ref for x in names] for name, names in simulated.columns.items()}
    follows = missed_before(simulated.model, columns, simulated.model.observations[observe.name]) != NEVER
    if problem.unobserved_behind(*observe.outcomes) and not (observe.scores_missing or follows):
        column = simulated.model.columns[simulated.columns[observe.name][0]].ref
        values = simulated.dataset.columns[column.name]
        empty = Named(column.dims, is_missing(values))
        if (cell := combine(np.logical_and, empty, problem.reference.data.unmasked(observe)).first()) is not None:
            cause = why_undrawn(problem, observe, cell, simulated.point)
            raise SpeccError(f"cannot simulate: {cause.message}", cause.span)


def _tables(problem: Problem, simulated: Simulated) -> dict[str, pd.DataFrame]:
    """A spec without an `observe` has only its parameters to show."""
    layout, dataset = simulated.layout, simulated.dataset
    refs = [layout.columns[name].ref for names in simulated.columns.values() for name in names]
    tables = {}
    for ref in refs:
        rows = ref.dims[:1]
        if rows and rows[0] in problem.model.tables:
            tables[rows[0]] = table_frame(layout, dataset, rows[0])
        else:
            values = dataset.columns[ref.name]
            values = np.array([*dataset.texts(ref.type.dim), None], object)[values] if ref.type.dim else values
            columns = wide_columns(dataset, rows, Named(ref.dims, np.asarray(values)), ref.name)
            tables[ref.name] = label_frame(dataset, rows).assign(**columns)
    if tables:
        return tables
    cells = {
        element: [value]
        for name, prior in problem.model.priors.items()
        for element, value in zip(problem.element_names(name, prior.ref.dims), simulated.point[name].flat, strict=True)
    }
    return {"values": pd.DataFrame(cells)}


def _latent(problem: Problem, name: str, point: Points) -> Any:
    values, dim = point[name][0].astype(int), problem.model.latents[name].ref.type.dim
    return (np.array(problem.dataset.texts(dim))[values] if dim else values).tolist()


def outside_prior(problem: Problem, point: Points) -> Iterator[str]:
    if not problem.unobserved_behind(*(prior.dist for prior in problem.model.priors.values())):
        priors = problem.observing([]).reference
        if priors.log_density(point)[0] == -np.inf and (cause := explain_zero(priors, point)):
            yield f"the priors rule these values out, so a fit cannot recover them: {cause}"


def _read_back(spec: Spec, simulated: Simulated) -> Iterator[str]:
    """What would go wrong if the spec were fitted to the simulated tables."""
    dataset, layout = simulated.dataset, simulated.layout
    if own := [name for name in layout.columns if name not in spec.model.columns]:
        yield (
            f"{', '.join(map(repr, own))} cannot be written back to a column of the spec, and got a new one. "
            "To fit the simulated values, declare that column and observe it."
        )
        return
    for observe in simulated.model.observations.values():
        if _reads_given(simulated, *observe.outcomes):
            yield observe.span.annotate(
                "this outcome was scaled back by statistics of the given data. A fit of the simulated file would "
                "scale it by its own, and so estimate other values. Put numbers in the statistics' place."
            )
        if _reads_given(simulated, observe.dist):
            yield observe.span.annotate(
                "this distribution was computed from the given outcomes. A fit of the simulated file would compute it "
                "from the simulated ones, which is another model. Put what it needs, such as a number of trials, in a "
                "column of its own."
            )
    try:
        again = bind(spec, {name: table_frame(layout, dataset, name) for name in spec.model.tables}, dataset.constants)
    except SpeccError as refusal:
        yield f"the spec would not read the simulated data back: {refusal.message}"
        return
    for name, rows in again.dataset.rows.items():
        if rows.dropped:
            yield f"the 'where' of '{name}' will drop {rows.dropped:,} of the {dataset.size(name):,} simulated rows."
