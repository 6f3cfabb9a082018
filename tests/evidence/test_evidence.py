"""Bayes factors against a null, held to closed forms and quadrature."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import specc
from specc.comparison import ranking
from specc.evidence import weighing
from support.commands import command, command_json, refusal
from support.posteriors import fit_with_draws, warnings_of

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")

RNG = np.random.default_rng(1)
X, Z = RNG.normal(2, 1, 40), RNG.normal(size=40)
Y = 1 + 0.4 * X + 0.2 * Z + RNG.normal(size=40)
ROWS = pd.DataFrame({"x": X, "z": Z, "y": Y})
TABLE = 'table t from "t.csv" { x: real, z: real, y: real }\n'
LINE = f"""{TABLE}const width = 1
dim k = ("x", "z")
a ~ Normal(0, 3)
b[k] ~ Normal(0, width)
observe y ~ Normal(a + b["x"] * x + b["z"] * z, 1)
"""
RATIO, BRIDGE = "density ratio", "bridge sampling"


def marginal(a=3, x=1, z=1, mean=0):
    """Of the line, with these widths of its priors."""
    covariance = np.eye(len(Y)) + a**2 + x**2 * np.outer(X, X) + z**2 * np.outer(Z, Z)
    return stats.multivariate_normal.logpdf(Y - mean, cov=covariance)


def agrees(result, exact, method):
    (row,) = result["results"]
    assert row["method"] == method
    assert row["se"] < 0.05
    assert row["log_bayes_factor"] == pytest.approx(exact, abs=4 * row["se"] + 0.002)


def weighed(text, null, rows=ROWS, **options):
    return specc.parse(text).evidence(null, data=rows, seed=1, **{"draws": 500, "chains": 2} | options)


@pytest.fixture(scope="module")
def line():
    return specc.parse(LINE).fit(data=ROWS, draws=500, chains=2, seed=1)


@pytest.fixture
def spec(tmp_path):
    ROWS.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "line.cog").write_text(LINE)
    return tmp_path / "line.cog"


@pytest.mark.parametrize(
    ("null", "fixed"),
    [
        ({"b[x]": 0}, {"x": 0}),
        ({"b[x]": -1.5}, {"x": 0, "mean": -1.5 * X}),  # over ten SDs from every draw
        pytest.param({"b[z]": 0.5, "a": 1}, {"a": 0, "z": 0, "mean": 1 + 0.5 * Z}, marks=pytest.mark.slow),
        pytest.param({"b": 0}, {"x": 0, "z": 0}, marks=pytest.mark.slow),
    ],
)
def test_coefficients_that_are_tied_to_the_intercept(line, null, fixed):
    agrees(line.evidence(null, seed=1), marginal() - marginal(**fixed), RATIO)


COIN = 'table t from "t.csv" { hit: bool }\np ~ %s\nobserve hit ~ Bernoulli(p)'
TOSSES = pd.DataFrame({"hit": [1] * 21 + [0] * 9})


@pytest.mark.parametrize(
    ("prior", "low", "method"),
    [
        ("Beta(2, 3)", 0, RATIO),
        ("Beta(2, 3) in [0.5, 1]", 0.5, BRIDGE),
        pytest.param("Beta(2, 3) in [0.4, 1]", 0.4, RATIO, marks=pytest.mark.slow),
        pytest.param("Beta(2, 3) in [0.6, 1]", 0.6, BRIDGE, marks=pytest.mark.slow),
    ],
)
def test_a_null_inside_on_and_outside_the_bounds(prior, low, method):
    kept = stats.beta.logsf(low, 23, 12) - stats.beta.logsf(low, 2, 3)
    exact = special.betaln(23, 12) - special.betaln(2, 3) + kept - 30 * np.log(0.5)
    agrees(weighed(COIN % prior, {"p": 0.5}, TOSSES), exact, method)


def over(prior, log_likelihood):
    """The log of a likelihood's mean over a prior of one number."""
    values = prior.ppf((np.arange(400) + 0.5) / 400)
    return special.logsumexp([log_likelihood(value) for value in values]) - np.log(len(values))


@pytest.mark.slow
def test_a_prior_that_has_a_parameter_is_bridged():
    text = TABLE + "a ~ Normal(0, 3)\ns ~ HalfNormal(1)\nb ~ Normal(0, s)\nobserve y ~ Normal(a + b * x, 1)"
    exact = over(stats.halfnorm, lambda s: marginal(x=s, z=0)) - marginal(x=0, z=0)
    agrees(weighed(text, {"b": 0}, draws=2000), exact, BRIDGE)


@pytest.mark.slow
def test_other_priors_may_read_the_tested_parameter():
    text = TABLE + "m ~ Normal(0, 1)\nb ~ Normal(m, 0.2)\na ~ Normal(0, 3)\nobserve y ~ Normal(a + b * x, 1)"
    agrees(weighed(text, {"m": 0}), marginal(x=np.hypot(1, 0.2), z=0) - marginal(x=0.2, z=0), RATIO)


