"""Simulation-based calibration of whole native fits, through `recover`. `SPECC_NUTS_REPLICATES=1000` is a long run."""

import os

import pandas as pd
import pytest

import specc

REPLICATES = int(os.environ.get("SPECC_NUTS_REPLICATES", "30"))

# It is sampled as written. With a much longer neck, no sampler with one step size gets to its end.
FUNNEL = """
table unit from "made_up.csv" key id { y: real }
log_variance ~ Normal(0, 1.5)
x[unit] ~ Normal(0, exp(log_variance / 2)) centered
observe y ~ Normal(x, 1)
"""
SIGNAL_DETECTION = """
table person from "made_up.csv" key id { hits: int, false_alarms: int }
mean_d ~ Normal(1, 0.5)
sd_d ~ HalfNormal(0.5)
d[person] ~ Normal(mean_d, sd_d)
mean_c ~ Normal(0, 0.5)
sd_c ~ HalfNormal(0.5)
c[person] ~ Normal(mean_c, sd_c)
observe hits ~ Binomial(20, Phi(d / 2 - c))
observe false_alarms ~ Binomial(20, Phi(-d / 2 - c))
"""
CORRELATED_SLOPES = """
table trial from "made_up.csv" { subject: factor, x: real, y: real }
dim coef = ("intercept", "slope")
X = match(coef, "intercept": 1, "slope": x)
beta[coef] ~ Normal(0, 1)
sigma ~ LogNormal(0, 0.3)
spread[coef] ~ HalfNormal(0.5)
R[coef, coef'] ~ LKJ(2)
u[subject, coef] ~ MvNormal(0, scale=spread, corr=R)
observe y ~ Normal(sum((beta + u[subject]) * X, coef), sigma)
"""
STUDIES = {  # the outcomes are placeholders, which `recover` replaces
    "funnel": (FUNNEL, {"id": range(9), "y": 0.0}),
    "signal detection": (SIGNAL_DETECTION, {"id": range(8), "hits": 10, "false_alarms": 10}),
    "correlated slopes": (CORRELATED_SLOPES, {"subject": list("abcdef") * 5, "x": [-1, 0, 1, 2, 3] * 6, "y": 0.0}),
}


def recovered(folder, study, backend="native"):
    spec, columns = STUDIES[study]
    (folder / "study.cog").write_text(spec, encoding="utf-8")
    pd.DataFrame(columns).to_csv(folder / "made_up.csv", index=False)
    return specc.load(folder / "study.cog").recover(REPLICATES, backend=backend, target_accept=0.9, seed=1, jobs=1)


@pytest.mark.slow
@pytest.mark.usefixtures("own_cache")
@pytest.mark.filterwarnings("ignore::specc.SpeccWarning")
@pytest.mark.parametrize("study", STUDIES)
def test_true_values_fall_evenly_within_their_posteriors(tmp_path, study):
    result = recovered(tmp_path, study)
    assert (result["backend"], result["replicates"]) == ("native", REPLICATES)
    assert {name: row["fault"] for name, row in result["parameters"].items() if not row["ok"]} == {}
    assert result["likelihood"]["ok"]
