"""`--typical` and `--new`, and effects that must move or be made up when a column is set."""

import numpy as np
import pytest
from scipy import special, stats

from specc import Fit, SpeccError
from specc.frontend import parse_spec
from specc.problem import bind, fix_parameters
from specc.results import Posterior
from support.marginal import around, assert_estimates, means_of
from support.posteriors import RUN, fit_with_draws, frames

rng = np.random.default_rng(2)
N, DRAWS = 48, 200
SUBJECT, ITEM, G, X = np.arange(N) % 4, rng.choice(6, N), np.arange(N) // 4 % 2, rng.uniform(0, 2, N)
AGE = np.array([1.0, 2, 2, 5])
COLUMNS = {"subject": SUBJECT, "item": ITEM, "g": np.array(["p", "q"])[G], "x": X, "age": AGE[SUBJECT], "y": X / 3}
TABLE = 'table t from "d.csv" { subject: factor, item: factor, g: factor("p", "q"), x: real, age: real, y: real }\n'
HYPER = "m ~ Normal(0, 1)\ntau ~ HalfNormal(1)\n"
M, TAU = around(rng, 0.7, 0.1, draws=DRAWS), around(rng, 0.6, 0.05, draws=DRAWS)
U = np.abs(around(rng, 0.5, 0.1, 4, draws=DRAWS))
CLOSE = {"mean": 0.004, "sd": 0.04}


def fitted(statements, table=TABLE, columns=COLUMNS, **draws):
    return fit_with_draws(table + HYPER + statements, frames(t=columns), m=M, tau=TAU, **draws)


@pytest.mark.parametrize(
    ("prior", "effect"),
    [("Normal(m, tau)", "u[subject]"), ("Normal(0, 1)", "m + tau * u[subject]")],
    ids=["centred", "by hand"],
)
def test_a_lognormal_population(prior, effect):
    fit = fitted(f"u[subject] ~ {prior}\nobserve y ~ LogNormal({effect} + x, 1)", u=U)
    typical, new = means_of(fit, typical=["subject"]), means_of(fit, new=["subject"])
    assert_estimates(typical["means"], np.exp(M + 0.5) * np.exp(X).mean())
    assert_estimates(new["means"], np.exp(M + 0.5 + TAU**2 / 2) * np.exp(X).mean(), **CLOSE)
    assert not typical["warnings"] + new["warnings"]
    assert means_of(fit, new=["subject"]) == new != means_of(fit, new=["subject"], seed=2)


m, tau = M[:, None], TAU[:, None]
POPULATIONS = {
    "Beta(5 * m, 5 * tau)": stats.beta(5 * m, 5 * tau),
    "LogNormal(m, tau)": stats.lognorm(tau, scale=np.exp(m)),
    "Normal(m, tau) in [0, 1]": stats.truncnorm(-m / tau, (1 - m) / tau, m, tau),
    "Gamma(5 * m, 3 * tau)": stats.gamma(5 * m, scale=1 / (3 * tau)),
    "InverseGamma(9 * m, tau)": stats.invgamma(9 * m, scale=tau),
    "StudentT(7, m, tau)": stats.t(7, m, tau),
    "Laplace(m, tau)": stats.laplace(m, tau),
    "Logistic(m, tau)": stats.logistic(m, tau),
    "HalfNormal(tau)": stats.halfnorm(0, tau),
    "Exponential(tau)": stats.expon(0, 1 / tau),
    "Weibull(3 * m, tau)": stats.weibull_min(3 * m, scale=tau),
    "Uniform(-m, 2 * tau)": stats.uniform(-m, 2 * tau + m),
    "Shifted(Exponential(tau), -m)": stats.expon(-m, 1 / tau),
    "Wald(m, 3)": stats.invgauss(m / 3, scale=3),
}


@pytest.mark.parametrize(
    "prior", [each if at < 1 else pytest.param(each, marks=pytest.mark.slow) for at, each in enumerate(POPULATIONS)]
)
def test_any_population(prior):
    fit, law = fitted(f"u[subject] ~ {prior}\nobserve y ~ Normal(tanh(u[subject]), 1)", u=U), POPULATIONS[prior]
    assert_estimates(means_of(fit, typical=["subject"])["means"], np.tanh(law.mean()), mean=1e-7, sd=1e-6)
    expected = np.tanh(law.ppf((np.arange(400) + 0.5) / 400)).mean(1)
    assert_estimates(means_of(fit, new=["subject"])["means"], expected, **CLOSE)


