"""`Fit.to_arviz`, against SciPy's densities, known moments and whichever ArviZ is installed."""

from pathlib import Path

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from scipy import stats

import specc
from specc import limits
from support.posteriors import fit_at, fit_with_draws, frames, warnings_of

IS_OLD = az.__version__.startswith("0.")
TABLE = 'table trial from "none.csv" '
Y = np.random.default_rng(0).normal(0.3, 1, 20)
MEAN, SD = Y.sum() / 21, 21**-0.5  # of the posterior of mu


def groups_of(result):
    return set(result.groups() if IS_OLD else result.children)


def normal_fit():
    text = TABLE + "{ y: real }\nmu ~ Normal(0, 1)\nobserve y ~ Normal(mu, 1)\nreport twice = 2 * mu + 1"
    return fit_with_draws(text, frames(trial={"y": Y}), mu=np.random.default_rng(1).normal(MEAN, SD, 4000))


def quietly_exported(fit):
    result, said = warnings_of(fit.to_arviz)
    assert said == ""
    return result


def test_the_groups_of_a_conjugate_model():
    result = quietly_exported(normal_fit())
    assert isinstance(result, az.InferenceData if IS_OLD else xr.DataTree)
    prior, simulated = result["prior"], result["posterior_predictive"]["y"]
    assert stats.kstest(prior["mu"].values.ravel(), "norm").pvalue > 0.001
    np.testing.assert_allclose(prior["twice"], 2 * prior["mu"] + 1)
    np.testing.assert_allclose(result["log_prior"]["mu"], stats.norm.logpdf(result["posterior"]["mu"]))
    assert simulated.dims == ("chain", "draw", "trial")
    # Each simulated data set belongs to the posterior's draw at the same place.
    assert float((simulated.mean("trial") - result["posterior"]["mu"]).std()) == pytest.approx(20**-0.5, rel=0.05)
    np.testing.assert_array_equal(result["observed_data"]["y"], Y)


def test_arviz_takes_it():
    plt.switch_backend("agg")
    result = normal_fit().to_arviz()
    assert float(az.summary(result).loc["mu", "mean"]) == pytest.approx(MEAN, abs=0.02)
    loo = az.loo(result)
    exact = stats.norm.logpdf(Y, (Y.sum() - Y) / 20, np.sqrt(1 + 1 / 20)).sum()
    assert (loo.elpd_loo if IS_OLD else loo.elpd) == pytest.approx(exact, abs=0.1)
    if IS_OLD:
        az.plot_ppc(result, num_pp_samples=5)
        factor = az.plot_bf(result, "mu")[0]["BF10"]
        prior, likelihood = (az.psens(result, component=part)["mu"] for part in ("prior", "likelihood"))
    else:
        az.plot_ppc_dist(result, num_samples=5)
        az.plot_bf(result, "mu")
        factor = az.bayes_factor(result, "mu")["mu"].sel(bf_type="BF10")
        prior, likelihood = (az.psense(result, group=part)["mu"] for part in ("prior", "likelihood"))
    plt.close("all")
    assert float(factor) == pytest.approx(stats.norm.pdf(0) / stats.norm.pdf(0, MEAN, SD), rel=0.15)
    assert 0 < float(prior) < 0.05 < float(likelihood)


def test_it_is_repeatable_and_leaves_the_fit_alone():
    fit = normal_fit()
    before = fit.tree.copy(deep=True)
    first, again, same, other = fit.to_arviz(), fit.to_arviz(), fit.to_arviz(seed=fit.seed), fit.to_arviz(seed=5)
    for group in ("prior", "posterior_predictive"):
        assert first[group].equals(again[group]) and first[group].equals(same[group])
        assert not first[group].equals(other[group])
    for group, name in [("posterior", "mu"), ("constant_data", "y"), ("observed_data", "y")]:
        first[group][name].values[...] = 0
    assert fit.tree.identical(before)


@pytest.mark.parametrize("number", [1, 2])
def test_a_saved_fit(number):
    fit = specc.load_fit(Path(__file__).with_name(f"simulated_format_{number}.nc"))
    result, _ = warnings_of(fit.to_arviz)
    assert groups_of(result) == {*fit.tree.children, "prior", "log_prior", "posterior_predictive"}
    assert all(result["posterior"][name].equals(draws) for name, draws in fit.tree["posterior"].data_vars.items())


def test_priors_of_vectors_and_matrices():
    text = """
        dim k = 2
        dim unit = ("a", "b", "c")
        cut[k] ~ Normal(0, 1) ordered
        share[k, unit] ~ Dirichlet(2, over=k)
        R[k, k'] ~ LKJ(2)
        """
    share = np.array([[0.2, 0.5, 0.9], [0.8, 0.5, 0.1]])
    result = quietly_exported(fit_at(text, {}, cut=[-1, 0.5], share=share, R=[[1, 0.3], [0.3, 1]]))
    logs, prior = result["log_prior"].isel(chain=0, draw=0), result["prior"]
    assert float(logs["cut"].sum()) == pytest.approx(stats.norm.logpdf([-1, 0.5]).sum() + np.log(2))
    np.testing.assert_allclose(logs["share"].sel(unit=["a", "b", "c"]), stats.beta.logpdf(share[0], 2, 2))
    assert float(logs["R"]) == pytest.approx(stats.beta.logpdf(0.3, 2, 2, loc=-1, scale=2))
    np.testing.assert_allclose(prior["cut"].mean(("chain", "draw")), np.array([-1, 1]) / np.sqrt(np.pi), atol=0.05)
    np.testing.assert_allclose(prior["share"].sum("k"), 1)
    assert prior["R"].values[..., 0, 1].var() == pytest.approx(0.2, abs=0.02)


