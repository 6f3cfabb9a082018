"""specc's warm-up for stanli, on Normal posteriors whose covariance is known."""

import numpy as np
import pandas as pd
import pytest

import specc
from specc.inference import Executable
from specc.inference.metric import dense_metric, diagonal_metric
from specc.inference.sampling import run_sampler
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
