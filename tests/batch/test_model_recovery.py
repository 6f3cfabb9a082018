"""Several models at once: `recover A B`, and `compare --by`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import specc
from specc.batch.refit import Refitter
from specc.batch.rivals import confusion
from specc.errors import CheckFailed
from support.commands import command, command_json, refusal

pytestmark = [pytest.mark.usefixtures("rivals", "own_cache"), pytest.mark.filterwarnings("ignore::specc.SpeccWarning")]
slow = pytest.mark.slow
QUICK = "--chains", 1, "--draws", 100, "--warmup", 100, "--jobs", 1, "--seed", 1, "--backend", "stan"
TABLE = 'table t from "d.csv" { subject: factor, x: real, y: real }\nb[subject] ~ Normal(2, 0.5)\n'
X = np.tile(np.linspace(-2, 2, 10), 2)
Y = np.r_[2 * X[:10], 2 * X[10:] ** 2] + np.random.default_rng(1).normal(size=20)
BOTH = "line.cog", "curve.cog"


@pytest.fixture
def rivals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"subject": np.repeat(["p", "q"], 10), "x": X, "y": Y}).to_csv("d.csv", index=False)
    for name, shape in {"line": "x", "curve": "x ^ 2"}.items():
        (tmp_path / f"{name}.cog").write_text(TABLE + f"observe y ~ Normal(b[subject] * {shape}, 1)")


def exact_elpd(x, y):
    """Of one subject, whose slope has a Normal prior."""
    precision = 4 + (x**2).sum() - x**2
    mean = (8 + (x * y).sum() - x * y) / precision
    return stats.norm.logpdf(y, mean * x, np.sqrt(1 + x**2 / precision)).sum()


@slow
def test_each_subjects_best_model(tmp_path):
    for spec in BOTH:
        specc.load(spec).fit(seed=1, output=spec.replace(".cog", ".nc"))
    result = command_json("compare", "line.nc", "curve.nc", "--by", "subject", "-o", "by.svg")
    levels = result["levels"]
    assert levels["p"]["line.nc"] == pytest.approx(exact_elpd(X[:10], Y[:10]), abs=0.2)
    assert levels["q"]["curve.nc"] == pytest.approx(exact_elpd(X[10:] ** 2, Y[10:]), abs=0.2)
    for model in result["models"]:
        assert sum(level[model["file"]] for level in levels.values()) == pytest.approx(model["elpd"])
    assert [(best["file"], best["clear"]) for best in result["best"].values()] == [
        ("line.nc", True),
        ("curve.nc", True),
    ]
    assert "best for 1" in (tmp_path / "by.svg").read_text("utf-8")
    assert "line.nc predicts best for 1 of 2" in command("compare", "line.nc", "curve.nc", "--by", "subject").out
    assert "--by needs a column" in refusal("compare", "line.nc", "curve.nc", "--by", "block")
    assert "spans more than one 'x'" in refusal("compare", "line.nc", "curve.nc", "--by", "x", "--unit", "subject")
    assert "-o needs --by" in refusal("compare", "line.nc", "curve.nc", "-o", "by.svg")
    assert "order of the specs" in refusal("recover", *BOTH, "--at", "curve.nc", "--at", "line.nc")


@slow
@pytest.mark.parametrize("flags", [(), ("--bayes-factor",)])
def test_each_model_wins_its_own_data(flags):
    result = command_json("recover", "./line.cog", "curve.cog", "-n", 3, *QUICK, *flags)
    assert result["confusion"] == result["inversion"]
    assert result["confusion"]["./line.cog"]["./line.cog"] == result["confusion"]["curve.cog"]["curve.cog"] == 1


@slow
def test_scores_are_those_of_the_simulated_data_and_a_new_rival_adds_only_its_fits(tmp_path, monkeypatch):
    seen, fit = [], Refitter.fit
    monkeypatch.setattr(Refitter, "fit", lambda own, problem, rng: seen.append(problem) or fit(own, problem, rng))
    (tmp_path / "point.json").write_text(json.dumps({"b": [2, 2]}))
    flags = "-n", 2, *QUICK, "--draws", 500, "--at", "point.json"
    first = command_json("recover", *BOTH, *flags)
    own, rival = (problem.dataset.columns["y"] for problem in seen[:4:2])
    assert np.array_equal(own, rival) and first["at"]["line.cog"]["held"] == {"b": [2, 2]}
    expected = exact_elpd(X[:10], own[:10]) + exact_elpd(X[10:], own[10:])
    assert first["scores"]["line.cog"]["line.cog"][0] == pytest.approx(expected, abs=0.5)
    (tmp_path / "twin.cog").write_text((tmp_path / "line.cog").read_text("utf-8"))
    second = command_json("recover", *BOTH, "twin.cog", *flags)
    assert second["resumed"] >= 8 and second["confusion"]["line.cog"] == {
        "line.cog": 0.5,
        "curve.cog": 0,
        "twin.cog": 0.5,
    }


def test_wins_doubts_and_failures_are_counted(monkeypatch):
    def run(pairing, seed, index):
        """The line wins all of its own data sets and the first of the curve's."""
        if (pairing.maker, pairing.fitted, index) == ("curve.cog", "line.cog", 4):
            raise CheckFailed("no luck")
        winner = "line.cog" if index == 0 else pairing.maker
        trouble = {"divergences": 0, "unmixed": index == 1 and pairing.maker == "line.cog", "modes": False}
        return {"score": float(pairing.fitted == winner), "unreliable": pairing.fitted != winner, "scale": 1} | trouble

    monkeypatch.setattr(confusion._Pairing, "run", run)
    result = command_json("recover", *BOTH, "-n", 5, *QUICK, code=1)
    assert result["confusion"]["curve.cog"] == {"line.cog": 0.25, "curve.cog": 0.75}
    assert result["inversion"]["line.cog"] == {"line.cog": 0.8, "curve.cog": 0.2}
    assert result["intervals"]["curve.cog"]["line.cog"] == pytest.approx(stats.beta.interval(0.95, 1.5, 3.5))
    assert [list(result[key].values()) for key in ("replicates", "doubtful")] == [[5, 4], [1, 0]]
    assert list(result["failed"]) == ["line.cog on data set 5 of curve.cog"]


