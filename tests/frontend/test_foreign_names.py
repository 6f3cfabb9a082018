"""Each recipe for another language's function is taken from the error message, run, and compared with SciPy."""

import re

import numpy as np
import pytest
from scipy import special, stats

from specc.errors import SpeccError
from specc.frontend.expressions import CALLABLE
from specc.frontend.foreign_names import RECIPES, RENAMED
from specc.words import bare_letters
from support.interpreted import interpret, logp, value_of
from support.small_spec import extended

x, y, count = np.array([0.2, 0.9, 0.5]), np.array([0.3, 0.4, 0.5]), np.array([0, 2, 1])
X, b = np.outer(x, [1, 2]), np.array([1, 4])
NUMBERS = {"mu": 0.3, "sigma": 1.5, "low": 0.1, "high": 0.95, "df": 4, "p": 0.25, "kappa": 6, "n": 5, "rate": 2}
NUMBERS |= {"alpha": 3, "beta": 2, "ndt": 0.1, "b1": 2, "b2": 3, "drift": 1, "boundary": 1.5, "bias": 0.4, "q": 0.4}
HEAD = "".join(f"const {name} = {value}\n" for name, value in NUMBERS.items())
HEAD += """table row from "d.csv" { x: real, y: real, count: int }
dim coef = 2
X = x * index(coef)
b = index(coef) ^ 2
S = sigma ^ 2 * (row == row')
"""
DATA = {"x": x, "y": y, "count": count}
norm = stats.norm(0.3, 1.5)

VALUES = {
    "scale": stats.zscore(x, ddof=1),
    "center": x - x.mean(),
    "var": x.var(ddof=1),
    "diff": np.r_[np.nan, np.diff(x)],
    "prod": x.prod(),
    "cumprod": x.cumprod(),
    "inprod": X @ b,
    "poly": np.polyval([3, 2, 0], x),
    "ifelse": x,
    "pow": x**y,
    "square": x * x,
    "step": np.ones(3),
    "equals": x == y,
    "clip": x.clip(0.1, 0.95),
    "round": [0, 1, 1],
    "ceil": np.ceil(x),
    "mod": x % y,
    "log2": np.log2(x),
    "log1m": np.log(1 - x),
    "exp2": np.exp2(x),
    "tan": np.tan(x),
    "sinh": np.sinh(x),
    "cosh": np.cosh(x),
    "atanh": np.arctanh(x),
    "erf": special.erf(x),
    "lbeta": special.betaln(x, y),
    "tgamma": special.gamma(x),
    "pexp": stats.expon.cdf(x, scale=0.5),
    "normal_lpdf": norm.logpdf(x),
    "ZeroSumNormal": [-1.5, 1.5],
}
DENSITIES = {
    "std_normal": ("x", stats.norm.pdf(x)),
    "TruncatedNormal": ("x", norm.pdf(x) / (norm.cdf(0.95) - norm.cdf(0.1))),
    "Censored": ("count", [norm.cdf(0.1), norm.sf(0.95), norm.sf(0.95)]),
    "HalfStudentT": ("x", 2 * stats.t.pdf(x, 4, 0, 1.5)),
    "HalfFlat": ("x", 1),
    "ChiSquared": ("x", stats.chi2.pdf(x, 4)),
    "beta_proportion": ("x", stats.beta.pdf(x, 1.5, 4.5)),
    "bernoulli_logit": ("count > 0", stats.bernoulli.pmf(count > 0, special.expit(0.3))),
    "binomial_logit": ("count", stats.binom.pmf(count, 5, special.expit(0.3))),
    "poisson_log": ("count", stats.poisson.pmf(count, np.exp(0.3))),
    "categorical_logit": ("1 + (count > 0)", special.softmax(b)[[0, 1, 1]]),
    "neg_binomial": ("count", stats.nbinom.pmf(count, 3, 2 / 3)),
    "exp_mod_normal": ("x", stats.exponnorm.pdf(x, 1 / (2 * 1.5), 0.3, 1.5)),
    "shifted_lognormal": ("x", stats.lognorm.pdf(x, 1.5, 0.1, np.exp(0.3))),
    "multi_normal": ("x", norm.pdf(x)),
    "NormalMixture": ("x", 0.25 * norm.pdf(x) + 0.75 * stats.norm.pdf(x)),
    "zero_inflated_poisson": ("count", 0.25 * (count == 0) + 0.75 * stats.poisson.pmf(count, 2)),
    "zero_inflated_binomial": ("count", 0.4 * (count == 0) + 0.6 * stats.binom.pmf(count, 5, 0.25)),
    "zero_inflated_negbinomial": ("count", 0.25 * (count == 0) + 0.75 * stats.nbinom.pmf(count, 6, 0.75)),
    "zero_inflated_beta": ("x * (count > 0)", np.where(count, 0.75 * stats.beta.pdf(x, 3, 2), 0.25)),
    "zero_one_inflated_beta": ("count / 2", [0.25 * 0.6, 0.25 * 0.4, 0.75 * stats.beta.pdf(0.5, 3, 2)]),
    "hurdle_poisson": ("count", np.where(count, 0.75 * stats.poisson.pmf(count, 2) / stats.poisson.sf(0, 2), 0.25)),
    "hurdle_negbinomial": ("count", np.where(count, 0.75 * stats.nbinom.pmf(count, 6, 0.75) / (1 - 0.75**6), 0.25)),
    "hurdle_lognormal": ("count", np.where(count, 0.75 * stats.lognorm.pdf(count, 1.5, 0, np.exp(0.3)), 0.25)),
    "hurdle_gamma": ("count", np.where(count, 0.75 * stats.gamma.pdf(count, 3, scale=0.5), 0.25)),
    "DiracDelta": ("count", np.where(count, 0.75 * norm.pdf(count), 0.25)),
    "N": ("x", norm.pdf(x)),
    "dnorm": ("x", norm.pdf(x)),
    "dlnorm": ("x", stats.lognorm.pdf(x, 1.5, 0, np.exp(0.3))),
    "dt": ("x", stats.t.pdf(x, 4, 0.3, 1.5)),
    "dbin": ("count", stats.binom.pmf(count, 5, 0.25)),
}