def test_priors_without_draws_are_left_out_with_all_that_rests_on_them():
    text = """
        dim k = 2
        mu ~ Flat()
        tau ~ HalfNormal(1)
        u ~ Normal(mu, tau)
        top ~ Exponential(1)
        below ~ Flat() in [0, top]
        cut[k] ~ Normal(-100 * index(k), 1) ordered
        report shifted = u + 1
        report variance = tau ^ 2
        """
    fit = fit_at(text, {}, 10, mu=0, tau=1, u=0, top=1, below=0.5, cut=[0, 1])
    result, said = warnings_of(fit.to_arviz)
    assert set(result["prior"].data_vars) == {"tau", "variance"}
    assert "prior lacks 'mu', 'u', 'shifted': 'mu' has a Flat prior" in said
    assert "'top' sets a bound of 'below'" in said and "almost never increases" in said
    assert not result["log_prior"]["mu"].any()


def test_groups_with_nothing_to_hold_are_left_out():
    text = TABLE + "{ y: real }\nmu ~ Flat()\nobserve y ~ Density(-(y - mu) ^ 2)"
    result, said = warnings_of(fit_at(text, frames(trial={"y": Y}), 10, mu=0).to_arviz)
    assert {"prior", "posterior_predictive", "observed_data"} & groups_of(result) == {"observed_data"}
    assert "posterior_predictive lacks 'y': Density cannot be simulated" in said


def test_latents_are_summed_out_of_the_log_prior():
    text = TABLE + "{ y: real }\nz ~ Bernoulli(0.25)\nb ~ Normal(0, if z then 2 else 0.5)\nobserve y ~ Normal(b, 1)"
    result = quietly_exported(fit_at(text, frames(trial={"y": Y}), b=0.7))
    mixed = 0.25 * stats.norm.pdf(0.7, 0, 2) + 0.75 * stats.norm.pdf(0.7, 0, 0.5)
    assert list(result["log_prior"].data_vars) == ["b"]
    np.testing.assert_allclose(result["log_prior"]["b"], np.log(mixed))
    assert float(result["prior"]["z"].mean()) == pytest.approx(0.25, abs=0.03)


def test_outcomes_follow_the_latents_of_the_same_draw():
    text = TABLE + "{ y: real }\ns ~ HalfNormal(1)\nz[trial] ~ Bernoulli(0.5)\nobserve y ~ Normal(2 * z - 1, s)"
    result = quietly_exported(fit_at(text, frames(trial={"y": [0, 0, 1]}), 100, s=0.1))
    np.testing.assert_array_equal(result["posterior_predictive"]["y"] > 0, result["posterior"]["z"] == 1)


def test_simulated_and_real_outcomes_have_the_same_cells_and_coding():
    text = """
        dim side = ("left", "right")
        table trial from "none.csv" {
          y: real?, x: real, choice: factor("a", "b", "c"), rating: ordered("low", "high"), n[side]: int
          rt: real, response: factor of side, wait: real, turn: real
        }
        dim gap = 1
        mu ~ Normal(0, 1)
        cut[gap] ~ Normal(0, 1)
        observe y ~ Normal(x + mu, 0.001) where x < 40
        p[choice] = softmax(50 * index(choice), choice)
        observe choice ~ Categorical(p)
        observe rating ~ OrderedProbit(mu + 50, cut)
        observe n ~ Multinomial(sum(n, side), softmax(50 * index(side), side)) where x > 10
        observe rt, response ~ Race(LogNormal(-20 * index(side), 1), over=side) where x != 20
        observe wait ~ Normal(mu + 50, 1) censored [-inf, 3]
        observe turn ~ VonMises(mu + 4, 1000)
        observe 7 ~ Normal(mu + 7, 0.001)
        observe x ~ Density(mu)
        """
    columns = {"y": [10, None, 30, 0], "x": [10, 20, 30, 40], "choice": "c", "rating": "high", "left": 0}
    columns |= {"right": [1, 2, 3, 4], "rt": 1e-17, "response": "right", "wait": [3, 4, 5, 6], "turn": 4}
    result, said = warnings_of(fit_at(text, frames(trial=columns), 10, mu=0, cut=[0]).to_arviz)
    real, simulated = result["observed_data"], result["posterior_predictive"]
    assert said == "posterior_predictive lacks 'x': Density cannot be simulated."
    assert list(real.data_vars) == list(simulated.data_vars) and len(real.data_vars) == 9
    for name, values in real.data_vars.items():  # the model is all but sure of each real value
        assert (simulated[name].dims, simulated[name].dtype) == (("chain", "draw", *values.dims), values.dtype)
        xr.testing.assert_allclose(simulated[name].isel(chain=1, draw=2, drop=True).astype(float), values, atol=0.2)
    assert real["y"].values.tolist() == [10, 30]
    assert real["n"].sel(side="right").values.tolist() == [2, 3, 4]
    assert {real[name].dtype.kind for name in ("choice", "rating", "n", "rt_response_response")} == {"i"}
    for axis in ("y.cell", "n.cell", "rt_response.cell"):
        assert real[axis].equals(result["log_likelihood"][axis])


def test_a_large_fit(monkeypatch):
    monkeypatch.setattr(limits, "STORED_CELLS", 10_000)
    fit = normal_fit()
    assert "log_likelihood" not in fit.tree.children
    assert "log_likelihood" in groups_of(quietly_exported(fit))
    monkeypatch.setattr(limits, "ARRAY_CELLS", 20_000)
    result, said = warnings_of(fit.to_arviz)
    assert "log_likelihood is left out" in said and "has only 500 of each chain's 2,000 draws" in said
    assert result["posterior_predictive"]["draw"].values.tolist() == list(range(0, 2000, 4))
