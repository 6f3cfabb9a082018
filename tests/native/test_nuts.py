"""The native sampler on densities whose answers are known, and how its chains start, report, fail and stop."""

import ast
import ctypes
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from specc_native.machine.jit import compiled
from specc_native.nuts import chains as chains_file
from specc_native.nuts.chains import CHAIN, ChainError
from specc_native.nuts.program import sampler_text
from specc_native.nuts.random_numbers import fill_with_normals, uniform
from specc_native.nuts.records import SamplerModule, Struct
from specc_stan.statistics import STATISTICS
from support.hand_targets import chain_covariance, correlated_normal, flat, half_normal, independent_normal, spike

COVARIANCE = chain_covariance(11, 0.8)  # an odd size, so that there is padding, and more than one block


def short_run(target=None, starts=None, **changes):
    target = target or independent_normal(np.ones(3))
    starts = np.ones((3, target.size)) if starts is None else starts
    arguments = {"inverse_metric": np.ones_like(starts), "dense": False, "step_size": 0.5}
    return target.chains().run(starts, **(arguments | {"warmup": 20, "draws": 30, "seed": 1} | changes))


def z_score(values, truth):
    """Of a mean over [chain, draw, ...], with its error from the means of 40 long batches."""
    means = values.reshape(40, -1, *values.shape[2:]).mean(axis=1)
    return (means.mean(axis=0) - truth) / stats.sem(means)


# Random numbers


def generated(state, count, write):
    module = SamplerModule(4)
    with module.function("fill", None, ["pointer", "pointer"], public=True) as code:
        write(code, Struct(code, CHAIN, code.arguments[0]), code.arguments[1])
    chain, numbers = np.zeros((), CHAIN), np.full(count + 1, np.nan)
    chain["size"] = count
    for at, word in enumerate(state):
        chain[f"random{at}"] = word
    fill = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(compiled(module.text()).address("fill"))
    fill(chain.ctypes.data, numbers.ctypes.data)
    return numbers


def fill_with_uniforms(code, chain, vector):
    with code.loop(0, chain.size) as at:
        code.store(vector, at, uniform(code, chain))


SOME_STATE = np.random.default_rng(0).integers(-(2**63), 2**63, 4)


def test_the_generator_is_xoshiro256_plus_plus():
    # The reference implementation's first words from this state.
    published = [41943041, 58720359, 3588806011781223, 3591011842654386, 9228616714210784205, 9973669472204895162]
    published += [14011001112246962877, 12406186145184390807, 15849039046786891736, 10450023813501588000]
    assert list(generated([1, 2, 3, 4], 10, fill_with_uniforms)[:-1]) == [(word >> 11) / 2**53 for word in published]


@pytest.mark.parametrize(("write", "law"), [(fill_with_uniforms, stats.uniform), (fill_with_normals, stats.norm)])
def test_random_numbers_have_their_distribution_and_are_independent(write, law):
    shares = law.cdf(generated(SOME_STATE, 400_000, write)[:-1])
    assert stats.kstest(shares, "uniform").pvalue > 0.001
    for first in (0, 1):  # within a pair of Normal numbers, and across two
        pairs = shares[first : first + 399_998].reshape(-1, 2)
        assert stats.chisquare(np.histogram2d(*pairs.T, 20, [(0, 1), (0, 1)])[0].ravel()).pvalue > 0.001
    in_far_tails = np.count_nonzero(np.minimum(shares, 1 - shares) < 1e-4)
    assert stats.binomtest(in_far_tails, len(shares), 2e-4).pvalue > 0.001


def test_an_odd_number_of_normals_leaves_the_padding_zero():
    numbers = generated(SOME_STATE, 5, fill_with_normals)
    assert numbers[:5].all() and numbers[5] == 0


# Draws


@pytest.mark.parametrize("lanes", [2, 4, 8])
@pytest.mark.parametrize("dense", [False, True])
def test_a_correlated_normal_has_its_moments(dense, lanes):
    run = correlated_normal(COVARIANCE).chains(lanes).sample(np.ones((4, 11)), dense, warmup=500, draws=4000, seed=1)
    assert run.positions.shape == (4, 4000, 11)
    assert np.abs(z_score(run.positions, 0)).max() < 4.5
    assert np.abs(z_score(run.positions[..., None] * run.positions[..., None, :], COVARIANCE)).max() < 4.5
    assert not run.stats["diverging"].any()
    assert (run.stats["n_steps"].mean() < 8) == dense


