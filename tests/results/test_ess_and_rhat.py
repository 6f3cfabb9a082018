import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from specc.results import ess_and_r_hat
from specc.results.ess_and_rhat import tail_ess


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(2, 5), st.integers(8, 400), st.floats(-0.9, 0.999), st.floats(0, 2), st.sampled_from([0, 9]))
def test_ess_and_r_hat_are_arviz_s(chains, length, memory, disagreement, decimals):
    rng = np.random.default_rng(length)
    draws = lfilter([1], [1, -memory], rng.normal(size=(chains, length))) + disagreement * rng.normal(size=(chains, 1))
    draws = draws.round(decimals)  # whole numbers tie
    expected = float(array_stats.ess(draws)), float(array_stats.rhat(draws))
    assert ess_and_r_hat(draws) == pytest.approx(expected, rel=1e-9)
    assert tail_ess(draws) == pytest.approx(array_stats.ess(draws, method="tail", prob=(0.05, 0.95)), rel=1e-9)


def test_a_lone_chain_that_drifts_disagrees_with_itself():
    noise = np.random.default_rng(0).normal(size=(1, 1000))
    assert ess_and_r_hat(noise)[1] < 1.01 < ess_and_r_hat(noise + np.linspace(0, 1, 1000))[1]
