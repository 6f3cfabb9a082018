"""Whatever is done to a file, it is read or refused. `SPECC_DAMAGED_FILES=2000` tries that many of each kind."""

import contextlib
import os
import random
import runpy
import struct
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from specc.errors import SpeccError
from support.tables import read, start_and_check

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "readers.py"))
TRIALS = SCRIPT["simulated_trials"](6, 1)
COLUMNS = 'press: factor? = "key", rt: real?'
IN_OWN_PROCESS = (".sav", ".zsav", ".dta")  # and so slow to try


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, other = (rng.randrange(len(content) + 1) for _ in range(2))
        removed, added = rng.choice(
            [
                (1, [rng.randrange(256)]),
                (1, [rng.choice(b'\0"[]{},:\n#')]),
                (4, rng.choice([b"\xff\xff\xff\x7f", b"\x7f\xff\xff\xff", b"\xff" * 4, b"\0" * 4])),
                (rng.choice([rng.randrange(40), len(content)]), b""),
                (0, content[other : other + rng.randrange(80)]),
            ]
        )
        content[at : at + removed] = added
    return content


@pytest.mark.parametrize("name", SCRIPT["WRITERS"])
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    path = tmp_path / name
    SCRIPT["WRITERS"][name](TRIALS, path)
    assert read(path.as_posix(), COLUMNS) == {"press": TRIALS.key.tolist(), "rt": TRIALS.rt.tolist()}
    whole = path.read_text("utf-16").encode() if name == "eprime_log.txt" else path.read_bytes()
    for seed in range(int(os.environ.get("SPECC_DAMAGED_FILES", 2 if path.suffix in IN_OWN_PROCESS else 60))):
        path.write_bytes(damaged(whole, random.Random(seed)))
        with contextlib.suppress(SpeccError):
            read(path.as_posix(), COLUMNS)
        with contextlib.suppress(SpeccError):
            start_and_check(str(path))


@pytest.mark.linux  # elsewhere the stray read may meet memory, and not crash
def test_a_file_that_crashes_the_library_is_refused(tmp_path):
    path = tmp_path / "d.sav"
    pyreadstat.write_sav(pd.DataFrame({"y": [1.0]}), path, variable_value_labels={"y": {1: "one"}})
    # Its value labels now belong to a variable that does not exist.
    path.write_bytes(path.read_bytes().replace(struct.pack("=3i", 4, 1, 1), struct.pack("=3i", 4, 1, 0x22000001)))
    with pytest.raises(SpeccError, match="cannot be read as a file of SPSS"):
        read(path.as_posix(), "y: real")