def test_the_warm_up_finds_scales_that_lie_far_apart():
    scales = np.geomspace(0.01, 100, 300)
    run = independent_normal(scales).chains().sample(np.tile(scales, (2, 1)), False, warmup=500, draws=1000, seed=2)
    assert np.abs(z_score(np.square(run.positions / scales).mean(axis=2), 1)) < 4
    assert run.stats["tree_depth"].max() <= 5


def test_the_true_covariance_as_a_dense_metric_is_a_change_of_coordinates():
    factor, starts = np.linalg.cholesky(COVARIANCE), np.ones((2, 11))
    plain = short_run(independent_normal(np.ones(11)), starts, warmup=0)
    dense = short_run(correlated_normal(COVARIANCE), starts @ factor.T, inverse_metric=COVARIANCE, dense=True, warmup=0)
    np.testing.assert_allclose(dense.positions, plain.positions @ factor.T, atol=1e-10)


def test_each_chain_has_its_own_diagonal_metric():
    run = short_run(inverse_metric=np.ones((3, 3)) * [[1e-4], [1], [1e4]], warmup=200)
    np.testing.assert_allclose(run.step_size * [1e-2, 1, 1e2], 0.9, rtol=0.4)


@pytest.mark.parametrize("outside", [(-np.inf, 0), (np.inf, 0), (np.nan, 0), (0, np.nan), (0, np.inf)])
def test_a_point_where_anything_is_not_finite_is_rejected(outside):
    run = short_run(half_normal(*outside), np.ones((4, 1)), step_size=0.3, warmup=0, draws=5000)
    assert run.positions.min() > 0
    assert abs(z_score(run.positions[..., 0], stats.halfnorm.mean())) < 4
    assert run.stats["diverging"].any() and np.isfinite(run.stats["acceptance_rate"]).all()


def test_the_statistics_are_stans_and_describe_the_draws():
    run = short_run(draws=2000)
    assert {name: each.dtype for name, each in run.stats.items()} == {name: t for name, (_, t) in STATISTICS.items()}
    assert run.positions.shape == (3, 2020, 3)
    np.testing.assert_allclose(run.stats["lp"], -0.5 * np.square(run.positions[:, 20:]).sum(axis=2))
    assert stats.kstest(2 * (run.stats["energy"] + run.stats["lp"])[:, ::5].ravel(), stats.chi2(3).cdf).pvalue > 0.001
    assert (run.stats["step_size"] == run.step_size[:, None]).all()
    depth, steps = run.stats["tree_depth"], run.stats["n_steps"]
    assert ((2**depth - 1 <= steps) & (steps < 2 ** (depth + 1))).all()


@pytest.mark.parametrize("depth", [1, 2, 11])
def test_a_trajectory_that_never_turns_ends_at_the_greatest_depth(depth):
    run = short_run(flat(2), warmup=0, max_depth=depth)
    assert (run.stats["tree_depth"] == depth).all() and (run.stats["n_steps"] == 2**depth - 1).all()
    assert (run.step_size == 0.5).all()


@pytest.mark.parametrize("target_accept", [0.6, 0.95])
def test_a_long_warm_up_comes_near_the_target_acceptance(target_accept):
    run = short_run(independent_normal(np.ones(50)), warmup=3000, draws=1000, target_accept=target_accept)
    assert run.stats["acceptance_rate"].mean() == pytest.approx(target_accept, abs=0.03)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("warmup", [0, 1, 19, 20, 149, 150, 200])
def test_a_warm_up_may_have_any_length(warmup, dense):
    reports = []
    chains = independent_normal(np.full(3, 1e-3)).chains()
    run = chains.sample(np.zeros((1, 3)), dense, warmup=warmup, draws=50, seed=1, progress=lambda *a: reports.append(a))
    assert run.positions.shape == (1, 50, 3) and reports[-1] == (0, warmup + 50)
    assert np.abs(run.positions).max() < 5e-3
    if warmup != 1:  # after a single iteration, dual averaging is still trying a long step
        assert run.stats["acceptance_rate"].mean() > 0.3


