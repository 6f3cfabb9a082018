import arviz_stats
import numpy as np
import pytest
from scipy import special, stats

import specc
from support.commands import command, command_json, refusal
from support.documented import ROOT
from support.posteriors import fit_at, fit_with_draws, frames

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")

RNG = np.random.default_rng(1)
GROUP = np.repeat(np.arange(12), 20)
Y = RNG.normal(0, 2, 12)[GROUP] + RNG.normal(size=len(GROUP))
DATA = frames(t={"g": GROUP, "y": Y, "copy": Y, "k": Y > 0})
POOLED = 'table t from "t.csv" { y: real }\nm ~ Normal(0, 3)\nobserve y ~ Normal(m, 2)'
GROUPED = """
table t from "t.csv" { g: factor, y: real }
m ~ Normal(0, 3)
u[g] ~ Normal(m, 2)
observe y ~ Normal(u[g], 1)
"""
SAME = GROUP[:, None] == GROUP
COVARIANCES = {"pooled": 9 + 4 * np.eye(len(Y)), "grouped": 9 + 4 * SAME + np.eye(len(Y))}


def exact_draws(design, prior, noise):
    covariance = np.linalg.inv(np.linalg.inv(prior) + design.T @ design / noise**2)
    return np.random.default_rng(2).multivariate_normal(covariance @ design.T @ Y / noise**2, covariance, 4000)


@pytest.fixture(scope="module")
def fits():
    pooled = exact_draws(np.ones((len(Y), 1)), np.array([[9]]), 2)
    grouped = exact_draws(np.eye(13)[GROUP + 1], 9 + np.diag([0] + [4] * 12), 1)
    return {
        "pooled": fit_with_draws(POOLED, DATA, m=pooled[:, 0]),
        "grouped": fit_with_draws(GROUPED, DATA, m=grouped[:, 0], u=grouped[:, 1:]),
    }


def left_out(name, units):
    """The density of each unit given all the others, from the inverse of the marginal covariance."""
    precision = np.linalg.inv(COVARIANCES[name])
    spreads = [(np.linalg.inv(precision[np.ix_(units == j, units == j)]), units == j) for j in np.unique(units)]
    return np.array([stats.multivariate_normal.logpdf(c @ (precision @ Y)[own], cov=c) for c, own in spreads])


def sure(text, data=DATA, **point):
    return fit_at(text, data, 200, **point or {"m": 0.5})


def test_leaving_out_observations_matches_exact_values_and_arviz(fits):
    table = specc.compare(fits)
    grouped, pooled = (left_out(name, np.arange(len(Y))) for name in table.file)
    assert table.file.tolist() == ["grouped", "pooled"]
    assert table.elpd.tolist() == pytest.approx([grouped.sum(), pooled.sum()], abs=0.3)
    assert table.elpd_difference_se.tolist() == pytest.approx([0, np.std(grouped - pooled) * len(Y) ** 0.5], rel=0.01)
    assert table.elpd[0] == pytest.approx(arviz_stats.loo(fits["grouped"].tree).elpd, abs=1e-3)
    assert table.log_marginal_likelihood.isna().all()


def test_a_left_out_subject_s_own_parameters_are_integrated_out(fits):
    table = specc.compare(fits, unit="g")
    assert table.elpd[0] == pytest.approx(left_out("grouped", GROUP).sum(), abs=0.1)
    assert table.elpd[1] == pytest.approx(left_out("pooled", GROUP).sum(), abs=0.5)
    assert table.high_pareto_k[0] == 0
    assert table.attrs["integrated"] == {"grouped": ["u"]}


def test_bounded_own_parameters_are_integrated_out_with_their_jacobian():
    text = 'table t from "t.csv" { k: int }\np[t] ~ Beta(2, 3)\nobserve k ~ Binomial(50, p)'
    k = np.array([4, 20, 45])
    fit = fit_with_draws(text, frames(t={"k": k}), p=np.random.default_rng(1).beta(2 + k, 53 - k, (4000, 3)))
    assert specc.compare([fit], unit="t").elpd[0] == pytest.approx(stats.betabinom.logpmf(k, 50, 2, 3).sum(), abs=0.03)
    with pytest.warns(UserWarning, match=r"of 3 observations sway the fit.*Pareto k above 0.7.* at <DataFrame t>:"):
        specc.compare([fit])


def test_parameters_that_other_subjects_read_are_not_a_subject_s_own():
    text, rng = GROUPED.replace("u[g], 1", "u[g] - mean(u, g), 1"), np.random.default_rng(1)
    fit = fit_with_draws(text, DATA, m=rng.normal(size=200), u=rng.normal(size=(200, 12)))
    assert specc.compare([fit], unit="g").attrs["integrated"] == {}


