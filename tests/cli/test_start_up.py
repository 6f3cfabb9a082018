"""What a fit that is only printed does without, because a quick fit is mostly imports."""

import subprocess
import sys

import pytest

from specc.cli.output import print_table
from support.documented import ROOT

SCRIPT = """
import atexit, sys
from specc.cli import main

@atexit.register
def report():
    print("Loaded:", *sys.modules, file=sys.stderr)
    from numpy.f2py import get_include

    print("Usable:", bool(get_include()), file=sys.stderr)

main()
"""


def test_a_fit_imports_nothing_heavy_that_it_does_not_use():
    arguments = ["fit", ROOT / "specs" / "every_each.cog", "--draws", "50", "--warmup", "100"]
    done = subprocess.run([sys.executable, "-c", SCRIPT, *arguments], capture_output=True, text=True, check=True)
    loaded = set(done.stderr.split())
    assert "scipy.special" in loaded
    assert not loaded & {"pandas", "xarray", "arviz_stats", "rich", "scipy.stats", "numpy.f2py.rules"}
    assert "Usable: True" in done.stderr


@pytest.mark.parametrize("numeric", [True, False])
def test_a_table_looks_the_same_with_and_without_an_accent(capsys, numeric):
    """Only the second needs Rich."""
    printed = []
    for label in ("cafe", "café"):
        print_table(["", "mean", "95% interval"], [[label, "1.5", ""], ["a\tlong name", "-10.25", "[1, 2]"]], numeric)
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1].replace("é", "e")


def test_arviz_s_daily_notice_is_shown_neither_by_a_command_nor_by_its_workers(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONWARNINGS", raising=False)
    (tmp_path / "arviz.py").write_text("import warnings\nwarnings.warn('plans', FutureWarning)\nwarnings.warn('other')")
    script = """
import subprocess, sys
from specc import cli

def run(arguments):
    import arviz
    return subprocess.call([sys.executable, "-c", "import arviz"])

cli.run = run
cli.main()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "FutureWarning" not in done.stderr and done.stderr.count("UserWarning: other") == 2


def test_arviz_s_daily_notice_is_not_shown_when_python_loads_pymc(tmp_path):
    (tmp_path / "arviz.py").write_text("import warnings\nwarnings.warn('plans', FutureWarning)\nwarnings.warn('other')")
    (tmp_path / "pymc.py").write_text("import arviz\nraise SystemExit")  # the real one takes seconds
    script = "from specc.plugins import find_backend\nfind_backend('pymc').load(None, None, {}, 'pymc')"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "other" in done.stderr and "plans" not in done.stderr


def test_reading_a_lab_file_does_not_load_pandas(tmp_path):
    (tmp_path / "d.json").write_text('[{"trial_type": "key", "rt": 1, "response": " "}, {"rt": 2}]', "utf-8")
    spec = "table t { rt: real, response: factor } where rt < 2"
    code = f"import specc, sys; specc.parse({spec!r}).check(data='d.json'); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
