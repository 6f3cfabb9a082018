"""The paths that Windows and macOS take, made to happen on any system."""

import ast
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

import specc
from specc import files
from support.commands import command, command_json, refusal
from support.documented import ROOT
from support.studies import write_study

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")
SHORT = {"chains": 1, "warmup": 50, "draws": 50, "seed": 1}
FLAGS = [word for name, value in SHORT.items() for word in (f"--{name}", value)]


@pytest.fixture
def spec(tmp_path):
    return write_study(tmp_path)


@pytest.fixture
def held_open(monkeypatch):
    """Makes a file that cannot be replaced. Windows needs only that it is open."""
    streams, replace = {}, os.replace

    def hold(path):
        path.write_bytes(b"old")
        streams[path.resolve()] = path.open("rb")
        return path

    def refusing(source, target):
        if Path(target) in streams:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    if sys.platform != "win32":
        monkeypatch.setattr(os, "replace", refusing)
    yield hold
    for stream in streams.values():
        stream.close()


def test_a_fit_whose_file_is_open_is_printed_and_saved_beside_it(spec, held_open):
    output, taken, spare = (spec.with_name(name) for name in ("fit.nc", "fit-2.nc", "fit-3.nc"))
    taken.write_bytes(b"mine")
    done = command("fit", spec, *FLAGS, "-o", held_open(output), "--json")
    assert done.code == 2
    assert f"It is unchanged, and the new one is saved as {spare}." in done.err and "Saved" not in done.err
    assert command_json("summary", spare)["parameters"] == json.loads(done.out)["parameters"]
    assert (output.read_bytes(), taken.read_bytes()) == (b"old", b"mine")
    assert not list(spec.parent.glob(".specc-*"))


def test_python_is_told_where_the_fit_went(spec, held_open):
    with pytest.raises(specc.SpeccError, match=r"saved as .*fit-2\.nc"):
        specc.load(spec).fit(output=held_open(spec.with_name("fit.nc")), **SHORT)
    assert specc.load_fit(spec.with_name("fit-2.nc")).seed == 1
    assert not spec.with_name("fit-3.nc").exists()


def test_a_fit_whose_folder_has_gone_is_saved_in_the_cache(spec, own_cache):
    folder = spec.with_name("drive")
    with pytest.raises(specc.SpeccError, match=r"cannot be written(?s:.*)saved as .*fit-2\.nc instead"):
        specc.load(spec).fit(output=folder / "fit.nc", progress=lambda *_: folder.touch(), **SHORT)
    assert specc.load_fit(own_cache / "unsaved" / "fit-2.nc").seed == 1


def test_a_table_that_is_open_is_saved_beside_it(spec, held_open):
    said = refusal("simulate", spec, "--prior", "-o", held_open(spec.with_name("new.csv")))
    assert "new-2.csv" in said and "Saved" not in said
    assert spec.with_name("new-2.csv").read_bytes().startswith(b"group,y")


def test_of_files_that_belong_together_none_is_lost(tmp_path, held_open):
    paths = [tmp_path / "a", held_open(tmp_path / "b"), held_open(tmp_path / "c"), tmp_path / "d"]
    with pytest.raises(specc.SpeccError, match=r"c-2(?s:.*)b-2"):
        files.write_files(dict.fromkeys(paths, b"new"))
    assert {path.name for path in tmp_path.iterdir() if path.read_bytes() == b"new"} == {"a", "b-2", "c-2", "d"}


def test_a_protected_folder_is_refused_at_the_first_try(spec, monkeypatch):
    tries = []

    def protected(path, mode):
        tries.append(path)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "mkdir", protected)
    assert "cannot be written: Access is denied" in refusal("fit", spec, "-o", spec.with_name("fit.nc"))
    assert len(tries) == 1


def test_a_name_that_the_disk_refuses_is_refused_before_sampling(spec, monkeypatch):
    monkeypatch.setattr("specc.inference.fit", None)
    name = "why?" if sys.platform == "win32" else "long" * 99
    assert "cannot be written" in refusal("fit", spec, "-o", spec.parent / "new" / f"{name}.nc")


@pytest.mark.posix
@pytest.mark.parametrize(("system", "is_private"), [("linux", True), ("win32", False)])
def test_the_scratch_folder_is_not_private_where_the_output_would_inherit_that(
    tmp_path, monkeypatch, system, is_private
):
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform=system))
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode: (modes.append(mode), mkdir(path, mode)))
    files.write_files({tmp_path / "new": b""})
    assert (modes[-1] == 0o700) == is_private


