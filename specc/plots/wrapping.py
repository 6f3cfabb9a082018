"""Breaking a label into lines, by how wide its letters are."""

import re
from collections.abc import Callable, Iterator

from matplotlib.text import Text
from matplotlib.textpath import text_to_path

# Where a line may end, best first: between words and the parts of an element's name, inside a name, anywhere.
_BREAKS = (r"(?<=[ ,:])(?! )|(?=\[)", r"(?=\()", r"(?<=[_\-/])", r"(?<=.)")


def wrap(text: Text, inches: float) -> float:
    """Returns the height that it gains, in inches."""
    before = text.get_text()
    text.set_text(wrapped(before, text, inches))
    return (text.get_text().count("\n") - before.count("\n")) * line_height(text)


def line_height(text: Text) -> float:
    return 1.2 * float(text.get_fontsize()) / 72


def text_width(words: str, font: Text) -> float:
    sizes = (text_to_path.get_text_width_height_descent(x, font.get_fontproperties(), False) for x in words.split("\n"))
    return max(size[0] for size in sizes) / 72


def wrapped(words: str, font: Text, inches: float) -> str:
    def fits(line: str) -> bool:
        is_short = len(line) * line_height(font) <= inches  # measuring is slow
        return is_short or text_width(line.rstrip(), font) <= inches

    lines = []
    for given in words.split("\n"):
        lines.append("")
        for part in _parts(given, fits):
            if lines[-1].strip() and not fits(lines[-1] + part):
                lines.append("")
            lines[-1] += part
    return "\n".join(line.rstrip() for line in lines)


def _parts(words: str, fits: Callable[[str], bool], level: int = 0) -> Iterator[str]:
    if level == len(_BREAKS) or fits(words):
        yield words
    else:
        for part in re.split(_BREAKS[level], words):
            yield from _parts(part, fits, level + 1)


def unbreakable_parts(words: str) -> list[str]:
    return re.split("|".join(_BREAKS[:-1]), words)