@pytest.mark.slow
def test_other_bounds_may_read_the_tested_parameter():
    text = TABLE + "m ~ Normal(0, 1)\nb ~ Uniform(m, m + 1)\na ~ Normal(0, 3)\nobserve y ~ Normal(a + b * x, 1)"
    b = np.linspace(-1, 2, 301)
    likelihood = np.exp([marginal(x=0, z=0, mean=each * X) for each in b])
    full = integrate.simpson(likelihood * (stats.norm.cdf(b) - stats.norm.cdf(b - 1)), x=b)
    exact = np.log(full / integrate.simpson(likelihood[100:201], x=b[100:201]))
    agrees(weighed(text, {"m": 0}, draws=2000), exact, RATIO)


@pytest.mark.slow
def test_an_angle_across_the_seam():
    angles = (np.random.default_rng(1).vonmises(3, 2, 20) + np.pi) % (2 * np.pi) - np.pi
    text = 'table t from "t.csv" { y: real }\nmu ~ VonMises(0, 0.5)\nobserve y ~ VonMises(mu, 2)'

    def log_likelihood(mu):
        return stats.vonmises.logpdf(angles, 2, mu).sum()

    exact = over(stats.vonmises(0.5), log_likelihood) - log_likelihood(-3)
    agrees(weighed(text, {"mu": -3}, pd.DataFrame({"y": angles})), exact, BRIDGE)


@pytest.mark.slow
def test_a_null_beyond_the_draws_of_a_skewed_posterior_is_bridged():
    """At the null, the noise must be far larger than in any draw."""
    text = TABLE + "a ~ Normal(0, 3)\nb ~ Normal(0, 1)\ns ~ LogNormal(0, 1)\nobserve y ~ Normal(a + b * x, s)"
    s = np.linspace(0.4, 5, 200)

    def log_integral(mean, width):
        shared = 9 + width**2 * np.outer(X, X)
        logs = [stats.multivariate_normal.logpdf(Y - mean, cov=shared + each**2 * np.eye(40)) for each in s]
        return special.logsumexp(logs + stats.lognorm.logpdf(s, 1))

    agrees(weighed(text, {"b": -2}), log_integral(0, 1) - log_integral(-2 * X, 0), BRIDGE)


@pytest.mark.slow
def test_faults_that_both_models_share_cancel():
    flat = weighed(LINE.replace("Normal(0, 3)", "Flat()"), {"b[x]": 0})
    agrees(flat, marginal(a=300) - marginal(a=300, x=0), RATIO)
    halved, whole = (
        LINE.replace(", 1)\n", ", s)\n").replace("a ~", f"s ~ {s}\na ~") for s in ("Normal(0, 1)", "HalfNormal(1)")
    )
    (row,) = weighed(whole, {"b[z]": 0}, draws=2000)["results"]
    assert weighed(halved, {"b[z]": 0})["results"][0]["log_bayes_factor"] == pytest.approx(
        row["log_bayes_factor"], abs=0.03
    )


@pytest.mark.parametrize(
    ("priors", "null", "cause"),
    [
        ("b ~ Flat()", "b", "Flat is not normalised"),
        ("m ~ Flat()\nb ~ Normal(m, 1)", "b", "Flat is not normalised"),
        ("m ~ Normal(0, 1)\nb ~ Flat() in [0, exp(m)]", "m", "Flat is not normalised"),
        ("m ~ Normal(0, 1)\nb ~ Normal(0, 0.5 + m)", "m", "part of its prior is lost"),
        ("dim k = 2\nc[k] ~ Normal(0, 1) ordered\nb = c[1]", "c[1]", "joint prior"),
        ("b ~ Normal(0, 1)", "bb", "'bb' is not a parameter"),
    ],
)
def test_priors_that_give_no_bayes_factor(priors, null, cause):
    with pytest.raises(specc.SpeccError, match=cause):
        weighed(f"{TABLE}{priors}\nobserve y ~ Normal(b * x, 1)", {null: 0}, draws=100, chains=1)


@pytest.mark.slow
def test_the_command_sweeps_and_says_which_model_is_favoured(spec):
    done = command("evidence", spec, "--null", "b[x]=0", "--sweep", "width=0.5,1000", "--seed", 1, "--draws", 200)
    narrow, wide = (np.exp(marginal(x=w, z=w) - marginal(x=0, z=w)) for w in (0.5, 1000))
    said = re.findall(r"With width = (\S+), the data favour the (\w+) model .* a factor of (\S+)\.\n", done.out)
    assert [each[:2] for each in said] == [("0.5", "full"), ("1000", "null")]
    assert [float(each[2]) for each in said] == pytest.approx([narrow, 1 / wide], rel=0.01)
    assert "depends on the prior" in done.out


