"""A first spec for a data file: each column's type, levels and missing cells."""

import os
import re
from collections import Counter
from pathlib import Path

import numpy as np

from specc.data.columns import ABSENT, FileColumn, read_columns
from specc.data.numbers import could_be_either, parse_numbers
from specc.data.sheet import cell_text
from specc.data.spelling import listed, loose, quoted, sorted_labels
from specc.errors import Span, SpeccError
from specc.files import expanded, replacing
from specc.ir import FreshNames
from specc.syntax import RESERVED, format_spec

_MOST_LEVELS = 12  # to be written out
_MOST_COLUMNS = 300  # keeps the spec far below its size limit
_GROUP_WORDS = {"id", "idx", "subj", "subjid", "subject", "participant", "item", "group", "cond", "condition"}
_ROWS = "row"


def starter_spec(data: str, folder: Path = Path()) -> str:
    """The text of a spec that will be kept in `folder`."""
    columns, partial = read_columns(data)
    path = expanded(data)
    path = path if path.is_absolute() else Path(os.path.relpath(path.parent.resolve(), folder.resolve())) / path.name
    if not str(path).isprintable():
        raise SpeccError("a spec cannot name this file. Rename it without control characters.", Span(data))
    uses = Counter(column.header for column in columns)
    usable = [c for c in columns if c.header and uses[c.header] == 1 and c.header.isprintable() and len(c.header) < 200]
    if not usable:
        raise SpeccError("no column has a header of its own", Span(data))
    declared = usable[:_MOST_COLUMNS]
    fresh = FreshNames((*RESERVED, _ROWS), key=loose)
    lines = [f"table {_ROWS} from {_string(path.as_posix())} {{"]
    lines += [_declaration(fresh(_identifier(column.header)), column) for column in declared]
    lines.append("}")
    if skipped := [header for header in uses if header and header not in {c.header for c in declared}]:
        lines.append(f"# Left out, for a repeated or unprintable header or for room: {listed(skipped)}")
    if partial:
        lines.append(f"# Left out, because some files lack them: {listed(partial)}")
    count = len(columns[0].rows.lines)
    opening = f"# {count:,} row{'s' * (count != 1)}. Check the types, and delete the columns that you do not need."
    closing = ["# Priors and a likelihood go here, such as:", "# mu ~ Normal(0, 10)", "# sigma ~ HalfNormal(10)"]
    closing.append("# observe outcome ~ Normal(mu, sigma)")
    return format_spec("\n".join([opening, *lines, "", *closing, ""]), data)


def write_starter(data: str, path: Path) -> None:
    if os.path.lexists(path):
        raise SpeccError("already exists, and is not overwritten. Choose another name.", Span(str(path)))
    text = starter_spec(data, path.parent)
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")


def _declaration(name: str, column: FileColumn) -> str:
    kind, missing, remark = _describe(name, column)
    header = "" if name == column.header else f" = {_string(column.header)}"
    remarks = [remark] * bool(remark) + [f"{missing:,} missing"] * bool(missing)
    return f"  {name}: {kind}{'?' * bool(missing)}{header}" + (f"  # {'; '.join(remarks)}" if remarks else "")


def _describe(name: str, column: FileColumn) -> tuple[str, int, str]:
    """The type, the number of missing cells, and a remark."""
    values, unreadable = parse_numbers(column.cells, column.comma_file)
    given = values[~np.isnan(values)]
    whole = bool(np.all((given == given.round()) & (abs(given) < 2**53)))
    groups = whole and len(given) > 0 and name.casefold().split("_")[-1] in _GROUP_WORDS
    truths = parse_numbers(column.cells, column.comma_file, truth=True) if unreadable.any() else None
    if truths is not None and not truths.unreadable.any() and np.isin(np.nan_to_num(truths.values), (0, 1)).all():
        return "bool", int(np.isnan(truths.values).sum()), ""
    if truths is None and not groups:
        kind = "real" if not (whole and len(given)) else "bool" if np.isin(given, (0, 1)).all() else "int"
        extent = f"{given.min():.6g} to {given.max():.6g}" if len(given) and kind != "bool" else ""
        return kind, len(values) - len(given), extent
    stray = cell_text(column.cells, int(np.argmax(unreadable)))
    numeric = truths is not None and (len(given) > unreadable.sum() or could_be_either(stray))
    kind, missing, remark = _factor(column)
    return kind, missing, f"{remark}; would be numbers but for cells like {quoted(stray)}" if numeric else remark


def _factor(column: FileColumn) -> tuple[str, int, str]:
    levels = sorted_labels(column.coded.present())
    missing = int((column.coded.positions(levels, exact=True) == ABSENT).sum())
    count = f"{len(levels):,} level{'s' * (len(levels) != 1)}"
    if len(set(map(loose, levels))) < len(levels):
        return "factor(exact=1)", missing, f"{count}, some of which differ only in letter case or spacing"
    if len(levels) <= _MOST_LEVELS and all(level.isprintable() and len(level) <= 30 for level in levels):
        return f"factor({', '.join(map(_string, levels))})", missing, count
    return "factor", missing, count


def _string(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _identifier(header: str) -> str:
    name = re.sub(r"\W+", "_", header).strip("_")[:60]
    if name.isidentifier():
        return name
    return f"column_{name}" if name and f"_{name}".isidentifier() else "column"
