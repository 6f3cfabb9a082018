"""The files of one table, one below the other, with the columns that their paths give."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from specc.arrays import Array
from specc.data.conversions import to_arrow
from specc.data.sheet import Cells, FileLevels, Sheet, Wanted
from specc.data.spelling import MISSING, loose, quoted, same_spelling, tidy
from specc.errors import Span, SpeccError
from specc.ir import Rows, SetAside
from specc.words import path_text


@dataclass(frozen=True)
class StackedSheets:
    name: str
    sheets: list[Sheet]
    wanted: Wanted

    @cached_property
    def rows(self) -> Rows:
        starts = np.cumsum([0] + [len(sheet.lines) for sheet in self.sheets[:-1]])
        lines = np.concatenate([sheet.lines for sheet in self.sheets])
        files = tuple(sheet.span.file for sheet in self.sheets)
        formats = " and ".join(dict.fromkeys(sheet.format for sheet in self.sheets))
        return Rows(self.name, lines, 0, files, tuple(starts.tolist()), formats, self._set_aside())

    def _set_aside(self) -> tuple[SetAside, ...]:
        kinds: dict[str, SetAside] = {}
        for each in (each for sheet in self.sheets for each in sheet.set_aside):
            earlier = kinds.get(each.kind, each._replace(rows=0))
            kinds[each.kind] = earlier._replace(rows=earlier.rows + each.rows)
        return tuple(kinds.values())

    @cached_property
    def extra_headers(self) -> Array:
        """A flag for each row."""
        return np.concatenate(
            [
                np.zeros(len(each.lines), bool) if each.extra_headers is None else each.extra_headers
                for each in self.sheets
            ]
        )

    @property
    def comma_file(self) -> bool:
        return any(sheet.comma_file for sheet in self.sheets)

    @cached_property
    def guessed_files(self) -> frozenset[str]:
        """Those whose encoding had to be assumed."""
        return frozenset(sheet.span.file for sheet in self.sheets if not sheet.is_unicode)

    def refuse_faults(self, kept: Array, deciding: Iterable[str]) -> None:
        """`kept` has a flag for each row. `deciding` are the headers of the columns that chose them."""
        keys = {loose(header) for header in deciding if _from_path(self.sheets[0], header) is None}
        for sheet, start in zip(self.sheets, self.rows.starts, strict=True):
            used = kept[start : start + len(sheet.lines)] | (not keys <= sheet.sound)
            for line in sheet.lines[used].tolist() if sheet.faults else ():
                if line in sheet.faults:
                    raise SpeccError(sheet.faults[line], Span(sheet.span.file, line))

    def first_repeat(self, header: str, kept: Array) -> Span | None:
        """The place of a value that was logged once, but is in several of the kept rows."""
        for sheet, start in zip(self.sheets, self.rows.starts, strict=True):
            if (logged := sheet.logged_at.get(loose(header))) is not None:
                lines, counts = np.unique(logged[kept[start : start + len(logged)]], return_counts=True)
                if (counts > 1).any():
                    return Span(sheet.span.file, int(lines[np.argmax(counts > 1)]))
        return None

    def added_headers(self) -> list[str]:
        """The pattern's names, or else `file` and `folder` where they differ; and `result` if a file has several."""
        from_paths = list(self.sheets[0].names) or list(filter(self._tells_apart, ("file", "folder")))
        has_results = any(sheet.results is not None and sheet.results[-1] > 1 for sheet in self.sheets)
        return from_paths + ["result"] * (has_results and self._means_results("result"))

    def _means_results(self, header: str) -> bool:
        is_free = loose(header) == "result" and not self._some_have(header) and not _from_path(self.sheets[0], header)
        return is_free and all(sheet.results is not None for sheet in self.sheets)

    def _results(self) -> Cells:
        """JATOS writes a list for each participant, which may be all that tells them apart. They are numbered on."""
        parts, earlier = [], 0
        for numbers in (sheet.results for sheet in self.sheets if sheet.results is not None):
            parts.append(to_arrow((numbers + earlier).astype(np.float64)))
            earlier += int(numbers[-1])
        return pa.chunked_array(parts)

    def _tells_apart(self, header: str) -> bool:
        return len({_from_path(sheet, header) for sheet in self.sheets}) > 1

    def has(self, header: str) -> bool:
        """Whether the files' own columns give each row a cell."""
        return all(sheet.sparse or sheet.has(header) for sheet in self.sheets) and self._some_have(header)

    def _some_have(self, header: str) -> bool:
        return any(sheet.has(header) for sheet in self.sheets)

    def column(self, header: str) -> Cells:
        if self._means_results(header):
            return self._results()
        named = loose(header) == "file" and _from_path(self.sheets[0], header)
        if named and len(self.sheets) > 1 and not self._tells_apart(header):
            raise SpeccError(
                f"all these files are called {quoted(named)}, so the column 'file' would merge them. The column "
                "'folder' holds the name of each one's folder.",
                Span(self.name),
            )
        return _below_each_other([self._cells(sheet, header) for sheet in self.sheets])

    def levels(self, header: str) -> FileLevels | None:
        """Each file's numbers stand for its own labels."""
        own = [self._levels(sheet, header) for sheet in self.sheets]
        found = [each for each in own if each]
        if not found:
            return None
        parts = [
            each.cells if each else self._cells(sheet, header) for each, sheet in zip(own, self.sheets, strict=True)
        ]
        order = dict.fromkeys(label for each in found for label in each.order)
        is_ordered, renumbers = all(each.is_ordered for each in found), any(each.renumbers for each in found)
        return FileLevels(_below_each_other(parts), tuple(order), is_ordered, renumbers)

    def file_without_labels(self, header: str) -> str | None:
        """One that has bare numbers in a column that other files label."""
        bare = (sheet for sheet in self.sheets if sheet.has(header) and not self._levels(sheet, header))
        return next((sheet.span.file for sheet in bare if self._cells(sheet, header).type != pa.string()), None)

    def _levels(self, sheet: Sheet, header: str) -> FileLevels | None:
        if not (sheet.levels and sheet.has(header)) or _from_path(sheet, header) is not None:
            return None
        return sheet.levels.get(sheet.position(header, self.wanted.headers))

    def _cells(self, sheet: Sheet, header: str) -> Cells:
        others = self.wanted.headers
        if (name := _from_path(sheet, header)) is not None:
            _refuse_disagreement(sheet, header, name)
            return pa.chunked_array([pa.repeat(name, len(sheet.lines))])
        lacks = all(sheet.headers[at] != header and sheet.headers[at] in others for at in sheet.find(header))
        if lacks and (header in self.wanted.spare or (sheet.sparse and self._some_have(header))):
            return pa.chunked_array([pa.repeat("", len(sheet.lines))])
        return sheet.columns[sheet.position(header, others)]

    def path_doubts(self) -> Iterator[str]:
        yield from (sheet.doubt for sheet in self.sheets if sheet.doubt)
        folders = {Path(sheet.span.file).absolute().parent for sheet in self.sheets}
        shared = "folder" in self.wanted.keys and _from_path(self.sheets[0], "folder")
        if shared and len(folders) > 1 and not self._tells_apart("folder"):
            yield (
                f"{self.name}: each file's folder is called {quoted(shared)}, so the column 'folder' pools them all. "
                'Name the part of the path that differs, as in "sub-{subject}/func/*.tsv", and declare that column.'
            )


