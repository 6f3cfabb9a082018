"""Draw values from the prior, simulate data, fit them, and compare the posteriors with those values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from specc import limits
from specc.arrays import Array, Points, batch_size, rows_of
from specc.batch.calibration import FALSE_ALARMS, fault, fractional_ranks, p_values
from specc.batch.executor import Execution, Result, run_fits
from specc.batch.fit_cache import fingerprint
from specc.batch.refit import Refitter, sampling_warnings
from specc.batch.replicates import Replicator
from specc.errors import Span, SpeccError, check_count
from specc.inference import Method
from specc.ir.expr import Ref, Stage
from specc.problem import Problem
from specc.results import is_per_row
from specc.seeds import stream

# A posterior that ignores the data passes for every parameter, but not for this (Modrák et al. 2023).
LIKELIHOOD = "(log likelihood)"
_LIKELIHOOD_DRAWS = 100
_ENOUGH_REPLICATES = 100
_MOST_FAILED = 0.1


@dataclass(frozen=True)
class Variable:
    """How one parameter or report fared in a recovery. Arrays are [replicate, element]."""

    elements: list[str]
    truth: Array
    estimate: Array
    ranks: Array
    level: float  # an element fails if its p-value is below this


@dataclass(frozen=True)
class _Recovery:
    replicator: Replicator
    refitter: Refitter
    compared: dict[str, Ref]
    with_likelihood: bool

    @property
    def identity(self) -> str:
        return fingerprint("recover", self.refitter.identity(self.replicator.fitted, self.replicator.source))

    def label(self, index: int) -> str:
        return f"replicate {index + 1}"

    def run(self, seed: int, index: int) -> Result:
        maker, truth, problem = self.replicator.replicate(stream(seed, "replicate", index))
        points, trouble = self.refitter.fit(problem, stream(seed, "sampler", index))
        rng, count = stream(seed, "ranks", index), batch_size(points)
        points |= problem.reference.draw_latents(points, rng)
        pairs = {
            name: (maker.reference.evaluate(_variables(maker)[name], truth), problem.reference.evaluate(ref, points))
            for name, ref in self.compared.items()
        }
        if self.with_likelihood:
            some = rows_of(points, slice(None, None, max(1, count // _LIKELIHOOD_DRAWS)))
            pairs[LIKELIHOOD] = _log_likelihood(problem, truth), _log_likelihood(problem, some)
        found = {}
        for name, (value, draws) in pairs.items():
            value, draws = value.ravel().astype(float), draws.reshape(len(draws), -1).astype(float)
            with np.errstate(all="ignore"):
                found[name] = np.array([value, draws.mean(axis=0), fractional_ranks(value, draws, rng)]).tolist()
        return {"variables": found, **trouble}


def _log_likelihood(problem: Problem, points: Points) -> Array:
    parts = problem.reference.pointwise({name: points[name] for name in problem.model.parameters}).values()
    return np.sum([part.values.sum(axis=1) for part in parts], axis=0)


def _variables(problem: Problem) -> dict[str, Ref]:
    """What a fit's summary lists, but for reports that no parameter enters."""
    model = problem.model
    reports = [d.ref for d in model.reports.values() if d.ref.stage is Stage.PARAMETER]
    refs = [*(prior.ref for prior in model.priors.values()), *(r for r in reports if not is_per_row(model, r.dims))]
    return {ref.name: ref for ref in refs}


def _shared(fitted: Problem, maker: Problem) -> dict[str, Ref]:
    def labels(problem: Problem, ref: Ref) -> list[list[str]]:
        return [problem.dataset.texts(dim) for dim in (*ref.dims, *filter(None, [ref.type.dim]))]

    theirs = {name: labels(maker, ref) for name, ref in _variables(maker).items()}
    return {name: ref for name, ref in _variables(fitted).items() if labels(fitted, ref) == theirs.get(name)}


