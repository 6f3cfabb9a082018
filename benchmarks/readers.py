"""How each reader's time and memory grow with the file: `python -m benchmarks.readers`.

The tests damage the same simulated files.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

_USUAL_ROWS = 10_000
_OTHER_COLUMNS = 15


def simulated_trials(rows: int, other_columns: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    others = {f"x{at}": rng.integers(1000, size=rows) for at in range(other_columns)}
    trials = {"key": rng.choice(["f", "j"], rows), "rt": rng.lognormal(6, 0.3, rows).round(1)}
    return pd.DataFrame(trials | others)


def _qualtrics(trials: pd.DataFrame, path: Path) -> None:
    questions = [f"What was\nthe {name}?" for name in trials]
    imports = [json.dumps({"ImportId": name}) for name in trials]
    pd.concat([pd.DataFrame([questions, imports], columns=trials.columns), trials]).to_csv(path, index=False)


def _psychopy(trials: pd.DataFrame, path: Path) -> None:
    lists = {name: [str([value]) for value in trials[name].tolist()] for name in ("key", "rt")}
    trials.assign(**lists, psychopyVersion="2024.1").to_csv(path, index=False, encoding="utf-8-sig")


def _ibex(trials: pd.DataFrame, path: Path) -> None:
    names = ["Results reception time", "PennElementType", *trials.columns, "Comments"]
    comments = ["# Columns below this comment are as follows:", *(f"# {n}. {x}." for n, x in enumerate(names, 1))]
    lines = []
    for number, row in enumerate(trials.itertuples(index=False)):
        lines += comments if number % 20 == 0 else []
        lines.append(",".join(map(str, [1700000000, "Key", *row, "NULL"])))
    path.write_text("\n".join(lines), "utf-8")


def _eprime_log(trials: pd.DataFrame, path: Path) -> None:
    def frame(level: int, values: dict[str, object]) -> list[str]:
        inside = (f"{name}: {value}" for name, value in values.items())
        return [f"Level: {level}", "*** LogFrame Start ***", *inside, "*** LogFrame End ***"]

    lines = ["*** Header Start ***", "LevelName: Session", "LevelName: Block", "Subject: 1", "*** Header End ***"]
    for number, row in enumerate(trials.to_dict("records"), 1):
        lines += frame(3, row) + (frame(2, {"Procedure": "Test"}) if number % 50 == 0 else [])
    path.write_bytes("\r\n".join(lines).encode("utf-16"))


def _eprime_export(trials: pd.DataFrame, path: Path) -> None:
    table = trials.assign(ExperimentName="Demo", Subject=1)
    rest = table.shape[1] - 1
    flags = ["STRING" + "\tSTRING" * rest, "EXPNAME" + "\tVARIABLE" * rest, "1" + "\t1" * rest]
    path.write_bytes("\r".join([*flags, table.to_csv(sep="\t", index=False, lineterminator="\r")]).encode())


def _jspsych_csv(trials: pd.DataFrame, path: Path) -> None:
    answers = [json.dumps({"Q0": row % 7}) if row % 50 == 0 else " " for row in trials.index]
    trials.assign(trial_type="survey", trial_index=trials.index, time_elapsed=1, response=answers).to_csv(
        path, index=False
    )


def _spss(trials: pd.DataFrame, path: Path) -> None:
    import pyreadstat

    coded = trials.assign(key=(trials.key == "j") + 1.0)
    labels = {"key": {1.0: "f", 2.0: "j"}}
    pyreadstat.write_sav(coded, path, variable_value_labels=labels, compress=path.suffix == ".zsav")


def _r(trials: pd.DataFrame, path: Path) -> None:
    import rdata

    rdata.write_rds(path, trials.astype({"key": object}), compression=None)


WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "qualtrics.csv": _qualtrics,
    "psychopy.csv": _psychopy,
    "ibex.csv": _ibex,
    "eprime_log.txt": _eprime_log,
    "eprime_export.txt": _eprime_export,
    "jspsych.csv": _jspsych_csv,
    "jspsych.json": lambda trials, path: trials.to_json(path, orient="records", indent=1),
    "jspsych.jsonl": lambda trials, path: trials.to_json(path, orient="records", lines=True),
    "spss.sav": _spss,
    "spss.zsav": _spss,
    "stata.dta": lambda trials, path: trials.astype({"key": "category"}).to_stata(path, write_index=False, version=118),
    "r.rds": _r,
    "packed.csv.gz": lambda trials, path: path.write_bytes(gzip.compress(trials.to_csv(index=False).encode(), mtime=0)),
}


def _cpu_seconds() -> float:
    """SPSS and Stata files are parsed by a child process."""
    return time.process_time() + os.times().children_user + os.times().children_system


def _measure(warm_up: str, source: str) -> None:
    """In a process of its own. Memory is the peak of Python's, NumPy's and Arrow's, without a child's."""
    import tracemalloc

    import pyarrow

    import specc

    model = specc.parse('table trial { press: factor = "key", rt: real }')
    model.check(data=warm_up)
    seconds = []
    for _ in range(3):
        began = _cpu_seconds()
        model.check(data=source)
        seconds.append(_cpu_seconds() - began)
    tracemalloc.start()
    model.check(data=source)
    print(min(seconds), tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory())


def _write(name: str, rows: int, folder: Path) -> str:
    trials = simulated_trials(rows, _OTHER_COLUMNS)
    if name != "bids":
        folder.mkdir(exist_ok=True)
        WRITERS[name](trials, folder / name)
        return str(folder / name)
    for subject, own in trials.groupby(trials.index // 100):
        (folder / f"sub-{subject}").mkdir(parents=True)
        own.to_csv(folder / f"sub-{subject}" / "events.tsv", sep="\t", index=False)
    return str(folder / "sub-{subject}" / "events.tsv")


def main() -> None:
    print(f"| File | CPU s, {_USUAL_ROWS:,} rows | Time, ten times the rows | Memory |\n|---|--:|--:|--:|")
    for name in (*WRITERS, "bids"):
        with tempfile.TemporaryDirectory() as folder:
            tiny, *sources = (_write(name, n, Path(folder, str(n))) for n in (10, _USUAL_ROWS, 10 * _USUAL_ROWS))
            commands = ([sys.executable, "-m", "benchmarks.readers", tiny, source] for source in sources)
            usual, large = (np.array(subprocess.check_output(each).split(), float) for each in commands)
        print(f"| `{name}` | {usual[0]:.2f} | {large[0] / usual[0]:.1f}x | {large[1] / usual[1]:.1f}x |", flush=True)


if __name__ == "__main__":
    _measure(*sys.argv[1:]) if sys.argv[1:] else main()
