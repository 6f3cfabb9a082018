"""Simulated studies with hundreds of group effects, whose marginal likelihoods are known without sampling them.

The effects integrate out in closed form or by Gauss-Hermite quadrature, and the few parameters left on a grid or by
200,000 importance draws. Each function gives the spec, its rows, and the log marginal likelihood of the `full` model
and of those with one name fixed at 0.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special, stats


class Study(NamedTuple):
    text: str
    rows: pd.DataFrame
    exact: dict[str, float]


def midpoints(low, high, step):
    return np.arange(low + step / 2, high, step)


def intercepts(subjects, trials, sd, slope=0.1):
    text = """
    table t from "t.csv" { s: factor, x: real, y: real }
    a ~ Normal(0, 2)
    b ~ Normal(0, 1)
    tau ~ HalfNormal(1)
    sigma ~ HalfNormal(1)
    u[s] ~ Normal(0, tau)
    observe y ~ Normal(a + b * x + u[s], sigma)"""
    rng, count = np.random.default_rng(1), subjects * trials
    s, x = np.repeat(np.arange(subjects), trials), np.tile(np.linspace(-0.5, 0.5, trials), subjects)
    y = 0.5 + slope * x + sd * rng.normal(size=subjects)[s] + rng.normal(size=count)
    means = y.reshape(subjects, trials).mean(1)
    within = y - means[s]
    along_x = within @ x / np.sqrt(x @ x)

    def log_likelihood(tau, sigma, width):
        """Of four independent parts: the grand mean, the subjects' means, the slope and the rest."""
        between = sigma**2 + trials * tau**2
        return (
            stats.norm.logpdf(y.mean() * np.sqrt(count), 0, np.sqrt(between + 4 * count))
            - ((subjects - 1) * np.log(2 * np.pi * between) + count * means.var() / between) / 2
            + stats.norm.logpdf(along_x, 0, np.sqrt(sigma**2 + width**2 * (x @ x)))
            - ((count - subjects - 1) * np.log(2 * np.pi * sigma**2) + (within @ within - along_x**2) / sigma**2) / 2
        )

    tau, sigma, prior = midpoints(0, 3, 0.005)[:, None], midpoints(0.3, 2.5, 0.005), stats.halfnorm.logpdf
    exact = {
        name: special.logsumexp(log_likelihood(tau, sigma, width) + prior(tau) + prior(sigma), b=0.005**2)
        for name, width in {"full": 1, "b": 0}.items()
    }
    exact["tau"] = special.logsumexp(log_likelihood(0, sigma, 1) + prior(sigma), b=0.005)
    return Study(text, pd.DataFrame({"s": s, "x": x, "y": y}), exact)


def bernoulli(subjects, trials, sd):
    text = """
    table t from "t.csv" { s: factor, y: bool }
    a ~ Normal(0, 1.5)
    tau ~ HalfNormal(1)
    u[s] ~ Normal(a, tau)
    observe y ~ Bernoulli(logistic(u[s]))"""
    rng, s = np.random.default_rng(3), np.repeat(np.arange(subjects), trials)
    y = rng.random(len(s)) < special.expit(0.15 + sd * rng.normal(size=subjects))[s]
    hits, counts = np.unique(y.reshape(subjects, trials).sum(1), return_counts=True)
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)

    def log_likelihood(a, tau):
        p = special.expit(np.multiply.outer(tau, nodes) + np.asarray(a)[..., None])[..., None]
        return np.log(weights / weights.sum() @ (p**hits * (1 - p) ** (trials - hits))) @ counts

    a, tau = midpoints(-0.4, 0.8, 0.02), midpoints(0, 1.6, 0.02)
    of_a, of_tau = stats.norm.logpdf(a, 0, 1.5), stats.halfnorm.logpdf(tau)
    exact = {
        "full": special.logsumexp(log_likelihood(a[:, None], tau) + of_a[:, None] + of_tau, b=0.02**2),
        "a": special.logsumexp(log_likelihood(0, tau) + of_tau, b=0.02),
        "tau": special.logsumexp(log_likelihood(a, 0) + of_a, b=0.02),
    }
    return Study(text, pd.DataFrame({"s": s, "y": y.astype(int)}), exact)


