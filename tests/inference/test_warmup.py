"""specc's warm-up on posteriors whose shape is known."""

import numpy as np
import pandas as pd
import pytest

import specc
from specc.inference import Executable
from specc.inference.metric import dense_metric, diagonal_metric, misfit
from specc.inference.sampling import run_sampler
from specc.inference.warmup import WarmUp
from specc.plugins import Sampling
from support.compiled import compiled_for, problem_of


def normal_draws(covariance, count):
    draws = np.random.default_rng(1).multivariate_normal(np.zeros(len(covariance)), covariance, count)
    draws -= draws.mean(axis=0)
    return draws, -draws @ np.linalg.inv(covariance)


def test_five_draws_give_the_variances_of_independent_coordinates():
    variances = np.array([1e-8, 1, 1e6])
    assert diagonal_metric(*normal_draws(np.diag(variances), 5), np.ones(3)) == pytest.approx(variances)


def test_a_coordinate_that_did_not_move_keeps_its_variance():
    assert diagonal_metric(np.zeros((4, 2)), np.zeros((4, 2)), np.array([2.0, 3.0])).tolist() == [2, 3]


def test_ten_draws_give_a_covariance():
    covariance = np.array([[1, 9.9], [9.9, 100]])
    read = normal_draws(covariance, 10)
    metric, elongation = dense_metric(*read, diagonal_metric(*read, np.ones(2)))
    assert metric == pytest.approx(covariance, rel=0.01)
    assert elongation == pytest.approx(np.sqrt(1.99 / 0.01), rel=0.1)


@pytest.mark.parametrize("warmup", [300, 1000])
def test_a_thin_ridge_is_sampled_in_few_steps(warmup):
    rng = np.random.default_rng(1)
    year = rng.uniform(1990, 2020, 200)
    y = rng.normal(0.1 * year, 1)
    model = specc.parse(
        'table t from "t.csv" { year: real, y: real }\na ~ Flat()\nb ~ Flat()\nobserve y ~ Normal(a + b * year, 1)'
    )
    with pytest.warns(match="improper"):
        fit = model.fit(data={"t": pd.DataFrame({"year": year, "y": y})}, warmup=warmup, seed=1)
    design = np.column_stack([np.ones(200), year])
    mean, sd = np.linalg.lstsq(design, y)[0], np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    summary = fit.summary()
    assert (summary["mean"] - mean).abs().to_numpy() / sd == pytest.approx([0, 0], abs=0.08)
    assert summary["sd"].to_numpy() == pytest.approx(sd, rel=0.06)
    assert fit.tree.sample_stats["n_steps"].mean() < 8  # with a diagonal metric it takes hundreds


@pytest.mark.parametrize(("gap", "modes"), [(1000, 1), (10, 2)])
def test_only_a_chain_in_a_hopeless_mode_moves_to_another(gap, modes):
    mixture = f"logsumexp(-0.5 * (x - 200 * index(mode)) ^ 2 - {gap} * index(mode), mode)"
    problem = problem_of(f"dim mode = 2\nx ~ Flat()\nobserve 0 ~ Density({mixture})")
    executable, options = Executable(problem, compiled_for(problem)), Sampling(2, 50, 300, dense_metric=True)
    draws = run_sampler(executable, options, np.random.default_rng(0), {"x": np.array([200.0, 400.0])})
    assert len(set((draws.values["x"].mean(axis=1) / 200).round())) == modes


@pytest.mark.parametrize("dense", [False, True])
def test_the_misfit_is_the_fisher_divergence_from_the_metric(dense):
    """For a Normal that is twice as wide as the metric, draw plus gradient is `2 z - z / 2`."""
    covariance = np.array([[1, 9.9 * dense], [9.9 * dense, 100]])
    metric = covariance if dense else np.diag(covariance)
    assert misfit(*normal_draws(covariance, 10), metric) == pytest.approx(0, abs=1e-20)
    assert misfit(*normal_draws(4 * covariance, 20_000), metric) == pytest.approx(1.5**2, rel=0.03)


