"""What specc made of a spec and its data, for the user to compare with what they meant."""

from typing import Any

from specc.arrays import quietly
from specc.ir import Rows
from specc.problem.binding import Problem
from specc.problem.regression_warnings import regression_warnings
from specc.problem.timeouts import count_unanswered, timeout_warnings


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
        "tables": {name: _table(rows) for name, rows in dataset.rows.items()},
        "dimensions": {
            name: {"size": len(labels), "levels": None if isinstance(labels, range) else list(labels)}
            for name, labels in dataset.labels.items()
        },
        "names": names,
        "observations": count_observations(problem),
        "warnings": [
            *problem.spec.warnings,
            *dataset.doubts,
            *regression_warnings(problem),
            *timeout_warnings(problem),
        ],
    }


def _table(rows: Rows) -> dict[str, Any]:
    return {
        "file": rows.file,
        "rows": len(rows.lines),
        "dropped": int(rows.dropped),
        "format": rows.format,
        "set_aside": [{"kind": kind, "rows": count, "first": str(first)} for kind, count, first in rows.set_aside],
    }


@quietly
def count_observations(problem: Problem) -> dict[str, dict[str, int]]:
    """For each `observe`: the cells in the likelihood, those with no outcome, and those that its `where` leaves out.

    Under `deadline` or `silent`, `no_response` says how many of the first had none.
    """
    counts, data = {}, problem.reference.data
    for name, observe in problem.model.observations.items():
        wanted = data.array(data.unmasked(observe), observe.density.dims)
        used = int(problem.reference.used(observe).sum())
        counts[name] = {"used": used, "missing": int(wanted.sum()) - used, "masked": int((~wanted).sum())}
        if observe.scores_missing:
            counts[name]["no_response"] = count_unanswered(problem, observe)
    return counts
