"""Is the word after "each" read more slowly than the word after "every"?"""

import pymc as pm


def build_model(is_each, log_rt_resid):
    with pm.Model(coords={"trial": range(len(log_rt_resid))}) as model:
        is_each = pm.Data("is_each", is_each, dims="trial")

        mean_every = pm.Normal("mean_every", 0, 10)
        mean_difference = pm.Normal("mean_difference", 0, 10)
        sigma = pm.HalfNormal("sigma", 10)
        pm.Deterministic("mean_each", mean_every + mean_difference)

        mu = mean_every + mean_difference * is_each
        pm.Normal("logRTresid", mu, sigma, observed=log_rt_resid, dims="trial")
    return model
