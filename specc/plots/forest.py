"""The forest: a row for each element, on as few axes as keep every interval readable."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from specc.arrays import Array, circular_mean, quietly
from specc.ir.expr import BOOL
from specc.plots.quantities import CHOOSE_POSITIVE, Quantity, choose
from specc.plots.scales import hold_values, require_positive
from specc.plots.style import BLUE, GREY, PAGE_WIDTH, add_caption, draw_intervals, label, new_stack
from specc.results import Posterior

_ROWS = 50, 200  # without --var, and with it
_LONG_NAME = 30  # characters; with these the figure takes a page's width
_THINNEST = 0.03  # of its axis, for a variable's typical interval
_LEAP = 5  # values this many times the size of the next are on another scale,
_DWARFED = 0.1  # if the smaller ones' intervals then take less than this of the axis


def forest_figure(posterior: Posterior, asked: Sequence[str], log: bool) -> Figure:
    quantities, notes = choose(posterior.problem, posterior, asked, _ROWS[bool(asked)])
    blocks: list[tuple[list[str], list[Array]]] = []
    matrices = {name for name, prior in posterior.problem.model.priors.items() if len(prior.dist.event_dims) == 2}
    if not asked:
        quantities.sort(key=lambda each: each.name in matrices)
    # Correlations fill their axis from -1 to 1, and would crowd the effects into its middle.
    opens_block = [(a.name in matrices) != (b.name in matrices) for a, b in pairwise(quantities)]
    for quantity, is_apart in zip(quantities, [False, *opens_block], strict=True):
        names, rows = quantity.labels(posterior.problem), _estimates(posterior, quantity)
        for name, row in zip(names, rows, strict=True) if log else ():
            require_positive(row, f"'{name}'", CHOOSE_POSITIVE)
        scales = np.zeros(len(rows)) if log or quantity.expr.type == BOOL else _scales(rows)
        for scale in dict.fromkeys(scales):
            part = np.flatnonzero(scales == scale)
            if is_apart or not (blocks and _share_an_axis([*blocks[-1][1], rows[part]], log)):
                blocks.append(([], []))
            blocks[-1][0].extend(label(names[at]) for at in part)
            blocks[-1][1].append(rows[part])
    has_long_names = any(len(name) > _LONG_NAME for names, _ in blocks for name in names)
    heights = [0.16 * (len(names) + 0.5) for names, _ in blocks]
    figure, panels = new_stack(heights, PAGE_WIDTH) if has_long_names else new_stack(heights)
    for panel, (names, variables) in zip(panels, blocks, strict=True):
        rows, places = np.concatenate(variables), np.arange(len(names))
        hold_values(panel, "x")
        draw_intervals(panel, places, rows.T, BLUE)
        panel.plot(rows[:, 4], places, "o", color=BLUE, markerfacecolor="white")
        panel.set_yticks(places, names)
        panel.set_ylim(len(names) - 0.25, -0.75)
        panel.tick_params(left=False)
        panel.spines["left"].set_visible(False)
        if np.prod(panel.get_xlim()) < 0 and not log:
            panel.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    add_caption(figure, ["Posterior means with central 50% and 95% intervals.", *notes])
    return figure


@quietly
def _estimates(posterior: Posterior, quantity: Quantity) -> Array:
    """For each element, the four ends of its two intervals and then its mean."""
    pooled = quantity.draws(posterior.evaluate).reshape(-1, len(quantity.cells))
    means = circular_mean(pooled) if quantity.is_angle else pooled.mean(0)
    if quantity.expr.type == BOOL:  # its mean is a probability, and says everything
        return np.column_stack([means] * 5)
    return np.column_stack([*np.quantile(pooled, [0.025, 0.25, 0.75, 0.975], axis=0), means])


@quietly
def _scales(rows: Array) -> Array:
    """A number for each row, which parts an intercept of 6 from slopes of 0.05."""
    sizes, widths = np.abs(rows).max(1), rows[:, 3] - rows[:, 0]
    scales, ranked = np.zeros(len(rows), int), np.sort(sizes)
    for size in ranked[:-1][ranked[1:] > _LEAP * ranked[:-1]]:
        if 0 < np.median(widths[sizes <= size]) < _DWARFED * np.ptp(rows):
            scales += sizes > size
    return scales


def _share_an_axis(variables: list[Array], log: bool) -> bool:
    variables = [np.log(rows) for rows in variables] if log else variables
    narrowest, together = min(np.median(rows[:, 3] - rows[:, 0]) for rows in variables), np.concatenate(variables)
    return bool(narrowest >= _THINNEST * np.ptp(together) and (log or not _scales(together).any()))