def crossed(subjects, items, slope=0.15):
    """Each subject sees each item in both conditions, and both have correlated intercepts and slopes."""
    text = """
    table t from "t.csv" { s: factor, i: factor, x: real, y: real }
    dim k = ("one", "x")
    X = match(k, "one": 1, "x": x)
    a ~ Normal(0, 2)
    b ~ Normal(0, 1)
    sigma ~ HalfNormal(1)
    sd_s[k] ~ HalfNormal(1)
    sd_i[k] ~ HalfNormal(1)
    R_s[k, k'] ~ LKJ(2)
    R_i[k, k'] ~ LKJ(2)
    u[s, k] ~ MvNormal(0, scale=sd_s, corr=R_s)
    w[i, k] ~ MvNormal(0, scale=sd_i, corr=R_i)
    observe y ~ Normal(a + b * x + sum((u[s] + w[i]) * X, k), sigma)"""
    rng = np.random.default_rng(5)
    u = rng.multivariate_normal([0, 0], _covariance(0.5, 0.3, 0.5), subjects)
    w = rng.multivariate_normal([0, 0], _covariance(0.3, 0.1, 0), items)
    # The mean and the difference of each pair of trials, which is a change of variables with a Jacobian of 1.
    pairs = np.array([0.5, slope]) + u[:, None] + w + rng.normal(size=(subjects, items, 2)) * np.sqrt([0.5, 2])
    s, i, x = np.meshgrid(np.arange(subjects), np.arange(items), [-0.5, 0.5], indexing="ij")
    y = pairs[..., :1] + x * pairs[..., 1:]
    grand = pairs.mean((0, 1), keepdims=True)
    by_subject, by_item = pairs.mean(1, keepdims=True) - grand, pairs.mean(0, keepdims=True) - grand
    strata = [grand, by_subject, by_item, pairs - grand - by_subject - by_item]
    squares = [np.einsum("sik,sil", *[np.broadcast_to(part, pairs.shape)] * 2) for part in strata]
    freedoms = [1, subjects - 1, items - 1, (subjects - 1) * (items - 1)]

    def log_joint(free, width):
        sds, correlations = np.exp(free[..., :5]), np.tanh(free[..., 5:])
        noise = sds[..., 0, None, None] ** 2 * np.diag([0.5, 2])
        of_subjects = items * _covariance(sds[..., 1], sds[..., 2], correlations[..., 0])
        of_items = subjects * _covariance(sds[..., 3], sds[..., 4], correlations[..., 1])
        total = (stats.halfnorm.logpdf(sds) + free[..., :5]).sum(-1) + np.log(0.75 * (1 - correlations**2) ** 2).sum(-1)
        extras = [of_subjects + of_items + subjects * items * np.diag([4, width**2]), of_subjects, of_items, 0]
        for extra, square, freedom in zip(extras, squares, freedoms, strict=True):
            misfit = (np.linalg.inv(noise + extra) * square).sum((-1, -2))
            total = total - (freedom * np.linalg.slogdet(2 * np.pi * (noise + extra))[1] + misfit) / 2
        return total

    def integral(width):
        start = optimize.minimize(lambda free: -log_joint(free, width), [0, -1, -1, -1, -2, 0, 0], bounds=[(-4, 2)] * 7)
        mean, shape = start.x, np.diag([0.02, 0.1, 0.3, 0.2, 0.9, 0.4, 0.7]) ** 2
        for count in (10_000, 200_000):
            proposal = stats.multivariate_t(mean, shape, df=4, seed=count)
            free = proposal.rvs(count)
            free = free[(free[:, :5] < 4).all(1) & (free[:, 0] > -2) & (np.abs(free[:, 5:]) < 8).all(1)]
            logs = log_joint(free, width) - proposal.logpdf(free)
            mean, shape = special.softmax(logs) @ free, np.cov(free.T, aweights=special.softmax(logs))
        return special.logsumexp(logs) - np.log(count)

    rows = pd.DataFrame({"s": s.ravel(), "i": i.ravel(), "x": x.ravel(), "y": y.ravel()})
    return Study(text, rows, {"full": integral(1), "b": integral(0)})


def _covariance(first, second, correlation):
    shared = first * second * correlation
    return np.stack([np.stack([first**2, shared], -1), np.stack([shared, second**2], -1)], -1)
