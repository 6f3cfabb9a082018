import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import specc
from support.commands import command, command_json, refusal
from support.documented import ROOT
from support.posteriors import fit_at, fit_with_draws, frames

pytestmark = pytest.mark.filterwarnings("ignore:the column .* is absent or empty", "ignore:the fit is doubtful")

SUBJECTS = """
table trial from "t.csv" { subject: factor, y: real }
mu ~ Normal(0, 100)
tau ~ HalfNormal(100)
sigma ~ HalfNormal(100)
u[subject] ~ Normal(0, tau)
observe y ~ Normal(mu + u[subject], sigma)
"""
TWO = frames(trial={"subject": ["b", "c"], "y": [1.0, 2.0]})
POINT = {"mu": 500, "tau": 30, "sigma": 40, "u": [100, -100]}
ROWS = 'table t from "t.csv" { x: real, y: real }\nb ~ Normal(0, 1)\n'
OLD = frames(t={"x": [1, 2, 3], "y": [1, 0, 1]})


def predicted(fit, **tables):
    return fit.predict(frames(**tables), seed=1)


def test_a_new_subject_is_drawn_once_from_the_population():
    result = predicted(fit_at(SUBJECTS, TWO, 20_000, **POINT), trial={"subject": ["a", "a", "z", "c", "B"]})
    assert result.table.y_mean.tolist() == pytest.approx([500, 500, 500, 400, 600], abs=1.2)
    assert result.table.y_sd.tolist() == pytest.approx([50, 50, 50, 40, 40], rel=0.02)
    assert result.table.y_upper[0] == pytest.approx(500 + 1.96 * 50, abs=3)
    assert np.corrcoef(result.draws["y"].T)[0, 1:3] == pytest.approx([0.36, 0], abs=0.025)
    assert (result.accuracy, result.log_score, result.unseen) == (None, None, {"trial": 5, "subject": 2})


def test_only_given_outcomes_are_scored():
    result = predicted(fit_at(SUBJECTS, TWO, 20_000, **POINT), trial={"subject": [*"abb"], "y": [560, None, 630]})
    exact = [stats.norm.logpdf(560, 500, 50), np.nan, stats.norm.logpdf(630, 600, 40)]
    assert result.table.y_log_score.tolist() == pytest.approx(exact, abs=0.02, nan_ok=True)
    assert result.log_score == pytest.approx(np.nanmean(exact), abs=0.01)


@pytest.mark.filterwarnings("error:.*no population")
def test_populations_may_be_nested_correlated_and_written_by_hand():
    text = """
    table trial from "t.csv" { school: factor, pupil: factor, x: real, y: real }
    dim k = 2
    home[pupil] = unique(school, trial, group=pupil)
    tau ~ HalfNormal(1)
    R[k, k'] ~ LKJ(1)
    z[school] ~ Normal(0, 1)
    u[pupil, k] ~ MvNormal(tau * z[home] * (k == 1), scale=1, corr=R)
    observe y ~ Normal(u[pupil, 1] + x * u[pupil, 2], 0.01)
    """
    old = frames(trial={"school": ["s"], "pupil": ["p"], "x": [0], "y": [0]})
    fit = fit_at(text, old, 20_000, tau=2, R=[[1, 0.5], [0.5, 1]], z=[3], u=[[0, 0]])
    draws = predicted(fit, trial={"school": [*"nnns"], "pupil": [*"aabc"], "x": [0, 1, 0, 0]}).draws["y"]
    assert draws.mean("draw").values == pytest.approx([0, 0, 0, 6], abs=0.06)
    assert np.cov(draws.T) == pytest.approx(
        np.array([[5, 5.5, 4, 0], [5.5, 7, 4, 0], [4, 4, 5, 0], [0, 0, 0, 1]]), abs=0.2
    )


