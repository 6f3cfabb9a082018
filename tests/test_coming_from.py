"""docs/coming-from.md: its phrases parse, and its specc, Stan and PyMC programs are one model."""

import re

import numpy as np
import pandas as pd
import pytest
import stanli

import specc
from specc.syntax import parse_syntax
from support.documented import ROOT

PAGE = (ROOT / "docs" / "coming-from.md").read_text("utf-8")
CODE = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL))
TRIALS = pd.read_csv(ROOT / "data" / "reading_simulated.csv")
LAST_CELLS = re.findall(r"(?m) \| ([^|]*) \|$", PAGE.partition("## After the fit")[0])
PHRASES = [phrase for cell in LAST_CELLS for phrase in re.findall(r"`([^`]+)`", cell)]


def point(seed):
    rng = np.random.default_rng(seed)
    scalars = {"intercept": rng.normal(6), "slowdown": rng.normal(), "tau": rng.lognormal(), "sigma": rng.lognormal()}
    return scalars | {"u": rng.normal(size=24)}


def log_density(at):
    return specc.parse(CODE["cog"]).logp(at, data={"trial": TRIALS})


def test_the_spec_checks(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert specc.parse(CODE["cog"]).check()["warnings"] == []


def test_phrases_parse():
    assert len(PHRASES) > 20
    for phrase in PHRASES:
        is_statement = " ~ " in phrase or phrase.startswith(("report", "recur"))
        parse_syntax(phrase if is_statement else f"x = {phrase}", "coming-from.md")


def test_the_stan_program_differs_by_a_constant(tmp_path):
    (tmp_path / "model.stan").write_text(CODE["stan"], "utf-8")
    columns = {
        "subject": TRIALS.subject,
        "is_object": 1.0 * (TRIALS.clause == "object relative"),
        "rt": 1.0 * TRIALS.rt,
    }
    data = {"N": len(TRIALS), "J": 24} | {name: column.to_numpy() for name, column in columns.items()}
    stan = stanli.Model(stan_file=tmp_path / "model.stan", data=data)
    gaps = [
        stan.log_prob_grad(stan.unconstrain(at))[0] - np.log(at["tau"] * at["sigma"]) - log_density(at)
        for at in map(point, range(3))
    ]
    assert np.ptp(gaps) < 1e-7


@pytest.mark.slow
def test_the_pymc_model_has_the_same_density():
    import pymc as pm

    names, at = {"pd": pd, "pm": pm, "trials": TRIALS}, point(0)
    exec(CODE["python"], names)
    free = {
        f"{n}_log__" if n in ("tau", "sigma") else n: np.log(x) if n in ("tau", "sigma") else x for n, x in at.items()
    }
    got = names["model"].compile_logp(jacobian=False, mode="FAST_COMPILE")(free)
    assert got == pytest.approx(log_density(at), rel=1e-7)
