"""What new rows keep from the fit, what is new with them, and what must be said about them."""

import pytest
from scipy import special, stats

from support.posteriors import fit_at, frames, warnings_of

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")

HEAD = 'table t from "t.csv" { s: factor, x: real, y: real }\nb ~ Normal(0, 1)\n'
OLD = frames(t={"s": [*"aabb"], "x": [1, 2, 3, 6], "y": [5, 6, 10, 11]})


def means(fit, constants=None, **tables):
    return fit.predict(frames(**tables), constants=constants, seed=1).table.y_mean.tolist()


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("observe y ~ Normal(u[s] - mean(u[s], t), 1e-9)", 1),
        ("observe y ~ Normal(4 * softmax(log(u), s)[s], 1e-9)", 3),
        ("recur t by s { q starts mean(b * x, t) then q }\nobserve y ~ Normal(q, 1e-9)", 6),
        ("recur t by s { q[s'] starts u[s'] then q }\nobserve y ~ Normal(mean(q, s'), 1e-9)", 2),
        ("z ~ Bernoulli(1)\nobserve y ~ Normal(mean(z * b * x, t), 1e-9)", 6),
        ("z ~ Bernoulli(1)\nobserve y ~ Normal(mean(z * u, s), 1e-9)", 2),
    ],
)
def test_a_fitted_subject_is_predicted_alike_beside_a_new_one(statements, expected):
    fit = fit_at(f"{HEAD}u[s] ~ LogNormal(b, 1)\n{statements}", OLD, 2, b=2, u=[1, 3])
    assert means(fit, t={"s": ["b", "new"], "x": [50, 60]})[0] == pytest.approx(expected)


def test_a_new_subject_s_prior_reads_the_fitted_rows():
    text = HEAD + "u[s] ~ Normal(mean(b * x, t), 1e-9)\nobserve y ~ Normal(u[s], 1e-9)"
    assert means(fit_at(text, OLD, 2, b=2, u=[0, 0]), t={"s": ["new"], "x": [50]}) == pytest.approx([6])


def test_a_constant_that_is_set_anew_meets_the_fitted_rows():
    text = HEAD + "const k = 1\nconst c = k * mean(x, t)\nobserve y ~ Normal(c + mean(k * b * x, t), 1e-9)"
    assert means(fit_at(text, OLD, 2, b=2), {"k": 10}, t={"s": ["a"], "x": [50]}) == pytest.approx([30 + 60])


def test_a_history_that_is_written_as_a_sum_is_that_of_the_new_rows():
    weights = "softmax(if index(t') <= index(t) then 0 else -inf, t')"
    fit = fit_at(f"{HEAD}observe y ~ Normal(b * sum({weights} * x[t'], t'), 1e-9)", OLD, 2, b=1)
    assert means(fit, t={"s": "a", "x": [10, 30, 50]}) == pytest.approx([10, 20, 30])


def test_a_keyed_row_keeps_its_running_total():
    text = 'table t from "t.csv" key id { y: real }\nu[t] ~ Normal(0, 1)\nobserve y ~ Normal(cumsum(u, t), 1e-9)'
    fit = fit_at(text, frames(t={"id": [*"abc"], "y": 0}), 2, u=[1, 10, 100])
    assert means(fit, t={"id": [*"ca"]}) == pytest.approx([111, 1])


@pytest.mark.parametrize(
    ("shares", "lapse"),
    [
        ("softmax(v, option)", 0),
        ("exp(v) / sum(exp(v), option)", 0),
        ("0.7 * softmax(v, option) + 0.3 / size(option)", 0.3),
    ],
)
def test_a_choice_is_among_the_options_now_present_whose_values_are_scaled_as_in_the_fit(shares, lapse):
    text = f"""
    table option from "o.csv" key name {{ price: real }}
    table t from "t.csv" {{ choice: factor of option }}
    b ~ Normal(0, 1)
    v = b * price / max(price, option)
    observe choice ~ Categorical({shares})
    """
    fit = fit_at(text, frames(option={"name": [*"ab"], "price": [1, 2]}, t={"choice": ["a"]}), 2, b=1)
    table = fit.predict(frames(option={"name": [*"bcd"], "price": [2, 4, 6]}, t={"choice": ["c"]})).table
    expected = (1 - lapse) * special.softmax([1, 2, 3]) + lapse / 3
    assert table[[f"choice_p_{name}" for name in "bcd"]].to_numpy()[0] == pytest.approx(expected)


