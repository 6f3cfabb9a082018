"""`specc fit` as a user types it, of this checkout or of the release. All of its process counts, to the exit."""

import os
import pickle
import resource
import subprocess
import sys
from pathlib import Path

from benchmarks.contenders import Compiler, Fitted, Job

LIBRARIES = ("specc-lang", "stanli", "llvmlite")
_SCRIPT = Path(__file__).with_name("command_line.py")


def load(job: Job) -> Compiler:
    return lambda: lambda seed: _fit(job, seed)


def _fit(job: Job, seed: int) -> Fitted:
    workload = job.workload
    flags = ["--seed", seed, *(f"--data={table}={file}" for table, file in job.files.items())]
    if not workload.defaults:
        flags += ["--chains", workload.chains, "--warmup", workload.warmup, "--draws", workload.draws]
    path = os.pathsep.join(map(str, (job.checkout, job.checkout / "backends")))
    command = [sys.executable, _SCRIPT, "fit", workload.spec, *map(str, flags)]
    ended = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, check=False)
    if ended.returncode:
        sys.exit(ended.stderr)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)  # a worker runs one seed, so it has had no other child
    seconds = used.ru_utime + used.ru_stime
    draws, stats = pickle.loads(Path("draws.pickle").read_bytes())
    return Fitted(
        draws,
        stats["diverging"].sum(),
        stats["n_steps"].mean(),
        {"compile": 0, "sample": seconds, "process": seconds},
        [line.removeprefix("Warning: ") for line in ended.stderr.splitlines() if line.startswith("Warning: ")],
    )
