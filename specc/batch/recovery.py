"""Draw values from the prior, simulate data, fit them, and compare the posteriors with those values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from specc import limits
from specc.arrays import Array, Points, batch_size, circular_mean, rows_of
from specc.batch.calibration import FALSE_ALARMS, fault, p_values, thinned_ranks
from specc.batch.executor import Execution, Result, run_fits
from specc.batch.fit_cache import fingerprint
from specc.batch.refit import Refitter, sampling_warnings
from specc.batch.replicates import Replicator
from specc.errors import Span, SpeccError, check_count
from specc.inference import Method
from specc.ir import is_angle
from specc.ir.expr import Ref, Stage
from specc.problem import Problem
from specc.results import is_per_row
from specc.seeds import stream
from specc.simulate import borrowed_feedback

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
    is_angle: bool = False  # each estimate then lies within half a turn of its true value


@dataclass(frozen=True)
class _Recovery:
    replicator: Replicator
    refitter: Refitter
    compared: dict[str, Ref]
    with_likelihood: bool
    angles: frozenset[str]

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
            # The few draws of the likelihood need not divide into the chains.
            chains = draws.reshape(1 if name == LIKELIHOOD else self.refitter.options.chains, -1, len(value))
            with np.errstate(all="ignore"):
                estimate = value + circular_mean(draws - value) if name in self.angles else draws.mean(axis=0)
                found[name] = np.array(
                    [value, estimate, thinned_ranks(value, chains, rng, name in self.angles)]
                ).tolist()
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
    angles = frozenset(name for name, ref in compared.items() if is_angle(fitted.model, ref))
    refitter = Refitter.of(method, fitted)
    study = _Recovery(replicator, refitter, compared, with_likelihood, angles)
    finished = run_fits([study], count, how)
    results = list(finished.results[0].values())

    elements = {name: fitted.element_names(name, ref.dims) for name, ref in compared.items()}
    variables = _gather(results, elements | ({LIKELIHOOD: [LIKELIHOOD]} if with_likelihood else {}), angles)
    parameters = {element: row for each in variables.values() for element, row in _describe(each).items()}
    warnings = [*refitter.warnings, *finished.warnings, *sampling_warnings(fitted.spec.file, results, method.options)]
    warnings += borrowed_feedback(replicator.source)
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
    return {**result, **about, "backend": refitter.backend, "engine": refitter.engine, "warnings": warnings}, variables


def _gather(results: list[Result], elements: dict[str, list[str]], angles: frozenset[str]) -> dict[str, Variable]:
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
        name: Variable(labels, found[0], found[1], found[2], FALSE_ALARMS / len(kept) / len(labels), name in angles)
        for name, (labels, found) in kept.items()
    }


def _describe(variable: Variable) -> dict[str, dict[str, Any]]:
    with np.errstate(all="ignore"):
        correlation = _circular_correlation if variable.is_angle else _correlation
        error = variable.estimate - variable.truth
        columns = {
            "correlation": correlation(variable.truth, variable.estimate),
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


def _correlation(a: Array, b: Array) -> Array:
    return np.asarray(((a - a.mean(axis=0)) * (b - b.mean(axis=0))).mean(axis=0) / a.std(axis=0) / b.std(axis=0))


def _circular_correlation(a: Array, b: Array) -> Array:
    """Fisher and Lee's (1983). It needs no mean direction, which angles from a flat prior lack."""

    def agreement(angles: Array) -> Array:
        return np.asarray(np.abs(np.exp(1j * angles).mean(axis=0)) ** 2)

    return np.asarray((agreement(a - b) - agreement(a + b)) / np.sqrt((1 - agreement(2 * a)) * (1 - agreement(2 * b))))