def test_a_sum_across_a_row_s_own_cells_is_over_those_that_it_has_now():
    text = """
    table cue from "c.csv" key name { validity: real }
    table t from "t.csv" { x[cue]: real, y: real }
    b ~ Normal(0, 1)
    observe y ~ Normal(sum(b * validity * x, cue), 1e-9)
    """
    fit = fit_at(text, frames(cue={"name": ["p"], "validity": 1}, t={"p": [1], "y": 0}), 2, b=2)
    assert means(fit, cue={"name": [*"pq"], "validity": [1, 10]}, t={"p": [1], "q": [3]}) == pytest.approx([62])


def test_a_total_is_set_against_the_number_of_new_rows():
    text = 'table t from "t.csv" { ok: bool }\np ~ Beta(1, 1)\nobserve sum(ok, t) ~ Binomial(size(t), p)'
    result = fit_at(text, frames(t={"ok": [1, 0]}), 2, p=0.3).predict(frames(t={"ok": [1, 0, 0, 0, 1]}))
    assert result.log_score == pytest.approx(stats.binom.logpmf(2, 5, 0.3))


def test_a_gap_in_one_new_outcome_leaves_the_others_to_be_scored():
    text = HEAD.replace("y: real", "y: real?") + "observe y - mean(y, t) ~ Normal(b, 1)"
    result = fit_at(text, OLD, 2, b=0).predict(frames(t={"s": "a", "x": 0, "y": [9, None]}))
    assert result.log_score == pytest.approx(stats.norm.logpdf(1))


@pytest.mark.parametrize(
    ("statements", "fitted_group", "new_group", "fitted_rows"),
    [
        ("usual = mean(y, t, group=s)\nobserve y ~ Normal(b * usual[s], 1)", False, True, True),
        ("observe y ~ Normal(mean(b * y, t, group=s)[s], 1)", False, True, True),
        ("observe y ~ Normal(b * mean(y, t), 1)", False, False, True),
        ("observe y ~ Normal(b * cumsum(y, t), 1)", True, True, True),
        ("observe y ~ Shifted(Exponential(1), b * min(y, t, group=s)[s])", False, True, False),
        ("observe y ~ Normal(b * mean(x, t, group=s)[s], 1)", False, False, False),
    ],
)
def test_an_outcome_that_predicts_itself_is_pointed_out(statements, fitted_group, new_group, fitted_rows):
    fit = fit_at(HEAD + statements, OLD, 2, b=0.5)
    rows = [frames(t={"s": who, "x": 0, "y": [80, 81]}) for who in ("a", "new")]
    said = ["own outcome leaks" in warnings_of(fit.predict, data)[1] for data in (*rows, None)]
    assert said == [fitted_group, new_group, fitted_rows]


FORECAST = 'table t from "t.csv" { s: factor, y: real? }\nr ~ Normal(0, 1)\n'


@pytest.mark.parametrize(
    "history",
    [
        "p = lag(y, t, 1, group=s)\nlast = if missing(p) then 0 else p",
        "recur t by s { last starts 0 then if missing(y) then 0 else y }",
    ],
)
def test_a_forecast_follows_its_own_history_but_a_missed_trial_stays_missed(history):
    fit = fit_at(f"{FORECAST}{history}\nobserve y ~ Normal(r * last, 1e-9)", frames(t={"s": "a", "y": [1]}), 2, r=0.5)
    rows = {"s": [*"aaaabbbbbb"], "y": [8, None, None, None, 16, None, None, 4, None, None]}
    assert means(fit, t=rows) == pytest.approx([0, 4, 2, 1, 0, 8, 0, 0, 2, 1], abs=1e-6)


@pytest.mark.parametrize(
    ("fitted", "new", "said"),
    [("007", "7", True), ("1e+05", "100000", True), ("7", "07.0", True), ("1.10", "1.1", True), ("007", "70", False)],
)
def test_another_spelling_of_a_fitted_label_is_pointed_out(fitted, new, said):
    text = HEAD + "u[s] ~ Normal(b, 1)\nobserve y ~ Normal(u[s], 1)"
    fit = fit_at(text, frames(t={"s": [fitted, "12"], "x": 0, "y": 0}), 2, b=0, u=[0, 0])
    assert (f"for '{fitted}'" in warnings_of(fit.predict, frames(t={"s": [new], "x": 0, "y": 0}))[1]) == said
