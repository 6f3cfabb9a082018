"""The look of every figure, and saving one. Nothing here touches pyplot.

with paper_style():
    figure, panels = new_figure(3)
    panels[0].plot(x, y, color=BLUE)
finish_figure(figure, "figure.pdf")
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from math import ceil, log
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from specc.arrays import Array
from specc.errors import Span, SpeccError
from specc.files import PathLike, check_destination, write_files
from specc.plots.fonts import borrow_letters
from specc.plots.lettering import fit_text
from specc.words import printable, some_of

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = BLUE, RED, GREEN, PINK, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
INK, GREY = "#222222", "#999999"
PAGE_WIDTH = 7.0  # inches
_PANEL_SHAPE = 1.6  # width over height

# Without dates, the same figure gives the same file.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE = {
    "text.parse_math": False,  # a `$` in a label is a dollar sign
    "text.usetex": False,
    "font.size": 8,
    "axes.titlesize": 9,
    "figure.titlesize": 9,
    "figure.labelsize": 7.5,
    "figure.constrained_layout.h_pad": 0.07,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "specc",
}


class _PaperFigure(Figure):
    """Users get one from `plot`, so all that it adds is private but `numbers`."""

    _caption = ""
    _is_lettered = False
    numbers: dict[str, Any] | None = None  # what it shows, for `--json`

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", dpi=110)


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw inside this: text takes its settings when it is made."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")  # `borrow_letters` says so once
        yield


def new_figure(count: int = 1, columns: int = 3, height: float = 1.9, width: float = 3.5) -> tuple[Figure, list[Axes]]:
    """`count` panels, row by row. Each is `height` by `width` inches, or narrower to fit a page."""
    rows = ceil(count / columns)
    columns = ceil(count / rows)
    figure = _PaperFigure(figsize=(min(PAGE_WIDTH, columns * width), rows * height + 0.5), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[divmod(at, columns)]) for at in range(count)]


def rearrange(figure: Figure, size: tuple[float, float]) -> None:
    """Takes as many columns as keep the panels' shape best in a figure of this size."""
    count, (width, height) = len(figure.axes), size

    def misshapen(columns: int) -> float:
        rows = ceil(count / columns)
        return abs(log(width / columns / (height / rows) / _PANEL_SHAPE)) + (rows * columns - count) / count

    columns = min(range(1, count + 1), key=misshapen)
    grid = figure.add_gridspec(ceil(count / columns), columns)
    for at, panel in enumerate(figure.axes):
        panel.set_subplotspec(grid[divmod(at, columns)])


def new_stack(heights: Sequence[float], width: float = 5.0) -> tuple[Figure, list[Axes]]:
    """One panel above another, with these heights in inches."""
    figure = _PaperFigure(figsize=(width, sum(heights) + 0.3 * len(heights) + 0.3), layout="constrained")
    return figure, list(figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])


def draw_intervals(panel: Axes, places: Array, ends: Array, colour: str) -> None:
    """A thin line between the outer two of four ends, and a thick one between the inner two."""
    panel.hlines(places, ends[0], ends[3], color=colour, linewidth=1)
    panel.hlines(places, ends[1], ends[2], color=colour, linewidth=3)


def letter(figure: Figure, may_grow: bool = True) -> bool:
    """Makes room for its words, once, and says whether they fit."""
    if not isinstance(figure, _PaperFigure) or figure._is_lettered:
        return True
    figure._is_lettered = True
    borrow_letters(figure)
    return fit_text(figure, may_grow)


def figure_bytes(figure: Figure, form: str, dpi: int | None = None) -> bytes:
    content = BytesIO()
    with paper_style():
        letter(figure)
        figure.savefig(content, format=form, dpi=dpi, metadata=_METADATA[form])
    return content.getvalue()


def check_figure_path(path: PathLike, inputs: Iterable[Path] = ()) -> Path:
    """Call it before long work, so that a bad name is refused at once."""
    if Path(path).suffix[1:].lower() not in _METADATA:
        raise SpeccError("a figure's name must end in .png, .svg or .pdf.", Span(str(path)))
    return check_destination(path, inputs)


def save_figure(figure: Figure, path: PathLike) -> None:
    """As PNG, SVG or PDF, by the name's ending; whole or not at all."""
    target = check_figure_path(path)
    write_files({target: figure_bytes(figure, target.suffix[1:].lower())})


_LONGEST = 300  # characters of one label
_LISTED = 8


def label(text: str) -> str:
    """A user's words for a figure: SVG cannot hold control characters. An absurdly long text loses its middle."""
    text = printable(text)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]}…{text[1 - _LONGEST // 2 :]}"


def listed(names: Iterable[str]) -> str:
    return some_of(list(names), _LISTED, label)


def add_caption(figure: Figure, sentences: Iterable[str]) -> None:
    """It is one long line, until `finish_figure` or saving wraps it."""
    assert isinstance(figure, _PaperFigure)
    figure._caption = " ".join(dict.fromkeys(filter(None, sentences)))
    figure.supxlabel(figure._caption, x=0.01, ha="left", color="#555555")


def caption_of(figure: Figure) -> str:
    """Also where it is not drawn, since a paper sets it in its own type."""
    return figure._caption if isinstance(figure, _PaperFigure) else ""


def add_numbers(figure: Figure, **numbers: Any) -> None:
    assert isinstance(figure, _PaperFigure)
    figure.numbers = numbers


def numbers_of(figure: Figure) -> dict[str, Any]:
    return (figure.numbers if isinstance(figure, _PaperFigure) else None) or {}


def remove_caption(figure: Figure) -> None:
    figure.supxlabel("").set_in_layout(False)
    figure.set_figheight(figure.get_figheight() - 0.2)
