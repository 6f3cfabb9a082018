"""One problem's highest peak, from many starts, with its estimates and all that casts doubt on them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from specc.arrays import Array, Points, quietly, varies
from specc.errors import CheckFailed, Span
from specc.inference import Executable
from specc.inference.agreement import cure_for_disagreement, wrong_density
from specc.optimize.ascent import Ascent, ascend
from specc.optimize.curvature import Peak, peak_near
from specc.optimize.elements import Elements
from specc.optimize.hierarchy import collapsing_sds, has_collapsed, with_sds_at_zero
from specc.optimize.objective import Objective, log_likelihood, points_at
from specc.optimize.starts import FEWEST_STARTS, StartingPoints, draw_starts, place_starts
from specc.problem import Problem

_SAME_HEIGHT = 0.01
_RIVAL, _APART = 2.0, 3.0  # a peak that is less than so much lower spoils the errors of what lies so many of them away
_FAR_DOWN, _STRAYS = 10.0, 0.15  # in log density, and as a share of the starts
_BESIDE_BOUND = 1e-3  # of the starts' typical distance from it


@dataclass(frozen=True)
class Summit:
    """Arrays have one entry for each of the `elements`."""

    elements: Elements
    point: Points
    estimates: Array
    errors: Array  # NaN where one would mislead
    is_estimated: Array  # False for what the objective does not reach
    doubts: dict[str, Array]  # for each kind in `wording.py`, the elements that it names
    log_density: float
    log_likelihood: float
    free: int  # how many parameters count towards AIC
    starts: int
    starts_at_top: int


@quietly
def find_summit(
    problem: Problem, executable: Executable, count: int, rng: Generator, likelihood: bool, by: Collection[str]
) -> Summit:
    """`problem` has the priors, from which the starts come. `by` are the dimensions of which it holds one level."""
    drawn = draw_starts(problem, executable, count, rng)
    starts = place_starts(problem, executable, drawn, by if likelihood else ())
    objective, elements = starts.objective, Elements(problem)
    ascents = [ascend(objective, start, starts.widths) for start in starts.positions[:count]]
    ascents.sort(key=lambda each: -each.height)
    # A spike, where an SD runs to 0, is higher than any peak and is no estimate.
    best = next((each for each in ascents if each.is_level), ascents[0])
    peak = peak_near(objective, best.position, starts.widths)
    point, height = objective.points(peak.position[None]), objective(peak.position)[0]
    estimates, is_estimated = elements.values(point)[0], _is_estimated(elements, starts)

    sds = [] if likelihood else collapsing_sds(problem, drawn)
    errors, nothing = np.full(len(estimates), np.nan), np.zeros(len(estimates), bool)
    is_collapsed = bool(sds) and (not peak.is_smooth or has_collapsed(problem, point, sds))
    # At the tip of a spike the density is all rounding, so a start is checked in its place.
    _check_engine(objective, peak.position if peak.is_smooth and not is_collapsed else starts.positions[0], rng)
    if is_collapsed:
        doubts = {"collapsed": elements.of(sds)}
        point, height = objective.points(with_sds_at_zero(starts, drawn, sds, peak.position)[None]), np.inf
        estimates = elements.values(point)[0]
    elif not peak.is_smooth:
        doubts = {"rough": nothing}
    else:
        errors, doubts = _errors(elements, objective, peak, drawn)
        rival = _differs_elsewhere(elements, objective, ascents, best, estimates, errors)
        errors[rival] = np.nan
        doubts = {kind: named for kind, named in (doubts | {"rival": rival}).items() if (named & is_estimated).any()}
        if "rival" not in doubts and _has_lower_peaks(ascents, best):
            doubts["lower"] = nothing
        if sds:
            doubts["local"] = elements.of(sds)
        elif ascents[0].height > best.height + _SAME_HEIGHT:
            doubts["spike"] = nothing
    free = starts.distinct_effects() if likelihood and peak.open.size else len(starts.widths)
    at_top = sum(abs(each.height - best.height) < _SAME_HEIGHT for each in ascents)
    scores = height, log_likelihood(problem, point)
    return Summit(elements, point, estimates, errors, is_estimated, doubts, *scores, free, len(ascents), at_top)


def _is_estimated(elements: Elements, starts: StartingPoints) -> Array:
    """Not what changes with the coordinates that reach nothing, nor what is held."""
    objective = starts.objective
    unreached = np.where(objective.free, starts.everywhere[0], starts.everywhere[:FEWEST_STARTS])
    return ~varies(elements.values(points_at(objective.executable, unreached))) & ~elements.of(starts.held)


def _errors(elements: Elements, objective: Objective, peak: Peak, drawn: Points) -> tuple[Array, dict[str, Array]]:
    """With the parameters that have none, because they are on a bound or the data do not settle them."""
    errors = peak.errors(lambda at: elements.values(objective.points(at)), elements.is_angle)
    is_free = elements.is_parameter & varies(elements.values(drawn))
    errors[elements.is_parameter & ~is_free] = 0  # a correlation matrix's diagonal

    def gaps(positions: Array) -> Array:
        return elements.gaps_to_bounds(objective.points(positions))

    typical = np.median(elements.gaps_to_bounds(drawn), axis=0)
    on_bound = is_free & (gaps(peak.position[None])[0] < _BESIDE_BOUND * typical)
    if on_bound.any():  # a vague prior puts any estimate near a bound, but the gap then has an error of its own
        on_bound &= np.isnan(peak.errors(gaps, np.zeros(len(errors), bool)))
    errors[on_bound] = np.nan
    return errors, {"bound": on_bound, "flat": is_free & np.isnan(errors) & ~on_bound}


def _differs_elsewhere(
    elements: Elements, objective: Objective, ascents: list[Ascent], best: Ascent, estimates: Array, errors: Array
) -> Array:
    """Whether an element has a far other value on a peak that is about as high."""
    rivals = np.array([each.position for each in ascents if each.is_level and each.height > best.height - _RIVAL])
    if not len(rivals):
        return np.zeros(len(errors), bool)
    distances = elements.values(objective.points(rivals)) - estimates
    distances = np.where(elements.is_angle, np.angle(np.exp(1j * distances)), distances)
    return np.asarray((np.abs(distances) > _APART * errors).any(axis=0) & (errors > 0))


def _has_lower_peaks(ascents: list[Ascent], best: Ascent) -> bool:
    """A few starts from the tails end far down, on a plateau where the model only guesses. They say nothing."""
    below = np.array([best.height - each.height for each in ascents if each.is_level])
    below = below[below > _SAME_HEIGHT]
    return bool((below < _FAR_DOWN).any() or len(below) > _STRAYS * len(ascents))


def _check_engine(objective: Objective, position: Array, rng: Generator) -> None:
    executable, point, height = objective.executable, objective.points(position[None]), objective(position)[0]
    if fault := wrong_density(executable, np.array([height]), point, rng):
        raise CheckFailed(
            f"the engine '{executable.engine}' did not maximise this model, so no result is reported. At one point "
            f"{fault}. {cure_for_disagreement(executable.problem, point)}",
            Span(executable.problem.spec.file),
        )
