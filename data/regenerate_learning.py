"""Write the learning tasks' data again: python data/regenerate_learning.py [FOLDER].

Each simulated person plays the task trial by trial in plain NumPy, without specc. A simulation's keyword defaults are
the true values, under the names that its spec gives them.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.random import Generator
from pandas import DataFrame
from scipy.special import expit, logit, softmax

# The SD between people where none is stated, on the scale of the parameter's regression.
SPREAD = 0.3


def share_near(rng: Generator, typical: float, sd: float = SPREAD) -> float:
    return expit(rng.normal(logit(typical), sd))


def amount_near(rng: Generator, typical: float, sd: float = SPREAD) -> float:
    return rng.lognormal(np.log(typical), sd)


def choose(rng: Generator, scores: np.ndarray) -> int:
    return rng.choice(len(scores), p=softmax(scores))


def reversal(
    rng: Generator,
    typical_rate: float = 0.35,
    rate_logit_sd_subject: float = 0.6,
    typical_sensitivity: float = 4,
    log_sensitivity_sd_subject: float = 0.3,
    stickiness_intercept: float = 0.8,
    stickiness_sd_subject: float = 0.3,
) -> DataFrame:
    rows = []
    for subject in range(1, 17):
        rate = share_near(rng, typical_rate, rate_logit_sd_subject)
        sensitivity = amount_near(rng, typical_sensitivity, log_sensitivity_sd_subject)
        stickiness = rng.normal(stickiness_intercept, stickiness_sd_subject)
        values, chosen_last = np.full(2, 0.5), np.zeros(2)
        for trial in range(100):
            choice = choose(rng, sensitivity * values + stickiness * chosen_last)
            reward = rng.binomial(1, 0.8 if choice == trial // 20 % 2 else 0.2)
            values[choice] += rate * (reward - values[choice])
            chosen_last = np.eye(2)[choice]
            rows.append((subject, trial + 1, ["left", "right"][choice], reward))
    return DataFrame(rows, columns=["subject", "trial", "choice", "reward"])


def iowa(
    rng: Generator,
    typical_rate: float = 0.2,
    typical_curvature: float = 0.5,
    typical_loss_aversion: float = 1.2,
    typical_sensitivity: float = 2.5,
) -> DataFrame:
    # Each deck's gain, and its losses in ten cards.
    gains = [100, 100, 50, 50]
    losses = [[150, 200, 250, 300, 350] + [0] * 5, [1250] + [0] * 9, [25, 50, 50, 50, 75] + [0] * 5, [250] + [0] * 9]
    rows = []
    for subject in range(1, 13):
        rate, curvature = share_near(rng, typical_rate), 2 * share_near(rng, typical_curvature / 2)
        aversion, sensitivity = amount_near(rng, typical_loss_aversion), amount_near(rng, typical_sensitivity)
        values = np.zeros(4)
        for trial in range(1, 101):
            deck = choose(rng, sensitivity * values)
            loss = rng.choice(losses[deck])
            net = (gains[deck] - loss) / 100
            utility = net**curvature if net >= 0 else -aversion * (-net) ** curvature
            values[deck] += rate * (utility - values[deck])
            rows.append((subject, trial, deck + 1, gains[deck], -loss))
    return DataFrame(rows, columns=["subjID", "trial", "choice", "gain", "loss"])


def two_step(
    rng: Generator,
    typical_rate: float = 0.5,
    typical_sensitivity: float = 5,
    typical_planning: float = 0.55,
    stickiness_intercept: float = 0.6,
) -> DataFrame:
    transitions = np.array([[0.7, 0.3], [0.3, 0.7]])
    rows = []
    for subject in range(1, 11):
        rate, planning = share_near(rng, typical_rate), share_near(rng, typical_planning, 0.8)
        sensitivity, stickiness = amount_near(rng, typical_sensitivity), rng.normal(stickiness_intercept, SPREAD)
        habits, values, chosen_last = np.zeros(2), np.zeros((2, 2)), np.zeros(2)
        chances = rng.uniform(0.25, 0.75, (2, 2))
        for trial in range(1, 151):
            mixed = planning * transitions @ values.max(axis=1) + (1 - planning) * habits
            action = choose(rng, sensitivity * mixed + stickiness * chosen_last)
            state = rng.choice(2, p=transitions[action])
            option = choose(rng, sensitivity * values[state])
            reward = rng.binomial(1, chances[state, option])
            habits[action] += rate * (reward - habits[action])
            values[state, option] += rate * (reward - values[state, option])
            chosen_last = np.eye(2)[action]
            # A random walk that is reflected at 0.25 and 0.75.
            walked = rng.normal(chances, 0.025)
            chances = 2 * walked.clip(0.25, 0.75) - walked
            rows.append((subject, trial, action + 1, 2 * state + option + 1, reward))
    return DataFrame(rows, columns=["subjID", "trial", "level1_choice", "level2_choice", "reward"])


def restless_bandit(rng: Generator, typical_rate: float = 0.6, typical_sensitivity: float = 0.15) -> DataFrame:
    rows = []
    for subject in range(1, 11):
        rate, sensitivity = share_near(rng, typical_rate, 0.6), amount_near(rng, typical_sensitivity)
        values, payoffs = np.full(4, 50.0), rng.normal(50, 15, 4)
        for trial in range(1, 151):
            arm = choose(rng, sensitivity * values)
            outcome = round(np.clip(rng.normal(payoffs[arm], 4), 1, 100))
            values[arm] += rate * (outcome - values[arm])
            payoffs = rng.normal(50 + 0.9836 * (payoffs - 50), 2.8)
            rows.append((subject, trial, arm + 1, outcome))
    return DataFrame(rows, columns=["subjID", "trial", "choice", "outcome"])


def go_no_go(
    rng: Generator,
    typical_rate: float = 0.2,
    typical_sensitivity: float = 4,
    typical_lapse: float = 0.08,
    go_bias_intercept: float = 0.6,
    pavlovian_bias_intercept: float = 0.4,
) -> DataFrame:
    rows = []
    for subject in range(1, 13):
        rate, lapse = share_near(rng, typical_rate), share_near(rng, typical_lapse)
        sensitivity = amount_near(rng, typical_sensitivity)
        go_bias, pavlovian_bias = rng.normal([go_bias_intercept, pavlovian_bias_intercept], [SPREAD, 0.15])
        values, cue_values = np.zeros((4, 2)), np.zeros(4)
        for trial, cue in enumerate(rng.permutation(np.repeat(range(4), 30)), start=1):
            urge = values[cue, 1] - values[cue, 0] + go_bias + pavlovian_bias * cue_values[cue]
            pressed = rng.binomial(1, 0.5 if rng.random() < lapse else expit(urge))
            should_press, can_lose = cue in (0, 1), cue in (1, 3)
            outcome = rng.binomial(1, 0.8 if pressed == should_press else 0.2) - can_lose
            values[cue, pressed] += rate * (sensitivity * outcome - values[cue, pressed])
            cue_values[cue] += rate * (sensitivity * outcome - cue_values[cue])
            rows.append((subject, trial, cue + 1, pressed, outcome))
    return DataFrame(rows, columns=["subjID", "trial", "cue", "keyPressed", "outcome"])


def hgf(
    rng: Generator,
    tonic_volatility_intercept: float = -3.5,
    meta_volatility: float = -6,
    typical_sensitivity: float = 2,
) -> DataFrame:
    """A stable stretch, and then one with reversals. mu and sigma are the beliefs' means and variances, by level."""
    chances = np.repeat([0.8, 0.2, 0.8, 0.2, 0.8, 0.2], [60, 20, 20, 20, 20, 20])
    rows = []
    for subject in range(1, 9):
        tonic_volatility = rng.normal(tonic_volatility_intercept, SPREAD)
        sensitivity = amount_near(rng, typical_sensitivity)
        mu2, sigma2, mu3, sigma3 = 0.0, 1.0, 1.0, 1.0
        for trial, event in enumerate(rng.binomial(1, chances), start=1):
            rows.append((subject, trial, event, rng.binomial(1, expit(sensitivity * mu2))))
            expected, drift = expit(mu2), np.exp(mu3 + tonic_volatility)
            predicted = sigma2 + drift
            weight, balance = drift / predicted, (drift - sigma2) / predicted
            sigma2 = 1 / (1 / predicted + expected * (1 - expected))
            step = sigma2 * (event - expected)
            error = (sigma2 + step**2) / predicted - 1
            sigma3 = 1 / (1 / (sigma3 + np.exp(meta_volatility)) + weight / 2 * (weight + balance * error))
            mu2, mu3 = mu2 + step, mu3 + sigma3 * weight / 2 * error
    return DataFrame(rows, columns=["subjID", "trialNum", "u", "y"])


def balloon(rng: Generator, typical_risk_taking: float = 0.45, typical_consistency: float = 0.9) -> DataFrame:
    rows = []
    for subject in range(1, 15):
        target = -amount_near(rng, typical_risk_taking) / np.log(1 - 1 / 12)
        consistency = amount_near(rng, typical_consistency)
        for trial, bursts_at in enumerate(rng.integers(1, 13, 20), start=1):
            pumps = 0
            while pumps < bursts_at and rng.random() < expit(consistency * (target - pumps - 1)):
                pumps += 1
            rows.append((subject, trial, pumps, int(pumps == bursts_at)))
    return DataFrame(rows, columns=["subjID", "trial", "pumps", "explosion"])


# By the name of the spec that each one follows.
SIMULATIONS = {
    "reversal_sticky": reversal,
    "iowa": iowa,
    "two_step": two_step,
    "restless_bandit": restless_bandit,
    "go_no_go_pavlovian": go_no_go,
    "hgf": hgf,
    "balloon": balloon,
}


def regenerate(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed, simulate in enumerate(SIMULATIONS.values()):
        table = simulate(np.random.default_rng(seed))
        table.to_csv(folder / f"{simulate.__name__}_simulated.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    regenerate(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
