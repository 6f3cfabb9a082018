"""A data frame that R saved, alone (`.rds`) or in a workspace (`.rda`, `.RData`).

The library takes the file apart, and only the data frame's plain vectors are looked at. No function or class is used.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RObject, parse_data
from rdata.parser import RObjectType as Kind

from specc import limits
from specc.data.readers.decoding import decode
from specc.data.readers.labelled import StoredColumn, labelled_sheet
from specc.data.readers.records import Value
from specc.data.sheet import Sheet, Wanted, check_cell_count
from specc.data.spelling import listed, loose, quoted, tidy
from specc.errors import Span, SpeccError

_CURE = 'In R, save the table alone: saveRDS(as.data.frame(x), "table.rds").'
_VECTORS = (Kind.LGL, Kind.INT, Kind.REAL, Kind.STR)


def read_r(content: bytes, file: str, wanted: Wanted) -> Sheet:
    if len(content) > limits.R_BYTES:
        raise SpeccError(f"the file is larger than {limits.R_BYTES:,} bytes, the limit. {_CURE}", Span(file))
    try:
        with warnings.catch_warnings(action="ignore"):  # about the file's ending
            saved = parse_data(content, altrep_constructor_dict=_Shorthands(file).constructors())
            return _Reader(file, saved.extra.encoding).sheet(saved.object, wanted)
    except SpeccError:
        raise
    except Exception:  # the library has no error type of its own for a damaged file
        cause = "it is damaged, or holds something that only R can read, such as a fitted model"
        raise SpeccError(f"this cannot be read as a file of R: {cause}. {_CURE}", Span(file)) from None


class _Shorthands:
    """R stores `1:n` as three numbers. Writing them out counts towards the size limit."""

    def __init__(self, file: str) -> None:
        self.file, self.cells = file, 0

    def constructors(self) -> dict[bytes, Any]:
        known = {**DEFAULT_ALTREP_MAP, b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"]}
        return known | {
            b"compact_intseq": partial(self._counted, known[b"compact_intseq"]),
            b"compact_realseq": partial(self._counted, known[b"compact_realseq"]),
            b"deferred_string": self._deferred,
        }

    def _counted(self, expand: Callable[[RObject], Any], state: RObject) -> Any:
        self.cells += abs(int(state.value[0]))
        check_cell_count(self.cells, 1, self.file)
        return expand(state)

    def _deferred(self, state: RObject) -> Any:
        """`as.character` of numbers. They stay numbers, since the library's texts for them lose `NA` and digits."""
        numbers = state.value[0]
        return replace(numbers.info, object=False, attributes=False), numbers.value


