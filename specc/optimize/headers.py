"""The estimates' names in a table. With `--by` they lack the level's own labels, so that all levels share columns."""

from collections.abc import Collection
from itertools import product

import numpy as np

from specc.ir.expr import base
from specc.optimize.elements import Elements
from specc.problem import Problem
from specc.results import each_correlation_once


def headers(elements: Elements, estimated: Collection[str], by: Collection[str]) -> dict[str, str]:
    """For each estimate, with each correlation once. The problem holds one level of each dimension in `by`."""
    problem, found = elements.problem, dict[str, str]()
    for quantity in elements.quantities:
        every, dims = quantity.labels(problem), [base(dim) for dim in quantity.dims]
        names = [name for name in each_correlation_once(problem, quantity).labels(problem) if name in estimated]
        # A factor whose labels the spec declares keeps them all, and its priors then give each one a value.
        cells = dict(zip(every, product(*map(problem.dataset.texts, dims)), strict=True))
        several = {dim for at, dim in enumerate(dims) if len({cells[name][at] for name in names}) > 1}
        short_labels = [_short_labels(problem, dim, set(by) - several) for dim in dims]
        short_cells = dict(zip(every, product(*short_labels), strict=True))
        short = [_header(quantity.name, short_cells[name]) for name in names]
        found |= dict(zip(names, short if len(set(short)) == len(names) else names, strict=True))
    return found


def _header(name: str, cell: tuple[str | None, ...]) -> str:
    kept = [label for label in cell if label is not None]
    return f"{name}[{','.join(kept)}]" if kept else name


def _short_labels(problem: Problem, dim: str, by: Collection[str]) -> list[str | None]:
    """None where the level says it all. For the subject `s1`, a joined label `s1:high` becomes `high`."""
    model, dataset = problem.model, problem.dataset
    labels: list[str | None] = list(dataset.texts(dim))
    parts = model.plain_parts(model.columns[dim]) if dim in model.columns and model.columns[dim].parts else []
    others = [part for part in parts if part.type.dim not in by]
    if dim in by or (parts and not others):
        return [None] * len(labels)
    if len(others) < len(parts):
        for position, row in zip(*np.unique(dataset.columns[dim], return_index=True), strict=True):
            if position >= 0:
                texts = (dataset.texts(str(part.type.dim))[dataset.columns[part.name][row]] for part in others)
                labels[position] = ":".join(texts)
    return labels
