"""Making room for a figure's words. Labels are drawn whole, and broken into lines here, where their room is known."""

import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, MaxNLocator

from specc.arrays import Array
from specc.plots.wrapping import line_height, text_width, unbreakable_parts, wrap, wrapped

_SHRINKINGS = (1, 0.87, 0.75, 0.63)  # of the letters, in a figure of a set size
_LOWEST_PANEL = 0.3  # inches
_MARGINS = 0.9  # inches; the most that a panel's numbers and short labels take, either way
_NAMES_SHARE = 0.6  # of a column's width, for the names of a panel's rows
_LEGEND_SHARE = 0.4
_TICK_ROOM = 3.6  # across, in letter heights, for one number on an axis


def fit_text(figure: Figure, may_grow: bool) -> bool:
    """Wraps every label. The figure grows by the new lines if it may, and else the letters shrink. Did all fit?"""
    if may_grow:
        return _wrap_all(figure, may_grow)
    texts = {text: (text.get_text(), float(text.get_fontsize())) for text in _loose_texts(figure)}
    axes = [axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)]
    ticks = {axis: (_names(axis), _tick_size(axis)) for axis in axes}
    for factor in _SHRINKINGS:
        figure.set_layout_engine("constrained", h_pad=0.07 * factor**3)
        for text, (words, size) in texts.items():
            text.set(text=words, fontsize=size * factor)
        for axis, (names, size) in ticks.items():
            axis.set_tick_params(which="both", labelsize=size * factor, pad=3.5 * factor**2)
            if names:
                axis.set_ticklabels(names)
        if _wrap_all(figure, may_grow):
            return True
    return False


def _titles(panel: Axes) -> list[Text]:
    """In the middle or at either side."""
    titles = {panel.get_title(side) for side in ("left", "center", "right")} - {""}
    return [child for child in panel.get_children() if isinstance(child, Text) and child.get_text() in titles]


def _legend_texts(figure: Figure) -> list[Text]:
    legends = filter(None, [*figure.legends, *(panel.get_legend() for panel in figure.axes)])
    return [text for legend in legends for text in (legend.get_title(), *legend.get_texts())]


def _loose_texts(figure: Figure) -> list[Text]:
    """All but the ticks', which an axis makes anew."""
    own = (x for panel in figure.axes for x in (*_titles(panel), panel.xaxis.label, panel.yaxis.label, *panel.texts))
    return [*figure.texts, *_legend_texts(figure), *own]


def _names(axis: Axis) -> list[str]:
    """The labels of its ticks, if they were set one by one."""
    locator = axis.get_major_locator()
    return axis.get_major_formatter().format_ticks(list(locator())) if isinstance(locator, FixedLocator) else []


def _tick_font(axis: Axis) -> Text:
    return axis.majorTicks[0].label1


def _tick_size(axis: Axis) -> float:
    return float(_tick_font(axis).get_fontsize())


def _height(names: list[str], font: Text) -> float:
    return max((name.count("\n") + 1 for name in names), default=0) * line_height(font)


def _rows_height(panel: Axes) -> float:
    """What a panel needs so that no two names of its rows touch, if they are evenly spaced."""
    lines = np.array([name.count("\n") + 1 for name in _names(panel.yaxis)], float)
    widest = np.max((lines[1:] + lines[:-1]) / 2, initial=lines.min(initial=1))
    return float(len(lines) * widest * line_height(_tick_font(panel.yaxis)))


