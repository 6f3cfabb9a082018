"""Figures of outcomes: the data, and predictive checks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from specc import limits
from specc.ir import Observe, show
from specc.ir import expr as e
from specc.plots.checks.averages import Measure, draw_averages, measures
from specc.plots.checks.columns import outcome_columns
from specc.plots.checks.distributions import draw_distribution
from specc.plots.checks.groups import FEW_GROUPS, Groups, Splitter, check_splitters, conditions, split, suited
from specc.plots.checks.layout import NO_TIME, Panel, check_name, draw_panels, titled
from specc.plots.checks.outcomes import (
    PlottedOutcome,
    choose_observations,
    is_circular,
    may_go_unanswered,
    outcome_of,
    replicate,
)
from specc.plots.checks.request import Request, note_on_panels
from specc.plots.checks.statistic import statistic_figure
from specc.plots.style import listed
from specc.problem import Problem
from specc.rebind import reads_history
from specc.reference import require_draws
from specc.results import Posterior

_ENOUGH = 20  # observations, for a distribution to have a shape
_MOST_PANELS = 24  # without `--panel`


def data_figure(problem: Problem, request: Request) -> Figure:
    if request.stat:
        return statistic_figure(problem, None, request, None)
    observations = _observations(problem, request)
    panels, by = request.splitters(problem)
    drawing = _Drawing(problem, request.log, from_prior=False)
    for observe in observations:
        usual = conditions(problem, observe, besides=[each.name for each in panels])
        drawing.add(observe, outcome_of(problem, observe), panels, by or usual)
    return drawing.figure([])


def predictive_figure(
    problem: Problem, posterior: Posterior | None, request: Request, rng: np.random.Generator
) -> Figure:
    """Without a posterior, a prior predictive check."""
    if request.stat:
        return statistic_figure(problem, posterior, request, rng)
    chosen = _observations(problem, request)
    observations = [observe for observe in chosen if observe.dist.proper]
    if not observations:
        require_draws(chosen[0])
    panels, by = request.splitters(problem)
    if asked := _beside_own_outcome(problem, observations, [*panels, *by]):
        return statistic_figure(problem, posterior, request, rng, asked)
    simulated = replicate(problem, posterior, observations, rng)
    drawing = _Drawing(problem, request.log, from_prior=posterior is None)
    for observe in observations:
        drawing.add(observe, outcome_of(problem, observe, simulated[observe.name]), panels, by)
    if learners := [observe.name for observe in observations if reads_history(problem.model, observe)]:
        drawing.notes.append(f"Each simulated {listed(learners)} follows the real earlier rows, not simulated ones.")
    if skipped := [observe.name for observe in chosen if observe not in observations]:
        drawing.notes.append(f"Not shown, because it cannot be simulated: {listed(skipped)}.")
    return drawing.figure([check_name(posterior)])


def _observations(problem: Problem, request: Request) -> list[Observe]:
    observations = choose_observations(problem, request.var)
    check_splitters(problem, observations, request.by)
    check_splitters(problem, observations, [text for text in request.panel if text.strip()], "--panel")
    return observations


def _beside_own_outcome(
    problem: Problem, observations: Sequence[Observe], splitters: Sequence[Splitter]
) -> list[tuple[str, e.Expr]]:
    """Times split by the response must be split by each data set's own responses, which only a statistic can be."""
    model, asked = problem.model, []
    nodes = model.in_own_row(*(each.expr for each in splitters))
    for observe in observations:
        outcomes = [e.as_written(observe.dist, outcome) for outcome in observe.outcomes]
        asked += [x for x in outcomes if x not in [each.expr for each in splitters]]
    is_split_by_itself = any(column in nodes for each in observations for column in outcome_columns(problem, each))
    return [(show(outcome, model.dims), outcome) for outcome in asked] if is_split_by_itself else []


