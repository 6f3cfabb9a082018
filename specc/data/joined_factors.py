"""A `joined(a, b)` column: a factor whose levels are the combinations of other factors that occur."""

import json
from collections.abc import Sequence

import numpy as np

from specc.arrays import Array
from specc.data.columns import ABSENT
from specc.ir import Column, Dataset, Model


def join_factors(model: Model, dataset: Dataset, column: Column, first: Sequence[str] = ()) -> tuple[list[str], Array]:
    """The levels, in the order of their parts after those in `first`, and each row's position among them."""
    parts = np.column_stack([dataset.columns[name] for name in column.parts]).astype(np.int64)
    known = [dataset.texts(str(model.columns[name].ref.type.dim)) for name in column.parts]
    given = (parts != ABSENT).all(axis=1)
    combinations, which = np.unique(parts[given], axis=0, return_inverse=True)
    found = [_label([labels[at] for labels, at in zip(known, row, strict=True)]) for row in combinations.tolist()]
    position = {label: at for at, label in enumerate(dict.fromkeys([*first, *found]))}
    positions = np.full(len(parts), ABSENT)
    positions[given] = np.array([position[label] for label in found], np.int64)[which.ravel()]
    return list(position), positions


def _label(parts: Sequence[str]) -> str:
    """Quotes keep `10:30` with `a` apart from `10` with `30:a`."""
    return ":".join(json.dumps(part, ensure_ascii=False) if {":", '"'} & set(part) else part for part in parts)