@slow
def test_the_text_and_the_figure(tmp_path):
    done = command("recover", *BOTH, "-n", 2, *QUICK, "--size", "subject=3", "-o", "matrix.svg")
    assert done.code == 0 and "100% [33%, 100%]" in done.out and "shares are rough" in done.err
    assert "P(simulated | winner)" in (tmp_path / "matrix.svg").read_text("utf-8")


REFUSALS = {
    "other outcomes": ("observe x ~ Normal(b[subject], 1)", [], "must be the same columns"),
    "two criteria": ("observe y ~ Normal(b[subject], 1)", ["--bayes-factor", "--unit", "t"], "not both"),
    "a flat prior": ("c ~ Flat()\nobserve y ~ Normal(b[subject] + c, 1)", [], "Flat has no draws"),
    "a condition": ("observe y ~ Normal(b[subject], 1)", ["--expr", "b > 0"], "take one spec"),
    "sizes": ("observe y ~ Normal(b[subject], 1)", ["--size", "subject=2,4"], "one --size at a time"),
    "points": ("observe y ~ Normal(b[subject], 1)", ["--at", "a", "--at", "b", "--at", "c"], "once for each of the 2"),
    "the same spec": ("observe y ~ Normal(b[subject], 1)", ["line.cog"], "two of the models are called"),
}


@slow
@pytest.mark.parametrize("case", REFUSALS)
def test_refusals(tmp_path, case):
    text, flags, words = REFUSALS[case]
    (tmp_path / "other.cog").write_text(TABLE + text)
    assert words in refusal("recover", "line.cog", "other.cog", *flags)


@slow
def test_a_probability_is_not_ranked_against_a_density(tmp_path):
    pd.DataFrame({"y": [0, 1.5, 2] * 10}).to_csv("d.csv", index=False)
    start = 'table t from "d.csv" { y: real }\nm ~ Normal(0, 1)\nobserve y ~ '
    (tmp_path / "a.cog").write_text(start + "Hurdle(0.3, LogNormal(m, 1))")
    (tmp_path / "b.cog").write_text(start + "Normal(m, 1)")
    assert "cannot be ranked against each other" in refusal("recover", "a.cog", "b.cog")


def test_one_spec_has_no_winner():
    assert "Name its rivals too" in refusal("recover", "line.cog", "--bayes-factor")
