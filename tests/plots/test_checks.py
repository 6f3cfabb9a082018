"""Figures of data and predictive checks, on models whose predictions are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import specc
from specc.plots.curves import curve

RNG = np.random.default_rng(1)
ROWS = 400
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=ROWS),
        "rt": 0.3 + RNG.exponential(size=ROWS),
        "hit": RNG.random(ROWS) < 0.7,
        "n": RNG.poisson(3, ROWS),
        "rating": RNG.choice(["low", "mid", "high"], ROWS),
        "cond": ["a", "b"] * (ROWS // 2),
        "subject": np.arange(ROWS) // 40,
    }
)
PRELUDE = """\
table t from "simulated.csv" {
  y: real?, rt: real, hit: bool, n: int, rating: ordered("low", "mid", "high"), cond: factor, subject: factor
}
m ~ Normal(0, 0.0001)
"""


def drawn(statements, kind="ppc", data=DATA, **options):
    return specc.parse(PRELUDE + statements).plot(kind, data={"t": data}, **options)


def test_count_bars_hold_the_data_and_the_expected_counts():
    (panel,) = drawn("observe n ~ Poisson(exp(m) * 2)").axes
    counts, (values, medians) = panel.containers[0].datavalues, panel.lines[0].get_data()
    assert list(counts) == list(np.bincount(DATA.n, minlength=len(counts)))
    assert medians == pytest.approx(ROWS * stats.poisson.pmf(values, 2), abs=3)


def test_a_hurdles_zeros_are_counted_apart_from_the_curve():
    zeros, others = drawn("observe rt * hit ~ Hurdle(0.25, LogNormal(m, 0.2))", log=True).axes
    assert list(zeros.containers[0].datavalues) == [(~DATA.hit).sum(), DATA.hit.sum()]
    assert zeros.lines[0].get_ydata() == pytest.approx([ROWS / 4, 3 * ROWS / 4], abs=4)
    assert (others.get_xscale(), others.get_xlabel()) == ("log", "rt * hit other than 0")


def test_ratings_carry_their_labels_and_split_by_condition():
    figure = drawn("dim k = 2\nobserve rating ~ OrderedLogistic(m, match(k, 1: -1, 2: 1), over=k)", by="cond")
    for panel, (cond, rows) in zip(figure.axes, DATA.groupby("cond"), strict=True):
        labels = [text.get_text() for text in panel.get_xticklabels()]
        assert (panel.get_title(), labels) == (f"cond: {cond}", ["low", "mid", "high"])
        assert list(panel.containers[0].datavalues) == list(rows.rating.value_counts()[labels])
        expected = len(rows) * np.diff(stats.logistic.cdf([-np.inf, -1, 1, np.inf]))
        assert panel.lines[0].get_ydata() == pytest.approx(expected, abs=3)


def test_many_groups_get_means_without_missing_or_masked_rows():
    data = DATA.assign(y=DATA.y.where(DATA.n != 2))
    (panel,) = drawn("observe y ~ Normal(m + index(subject), 1) where hit", data=data, by="subject").axes
    observed, simulated = (line.get_ydata() for line in panel.lines)
    assert observed == pytest.approx(data[data.hit].groupby("subject").y.mean().to_numpy())
    assert simulated == pytest.approx(np.arange(1, 11), abs=0.1)


def test_response_times_are_checked_by_the_quantiles_of_each_response():
    (panel,) = drawn("observe rt, hit ~ Wiener(1 + m, 1.5, 0.5, 0.2)").axes
    _, _, simulated, observed = panel.lines
    levels = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    assert panel.get_legend().get_title().get_text() == "hit"
    assert observed.get_label().strip() == "1"
    assert observed.get_xdata() == pytest.approx(np.quantile(DATA.rt[DATA.hit], levels))
    assert observed.get_ydata() == pytest.approx(levels * DATA.hit.mean())
    assert simulated.get_ydata() == pytest.approx(levels * stats.logistic.cdf(1.5), abs=0.01)


def test_a_posterior_check_draws_from_the_posterior():
    model = specc.parse('table t from "simulated.csv" { y: real }\nm ~ Normal(0, 100)\nobserve y ~ Normal(m, 1)')
    figure = model.fit(data={"t": DATA.assign(y=DATA.y + 50)}, chains=2, seed=1).plot("ppc")
    assert figure.get_supxlabel().startswith("Posterior predictive")
    modes = [x[density.argmax()] for x, density in (line.get_data() for line in figure.axes[0].lines)]
    assert modes == pytest.approx([50] * 41, abs=1)


def test_data_are_split_by_the_modelled_condition():
    (panel,) = drawn('observe y ~ Normal(m * (cond == "b"), 1)', "data").axes
    assert panel.get_xlabel() == "cond"
    assert panel.lines[0].get_ydata() == pytest.approx(DATA.groupby("cond").y.mean().to_numpy())


def test_a_numeric_column_is_cut_into_bins_of_equal_counts():
    (panel,) = drawn("observe hit ~ Bernoulli(logistic(m))", by="rt").axes
    bins = DATA.groupby(pd.qcut(DATA.rt, 10), observed=True)[["rt", "hit"]].mean()
    assert np.transpose(panel.lines[0].get_data()) == pytest.approx(bins.to_numpy())


@pytest.mark.parametrize(
    ("statements", "said"),
    [
        ("recur t { last starts 0 then y }\nobserve y ~ Normal(m * last, 1)", True),
        ("observe y ~ Normal(m * lag(y, t, 1), 1) where index(t) > 1", True),
        ("recur t { total starts 0 then total + n }\nobserve y ~ Normal(m * total, 1)", False),
    ],
)
def test_a_check_says_when_it_conditions_on_earlier_outcomes(statements, said):
    assert ("real earlier rows" in " ".join(drawn(statements).get_supxlabel().split())) == said


def test_what_cannot_be_simulated_is_named():
    figure = drawn("observe y ~ Density(-(y - m) ^ 2)\nobserve n ~ Poisson(exp(m))")
    assert "cannot be simulated: y" in " ".join(figure.get_supxlabel().split())
    with pytest.raises(specc.SpeccError, match="Flat cannot be simulated"):
        drawn("s ~ Flat()\nobserve y ~ Normal(s, 1)")


@pytest.mark.parametrize("by", [(), "subject"])
def test_a_wild_prior_leaves_the_data_visible(by):
    (panel,) = drawn("s ~ Normal(0, 200)\nobserve rt ~ LogNormal(s, 1)", by=by).axes
    assert np.abs([*panel.get_xlim(), *(panel.get_ylim() if by else ())]).max() < 1000


def test_censored_data_are_compared_at_their_bound():
    (panel,) = drawn("observe y ~ Normal(m, 1) censored [-inf, 0.5]", by="subject").axes
    assert panel.lines[0].get_ydata() == pytest.approx(DATA.y.clip(upper=0.5).groupby(DATA.subject).mean().to_numpy())


def test_a_learner_s_rows_are_counted_within_its_sequences():
    data = DATA.assign(subject=np.arange(ROWS) % 20)
    learner = "recur t by subject { seen starts 0 then seen + 1 }\nobserve y ~ Normal(m + seen, 0.001)"
    (panel,) = drawn(learner, data=data, by="t").axes
    assert panel.get_xlabel() == "t within subject"
    observed, simulated = (line.get_xydata() for line in panel.lines)
    assert observed[:, 1] == pytest.approx(data.y.to_numpy().reshape(20, 20).mean(1))
    assert simulated == pytest.approx(np.column_stack([np.arange(1, 21), np.arange(20)]), abs=0.001)


def test_a_density_fades_out_in_a_tail_and_stops_at_a_bound():
    grid, density = curve(stats.expon.ppf(np.linspace(0, 0.99, 1000)), -9, 9, tails=True)
    assert (grid[0], density[0]) == (pytest.approx(0, abs=0.02), pytest.approx(1, abs=0.2))
    assert density[-1] < 0.01 * stats.expon.pdf(stats.expon.ppf(0.99))


def test_titles_and_ticks_keep_the_labels_of_several_columns():
    data = DATA.assign(cond=DATA.cond.map({"a": "highly predictable", "b": "unpredictable"}))
    options = {"data": data, "by": ["cond", "rating"]}
    titles = [panel.get_title() for panel in drawn("observe y ~ Normal(m, 1)", **options).axes]
    assert titles[:2] == ["cond: highly predictable\nrating: low", "cond: highly predictable\nrating: mid"]
    (panel,) = drawn("observe hit ~ Bernoulli(logistic(m))", **options).axes
    assert panel.get_xticklabels()[0].get_text().split() == ["highly", "predictable,", "low"]
