import pytest

from specc.frontend import find_warnings
from specc.frontend.analysis import analyse

PRIORS = {
    "m": "m ~ Normal(0, 1)",
    "s": "s ~ HalfNormal(1)",
    "p": "p ~ Beta(1, 1)",
    "z": "z ~ Bernoulli(0.5)",
    "f": "f ~ Flat() in [0, inf]",
    "b": "b ~ Flat() in [0, 1]",
    "o": "dim k = 2\no[k] ~ Normal(0, 1) ordered",
}


@pytest.mark.parametrize(
    ("priors", "rest", "warning"),
    [
        ("ms", "observe y ~ Normal(m, 1)", "depends on 's'"),
        ("ms", "", None),
        ("s", "u ~ Normal(0, s)\nobserve y ~ Normal(u, 1)", None),
        ("ms", "new ~ Normal(m, s)\nreport r = new\nobserve y ~ Normal(m, s)", None),
        ("m", "above = x > m\nobserve y ~ Normal(above, 1)", "'>' makes a step function"),
        ("m", "observe y ~ Normal(floor(m), 1)", "'floor' makes a step function"),
        ("m", "report above = m > 0\nobserve y ~ Normal(m * (x > 0), 1)", None),
        ("z", "observe y ~ Normal(z == 1, 1)", None),
        ("m", "observe y ~ Normal(0, m)", "sd must be positive, but the prior of 'm'"),
        ("m", "spread = 1 + m * x\nobserve y ~ Normal(0, spread)", "prior of 'm'"),
        ("s", "observe y ~ Normal(0, 1 - s)", "prior of 's'"),
        ("s", "observe y ~ Bernoulli(s)", "between 0 and 1"),
        ("m", "observe y ~ Mixture(m: Normal(0, 1), 1 - m: Normal(1, 1))", "weight must be"),
        ("s", "observe y ~ Normal(0, s * x)", None),
        ("m", "observe y ~ Normal(0, exp(m * x))", None),
        ("mp", "observe y ~ Bernoulli(p + (1 - p) * logistic(m))", None),
        ("s", "observe y ~ Bernoulli(s / (s + 1))", None),
        ("o", "observe y ~ Normal(0, o[2] - o[1])", None),
        ("f", "observe y ~ Normal(0, f)", "'f' has an improper prior"),
        ("b", "observe y ~ Bernoulli(b)", None),
        ("m", "observe gap ~ MvNormal(m, cov=t == t')", "if one cell of 'gap' is missing"),
        ("m", "observe gap ~ Normal(m, 1)", None),
    ],
)
def test_warnings(priors, rest, warning):
    text = "\n".join(
        ['table t from "t.csv" { y: real, x: real, gap: real? }', *(PRIORS[name] for name in priors), rest]
    )
    messages = [message for _, message in find_warnings(analyse(text, "m.cog", "m"))]
    assert [warning in message for message in messages] == [True] if warning else messages == []