def test_marginal_likelihoods_match_exact_values_within_their_errors(fits):
    with pytest.warns(UserWarning, match="depend on the priors"):
        table = specc.compare(fits, bayes_factor=True, seed=1)
    exact = np.array([stats.multivariate_normal.logpdf(Y, cov=COVARIANCES[name]) for name in table.file])
    assert (table.log_marginal_likelihood_se < 0.01).all()
    assert (abs(table.log_marginal_likelihood - exact) < 4 * table.log_marginal_likelihood_se).all()


def test_a_marginal_likelihood_on_a_simplex():
    text = 'table t from "t.csv" { c: factor }\np[c] ~ Dirichlet(0.7)\nobserve c ~ Categorical(p)'
    counts = np.array([1, 2, 6])
    draws = np.random.default_rng(1).dirichlet(0.7 + counts, 4000)
    fit = fit_with_draws(text, frames(t={"c": np.repeat([*"abc"], counts)}), p=draws)
    exact = stats.dirichlet_multinomial.logpmf(counts, [0.7] * 3, 9) - special.gammaln(10) + np.log(1 * 2 * 720)
    assert specc.compare([fit], bayes_factor=True, seed=1).log_marginal_likelihood[0] == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize(
    "other",
    [
        POOLED.replace("y: real", 'rt: real = "copy"').replace("observe y", "observe rt"),
        POOLED + " where y > 0\nobserve y ~ Normal(m, 2) where y <= 0",
    ],
)
def test_the_same_observations_under_another_name_or_in_two_statements(other):
    table = specc.compare([sure(POOLED), sure(other)])
    assert table.elpd.tolist() == pytest.approx([stats.norm.logpdf(Y, 0.5, 2).sum()] * 2)
    assert table.elpd_difference_se.tolist() == pytest.approx([0, 0])


def test_categories_may_be_coded_differently():
    head = 'table t from "t.csv" { k: TYPE }\nm ~ Beta(1, 1)\n'
    data = frames(t={"k": [1, 0, 0]})
    binary = sure(head.replace("TYPE", "bool") + "observe k ~ Bernoulli(m)", data)
    labelled = sure(head.replace("TYPE", "factor(1, 0)") + "observe k ~ Categorical(0.5, over=k)", data)
    assert specc.compare([binary, labelled]).elpd.tolist() == pytest.approx([3 * np.log(0.5)] * 2)


@pytest.mark.parametrize(
    ("other", "data", "cause"),
    [
        (POOLED.replace("observe y", "observe exp(y)"), DATA, r"different outcomes: 'y' is .* but 'exp\(y\)' is"),
        (POOLED + " where y > 0", DATA, "different rows, with 240 values"),
        (POOLED + "\nobserve y > 0 ~ Bernoulli(m)", DATA, "different outcomes, 'y' against 'y' and 'y > 0'"),
        (POOLED, frames(t={"y": Y[::-1]}), "another order"),
        (POOLED, frames(t={"y": np.append(Y[:-1], 7)}), "different data: .* 'y' is 7 at"),
    ],
)
def test_fits_of_different_observations_are_refused(other, data, cause):
    with pytest.raises(specc.SpeccError, match=cause):
        specc.compare([sure(POOLED), sure(other, data)])


def test_a_shared_latent_changes_the_unit_of_observation():
    text = GROUPED.replace("Normal(m, 2)", "Bernoulli(m)")
    pair = [sure(POOLED), sure(text)]
    with pytest.raises(specc.SpeccError, match="different units of observation, 240 against 12"):
        specc.compare(pair)
    with pytest.raises(specc.SpeccError, match="spans more than one 't'"):
        specc.compare(pair, unit="t")
    with pytest.raises(specc.SpeccError, match="'subject' is none"):
        specc.compare(pair, unit="subject")
    classes = [stats.norm.logpdf(Y, mean).reshape(12, 20).sum(1) + np.log(0.5) for mean in (0, 1)]
    exact = [stats.norm.logpdf(Y, 0.5, 2).sum(), np.logaddexp(*classes).sum()]
    assert sorted(specc.compare(pair, unit="g").elpd) == pytest.approx(sorted(exact))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Normal(0, 3)", "Flat() in [0, 1]", "Flat is not normalised"),
        ("Normal(m, 2)", "Normal(index(g), 2) ordered", "'ordered' prior whose elements differ"),
        ("Normal(m, 2)", "Normal(0, m)", "part of its prior is lost: Normal's sd must be positive"),
        ("Normal(u[g], 1)", "Density(-(y - u[g]) ^ 2)", "a Density need not integrate"),
    ],
)
def test_unnormalised_models_have_no_bayes_factor(old, new, cause):
    fit = sure(GROUPED.replace(old, new), m=0.5, u=np.arange(12))
    assert np.isfinite(specc.compare([fit]).elpd[0])
    with pytest.raises(specc.SpeccError, match=cause):
        specc.compare([fit], bayes_factor=True)


