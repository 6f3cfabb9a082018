"""Rescorla-Wagner learning in a two-armed bandit."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt


def update(chosen, reward, Q, rate):
    """Move the chosen arm's value towards the reward, for all subjects at once."""
    return Q + chosen * rate[:, None] * (reward[:, None] - Q)


def build_model(subject_idx, step_idx, better, choice, reward, subjects):
    """One entry for each trial. step_idx counts a subject's trials from 0; arms are 0 (left) and 1 (right)."""
    # Steps by subjects. After a subject's last trial no arm is chosen, so Q stays as it is.
    shape = (step_idx.max() + 1, len(subjects))
    chosen = np.zeros((*shape, 2))
    chosen[step_idx, subject_idx, choice] = 1
    rewards = np.zeros(shape)
    rewards[step_idx, subject_idx] = reward

    coords = {"trial": range(len(choice)), "subject": subjects, "arm": ["left", "right"], "par": ["rate", "gain"]}
    with pm.Model(coords=coords) as model:
        subject_idx = pm.Data("subject_idx", subject_idx, dims="trial")
        step_idx = pm.Data("step_idx", step_idx, dims="trial")
        chose_better = pm.Data("chose_better", choice == better, dims="trial")
        chosen = pm.Data("chosen", chosen, dims=("step", "subject", "arm"))
        rewards = pm.Data("rewards", rewards, dims=("step", "subject"))

        mu = pm.Normal("mu", [0, 1], 1, dims="par")
        tau = pm.HalfNormal("tau", 0.5, dims="par")
        z = pm.Normal("z", 0, 1, dims=("subject", "par"))
        raw = mu + tau * z
        rate = pm.Deterministic("rate", pm.math.sigmoid(raw[:, 0]), dims="subject")
        gain = pm.Deterministic("gain", pm.math.exp(raw[:, 1]), dims="subject")

        Q_start = pt.full((len(subjects), 2), 0.5, dtype="float64")
        Q_after, _ = pytensor.scan(update, sequences=[chosen, rewards], outputs_info=Q_start, non_sequences=rate)
        Q = pt.concatenate([Q_start[None], Q_after])[step_idx, subject_idx]  # before each trial

        pm.Bernoulli("choice", logit_p=gain[subject_idx] * (Q[:, 1] - Q[:, 0]), observed=choice, dims="trial")
        # The task itself; constant in the parameters.
        pm.Bernoulli("reward", pt.where(chose_better, 0.8, 0.2), observed=reward, dims="trial")
    return model
