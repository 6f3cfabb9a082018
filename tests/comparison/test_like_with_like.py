"""Comparisons that have no winner, and those that must keep theirs."""

import re

import numpy as np
import pytest
from scipy import special, stats

import specc
from specc.comparison.lost_mass import require_whole_prior
from support.commands import command, command_json
from support.compiled import problem_of
from support.posteriors import fit_at, fit_with_draws, frames, warnings_of

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")

RNG = np.random.default_rng(1)
HEAD = 'table t from "t.csv" { s: factor, x: real, y: real, w[k]: real = "w{k}" }\nb ~ Normal(0, 1)\n'
HEAD = f"dim k = 2\n{HEAD}def known(x) = if missing(x) then 0 else x\n"
DATA = frames(t={"s": np.arange(60) // 3} | dict(zip(["x", "y", "w1", "w2"], 1 + RNG.random((4, 60)), strict=True)))


def sure(statements, data=DATA, head=HEAD, **point):
    return fit_at(head + statements, data, 200, b=0.5, **point)


def printed(tmp_path, *options, **fits):
    for name, fit in fits.items():
        fit.save(tmp_path / f"{name}.nc")
    arguments = "compare", *(tmp_path / f"{name}.nc" for name in fits), *options
    return command(*arguments), command_json(*arguments)


@pytest.mark.parametrize(
    ("statements", "leaks"),
    [
        ("usual = mean(y, t, group=s)\nobserve y ~ Normal(b * usual[s], 1)", True),
        ("observe y ~ Normal(sum(b * y, t, group=s)[s] / 3, 1)", True),
        ("observe log(y) ~ Normal(b, sd(y, t, group=s)[s])", True),
        ("observe y ~ Normal(b * min(y, t, group=s)[s], 1)", True),
        ("observe y ~ Normal(b * softmax(y, t), 1)", True),
        ("observe y ~ Normal(b * cumsum(y, t), 1)", True),
        ("observe y ~ Normal(b * sum(y[t'] * (s[t'] == s), t'), 1)", True),
        ("observe y ~ Normal(b * mean(known(lag(y, t)), t, group=s)[s], 1)", True),
        ("recur t by s { q starts mean(y, t, group=s)[s] then q }\nobserve y ~ Normal(b * q, 1)", True),
        ("u[s] ~ Normal(mean(y, t, group=s), 0.1)\nobserve y ~ Normal(u[s], 1)", True),
        ("observe w ~ Normal(b * mean(w, k), 1)", True),
        ("observe w ~ Normal(b * known(lag(mean(w, k), t)), 1)", False),
        ("observe y ~ Normal(b * mean(x, t, group=s)[s], 1)", False),
        ("observe y ~ Normal(b * (cumsum(y, t) - y), 1)", False),
        ("observe y ~ Normal(b * cumsum(known(lag(y, t)), t), 1)", False),
        ("observe y ~ Normal(b * sum(if index(t') < index(t) then y[t'] else 0, t'), 1)", False),
        ("observe y ~ Normal(b * known(lag(y - mean(y, t), t)), 1)", False),
        ("observe y - mean(y, t, group=s)[s] ~ Normal(b * mean(x, t, group=s)[s], 1)", False),
        ("observe y - x ~ Normal(b * (x - mean(x, t)), 1)", False),
        ("u[s] ~ Normal(mean(y, t), 10 * sd(y, t))\nobserve y ~ Normal(u[s], 1)", False),
        ("u[s] ~ Uniform(0, min(y, t, group=s))\nobserve y ~ Shifted(LogNormal(b, 1), u[s])", False),
        ("observe y ~ Shifted(LogNormal(0, 1), b * min(y, t, group=s)[s])", False),
        ("observe floor(9 * w) ~ Multinomial(sum(floor(9 * w), k), softmax(b * index(k), k))", False),
        ("observe sum(y > 1.5, t, group=s) ~ Binomial(sum(y > 0, t, group=s), b)", False),
    ],
)
def test_which_outcomes_predict_themselves(statements, leaks):
    fit = sure(statements, **{"u": np.full(20, 0.5)} if "u[s]" in statements else {})
    assert ("own outcome leaks" in warnings_of(specc.compare, [fit])[1]) == leaks


def test_a_leak_wins_nothing_and_the_others_are_still_ranked(tmp_path):
    leak = sure("usual = mean(y, t, group=s)\nobserve y ~ Normal(2 * b * usual[s], 0.3)")
    near, far = (sure(f"observe y ~ Normal({scale} * b, 0.3)") for scale in (3, 4))
    done, result = printed(tmp_path, leak=leak, far=far, near=near)
    assert "'usual'" in done.err
    assert re.findall(r"(\w+)\.nc predicts better than .*?(\w+)\.nc", done.out) == [("near", "far")]
    first, _, last = result["models"]
    assert last["elpd"] > first["elpd"]
    assert (first["elpd_difference"], last["elpd_difference"]) == (0, None)


def test_a_bound_leaks_when_its_whole_group_is_left_out():
    bounded = sure("observe y ~ Shifted(LogNormal(0, 1), b * min(y, t, group=s)[s])")
    fixed = sure("observe y ~ Shifted(LogNormal(0, 1), b)")
    assert specc.compare([bounded, fixed]).elpd_difference.notna().all()
    table, said = warnings_of(specc.compare, [bounded, fixed], unit="s")
    assert "left-out s" in said
    assert table.elpd_difference.isna().all()
    table, said = warnings_of(specc.compare, [bounded, bounded], unit="s")
    assert "every fit here" in said
    assert table.elpd_difference.notna().all()


ONE = 'table t from "t.csv" { y: real }\nb ~ Normal(0, 1)\n'


def test_no_winner_between_a_probability_and_a_density(tmp_path):
    data = frames(t={"y": [3] * 55 + [1, 2, 4, 4, 5]})
    ratings = ONE.replace("real", "ordered(1, 2, 3, 4, 5)") + "dim k = 4\n"
    ordinal = sure("observe y ~ OrderedLogistic(b, index(k) - 2)", data, ratings)
    done, result = printed(tmp_path, ordinal=ordinal, metric=sure("observe y ~ Cauchy(6 * b, 0.01)", data, ONE))
    assert "density" in done.err
    assert not re.search("better|best|wins|ahead", done.out)
    assert [model["elpd_difference"] for model in result["models"]] == [None, None]


@pytest.mark.parametrize(("sd", "kept"), [(10, True), (0.3, False)])
def test_widely_spread_counts_keep_their_difference_from_a_density_as_a_guide(sd, kept):
    y = np.random.default_rng(1).poisson(100, 50)
    fits = [
        sure(f"observe y ~ {law}", frames(t={"y": y}), ONE) for law in ("Poisson(200 * b)", f"Normal(200 * b, {sd})")
    ]
    table, said = warnings_of(specc.compare, fits)
    gap = abs(stats.poisson.logpmf(y, 100).sum() - stats.norm.logpdf(y, 100, sd).sum())
    assert "no winner" in said
    assert table.elpd_difference[1] == pytest.approx(-gap if kept else np.nan, nan_ok=True)


def test_the_kind_of_each_cell_counts_and_a_density_by_hand_may_be_of_either_kind():
    data = frames(t={"y": [0, 1, 2, 3]})
    counts = sure("observe y ~ Poisson(b)", data, ONE)
    partly = sure("observe y ~ Poisson(b) where y < 2\nobserve y ~ Normal(b, 1) where y >= 2", data, ONE)
    by_hand = sure("observe y ~ Density(y * log(b) - b - lgamma(y + 1))", data, ONE)
    assert specc.compare([counts, partly]).elpd_difference.isna().all()
    assert specc.compare([by_hand, counts]).elpd_difference.tolist() == pytest.approx([0, 0])


LAW = "observe y ~ Normal(b, 2) censored "


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (LAW + "[-inf, 3]", "at least 1.5, and the other that it is at least 3"),
        (LAW + "[-inf, 3 * b]", "a bound that depends on parameters"),
        (f"{LAW}[-inf, 1.5] where y < 6\n{LAW}[-inf, 3] where y >= 6", "at least 3"),
        (f"{LAW}[-inf, 1.5] where y != 5\n{LAW}[5, inf] where y == 5", "at most 5"),
        (f"{LAW}[-inf, 1.5] where y > 0\nobserve y ~ Normal(b, 2) where y <= 0", None),
        (LAW + "[-9, 1.5]", None),
        (LAW + "[b - 9, 1.5]", None),
    ],
)
def test_censored_cells_need_the_same_bound(other, cause):
    fits = [sure(text, frames(t={"y": [-1, 0, 1, 5, 7]}), ONE) for text in (LAW + "[-inf, 1.5]", other)]
    if cause is None:
        assert specc.compare(fits).elpd_difference.tolist() == pytest.approx([0, 0])
    else:
        with pytest.raises(specc.SpeccError, match=cause):
            specc.compare(fits)


