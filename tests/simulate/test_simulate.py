import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import specc
from support.commands import command, command_json, refusal
from support.posteriors import frames

LINE = """
table trial from "design.csv" { x: real, rt: real = "RT" } where rt > 0 and x < 100
a ~ Normal(0, 1)
sigma ~ HalfNormal(1)
observe log(rt) ~ Normal(a * x, sigma)
"""
LEARNER = """
table trial from "t.csv" { subject: factor, choice: bool }
stay ~ Beta(1, 1)
recur trial by subject { last starts 0 then choice }
observe choice ~ Bernoulli(if last == 1 then stay else 1 - stay)
"""
X = np.tile([0.0, 1.0], 500)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "line.cog").write_text(LINE)
    (tmp_path / "point.json").write_text(json.dumps({"a": 2, "sigma": 0.5}))
    pd.DataFrame({"x": [*X, 500]}).to_csv("design.csv", index=False)
    return tmp_path


def test_a_design_without_outcomes_gives_data_that_the_spec_reads_back(folder):
    result = command_json("simulate", "line.cog", "--at", "point.json", "-o", "out.csv", "--seed", 1)
    assert (result["values"], result["warnings"]) == ({"a": 2, "sigma": 0.5}, [])
    table = pd.read_csv("out.csv")
    assert list(table) == ["x", "RT"]
    assert table.x.tolist() == X.tolist()
    assert stats.kstest(np.log(table.RT) - 2 * X, stats.norm(0, 0.5).cdf).pvalue > 0.01
    assert command("check", "line.cog", "--data", "trial=out.csv").code == 0


@pytest.mark.parametrize("given", [np.nan, 1.0, np.where(X, np.nan, 1)])
def test_what_the_outcome_column_holds_does_not_matter(given):
    model = specc.parse(LINE)
    absent, present = (frames(trial={"x": X} | outcome) for outcome in ({}, {"RT": given}))
    tables = [model.simulate(prior=True, data=data, seed=3).table for data in (absent, present)]
    pd.testing.assert_frame_equal(*tables)


def test_a_partial_point_needs_the_prior_too(folder):
    (folder / "point.json").write_text('{"a": 2}')
    assert "no value for 'sigma'. Add --prior" in refusal("simulate", "line.cog", "--at", "point.json", "-o", "out.csv")
    assert "--prior, or --at" in refusal("simulate", "line.cog", "-o", "out.csv")
    assert not (folder / "out.csv").exists()
    done = command("simulate", "line.cog", "--at", "point.json", "--prior", "-o", "out.csv")
    assert "a = 2.0" in done.out
    assert "sigma = " in done.out


@pytest.mark.parametrize("name", ["design.csv", "line.cog", "point.json"])
def test_inputs_are_not_overwritten(folder, name):
    assert "is an input" in refusal("simulate", "line.cog", "--at", "point.json", "-o", name)


def test_values_outside_a_domain_are_named(folder):
    with pytest.raises(specc.SpeccError, match=r"must be positive, but 'sigma' is -1"):
        specc.load("line.cog").simulate({"a": 0, "sigma": -1})


def test_a_learner_sees_its_own_choices():
    design = frames(trial={"subject": np.tile(np.arange(50), 60)})
    choices = specc.parse(LEARNER).simulate({"stay": 0.9}, data=design, seed=1).table.choice.to_numpy().reshape(60, 50)
    assert (choices[1:] == choices[:-1]).mean() == pytest.approx(0.9, abs=0.02)
    assert choices[30:].mean() == pytest.approx(0.5, abs=0.12)


def test_a_latent_can_follow_outcomes_that_the_design_lacks():
    text = """
    table trial from "t.csv" { n: int, y: real }
    recur trial { last starts 1 then y }
    low[trial] ~ Bernoulli(last > 0)
    observe y ~ Normal(if low then -10 else 10, 1)
    """
    result = specc.parse(text).simulate(prior=True, data=frames(trial={"n": range(6)}), seed=1)
    assert np.sign(result.table.y).tolist() == [-1, 1] * 3
    assert result.latents == {"low": [1, 0] * 3}


