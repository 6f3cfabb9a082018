"""The user's names as identifiers that a target language accepts."""

import keyword
import re
import unicodedata
from collections.abc import Iterable

from specc.ir import FreshNames, Program
from specc.ir.expr import Ref, base

_USED_BY_EMITTED_PYTHON = "np special data range len int float bool str zip list tuple dict map"
PYTHON_RESERVED = frozenset([*keyword.kwlist, *_USED_BY_EMITTED_PYTHON.split()])


def _ascii(letter: str) -> str:
    if letter == "'":
        return "_prime"
    words = unicodedata.name(letter, "").split()
    if words[:1] == ["GREEK"]:
        name = words[-1].lower().replace("lamda", "lambda")
        return name.title() if letter.isupper() else name
    plain = unicodedata.normalize("NFKD", letter.replace("ß", "ss")).encode("ascii", "ignore").decode()
    return re.sub(r"\W", "_", plain) or f"u{ord(letter):x}"


class Names:
    """The same program and reserved words always give the same identifiers for its outputs, inputs and sizes."""

    def __init__(self, program: Program, reserved: Iterable[str]) -> None:
        self._fresh = FreshNames(reserved, underscore=True)
        self.given: dict[tuple[str, str], str] = {}
        self.counters: set[str] = set()
        for ref in (*program.outputs, *(given.ref for given in program.inputs)):
            self.of(ref)
        for dim in program.dims:
            self.size(dim)

    def fresh(self, wish: str) -> str:
        stem = re.sub("_{2,}", "_", "".join(map(_ascii, wish))).strip("_")
        return self._fresh(stem if stem[:1].isalpha() else f"v{stem}")

    def _once(self, kind: str, key: str, wish: str) -> str:
        if (kind, key) not in self.given:
            self.given[kind, key] = self.fresh(wish)
        return self.given[kind, key]

    def of(self, ref: Ref | str) -> str:
        name = ref if isinstance(ref, str) else ref.name
        return self._once("value", name, name)

    def size(self, dim: str) -> str:
        return self._once("size", base(dim), f"n_{base(dim)}")

    def dim(self, dim: str) -> str:
        """A name for the dimension itself: a coordinate."""
        return self._once("dim", dim, dim)

    def unused_value(self, wish: str) -> str:
        """A name for a value of the backend's own, which no spec can have."""
        identifier = self.fresh(wish)
        self.given["value", f"#{identifier}"] = identifier
        return f"#{identifier}"

    def counter(self, dim: str, in_use: list[str]) -> str:
        """A short loop variable."""
        letters = (_ascii(dim[0])[:1].lower(), *"ijk", *(f"i{number}" for number in range(1, 1000)))
        free = (name for name in letters if name[0].isalpha() and name not in in_use)
        name = next(name for name in free if name in self.counters or name not in self._fresh.taken)
        self._fresh.taken.add(name)
        self.counters.add(name)
        return name