def test_statistics_keep_their_fitted_values_and_a_new_group_gets_its_own():
    text = """
    table t from "t.csv" { g: factor, x: real, y: real }
    b ~ Normal(0, 1)
    z = (x - mean(x, t)) / sd(x, t)
    observe y ~ Normal(b * z + 10 * max(z, t, group=g)[g] + sum(x, t) / size(t), 1e-6)
    """
    fit = fit_at(text, frames(t={"g": [*"aab"], "x": [1, 2, 3], "y": 0}), 100, b=1)
    means = predicted(fit, t={"g": [*"bnna"], "x": [12, 4, 7, 2]}).table.y_mean
    assert means.tolist() == pytest.approx([10 + 10 + 2, 2 + 50 + 2, 5 + 50 + 2, 0 + 0 + 2], abs=1e-4)


def test_a_new_group_s_unique_value_must_be_unique():
    text = ROWS.replace("x: real", "g: factor, x: real") + "observe y ~ Normal(b * unique(x, t, group=g)[g], 1)"
    fit = fit_at(text, frames(t={"g": ["a"], "x": 1, "y": 0}), 2, b=1)
    with pytest.raises(specc.SpeccError, match="needs one value for g n, but the new rows have several"):
        predicted(fit, t={"g": [*"nn"], "x": [7, 8]})


def test_a_new_subject_s_bound_comes_from_its_rows():
    text = SUBJECTS.replace("Normal(0, tau)", "Uniform(tau, min(y, trial, group=subject))")
    fit = fit_at(text, TWO, mu=0, tau=0, sigma=1e-9, u=[0.5, 1.5])
    with pytest.warns(UserWarning, match="own outcome leaks"):
        draws = predicted(fit, trial={"subject": [*"nnb"], "y": [9, 4, 7]}).draws["y"].values
    assert stats.kstest(draws[:, 0], "uniform", (0, 4)).pvalue > 0.01
    assert draws[:, 2] == pytest.approx(0.5)
    with pytest.raises(specc.SpeccError, match=r"needs 'min\(y, trial, group=subject\)'.* subject n"):
        predicted(fit, trial={"subject": ["n"]})


def test_a_new_level_does_not_move_effects_that_sum_to_zero():
    text = SUBJECTS.replace("mu + u[subject]", "u[subject] - mean(u, subject)")
    fit = fit_at(text, TWO, 100, mu=0, tau=30, sigma=1e-9, u=[3, 1])
    assert predicted(fit, trial={"subject": [*"bn"]}).draws["y"].values[:, 0] == pytest.approx(1)


def test_rows_are_new_unless_a_key_names_them():
    text = 'table s from "s.csv" KEY { y: real }\nm ~ Normal(0, 1)\nu[s] ~ Normal(m, 1)\nobserve y ~ Normal(u, 1)'
    old, new = frames(s={"id": [*"ab"], "y": [0, 0]}), {"id": [*"bz"]}
    for key, means in (("", [5, 5]), ("key id", [-50, 5])):
        fit = fit_at(text.replace("KEY", key), old, m=5, u=[50, -50])
        assert predicted(fit, s=new).table.y_mean.tolist() == pytest.approx(means, abs=0.1)


def test_a_level_without_a_population_is_said_plainly():
    fixed = fit_at(SUBJECTS.replace("Normal(0, tau)", "Normal(0, 9)"), TWO, 100, **POINT)
    with pytest.warns(UserWarning, match="no 'u' for subject n, and no population"):
        predicted(fixed, trial={"subject": ["n"]})
    for prior, cause in (("Flat()", "Flat prior is no population"), ("Normal(0, tau) ordered", "belong together")):
        fit = fit_at(SUBJECTS.replace("Normal(0, tau)", prior), TWO, 100, **POINT | {"u": [1, 2]})
        with pytest.raises(specc.SpeccError, match=f"no 'u' for subject n, .*{cause}"):
            predicted(fit, trial={"subject": ["n"]})


