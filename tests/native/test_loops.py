"""Each way of laying out a model: that it is taken, and that density and gradient are then the reference's."""

import re

import numpy as np
import pytest

from specc.compiler import compile_model
from specc.errors import BeyondEngine
from specc.inference import find_starts, plan_for
from specc_native import NativeBackend
from support.compiled import assert_same_model, problem_of
from support.native import Narrow, on_native, stages_of

HEAD = """dim arm = 3
dim slot = 4
dim wide = 12
table row from "d.csv" {
  who: factor, item: factor, x: real, y: real, rt: real, flag: bool, some: real?, pick: factor of arm
  kind: factor of wide, rating: ordered(1, 2, 3, 4), other[slot]: real? = "other{slot}", z[wide]: real = "z{wide}"
}
"""
LEARNER = """rate[who] ~ Beta(2, 2)
gain[who] ~ Normal(0, 1)
recur row by who { Q[arm] starts gain[who] then Q + (arm == pick) * rate[who] * (x - Q[pick]) }
"""
CHOICE = "observe pick ~ Categorical(softmax(gain[who] * Q, arm))"
JOINED = "gradient of recurrence of Q, with"

# A spec, what its gradient's listing must show, and its rows.
CASES = {
    "cells in lanes": (
        "a[who] ~ Normal(0, 1)\nb ~ Normal(0, 1)\nobserve flag ~ Bernoulli(logistic(exp(a[who]) * x + b))",
        r"for each block:\n +v\d+ = \w+\[at\d\]\n",
        700,
    ),
    "crossed look-ups": (
        "a[who] ~ Normal(0, 1)\nb[item] ~ Normal(0, 1)\nobserve y ~ StudentT(4, a[who] + b[item] * x, 1)",
        r"for each step:\n(.*\n)*? {6}d_[ab]\[at\d\] \+=",
        700,
    ),
    "missing slots": (
        "k[who] ~ LogNormal(0, 1)\nw = if missing(other) then 0 else 0.1\n"
        "observe y ~ Mixture(w: Normal(if missing(other) then 0 else other, k[who]), "
        "0.1: Normal(0, 1), 0.9 - sum(w, slot): Cauchy(0, 1), over=slot)",
        r"\(kind 5\)",
        700,
    ),
    "end categories": (
        "dim gap = 3\ncut[gap] ~ Normal(0, 2) ordered\nb ~ Normal(0, 1)\n"
        "observe rating ~ OrderedProbit(b * x, cut, over=gap)",
        r"\(kind 2\)",
        700,
    ),
    "a branch that no row of a subject takes": (
        "a[who] ~ Normal(0, 1)\nobserve y ~ Normal(if a[who] * rt > 0 then log(a[who]) * x else 1, 1)",
        r"!= 0",
        300,
    ),
    "learners with their choices": (LEARNER + CHOICE, JOINED, 500),
    "learners with some choices left out": (LEARNER + CHOICE + " where not missing(some)", JOINED, 500),
    "states read by two statements": (
        LEARNER + CHOICE + "\nobserve some ~ Normal(Q[pick], 1)",
        JOINED + ".*, with",
        500,
    ),
    "states read from an earlier row": (
        LEARNER + CHOICE + "\nobserve y ~ Normal(Q[1] - lag(Q[2], row, 1), 1) where index(row) > 1",
        r"= d_Q_by_step\[",
        500,
    ),
    "states read through their own mean": (
        LEARNER + "observe y ~ Normal(Q[1] - mean(Q[2], row), 1)",
        "gradient of recurrence of Q:",
        500,
    ),
    "one recurrence after another": (
        LEARNER + "recur row by item { m starts 0 then 0.8 * m + Q[pick] }\nobserve y ~ Normal(m + Q[1], 1)",
        "gradient of recurrence of m",
        500,
    ),
    "a last update that has no value": (
        "a ~ HalfNormal(1)\nn = index(row) - size(row)\n"
        "recur row { s starts 1 then 0.5 * s + sqrt(a * (-n - 0.5)) / 9 }\nobserve y ~ Normal(s, 1)",
        "1 lanes",
        40,
    ),
    "a long state whose cells are apart": (
        "a[wide] ~ Beta(2, 2)\nrecur row { s[wide] starts 0 then a * s + z }\nobserve y ~ Normal(s[kind], 3)",
        "recurrence of s: 3 blocks, 180 steps, 4 lanes",
        60,
    ),
    "a long state whose cells mix": (
        "a ~ Beta(2, 2)\nrecur row by who { s[wide] starts a then a * softmax(s + z, wide) + cumsum(s, wide) / 20 }\n"
        "observe y ~ Normal(s[kind], 3)",
        "recurrence of s",
        60,
    ),
    "long sums and extremes": (
        "a[who] ~ Normal(0, 1)\nb ~ Normal(0, 1)\nv = a[who] * x + b\n"
        "ends = max(v, row) + min(a, who) + logsumexp(v, row) / 9\n"
        "observe y ~ Normal(ends + sd(v, row) + sum(v, row, group=item)[item] / 9, 2)",
        "max= ",
        300,
    ),
    "a maximum with ties": (
        "b ~ Normal(0, 1)\nobserve y ~ Normal(max(b * flag + b, row), 2)",
        "max= ",
        50,
    ),
    "a matrix times a vector": (
        "b[wide] ~ Normal(0, 1)\nobserve flag ~ Bernoulli(logistic(sum(z * b, wide)))",
        r"after all blocks:(.*\n)*?.*d_b\[at12\]",
        300,
    ),
    "a long sum for each row": (
        "b[who, wide] ~ Normal(0, 1)\nobserve flag ~ Bernoulli(logistic(sum(z * b[who], wide)))",
        "sum_over_wide",
        300,
    ),
    "a quadrature": (
        "shape[who] ~ LogNormal(0, 1)\nobserve rt ~ Gamma(shape[who], exp(x / 9)) in [0.1, inf]",
        "logsumexp_over_node",
        60,
    ),
    "a long cumulative sum": (
        "step[who, wide] ~ Normal(0, 1)\nobserve y ~ Normal(cumsum(step, wide)[who, kind], 1)",
        "gradient of cumsum of length 12",
        60,
    ),
    "a large Cholesky factor": (
        "s ~ LogNormal(0, 0.3)\nK = exp(-((x - x[row']) / s) ^ 2) + s * (row == row')\nobserve y ~ MvNormal(0, cov=K)",
        "gradient of cholesky of length 21",
        21,
    ),
    "many solves with one factor": (
        "R[wide, wide'] ~ LKJ(30)\nm ~ Normal(0, 1)\nobserve z ~ MvNormal(m * x, scale=1, corr=R)",
        "gradient of solve_lower of length 12, 20 times",
        20,
    ),
    "a softmax within groups": (
        "b ~ Normal(0, 1)\nv = b * x\n"
        "observe y ~ Normal(v - logsumexp(v, row, group=who)[who] + min(v, row, group=item)[item], 1)",
        r"logsumexp_over_row: \d blocks",
        300,
    ),
    "dimensions of one label": (
        "dim one = 1\nw[one] ~ Dirichlet(2)\nR[one, one'] ~ LKJ(2)\na ~ Normal(0, 1)\n"
        "observe y ~ Normal(a * sum(w * sum(R, one'), one), 1)",
        "y_likelihood",
        20,
    ),
    "no rows at all": (
        "a ~ Normal(0, 1)\nobserve y ~ Normal(exp(a) * x, 1) where x > 99\nobserve rt ~ Normal(a, 1)",
        "rt_likelihood",
        30,
    ),
}


