import contextlib
import re

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from specc.errors import SpeccError
from support.tables import load, table

SPEC = table('g: factor("a", "é"), y: real')
CLEAN = "g,y\na,1.5\né,-0.25\n"
FRAME = pd.DataFrame({"g": ["a", "é"], "y": [1.5, -0.25]})
quick = settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))


def assert_clean(dataset):
    assert dataset.columns["g"].tolist() == [0, 1]
    assert dataset.columns["y"].tolist() == [1.5, -0.25]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r", "\r\n", "\r\r\n", ",\n")),
        *(CLEAN.replace(",", mark) for mark in ("\t", ";", "|", "   ", " , ")),
        "sep=;\ng;y\na;1,5\né;-0,25\n;\n",
        'y by g, "pilot\n\ng,y\na,"1,5"\n,\né,"−0,25"',
        " G , Y \nA,15e-1\ne\u0301 ,-.25\n",
        '"","g","y"\n"1","a",1.5\n"2","é",-0.25\n',
        '"g" "y"\n"1" "a" 1.5\n"2" "é" -0.25\n',
        'html,g,y\n"<p>one,\n""two""</p>",a,1.5\nnull,é,-0.25\n',
        "g,y\na,1.5\ng,y\né,-0.25\n",
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert_clean(load(SPEC, tmp_path, content)[1])


@pytest.mark.parametrize(
    ("columns", "content", "message"),
    [
        ("y: real", 'y,z\n"1,234",1\n', "d.csv:2: column 'y' has '1,234', which could be"),
        ("y: real", "y;z\n1.234;1\n2,5;1\n", "d.csv:2: column 'y' has '1.234'"),
        ("y: real", "g,y\na,1,5\nb,2,5\n", "d.csv:2: this row has 3 cells"),
        ("y: real", "y,g\n1,a\n2\n", "d.csv:3: this row has 1 cell"),
        ("y: real?", "y\n1\n\n2\n", "d.csv:3: this row is empty"),
        ("y: real", "y,y\n1,2\n", "d.csv:1: columns 1 and 2"),
        ("y: real", 'y,g\n1,"a\n2,b\n', "d.csv:2: a cell begins with a double quote"),
        ("y: real", 'y,g\n1,"a\n2,b"\n3,c\n', "d.csv:2: a cell begins with a double quote"),
        ("y: real", 'g,y\n"a\nb",1\n\nc,x\n', "d.csv:5: column 'y' has 'x'"),
        ("y: real", "y\n1e999\n", "d.csv:2"),
        ("y: real", "y\n", "no rows"),
        ("y: real", "", "empty"),
        ("score: real", "g,scores\na,1\n", "Did you mean 'scores'"),
    ],
)
def test_an_ambiguous_file_is_refused(tmp_path, columns, content, message):
    with pytest.raises(SpeccError, match=re.escape(message)):
        load(table(columns), tmp_path, content)


@pytest.mark.parametrize(
    ("cells", "values"),
    [("1,234 0,5", [1.234, 0.5]), ("1,234 2,000.5", [1234, 2000.5]), ("1.234 2.000,5", [1234, 2000.5])],
)
def test_other_cells_settle_a_mark(tmp_path, cells, values):
    assert load(table("y: real"), tmp_path, "y\n" + cells.replace(" ", "\n"))[1].columns["y"].tolist() == values


def test_workbooks_parquet_and_frames(tmp_path):
    FRAME.to_excel(tmp_path / "d.xlsx", startrow=2, startcol=1, index=False)
    FRAME.set_index("g").to_parquet(tmp_path / "d.parquet")
    typed = FRAME.astype({"g": "category", "y": "Float64"})
    for source in (tmp_path / "d.xlsx", tmp_path / "d.parquet", typed, FRAME.set_index("g")):
        assert_clean(load(SPEC, tmp_path, sources={"row": source})[1])


def test_one_file_for_each_participant(tmp_path):
    (tmp_path / "s10.csv").write_text("y,z\n3,0\n")
    (tmp_path / "s2.csv").write_text("z;y\n0;1\n0;2\n")
    spec = 'table row from "s*.csv" { file: factor, y: int } where y > 1'
    _, dataset = load(spec, tmp_path)
    assert [dataset.texts("file")[at] for at in dataset.columns["file"]] == ["s2", "s10"]
    assert [str(dataset.rows["row"].span(at)) for at in (0, 1)] == [
        str(tmp_path / x) for x in ("s2.csv:3", "s10.csv:2")
    ]


