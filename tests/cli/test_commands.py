import json
import math
import subprocess
import sys
from importlib.metadata import EntryPoint, EntryPoints, entry_points

import pytest
from scipy import stats

from support.commands import command, command_json, refusal
from support.studies import DATA, SPEC, write_study

SHORT = ("--draws", 30, "--warmup", 50, "--seed", 1)


@pytest.fixture
def spec(tmp_path):
    return write_study(tmp_path)


def test_check_shows_rows_levels_and_dimensions(spec):
    found = command_json("check", spec, "--set", "spread=3")
    assert (found["tables"]["trial"]["rows"], found["tables"]["trial"]["dropped"]) == (5, 1)
    assert found["dimensions"]["group"] == {"size": 2, "levels": ["a", "b"]}
    assert found["names"]["u"] == {"kind": "parameter", "dims": ["group"]}
    assert found["names"]["spread"]["value"] == 3
    assert "5 rows kept, 1 dropped" in command("check", spec).out


def test_check_counts_missing_and_masked_outcomes(tmp_path):
    text = 'table t from "simulated.csv" { x: int, y: real? }\nm ~ Normal(0, 1)\nobserve y ~ Normal(m, 1) where x > 1'
    found = command_json("check", write_study(tmp_path, text, "x,y\n0,1\n1,\n2,\n3,1\n4,1\n5,1\n"))
    assert found["observations"] == {"y": {"used": 3, "missing": 1, "masked": 2}}


def test_labels_are_never_markup(tmp_path):
    spec = write_study(tmp_path, data=DATA + "[/red],1\n:smile:,2\n")
    for done in (command("check", spec), command("fit", spec, *SHORT)):
        assert "[/red]" in done.out
        assert ":smile:" in done.out


def test_logp_takes_other_data_and_constants(spec, tmp_path):
    (tmp_path / "other.csv").write_text("group,y\na,1\nb,2\n")
    (tmp_path / "point.json").write_text('{"u": [0, 1]}', encoding="utf-8-sig")
    options = ("--at", tmp_path / "point.json", "--data", f"trial={tmp_path / 'other.csv'}", "--set", "spread=5")
    expected = stats.norm.logpdf([0, 1, 1, 1], scale=[5, 5, 1, 1]).sum()
    for backend in ("reference", "stan"):
        assert command_json("logp", spec, "--backend", backend, *options)["logp"] == pytest.approx(expected)


@pytest.mark.parametrize("backend", ["reference", "stan"])
def test_density_zero_is_null(backend, tmp_path):
    spec = write_study(tmp_path, "s ~ HalfNormal(1)")
    (tmp_path / "point.json").write_text('{"s": -1}')
    assert command_json("logp", spec, "--at", tmp_path / "point.json", "--backend", backend) == {"logp": None}
    assert float(command("logp", spec, "--at", tmp_path / "point.json", "--backend", backend).out) == -math.inf


def test_logp_sums_out_a_spec_with_only_latents(tmp_path):
    text = 'table t from "simulated.csv" { y: real }\nz ~ Bernoulli(0.3)\nobserve y ~ Normal(z, 1)'
    (tmp_path / "point.json").write_text("{}")
    got = command_json("logp", write_study(tmp_path, text, "y\n1\n"), "--at", tmp_path / "point.json")["logp"]
    assert got == pytest.approx(math.log(stats.norm.pdf([1, 0]) @ [0.7, 0.3]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{}", "no value for 'u'"),
        ('{"u": [1, 2], "gap": 1}', "'gap' is not a parameter"),
        ('{"U": [1, 2]}', "Did you mean 'u'"),
        ('{"u": 1}', "a list of 2 numbers (by group)"),
        ('{"u": [1, [2]]}', "a list of 2 numbers"),
        ('{"u": [1, "2"]}', "a list of 2 numbers"),
        ('{"u": [1, NaN]}', "finite"),
        ('{"u": [1, 2], "u": [2, 1]}', "more than once"),
        ('{\n"u": [1, 2,]}', "point.json:2"),
        ("[1, 2]", "one JSON object"),
    ],
)
def test_a_bad_point_is_explained(text, cause, spec, tmp_path):
    (tmp_path / "point.json").write_text(text)
    assert cause in refusal("logp", spec, "--at", tmp_path / "point.json")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--set", "spread"], "NAME=VALUE"),
        (["--set", "spread=1,5"], "not a number"),
        (["--set", "spread=1", "--set", "spread=2"], "twice"),
        (["--data", "other.csv"], "TABLE=PATH"),
        (["--backend", "stn"], "Did you mean 'stan'"),
        (["--engine", "nutpie"], "no engine 'nutpie'"),
        (["--chains", "0"], "'chains' must be"),
        (["--draws", "999999999"], "the limit is"),
        (["--target-accept", "95"], "between 0 and 1"),
    ],
)
def test_bad_options_are_explained(options, cause, spec):
    assert cause in refusal("fit", spec, *options)


