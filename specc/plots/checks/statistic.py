"""`--stat`: any statistic of the outcomes, observed beside simulated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.random import Generator

from specc import limits
from specc.arrays import Array, quietly
from specc.errors import SpeccError
from specc.ir import expr as e
from specc.plots.checks.averages import place_groups
from specc.plots.checks.cells import StatisticByCell, statistic_by_cell
from specc.plots.checks.distributions import CUT_SHORT, simulated_range, within_reach
from specc.plots.checks.groups import FEW_GROUPS, Groups, Levels, Splitter, notes_on_bins, with_missing_levels
from specc.plots.checks.layout import NO_RESPONSE, NO_TIME, Panel, check_name, draw_panels, titled
from specc.plots.checks.outcomes import may_go_unanswered
from specc.plots.checks.replicas import Replicas, data_alone, replicas
from specc.plots.checks.request import Request, note_on_panels
from specc.plots.curves import finite, window
from specc.plots.scales import hold_values
from specc.plots.style import COLOURS, INK, SKY, add_numbers, label
from specc.problem import Problem
from specc.results import Posterior, as_quantity, read_expressions

Asked = Sequence[tuple[str, e.Expr]]


@dataclass(frozen=True)
class Checked:
    """One statistic's panels, and the numbers in them."""

    panels: list[Panel]
    records: list[dict[str, Any]]
    notes: list[str]


def statistic_figure(
    problem: Problem, posterior: Posterior | None, request: Request, rng: Generator | None, asked: Asked = ()
) -> Figure:
    """Without `rng`, of the data alone. `asked` takes the place of the request's statistics."""
    panels, by = request.splitters(problem)
    results = []
    for name, written in asked or read_expressions(problem, list(dict.fromkeys(request.stat)), "--stat", factors=True):
        stat = as_quantity(problem, name, written).expr
        roots = [stat, *(each.expr for each in (*panels, *by))]
        if rng is None and any(root.stage is e.Stage.PARAMETER for root in roots):
            raise SpeccError("the data alone have no parameters, but this reads some. Use --kind ppc.")
        sets = data_alone(problem, roots) if rng is None else replicas(problem, posterior, roots, request.history, rng)
        results += [_check(sets, name, stat, panels, by), *unanswered_shares(sets, [*panels, *by], stat)]
    opening = [] if rng is None else [check_name(posterior)]
    figure = draw_panels(
        [x for each in results for x in each.panels], opening, [x for each in results for x in each.notes]
    )
    add_numbers(figure, statistics=[record for each in results for record in each.records])
    return figure


def unanswered_shares(sets: Replicas, splitters: Sequence[Splitter], stat: e.Expr | None = None) -> Iterator[Checked]:
    """Rows with no response have no time, and so are in no other statistic. All groups share one panel."""
    problem, model = sets.real.problem, sets.real.problem.model
    for observe in filter(partial(may_go_unanswered, problem), sets.real.observations):
        gap = e.call("missing", observe.outcomes[0])
        if stat is None or gap not in model.in_own_row(stat):
            fixed = [
                x
                for x in with_missing_levels(model, splitters)
                if sets.real.own.keys().isdisjoint(model.in_own_row(x.expr))
            ]
            yield _check(sets, NO_RESPONSE, gap, [], [x for x in fixed if x.along(gap.dims).fits(gap.dims)])


def _check(sets: Replicas, name: str, stat: e.Expr, panels: list[Splitter], by: list[Splitter]) -> Checked:
    cells = statistic_by_cell(sets, stat, [*panels, *by], len(panels))
    observed = _typical(cells.observed)
    if not np.isfinite(observed).any():
        raise SpeccError(f"'{name}' has no finite value in the real data, so there is nothing to draw.")
    across, inside = cells.levels[: len(panels)], cells.levels[len(panels) :]
    filled = [at for at in np.ndindex(observed.shape[: len(panels)]) if not np.isnan(observed[at]).all()]
    is_share = stat.type == e.BOOL and cells.is_average
    title = f"share of {name}" if is_share and name != NO_RESPONSE else name
    drawn = []
    for at in filled[: limits.PANELS]:
        simulated = None if cells.simulated is None else cells.simulated[(slice(None), *at)]
        draw = partial(
            _draw,
            name=title,
            levels=inside,
            observed=observed[at],
            simulated=simulated,
            is_share=is_share,
            from_prior=sets.from_prior,
        )
        lines = [f"{levels.name}: {levels.texts[code]}" for levels, code in zip(across, at, strict=True)]
        drawn.append(titled(draw, lines, name))
    notes = [*notes_on_bins(cells.levels), *sets.notes]
    notes += note_on_panels(", ".join(each.name for each in across), len(filled))
    if cells.is_average and name != NO_RESPONSE:
        notes.insert(0, "Averages are over the rows where nothing that they need is missing.")
    if name == NO_RESPONSE:
        notes.append(NO_TIME)
    if len(cells.observed) > 1:
        notes.append("The observed values depend on the parameters, and are medians over the draws.")
    return Checked(drawn, list(_records(name, cells, observed, sets.history)), notes)


def _typical(values: Array) -> Array:
    return values[0] if len(values) == 1 else central_range(values)[1]


def central_range(simulated: Array) -> Array:
    """`simulated_range` for [data set, any axes], with no real data set first."""
    flat = simulated.reshape(len(simulated), -1)
    return simulated_range(np.concatenate([flat[:1], flat])).reshape(3, *simulated.shape[1:])


