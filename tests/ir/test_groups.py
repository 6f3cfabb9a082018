"""Which dimensions are samples from a population."""

import pytest

from specc.frontend import parse_spec
from specc.ir import group_effects

HEAD = """
table t from "d.csv" { s: factor, item: factor, cond: factor, load: factor("low", "high"), y: real }
tau ~ HalfNormal(1)
"""


@pytest.mark.parametrize(
    ("priors", "mean", "expected"),
    [
        ("b[cond] ~ Normal(0, 1)", "b[cond]", {}),
        ("u[s] ~ Normal(0, tau)\nown[s] ~ Beta(1, 1)", "u[s] + own[s]", {"s": ["u", "own"]}),
        ("z[s] ~ Normal(0, 1)", "tau * z[s]", {"s": ["z"]}),
        ("u[load, s] ~ Normal(0, tau)", "u[s, load]", {"s": ["u"]}),
        ("m[cond] ~ Normal(0, 1)\nu[cond, s] ~ Normal(m, tau)", "u[s, cond]", {"s": ["u"]}),
        ("m[cond] ~ Normal(0, 1)\nu[cond, s] ~ Normal(0, tau)", "m[cond] + u[s, cond]", {"s": ["u"]}),
        (
            "u[s] ~ Normal(0, tau)\nw[item] ~ Normal(0, tau)\nv[s, item] ~ Normal(0, tau)",
            "u[s] + w[item] + v[s, item]",
            {"s": ["u", "v"], "item": ["w", "v"]},
        ),
    ],
)
def test_conditions_are_no_grouping(priors, mean, expected):
    assert group_effects(parse_spec(f"{HEAD}{priors}\nobserve y ~ Normal({mean}, 1)").model) == expected
