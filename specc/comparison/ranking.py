"""Fits of the same observations, ranked by how well they predict them or by their marginal likelihoods."""

from collections.abc import Iterator
from math import hypot, prod

import numpy as np
import pandas as pd

from specc.arrays import Array, numbered, quietly
from specc.comparison.bridge import LogEstimate, log_marginal_likelihood
from specc.comparison.fairness import rivalry
from specc.comparison.levels import UnitsByLevel, error_of_sum
from specc.comparison.loo import Loo, leave_out
from specc.comparison.lost_mass import require_proper_priors
from specc.comparison.same_observations import (
    ObservedOutcome,
    matched,
    observation_of_cells,
    outcomes_of,
    units_of_cells,
)
from specc.comparison.wording import DOUBTFUL_ERROR, about_error, about_priors_from_outcomes
from specc.errors import SpeccError
from specc.rebind import carried_outcomes
from specc.results import Posterior
from specc.seeds import seed_or_new, stream

FEWEST_DRAWS = 100


@quietly
def compare(
    fits: dict[str, Posterior], unit: str | None, bayes_factor: bool, seed: int | None, by: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each fit, and warnings. Fits that can be ranked against each other come together, best first."""
    outcomes = same_outcomes(fits)
    units = same_units(outcomes, unit)
    levels = None if by is None else UnitsByLevel.of(outcomes, units, by, unit)
    seed = seed_or_new(seed)
    for label, fit in fits.items() if bayes_factor else ():
        require_proper_priors(fit.problem.reference, label)
    rivals = rivalry(fits, outcomes, units, unit)
    loos = {label: leave_out(fit, outcomes[label], units, unit is not None) for label, fit in fits.items()}
    warnings = [
        *rivals.warnings,
        *(x for label in fits for x in _doubts(outcomes[label], label, loos[label], units, unit)),
        *(_about_histories(fits) if unit is None else ()),
    ]
    evidence = dict.fromkeys(fits, (np.nan, np.nan))
    if bayes_factor:
        evidence = {label: log_marginal_likelihood(fit, label, stream(seed, "bridge")) for label, fit in fits.items()}
    parts = [_ranked(labels, loos, evidence, len(labels) > 1 or len(fits) == 1) for labels in rivals.scales]
    order = "log_marginal_likelihood" if bayes_factor else "elpd"
    table = pd.concat([part.sort_values(order, ascending=False, kind="stable") for part in parts], ignore_index=True)
    integrated = {label: list(loo.integrated) for label, loo in loos.items() if loo.integrated}
    comparable = [[label for label in table.file if label in labels] for labels in rivals.comparable]
    table.attrs = {"units": int(units.max()) + 1, "integrated": integrated, "seed": seed, "comparable": comparable}
    if levels:
        ranked = {label: loos[label] for label in max(comparable, key=len)}
        table.attrs |= {"by": by, "levels": levels.scores(loos), "best": levels.winners(ranked)}
    if bayes_factor:
        warnings += _bayes_factor_doubts(fits, evidence, comparable)
    return table, warnings


def _ranked(labels: list[str], loos: dict[str, Loo], evidence: dict[str, LogEstimate], has_rival: bool) -> pd.DataFrame:
    """The rows of fits whose scores are on one scale. A fit that is on a scale of its own has no differences."""
    best = max((loos[label].elpd for label in labels), key=np.sum) if has_rival else np.nan
    most = max(evidence[label][0] for label in labels) if has_rival else np.nan
    rows = []
    for label in labels:
        loo, (estimate, error) = loos[label], evidence[label]
        rows.append(
            {
                "file": label,
                "elpd": loo.elpd.sum(),
                "elpd_se": error_of_sum(loo.elpd),
                "elpd_difference": (loo.elpd - best).sum(),
                "elpd_difference_se": error_of_sum(loo.elpd - best),
                "max_pareto_k": loo.pareto_k.max(),
                "high_pareto_k": int((loo.pareto_k > loo.good_k).sum()),
                "log_marginal_likelihood": estimate,
                "log_marginal_likelihood_se": error,
                "log_bayes_factor": estimate - most,
            }
        )
    return pd.DataFrame(rows)


def same_outcomes(fits: dict[str, Posterior]) -> dict[str, list[ObservedOutcome]]:
    if not fits:
        raise SpeccError("name the fits to compare.")
    found = {}
    for label, fit in fits.items():
        if prod(fit.shape) < FEWEST_DRAWS or fit.shape[1] < 10:
            raise SpeccError(f"{label} has too few draws to compare. Refit it with at least {FEWEST_DRAWS} a chain.")
        found[label] = outcomes_of(fit)
        if not found[label]:
            raise SpeccError(f"{label} has no observations, so there is nothing to compare.")
    first = next(iter(found))
    return found | {label: matched(found[first], found[label], (first, label)) for label in found if label != first}


def same_units(outcomes: dict[str, list[ObservedOutcome]], unit: str | None) -> Array:
    """What is left out together, as a number for each used cell."""
    observations = {label: numbered(observation_of_cells(each)) for label, each in outcomes.items()}
    first = next(iter(outcomes))
    units = observations[first] if unit is None else units_of_cells(outcomes, unit)
    for label, own in observations.items():
        if unit is None and not np.array_equal(own, units):
            raise SpeccError(
                f"{first} and {label} have different units of observation, {units.max() + 1:,} against "
                f"{own.max() + 1:,}: cells that share a discrete latent, or one distribution, are one observation. "
                "Leave out the same thing in both, for example with '--unit subject'."
            )
        if np.unique([own, units], axis=1).shape[1] > own.max() + 1:
            raise SpeccError(
                f"one observation of {label} spans more than one '{unit}', because its cells share a discrete latent "
                "or one distribution. Choose a larger unit."
            )
    return units


def _doubts(outcomes: list[ObservedOutcome], label: str, loo: Loo, units: Array, unit: str | None) -> Iterator[str]:
    if high := int((loo.pareto_k > loo.good_k).sum()):
        cell = int(np.argmax(units == loo.pareto_k.argmax()))
        starts = np.cumsum([0, *(len(outcome.values) for outcome in outcomes)])
        at = int(np.searchsorted(starts, cell, "right")) - 1
        cure = "Look for outliers, or fit without those rows and score them with 'specc predict'."
        if unit:
            cure = f"That is usual when a whole {unit} is left out. 'specc crossval --unit {unit}' refits instead."
        yield (
            f"{label}: {high:,} of {len(loo.elpd):,} {f'levels of {unit!r}' if unit else 'observations'} sway the fit "
            f"too much for the shortcut that stands in for refitting (Pareto k above {loo.good_k:.2g}; the worst, "
            f"{loo.pareto_k.max():.2f}, {'begins' if unit else 'is'}{outcomes[at].place(cell - starts[at])}). Its elpd "
            f"is probably too high. {cure}"
        )
    if any(outcome.observe.dist.family == "Density" for outcome in outcomes):
        yield f"{label}: its elpd is comparable only if its Density includes all its constants."


def _about_histories(fits: dict[str, Posterior]) -> Iterator[str]:
    if labels := [label for label, fit in fits.items() if carried_outcomes(fit.problem.model)]:
        whose = "in every fit, " if len(labels) == len(fits) > 1 else f"{', '.join(labels)}: "
        yield (
            f"{whose}an outcome that is left out still feeds later rows through 'recur' or 'lag', so the elpd "
            "scores each row given the real history. '--unit' leaves out whole sequences, such as a subject's."
        )


def _bayes_factor_doubts(
    fits: dict[str, Posterior], evidence: dict[str, LogEstimate], comparable: list[list[str]]
) -> Iterator[str]:
    yield (
        "Bayes factors depend on the priors, however many data there are: a prior ten times as wide can cost a model "
        "a factor of ten. Report the priors, and try others that are as plausible."
    )
    for label, fit in fits.items():
        yield from about_priors_from_outcomes(fit.problem.model, label, fit.problem.model.parameters)
    for first, *others in comparable:
        error = evidence[first][1]
        for other in others:
            yield from about_error(f"{first} over {other}", hypot(error, evidence[other][1]))
        if not others and not error < DOUBTFUL_ERROR:
            yield (
                f"{first}: the marginal likelihood is unreliable, and may be off by more than its standard error of "
                f"{error:.2f}. Refit with ten times the draws."
            )