def recover(
    replicator: Replicator, count: int, method: Method, how: Execution
) -> tuple[dict[str, Any], dict[str, Variable]]:
    check_count("-n", count, 2, limits.FITS)
    fitted = replicator.fitted
    compared = _shared(fitted, replicator.maker)
    if not compared:
        raise SpeccError(
            f"no parameter or report has the same name and labels in {replicator.source.spec.file}, so there is "
            "nothing to recover.",
            Span(fitted.spec.file),
        )
    cells = sum(fitted.dataset.cells(ref.dims) for ref in compared.values())
    check_count(f"with {cells:,} values to recover, -n", count, 2, max(2, limits.STORED_CELLS // cells))
    with_likelihood = fitted.model.parameters.keys() <= compared.keys()
    finished = run_fits([_Recovery(replicator, Refitter.of(method, fitted), compared, with_likelihood)], count, how)
    results = list(finished.results[0].values())

    elements = {name: fitted.element_names(name, ref.dims) for name, ref in compared.items()}
    variables = _gather(results, elements | ({LIKELIHOOD: [LIKELIHOOD]} if with_likelihood else {}))
    parameters = {element: row for each in variables.values() for element, row in _describe(each).items()}
    warnings = [*finished.warnings, *sampling_warnings(fitted.spec.file, results, method.options)]
    if unmatched := [name for name in fitted.model.priors if name not in compared]:
        warnings.append(f"The simulation has no true value for {', '.join(unmatched)}, which went unchecked.")
    if len(results) < _ENOUGH_REPLICATES:
        warnings.append(
            f"With {len(results)} replicates, only gross miscalibration can show. Use -n {_ENOUGH_REPLICATES} or more."
        )
    if incomplete := len(finished.failed) > _MOST_FAILED * count:
        warnings.append(f"More than {_MOST_FAILED:.0%} of the replicates failed, so the check does not pass.")
    ok = not incomplete and all(row["ok"] for row in parameters.values())
    result = {"ok": ok, "likelihood": parameters.pop(LIKELIHOOD, None), "parameters": parameters}
    about = {"replicates": len(results), "seed": finished.seed, "resumed": finished.resumed, "failed": finished.failed}
    return {**result, **about, "warnings": warnings}, variables


def _gather(results: list[Result], elements: dict[str, list[str]]) -> dict[str, Variable]:
    """Elements that are undefined or fixed, like a correlation matrix's diagonal, are left out.

    Variables share the allowed false alarms equally, so that 100 subjects do not blunt the test of their mean.
    """
    kept = {}
    for name, labels in elements.items():
        found = truth, estimate, ranks = np.array([result["variables"][name] for result in results]).swapaxes(0, 1)
        fixed = (np.isclose(truth, truth[0], atol=0) & np.isclose(estimate, truth[0], rtol=1e-9, atol=0)).all(axis=0)
        if (live := ~fixed & ~np.isnan(ranks).any(axis=0)).any():
            kept[name] = [labels[at] for at in np.flatnonzero(live)], found[..., live]
    return {
        name: Variable(labels, found[0], found[1], found[2], FALSE_ALARMS / len(kept) / len(labels))
        for name, (labels, found) in kept.items()
    }


def _describe(variable: Variable) -> dict[str, dict[str, Any]]:
    with np.errstate(all="ignore"):
        truth, estimate = (x - x.mean(axis=0) for x in (variable.truth, variable.estimate))
        error = variable.estimate - variable.truth
        columns = {
            "correlation": (truth * estimate).mean(axis=0) / truth.std(axis=0) / estimate.std(axis=0),
            "bias": error.mean(axis=0),
            "rmse": np.sqrt((error**2).mean(axis=0)),
            "coverage": (np.abs(variable.ranks - 0.5) < 0.475).mean(axis=0),
            "p_value": p_values(variable.ranks),
        }
    rows = {}
    for at, element in enumerate(variable.elements):
        ok = bool(columns["p_value"][at] >= variable.level)
        verdict = {"ok": ok, "fault": None if ok else fault(variable.ranks[:, at])}
        rows[element] = {key: float(values[at]) for key, values in columns.items()} | verdict
    return rows