@quick
@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_numbers_are_read_exactly(tmp_path, values):
    assert load(table("y: real"), tmp_path, "\n".join(["y", *map(repr, values)]))[1].columns["y"].tolist() == values


@quick
@given(
    st.sampled_from([b"", b"g,y\n", b"g y\n", b"PK\3\4"]), st.binary() | st.text('ag y1.,;"\t\r\n#\0').map(str.encode)
)
def test_any_bytes_load_or_are_refused(tmp_path, start, rest):
    with contextlib.suppress(SpeccError):
        _, dataset = load(table("g: factor?, y: real?"), tmp_path, start + rest)
        assert len(dataset.columns["g"]) == len(dataset.columns["y"]) == dataset.size("row") > 0


@pytest.mark.parametrize("middle", ["", "\n", ",\n", "g,y\n"])
def test_a_large_file_keeps_its_values_and_lines(tmp_path, middle):
    half = '"a",1.5\r\né,-0.25\r\n' * 8000
    _, dataset = load(SPEC, tmp_path, f"Title\ng,y\n{half}{middle}{half}")
    assert dataset.columns["y"].tolist() == [1.5, -0.25] * 16000
    assert dataset.rows["row"].lines[[0, -1]].tolist() == [3, 32002 + bool(middle)]
    with pytest.raises(SpeccError, match=r"d\.csv:16002: this row has 3 cells"):
        load(SPEC, tmp_path, f"g,y\n{half}a,1,5\n{middle}")


@pytest.mark.parametrize("word", ["None", "[]", "--", "undefined", "#NULL!", "."])
def test_other_programs_words_for_no_number_are_still_labels(tmp_path, word):
    content = f"g,y\n{word},1\n{word},{word}\n"
    _, dataset = load(table("g: factor, y: real?"), tmp_path, content)
    assert (dataset.texts("g"), pd.isna(dataset.columns["y"]).tolist()) == ([word], [False, True])
    with pytest.raises(SpeccError, match=r"d\.csv:3: column 'y' has a missing value"):
        load(table("y: real"), tmp_path, content)


def test_an_ignored_column_shows_that_commas_are_decimal(tmp_path):
    with pytest.raises(SpeccError, match=r"'1\.234', which could be 1234"):
        load(table("y: real"), tmp_path, "y;z\n1.234;0,5\n987;0,25\n")
    assert load(table("y: real"), tmp_path, "y;z\n1,234;0,5\n")[1].columns["y"].tolist() == [1.234]
    assert load(table("y: real"), tmp_path, "y;z\n1.234;1,2\n0.5;2,3\n")[1].columns["y"].tolist() == [1.234, 0.5]


def test_single_precision_reads_as_it_is_shown(tmp_path):
    frame = pd.DataFrame({"g": [0.1, 0.2, None], "y": [0.1, 0.2, None]})
    frame.astype("float32").to_parquet(tmp_path / "d.parq")
    for source in (tmp_path / "d.parq", frame.astype("Float32")):
        _, dataset = load(table("g: factor?, y: real? in [0.1, 0.2]"), tmp_path, sources={"row": source})
        assert (dataset.texts("g"), dataset.columns["y"][:2].tolist()) == (["0.1", "0.2"], [0.1, 0.2])


def test_one_folder_for_each_participant(tmp_path):
    for name in ("ann", "bo"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "data.csv").write_text("y\n1\n")
    assert load('table row from "*/data.csv" { folder: factor, y: int }', tmp_path)[1].texts("folder") == ["ann", "bo"]
    with pytest.raises(SpeccError, match="all these files are called 'data'"):
        load('table row from "*/data.csv" { file: factor, y: int }', tmp_path)


@pytest.mark.parametrize("label", ["ʃ", "Ã©", "被験者", "½°±", "Ωж"])
def test_unusual_labels_in_utf8_are_not_taken_for_another_encoding(tmp_path, label):
    assert load(table("g: factor"), tmp_path, f"g,y\n{label},1\n")[1].texts("g") == [label]
