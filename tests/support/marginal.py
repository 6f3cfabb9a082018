"""Marginal means of fits whose draws are given, to set against the same computed by hand."""

import numpy as np
import pytest

from specc.means import marginal_means


def means_of(fit, *by, of=None, pairs=(), typical=(), new=(), seed=1):
    """The result, with its warnings as one text. Made-up draws need no diagnosis, so this goes round `Fit.means`."""
    means, warnings = marginal_means(fit._posterior, by, of, pairs, typical, new, 0.95, seed)
    return means.result() | {"warnings": "\n".join(warnings)}


def assert_estimates(records, draws, mean=1e-9, sd=1e-9):
    """`draws` has one axis of draws, and then the records in their order."""
    draws = np.reshape(draws, (len(draws), -1))
    assert [each["mean"] for each in records] == pytest.approx(draws.mean(0), rel=mean, abs=1e-12)
    assert [each["sd"] for each in records] == pytest.approx(draws.std(0, ddof=1), rel=sd, abs=1e-12)


def around(rng, centre, sd, *shape, draws=40):
    return centre + sd * rng.standard_normal((draws, *shape))