def _from_path(sheet: Sheet, header: str) -> str | None:
    """A pattern's name; or `file` or `folder`, unless the file has such a column of its own."""
    for name, text in sheet.names.items():
        if loose(name) == loose(header) and (name == header or header not in sheet.headers):
            return text
    if sheet.stem is None or loose(header) not in ("file", "folder") or sheet.has(header):
        return None
    return sheet.stem if loose(header) == "file" else path_text(Path(sheet.span.file).absolute().parent.name)


def _refuse_disagreement(sheet: Sheet, header: str, name: str) -> None:
    if header not in sheet.headers:
        return
    cells = sheet.columns[sheet.position(header)]
    if sheet.extra_headers is not None:
        cells = cells.filter(to_arrow(~sheet.extra_headers))
    for own in (tidy(str(cell)) for cell in cells.unique().to_pylist()):
        if own not in MISSING and same_spelling(own) != same_spelling(tidy(name)):
            raise SpeccError(
                f"the path gives {quoted(header)} as {quoted(name)}, but the file's own column has {quoted(own)}. "
                f"Put another name in the pattern's braces, or * to use the file's column.",
                Span(sheet.span.file),
            )


def _below_each_other(parts: list[Cells]) -> Cells:
    if len({part.type for part in parts}) > 1:
        parts = [part.cast(pa.string()) for part in parts]
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)
