"""Rescorla-Wagner learning in a two-armed bandit."""

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

numpyro.enable_x64()


def model(subject, better, past_choice, past_reward, n_subjects, choice=None, reward=None):
    """One entry for each trial, each subject's in order. Arms are 0 (left) and 1 (right).

    past_choice and past_reward are the real outcomes, which drive learning even when choice and reward are predicted.
    """
    with numpyro.plate("par", 2):  # logit rate, log gain
        mu = numpyro.sample("mu", dist.Normal(jnp.array([0.0, 1.0]), 1))
        tau = numpyro.sample("tau", dist.HalfNormal(0.5))
        with numpyro.plate("subject", n_subjects):
            z = numpyro.sample("z", dist.Normal(0, 1))
    raw = mu + tau * z
    rate = numpyro.deterministic("rate", jax.nn.sigmoid(raw[:, 0]))
    gain = numpyro.deterministic("gain", jnp.exp(raw[:, 1]))

    def update(Q, trial):
        """Move the chosen arm's value towards the reward, and return the values before the trial."""
        s, arm, r = trial
        return Q.at[s, arm].add(rate[s] * (r - Q[s, arm])), Q[s]

    _, Q = jax.lax.scan(update, jnp.full((n_subjects, 2), 0.5), (subject, past_choice, past_reward))

    with numpyro.plate("trial", len(subject)):
        numpyro.sample("choice", dist.Bernoulli(logits=gain[subject] * (Q[:, 1] - Q[:, 0])), obs=choice)
        # The task itself; constant in the parameters.
        numpyro.sample("reward", dist.Bernoulli(jnp.where(past_choice == better, 0.8, 0.2)), obs=reward)
