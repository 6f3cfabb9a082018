"""Setting columns: what follows, what keeps its fitted value, and which rows count."""

import numpy as np
import pytest

from specc import SpeccError
from specc.means import averaging
from support.marginal import around, assert_estimates, means_of
from support.posteriors import fit_with_draws, frames

rng = np.random.default_rng(1)
N = 60
SUBJECT, F, X = rng.choice(4, N, p=[0.4, 0.3, 0.2, 0.1]), rng.choice(3, N, p=[0.5, 0.3, 0.2]), rng.uniform(1, 5, N)
FLAG, Y = rng.random(N) < 0.3, rng.uniform(1, 3, N)
COLUMNS = {"subject": SUBJECT, "f": np.array(list("abc"))[F], "x": X, "flag": FLAG, "y": Y}
TABLE = 'table t from "d.csv" { subject: factor, f: factor("a", "b", "c"), x: real?, flag: bool, y: real? }\n'
PRIORS = "c[f] ~ Normal(0, 1)\nb ~ Normal(0, 1)\ntau ~ HalfNormal(1)\nu[subject] ~ Normal(0, tau)\n"
C, B, TAU, U = around(rng, [0, 0.5, 0.4], 0.1, 3), around(rng, 0.3, 0.1), around(rng, 0.5, 0.05), around(rng, 0, 0.5, 4)


def fitted(statements, **columns):
    return fit_with_draws(TABLE + PRIORS + statements, frames(t=COLUMNS | columns), c=C, b=B, tau=TAU, u=U)


@pytest.fixture(scope="module")
def lognormal():
    return fitted("mu = c[f] + b * (x - mean(x, t)) / sd(x, t) + u[subject] + flag\nobserve y ~ LogNormal(mu, 0.5)")


def by_hand(f=F, x=X, flag=FLAG, subject=SUBJECT):
    f, subject = np.broadcast_to(f, N), np.broadcast_to(subject, N)
    return np.exp(C[:, f] + B[:, None] * (x - X.mean()) / X.std(ddof=1) + U[:, subject] + flag + 0.125).mean(1)


def test_the_grand_mean(lognormal):
    (record,) = means_of(lognormal)["means"]
    assert_estimates([record], by_hand())
    assert record["at"] == {}
    assert [record["lower"], record["upper"]] == pytest.approx(np.quantile(by_hand(), [0.025, 0.975]))


@pytest.mark.parametrize("block", [10**7, 1])
def test_a_grid_of_a_factor_a_bool_and_a_number(lognormal, monkeypatch, block):
    monkeypatch.setattr(averaging, "_BLOCK_CELLS", block)
    result = means_of(lognormal, "f=c,a", "flag", "x=2,4.5")
    cells = [(f, flag, x) for f in (2, 0) for flag in (0, 1) for x in (2, 4.5)]
    assert [each["at"] for each in result["means"]] == [{"f": "abc"[f], "flag": g, "x": x} for f, g, x in cells]
    assert_estimates(result["means"], np.column_stack([by_hand(f, x, flag) for f, flag, x in cells]))
    assert not result["warnings"]


def test_a_curve_spans_the_fitted_range(lognormal):
    result = means_of(lognormal, "x")
    grid = np.linspace(X.min(), X.max(), 31)
    assert result["curves"]["x"] == pytest.approx(grid) and not result["warnings"]
    assert_estimates(result["means"], np.column_stack([by_hand(x=x) for x in grid]))
    assert "x = 9 are extrapolated" in means_of(lognormal, "x=2,9")["warnings"]


def test_each_subject_on_all_rows(lognormal):
    assert_estimates(means_of(lognormal, "subject")["means"], np.column_stack([by_hand(subject=s) for s in range(4)]))


def test_pairs_are_later_less_earlier_within_the_other_columns(lognormal):
    pairs = means_of(lognormal, "flag", pairs=["f"])["pairs"]
    cells = [(flag, *pair) for flag in (0, 1) for pair in ((1, 0), (2, 0), (2, 1))]
    draws = np.column_stack([by_hand(later, flag=flag) - by_hand(earlier, flag=flag) for flag, later, earlier in cells])
    assert [(p["at"], p["later"], p["earlier"]) for p in pairs] == [
        ({"flag": g}, "abc"[a], "abc"[b]) for g, a, b in cells
    ]
    assert_estimates(pairs, draws)
    assert [pair["p_positive"] for pair in pairs] == pytest.approx((draws > 0).mean(0))


