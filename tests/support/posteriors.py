"""Fits whose draws are given, so that what follows from them is known exactly."""

import warnings

import numpy as np
import pandas as pd

import specc
from specc.frontend import parse_spec
from specc.problem import bind
from specc.results import Posterior, Run

RUN = Run("stan", "stanli", 0, 0, 0.8, True, {}, {}, [], {"compile": 0, "sample": 0, "total": 0})


def frames(**tables):
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}


def fit_with_draws(text, data, **values):
    """Each value has a leading axis of draws, which become two chains."""
    chains = {name: np.asarray(x, float).reshape(2, -1, *np.shape(x)[1:]) for name, x in values.items()}
    stats = {"diverging": np.zeros(next(iter(chains.values())).shape[:2], bool)}
    return specc.Fit(Posterior(bind(parse_spec(text), data), chains, stats, RUN))


def fit_at(text, data, draws=4000, **point):
    """A posterior that is sure of one point."""
    return fit_with_draws(text, data, **{name: np.broadcast_to(x, (draws, *np.shape(x))) for name, x in point.items()})


def warnings_of(call, *arguments, **options):
    """The result, and all that specc warned of as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(*arguments, **options)
    return result, "\n".join(str(each.message) for each in caught)