def test_empty_outcomes_that_the_spec_reads_as_data_are_named():
    head, design = 'table p from "p.csv" { hits: int, misses: int }\n', frames(p={"misses": [3, 4]})
    counts = specc.parse(head + "r ~ Beta(1, 1)\nobserve hits ~ Binomial(hits + misses, r)")
    with pytest.raises(specc.SpeccError, match="reads 'hits' as given data"):
        counts.simulate(prior=True, data=design)
    bounded = specc.parse(head + "r ~ Uniform(0, max(hits, p))\nobserve hits ~ Poisson(r)")
    with pytest.raises(specc.SpeccError, match="prior of 'r' is computed from 'hits'"):
        bounded.simulate(prior=True, data=design)
    assert bounded.simulate({"r": 50}, data=design, seed=1).table.hits.between(25, 80).all()


@pytest.mark.parametrize(
    ("table", "observe", "warning"),
    [
        ("{ y: int }", "y ~ Normal(m, 1)", "would not read the simulated data back"),
        ("{ y: real } where y > 0", "y ~ Normal(m, 1)", "will drop"),
        ("{ y: real }", "y > 0 ~ Bernoulli(m)", "got a new one"),
        ("{ y: int }", "y ~ Binomial(y + 3, m)", "computed from the given outcomes"),
        ("{ y: real }", "y ~ Normal(m, 1)", "the priors rule these values out"),
    ],
)
def test_data_that_would_not_give_the_values_back_come_with_a_warning(table, observe, warning):
    model = specc.parse(f'table t from "t.csv" {table}\nm ~ Uniform(0, 1)\nobserve {observe}')
    with pytest.warns(UserWarning, match=warning):
        model.simulate({"m": 2 if "priors" in warning else 0.5}, data=frames(t={"y": [1] * 50}), seed=1)


def test_each_table_with_an_outcome_gets_a_file(folder):
    (folder / "people.csv").write_text("id\nann\nbob\n")
    (folder / "trials.csv").write_text("who\nbob\nbob\nann\n")
    (folder / "two.cog").write_text("""
    table person from "people.csv" key id { iq: real }
    table trial from "trials.csv" { who: factor of person, y: real }
    u[person] ~ Normal(0, 100)
    observe y ~ Normal(u[who], 0.001)
    observe iq ~ Normal(u, 0.001)
    """)
    result = command_json("simulate", "two.cog", "--prior", "-o", "out.csv")
    assert result["files"] == {"trial": "out.csv", "person": "out.person.csv"}
    ann, bob = result["values"]["u"]
    assert pd.read_csv("out.csv").y.tolist() == pytest.approx([bob, bob, ann], abs=0.01)
    assert pd.read_csv("out.person.csv").iq.tolist() == pytest.approx([ann, bob], abs=0.01)


def test_specs_without_a_table():
    drawn = specc.parse("dim k = 2\nm[k] ~ Normal(0, 1)").simulate(prior=True)
    assert drawn.table.to_dict("records") == [dict(zip(["m[1]", "m[2]"], drawn.values["m"], strict=True))]
    with pytest.warns(UserWarning, match="got a new one"):
        coin = specc.parse("const k = 7\np ~ Uniform(0, 1)\nobserve k ~ Binomial(10, p)").simulate({"p": 1})
    assert coin.table.to_dict("records") == [{"k_simulated": 10}]


def test_an_outcome_that_is_scaled_by_its_own_statistics():
    model = specc.parse('table t from "t.csv" { x: real, y: real }\nobserve y - mean(y, t) ~ Normal(x, 1e-9)')
    with pytest.warns(UserWarning, match="scaled back by statistics of the given data"):
        table = model.simulate(prior=True, data=frames(t={"x": [1, 2], "y": [10, 30]})).table
    assert table.y.tolist() == pytest.approx([21, 22])
    with pytest.raises(specc.SpeccError, match="statistic of 'y', which is empty"):
        model.simulate(prior=True, data=frames(t={"x": [1, 2]}))
