"""A long fit says what it is doing, and what it has saved if it is stopped."""

import sys
import time
from contextlib import contextmanager

import pytest

import specc
from specc.cli import watch
from specc.inference import exploration
from support.commands import command, command_json
from support.studies import write_study

SHORT = ("--chains", 2, "--warmup", 100, "--draws", 50, "--seed", 1)


def test_a_log_gets_the_phase_and_the_iterations(tmp_path, monkeypatch):
    search = exploration.search

    def once_it_is_named(*arguments):
        deadline = time.monotonic() + 60
        while "other modes" not in sys.stderr.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
        return search(*arguments)

    monkeypatch.setattr(exploration, "search", once_it_is_named)
    monkeypatch.setattr(watch, "_FIRST_LINE", 0.02)
    monkeypatch.setattr(watch, "_LONGEST_SILENCE", 0.02)
    assert "looking for other modes." in command("fit", write_study(tmp_path), *SHORT).err


@pytest.mark.parametrize(("stopped_in", "saved"), [("specc.results.summarise", True), ("specc.inference.fit", False)])
def test_a_stopped_fit_says_whether_it_was_saved(tmp_path, monkeypatch, stopped_in, saved):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(stopped_in, stop)
    output = tmp_path / "fit.nc"
    done = command("fit", write_study(tmp_path), *SHORT, "-o", output)
    assert (done.code, "Saved" in done.err, output.exists()) == (130, saved, saved)
    assert not saved or specc.load_fit(output).seed == 1


@pytest.mark.parametrize(("flags", "warmup"), [((), 220), (("--warmup", 1000), 1000), (("--no-optimize",), 1000)])
def test_the_bars_and_the_results_show_the_warm_up_that_was_run(tmp_path, monkeypatch, flags, warmup):
    shown = {}

    @contextmanager
    def bars(names, total):
        yield lambda bar, done, total=None, name=None: shown.update({bar: (done, total or shown[bar][1])})

    monkeypatch.setattr(watch, "progress_bars", bars)
    output, each = tmp_path / "fit.nc", warmup + 50
    done = command("fit", write_study(tmp_path), "--chains", 2, "--draws", 50, "--seed", 1, "-o", output, *flags)
    assert shown == {0: (2 * each, 2 * each), 1: (each, each), 2: (each, each)}
    assert done.out.splitlines()[0].endswith(f"warm-up {warmup}")
    assert command_json("summary", output)["warmup"] == warmup
