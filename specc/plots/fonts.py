"""Letters that Matplotlib's own font lacks, such as Chinese ones, come from any installed font that has them."""

import warnings
from contextlib import suppress

from matplotlib import font_manager, get_cachedir
from matplotlib.figure import Figure
from matplotlib.text import Text

from specc.errors import SpeccWarning
from specc.words import some_of


def borrow_letters(figure: Figure) -> None:
    """Warns of those that no font has."""
    texts = figure.findobj(Text)
    letters = {letter for text in texts for letter in text.get_text() if not letter.isascii()}
    lacking = letters - _found(letters, font_manager.findfont(font_manager.FontProperties()))
    lenders = []
    for name in _families():
        if not lacking:
            break
        if found := _found(lacking, font_manager.findfont(font_manager.FontProperties(family=[name]))):
            lenders.append(name)
            lacking -= found
    for text in texts if lenders else ():
        text.set_fontfamily([*text.get_fontfamily(), *lenders])
    if lacking:
        warnings.warn(
            f"no installed font has {some_of(sorted(lacking), 5)}, so the figure shows boxes for them. Install one "
            f"that does, such as a Noto font, and delete the list of fonts in {get_cachedir()}.",
            SpeccWarning,
            stacklevel=2,
        )


def _families() -> list[str]:
    """Upright ones. Matplotlib's last resort has a box for every letter."""
    plain = (font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400)
    return sorted({font.name for font in plain if not font.name.replace(" ", "").startswith("LastResort")})


def _found(letters: set[str], file: str) -> set[str]:
    with suppress(OSError, RuntimeError):  # a damaged font has none
        font = font_manager.get_font(file)
        return {letter for letter in letters if font.get_char_index(ord(letter))}
    return set()