@pytest.fixture(scope="module")
def maximal():
    """With the variance of each grouping's effect in each cell, and the items' own effects."""
    sd, corr = np.abs(around(rng, [1.2, 0.8], 0.1, 2, draws=DRAWS)), around(rng, 0.5, 0.1, draws=DRAWS)
    w, matrix = around(rng, 0, 0.5, 6, 2, draws=DRAWS), np.where(np.eye(2), 1, corr[:, None, None])
    statements = """
        dim k = 2
        X = match(k, 1: 1, 2: g == "q")
        s[k] ~ HalfNormal(1)
        R[k, k'] ~ LKJ(2)
        u[subject, k] ~ MvNormal(0, scale=s, corr=R)
        w[item, k] ~ Normal(0, tau)
        observe y > 0.3 ~ Bernoulli(Phi(m * (1 + (g == "q")) + sum((u[subject] + w[item]) * X, k)))"""
    fit = fitted(statements, s=sd, R=matrix, u=around(rng, 0, 1, 4, 2, draws=DRAWS), w=w)
    subjects = np.column_stack([sd[:, 0] ** 2, (sd**2).sum(1) + 2 * corr * sd.prod(1)])
    return fit, subjects, tau**2 * [1, 2], w.cumsum(-1)[:, ITEM]


@pytest.mark.slow
def test_crossed_groupings_with_correlated_slopes(maximal):
    fit, subjects, items, own_items = maximal
    eta = m * [1, 2]
    cases = [
        ({"new": ["subject", "item"]}, special.ndtr(eta / np.sqrt(1 + subjects + items))),
        ({"new": ["item"], "typical": ["subject"]}, special.ndtr(eta / np.sqrt(1 + items))),
        ({"new": ["subject"]}, special.ndtr((eta[:, None] + own_items) / np.sqrt(1 + subjects[:, None])).mean(1)),
    ]
    for options, expected in cases:
        result = means_of(fit, pairs=["g"], **options)
        assert_estimates(result["means"], expected, **CLOSE)
        assert_estimates(result["pairs"], np.diff(expected), mean=0.01, sd=0.04)


@pytest.mark.slow
def test_two_members_in_one_row_are_two_new_ones():
    table = 'table t from "d.csv" { subject: factor, rival: factor of subject, y: real }\n'
    columns = {"subject": SUBJECT, "rival": (SUBJECT + 1) % 4, "y": X}
    fit = fitted("u[subject] ~ Normal(m, tau)\nobserve y ~ LogNormal(u[subject] - u[rival], 1)", table, columns, u=U)
    assert_estimates(means_of(fit, new=["subject"])["means"], np.exp(TAU**2 + 0.5), **CLOSE)


def test_an_effect_moves_with_a_prior_that_reads_the_column():
    """So a centred model gives what the same model gives non-centred."""
    fit = fitted(
        """
        years = unique(age, t, group=subject)
        u[subject] ~ Normal(m * (years - mean(years, subject)), tau * years)
        observe y ~ LogNormal(u[subject], 1)""",
        u=U,
    )
    scores = (U - m * (AGE - 2.5)) / (tau * AGE)
    expected = [np.exp(m * (age - 2.5) + tau * age * scores + 0.5).mean(1) for age in (1, 2)]
    assert_estimates(means_of(fit, "age=1,2")["means"], np.column_stack(expected), mean=1e-7, sd=1e-7)
    assert_estimates(means_of(fit, "age=1,2", typical=["subject"])["means"], np.exp(m * [-1.5, -0.5] + 0.5))


def test_an_effect_keeps_its_rank_in_a_prior_of_any_shape():
    fit = fitted("u[subject] ~ Beta(unique(age, t, group=subject), tau)\nobserve y ~ Normal(u[subject], 1)", u=U)
    expected = stats.beta(3, tau).ppf(stats.beta(AGE, tau).cdf(U)).mean(1)
    assert_estimates(means_of(fit, "age=3")["means"], expected, mean=1e-7, sd=1e-6)


JOINED = TABLE.replace("y: real", "y: real, both: joined(subject, g)")


