import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import pytest
from distributed import LocalCluster

from specc.batch import Execution, executor, workers
from specc.batch.executor import run_fits
from specc.errors import CheckFailed, SpeccError
from support.commands import command_json, refusal
from support.series import Numbers
from support.studies import DATA, SPEC, write_study

pytestmark = pytest.mark.usefixtures("own_cache")
SHORT = "--draws", 50, "--warmup", 50


def values(finished):
    return [{index: result["value"] for index, result in results.items()} for results in finished.results]


def loopback_cluster(count):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=count, threads_per_worker=2, scheduler_kwargs={"dashboard": False}, **local)


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(2) as started:
        yield started


@pytest.mark.slow
def test_one_process_two_processes_and_a_cluster_agree_to_the_last_digit(cluster, own_cache, tmp_path):
    spec = write_study(tmp_path)
    for arguments in (("recover", spec, "-n", 6), ("crossval", spec, "--train-size", 3, "--sweep", "spread=1,2")):
        found = []
        for where in (("--jobs", 1), ("--jobs", 2), ("--scheduler", cluster.scheduler_address)):
            few = ("--repeats", 3) if arguments[0] == "crossval" else ()
            found.append(command_json(*arguments, *few, *SHORT, "--seed", 3, *where))
            shutil.rmtree(own_cache)
        assert found[0] == found[1] == found[2]
        assert (found[0]["resumed"], found[0]["failed"]) == (0, {})


def test_the_work_really_goes_to_other_processes(cluster):
    for seed, where in enumerate([{"jobs": 2}, {"scheduler": cluster.scheduler_address}]):
        [results] = run_fits([Numbers()], 8, Execution(seed, **where)).results
        processes = {result["process"] for result in results.values()}
        assert len(results) == 8
        assert os.getpid() not in processes
    assert processes <= {nanny.pid for nanny in cluster.workers.values()}


@pytest.mark.slow
def test_a_cluster_that_starts_workers_only_for_work(caplog):
    with loopback_cluster(0) as empty:
        empty.adapt(minimum=0, maximum=1, interval="100ms")
        [results] = run_fits([Numbers()], 3, Execution(1, scheduler=empty.scheduler_address)).results
    assert len(results) == 3
    assert "no workers yet" in caplog.text


def test_a_cluster_with_another_release_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(executor, "_release", lambda: "0.0")
    with pytest.raises(CheckFailed, match=r"this command 0\.0"):
        run_fits([Numbers()], 2, Execution(1, scheduler=cluster.scheduler_address))


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in refusal("recover", write_study(tmp_path), "--scheduler", address)
        assert "not both" in refusal("recover", write_study(tmp_path), "--scheduler", address, "--jobs", 2)


@pytest.mark.parametrize("stop", [1, 4, 9])
def test_an_interrupted_run_goes_on_with_its_seed(stop, own_cache):
    def interrupt(done, total):
        if done == stop:
            raise KeyboardInterrupt

    series = [Numbers("a"), Numbers("b")]
    with pytest.raises(KeyboardInterrupt):
        run_fits(series, 5, Execution(jobs=1, progress=interrupt))
    resumed = run_fits(series, 5, Execution(jobs=1))
    assert resumed.resumed == stop
    assert run_fits(series, 5, Execution(jobs=1)).seed != resumed.seed
    shutil.rmtree(own_cache)
    assert values(run_fits(series, 5, Execution(resumed.seed, jobs=1))) == values(resumed)


def test_a_line_cut_short_is_fitted_again(own_cache):
    whole = run_fits([Numbers()], 4, Execution(1, jobs=1))
    [file] = own_cache.rglob("*.jsonl")
    file.write_bytes(file.read_bytes()[:-9])
    again = run_fits([Numbers()], 4, Execution(1, jobs=1))
    assert (again.resumed, values(again)) == (3, values(whole))
    assert run_fits([Numbers()], 6, Execution(1, jobs=1)).resumed == 4


def test_kept_fits_serve_only_the_same_inputs(tmp_path):
    def resumed(*more, spec=SPEC, data=DATA):
        arguments = "--train-size", 3, "--repeats", 2, "--jobs", 1, "--seed", 1, *SHORT, *more
        return command_json("crossval", write_study(tmp_path, spec, data), *arguments)["resumed"]

    assert [resumed(), resumed()] == [0, 2]
    changes = ("--seed", 2), ("--set", "spread=3"), ("--draws", 60), ("--train-size", 2), ("--score-draws", 9)
    assert [resumed(*change) for change in changes] == [0] * 5
    plain = SPEC.replace("Normal(u[group], 1)", "Cauchy(u[group], 1)")  # no rewrite applies; only the warm-up differs
    assert resumed(spec=plain) == resumed("--no-optimize", spec=plain) == 0
    assert resumed(data=DATA.replace("0.5", "0.6")) == resumed(spec=SPEC.replace("], 1)", "], 2)")) == 0


def test_failures_are_named_and_tried_again():
    finished = run_fits([Numbers(failing=(1,))], 3, Execution(1, jobs=1))
    assert (list(finished.results[0]), finished.failed) == ([0, 2], {"number 1": "ArithmeticError: no luck"})
    assert "1 of 3 fits failed" in finished.warnings[0]
    assert list(run_fits([Numbers()], 3, Execution(1, jobs=1)).results[0]) == [0, 1, 2]
    with pytest.raises(SpeccError, match=r"every fit failed.*no luck"):
        run_fits([Numbers(failing=(0, 1))], 2, Execution(2, jobs=1))


def test_a_worker_that_dies_loses_only_unfinished_fits():
    with pytest.raises(CheckFailed, match="a worker died"):
        run_fits([Numbers(failing=(9,), fatal=True)], 10, Execution(1, jobs=2))
    assert 5 <= run_fits([Numbers()], 10, Execution(1, jobs=1)).resumed < 10


def test_a_cache_that_cannot_be_written_only_warns(own_cache):
    own_cache.write_text("a file")
    finished = run_fits([Numbers()], 2, Execution(jobs=1))
    assert len(finished.results[0]) == 2
    assert "SPECC_CACHE" in finished.warnings[0]


@pytest.mark.slow
@pytest.mark.posix
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_stopped_command_resumes(ending, own_cache, tmp_path):
    arguments = [str(word) for word in ("recover", write_study(tmp_path), "-n", 60, *SHORT)]
    line = [sys.executable, "-m", "specc", *arguments, "--json"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits "ignore"
    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": heed, "start_new_session": True}
    with subprocess.Popen([*line, "--jobs", "2"], **options) as running:
        while not any(file.stat().st_size for file in own_cache.rglob("*.jsonl")):
            assert running.poll() is None
            time.sleep(0.01)
        os.killpg(running.pid, signal.Signals[ending])  # as a terminal or a cluster does
        said = running.communicate(timeout=60)[1]  # returns only once the workers have gone too
    assert ending == "SIGKILL" or (running.returncode, said) == (130, "Stopped.\n")
    resumed = json.loads(subprocess.run([*line, "--jobs", "1"], capture_output=True).stdout)
    assert 0 < resumed["resumed"] < 60
    shutil.rmtree(own_cache)
    whole = command_json(*arguments, "--seed", resumed["seed"], "--jobs", 1, code=int(not resumed["ok"]))
    assert whole == resumed | {"resumed": 0}
