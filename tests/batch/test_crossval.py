import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import specc
from specc.arrays import row_kinds
from specc.batch import crossval
from support.commands import command, command_json, refusal
from support.studies import SPEC, write_study

pytestmark = [
    pytest.mark.usefixtures("own_cache"),
    pytest.mark.filterwarnings("ignore::specc.SpeccWarning"),
]
ROWS = pd.DataFrame(
    {"who": list("aabbcc"), "x": [0.0, 1, 2, 3, 4, 9], "y": [0.3, -0.4, 1.5, 0.9, 2.6, 1.1], "hit": [1, 1, 0, 1, 0, 0]}
)
TABLE = 'table t from "t.csv" { who: factor, x: real, y: real, hit: bool }\n'


def validate(*statements, rows=ROWS, table=TABLE, **options):
    models = [specc.parse(table + text) for text in statements]
    settings = {"repeats": 5, "draws": 2000, "warmup": 200, "score_draws": 4000, "seed": 1, "jobs": 1} | options
    return specc.crossval(models, data={"t": rows}, **settings)


def assert_among(result, exact, tolerance=0.03):
    """Every split's log score is that of one of the possible splits, and the splits differ."""
    gaps = np.abs(np.subtract.outer([split["log_score"] for split in result["splits"]], exact))
    assert gaps.min(axis=1).max() < tolerance
    assert len(set(gaps.argmin(axis=1))) > 1


def predictive(x, y, new_x, new_y):
    """The log density under `b ~ Normal(0, 1)` and `y ~ Normal(b * x, 1)`."""
    variance = 1 / (1 + x @ x)
    return stats.norm(variance * (x @ y) * new_x, np.sqrt(1 + variance * new_x**2)).logpdf(new_y).mean()


def test_statistics_come_from_the_training_rows():
    x, y, exact = ROWS.x.to_numpy(), ROWS.y.to_numpy(), []
    for out in np.eye(6, dtype=bool):
        centred = (x - x[~out].mean()) / 4
        exact.append(predictive(centred[~out], y[~out], centred[out], y[out]))
    spec = "b ~ Normal(0, 1)\nobserve y ~ Normal(b * (x - mean(x, t)) / 4, 1)"
    assert_among(validate(spec, train_size=5), exact)


def test_a_lagged_predictor_keeps_its_true_neighbour():
    x, y = ROWS.x.shift(fill_value=0).to_numpy(), ROWS.y.to_numpy()
    exact = [predictive(x[~out], y[~out], x[out], y[out]) for out in np.eye(6, dtype=bool)]
    spec = "b ~ Normal(0, 1)\nobserve y ~ Normal(b * (if missing(lag(x, t)) then 0 else lag(x, t)), 1)"
    # The last row lies far out, where the Monte Carlo error from 4,000 draws is as large as the tolerance.
    assert_among(validate(spec, train_size=5, draws=40_000, score_draws=80_000), exact)


def test_a_held_out_unit_is_predicted_from_the_population():
    exact = stats.norm(0, np.sqrt(2)).logpdf(ROWS.y).reshape(3, 2).mean(axis=1)
    result = validate("u[who] ~ Normal(0, 1)\nobserve y ~ Normal(u[who], 1)", train_size=2, unit="who", repeats=8)
    assert_among(result, exact, 0.05)
    assert (result["train_size"], result["test_size"]) == (2, 1)


def test_distinct_rows_are_scored_once_and_weighted(monkeypatch):
    sizes, score = [], crossval.score
    monkeypatch.setattr(
        crossval, "score", lambda c, *more: sizes.append(c.problem.dataset.size("t")) or score(c, *more)
    )
    rows = pd.DataFrame({"who": np.arange(1000), "x": [1] * 700 + [0] * 300, "y": 0, "hit": [1] * 600 + [0] * 400})
    spec = "p ~ Beta(900000, 100000)\nobserve hit ~ Bernoulli(if x == 1 then p else 0.5)"
    result = validate(spec, rows=rows, train_size=1, repeats=2, draws=100, score_draws=50)
    [row] = result["results"]
    assert (sizes, result["score_draws"]) == ([3, 3], 50)
    assert row["accuracy"] == pytest.approx(0.6 + 0.3 / 2, abs=0.001)  # a tie scores half
    assert row["log_score"] == pytest.approx(np.log([0.9, 0.1, 0.5]) @ [0.6, 0.1, 0.3], abs=0.003)


def test_specs_share_splits_and_differences_are_paired():
    spec = "const c = 0\nb ~ Normal(0, 0.00001)\nobserve y ~ Normal(b + c, 1)"
    result = validate(
        spec, spec.replace("c = 0", "d = 0").replace("+ c", "+ d"), train_size=3, sweep={"c": [0, 1]}, draws=50
    )
    assert [row["constants"] for row in result["results"]] == [{"c": 0}, {"c": 1}, {}]
    first, second, third = np.reshape([split["log_score"] for split in result["splits"]], (3, 5))
    np.testing.assert_allclose(first, third, atol=1e-4)
    assert np.ptp(first) > 0.1
    row = result["results"][1]
    assert (row["log_score"], row["log_score_se"]) == pytest.approx((second.mean(), stats.sem(second)))
    assert row["log_score_difference"] == pytest.approx((second - first).mean())
    assert row["log_score_difference_se"] == pytest.approx(stats.sem(second - first))


def test_a_sweep_compiles_once(monkeypatch):
    from specc.batch import refit

    calls, compile_model = [], refit.compile_model
    monkeypatch.setattr(
        refit, "compile_model", lambda *given, **named: calls.append(1) or compile_model(*given, **named)
    )
    spec = "const c = 1\nb ~ Normal(0, c)\nobserve y ~ Normal(b, 1)"
    assert len(validate(spec, train_size=3, repeats=2, sweep={"c": [1, 2, 3]}, draws=20)["splits"]) == 6
    assert calls == [1]


