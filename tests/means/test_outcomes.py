"""What is averaged for each kind of outcome."""

import numpy as np
import pytest
from scipy import special, stats

from specc import SpeccError
from support.marginal import around, assert_estimates, means_of
from support.posteriors import fit_with_draws, frames

rng = np.random.default_rng(3)
N = 12
X, TRIES = rng.normal(size=N), rng.integers(5, 10, N)
COLUMNS = {
    **{"g": np.arange(N) % 2, "x": X, "y": rng.uniform(1, 2, N), "n": TRIES, "k": TRIES % 4},
    **{"pick": ["l", "m", "r"] * 4, "rating": ["low", "mid", "high"] * 4, "v_l": X, "v_m": X, "v_r": X},
}
SPEC = """
dim side = ("l", "m", "r")
table t from "d.csv" {
  g: bool, x: real, y: real, n: int, k: int
  pick: factor of side, rating: ordered("low", "mid", "high"), v[side]: real = "v_{side}"
}
b ~ Normal(0, 1)
eta = b * (x + g)
dim gap = 2
"""
B = around(rng, 0.5, 0.1)
ETA = B[:, None, None] * np.array([X, X + 1])  # [draw, g, row]
P = np.broadcast_to(B[:, None, None], ETA.shape)
BY_OPTION = ETA[:, :, None] * [[1], [2], [3]]  # [draw, g, option, row]
BELOW = special.ndtr(np.array([[-np.inf], [1], [2], [np.inf]]) - ETA[:, :, None])


def fitted(observe):
    return fit_with_draws(f"{SPEC}observe {observe}", frames(t=COLUMNS), b=B)


@pytest.mark.parametrize(
    ("observe", "of", "by_row"),
    [
        ("k > 1 ~ Bernoulli(logistic(eta))", None, special.expit(ETA)),
        ("k ~ Binomial(n, logistic(eta))", None, TRIES * special.expit(ETA)),
        ("y ~ Shifted(LogNormal(eta, 1), 0.5)", "y", 0.5 + np.exp(ETA + 0.5)),
        ("y ~ Normal(eta, 1) in [0, inf]", None, stats.truncnorm(-ETA, np.inf, ETA).mean()),
        ("y ~ Hurdle(logistic(eta), Gamma(2, b))", None, special.expit(-ETA) * 2 / B[:, None, None]),
        ("k ~ Hurdle(0.2, Poisson(exp(eta)))", None, 0.8 * np.exp(ETA) / -np.expm1(-np.exp(ETA))),
        ("k ~ Hurdle(0.2, NegativeBinomial(exp(eta), 1))", None, 0.8 * (1 + np.exp(ETA))),
        ("k ~ Hurdle(0.2, Binomial(n, b))", None, 0.8 * TRIES * P / (1 - (1 - P) ** TRIES)),
        ("log(y) ~ Normal(eta, 1)", None, ETA),
        ("log(y) ~ Normal(eta, 1)", "y", np.exp(ETA + 0.5)),
        ("pick ~ Categorical(softmax(eta * index(side), side))", None, special.softmax(BY_OPTION, axis=2)),
        ("rating ~ OrderedProbit(eta, index(gap))", None, np.diff(BELOW, axis=2)),
        ("v ~ MvNormal(eta * index(side), cov=side == side')", None, BY_OPTION),
    ],
)
def test_the_expected_outcome(observe, of, by_row):
    assert_estimates(means_of(fitted(observe), "g", of=of)["means"], by_row.mean(-1), mean=1e-7, sd=1e-6)


def test_each_category_has_its_pairs():
    result = means_of(fitted("rating ~ OrderedProbit(eta, index(gap))"), pairs=["g"])
    assert result["means"][4]["at"] == {"g": 1, "rating": "mid"}
    assert [pair["at"] for pair in result["pairs"]] == [{"rating": each} for each in ("low", "mid", "high")]
    assert_estimates(result["pairs"], np.diff(np.diff(BELOW, axis=2).mean(-1), axis=1))


def test_a_time_and_a_response():
    fit = fitted("y, k > 1 ~ Wiener(eta, 2, 0.5, 0.3)")
    time, upper = (0.3 + np.tanh(ETA) / ETA).mean(-1), special.expit(2 * ETA).mean(-1)
    records = means_of(fit, "g")["means"]
    assert [each["of"] for each in records] == ["y"] * 2 + ["k > 1"] * 4
    assert_estimates(records[:2], time, mean=1e-7, sd=1e-6)
    assert_estimates(records[2:], np.stack([1 - upper, upper], axis=-1), mean=1e-7, sd=1e-6)
    assert means_of(fit, "g", of="y")["means"] == records[:2]


def test_a_value_is_averaged_over_rows_and_listed_by_option():
    result = means_of(fitted("y ~ Normal(eta, 1)"), "g", of="eta * index(side)")
    assert_estimates(result["means"], BY_OPTION.mean(3))


def test_rows_that_are_one_vector_are_averaged_over_too():
    fit = fitted("y ~ MvNormal(eta, cov=exp(-abs(x - x[t'])) + (t == t'))")
    assert_estimates(means_of(fit, "g")["means"], ETA.mean(-1))
    assert "Gaussian process" in means_of(fit, "x=0")["warnings"]