@pytest.mark.parametrize(
    ("other", "ranked"),
    [
        ("Hurdle(b, Gamma(2, 1))", True),
        ("Normal(b, 2) censored [0, inf]", True),
        ("Normal(b, 2)", False),
        ("Mixture(0.2: Point(0), 0.1: Point(5), 0.7: Gamma(2, b))", False),
    ],
)
def test_a_probability_at_a_point_is_not_ranked_against_a_density(other, ranked):
    data = frames(t={"y": [0, 0, 1.5, 5, 7]})
    fits = [sure(f"observe y ~ {dist}", data, ONE) for dist in ("Hurdle(b, LogNormal(0, 1))", other)]
    table, said = warnings_of(specc.compare, fits)
    assert (np.isfinite(table.elpd_difference).all(), "is exactly" not in said) == (ranked, ranked)


def test_no_bayes_factor_for_cuts_that_may_be_out_of_order():
    head = ONE.replace("real", "ordered(1, 2, 3)") + "dim k = 2\nc[k] ~ Normal(0, 2)\n"
    fit = sure("observe y ~ OrderedLogistic(b, c)", frames(t={"y": [1, 2, 3]}), head, c=[-1, 1])
    with pytest.raises(specc.SpeccError, match=r"part of its prior is lost.*must be increasing"):
        specc.compare([fit], bayes_factor=True)


