"""A small factorial study, simulated, and regressions on it."""

import numpy as np
import pandas as pd

from support.interpreted import interpret

LEVELS = {"f": list("abc"), "g": list("xy"), "h": list("pqrstuv")}
TABLE = """table trial from "simulated.csv" {
  subject: factor, item: factor, n: real, m: real, y: real, flag: bool, rating: ordered(1, 2, 3, 4)
  f: factor("a", "b", "c"), g: factor("x", "y"), h: factor("p", "q", "r", "s", "t", "u", "v")
}
"""
PRIORS = (
    "{ intercept ~ Normal(0, 5), b ~ Normal(0, 2), sd ~ HalfNormal(1), corr ~ LKJ(2), smooth_sd ~ HalfNormal(2), "
    "steps ~ Dirichlet(1) }"
)


def simulated_study(rows=90, seed=1):
    """Unbalanced, with 4 subjects and 3 items."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({name: rng.choice(levels, rows) for name, levels in LEVELS.items()})
    data = data.assign(subject=rng.integers(4, size=rows), item=rng.integers(3, size=rows))
    data = data.assign(n=rng.uniform(1, 5, rows), m=rng.normal(size=rows), flag=rng.integers(2, size=rows))
    data = data.assign(rating=rng.integers(1, 5, rows))
    return data.assign(y=np.sin(data.n) + 0.5 * (data.g == "y") + rng.normal(0, 0.5, rows))


STUDY = simulated_study()


def regression(formula, priors=PRIORS, table=TABLE):
    """The formula is on line 5."""
    return f"{table}regression mu = {formula} {priors}\nobserve y ~ Normal(mu, 0.7)\n"


def design(formula, data=STUDY, coefficients="mu_b"):
    """The columns by their labels, found by setting one coefficient at a time to 1 and all others to 0."""
    reference = interpret(regression(formula), trial=data)
    model = reference.model
    labels = model.dims[model.priors[coefficients].ref.dims[-1]].labels
    shapes = {name: reference.data.shape(prior.ref.dims) for name, prior in model.priors.items()}
    points = {name: np.zeros((len(labels), *shape)) for name, shape in shapes.items()}
    for at in range(len(labels)):
        points[coefficients][at, ..., at] = 1
    return dict(zip(labels, reference.evaluate(model.definitions["mu"].ref, points, ("trial",)), strict=True))


def random_formula(rng, any_terms=False):
    """With its predictors as `{f}` and the like. Without `any_terms`, R and formulaic have one rule for it."""
    names = [f"{{{name}}}" for name in rng.permutation(["f", "g", "h", "n", "m", "flag"])[: rng.integers(1, 5)]]

    def combined(names, symbols):
        if len(names) == 1:
            return names[0]
        cut, symbol = rng.integers(1, len(names)), rng.choice(symbols)
        if len(names) > 2 and rng.random() < 0.2:
            return f"({' + '.join(names)}) ^ 2"
        outer = ["*"] if symbol == "/" and not any_terms else symbols
        return f"({combined(names[:cut], outer)} {symbol} {combined(names[cut:], symbols)})"

    text = combined(names, ["+", "*", "*", "/", *[":", ":"] * any_terms])
    if any_terms and rng.random() < 0.5:
        text += " + " + combined(list(rng.permutation(names)[:3]), [":", ":", "+", "/"])
    forms = ["{}", "{}", "1 + {}", "0 + {}", "{} - 1"]
    return rng.choice(forms if any_terms or "/" not in text else forms[:3]).format(text)
