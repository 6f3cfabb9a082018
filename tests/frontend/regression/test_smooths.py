"""A smooth against SciPy's B-splines."""

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import BSpline

from support.formulas import STUDY, regression
from support.interpreted import interpret, logp, value_of

rng = np.random.default_rng(3)
x = STUDY.n.to_numpy()


def p_spline(second_differences):
    """At the rows, less its straight line."""
    k = len(second_differences)
    knots = x.min() + np.ptp(x) / (k - 1) * np.arange(-3, k + 3)
    curve = BSpline(knots, np.r_[0, 0, second_differences].cumsum().cumsum(), 3)(x)
    return (curve - np.polyval(np.polyfit(x, curve, 1), x)) * np.sqrt(420 / (k - 1) ** 3)


@pytest.mark.parametrize(("formula", "k"), [("smooth(n)", 10), ("smooth(n, k=4)", 4)])
def test_a_smooth_is_a_p_spline(formula, k):
    reference = interpret(regression(formula), trial=STUDY)
    at = {"mu_intercept": 1, "mu_b": [0.5], "mu_smooth_sd_n": 0.8, "mu_smooth_n": rng.normal(size=k)}
    weights = value_of(reference, "mu_smooth_n_weight", **at)
    mu = 1 + 0.5 * (x - x.mean()) + p_spline(weights)
    assert value_of(reference, "mu", **at) == pytest.approx(mu)

    # The weights are linear in the parameter, so a determinant takes its density to theirs.
    columns = [value_of(reference, "mu_smooth_n_weight", **at | {"mu_smooth_n": unit}) for unit in np.eye(k)]
    expected = stats.norm.logpdf(weights, 0, 0.8).sum() + np.linalg.slogdet(columns)[1]
    expected += stats.norm.logpdf([1, 0.5], 0, [5, 2]).sum() + stats.halfnorm.logpdf(0.8, 0, 2)
    assert logp(reference, **at) == pytest.approx(expected + stats.norm.logpdf(STUDY.y, mu, 0.7).sum())


def test_the_sd_is_the_typical_distance_from_a_line():
    basis = value_of(interpret(regression("smooth(n, k=20)"), trial=STUDY.assign(n=STUDY.index)), "n_basis")
    assert np.sqrt(np.mean(np.sum(basis**2, axis=1))) == pytest.approx(1, abs=0.1)


def test_each_level_has_its_own_curve():
    reference = interpret(regression("0 + smooth(n, by=g)"), trial=STUDY)
    at = {"mu_b": [0.5, -1], "mu_smooth_sd_n_g": [0.8, 0.3], "mu_smooth_n_g": rng.normal(size=(2, 10))}
    found, weights = (value_of(reference, name, **at) for name in ("mu", "mu_smooth_n_g_weight"))
    for level, slope, own in zip("xy", at["mu_b"], weights, strict=True):
        rows = (STUDY.g == level).to_numpy()
        curve = (slope * x + p_spline(own))[rows]
        assert found[rows] == pytest.approx(curve - curve.mean())