def test_missing_cells_of_the_fitted_data():
    text = """
    dim delay = (1, 5)
    table person from "p.csv" { k[delay]: int? }
    p ~ Beta(1, 1)
    observe k ~ Binomial(10, p ^ value(delay))
    """
    result = fit_at(text, frames(person={"1": [9, None], "5": [None, 2]}), p=0.9).predict(seed=1)
    assert result.table.k_5_mean.tolist() == pytest.approx([5.9, 5.9], abs=0.1)
    exact = stats.binom.logpmf([9, 2], 10, [0.9, 0.9**5]).mean()
    assert result.outcomes == {"k": {"predicted": 4, "scored": 2, "accuracy": 0.5, "log_score": pytest.approx(exact)}}


def test_outcomes_that_sum_rows_up_are_those_of_the_new_rows():
    text = """
    table t from "t.csv" { g: factor, ok: bool }
    p ~ Beta(1, 1)
    observe sum(ok, t, group=g) ~ Binomial(sum(ok or not ok, t, group=g), p)
    """
    fit = fit_at(text, frames(t={"g": [*"aab"], "ok": [1, 1, 0]}), 100, p=0.3)
    assert predicted(fit, t={"g": [*"aaa"], "ok": [0, 0, 1]}).log_score == pytest.approx(stats.binom.logpmf(1, 3, 0.3))


@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=1, max_size=8), st.integers(0, 99))
def test_binary_scores_match_a_computation_by_hand(rows, seed):
    x, y = np.array(rows, float).T
    b = np.random.default_rng(seed).normal(0.3, 1, 20)
    result = predicted(fit_with_draws(ROWS + "observe y ~ Bernoulli(logistic(b * x))", OLD, b=b), t={"x": x, "y": y})
    p = special.expit(np.outer(b, x)).mean(0)
    assert result.table.y_p_1.tolist() == pytest.approx(p)
    assert result.log_score == pytest.approx(np.log(np.where(y, p, 1 - p)).mean())
    assert result.accuracy == pytest.approx(np.where(x == 0, 0.5, (p > 0.5) == y).mean())


def test_signs_are_scored_only_for_outcomes_of_plus_and_minus_one():
    fit = fit_with_draws(ROWS + "observe y ~ Normal(b * x, 100)", OLD, b=[-1, 1.001])
    assert predicted(fit, t={"x": [1, -1, 0, 1], "y": [1, -1, 1, -1]}).accuracy == 2.5 / 4
    assert predicted(fit, t={"x": [1, -1], "y": [1, -2]}).accuracy is None


def test_categories_carry_their_labels_and_ties_share_the_point():
    head = 'table t from "t.csv" { y: ordered("low", "mid", "top") }\nb ~ Normal(0, 1)\n'
    data = frames(t={"y": ["mid"]})
    three = fit_at(head + "observe y ~ Categorical(softmax(b * index(y'), y'))", data, 2, b=0).predict()
    assert three.accuracy == pytest.approx(1 / 3)
    rated = fit_at(head + "dim c = 2\nobserve y ~ OrderedProbit(b, index(c))", data, 2, b=0.5).predict()
    expected = np.diff(stats.norm.cdf([-np.inf, 0.5, 1.5, np.inf]))
    assert rated.table[["y_p_low", "y_p_mid", "y_p_top"]].to_numpy()[0] == pytest.approx(expected)
    assert rated.accuracy == 0


def test_a_timed_choice_is_scored_on_its_response():
    text = 'table t from "t.csv" { x: real, rt: real, up: bool }\nv ~ Normal(0, 1)\n'
    data = frames(t={"x": [1, -1, 1], "rt": 1.0, "up": [1, 0, 0]})
    result = fit_at(text + "observe rt, up ~ Wiener(v * x, 2, 0.5, 0.2)", data, v=0.5).predict(seed=1)
    assert result.accuracy == pytest.approx(2 / 3)
    assert result.table.up_p_1.tolist() == pytest.approx(special.expit([1, -1, 1]), abs=0.025)
    assert result.table.rt_mean.tolist() == pytest.approx([0.2 + 2 * np.tanh(0.5)] * 3, abs=0.04)


