"""A dataset back in its file's shape."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from specc.arrays import Array
from specc.data.columns import file_headers
from specc.data.spelling import defused
from specc.files import PathLike
from specc.ir import Column, Dataset, Model, Rows

if TYPE_CHECKING:
    from pandas import DataFrame


def table_frame(model: Model, dataset: Dataset, table: str) -> DataFrame:
    """The table's kept rows under the file's headers, with labels for factors and 0 or 1 for truth values."""
    import pandas as pd

    declared = model.tables[table]
    columns: dict[str, Any] = {} if declared.key is None else {declared.key: dataset.texts(table)}
    for column in declared.file_columns:
        parts = dataset.columns[column.ref.name].reshape(dataset.size(table), -1).T
        for header, values in zip(file_headers(column, dataset), parts, strict=True):
            columns.setdefault(header, _decoded(column, values, dataset))
    frame = pd.DataFrame(columns)
    frame.attrs["filtered"] = True  # so the labels that `where` drops are not missed when it is read back
    return frame


def row_origins(rows: Rows) -> dict[str, Array]:
    """The line of each row, and its file if there are several."""
    if len(rows.files) == 1:
        return {"line": rows.lines}
    return {"source": np.array(rows.short_names)[rows.file_of_row], "line": rows.lines}


def _decoded(column: Column, values: Array, dataset: Dataset) -> Any:
    import pandas as pd

    if column.ref.type.dim:
        return np.array([*dataset.texts(column.ref.type.dim), None], object)[values.astype(np.int64)]
    given = values[~np.isnan(values)]
    if column.ref.type.kind == "real" or not np.all((given == given.round()) & (abs(given) < 2**53)):
        return values
    return values.astype(np.int64) if len(given) == len(values) else pd.array(values, "Int64")


def write_csv(frame: DataFrame, path: PathLike | TextIO, missing: str = "NA") -> None:
    """Text that a spreadsheet would run gets an apostrophe, which specc drops on reading."""
    safe, texts = frame.copy(deep=False), list(map(str, frame.columns))
    for at, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in "biufmM":
            codes, distinct = column.factorize()
            texts += map(str, distinct)
            safe.isetitem(at, np.array([*(defused(str(value)) for value in distinct), None], object)[codes])
    headers = [defused(str(header)) for header in frame.columns]
    ending = "\r\n" if any("\r" in text for text in texts) else "\n"  # a cell is quoted only for what ends a line
    safe.to_csv(path, index=False, header=headers, na_rep=missing, lineterminator=ending, compression=None)
