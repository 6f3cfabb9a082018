"""Functions that an exported `prepare.py` reads its CSV files with. Each comes after those it calls.

They follow the rules of `specc.data` for a tidy file, and refuse what would take more than that to read.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd


def read_table(file: str, keep_empty_rows: bool = False) -> pd.DataFrame:
    """A CSV file in this folder as text, with its rows numbered as in a spreadsheet."""
    path = Path(__file__).parent / file
    try:
        table = pd.read_csv(path, header=None, dtype=str, na_filter=False, skip_blank_lines=False)
    except (OSError, ValueError) as problem:
        raise SystemExit(f"{file} cannot be read as CSV in UTF-8: {problem}") from None
    table = table.apply(lambda cells: cells.str.normalize("NFC").str.strip())
    # An apostrophe keeps a spreadsheet from running a label, and 1.0 is the label 1.
    table = table.replace({r"^'(?=['\s]*[=+\-@＝＋－＠])": "", r"^([+-]?\d+)\.0*$": r"\1"}, regex=True)
    table.index += 1
    table = table[1:].set_axis(list(table.loc[1]), axis="columns")
    table = table[(table != "").any(axis="columns") | keep_empty_rows]
    if table.empty:
        raise SystemExit(f"{file} has no rows below the header.")
    table.attrs["file"] = file
    return table


def cells_below(table: pd.DataFrame, header: str) -> pd.Series:
    if list(table.columns).count(header) != 1:
        raise SystemExit(f"{table.attrs['file']} needs one column headed {header!r}.")
    return table[header]


def refuse(table: pd.DataFrame, header: str, wrong: pd.Series, why: str) -> None:
    if wrong.any():
        row = wrong.idxmax()
        place = f"{table.attrs['file']}, row {row}, column {header!r}"
        raise SystemExit(f"{place}: {table[header][row]!r} {why}.")


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch("|NA|N/A|n/a|#N/A|<NA>|NaN|nan|null|NULL")


def read_keys(table: pd.DataFrame, header: str) -> list[str]:
    """The labels that name the rows."""
    cells = cells_below(table, header)
    refuse(table, header, is_missing(cells), "is a missing value")
    refuse(table, header, cells.duplicated(), "already names an earlier row")
    return list(cells)


def read_levels(table: pd.DataFrame, *headers: str, exact: bool = False) -> list[str]:
    """The labels that occur, in alphabetical order, or by value if all are numbers."""
    found: dict[str, str] = {}
    for header in headers:
        cells = cells_below(table, header)
        for label in cells[~is_missing(cells)].unique():
            first = found.setdefault(label if exact else " ".join(label.casefold().split()), label)
            if first != label:
                refuse(table, header, cells == label, f"is also spelled {first!r}")
    labels = sorted(found.values())
    numbers = pd.to_numeric(labels, errors="coerce")
    return sorted(labels, key=float) if np.isfinite(numbers).all() else labels


def in_order(labels: list[str], order: list[str]) -> list[str]:
    """In the order that the original file gave its levels; any others follow."""
    places = {label: at for at, label in enumerate(order)}
    return sorted(labels, key=lambda label: places.get(label, len(places)))


def read_factor(table: pd.DataFrame, header: str, labels: list[str], optional: bool = False) -> np.ndarray:
    """Each cell's position among the labels, counted from 0; -1 if it is missing."""
    cells = cells_below(table, header)
    known, missing = cells.isin(labels), is_missing(cells)
    refuse(table, header, ~known & ~missing, f"is none of the labels {labels!r:.200}")
    if not optional:
        refuse(table, header, ~known, "is a missing value")
    return pd.Index(labels).get_indexer(cells)


def join_factors(*parts: tuple[np.ndarray, list[str]]) -> tuple[list[str], np.ndarray]:
    """The combinations that occur, labelled `a:b`, and each row's position among them; -1 if a part is missing."""
    rows = list(zip(*(positions.tolist() for positions, _ in parts), strict=True))
    found = {row: at for at, row in enumerate(sorted({row for row in rows if min(row) >= 0}))}
    joined = []
    for row in found:
        texts = (labels[at] for (_, labels), at in zip(parts, row, strict=True))
        joined.append(":".join(json.dumps(x, ensure_ascii=False) if {":", '"'} & set(x) else x for x in texts))
    return joined, np.array([found.get(row, -1) for row in rows])


def read_numbers(
    table: pd.DataFrame,
    header: str,
    kind: type = float,
    within: tuple[float, float] = (-np.inf, np.inf),
    optional: bool = False,
) -> np.ndarray:
    """A column of `float`, `int` or `bool`, as floats; NaN where a cell is missing."""
    cells = cells_below(table, header)
    missing = is_missing(cells)
    if not optional:
        refuse(table, header, missing, "is a missing value")
    if kind is bool:
        cells, within = cells.str.lower().replace({"false": "0", "true": "1"}), (0, 1)
    unreadable = pd.to_numeric(cells, errors="coerce").isna() & ~missing
    refuse(table, header, unreadable, "is not a number")
    values = cells.mask(missing).astype(float)
    if kind is not float:
        refuse(table, header, (values % 1 != 0) & ~missing, "is not a whole number")
    low, high = within
    outside = (values < low) | (values > high)
    refuse(table, header, outside, f"is outside [{low:g}, {high:g}]")
    return values.to_numpy()


def require_labels(dim: str, labels: list[str], named: list[str], only: bool = False) -> None:
    """The model names these labels; with `only`, it has no case for any other."""
    if lacking := [label for label in named if label not in labels]:
        raise SystemExit(f"The model needs {lacking} in {dim!r}, but no row has that.")
    if only and (extra := [label for label in labels if label not in named]):
        raise SystemExit(f"The data have {extra} in {dim!r}, which the model lacks.")


def checked_size(dim: str, size: float) -> int:
    if not (size >= 1 and size % 1 == 0):
        raise SystemExit(f"These data give {dim!r} the impossible size {size:g}.")
    return int(size)


def checksum(data: dict) -> str:
    """A computed constant's last digits depend on the machine, and do not count."""
    constants = {name: f"{value:.12g}" for name, value in data["constants"].items()}
    text = json.dumps(data | {"constants": constants}, sort_keys=True, default=np.ndarray.tolist)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
