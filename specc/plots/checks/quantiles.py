"""The quantile-probability plot (Ratcliff & Tuerlinckx 2002): each response's time quantiles against its share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, product
from math import prod
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.random import Generator

from specc import limits
from specc.arrays import Array, quietly
from specc.errors import SpeccError
from specc.ir import Observe, group_effects
from specc.ir import expr as e
from specc.plots.checks.cells import counted_cells, sort_rows
from specc.plots.checks.distributions import CUT_SHORT, QUANTILES
from specc.plots.checks.groups import Splitter, conditions, notes_on_bins, with_missing_levels
from specc.plots.checks.layout import check_name, draw_panels, titled
from specc.plots.checks.outcomes import PlottedOutcome, choose_observations, outcome_of
from specc.plots.checks.replicas import Replicas, replicas
from specc.plots.checks.request import Request, note_on_panels
from specc.plots.checks.statistic import Checked, central_range, compared, unanswered_shares
from specc.plots.style import COLOURS, GREY, INK, add_numbers, label, listed
from specc.problem import Problem
from specc.results import Posterior

_FEWEST = len(QUANTILES)  # responses of one subject in one cell, for all the quantiles
_MEDIAN = len(QUANTILES) // 2
_FEWEST_TRIALS = 10  # of a typical subject in a condition, for an average over subjects
_MOST_CONDITIONS = 12
_REACH = 3  # times the slowest observed quantile


@dataclass(frozen=True)
class _Points:
    """The real data set, and then the simulated ones."""

    shares: Array  # [data set, condition, response]
    times: Array  # [data set, condition, response, quantile]


def quantile_figure(problem: Problem, posterior: Posterior | None, request: Request, rng: Generator) -> Figure:
    """Without a posterior, the predictions are the prior's."""
    timed = [each for each in choose_observations(problem, request.var) if len(each.outcomes) == 2]
    if not timed:
        raise SpeccError(
            "a quantile-probability plot needs times with their responses, as in 'observe rt, response ~ Wiener(…)'. "
            "For other outcomes, use --kind ppc."
        )
    panels, by = request.splitters(problem)
    results, others = [], list[Checked]()
    for observe in timed:
        taken = [each.name for each in panels] + [each.name for each in _groupings(problem)]
        usual = conditions(problem, observe, besides=taken)
        splitters = [each.along(observe.dims) for each in with_missing_levels(problem.model, [*panels, *(by or usual)])]
        for splitter in splitters:
            if not splitter.fits(observe.dims) or splitter.expr.stage is e.Stage.PARAMETER:
                raise SpeccError(f"cannot split by '{splitter.name}': the data do not give it for each response.")
        roots = [*observe.outcomes, *(each.expr for each in splitters)]
        sets = replicas(problem, posterior, roots, request.history, rng)
        results.append(_check(sets, observe, splitters, len(panels)))
        others += unanswered_shares(sets, splitters)
    drawn = [panel for each in (*results, *others) for panel in each.panels]
    height = 3.2 if len(drawn) <= 2 else 2.2
    figure = draw_panels(
        drawn, [check_name(posterior)], [note for each in (*results, *others) for note in each.notes], height
    )
    add_numbers(
        figure,
        quantiles=[record for each in results for record in each.records],
        statistics=[record for each in others for record in each.records],
    )
    return figure


