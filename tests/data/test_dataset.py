import re

import numpy as np
import pytest

from specc.data import table_frame, write_csv
from specc.errors import SpeccError
from support.tables import load, table


@pytest.mark.parametrize(
    ("cells", "levels"),
    [("10 -1 2.0 2 007 1.10", ["-1", "1.10", "2", "007", "10"]), ("b None 10 9", ["10", "9", "None", "b"])],
)
def test_level_order(tmp_path, cells, levels):
    assert load(table("g: factor"), tmp_path, "g\n" + cells.replace(" ", "\n"))[1].texts("g") == levels


def test_given_levels_come_first(tmp_path):
    _, dataset = load(table("g: factor"), tmp_path, "g\na\nc\n", levels={"g": ["c", "z"]})
    assert (dataset.texts("g"), dataset.columns["g"].tolist()) == (["c", "z", "a"], [2, 0])


@pytest.mark.parametrize("where", ['g == "a" and y > 0', 'g != "filler" and not missing(y)'])
def test_only_kept_rows_are_checked(tmp_path, where):
    content = "g,y,z\n,null,x\nFiller,0.5,x\na,2,7\n"
    _, dataset = load(table('g: factor("a", "b"), y: int?, z: int', where), tmp_path, content)
    assert (dataset.columns["z"].tolist(), dataset.rows["row"].dropped) == ([7], 2)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (table("y: real?", "y > 1"), "d.csv:3: column 'y' has no value, so `where`"),
        (table("g: factor", 'g != "eahc"'), "Did you mean 'each'"),
        (table("g: factor") + '\nx = g == "eahc"', "m.cog:2"),
        (table("n: int in [0, 2]"), "d.csv:4: column 'n' has '3', which is outside [0, 2]"),
        (table("n: bool"), "d.csv:3"),
        (table("n: int", "n > 5"), "keeps none"),
        (table("n: int") + "\ndim k = max(n, row) * 1e9", "the limit"),
        (table("n: int") + "\ndim k = max(n, row) / 2", "whole number"),
        ('table row from "d.csv" key g { n: int }', "d.csv:4: column 'g' is the key, but 'each' is already used"),
    ],
)
def test_refusals(tmp_path, spec, message):
    with pytest.raises(SpeccError, match=re.escape(message)):
        load(spec, tmp_path, "g,y,n\neach,2,1\nevery,,2\neach,3,3\n")


def test_overrides(tmp_path):
    spec = "const size = 2\nconst twice = 2 * size\ndim k = twice"
    assert load(spec, tmp_path, constants={"size": 3})[1].labels["k"] == range(1, 7)
    with pytest.raises(SpeccError, match="Did you mean 'size'"):
        load(spec, tmp_path, constants={"sise": 3})


def test_a_written_table_reads_back_and_holds_no_formula(tmp_path):
    spec = 'dim d = ("-ed", "2")\ntable row from "d.csv" key id { g: factor?, x[d]: int?, y: real }'
    model, dataset = load(spec, tmp_path, "id,g,-ed,2,y\n=1+1,@a,1,NA,-0.1\nb,,3,4,inf\n")
    frame = table_frame(model, dataset, "row")
    write_csv(frame, tmp_path / "d.csv")
    assert (tmp_path / "d.csv").read_text("utf-8") == "id,g,'-ed,2,y\n'=1+1,'@a,1,NA,-0.1\nb,NA,3,4,inf\n"
    for source in (frame, tmp_path / "d.csv"):
        _, again = load(spec, tmp_path, sources={"row": source})
        assert again.labels == dataset.labels
        np.testing.assert_equal(again.columns, dataset.columns)
