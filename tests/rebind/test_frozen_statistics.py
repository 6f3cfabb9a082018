"""New rows and held-out rows meet the same fitted statistics, whose values pandas gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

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
    "softmax(x, t)": lambda fitted, rows: np.exp(rows.x) / np.exp(fitted.x).sum(),
    "mean(x[t'] < x, t')": lambda fitted, rows: rows.x.map(lambda x: (fitted.x < x).mean()),
    "mean(x[t'] < x, t', group=who[t'])[who]": lambda fitted, rows: pd.Series(
        [(fitted.x[fitted.who == who] < x).mean() for who, x in zip(rows.who, rows.x, strict=True)]
    ),
    "sum(softmax(x[t'] * x, t') * x[t'], t')": lambda fitted, rows: rows.x.map(
        lambda x: special.softmax(fitted.x * x) @ fitted.x
    ),
    "sum(x[t'] * (who[t'] == who), t')": lambda fitted, rows: rows.who.map(fitted.groupby("who").x.sum()),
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
    scored = predictor_in(held_out.problem)
    assert (scored[~train] if len(scored) == len(train) else scored) == pytest.approx(expected)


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


def predictors(text, rows, train, **point):
    """`z` in the rows that are not trained on, as `predict` and as `crossval` have it."""
    point, train = {name: np.array([value], float) for name, value in point.items()}, np.array(train)
    rebound = new_rows(problem_of(text, t=rows[train]), {"t": rows[~train]}, {})
    _, held_out = split(problem_of(text, t=rows), train)
    scored = held_out.problem.reference.evaluate(held_out.problem.model.definitions["z"].ref, point)[0]
    seen = {name: x[:, : rows[train].who.nunique()] if x.ndim > 1 else x for name, x in point.items()}
    new = rebound.points(seen, np.random.default_rng(0)) | point
    predicted = rebound.problem.reference.evaluate(rebound.problem.model.definitions["z"].ref, new)[0]
    return predicted, scored[~train] if len(scored) == len(train) else scored


MORE = pd.DataFrame({"who": list("aabbac"), "x": [1.0, 3, 10, 30, 5, 7], "y": 0.0})


@pytest.mark.parametrize(
    ("predictor", "expected"),
    [
        ("mean(b * x, t) + 0 * x", [22, 22]),
        ("sum(b * x, t) / size(t) + 0 * x", [22, 22]),
        ("x / max(b * x, t)", [5 / 60, 7 / 60]),
        ("mean(b * x, t, group=who)[who]", [4, 14]),
        ("u[who] - mean(u[who], t)", [-1, 8]),
        ("u[who] - sum(u, who) / size(who)", [-1, 8]),
        ("u[who] / sd(u, who)", [2**-0.5, 10 * 2**-0.5]),
        ("softmax(log(u), who)[who]", [1 / 4, 10 / 4]),
        ("max(u * x, who)", [15, 21]),
        ("mean(u * x, t)[who]", [11, 110]),
        ("x - mean(mean(x, t, group=who), who)", [-6, -4]),
        ("sum(u[who'] * (who' == who), who')", [1, 10]),
    ],
)
def test_statistics_of_parameters_and_of_levels_are_frozen_alike(predictor, expected):
    """The fit has the first four rows. The others are of a fitted subject and of a new one."""
    text = f"{TABLE}b ~ Normal(0, 1)\nu[who] ~ LogNormal(b, 1)\nz = {predictor}\nobserve y ~ Normal(z, 1)"
    for found in predictors(text, MORE, [True] * 4 + [False] * 2, b=2, u=[1, 3, 10]):
        assert found == pytest.approx(expected)


def test_a_split_keeps_the_divisor_of_a_row_s_number_and_no_other():
    text = f"{TABLE}const n = size(t)\nb ~ Normal(0, 1)\nz = index(t) / n + sum(x, t) / n\nobserve y ~ Normal(b * z, 1)"
    _, held_out = split(problem_of(text, t=ROWS), [True, True, False, False])
    assert predictor_in(held_out.problem) == pytest.approx(np.arange(1, 5) / 4 + 2)


def test_a_held_out_group_may_not_read_its_own_outcomes_through_a_parameter():
    text = f"{TABLE}b ~ Normal(0, 1)\nobserve y ~ Normal(mean(b * y, t, group=who)[who], 1)"
    holdout = plan_holdout(problem_of(text, t=ROWS), "t", np.array([0, 0, 1, 1]), ())
    with pytest.raises(SpeccError, match="give away the outcome 'y'"):
        holdout.split(np.array([True, True, False, False]))


def test_a_held_out_row_may_not_read_its_own_outcomes():
    text = 'dim k = ("x", "y")\ntable t from "t.csv" { w[k]: real }\nb ~ Normal(0, 1)\n'
    with pytest.raises(SpeccError, match="own outcome would leak"):
        split(problem_of(text + "observe w ~ Normal(b * mean(w, k), 1)", t=ROWS), [True, True, False, False])
