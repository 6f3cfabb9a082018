"""One spelling for a label, whether it comes from a spec or a file; and new names that collide with no others."""

import re
from collections.abc import Callable, Iterable
from itertools import chain, count

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")


def fold_label(text: str) -> str:
    """Trim, and drop a whole number's trailing `.0…`; `1.10` and `007` stay as written."""
    text = text.strip()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


class FreshNames:
    """Call it with the name that you would like. If that is taken, you get `name_2`, `name_3` and so on.

    With `underscore`, `name_` is tried first. Names that have the same `key` count as the same.
    """

    def __init__(self, taken: Iterable[str], underscore: bool = False, key: Callable[[str], str] = str) -> None:
        self.underscore, self.key = underscore, key
        self.taken = set(map(key, taken))

    def __call__(self, wish: str) -> str:
        first = [wish, f"{wish}_"] if self.underscore else [wish]
        candidates = chain(first, (f"{wish}_{number}" for number in count(2)))
        name = next(name for name in candidates if self.key(name) not in self.taken)
        self.taken.add(self.key(name))
        return name
