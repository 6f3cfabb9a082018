"""Which engine runs a fit when the user names none, and what happens if it cannot."""

import numpy as np
import pandas as pd
import pytest

import specc
from specc.errors import BeyondEngine, EngineMissing
from specc.inference import Executable, Method, engines, tuned_executable
from specc.inference.pilot import guide_for
from specc.plugins import Sampling, find_backend
from specc_native import NativeBackend
from support.commands import command, command_json, refusal
from support.compiled import compiled_for, problem_of

TABLE = 'table t from "t.csv" { x: real, y: real }\nb ~ Normal(0, 1)\n'
ROBUST = TABLE + "observe y ~ StudentT(4, b * x, 1)"
SHORT = ("--chains", 2, "--warmup", 100, "--draws", 50, "--seed", 1)
MANY = (*SHORT, "--jobs", 1)


def rows(count):
    x, noise = np.random.default_rng(0).normal(size=(2, count))
    return {"x": x, "y": x / 2 + noise}


def write(folder, count, name="m"):
    pd.DataFrame(rows(count)).to_csv(folder / "t.csv", index=False)
    (folder / f"{name}.cog").write_text(ROBUST)
    return folder / f"{name}.cog"


@pytest.fixture
def large(tmp_path):
    return write(tmp_path, 1000)


def refuse_native(monkeypatch, error):
    def load(*_):
        raise error

    monkeypatch.setattr(NativeBackend, "load", load)


@pytest.mark.parametrize(
    ("spec", "count", "asked", "fits", "expected"),
    [
        (ROBUST, 100, (None, None), 1, ["stanli"]),
        (ROBUST, 100, (None, None), 10, ["llvm", "stanli"]),
        (ROBUST, 1000, (None, None), 1, ["llvm", "stanli"]),
        (TABLE + "observe y ~ Normal(b, 1)", 1000, (None, None), 1, ["stanli"]),  # its rows collapse
        (ROBUST, 1000, (None, "stanli"), 1, ["stanli"]),
        (ROBUST, 1000, (None, "cmdstan"), 1, ["cmdstan"]),
        (ROBUST, 1000, ("stan", None), 1, ["stanli"]),
        (ROBUST, 100, (None, "llvm"), 1, ["llvm"]),
        (ROBUST, 100, ("native", None), 1, ["llvm"]),
    ],
)
def test_the_size_decides_what_the_user_has_not(spec, count, asked, fits, expected):
    choices = Method(*asked, Sampling()).resolve(problem_of(spec, t=rows(count)), fits)
    assert [choice.engine for choice in choices] == expected


def test_a_fit_records_its_engine_and_explain_foretells_it(large, tmp_path):
    output = tmp_path / "fit.nc"
    results = command_json("fit", large, *SHORT, "-o", output), command_json("summary", output)
    for result in (*results, command_json("explain", large)):
        assert (result["backend"], result["engine"]) == ("native", "llvm")
    assert command_json("compile", large)["backend"] == "stan"


@pytest.mark.parametrize(("error", "said"), [(EngineMissing, 1), (ImportError, 1), (BeyondEngine, 0)])
def test_stanli_stands_in_unless_native_was_named(large, monkeypatch, error, said):
    refuse_native(monkeypatch, error("no machine code"))
    result = command_json("fit", large, *SHORT)
    assert (result["backend"], result["engine"]) == ("stan", "stanli")
    assert sum("no machine code" in text for text in result["warnings"]) == said
    assert result == command_json("fit", large, *SHORT, "--backend", "stan") | {
        key: result[key] for key in ("seconds", "warnings")
    }
    for named in (["--backend", "native"], ["--engine", "llvm"]):
        assert "no machine code" in refusal("fit", large, *SHORT, *named)


def test_many_fits_say_so_once_and_are_cached_by_engine(large, tmp_path, monkeypatch, own_cache):
    crossval = ("crossval", large, write(tmp_path, 1000, "other"), "--train-size", 900, "--repeats", 2, *MANY)
    recover = ("recover", large, "-n", 2, *MANY)
    for arguments in (crossval, recover):
        assert command_json(*arguments)["engine"] == "llvm"
    assert command_json(*recover)["resumed"] == 2
    refuse_native(monkeypatch, EngineMissing("no machine code"))
    for arguments in (crossval, recover):
        result = command_json(*arguments)
        assert (result["backend"], result["engine"], result["resumed"]) == ("stan", "stanli", 0)
        assert sum("no machine code" in text for text in result["warnings"]) == 1


def test_verify_passes_over_a_model_past_the_limit_unless_native_was_named(tmp_path, monkeypatch):
    refuse_native(monkeypatch, BeyondEngine("too many cells"))
    monkeypatch.setattr("specc.verify.verdicts.backend_names", lambda: ["stan", "native"])
    spec = write(tmp_path, 5)
    result = command_json("verify", spec, "--seed", 1)
    assert (list(result["backends"]), list(result["skipped"])) == (["stan"], ["native"])
    named = command("verify", spec, "--backend", "native")
    assert (named.code, "too many cells" in named.out) == (1, True)


@pytest.mark.parametrize(("count", "engine"), [(1000, "stanli"), (20_000, "llvm")])
def test_the_guide_of_an_engine_that_cannot_pause_is_chosen_by_size(count, engine):
    class Unpausing:
        def staged_sampler(self):
            return None

    problem = problem_of(ROBUST, t=rows(count))
    assert guide_for(Executable(problem, compiled_for(problem), runner=Unpausing())).engine == engine


@pytest.mark.parametrize(("backend", "expected"), [("stan", 2), ("native", 6)])
def test_only_native_gets_more_cores_than_chains(backend, expected, monkeypatch):
    runner, given = type(tuned_executable(problem_of(ROBUST, t=rows(5)), find_backend(backend)).runner), []
    finish = runner.finish

    def spy(self, state, options):
        given.append(options.cores)
        return finish(self, state, options)

    monkeypatch.setattr(runner, "finish", spy)
    monkeypatch.setattr(engines, "usable_cores", lambda: 6)
    specc.parse(ROBUST).fit(data=pd.DataFrame(rows(5)), backend=backend, chains=2, seed=1)
    assert given == [expected]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000"}, 16),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "6400000 100000"}, 16),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_the_quota_of_a_container_limits_the_cores(files, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(engines, "_CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(16)), raising=False)
    assert engines.usable_cores() == expected