def test_summary_repeats_the_fit_and_adds_expressions(spec, tmp_path):
    fitted = command_json("fit", spec, *SHORT, "-o", tmp_path / "out/fit.nc")
    assert list(fitted["parameters"]) == ["u[a]", "u[b]", "gap"]
    assert set(fitted["seconds"]) == {"compile", "sample", "check", "total"}
    again = command_json("summary", tmp_path / "out/fit.nc", "--expr", "gap > -99")["parameters"]
    undefined = dict.fromkeys(["ess_bulk", "r_hat", "ess_tail"])
    assert again.pop("gap > -99") == {"mean": 1, "sd": 0, "lower": 1, "upper": 1, **undefined}
    assert again == fitted["parameters"]
    assert "50% HDI" in command("summary", tmp_path / "out/fit.nc", "--interval", 0.5, "--hdi").out
    assert "between 0 and 1" in refusal("summary", tmp_path / "out/fit.nc", "--interval", 95)


def test_strict_fails_on_bad_diagnostics_only(spec):
    assert command("fit", spec, "--seed", 1, "--strict").code == 0
    assert command("fit", spec, *SHORT).code == 0
    done = command("fit", spec, *SHORT, "--strict")
    assert done.code == 1
    assert "u[a]" in done.out
    assert "more --draws" in done.err


@pytest.mark.parametrize("name", ["study.cog", "simulated.csv", ".", "simulated.csv/fit.nc"])
def test_a_bad_output_is_refused_before_sampling(name, spec, tmp_path, monkeypatch):
    monkeypatch.setattr("specc.inference.fit", lambda *_, **__: pytest.fail("sampled"))
    assert str(tmp_path) in refusal("fit", spec, "-o", tmp_path / name)
    assert (spec.read_text("utf-8"), (tmp_path / "simulated.csv").read_text("utf-8")) == (SPEC, DATA)


def test_compile_replaces_only_its_own_files(spec, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    assert command("compile", spec, "-o", folder).code == 0
    assert (folder / "model.stan").read_text("utf-8") == command("compile", spec).out
    assert command("compile", spec, "-o", folder, "--backend", "numpyro").code == 0
    assert not (folder / "model.stan").exists()
    (folder / "run.py").write_text("edited")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert "run.py: is your own file" in refusal("compile", spec, "-o", folder)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert before[folder / "notes.txt"] == b"mine"


def test_a_broken_plugin_is_listed_and_fails_verification_alone(spec, monkeypatch):
    broken = EntryPoint("broken", "no_such_module:backend", "specc.backends")
    points = EntryPoints([*entry_points(group="specc.backends"), broken])
    monkeypatch.setattr("specc.plugins.entry_points", points.select)
    listed = command_json("backends")["backends"]
    assert "no_such_module" in listed["broken"]["error"]
    assert listed["stan"]["engines"]["stanli"]
    verdicts = command_json("verify", spec, "--backend", "stan", "--backend", "broken", code=1)["backends"]
    assert (verdicts["stan"]["ok"], verdicts["broken"]["check"]) == (True, "load")
    assert "nonesuch" in refusal("verify", spec, "--backend", "nonesuch")
    assert "Did you mean 'cmdstan'" in refusal("setup", "cmdstn")


def process(prelude, *arguments):
    script = f"import atexit, os, sys\n{prelude}\nfrom specc.cli import main\nmain()"
    return subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("backend", ["stan", "pymc", "numpyro"])
def test_compile_needs_no_data_and_no_heavy_library(backend, spec):
    spec.with_name("simulated.csv").unlink()
    done = process(
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr))", "compile", spec, "--backend", backend
    )
    assert done.returncode == 0, done.stderr
    assert "lark" in done.stderr.split()
    assert not {"numpy", "pandas", "scipy", "rich", "stanli", "pymc", "jax"} & set(done.stderr.split())


def test_json_is_alone_on_stdout_when_libraries_print(spec):
    noisy = "import specc; load = specc.load\nspecc.load = lambda p: (print('py'), os.write(1, b'C'), load(p))[2]"
    done = process(noisy, "check", spec, "--json")
    assert json.loads(done.stdout)["model"] == "study"
    assert done.stderr == "py\nC"