@pytest.mark.parametrize(
    ("statements", "share"),
    [
        ("c[k] ~ Normal(0, 2)\nobserve n ~ OrderedProbit(0, c)", 5 / 6),
        ("observe y ~ Mixture(p: Normal(0, 1), q: Normal(1, 1))", 1),
        ("observe y ~ Mixture(p: Normal(0, 1), q: Normal(1, 1), 1 - p - q: Normal(2, 1))", 1 / 2),
        ("u ~ Uniform(p, q)", 1 / 2),
        ("u ~ Normal(0, 1) in [p, 0.9]", 0.1),
        ("observe n ~ Binomial(5, p * y)", 1 / 2),
        ("observe y ~ Normal(0, sqrt(p - 0.25))", 1 / 4),
        ("observe y ~ Normal(0, maximum(p - 0.25, 0))", 1 / 4),
        ("z ~ Bernoulli(0.3)\nobserve y ~ Normal(0, p - z)", 0.3),
        ("recur t { v starts 1 then v - p }\nobserve y ~ Normal(0, v)", 1 / 2),
        ("observe y, n > 1 ~ LBA(1, 1, p, q, 0, over=side)", 1 / 2),
        ("observe n ~ Binomial(5, p * y) where y <= 1", 0),
        ("observe y, n > 1 ~ Wiener(0, 1, 0.5, 9 * p)", 0),
        ("observe y ~ Uniform(0, 3 * p)", 0),
        ("c[k] ~ Normal(0, 2) ordered\nobserve n ~ OrderedProbit(0, c)", 0),
        ("c[k] ~ Normal(0, 30)\nobserve n ~ OrderedProbit(0, cumsum(exp(c), k))", 0),
        ("a ~ Gamma(0.001, 0.001)\nu ~ Normal(0, 1 / sqrt(a))\nobserve y ~ Normal(u, 1 / sqrt(a))", 0),
        ("a ~ Cauchy(0, 100)\nu ~ Beta(9 * logistic(a), 9 * (1 - logistic(a)))\nobserve y ~ Normal(u, exp(a))", 0),
        ("w[k] ~ Dirichlet(0.01)\nobserve y ~ Mixture(w: Normal(index(k), 1), over=k)", 0),
    ],
)
def test_the_share_of_the_prior_that_is_lost(statements, share):
    head = 'dim k = 3\ndim side = 2\ntable t from "t.csv" { y: real, n: int }\np ~ Uniform(0, 1)\nq ~ Uniform(0, 1)\n'
    text = head + statements.replace("n > 1 ~ LBA", "1 + (n > 1) ~ LBA")
    problem = problem_of(text, **frames(t={"y": [0.5, 1, 2], "n": [1, 2, 3]}))
    try:
        require_whole_prior(problem.reference, "fit", np.random.default_rng(1))
        found = 0
    except specc.SpeccError as refusal:
        found = float(re.search(r"([\d.]+)%", refusal.message)[1]) / 100
    assert found == pytest.approx(share, abs=0.035 if share else 0)


def test_an_angle_on_the_seam_has_the_exact_marginal_likelihood_and_elpd():
    text = 'table t from "t.csv" { s: factor, y: real }\nmu[s] ~ VonMises(0, 0.01)\nobserve y ~ VonMises(mu[s], 8)'
    rng = np.random.default_rng(1)
    y = rng.vonmises(np.pi, 8, (8, 10))
    total = 0.01 + 8 * np.exp(1j * y).sum(1)
    draws = rng.vonmises(np.angle(total), abs(total), (4000, 8))
    fit = fit_with_draws(text, frames(t={"s": np.repeat(range(8), 10), "y": y.ravel()}), mu=draws)
    exact = np.log(special.i0(abs(total)) / special.i0(0.01)).sum() - y.size * np.log(2 * np.pi * special.i0(8))
    row = specc.compare([fit], unit="s", bayes_factor=True, seed=1).iloc[0]
    assert row.log_marginal_likelihood == pytest.approx(exact, abs=0.01)
    assert row.elpd == pytest.approx(exact, abs=0.05)  # the subjects are independent
