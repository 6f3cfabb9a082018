"""When two texts are the same label or header, and how text is kept from becoming a spreadsheet formula."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Context, Decimal

from specc.ir import fold_label
from specc.words import some_of

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL"})
SPACE_BAR = "space"  # the label of a key press that is written as " "
NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]")
_INVISIBLE = "\ufeff\u200b\u200e\u200f"


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None


def defused(text: str) -> str:
    """The text with an apostrophe in front if a spreadsheet would run it. `tidy` takes that off again."""
    return "'" + text if _FORMULA.match(text) and not is_number(text) else text


def tidy(text: str) -> str:
    """A cell as a label."""
    text = unicodedata.normalize("NFC", text).strip().strip(_INVISIBLE)
    return fold_label(text[1:] if text.startswith("'") and _FORMULA.match(text) else text)


def loose(text: str) -> str:
    """What is left of a text when letter case and stray spaces do not count."""
    return " ".join(tidy(text).casefold().split())


def same_spelling(label: str) -> str:
    """A key that is equal for labels such as `007` and `7`, or `1e+05` and `100000`, which spreadsheets confuse."""
    with suppress(ArithmeticError):  # an exponent of twenty digits
        if is_number(label):
            return str(Decimal(label).normalize(Context(prec=len(label))))
    return loose(label)


def sorted_labels(labels: Iterable[str]) -> list[str]:
    ordered = sorted(labels)
    return sorted(ordered, key=float) if all(map(is_number, ordered)) else ordered


class Lookup:
    """Finds a text among known ones: as it is written, or else loosely."""

    def __init__(self, known: Iterable[str]) -> None:
        self.exact: dict[str, list[int]] = {}
        self.loose: dict[str, list[int]] = {}
        for position, text in enumerate(known):
            self.exact.setdefault(text, []).append(position)
            self.loose.setdefault(loose(text), []).append(position)

    def __call__(self, text: str) -> list[int]:
        return self.exact.get(text) or self.loose.get(loose(text), [])


def quoted(text: str) -> str:
    """A cell's text, fit for a one-line message."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:60])
    return f"'{shown}…'" if len(text) > 60 else f"'{shown}'"


def listed(texts: Sequence[str] | range) -> str:
    return some_of(texts, 12, lambda text: quoted(str(text)))
