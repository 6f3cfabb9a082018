"""The commands of docs/results.md, run as written."""

import re
import shlex
import shutil
from contextlib import chdir

import pytest

import specc
from support.commands import command
from support.documented import ROOT

TEXT = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_every_example_runs_and_writes_its_file(tmp_path):
    for name in ("specs", "data"):
        shutil.copytree(ROOT / name, tmp_path / name)
    with chdir(tmp_path):
        for line in "".join(re.findall(r"(?s)```sh\n(.*?)```", TEXT)).splitlines():
            done = command(*shlex.split(line)[1:])
            assert done.code == 0, done.err
        exec(re.findall(r"(?s)```python\n(.*?)```", TEXT)[0], {"specc": specc})
    assert [name for name in re.findall(r"-o (\S+)", TEXT) if (tmp_path / name).stat().st_size < 300] == []
