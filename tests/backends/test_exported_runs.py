"""An exported run.py saves what ArviZ needs, and it is the posterior that specc itself finds."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.special import logsumexp

import specc
from specc_stan.cmdstan_install import find_cmdstan

# Its bound is data, its second outcome shares a latent, and one cell is missing.
SPEC = """
table trial from "d.csv" { subject: factor, rt: real?, correct: bool }
shift[subject] ~ Uniform(0, min(if missing(rt) then 9 else rt, trial, group=subject))
mu ~ Normal(0, 1)
share ~ Beta(2, 2)
guessing[subject] ~ Bernoulli(share)
observe rt ~ Shifted(LogNormal(mu, 0.5), shift[subject])
observe correct ~ Bernoulli(if guessing[subject] then 0.5 else 0.9)
"""


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    rt = np.append(np.repeat([0.2, 1.0, 2.0], 10)[1:] + rng.lognormal(-0.5, 0.5, 29), np.nan)
    return pd.DataFrame({"subject": np.repeat(["a", "b", "c"], 10), "rt": rt, "correct": rng.random(30) < 0.8})


@pytest.fixture(scope="module")
def fit(table):
    return specc.parse(SPEC).fit(data=table, seed=1)


def expected_log_likelihood(values):
    return logsumexp(values, axis=(0, 1)) - np.log(values.shape[0] * values.shape[1])


@pytest.mark.parametrize(
    ("backend", "flags"),
    [
        ("stan", []),
        pytest.param("stan", ["--cmdstan"], marks=pytest.mark.cmdstan),
        pytest.param("pymc", [], marks=pytest.mark.slow),
        pytest.param("pymc", ["--nutpie"], marks=pytest.mark.slow, id="nutpie"),
        pytest.param("numpyro", [], marks=pytest.mark.slow),
    ],
)
def test_the_saved_file(backend, flags, table, fit, tmp_path):
    specc.parse(SPEC).compile(backend, data=table, output=tmp_path)
    environment = dict(os.environ)
    if "--cmdstan" in flags:
        environment |= find_cmdstan().environment | {"CMDSTAN": str(find_cmdstan().path)}
    done = subprocess.run(
        [sys.executable, "run.py", *flags], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    printed = re.search(r"(?m)^\s*share\s+(\d*\.\d+)", done.stdout)
    assert float(printed[1]) == pytest.approx(fit.summary().loc["share", "mean"], abs=0.03)
    saved = xr.load_datatree(tmp_path / "posterior.nc", engine="h5netcdf")

    assert list(saved["posterior"]["shift"].coords["subject"].values) == ["a", "b", "c"]
    for theirs, ours in {"rt": "rt", "correct": "guessing"}.items():  # a saved fit names a shared latent instead
        scores = saved["log_likelihood"][theirs].values, fit.tree["log_likelihood"][ours].values
        assert expected_log_likelihood(scores[0]) == pytest.approx(expected_log_likelihood(scores[1]), abs=0.08)
    predicted = saved["posterior_predictive"]
    assert (predicted["rt"].shape, predicted["correct"].shape) == ((4, 1000, 29), (4, 1000, 30))
    # Each draw's predictions rest on that draw's own shifts, and not on new ones from the prior.
    assert (predicted["rt"].values > saved["posterior"]["shift"].values[..., np.arange(29) // 10]).all()
    assert np.median(predicted["rt"][..., -9:]) == pytest.approx(table.rt[20:].median(), abs=0.25)
    assert saved["observed_data"]["rt"].values == pytest.approx(table.rt.dropna())