def test_patterns_that_the_shell_leaves_are_expanded(tmp_path):
    folder = tmp_path / "study [1]"
    folder.mkdir()
    for name in ("b.nc", "a.nc"):
        shutil.copy(ROOT / "tests" / "results" / "simulated_format_1.nc", folder / name)
    named = command_json("compare", folder / "a.nc", folder / "b.nc", "--seed", 1)
    assert command_json("compare", folder / "*.nc", "--seed", 1) == named
    assert "*.cog: cannot be read" in refusal("fmt", folder / "*.cog")


def test_both_streams_are_utf_8_in_a_pipe_of_another_encoding(tmp_path):
    spec = tmp_path / "σ.cog"
    spec.write_text("a=1")
    line, windows = [sys.executable, "-m", "specc", "fmt", spec], os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "σ.cog" in subprocess.run(line, env=windows, capture_output=True).stdout.decode()
    spec.unlink()
    assert "σ.cog" in subprocess.run(line, env=windows, capture_output=True).stderr.decode()


def leaves_the_encoding_to_the_system(call):
    if any(keyword.arg == "encoding" for keyword in call.keywords):
        return False
    method, words = getattr(call.func, "attr", ""), [ast.unparse(each) for each in (*call.args, *call.keywords)]
    is_text_mode = method in ("open", "fdopen") and {"'r'", "'w'", "'a'", "'x'"} & set(words)
    return (
        is_text_mode
        or "text=True" in words
        or (method, len(words)) in {("read_text", 0), ("write_text", 1), ("open", 0)}
    )


def test_no_source_leaves_an_encoding_to_the_system():
    sources = [file for folder in ("specc", "backends") for file in (ROOT / folder).rglob("*.py")]
    calls = ((file, node) for file in sources for node in ast.walk(ast.parse(file.read_bytes())))
    found = [(f, call) for f, call in calls if isinstance(call, ast.Call) and leaves_the_encoding_to_the_system(call)]
    assert [f"{file}:{call.lineno}" for file, call in found] == []


def test_an_intel_mac_is_not_asked_for_what_has_no_wheel():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    marked = [each for each in map(Requirement, project["dependencies"]) if each.marker]

    def left_out(system, machine):
        place = {"sys_platform": system, "platform_machine": machine, "python_version": "3.11"}
        return {each.name for each in marked if not each.marker.evaluate(place)}

    assert left_out("darwin", "x86_64") == {"llvmlite", "numpyro", "pymc"}
    assert left_out("darwin", "arm64") == left_out("linux", "x86_64") == left_out("win32", "AMD64") == set()


def test_with_stanli_alone_the_other_engines_are_named_as_absent(spec, monkeypatch):
    for module in ("specc_native.runner", "specc_numpyro.runner", "specc_pymc.runner"):
        monkeypatch.setitem(sys.modules, module, None)
    for module in ("specc_native", "specc.plugins"):
        monkeypatch.setattr(f"{module}.installed_version", {"stanli": "0.24.0"}.get)
    monkeypatch.setattr("specc.inference.executable.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    checked = command_json("verify", spec, "--seed", 1)
    assert (list(checked["backends"]), set(checked["skipped"])) == (["stan"], {"native", "numpyro", "pymc"})
    assert "Intel Mac" in command("verify", spec, "--backend", "pymc").out
    assert "Only Stan's engines are made for an Intel Mac" in refusal("fit", spec, "--backend", "native")


def printed_by(script, folder, **variables):
    (folder / "script.py").write_text(script)
    line = [sys.executable, folder / "script.py"]
    done = subprocess.run(line, env=os.environ | variables, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.slow
def test_under_spawn_a_script_with_no_guard_runs_once(tmp_path):
    script = """
import multiprocessing, specc, specc.inference.engines
print("started", flush=True)
multiprocessing.set_start_method("spawn")
specc.inference.engines.usable_cores = lambda: 2
fit = specc.parse("x ~ Normal(5, 1)").fit(backend="pymc", chains=2, warmup=100, draws=200, seed=1)
print(fit.summary().loc["x", "mean"])
"""
    started, mean = printed_by(script, tmp_path)
    assert (started, float(mean)) == ("started", pytest.approx(5, abs=0.3))


@pytest.mark.slow
def test_with_no_compiler_pymc_fits_many_priors(tmp_path):
    script = """
import specc
model = specc.parse("".join(f"x{at} ~ Normal(5, 1)\\n" for at in range(40)))
print(model.fit(backend="pymc", chains=1, warmup=100, draws=100, seed=1).summary()["mean"].mean())
"""
    (mean,) = printed_by(script, tmp_path, PYTENSOR_FLAGS="cxx=")
    assert float(mean) == pytest.approx(5, abs=0.1)
