import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

from specc.batch import QUANTILES, band, calibration, counts_below, p_values
from specc.batch.calibration import fault, fractional_ranks, thinned_ranks


@pytest.mark.parametrize("draws", [1, 7, 200])
@pytest.mark.parametrize("law", [stats.norm(), stats.bernoulli(0.2), stats.randint(3, 4)])
def test_ranks_are_uniform_whatever_the_ties_and_the_number_of_draws(law, draws):
    rng = np.random.default_rng(1)
    values = law.rvs((draws + 1, 4000), random_state=rng).astype(float)
    assert stats.kstest(fractional_ranks(values[0], values[1:], rng), "uniform").pvalue > 0.001


def test_false_alarms_stay_below_the_level_but_not_far():
    chances = p_values(np.random.default_rng(1).random((200, 10_000)))
    assert 0.002 < (chances < 0.01).mean() < 0.01


@given(st.integers(2, 300), st.floats(1e-6, 0.5), st.floats(0.5, 2))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_the_band_and_the_p_value_agree_with_each_other_and_with_scipy(count, level, skew):
    ranks = np.random.default_rng(count).random((count, 20)) ** skew
    counts, (low, high), law = counts_below(ranks), band(count, level), stats.binom(count, QUANTILES[:, None])
    inside = ((low[:, None] <= counts) & (counts <= high[:, None])).all(axis=0)
    assert (inside == (p_values(ranks) >= level)).all()
    tails = np.minimum(law.cdf(counts), law.sf(counts - 1)).min(axis=0)
    np.testing.assert_allclose(p_values(ranks), np.minimum(1, 38 * tails), rtol=1e-8)


@pytest.mark.parametrize(
    ("mean", "sd", "words"),
    [(-0.6, 1, "too low"), (0.6, 1, "too high"), (9, 1, "too high"), (0, 0.5, "too narrow"), (0, 2, "too wide")],
)
def test_a_wrong_posterior_is_caught_and_described(mean, sd, words):
    ranks = stats.norm(mean, sd).cdf(np.random.default_rng(1).normal(size=(200, 100)))
    assert (p_values(ranks) < 0.01 / 5).mean() > 0.95
    assert {fault(column) for column in ranks.T} == {words}


def test_sticky_chains_raise_no_more_false_alarms_than_promised(monkeypatch):
    """Two chains of 500 standard normal draws that are worth about 30, and 1,000 replicates."""
    rng, correlation, cells = np.random.default_rng(1), 0.94, 1000
    noise = rng.normal(size=(2, 600, cells)) * np.sqrt(1 - correlation**2)
    draws = signal.lfilter([1], [1, -correlation], noise, axis=1)[:, 100:]
    ess = calibration.ess_and_r_hat_by_cell(draws)
    monkeypatch.setattr(calibration, "ess_and_r_hat_by_cell", lambda _: ess)  # it is slow, and the same each time

    def false_alarms(rank):
        ranks = np.concatenate([rank(truth) for truth in rng.normal(size=(40, cells))])
        return (p_values(rng.choice(np.r_[ranks, 1 - ranks], (1000, 3000))) < 0.01).mean()

    assert false_alarms(lambda truth: thinned_ranks(truth, draws, rng)) < 0.01
    assert false_alarms(lambda truth: fractional_ranks(truth, draws.reshape(-1, cells), rng)) > 0.02


def test_ranks_of_angles_are_uniform_on_the_seam_and_show_a_shift_across_it():
    rng = np.random.default_rng(1)
    for kappa in (0.01, 20):
        values = rng.vonmises(np.pi, kappa, (13, 2000))
        ranks = thinned_ranks(values[0], values[1:].reshape(2, 6, -1), rng, angles=True)
        assert stats.kstest(ranks, "uniform").pvalue > 0.001
    beyond = thinned_ranks(np.full(50, 0.3 - np.pi), rng.vonmises(np.pi - 0.3, 400, (2, 50, 50)), rng, angles=True)
    assert fault(beyond) == "too low"
