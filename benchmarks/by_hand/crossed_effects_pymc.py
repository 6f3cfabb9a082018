"""Are object relatives read more slowly? Subjects and items have correlated intercepts and slopes."""

import pymc as pm


def varying_effects(name, group):
    """Correlated intercepts and slopes for each level of group, non-centred."""
    sd_dist = pm.HalfNormal.dist(0.5, shape=2)
    chol, corr, sd = pm.LKJCholeskyCov(f"chol_{group}", n=2, eta=2, sd_dist=sd_dist, store_in_trace=False)
    pm.Deterministic(f"sd_{group}", sd, dims="coef")
    pm.Deterministic(f"R_{group}", corr, dims=("coef", "coef_"))
    z = pm.Normal(f"z_{group}", 0, 1, dims=(group, "coef"))
    return pm.Deterministic(name, z @ chol.T, dims=(group, "coef"))


def build_model(subject_idx, item_idx, clause, rt, subjects, items):
    """clause is -0.5 for a subject relative and 0.5 for an object relative."""
    coefs = ["intercept", "slope"]
    coords = {"trial": range(len(rt)), "subject": subjects, "item": items, "coef": coefs, "coef_": coefs}
    with pm.Model(coords=coords) as model:
        subject_idx = pm.Data("subject_idx", subject_idx, dims="trial")
        item_idx = pm.Data("item_idx", item_idx, dims="trial")
        clause = pm.Data("clause", clause, dims="trial")

        beta = pm.Normal("beta", [6, 0], [1, 0.5], dims="coef")
        sigma = pm.HalfNormal("sigma", 1)
        u = varying_effects("u", "subject")
        w = varying_effects("w", "item")
        pm.Deterministic("effect_ms", pm.math.exp(beta[0] + beta[1] / 2) - pm.math.exp(beta[0] - beta[1] / 2))

        b = beta + u[subject_idx] + w[item_idx]
        pm.LogNormal("rt", b[:, 0] + b[:, 1] * clause, sigma, observed=rt, dims="trial")
    return model
