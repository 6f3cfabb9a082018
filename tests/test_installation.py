"""An installed specc runs away from the checkout. Its dependencies are borrowed from this environment."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support.studies import MEAN, write_study

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


def run(*arguments, folder):
    done = subprocess.run(list(map(str, arguments)), cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ".", folder=source)
    return next(source.glob("*.whl"))


def git_url(source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run("git", *identity, *step, folder=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_fit_runs_outside_the_checkout(package, tmp_path):
    source, environment = tmp_path / "source", tmp_path / "environment"
    shutil.copytree(
        ROOT,
        source,
        ignore=shutil.ignore_patterns(".git", ".venv*", ".*_cache", "__pycache__", "tests", "node_modules"),
    )
    venv.create(environment, symlinks=os.name != "nt")
    folders = sysconfig.get_paths("venv", {"base": environment})
    python, specc = shutil.which("python", path=folders["scripts"]), Path(folders["scripts"], "specc")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", package(source), folder=tmp_path)
    shutil.rmtree(source)
    # A folder named in a .pth file does not have its own .pth files read, so the checkout stays out of reach.
    Path(folders["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    places = run(python, "-c", "import specc, specc_stan; print(specc.__file__, specc_stan.__file__)", folder=tmp_path)
    assert places.count(str(environment)) == 2
    fitted = run(specc, "fit", write_study(tmp_path), "--seed", 1, "--json", folder=tmp_path)
    assert json.loads(fitted)["parameters"]["u[b]"]["mean"] == pytest.approx(MEAN[1], abs=0.06)
    run(specc, "new", "tallying", folder=tmp_path)
    run(specc, "check", "tallying.cog", folder=tmp_path)