def warmed(spec, backend="stan", starts=None, **options):
    problem = problem_of(spec)
    executable, counted = Executable(problem, compiled_for(problem, backend)), {}
    sampling = Sampling(**{"draws": 50, "until_settled": True, "progress": counted.__setitem__} | options)
    draws = run_sampler(executable, sampling, np.random.default_rng(0), starts)
    assert set(counted.values()) == {draws.warmup + sampling.draws}  # what is reported is what was run
    return draws


BELL = "dim k = 40\nx[k] ~ Normal(index(k), index(k) ^ 2)"


@pytest.mark.parametrize("backend", ["stan", "native"])
def test_an_easy_posterior_gets_a_short_warm_up_and_the_acceptance_that_was_asked_for(backend):
    draws, k = warmed(BELL, backend, draws=1000), np.arange(1, 41)
    z = (draws.values["x"] - k) / k**2
    assert draws.warmup == 220
    assert z.mean(axis=(0, 1)) == pytest.approx(np.zeros(40), abs=0.07)
    assert z.std(axis=(0, 1)) == pytest.approx(np.ones(40), abs=0.08)
    assert draws.stats["acceptance_rate"].mean() == pytest.approx(0.81, abs=0.03)


@pytest.mark.parametrize("warmup", [100, 333, 1000])
def test_a_warm_up_that_was_given_is_run_in_full(warmup):
    assert warmed(BELL, warmup=warmup, until_settled=False).warmup == warmup


def test_angles_on_the_seam_settle():
    assert warmed("dim k = 3\nx[k] ~ VonMises(pi, 20)").warmup == 220


def test_a_funnel_gets_the_long_warm_up():
    assert warmed("dim k = 9\nv ~ Normal(0, 3)\nx[k] ~ Normal(0, exp(v / 2)) centered", "native").warmup == 1000


def test_chains_that_disagree_get_the_long_warm_up():
    spec = "dim mode = 2\nx ~ Flat()\nobserve 0 ~ Density(logsumexp(-0.5 * (x - 200 * index(mode)) ^ 2, mode))"
    assert warmed(spec, starts={"x": np.array([200.0, 400, 200, 400])}).warmup == 1000


@pytest.mark.parametrize("backend", ["stan", "native"])
@pytest.mark.parametrize(("width", "noise", "seed"), [(1e6, 5, 2), (1e7, 1e7, 2), (1e7, 1e7, 7)])
def test_an_outcome_near_a_million_is_found_from_a_wide_prior(backend, width, noise, seed, monkeypatch):
    states, state_of = [], WarmUp._state
    monkeypatch.setattr(WarmUp, "_state", lambda self: states.append(state_of(self)) or states[-1])
    y = np.random.default_rng(0).normal(1e6, 1, 200)
    priors = f"mu ~ Normal(0, {width})\nsigma ~ HalfNormal({noise})\n"
    spec = 'table t from "t.csv" { y: real }\n' + priors + "observe y ~ Normal(mu, sigma)"
    fit = specc.parse(spec).fit(data=pd.DataFrame({"y": y}), backend=backend, seed=seed)
    mu = fit.summary().loc["mu"]
    # Under priors this flat, the mean has a t distribution with 198 degrees of freedom.
    assert (mu["mean"], mu["sd"]) == pytest.approx((y.mean(), np.sqrt(y.var() / 196)), rel=0, abs=0.005)
    assert fit.diagnostics == []
    # A warm-up that stopped while the chains were arriving would miss the variances of mu and log(sigma).
    metric = states[-1].inverse_metric
    ratios = (np.diag(metric) if states[-1].dense else metric[0]) / [y.var() / 196, 1 / 400]
    assert np.abs(np.log2(ratios)).max() < 1
