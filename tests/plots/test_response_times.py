"""The quantile-probability plot, and rows with no response in every check."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from specc.plots import caption_of
from support.posteriors import fit_at

slow = pytest.mark.slow
LEVELS = [0.1, 0.3, 0.5, 0.7, 0.9]
RNG = np.random.default_rng(1)
ROWS = pd.DataFrame({"subject": np.arange(900) % 3, "cond": np.repeat(["easy", "hard"], 450)})
ROWS["rt"] = RNG.lognormal(-0.8 + 0.2 * ROWS.subject, 0.4)
ROWS["response"] = np.where(np.where(ROWS.cond == "easy", ROWS.index < 5, RNG.random(900) < 0.3), "error", "correct")
RACE = """dim answer = ("correct", "error")
    table t from "simulated.csv" { subject: factor, cond: factor, rt: real?, response: factor of answer? }
    tau ~ HalfNormal(1)
    u[subject] ~ Normal(0, tau)
    speed = u[subject] + match(answer, "correct": -0.5, "error": if cond == "easy" then 0.5 else -0.2)
    observe rt, response ~ Race(LogNormal(speed, 0.5), over=answer) """


def race(modifier="", rows=ROWS):
    return fit_at(RACE + modifier, {"t": rows}, draws=20, tau=1, u=np.zeros(3))


def runners(error):
    return stats.lognorm(0.5, scale=np.exp(-0.5)), stats.lognorm(0.5, scale=np.exp(error))


@slow
def test_quantiles_are_averaged_over_subjects_and_few_errors_give_only_a_median():
    figure = race().plot("quantiles")
    found = {(each["at"]["cond"], each["response"]): each for each in figure.numbers["quantiles"]}
    for (cond, response), rows in ROWS.groupby(["cond", "response"]):
        levels = [0.5] if (cond, response) == ("easy", "error") else LEVELS
        expected = rows.groupby("subject").rt.quantile(levels).unstack().mean()
        times = {float(level): each["observed"] for level, each in found[cond, response]["times"].items()}
        assert times == pytest.approx(expected.to_dict())
        assert found[cond, response]["share"]["observed"] == pytest.approx(len(rows) / 450)
    assert "fewer than 5: easy (response = error)" in caption_of(figure)

    correct, error = runners(-0.2)
    hard = found["hard", "correct"]
    share, median = hard["share"]["simulated"]["mean"], hard["times"]["0.5"]["simulated"]["mean"]
    whole, half = (integrate.quad(lambda t: correct.pdf(t) * error.sf(t), 0, end)[0] for end in (20, median))
    assert (share, half / whole) == pytest.approx((whole, 0.5), abs=0.008)


@slow
def test_times_split_by_the_response_are_split_by_each_data_set_s_own():
    correct, error = runners(-0.2)
    found = race('where cond == "hard"').plot("ppc", by="response").numbers["statistics"]
    share, total = (integrate.quad(lambda t, k=k: t**k * error.pdf(t) * correct.sf(t), 0, 20)[0] for k in (0, 1))
    assert found[1]["simulated"]["mean"] == pytest.approx(total / share, abs=0.007)  # its SD over seeds is 0.002


def no_response(figure):
    """The observed and the simulated share in each group."""
    (panel,) = (panel for panel in figure.axes if "no response" in panel.get_ylabel())
    return [line.get_ydata() for line in panel.lines]


@slow
@pytest.mark.parametrize(("kind", "stat"), [("ppc", ()), ("quantiles", ()), ("ppc", "sd(rt, t)")])
@pytest.mark.parametrize("silent", [False, True])
def test_every_check_shows_the_share_with_no_response(kind, stat, silent):
    is_gone = (ROWS.index % 10 == 0) | (silent & (ROWS.response == "error"))
    rows = ROWS.assign(rt=ROWS.rt.mask(is_gone), response=ROWS.response.mask(is_gone))
    figure = race('silent "error" ' * silent + "deadline 0.8", rows).plot(kind, stat=stat, by="cond")
    observed, simulated = no_response(figure)
    assert observed == pytest.approx((~(rows.rt < 0.8)).groupby(rows.cond).mean().to_numpy())
    expected = [
        1 - integrate.quad(lambda t, a=a, b=b: a.pdf(t) * b.sf(t) + (not silent) * b.pdf(t) * a.sf(t), 0, 0.8)[0]
        for a, b in map(runners, (0.5, -0.2))
    ]
    assert simulated == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize("kind", ["ppc", "data", pytest.param("quantiles", marks=slow)])
def test_no_legend_lists_a_silent_response(kind):
    rows = ROWS[::10].assign(rt=ROWS.rt.mask(ROWS.response == "error"))
    figure = race('silent "error"', rows).plot(kind)
    legends = [*figure.legends, *filter(None, (panel.get_legend() for panel in figure.axes))]
    texts = " ".join(text.get_text() for legend in legends for text in legend.get_texts())
    assert "correct" in texts and "error" not in texts


@slow
def test_censored_rows_without_their_responses_are_counted_apart():
    rows = ROWS.assign(response=ROWS.response.mask(ROWS.rt >= 0.8))
    observed, simulated = no_response(race("censored [0, 0.8]", rows).plot("quantiles"))
    assert observed == pytest.approx((rows.rt >= 0.8).groupby(rows.cond).mean().to_numpy())
    assert simulated == pytest.approx([a.sf(0.8) * b.sf(0.8) for a, b in map(runners, (0.5, -0.2))], abs=0.008)


@slow
def test_a_report_counts_rows_with_no_response(tmp_path):
    race("deadline 0.8", ROWS[::10]).report(tmp_path / "r.html", verify=False)
    assert (tmp_path / "r.html").read_text("utf-8").count("Rows with no response have no time") >= 2


@slow
def test_a_subject_who_never_responded_still_has_a_panel():
    rows = ROWS.assign(rt=ROWS.rt.mask(ROWS.subject == 1), response=ROWS.response.mask(ROWS.subject == 1))
    figure = race("deadline 0.8", rows).plot("ppc", panel="subject")
    assert "subject: 1" in [panel.get_title() for panel in figure.axes]
