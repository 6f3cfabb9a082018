"""The cure that a message about a missing value offers is applied as written, and must give the right density."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import specc

NA = np.nan
ROWS = pd.DataFrame(
    {
        "y": [0.1, 0.2, 0.3, 0.4, 0.5],
        "x": [NA, 2, NA, 4, 9],
        "w_1": [1, 1, 1, NA, 1],
        "w_2": [1, NA, 2, 2, 3],
        "h": ["u", "u", None, "u", "u"],
        "who": ["a", "b", "a", "b", "a"],
    }
)
PEOPLE = pd.DataFrame({"name": ["a", "b"], "age": [NA, 3]})
HEAD = """dim k = 2
table person from "p.csv" key name { age: real? }
table t from "t.csv" { y: real, x: real?, w[k]: real? = "w_{k}", h: factor?, who: factor of person }%s
b ~ Normal(0, 1)
"""


def refusal(text, data):
    with pytest.raises(specc.SpeccError) as caught:
        specc.parse(text).check(data=data)
    return caught.value


def with_where(line, message):
    """The line, with the 'where' that the message offers."""
    line, _, old = line.partition(" where ")
    return line + " " + re.search("'(where [^']*)'", message)[1].replace("…", old)


@pytest.mark.parametrize(
    ("table_where", "statement", "means"),
    [
        ("", "observe y ~ Normal(b * x, 1)", {1: 2, 3: 4, 4: 9}),
        ("", "observe y ~ Normal(b * x, 1) where y < 0.15 or y > 0.35", {3: 4, 4: 9}),
        ("", "observe y ~ Normal(b, 1) where x > 3", {3: 1, 4: 1}),
        ("", "observe y ~ Normal(b * (x - mean(x, t)), 1)", {1: -3, 3: -1, 4: 4}),
        (" where y < 0.15 or y > 0.35", "observe y ~ Normal(b * (x - mean(x, t)), 1)", {3: -2.5, 4: 2.5}),
        ("", "observe y ~ Normal(b * age[who], 1)", {1: 3, 3: 3}),
        ("", "observe y ~ Normal(b * sum(w, k), 1)", {0: 2, 2: 3, 4: 4}),
        ("", "observe y ~ Normal(b * index(h), 1)", {0: 1, 1: 1, 3: 1, 4: 1}),
        ("", "observe y ~ Normal(b * lag(x, t), 1) where y > 0.15", {2: 2, 4: 4}),
        ("", "recur t by who { s starts b * x then s }\nobserve y ~ Normal(s, 1)", {1: 2, 3: 2, 4: 9}),
        ("", "recur t by who { s starts 0 then s + b * age[who] }\nobserve y ~ Normal(s, 1)", {1: 0, 3: 3}),
    ],
)
def test_leaving_the_rows_out_is_offered_first_and_works(table_where, statement, means):
    data = {"t": ROWS, "person": PEOPLE}
    message = refusal(HEAD % table_where + statement, data).message
    assert re.search("To leave such rows out.*(is only for cells that do not apply|label of their own)", message)
    if "of the table 't'" in message:
        table_where = with_where(table_where, message)
    else:
        statement = with_where(statement, message)
    expected = stats.norm.logpdf(1) + sum(stats.norm.logpdf(ROWS.y[row], mean) for row, mean in means.items())
    assert specc.parse(HEAD % table_where + statement).logp({"b": 1}, data=data) == pytest.approx(expected)


def test_a_prior_has_no_where_so_its_table_gets_one():
    text = HEAD % "" + "u[t] ~ Normal(b * x, 1)"
    assert "'where not missing(x)' after the closing } of the table 't'" in (
        refusal(text, {"t": ROWS, "person": PEOPLE}).message
    )


BANDIT = """dim arm = ("left", "right")
table trial from "b.csv" { choice: factor of arm?, reward: real?, bonus: real? }
rate ~ Beta(1, 1)
recur trial {
  Q[arm] starts 0.5 then Q + (arm == choice) * rate * surprise
  surprise = reward + (if missing(bonus) then 0 else bonus) - Q[choice]
}
observe choice ~ Categorical(softmax(3 * Q, arm))
"""
PLAYS = pd.DataFrame(
    {
        "choice": ["left", None, "right", "left", None, "right", "left"],
        "reward": [1, NA, 0, NA, 1, 1, 0],
        "bonus": [NA, NA, 1, NA, NA, NA, NA],
    }
)


@pytest.mark.parametrize("backend", ["reference", "stan"])
def test_a_gap_in_a_recurrence_is_blamed_on_it_and_one_guard_cures_it(backend):
    error = refusal(BANDIT, {"trial": PLAYS})
    assert error.span.text == "recur trial {"
    guard = re.search("'(then if .* else) …'", error.message)[1]
    assert "bonus" not in guard
    values, expected = np.full(2, 0.5), 0
    for choice, reward, bonus in PLAYS.dropna(subset="choice").itertuples(index=False):
        arm = ["left", "right"].index(choice)
        expected += special.log_softmax(3 * values)[arm]
        values[arm] += 0 if np.isnan(reward) else 0.3 * (reward + np.nan_to_num(bonus) - values[arm])
    cured = specc.parse(BANDIT.replace("0.5 then", f"0.5 {guard}"))
    assert cured.logp({"rate": 0.3}, backend, data={"trial": PLAYS}) == pytest.approx(expected)
    assert cured.verify("stan", data={"trial": PLAYS}, seed=1)["ok"]


@pytest.mark.parametrize(
    ("update", "guard"),
    [
        ("s + b * lag(y, t)", "missing(lag(y, t, 1))"),
        ("s + b * sum(w, k)", "sum(missing(w), k) > 0"),
        ("s + x", "missing(x)"),
    ],
)
def test_the_guard_suits_what_the_update_reads(update, guard):
    text, data = (
        HEAD % "" + "recur t { s starts 0 then %s }\nobserve y ~ Normal(b * s, 1)",
        {"t": ROWS, "person": PEOPLE},
    )
    assert f"'then if {guard} then s else …'" in refusal(text % update, data).message
    assert np.isfinite(specc.parse(text % f"if {guard} then s else {update}").logp({"b": 1}, data=data))
