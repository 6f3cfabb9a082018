"""Reasons to doubt a fit, in plain words, each with what to do: first about the data, then about the draws.

All but the search for modes and the doubts about reading a file is computed from the draws, so a fit that an earlier
version saved gets the same warnings.
"""

from specc.arrays import quietly
from specc.problem import Problem, regression_warnings, timeout_warnings
from specc.results.diagnostics.angles import degrees, seams, uncovered_angles
from specc.results.diagnostics.cells import codes, dropped_tails, missing_timeouts, split_labels
from specc.results.diagnostics.chains import about_chains
from specc.results.diagnostics.priors import outside_priors
from specc.results.diagnostics.rows import absurd_rows
from specc.results.diagnostics.sample import Sample
from specc.results.diagnostics.units import wrong_units
from specc.results.posterior import Posterior
from specc.results.statistics import Summary


@quietly
def diagnose(posterior: Posterior, summary: Summary) -> list[str]:
    """A cause comes before its symptoms, because commands that have room for one warning show the first."""
    problem, sample = posterior.problem, Sample(posterior)
    coded = dict(codes(problem))
    misfits = [*absurd_rows(sample, explained=coded), *outside_priors(sample)]
    causes = [*coded.values(), *_misread_data(problem)]
    causes += wrong_units(sample, suspected=bool(misfits and not causes))
    causes += regression_warnings(problem)
    return [*causes, *misfits, *dropped_tails(sample), *about_chains(posterior, summary), *seams(posterior)]


@quietly
def diagnose_data(problem: Problem) -> list[str]:
    """Those reasons that need no draws, and so hold for a point estimate too."""
    return [*dict(codes(problem)).values(), *_misread_data(problem), *regression_warnings(problem)]


def _misread_data(problem: Problem) -> list[str]:
    angles = list(degrees(problem)) or uncovered_angles(problem)
    timeouts = [*missing_timeouts(problem), *timeout_warnings(problem)]
    return [*problem.dataset.doubts, *angles, *timeouts, *split_labels(problem)]
