"""DataFrames and Parquet files. Lines are row numbers, from 1."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from specc import limits
from specc.data.sheet import Cells, Sheet, Wanted
from specc.data.spelling import tidy
from specc.errors import Span, SpeccError


def read_frame(frame: pd.DataFrame, name: str, wanted: Wanted, format: str = "DataFrame") -> Sheet:
    """A named index counts as a column."""
    named = [level for level, title in enumerate(frame.index.names) if title is not None and title not in frame]
    series = [frame.index.get_level_values(level).to_series() for level in named]
    series += [column for _, column in frame.items()]
    headers = [tidy(str(column.name)) for column in series]
    columns = {at: _cells(series[at]) for at in wanted.positions(headers)}
    return Sheet(headers, columns, np.arange(1, len(frame) + 1), Span(name), format)


def read_parquet(content: bytes, file: str, wanted: Wanted) -> Sheet:
    try:
        stored = parquet.ParquetFile(io.BytesIO(content))
        if stored.metadata.num_rows * max(1, stored.metadata.num_columns) > 4 * limits.ARRAY_CELLS:
            raise SpeccError(f"the table has more than {4 * limits.ARRAY_CELLS:,} cells, the limit", Span(file))
        frame = stored.read().to_pandas(integer_object_nulls=True)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as problem:
        raise SpeccError(f"this cannot be read as Parquet ({problem})", Span(file)) from None
    return read_frame(frame, file, wanted, "Parquet")


def _cells(column: pd.Series) -> Cells:
    if pd.api.types.is_float_dtype(column.dtype):
        values = column.to_numpy(np.float64, na_value=np.nan)
        if getattr(column.dtype, "itemsize", 8) == 4:  # 0.1 as it is shown, not 0.10000000149
            values = pa.array(values.astype(np.float32)).cast(pa.string()).cast(pa.float64())
        return pa.chunked_array([values])
    if column.dtype == object:  # may hold lists, and 1 beside True
        column = column.map(str, na_action="ignore")
    codes, distinct = column.factorize()
    texts = [text.encode(errors="replace") for text in distinct.astype(str)]
    return pa.chunked_array([pa.array([*texts, b""], pa.string()).take(codes % (len(texts) + 1))])
