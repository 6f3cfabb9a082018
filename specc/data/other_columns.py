"""The columns of a data file that the spec does not declare, such as the onsets that a regressor for fMRI needs."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from specc.arrays import Array
from specc.data.columns import parse_labels
from specc.data.filtering import Evaluate
from specc.data.readers.sources import Source, read_source
from specc.data.sheet import Sheet
from specc.data.spelling import MISSING, loose
from specc.data.table import TableLoader
from specc.errors import Span, SpeccError
from specc.ir import Dataset, Model


def other_columns(
    model: Model, dataset: Dataset, table: str, source: Source, evaluate: Evaluate
) -> tuple[dict[str, Array], list[Path]]:
    """Their texts in the table's kept rows, and the files that were read. The declared columns must be the same."""
    again = Dataset(dict(dataset.labels), dict(dataset.columns), dict(dataset.constants))
    loader = TableLoader(model, model.tables[table], again, evaluate, {}, Path(), source, ())
    loader.load()
    for column in model.tables[table].columns:
        name = column.ref.name
        if not np.array_equal(again.columns[name], dataset.columns[name], equal_nan=True):
            raise SpeccError(f"these are not the rows that were fitted: '{name}' differs.", Span(loader.stack.name))

    whole = read_source(source, replace(loader.stack.wanted, everything=True), name=table)
    declared = whole.wanted.keys | {loose(column.header) for column in model.tables[table].columns}
    headers = dict.fromkeys(x for sheet in whole.sheets for x in sheet.headers if x and loose(x) not in declared)
    kept = np.searchsorted(whole.rows.places, again.rows[table].places)
    found = {x: np.concatenate([_texts(sheet, x, loader.comma_file) for sheet in whole.sheets])[kept] for x in headers}
    for name in (name for name in whole.sheets[0].names if loose(name) not in declared):
        found[name] = np.array(whole.column(name).to_pylist(), object)[kept]
    return found, [Path(file) for file in whole.rows.files]


def _texts(sheet: Sheet, header: str, comma_file: bool) -> Array:
    """One file of several may lack the column."""
    if header not in sheet.headers:
        return np.full(len(sheet.lines), None)
    at = sheet.headers.index(header)
    labels, codes = parse_labels(sheet.levels[at].cells if at in sheet.levels else sheet.columns[at], comma_file)
    return np.array([None if label in MISSING else label for label in labels], object)[codes]
