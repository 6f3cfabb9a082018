"""A file's name or kind must suit what a command reads from it or writes to it."""

import pytest

import specc
from specc.files import check_fit_destination
from support.commands import refusal
from support.documented import ROOT

FIT = ROOT / "tests" / "results" / "simulated_format_1.nc"
SPEC = ROOT / "specs" / "every_each.cog"
TABLE = ROOT / "data" / "mammals.csv"


@pytest.mark.parametrize(
    ("name", "instead"),
    [
        ("draws.csv", "specc draws fit.nc -o draws.csv"),
        ("draws.XLSX", "specc summary fit.nc -o estimates.csv"),
        ("fit.png", "specc plot"),
        ("fit.html", "specc report"),
        ("fit.json", "specc summary"),
        ("fit.rds", "netCDF-4"),
    ],
)
def test_a_fit_is_refused_the_name_of_another_format_before_sampling(tmp_path, monkeypatch, name, instead):
    monkeypatch.setattr("specc.inference.fit", None)
    assert instead in refusal("fit", SPEC, "-o", tmp_path / name)
    with pytest.raises(specc.SpeccError, match="saved as netCDF"):
        specc.load_fit(FIT).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["fit", "model.fit", "fit.h5", "study.v2", "draws.csv.nc"])
def test_other_names_will_do(tmp_path, name):
    assert check_fit_destination(tmp_path / name, []) == tmp_path / name


@pytest.mark.parametrize("command", ["check", "fit", "compile", "fmt"])
def test_a_fit_or_a_table_is_not_read_as_a_spec(command):
    assert "is a saved fit, not a spec" in refusal(command, FIT)
    assert "is a table, not a spec" in refusal(command, TABLE)


def test_a_fit_is_known_by_its_content(tmp_path):
    (tmp_path / "fit").write_bytes(FIT.read_bytes())
    assert "is a saved fit" in refusal("simulate", tmp_path / "fit", "--prior", "-o", tmp_path / "new.csv")


def test_a_spec_or_a_table_is_no_fit():
    for file, found in ((SPEC, "spec"), (TABLE, "table")):
        assert f"is a {found}, not a saved fit" in refusal("summary", file)
