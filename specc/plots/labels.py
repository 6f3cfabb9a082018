"""Users' words, cut to fit a figure."""

from collections.abc import Iterable
from textwrap import fill

from matplotlib.figure import Figure

from specc.words import printable, some_of

_LONGEST = 36
_LISTED = 8
_CHARACTERS_PER_INCH = 17


def label(text: str, longest: int = _LONGEST) -> str:
    """The middle goes, because the ends tell `u[subject_1]` from `u[subject_2]`. SVG cannot hold control characters."""
    text = printable(text)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def listed(names: Iterable[str]) -> str:
    return some_of(list(names), _LISTED, label)


def add_caption(figure: Figure, sentences: Iterable[str]) -> None:
    text = fill(
        " ".join(dict.fromkeys(sentences)), int(figure.get_figwidth() * _CHARACTERS_PER_INCH), break_on_hyphens=False
    )
    figure.set_figheight(figure.get_figheight() + 0.12 * text.count("\n"))
    figure.supxlabel(text, x=0.01, ha="left", color="#555555")
