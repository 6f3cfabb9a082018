"""Figures of outcomes: the data, and predictive checks."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specc.ir import Observe
from specc.plots.checks.averages import Measure, draw_averages, measures
from specc.plots.checks.distributions import draw_distribution
from specc.plots.checks.groups import FEW_GROUPS, Groups, check_splitters, conditions, split, splitters
from specc.plots.checks.outcomes import PlottedOutcome, choose_observations, is_circular, outcome_of, replicate
from specc.plots.style import PAGE_WIDTH, add_caption, label, listed, new_figure
from specc.problem import Problem
from specc.rebind import reads_history
from specc.reference import require_draws
from specc.results import Posterior

Panel = Callable[[Axes], str]  # draws itself, and returns a sentence that explains its marks

_ENOUGH = 20  # observations, for a distribution to have a shape
_MOST_PANELS = 24


def data_figure(problem: Problem, asked: Sequence[str], by: Sequence[str], log: bool) -> Figure:
    observations = choose_observations(problem, asked)
    check_splitters(problem, observations, by)
    panels = [
        panel
        for observe in observations
        for panel in _panels(problem, observe, outcome_of(problem, observe), by or conditions(problem, observe), log)
    ]
    return _figure(panels, [], _angle_notes(observations))


def predictive_figure(
    problem: Problem,
    posterior: Posterior | None,
    asked: Sequence[str],
    by: Sequence[str],
    rng: np.random.Generator,
    log: bool,
) -> Figure:
    """Without a posterior, a prior predictive check."""
    chosen = choose_observations(problem, asked)
    check_splitters(problem, chosen, by)
    observations = [observe for observe in chosen if observe.dist.proper]
    if not observations:
        require_draws(chosen[0])
    simulated = replicate(problem, posterior, observations, rng)
    panels = []
    for observe in observations:
        outcome = outcome_of(problem, observe, simulated[observe.name])
        panels += _panels(problem, observe, outcome, by, log, from_prior=posterior is None)
    notes = _angle_notes(observations)
    if learners := [observe.name for observe in observations if reads_history(problem.model, observe)]:
        notes.append(f"Each simulated {listed(learners)} follows the real earlier rows, not simulated ones.")
    if skipped := [observe.name for observe in chosen if observe not in observations]:
        notes.append(f"Not shown, because it cannot be simulated: {listed(skipped)}.")
    return _figure(panels, [f"{'Posterior' if posterior else 'Prior'} predictive check."], notes)


def _angle_notes(observations: Sequence[Observe]) -> list[str]:
    return ["Angles are moved by whole turns, to lie together." for each in observations if is_circular(each.dist)]


def _panels(
    problem: Problem, observe: Observe, outcome: PlottedOutcome, by: Sequence[str], log: bool, from_prior: bool = False
) -> list[Panel]:
    by = [name for name in dict.fromkeys(by) if name in splitters(problem, observe)]
    if not by:
        few = outcome.values.shape[1] < _ENOUGH and not outcome.categories
        by = observe.dims if few else observe.dist.event_dims
    groups = split(problem, observe, by) if by else None
    shares = _shares_of_points(outcome, groups, from_prior)
    if groups is not None and not _has_shapes(outcome, groups):
        averages = measures(outcome.on_log_scale() if log else outcome)
        return [*shares, *(partial(draw_averages, measure=measure, groups=groups) for measure in averages)]
    if outcome.on_points[0].all():
        return shares
    outcome = outcome.off_points().on_log_scale() if log else outcome.off_points()
    if groups is None:
        return [*shares, partial(draw_distribution, outcome=outcome, whole=outcome, from_prior=from_prior)]

    def draw_group(panel: Axes, position: int) -> str:
        panel.set_title("\n".join(map(label, groups.titles[position])))
        panel.set_gid(observe.name)
        return draw_distribution(panel, outcome.only(groups.members[position]), outcome, from_prior)

    return [*shares, *(partial(draw_group, position=position) for position in range(len(groups.labels)))]


def _shares_of_points(outcome: PlottedOutcome, groups: Groups | None, from_prior: bool) -> list[Panel]:
    """A smooth curve would smear a Point's share over its neighbours, so that gets a panel of its own."""
    if groups is None and outcome.points:
        counts = outcome.by_point()
        return [partial(draw_distribution, outcome=counts, whole=counts, from_prior=from_prior)]
    shares = (Measure(f"{outcome.name} = {text}", on, is_share=True) for text, on in outcome.points.items())
    return [partial(draw_averages, measure=share, groups=groups) for share in shares if groups]


def _has_shapes(outcome: PlottedOutcome, groups: Groups) -> bool:
    """Whether each group deserves a panel of its own."""
    if len(groups.members) > FEW_GROUPS or min(map(len, groups.members)) < _ENOUGH:
        return False
    if any(outcome.on_points[0, cells].all() for cells in groups.members):
        return False
    if outcome.times is not None:
        return True
    return len(outcome.categories) != 2 and (outcome.whole or outcome.replicated)


def _figure(panels: list[Panel], opening: list[str], notes: list[str]) -> Figure:
    if len(panels) > _MOST_PANELS:
        notes = [
            *notes,
            f"{len(panels) - _MOST_PANELS} more panels are not shown; 'specc plot' can draw an outcome by name.",
        ]
        panels = panels[:_MOST_PANELS]
    figure, axes = new_figure(len(panels), height=2.2, width=PAGE_WIDTH * 0.7)
    keys = [draw(panel) for draw, panel in zip(panels, axes, strict=True)]
    for name in {panel.get_gid() for panel in axes} - {None}:
        _same_ranges([panel for panel in axes if panel.get_gid() == name])
    add_caption(figure, [*opening, *keys, *notes])
    return figure


def _same_ranges(panels: list[Axes]) -> None:
    """Panels of one outcome share their ranges, and the first one's legend."""
    ends = np.array([[*panel.get_xlim(), *panel.get_ylim()] for panel in panels])
    for legend in filter(None, (panel.get_legend() for panel in panels[1:])):
        legend.remove()
    for panel in panels:
        panel.set(xlim=(ends[:, 0].min(), ends[:, 1].max()), ylim=(ends[:, 2].min(), ends[:, 3].max()), gid=None)
