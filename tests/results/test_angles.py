"""Angles wrap: in the sampler, in R-hat and in the summary. Where they cannot, the fit says so."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import specc
from specc.frontend import parse_spec
from specc.ir import wrapping_angles
from support.posteriors import fit_with_draws, frames

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")

TABLE = 'table t from "d.csv" { x: real }\n'
X = np.angle(np.exp(1j * (3.05 + np.linspace(-1, 1, 15))))
WRAPPING = "mu ~ VonMises(0, 0.01)\nobserve x ~ VonMises(mu, 2)\n"


def fitted(spec, x=X, **options):
    return specc.parse(TABLE + spec).fit(data={"t": pd.DataFrame({"x": x})}, **{"seed": 1} | options)


@pytest.mark.parametrize(
    ("use", "wraps"),
    [
        ("observe x ~ VonMises(mu + x, 2)", True),
        ("m = 2 * mu - x\nobserve x ~ Normal(cos(if x > 0 then m else -mu), 1)", True),
        ("v[t] ~ VonMises(mu, 3)\nobserve x ~ Mixture(0.5: VonMises(v, 1), 0.5: Uniform(-pi, pi))", True),
        ("report half = mu / 2", True),
        ("observe x ~ Normal(mu, 1)", False),
        ("observe x ~ VonMises(mu / 2, 1)", False),
        ("observe x ~ VonMises(mu * x, 1)", False),
        ("observe x ~ VonMises(mu * mu, 1)", False),
        ("observe x ~ VonMises(0, exp(mu))", False),
        ("observe x ~ VonMises(if mu > 0 then 1 else 0, 1)", False),
        ("observe x ~ VonMises(mean(mu + x, t), 1)", False),
        ("v ~ Normal(mu, 1)", False),
    ],
)
def test_an_angle_wraps_only_if_the_density_is_periodic_in_it(use, wraps):
    assert ("mu" in wrapping_angles(parse_spec(f"{TABLE}mu ~ VonMises(0, 1)\n{use}").model)) == wraps


@pytest.mark.parametrize(
    "options",
    [{"seed": 1}, {"seed": 2}, *(pytest.param({"backend": b}, marks=pytest.mark.slow) for b in ("pymc", "numpyro"))],
)
def test_a_posterior_at_the_seam_is_whole(options):
    fit = fitted(WRAPPING + "report north = sin(mu)", **options)
    resultant = 0.01 + 2 * np.exp(1j * X).sum()  # the prior is conjugate
    exact, row = stats.vonmises(abs(resultant), np.angle(resultant)), fit.summary().loc["mu"]
    assert row[["mean", "lower", "upper"]].tolist() == pytest.approx(exact.ppf([0.5, 0.025, 0.975]), abs=0.04)
    assert row["upper"] > np.pi >= np.abs(fit.tree.posterior["mu"]).max()
    assert fit.summary().loc["north", "mean"] == pytest.approx(exact.expect(np.sin), abs=0.025)
    assert fit.diagnostics == []


@pytest.mark.parametrize("kappa", [0, 1, 3])
def test_a_wide_angle_has_its_distribution(kappa):
    # If a flat angle is the only parameter, nothing limits the step size, and some steps diverge at the walls.
    fit = specc.parse(f"mu ~ VonMises(3, {kappa})" + "\nother ~ Normal(0, 1)" * (kappa == 0)).fit(seed=1)
    draws = (fit.tree.posterior["mu"].to_numpy().ravel()[::8] - 3 + np.pi) % (2 * np.pi) - np.pi
    assert stats.kstest(draws, stats.vonmises(kappa + 1e-9).cdf).pvalue > 1e-3
    assert fit.diagnostics == []


@pytest.mark.parametrize("prior", ["Uniform(-pi, pi)", "VonMises(0, 0.01)\nw ~ Normal(mu, 100)"])
def test_a_bounded_angle_warns_at_the_seam_only(prior):
    spec = f"mu ~ {prior}\nobserve x ~ VonMises(mu, 2)"
    assert "seam" in " ".join(fitted(spec).diagnostics)
    assert "seam" not in " ".join(fitted(spec, X - 2).diagnostics)


def test_a_value_that_jumps_at_the_seam_warns():
    fit = fitted(WRAPPING + "report degrees = mu * 180 / pi\nreport turned = mu + 1")
    assert ["'degrees'" in warning for warning in fit.diagnostics] == [True]
    assert fit.summary().loc["turned", "sd"] == pytest.approx(fit.summary().loc["mu", "sd"])
    with pytest.warns(specc.SpeccWarning, match="'mu > 3'"):
        fit.summary("mu > 3")


def test_half_a_posterior_from_an_earlier_fit_warns():
    half = np.pi - np.abs(np.random.default_rng(0).normal(0, 0.2, 2000))
    assert "seam" in " ".join(fit_with_draws(TABLE + WRAPPING, frames(t={"x": X}), mu=half).diagnostics)
