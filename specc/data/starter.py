"""A first spec for a data file: each column's type, levels and missing cells."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from specc.data.columns import ABSENT, FileColumn, in_order, parse_labels, read_columns
from specc.data.numbers import could_be_either, parse_numbers
from specc.data.sheet import NOT_UNICODE, cell_text
from specc.data.spelling import MISSING, listed, loose, quoted
from specc.errors import Span, SpeccError
from specc.files import expanded, replacing
from specc.ir import FreshNames
from specc.syntax import RESERVED, format_spec, spec_string
from specc.words import printable

_MOST_LEVELS = 12  # to be written out
_MOST_LABELLED, _LONGEST_LABEL = 30, 80  # the same, and their letters, where the file gives them an order
_MOST_COLUMNS = 300  # keeps the spec far below its size limit
_GROUP_WORDS = {"id", "idx", "subj", "subjid", "subject", "participant", "item", "group", "cond", "condition"}
ROWS = "row"
NEARLY_NUMBERS = "would be numbers but for cells like"
# Formats with rows that are no trials, and a `where` that might keep the trials.
_OTHER_ROWS = {
    "PCIbex": ("Each row is one event", "Parameter == 'Choice'"),
    "Ibex": ("Each controller has its rows", "Controller_name == 'Question'"),
    "jsPsych": ("Instructions and fixations are rows too", "task == 'response'"),
    "PsychoPy": ("Instructions and practice may be rows too", "not missing(key_rt)"),
    "Qualtrics": ("Previews and unfinished responses are rows too", "Finished"),
}


class Description(NamedTuple):
    kind: str  # the type, as a spec writes it
    missing: int
    remark: str
    levels: Sequence[str] = ()  # if they are listed


class StarterFile(NamedTuple):
    """A data file as a new spec would name it and its columns."""

    heading: str  # `table row from "…"`
    columns: dict[str, FileColumn]
    remarks: list[str]  # on the columns that are left out
    cautions: list[str]  # on how it is read
    where: str = ""  # `columns` have only the rows that pass it
    deciding: Mapping[str, Description] = {}  # the columns that it reads, as they are in all rows

    @property
    def other_rows(self) -> str:
        """A sentence or two, if the file may have rows that are no trials."""
        found = _OTHER_ROWS.get(next(iter(self.columns.values())).rows.format)
        if self.where or not found:
            return ""
        return f'{found[0]}. To keep only some, give init an option like --where "{found[1]}"'

    @property
    def advice(self) -> list[str]:
        return [*self.cautions, *[f"# {self.other_rows}"] * bool(self.other_rows)]


def read_starter_file(data: str, folder: Path) -> StarterFile:
    """For a spec that will be kept in `folder`."""
    columns, partial = read_columns(data)
    path = expanded(data)
    if not path.is_absolute():
        path = path.parent.resolve() / path.name
        with suppress(ValueError):  # on Windows, the two may be on different drives
            path = Path(os.path.relpath(path, folder.resolve()))
    if not str(path).isprintable():
        raise SpeccError("a spec cannot name this file. Rename it without control characters.", Span(data))
    uses = Counter(column.header for column in columns)
    usable = [c for c in columns if c.header and uses[c.header] == 1 and c.header.isprintable() and len(c.header) < 200]
    if not usable:
        raise SpeccError("no column has a header of its own", Span(data))
    fresh = FreshNames((*RESERVED, ROWS), key=loose)
    named = {fresh(_identifier(column.header)): column for column in usable}
    remarks = []
    declared = {column.header for column in usable[:_MOST_COLUMNS]}
    if skipped := [header for header in uses if header and header not in declared]:
        remarks.append(f"# Left out, for a repeated or unprintable header or for room: {listed(skipped)}")
    if partial:
        remarks.append(f"# Left out, because some files lack them: {listed(partial)}")
    return StarterFile(
        f"table {ROWS} from {spec_string(path.as_posix())}", named, remarks, list(_about_files(data, columns))
    )


def _about_files(data: str, columns: list[FileColumn]) -> Iterator[str]:
    if "E-Prime" in columns[0].rows.format:
        yield "# E-Prime gives a trial without a response the time 0."
    if "sub-*" in data and "{" not in data:
        yield "# Write sub-{subject} for sub-* in the pattern, and the column 'subject' says whose each row is."
    texts = (text for column in columns for text in (column.header, *column.coded.labels))
    if any(column.guessed_files for column in columns) and not all(text.isascii() for text in texts):
        yield f"# {NOT_UNICODE}. Check that no label is garbled."


def starter_spec(file: StarterFile) -> str:
    declared = [each for at, each in enumerate(file.columns.items()) if at < _MOST_COLUMNS or each[0] in file.deciding]
    lines = [
        f"{file.heading} {{",
        *(declaration(name, column, file.deciding.get(name) or describe(name, column)) for name, column in declared),
        f"}} where {file.where}" if file.where else "}",
    ]
    count = len(declared[0][1].rows.lines)
    opening = f"# {count:,} row{'s' * (count != 1)}. Check the types, and delete the columns that you do not need."
    closing = ["# Priors and a likelihood go here, such as:", "# mu ~ Normal(0, 10)", "# sigma ~ HalfNormal(10)"]
    closing.append("# observe outcome ~ Normal(mu, sigma)")
    return format_spec("\n".join([opening, *lines, *file.remarks, *file.advice, "", *closing, ""]), "the new spec")


def write_starter(path: Path, text_for: Callable[[Path], str]) -> None:
    """`text_for` is given the spec's folder."""
    if os.path.lexists(path):
        raise SpeccError("already exists, and is not overwritten. Choose another name.", Span(str(path)))
    text = text_for(path.parent)
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")


