"""What figures of parameters draw, read back from their lines and compared with known densities."""

import numpy as np
import pytest
from scipy import stats

import specc
from specc.plots.curves import curve
from support.posteriors import fit_with_draws
from support.studies import MEAN, SD, write_study


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    return specc.load(write_study(tmp_path_factory.mktemp("study"))).fit(chains=2, draws=2000, seed=1)


def titles(figure):
    return [panel.get_title() for panel in figure.axes]


def caption(figure):
    return " ".join(figure.get_supxlabel().split())


def test_a_posterior_lies_over_its_prior_on_one_scale(fit):
    figure = fit.plot("posterior")
    assert titles(figure) == ["u[a]", "u[b]", "gap"]
    for panel, mean, sd in zip(figure.axes, MEAN, SD, strict=False):
        (x, posterior), (wider, prior) = (line.get_data() for line in panel.lines)
        assert posterior == pytest.approx(stats.norm.pdf(x, mean, sd), abs=0.08)
        assert prior == pytest.approx(stats.norm.pdf(wider, 0, 2))
    x, prior = figure.axes[2].lines[1].get_data()
    assert prior == pytest.approx(stats.norm.pdf(x, 0, np.sqrt(8)), abs=0.015)


def test_a_forest_shows_the_summary(fit):
    (panel,) = fit.plot("forest").axes
    summary = fit.summary()
    assert [text.get_text() for text in panel.get_yticklabels()] == list(summary.index)
    assert panel.lines[0].get_xdata() == pytest.approx(summary["mean"].to_numpy())
    ends = np.array(panel.collections[0].get_segments())[:, :, 0]
    assert ends == pytest.approx(summary[["lower", "upper"]].to_numpy())


def test_a_trace_shows_each_chain_of_the_chosen_element(fit):
    (panel,) = fit.plot("trace", var="u[b]").axes
    expected = fit.tree["posterior"]["u"].sel(group="b").to_numpy()
    assert np.array_equal([line.get_ydata() for line in panel.lines], expected)


def test_a_condition_is_drawn_as_probabilities(fit):
    (panel,) = fit.plot(var="gap > 1").axes
    prior, posterior = (bars.datavalues[1] for bars in panel.containers)
    assert prior == pytest.approx(stats.norm.sf(1, 0, np.sqrt(8)), abs=0.02)
    assert posterior == pytest.approx(stats.norm.sf(1, MEAN[1] - MEAN[0], np.hypot(*SD)), abs=0.03)


def test_a_curve_counts_the_values_that_lie_outside_it():
    x, density = curve(np.r_[stats.cauchy.rvs(size=50_000, random_state=1), np.inf, np.nan], -3, 3)
    assert density == pytest.approx(stats.cauchy.pdf(x), abs=0.015)


def test_large_variables_give_way_and_are_named():
    model = specc.parse("dim k = 300\nu[k] ~ Normal(0, 1)\nm ~ Normal(0, 1)\ndim c = 3\nR[c, c'] ~ LKJ(2)")
    figure = model.plot("prior")
    assert titles(figure) == ["m", "R[1,2]", "R[1,3]", "R[2,3]"]
    assert "Not shown: u (300)" in caption(figure)
    alone = specc.parse("dim k = 300\nu[k] ~ Normal(0, 1)").plot("prior")
    assert f"the last {300 - len(alone.axes)} of u" in caption(alone)


def test_improper_and_very_wide_priors_leave_the_other_panels_whole():
    figure = specc.parse(
        "a ~ Flat()\nb ~ Normal(a, 1)\nc ~ HalfCauchy(5)\nd ~ LogNormal(0, 20)\ne ~ Gamma(0.001, 0.001)"
    ).plot("prior")
    a, b, c, d, e = figure.axes
    assert all("Flat()" in panel.texts[0].get_text() for panel in (a, b))
    assert c.get_xlim()[1] < 150
    assert d.get_title() == "log₁₀ d"
    x, density = d.lines[0].get_data()
    assert density == pytest.approx(stats.norm.pdf(x, 0, 20 / np.log(10)), abs=0.004)
    assert int(e.get_xlabel().split("%")[0]) == pytest.approx(100 * stats.gamma.cdf(1e-100, 0.001, scale=1000), abs=2)


