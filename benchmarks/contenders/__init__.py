"""One module for each way to fit a workload, so that a process imports no library but its own.

A module has `load(job)`, which reads the data and returns a function that compiles. That returns a function from a seed
to a `Fitted`. A hand-written model's module also has `log_density(job, points)`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmarks.workloads import ROOT, Workload, separator_of

if TYPE_CHECKING:
    from pandas import DataFrame

Draws = dict[str, np.ndarray]

TITLES = {
    "specc": "specc",
    "command": "specc fit",
    "released": "specc fit, as released",
    "unoptimised": "specc --no-optimize",
    "centered": "specc, centered",
    "noncentered": "specc, noncentered",
    "stanli": "Stan on stanli",
    "numpyro": "NumPyro",
    "pymc": "PyMC with nutpie",
    "bambi": "Bambi with nutpie",
    "cmdstan": "CmdStan",
    "gradient": "a native gradient",
    "stanli_gradient": "a gradient of specc's Stan program",
    "stan_loop": "a gradient of a plain Stan loop",
    "prototype": "a gradient fused by hand",
}
COMMANDS = ("command", "released")
GRADIENTS = ("gradient", "stanli_gradient", "stan_loop", "prototype")
BY_HAND = ("stanli", "numpyro", "pymc", "bambi", "cmdstan", "stan_loop")
SPECC = ("specc", "unoptimised", "centered", "noncentered", *COMMANDS)


@dataclass(frozen=True)
class Job:
    workload: Workload
    contender: str
    files: dict[str, str]
    checkout: Path = ROOT  # whose command is run

    @property
    def module(self) -> ModuleType:
        names = (
            dict.fromkeys(SPECC, "specc") | dict.fromkeys(COMMANDS, "command") | dict.fromkeys(GRADIENTS, "gradient")
        )
        return import_module(f"benchmarks.contenders.on_{names.get(self.contender, self.contender)}")

    def read(self) -> "DataFrame":
        import pandas as pd

        file = next(iter(self.files.values()))
        return pd.read_csv(file, sep=separator_of(file))

    def arrays(self, table: "DataFrame") -> dict[str, Any]:
        from benchmarks.models import arrays

        return getattr(arrays, self.workload.model)(table)


@dataclass(frozen=True)
class Fitted:
    """Draws start with (chain, draw). `seconds` replaces the phases that one call does not let the worker time."""

    draws: Draws
    divergences: int
    steps: float  # leapfrog steps for each kept draw
    seconds: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


Sampler = Callable[[int], Fitted]
Compiler = Callable[[], Sampler]
