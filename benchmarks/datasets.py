"""Each workload's tables. The first table of each is the one with the observations."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.workloads import ROOT, Source, Workload, separator_of
from specc.data.pairs import make_pairs
from specc.errors import SpeccError

Tables = dict[str, pd.DataFrame]


def files_for(workload: Workload, folder: Path) -> dict[str, str]:
    """Written once. A workload that names no data keeps its spec's own files."""
    if (source := workload.source) and not workload.tenfold:
        return {source.table: str(published(source.file))}
    if not (source or workload.data):
        return {}
    folder = folder / "data" / (workload.name.replace("/", "-") if source else workload.data)
    if not folder.exists():
        tables = _tenfold(source, workload.tenfold) if source else globals()[workload.data]()
        with TemporaryDirectory(dir=folder.parent.parent) as scratch:
            whole = Path(scratch) / folder.name
            whole.mkdir()
            for position, (name, table) in enumerate(tables.items()):
                table.to_csv(whole / f"{position}-{name}.csv", index=False)
            folder.parent.mkdir(exist_ok=True)
            whole.rename(folder)
    return {file.stem.partition("-")[2]: str(file) for file in sorted(folder.glob("*.csv"))}


def published(file: str) -> Path:
    path = Path(os.environ.get("SPECC_PUBLISHED_DATA") or ROOT / "data") / file
    if not path.exists():
        raise SpeccError(f"{path} is missing. docs/performance.md says where to get it.")
    return path.resolve()


def _tenfold(source: Source, what: str) -> Tables:
    """Ten copies of the rows, of the same subjects or of new ones. Their measurements differ, so none collapse."""
    table = pd.read_csv(published(source.file), sep=separator_of(source.file))
    copies = [table.copy() for _ in range(10)]
    for number, copy in enumerate(copies):
        if what == "subjects":
            copy[source.subject] = copy[source.subject].astype(str) + f"-{number}"
        if source.measured:
            copy[source.measured] *= 1 - 1e-4 * number
    return {source.table: pd.concat(copies)}


def tallying() -> Tables:
    with TemporaryDirectory() as folder:
        make_pairs(str(published("parpart/fish.fertility.txt")), "3", "5..", Path(folder), seed=1)
        return {"pair": pd.read_csv(f"{folder}/pairs.csv"), "cue": pd.read_csv(f"{folder}/cues.csv")}


def first_run() -> Tables:
    return {"trial": pd.read_csv(ROOT / "data" / "every_each_simulated.csv")}


def every_each() -> Tables:
    """Simulated, with about the experiment's means and spread."""
    rng = np.random.default_rng(1)
    each = rng.random(1_000_000) < 0.5
    y = rng.normal(-0.02 + 0.06 * each, 0.27).round(6)
    return {"trial": pd.DataFrame({"logRTresid": y, "quant": pd.Categorical.from_codes(1 * each, ["every", "each"])})}


def crossed() -> Tables:
    """Simulated reading times of 125 subjects for 80 items, in a Latin square."""
    rng = np.random.default_rng(1)
    subjects, items = 125, 80
    subject, item = np.indices((subjects, items)).reshape(2, -1)
    condition = (subject + item) % 2 - 0.5
    mean = 6 + 0.06 * condition + rng.normal(0, 0.3, subjects)[subject] + rng.normal(0, 0.1, items)[item]
    rt = rng.lognormal(mean, 0.35).round(1)
    return {"trial": pd.DataFrame({"subject": subject, "item": item, "condition": condition, "rt": rt})}


def rich_hierarchy() -> Tables:
    """Simulated: 30 groups of 100 rows, which differ as much as the rows within one."""
    rng = np.random.default_rng(1)
    means = rng.normal(1, 1, 30)
    group = np.repeat(np.arange(len(means)), 100)
    return {"row": pd.DataFrame({"group": group, "y": rng.normal(means[group], 1).round(4)})}
