"""The one rule for other rows, on random specs: the fit itself says what each fitted row must get."""

import re

import numpy as np
import pandas as pd
import pytest

from specc.frontend import parse_spec
from specc.problem import bind
from specc.rebind import new_rows, plan_holdout
from specc.reference import draw_prior
from support.random_specs import Generator, random_table, seeds

SEEDS = seeds(range(40))
IN_ORDER = re.compile(r"recur|lag\(|cumsum\(.*, row\)")


def case(seed):
    """A spec, rows to fit, and other rows: with other predictors, some of them of new subjects."""
    rows, others = random_table(seed, 12), random_table(seed + 10_000, 6)
    others = others.assign(x=3 * others.x + 2, who=["s1", "t1", "s3", "t2", "t1", "s2"])
    return Generator(seed).spec(), rows, others


def by_row(problem, point):
    """The log density of each outcome cell, with all latents at 1."""
    point = point | {n: np.ones((1, *problem.dataset.shape(p.ref.dims))) for n, p in problem.model.latents.items()}
    for observe in problem.model.observations.values():
        dims = tuple(sorted(observe.density.dims, key=lambda dim: dim != "row"))
        values = problem.reference.evaluate(observe.density, point, dims)[0]
        yield np.where(problem.reference.used(observe, dims), values, 0)


def some_point(problem, rng):
    point = draw_prior(problem.reference, 1, rng)
    return {name: point[name] for name in problem.model.parameters}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fitted_row_is_predicted_alike_among_any_others(seed):
    (text, rows, others), rng = case(seed), np.random.default_rng(seed)
    fitted = bind(parse_spec(text), {"row": rows})
    point = some_point(fitted, rng)
    # A sequence keeps its meaning only if it is left whole, with the other rows after it.
    kept = np.arange(len(rows)) if IN_ORDER.search(text) else rng.permutation(len(rows))[:4]
    rebound = new_rows(fitted, {"row": pd.concat([rows.iloc[kept], others])}, {})
    for new, old in zip(by_row(rebound.problem, rebound.points(point, rng)), by_row(fitted, point), strict=True):
        np.testing.assert_allclose(new[: len(kept)], old[kept], rtol=1e-9, atol=1e-9, err_msg=text)


def can_be_split(seed):
    """The outcome `f` is also a predictor, so a split may be refused as a leak."""
    text = Generator(seed).spec()
    return not IN_ORDER.search(text) and "observe f " not in text


@pytest.mark.parametrize("seed", list(filter(can_be_split, SEEDS)))
def test_a_split_predicts_its_held_out_rows_as_a_fit_of_its_training_rows_does(seed):
    (text, rows, others), rng = case(seed), np.random.default_rng(seed)
    fitted, whole = (bind(parse_spec(text), {"row": table}) for table in (rows, pd.concat([rows, others])))
    train = np.arange(len(rows) + len(others)) < len(rows)
    rebound = new_rows(fitted, {"row": others}, {})
    old = some_point(fitted, rng)
    new = rebound.points(old, rng)
    holdout = plan_holdout(whole, "row", np.arange(len(train)), ())
    training, held_out = holdout.split(train)
    point = {name: new[name] for name in old}
    for ours, theirs in zip(by_row(training, point), by_row(fitted, old), strict=True):
        np.testing.assert_allclose(ours[: len(rows)], theirs, rtol=1e-9, atol=1e-9, err_msg=text)
    scored = by_row(held_out.problem, point), by_row(rebound.problem, new), whole.model.observations.values()
    for ours, theirs, observe in zip(*scored, strict=True):
        if observe.dist.stage.name == "PARAMETER":
            assert ours.sum(axis=tuple(range(1, ours.ndim))) @ held_out.counts == pytest.approx(theirs.sum()), text
