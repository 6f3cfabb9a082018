"""Repeated random splits, the same for every spec: fit the training part, and score the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import nan, sqrt
from typing import Any

import numpy as np

from specc import limits
from specc.arrays import Array, batch_size, rows_of
from specc.batch.candidates import Candidate, units_of
from specc.batch.executor import Execution, Result, run_fits
from specc.batch.fit_cache import fingerprint
from specc.batch.refit import Refitter, sampling_warnings
from specc.errors import CheckFailed, SpeccError, check_count
from specc.inference import Method
from specc.predict import mean_score, score, thinned
from specc.rebind import Holdout, Rebound, plan_holdout
from specc.seeds import stream

MEASURES = ("accuracy", "log_score")
_UNLIKE = {
    "accuracy": "scores other outcomes than {}, so they cannot be compared",
    "log_score": (
        "treats the outcome otherwise than {} (another scale, other 'censored' bounds, or a density against a "
        "probability), so their log scores cannot be compared"
    ),
}


@dataclass(frozen=True)
class Splits:
    """The random splits into training and test rows, which all specs share."""

    units: Array  # a number for each row; rows with the same number stay together
    eligible: Array  # the units that have an outcome to score
    train_size: int

    def training_rows(self, seed: int, index: int) -> Array:
        held_out = np.zeros(self.units.max() + 1, bool)
        held_out[stream(seed, "split", index).permutation(self.eligible)[self.train_size :]] = True
        return ~held_out[self.units]


@dataclass(frozen=True)
class _Validation:
    name: str
    holdout: Holdout
    splits: Splits
    refitter: Refitter
    score_draws: int

    @property
    def identity(self) -> str:
        statistics = [ref.name for ref in self.holdout.statistics.inputs]
        fitting = self.refitter.identity(self.holdout.whole)
        return fingerprint("crossval", fitting, statistics, vars(self.splits), self.score_draws)

    def label(self, index: int) -> str:
        return f"{self.name}, split {index + 1}"

    def run(self, seed: int, index: int) -> Result:
        training, held_out = self.holdout.split(self.splits.training_rows(seed, index))
        points, trouble = self.refitter.fit(training, stream(seed, "sampler", index))
        total = self.refitter.options.chains * self.refitter.options.draws
        some = thinned(held_out.problem, rows_of(points, np.arange(self.score_draws) * total // self.score_draws))
        scores = score(Rebound(training, held_out.problem), some, stream(seed, "scores", index))
        medians = {name: float(np.median(draws)) for name, draws in points.items() if draws.ndim == 1}
        weights = None if self.holdout.kinds is None else partial(held_out.weights, table=self.holdout.table)
        accuracy, log_score = mean_score(scores.hits, weights), mean_score(scores.log_scores, weights)
        if log_score is None:
            raise SpeccError("the held-out rows have no outcome to score.")
        means = {"accuracy": nan if accuracy is None else accuracy, "log_score": log_score}
        return {**means, "medians": medians, "draws": batch_size(some), **trouble}


def cross_validate(
    candidates: Sequence[Candidate],
    train_size: int,
    repeats: int,
    unit: str | None,
    score_draws: int,
    method: Method,
    how: Execution,
) -> dict[str, Any]:
    check_count("--repeats", repeats, 1, limits.FITS)
    check_count("--score-draws", score_draws, 1, 10**9)
    units = units_of(candidates, unit)
    eligible = np.unique(units[np.any([each.scored_rows for each in candidates], axis=0)])
    counted = f"values of '{unit}'" if unit else "rows"
    if len(eligible) < 2:
        raise SpeccError(f"a split needs at least 2 {counted} with an outcome, and there are {len(eligible)}.")
    check_count(f"with {len(eligible):,} {counted} to split, --train-size", train_size, 1, len(eligible) - 1)
    splits = Splits(units, eligible, int(train_size))
    score_draws = int(min(score_draws, method.options.chains * method.options.draws))

    series, refitters = [], dict[str, Refitter]()
    for each in candidates:
        holdout = plan_holdout(each.problem, each.table, units, each.given)
        if each.name not in refitters:
            refitters[each.name] = Refitter.of(method, holdout.typical(splits.training_rows(0, 0)))
        series.append(_Validation(each.label, holdout, splits, refitters[each.name], score_draws))
    finished = run_fits(series, repeats, how)
    shared = [index for index in range(repeats) if all(index in results for results in finished.results)]
    if not shared:
        raise CheckFailed(f"there is no split that every spec could fit. {finished.warnings[0]}")

    warnings = [text for each in candidates for text in (*each.problem.dataset.doubts, *refitters[each.name].warnings)]
    warnings = [*dict.fromkeys(warnings), *finished.warnings]
    if len(shared) < repeats:
        warnings.append(f"All results are for the {len(shared)} splits that every spec could fit.")
    kept = [[results[index] for index in shared] for results in finished.results]
    for each, results in zip(candidates, kept, strict=True):
        warnings += sampling_warnings(each.label, results, method.options)
    engines = {name: {"backend": each.backend, "engine": each.engine} for name, each in refitters.items()}
    first, *others = engines.values()
    return {
        "results": [row | engines[row["spec"]] for row in _summaries(candidates, kept, warnings)],
        "splits": [
            {"spec": each.name, "constants": each.swept, "split": index + 1}
            | {key: result[key] for key in (*MEASURES, "medians", "divergences")}
            for each, results in zip(candidates, kept, strict=True)
            for index, result in zip(shared, results, strict=True)
        ],
        "repeats": len(shared),
        "train_size": int(train_size),
        "test_size": len(eligible) - int(train_size),
        "unit": unit,
        "score_draws": min(result["draws"] for results in kept for result in results),
        "seed": finished.seed,
        "resumed": finished.resumed,
        "failed": finished.failed,
        **(first if all(other == first for other in others) else dict.fromkeys(first)),
        "warnings": warnings,
    }


def _summaries(candidates: Sequence[Candidate], kept: list[list[Result]], warnings: list[str]) -> list[dict[str, Any]]:
    """Differences are from the first, split by split. What does not exist, or cannot be compared, is NaN."""
    first, rows, unlike = candidates[0], list[dict[str, Any]](), dict[str, str]()
    for each, results in zip(candidates, kept, strict=True):
        row: dict[str, Any] = {"spec": each.name, "constants": each.swept}
        for measure, exact in zip(MEASURES, (False, True), strict=True):
            own, base = (np.array([result[measure] for result in part]) for part in (results, kept[0]))
            comparable = each.outcome(exact) == first.outcome(exact)
            if not comparable:
                unlike.setdefault(each.name, _UNLIKE[measure])
            with np.errstate(invalid="ignore"):
                row |= _estimate(measure, own)
                row |= _estimate(f"{measure}_difference", own - base if comparable and rows else own * nan)
        if row["log_score"] == -np.inf:
            warnings.append(f"{each.label} finds some held-out outcome impossible, so its log score is -inf.")
        rows.append(row)
    warnings += [f"{name} {text.format(first.label)}; no difference is given." for name, text in unlike.items()]
    return rows


def _estimate(key: str, values: Array) -> dict[str, float]:
    error = values.std(ddof=1) / sqrt(len(values)) if len(values) > 1 else nan
    return {key: float(values.mean()), f"{key}_se": float(error)}