class _Reader:
    def __init__(self, file: str, encoding: str | None) -> None:
        self.file, self.encoding = file, encoding
        self.is_unicode = True

    def sheet(self, saved: RObject, wanted: Wanted) -> Sheet:
        frame = self._only_frame(saved)
        about = self._attributes(frame)
        named = list(zip(map(str, self._values(about["names"])), frame.value, strict=True))
        row_names = about["row.names"]
        rows = len(row_names.value)
        if row_names.info.type is Kind.STR:
            named.append(("row.names", row_names))
        elif rows == 2 and np.ma.is_masked(row_names.value[0]):  # how R says 1 to n
            rows = abs(int(row_names.value[1]))
        plain = []
        for header, column in named:
            if column.info.type in _VECTORS and len(column.value) == rows:
                plain.append((header, column))
            elif loose(header) in wanted.keys:
                cause = f"column {quoted(header)} is a list or a matrix. In R, make it a plain column."
                raise SpeccError(cause, Span(self.file))
        if not plain:
            raise SpeccError("the data frame has no plain column.", Span(self.file))
        headers = [header for header, _ in plain]
        positions = wanted.positions(headers)
        check_cell_count(rows, len(positions), self.file)
        variables = {at: self._variable(plain[at][1]) for at in positions}
        return replace(labelled_sheet(headers, variables, rows, self.file, "R"), is_unicode=self.is_unicode)

    def _only_frame(self, saved: RObject) -> RObject:
        objects = dict(self._named(saved)) if saved.info.type is Kind.LIST else {"": saved}
        frames = [name for name, each in objects.items() if "data.frame" in self._classes(each)]
        if len(frames) > 1:
            raise SpeccError(f"the data frames {listed(frames)} could each be the table. {_CURE}", Span(self.file))
        if not frames:
            held = "" if "" in objects else f", only {listed(list(objects))}"
            raise SpeccError(f"this holds no data frame{held}. {_CURE}", Span(self.file))
        return objects[frames[0]]

    def _variable(self, column: RObject) -> StoredColumn:
        about, classes = self._attributes(column), self._classes(column)
        if "integer64" in classes:  # their bits are stored as doubles
            numbers = np.asarray(column.value).view(np.int64).tolist()
            return StoredColumn([None if number == -(2**63) else str(number) for number in numbers])
        values = self._values(column)
        if "factor" in classes:
            levels = [None if level is None else tidy(str(level)) for level in self._values(about["levels"])]
            labels: dict[Value, str] = {level: str(level) for level in levels if level is not None}
            by_code: dict[Value, Value] = {None: None, **dict(enumerate(levels, 1))}
            return StoredColumn([by_code[code] for code in values], labels, "ordered" in classes)
        if "Date" in classes and column.info.type is not Kind.STR:
            days = np.array(values, float).astype("datetime64[D]").astype(str).tolist()
            return StoredColumn([None if day == "NaT" else day for day in days])
        return StoredColumn(self._without_declared_missing(values, about), self._value_labels(about))

    def _value_labels(self, about: dict[str, RObject]) -> dict[Value, str]:
        """As haven and foreign keep those of SPSS and Stata."""
        labels = about.get("labels") or about.get("value.labels")
        if not labels or labels.info.type not in _VECTORS or "names" not in self._attributes(labels):
            return {}
        pairs = zip(self._values(labels), self._values(self._attributes(labels)["names"]), strict=True)
        return dict(sorted((value, str(name)) for value, name in pairs if value is not None))

    def _without_declared_missing(self, values: list[Value], about: dict[str, RObject]) -> list[Value]:
        if "na_values" in about:
            codes = set(self._values(about["na_values"]))
            values = [None if value in codes else value for value in values]
        if "na_range" in about:
            low, high = about["na_range"].value
            values = [None if isinstance(value, float) and low <= value <= high else value for value in values]
        return values

    def _values(self, vector: RObject) -> list[Value]:
        if vector.info.type is Kind.STR:
            return [self._text(text) for text in vector.value]
        numbers = np.ma.filled(np.ma.asarray(vector.value, np.float64), np.nan).tolist()
        if vector.info.type is Kind.LGL:
            return [None if number != number else "TRUE" if number else "FALSE" for number in numbers]
        return [None if number != number else number for number in numbers]

    def _text(self, text: RObject) -> str | None:
        raw = text.value
        if raw is None:
            return None
        if raw.isascii():
            return str(raw.decode())
        stated = "utf-8" if text.info.gp & CharFlags.UTF8 else "cp1252" if text.info.gp & CharFlags.LATIN1 else None
        if stated := stated or self.encoding:
            return str(raw.decode(stated, errors="replace"))
        decoded = decode(raw, self.file)  # before R 3.5, a file did not say what its machine used
        self.is_unicode &= decoded.is_unicode
        return decoded.text

    def _classes(self, value: RObject) -> list[Value]:
        classes = self._attributes(value).get("class")
        return self._values(classes) if classes else []

    def _attributes(self, value: RObject) -> dict[str, RObject]:
        return dict(self._named(value.attributes))

    def _named(self, pairs: RObject | None) -> Iterator[tuple[str, RObject]]:
        """R's list of names and values is a chain. A name that has come before is a reference to its first use."""
        while pairs is not None and pairs.info.type is Kind.LIST:
            if pairs.tag is not None:
                yield self._text((pairs.tag.referenced_object or pairs.tag).value) or "", pairs.value[0]
            pairs = pairs.value[1]
