"""At one step size and metric, the native sampler's iterations are distributed as those of Stan's.

Both run many short chains from the same exact draws of the target. The chains are independent, so ordinary tests apply.
"""

import os
from dataclasses import dataclass

import numpy as np
import pytest
import stanli
from scipy import stats

from specc_stan.statistics import STATISTICS
from support.hand_targets import HandTarget, chain_covariance, correlated_normal, funnel

CHAINS, DRAWS = int(os.environ.get("SPECC_NUTS_CHAINS", "500")), 40
SURPRISE = 1e-4  # some hundred comparisons are made

NORMAL = """
data { int n; matrix[n, n] precision; }
parameters { vector[n] x; }
model { target += -0.5 * dot_product(x, precision * x); }
"""
FUNNEL = """
data { int n; real spread; }
parameters { vector[n] x; }
model { target += -0.5 * (square(x[1] / spread) + (n - 1) * x[1] + dot_self(x[2:n]) * exp(-x[1])); }
"""


@dataclass
class Twins:
    native: HandTarget
    stan: stanli.Model
    starts: np.ndarray
    first_coordinate: object  # its distribution


def normal_twins(correlation, size=10):
    covariance = chain_covariance(size, correlation)
    starts = np.random.default_rng(1).multivariate_normal(np.zeros(size), covariance, CHAINS, method="cholesky")
    model = stanli.Model(stan_code=NORMAL, data={"n": size, "precision": np.linalg.inv(covariance)})
    return Twins(correlated_normal(covariance), model, starts, stats.norm(0, covariance[0, 0] ** 0.5))


def funnel_twins(spread=3.0, size=10):
    starts = np.random.default_rng(2).standard_normal((CHAINS, size))
    starts[:, 0] *= spread
    starts[:, 1:] *= np.exp(starts[:, :1] / 2)
    model = stanli.Model(stan_code=FUNNEL, data={"n": size, "spread": spread})
    return Twins(funnel(size, spread), model, starts, stats.norm(0, spread))


def by_chain(positions, statistics):
    """One number a chain for everything that is compared."""
    measures = {name: statistics[name] for name in STATISTICS if name != "step_size"}
    measures |= {f"depth {depth}": statistics["tree_depth"] == depth for depth in range(8)}
    measures["cut short"] = statistics["n_steps"] != 2 ** statistics["tree_depth"] - 1
    measures["low acceptance"] = statistics["acceptance_rate"] < 0.5
    measures["jump"] = np.log1p(np.linalg.norm(np.diff(positions, axis=1), axis=2))
    return {name: each.mean(axis=1) for name, each in measures.items()}


def both_samplers(twins, metric, step_size, warmup=0):
    dense, shared = metric.ndim == 2, {"seed": 3, "warmup": warmup, "max_depth": 7}
    ours = twins.native.chains().run(twins.starts, metric, dense, step_size, draws=DRAWS, **shared)
    shared |= {"metric": "dense_e" if dense else "diag_e", "inv_metric": metric, "adapt_engaged": warmup > 0}
    stans = twins.stan.sample(
        chains=CHAINS, samples=DRAWS, inits=twins.starts, step_size=step_size, refresh=0, parallel_chains=1, **shared
    )
    statistics = {name: stans[own].reshape(CHAINS, DRAWS).astype(kind) for name, (own, kind) in STATISTICS.items()}
    return ours, stans.draws("x"), statistics


CASES = {  # the target, the inverse metric, the step size, and whether some iterations diverge
    "normal, diagonal": (lambda: normal_twins(0.9), np.geomspace(0.3, 3, 10), 0.25, False),
    "normal, dense": (lambda: normal_twins(0.9), chain_covariance(10, 0.7), 0.4, False),
    # Here an orbit takes just under 16 steps, so the tests between subtrees matter.
    "normal, full circles": (lambda: normal_twins(0, 40), np.diag(chain_covariance(40, 0)), 0.41, False),
    "funnel": (funnel_twins, np.ones(10), 0.4, True),
}


def compared(case):
    """For each measure, both means and the lesser p-value, of their difference and of the distributions'."""
    make, metric, step_size, _ = CASES[case]
    twins = make()
    run, positions, statistics = both_samplers(twins, metric, step_size)
    ours, stans = by_chain(run.positions, run.stats), by_chain(positions, statistics)
    table = {}
    for name in ours:
        p = 1.0
        if (ours[name] != stans[name]).any():
            shapes = stats.ks_2samp(ours[name], stans[name], method="asymp")
            p = min(stats.ttest_rel(ours[name], stans[name]).pvalue, shapes.pvalue)
        table[name] = (ours[name].mean(), stans[name].mean(), p)
    return table, stats.kstest(run.positions[:, -1, 0], twins.first_coordinate.cdf).pvalue


@pytest.mark.parametrize("case", CASES)
def test_iterations_are_distributed_as_stans(case):
    table, p_of_still_exact = compared(case)
    assert {name: row for name, row in table.items() if not row[2] > SURPRISE} == {}
    assert p_of_still_exact > SURPRISE
    assert (table["diverging"][0] > 0.01) == CASES[case][3]


def test_the_first_step_size_is_found_as_stans():
    twins = funnel_twins()
    ours = twins.native.chains().sample(twins.starts, False, warmup=0, draws=0, seed=3).step_size
    stans = twins.stan.sample(chains=CHAINS, warmup=1, samples=1, save_warmup=True, inits=twins.starts, refresh=0)
    doublings = np.log2([ours, stans["stepsize__"].reshape(CHAINS, -1)[:, 0]])
    assert stats.ks_2samp(*doublings, method="asymp").pvalue > SURPRISE
    assert stats.ttest_rel(*doublings).pvalue > SURPRISE


def test_fifty_iterations_tune_the_step_size_as_stans_do():
    """Much fewer would differ: we centre the tuning on the step size found, which Stan does only for a new metric."""
    ours, _, stans = both_samplers(normal_twins(0.5), np.ones(10), 0.5, warmup=50)
    assert stats.ks_2samp(ours.step_size, stans["step_size"][:, 0]).pvalue > SURPRISE
