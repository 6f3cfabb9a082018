"""One spelling for a label, whether it comes from a spec or a file; and new names that collide with no others."""

import re
from collections.abc import Callable, Iterable
from itertools import chain, count

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")


def fold_label(text: str) -> str:
    """Trim, and drop a whole number's trailing `.0…`; `1.10` and `007` stay as written."""
    text = text.strip()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def variable_of(element: str) -> str:
    """`u` for `u[s1,slope]`, and for `u` itself."""
    return element.partition("[")[0].strip()


def ordinal(position: int) -> str:
    """`first` for 0, as part of a name."""
    return _ORDINALS[position] if position < len(_ORDINALS) else f"number{position + 1}"


class FreshNames:
    """Call it with the name that you would like. If that is taken, you get `name_2`, `name_3` and so on.

    With `underscore`, `name_` is tried first, and with `in_words`, `second_name` and so on. Names that have the same
    `key` count as the same.
    """

    def __init__(
        self, taken: Iterable[str], underscore: bool = False, key: Callable[[str], str] = str, in_words: bool = False
    ) -> None:
        self.underscore, self.key, self.in_words = underscore, key, in_words
        self.taken = set(map(key, taken))

    def __call__(self, wish: str) -> str:
        first = [wish, f"{wish}_"] if self.underscore else [wish]
        if self.in_words:
            first += [f"{word}_{wish}" for word in _ORDINALS[1:]]
        candidates = chain(first, (f"{wish}_{number}" for number in count(2)))
        name = next(name for name in candidates if self.key(name) not in self.taken)
        self.taken.add(self.key(name))
        return name
