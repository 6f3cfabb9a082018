"""What specc made of a spec and its data, for the user to compare with what they meant."""

from typing import Any

import numpy as np

from specc.ir import Observe
from specc.ir.expr import Expr, without
from specc.problem.binding import Problem
from specc.reference import evaluate_data


def describe(problem: Problem) -> dict[str, Any]:
    model, dataset = problem.model, problem.dataset
    kinds: dict[str, dict[str, Any]] = {
        "constant": model.constants,
        "column": model.columns,
        "parameter": model.parameters,
        "latent": model.latents,
        "state": {name: state for name, (_, state) in model.states.items()},
        "definition": {name: define for name, define in model.definitions.items() if not define.report},
        "report": model.reports,
    }
    names: dict[str, dict[str, Any]] = {
        name: {"kind": kind, "dims": list(named.ref.dims)} for kind in kinds for name, named in kinds[kind].items()
    }
    for name in model.constants:
        names[name]["value"] = float(dataset.constants[name])
    return {
        "model": model.name,
        "tables": {
            name: {"file": rows.file, "rows": len(rows.lines), "dropped": int(rows.dropped)}
            for name, rows in dataset.rows.items()
        },
        "dimensions": {
            name: {"size": len(labels), "levels": None if isinstance(labels, range) else list(labels)}
            for name, labels in dataset.labels.items()
        },
        "names": names,
        "observations": count_observations(problem),
        "warnings": problem.spec.warnings,
    }


def count_observations(problem: Problem) -> dict[str, dict[str, int]]:
    """For each `observe`: the cells in the likelihood, those with no outcome, and those that its `where` leaves out."""
    counts = {}
    for name, observe in problem.model.observations.items():
        every, wanted, used = (_cells(problem, observe, only) for only in (None, observe.mask, observe.used))
        counts[name] = {"used": used, "missing": wanted - used, "masked": every - wanted}
    return counts


def _cells(problem: Problem, observe: Observe, condition: Expr | None) -> int:
    if condition is None:
        return problem.dataset.cells(observe.density.dims)
    repeats = problem.dataset.cells(without(observe.density.dims, condition.dims))
    return repeats * int(np.sum(evaluate_data(problem.model, problem.dataset, condition) == 1))
