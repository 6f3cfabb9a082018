"""Each workload's tables, at a multiple of its size. The first table of each is the one with the observations."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.workloads import ROOT, Workload
from specc.data.pairs import make_pairs
from specc.errors import SpeccError

Tables = dict[str, pd.DataFrame]


def files_for(workload: Workload, folder: Path) -> dict[str, str]:
    """Written once. A workload that names no data keeps its spec's own files."""
    if not workload.data:
        return {}
    folder = folder / "data" / f"{workload.data}-{workload.scale:g}x"
    if not folder.exists():
        tables = globals()[workload.data](workload.scale)
        with TemporaryDirectory(dir=folder.parent.parent) as scratch:
            whole = Path(scratch) / folder.name
            whole.mkdir()
            for position, (name, table) in enumerate(tables.items()):
                table.to_csv(whole / f"{position}-{name}.csv", index=False)
            folder.parent.mkdir(exist_ok=True)
            whole.rename(folder)
    return {file.stem.partition("-")[2]: str(file) for file in sorted(folder.glob("*.csv"))}


def _published(file: str) -> Path:
    path = Path(os.environ.get("SPECC_PUBLISHED_DATA") or ROOT / "data") / file
    if not path.exists():
        raise SpeccError(f"{path} is missing. docs/performance.md says where to get it.")
    return path


def _copies(table: pd.DataFrame, scale: float, subject: str | None = None) -> pd.DataFrame:
    """With `subject`, each copy has new subjects, so that the parameters grow too."""
    copies = [table.copy() for _ in range(int(scale))]
    if subject:
        for number, copy in enumerate(copies):
            copy[subject] += number * (table[subject].max() + 1)
    return pd.concat(copies)


def tallying(scale: float) -> Tables:
    with TemporaryDirectory() as folder:
        make_pairs(str(_published("parpart/fish.fertility.txt")), "3", "5..", Path(folder), seed=1)
        return {"pair": _copies(pd.read_csv(f"{folder}/pairs.csv"), scale), "cue": pd.read_csv(f"{folder}/cues.csv")}


def first_run(scale: float) -> Tables:
    return {"trial": _copies(pd.read_csv(ROOT / "data" / "every_each_simulated.csv"), scale)}


def every_each(scale: float) -> Tables:
    """Simulated, with about the experiment's means and spread."""
    rng = np.random.default_rng(1)
    each = rng.random(int(1_000_000 * scale)) < 0.5
    y = rng.normal(-0.02 + 0.06 * each, 0.27).round(6)
    return {"trial": pd.DataFrame({"logRTresid": y, "quant": pd.Categorical.from_codes(1 * each, ["every", "each"])})}


def bandit(scale: float) -> Tables:
    return {"trial": _copies(pd.read_csv(_published("rlddm_data.csv")), scale, "subj_idx")}


def diffusion(scale: float) -> Tables:
    return {"trial": _copies(pd.read_csv(_published("cavanagh_theta_nn.csv")), scale, "subj_idx")}


def crossed(scale: float) -> Tables:
    """Simulated reading times of 125 subjects for 80 items, in a Latin square."""
    rng = np.random.default_rng(1)
    subjects, items = int(125 * scale), 80
    subject, item = np.indices((subjects, items)).reshape(2, -1)
    condition = (subject + item) % 2 - 0.5
    mean = 6 + 0.06 * condition + rng.normal(0, 0.3, subjects)[subject] + rng.normal(0, 0.1, items)[item]
    rt = rng.lognormal(mean, 0.35).round(1)
    return {"trial": pd.DataFrame({"subject": subject, "item": item, "condition": condition, "rt": rt})}


def diamonds(scale: float) -> Tables:
    return {"row": _copies(pd.read_csv(_published("posteriordb/diamonds.csv")), scale)}


def eight_schools(scale: float) -> Tables:
    return {"school": _copies(pd.read_csv(_published("posteriordb/eight_schools.csv")), scale)}


def rich_hierarchy(scale: float) -> Tables:
    """Simulated: 30 groups of 100 rows, which differ as much as the rows within one."""
    rng = np.random.default_rng(1)
    means = rng.normal(1, 1, int(30 * scale))
    group = np.repeat(np.arange(len(means)), 100)
    return {"row": pd.DataFrame({"group": group, "y": rng.normal(means[group], 1).round(4)})}
