import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import specc
from specc.results.saved.record import FORMAT
from support.commands import command_json, refusal
from support.studies import MEAN, write_study

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")
FORMAT_1 = Path(__file__).with_name("simulated_format_1.nc")
SHORT = {"chains": 2, "draws": 50, "warmup": 100}


def test_the_file_alone_is_enough(tmp_path):
    fitted = specc.load(write_study(tmp_path / "study")).fit(seed=10**30, constants={"spread": 3}, **SHORT)
    fitted.save(tmp_path / "fit.nc")
    shutil.rmtree(tmp_path / "study")
    loaded = specc.load_fit(tmp_path / "fit.nc")
    asked = ["spread * mean(y - fitted, trial)"]
    pd.testing.assert_frame_equal(loaded.summary(asked), fitted.summary(asked))
    xr.testing.assert_identical(loaded.tree, fitted.tree)
    assert loaded.seed == 10**30
    assert "1 dropped" in repr(loaded)
    assert str(tmp_path).encode() not in (tmp_path / "fit.nc").read_bytes()
    with xr.open_datatree(tmp_path / "fit.nc") as tree:
        expected = stats.norm.logpdf([0.5, 2, -1, 3, 0.25], tree.posterior["u"].sel(group=list("ababa")))
        np.testing.assert_allclose(tree.log_likelihood["y"], expected)
        assert tree.observed_data["y"].values.tolist() == [0.5, 2, -1, 3, 0.25]
        assert "parameters {" in json.loads(tree.attrs["specc_record"])["run"]["code"]["model.stan"]


def test_awkward_names_survive(tmp_path):
    model = specc.parse("""
        dim größe = ("groß/klein", "[b]é")
        table y from "d.csv" { y: real? }
        R[größe, größe'] ~ LKJ(2)
        μ'[y] ~ Normal(0, 1)
        c[größe] ~ Bernoulli(0.5)
        observe y ~ Normal(μ', 1)
    """)
    fitted = model.fit(data={"y": pd.DataFrame({"y": [1, None, 2], "x": 1})}, seed=1, **SHORT)
    fitted.save(tmp_path / "fit.nc")
    loaded = specc.load_fit(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.summary("2 * c"), fitted.summary("2 * c"))
    with xr.open_datatree(tmp_path / "fit.nc") as tree:
        assert tree.posterior["R"].dims == ("chain", "draw", "größe", "größe'")
        assert tree.posterior["größe'"].values.tolist() == ["groß/klein", "[b]é"]
        assert tree.posterior["μ'"].shape == (2, 50, 3)
        assert np.isfinite(tree.log_likelihood["y"]).all()
        assert tree.log_likelihood["y"].shape == (2, 50, 2)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_fit_of_each_format_still_opens(version):
    file = FORMAT_1.with_name(f"simulated_format_{version}.nc")
    with xr.open_datatree(file) as tree:
        assert tree.attrs["specc_format"] == version
    table = specc.load_fit(file).summary("fitted")
    np.testing.assert_allclose(table.loc[["fitted[1]", "fitted[2]"], "mean"], MEAN, atol=0.2)


def test_saved_draws_of_a_regression_keep_their_meaning():
    """A saved spec is expanded anew when it is opened. So a smooth's basis, or any other coding, can never change."""
    file = FORMAT_1.with_name("simulated_format_3.nc")
    fit = specc.load_fit(file)
    assert "fixed: mu_b[f(c-b)] = 0.25, log_sd_intercept = 0" in repr(fit)
    with xr.open_datatree(file) as saved:
        np.testing.assert_allclose(fit.tree.log_likelihood["score"], saved.log_likelihood["score"], rtol=1e-9)
        assert fit.tree.posterior.to_dataset().coords.equals(saved.posterior.to_dataset().coords)


def newer(path):
    tree = specc.load_fit(FORMAT_1).tree
    tree.attrs["specc_format"] = 99
    tree.to_netcdf(path)


def without_draws(path):
    specc.load_fit(FORMAT_1).tree.drop_nodes("posterior").to_netcdf(path)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "cannot be read"),
        (lambda path: path.write_bytes(b""), "not a whole saved fit"),
        (lambda path: path.write_text("a,b\n1,2\n"), "another kind of file"),
        (lambda path: path.write_bytes(FORMAT_1.read_bytes()[:-2000]), "cut short"),
        (lambda path: xr.Dataset({"x": ("n", [1])}).to_netcdf(path, engine="h5netcdf"), "not saved by specc"),
        (without_draws, "damaged"),
        (newer, "newer format 99"),
    ],
)
def test_other_files_are_refused_with_the_cause(write, cause, tmp_path):
    write(tmp_path / "fit.nc")
    with pytest.raises(specc.SpeccError, match=f"fit.nc: .*{cause}"):
        specc.load_fit(tmp_path / "fit.nc")


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moved")
    specc.load(write_study(folder / "study")).fit(seed=1, **SHORT).save(folder / "fit.nc")
    shutil.rmtree(folder / "study")
    return folder / "fit.nc"


@pytest.mark.parametrize(
    "arguments",
    [
        ["summary"],
        ["predict"],
        ["compare", "--bayes-factor"],
        ["plot", "--kind", "ppc", "-o", "check.svg"],
        ["report", "--backend", "stan", "-o", "report.html"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_each_command_needs_a_whole_fit_and_nothing_else(arguments, moved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = Path(shutil.copy(moved, "fit.nc"))
    assert command_json(*arguments, file)
    file.write_bytes(file.read_bytes()[:-2000])
    assert "cut short" in refusal(*arguments, file)
    newer(file)
    assert "newer format 99" in refusal(*arguments, file)


def test_a_fit_of_several_files_knows_each_row_s_file(tmp_path):
    for name, rows in {"ann": "a,1\nb,2\n", "bo": "a,999\nb,3\n"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "data.csv").write_text("group,y\n" + rows)
    model = specc.load(write_study(tmp_path))
    model.fit(data={"trial": tmp_path / "*/data.csv"}, draws=20, warmup=20, seed=1, output=tmp_path / "fit.nc")
    origins = specc.load_fit(tmp_path / "fit.nc").predict().table[["source", "line"]]
    assert origins.to_numpy().tolist() == [["ann/data.csv", 2], ["ann/data.csv", 3], ["bo/data.csv", 3]]
