"""The diffusion model with variability across trials in the backends, against the reference and against Stan's own."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from specc.errors import CheckFailed
from specc.inference import Executable, sample
from specc.inference.agreement import enormous_drifts
from specc.plugins import Sampling
from specc.reference.families.wiener import FULL_WIENER
from specc.verify import verify_installed
from specc.verify.fewer_rows import with_fewer_rows
from support.compiled import assert_same_model, compiled_for, problem_of
from support.diffusion import NAMES, USUAL, averaged_density, sampled_arguments
from support.native import stages_of

slow = pytest.mark.slow
TABLE = 'table trial from "d.csv" { rt: real?, upper: bool? }\n'
FREE = TABLE + "".join(f"{name} ~ Flat()\n" for name in NAMES)
FULL = "Wiener(v, a, z, t, drift_sd=sv, bias_range=sz, ndt_range=st)"
TRIALS = {"rt": [0.33, 0.5, 0.9, 2.4], "upper": [1, 0, 1, 0]}


def one_trial(backend, distribution, rt=6.0, upper=1):
    problem = problem_of(f"{FREE}observe rt, upper ~ {distribution}", trial={"rt": [rt], "upper": [upper]})
    return Executable(problem, compiled_for(problem, backend))


@pytest.mark.parametrize(
    ("backend", "distribution", "rt", "count"),
    [
        pytest.param("stan", FULL, 6, 200, id="stan"),
        pytest.param("native", FULL, 6, 1000, id="native", marks=slow),
        pytest.param("stan", "Wiener(v, a, z, t, sv, sz)", 6, 200, id="one ndt", marks=slow),
        pytest.param("stan", f"{FULL} deadline 6", None, 30, id="beyond", marks=slow),
        pytest.param("stan", f"{FULL} censored [6, inf]", 6, 30, id="within", marks=slow),
        pytest.param("stan", "Wiener(v, a, z, t, sv) silent 0 deadline 6", None, 200, id="silent", marks=slow),
    ],
)
def test_one_trial_agrees_with_the_reference_wherever_a_sampler_goes(backend, distribution, rt, count):
    executable, points = one_trial(backend, distribution, rt, rt and 1), sampled_arguments(count)
    expected = executable.problem.reference.log_density(points)
    probe = executable.runner.probe(executable.runner.unconstrain(points))
    np.testing.assert_allclose(probe.log_density, expected, atol=1e-6, rtol=1e-10)
    assert np.isfinite(probe.gradient).all()


@slow
@pytest.mark.parametrize("backend", ["stan", "numpyro", "pymc"])
def test_each_kind_of_variability(backend):
    """A `const` of 0 keeps its integral, which must then change nothing."""
    kinds = [(0.7, 0, 0), (0, 0.2, 0), (0, 0, 0.15), ("none", "none", "none")]
    kinds = kinds if backend == "stan" else [(0.7, 0.2, 0.15)]
    for sv, sz, st in kinds:
        spec = f"{TABLE}const none = 0\nv ~ Flat()\nobserve rt, upper ~ Wiener(v, 1.6, 0.45, 0.25, {sv}, {sz}, {st})"
        problem, spreads = problem_of(spec, trial=TRIALS), [0 if x == "none" else x for x in (sv, sz, st)]
        expected = sum(
            np.log(averaged_density(*row, *USUAL[:4], *spreads)) for row in zip(*TRIALS.values(), strict=True)
        )
        got = Executable(problem, compiled_for(problem, backend)).log_density({"v": np.array([0.8])})
        assert got[0] == pytest.approx(expected, abs=1e-7)


@slow
def test_rows_that_choose_their_own_rules_give_the_whole_density():
    """The native backend skips the rules that a row does not want. The ranges vary here, so that each is wanted."""
    with np.errstate(all="ignore"):
        rt, upper = FULL_WIENER.draw(np.random.default_rng(0), (150,), *map(np.asarray, USUAL))
    spec = """
        table trial from "d.csv" { rt: real, upper: bool, share: real }
        v ~ Normal(1, 1)
        a ~ LogNormal(0.4, 0.3)
        sz ~ Beta(3, 2) in [0, 0.8]
        st ~ Gamma(4, 10)
        observe rt, upper ~ Wiener(v, a, 0.45, 0.2, drift_sd=0.5, bias_range=sz * share, ndt_range=st * share)"""
    problem = problem_of(spec, trial={"rt": rt, "upper": upper, "share": np.linspace(0, 1, 150)})
    assert_same_model(compiled_for(problem, "native"), problem)


@slow
def test_the_native_backend_takes_a_scaled_tail_as_a_whole():
    loops = stages_of(one_trial("stan", "Wiener(v, a, z, t, ndt_range=st)").problem)["loops"]
    assert "scaled_tail" in loops and "log_Phi" not in loops


@slow
def test_verify_says_where_it_allows_for_an_integral():
    def verified(variability):
        spec = f"{TABLE}x ~ Beta(2, 4)\nobserve rt, upper ~ Wiener(1, 1.6, 0.45, 0.25, {variability}=x)"
        return verify_installed(problem_of(spec, trial=TRIALS), ["stan"], None, False, True, 1)

    closed, integrated = verified("drift_sd"), verified("ndt_range")
    assert (closed["ok"], closed["tolerance"], closed["notes"]) == (True, 1e-8, [])
    assert (integrated["ok"], integrated["tolerance"]) == (True, 1e-6) and "1e-6" in integrated["notes"][0]


@pytest.mark.cmdstan
def test_the_edges_agree_with_stans_own_density():
    """A time just after the earliest non-decision time, around the latest, and starts that nearly reach a boundary."""
    changes = [{"t": 1 - gap} for gap in (0.01, 0.1, 0.1499, 0.15, 0.1501, 0.2)]
    changes += [{"t": 0.9, "sz": 0.85}, {"t": 0.9, "sv": 4, "v": -3}, {"st": 0.75, "a": 0.6}, {"sz": 1e-3, "st": 1e-3}]
    points = np.array([list((dict(zip(NAMES, USUAL, strict=True)) | change).values()) for change in changes])
    stans_own = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "full_diffusion.py"))["stans_own"]
    for upper in (0, 1):
        runner = one_trial("stan", FULL, 1, upper).runner
        ours = runner.probe(points)
        theirs = stans_own(np.ones(1), np.array([upper]), points.tolist(), 1e-9)[1]
        np.testing.assert_allclose(ours.log_density, theirs[:, 0], atol=1e-6)
        np.testing.assert_allclose(ours.gradient, theirs[:, 1:], rtol=1e-4, atol=1e-4)


def test_an_integral_is_verified_on_rows_that_stand_for_the_others():
    rng = np.random.default_rng(1)
    rows = {"subject": np.arange(400) % 8, "rt": rng.uniform(0.4, 2.2, 400), "upper": rng.random(400) < 0.5}
    spec = (
        'table trial from "t.csv" { subject: factor, rt: real, upper: bool }\n'
        "t[subject] ~ Uniform(0, min(rt, trial, group=subject))\n"
        "observe rt, upper ~ Wiener(1, 1.6, 0.45, t[subject], ndt_range=0.1) deadline 2"
    )
    fewer, (note,) = with_fewer_rows(problem_of(spec, trial=rows))
    kept = fewer.dataset.columns["rt"]
    assert f"{len(kept)} of the 400 rows" in note and len(kept) <= 40 and (kept >= 2).sum() == 2
    assert {rows["rt"][rows["subject"] == each].min() for each in range(8)} <= set(kept)
    assert rows["rt"][rows["rt"] < 2].max() in kept
    assert with_fewer_rows(problem_of(spec.replace(", ndt_range=0.1", ""), trial=rows))[1] == []


def test_only_points_with_enormous_drifts_are_set_aside():
    executable = one_trial("stan", FULL, 1, 0)
    values = [-3, 0.2, -240], [4.13] * 3, [0.96] * 3, [0.14] * 3, [2, 31, 0], [0.075] * 3, [49] * 3
    points = dict(zip(NAMES, map(np.array, values), strict=True))
    judged = ~enormous_drifts(executable.problem, points)
    assert judged.tolist() == [True, False, False]
    assert np.abs(executable.log_density(points) - executable.problem.reference.log_density(points))[0] < 1e-6


def test_a_fit_that_is_off_under_an_enormous_drift_gives_no_result():
    spec = f"{TABLE}v ~ Normal(-480, 5)\nobserve rt, upper ~ Wiener(v, 4.3, 0.997, 0.015, 0, 0.00595, 2)"
    problem = problem_of(spec, trial={"rt": [1.0], "upper": [0]})
    executable = Executable(problem, compiled_for(problem, "stan"))
    with pytest.raises(CheckFailed, match=r"did not sample this model.*boundary stays below 50") as refusal:
        sample(executable, Sampling(chains=1, warmup=20, draws=20), np.random.default_rng(0))
    assert "verify" not in str(refusal.value)
