"""Power-scaling, against posteriors that are known at every power."""

import numpy as np
import pytest
from scipy import stats

import specc
from support.commands import command, command_json
from support.posteriors import fit_with_draws, frames

ONE_MEAN = 'table t from "t.csv" {{ y: real }}\nm ~ {}\nobserve y ~ Normal(m, {})'
SCORES = np.random.default_rng(1).permutation(stats.norm.ppf((np.arange(4000) + 0.5) / 4000))


def conjugate(prior_sd, y, noise, prior_power=1, data_power=1):
    prior, data = prior_power / prior_sd**2, data_power / noise**2
    return stats.norm(data * y / (prior + data), (prior + data) ** -0.5)


def conjugate_fit(prior_sd, y, noise):
    exact = conjugate(prior_sd, y, noise)
    text = ONE_MEAN.format(f"Normal(0, {prior_sd})", noise)
    return fit_with_draws(text, frames(t={"y": [y]}), m=exact.mean() + exact.std() * SCORES)


def exact_sensitivity(base, scaled):
    """The cumulative Jensen-Shannon distance for each doubling of the power, over the range that the draws cover."""
    x = base.mean() + base.std() * np.linspace(SCORES.min(), SCORES.max(), 20_001)

    def distance(p, q):
        return np.sqrt(np.sum(p * np.log2(2 * p / (p + q)) + q * np.log2(2 * q / (p + q))) / np.sum(p + q))

    def slope(power):
        other = scaled(power)
        return max(distance(base.cdf(x), other.cdf(x)), distance(base.sf(x), other.sf(x))) / abs(np.log2(power))

    return (slope(0.99) + slope(1.01)) / 2


@pytest.mark.parametrize(
    ("case", "diagnosis"),
    [((10, 1, 1), None), ((1, 3, 1), "prior-data conflict"), ((1, 0.5, 10), "strong prior, weak data")],
)
def test_a_normal_mean(case, diagnosis):
    row = conjugate_fit(*case).summary(sensitivity=True).loc["m"]
    to_prior = exact_sensitivity(conjugate(*case), lambda power: conjugate(*case, prior_power=power))
    to_data = exact_sensitivity(conjugate(*case), lambda power: conjugate(*case, data_power=power))
    assert [row.prior_sensitivity, row.likelihood_sensitivity] == pytest.approx([to_prior, to_data], rel=0.05)
    assert row.dropna().get("diagnosis") == diagnosis


@pytest.mark.slow
def test_a_flagged_row_is_read_out(tmp_path):
    conjugate_fit(1, 3, 1).save(tmp_path / "fit.nc")
    text = command("summary", tmp_path / "fit.nc", "--sensitivity", "--expr", "minus = -m", "-o", tmp_path / "t.md").out
    assert "\nm: prior and data both count, and may disagree. Above all, the prior of m pulls it down." in text
    assert "\nminus: prior and data both count, and may disagree. Above all, the prior of m pulls it up." in text
    assert "No sign of trouble" not in text
    assert "| Likelihood |" in (tmp_path / "t.md").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("effect", ["u[g] ~ Normal(0, tau)\nv = u[g]", "u[g] ~ Normal(0, 1)\nv = tau * u[g]"])
def test_only_the_top_of_a_hierarchy_is_scaled(tmp_path, effect):
    """The top is flat, so any sensitivity to the priors would come from the groups' density."""
    text = f'table t from "t.csv" {{ g: factor, y: real }}\ntau ~ Uniform(0, 5)\n{effect}\nobserve y ~ Normal(v, 1)'
    rng = np.random.default_rng(1)
    draws = {"tau": rng.uniform(0.5, 2, 400), "u": rng.normal(size=(400, 3))}
    fit_with_draws(text, frames(t={"g": list("abc"), "y": [0, 1, 2]}), **draws).save(tmp_path / "fit.nc")
    result = command_json("summary", tmp_path / "fit.nc", "--sensitivity")
    assert (result["scaled_priors"], result["sensitivity"]["tau"]["prior"]) == ([], 0)
    printed = command("summary", tmp_path / "fit.nc", "--sensitivity").out
    assert "so not those of u." in printed
    assert "leaves tau untested." in printed


def test_a_condition_is_not_diagnosed(tmp_path):
    conjugate_fit(10, 2.5, 1).save(tmp_path / "fit.nc")
    said = command("summary", tmp_path / "fit.nc", "--expr", "positive = m > 0", "--sensitivity").out
    assert "No row is sensitive" in said
    assert "leaves out positive" in said


def test_too_few_draws_are_refused():
    with pytest.raises(specc.SpeccError, match="at least 200 draws"):
        fit_with_draws("m ~ Normal(0, 1)", {}, m=SCORES[:50]).summary(sensitivity=True)