def test_any_value_on_its_own_scale(lognormal):
    assert_estimates(means_of(lognormal, "f", of="mu")["means"], C + U[:, SUBJECT].mean(1)[:, None] + FLAG.mean())
    assert_estimates(means_of(lognormal, of="exp(u)")["means"], np.exp(U).mean(1))
    assert_estimates(means_of(lognormal, of="c")["means"], C)


def test_masked_rows_and_missing_outcomes_are_left_out():
    y, x = np.where(np.arange(N) % 5, Y, np.nan), np.where(np.arange(N) % 10, X, np.nan)
    fit, used = fitted("mu = c[f] + b * x + u[subject]\nobserve y ~ Normal(mu, 1) where not flag", y=y, x=x), ~FLAG
    used = used & ~np.isnan(y)
    expected = C + (B * X[used].mean() + U[:, SUBJECT[used]].mean(1))[:, None]
    for of in (None, "mu"):
        result = means_of(fit, "f", of=of)
        assert_estimates(result["means"], expected)
        assert f"the {used.sum()} fitted rows" in result["description"]
    assert "no fitted row has that" in means_of(fit, "flag=0,1")["warnings"]


def test_a_row_follows_the_observe_that_applies_once_it_is_set():
    fit = fitted("observe y ~ Normal(c[f], 1) where flag\nobserve y ~ Exponential(1 / (2 + b * x)) where not flag")
    assert_estimates(means_of(fit, "flag")["means"], np.column_stack([2 + B * X.mean(), C[:, F].mean(1)]))


OWN_MEAN = np.bincount(SUBJECT, X)[SUBJECT] / np.bincount(SUBJECT)[SUBJECT]


@pytest.mark.parametrize(
    ("predictor", "at_two"),
    [
        ("x - min(x, t)", 2 - X.min()),
        ("x * size(t) / sum(x, t)", 2 / X.mean()),
        ("x - mean(x, t, group=subject)[subject]", 2 - OWN_MEAN),
        ("x - sum(x[t'] * (subject[t'] == subject), t') / sum(subject[t'] == subject, t')", 2 - OWN_MEAN),
        ("mean(abs(x - x[t']), t')", np.abs(2 - X).mean()),
        ("softmax(x, t)", np.exp(2) / np.exp(X).sum()),
        ("sum(x * (f == f') * index(f'), f')", 2 * (F + 1)),
    ],
)
def test_statistics_keep_their_fitted_values(predictor, at_two):
    fit = fitted(f"z = {predictor}\nobserve y ~ LogNormal(b * z, 1)")
    assert_estimates(means_of(fit, "x=2")["means"], np.exp(B[:, None] * np.broadcast_to(at_two, N) + 0.5).mean(1))


def test_a_statistic_of_parameters_keeps_its_fitted_value():
    fit = fitted("observe y ~ Normal(c[f] - mean(c[f], t), 1)")
    assert_estimates(means_of(fit, "f")["means"], C - C[:, F].mean(1, keepdims=True))


def test_a_column_without_effect_is_pointed_out():
    fit = fitted("own = mean(x, t, group=subject)\nobserve y ~ Normal(b * own[subject], 1)")
    assert "does not depend on 'f'" in means_of(fit, "f")["warnings"]
    assert "only through" in means_of(fit, "x=2,3")["warnings"]
    assert_estimates(means_of(fit, "own=2.8,3")["means"], B[:, None] * [2.8, 3])


def test_a_mediator_keeps_its_values_and_may_be_set():
    fit = fitted("observe x ~ Normal(c[f], 1)\nobserve y ~ Normal(b * x + c[f], 1)")
    direct = means_of(fit, "f", of="y")
    assert_estimates(direct["means"], C + B[:, None] * X.mean())
    assert "by way of 'x'" in direct["warnings"]
    assert_estimates(means_of(fit, "x=2", of="y")["means"], 2 * B + C[:, F].mean(1))


