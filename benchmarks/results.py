"""What one contender achieved on one workload, kept as a file so that a run resumes."""

from __future__ import annotations

from math import log10
from pathlib import Path
from statistics import median

from pydantic import BaseModel

from benchmarks.workloads import Workload
from specc.files import replacing


class Run(BaseModel):
    """One seed. Times are CPU seconds. `moments` has each element's mean and SD, each with its Monte Carlo error."""

    seed: int
    compile: float
    sample: float
    process: float
    layout: float = 0  # of the data, for the native engine
    megabytes: float
    divergences: int
    steps: float
    warnings: list[str] = []
    ess: float = 0
    r_hat: float = 0
    moments: list[list[float]] = []


class Result(BaseModel):
    """`settings` is what was measured: a result with others is stale. `capped` is when a seed was stopped."""

    settings: str
    versions: dict[str, str] = {}
    density_error: float | None = None
    runs: list[Run] = []
    capped: float | None = None

    def typical(self, figure: str) -> float:
        return median(getattr(run, figure) for run in self.runs)

    def rates(self, compiling: bool = True) -> list[float]:
        return [run.ess / (run.sample + compiling * run.compile) for run in self.runs]

    def rate(self, compiling: bool = True) -> float:
        return median(self.rates(compiling))

    def highest_rate(self, workload: Workload) -> float:
        """Without a finished seed. The ESS of N draws is at most N log10 N, by its definition."""
        assert self.capped
        draws = workload.chains * workload.draws
        return draws * log10(draws) / self.capped


def settings_of(workload: Workload) -> str:
    if workload.defaults:
        return ", ".join(["the defaults", *workload.funnels])
    settings = f"{workload.chains} x ({workload.warmup} + {workload.draws}) at {workload.target_accept}"
    return ", ".join([settings, *workload.funnels])


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)

    def _file(self, workload: Workload, contender: str) -> Path:
        return self.folder / "results" / workload.name / f"{contender}.json"

    def get(self, workload: Workload, contender: str) -> Result:
        file, empty = self._file(workload, contender), Result(settings=settings_of(workload))
        found = Result.model_validate_json(file.read_bytes()) if file.exists() else empty
        return found if found.settings == empty.settings else empty

    def put(self, workload: Workload, contender: str, result: Result) -> None:
        file = self._file(workload, contender)
        with replacing(file) as scratch:
            scratch.write_text(result.model_dump_json(), encoding="utf-8")

    def forget(self, workload: Workload, contender: str) -> None:
        self._file(workload, contender).unlink(missing_ok=True)
