"""Fixtures for every test folder. In CI a skipped test fails the run, so that nothing passes by being left out."""

import gc
import os
import sys
from pathlib import Path

import pytest

# As in the command line. A worker gathers millions of objects, which the collector would search again and again.
gc.set_threshold(100_000)
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


@pytest.fixture(scope="session")
def published():
    """The folder of published data sets, which the repository may not hold."""
    folder = os.environ.get("SPECC_PUBLISHED_DATA")
    if not folder:
        pytest.skip("SPECC_PUBLISHED_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """An empty cache, so that no fit is taken from an earlier run."""
    monkeypatch.setenv("SPECC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def pytest_collection_modifyitems(config, items):
    """A test of what this system lacks is deselected, not skipped."""
    lacking = {"linux": set(), "win32": {"linux", "posix"}}.get(sys.platform, {"linux"})
    left_out = {item for item in items if any(map(item.get_closest_marker, lacking))}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") == "true" and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, which CI counts as a failure.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
