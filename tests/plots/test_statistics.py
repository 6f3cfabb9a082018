"""`--stat`, against plain loops and pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import specc
from specc.plots import caption_of
from support.commands import command_json, refusal
from support.posteriors import fit_at, warnings_of
from support.sticky_learner import LEARNER, RATE, STICK, TASK, play

slow = pytest.mark.slow
PLAYED = play(np.random.default_rng(1), 40, 30)
STAY = "stay = choice == lag(choice, trial, 1, group=subject)"
AFTER = "won = lag(reward, trial, 1, group=subject)"

RNG = np.random.default_rng(2)
ROWS = pd.DataFrame({"subject": np.arange(600) % 3, "cond": np.repeat(["a", "b"], 300), "hit": RNG.random(600) < 0.7})
ROWS["y"] = np.where(np.arange(600) % 7 == 0, np.nan, RNG.normal(2.0 * ROWS.hit))
PLAIN = 'table t from "simulated.csv" { subject: factor, cond: factor, hit: bool, y: real? }\nm ~ Normal(0, 1)\n'


def learner(text, stick=STICK, data=PLAYED):
    return fit_at(text, {"trial": data}, draws=20, rate=RATE, stick=stick)


def plain(statements, data=ROWS):
    return fit_at(PLAIN + statements, {"t": data}, draws=20, m=2)


def checked(fit, stat, **options):
    return pd.json_normalize(fit.plot("ppc", stat=stat, **options).numbers["statistics"])


def stays(table, right=None):
    """By the reward before. `right` is each row's chance of choosing right, if not the table's own choice."""
    before = table.groupby("subject")[["right", "reward"]].shift()
    right = table.right if right is None else right
    return pd.Series(np.where(before.right == 1, right, 1 - right)).groupby(before.reward).mean().to_numpy()


def passes(found):
    return found.p_above.between(0.01, 0.99).all()


def test_without_the_task_a_simulated_choice_is_compared_with_the_real_one_before():
    found = checked(learner(LEARNER), STAY, by=AFTER)
    assert list(found.history) == ["real", "real"] and list(found["at.won"]) == ["0", "1"]
    assert found.observed.to_numpy() == pytest.approx(stays(PLAYED))
    assert found["simulated.mean"].to_numpy() == pytest.approx(stays(PLAYED, PLAYED.p_right), abs=0.004)
    assert passes(found)


def test_with_the_task_learners_play_it_and_are_grouped_by_their_own_rewards():
    # Without stickiness, a learner's own history is far from the real one, which tells the two ways apart.
    figure = learner(LEARNER + TASK, stick=0).plot("ppc", stat=STAY, by=AFTER)
    found = pd.json_normalize(figure.numbers["statistics"])
    free = stays(play(np.random.default_rng(3), 8000, 30, stick=0))
    assert found["simulated.mean"].to_numpy() == pytest.approx(free, abs=0.006)
    assert abs(free - stays(PLAYED, play(RNG, 40, 30, PLAYED, stick=0).p_right)).max() > 0.03
    assert "play the whole task" in caption_of(figure) and found.p_above.max() < 0.01


@slow
@pytest.mark.parametrize(("text", "history"), [(LEARNER, None), (LEARNER + TASK, None), (LEARNER + TASK, "real")])
@pytest.mark.parametrize("stick", [STICK, 0])
def test_the_true_model_passes_and_one_without_stickiness_fails(text, history, stick):
    found = checked(learner(text, stick), STAY, by=AFTER, history=history)
    assert passes(found) if stick else found.p_above.max() < 0.01


@slow
def test_a_column_that_was_made_from_the_real_choices_keeps_the_real_history():
    data = PLAYED.assign(before=PLAYED.groupby("subject").choice.shift())
    text = LEARNER.replace("reward: bool", "reward: bool, before: factor of arm?") + TASK
    figure = learner(text, data=data).plot("ppc", stat="choice == before")
    assert "because 'before' is not simulated" in caption_of(figure)
    assert passes(pd.DataFrame(figure.numbers["statistics"]))


@slow
def test_a_block_s_number_does_not_stop_learners_from_playing():
    text = LEARNER.replace("reward: bool", "reward: bool, block: int") + TASK
    found = checked(learner(text, data=PLAYED.assign(block=PLAYED.index // 600)), "choice", by="block")
    assert set(found.history) == {"simulated"}
    assert found.observed.to_numpy()[1::2] == pytest.approx(PLAYED.groupby(PLAYED.index // 600).right.mean())


@slow
def test_a_choice_that_is_observed_as_a_comparison_and_a_split_by_a_lagged_factor():
    text = LEARNER.replace(
        "choice ~ Categorical(softmax(3 * Q + stick * last, arm))", 'choice == "left" ~ Bernoulli(p)'
    )
    text = text.replace("observe", 'p = softmax(3 * Q + stick * last, arm)["left"]\nobserve')
    found = checked(learner(text), STAY, by="before = lag(choice, trial, 1, group=subject)")
    before = PLAYED.groupby("subject").choice.shift()
    expected = pd.Series(np.where(before == "right", PLAYED.p_right, 1 - PLAYED.p_right)).groupby(before).mean()
    assert found.set_index("at.before")["simulated.mean"].to_dict() == pytest.approx(expected.to_dict(), abs=0.004)


@slow
def test_borrowed_feedback_is_warned_of():
    assert "even the true model" in warnings_of(learner(LEARNER).plot, "ppc", stat="choice", by="reward")[1]
    assert "learns the wrong thing" in warnings_of(learner(LEARNER).plot, "ppc", stat=STAY, history="simulated")[1]


@slow
def test_a_summary_of_rows_is_worked_out_in_each_group_without_gaps_or_masked_rows():
    found = checked(plain("observe y ~ Normal(0, m) where hit"), "sd(y, t, group=subject)", by="cond")
    assert found.observed.to_numpy() == pytest.approx(ROWS[ROWS.hit].groupby(["cond", "subject"]).y.std().to_numpy())
    assert found["simulated.mean"].to_numpy() == pytest.approx([2] * 6, abs=0.06)


@slow
def test_an_outcome_that_another_follows_from_stays_real():
    fit = plain("observe hit ~ Bernoulli(0.7)\nobserve y ~ Normal(m * hit, 1)")
    for found in (checked(fit, "y", by="hit"), checked(fit, "mean(y, t)", by="hit")):
        assert found["simulated.mean"].to_numpy() == pytest.approx([0, 2], abs=0.03)


@slow
def test_groups_that_are_outcomes_are_made_anew_in_each_data_set():
    fit = plain('observe y ~ Normal(m, 1)\nobserve cond ~ Categorical(match(cond\', "a": 0.9, "b": 0.1))')
    found = checked(fit, "y", by="y > 2")
    assert found["simulated.mean"].to_numpy() == pytest.approx(2 + np.array([-1, 1]) * stats.halfnorm.mean(), abs=0.01)
    assert checked(fit, "sum(cond == cond, t, group=cond)")["simulated.mean"].to_numpy() == pytest.approx(
        [540, 60], abs=2
    )


@slow
def test_an_outcome_is_read_back_from_its_logarithm_and_a_discrepancy_has_parameters():
    fit = plain("observe log(y) ~ Normal(m, 0.5)", ROWS.assign(y=np.exp(ROWS.y)))
    found = checked(fit, ["y", "(log(y) - m) ^ 2"])
    assert found["simulated.mean"].to_numpy() == pytest.approx([np.exp(2.125), 0.25], rel=0.01)
    assert found.observed.to_numpy() == pytest.approx([np.exp(ROWS.y).mean(), ((ROWS.y - 2) ** 2).mean()])


@slow
def test_hidden_states_do_not_smuggle_the_data_into_the_check():
    runs = ROWS.assign(y=RNG.normal(8 * (np.arange(600) // 50 % 2)))
    fit = plain("high[t] ~ Bernoulli(0.5)\nobserve y ~ Normal(4 * m * high, 1)", runs)
    (found,) = checked(fit, "(y > 4) == lag(y > 4, t)").to_dict("records")
    assert found["observed"] > 0.95 and found["simulated.mean"] == pytest.approx(0.5, abs=0.01)


@slow
def test_a_misfit_is_drawn_where_it_is_although_the_observed_groups_agree():
    (panel,) = (
        plain("observe y ~ Normal(m, 1)", ROWS.assign(y=1e-4 * ROWS.subject)).plot("ppc", stat="y", by="subject").axes
    )
    assert panel.lines[1].get_ydata() == pytest.approx([2] * 3, abs=0.03)


COUNTS = pd.DataFrame({"g": [1, 1, 2, 2], "hits": [1, 30, 5, 0], "misses": [9, 10, 5, 0]})
BINOMIAL = """table t from "simulated.csv" { g: factor, hits: int, misses: int }
    p ~ Beta(1, 1)
    observe hits ~ Binomial(hits + misses, p)"""


@slow
def test_a_binomial_check_shows_shares():
    fit = fit_at(BINOMIAL, {"t": COUNTS}, draws=20, p=0.2)
    (panel,) = fit.plot("ppc", by="g").axes
    assert panel.get_ylabel() == "share of hits" and list(panel.lines[0].get_ydata()) == pytest.approx([31 / 50, 0.5])
    assert panel.lines[1].get_ydata() == pytest.approx([0.2, 0.2], abs=0.03)
    assert checked(fit, "hits / (hits + misses)")["simulated.mean"][0] == pytest.approx(0.2, abs=0.015)
    (panel,) = fit_at(BINOMIAL, {"t": pd.concat([COUNTS] * 6)}, draws=20, p=0.2).plot("ppc").axes
    bars = {round(bar.get_center()[0], 2): bar.get_height() for bar in panel.patches if bar.get_height()}
    assert bars == {0.1: 6, 0.5: 6, 0.75: 6}


@slow
@pytest.mark.parametrize("stat", [(), "y"])
def test_a_panel_for_each_level_with_groups_inside(stat):
    figure = plain("observe y ~ Normal(m + index(subject), 1)").plot("ppc", stat=stat, panel="subject=0,2", by="cond")
    assert [panel.get_title() for panel in figure.axes] == ["subject: 0", "subject: 2"]
    for panel, subject in zip(figure.axes, (0, 2), strict=True):
        observed, simulated = (line.get_ydata() for line in panel.lines)
        assert observed == pytest.approx(ROWS[ROWS.subject == subject].groupby("cond").y.mean().to_numpy())
        assert simulated == pytest.approx([3 + subject] * 2, abs=0.04)


@slow
def test_panels_past_the_limit_are_named(monkeypatch):
    monkeypatch.setattr(specc.limits, "PANELS", 2)
    figure, warned = warnings_of(plain("observe y ~ Normal(m, 1)").plot, "data", panel="subject")
    assert len(figure.axes) == 2 and "first 2 of the 3 levels of subject" in warned and "first 2" in caption_of(figure)


@pytest.mark.parametrize(
    ("kind", "options", "said"),
    [
        ("ppc", {"stat": "lag(reward, trial)"}, "no outcome of its own row"),
        ("ppc", {"stat": "choice", "panel": "subject=77"}, "'77' is not a level of 'subject'"),
        ("ppc", {"stat": "choice", "by": "subjekt"}, "Did you mean 'subject'"),
        ("ppc", {"stat": "choice", "history": "own"}, "real or simulated"),
        ("data", {"stat": "error"}, "no parameters"),
        ("forest", {"panel": "subject"}, "goes with the kinds ppc, data, course and quantiles"),
        ("quantiles", {}, "times with their responses"),
        ("course", {"var": "rate"}, "no value for each row"),
    ],
)
def test_refusals(kind, options, said):
    with pytest.raises(specc.SpeccError, match=said):
        learner(LEARNER + TASK, data=PLAYED[:80]).plot(kind, **options)


@slow
def test_the_command_gives_the_numbers_of_the_data_and_of_the_prior(tmp_path):
    PLAYED.to_csv(tmp_path / "simulated.csv")
    (spec := tmp_path / "m.cog").write_text(LEARNER + TASK)
    asked = "plot", spec, "--stat", STAY, "--by", AFTER, "-o", tmp_path / "f.png"
    alone, prior = (command_json(*asked, *more)["statistics"] for more in (["--kind", "data"], []))
    assert [each["observed"] for each in alone] == [each["observed"] for each in prior] == pytest.approx(stays(PLAYED))
    assert "simulated" not in alone[0] and prior[0]["simulated"]["lower"] < prior[0]["simulated"]["upper"]
    assert "--stat:1" in refusal("plot", spec, "--stat", "choise", "-o", tmp_path / "f.png")


def test_size_counts_the_rows_and_subjects_that_a_statistic_takes():
    rows = ROWS[(ROWS.cond == "a") | (ROWS.subject > 0)]
    fit, known = plain("observe y ~ Normal(m, 1) where not missing(y)", rows), rows.dropna()
    late = known[known.index > rows.index[len(rows) // 2 - 1]]
    expected = {
        "sum(y, t) / size(t)": known.groupby("cond").y.mean(),
        "sum(max(y, t, group=subject), subject) / size(subject)": (
            known.groupby(["cond", "subject"]).y.max().groupby("cond").mean()
        ),
        "sum(y * (index(t) > size(t) / 2), t)": late.groupby("cond").y.sum(),
    }
    found = checked(fit, list(expected), by="cond")
    assert found.observed.to_numpy() == pytest.approx(np.concatenate(list(expected.values())))


def test_a_part_of_the_model_keeps_the_statistic_of_the_real_rows_that_it_was_fitted_with():
    rows = ROWS.dropna()
    fit = plain("top = max(y, t)\nmu = m * top\nobserve y ~ Normal(mu, 1)", rows)
    found = checked(fit, ["y - mu", "mean(y - mu, t)", "top"], by="cond")
    residuals = list(rows.groupby("cond").y.mean() - 2 * rows.y.max())
    assert list(found.observed) == pytest.approx([*residuals, *residuals, *rows.groupby("cond").y.max()])
    assert list(found["simulated.mean"][:4]) == pytest.approx([0] * 4, abs=0.05)
    assert found["simulated.mean"][4:].min() > 2 * rows.y.max()


@pytest.mark.parametrize("stat", [(), "y"])
def test_the_caption_says_when_values_are_pooled_and_how_to_keep_them_apart(stat):
    fit = plain("step = floor((index(t) + 14) / 15)\nobserve y ~ Normal(m, 1)")
    caption = caption_of(fit.plot("ppc", stat=stat, by="step"))
    assert "The 40 values of step are pooled in 10 bins" in caption and "as in step=1,2,3." in caption
    listed = fit.plot("ppc", stat="y", by="step=1,2,3")
    observed = [each["observed"] for each in listed.numbers["statistics"]]
    assert observed == pytest.approx(ROWS.y.groupby(np.arange(600) // 15).mean()[:3].to_numpy())
    assert "pooled" not in caption_of(listed)
