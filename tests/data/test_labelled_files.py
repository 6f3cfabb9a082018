"""Files of SPSS, Stata and R. R itself wrote those in `saved_by_r`, and pandas writes Stata's with code of its own."""

import runpy
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

import specc
from specc import limits
from specc.errors import SpeccError
from support.tables import read, start_and_check

BY_R = Path(__file__).with_name("saved_by_r")
TRIALS = (BY_R / "trials_simulated.rds").as_posix()
AGREEMENT = {1: "no", 2: "unsure", 3: "yes", 9: "refused"}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def levels(file, column, rest=""):
    found = specc.parse(f'table t from "{file}" {{ {column} }} {rest}').check()
    return found["dimensions"][column.partition(":")[0]]["levels"]


def write_spss(name="d.sav", labels=AGREEMENT):
    frame = pd.DataFrame({"agree": [3.0, 1, 9, 3], "ends": [1.0, 4, 7, 4], "who": ["é", "b", "", "b"]})
    pyreadstat.write_sav(
        frame,
        name,
        variable_value_labels={"agree": labels, "ends": {1: "never", 7: "always"}},
        missing_ranges={"agree": [9]},
        variable_measure={"agree": "ordinal"},
        compress=name.endswith(".zsav"),
    )
    return name


@pytest.mark.parametrize("name", ["d.sav", "d.zsav"])
def test_an_spss_column_is_its_numbers_or_its_labels(name):
    columns = 'agree: int?, said: factor? = "agree", code: ordered(1, 2, 3)? = "agree", ends: factor, WHO: factor?'
    assert read(write_spss(name), columns) == {
        "agree": [3, 1, None, 3],
        "said": ["yes", "no", None, "yes"],
        "code": ["3", "1", None, "3"],
        "ends": ["never", "4", "always", "4"],
        "WHO": ["é", "b", None, "b"],
    }


def test_init_declares_a_scale_with_its_unused_steps():
    text = start_and_check(write_spss())
    assert 'agree: ordered("no", "unsure", "yes")?' in text
    assert "ends: int" in text


def test_each_file_has_its_own_labels_and_shared_labels_stay_apart():
    write_spss("s1.sav", {1: "yes", 3: "no"})
    write_spss("s2.sav", {1: "other", 3: "other"})
    found = read("s*.sav", "agree: factor?", "where not missing(agree)")["agree"]
    assert found == ["no", "yes", "no", "other (3)", "other (1)", "other (3)"]


def warnings_of(file, columns, rest=""):
    return specc.parse(f'table t from "{file}" {{ {columns} }} {rest}').check()["warnings"]


def test_labels_that_are_other_numbers_are_never_taken_for_the_stored_ones():
    write_spss(labels={1: "2", 2: "4", 3: "6"})
    assert read("d.sav", "agree: factor?", levels={"agree": ["1", "3"]}) == {"agree": ["6", "2", None, "6"]}
    with pytest.raises(SpeccError, match="'3', which is not a label"):
        read("d.sav", "agree: factor?", 'where agree != "3"')
    assert "they stand for other numbers" in warnings_of("d.sav", "agree: int?")[0]
    assert 'agree: ordered("2", "4", "6")' in start_and_check("d.sav")


def test_a_level_that_is_spelt_like_a_missing_value():
    write_spss(labels={1: "null", 3: "the"})
    assert "the level 'null', which is read as a missing value" in warnings_of("d.sav", "agree: factor?")[0]
    assert 'agree: ordered("null", "the")?  # 2 levels; 1 missing' in start_and_check("d.sav")
    assert read("d.sav", 'agree: factor("null", "the")?') == {"agree": ["the", "null", None, "the"]}


def test_one_of_several_files_lacks_the_labels():
    write_spss("s1.sav")
    pyreadstat.write_sav(pd.DataFrame({"agree": [1.0]}), "s2.sav")
    assert "s2.sav: column 'agree' has no value labels here" in warnings_of("s*.sav", "agree: factor?")[0]
    assert warnings_of("s*.sav", "agree: factor(1, 3)?") == []


