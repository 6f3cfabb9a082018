"""A spec and its data, from text, in the reference interpreter."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from specc.data import load_dataset
from specc.frontend.analysis import analyse
from specc.reference import Reference, check_data, evaluate_data


def interpret(spec, folder=Path(), **tables):
    """Each table is CSV text or a dict of columns; messages then count its rows from 1."""
    model = analyse(spec, "m.cog", "m")
    sources = {
        name: pd.read_csv(io.StringIO(table), dtype=str) if isinstance(table, str) else pd.DataFrame(table)
        for name, table in tables.items()
    }
    dataset = load_dataset(model, folder, sources, {}, lambda partial, expr: evaluate_data(model, partial, expr))
    check_data(model, dataset)
    return Reference(model, dataset)


def point(**values):
    return {name: np.asarray(value, dtype=float)[None] for name, value in values.items()}


def logp(reference, **values):
    return reference.log_density(point(**values))[0]


def value_of(reference, name, **values):
    """A definition at one point, with its axes in declared order."""
    ref = reference.model.definitions[name].ref
    return reference.evaluate(ref, point(**values), reference.model.in_declared_order(ref.dims))[0]