def _check(sets: Replicas, observe: Observe, splitters: list[Splitter], panels: int) -> Checked:
    problem, dims = sets.real.problem, observe.dims
    outcome, sorting = outcome_of(problem, observe), sort_rows(sets, splitters, dims, panels)
    names, across = [each.name for each in sorting.levels], prod(sorting.shape[:panels])
    labels = list(product(*(each.texts for each in sorting.levels)))
    cells = [np.where(counted_cells(sets.real, dims), each, -1).reshape(len(each), -1) for each in sorting.cells]
    grouping, subjects = _subjects(sets, dims, cells[0][0], [each.name for each in splitters])
    points = _average(_each_data_set(sets, observe, cells), subjects, len(labels), len(outcome.categories))
    outcome = replace(outcome, categories=outcome.timed_responses)

    drawn, conditions_of = [], np.arange(len(labels)).reshape(across, -1)
    filled = [kept for each in conditions_of if len(kept := each[~np.isnan(points.shares[0, each, 0])])]
    inside = np.unique(np.concatenate(filled) % conditions_of.shape[1])
    if len(inside) > _MOST_CONDITIONS:
        raise SpeccError(
            f"{', '.join(names[panels:])} makes {len(inside)} conditions, and a panel holds {_MOST_CONDITIONS}. "
            "Use --panel for some of it."
        )
    colours = dict(zip(inside, _colours(len(inside)), strict=True))
    for kept in filled[: limits.PANELS]:
        own = _Points(points.shares[:, kept], points.times[:, kept])
        styles = [(", ".join(labels[at][panels:]), colours[at % conditions_of.shape[1]]) for at in kept]
        draw = partial(_draw, points=own, outcome=outcome, styles=styles, by=", ".join(names[panels:]))
        drawn.append(
            titled(draw, [f"{a}: {b}" for a, b in zip(names, labels[kept[0]][:panels], strict=False)], observe.name)
        )
    records = list(_records(points, outcome, [dict(zip(names, each, strict=True)) for each in labels], sets.history))
    notes = [*_notes(points, outcome, labels, grouping), *notes_on_bins(sorting.levels), *sets.notes]
    return Checked(drawn, records, notes + note_on_panels(", ".join(names[:panels]), len(filled)))


def _each_data_set(sets: Replicas, observe: Observe, cells: list[Array]) -> Iterator[tuple[Array, ...]]:
    """Its rows' times, responses and cells."""
    for kind, own in zip(sets.both, cells, strict=True):
        times, responses = (kind.values(x, observe.dims).reshape(-1, own.shape[1]) for x in observe.outcomes)
        yield from zip(*np.broadcast_arrays(times, responses, own), strict=True)


def _groupings(problem: Problem) -> list[e.Ref]:
    sampled = group_effects(problem.spec.as_written.model)
    return [column.ref for column in problem.model.columns.values() if column.ref.type.dim in sampled]


def _subjects(sets: Replicas, dims: e.Dims, cells: Array, split_by: list[str]) -> tuple[str | None, Array]:
    """The grouping to average over, and each row's member. Of subjects and items, it is the one with fewer members."""
    problem = sets.real.problem
    columns = [each for each in _groupings(problem) if each.dims == dims]
    for column in sorted(columns, key=lambda x: problem.dataset.size(str(x.type.dim))):
        members = np.nan_to_num(problem.evaluate(column).ravel() + 1).astype(int)
        counts = np.unique(np.column_stack([members, cells])[cells >= 0], axis=0, return_counts=True)[1]
        if column.name in split_by:
            break
        if len(counts) and np.median(counts) >= _FEWEST_TRIALS:
            return column.name, members
    return None, np.zeros(len(cells), int)


@quietly
def _average(data_sets: Iterator[tuple[Array, ...]], subjects: Array, conditions: int, responses: int) -> _Points:
    """Over the subjects with enough responses. If most real ones have too few, only medians are taken, in all sets."""
    shape = (conditions, responses, int(subjects.max()) + 1)
    shares, times, is_sparse = [], [], None
    for time, response, cell in data_sets:
        trials = np.bincount((cell * shape[2] + subjects)[cell >= 0], minlength=shape[0] * shape[2]).reshape(
            -1, 1, shape[2]
        )
        kept = (cell >= 0) & ~np.isnan(time + response)
        group = np.ravel_multi_index((cell[kept], response[kept].astype(int), subjects[kept]), shape)
        counts, quantiles = _quantiles(time[kept], group, prod(shape))
        counts, quantiles = counts.reshape(shape), quantiles.reshape(*shape, -1)
        if is_sparse is None:
            is_sparse = 2 * (counts >= _FEWEST).sum(2) < (trials > 0).sum(2)
        enough = (counts >= np.where(is_sparse, 1, _FEWEST)[..., None])[..., None]
        means = np.where(enough, quantiles, 0).sum(2) / enough.sum(2)
        times.append(np.where(is_sparse[..., None] & (np.arange(len(QUANTILES)) != _MEDIAN), np.nan, means))
        shares.append(np.nansum(counts / trials, axis=2) / (trials > 0).sum(2))
    return _Points(np.array(shares), np.array(times))


