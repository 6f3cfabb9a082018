"""Results that are laid out like the user's tables, and their files."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import pandas as pd

from specc.arrays import Array
from specc.data import write_csv
from specc.errors import Span, SpeccError
from specc.files import PathLike, check_destination, replacing
from specc.ir import Dataset
from specc.ir.expr import Dims
from specc.reference import Named


class OutputTables:
    tables: dict[str, pd.DataFrame]

    @property
    def table(self) -> pd.DataFrame:
        """The first of `tables`, and usually the only one."""
        return next(iter(self.tables.values()))


def label_frame(dataset: Dataset, rows: Dims) -> pd.DataFrame:
    """The rows of a value that belongs to no table: one for each label, or a single one."""
    return pd.DataFrame({dim: dataset.texts(dim) for dim in rows}, index=None if rows else [0])


def wide_columns(dataset: Dataset, rows: Dims, value: Named, name: str, suffix: str = "") -> dict[str, Array]:
    """One column along `rows` for each cell of the other dimensions, such as `recalled_21_mean`."""
    across = tuple(dim for dim in value.dims if dim not in rows)
    headers = ["_".join((name, *labels)) + suffix for labels in product(*map(dataset.texts, across))]
    return dict(zip(headers, value.on((*across, *rows)).reshape(len(headers), -1), strict=True))


def write_tables(tables: dict[str, pd.DataFrame], output: PathLike, inputs: Sequence[Path]) -> dict[str, Path]:
    """The first table goes to `output`, and any other beside it, as `OUTPUT.TABLE.csv`."""
    first = check_destination(output, inputs)
    if first.suffix.lower() in (".nc", ".cog", ".xlsx", ".xls", ".parquet", ".pq", ".json", ".gz", ".zip"):
        raise SpeccError("would hold CSV text, so give it a name that ends in .csv.", Span(str(first)))
    files = {
        name: check_destination(first.with_stem(f"{first.stem}.{name}"), inputs) if at else first
        for at, name in enumerate(tables)
    }
    with ExitStack() as together:  # no file takes its place until all are complete
        for name, file in files.items():
            write_csv(tables[name], together.enter_context(replacing(file)))
    return files
