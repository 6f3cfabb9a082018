"""Cases with known answers, run through the command line."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from support.commands import command_json, refusal

HERE = Path(__file__).parent
CASES = tomllib.loads((HERE / "cases.toml").read_text(encoding="utf-8"))["case"]


def expecting(kind, backends):
    """PyMC and NumPyro take seconds to compile and the posteriordb models to sample, so those are slow."""
    for case in (case for case in CASES if kind in case):
        for backend in case.get("backends", backends):
            slow = backend in ("pymc", "numpyro") or case["name"].startswith("posteriordb")
            marks = [pytest.mark.slow] * slow + [pytest.mark.published, pytest.mark.posix] * ("model" in case)
            yield pytest.param(case, backend, id=f"{case['name']}-{backend}", marks=marks)


@pytest.fixture
def spec(case, tmp_path, request):
    folder = tmp_path / "pilot study é"
    folder.mkdir()
    for name, text in case.get("files", {}).items():
        (folder / name).write_bytes(text.encode())
    if "model" in case:
        (tmp_path / "data").symlink_to(request.getfixturevalue("published"))
        shutil.copy(HERE / case["model"], folder / "m.cog")
    else:
        (folder / "m.cog").write_text(case["spec"], encoding="utf-8")
    return folder / "m.cog"


@pytest.mark.parametrize(("case", "backend"), list(expecting("logp", ["reference", "stan", "pymc", "numpyro"])))
def test_log_density(case, backend, spec):
    point = spec.with_name("point.json")
    point.write_text(json.dumps(case["at"]))
    got = command_json("logp", spec, "--at", point, "--backend", backend, *case.get("args", []))
    assert got["logp"] == pytest.approx(case["logp"], rel=1e-8, abs=1e-7)


@pytest.mark.parametrize(("case", "backend"), list(expecting("posterior", ["stan"])))
def test_posterior(case, backend, spec):
    options = ["--backend", backend, "--seed", 1, "--chains", 2 if backend == "pymc" else 4]  # PyMC's take longest
    got = command_json("fit", spec, *options, *case.get("args", []))["parameters"]
    for name, (mean, sd) in case["posterior"].items():
        assert got[name]["mean"] == pytest.approx(mean, abs=0.2 * sd), name
        assert got[name]["sd"] == pytest.approx(sd, rel=0.15), name


@pytest.mark.parametrize("case", [case for case in CASES if "error" in case], ids=lambda case: case["name"])
def test_error(case, spec):
    message = refusal("check", spec, *case.get("args", [])).replace(str(spec.parent), "")
    assert [word for word in case["error"] if word not in message] == []