@pytest.mark.filterwarnings("ignore:.*has no mean")
def test_angles_are_averaged_round_the_circle():
    table = fit_at(ROWS + "observe y ~ VonMises(b, 100)", OLD, b=3.1).predict(seed=1).table
    assert (table.y_mean[0], table.y_sd[0]) == pytest.approx((3.1, 0.1), abs=0.01)


def test_a_fitted_subject_keeps_the_evidence_about_its_class():
    text = """
    table t from "t.csv" { who: factor, y: bool }
    w ~ Beta(1, 1)
    good[who] ~ Bernoulli(w)
    observe y ~ Bernoulli(if good[who] then 0.9 else 0.5)
    """
    fit = fit_at(text, frames(t={"who": [*"aaa"], "y": [1, 1, 1]}), w=0.2)
    result = predicted(fit, t={"who": [*"aann"], "y": [1, 0, 1, 1]})
    known = 0.2 * 0.9**3 / (0.2 * 0.9**3 + 0.8 * 0.5**3)
    assert result.log_score == pytest.approx(
        np.log([known * 0.09 + (1 - known) * 0.25, 0.2 * 0.81 + 0.8 * 0.25]).mean()
    )
    expected = 0.5 + 0.4 * np.array([known, known, 0.2, 0.2])
    assert result.table.y_p_1.tolist() == pytest.approx(expected)
    assert result.draws["y"].mean("draw").values == pytest.approx(expected, abs=0.025)


def test_a_row_with_a_latent_of_its_own_has_its_own_score():
    fit = fit_at(ROWS + "z[t] ~ Bernoulli(b)\nobserve y ~ Normal(3 * z, 1)", OLD, 2, b=0.2)
    exact = np.log(0.8 * stats.norm.pdf([0, np.nan, 4]) + 0.2 * stats.norm.pdf([0, np.nan, 4], 3))
    table = predicted(fit, t={"x": 0, "y": [0, None, 4]}).table
    assert table.y_log_score.tolist() == pytest.approx(exact, nan_ok=True)


def test_chains_that_disagree_make_predictions_doubtful():
    apart = np.random.default_rng(1).normal(np.repeat([0, 9], 100))
    with pytest.warns(UserWarning, match="so are its predictions. The chains disagree about b"):
        fit_with_draws(ROWS + "observe y ~ Normal(b, 1)", OLD, b=apart).predict()


def test_a_series_follows_its_real_history_and_then_its_own():
    text = ROWS + "observe y ~ Normal(b * lag(y, t, 1), 1) where index(t) > 1"
    result = predicted(fit_at(text, OLD, 20_000, b=0.5), t={"x": 0, "y": [4, 8, None, None, None]})
    assert result.table.y_mean.tolist() == pytest.approx([np.nan, 2, 4, 2, 1], abs=0.03, nan_ok=True)
    assert (result.table.y_sd**2).tolist()[1:] == pytest.approx([1, 1, 1.25, 1.3125], abs=0.05)
    assert result.log_score == pytest.approx(stats.norm.logpdf(8, 2))


@pytest.mark.filterwarnings("ignore:.*begin at 'starts'")
def test_a_learner_without_choices_is_simulated_trial_by_trial():
    text = ROWS + "recur t { last starts 1 then y }\nobserve y ~ Bernoulli(if last == 1 then b else 1 - b)"
    table = predicted(fit_at(text, OLD, b=0.9), t={"x": [0] * 4}).table
    assert table.y_p_1.tolist() == pytest.approx(0.5 + 0.5 * 0.8 ** np.arange(1, 5), abs=0.025)


