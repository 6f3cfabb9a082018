"""Fits from several threads give what they would alone, and leave the process as they found it."""

import csv
import logging
import os
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Event, current_thread, main_thread

import numpy as np
import pytest

import specc
from specc.process import shared_by_threads
from support.studies import write_study

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")
ENGINES = [
    ("stan", "stanli"),
    ("native", "llvm"),
    pytest.param("stan", "cmdstan", marks=pytest.mark.cmdstan),
    pytest.param("numpyro", "numpyro", marks=pytest.mark.slow),
    pytest.param("pymc", "pymc", marks=pytest.mark.slow),
]
SHORT = {"chains": 1, "warmup": 50, "draws": 50}


def state_of_the_process():
    loggers = map(logging.getLogger, ("", "cmdstanpy", "pymc", "pytensor"))
    return {
        "streams": (sys.stdout, sys.stderr),
        "environment": dict(os.environ),
        "warnings": list(warnings.filters),
        "loggers": [(logger.level, logger.disabled) for logger in loggers],
        "recursion": sys.getrecursionlimit(),
        "csv": csv.field_size_limit(),
    }


@pytest.fixture
def model(tmp_path):
    return specc.load(write_study(tmp_path))


@pytest.fixture
def eager_threads():
    """They take turns so often that a race is likely to show."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(before)


@pytest.mark.parametrize(("backend", "engine"), ENGINES)
def test_fits_in_threads_are_as_alone_and_leave_the_process_alone(model, backend, engine, eager_threads):
    def run(seed):
        heard = []
        options = SHORT | {"draws": 50 + seed, "progress": lambda chain, done: heard.append(done)}
        fit = model.fit(backend=backend, engine=engine, seed=seed, constants={"spread": 1 + seed}, **options)
        return fit.tree.posterior["u"].to_numpy().tolist(), heard

    seeds = range(24 if engine == "stanli" else 3)
    alone = list(map(run, seeds))  # first, because importing a library may change settings too
    assert engine == "cmdstan" or [heard[-1] for _, heard in alone] == [100 + seed for seed in seeds]
    before = state_of_the_process()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, seeds)) == alone
    assert state_of_the_process() == before


def test_a_change_lasts_until_the_last_thread_has_left():
    log, second_is_in, first_has_left = [], Event(), Event()

    @shared_by_threads
    @contextmanager
    def change():
        log.append("made")
        yield
        log.append("undone")

    @change
    def second():
        second_is_in.set()
        first_has_left.wait()
        log.append("used")

    with ThreadPoolExecutor(1) as pool:
        with change:
            pool.submit(second)
            second_is_in.wait()
        first_has_left.set()
    assert log == ["made", "used", "undone"]


def test_a_build_keeps_the_switches_against_miscompilation_when_another_ends(model, monkeypatch):
    import stanli

    build, first_is_in, second_is_in, first_has_left, seen = stanli.Model, Event(), Event(), Event(), []

    def waiting(**arguments):
        is_first = current_thread() is not main_thread()
        (first_is_in if is_first else second_is_in).set()
        assert (second_is_in if is_first else first_has_left).wait(60)
        seen.append({name for name in os.environ if name.startswith("STANLI_NO")})
        return build(**arguments)

    monkeypatch.setattr(stanli, "Model", waiting)
    density = partial(model.logp, {"u": [0, 1]}, backend="stan")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(density).add_done_callback(lambda _: first_has_left.set())
        assert first_is_in.wait(60)
        density()
    assert seen == [{"STANLI_NO_REROLL", "STANLI_NO_PARTITION"}] * 4
    assert "STANLI_NO_REROLL" not in os.environ


def test_what_is_printed_during_a_fit_is_seen(model, capsys):
    model.fit(seed=1, progress=lambda chain, done: print("at", done), **SHORT)
    lines = capsys.readouterr().out.splitlines()
    assert lines[-1] == "at 100"
    assert all(line.startswith("at ") for line in lines)


def test_a_long_cell_is_read_under_the_caller_s_own_limit(tmp_path):
    before = csv.field_size_limit(50)
    try:
        specc.load(write_study(tmp_path, data=f"group,y,remark\na,1,{'long' * 99}\nb,2,\n")).fit(seed=1, **SHORT)
        assert csv.field_size_limit() == 50
    finally:
        csv.field_size_limit(before)


@pytest.mark.cmdstan
def test_cmdstanpy_is_left_as_it_was(model):
    model.fit(engine="cmdstan", seed=1, **SHORT)
    assert not logging.getLogger("cmdstanpy").disabled
    assert "STAN_NUM_THREADS" not in os.environ


@pytest.mark.slow
@pytest.mark.parametrize("own", [True, False])
def test_jax_keeps_the_caller_s_settings(model, own):
    import jax
    import numpyro

    before = jax.config.read("jax_enable_x64")
    jax.config.update("jax_enable_x64", own)
    try:
        with numpyro.validation_enabled(True):
            assert model.fit(backend="numpyro", seed=1, **SHORT).tree.posterior["u"].dtype == np.float64
            assert jax.numpy.ones(1).dtype == (np.float64 if own else np.float32)
            with pytest.raises(ValueError, match="scale"):
                numpyro.distributions.Normal(0, -1)
    finally:
        jax.config.update("jax_enable_x64", before)


@pytest.mark.slow
def test_pymc_silences_no_other_fit_and_keeps_its_flags(model):
    import pytensor

    policy = pytensor.config.cast_policy
    with pytest.warns(UserWarning, match="from another fit"):
        model.fit(backend="pymc", seed=1, progress=lambda *_: warnings.warn("from another fit", stacklevel=1), **SHORT)
    assert pytensor.config.cast_policy == policy
