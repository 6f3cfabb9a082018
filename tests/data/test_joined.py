"""`joined(a, b)`: a factor of the combinations that occur."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import specc
from support.compiled import problem_of

ROWS = {"school": [10, 2, 2, 10, 2, None], "room": ["x", "y", "x", "x", "y", "x"], "y": [1, 2, 3, 4, 5, None]}
SPEC = """
table t from "d.csv" { school: factor?, room: factor("y", "x"), y: real?, both: joined(school, room) } %s
tau ~ HalfNormal(1)
u[both] ~ Normal(0, tau)
observe y ~ Normal(u[both], 1)
"""


def test_levels_are_the_combinations_that_occur_in_the_order_of_their_parts():
    dataset = problem_of(SPEC % "", t=ROWS).dataset
    assert dataset.texts("both") == ["2:y", "2:x", "10:x"]
    assert dataset.columns["both"].tolist() == [2, 0, 1, 2, 0, -1]
    assert problem_of(SPEC % 'where room == "x"', t=ROWS).dataset.texts("both") == ["2:x", "10:x"]


def test_labels_with_a_colon_stay_apart():
    spec = 'table t from "d.csv" { a: factor, b: factor, both: joined(a, b) }'
    dataset = problem_of(spec, t={"a": ["10:30", "10"], "b": ["x", "30:x"]}).dataset
    assert dataset.texts("both") == ['10:"30:x"', '"10:30":x']


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("joined(a) }", "two or more different"),
        ("joined(a, a) }", "two or more different"),
        ("joined(a, y) }", "must be a factor"),
        ("joined(a, later), later: factor }", "declares above it"),
        ('joined(a, b) = "Both" }', "takes only its parts"),
        ('joined(a, b) } where both == "1:2"', "Test its parts"),
    ],
)
def test_mistakes(column, cause):
    with pytest.raises(specc.SpeccError, match=cause):
        specc.parse('table t from "d.csv" { a: factor, b: factor, y: real, both: ' + column)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the column 'y' is absent")
def test_a_new_combination_is_a_new_level():
    fit = specc.parse(SPEC % "").fit(data=pd.DataFrame(ROWS), seed=1)
    made = fit.predict(pd.DataFrame({"school": [10, 10], "room": ["y", "x"]}), seed=1)
    assert made.unseen["both"] == 1 and "both" not in made.table
    assert made.table.y_mean.tolist() == pytest.approx([0, fit.summary()["mean"]["u[10:x]"]], abs=0.15)


@pytest.mark.slow
def test_an_export_joins_the_columns_of_a_swapped_file(tmp_path):
    specc.parse(SPEC % "").compile("numpyro", data=pd.DataFrame(ROWS), output=tmp_path)
    assert "both" not in (tmp_path / "t.csv").read_text("utf-8")

    def read():
        code = "import json, prepare; print(json.dumps(prepare.read_tables()))"
        return json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))

    exported = json.loads((tmp_path / "data.json").read_text("utf-8"))
    assert np.array_equal(read()["columns"]["both"], exported["columns"]["both"])
    (tmp_path / "t.csv").write_text("school,room,y\na:b,x,1\nc,y,2\n")
    assert read()["labels"]["both"] == ['"a:b":x', "c:y"]