def test_a_learner_and_its_rewards_match_a_simulation_by_hand():
    text = """
    dim arm = (0, 1)
    table t from "t.csv" { who: factor, choice: factor of arm, reward: bool }
    a ~ Beta(1, 1)
    recur t by who { Q[arm] starts 0 then Q + (arm == choice) * a * (reward - Q[choice]) }
    observe choice ~ Categorical(softmax(5 * Q, arm))
    observe reward ~ Bernoulli(if choice == 1 then 0.8 else 0.2)
    """
    fit = fit_at(text, frames(t={"who": ["old"], "choice": 1, "reward": 1}), 20_000, a=0.5)
    rng, q, everyone, shares = np.random.default_rng(1), np.zeros((10**5, 2)), np.arange(10**5), []
    for _ in range(4):
        choice = rng.binomial(1, special.expit(5 * (q[:, 1] - q[:, 0])))
        reward = rng.binomial(1, np.where(choice, 0.8, 0.2))
        q[everyone, choice] += 0.5 * (reward - q[everyone, choice])
        shares.append([choice.mean(), reward.mean()])
    table = predicted(fit, t={"who": ["new"] * 4}).table
    assert table[["choice_p_1", "reward_p_1"]].to_numpy() == pytest.approx(np.array(shares), abs=0.015)
    with pytest.warns(UserWarning, match="begin at 'starts', not where the fitted rows ended"):
        predicted(fit, t={"who": ["old"]})


def test_a_gap_that_the_spec_provides_for_is_part_of_the_history():
    learner = "recur t { last starts 0 then if missing(y) then last else y }\nobserve y ~ Normal(b * last, 1e-9)"
    fit = fit_at(ROWS.replace("y: real", "y: real?") + learner, frames(t={"x": 0, "y": [8, None, None]}), 2, b=0.5)
    with pytest.warns(UserWarning, match="predicted as missed trials"):
        assert fit.predict().table.y_mean.tolist() == pytest.approx([0, 4, 4], abs=1e-6)


def test_a_censored_outcome_is_predicted_as_it_would_be_recorded():
    fit = fit_at(ROWS + "observe y ~ Normal(b, 1) censored [-inf, x]", OLD, 20_000, b=0.5)
    table = predicted(fit, t={"x": [1, 1, 0], "y": [0, 1, 3]}).table
    assert table.y_log_score.tolist() == pytest.approx([stats.norm.logpdf(0.5), *stats.norm.logsf([0.5, -0.5])])
    assert table.y_mean[0] == pytest.approx(0.5 - stats.norm.pdf(0.5) + 0.5 * stats.norm.sf(0.5), abs=0.02)


def test_a_new_person_s_effect_follows_from_its_row_in_another_table():
    text = """
    table person from "p.csv" key id { age: real }
    table trial from "t.csv" { who: factor of person, y: real }
    b ~ Normal(0, 1)
    u[person] ~ Normal(b * (age - mean(age, person)), 1e-6)
    observe y ~ Normal(u[who], 1e-6)
    """
    old = frames(person={"id": [*"ab"], "age": [20, 40]}, trial={"who": [*"ab"], "y": 0})
    result = predicted(fit_at(text, old, 2, b=2, u=[5, -5]), person={"id": [*"zb"], "age": 70}, trial={"who": [*"bz"]})
    assert result.table.y_mean.tolist() == pytest.approx([-5, 80], abs=1e-4)


def test_a_new_constant_reaches_all_that_follows_from_it_and_the_rows_stay_the_fitted_ones():
    text = "const k = 1\nconst twice = 2 * k\n" + ROWS + "u[t] ~ Normal(b, 1)\n"
    text += "observe y ~ Normal(u + twice * x - mean(twice * x, t), 1e-9)"
    fit = fit_at(text, OLD, 2, b=0, u=[10, 20, 30])
    assert fit.predict(constants={"k": 3}).table.y_mean.tolist() == pytest.approx([4, 20, 36])
    centred = fit_at(text.replace("u + ", ""), OLD, 2, b=0, u=[0, 0, 0])
    assert centred.predict(frames(t={"x": [5]}), constants={"k": 3}).table.y_mean[0] == pytest.approx(18)


