"""The conformance suite: any installed backend passes `check_backend(name, case)` for every case in `CASES`."""

import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from math import log, pi, sqrt
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from specc.compiler import compile_model
from specc.errors import CheckFailed, SpeccError
from specc.frontend import load_spec
from specc.inference import Executable, choose_engine, executable_to_export, export_folder, sample
from specc.plugins import Backend, Draws, Sampling, find_backend
from specc.problem import Problem, bind
from specc.verify import verify

__all__ = ["CASES", "check_backend"]

_SPECS = Path(__file__).with_name("conformance")
_VERIFIED = ("families", "functions", "bounds", "hierarchy", "mixtures", "sequences", "response_times")
_ROWS = 18
_POINTS = 12
# In posterior SDs. That is five standard errors even if the 4,000 draws are worth only 1,100 independent ones.
_MONTE_CARLO_ERROR = 0.15
_KNOWN_POINT = {
    "location": 0.3,
    "chance": 0.6,
    "wait": 1.7,  # not its mode, because nutpie takes a slope of 0 for a bad start
    "shares": [0.45, 0.55],
    "sorted": [-1.0, 0.5],
    "R": [[1.0, 0.2], [0.2, 1.0]],
}


def _simulated_table() -> pd.DataFrame:
    rng = np.random.RandomState(1)  # NumPy never changes this generator's stream
    return pd.DataFrame(
        {
            "subject": rng.permutation(np.resize(["a", "b", "c", "d", "a"], _ROWS)),
            "dose": np.resize([1, 2, 5], _ROWS),
            "choice": rng.choice(["left", "right"], _ROWS),
            "rating": rng.randint(1, 5, _ROWS),
            **{name: rng.normal(size=_ROWS) for name in ("x", "y")},
            **{name: rng.binomial(6, 0.35, _ROWS) for name in ("count", "left", "right")},
            "gappy": np.where(np.arange(_ROWS) % 4, rng.normal(size=_ROWS), np.nan),
            "rt": 0.3 + rng.lognormal(-0.7, 0.6, _ROWS),
            "share": rng.beta(2, 2, _ROWS),
            "angle": rng.vonmises(0, 1, _ROWS),
            "yes": rng.binomial(1, 0.7, _ROWS),
        }
    )


def _problem(name: str) -> Problem:
    return bind(load_spec(_SPECS / f"{name}.cog"), {"trial": _simulated_table()})


def _known_posterior(backend: Backend, engine: str, optimize: bool = True) -> Executable:
    problem = _problem("known_posterior")
    return Executable(problem, compile_model(problem.model, backend, optimize=optimize), engine)


def _batch(*changes: dict[str, object]) -> dict[str, np.ndarray]:
    return {name: np.array([change.get(name, x) for change in changes], float) for name, x in _KNOWN_POINT.items()}


def _chance_posterior() -> Any:
    yes = _simulated_table().yes.sum()
    return stats.beta(1 + yes, 1 + _ROWS - yes)


def _emits_its_files(backend: Backend, engine: str) -> None:
    for spec in _VERIFIED:
        emitted, again = (compile_model(load_spec(_SPECS / f"{spec}.cog").model, backend).emitted for _ in range(2))
        if lacking := {emitted.main, "prepare.py", "run.py"} - emitted.files.keys():
            raise CheckFailed(f"the emitted files lack {', '.join(sorted(lacking))}.")
        if emitted != again:
            raise CheckFailed(f"{spec}.cog gave different files when it was compiled again.")


def _has_known_density(backend: Backend, engine: str) -> None:
    table, at = _simulated_table(), _KNOWN_POINT
    terms = [
        stats.norm.logpdf(np.r_[at["location"], at["sorted"], table.y - at["location"]]).sum(),
        log(2),  # two ordered values fill half of the plane
        stats.bernoulli.logpmf(table.yes, at["chance"]).sum(),
        stats.gamma.logpdf(at["wait"], 4, scale=1 / 2),
        stats.dirichlet.logpdf(at["shares"], [2, 4]),
        stats.beta.logpdf(np.array(at["R"])[0, 1], 2, 2, loc=-1, scale=2),
    ]
    outside: list[dict[str, object]] = [{"chance": 1.2}, {"wait": -1}, {"sorted": [1, 0]}]
    with np.errstate(all="ignore"):
        inside, *impossible = _known_posterior(backend, engine).log_density(_batch({}, *outside))
    if not abs(inside - sum(terms)) < 1e-9:
        raise CheckFailed(f"the log density is {inside:.12g}, and SciPy's is {sum(terms):.12g}.")
    for change, got in zip(outside, impossible, strict=True):
        if got != -np.inf:
            raise CheckFailed(f"the log density at {change} is {got:.12g}, and should be -inf.")


