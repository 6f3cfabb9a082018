"""Results of Ibex and PCIbex. Comments name the columns of the rows below them, and name them anew when they change."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle

from specc.data.readers.records import NamedRows
from specc.data.sheet import Sheet, Wanted, tally
from specc.data.spelling import loose, quoted
from specc.errors import Span, SpeccError
from specc.ir import FreshNames

_MARK = re.compile(r"# (Columns below this comment are as|The lines below this comment are in groups|\.\.\.First 7)")
_RECEIVED = re.compile(r'^"?(?:\d{9}|\d{4}-\d\d-\d\dT)[^,;\t\n]*([,;\t])', re.MULTILINE)  # a row's first cell
_FILLING = " ,;\t"  # a spreadsheet fills each line up with separators
_COLUMN = re.compile(r"#\s+(?:(\d{1,4})\.|Col\. (\d{1,4}):) (.*?)\.?$")
_ESCAPES = {"%2C": ",", "%0A": "\n", "%0D": "\r", "%22": '"', "%25": "%"}
_ESCAPE = re.compile("|".join(_ESCAPES))
_FIRST_SEVEN = (  # one style of comment leaves them out
    *("Time results were received", "MD5 hash of participant's IP address", "Controller name"),
    *("Item number", "Element number", "Type", "Group"),
)


def looks_like_ibex(text: str) -> bool:
    """Not if somebody has given the file a header of its own."""
    marked = False
    for line in re.split(r"[\r\n]+", text[:100_000]):
        if line.strip(_FILLING) and not line.lstrip('"').startswith("#"):
            return marked and bool(_RECEIVED.match(line))
        marked = marked or bool(_MARK.match(line.lstrip('"')))
    return marked


def read_ibex(text: str, file: str, wanted: Wanted) -> Sheet:
    firsts = [header.removesuffix("_1") for header in wanted.headers]
    records, names = NamedRows(file, replace(wanted, headers=(*wanted.headers, *firsts))), _Names()
    comments, faults, sound = [], {}, []
    first_row = _RECEIVED.search(text[:100_000].replace("\r", "\n"))
    separator = first_row[1] if first_row else ","
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = line.rstrip("\n")
        if line.lstrip('"').startswith("#"):
            names.read_comment(line.strip(_FILLING + '"'))
            comments.append(number)
        elif line.strip(_FILLING):
            headers = names.of_next_row()
            if not headers:
                raise SpeccError("no comment above this row names all its columns.", Span(file, number))
            cells = _cells(line, separator, len(headers))
            if len(cells) != len(headers):
                faults[number] = _misfit(len(cells), len(headers))
                sound = headers[: headers.index("Value") if "Value" in headers else len(_FIRST_SEVEN)]
            row = dict(zip(headers, cells, strict=False))
            if row.get("EventTime") == "Never":  # as for a scale on which nothing was chosen
                row["EventTime"] = ""
            records.add(number, row)
    sheet = records.sheet("PCIbex" if "PennElementType" in records.columns else "Ibex")
    sheet = replace(sheet, headers=[_first_of_two(header, names.repeated, sheet, wanted) for header in sheet.headers])
    set_aside = tally({"comment": comments}, file)
    return replace(sheet, set_aside=set_aside, faults=faults, sound=frozenset(map(loose, sound)))


def _first_of_two(header: str, repeated: set[str], sheet: Sheet, wanted: Wanted) -> str:
    """An experiment may log a column under a name that Ibex uses too. They are then `Label_1` and `Label_2`."""
    is_wanted = loose(header) in wanted.keys
    if header in repeated and is_wanted:
        raise SpeccError(f"two columns are called {quoted(header)}. Name '{header}_1' or '{header}_2'.", sheet.span)
    is_asked_so = loose(f"{header}_1") in wanted.keys and not is_wanted  # the other files may have two
    return f"{header}_1" if (header in repeated or is_asked_so) and not sheet.has(f"{header}_1") else header


class _Names:
    """The columns' names by number. Some controllers write several kinds of row in turn."""

    def __init__(self) -> None:
        self.kinds: list[dict[int, str]] = [{}]
        self.last = 0
        self.repeated: set[str] = set()
        self.turns: Iterator[list[str]] | None = None

    def read_comment(self, line: str) -> None:
        if line.startswith("# The lines below this comment"):
            self.kinds = []
        elif re.match(r"# Line \d+:", line):
            self.kinds.append({})
        elif line.startswith("# Columns below this comment"):
            self.kinds = [{}]
        elif line.startswith("# ...First 7..."):
            names = [*_FIRST_SEVEN, *(name.partition("] ")[2] for name in line.split(" -- ") if "] " in name)]
            self.kinds, self.last = [dict(enumerate(names, 1))], len(names)
        elif (column := _COLUMN.match(line)) and self.kinds:
            self.last = int(column[1] or column[2])
            self.kinds[-1][self.last] = column[3]
        else:
            return
        self.turns = None

    def of_next_row(self) -> list[str]:
        self.turns = self.turns or cycle(map(self._headers, self.kinds or [{}]))
        return next(self.turns)

    def _headers(self, kind: dict[int, str]) -> list[str]:
        """PCIbex lists only the columns that change, and its last is always `Comments`."""
        ends = [at for at, name in kind.items() if name == "Comments" and at >= self.last]
        width = min(ends) if ends and len(self.kinds) == 1 else len(kind)
        if any(at not in kind for at in range(1, width + 1)):
            return []
        names = [kind[at] for at in range(1, width + 1)]
        self.repeated |= {name for name, uses in Counter(names).items() if uses > 1}
        return list(map(FreshNames(()), names))


def _cells(line: str, separator: str, width: int) -> list[str]:
    cells = line.split(separator)
    if '"' in line:  # Ibex quotes nothing, so a quote may be part of a sentence. A spreadsheet does quote.
        with suppress(csv.Error):
            unquoted = next(csv.reader([line], delimiter=separator, strict=True))
            cells = unquoted if len(unquoted) >= width else cells
    if not "".join(cells[width:]).strip():
        cells = cells[:width]
    return [_ESCAPE.sub(lambda found: _ESCAPES[found[0]], cell) for cell in cells] if "%" in line else cells


def _misfit(count: int, width: int) -> str:
    cure = "Write %2C for a comma inside a value" if count > width else "Complete the row"
    drop = "or drop it with a `where` on its first columns alone, such as the controller or Parameter"
    return f"this row has {count} cells, but the comments above it name {width}. {cure}, {drop}."
