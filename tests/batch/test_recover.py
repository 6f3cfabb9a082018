import numpy as np
import pandas as pd
import pytest
from scipy import special

import specc
from specc.batch.refit import Refitter
from support.commands import command, command_json, refusal
from support.documented import ROOT
from support.studies import DATA, SD, SPEC, write_study

pytestmark = [
    pytest.mark.usefixtures("own_cache"),
    pytest.mark.filterwarnings("ignore::specc.SpeccWarning"),
]
QUICK = "--chains", 1, "--draws", 150, "--warmup", 100, "--jobs", 1, "--seed", 1
NOISY = "const noise = 1\n" + SPEC.replace("], 1)", "], noise)")


@pytest.mark.slow
def test_recovery_matches_the_conjugate_answer(tmp_path):
    result = command_json("recover", write_study(tmp_path), "-n", 150, *QUICK, "-o", tmp_path / "r.svg")
    assert result["ok"]
    assert list(result["parameters"]) == ["u[a]", "u[b]", "gap"]
    for name, sd in zip(("u[a]", "u[b]"), SD, strict=True):
        row = result["parameters"][name]
        assert row["rmse"] == pytest.approx(sd, rel=0.2)
        assert row["bias"] == pytest.approx(0, abs=0.25 * sd)
        assert row["correlation"] == pytest.approx(np.sqrt(1 - sd**2 / 4), abs=0.03)
        assert row["coverage"] == pytest.approx(0.95, abs=0.05)
    assert "#d55e00" not in (tmp_path / "r.svg").read_text("utf-8")


def test_noisier_data_than_the_spec_assumes_fail(tmp_path):
    arguments = "recover", write_study(tmp_path, NOISY), "-n", 40, "--simulate-set", "noise=4", *QUICK
    result = command_json(*arguments, code=1)
    assert {row["fault"] for row in result["parameters"].values()} == {"too narrow"}
    done = command(*arguments, "-o", tmp_path / "r.svg")
    assert done.code == 1
    assert "Calibration FAILS for u[a], u[b], gap" in done.out
    assert "#d55e00" in (tmp_path / "r.svg").read_text("utf-8")


def test_another_spec_can_make_the_data(tmp_path):
    other = write_study(tmp_path / "other", SPEC.replace("u[group], 1", "u[group] + 2, 1"))
    flat = write_study(tmp_path, SPEC.replace("Normal(0, spread)", "Flat()"))
    assert "proper prior" in refusal("recover", flat)
    rows = command_json("recover", flat, "--simulate-from", other, "-n", 30, *QUICK, code=1)["parameters"]
    assert [row["fault"] for row in rows.values()] == ["too high", "too high", None]
    assert rows["u[a]"]["bias"] == pytest.approx(2, abs=0.35)


def test_a_sampler_that_ignores_the_data_fails_on_the_likelihood_alone(tmp_path, monkeypatch):
    def prior(self, problem, rng):
        return {"u": rng.normal(0, 2, (200, 2))}, {"divergences": 0, "unmixed": False, "modes": False}

    monkeypatch.setattr(Refitter, "fit", prior)
    result = command_json("recover", write_study(tmp_path), "-n", 100, *QUICK, code=1)
    assert all(row["ok"] for row in result["parameters"].values())
    assert result["likelihood"]["fault"] == "too low"


def test_many_failed_replicates_are_no_pass(tmp_path):
    spec = write_study(tmp_path, "s ~ Normal(0.3, 1)\n" + SPEC.replace("], 1)", "], s)"))
    result = command_json("recover", spec, "-n", 12, *QUICK, code=1)
    assert result["replicates"] + len(result["failed"]) == 12
    assert any("does not pass" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("spec", "data", "words"),
    [
        (SPEC.replace("u[", "v["), DATA, None),
        (SPEC.replace("u[", "v[").replace("gap", "other"), DATA, "nothing to recover"),
        (SPEC.replace("< 100", "< 3"), DATA, "other rows"),
        (SPEC.replace("y: real", 'y: real = "z"'), DATA.replace(",y", ",z"), "same columns"),
    ],
)
def test_a_simulating_spec_that_does_not_match(tmp_path, spec, data, words):
    arguments = "recover", write_study(tmp_path), "--simulate-from", write_study(tmp_path / "other", spec, data)
    if words:
        assert words in refusal(*arguments)
    else:
        result = command_json(*arguments, "-n", 3, *QUICK)
        assert (list(result["parameters"]), result["likelihood"]) == (["gap"], None)
        assert any("no true value for u" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (("-n", 1), "-n must be"),
        (("-n", 10**7), "-n must be"),
        (("--jobs", 0), "--jobs"),
        (("-o", "figure.txt"), ".png"),
        (("--simulate-set", "spread=wide"), "--simulate-set spread"),
        (("--simulate-set", "spred=1"), "spread"),
    ],
)
def test_bad_options(tmp_path, more, words):
    assert words in refusal("recover", write_study(tmp_path), *more)


