"""Users' text and lists of it, made fit for one line of a message, a comment or a figure."""

import os
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import partial
from typing import Any

_LONG = 7  # letters, from which a name may hold two slips
PARTS_OF_WORDS = "\xa0\u200c\u200d"  # the no-break space, and the joiners that Persian and Hindi spell with


def printable(text: str) -> str:
    """With a space for each control character, which could end a comment, steer a terminal or break an SVG file."""
    return "".join(letter if letter.isprintable() or letter in PARTS_OF_WORDS else " " for letter in text)


def path_text(name: str) -> str:
    """A file's name may hold bytes that are no letters."""
    return os.fsencode(name).decode(errors="replace")


def some_of(
    items: Sequence[Any] | Any, most: int, show: Callable[[Any], str] = str, rest: str = " and {:,} more"
) -> str:
    """Such as `a, b and 12 more`."""
    shown = ", ".join(map(show, items[:most]))
    return shown if len(items) <= most else shown + rest.format(len(items) - most)


first_of = partial(some_of, rest=", …")


def rows_of_table(table: str) -> str:
    """A starter spec calls its table `row`, and "rows of row" says no more than "rows"."""
    return "rows" if table in ("row", "rows") else f"rows of {table}"


def bare_letters(name: str) -> str:
    """What `half_normal` and `HalfNormal` have in common."""
    return name.casefold().replace("_", "").replace(" ", "")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing unless the word could be a known name mistyped.

    Of names that are equally near, the last is suggested.
    """
    typed = bare_letters(word)
    near = [name for name in known if _could_be_typo(typed, bare_letters(name))]
    if not near:
        return ""
    nearest = max(reversed(near), key=lambda name: SequenceMatcher(None, typed, bare_letters(name)).ratio())
    return f" Did you mean '{nearest}'?"


def _could_be_typo(typed: str, name: str) -> bool:
    if len(typed) == len(name) <= 2:  # `x` is no typo of `y`, nor `b1` of `a1`
        return sorted(typed) == sorted(name)
    if typed[:1] not in name[:2]:  # a new first letter makes another word: `pgamma`, `asin`
        return False
    return bool(typed and name) and _within(typed, name, 1 if min(len(typed), len(name)) < _LONG else 2)


def _within(a: str, b: str, slips: int) -> bool:
    """A slip is a letter added, left out or replaced, or two neighbours swapped."""
    if a == b or not slips or abs(len(a) - len(b)) > slips:
        return a == b
    while a[:1] == b[:1]:
        a, b = a[1:], b[1:]
    mended = [(a[1:], b), (a, b[1:]), (a[1:], b[1:]), (a[1::-1] + a[2:], b)]
    return any(_within(x, y, slips - 1) for x, y in mended)