@pytest.mark.parametrize("absent", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_joined_column_follows_its_part(absent):
    keep = ~(absent & (SUBJECT == 3) & (G == 1))
    v = around(rng, np.linspace(-1, 1, 8), 0.1, 8, draws=DRAWS)
    columns = {name: values[keep] for name, values in COLUMNS.items()}
    fit = fitted(
        "v[both] ~ Normal(0, tau)\nobserve y ~ LogNormal(m + v[both], 1)", JOINED, columns, v=v[:, : 8 - absent]
    )
    factors = np.exp(v)
    factors[:, 7] = np.exp(TAU**2 / 2) if absent else factors[:, 7]
    expected = np.exp(m + 0.5) * factors.reshape(-1, 4, 2)[:, SUBJECT[keep]].mean(1)
    result = means_of(fit, "g")
    assert_estimates(result["means"], expected, **(CLOSE if absent else {}))
    assert ("never fitted" in result["description"]) == absent and not result["warnings"]
    assert_estimates(means_of(fit, new=["subject"])["means"], np.exp(M + 0.5 + TAU**2 / 2), **CLOSE)
    assert_estimates(means_of(fit, typical=["subject:g"])["means"], np.exp(M + 0.5))


@pytest.mark.slow
def test_a_latent_keeps_its_posterior_unless_its_prior_changes():
    fit = fitted("""
        z[subject] ~ Bernoulli(logistic(m * (unique(age, t, group=subject) - 2)))
        observe y ~ Normal(x + tau * z[subject], 3)""")
    z = fit._posterior.latents["z"].reshape(DRAWS, 4)
    assert_estimates(means_of(fit, "x=1")["means"], 1 + TAU * z.mean(1))
    assert_estimates(means_of(fit, "age=1,4")["means"], X.mean() + tau * special.expit(m * [-1, 2]), **CLOSE)
    population = X.mean() + TAU * special.expit(m * (AGE - 2)).mean(1)
    assert_estimates(means_of(fit, new=["subject"])["means"], population, **CLOSE)


@pytest.mark.slow
def test_a_population_of_vectors_of_shares():
    shares = np.stack([U, 1 - U], axis=-1)
    fit = fitted("p[subject, g] ~ Dirichlet(3 * m * index(g), over=g)\nobserve g ~ Categorical(p[subject])", p=shares)
    for option in ("new", "typical"):
        got = [each["mean"] for each in means_of(fit, **{option: ["subject"]})["means"]]
        assert got == pytest.approx([1 / 3, 2 / 3], abs=0.002)


def test_a_population_that_was_not_learnt_is_pointed_out():
    fit = fitted("u[subject] ~ Beta(2, 6)\nobserve y ~ Normal(m + u[subject], tau)", u=U)
    result = means_of(fit, typical=["subject"])
    assert_estimates(result["means"], M + 0.25)
    assert "the prior of 'u' has no parameters" in result["warnings"]


@pytest.mark.slow
def test_a_population_without_a_mean_is_pointed_out():
    fit = fitted("u[subject] ~ StudentT(5, m, tau)\nobserve y ~ LogNormal(u[subject], 1)", u=U)
    assert "--typical" in means_of(fit, new=["subject"])["warnings"]


@pytest.mark.parametrize(
    ("prior", "option", "message"),
    [
        ("Flat()", "typical", "no population"),
        ("Normal(0, tau) ordered", "new", "belong together"),
        ("HalfCauchy(tau)", "typical", "has no mean"),
        ("VonMises(m, tau)", "new", "VonMises prior"),
    ],
)
def test_priors_that_give_no_such_member(prior, option, message):
    fit = fitted(f"u[subject] ~ {prior}\nobserve y ~ Normal(u[subject], 1)", u=np.sort(U))
    with pytest.raises(SpeccError, match=message):
        means_of(fit, **{option: ["subject"]})


def test_a_grouping_whose_sd_is_fixed_at_zero_may_still_be_named():
    text = TABLE + "regression mu = 1 + (1 | item) { intercept ~ Normal(0, 1), sd ~ HalfNormal(1) }\n"
    whole = bind(parse_spec(text + "observe y ~ Normal(mu, 1)"), frames(t=COLUMNS))
    problem = bind(fix_parameters(whole.spec, {"mu_sd_item": 0.0}, whole.dataset.labels), frames(t=COLUMNS))
    fit = Fit(Posterior(problem, {"mu_intercept": M.reshape(2, -1)}, {"diverging": np.zeros((2, DRAWS // 2))}, RUN))
    assert_estimates(means_of(fit, new=["item"])["means"], M)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_small_model_gets_the_spread_of_a_heavy_tailed_population(seed):
    fit = fitted("u[subject] ~ Normal(m, 2 * tau)\nobserve y ~ LogNormal(u[subject], 1)", u=U)
    assert_estimates(means_of(fit, new=["subject"], seed=seed)["means"], np.exp(M + 0.5 + 2 * TAU**2), 0.003, 0.015)
