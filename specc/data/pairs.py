"""Paired comparisons from a table of objects, and each cue's validity: right / (right + wrong)."""

import math
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from specc import limits
from specc.arrays import Array
from specc.data.objects import PAIR_HEADERS, Objects, read_objects
from specc.data.readers.sources import Source
from specc.data.spelling import listed, quoted
from specc.data.writing import write_csv
from specc.errors import Span, SpeccError
from specc.files import check_destination, replacing
from specc.seeds import seed_or_new, stream

_REDRAWS = 1000


def make_pairs(
    source: Source,
    criterion: str,
    cues: str,
    folder: Path,
    median_split: bool = False,
    train_size: int | None = None,
    directions: str = "all",
    seed: int | None = None,
) -> dict[str, Any]:
    """Write cues.csv and pairs.csv, or train.csv and test.csv. `choice` is 1 where `a` has the larger criterion."""
    if directions not in ("all", "train") or (directions == "train" and train_size is None):
        raise SpeccError("--directions takes 'all', or 'train' together with --train-size.")
    seed = seed_or_new(seed)
    objects = read_objects(source, criterion, cues)
    a, b, ties = _oriented_pairs(objects, stream(seed, "orientation"))
    values = (objects.cues > np.median(objects.cues, axis=0)).astype(float) if median_split else objects.cues
    differences = values[a] - values[b]
    choice = objects.criterion[a] > objects.criterion[b]
    everything = np.ones(len(a), bool)
    parts = {"pairs.csv": everything}
    if train_size is not None:
        train = _training_pairs(differences, train_size, objects.cue_names, stream(seed, "split"))
        parts = {"train.csv": train, "test.csv": ~train}
    judged = parts["train.csv"] if directions == "train" else everything
    cue_table = _cue_table(objects.cue_names, differences[judged], choice[judged])

    names = np.array(objects.names, object)
    columns = dict(zip(PAIR_HEADERS, (names[a], names[b], choice.astype(int)), strict=True))
    columns |= {name: _compact(column) for name, column in zip(objects.cue_names, differences.T, strict=True)}
    pairs = pd.DataFrame(columns)
    tables = {"cues.csv": cue_table.round({"validity": 6})} | {name: pairs[rows] for name, rows in parts.items()}
    paths = [check_destination(folder / name, [Path(objects.file)]) for name in tables]
    with ExitStack() as written:  # no file takes its place until all are complete
        for path, table in zip(paths, tables.values(), strict=True):
            write_csv(table, written.enter_context(replacing(path)))
    by_cue = {key: dict(zip(objects.cue_names, cue_table[key].tolist(), strict=True)) for key in cue_table.columns[1:]}
    counts = {"objects": len(names), "pairs": len(a), "ties": ties}
    notes = _notes(objects, by_cue["validity"])
    return {**counts, **by_cue, "seed": seed, "files": list(map(str, paths)), "notes": notes}


def _oriented_pairs(objects: Objects, rng: np.random.Generator) -> tuple[Array, Array, int]:
    count = math.comb(len(objects.names), 2)
    most = min(limits.PAIRS, limits.ARRAY_CELLS // len(objects.cue_names))
    if count > most:
        raise SpeccError(
            f"{len(objects.names):,} objects make {count:,} pairs; the limit is {most:,}", Span(objects.file)
        )
    first, second = np.triu_indices(len(objects.names), 1)
    differ = objects.criterion[first] != objects.criterion[second]
    if not differ.any():
        raise SpeccError("there are no pairs, because no two objects differ on the criterion", Span(objects.file))
    first, second = first[differ], second[differ]
    swap = rng.random(len(first)) < 0.5
    return np.where(swap, second, first), np.where(swap, first, second), count - len(first)


def _training_pairs(differences: Array, size: int, names: list[str], rng: np.random.Generator) -> Array:
    """Redrawn until no cue is constant, other than those that are so over all pairs."""
    if not 1 <= size < len(differences):
        raise SpeccError(f"--train-size must be at least 1 and less than the number of pairs, {len(differences):,}.")
    varies = np.ptp(differences, axis=0) > 0
    failures = np.zeros(len(names), int)
    for _ in range(_REDRAWS):
        drawn = rng.choice(len(differences), size, replace=False)
        constant = varies & (np.ptp(differences[drawn], axis=0) == 0)
        if not constant.any():
            return np.isin(np.arange(len(differences)), drawn)
        failures += constant
    raise SpeccError(
        f"In each of {_REDRAWS:,} draws of {size} training pairs some cue was constant, most often"
        f" {quoted(names[failures.argmax()])}. Raise --train-size, or leave that cue out."
    )


def _cue_table(names: list[str], differences: Array, choice: Array) -> pd.DataFrame:
    """`rank` orders the cues by validity once each is turned its own way. Fractions keep equal validities equal."""
    right = ((differences != 0) & ((differences > 0) == choice[:, None])).sum(axis=0).tolist()
    decided = (differences != 0).sum(axis=0).tolist()
    validities = [Fraction(r, n) if n else None for r, n in zip(right, decided, strict=True)]
    strengths = [0 if v is None else max(v, 1 - v) for v in validities]
    order = sorted(range(len(names)), key=lambda at: -strengths[at])
    return pd.DataFrame(
        {
            "name": names,
            "validity": [math.nan if v is None else float(v) for v in validities],
            "direction": [-1 if v is not None and v < 0.5 else 1 for v in validities],
            "rank": np.argsort(order) + 1,
        }
    )


def _compact(values: Array) -> Array:
    return values.astype(np.int64) if np.all((values == values.round()) & (abs(values) < 2**53)) else values


def _notes(objects: Objects, validity: dict[str, float]) -> list[str]:
    renamed = [(old, new) for old, new in zip(objects.headers, objects.cue_names, strict=True) if old != new]
    notes = [f"The cue {quoted(old)} is written as {quoted(new)}, to keep the headers apart." for old, new in renamed]
    if even := [name for name, value in validity.items() if value == 0.5]:
        notes.append(f"Validity is exactly 0.5 for {listed(even)}. Such a cue is kept, with direction 1.")
    if silent := [name for name, value in validity.items() if math.isnan(value)]:
        notes.append(f"No pair differs on {listed(silent)}. Such a cue has no validity, direction 1 and the last rank.")
    return notes
