"""Which given columns are taken for answers to the real choices."""

import re

import numpy as np
import pandas as pd
import pytest

import specc
from support.posteriors import fit_at, warnings_of

HEAD = """
dim arm = ("left", "right")
table t from "t.csv" {
  choice: factor of arm, reward: real, won: bool, paid_right: bool
  better: factor of arm, pay[arm]: real = "pay_{arm}", left: real = "pay_left", right: real = "pay_right"
  stimulus: real, first: bool, volatile: bool, gap: real
}
a ~ Beta(2, 2)
b ~ Beta(2, 2)
side = 2 * (choice == "right") - 1
def known(x) = if missing(x) then 0 else x
"""
BY_VALUE = "\nobserve choice ~ Categorical(softmax(3 * Q, arm))"
BY_ODDS = '\nobserve choice ~ Categorical(softmax(odds * (arm == "right"), arm))'


def rows():
    """`reward` and `won` are noise, so only the spec can tell what they are. The choices follow the payoffs."""
    rng = np.random.default_rng(1)
    left, right, reward, stimulus, gap = rng.random((5, 200))
    choice = np.where(right > left, "right", "left")
    columns = {"choice": choice, "reward": reward, "won": rng.integers(2, size=200), "paid_right": right > left}
    columns |= {"better": choice, "pay_left": left, "pay_right": right, "stimulus": stimulus + (right > left)}
    return pd.DataFrame(columns | {"first": np.arange(200) % 50 == 0, "volatile": np.arange(200) > 99, "gap": gap})


def learning(update):
    return f"recur t {{ Q[arm] starts 0.5 then {update} }}{BY_VALUE}"


def named(statements):
    _, said = warnings_of(specc.parse(HEAD + statements).simulate, prior=True, data={"t": rows()}, seed=1)
    return re.findall(r"real learner's '(\w+)'", said)


@pytest.mark.parametrize(
    ("statements", "column"),
    [
        (learning("Q + (arm == choice) * a * (reward - Q)"), "reward"),
        (learning("Q + (arm == choice) * a * (2 * won - 1 - Q[choice])"), "won"),
        (learning("if arm == choice then (1 - a) * Q + a * reward else Q"), "reward"),
        (learning("b * Q + (arm == choice) * reward"), "reward"),
        (learning("Q + (arm == choice) * (if reward > Q then a else b) * (reward - Q)"), "reward"),
        (learning("Q + (arm == choice) * ((if won then a else -b) - Q)"), "won"),
        (learning("if won then Q + (arm == choice) * a * (1 - Q) else Q - (arm == choice) * b * Q"), "won"),
        (learning("Q + (arm == choice) * (if paid_right then a * (1 - Q) else -b * Q)"), "paid_right"),
        (learning("if first then 0.5 else Q + (arm == choice) * (if volatile then a else b) * (reward - Q)"), "reward"),
        ("recur t { odds starts 0 then odds + a * (side * (2 * won - 1) - odds) }" + BY_ODDS, "won"),
        ("odds = a * known(lag(side, t)) * (2 * known(lag(won, t)) - 1)" + BY_ODDS, "won"),
        ("odds = a * known(lag(side * reward, t))" + BY_ODDS, "reward"),
        ("odds = known(lag(side, t)) * (if known(lag(won, t)) == 1 then a else -b)" + BY_ODDS, "won"),
        ("last = known(lag(side, t))\nodds = a * (if known(lag(won, t)) == 1 then last else -last)" + BY_ODDS, "won"),
        ("recur t { c starts 0 then side, w starts 0 then won }\nodds = a * c * (2 * w - 1)" + BY_ODDS, "won"),
    ],
)
def test_a_reward_that_is_not_simulated_is_named(statements, column):
    assert named(statements) == [column]


@pytest.mark.parametrize(
    "statements",
    [
        learning("Q + (arm == choice) * a * (won - Q)") + "\nobserve won ~ Bernoulli(0.2 + 0.6 * (choice == better))",
        learning("Q + (arm == choice) * a * (pay[choice] - Q)"),
        learning("Q + (if arm == choice then a else b) * (pay - Q)"),
        learning("Q + (arm == choice) * a * ((choice == better) - Q)"),
        learning('Q + (arm == choice) * a * ((if choice == "left" then left else right) - Q)'),
        learning('Q + (arm == choice) * a * (match(choice, "left": left, "right": right) - Q)'),
        learning('Q + (arm == choice) * a * (match(arm, "left": left, "right": right) - Q)'),
        learning('Q + (arm == choice) * a * ((if choice == "right" then paid_right else 1 - paid_right) - Q)'),
        learning("Q + (arm == choice) * a * ((arm == better) - Q)"),
        learning("if first then 0.5 else b ^ gap * Q + (arm == choice) * (if volatile then a else b) * (pay - Q)"),
        learning("Q + (1 - first) * (arm == choice) * a * (pay - Q)"),
        learning("Q + (arm == choice) * a * (1 - Q) - (arm != choice) * b ^ gap * Q"),
        learning("(1 - first) * (b * Q + (arm == choice))"),
        "recur t { odds starts 0 then odds + a * (paid_right - logistic(odds)) }" + BY_ODDS,
        "odds = a * stimulus + b * known(lag(side * stimulus, t))" + BY_ODDS,
        "odds = a * known(lag(side, t)) + b * known(lag(stimulus, t))" + BY_ODDS,
        "odds = a * (1 - first) * known(lag(side, t))" + BY_ODDS,
        "recur t { level starts 0 then a * level + reward - b * stimulus }\nobserve reward ~ Normal(level, 1)",
    ],
)
def test_stimuli_schedules_and_simulated_rewards_raise_no_alarm(statements):
    assert named(statements) == []


def test_a_prediction_warns_only_if_it_simulates_the_choices():
    fit = fit_at(HEAD + learning("Q + (arm == choice) * a * (reward - Q)"), {"t": rows()}, 2, a=0.5, b=0.5)
    tables = rows(), rows().drop(columns="choice")
    assert ["real learner's" in warnings_of(fit.predict, {"t": table})[1] for table in tables] == [False, True]