KINDS = {
    "learner": """dim arm = (0, 1)
        table t from "t.csv" { subject: factor, choice: factor of arm, reward: bool }
        rate ~ Beta(2, 2)
        gain ~ HalfNormal(4)
        recur t by subject { Q[arm] starts 0.5 then Q + (arm == choice) * rate * (reward - Q[choice]) }
        observe choice ~ Categorical(softmax(gain * Q, arm))
        observe reward ~ Bernoulli(if choice == 1 then 0.8 else 0.2)""",
    "latents": """table t from "t.csv" { subject: factor, correct: bool }
        gain ~ Beta(6, 2)
        guessing[subject] ~ Bernoulli(0.3)
        observe correct ~ Bernoulli(if guessing[subject] then 0.5 else gain)
        report guessers = sum(guessing, subject)""",
    "censoring": """table t from "t.csv" { rt: real }
        gain ~ Normal(0, 0.5)
        observe rt ~ LogNormal(gain, 0.5) censored [-inf, 1.2]""",
    "hierarchy": """table t from "t.csv" { subject: factor, x: real, y: real }
        dim k = 2
        gain ~ HalfNormal(1)
        R[k, k'] ~ LKJ(2)
        u[subject, k] ~ MvNormal(0, scale=gain, corr=R)
        observe y ~ Normal(sum(u[subject] * match(k, 1: 1, 2: x), k), 1)""",
    "lag": """table t from "t.csv" { y: real }
        gain ~ Uniform(-0.9, 0.9)
        observe y ~ Normal(gain * (if missing(lag(y, t)) then 0 else lag(y, t)), 1)""",
}


@pytest.mark.parametrize("count", [3, pytest.param(60, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", KINDS)
def test_designs_that_have_no_outcomes_yet(kind, count):
    design = pd.DataFrame({"subject": np.repeat(list("abcde"), 20), "x": np.linspace(-2, 2, 5).tolist() * 20})
    result = specc.parse(KINDS[kind]).recover(
        count, data={"t": design}, chains=1, draws=200, warmup=150, seed=1, jobs=1
    )
    assert (result["ok"], result["replicates"]) == (True, count)
    assert "R[1,1]" not in result["parameters"]
    assert count < 60 or result["parameters"]["gain"]["correlation"] > 0.75


def test_a_prior_that_needs_the_unmeasured_outcome(tmp_path):
    spec = SPEC.replace("Normal(0, spread)", "Normal(mean(y, trial), 1)")
    assert "'y', which is empty" in refusal("recover", write_study(tmp_path, spec, "group\na\nb\n"))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count", "draws"), [("every_each", 200, 250), ("tallying", 100, 250)])
def test_the_founding_models_are_calibrated(name, count, draws):
    result = specc.load(ROOT / "specs" / f"{name}.cog").recover(count, draws=draws, warmup=draws, seed=1, jobs=1)
    assert (result["ok"], result["replicates"]) == (True, count)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["pymc", "numpyro"])
def test_other_backends_see_each_new_data_set(backend, tmp_path):
    spec = write_study(tmp_path)
    rows = command_json("recover", spec, "-n", 3, "--set", "spread=30", "--backend", backend, *QUICK)["parameters"]
    assert rows["u[a]"]["rmse"] < 2


@pytest.mark.slow
@pytest.mark.parametrize("kappa", [4, 0.0001])
def test_an_angle_s_errors_are_measured_round_the_circle(monkeypatch, kappa):
    def exact(self, problem, rng):
        total = kappa * np.exp(1j * problem.dataset.columns["y"]).sum() - 0.5
        return {"mu": rng.vonmises(np.angle(total), abs(total), 400)}, {
            "divergences": 0,
            "unmixed": False,
            "modes": False,
        }

    monkeypatch.setattr(Refitter, "fit", exact)
    model = specc.parse(
        f'table t from "t.csv" {{ y: real }}\nmu ~ VonMises(pi, 0.5)\nobserve y ~ VonMises(mu, {kappa})'
    )
    result = model.recover(150, data={"t": pd.DataFrame({"y": np.zeros(5)})}, seed=1, jobs=1)
    row = result["parameters"]["mu"]
    assert result["ok"]
    if kappa < 1:
        assert abs(row["correlation"]) < 0.15
    else:
        assert row["rmse"] == pytest.approx((5 * kappa * special.i1(kappa) / special.i0(kappa)) ** -0.5, rel=0.2)
        assert row["bias"] == pytest.approx(0, abs=0.06)
        assert row["correlation"] > 0.9


def test_a_learner_that_is_fed_another_s_rewards_is_pointed_out():
    text = KINDS["learner"].rpartition("\n")[0]
    rows = pd.DataFrame({"subject": "a", "choice": [0, 1] * 5, "reward": [0, 1] * 5})
    result = specc.parse(text).recover(2, data={"t": rows}, chains=1, draws=50, warmup=50, seed=1, jobs=1)
    assert any("real learner's 'reward'" in warning for warning in result["warnings"])