def message(name):
    with pytest.raises(SpeccError) as caught:
        interpret(HEAD + f"z = {name}(x)", row=DATA)
    return caught.value.message.removeprefix(f"unknown function or distribution '{name}'.")


def recipe(name):
    return re.match(r" Write '(.*?)'\.", message(name))[1]


@pytest.mark.parametrize("name", VALUES)
def test_a_recipe_gives_the_function(name):
    got = value_of(interpret(HEAD + f"z = {recipe(name)}", row=DATA), "z")
    assert got == pytest.approx(np.array(VALUES[name], float), nan_ok=True)


@pytest.mark.parametrize("name", DENSITIES)
def test_a_recipe_gives_the_distribution(name):
    outcome, densities = DENSITIES[name]
    got = logp(interpret(HEAD + f"observe {outcome} ~ {recipe(name)}", row=DATA))
    assert got == pytest.approx(np.log(densities).sum())


def test_the_wiener_recipe_has_the_arguments_in_order():
    by_name = "Wiener(ndt=ndt, bias=bias, boundary=boundary, drift=drift)"
    ours, named = (interpret(HEAD + f"observe x, count > 0 ~ {d}", row=DATA) for d in (recipe("dwiener"), by_name))
    assert logp(ours) == logp(named)


def test_every_recipe_is_tested_and_every_new_name_exists():
    tested = {RECIPES[bare_letters(name)] for name in [*VALUES, *DENSITIES, "dwiener"]}
    assert {each for each in RECIPES.values() if each.code} == tested
    for name, ours in RENAMED.items():
        assert ours in CALLABLE and message(name) == f" Did you mean '{ours}'?"


@pytest.mark.parametrize(
    "name", ["median", "sort", "cor", "asin", "digamma", "pbeta", "LogitNormal", "MvStudentT", "gp"]
)
def test_another_function_is_not_taken_for_a_typo(name):
    assert "Did you mean" not in message(name)


def test_a_precision_is_not_passed_off_as_an_sd():
    assert "precision" in message("dnorm")


def test_a_dotted_function_is_not_taken_for_a_header():
    with pytest.raises(SpeccError, match=r"missing\(x\) for is.na"):
        extended("x = is.na(gap)")
