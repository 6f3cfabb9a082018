"""A fit's draws as a table for other programs, laid out as R's posterior package reads it."""

from collections.abc import Iterable, Sequence
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd

from specc import limits
from specc.arrays import Array, unwrapped
from specc.data import write_csv
from specc.errors import Span, SpeccError
from specc.files import PathLike, check_destination, replacing
from specc.results.diagnostics.angles import cut_values
from specc.results.posterior import Posterior
from specc.results.quantities import find_quantities
from specc.results.summary import usual_quantities

_PARQUET = (".parquet", ".pq")


def draws_table(posterior: Posterior, var: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """A row for each draw, chain by chain, and a column for each row of the summary. Also returns warnings."""
    problem, (chains, length) = posterior.problem, posterior.shape
    quantities = find_quantities(problem, var) if var else usual_quantities(posterior)
    if (cells := prod(posterior.shape) * sum(len(each.cells) for each in quantities)) > limits.ARRAY_CELLS:
        raise SpeccError(
            f"these draws are {cells:,} numbers, over the limit of {limits.ARRAY_CELLS:,}. Choose fewer with --var."
        )
    columns: dict[str, Array] = {
        ".chain": np.repeat(np.arange(1, chains + 1), length),
        ".iteration": np.tile(np.arange(1, length + 1), chains),
        ".draw": np.arange(1, chains * length + 1),
    }
    warnings = list(cut_values(posterior, {each.name: each.expr for each in quantities if not each.is_angle}))
    for quantity in quantities:
        values = np.asarray(quantity.narrowed(problem).values(posterior.evaluate), float).reshape(chains * length, -1)
        columns |= zip(quantity.labels(problem), values.T, strict=True)
        if quantity.is_angle and (np.ptp(values - unwrapped(values), axis=0) > np.pi).any():
            warnings.append(
                f"'{quantity.name}' is an angle whose draws lie on both sides of the seam at ±π, so their plain mean "
                "and quantiles mean nothing. Use circular statistics, as 'specc summary' does."
            )
    return pd.DataFrame(columns), warnings


def check_draws_path(path: PathLike, inputs: Iterable[Path]) -> Path:
    if Path(path).suffix.lower() not in (".csv", *_PARQUET):
        raise SpeccError("a file of draws must end in .csv or .parquet.", Span(str(path)))
    return check_destination(path, inputs)


def write_draws(table: pd.DataFrame, target: Path) -> None:
    with replacing(target) as scratch:
        if target.suffix.lower() in _PARQUET:
            table.to_parquet(scratch, index=False)
        else:
            write_csv(table, scratch)