def _quantiles(times: Array, groups: Array, count: int) -> tuple[Array, Array]:
    """Each group's size, and its quantiles as `np.quantile` gives them."""
    counts, ordered = np.bincount(groups, minlength=count), np.append(times[np.lexsort((times, groups))], np.nan)
    places = (counts.cumsum() - counts)[:, None] + QUANTILES * np.maximum(counts - 1, 0)[:, None]
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return counts, below + (places % 1) * (above - below)


def _notes(
    points: _Points, outcome: PlottedOutcome, labels: list[tuple[str, ...]], grouping: str | None
) -> Iterator[str]:
    if grouping:
        yield f"Averaged over {grouping}; quantiles leave out any {grouping} with fewer than {_FEWEST} such responses."
    known, responses = (~np.isnan(points.times[0])).sum(2), outcome.categories
    too_few = f"{'most have' if grouping else 'there are'} fewer than {_FEWEST}"
    for count, text in ((1, f"Only the median, since {too_few}"), (0, "No real response, so no point")):
        cells = np.argwhere((known == count) & ~np.isnan(points.shares[0]))
        names = [
            " ".join([*labels[at], f"({outcome.response} = {responses[code]})"])
            for at, code in cells
            if code in responses
        ]
        if names:
            yield f"{text}: {listed(names)}."


def _records(
    points: _Points, outcome: PlottedOutcome, places: list[dict[str, str]], history: str | None
) -> Iterator[dict[str, Any]]:
    def entry(values: Array) -> dict[str, Any]:
        return {"observed": float(values[0]), **compared(values[0], values[1:])}

    for at, code in product(np.flatnonzero(~np.isnan(points.shares[0, :, 0])), outcome.categories):
        times = zip(QUANTILES, points.times[:, at, code].T, strict=True)
        yield {
            "at": places[at],
            "response": outcome.categories[code],
            "share": entry(points.shares[:, at, code]),
            "times": {f"{level:g}": entry(values) for level, values in times if not np.isnan(values[0])},
            "history": history,
        }


def _draw(panel: Axes, points: _Points, outcome: PlottedOutcome, styles: list[tuple[str, Any]], by: str) -> str:
    """A colour for each condition, and a marker for each response."""
    across, ends = central_range(points.shares[1:]), central_range(points.times[1:])
    up = np.minimum(ends, _REACH * np.nanmax(np.abs(points.times[0]), initial=1e-300))
    markers = dict(zip(outcome.categories, cycle("os^Dv")))
    for code, marker in markers.items():
        order = np.argsort(across[1, :, code])
        panel.plot(across[1, order, code], up[1, order, code], color=GREY, linewidth=0.6)
        for at, (_, colour) in enumerate(styles):
            share, times = np.full(len(QUANTILES), across[1, at, code]), up[:, at, code]
            panel.vlines(share, times[0], times[2], color=colour, linewidth=1)
            panel.hlines(times[1], across[0, at, code], across[2, at, code], color=colour, linewidth=1)
            real = np.full(len(QUANTILES), points.shares[0, at, code]), points.times[0, at, code]
            panel.plot(*real, marker, color=INK, markerfacecolor=colour, markeredgewidth=0.6, zorder=3)
    for text, colour in styles if by else ():
        panel.plot([], [], color=colour, linewidth=4, label=f" {label(text)}")
    for code, marker in markers.items():
        name = f" {outcome.response} = {outcome.categories[code]}"
        panel.plot([], [], marker, color=INK, markerfacecolor="white", markeredgewidth=0.6, label=label(name))
    panel.legend(title=label(by) or None, fontsize=7, handlelength=1, handletextpad=0.2)
    panel.set(xlim=(-0.03, 1.03), xlabel="share of trials", ylabel=label(f"{outcome.name} quantile"))
    return (
        "Markers: the observed 0.1, 0.3, 0.5, 0.7 and 0.9 quantiles of each response's times, at its share of the "
        "trials. Crosses, joined by grey lines: the median and central 95% of the simulated ones."
    ) + CUT_SHORT * (not np.array_equal(up, ends, equal_nan=True))


def _colours(count: int) -> list[Any]:
    return list(COLOURS[:count] if count <= len(COLOURS) else colormaps["viridis"](np.arange(count) / count))
