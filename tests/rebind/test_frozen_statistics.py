"""New rows and held-out rows meet the same fitted statistics, whose values pandas gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specc import SpeccError
from specc.rebind import new_rows, plan_holdout
from support.compiled import problem_of

TABLE = 'table t from "t.csv" { who: factor, x: real, y: real }\n'
STATISTICS = {
    "x - mean(x, t)": lambda fitted, rows: rows.x - fitted.x.mean(),
    "(x - mean(x, t)) / sd(x, t)": lambda fitted, rows: (rows.x - fitted.x.mean()) / fitted.x.std(),
    "x * size(t) / sum(x, t)": lambda fitted, rows: rows.x / fitted.x.mean(),
    "x / max(x - min(x, t), t)": lambda fitted, rows: rows.x / np.ptp(fitted.x),
    "x - mean(x, t, group=who)[who]": lambda fitted, rows: rows.x - rows.who.map(fitted.groupby("who").x.mean()),
}


def regression(predictor, rows, above=""):
    return problem_of(f"{TABLE}{above}z = {predictor}\nb ~ Normal(0, 1)\nobserve y ~ Normal(b * z, 1)", t=rows)


def predictor_in(problem):
    return problem.evaluate(problem.model.definitions["z"].ref)


def split(problem, train):
    return plan_holdout(problem, "t", np.arange(len(train)), ()).split(np.array(train))


@pytest.mark.parametrize("predictor", STATISTICS)
@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.integers(0, 1000))
def test_predict_and_crossval_freeze_alike(predictor, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"who": list("abc") * 4, "x": rng.lognormal(size=12), "y": rng.normal(size=12)})
    train = np.r_[[True] * 3, rng.permutation([True] * 4 + [False] * 5)]  # every group has a training row
    expected = STATISTICS[predictor](rows[train], rows[~train]).to_numpy()
    predicted = new_rows(regression(predictor, rows[train]), {"t": rows[~train]}, {}).problem
    _, held_out = split(regression(predictor, rows), train)
    assert predictor_in(predicted) == pytest.approx(expected)
    assert predictor_in(held_out.problem) == pytest.approx(expected)


ROWS = pd.DataFrame({"who": list("aabb"), "x": [1.0, 3, 10, 30], "y": [0.1, 0.2, 0.3, 0.4]})


def test_a_group_without_fitted_rows_takes_a_predictor_s_statistic_from_its_own():
    centred = "x - mean(x, t, group=who)[who]"
    predicted = new_rows(regression(centred, ROWS[:2]), {"t": ROWS[2:]}, {}).problem
    _, held_out = split(regression(centred, ROWS), [True, True, False, False])
    assert predictor_in(predicted).tolist() == predictor_in(held_out.problem).tolist() == [-10, 10]


def test_a_held_out_group_may_not_read_its_own_outcomes():
    with pytest.raises(SpeccError, match="give away the outcome 'y'"):
        split(regression("mean(y, t, group=who)[who]", ROWS), [True, True, False, False])


def test_a_constant_that_is_computed_from_rows_is_a_statistic_too():
    above = "const centre = mean(x, t)\n"
    predicted = new_rows(regression("x - centre", ROWS[:2], above), {"t": ROWS[2:]}, {}).problem
    _, held_out = split(regression("x - centre", ROWS, above), [True, True, False, False])
    assert predictor_in(predicted).tolist() == predictor_in(held_out.problem).tolist() == [8, 28]


def test_a_size_from_the_data_grows_for_new_rows_and_never_shrinks():
    fitted = regression("x", ROWS[1:3], "dim step = max(x, t)\n")
    sizes = [new_rows(fitted, {"t": rows}, {}).problem.dataset.size("step") for rows in (ROWS[:1], ROWS[3:])]
    assert sizes == [10, 30]
