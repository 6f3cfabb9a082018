"""Are object relatives read more slowly? Subjects and items have correlated intercepts and slopes."""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

numpyro.enable_x64()


def varying_effects(name, group, n_levels):
    """Correlated intercepts and slopes for each level of group, non-centred."""
    sd = numpyro.sample(f"sd_{group}", dist.HalfNormal(0.5).expand([2]).to_event(1))
    L = numpyro.sample(f"L_{group}", dist.LKJCholesky(2, concentration=2))
    numpyro.deterministic(f"R_{group}", L @ L.T)
    with numpyro.plate(group, n_levels):
        z = numpyro.sample(f"z_{group}", dist.Normal(0, 1).expand([2]).to_event(1))
    return numpyro.deterministic(name, sd * (z @ L.T))


def model(subject, item, clause, n_subjects, n_items, rt=None):
    """clause is -0.5 for a subject relative and 0.5 for an object relative."""
    with numpyro.plate("coef", 2):  # intercept, slope
        beta = numpyro.sample("beta", dist.Normal(jnp.array([6.0, 0.0]), jnp.array([1.0, 0.5])))
    sigma = numpyro.sample("sigma", dist.HalfNormal(1))
    u = varying_effects("u", "subject", n_subjects)
    w = varying_effects("w", "item", n_items)
    numpyro.deterministic("effect_ms", jnp.exp(beta[0] + beta[1] / 2) - jnp.exp(beta[0] - beta[1] / 2))

    b = beta + u[subject] + w[item]
    with numpyro.plate("trial", len(clause)):
        numpyro.sample("rt", dist.LogNormal(b[:, 0] + b[:, 1] * clause, sigma), obs=rt)
