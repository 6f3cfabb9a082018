"""Cells as labels, and labels as positions in a dimension."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from specc.arrays import Array
from specc.data.sheet import Cells
from specc.data.spelling import MISSING, Lookup, is_number, tidy

ABSENT, UNKNOWN = -1, -2


class Coded(NamedTuple):
    """Row `i` has the label `labels[codes[i]]`. A label may be listed twice."""

    labels: list[str]
    codes: Array

    def present(self) -> list[str]:
        return list(dict.fromkeys(label for label in self.labels if label not in MISSING))

    def positions(self, known: Sequence[str] | range, exact: bool = False) -> NDArray[np.int64]:
        """Each row's position among `known`, or ABSENT, or UNKNOWN."""
        if isinstance(known, range):
            found = [_numbered(label, known) for label in self.labels]
        else:
            find = Lookup(known)
            found = [_named(label, find, exact) for label in self.labels]
        return np.array(found, np.int64)[self.codes]


def parse_labels(cells: Cells, comma_file: bool = False) -> Coded:
    encoded = cells.combine_chunks().dictionary_encode()
    labels = [tidy(str(value)) for value in encoded.dictionary.to_pylist()]
    if comma_file and cells.type == pa.string() and all(text in MISSING or _as_number(text) for text in labels):
        labels = [_as_number(text) or text for text in labels]
    return Coded(labels, encoded.indices.to_numpy())


def _as_number(label: str) -> str | None:
    """A number as a spec would spell it."""
    text = label.replace(",", ".").replace("−", "-")
    return tidy(text) if is_number(text) else None


def _numbered(label: str, known: range) -> int:
    if label in MISSING:
        return ABSENT
    text = _as_number(label) or label
    return known.index(int(text)) if re.fullmatch(r"[1-9][0-9]{0,17}", text) and int(text) in known else UNKNOWN


def _named(label: str, find: Lookup, exact: bool) -> int:
    if label in find.exact:
        return find.exact[label][0]
    if label in MISSING:
        return ABSENT
    found = [] if exact else find(label) or find(_as_number(label) or label)
    return found[0] if len(found) == 1 else UNKNOWN
