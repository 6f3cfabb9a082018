"""Between Arrow's arrays and plain ones. Arrow's own conversions import pandas, for which a fit should not wait."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from specc.arrays import Array


def to_numpy(values: pa.Array | pa.ChunkedArray) -> Array:
    """Of numbers or flags without nulls."""
    if values.type == pa.bool_():
        return to_numpy(values.cast(pa.uint8())).view(bool)
    chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    none = np.empty(0, str(values.type))
    return np.concatenate([none, *(np.from_dlpack(chunk) for chunk in chunks if len(chunk))])


def to_arrow(values: Array) -> pa.Array:
    """Of numbers or flags."""
    if values.dtype == bool:
        return to_arrow(values.astype(np.uint8)).cast(pa.bool_())
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_texts(texts: Iterable[str]) -> pa.Array:
    encoded = list(map(str.encode, texts))
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(pa.string(), len(encoded), [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))])
