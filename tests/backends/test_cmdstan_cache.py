"""Finding, installing and building, mostly against a CmdStan whose makefile only copies the program."""

import os
import subprocess
import sys
from math import inf, log, pi
from types import SimpleNamespace

import pytest

import specc
from specc.errors import SpeccError
from specc_stan import cmdstan_install
from specc_stan.cmdstan_build import build
from specc_stan.cmdstan_install import CmdStan, find_cmdstan, install_cmdstan

IN_CONDA = "Library/bin/cmdstan" if sys.platform == "win32" else "bin/cmdstan"
RECIPE = "%: %.stan\n\t@echo made >> log\n\t@! grep broken $< >&2\n\t@sleep 0.2\n\t@cp $< $@\n"


def mock_cmdstan(folder, version="2.39.0"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n{RECIPE}")
    return folder


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    monkeypatch.setenv("SPECC_CACHE", str(tmp_path / "my cache é"))
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    return tmp_path


def test_places_are_searched_in_order(home, monkeypatch):
    assert find_cmdstan() is None
    for version in ("2.30.1", "2.100.0", "2.38.0"):
        mock_cmdstan(home / ".cmdstan" / f"cmdstan-{version}", version)
    assert find_cmdstan().version == "2.100.0"
    monkeypatch.setenv("CONDA_PREFIX", str(home / "conda"))
    in_conda = mock_cmdstan(home / "conda" / IN_CONDA)
    assert find_cmdstan().path == in_conda
    monkeypatch.setenv("CMDSTAN", str(mock_cmdstan(home / "mine")))
    assert find_cmdstan().path == home / "mine"
    monkeypatch.setenv("CMDSTAN", str(home / ".cmdstan/cmdstan-2.30.1"))
    with pytest.raises(SpeccError, match="CMDSTAN"):
        find_cmdstan()


def test_an_interrupted_install_is_done_again(home, monkeypatch):
    fetches = []

    def fetch(prefix):
        assert not prefix.exists()
        fetches.append(mock_cmdstan(prefix / IN_CONDA))
        if len(fetches) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(cmdstan_install, "_fetch", fetch)
    with pytest.raises(SpeccError, match="with a space"):
        install_cmdstan()
    monkeypatch.setenv("SPECC_CACHE", str(home / "cache"))
    with pytest.raises(KeyboardInterrupt):
        install_cmdstan()
    assert find_cmdstan() is None
    assert install_cmdstan() == install_cmdstan() == find_cmdstan()
    assert len(fetches) == 2


@pytest.mark.posix
def test_runs_that_start_together_build_once(home, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(mock_cmdstan(home / "Cmd Stan")))
    script = "from specc_stan.cmdstan_build import build; print(build('model {}').read_text())"
    runs = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [run.communicate()[0] for run in runs] == ["model {}\n"] * 3
    assert (home / "Cmd Stan/log").read_text() == "made\n"


@pytest.mark.posix
def test_builds_are_kept_by_text_and_version(home, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(mock_cmdstan(home / "cmdstan")))
    first = build("one")
    assert build("one") == first != build("two")
    mock_cmdstan(home / "cmdstan", "2.40.0")
    assert build("one") != first


@pytest.mark.posix
def test_a_failed_build_says_why_and_is_not_kept(home, monkeypatch):
    with pytest.raises(SpeccError, match="specc setup cmdstan"):
        build("model {}")
    monkeypatch.setenv("CMDSTAN", str(mock_cmdstan(home / "cmdstan")))
    with pytest.raises(SpeccError, match="a broken program"):
        build("a broken program")
    assert not list(home.rglob("model"))


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("#!/bin/sh\necho 'libtbb.so.2: cannot open shared object file' >&2\nexit 127", "127. libtbb"),
        ("#!/bin/sh\necho 'Exception: n is -1, but must be greater than 0' >&2\nexit 1", "1. Exception: n is"),
        ("not a program", "format"),
    ],
)
@pytest.mark.posix
def test_a_program_that_cannot_start_gives_no_density(tmp_path, monkeypatch, program, cause):
    executable = tmp_path / "model"
    executable.write_text(program)
    executable.chmod(0o755)
    monkeypatch.setattr("specc_stan.cmdstan_runner.build", lambda code: executable)
    with pytest.raises(SpeccError, match=f"did not run: .*{cause}"):
        specc.parse("x ~ Normal(0, 1)").logp({"x": 0}, backend="stan", engine="cmdstan")


@pytest.mark.posix
def test_what_windows_needs_is_found(home, monkeypatch):
    monkeypatch.setattr(cmdstan_install, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.delenv("MAKE", raising=False)
    monkeypatch.setenv("PATH", str(home))
    (home / "mingw32-make").touch(0o755)
    found = CmdStan(home / "cmdstan", "2.39.0")
    assert found.make == str(home / "mingw32-make")
    assert found.environment["PATH"].split(os.pathsep) == [str(home / "cmdstan/stan/lib/stan_math/lib/tbb"), str(home)]
    assert str(home / "conda/Library/bin") in CmdStan(found.path, "2.39.0", home / "conda").for_running["PATH"]


def test_a_conda_environment_is_activated_by_this_system_s_shell(home):
    scripts = home / "conda/etc/conda/activate.d"
    scripts.mkdir(parents=True)
    (scripts / "compiler.sh").write_text("printf noise\nexport CXX=its-own\n")
    (scripts / "compiler.bat").write_text("echo noise\nset CXX=its-own\n")
    assert CmdStan(home / "cmdstan", "2.39.0", home / "conda").environment["CXX"] == "its-own"


@pytest.mark.cmdstan
def test_a_rejected_point_has_no_density():
    model = specc.parse("x ~ Normal(0, 1)\ny ~ Normal(0, x)\nz ~ Normal(y, x) noncentered")
    densities = [model.logp({"x": x, "y": 0, "z": 0}, backend="stan", engine="cmdstan") for x in (-1, 1)]
    assert densities == pytest.approx([-inf, -0.5 - 1.5 * log(2 * pi)])


@pytest.mark.cmdstan
def test_a_real_build_runs_from_a_path_with_spaces(tmp_path, monkeypatch):
    monkeypatch.setattr("specc_stan.cmdstan_build.cache_folder", lambda: tmp_path / "my cache é")
    executable = build("parameters { real x; } model { x ~ normal(0, 1); }")
    assert "stan_version_major" in subprocess.check_output([executable, "info"], text=True)


@pytest.mark.cmdstan
def test_the_variable_that_cmdstanpy_sets_changes_nothing(monkeypatch):
    monkeypatch.delenv("CMDSTAN", raising=False)
    before = find_cmdstan()
    monkeypatch.setenv("CMDSTAN", str(before.path))
    assert find_cmdstan() == before
