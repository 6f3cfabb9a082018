"""Half-ridge model: each cue's direction is known in advance, and only its strength is learned."""

import pymc as pm


def build_model(x, direction, choice, cues):
    """x is pairs by cues, and direction is -1 or 1 for each cue."""
    with pm.Model(coords={"pair": range(len(choice)), "cue": cues}) as model:
        x = pm.Data("x", x, dims=("pair", "cue"))
        direction = pm.Data("direction", direction, dims="cue")

        eta = pm.Uniform("eta", 0.001, 10)
        strength = pm.HalfNormal("strength", 1, dims="cue")  # in units of eta
        weights = pm.Deterministic("weights", eta * direction * strength, dims="cue")

        logit_theta = x @ weights
        pm.Deterministic("theta", pm.math.sigmoid(logit_theta), dims="pair")
        pm.Bernoulli("choice", logit_p=logit_theta, observed=choice, dims="pair")
    return model
