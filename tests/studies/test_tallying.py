"""The tallying study's specs against figures that were computed without specc, and the script behind its page."""

import re
import runpy

import numpy as np
import pandas as pd
import pytest

import specc
from support.commands import command_json
from support.documented import ROOT

STUDY = ROOT / "studies" / "tallying"
pytestmark = [
    pytest.mark.usefixtures("own_cache"),
    pytest.mark.filterwarnings("ignore::specc.SpeccWarning"),
]


def model(name):
    return specc.load(ROOT / "specs" / f"{name}.cog")


def tables(published, environment, folder):
    file = published / "parpart" / f"{environment}.txt"
    command_json("pairs", file, "--criterion", 3, "--cues", "5..", "-o", folder, "--seed", 1)
    return {"cue": folder / "cues.csv", "pair": folder / "pairs.csv"}


@pytest.fixture
def expected(published):
    return pd.read_csv(published / "parpart_expected.csv", index_col="environment")


def test_a_strong_prior_turns_the_half_ridge_model_into_tallying():
    directions = pd.read_csv(ROOT / "data" / "mammal_pairs" / "cues.csv").direction.to_numpy()
    limit, gaps = directions * np.sqrt(2 / np.pi), []
    for eta in (1, 0.03, 0.0001):
        fit = model("half_ridge_linear").fit(constants={"eta": eta}, chains=2, draws=4000, seed=1)
        gaps.append(np.abs(fit.tree["posterior"]["weights"].values.mean(axis=(0, 1)) / eta - limit).max())
    assert gaps[0] > gaps[1] > 0.1
    assert gaps[2] < 0.03  # four Monte Carlo errors


@pytest.mark.slow
@pytest.mark.published
def test_the_heuristics_over_all_pairs(published, expected, tmp_path):
    for environment, row in expected.iterrows():
        data = tables(published, environment, tmp_path)
        for name, accuracy in (("directed_tallying", row.tallying), ("take_the_best", row.take_the_best)):
            fit = model(name).fit(data=data, chains=1, draws=4, warmup=20, seed=1)
            assert fit.predict(seed=1).accuracy == pytest.approx(accuracy, abs=5.1e-5), (environment, name)


@pytest.mark.slow
@pytest.mark.published
def test_tallying_matches_a_hand_written_stan_program(published, expected, tmp_path):
    found, errors = {}, {}
    for environment, row in expected.iterrows():
        repeats = 60 if environment == "mammal.world" else 4
        data = tables(published, environment, tmp_path)
        result = specc.crossval(
            model("tallying"), data=data, train_size=50, repeats=repeats, draws=250, warmup=200, seed=1, jobs=1
        )
        found[environment] = result["results"][0]["accuracy"]
        errors[environment] = row.half_ridge_se * np.sqrt(1 + row.splits / repeats)
        if environment == "mammal.world":
            medians = [split["medians"]["eta"] for split in result["splits"]]
    gaps, errors = pd.Series(found) - expected.half_ridge, pd.Series(errors)
    assert (gaps.abs() < 4 * errors).all(), gaps / errors
    assert abs(gaps.sum()) < 3 * np.linalg.norm(errors)
    # The share of 60 splits below each of the file's quantiles, to three standard errors.
    for value, share in zip(
        expected.loc["mammal.world", ["eta_q05", "eta_median", "eta_q95"]], (0.05, 0.5, 0.95), strict=True
    ):
        assert np.less(medians, value).mean() == pytest.approx(share, abs=3 * np.sqrt(share * (1 - share) / 60))


@pytest.mark.slow
@pytest.mark.published
def test_the_script_builds_the_page(published, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(STUDY)
    script = runpy.run_path(str(STUDY / "__main__.py"))
    measure = script["measure"]
    environments = [
        measure.Environment(published / f"parpart/{name}.txt", tmp_path) for name in ("mammal.world", "ozone")
    ]
    built = script["build"](environments, measure.Effort(2, 2, 2, 1), {"jobs": 1})
    page = built.pop("tallying-study.md").decode()
    assert re.search(r"\| ozone \| 11 \| 55 \| 3 \| \**0\.\d+", page)
    assert set(re.findall(r"figures/[\w.-]+", page)) == built.keys()
    assert all(content.startswith(b"\x89PNG") for content in built.values())
    shipped = (ROOT / "docs" / "tallying-study.md").read_text("utf-8")
    assert re.findall("^#.*", page, re.MULTILINE) == re.findall("^#.*", shipped, re.MULTILINE)
    assert not re.search(r"\bnan\b", page)