@pytest.mark.parametrize(("version", "warnings"), [(114, 1), (118, 0)])
def test_stata(version, warnings):
    load = pd.Categorical(["é", "low", None], ["low", "é"])
    frame = pd.DataFrame({"load": load, "rt": pd.Series([0.1, None, 3], dtype="float32")})
    frame.to_stata("d.dta", version=version, write_index=False)
    assert read("d.dta", "load: factor?, rt: real?") == {"load": ["é", "low", None], "rt": [0.1, None, 3]}
    assert len(specc.parse('table t from "d.dta" { load: factor? }').check()["warnings"]) == warnings


def test_a_name_with_a_stray_space():
    pd.DataFrame({"rt_": [0.5]}).to_stata("d.dta", write_index=False)
    Path("d.dta").write_bytes(Path("d.dta").read_bytes().replace(b"rt_", b" rt"))
    assert read("d.dta", 'x: real? = "rt"') == {"x": [0.5]}


def test_compressed_rows_count_unpacked(monkeypatch):
    pyreadstat.write_sav(pd.DataFrame({"y": [0.0] * 5000}), "d.zsav", compress=True)
    monkeypatch.setattr(limits, "DATA_BYTES", 10_000)
    with pytest.raises(SpeccError, match="unpacks to more than 10,000 bytes"):
        read("d.zsav", "y: real")


@pytest.mark.parametrize("name", ["trials_simulated.rds", "workspace_simulated.rda"])
def test_a_data_frame_of_r(name, tmp_path):
    factors = ", ".join(f"{column}: factor?" for column in ("id", "word", "load", "day", "sex", "stamp"))
    file = (BY_R / name).as_posix()
    assert read(file, f"row: int, rating: int, rt: real?, correct: bool?, centred: real, {factors}") == {
        "row": [1, 2, 3, 4],
        "rating": [30, 10, 20, 10],
        "rt": [0.5, None, 0.7, 0.1],
        "correct": [1, 0, None, 1],
        "centred": [-2, -1, 0, 3],
        "id": ["7", None, "100000", "2.5"],
        "word": ["café", "被験者", None, "über"],
        "load": ["low", "high", None, "low"],
        "day": ["2024-03-01", None, "2024-03-02", "2024-03-02"],
        "sex": ["female", "male", None, "female"],
        "stamp": ["9007199254740993", None, "1", "2"],
    }
    assert not list(tmp_path.iterdir())  # the workspace has a function that would make a file
    assert 'rating: ordered("30", "20", "10")' in start_and_check(file)


def test_levels_keep_the_order_of_the_file_unless_the_spec_declares_one():
    assert levels(TRIALS, "load: factor?") == ["low", "high"]
    assert levels(TRIALS, "sex: factor?") == ["male", "female"]
    assert levels(TRIALS, 'load: factor("high", "low")?') == ["high", "low"]


def test_an_export_keeps_that_order():
    spec = f'table t from "{TRIALS}" {{ rating: factor, row: int }}\nb ~ Normal(0, 1)\n'
    specc.parse(spec + "observe row ~ Normal(b * index(rating), 1)").compile(output="export")
    data = runpy.run_path("export/prepare.py")["read_tables"]()
    assert (data["labels"]["rating"], data["columns"]["rating"]) == (["30", "20", "10"], [0, 2, 1, 2])


def test_an_old_file_of_r_does_not_say_its_encoding():
    file = (BY_R / "old_simulated.rds").as_posix()
    assert read(file, 'word: factor, id: factor = "row.names"') == {"word": ["café"] * 2, "id": ["a", "b"]}
    assert "Windows-1252" in specc.parse(f'table t from "{file}" {{ word: factor }}').check()["warnings"][0]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("two_simulated.rda", "the data frames 'first', 'second' could each be the table. In R, save the table alone"),
        ("matrix_simulated.rds", "holds no data frame"),
        ("endless_simulated.rds", "more than 50,000,000 cells"),
        ("trials_simulated.rds", "column 'path' is a list or a matrix"),
    ],
)
def test_a_file_of_r_that_is_no_one_table(name, message):
    with pytest.raises(SpeccError, match=f"{name}: .*{message}"):
        read((BY_R / name).as_posix(), "path: real")
