"""Data sets simulated by one spec, each bound to the spec that is to fit it. The two are usually the same."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from specc.arrays import Points
from specc.errors import Span, SpeccError
from specc.inference import find_starts
from specc.ir import Dataset, constant, show, support
from specc.ir.expr import Ref
from specc.problem import Problem
from specc.reference import check_data
from specc.seeds import stream
from specc.simulate import Simulated, simulate_dataset

_NEXT_TO_ZERO = 1e-30


@dataclass(frozen=True)
class Replicator:
    """Makes the data sets of a recovery study: one spec simulates them, and the same or another is fitted to them."""

    source: Problem  # the simulating spec, with the user's data or design
    maker: Problem  # the same, with one simulated data set as an example
    fitted: Problem  # the spec to fit, likewise
    columns: dict[str, str]  # for each outcome column of `fitted`, that of `maker`
    held: Points  # values of `source` that are not drawn from its priors

    def replicate(self, rng: Generator) -> tuple[Problem, Points, Problem]:
        """The simulating spec with new data, the values behind them, and the fitted spec with the same data."""
        simulated = _simulate(self.source, drawable(self.source, self.held), rng)
        outcomes = {mine: simulated.dataset.columns[theirs] for mine, theirs in self.columns.items()}
        dataset = replace(self.fitted.dataset, columns=self.fitted.dataset.columns | outcomes)
        check_data(self.fitted.model, dataset)
        truth = simulated.point | self.held
        return replace(self.maker, dataset=simulated.dataset), truth, replace(self.fitted, dataset=dataset)


def drawable(problem: Problem, held: Points) -> Points:
    """An SD of 0 says that all members are alike. No prior takes it, so one that is as good as 0 stands in."""
    model = problem.model
    read = model.names_behind(*(prior.dist for prior in model.priors.values()))
    scales = [name for name in held if name in read and constant(support(model.priors[name].dist)[0]) == 0]
    return held | {name: np.where(held[name] == 0, _NEXT_TO_ZERO, held[name]) for name in scales}


def plan_replicates(problem: Problem, source: Problem, held: Points) -> Replicator:
    """`source` simulates, and `problem` is fitted."""
    for name, prior in source.model.priors.items():
        if not (prior.dist.proper or name in held):
            raise SpeccError(
                f"recovery draws '{name}' from its prior, and Flat has no draws. Give it a proper prior, here or in a "
                "copy of the spec for --simulate-from, or a value with --at.",
                prior.span,
            )
    for each in (problem, source):
        for name, prior in each.model.priors.items():
            if read := each.unobserved_behind(prior.dist):
                raise SpeccError(
                    f"the prior of '{name}' is computed from '{read[0]}', which is empty. Put a constant in its "
                    "place, or fill the column with 'specc simulate'.",
                    prior.span,
                )
    fitted, needed = _example(problem)
    maker, made = (fitted, needed) if source is problem else _example(source)
    if needed.keys() != made.keys():
        raise SpeccError(
            f"{source.spec.file} simulates {', '.join(made)}, but this spec observes {', '.join(needed)}. They must "
            "be the same columns.",
            Span(problem.spec.file),
        )
    for header, ref in needed.items():
        if _layout(fitted.dataset, ref) != _layout(maker.dataset, made[header]):
            raise SpeccError(
                f"the simulated {header} has other rows or labels than the fitted one. Give both "
                "sides the same file, 'where', levels and sizes.",
                Span(problem.spec.file),
            )
    columns = {ref.name: made[header].name for header, ref in needed.items()}
    return Replicator(source, maker, fitted, columns, held)


def _simulate(problem: Problem, point: Points, rng: Generator) -> Simulated:
    """Measured data keep their gaps; a design's empty outcomes are filled."""
    return simulate_dataset(problem.reference, point, rng, not problem.unobserved)


def _example(problem: Problem) -> tuple[Problem, dict[str, Ref]]:
    """The spec as it fits simulated data, and its outcome columns, keyed in a way that another spec would share."""
    if not problem.model.observations:
        raise SpeccError("this spec has no 'observe', so there are no data to simulate.", Span(problem.spec.file))
    rng = stream(0, "example")
    simulated = _simulate(problem, find_starts(problem.reference, 1, rng), rng)
    columns: dict[str, Ref] = {}
    for name, observe in problem.model.observations.items():
        for column, outcome in zip(simulated.columns[name], observe.outcomes, strict=True):
            declared = problem.model.columns.get(column)
            key = f"'{declared.header}'" if declared else f"'{show(outcome, problem.model.dims)}' as '{column}'"
            if key in columns and columns[key].name != column:  # two tables use this header
                key += f" as '{column}'"
            columns[key] = simulated.model.columns[column].ref
    return Problem(replace(problem.spec, model=simulated.model), simulated.dataset, problem.inputs), columns


def _layout(dataset: Dataset, column: Ref) -> list[Any]:
    axes = [list(dataset.rows[dim].lines) if dim in dataset.rows else dataset.texts(dim) for dim in column.dims]
    return [axes, column.type.dim and dataset.texts(column.type.dim)]
