"""A regression goes through fitting, prediction and the exports like any other model."""

import numpy as np
import pandas as pd
import pytest

import specc
from support.formulas import STUDY, design, regression, simulated_study

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("formula", ["f * g + n", "treatment(f) + center(n)", "sum_coded(f) + log(n)", "f / g"])
def test_a_fit_has_the_exact_posterior(formula):
    columns = design(formula)
    X = np.column_stack([np.ones(len(STUDY)), *columns.values()])
    covariance = np.linalg.inv(X.T @ X / 0.7**2 + np.diag([5.0**-2] + [2.0**-2] * len(columns)))
    means, sds = covariance @ X.T @ STUDY.y / 0.7**2, np.sqrt(np.diag(covariance))
    found = specc.parse(regression(formula)).fit(data=STUDY, seed=1).summary()
    assert list(found.index) == ["mu_intercept", *(f"mu_b[{label}]" for label in columns)]
    assert (found["mean"] - means).to_numpy() / sds == pytest.approx(0, abs=0.15)
    assert found["sd"].to_numpy() == pytest.approx(sds, rel=0.1)


def test_a_smooth_follows_a_curve_and_is_straight_beyond_it():
    x = np.linspace(0, 6, 200)
    data = pd.DataFrame({"x": x, "y": np.sin(x) + np.random.default_rng(1).normal(0, 0.2, 200)})
    text = regression("smooth(x)", table='table t from "d.csv" { x: real, y: real }\n')
    fit = specc.parse(text.replace("0.7", "0.2")).fit(data=data, seed=1)
    with pytest.warns(specc.SpeccWarning, match="extrapolated"):
        curve = np.array([row["mean"] for row in fit.means("x=1,2,3,4,5,5.9999,6,8,20")["means"]])
    assert curve[:5] == pytest.approx(np.sin([1, 2, 3, 4, 5]), abs=0.13) and fit.diagnostics == []
    slopes = np.diff(curve[5:]) / [0.0001, 2, 12]
    assert slopes == pytest.approx(slopes[0], rel=1e-3)


@pytest.mark.filterwarnings("ignore::specc.SpeccWarning")
def test_new_rows_keep_the_fitted_statistics():
    model = specc.parse(regression("smooth(n, by=g) + scale(m) + I(center(m) ^ 2) + g"))
    fit = model.fit(data=STUDY, seed=1, draws=100, chains=1)
    some = STUDY.nsmallest(8, "n").index
    among_all, alone = (fit.predict(rows, seed=1).table.y_expected for rows in (STUDY, STUDY.loc[some]))
    assert alone.to_numpy() == pytest.approx(among_all[some].to_numpy())


@pytest.mark.parametrize(
    ("formula", "outcome", "rewrites"),
    [
        ("f * g + n + (1 | subject)", "y ~ Normal(mu, 0.7)", {"Gram matrix", "shift means"}),
        ("f * g + (g | subject)", "flag ~ Bernoulli(logistic(mu))", {"collapse rows", "non-centre"}),
    ],
)
def test_the_optimiser_sees_through_it(formula, outcome, rewrites):
    data = simulated_study(rows=800)
    model = specc.parse(regression(formula).replace("y ~ Normal(mu, 0.7)", outcome))
    notes = model.explain(data=data.assign(y=data.y + data.subject))["passes"]
    assert rewrites <= {note["rewrite"] for note in notes if note["fired"]}


@pytest.mark.parametrize("backend", ["stan", "native"])
def test_the_backends_agree(backend):
    formula = "smooth(n, k=4) + monotonic(rating) + g + (g | subject) + (flag | item) + (1 | subject:item)"
    text = regression(formula).replace("steps ~", "b[g] ~ Gamma(2, 2), steps ~")
    assert specc.parse(text).verify(backend, data=simulated_study(rows=30), seed=1)["ok"]