def simulated(rows, seed=0):
    rng = np.random.default_rng(seed)
    slots = rng.integers(0, 5, rows)
    return {
        "who": np.r_[:11, (11 * rng.uniform(size=rows - 11) ** 1.5).astype(int)],
        "item": rng.integers(0, 9, rows),
        **{name: rng.normal(size=rows) for name in ("x", "y", *(f"z{at}" for at in range(1, 13)))},
        "rt": 0.2 + rng.lognormal(size=rows),
        "flag": rng.integers(0, 2, rows),
        "some": np.where(rng.uniform(size=rows) < 0.2, np.nan, rng.normal(size=rows)),
        "pick": rng.integers(1, 4, rows),
        "kind": rng.integers(1, 13, rows),
        "rating": rng.integers(1, 5, rows),
        **{f"other{at + 1}": np.where(at < slots, rng.normal(size=rows), np.nan) for at in range(4)},
    }


def case(name, rows=None, seed=0):
    spec, _, usual = CASES[name]
    return problem_of(HEAD + spec, row=simulated(rows or usual, seed))


@pytest.mark.parametrize("name", CASES)
def test_a_layout_is_taken_and_right(name):
    problem = case(name)
    assert re.search(CASES[name][1], stages_of(problem)["gradient"])
    assert_same_model(on_native(problem).compiled, problem)


