"""Hidden chains and change points on each backend, and through the commands."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import specc
from specc import SpeccError
from specc.inference import Executable
from specc.inference.planning import sizes_in
from specc.ir import walk
from specc.lower import expressions
from support.compiled import assert_same_model, compiled_for, problem_of
from support.exported import prediction_surprises, readable_for, verdict_on
from support.hidden_cases import CHAIN, CHAINS, CHANGES, HEAD, POINT, READS, ROWS, STAY, STICKY, N, hidden_problem
from support.marginal import means_of
from support.posteriors import fit_at, frames

slow = pytest.mark.slow
LINES = {name: case.lines for name, case in (CHAINS | CHANGES).items()}
LINES["response times"] = (
    STAY + CHAIN + 'observe rt, ok ~ Wiener(m * index(state), 1.5, 0.5, if state == "guess" then 0.2 else 0.8)'
)
LINES["a parameter that reads the state"] = (
    STAY + CHAIN + "u[t] ~ Normal(3 * index(state), 1)\nobserve y ~ Normal(5 * index(state), 1)"
)
QUICK = ["groups", "one for each subject"]
TOGETHER = LINES["absorbing"] + "\n" + LINES["one for each subject"].replace("observe y", "observe gappy")


@pytest.mark.parametrize("name", [name if name in QUICK else pytest.param(name, marks=slow) for name in LINES])
def test_both_programs(name):
    problem = hidden_problem(LINES[name])
    assert_same_model(compiled_for(problem), problem)
    if name[0] not in "<>":  # these differ only in the data preparation, which both programs share
        verdict = verdict_on(readable_for(problem, "stan"), points=3)
        assert verdict.observations and not verdict.differences


@slow
@pytest.mark.parametrize("name", ["by row, after the last outcome", "a parameter that reads the state"])
def test_an_export_predicts_whole_paths(name):
    assert prediction_surprises(readable_for(hidden_problem(LINES[name]), "stan")) == {}


@slow
@pytest.mark.parametrize("backend", ["native", "numpyro", "pymc"])
def test_the_other_backends(backend):
    problem = hidden_problem(TOGETHER)
    assert_same_model(compiled_for(problem, backend), problem)


CHANGE_POINT = """
table t from "t.csv" { c: real }
before ~ Normal(0, 32)
after ~ Normal(0, 32)
sigma ~ HalfNormal(20)
tau ~ Categorical(1 / size(t), over=t')
observe c ~ Normal(if index(t) < index(tau) then before else after, sigma)
report when = index(tau)
"""


@slow
def test_a_change_point_among_very_many_rows():
    rng, count = np.random.default_rng(0), 23_560
    c = rng.normal(np.where(np.arange(count) < 15_000, 38, 31), 7)
    gain = stats.norm.logpdf(c, 38, 7) - stats.norm.logpdf(c, 31, 7)
    expected = special.logsumexp(gain.cumsum() - gain) - np.log(count) + stats.norm.logpdf(c, 31, 7).sum()
    expected += stats.norm.logpdf([38, 31], 0, 32).sum() + stats.halfnorm.logpdf(7, 0, 20)
    point = {"before": np.array([38.0]), "after": np.array([31.0]), "sigma": np.array([7.0])}

    tracemalloc.start()
    problem = problem_of(CHANGE_POINT, t={"c": c})
    assert problem.reference.log_density(point) == pytest.approx(expected, abs=1e-7)
    when = problem.reference.evaluate(problem.model.reports["when"].ref, point, rng=rng)
    assert abs(when[0] - 15_001) < 100
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50e6  # a byte for each row and value would be 555 MB

    compiled = compiled_for(problem, "native")
    assert Executable(problem, compiled).log_density(point) == pytest.approx(expected, abs=1e-7)
    for program in (compiled.program, readable_for(problem, "stan").program):
        sizes = sizes_in(program, problem.dataset) if not program.readable else {}
        parts = walk(*(expr for step in program.all_steps for expr in expressions(step)))
        assert all(sum(sizes.get(dim, count) >= count for dim in part.dims) <= 1 for part in parts)


@slow
@pytest.mark.published
def test_the_change_point_of_lee_and_wagenmakers(published):
    rows = specc.parse(CHANGE_POINT).fit(data=published / "changepoint.csv", seed=1, draws=500, chains=2).summary()
    assert rows.loc[["before", "after"], "mean"].tolist() == pytest.approx([37.9, 30.6], abs=0.15)
    assert rows.loc["when", "mean"] == pytest.approx(733, abs=2)


def fitted(lines, draws=1000):
    """With `m` as good as known, so that every result can be worked out by hand."""
    spec = HEAD.replace("Normal(0, 1)", f"Normal({POINT['m'][0]}, 0.0001)") + lines
    return specc.parse(spec).fit(data=pd.DataFrame(ROWS), seed=1, chains=2, draws=draws)


@pytest.fixture(scope="module")
def chain_fit():
    return fitted(CHAINS["groups"].lines + "report switches = sum(index(t) == 2 and state != state[t=1], t)")


@slow
def test_a_fit_reports_smoothed_states_and_reads_whole_paths(chain_fit):
    paths, logs = CHAINS["groups"].paths()
    means, chances = chain_fit.summary()["mean"], special.softmax(logs)
    assert [means[f"state[{row},engaged]"] for row in range(1, N + 1)] == pytest.approx(chances @ paths, abs=1e-4)
    assert means["switches"] == pytest.approx(chances @ (paths[:, 0] != paths[:, 1]), abs=0.03)


@slow
def test_what_compare_leaves_out(chain_fit):
    case = CHAINS["groups"]
    whole = case.given_only(range(N))
    by_row = sum(whole - case.given_only(np.delete(np.arange(N), row)) for row in range(N))
    elpd = {unit: specc.compare([chain_fit], unit=unit).elpd[0] for unit in (None, "nr", "subject")}
    assert elpd == pytest.approx({None: by_row, "nr": by_row, "subject": whole}, abs=1e-3)
    with pytest.raises(SpeccError, match="several rows out of a chain"):
        specc.compare([chain_fit], unit="ok")


@slow
@pytest.mark.filterwarnings("ignore:Bayes factors depend")
def test_the_marginal_likelihood(chain_fit):
    found = specc.compare([chain_fit], bayes_factor=True, seed=1).log_marginal_likelihood[0]
    assert found == pytest.approx(CHAINS["groups"].given_only(range(N)), abs=0.02)


@slow
def test_new_rows_start_their_chains_again(chain_fit):
    with pytest.warns(specc.SpeccWarning, match="begin at the chain's start"):
        found = chain_fit.predict(data=pd.DataFrame(ROWS), seed=1).log_score
    assert found * N == pytest.approx(CHAINS["groups"].given_only(range(N)), abs=1e-3)


@slow
@pytest.mark.filterwarnings("ignore::specc.SpeccWarning")  # so few draws are doubtful
def test_means_follow_a_chain_that_reads_the_column():
    fit = fitted('stay = match(s, "guess": logistic(-x), "engaged": 0.5)\n' + STICKY + CHAIN + READS, draws=60)
    for record in fit.means(by="x=-1,1.5", seed=1)["means"]:
        enter, engaged = special.expit(record["at"]["x"]), [0.6]
        for _ in range(3):
            engaged.append((1 - engaged[-1]) * enter + engaged[-1] * 0.5)
        expected = POINT["m"][0] * np.mean([engaged[nr - 1] for nr in ROWS["nr"]])
        assert record["mean"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("group", ["subject", "run"])
def test_means_by_a_chains_group_say_that_they_leave_out_the_fitted_states(group):
    head = HEAD.replace("nr: int", "nr: int, run: joined(subject, half)").replace("y: real,", "y: real, half: factor,")
    spec = head + STAY + CHAIN.replace("subject", group) + READS
    fit = fit_at(spec, frames(t=ROWS | {"half": list("pppqqqq")}), draws=4, m=0.7)
    result = means_of(fit, "subject")
    assert "the states that were fitted for each subject play no part" in result["warnings"]
    assert "keeps its own effects" not in result["description"]
    assert means_of(fit)["warnings"] == ""
