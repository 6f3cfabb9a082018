"""A label is never garbled or split in silence."""

import pytest

import specc
from specc.errors import SpeccError
from support.commands import command, command_json
from support.tables import read, start_and_check, write

MIXED = "word,y\ncafé,1\ncafé,2\n".encode() + "café,3\n".encode("cp1252")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def warnings_of(content, columns="word: factor", where=""):
    return specc.parse(f'table t from "{write("d.csv", content)}" {{ {columns} }} {where}').check()["warnings"]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (MIXED, "d.csv:2: column 'word' has both 'café' and 'cafÃ©', as two labels. The rows were saved in two"),
        ("word,y\ncafé,1\ncafÃ©,2\n", "d.csv:3: column 'word' has both"),
        ("word,y\nab,1\nслово,2\n".encode("cp1251"), "d.csv:3: column 'word' has 'ñëîâî'. The file is not in UTF-8"),
        ("word,y\ncafé,1\n".encode("mac_roman"), "has 'cafŽ'. The file is not in UTF-8"),
        ("word,y\nsch\ufffdn,1\n", "a letter that was lost"),
        ("word,y\nHaustür,1\nHaus\xadtür,2\n", "an invisible character"),
    ],
    ids=range(6),
)
def test_a_label_that_may_be_garbled(content, warning):
    (found,) = warnings_of(content)
    assert warning in found


def test_a_where_that_sees_only_one_spelling():
    assert "two encodings" in warnings_of(MIXED + b"tea,4\n", where='where word != "café" and word != "cafÃ©"')[0]


@pytest.mark.parametrize(
    ("columns", "where"),
    [("y: real", ""), ('word: factor("café", "tea")', ""), ("word: factor, y: int", "where y == 2")],
)
def test_no_warning_where_no_label_depends_on_the_encoding(columns, where):
    assert warnings_of("word,y\ncafé,1\ntea,2\n".encode("cp1252"), columns, where) == []


def test_only_the_file_that_is_not_unicode_is_doubted():
    write("s1.csv", "word,note\ncafé,a\n")
    write("s2.csv", "word,note\ntea,é\n".encode("cp1252"))
    assert specc.parse('table t from "s*.csv" { word: factor }').check()["warnings"] == []


def test_errors_and_init_name_the_encoding():
    write("d.csv", "word,größe\ncafé,1\n".encode("mac_roman"))
    for columns in ('word: factor("café")', "größe: real"):
        with pytest.raises(SpeccError, match="not in UTF-8"):
            read("d.csv", columns)
    assert "not in UTF-8" in start_and_check("d.csv")
    with pytest.raises(SpeccError, match="UTF-16 without its mark"):
        read(write("d.csv", "word,y\na,1\n".encode("utf-16-le")), "y: real")


def test_the_only_accent_comes_at_the_end_of_a_large_file():
    write("d.csv", b"word,note\n" + (b"a," + b"x" * 1000 + b"\n") * 11_000 + "é,\n".encode("cp1252"))
    assert read("d.csv", "word: factor")["word"][-1] == "é"


def test_every_result_carries_the_warning(tmp_path):
    write("d.csv", MIXED)
    table = f'table t from "{tmp_path.as_posix()}/d.csv" {{ word: factor, y: real }}'
    write("m.cog", table + "\nu[word] ~ Normal(2, 1)\nobserve y ~ Normal(u[word], 1)")
    fitted = command("fit", "m.cog", "--seed", 1, "-o", "fit.nc")
    assert "two encodings" in fitted.err
    assert "No sign of trouble" not in fitted.out
    assert command_json("summary", "fit.nc")["warnings"][0].startswith("d.csv:2: ")  # without its folder
    for arguments in (
        ["optimize", "m.cog"],
        ["simulate", "m.cog", "--prior", "-o", "simulated.csv"],
        ["compile", "m.cog", "-o", "export"],
        ["predict", "fit.nc", "--data", "t=d.csv"],
    ):
        assert "two encodings" in command(*arguments).err