def test_densities_of_another_outcome_get_no_difference():
    choice = "b ~ Normal(0, 1)\nobserve hit ~ Bernoulli(logistic(b))"
    result = validate(choice, "b ~ Normal(0, 1)\nobserve 2 * hit - 1 ~ Normal(b, 1)", train_size=3, draws=100)
    row = result["results"][1]
    assert (row["accuracy_difference"], np.isnan(row["log_score_difference"])) == (0, True)
    assert any("cannot be compared" in warning for warning in result["warnings"])


def test_an_outcome_without_parameters_is_not_scored():
    spec = "p ~ Beta(1, 1)\nobserve hit ~ Bernoulli(p)"
    result = validate(spec, spec + "\nobserve y ~ Normal(0, 100)", train_size=3, repeats=2)
    assert result["results"][1]["log_score_difference"] == pytest.approx(0, abs=0.03)


LEARNER = """rate ~ Beta(40000, 60000)
recur t by who { v starts 0.5 then v + rate * (hit - v) }
observe hit ~ Bernoulli(v)"""


def test_a_held_out_learner_follows_its_own_history():
    exact = np.log([0.5 * 0.7, 0.5 * 0.3]) / 2
    assert_among(validate(LEARNER, train_size=2, unit="who", repeats=8, draws=50), exact, 0.002)


@pytest.mark.parametrize(
    ("spec", "options", "words"),
    [
        (LEARNER, {}, "--unit who"),
        ("b ~ Normal(0, 1)\nobserve y ~ Normal(b * (if missing(lag(y, t)) then 0 else lag(y, t)), 1)", {}, "leak"),
        ("u[who] ~ Flat()\nobserve y ~ Normal(u[who], 1)", {"unit": "who"}, "no training row"),
        ("b ~ Normal(0, 1)\nobserve mean(y, t) ~ Normal(b, 1)", {}, "nothing can be held out"),
    ],
)
def test_splits_that_would_mislead_are_refused(spec, options, words):
    with pytest.raises(specc.SpeccError, match=words):
        validate(spec, train_size=2, repeats=2, **options)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (("--train-size", 5), "from 1 to 4"),
        (("--repeats", 0), "--repeats"),
        (("--unit", "grup"), "Did you mean 'group'"),
        (("--sweep", "spread"), "such as eta="),
        (("--sweep", "spread=1,x"), "'x' is not a number"),
        (("--sweep", "spread=1,1"), "each once"),
        (("--sweep", "spred=1"), "Did you mean 'spread'"),
        (("--sweep", "spread=1", "--set", "spread=2"), "both set and swept"),
        (("--data", "trials=x.csv"), "Did you mean 'trial'"),
        (("--score-draws", 0), "--score-draws"),
    ],
)
def test_bad_options(tmp_path, more, words):
    assert words in refusal("crossval", write_study(tmp_path), "--train-size", 3, *more)


def test_specs_of_other_rows_are_refused(tmp_path):
    other = write_study(tmp_path / "other", SPEC.replace("< 100", "< 3"))
    assert "other rows" in refusal("crossval", write_study(tmp_path), other, "--train-size", 2)


@pytest.mark.parametrize("sweep", [(), ("--sweep", "spread=0.1,10")])
def test_the_table_and_the_figure(tmp_path, sweep):
    other = write_study(tmp_path / "other", SPEC.replace("spread", "width")).rename(tmp_path / "other" / "_$a$.cog")
    arguments = "crossval", write_study(tmp_path), other, "--train-size", 3, "--repeats", 2, "--jobs", 1, "--seed", 1
    done = command(*arguments, *sweep, "-o", tmp_path / "scores.svg")
    for row in command_json(*arguments, *sweep)["results"]:
        assert f"{row['log_score']:.4f} ± {row['log_score_se']:.4f}" in done.out
        assert row["accuracy"] is None
    assert "_$a$" in (tmp_path / "scores.svg").read_text("utf-8")


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2.5, np.nan])] * 3), min_size=1, max_size=30))
@settings(max_examples=50, derandomize=True, deadline=None)
def test_rows_are_of_one_kind_just_when_they_are_equal(rows):
    table, texts = np.array(rows, float), np.array([repr(row) for row in rows])
    kinds = row_kinds([table[:, 0], table[:, 1:]], len(rows))
    assert ((kinds[:, None] == kinds) == (texts[:, None] == texts)).all()


def test_a_mean_of_parameters_is_taken_over_the_training_rows_however_it_is_spelt():
    x, y, exact = ROWS.x.to_numpy(), ROWS.y.to_numpy(), []
    for out in np.eye(6, dtype=bool):
        centred = (x - x[~out].mean()) / 4
        exact.append(predictive(centred[~out], y[~out], centred[out], y[out]))
    for centre in ("mean(b * x, t)", "sum(b * x, t) / size(t)"):
        assert_among(validate(f"b ~ Normal(0, 1)\nobserve y ~ Normal((b * x - {centre}) / 4, 1)", train_size=5), exact)


@pytest.mark.parametrize(("bound", "comparable"), [("1.2", True), ("1.4", False), ("1.2 + 0 * b", False)])
def test_other_censoring_bounds_get_no_difference(bound, comparable):
    specs = (f"b ~ Normal(0, 1)\nobserve y ~ Normal(b, 1) censored [-inf, {end}]" for end in ("1.2", bound))
    row = validate(*specs, train_size=3, repeats=2, draws=50)["results"][1]
    assert np.isfinite(row["log_score_difference"]) == comparable