@quietly
def compared(observed: Array, simulated: Array) -> dict[str, Any]:
    """One cell's simulated values as an estimate, and the share that exceed the observed one. A tie counts half."""
    observed, simulated = np.broadcast_arrays(observed, simulated)
    known = ~np.isnan(simulated) & ~np.isnan(observed)
    if not known.any():
        return {"simulated": None, "p_above": None}
    observed, simulated = observed[known], simulated[known]
    lower, median, upper = central_range(simulated).tolist()
    above = np.where(np.isclose(simulated, observed, rtol=1e-12, atol=0), 0.5, simulated > observed)
    estimate = {"mean": float(simulated.mean()), "sd": float(simulated.std()), "lower": lower, "upper": upper}
    return {"simulated": estimate | {"median": median}, "p_above": float(above.mean())}


def _records(name: str, cells: StatisticByCell, observed: Array, history: str | None) -> Iterator[dict[str, Any]]:
    for at in np.ndindex(observed.shape):
        if not np.isnan(observed[at]):
            place = {levels.name: levels.texts[code] for levels, code in zip(cells.levels, at, strict=True)}
            record = {"stat": name, "at": place, "observed": float(observed[at])}
            if cells.simulated is not None:
                own = (slice(None), *at)
                record |= compared(cells.observed[own], cells.simulated[own]) | {"history": history}
            yield record


def _draw(
    panel: Axes,
    name: str,
    levels: list[Levels],
    observed: Array,
    simulated: Array | None,
    is_share: bool,
    from_prior: bool,
) -> str:
    if not levels and simulated is not None:
        return _histogram(panel, name, float(observed), simulated)
    few = [at for at, each in enumerate(levels) if 1 < len(each.texts) <= FEW_GROUPS]
    series = min(reversed(few), key=lambda at: len(levels[at].texts)) if few and len(levels) > 1 else None
    ends = None if simulated is None else central_range(simulated)
    shown = (
        ends
        if ends is None or not from_prior
        else within_reach(ends, np.append(observed, [0, 1] if is_share else 0), False)
    )
    table = observed[None] if shown is None else np.concatenate([observed[None], shown])
    table = table[..., None] if series is None else np.moveaxis(table, 1 + series, -1)
    across = [each for at, each in enumerate(levels) if at != series]
    table = table.reshape(
        len(table), prod(len(each.texts) for each in across), -1
    )  # [observed and ends, place, series]
    kept = np.flatnonzero(~np.isnan(table[0]).all(1))
    texts = [", ".join(each) for each in product(*(each.texts for each in across))]
    numbers = across[0].places if len(across) == 1 else None
    groups = Groups(
        ", ".join(x.name for x in across),
        [texts[at] for at in kept],
        [],
        [],
        None if numbers is None else numbers[kept],
    )
    places = place_groups(panel, groups, np.nanmean(table[0, kept], axis=1))
    for at in range(table.shape[2]):
        shift = 0 if numbers is not None else 0.6 * ((at + 0.5) / table.shape[2] - 0.5)
        text = None if series is None else f" {label(levels[series].texts[at])}"
        _marks(panel, places + shift, table[:, kept, at], COLOURS[at], text, is_curve=numbers is not None)
    if series is not None:
        panel.legend(title=label(levels[series].name), fontsize=7, handletextpad=0)
    panel.set_ylabel(label(name))
    hold_values(panel, "" if is_share else "y")
    if ends is None or shown is None:
        return "Diamonds: observed."
    cut = "" if np.array_equal(shown, ends, equal_nan=True) else CUT_SHORT
    marks = "Lines and bands" if numbers is not None else "Circles and bars"
    return f"Diamonds: observed. {marks}: the median and central 95% of the simulated values.{cut}"


def _marks(panel: Axes, places: Array, table: Array, colour: str, text: str | None, is_curve: bool) -> None:
    """`table` has the observed values, and then any simulated lower ends, medians and upper ends."""
    size = 4 if len(places) <= 12 else 3 if len(places) <= 50 else 1.5
    face = INK if text is None else colour
    panel.plot(places, table[0], "D", color=INK, markerfacecolor=face, markersize=size, mew=0.6, zorder=3, label=text)
    if len(table) == 1:
        return
    if is_curve:
        panel.fill_between(places, table[1], table[3], color=colour, alpha=0.2, linewidth=0)
        panel.plot(places, table[2], color=colour)
    else:
        panel.vlines(places, table[1], table[3], color=colour, linewidth=size / 3)
        panel.plot(places, table[2], "o", color=colour, markerfacecolor="white", markersize=1.5 * size)


def _histogram(panel: Axes, name: str, observed: float, simulated: Array) -> str:
    values = finite(simulated)
    low, high = window(values) if len(values) else (observed, observed)
    inside = values[(values >= low) & (values <= high)]
    panel.hist(inside, np.histogram_bin_edges(inside, min(20, max(1, len(np.unique(inside))))).tolist(), color=SKY)
    panel.axvline(observed, color=INK)
    off = 1 - len(inside) / len(simulated)
    panel.set_xlabel(label(name) + (f"\n({off:.0%} of simulated values are off the axis)" if off > 0.03 else ""))
    panel.set_ylabel("simulated data sets")
    hold_values(panel, "x")
    return "Black line: observed. Blue: the simulated values."