def test_a_dimension_of_a_wide_outcome_is_kept_if_asked():
    fit = fitted("v ~ Normal(eta * index(side), 1)")
    assert_estimates(means_of(fit, "g")["means"], BY_OPTION.mean((2, 3)))
    assert_estimates(means_of(fit, "g", "side=r,l")["means"], BY_OPTION.mean(3)[..., [2, 0]])


@pytest.mark.parametrize(
    ("observe", "of", "message"),
    [
        ("y ~ Cauchy(eta, 1)", None, "has no mean"),
        ("y ~ VonMises(eta, 1)", None, "angle"),
        ("y ~ Normal(eta, 1)\nobserve k ~ Poisson(exp(eta))", None, "the outcomes y, k"),
        ("sqrt(y) ~ Normal(eta, 1)", "y", "--of sqrt_y"),
    ],
)
def test_refusals(observe, of, message):
    with pytest.raises(SpeccError, match=message):
        means_of(fitted(observe), "g", of=of)


def test_a_value_that_no_parameter_enters_has_no_spread():
    (record,) = means_of(fitted("y ~ Normal(eta, 1)"), of="k / n")["means"]
    assert record["sd"] == 0 and record["mean"] == record["lower"] == pytest.approx(np.mean(TRIES % 4 / TRIES))


def test_a_hurdles_count_that_is_hardly_ever_above_zero_is_one():
    (record,) = means_of(fitted("k ~ Hurdle(0.2, NegativeBinomial(exp(eta - 40), 2))"))["means"]
    assert record["mean"] == pytest.approx(0.8)


RATED = "rating ~ OrderedProbit(eta, index(gap))"
SHARES, CHOSEN = np.diff(BELOW, axis=2), special.softmax(BY_OPTION, axis=2)  # [draw, g, category, row]


@pytest.mark.parametrize(
    ("observe", "of", "by_row"),
    [
        (RATED, "index(rating)", np.einsum("dgcr,c->dgr", SHARES, [1, 2, 3])),
        (f'{RATED}\ntop = rating >= "mid"', "top * (n + g)", (1 - SHARES[:, :, 0]) * np.array([TRIES, TRIES + 1])),
        ("minimum(k + 1, 3) ~ OrderedProbit(eta, index(gap))", "minimum(k + 1, 3) >= 3", SHARES[:, :, 2]),
        ("pick ~ Categorical(softmax(eta * index(side), side))", 'pick == "m"', CHOSEN[:, :, 1]),
        ("1 + (k > 1) ~ Categorical(softmax(eta * index(side), side))", "1 + (k > 1) == 1", CHOSEN[:, :, 0]),
        ("k > 1 ~ Bernoulli(logistic(eta))", "5 + 10 * (k > 1)", 5 + 10 * special.expit(ETA)),
        ("y, k > 1 ~ Wiener(eta, 2, 0.5, 0.3)", "1 - (k > 1)", special.expit(-2 * ETA)),
    ],
)
def test_a_function_of_a_category_is_averaged_over_the_models_probabilities(observe, of, by_row):
    result = means_of(fitted(observe), "g", of=of)
    assert_estimates(result["means"], by_row.mean(-1), mean=1e-7, sd=1e-6)
    assert not result["warnings"]


@pytest.mark.parametrize(
    ("kind", "ratings", "points"),
    [
        ('ordered("-1", "0", "5")', ["5", "0"], [-1, 0, 5]),
        ('ordered("a", "b", "c")', ["a", "c"], [1, 2, 3]),
        ("int", [1, 3], [1, 2, 3]),
    ],
)
def test_a_ratings_probabilities_lead_to_its_mean(kind, ratings, points):
    spec = f'table t from "d.csv" {{ g: bool, x: real, r: {kind} }}\nb ~ Normal(0, 1)\ndim gap = 2\n'
    data = frames(t={"g": COLUMNS["g"], "x": X, "r": ratings * (N // 2)})
    fit = fit_with_draws(f"{spec}observe r ~ OrderedProbit(b * (x + g), index(gap))", data, b=B)
    of = means_of(fit)["description"].partition("For the mean rating, use --of ")[2].strip('".')
    result, expected = means_of(fit, of=of, pairs=["g"]), SHARES.mean(-1) @ points
    assert_estimates(result["means"], expected)
    assert_estimates(result["pairs"], np.diff(expected))


@pytest.mark.parametrize(
    ("observe", "of"),
    [
        ("y ~ Normal(eta, 1)", "y > 1.5"),
        (RATED, "index(rating) - mean(index(rating), t)"),
        (f"{RATED}\nobserve k ~ Poisson(exp(eta))", "k * index(rating)"),
        ("y, k > 1 ~ Wiener(eta, 2, 0.5, 0.3)", "y * (k > 1)"),
        ("y, k > 1 ~ Wiener(eta, 2, 0.5, 0.3) deadline 3", "1 - (k > 1)"),
    ],
)
def test_the_observed_mean_does_not_pass_for_the_models(observe, of):
    with pytest.raises(SpeccError, match="the data's and not the model's"):
        means_of(fitted(observe), "g", of=of)


def test_a_residual_says_that_its_outcome_is_the_observed_one():
    result = means_of(fitted("y ~ Normal(eta, 1)"), "g", of="y - eta")
    assert_estimates(result["means"], (COLUMNS["y"] - ETA).mean(-1))
    assert "keeps its observed y" in result["description"] and "keeps its observed values" in result["warnings"]
