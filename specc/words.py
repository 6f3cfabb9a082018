"""Users' text and lists of it, made fit for one line of a message, a comment or a figure."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any


def printable(text: str) -> str:
    """With a space for each control character, which could end a comment, steer a terminal or break an SVG file."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def some_of(
    items: Sequence[Any] | Any, most: int, show: Callable[[Any], str] = str, rest: str = " and {:,} more"
) -> str:
    """Such as `a, b and 12 more`."""
    shown = ", ".join(map(show, items[:most]))
    return shown if len(items) <= most else shown + rest.format(len(items) - most)


first_of = partial(some_of, rest=", …")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no known name is near."""
    by_folded = {name.casefold(): name for name in known}
    near = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[near[0]]}'?" if near else ""
