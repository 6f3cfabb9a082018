import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import specc
from specc import limits
from specc.compiler import compile_model
from specc.errors import CheckFailed, SpeccWarning
from specc.frontend import load_spec
from specc.inference import Executable, sample
from specc.plugins import Sampling, find_backend
from specc.problem import bind
from support.planted import Edited
from support.studies import MEAN, SD, write_study

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def fitted(study):
    return specc.load(study).fit(seed=1)


def test_the_posterior_is_the_conjugate_one(fitted):
    table = fitted.summary()
    assert list(table.index) == ["u[a]", "u[b]", "gap"]
    assert list(table.columns) == ["mean", "sd", "lower", "upper", "ess_bulk", "r_hat", "ess_tail"]
    exact = stats.norm([*MEAN, MEAN[1] - MEAN[0]], [*SD, np.hypot(*SD)])
    np.testing.assert_allclose(table["mean"], exact.mean(), atol=0.06)
    np.testing.assert_allclose(table["sd"], exact.std(), rtol=0.06)
    np.testing.assert_allclose(table["upper"], exact.ppf(0.975), atol=0.15)
    assert fitted.diagnostics == []
    assert fitted.seconds["total"] >= fitted.seconds["compile"] + fitted.seconds["sample"]


def test_the_table_is_arviz_s(fitted):
    import arviz_stats

    theirs = arviz_stats.summary(fitted.tree, var_names=["u"], ci_prob=0.8, ci_kind="eti", round_to="none")
    ours = fitted.summary(interval=0.8).loc[["u[a]", "u[b]"]]
    np.testing.assert_allclose(
        ours[["mean", "lower", "upper", "ess_bulk", "r_hat"]],
        theirs[["mean", "eti80_lb", "eti80_ub", "ess_bulk", "r_hat"]],
    )
    tails = arviz_stats.ess(fitted.tree, var_names=["u"], method="tail", prob=0.95)  # Vehtari et al.'s, and Stan's
    np.testing.assert_allclose(ours["ess_tail"], tails["u"])


def test_the_highest_density_interval_of_an_exponential_starts_at_0():
    row = specc.parse("x ~ Exponential(1)").fit(seed=1).summary(interval=0.5, hdi=True).loc["x"]
    assert row["lower"] < 0.01
    assert row["upper"] == pytest.approx(np.log(2), abs=0.08)


def test_expressions_and_values_by_row_come_on_request(fitted):
    table = fitted.summary(["gap > 2", "fitted", "2 * spread"])
    assert table.loc["gap > 2", "mean"] == (fitted.tree.posterior["gap"] > 2).mean()
    assert table.loc["fitted[2]", "mean"] == pytest.approx(table.loc["u[b]", "mean"])
    assert table.loc["2 * spread", ["mean", "sd"]].tolist() == [4, 0]
    with pytest.raises(specc.SpeccError, match="Did you mean 'gap'"):
        fitted.summary("gapp > 0")


def test_large_values_are_computed_in_chunks_and_not_stored(fitted, study, monkeypatch):
    expected = fitted.summary("fitted")
    monkeypatch.setattr(limits, "STORED_CELLS", 9000)
    again = specc.load(study).fit(seed=1)
    pd.testing.assert_frame_equal(again.summary("fitted"), expected)
    assert set(again.tree.posterior.data_vars) == {"u", "gap"}
    assert "log_likelihood" not in again.tree


def test_any_integer_seed_repeats_and_a_drawn_one_is_kept(study):
    def draws(seed):
        fit = specc.load(study).fit(seed=seed, chains=2, draws=20, warmup=20)
        return fit.seed, fit.summary()["mean"].tolist()

    runs = [draws(seed) for seed in (None, 3, -3, 10**30)]
    assert [draws(seed) for seed, _ in runs] == runs
    assert len({tuple(means) for _, means in runs}) == 4


def test_latents_have_their_posterior_probabilities():
    model = specc.parse("""
        dim kind = ("low", "high")
        m ~ Normal(0, 1)
        z ~ Bernoulli(0.3)
        share[kind] = match(kind, "low": 0.25, "high": 0.75)
        c ~ Categorical(share)
        n ~ Binomial(4, 0.5)
        table row from "d.csv" { y: real }
        observe y ~ Normal(m + 2 * z, 1)
    """)
    table = model.fit(data={"row": pd.DataFrame({"y": [2.0]})}, seed=1).summary(["z == 1", "n == 2"])
    evidence = [integrate.quad(lambda m, z=z: stats.norm.pdf([m, 2 - m - 2 * z]).prod(), -9, 9)[0] for z in (0, 1)]
    probability = 0.3 * evidence[1] / np.dot([0.7, 0.3], evidence)
    np.testing.assert_allclose(table.loc[["z", "z == 1"], "mean"], probability, atol=0.04)
    np.testing.assert_allclose(table.loc[["c[low]", "c[high]"], "mean"], [0.25, 0.75])
    np.testing.assert_allclose(table.loc["n", ["mean", "sd", "lower", "upper"]], [2, 1, 0, 4])
    assert table.loc["n == 2", "mean"] == pytest.approx(6 / 16, abs=0.03)


def test_bad_sampling_is_explained():
    funnel = specc.parse("dim k = 8\nv ~ Normal(0, 3)\nx[k] ~ Normal(0, exp(v)) centered")
    with pytest.warns(SpeccWarning, match="diverged"):
        advice = " ".join(funnel.fit(seed=1, draws=200, warmup=100, target_accept=0.4).diagnostics)
    assert all(word in advice for word in ("--target-accept 0.95", "R-hat", "ESS"))


def test_a_wrong_engine_gives_no_result(study, monkeypatch):
    monkeypatch.setattr(
        "specc.inference.engines.find_backend", lambda name: Edited(r"\nmodel \{", r"\g<0> target += 1e-5;")
    )
    with pytest.raises(CheckFailed, match="did not sample this model"):
        specc.load(study).fit(seed=1, draws=20, warmup=20, output=study.with_name("fit.nc"))
    assert not study.with_name("fit.nc").exists()


def test_a_spec_without_continuous_parameters_is_explained():
    with pytest.raises(specc.SpeccError, match="no continuous parameter"):
        specc.parse("z ~ Bernoulli(0.3)").fit()


def test_one_compilation_serves_new_data_in_another_process(study):
    spec = load_spec(study)
    compiled = compile_model(spec.model, find_backend("stan"), reports=False)
    other = bind(spec, {"trial": pd.DataFrame({"group": ["a", "b", "c"], "y": [5, 0, -5]})})
    problem, compiled = pickle.loads(pickle.dumps((other, compiled)))
    draws = sample(Executable(problem, compiled), Sampling(chains=2), np.random.default_rng(0))
    np.testing.assert_allclose(draws.values["u"].mean(axis=(0, 1)), [4, 0, -4], atol=0.1)