def _wrap_all(figure: Figure, may_grow: bool) -> bool:
    width, height = figure.get_size_inches()
    places = {panel: place for panel in figure.axes if (place := panel.get_subplotspec())}
    grid = next(iter(places.values())).get_gridspec()
    gained = sum(wrap(text, width - 0.2) for text in figure.texts if not text.get_rotation())
    for text in figure.texts:
        if text.get_rotation():
            wrap(text, 0.9 * height)
    for text in _legend_texts(figure):
        wrap(text, max(1.0, _LEGEND_SHARE * width / grid.ncols))
    for panel in places:
        if names := _names(panel.yaxis):
            font, room = _tick_font(panel.yaxis), _NAMES_SHARE * width / grid.ncols
            panel.yaxis.set_ticklabels([wrapped(name, font, room) for name in names])
    if may_grow:
        figure.set_figheight(height + gained)
        across, up = width / grid.ncols - _MARGINS, height / grid.nrows - _MARGINS
        if not figure.legends and all(_has_room(panel, across, up) for panel in places):
            for panel in places:
                _space_numbers(panel, across + _MARGINS / 2)
            return True
    sizes = _panel_sizes(figure)
    if sizes is None:
        for panel in places:
            _wrap_panel(panel, 0.75 * width / grid.ncols, 0.0)
        return False

    lines, heights, needed = np.zeros((3, grid.nrows))
    for panel, place in places.items():
        (across, up), row = sizes[panel], place.rowspan.start
        lines[row] = max(lines[row], _wrap_panel(panel, across, up))
        heights[row], needed[row] = up, max(needed[row], _rows_height(panel))
    wanted = np.maximum(heights, 1.25 * needed)
    if may_grow:
        figure.set_figheight(figure.get_figheight() + lines.sum() + (wanted - heights).sum())
    if wanted.all():
        grid.set_height_ratios(list(wanted))
    least = np.where(needed > 0, needed, _LOWEST_PANEL)
    return may_grow or bool(np.all(wanted * (heights.sum() - lines.sum()) / wanted.sum() >= least))


def _has_room(panel: Axes, across: float, up: float) -> bool:
    """Whether its words plainly fit. Laying a figure out to measure it takes as long as drawing it."""
    below, label = _names(panel.xaxis), panel.yaxis.label
    if _names(panel.yaxis) or text_width(label.get_text(), label) > max(up, 0):
        return False
    widths = [text_width(text.get_text(), text) for text in (*_titles(panel), panel.xaxis.label)]
    widths += [1.5 * len(below) * text_width(name, _tick_font(panel.xaxis)) for name in below]
    return max(widths) <= across


def _panel_sizes(figure: Figure) -> dict[Axes, Array] | None:
    """In inches. None if the words leave the panels no room at all."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "constrained_layout not applied")
        try:
            if engine := figure.get_layout_engine():
                engine.execute(figure)
        except UserWarning:
            return None
    return {panel: np.multiply(panel.get_position().size, figure.get_size_inches()) for panel in figure.axes}


def _wrap_panel(panel: Axes, across: float, up: float) -> float:
    """Returns the height that its words gain."""
    wrap(panel.yaxis.label, max(up, 0.6) + 0.2)
    gained = max((wrap(title, across) for title in _titles(panel)), default=0) + wrap(panel.xaxis.label, across)
    font = _tick_font(panel.xaxis)
    _space_numbers(panel, across)
    if (names := _names(panel.xaxis)) and not font.get_rotation():
        gained += _fit_names(panel, names, font, across)
    return gained


def _space_numbers(panel: Axes, across: float) -> None:
    if isinstance(locator := panel.xaxis.get_major_locator(), MaxNLocator):
        locator.set_params(nbins=int(np.clip(across * 72 / (_TICK_ROOM * _tick_size(panel.xaxis)), 2, 8)))


def _fit_names(panel: Axes, names: list[str], font: Text, across: float) -> float:
    """Names under a panel are wrapped if no word must break, and else turned upright."""
    places = panel.transLimits.transform(panel.transScale.transform([(x, 1) for x in panel.get_xticks()]))[:, 0]
    room = 0.92 * across * np.abs(np.diff(places)).min(initial=1)
    words = [word for name in names for word in unbreakable_parts(name)]
    if all(text_width(word, font) <= room for word in words):
        shown = [wrapped(name, font, room) for name in names]
        panel.xaxis.set_ticklabels(shown)
        return _height(shown, font) - _height(names, font)
    lines = max(1, int(room / line_height(font)))
    length = max(1.0, 1.3 * max(text_width(name, font) for name in names) / lines)
    shown = [wrapped(name, font, length) for name in names]
    panel.xaxis.set_ticklabels(shown)
    panel.tick_params("x", labelrotation=90, labelsize=min(float(font.get_fontsize()), max(4, room * 72)))
    return max(text_width(name, font) for name in shown) - _height(names, font)