@pytest.mark.slow
def test_a_kill_that_a_sampler_drops_is_sent_again(spec):
    forgetful = (
        "import signal, time, specc\n"
        "def sampler(path):\n"
        "    heed = lambda *a: signal.default_int_handler(*a)\n"
        "    signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, heed))\n"
        "    signal.raise_signal(signal.SIGTERM)\n"
        "    [time.sleep(0.05) for _ in range(400)]\n"
        "specc.load = sampler"
    )
    done = process(forgetful, "check", spec)
    assert (done.returncode, done.stderr) == (130, "Stopped.\n")


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM"])
@pytest.mark.posix
def test_ctrl_c_or_kill_stops_a_long_fit_cleanly(ending, spec):
    interrupt = (
        "import signal, threading, specc.inference.exploration as f; run = f.run_sampler\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.{ending}])\n"
        "f.run_sampler = lambda *a: (timer.start(), run(*a))[1]"
    )
    done = process(interrupt, "fit", spec, "--warmup", 30_000_000, "-o", spec.with_name("fit.nc"))
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "Stopped.\n")
    assert {path.name for path in spec.parent.iterdir()} == {"study.cog", "simulated.csv"}


def test_version():
    assert command("--version").out.startswith("specc 0.")


@pytest.mark.parametrize("name", ["check", "summary"])
def test_a_tilde_that_names_no_user_is_part_of_the_name(name):
    assert "~no-such-user.cog: cannot be read" in refusal(name, "~no-such-user.cog")


def test_a_fit_replaces_no_other_kind_of_file(spec):
    rival = spec.with_name("rival.cog")
    rival.write_text(SPEC)
    assert "is not a fit" in refusal("fit", spec, "-o", rival)
    assert rival.read_text("utf-8") == SPEC
    assert [command("fit", spec, *SHORT, "-o", spec.with_name("result")).code for _ in range(2)] == [0, 0]


@pytest.mark.posix
def test_output_keeps_links_and_permissions(spec):
    real, link = spec.with_name("real.csv"), spec.with_name("link.csv")
    real.touch(0o600)
    link.symlink_to(real)
    assert command("simulate", spec, "--prior", "-o", link).code == 0
    assert (link.is_symlink(), real.read_text("utf-8")[:7], real.stat().st_mode & 0o777) == (True, "group,y", 0o600)
    real.chmod(0o400)
    assert "is read-only" in refusal("simulate", spec, "--prior", "-o", real)


@pytest.mark.posix
def test_a_full_disk_leaves_all_earlier_tables_whole(tmp_path):
    tables = "".join(
        f'table {t} from "{t}.csv" {{ y{t}: real = "y" }}\nobserve y{t} ~ Normal(m, 1)\n' for t in ("a", "b")
    )
    spec = write_study(tmp_path, "m ~ Normal(0, 1)\n" + tables)
    for name, rows in {"a": 1, "b": 500, "out": 2}.items():
        (tmp_path / f"{name}.csv").write_text("y\n" + "1\n" * rows)
    limit = "import resource; sys.dont_write_bytecode = True; resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))"
    done = process(limit, "simulate", spec, "--prior", "-o", tmp_path / "out.csv")
    assert (done.returncode, done.stderr) == (2, f"{tmp_path}/out.b.csv: cannot be written: File too large\n")
    assert (tmp_path / "out.csv").read_text("utf-8") == "y\n1\n1\n"


@pytest.mark.linux
def test_a_full_disk_beneath_standard_output(spec):
    done = process("os.dup2(os.open('/dev/full', os.O_WRONLY), 1)", "compile", spec)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr


@pytest.mark.linux
def test_reading_a_table_reserves_little_address_space(spec):
    size = "int(open('/proc/self/status').read().split('VmPeak:')[1].split()[0])"
    prelude = (
        f"import specc; load = specc.load\ndef measured(path):\n import specc.data; before = {size}\n"
        f" atexit.register(lambda: print({size} - before, file=sys.stderr)); return load(path)\nspecc.load = measured"
    )
    assert int(process(prelude, "check", spec).stderr) < 450_000


def test_printed_code_says_that_it_ignores_constants(spec):
    assert "--set need -o" in command("compile", spec, "--set", "spread=3").err


def test_a_condition_that_always_holds_gets_no_interval(spec):
    command("fit", spec, *SHORT, "-o", spec.with_name("fit.nc"))
    shown = command("summary", spec.with_name("fit.nc"), "--expr", "gap<99").out
    assert ["gap<99", "1.00"] in [line.split() for line in shown.splitlines()]
