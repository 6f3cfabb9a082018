"""Marginal means as an interaction plot, or as curves with bands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from specc.arrays import Array
from specc.errors import SpeccError
from specc.means import GridAxis, MarginalMeans, Measured
from specc.plots.checks.distributions import name_ticks
from specc.plots.style import COLOURS, INK, add_caption, label, new_figure, paper_style

_MARKERS = "osD^vP"  # so that the lines differ in black and white too
_DASHES = ("-", "--", ":", "-.")
_MOST_COLOURS = 12
_MOST_PANELS = 24
_POINTS_ON_A_LINE = 12  # more numbers make a curve


@dataclass(frozen=True)
class _Panel:
    part: Measured
    title: str
    across: GridAxis
    colour: GridAxis | None
    estimates: Array  # [across, colour, (mean, sd, lower, upper)]


def means_figure(means: MarginalMeans, doubts: Sequence[str] = ()) -> Figure:
    """The first column runs across, or a curve's does. The next is the colour, and any others make panels.

    The outcome's categories count as a last column.
    """
    by_part = [_panels(means, part, each) for part, each in zip(means.parts, means.estimates, strict=True)]
    panels = [panel for each in by_part for panel in each]
    crowded = any(panel.across.kind == "levels" and len(panel.across.values) > 20 for panel in panels)
    with paper_style():
        columns = 2 if len(panels) == 4 else 3
        width = 6.0 if crowded else 3.5 if len(panels) > 1 else 4.8 if panels[0].colour else 3.8
        figure, frames = new_figure(len(panels), columns, height=2.6 if len(panels) <= 3 else 2.0, width=width)
        first_frames: dict[str, Axes] = {}
        plain = INK if any(panel.colour for panel in panels) else COLOURS[0]
        keys = [_draw(frame, panel, plain) for frame, panel in zip(frames, panels, strict=True)]
        for frame, panel in zip(frames, panels, strict=True):
            first = first_frames.setdefault(panel.part.name, frame)
            if first is not frame:
                frame.sharey(first)
                frame.autoscale(axis="y")
            place = frame.get_subplotspec()
            if first is frame or (place and place.is_first_col()):
                frame.set_ylabel(label(panel.part.axis_label))
        _add_legend(figure, frames, panels)
        add_caption(figure, [*(key.format(means.interval_name) for key in keys), means.description, *doubts])
    return figure


def _panels(means: MarginalMeans, part: Measured, estimates: Array) -> list[_Panel]:
    if len(part.labels) == 2 and means.axes:  # one probability says all
        part, estimates = (
            replace(part, axis_label=f"P({part.name} = {part.labels[1]})", labels=()),
            estimates[..., 1:, :],
        )
    own = GridAxis(part.column or "", "", np.arange(len(part.labels) or 1), part.labels or [""])
    axes = [*means.axes, own]
    order = sorted(range(len(axes)), key=lambda at: not _is_curve(axes[at]))
    across, *others = order
    colour = next((at for at in others if axes[at].name and len(axes[at].values) <= _MOST_COLOURS), None)
    split = [at for at in others if at != colour]
    if (count := prod(len(axes[at].values) for at in split)) > _MOST_PANELS:
        raise SpeccError(
            f"this figure would have {count:,} panels, and {_MOST_PANELS} is the most. Leave a column out, choose "
            "some of its values as in --by x=1,2,3, or save a table instead."
        )
    arranged = estimates.transpose(*split, across, *([] if colour is None else [colour]), len(axes))
    arranged = arranged.reshape(count, len(axes[across].values), -1, estimates.shape[-1])
    names = ([f"{axes[at].name}: {_text(x)}" if axes[at].name else "" for x in axes[at].labels] for at in split)
    titles = ["\n".join(map(label, filter(None, lines))) for lines in product(*names)]
    colours = None if colour is None else axes[colour]
    return [_Panel(part, title, axes[across], colours, each) for title, each in zip(titles, arranged, strict=True)]


def _is_curve(axis: GridAxis) -> bool:
    return axis.kind == "grid" or (axis.kind == "numbers" and len(axis.values) > _POINTS_ON_A_LINE)


def _text(level: str | float) -> str:
    return f"{level:.4g}" if isinstance(level, float) else label(str(level))


def _draw(frame: Axes, panel: _Panel, plain: str) -> str:
    """Returns the panel's key, with a place for the interval's name."""
    across, count = panel.across, panel.estimates.shape[1]
    places = np.arange(len(across.values), dtype=float) if across.kind == "levels" else across.values
    order = np.argsort(places)
    gap = np.diff(places[order]).min() if len(places) > 1 else 1.0
    for at, colour in enumerate(_colours(count) if panel.colour else [plain]):
        mean, _, lower, upper = panel.estimates[order, at].T
        name = _text(panel.colour.labels[at]) if panel.colour else ""
        if _is_curve(across):
            frame.fill_between(places[order], lower, upper, color=colour, alpha=0.18, linewidth=0)
            frame.plot(places[order], mean, color=colour, linestyle=_DASHES[at % len(_DASHES)], label=name)
        else:
            dodged = places[order] + gap * min(0.08, 0.5 / count) * (at - (count - 1) / 2)
            line = "" if across.is_sample or across.name == panel.part.column else "-"
            frame.vlines(dodged, lower, upper, color=colour, linewidth=1.1)
            frame.plot(dodged, mean, _MARKERS[at % len(_MARKERS)] + line, color=colour, markersize=4.5, label=name)
    frame.set_title(panel.title)
    frame.set_xlabel(label(across.name))
    if _is_curve(across):
        frame.margins(x=0)
        return "Lines: posterior means. Bands: {}s."
    if across.kind == "levels" or gap * 10 >= np.ptp(places):
        name_ticks(frame, places, list(map(_text, across.labels)))
    frame.set_xlim(places.min() - 0.4 * gap, places.max() + 0.4 * gap)
    return "Points: posterior means. Bars: {}s."


def _colours(count: int) -> Sequence[str]:
    if count <= len(COLOURS):
        return COLOURS[:count]
    return [to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 0.9, count))]


def _add_legend(figure: Figure, frames: Sequence[Axes], panels: Sequence[_Panel]) -> None:
    for frame, panel in zip(frames, panels, strict=True):
        if panel.colour:
            names = list(map(_text, panel.colour.labels))
            figure.legend(frame.get_lines(), names, title=label(panel.colour.name), loc="outside right upper")
            return
