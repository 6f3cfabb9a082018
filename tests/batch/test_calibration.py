import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from specc.batch import QUANTILES, band, counts_below, p_values
from specc.batch.calibration import fault, fractional_ranks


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
