"""Angles on both sides of the cut in the circle are drawn as one hump."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import specc
from support.posteriors import fit_at, fit_with_draws

RNG = np.random.default_rng(1)
PRIORS = "dim k = 2\nmu ~ VonMises(3, 4)\nown[k] ~ VonMises(mu, 30)\nreport turned = mu + 0.02"


@pytest.fixture(scope="module")
def fit():
    return fit_with_draws(PRIORS, {}, mu=RNG.vonmises(3.1, 25, 4000), own=RNG.vonmises([-3.1, 3], 25, (4000, 2)))


def interval(panel):
    return panel.collections[1].get_segments()[0][:, 0]


def test_a_posterior_is_one_hump_with_the_summary_s_interval(fit):
    summary = fit.summary()
    for panel in (*fit.plot().axes, *fit.plot(var="own[1]").axes):
        row = summary.loc[panel.get_title()]
        x, density = panel.lines[0].get_data()
        assert density == pytest.approx(stats.vonmises.pdf(x, 25, row["mean"]), abs=0.15)
        assert interval(panel) == pytest.approx([row["lower"], row["upper"]])
        assert row["lower"] < -np.pi or row["upper"] > np.pi


def test_the_prior_behind_it_goes_on_past_the_cut(fit):
    stated, marginal = (panel.lines[1].get_data() for panel in fit.plot(var=["mu", "own[1]"]).axes)
    assert stated[1] == pytest.approx(stats.vonmises.pdf(stated[0], 4, 3))
    assert marginal[1] == pytest.approx(stats.vonmises.pdf(marginal[0], 3.55, 3), abs=0.06)


def test_a_forest_and_a_trace_follow_the_summary(fit):
    (panel,), summary = fit.plot("forest").axes, fit.summary()
    assert panel.lines[0].get_xdata() == pytest.approx(summary["mean"].to_numpy())
    ends = np.array(panel.collections[0].get_segments())[:, :, 0]
    assert ends == pytest.approx(summary[["lower", "upper"]].to_numpy())
    assert all(np.ptp(panel.get_ylim()) < 2.5 for panel in fit.plot("trace").axes)


def test_a_prior_is_one_hump_and_a_flat_one_keeps_its_turn():
    hump, flat = specc.parse("a ~ VonMises(3, 4)\nb ~ VonMises(0, 0)").plot().axes
    assert interval(hump) == pytest.approx(stats.vonmises.interval(0.95, 4, 3), abs=0.06)
    assert interval(flat) == pytest.approx([-0.95 * np.pi, 0.95 * np.pi], abs=0.05)


def checked(centre, lowest, law="VonMises(mu, 8)"):
    """A fit that knows the truth, of angles that were saved in the turn from `lowest`."""
    rows = pd.DataFrame(
        {"x": (RNG.vonmises(centre, 8, 2000) - lowest) % (2 * np.pi) + lowest, "g": np.arange(2000) % 8}
    )
    text = f'table t from "t.csv" {{ x: real, g: factor }}\nmu ~ VonMises(0, 1)\nobserve x ~ {law}'
    return fit_at(text, {"t": rows}, draws=200, mu=np.angle(np.exp(1j * centre)))


@pytest.mark.parametrize(("centre", "lowest"), [(3.1, -np.pi), (0.05, 0), (3.1, 0), (4.7, 0)])
def test_a_check_keeps_data_and_simulations_together(centre, lowest):
    fit = checked(centre, lowest)
    for x, density in (line.get_data() for line in fit.plot("ppc").axes[0].lines):
        assert density == pytest.approx(stats.vonmises.pdf(x, 8, centre), abs=0.2)
        assert x[density.argmax()] == pytest.approx(centre, abs=0.25)
    for means in fit.plot("ppc", by="g").axes[0].lines:
        assert means.get_ydata() == pytest.approx([centre] * 8, abs=0.08)


def test_any_arm_of_a_mixture_makes_the_outcome_an_angle():
    fit = checked(3.1, -np.pi, "Mixture(0.01: Uniform(-pi, pi), 0.99: VonMises(mu, 8))")
    assert fit.plot("data", by="g").axes[0].lines[0].get_ydata() == pytest.approx([3.1] * 8, abs=0.08)


def test_a_prediction_opposite_the_data_does_not_seem_to_cover_them():
    (panel,) = checked(0, -np.pi, "VonMises(mu + pi, 8)").plot("ppc", by="g").axes
    assert np.abs(np.array(panel.collections[0].get_segments())[:, :, 1]) == pytest.approx(np.pi, abs=0.1)
