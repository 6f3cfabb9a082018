"""Interactions, as differences of differences."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from specc import SpeccError
from specc.cli.means import _print_means
from support.marginal import around, assert_estimates, means_of
from support.posteriors import fit_with_draws, frames, warnings_of

rng = np.random.default_rng(5)
ROWS = pd.DataFrame(list(product("abc", "xy", [0, 1])) * 2, columns=["f", "g", "h"]).assign(n=np.arange(24), y=1.0)
SPEC = """
table t from "d.csv" { f: factor("a", "b", "c"), g: factor("x", "y"), h: bool, n: real, y: real }
cell[f, g] ~ Normal(0, 2)
mu = cell[f, g] + h / 3
observe y ~ LogNormal(mu, 1)
"""
CELL = around(rng, 0.3, 0.5, 3, 2)
MEANS = np.exp(CELL[..., None] + np.array([0, 1 / 3]) + 0.5)  # [draw, f, g, h]


@pytest.fixture(scope="module")
def fit():
    return fit_with_draws(SPEC, frames(t=ROWS), cell=CELL)


def test_each_pair_of_one_column_meets_each_of_the_other(fit):
    pairs = means_of(fit, "h", "g", pairs=["f:g"])["pairs"]
    effect = MEANS[:, :, 1] - MEANS[:, :, 0]
    draws = np.stack([effect[:, 1] - effect[:, 0], effect[:, 2] - effect[:, 0], effect[:, 2] - effect[:, 1]], -1)
    assert_estimates(pairs, draws)
    assert [pair["p_positive"] for pair in pairs] == pytest.approx((draws > 0).mean(0).ravel())
    last = [pairs[-1][key] for key in ("at", "column", "later", "earlier")]
    assert last == [{"h": 1}, "f:g", "(c - b at y)", "(c - b at x)"]


def test_three_columns_and_chosen_levels(fit):
    pairs = means_of(fit, "f=c,a", pairs=["f:g:h"])["pairs"]
    assert_estimates(pairs, np.einsum("dfgh,f,g,h->d", MEANS, [1, 0, -1], [-1, 1], [-1, 1]))


def test_a_table_gives_the_interaction_a_column(fit, tmp_path):
    warnings_of(fit.means, pairs=["g:h", "g"], output=tmp_path / "t.csv")
    table = pd.read_csv(tmp_path / "t.csv")
    assert list(table["g:h"].dropna()) == ["(y - x at 1) - (y - x at 0)"]
    assert table["mean"][6] == pytest.approx(table["mean"][5] - table["mean"][4])


def test_a_difference_that_is_always_zero_has_no_probability(fit, capsys):
    result = means_of(fit, of="mu", pairs=["g:h"])
    assert [(pair["mean"], pair["sd"], pair["p_positive"]) for pair in result["pairs"]] == [(0, 0, None)]
    _print_means(result)
    assert capsys.readouterr().out.split()[-1] == "0.00"


@pytest.mark.parametrize(
    ("by", "pairs", "message"),
    [
        (["f:g"], [], "--by f --by g. For the interaction, use --pairs f:g"),
        ([], ["f*g"], "use --pairs f:g"),
        ([], ["f:gg"], "cannot set 'gg'.*--pairs"),
        ([], ["f:f"], "different columns"),
        ([], ["f:g=x,y"], "--by a=1,2"),
        ([], ["f:n"], "--by n=0,23"),
    ],
)
def test_refusals(fit, by, pairs, message):
    with pytest.raises(SpeccError, match=message):
        means_of(fit, *by, pairs=pairs)