@pytest.mark.slow
@pytest.mark.parametrize("name", list(CASES)[::2])
def test_two_lanes_without_fused_products(name):
    problem = case(name)
    assert_same_model(compile_model(problem.model, Narrow(), plan=plan_for(problem)), problem)


@pytest.mark.parametrize(
    "mean",
    [
        "(s * rt * (1 + flag) - s * rt) ^ 1.5",
        "sign(rt / s - rt * (1 - flag) / s)",
        "if s * rt / s == rt then 1 else 0",
        "sqrt(s * rt * flag * x * x)",
    ],
)
def test_terms_that_cancel_in_numpy_cancel_here(mean):
    problem = problem_of(HEAD + f"s ~ LogNormal(0, 0.5)\nobserve y ~ Normal({mean}, 1)", row=simulated(500))
    executable, points = on_native(problem), {"s": np.exp(np.linspace(-1, 1, 9))}
    probe = executable.runner.probe(executable.positions(points))
    points = executable.public(probe.values)
    got = executable.without_adjustment(probe.log_density, points)
    assert got == pytest.approx(problem.reference.log_density(points), rel=1e-12)
    assert np.isfinite(probe.gradient).all()


def test_a_sum_of_logs_takes_no_log_in_its_loop():
    steps = stages_of(case("cells in lanes"))["gradient"].split("flag_likelihood")[1].split("after its steps")[0]
    assert "for each step" in steps
    assert not re.search("log|softplus", steps)


def test_the_code_is_the_same_for_ten_times_the_rows():
    shorter, longer = (stages_of(case("learners with their choices", rows))["llvm"] for rows in (2500, 25_000))
    assert len(longer) < 1.2 * len(shorter)


def test_other_numbers_need_no_new_machine_code():
    table = simulated(700)
    one, other = (problem_of(HEAD + CASES["crossed look-ups"][0], row=table | {"y": table["y"] + by}) for by in (0, 1))
    assert stages_of(one)["llvm"] == stages_of(other)["llvm"]


@pytest.mark.parametrize("name", ["crossed look-ups", "learners with their choices"])
def test_large_data_is_split_and_any_number_of_threads_gives_the_same_draws(name):
    problem = case(name, 40_000)
    executable = on_native(problem)
    runner, starts = executable.runner, find_starts(problem.reference, 1, np.random.default_rng(1))
    assert runner.kernel.extents.parts > 1
    assert executable.log_density(starts) == pytest.approx(problem.reference.log_density(starts), rel=1e-11)

    (position,) = runner.positions(executable.sampled(starts))
    step = 1e-6 * np.random.default_rng(2).normal(size=len(position))
    ahead, behind = (runner.density_and_gradient(position + side * step)[0] for side in (1, -1))
    assert (ahead - behind) / 2 == pytest.approx(runner.density_and_gradient(position)[1] @ step, rel=1e-6)

    def draws(cores):
        settings = {"warmup": 0, "draws": 8, "seed": 3, "max_depth": 4, "cores": cores}
        return runner.chains.run([position], np.ones(len(position)), False, 1e-3, **settings).positions

    alone = draws(1)
    assert not np.array_equal(alone[0, 0], alone[0, -1])
    assert np.array_equal(alone, draws(2))
    assert np.array_equal(alone, draws(5))


def test_a_huge_state_is_refused_with_the_cure():
    spec = """dim cell = 400
    table row from "d.csv" { y: real }
    a ~ Beta(2, 2)
    recur row { s[cell] starts a then sum(s[cell'] * sin(a * index(cell) * index(cell')), cell') / 400 }
    observe y ~ Normal(s[1], 1)"""
    with pytest.raises(BeyondEngine, match="--backend stan"):
        _ = on_native(problem_of(spec, row={"y": [0.1, 0.2, 0.3]})).runner


def test_the_plain_program_is_right_too():
    problem = case("learners with their choices", 60)
    assert_same_model(compile_model(problem.model, NativeBackend(), optimize=False), problem)
