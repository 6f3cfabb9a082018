"""The last step of a figure: what its user asked for a paper, room for all its words, and its file."""

import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from specc import limits
from specc.errors import SpeccError, SpeccWarning
from specc.files import PathLike
from specc.plots.scales import require_positive, use_log_scale, value_axes
from specc.plots.style import label, letter, paper_style, remove_caption, save_figure
from specc.plots.wrapping import line_height

_SMALLEST = 1  # inches


def finish_figure(
    figure: Figure,
    output: PathLike | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    log: bool = False,
    caption: bool = True,
    size: tuple[float, float] | None = None,
) -> Figure:
    """Applies the keywords of `Look`, wraps long labels to their room, and saves the figure if there is an `output`.

    Draw with `new_figure` and `add_caption`, and pass each of the user's names through `label`, whole. `log` acts on
    each panel's vertical axis, unless `hold_values(panel, "x")` names the other, or `hold_values(panel, "")` neither.
    Values that are not positive are refused. An axis that already has a log scale is left as it is.
    """
    check_size(size)
    with paper_style():
        if log:
            _log_scales(figure)
        if not caption:
            remove_caption(figure)
        if title:
            heading = figure.suptitle(_lines(title), fontsize=10, fontweight="bold")
            figure.set_figheight(figure.get_figheight() + 0.1 + line_height(heading))
        if xlabel is not None:
            _label_across(figure, _lines(xlabel))
        if ylabel is not None:
            _label_up(figure, _lines(ylabel))
        if size is not None:
            figure.set_size_inches(*size)
        if not letter(figure, may_grow=size is None) and size is not None:
            message = f"{size[0]:g} by {size[1]:g} inches is too small for this figure's words, which may overlap."
            warnings.warn(f"{message} Give a larger --size, or draw less.", SpeccWarning, stacklevel=2)
        if title:
            _lower_legends(figure, heading)
    if output is not None:
        save_figure(figure, output)
    return figure


def check_size(size: tuple[float, float] | None) -> None:
    """Call it before long work, so that a bad size is refused at once."""
    if size is None:
        return
    sides = np.asarray(size)
    if sides.shape != (2,) or sides.dtype.kind not in "iuf":
        raise SpeccError(f"a figure's size is its width and its height in inches, such as (6, 4), not {size!r}.")
    if not np.all((sides >= _SMALLEST) & (sides <= limits.FIGURE_INCHES)):
        raise SpeccError(
            f"--size is in inches, from {_SMALLEST} to {limits.FIGURE_INCHES} each way, "
            f"so it cannot be {size[0]:g} by {size[1]:g}. A page is about 7 inches wide."
        )


def _lines(text: str) -> str:
    return "\n".join(map(label, text.split("\n")))


def _log_scales(figure: Figure) -> None:
    chosen = [(panel, axis) for panel in figure.axes for axis in value_axes(panel)]
    if not chosen:
        raise SpeccError("--log needs amounts, but this figure shows only categories. Leave it out.")
    for panel, axis in chosen:  # before any changes, since panels may share an axis
        if getattr(panel, f"get_{axis}scale")() != "log":
            name = getattr(panel, f"get_{axis}label")() or panel.get_title()
            drawn = getattr(panel.dataLim, f"interval{axis}")
            require_positive(drawn[np.isfinite(drawn)], f"'{name}'" if name else "this figure")
    for panel, axis in chosen:
        use_log_scale(panel, axis)


def _lower_legends(figure: Figure, heading: Text) -> None:
    """Matplotlib would put one that is beside the panels level with the title."""
    height = 0.1 + line_height(heading) * (1 + heading.get_text().count("\n"))
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0, 0, 1, 1 - height / figure.get_figheight()))


def _cell(panel: Axes) -> tuple[int, int]:
    place = panel.get_subplotspec()
    return (place.rowspan.start, place.colspan.start) if place else (0, 0)


def _label_across(figure: Figure, text: str) -> None:
    """Under the lowest panel of each column, and in place of any other's own label. A note below that stays."""
    lowest = {_cell(panel)[1]: panel for panel in sorted(figure.axes, key=_cell)}.values()
    for panel in figure.axes:
        own, *notes = panel.get_xlabel().split("\n")
        if own or panel in lowest:
            panel.set_xlabel("\n".join([text, *notes]).strip())


def _label_up(figure: Figure, text: str) -> None:
    """Once, at the left."""
    for panel in figure.axes:
        panel.set_ylabel("")
    if any(_cell(panel)[0] for panel in figure.axes):
        figure.supylabel(text, fontsize=8)
    else:
        figure.axes[0].set_ylabel(text)
