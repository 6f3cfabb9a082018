"""Is the word after "each" read more slowly than the word after "every"?"""

import numpyro
import numpyro.distributions as dist

numpyro.enable_x64()


def model(is_each, log_rt_resid=None):
    mean_every = numpyro.sample("mean_every", dist.Normal(0, 10))
    mean_difference = numpyro.sample("mean_difference", dist.Normal(0, 10))
    sigma = numpyro.sample("sigma", dist.HalfNormal(10))
    numpyro.deterministic("mean_each", mean_every + mean_difference)

    mu = mean_every + mean_difference * is_each
    with numpyro.plate("trial", len(is_each)):
        numpyro.sample("logRTresid", dist.Normal(mu, sigma), obs=log_rt_resid)
