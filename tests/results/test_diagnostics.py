"""What is said about chains whose draws are made up, so that their fault is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import specc
from specc.results import Posterior, estimate_texts
from support.compiled import problem_of
from support.posteriors import RUN, fit_with_draws

PAIR = "a ~ Normal(0, 100)\nb ~ Normal(0, 100)"


def noise(*shape, memory=0.0, seed=0):
    """Standard Normal, with this correlation between neighbours along the first axis."""
    steps = np.random.default_rng(seed).normal(size=shape)
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], steps, axis=0)


def advice(spec=PAIR, **draws):
    return " ".join(fit_with_draws(spec, None, **{"b": noise(2000, seed=1)} | draws).diagnostics)


def test_slow_chains_need_more_draws():
    assert "more --draws" in advice(a=noise(2000, memory=0.9))


def test_settled_chains_that_differ_are_modes():
    said = advice(a=noise(2000) + np.repeat([0, 10], 1000))
    assert "separate modes" in said
    assert "--draws" not in said


def test_a_ridge_names_both_parameters():
    walk = 20 * noise(2000, memory=0.995)
    said = advice(a=walk, b=noise(2000, seed=1) / 10 - walk)
    assert "trade off" in said
    assert "--draws" not in said


def test_a_stuck_chain_is_named():
    assert "Chain 2 is stuck" in advice(a=np.append(noise(1000), np.full(1000, 0.3)))


def test_chains_that_never_move_are_no_result():
    assert "did not move" in advice(a=np.ones(2000), b=np.ones(2000))


def test_a_tail_that_is_visited_in_spells_warns():
    draws = noise(2000)
    for chain in (draws[:1000], draws[1000:]):
        for half in (chain[:500], chain[500:]):
            highest = half > np.quantile(half, 0.95)
            half[:] = np.insert(half[~highest], 200, half[highest])
    assert "tail ESS" in advice(a=draws)


@pytest.mark.filterwarnings("ignore::specc.SpeccWarning")
def test_a_funnel_that_was_sampled_slowly_warns():
    fit = specc.parse("dim k = 30\ns ~ Normal(0, 0.4)\nx[k] ~ Normal(0, exp(s)) centered").fit(seed=1, draws=4000)
    energy = fit.tree.sample_stats["energy"].to_numpy()
    assert (np.square(np.diff(energy)).mean(axis=1) / energy.var(axis=1)).min() < 0.3
    assert "E-BFMI" in " ".join(fit.diagnostics)


@pytest.mark.parametrize(
    ("text", "applies"),
    [
        ("tau ~ HalfNormal(1)\nu[g] ~ Normal(0, tau)\nmu = u[g]", True),
        ("regression mu = (1 | g) { intercept ~ Normal(0, 1), sd ~ HalfNormal(1) }", False),
        ("mu ~ Normal(0, 1)", False),
    ],
)
def test_coordinates_are_advised_only_where_the_spec_has_a_line_for_them(text, applies):
    spec = f'table t from "t.csv" {{ g: factor, y: real }}\n{text}\nobserve y ~ Normal(mu, 1)'
    problem = problem_of(spec, t={"g": list("abab"), "y": [0.1, 0.5, -0.3, 0.9]})
    shapes = {name: problem.dataset.shape(prior.ref.dims) for name, prior in problem.model.parameters.items()}
    draws = {name: 1 + noise(2, 100, *shape) / 10 for name, shape in shapes.items()}
    fit = specc.Fit(Posterior(problem, draws, {"diverging": np.eye(2, 100, dtype=bool)}, RUN))
    (said,) = (warning for warning in fit.diagnostics if "diverged" in warning)
    assert "Tighter priors" in said and ("'centered'" in said) == applies


def test_thousands_of_sound_parameters_raise_no_alarm_and_one_bad_one_does():
    spec, draws = "dim k = 2000\na[k] ~ Normal(0, 1)\nb ~ Normal(0, 1)", noise(2000, 2000, memory=0.5)
    fit = fit_with_draws(spec, None, a=draws, b=noise(2000))
    assert fit.summary()["r_hat"].max() > 1.01  # by chance
    assert fit.diagnostics == []
    draws[:1000, 7] += 0.6
    assert "a[8]" in advice(spec, a=draws)


@pytest.mark.parametrize(("memory", "warns"), [(0.9, True), (0.7, False)])
def test_energy_that_changes_slowly_warns(memory, warns):
    """E-BFMI is 2 (1 - memory)."""
    posterior = fit_with_draws(PAIR, None, a=noise(2000), b=noise(2000, seed=1))._posterior
    energy = noise(1000, 2, memory=memory).T
    fit = specc.Fit(replace(posterior, stats=posterior.stats | {"energy": energy}))
    assert ["E-BFMI" in warning for warning in fit.diagnostics] == [True] * warns


@pytest.mark.parametrize(
    ("mean", "sd", "texts"),
    [
        (0.3, 2e-7, ["0.300000000", "0.000000200", "[0.299999600, 0.300000400]"]),
        (9.912e-11, 1e-11, ["0.991e-10", "0.100e-10", "[0.791e-10, 1.191e-10]"]),
        (1.7e12, 1, ["1700000000000.00", "1.00", "[1699999999998.00, 1700000000002.00]"]),
        (-1e-4, 1, ["0.00", "1.00", "[-2.00, 2.00]"]),
    ],
)
def test_estimates_keep_the_digits_that_matter(mean, sd, texts):
    row = {"mean": mean, "sd": sd, "lower": mean - 2 * sd, "upper": mean + 2 * sd, "ess_bulk": 900, "r_hat": 1}
    assert estimate_texts(row)[:3] == texts
