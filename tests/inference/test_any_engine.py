"""The warm-up and the pilot belong to no engine."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from specc.inference import Executable, tuned_executable
from specc.inference.sampling import run_sampler
from specc.plugins import Draws, Sampling, find_backend
from specc_stan import StanBackend
from support.compiled import compiled_for, fired, problem_of

COVARIANCE = np.array([[1, 9.9], [9.9, 100]])
HIERARCHY = """\
table t from "t.csv" { g: factor, y: real }
tau ~ HalfNormal(2)
u[g] ~ Normal(0, tau)
observe y ~ Normal(u[g], 30)
"""
# So many rows that their number alone speaks for centred coordinates, and so noisy that a pilot does not.
ROWS = {"g": np.arange(300) % 10, "y": np.random.default_rng(0).normal(0, 30, 300)}


class ExactSampler:
    """A runner for one Normal posterior, which it draws from directly. It keeps what the warm-up asks of it."""

    def __init__(self):
        self.sizes, self.rng, self.iterations = {}, np.random.default_rng(1), 0

    def staged_sampler(self):
        return self

    def positions(self, starts):
        return np.column_stack([starts["a"], starts["b"]])

    def density_and_gradient(self, position):
        gradient = -np.linalg.solve(COVARIANCE, position)
        return position @ gradient / 2, gradient

    def adapt(self, state, options, wanted):
        self.iterations += options.warmup
        return self.rng.multivariate_normal([0, 0], COVARIANCE, (options.chains, len(wanted))), 0.3

    def finish(self, state, options):
        self.iterations += options.warmup
        self.state = state
        return Draws({})


def test_the_staged_warm_up_finds_the_metric_for_any_engine_that_offers_its_steps():
    problem, engine = problem_of("a ~ Flat()\nb ~ Flat()"), ExactSampler()
    executable = Executable(problem, compiled_for(problem), runner=engine)
    run_sampler(executable, Sampling(warmup=400, dense_metric=True), np.random.default_rng(0))
    assert (engine.iterations, engine.state.dense, engine.state.step_size) == (400, True, 0.3)
    assert engine.state.inverse_metric == pytest.approx(COVARIANCE, rel=0.01)


@pytest.mark.parametrize("quick", [True, False])
def test_the_pilot_runs_on_the_engine_of_the_fit_if_that_is_quick(quick):
    loaded = []

    class Other(StanBackend):
        engines = ("other",)

        def starts_quickly(self, engine):
            return quick

        def load(self, program, emitted, inputs, engine):
            loaded.append(engine)
            return find_backend("stan").load(program, emitted, inputs, "stanli")

    executable = tuned_executable(problem_of(HIERARCHY, t=ROWS), Other())
    assert fired(executable.compiled, "non-centre") == [True]
    assert loaded == (["other"] if quick else [])


@pytest.mark.parametrize(
    "choice",
    [
        pytest.param(["--backend", "numpyro"], marks=pytest.mark.slow),
        pytest.param(["--engine", "cmdstan"], marks=pytest.mark.cmdstan),
    ],
)
def test_a_fit_and_its_pilot_work_without_stanli(choice, tmp_path):
    (tmp_path / "m.cog").write_text(HIERARCHY)
    pd.DataFrame(ROWS).to_csv(tmp_path / "t.csv", index=False)

    def run(*arguments):
        script = "import sys; sys.modules['stanli'] = None; from specc.cli import main; main()"
        return subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True)

    assert "cannot be loaded" in run("fit", "m.cog").stderr
    done = run("fit", "m.cog", "--seed", "1", "--json", "-o", "fit.nc", *choice)
    assert done.returncode == 0, done.stderr
    tau, means = np.linspace(0, 12, 2000), pd.DataFrame(ROWS).groupby("g").y.mean().to_numpy()
    weights = stats.norm.pdf(tau, 0, 2) * stats.norm.pdf(means[:, None], 0, np.sqrt(tau**2 + 30**2 / 30)).prod(0)
    assert json.loads(done.stdout)["parameters"]["tau"]["mean"] == pytest.approx(
        np.average(tau, weights=weights), abs=0.1
    )
    assert b"in a pilot run" in (tmp_path / "fit.nc").read_bytes()