@pytest.mark.parametrize("dense", [False, True])
def test_a_model_without_parameters_stands_still(dense):
    run = flat(0).chains().sample(np.empty((2, 0)), dense, warmup=200, draws=10, seed=1)
    assert run.positions.shape == (2, 10, 0) and not run.stats["diverging"].any()


# Seeds, threads and progress


@pytest.mark.parametrize(("cores", "threads"), [(2, 1), (3, 1), (7, 2)])
def test_a_seed_gives_the_same_draws_on_any_number_of_cores(cores, threads):
    target = independent_normal(np.ones(3))
    alone, together = short_run(draws=2000), short_run(target, draws=2000, cores=cores)
    np.testing.assert_equal(alone._asdict(), together._asdict())
    assert target.threads_given == [threads] * 3


def test_each_seed_stage_and_chain_has_its_own_random_numbers():
    runs = [short_run(seed=seed, done=done) for seed in (0, 1) for done in (0, 1)]
    assert len({chain[-1, 0] for run in runs for chain in run.positions}) == 12


def test_progress_is_reported_in_the_calling_thread_while_chains_run(monkeypatch):
    monkeypatch.setattr(chains_file, "_SECONDS_BETWEEN_REPORTS", 0.001)
    target, reports = flat(1, busy_work=100_000), []

    def progress(chain, iterations):
        reports.append((chain, iterations))
        assert threading.current_thread() is threading.main_thread()
        assert len(target.open_contexts) <= 2

    short_run(target, warmup=0, draws=500, done=100, max_depth=1, cores=2, progress=progress)
    for chain in range(3):
        own = [iterations for number, iterations in reports if number == chain]
        assert own == sorted(set(own)) and 100 < own[0] < own[-1] == 600


def endless_run(target, **changes):
    """The first trajectory alone would take years."""
    return short_run(target, warmup=0, max_depth=1000, cores=2, **changes)


def chain_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("chain")]


def test_ctrl_c_stops_all_chains_within_a_trajectory():
    target = flat(2)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
            endless_run(target)
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(target.threads_given) <= 2  # the third chain never began
    assert not target.open_contexts and not chain_threads()


# Refusals


@pytest.mark.parametrize("outside", [(-np.inf, 0), (np.inf, 0), (np.nan, 0), (0, np.nan)])
def test_a_bad_start_is_refused_and_stops_the_other_chains(outside):
    with pytest.raises(ChainError, match="chain 2 starts where the log density or its gradient is not finite"):
        endless_run(half_normal(*outside), starts=np.array([[1.0], [-1.0]]), step_size=1e-20)
    assert not chain_threads()


def test_a_start_that_is_no_number_is_refused_even_if_the_density_ignores_it():
    with pytest.raises(ChainError, match="chain 1 starts"):
        short_run(flat(2), np.array([[0, np.nan]]), warmup=0)


def test_a_search_for_a_step_size_that_runs_away_is_refused():
    with pytest.raises(ChainError, match="improper"):
        short_run(flat(2))
    with pytest.raises(ChainError, match="accepts no step"):
        short_run(spike(20), np.zeros((1, 20)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"starts": np.ones((2, 4))}, "a row of 3 coordinates"),
        ({"inverse_metric": np.zeros((3, 3))}, "positive definite"),
        ({"inverse_metric": np.full((3, 3), np.nan)}, "positive definite"),
        ({"inverse_metric": -np.eye(3), "dense": True}, "positive definite"),
        ({"step_size": 0.0}, "step size"),
        ({"max_depth": 0}, "at least 1"),
        ({"warmup": -1}, "at least 0"),
    ],
)
def test_arguments_that_the_machine_code_cannot_take_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        short_run(**changes)


# What an exported folder relies on


def test_the_chains_file_imports_only_numpy_and_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(chains_file.__file__).read_text("utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {module.partition(".")[0] for module in modules} - sys.stdlib_module_names == {"numpy"}


def test_the_sampler_calls_no_library():
    declared = [line for line in sampler_text(8).splitlines() if line.startswith("declare")]
    assert declared and all("@llvm." in line for line in declared)
