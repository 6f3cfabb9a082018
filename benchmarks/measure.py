"""Runs a contender's missing seeds in processes of their own, each on one core and under a cap."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.agreement import DENSITY_TOLERANCE, density_error, describe
from benchmarks.contenders import BY_HAND, SPECC, Job
from benchmarks.datasets import files_for
from benchmarks.release import unpacked_release
from benchmarks.results import Result, Run, Store
from benchmarks.workloads import BASELINE, ROOT, Workload
from specc.errors import SpeccError
from specc_stan.cmdstan_install import find_cmdstan

_BASELINE_CAPS = 4  # the ratios need its number; from another peer a bound will do
_SPECC_SHARES = 3  # every ratio has its figure, and its runs are short
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def measure(store: Store, workload: Workload, contender: str) -> Result:
    result = store.get(workload, contender)
    fresh = contender in SPECC or workload.compile_for_each_seed  # specc's compilation depends on the seed
    while len(result.runs) < workload.seeds and not result.capped:
        left = workload.enough * (_SPECC_SHARES if contender == "specc" and workload.target else 1)
        left -= sum(run.process if fresh else run.sample for run in result.runs)
        if left <= 0:
            break
        checkout = unpacked_release(store.folder) if contender == "released" else ROOT
        job = Job(workload, contender, files_for(workload, store.folder), checkout)
        if contender in BY_HAND and result.density_error is None:
            result.density_error = density_error(job)
            if not result.density_error <= DENSITY_TOLERANCE:
                raise SpeccError(f"the log density differs from the spec's, by {result.density_error:.2g}.")
        seeds = range(len(result.runs) + 1, workload.seeds + 1)
        runs, result.capped = _launch(job, seeds[:1] if fresh else seeds, left, store.folder)
        result.runs += runs
        result.versions = _versions(job)
        store.put(workload, contender, result)
    return result


def _launch(job: Job, seeds: range, enough: float, work: Path) -> tuple[list[Run], float | None]:
    with TemporaryDirectory(prefix="specc-") as name:
        folder = Path(name)
        (folder / "job").write_bytes(pickle.dumps((job, seeds, enough)))
        with (folder / "log").open("wb") as log:
            worker = subprocess.Popen(
                [sys.executable, "-m", "benchmarks.worker"],
                cwd=folder,
                env=_environment(job, folder, work),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            capped = _wait(worker, folder, job.workload.cap * (_BASELINE_CAPS if job.contender == BASELINE else 1))
        if worker.returncode and not capped:
            raise SpeccError((folder / "log").read_text("utf-8", "replace")[-2000:].strip())
        return [_run(job, seed, file) for seed in seeds if (file := folder / f"{seed}.seed").exists()], capped


def _wait(worker: "subprocess.Popen[bytes]", folder: Path, cap: float) -> float | None:
    """Returns the cap if a seed reached it. The clock starts again after the imports, and after each seed."""
    finished, since = 0, 0.0
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                worker.wait(1)
                return None
            used = _cpu_seconds(worker.pid)
            if (count := len([*folder.glob("loaded"), *folder.glob("*.seed")])) > finished:
                finished, since = count, used
            if used - since > cap:
                return cap
    finally:
        if worker.poll() is None:
            os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()


def _cpu_seconds(pid: int) -> float:
    total = 0.0
    with suppress(psutil.NoSuchProcess):
        for process in (worker := psutil.Process(pid), *worker.children(recursive=True)):
            total += sum(process.cpu_times()[:4])
    return total


def _environment(job: Job, folder: Path, work: Path) -> dict[str, str]:
    environment = os.environ | _ONE_THREAD | {"PYTHONPATH": str(ROOT)}
    if job.contender == "cmdstan":
        if not (cmdstan := find_cmdstan()):
            raise SpeccError("CmdStan is not installed. Run 'specc setup cmdstan'.")
        return environment | cmdstan.environment | {"CMDSTAN": str(cmdstan.path), "PYTHONPATH": str(ROOT)}
    if job.contender in ("pymc", "bambi"):
        # The cache of someone who has used PyMC before, but never on this model.
        primed = work / "pytensor"
        if not primed.exists():
            flags = {"PYTENSOR_FLAGS": f"base_compiledir={primed}"}
            subprocess.run([sys.executable, "-m", "benchmarks.contenders.on_pymc"], env=environment | flags, check=True)
        environment["PYTENSOR_FLAGS"] = f"base_compiledir={shutil.copytree(primed, folder / 'pytensor')}"
    return environment


def _run(job: Job, seed: int, file: Path) -> Run:
    fitted, seconds, megabytes = pickle.loads(file.read_bytes())
    figures = {"divergences": int(fitted.divergences), "steps": fitted.steps, "megabytes": megabytes}
    return Run(seed=seed, warnings=fitted.warnings, **seconds, **figures, **describe(job, fitted.draws))


def _versions(job: Job) -> dict[str, str]:
    versions = {library: version(library) for library in job.module.LIBRARIES}
    if job.contender == "cmdstan" and (cmdstan := find_cmdstan()):
        versions["CmdStan"] = cmdstan.version
    return versions
