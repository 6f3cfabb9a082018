"""A saved fit opens as it was saved, or not at all."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

import specc
from support.commands import refusal
from support.studies import write_study

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return specc.load(write_study(tmp_path_factory.mktemp("study"))).fit(seed=1, chains=2, draws=50, warmup=100)


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.save(tmp_path / "fit.nc")
    return tmp_path / "fit.nc"


@pytest.fixture
def rewritten(saved):
    """As ArviZ would save it again: with a group more, compressed, and without what follows the HDF5 part."""
    with xr.open_datatree(saved) as tree:
        tree["prior"] = xr.Dataset({"u": ("draw", [1.0, 2.0])})
        tree.to_netcdf(saved.with_name("copy.nc"), engine="h5netcdf", encoding={"/posterior": {"u": {"zlib": True}}})
    return saved.with_name("copy.nc")


def test_a_damaged_fit_is_refused(saved):
    with h5py.File(saved) as file:
        offset = file["posterior/u"].id.get_offset()
    with saved.open("r+b") as file:
        file.seek(offset + 64)
        file.write(bytes(512))
    assert "fit.nc: was damaged" in refusal("summary", saved)


@pytest.mark.parametrize("damage", [lambda old: bytes(len(old)), lambda old: bytes([old[0] ^ 1]) + old[1:]])
def test_damage_anywhere_is_refused(saved, damage):
    whole = saved.read_bytes()
    for start in [*range(64), *range(64, len(whole), 251), *range(len(whole) - 64, len(whole))]:
        changed = whole[:start] + damage(whole[start : start + 256]) + whole[start + 256 :]
        if changed != whole:
            saved.write_bytes(changed)
            with pytest.raises(specc.SpeccError, match="damaged"):
                specc.load_fit(saved)


def test_a_copy_by_another_program_opens(fitted, rewritten):
    xr.testing.assert_identical(specc.load_fit(rewritten).tree, fitted.tree)


@pytest.mark.slow
@pytest.mark.parametrize("copy", ["saved", "rewritten"])
@pytest.mark.parametrize(
    "name",
    [
        *("posterior/u", "posterior/gap", "posterior/group", "posterior/draw", "sample_stats/energy"),
        *("log_likelihood/y", "observed_data/y", "constant_data/y", "source_lines/trial"),
    ],
)
def test_one_changed_value_is_refused(request, copy, name):
    path = request.getfixturevalue(copy)
    with h5py.File(path, "r+") as file:
        values, first = file[name], (0,) * file[name].ndim
        values[first] = "c" if values.dtype == object else values[first] + 1
    with pytest.raises(specc.SpeccError, match="damaged or edited"):
        specc.load_fit(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.attrs.pop("specc_checksums"), "checksums are lost"),
        (lambda file: file.attrs.update(specc_checksums="{}"), "checksums are lost"),
        (lambda file: file.__delitem__("log_likelihood"), "'log_likelihood' is not as"),
        (lambda file: file.attrs.update(specc_record=file.attrs["specc_record"].replace("2", "3")), "'specc_record'"),
        (lambda file: (file.attrs.update(specc_format=1), file.__delitem__("observed_data")), "'observed_data'"),
    ],
)
def test_the_check_cannot_be_lost(rewritten, change, cause):
    with h5py.File(rewritten, "r+") as file:
        change(file)
    with pytest.raises(specc.SpeccError, match=cause):
        specc.load_fit(rewritten)


def test_a_fit_of_format_1_gains_checksums_when_it_is_saved_again(tmp_path):
    old = Path(__file__).with_name("simulated_format_1.nc")
    specc.load_fit(old).save(tmp_path / "new.nc")
    with xr.open_datatree(old) as before, xr.open_datatree(tmp_path / "new.nc") as after:
        assert set(before.children) == set(after.children)
        np.testing.assert_array_equal(before.posterior["u"], after.posterior["u"])
        assert "specc_checksums" in after.attrs