@pytest.mark.parametrize(
    ("statements", "warning"),
    [
        (" where x < 8\nobserve y ~ Normal(b, 1)", "drops 1 of the 3 new rows\\."),
        (" where x < mean(x, t)\nobserve y ~ Normal(b, 1)", "by their own statistics"),
        ("\nobserve y ~ Normal(b * unique(x, t, group=g)[g], 1)", r"change 'unique\(x, t, group=g\)' for g 3"),
        ("\nobserve y ~ Normal(b * index(g), 1)", "order is now 1, 3, 2, 4"),
        ("\nobserve y ~ Normal(b * index(t), 1)", r"'index\(t\)' begins again at 1"),
        ("\nobserve y ~ Normal(b * cumsum(x, t), 1)", r"'cumsum\(x, t\)' begins again"),
        ("\ndim k = max(x, t)\nobserve y ~ Normal(mean(x * index(k), k) * b, 1)", "over the 'k' of the new data"),
        ("\nobserve y ~ MvNormal(b, cov=1 * (t == t'))", "neither scored nor used to predict the others"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*one draw for all")
def test_what_the_predictions_would_not_show_is_said(statements, warning):
    text = 'b ~ Normal(0, 1)\ntable t from "t.csv" { g: factor, x: real, y: real }' + statements
    fit = fit_at(text, frames(t={"g": [1, 3], "x": [1, 2], "y": 0}), 2, b=1)
    with pytest.warns(UserWarning, match=warning):
        predicted(fit, t={"g": [2, 3, 4], "x": [1, 5, 9], "y": [0, None, 0]})


def test_what_cannot_be_drawn_is_said():
    with pytest.warns(UserWarning, match="only scored"):
        assert fit_at(ROWS + "observe y ~ Density(-b * x)", OLD, 2, b=1).predict().log_score == pytest.approx(-2)
    gappy = fit_at(ROWS.replace("real", "real?") + "observe y ~ Normal(b * x, 1)", OLD, 2, b=1)
    with pytest.warns(UserWarning, match="1 cells of 'y' have no prediction.*'x' is missing"):
        assert predicted(gappy, t={"x": [1, None]}).table.y_mean.isna().tolist() == [False, True]


def test_a_moved_fit_alone_serves_the_command(tmp_path, monkeypatch):
    fit_at(SUBJECTS, TWO, 200, **POINT).save(tmp_path / "old" / "fit.nc")
    shutil.move(tmp_path / "old", tmp_path / "new")
    monkeypatch.chdir(tmp_path / "new")
    pd.DataFrame({"subject": ["b"], "y": [600]}).to_csv("rows.csv", index=False)
    arguments = ("predict", "fit.nc", "--data", "trial=rows.csv", "--seed", 1, "-o")
    result = command_json(*arguments, "out.csv")
    assert (result["accuracy"], result["log_score"]) == (None, pytest.approx(stats.norm.logpdf(0, 0, 40)))
    columns = ["subject", "y", "line", "y_mean", "y_sd", "y_lower", "y_upper", "y_log_score"]
    assert list(pd.read_csv("out.csv")) == [*columns, "y_expected", "y_expected_lower", "y_expected_upper"]
    assert command(*arguments, "again.csv").code == 0
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv("again.csv"))
    assert "flatter" in command("predict", "fit.nc").out
    assert all("is an input" in refusal(*arguments, name) for name in ("fit.nc", "rows.csv"))
    assert "no table named 'trail'" in refusal("predict", "fit.nc", "--data", "trail=rows.csv")


@pytest.mark.published
def test_tallying_predicts_the_held_out_mammals(published):
    split = published / "mammal_split"
    model = specc.load(ROOT / "specs" / "tallying.cog")
    fit = model.fit(data={"cue": split / "cues.csv", "pair": split / "train.csv"}, seed=1)
    assert fit.predict({"pair": split / "test.csv"}).accuracy == pytest.approx(0.794, abs=0.01)