def test_the_command_needs_only_the_files(fits, tmp_path):
    files = [tmp_path / f"{name}.nc" for name in fits]
    for fit, file in zip(fits.values(), files, strict=True):
        fit.save(file)
    models = command_json("compare", *files, "--unit", "g")["models"]
    assert [(m["file"], m["log_marginal_likelihood"]) for m in models] == [(str(file), None) for file in files[::-1]]
    done = command("compare", *files, "--bayes-factor")
    assert f"{files[1]} predicts better than {files[0]}" in done.out
    assert "The Bayes factor for" in done.out
    assert "cannot be read" in refusal("compare", files[0], tmp_path / "absent.nc")


@pytest.mark.published
def test_every_and_each(published):
    text = (ROOT / "specs" / "every_each.cog").read_text("utf-8")
    without = POOLED.replace("y: real", 'y: real = "logRTresid"').replace("0, 3", "0, 10")
    without = without.replace("observe y ~ Normal(m, 2)", "s ~ HalfNormal(10)\nobserve y ~ Normal(m, s)")
    full = specc.parse(text).fit(data={"trial": published / "every_each.csv"}, draws=5000, seed=1)
    null = specc.parse(without).fit(data={"t": published / "every_each.csv"}, seed=1)
    summary = full.summary("mean_difference > 0")
    assert summary.loc["mean_difference", ["lower", "upper"]].tolist() == pytest.approx([0.0157, 0.1241], abs=0.002)
    assert summary.loc["mean_difference > 0", "mean"] == pytest.approx(0.994, abs=0.002)
    estimates = summary.loc[["mean_every", "mean_difference"], ["mean", "sd"]].to_numpy()
    assert estimates == pytest.approx(np.array([[-0.0550, 0.0195], [0.0699, 0.0275]]), abs=0.001)
    table = specc.compare({"full": full, "null": null}, bayes_factor=True, seed=1)
    assert table.file.tolist() == ["null", "full"]
    assert table.log_marginal_likelihood.tolist() == pytest.approx([-34.943, -37.641], abs=0.05)


@pytest.mark.published
def test_the_power_law_beats_the_exponential(published):
    model = specc.parse("""
    table test from "t.csv" { delay: real = "delay_in_hours", savings: real = "percent_savings" }
    const power = 1
    a ~ Normal(0, 100)
    b ~ Normal(0, 100)
    sigma ~ HalfNormal(100)
    observe log(savings) ~ Normal(a + b * (if power == 1 then log(delay) else delay), sigma)
    """)
    data = {"test": published / "ebbinghaus_retention_data.csv"}
    laws = {law: model.fit(data=data, constants={"power": at}, seed=1) for at, law in enumerate(("exp", "power"))}
    table = specc.compare(laws, bayes_factor=True, seed=1)
    assert table.file[0] == "power"
    assert table.elpd_difference[1] < -4


def test_fits_that_censor_different_cells_are_refused():
    censored = sure(POOLED + " censored [-inf, 1]")
    with pytest.raises(specc.SpeccError, match="only one takes 'y' for censored"):
        specc.compare([sure(POOLED), censored])
    exact = np.where(Y >= 1, stats.norm.logsf(1, 0.5, 2), stats.norm.logpdf(Y, 0.5, 2)).sum()
    assert specc.compare([censored, censored]).elpd.tolist() == pytest.approx([exact] * 2)


def test_a_prior_that_reads_the_outcome_is_pointed_out():
    draws = np.random.default_rng(1).normal(Y.mean(), 0.1, 200)
    with pytest.warns(UserWarning, match="prior of 'm' is computed from 'y'"):
        specc.compare([fit_with_draws(POOLED.replace("0, 3", "mean(y, t), 3"), DATA, m=draws)], bayes_factor=True)


@pytest.mark.parametrize(
    "priors",
    [
        "R[k, k'] ~ LKJ(2)\ns[k] ~ Gamma(9, 9)\nu[k] ~ MvNormal(0, scale=s, corr=R)",
        "c[k] ~ Normal(m, 1) ordered\na ~ Normal(m, 1) in [m, m + 2]\nb ~ Uniform(m, a + 1)",
        "w ~ Beta(2, 2)\nz[k] ~ Bernoulli(w)\nu[k] ~ Normal(z, 1)",
    ],
)
def test_priors_that_no_observation_reads_integrate_to_one(priors):
    fit = specc.parse(f"{POOLED}\ndim k = 3\n{priors}").fit(data=frames(t={"y": [1]}), seed=1)
    estimate = specc.compare([fit], bayes_factor=True, seed=1).log_marginal_likelihood[0]
    assert estimate == pytest.approx(stats.norm.logpdf(1, 0, 13**0.5), abs=0.07)
