"""`missing(e)`, reduced without data, against cells worked out by hand."""

import numpy as np
import pytest

from specc.frontend.analysis import analyse
from specc.ir import Dataset, walk
from specc.ir import expr as e
from specc.reference import evaluate_data

SPEC = """
dim k = 2
table t from "t.csv" { x: real?, y: real, w[k]: real?, g: factor("a", "b", "c"), h: factor of k? }
m ~ Normal(0, 1)
v[k] ~ Normal(0, 1)
z[t] ~ Categorical(0.5, over=k)
shifted = x + m
recur t { level starts m then if missing(x) then level else x }
"""
NA = np.nan
DATASET = Dataset(
    labels={"k": ["1", "2"], "t": range(1, 5), "g": ["a", "b", "c"]},
    columns={
        "x": np.array([1, NA, 3, -4]),
        "y": np.array([1.0, 0, 0, 1]),
        "w": np.array([[1, 2], [1, 2], [NA, 2], [1, NA]]),
        "g": np.array([0, 0, 1, 1]),
        "h": np.array([-1, 0, 0, 0]),
    },
)


def cells(model, condition):
    assert condition.stage is not e.Stage.PARAMETER
    tested = [node.args[0] for node in walk(condition) if isinstance(node, e.Call) and node.op == "missing"]
    assert all(isinstance(node, e.Lag) or model.columns[node.name].optional for node in tested)
    return "".join(str(int(cell)) for cell in evaluate_data(model, DATASET, condition))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("y * m", "0000"),
        ("exp(shifted)", "0100"),
        ("if missing(x) then 0 else shifted", "0000"),
        ("if y > 0 then x else w[1]", "0010"),
        ("if x > 0 then 1 else w[2]", "0101"),
        ("if m > 0 then x else w[1]", "0110"),
        ("not missing(x) and x > 0", "0000"),
        ("x > 0 or y > 0", "0100"),
        ("v[h]", "1000"),
        ("w[h]", "1010"),
        ("w[z]", "0011"),
        ("sum(w * v, k)", "0011"),
        ("softmax(w, k)[1]", "0011"),
        ("cumsum(x, t)", "0111"),
        ("sum(x, t, group=g)", "100"),
        ("mean(x, t, group=g)", "101"),
        ("lag(x, t, 1)", "1010"),
        ("lag(shifted, t, 1)", "1010"),
        ("lag(level, t, 1, group=g)", "1010"),
        ("match(k, 1: y, 2: x)[2]", "0100"),
        ("logpdf(Dirichlet(1, over=k), w)", "0011"),
    ],
)
def test_missing_cells(expression, expected):
    model = analyse(f"{SPEC}gaps = missing({expression})", "m.cog", "m")
    assert cells(model, model.definitions["gaps"].value) == expected


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("log(x) ~ Normal(m, 1)", "1011"),
        ("x ~ Normal(m, 1) where x > 0", "1010"),
        ("w ~ Dirichlet(exp(v))", "1100"),
        ("x, h ~ Race(LogNormal(v, 1))", "0011"),
    ],
)
def test_used_cells(statement, expected):
    model = analyse(f"{SPEC}observe {statement}", "m.cog", "m")
    (observe,) = model.observations.values()
    assert cells(model, observe.used) == expected