def test_an_empty_cell_is_pointed_out():
    fit = fitted("observe y ~ Normal(c[f] + b * flag, 1)", flag=FLAG & (F > 0))
    assert "no fitted row has 1 of these combinations" in means_of(fit, "f", "flag")["warnings"]


def test_a_column_of_another_table():
    age, spec = (
        np.array([20.0, 30, 40, 70]),
        """
        table person from "p.csv" key id { age: real }
        table t from "d.csv" { who: factor of person, y: real }
        b ~ Normal(0, 1)
        u[person] ~ Normal(0, 1)
        observe y ~ LogNormal(b * (age - mean(age, person))[who] / 10 + u[who], 1)""",
    )
    fit = fit_with_draws(spec, frames(person={"id": range(4), "age": age}, t={"who": SUBJECT, "y": Y}), b=B, u=U)
    expected = np.exp(B[:, None] * (age - 40) / 10 + 0.5) * np.exp(U[:, SUBJECT]).mean(1, keepdims=True)
    assert_estimates(means_of(fit, "age")["means"], expected)


def test_a_lag_is_set_in_the_earlier_rows_too_unless_it_is_named():
    fit = fitted("""
        before = lag(flag, t, 1, group=subject)
        observe y ~ Normal(c[f] + b * (if missing(before) then 0 else before), 1)""")
    rest, result = C[:, F].mean(1, keepdims=True), means_of(fit, "flag")
    assert_estimates(result["means"], rest + B[:, None] * [0, 1 - 4 / N])
    assert "Earlier rows are changed alike" in result["description"]
    named = means_of(fit, "before")
    assert_estimates(named["means"], rest + B[:, None] * [0, 1 - 4 / N])  # a first row has nothing before it
    assert "Earlier rows" not in named["description"]
    assert "keeps its real history" in means_of(fit, "f")["description"]


def test_a_learner_replays_its_real_outcomes_in_its_own_sequences():
    fit = fitted("recur t by subject, f { V starts 0 then V + logistic(c[f]) * (y - V) }\nobserve y ~ Normal(V, 1)")
    expected = np.zeros((len(C), 3))
    for sequence in np.unique(3 * SUBJECT + F):
        value = np.zeros_like(C)
        for y in Y[sequence == 3 * SUBJECT + F]:
            expected += value / N
            value += (y - value) / (1 + np.exp(-C))
    result = means_of(fit, "f")
    assert_estimates(result["means"], expected)
    assert "replayed with the real y" in result["warnings"]


def test_long_work_uses_fewer_draws_and_says_so(lognormal, monkeypatch):
    monkeypatch.setattr(averaging, "_MOST_WORK", 1)
    monkeypatch.setattr(averaging, "_FEWEST_DRAWS", 10)
    result = means_of(lognormal)
    assert_estimates(result["means"], by_hand()[::4])
    assert "10 of the 40 draws" in result["description"]


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        (["flg"], {}, "Did you mean 'flag'"),
        (["y"], {}, "part of the outcome"),
        (["mu"], {}, "not made from data"),
        (["f", "f=a"], {}, "twice"),
        (["f=d"], {}, "no level 'd'"),
        (["x=two"], {}, "cannot be set to 'two'"),
        (["x=inf"], {}, "cannot be set to 'inf'"),
        (["x="], {}, "needs values"),
        (["flag=2"], {}, "0 or 1"),
        (["f=a"], {"pairs": ["f"]}, "needs two levels"),
        (["x=" + ",".join(map(str, range(2000))), "f"], {}, "6,000 means"),
        (["x=" + ",".join(map(str, range(200)))], {"pairs": ["x"]}, "19,900 pairs"),
        (["x=-1"], {"of": "b * log(x)"}, "no finite value at x = -1"),
        ([], {"of": "nu"}, "nu"),
        ([], {"new": ["subjct"]}, "Did you mean 'subject'"),
        ([], {"new": ["subject"], "typical": ["subject"]}, "both"),
        (["subject"], {"typical": ["subject"]}, "Drop one"),
    ],
)
def test_refusals(lognormal, by, options, message):
    with pytest.raises(SpeccError, match=message):
        means_of(lognormal, *by, **options)
