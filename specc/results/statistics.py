"""The columns of a summary, from draws shaped (chain, draw, cell)."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from specc.arrays import Array, chunks_of, circular_mean, quietly, unwrapped, varies
from specc.results.ess_and_rhat import ess_and_r_hat, quantiles, tail_ess

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = ("mean", "sd", "lower", "upper", "ess_bulk", "r_hat", "ess_tail")
FEWEST_DRAWS = 8  # in a chain, for ESS and R-hat
_BLOCK = 64_000  # numbers, few enough to stay in the processor's cache


@dataclass(frozen=True)
class Summary:
    """A fit's table. It is no DataFrame, so that a fit that is only printed need not wait for pandas."""

    names: list[str]
    rows: Array  # [name, column]
    left_out: list[str]  # the reports that are listed only on request
    warnings: list[str]  # about any doubtful row

    def column(self, name: str) -> Array:
        return self.rows[:, COLUMNS.index(name)]

    def records(self) -> dict[str, dict[str, float]]:
        rows = (dict(zip(COLUMNS, row, strict=True)) for row in self.rows.tolist())
        return dict(zip(self.names, rows, strict=True))

    def frame(self) -> "DataFrame":
        from pandas import DataFrame

        table = DataFrame(self.rows, index=self.names, columns=COLUMNS, copy=True)
        table.attrs["left_out"] = list(self.left_out)
        return table


@quietly
def describe_draws(draws: Array, interval: float, hdi: bool) -> Array:
    """One row of `COLUMNS` for each cell."""
    described = (_describe(block, interval, hdi) for block in _blocks(draws))
    return np.concatenate([np.empty((0, len(COLUMNS))), *described])


def describe_angles(draws: Array, interval: float, hdi: bool) -> Array:
    """The circular mean, and everything else from the draws as they lie around it."""
    pooled = draws.reshape(-1, draws.shape[2])
    rows = describe_draws(unwrapped(pooled).reshape(draws.shape), interval, hdi)
    rows[:, 0] = circular_mean(pooled)
    return rows


def describe_states(probabilities: Array, states: Array, interval: float, hdi: bool) -> Array:
    """The first four columns for discrete cells, from each one's probabilities of the `states`."""
    mean = probabilities @ states
    sd = np.sqrt(np.sum(probabilities * (states - mean[:, None]) ** 2, axis=1))
    if hdi:
        order = np.argsort(-probabilities, axis=1)
        ranked = np.take_along_axis(probabilities, order, axis=1)
        kept = np.where(ranked.cumsum(axis=1) - ranked < interval, states[order], np.nan)
        return np.column_stack([mean, sd, np.nanmin(kept, axis=1), np.nanmax(kept, axis=1)])
    below = probabilities.cumsum(axis=1)
    ends = [states[(below[:, :-1] < share).sum(axis=1)] for share in _tails(interval)]
    return np.column_stack([mean, sd, *ends])


@quietly
def ess_and_r_hat_by_cell(draws: Array) -> Array:
    """As [2, cell]. Draws that are constant, or too few, have neither."""
    return np.hstack([np.empty((2, 0)), *map(_ess_and_r_hat, _blocks(draws))])


def _blocks(draws: Array) -> Iterator[Array]:
    """A few cells at a time, as [cell, chain, draw]."""
    for chunk in chunks_of(draws.shape[2], prod(draws.shape[:2]), _BLOCK):
        yield np.ascontiguousarray(np.moveaxis(draws[..., chunk], 2, 0), float)


def _ess_and_r_hat(block: Array) -> Array:
    found = np.full((2, len(block)), np.nan)
    if block.shape[2] >= FEWEST_DRAWS and (moving := varies(block.reshape(len(block), -1).T)).any():
        found[:, moving] = ess_and_r_hat(block[moving])
    return found


def _tails(interval: float) -> tuple[float, float]:
    return (1 - interval) / 2, (1 + interval) / 2


def _hdi(pooled: Array, interval: float) -> Array:
    from arviz_stats.base import array_stats

    return array_stats.hdi(pooled, interval, axis=1).T


def _describe(block: Array, interval: float, hdi: bool) -> Array:
    pooled = block.reshape(len(block), -1)
    ends = _hdi(pooled, interval) if hdi else quantiles(pooled, _tails(interval))
    sd = pooled.std(axis=1, ddof=int(pooled.shape[1] > 1))
    ess, r_hat = np.where(np.isfinite(sd), _ess_and_r_hat(block), np.nan)
    tails = np.full(len(block), np.nan)
    if (known := ~np.isnan(ess)).any():
        tails[known] = tail_ess(block[known])
    return np.column_stack([pooled.mean(axis=1), sd, *ends, ess, r_hat, tails])
