"""A maximal 2 x 2 on published data (Safavi, Husain & Vasishth 2016), from its formula to a Bayes factor."""

import numpy as np
import pandas as pd
import pytest

import specc

SPEC = """\
table trial from "persian_reading.csv" {
  subj: factor, item: factor, rt: real
  distance: factor("short", "long"), predability: factor("predictable", "unpredictable")
}
regression mu = distance * predability + (distance * predability | subj) + (distance * predability | item) {
  intercept ~ Normal(6, 1.5)
  b         ~ Normal(0, 0.1)
  sd        ~ HalfNormal(0.5)
  corr      ~ LKJ(2)
}
sigma ~ HalfNormal(1)
shift ~ Uniform(0, min(rt, trial))
observe rt ~ Shifted(LogNormal(mu, sigma), shift)
"""


@pytest.mark.slow
@pytest.mark.published
@pytest.mark.filterwarnings("error::specc.SpeccWarning")
def test_the_defaults_give_no_warning(published):
    rows = pd.read_csv(published / "persian_reading.csv")
    fit = specc.parse(SPEC).fit(data=rows, seed=4)
    # On the log scale, a slope's SD had about 500 effective draws in its tail.
    assert fit.summary().ess_tail.min() > 800

    cells = rows.groupby(["distance", "predability"]).rt.agg(["mean", "sem"])
    for row in fit.means(["distance", "predability"])["means"]:
        observed = cells.loc[tuple(row["at"].values())]
        assert row["mean"] == pytest.approx(observed["mean"], abs=2.5 * observed["sem"])

    # This slope's posterior is nearly Normal and holds 0, so its height there can be read off.
    name = "mu_b[distance(long-short):predability(unpredictable-predictable)]"
    mean, sd = fit.summary().loc[name, ["mean", "sd"]]
    (result,) = fit.evidence({name: 0}, seed=1)["results"]
    assert result["log_bayes_factor"] == pytest.approx(np.log(sd / 0.1) + (mean / sd) ** 2 / 2, abs=0.15)