def _matches_reference(spec: str, backend: Backend, engine: str) -> None:
    # The suite is for the one program that every backend has.
    (verdict,) = verify(_problem(spec), {engine: backend}, engine=engine, points=_POINTS, readable=False).values()
    if not verdict.ok:
        raise CheckFailed(f"the {verdict.check} check failed: {verdict.failure}")


def _samples(backend: Backend, engine: str) -> None:
    executable = _known_posterior(backend, engine)
    if executable.runner.staged_sampler():  # the plain program then still gets the engine's own warm-up
        _check_draws(_known_posterior(backend, engine, optimize=False))
    _check_draws(executable)


def _check_draws(executable: Executable) -> None:
    starts = _batch({}, {})  # every chain of every run has the same start, so only the seed can tell them apart

    def run(seed: int, draws: int) -> Draws:
        options = Sampling(chains=2, draws=draws, warmup=300, dense_metric=True)
        result = sample(executable, options, np.random.default_rng(seed), starts)
        if {np.shape(result.stats.get("diverging", ())), result.values["location"].shape} != {(2, draws)}:
            raise CheckFailed("the parameters and the statistic 'diverging' need a value for each chain and kept draw.")
        return result

    first, again, long = run(1, 20).values, run(1, 20).values, run(2, 2000).values
    if not np.array_equal(first["location"], again["location"]):
        raise CheckFailed("two runs with one seed gave different draws.")
    if len(np.unique([*first["location"], *long["location"][:, :20]], axis=0)) < 4:
        raise CheckFailed("two chains, or two runs with different seeds, gave the same draws.")
    _require_known_moments(long)


def _require_known_moments(got: dict[str, np.ndarray]) -> None:
    table = _simulated_table()
    exact = {
        "location": (got["location"], stats.norm.stats(table.y.sum() / (_ROWS + 1), (_ROWS + 1) ** -0.5)),
        "chance": (got["chance"], _chance_posterior().stats()),
        "wait": (got["wait"], stats.gamma.stats(4, scale=1 / 2)),
        "shares[1]": (got["shares"][..., 0], stats.beta.stats(2, 4)),
        "sorted[2]": (got["sorted"][..., 1], (1 / sqrt(pi), 1 - 1 / pi)),  # the larger of two standard normals
        "R[1,2]": (got["R"][..., 0, 1], stats.beta.stats(2, 2, loc=-1, scale=2)),
    }
    for name, (values, (mean, variance)) in exact.items():
        sd = sqrt(variance)
        if not np.allclose([values.mean(), values.std()], [mean, sd], rtol=0, atol=_MONTE_CARLO_ERROR * sd):
            raise CheckFailed(
                f"the draws of {name} have mean {values.mean():.3f} and sd {values.std():.3f}, "
                f"but its posterior has {mean:.3f} and {sd:.3f}."
            )


def _runs_without_specc(backend: Backend, engine: str) -> None:
    with TemporaryDirectory() as folder:
        export_folder(executable_to_export(_problem("known_posterior"), backend, engine), folder, seed=1)
        for package in ("specc", type(backend).__module__.partition(".")[0]):  # a script's own folder is searched first
            Path(folder, f"{package}.py").write_text(f"raise SystemExit('run.py imports {package}')", "utf-8")
        flags = [] if engine == backend.engines[0] else [f"--{engine}"]
        done = subprocess.run(
            [sys.executable, "run.py", *flags], cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
    row = re.search(r"^\s*chance\s+(\d*\.\d+)", done.stdout, re.MULTILINE)
    exact = _chance_posterior()
    if done.returncode or not row or abs(float(row[1]) - exact.mean()) > _MONTE_CARLO_ERROR * exact.std() + 0.005:
        raise CheckFailed(
            f"the exported run.py must print a line with 'chance' and then its mean, {exact.mean():.2f}.\n"
            f"{done.stdout}{done.stderr}"
        )


_CHECKS: dict[str, Callable[[Backend, str], None]] = {
    "emit": _emits_its_files,
    "log_density": _has_known_density,
    **{spec: partial(_matches_reference, spec) for spec in _VERIFIED},
    "sample": _samples,
    "export": _runs_without_specc,
}
CASES = tuple(_CHECKS)


def check_backend(backend: str, case: str, engine: str | None = None) -> None:
    """Run one case on an installed backend. Raises `AssertionError`, saying what is wrong, if the backend fails it."""
    if case not in CASES:
        raise SpeccError(f"no case is called '{case}'. The cases are: {', '.join(CASES)}.")
    found = find_backend(backend)
    engine = choose_engine(found, engine)
    try:
        _CHECKS[case](found, engine)
    except CheckFailed as failure:
        raise AssertionError(f"{backend} ({engine}) fails '{case}': {failure}") from None
