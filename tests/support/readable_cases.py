"""Specs that take the less common ways through a readable program."""

import numpy as np

from support.compiled import problem_of

_TABLE = """
dim side = ("left", "right")
dim kind = 3
table trial from "d.csv" {
  subject: factor, block: factor, choice: factor of side, rating: ordered(1, 2, 3, 4)
  x: real, y: real, gappy: real?, rt: real, n: int, count: int, yes: bool, score[side]: real
}
"""

CASES = {
    "defs": """
        const gain = 2
        # Squashes a value, with "quotes" and a \\ in the comment.
        def squash(v, slope) = gain * tanh(slope * v)
        def twice(v) = squash(v, 1) + squash(v * v, 0.5)
        def share(s, heat) = softmax(s / heat, side)
        def gap(s) = s["right"] - s["left"]
        def scaled(v, k) = if k > 1 then v * k else v
        def sum_rng(v) = sum(v * v, side)
        a ~ Normal(0, 1)
        heat ~ LogNormal(0, 0.3)
        b[side] ~ Normal(squash(a, 2), 1)
        observe y ~ Normal(twice(a * x) + squash(x, a) + gap(b * score) + sum_rng(b), 1)
        observe choice ~ Categorical(share(b * score, heat))
        observe gappy ~ Normal(squash(x, a) + scaled(a, 2), 1)""",
    "shared latent": """
        p ~ Beta(2, 2)
        mu[kind] ~ Normal(0, 2) ordered
        w[kind] ~ Dirichlet(3)
        group[subject] ~ Categorical(w)
        lazy[subject] ~ Bernoulli(p)
        observe gappy ~ Normal(mu[group[subject]] * (1 - lazy[subject]), 1)
        observe yes ~ Bernoulli(if lazy[subject] then 0.5 else 0.9) where x > -1""",
    "prior on a latent": """
        p ~ Beta(2, 2)
        fast[subject] ~ Bernoulli(p)
        level[subject] ~ OrderedLogistic(p, index(kind) - 2, over=kind)
        speed[subject] ~ Normal(2 * fast - 0.3 * level, 1)
        observe y ~ Normal(speed[subject] + fast[subject] + level[subject], 0.7)""",
    "own latents": """
        w[kind] ~ Dirichlet(3)
        mu[kind] ~ Normal(0, 2)
        rate ~ Gamma(3, 1)
        p ~ Beta(2, 2)
        z[trial] ~ Categorical(w)
        awake[trial] ~ Bernoulli(p)
        observe y ~ Normal(mu[z] * x, 1)
        observe count ~ Poisson(awake * rate)
        guessing[trial] ~ Bernoulli(0.2)
        observe count ~ Binomial(n, if guessing then 0.5 else Phi(3 * rate * x))""",
    "recurrences": """
        rate[subject] ~ Beta(2, 2)
        start ~ Normal(0, 1)
        flip[subject] ~ Bernoulli(0.3)
        recur trial by subject, block {
          error = y - value
          value starts start * x then value + rate[subject] * trust * error
          trust starts 1 then 0.5 * trust + 0.5 * logistic(error)
        }
        recur trial { level starts 0 then 0.5 * level + start * x }
        recur trial by subject {
          habit starts 0 then 0.5 * habit + rate[subject] * yes
          mood starts 0 then 0.5 * mood + (1 - 2 * flip[subject]) * habit
        }
        recur trial by subject { last starts 0 then x }
        report course = level + last
        observe y ~ Normal(value + level + habit, 1)
        observe yes ~ Bernoulli(logistic(mood))""",
    "vectors": """
        sd[side] ~ StudentT(3, 0, 1) in [0, inf]
        R[side, side'] ~ LKJ(2)
        alone[kind, kind'] ~ LKJ(1)
        v[kind] ~ MvNormal(0, scale=1, corr=alone)
        u[subject, side] ~ MvNormal(0, scale=sd, corr=R) centered
        p ~ Beta(2, 2)
        observe score ~ MvNormal(u[subject] + v[1], scale=sd, corr=R)
        observe score ~ Mixture(p: MvNormal(u[subject], scale=sd, corr=R), 1 - p: MvNormal(0, scale=2, corr=R))""",
    "priors": """
        const top = inf
        a ~ Gamma(2, 1) in [0.5, 3]
        b ~ Mixture(0.3: Normal(-1, 0.5), 0.7: Normal(1, 1))
        c[side] ~ ExGaussian(0, 1, a)
        d[side] ~ Normal(b, a) in [match(side, "left": -inf, "right": 0), match(side, "left": 0, "right": inf)]
        f[kind] ~ Normal(0, a) in [match(kind, 1: -inf, 2: 0, 3: -1), match(kind, 1: inf, 2: inf, 3: 1)]
        g ~ Normal(1, a) in [0, top]
        h[subject] ~ LogNormal(-2, 1) in [0, min(rt, trial, group=subject)]
        cut[kind] ~ Normal(0, 2) ordered
        observe rt ~ Shifted(Wald(g + 0.1, a), h[subject])
        observe rating ~ OrderedLogistic(sum(c * d, side) * x + f[1], cut)
        observe rating ~ OrderedProbit(b * x, cut) where yes""",
    "bounded outcomes": """
        mu ~ Normal(0, 1)
        s ~ LogNormal(0, 0.3)
        observe y ~ Normal(mu * x, s) censored [-0.5, 0.8]
        observe rt ~ LogNormal(mu, s) in [0.2, 20]
        observe rt ~ Gamma(2, s) in [0.2, inf]
        observe count ~ BetaBinomial(n, s, 2) in [0, 7]
        observe count ~ Poisson(exp(mu)) censored [-inf, 3]
        observe rt, yes ~ Mixture(0.9: Wiener(mu, s, 0.4, 0.1), 0.1: Wiener(0, 2, 0.5, 0))""",
    "edges": """
        g ~ Beta(2, 2)
        doubt = if yes then 0 else logistic(x)
        observe yes ~ Bernoulli(1 - g * doubt)
        observe n * yes ~ Binomial(n, 1 - g * doubt)
        observe count ~ Poisson(g * (count > 0))""",
    "names": """
        l ~ Normal(0, 1)
        steps[subject, kind] ~ Normal(0, 1) ordered(kind)
        report fixed = if 1 > 0 then mean(x, trial) else l
        observe yes ~ Bernoulli(Phi(2))
        lambda ~ HalfNormal(1)
        coords[subject] ~ Normal(0, 1)
        observe rating ~ OrderedLogistic(l + coords[subject], index(kind) - 2, over=kind)
        observe n ~ Poisson(lambda + count)
        observe count ~ Binomial(n, logistic(l))
        observe log(rt) ~ Normal(l, lambda) where x > 100""",
    "density": """
        mu ~ Normal(0, 1)
        s ~ Flat() in [0, inf]
        observe y ~ Density(logpdf(StudentT(4, mu * x, 1), y) + logpdf(Wald(1, exp(mu)), rt)) where yes
        observe x ~ Normal(mu, s)""",
}


def problem_for(case):
    rng, rows = np.random.default_rng(3), 24
    table = {
        **{"subject": rng.permutation(np.resize(list("abca"), rows)), "block": rng.integers(2, size=rows)},
        **{"choice": rng.choice(["left", "right"], rows), "rating": rng.integers(1, 5, rows)},
        **{name: rng.normal(size=rows) for name in ("x", "y", "left", "right")},
        "gappy": np.where(np.arange(rows) % 4, rng.normal(size=rows), np.nan),
        **{"rt": 0.3 + rng.lognormal(-0.7, 0.6, rows), "n": rng.integers(6, 10, rows)},
        **{"count": rng.binomial(6, 0.3, rows), "yes": rng.binomial(1, 0.7, rows)},
    }
    return problem_of(_TABLE + CASES[case], trial=table)
