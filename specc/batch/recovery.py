"""Simulate data from known values, fit them, and compare the posteriors with those values."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from specc import limits
from specc.arrays import Array, Points, batch_size, circular_mean, rows_of
from specc.batch.calibration import FALSE_ALARMS, thinned_ranks
from specc.batch.designs import Design, Study
from specc.batch.executor import Execution, Result, run_fits
from specc.batch.fit_cache import fingerprint
from specc.batch.held_values import held_and_drawn
from specc.batch.power import count_power, power_warnings, probabilities
from specc.batch.recovered import Variable, across_members, by_members, describe, gather
from specc.batch.refit import Refitter, sampling_warnings
from specc.batch.replicates import Replicator
from specc.errors import Span, SpeccError, check_count
from specc.inference import Method
from specc.ir import group_effects, is_angle
from specc.ir.expr import Ref, Stage
from specc.problem import Problem
from specc.results import as_quantity, is_per_row, shown_by_default
from specc.seeds import stream
from specc.simulate import borrowed_feedback

# A posterior that ignores the data passes for every parameter, but not for this (Modrák et al. 2023).
LIKELIHOOD = "(log likelihood)"
_LIKELIHOOD_DRAWS = 100
_ENOUGH_REPLICATES = 100
MOST_FAILED = 0.1


@dataclass(frozen=True)
class Recovered:
    """The result of a recovery, and what else a table or figure of it needs."""

    result: dict[str, Any]
    variables: list[dict[str, Variable]]  # for each design
    largest: int  # the design that `parameters` describes
    individuals: dict[str, Variable]  # in that design, the values that each subject or item has of its own


@dataclass(frozen=True)
class _Recovery:
    design: Design
    refitter: Refitter
    compared: dict[str, Ref]
    with_likelihood: bool
    angles: frozenset[str]

    @property
    def identity(self) -> str:
        replicator = self.design.replicator
        asked = [(each.expr, each.cells) for each in self.design.conditions]
        return fingerprint(
            "recover", self.refitter.identity(replicator.fitted, replicator.source), replicator.held, asked
        )

    @property
    def elements(self) -> dict[str, list[str]]:
        names = {
            name: self.design.replicator.fitted.element_names(name, ref.dims) for name, ref in self.compared.items()
        }
        return names | ({LIKELIHOOD: [LIKELIHOOD]} if self.with_likelihood else {})

    def label(self, index: int) -> str:
        return f"replicate {index + 1}{self.design.where}"

    def run(self, seed: int, index: int) -> Result:
        maker, truth, problem = self.design.replicator.replicate(stream(seed, "replicate", index))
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
        return {"variables": found, "probabilities": probabilities(problem, self.design.conditions, points), **trouble}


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


def _prepare(design: Design, count: int, method: Method, at_point: bool) -> _Recovery:
    fitted, maker = design.replicator.fitted, design.replicator.maker
    compared = _shared(fitted, maker)
    if not (compared or design.conditions):
        raise SpeccError(
            f"no parameter or report has the same name and labels in {maker.spec.file}, so there is "
            "nothing to recover.",
            Span(fitted.spec.file),
        )
    cells = sum(fitted.dataset.cells(ref.dims) for ref in compared.values())
    check_count(f"with {cells:,} values to recover, -n", count, 2, max(2, limits.STORED_CELLS // max(1, cells)))
    with_likelihood = not at_point and fitted.model.parameters.keys() <= compared.keys()
    angles = frozenset(name for name, ref in compared.items() if is_angle(fitted.model, ref))
    return _Recovery(design, refitter_for(design.replicator, method, at_point), compared, with_likelihood, angles)


def refitter_for(replicator: Replicator, method: Method, at_point: bool) -> Refitter:
    """Data sets from one point are alike, so what suits one suits all. Those from a prior may differ in any way."""
    example = None
    if at_point:
        with suppress(SpeccError):  # the replicates will say why
            example = replicator.replicate(stream(0, "example"))[2]
    return Refitter.of(method, example or replicator.fitted, pilot=example is not None)


def recover(study: Study, count: int, method: Method, how: Execution) -> Recovered:
    check_count("-n", count, 2, limits.FITS)
    series = [_prepare(design, count, method, study.at_point) for design in study.designs]
    finished = run_fits(series, count, how)
    warnings = [*study.warnings, *(text for each in series for text in each.refitter.warnings), *finished.warnings]
    variables, designs, power = [], [], []
    for each, by_number in zip(series, finished.results, strict=True):
        design, fitted, results = each.design, each.design.replicator.fitted, list(by_number.values())
        variables.append(gather(results, each.elements, each.angles, FALSE_ALARMS / len(series)))
        designs.append(_describe_design(each, variables[-1], len(results), count, study.at_point))
        names = [label for condition in design.conditions for label in condition.labels(fitted)]
        rates = [{"size": design.size, **row} for row in count_power(names, results, count, method.options)]
        power += rates
        warnings += sampling_warnings(fitted.spec.file + design.where, results, method.options)
        warnings += [*power_warnings(rates, count, design.where), *_caveats(each, len(results), count, study.at_point)]

    largest = max(range(len(series)), key=lambda at: sum(designs[at]["rows"].values()))
    main = {key: designs[largest][key] for key in ("likelihood", "parameters", "replicates", "backend", "engine")}
    result = {"ok": all(design["ok"] for design in designs), **main, "power": power, "designs": designs}
    first = study.designs[0].replicator
    result |= {"at": held_and_drawn(first.source.model, first.held) if study.at_point else None}
    result |= {"seed": finished.seed, "resumed": finished.resumed, "failed": finished.failed}
    individuals = {label: part for label, _, part in _individuals(series[largest], variables[largest])}
    return Recovered(result | {"warnings": list(dict.fromkeys(warnings))}, variables, largest, individuals)


def _describe_design(
    recovery: _Recovery, variables: dict[str, Variable], done: int, count: int, at_point: bool
) -> dict[str, Any]:
    design, fitted = recovery.design, recovery.design.replicator.fitted
    parameters = {element: row for each in variables.values() for element, row in describe(each, at_point).items()}
    ok = count - done <= MOST_FAILED * count and (at_point or all(row["ok"] for row in parameters.values()))
    quantities = [as_quantity(fitted, name, ref) for name, ref in recovery.compared.items()]
    shown = [label for each in shown_by_default(fitted, quantities)[0] for label in each.labels(fitted)]
    sizes = {dim: len(labels) for dim, labels in fitted.dataset.labels.items()}
    return {
        "size": design.size,
        "rows": {table: sizes[table] for table in fitted.dataset.rows},
        "levels": {dim: sizes[dim] for dim in sizes if dim in design.changed - fitted.dataset.rows.keys()},
        "sizes": design.sizes,
        "balance": design.balance,
        "ok": ok,
        "replicates": done,
        "likelihood": parameters.pop(LIKELIHOOD, None),
        "parameters": parameters,
        "population": [label for label in shown if label in parameters],
        "individuals": {
            label: {"grouping": dim, **across_members(part)} for label, dim, part in _individuals(recovery, variables)
        },
        "backend": recovery.refitter.backend,
        "engine": recovery.refitter.engine,
    }


def _individuals(recovery: _Recovery, variables: dict[str, Variable]) -> Iterator[tuple[str, str, Variable]]:
    """Each with its label and its grouping."""
    fitted = recovery.design.replicator.fitted
    groupings = group_effects(fitted.spec.as_written.model)
    for name, ref in recovery.compared.items():
        along = [dim for dim in ref.dims if dim in groupings]
        if name not in variables or len(along) != 1 or ref.type.kind != "real":
            continue
        at = ref.dims.index(along[0])
        others = [(*cell[:at], *cell[at + 1 :]) for cell in product(*map(fitted.dataset.texts, ref.dims))]
        cells = dict(zip(fitted.element_names(name, ref.dims), others, strict=True))
        for label, part in by_members(variables[name], name, cells):
            yield label, along[0], part


def _caveats(recovery: _Recovery, done: int, count: int, at_point: bool) -> Iterator[str]:
    replicator = recovery.design.replicator
    yield from borrowed_feedback(replicator.source)
    if unmatched := [name for name in replicator.fitted.model.priors if name not in recovery.compared]:
        yield f"The simulation has no true value for {', '.join(unmatched)}, which went unchecked."
    if done < _ENOUGH_REPLICATES:
        lacking = "rates and coverage are rough" if at_point else "only gross miscalibration can show"
        yield f"With {done} replicates, {lacking}. Use -n {_ENOUGH_REPLICATES} or more."
    if count - done > MOST_FAILED * count:
        where = recovery.design.where
        yield f"More than {MOST_FAILED:.0%} of the replicates failed{where}, so the check does not pass."
