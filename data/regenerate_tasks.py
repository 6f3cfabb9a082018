"""Write the data of the perceptual, test and response-time tasks again: python data/regenerate_tasks.py [FOLDER].

Each simulation plays out its process in plain NumPy, without specc, so a fit that recovers its values is a real test.
A simulation's keyword defaults are those values, under the names that its spec gives them.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator
from pandas import DataFrame
from scipy.special import expit, ndtr, ndtri

Numbers = tuple[float, ...]

# Four sizes by four angles, of which half were taught. Each category has a member that lies among the other's.
TAUGHT = {(1, 1): "A", (1, 2): "A", (2, 1): "A", (3, 4): "A", (2, 4): "B", (3, 1): "B", (4, 3): "B", (4, 4): "B"}
STIMULI = DataFrame(
    [(f"s{size}a{angle}", size, angle, TAUGHT.get((size, angle))) for size, angle in product(range(1, 5), repeat=2)],
    columns=["name", "size", "angle", "taught"],
)


def diffuse(rng: Generator, drift: float, boundary: float, bias: float) -> tuple[float, bool]:
    """How long a random walk takes to reach a boundary, and whether that is the upper one."""
    step = 0.001
    # A walk that is seen only at its steps overshoots by this much on average, so the boundaries move in to match.
    margin = 0.5826 * np.sqrt(step)
    path = np.array([bias * boundary])
    while not (outside := (path <= margin) | (path >= boundary - margin)).any():
        path = np.append(path, path[-1] + rng.normal(drift * step, np.sqrt(step), 1000).cumsum())
    return outside.argmax() * step, path[outside.argmax()] > boundary / 2


def context_model(
    rng: Generator,
    mean_log_sensitivity: float = 0.9,
    sd_log_sensitivity: float = 0.3,
    mean_attention: Numbers = (0.7, 0.3),
    agreement: float = 12,
    bias: Numbers = (0.55, 0.45),
) -> DataFrame:
    rows, remembered, in_a = [], np.array(list(TAUGHT)), np.array(list(TAUGHT.values())) == "A"
    for subject in range(1, 13):
        sensitivity = rng.lognormal(mean_log_sensitivity, sd_log_sensitivity)
        attention = rng.dirichlet(agreement * np.array(mean_attention))
        for shown in STIMULI.iloc[rng.permutation(8 * list(STIMULI.index))].itertuples():
            similarity = np.exp(-sensitivity * np.abs(remembered - (shown.size, shown.angle)) @ attention)
            for_a, for_b = bias[0] * similarity[in_a].sum(), bias[1] * similarity[~in_a].sum()
            rows.append((subject, shown.name, "A" if rng.random() < for_a / (for_a + for_b) else "B"))
    return DataFrame(rows, columns=["subject", "shown", "choice"])


def psychometric(
    rng: Generator,
    mean_log_threshold: float = -3.2,
    sd_log_threshold: float = 0.35,
    mean_log_width: float = 0.4,
    sd_log_width: float = 0.25,
    lapse: Numbers = (0.01, 0.03, 0.02, 0.06, 0.01, 0.04, 0.02, 0.08, 0.03, 0.02),
) -> DataFrame:
    rows = []
    for subject, errors in enumerate(lapse, start=1):
        log_threshold = rng.normal(mean_log_threshold, sd_log_threshold)
        noise = rng.lognormal(mean_log_width, sd_log_width) / (ndtri(0.95) - ndtri(0.05))
        for contrast in (0.01, 0.02, 0.03, 0.04, 0.06, 0.08, 0.16, 0.32):
            detected = ndtr((np.log(contrast) - log_threshold) / noise)
            rows.append((subject, contrast, 80, rng.binomial(80, 0.5 + (0.5 - errors) * detected)))
    return DataFrame(rows, columns=["subject", "contrast", "trials", "correct"])


def irt(
    rng: Generator,
    mean_difficulty: float = -0.3,
    sd_difficulty: float = 1,
    mean_log_discrimination: float = 0.3,
    sd_log_discrimination: float = 0.4,
) -> DataFrame:
    difficulty = rng.normal(mean_difficulty, sd_difficulty, 16)
    discrimination = rng.lognormal(mean_log_discrimination, sd_log_discrimination, 16)
    ability = rng.standard_normal((150, 1))
    correct = rng.logistic(ability, 1 / discrimination) > difficulty
    rows = [(person + 1, item + 1, int(solved)) for (person, item), solved in np.ndenumerate(correct)]
    return DataFrame(rows, columns=["person", "item", "correct"])


def probabilistic_selection(
    rng: Generator,
    rate_logit_intercept: float = -1.5,
    rate_logit_sd_subject: float = 0.6,
    log_sensitivity_intercept: float = 1.2,
    log_sensitivity_sd_subject: float = 0.3,
    log_boundary_intercept: float = 0.5,
    log_boundary_sd_subject: float = 0.2,
    log_ndt_intercept: float = -1.05,
    log_ndt_sd_subject: float = 0.2,
) -> DataFrame:
    rows, better_pays = [], {"AB": 0.8, "CD": 0.7, "EF": 0.6}
    for subject in range(1, 13):
        rate = expit(rng.normal(rate_logit_intercept, rate_logit_sd_subject))
        sensitivity = rng.lognormal(log_sensitivity_intercept, log_sensitivity_sd_subject)
        boundary = rng.lognormal(log_boundary_intercept, log_boundary_sd_subject)
        ndt = rng.lognormal(log_ndt_intercept, log_ndt_sd_subject)
        value = dict.fromkeys("ABCDEF", 0.5)
        for pair in rng.permutation(40 * list(better_pays)):
            better, worse = pair
            time, chose_better = diffuse(rng, sensitivity * (value[better] - value[worse]), boundary, 0.5)
            chosen, pays = (better, better_pays[pair]) if chose_better else (worse, 1 - better_pays[pair])
            reward = rng.binomial(1, pays)
            value[chosen] += rate * (reward - value[chosen])
            rows.append((subject, pair, round(ndt + time, 3), int(chose_better), reward))
    return DataFrame(rows, columns=["subject", "pair", "rt", "chose_better", "reward"])


def strategy_switching(
    rng: Generator,
    log_sensitivity_intercept: float = 1.8,
    log_sensitivity_sd_subject: float = 0.3,
    bias_intercept: float = 0,
    bias_sd_subject: float = 0.4,
    guessing_right: float = 0.7,
    stay: Numbers = (0.98, 0.94),
) -> DataFrame:
    rows, leave = [], 1 - np.array(stay)
    for subject in range(1, 7):
        sensitivity = rng.lognormal(log_sensitivity_intercept, log_sensitivity_sd_subject)
        bias = rng.normal(bias_intercept, bias_sd_subject)
        is_guessing = rng.random() < leave[0] / leave.sum()
        for stimulus in rng.permutation(40 * [-1, -0.5, -0.25, 0.25, 0.5, 1]):
            chance = guessing_right if is_guessing else expit(sensitivity * stimulus + bias)
            rows.append((subject, stimulus, rng.binomial(1, chance)))
            if rng.random() < leave[int(is_guessing)]:
                is_guessing = not is_guessing
    return DataFrame(rows, columns=["subject", "stimulus", "chose_right"])


def full_diffusion(
    rng: Generator,
    drift_b: float = 2.5,
    drift_sd_subject: float = 0.6,
    log_boundary_intercept: float = 0.45,
    log_boundary_sd_subject: float = 0.2,
    bias_logit_intercept: float = 0.2,
    bias_logit_sd_subject: float = 0.2,
    log_ndt_intercept: float = -1.2,
    log_ndt_sd_subject: float = 0.2,
    drift_sd: float = 1,
    ndt_range: float = 0.15,
    bias_spread: float = 0.3,
    contaminated: float = 0.03,
) -> DataFrame:
    rows, time_limit = [], 2
    for subject in range(1, 6):
        slope = rng.normal(drift_b, drift_sd_subject)
        boundary = rng.lognormal(log_boundary_intercept, log_boundary_sd_subject)
        bias = expit(rng.normal(bias_logit_intercept, bias_logit_sd_subject))
        ndt = rng.lognormal(log_ndt_intercept, log_ndt_sd_subject)
        for stimulus in rng.permutation(25 * [-1, -0.4, 0.4, 1]):
            start = bias + bias_spread * min(bias, 1 - bias) * rng.uniform(-1, 1)
            time, chose_right = diffuse(rng, rng.normal(slope * stimulus, drift_sd), boundary, start)
            rt = round(time + ndt + rng.uniform(0, ndt_range), 3)
            if rng.random() < contaminated:
                rt, chose_right = round(rng.uniform(0, time_limit), 3), rng.random() < 0.5
            rows.append((subject, stimulus, rt, chose_right) if rt < time_limit else (subject, stimulus, None, None))
    return DataFrame(rows, columns=["subject", "stimulus", "rt", "chose_right"]).astype({"chose_right": "Int64"})


def stop_signal(
    rng: Generator,
    mean_log_centre: Numbers = (-0.85, -1.7),
    sd_log_centre: Numbers = (0.15, 0.2),
    mean_log_spread: Numbers = (-2.9, -3.4),
    sd_log_spread: float = 0.2,
    mean_log_tail: Numbers = (-2.4, -3),
    sd_log_tail: float = 0.25,
) -> DataFrame:
    """A quarter of the trials have a signal. It comes 50 ms later after a stop, and 50 ms sooner after a failure."""
    rows = []
    for subject in range(1, 7):
        centre = rng.lognormal(mean_log_centre, sd_log_centre)
        spread = rng.lognormal(mean_log_spread, sd_log_spread)
        tail = rng.lognormal(mean_log_tail, sd_log_tail)
        delay = 0.25
        for has_signal in rng.permutation(50 * [True, False, False, False]):
            go, stop = rng.normal(centre, spread) + rng.exponential(tail)
            stopped = has_signal and delay + stop < go
            outcome = (None, "stop") if stopped else (round(go, 3), "go")
            rows.append((subject, int(has_signal), delay if has_signal else None, *outcome))
            if has_signal:
                delay = max(round(delay + (0.05 if stopped else -0.05), 2), 0)
    return DataFrame(rows, columns=["subject", "signal", "delay", "rt", "winner"])


# By the name of the spec that each one follows.
SIMULATIONS = {
    "context_model": context_model,
    "psychometric": psychometric,
    "irt": irt,
    "probabilistic_selection": probabilistic_selection,
    "strategy_switching": strategy_switching,
    "full_diffusion": full_diffusion,
    "stop_signal": stop_signal,
}


def regenerate(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tables = {"context_model_stimuli": STIMULI}
    for seed, (name, simulate) in enumerate(SIMULATIONS.items()):
        tables[name] = simulate(np.random.default_rng(seed))
    for name, table in tables.items():
        table.to_csv(folder / f"{name}_simulated.csv", index=False, na_rep="NA", lineterminator="\n")


if __name__ == "__main__":
    regenerate(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
