"""Cells as numbers, with decimal points or commas. `1,234` and `1.234` are read only when other cells settle them."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from specc.data.conversions import to_numpy
from specc.data.lists import only_item
from specc.data.sheet import Cells
from specc.data.spelling import MISSING, NUMBER, is_number, tidy

_EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_DECIMAL = {mark: rf"[+-]?[0-9]*[{mark}][0-9]+(?:[eE][+-]?[0-9]+)?" for mark in ".,"}
_GROUPED = {
    mark: rf"[+-]?[1-9][0-9]{{0,2}}(?:[{group}'’ \xa0{chr(0x202F)}][0-9]{{3}})+(?:[{mark}][0-9]+)?"
    for mark, group in (".,", ",.")
}
# Where a number is due, also what PsychoPy, jsPsych, SPSS, SAS and Stata write for none. These are fine as labels.
_ABSENT = {text.casefold() for text in MISSING} | {"none", "[]", "--", "undefined", "#null!", "."}
_TRUTH = {"true": 1.0, "false": 0.0}


class Numbers(NamedTuple):
    """A column as far as it could be read as numbers."""

    values: NDArray[np.float64]  # NaN where a cell is missing or unreadable
    unreadable: NDArray[np.bool_]


def could_be_either(text: str) -> bool:
    return re.fullmatch(_EITHER_WAY, text) is not None


def _matches(cells: Cells, pattern: str) -> Cells:
    return pc.match_substring_regex(cells, rf"^\s*[−]?(?:{pattern})\s*$")


def _settled(cells: Cells, pattern: str) -> bool:
    """Whether a cell has the pattern and no other reading."""
    return bool(pc.any(pc.and_not(_matches(cells, pattern), _matches(cells, _EITHER_WAY))).as_py())


def _has_commas(cells: Cells) -> bool:
    return cells.type == pa.string() and bool(pc.any(pc.match_substring(cells, ",")).as_py())


def uses_decimal_commas(columns: Iterable[Cells]) -> bool:
    return any(_has_commas(cells) and _settled(cells, f"{_DECIMAL[',']}|{_GROUPED[',']},[0-9]+") for cells in columns)


def parse_numbers(cells: Cells, comma_file: bool = False, truth: bool = False) -> Numbers:
    """`comma_file` says that some column of the table has decimal commas; `truth` admits true and false."""
    if cells.type != pa.string():
        return Numbers(to_numpy(cells), np.zeros(len(cells), bool))
    plain = pc.match_substring_regex(cells, f"^{NUMBER}$")
    if comma_file:
        plain = pc.and_not(plain, _matches(cells, _EITHER_WAY))
    values, unreadable = np.empty(len(cells)), np.zeros(len(cells), bool)
    quick = to_numpy(plain)
    values[quick] = to_numpy(cells.filter(plain).cast(pa.float64()))
    unreadable[quick] = np.isinf(values[quick])  # too large for a float
    if not quick.all():
        rest = cells.filter(pc.invert(plain)).combine_chunks().dictionary_encode()
        roles = _roles(cells, comma_file)
        read = [_number(text, roles, truth) for text in rest.dictionary.to_pylist()]
        codes = to_numpy(rest.indices)
        values[~quick] = np.array(read, np.float64)[codes]
        unreadable[~quick] = np.array([number is None for number in read])[codes]
    values[unreadable] = np.nan
    return Numbers(values, unreadable)


def _roles(cells: Cells, comma_file: bool) -> dict[str, str]:
    """What stands in for the mark in `1,234` and `1.234`: a decimal point, or nothing. Left out when unsettled."""
    if not (comma_file or _has_commas(cells)):
        return {".": "."}
    point, comma = (_settled(cells, _DECIMAL[mark]) for mark in ".,")
    if not comma and _settled(cells, r"[+-]?[0-9]{1,3}(?:,[0-9]{3})+(?:,[0-9]{3}|\.[0-9]+)"):
        return {".": ".", ",": ""}
    if not point and _settled(cells, r"[+-]?[0-9]{1,3}(?:\.[0-9]{3})+(?:\.[0-9]{3}|,[0-9]+)"):
        return {".": "", ",": "."}
    if point:
        return {} if comma else {".": "."}
    return {",": "."} if comma or comma_file else {".": "."}


def _number(cell: str, roles: dict[str, str], truth: bool) -> float | None:
    text = cell.strip().replace("−", "-")
    if (item := only_item(text)) is not None:
        return _number(item, {".": "."}, truth) if only_item(item) is None else None
    if could_be_either(text):
        mark = text[-4]
        return float(text.replace(mark, roles[mark])) if mark in roles else None
    if not is_number(plain := text.replace(",", ".")):
        word = tidy(text).casefold()
        if word in _ABSENT:
            return math.nan
        if re.fullmatch(r"[+-]?inf(inity)?", word):
            return float(word)
        decimal = next((mark for mark, pattern in _GROUPED.items() if re.fullmatch(pattern, text)), None)
        if decimal is None:
            return _TRUTH.get(word) if truth else None
        plain = re.sub(f"[^0-9+{decimal}-]", "", text).replace(",", ".")
    number = float(plain)
    return number if math.isfinite(number) else None
