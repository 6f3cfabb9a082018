"""Half-ridge model: each cue's direction is known in advance, and only its strength is learned."""

import jax
import numpyro
import numpyro.distributions as dist

numpyro.enable_x64()


def model(x, direction, choice=None):
    """x is pairs by cues, and direction is -1 or 1 for each cue."""
    n_pairs, n_cues = x.shape
    eta = numpyro.sample("eta", dist.Uniform(0.001, 10))
    with numpyro.plate("cue", n_cues):
        strength = numpyro.sample("strength", dist.HalfNormal(1))  # in units of eta
        weights = numpyro.deterministic("weights", eta * direction * strength)

    logit_theta = x @ weights
    with numpyro.plate("pair", n_pairs):
        numpyro.deterministic("theta", jax.nn.sigmoid(logit_theta))
        numpyro.sample("choice", dist.Bernoulli(logits=logit_theta), obs=choice)
