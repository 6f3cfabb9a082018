"""A mixed model with made-up draws, to be summarised and written out."""

import numpy as np

from support.posteriors import fit_with_draws, frames

SUBJECTS = 5
SPEC = """
table trial from "trials.csv" { subject: factor, load: factor("low", "high"), onset: real = "mean", y: real }
dim term = ("intercept", "load(high-low)")
b[term] ~ Normal(0, 2)
tau[term] ~ HalfNormal(1)
R[term, term'] ~ LKJ(2)
u[subject, term] ~ MvNormal(0, scale=tau, corr=R)
X[trial, term] = match(term, "intercept": 1, "load(high-low)": (load == "high") - 0.5)
mu = sum((b + u[subject]) * X, term)
observe y ~ Normal(mu, 1)
report cov[term, term'] = R * tau * tau[term']
report rho[term, term'] = cov / (tau * tau[term'])
"""
_TERMS = ("intercept", "load(high-low)")
POPULATION = [
    *(f"{name}[{term}]" for name in ("b", "tau") for term in _TERMS),
    "R[intercept,load(high-low)]",
    *(f"cov[{row},{column}]" for row in _TERMS for column in _TERMS),
    "rho[intercept,load(high-low)]",
]


def mixed_fit(stray=0, subjects=None):
    """Two chains of 200 draws. In the second, one subject's slope lies `stray` higher."""
    rng = np.random.default_rng(1)
    trial = {
        "subject": np.repeat(subjects or [f"s{n + 1}" for n in range(SUBJECTS)], 2),
        "load": ["low", "high"] * SUBJECTS,
        "mean": np.arange(2 * SUBJECTS) * 2.5,
        "y": rng.normal(size=2 * SUBJECTS),
    }
    u = rng.normal(0, 0.5, (400, SUBJECTS, 2))
    u[200:, 0, 1] += stray
    correlations = np.where(np.eye(2), 1, rng.uniform(-0.5, 0.5, (400, 1, 1)))
    draws = {"b": rng.normal(0.3, 0.2, (400, 2)), "tau": rng.gamma(9, 0.06, (400, 2)), "R": correlations, "u": u}
    return fit_with_draws(SPEC, frames(trial=trial), **draws)


def row_names(printed):
    """The first column of a printed summary."""
    rows = printed.rpartition("─\n")[2].partition("\n\n")[0]
    return [line.split("   ")[0] for line in rows.splitlines()]
