"""`specc new`: the list of the gallery, and copies that work where they land."""

import pytest

import specc
from support.commands import command, command_json, refusal
from support.gallery import BASES, GALLERY, VARIANTS
from support.marks import slow_but_for


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_list_has_every_spec_with_its_base():
    listed = command_json("new")["gallery"]
    assert listed.keys() == GALLERY.keys()
    assert {name for name, entry in listed.items() if entry["base"]} == VARIANTS.keys()
    assert listed["reversal_sticky"]["base"] == "reversal"
    assert [name for name, entry in listed.items() if not entry["about"].endswith((".", "?"))] == []
    assert "\n  reversal_sticky " in command("new").out


@pytest.mark.parametrize("name", slow_but_for(("tallying", "reversal"), BASES))
def test_a_copy_has_all_that_its_specs_read(name, tmp_path):
    files = command_json("new", name)["files"]
    assert files[0] == f"{name}.cog"
    for spec in (file for file in files if file.removesuffix(".cog") in GALLERY):
        assert all(tmp_path in path.resolve().parents for path in specc.load(spec)._bind(None, None).inputs)


def test_a_variant_comes_with_its_base_and_rivals(tmp_path):
    assert command("new", "reversal_sticky.cog", "-o", "my study").code == 0
    copied = {file.name for file in (tmp_path / "my study").iterdir()}
    assert copied >= {"reversal.cog", "reversal_sticky.cog", "reversal_two_rates.cog", "reversal_simulated.csv"}


def test_an_edited_copy_is_never_overwritten(tmp_path):
    command_json("new", "reversal")
    assert command("new", "reversal").code == 0
    (tmp_path / "reversal.cog").unlink()
    (tmp_path / "reversal_sticky.cog").write_text("my own work")
    assert "reversal_sticky.cog: differs" in refusal("new", "reversal")
    assert (tmp_path / "reversal_sticky.cog").read_text("utf-8") == "my own work"
    assert not (tmp_path / "reversal.cog").exists()


@pytest.mark.parametrize(("name", "advice"), [("difusion", "Did you mean 'diffusion'?"), ("../README", "lists")])
def test_an_unknown_name(name, advice, tmp_path):
    assert advice in refusal("new", name)
    assert not list(tmp_path.iterdir())