def declaration(name: str, column: FileColumn, description: Description) -> str:
    kind, missing, remark, _ = description
    header = "" if name == column.header else f" = {spec_string(column.header)}"
    remarks = [remark] * bool(remark) + [f"{missing:,} missing"] * bool(missing)
    return f"  {name}: {kind}{'?' * bool(missing)}{header}" + (f"  # {'; '.join(remarks)}" if remarks else "")


def describe(name: str, column: FileColumn) -> Description:
    if column.levels and (column.levels.renumbers or _is_fully_labelled(column)):
        found = as_factor(column, _MOST_LABELLED, _LONGEST_LABEL)
        return _as_scale(found, column.levels.order) if column.levels.is_ordered else found
    values, unreadable = parse_numbers(column.cells, column.comma_file)
    given = values[~np.isnan(values)]
    whole = bool(np.all((given == given.round()) & (abs(given) < 2**53)))
    groups = whole and len(given) > 0 and name.casefold().split("_")[-1] in _GROUP_WORDS
    truths = parse_numbers(column.cells, column.comma_file, truth=True) if unreadable.any() else None
    if truths is not None and not truths.unreadable.any() and np.isin(np.nan_to_num(truths.values), (0, 1)).all():
        return Description("bool", int(np.isnan(truths.values).sum()), "")
    if truths is None and not groups:
        kind = "real" if not (whole and len(given)) else "bool" if np.isin(given, (0, 1)).all() else "int"
        extent = f"{given.min():.6g} to {given.max():.6g}" if len(given) and kind != "bool" else ""
        return Description(kind, len(values) - len(given), extent)
    stray = cell_text(column.cells, int(np.argmax(unreadable)))
    numeric = truths is not None and (len(given) > unreadable.sum() or could_be_either(stray))
    found = as_factor(column)
    return found._replace(remark=f"{found.remark}; {NEARLY_NUMBERS} {quoted(stray)}") if numeric else found


def _as_scale(found: Description, order: Sequence[str]) -> Description:
    """A step in the middle that nobody chose is still a step."""
    used = [at for at, step in enumerate(order) if step in found.levels]
    if not used:
        return found
    steps = [
        step
        for step in order[used[0] : used[-1] + 1]
        if (step in found.levels or step not in MISSING) and printable(step) == step
    ]
    if len(steps) > _MOST_LABELLED or len(set(map(loose, steps))) < len(steps) or set(found.levels) - set(steps):
        return found
    return found._replace(kind=f"ordered({', '.join(map(spec_string, steps))})", levels=steps)


def _is_fully_labelled(column: FileColumn) -> bool:
    """A scale that has labels only at its ends is better taken as numbers."""
    codes = set(parse_labels(column.cells).present())
    return bool(codes) and (column.cells.type == "string" or not codes & set(column.coded.present()))


def as_factor(column: FileColumn, most_listed: int = _MOST_LEVELS, longest: int = 30) -> Description:
    levels = in_order([*column.coded.present(), *column.levels_like_missing], [column])
    missing = int((column.coded.positions(levels, exact=True) == ABSENT).sum())
    count = f"{len(levels):,} level{'s' * (len(levels) != 1)}"
    if len(set(map(loose, levels))) < len(levels):
        return Description("factor(exact=1)", missing, f"{count}, some of which differ only in letter case or spacing")
    if len(levels) <= most_listed and all(printable(level) == level and len(level) <= longest for level in levels):
        return Description(f"factor({', '.join(map(spec_string, levels))})", missing, count, levels)
    return Description("factor", missing, count)


def _identifier(header: str) -> str:
    name = re.sub(r"\W+", "_", header).strip("_")[:60]
    if name.isidentifier():
        return name
    return f"column_{name}" if name and f"_{name}".isidentifier() else "column"