def test_a_truncated_prior_is_normalised():
    (panel,) = specc.parse("a ~ Normal(1, 2) in [0, 3]").plot("prior").axes
    x, density = panel.lines[0].get_data()
    assert density == pytest.approx(stats.truncnorm.pdf(x, -0.5, 1, 1, 2))


def test_constant_and_undefined_reports_say_so():
    model = specc.parse("m ~ Normal(0, 1)\nreport same = 0 * m + 2.5\nreport half = log(m)\nreport none = log(-m * m)")
    _, same, half, none = model.plot("prior").axes
    assert (same.texts[0].get_text(), none.texts[0].get_text()) == ("always 2.5", "never a finite number")
    assert int(half.get_xlabel().split()[2]) == pytest.approx(5000, abs=200)


def test_a_trace_shows_what_the_warnings_name():
    u = np.random.default_rng(1).normal(size=(2000, 40))
    u[1000:, 30] += 0.5  # the chains disagree
    u[:, 20] = np.repeat(u[::20, 20], 20)  # few independent draws
    fit = fit_with_draws("m ~ Normal(0, 1)\ndim k = 40\nu[k] ~ Normal(0, 1)", {}, m=u[::-1, 0], u=u)
    assert all(name in " ".join(fit.diagnostics) for name in ("u[21]", "u[31]"))
    figure = fit.plot("trace")
    assert {"m", "u[21]", "u[31]"} <= set(titles(figure))
    assert f"the other {41 - len(figure.axes)} of u" in caption(figure)
    assert np.array_equal(figure.axes[titles(figure).index("u[31]")].lines[1].get_ydata(), u[1000:, 30])


@pytest.mark.parametrize(
    ("means", "sd", "axes"),
    [
        ([6, 0.05, -0.02], 0.02, [["b[1]"], ["b[2]", "b[3]"]]),
        ([0.05, 6, -0.02], 0.06, [["b[1]", "b[3]"], ["b[2]"]]),
        ([6, 6.5, 4], 0.01, [["b[1]", "b[2]", "b[3]"]]),
        ([2, 0.1, -1], 0.5, [["b[1]", "b[2]", "b[3]"]]),
    ],
)
def test_a_forest_parts_only_values_of_very_different_sizes(means, sd, axes):
    fit = fit_with_draws("dim k = 3\nb[k] ~ Normal(0, 9)", {}, b=np.random.default_rng(1).normal(means, sd, (400, 3)))
    assert [[text.get_text() for text in panel.get_yticklabels()] for panel in fit.plot("forest").axes] == axes


def test_a_long_title_takes_more_lines():
    text = 'dim k = ("long distance", "short", "none")\nthe_effect_of_predictability[k] ~ Normal(0, 1)'
    assert titles(specc.parse(text).plot())[0] == "the_effect_of_predictability[long\ndistance]"


def test_a_trace_shows_a_named_element_that_mixes_well(monkeypatch):
    u = np.random.default_rng(1).normal(size=(400, 40))
    fit = fit_with_draws("m ~ Normal(0, 1)\ndim k = 40\nu[k] ~ Normal(0, 1)", {}, m=u[::-1, 0], u=u)
    assert titles(fit.plot("trace")) == ["m"]
    monkeypatch.setattr("specc.plots.parameters.diagnose", lambda *_: ["Something is amiss."])
    shown = set(titles(fit.plot("trace")))
    other = next(name for name in fit.summary().index if name not in shown)
    monkeypatch.setattr("specc.plots.parameters.diagnose", lambda *_: [f"There is another mode: {other} near 4."])
    assert set(titles(fit.plot("trace"))) == shown | {other}