class _Drawing:
    """Collects the panels of several outcomes, and what the caption must say about them."""

    def __init__(self, problem: Problem, log: bool, from_prior: bool) -> None:
        self.problem, self.log, self.from_prior = problem, log, from_prior
        self.panels: list[Panel] = []
        self.notes: list[str] = []
        self.most = _MOST_PANELS

    def figure(self, opening: list[str]) -> Figure:
        if (more := len(self.panels) - self.most) > 0:
            self.notes.append(f"{more} more panels are not shown; 'specc plot' can draw an outcome by name.")
        return draw_panels(self.panels[: self.most], opening, self.notes, legend_beside=self.most > _MOST_PANELS)

    def add(self, observe: Observe, outcome: PlottedOutcome, panels: list[Splitter], by: list[Splitter]) -> None:
        problem, panels, by = self.problem, suited(observe, panels), suited(observe, by)
        if is_circular(observe.dist):
            self.notes.append("Angles are moved by whole turns, to lie together.")
        if not by:
            few = outcome.values.shape[1] < _ENOUGH and not outcome.categories and not panels
            dims = observe.dims if few else observe.dist.event_dims
            by = [Splitter(dim, e.Position(dim)) for dim in dims if dim not in [each.name for each in panels]]
        groups = split(problem, observe, by) if by else None
        self.notes += groups.notes if groups else ()
        if may_go_unanswered(problem, observe):
            self._add_unanswered(observe, outcome, [*panels, *by])
        if panels:
            is_amount = any(each.expr.type == e.REAL for each in panels)
            self._add_levels(outcome, split(problem, observe, panels, binned=is_amount), groups)
        else:
            self._add_whole(outcome, groups)

    def _add_unanswered(self, observe: Observe, outcome: PlottedOutcome, splitters: list[Splitter]) -> None:
        everyone = Groups("", ["all rows"], [[]], [np.arange(outcome.values.shape[1])])
        groups = split(self.problem, observe, splitters) if splitters else everyone
        share = Measure("rows with no response", outcome.unanswered, is_share=True)
        self.panels.append(partial(draw_averages, measure=share, groups=groups))
        self.notes.append(NO_TIME)

    def _add_whole(self, outcome: PlottedOutcome, groups: Groups | None) -> None:
        if groups is not None and not _has_shapes(outcome, groups):
            self.panels += [partial(draw_averages, measure=each, groups=groups) for each in self._measures(outcome)]
            return
        if groups is not None:
            self.panels += [partial(draw_averages, measure=each, groups=groups) for each in _shares_of_points(outcome)]
        elif outcome.points:
            counts = outcome.by_point()
            self.panels.append(partial(draw_distribution, outcome=counts, whole=counts, from_prior=self.from_prior))
        if not (outcome.on_points | outcome.unanswered)[0].all():
            self._add_shapes(outcome, groups)

    def _add_levels(self, outcome: PlottedOutcome, levels: Groups, groups: Groups | None) -> None:
        """A panel for each level, with its distribution, or with the averages of the groups inside it."""
        averages = self._measures(outcome) if groups else []
        room = limits.PANELS // max(1, len(averages))
        self.notes += [*levels.notes, *note_on_panels(levels.name, len(levels.labels), room)]
        self.most = limits.PANELS + _MOST_PANELS
        shown = replace(levels, titles=levels.titles[:room], members=levels.members[:room])
        if groups is None:
            self.panels += [partial(draw_averages, measure=each, groups=levels) for each in _shares_of_points(outcome)]
            self._add_shapes(outcome, shown)
            return
        for measure in averages:
            for lines, members in zip(shown.titles, shown.members, strict=True):
                if (inside := groups.among(members)).members:
                    draw = partial(draw_averages, measure=measure.only(members), groups=inside)
                    self.panels.append(titled(draw, lines, measure.name))

    def _measures(self, outcome: PlottedOutcome) -> list[Measure]:
        return [*_shares_of_points(outcome), *measures(outcome.on_log_scale() if self.log else outcome)]

    def _add_shapes(self, outcome: PlottedOutcome, groups: Groups | None) -> None:
        whole = outcome.off_points().on_log_scale() if self.log else outcome.off_points()
        draw = partial(draw_distribution, whole=whole, from_prior=self.from_prior)
        if groups is None:
            self.panels.append(partial(draw, outcome=whole))
            return
        for lines, members in zip(groups.titles, groups.members, strict=True):
            self.panels.append(titled(partial(draw, outcome=whole.only(members)), lines, whole.name))


def _shares_of_points(outcome: PlottedOutcome) -> list[Measure]:
    """A smooth curve would smear a Point's share over its neighbours, so that gets a panel of its own."""
    return [Measure(f"{outcome.name} = {text}", on, is_share=True) for text, on in outcome.points.items()]


def _has_shapes(outcome: PlottedOutcome, groups: Groups) -> bool:
    """Whether each group deserves a panel of its own."""
    if len(groups.members) > FEW_GROUPS or min(map(len, groups.members)) < _ENOUGH:
        return False
    if any(outcome.on_points[0, cells].all() for cells in groups.members):
        return False
    if outcome.times is not None:
        return True
    return len(outcome.categories) != 2 and (outcome.whole or outcome.replicated)