@pytest.mark.slow
def test_the_curve_is_drawn_and_a_saved_fit_gives_the_same_factor(spec, tmp_path):
    figure, saved = tmp_path / "curve.svg", tmp_path / "line.nc"
    flags = "--null", "b[x]=0", "--seed", 1
    result = command_json("evidence", spec, *flags, "--sweep", "width=1,0.1", "-o", figure, "--log", "--title", "Slope")
    assert [row["constants"] for row in result["results"]] == [{"width": 1}, {"width": 0.1}]
    assert "Slope" in figure.read_text("utf-8") and "1/3" in figure.read_text("utf-8")
    command_json("fit", spec, "--seed", 1, "-o", saved)
    (row,) = command_json("evidence", saved, *flags)["results"]
    assert row == result["results"][0] | {"constants": {}}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--null", "b[x]"], "--null takes NAME=VALUE"),
        (["--null", "b[y]=0"], "Its elements are b[x], b[z]"),
        (["--null", "width=0"], "is a constant"),
        (["--null", "a=inf"], "finite number"),
        (["--null", "a=0", "--fix", "a=1"], "fixed twice"),
        (["--null", "a=0", "--sweep", "widht=1,2"], "Did you mean 'width'?"),
        (["--null", "a=0", "--sweep", "width=1,2", "--set", "width=3"], "both set and swept"),
        (["--null", "a=0", "--sweep", "width=1,-2"], "must be positive"),
        (["--null", "a=0", "--draws", "20"], "at least 100 draws"),
    ],
)
def test_bad_flags(spec, flags, cause):
    assert cause in refusal("evidence", spec, *flags)


def test_a_saved_fit_cannot_be_swept():
    assert "give its spec" in refusal("evidence", "line.nc", "--null", "a=0", "--sweep", "width=1,2")


def test_a_doubtful_fit_passes_its_doubt_on():
    apart = np.random.default_rng(1).normal(np.repeat([1.6, 2], 100), 0.15)
    fit = fit_with_draws(TABLE + "a ~ Normal(0, 3)\nobserve y ~ Normal(a, 1)", {"t": ROWS}, a=apart)
    assert "the fit is doubtful, and so is the Bayes factor" in warnings_of(fit.evidence, {"a": 1.5})[1]


@pytest.mark.slow
def test_a_factor_with_a_large_error_is_not_printed(tmp_path, monkeypatch):
    for module in (weighing, ranking):
        monkeypatch.setattr(module, "log_marginal_likelihood", lambda *_: (-20.0, 0.6))
    draws = np.random.default_rng(1).beta(23, 12, 400).clip(0.501)
    fit_with_draws(COIN % "Uniform(0.5, 1)", {"t": TOSSES}, p=draws).save(saved := tmp_path / "coin.nc")
    (row,) = command_json("evidence", saved, "--null", "p=0.5")["results"]
    assert (row["log_bayes_factor"], row["se"]) == pytest.approx((30 * np.log(2) - 20, 0.6))
    done = command("evidence", saved, "--null", "p=0.5")
    assert "2.21" not in done.out and "cannot tell" in done.out and "ten times the draws" in done.err
    done = command("compare", saved, saved, "--bayes-factor")
    assert "(error" not in done.out and "cannot be told" in done.out and "is not shown" in done.err


@pytest.mark.published
@pytest.mark.slow
def test_every_and_each_over_prior_widths(published):
    model = specc.parse("""
    table trial from "t.csv" { logRTresid: real, quant: factor("every", "each") }
    const width = 10
    every ~ Normal(0, 10)
    slower ~ Normal(0, width)
    sigma ~ HalfNormal(10)
    observe logRTresid ~ Normal(every + slower * (quant == "each"), sigma)""")
    result = model.evidence({"slower": 0}, sweep={"width": [0.1, 10]}, data=published / "every_each.csv", seed=1)
    assert [row["log_bayes_factor"] for row in result["results"]] == pytest.approx([1.641, -2.698], abs=0.03)


@pytest.mark.published
@pytest.mark.slow
def test_the_n400_of_a_maximal_model(published):
    """Nicenboim, Schad and Vasishth's textbook has 52.3."""
    model = specc.parse("""
    table trial from "t.csv" { subj: factor, item: factor, cloze: real, n400: real }
    regression mu = center(cloze) + (center(cloze) | subj) + (center(cloze) | item) {
      intercept ~ Normal(2, 5)
      b ~ Normal(0, 5)
      sd ~ HalfNormal(2)
      corr ~ LKJ(4)
    }
    sigma ~ Normal(10, 5) in [0, inf]
    observe n400 ~ Normal(mu, sigma)""")
    (row,) = model.evidence({"mu_b[center(cloze)]": 0}, data=published / "n400.csv", seed=1)["results"]
    assert row["log_bayes_factor"] == pytest.approx(np.log(52), abs=0.2) and row["se"] < 0.08
