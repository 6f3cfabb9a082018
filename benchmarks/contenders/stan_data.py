"""What the two Stan engines share."""

from pathlib import Path

from benchmarks.contenders import Job
from benchmarks.models.arrays import INDICES, Arrays
from benchmarks.workloads import MODELS, PUBLISHED


def program(job: Job) -> Path:
    folder = PUBLISHED if job.workload.spec.parent == PUBLISHED else MODELS
    return folder / f"{job.workload.model}.stan"


def counted_from_one(data: Arrays) -> Arrays:
    return {name: values + 1 if name in INDICES else values for name, values in data.items()}
