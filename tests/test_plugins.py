"""Third-party backends: the example, broken ones, and the page that says what they may use."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from specc import plugins, testing
from specc.frontend import load_spec
from specc.ir import FUNCTIONS, OPERATORS, Dialect
from specc.lower import lower
from support.commands import command_json, refusal
from support.documented import ROOT
from support.studies import MEAN, write_study

BUILT_IN = ["stan", "native", "numpyro", "pymc"]
EXAMPLE = ROOT / "examples" / "specc-jax"
PAGE = (ROOT / "docs" / "writing-a-backend.md").read_text("utf-8")
OPERATIONS = {
    name
    for cell in re.findall(r"(?m)^\| (`.*?) \|", PAGE.partition("### Operations")[2].partition("\n## ")[0])
    for name in re.findall(r"`(\w+)", cell)
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs Python with the example installed in a folder of its own."""
    folder = tmp_path_factory.mktemp("example")
    source, site = shutil.copytree(EXAMPLE, folder / "source"), folder / "site"

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    python("-m", "pip", "install", "--no-deps", "--target", site, source)
    shutil.rmtree(source)
    return python


@pytest.mark.slow
def test_the_example_is_listed_fits_and_conforms(installed, tmp_path):
    assert "jax" not in plugins.backend_names()
    assert json.loads(installed("-m", "specc", "backends", "--json"))["backends"]["jax"]["engines"]["jax"]
    fitted = installed("-m", "specc", "fit", write_study(tmp_path), "--backend", "jax", "--seed", 1, "--json")
    assert json.loads(fitted)["parameters"]["u[b]"]["mean"] == pytest.approx(MEAN[1], abs=0.06)
    (tmp_path / "test_jax.py").write_text(re.search(r"(?s)```python\n(.*?)```", PAGE)[1], "utf-8")
    assert f"{len(testing.CASES)} passed" in installed("-m", "pytest", "-q", tmp_path / "test_jax.py")


def test_the_page_lists_what_is_public():
    for module in (plugins, testing):
        assert f"| `{module.__name__}` | {', '.join(f'`{name}`' for name in module.__all__)} |" in PAGE
    assert [case for case in testing.CASES if f"`{case}`" not in PAGE] == []


def test_the_example_imports_only_what_is_public():
    used = set()
    for file in EXAMPLE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                used |= {".".join(filter(None, [getattr(node, "module", ""), each.name])) for each in node.names}
    ours = {name for name in used if name.partition(".")[0] == "specc"}
    assert ours == {f"specc.plugins.{name}" for name in plugins.__all__}


def test_a_model_calls_only_the_documented_operations():
    """Plugins implement that list. A new function must be lowered to those on it."""
    never_called = {*OPERATORS, "neg", "not", "if", "position", "missing", "finite"}
    assert FUNCTIONS.keys() - never_called <= OPERATIONS
    called = set()
    for spec in (ROOT / "specc" / "conformance").glob("*.cog"):
        program = lower(load_spec(spec).model, Dialect())
        called |= set(re.findall(r"\bxp\.(\w+)", plugins.emit_array_model(program)["model.py"]))
    assert called == OPERATIONS


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a one-file package on the path, with the metadata that pip would write."""

    def install(package, backend, source):
        metadata = tmp_path / "site" / f"{package}-1.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[specc.backends]\n{backend} = {package}:backend\n")
        (metadata.parent / f"{package}.py").write_text(source)
        monkeypatch.syspath_prepend(metadata.parent)

    yield install
    sys.modules.pop("faulty", None)


WORKING = "from specc_stan import StanBackend\nbackend = StanBackend()\n"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import no_such_library", "no_such_library"),
        ("def (", "SyntaxError"),
        ("raise SystemExit('no licence')", "no licence"),
        ("", "no attribute 'backend'"),
        ("from specc_stan import StanBackend as backend", "not an instance"),
        (WORKING + "backend.engines = 'one'", "'engines' must be a tuple"),
    ],
)
def test_a_broken_plugin_breaks_only_itself(install, tmp_path, source, reason):
    install("faulty", "broken", source)
    spec = write_study(tmp_path)
    listed = command_json("backends")["backends"]
    assert reason in listed.pop("broken")["error"]
    assert {name: about["error"] for name, about in listed.items()} == dict.fromkeys(BUILT_IN)
    assert reason in refusal("compile", spec, "--backend", "broken")
    verdicts = command_json("verify", spec, "--backend", "broken", "--backend", "stan", code=1)["backends"]
    assert (verdicts["broken"]["check"], verdicts["stan"]["ok"]) == ("load", True)


def test_a_built_in_name_cannot_be_taken(install):
    stan = plugins.find_backend("stan")
    install("faulty", "stan", "raise RuntimeError")
    assert plugins.find_backend("stan") is stan


def test_two_claims_to_one_name_are_refused(install, tmp_path):
    for package in ("first", "second"):
        install(package, "twin", WORKING)
    assert "first and second" in refusal("compile", write_study(tmp_path), "--backend", "twin")
