"""Which rows a summary shows unasked, and how others are chosen and named."""

import re

import numpy as np
import pytest

import specc
from specc.cli.output import print_table
from specc.frontend import parse_spec
from specc.problem import bind
from specc.results import model_quantities, shown_by_default
from support.commands import command, command_json, refusal
from support.documented import ROOT
from support.posteriors import fit_with_draws, frames
from support.summarised import POPULATION, SUBJECTS, mixed_fit, row_names

TRIALS = 'table trial from "t.csv" { subject: factor, cond: factor, side: factor("l", "r"), x: real, y: real }\n'


def shown(text, subjects=4):
    rows = np.arange(6 * subjects)
    trial = {"subject": rows // 6, "cond": rows % 3, "side": np.array(["l", "r"])[rows % 2], "x": rows, "y": rows}
    problem = bind(parse_spec(TRIALS + text), frames(trial=trial))
    return {each.name: len(each.cells) for each in shown_by_default(problem, model_quantities(problem))[0]}


@pytest.mark.parametrize(
    ("text", "subjects", "expected"),
    [
        ("u[subject] ~ Normal(0, s)\nreport own = exp(u)\nown_t[subject] ~ Uniform(0, 1)", 4, {}),
        ("z[subject] ~ Normal(0, 1)\nobserve y ~ Normal(s * z[subject], 1)", 4, {}),
        ("u[subject, cond] ~ Normal(0, s)\nv[subject] ~ Normal(0, s)\nb[side] ~ Normal(0, 1)", 4, {"b": 2}),
        ("u[subject] ~ Normal(0, s)\nb[cond, side] ~ Normal(0, 1)", 4, {"b": 6}),
        ("m[cond] ~ Normal(0, 1)\nu[subject, cond] ~ Normal(m, s)\nreport e = exp(m)", 4, {"m": 3, "e": 3}),
        ("b[side] ~ Normal(0, s)", 4, {"b": 2}),
        ("a[subject] ~ Normal(0, 1)", 12, {"a": 12}),
        ("a[subject] ~ Normal(0, 1)\nb[subject] ~ Normal(0, 1)\nc[cond] ~ Normal(0, 1)", 12, {"c": 3}),
        ("lapsed[trial] ~ Bernoulli(0.1)", 4, {}),
        ("dim k = 8\nw[k] ~ Normal(0, s)\nobserve y ~ Normal(sum(w * cos(index(k) * x), k), 1)", 4, {}),
        ("dim k = 3\nm[k] ~ Normal(0, s)\nobserve y ~ Normal(m[1] + m[2] * m[3], 1)", 4, {"m": 3}),
        (f"dim term = {tuple(range(100, 130))}\nb[term] ~ Normal(0, s)", 4, {"b": 30}),
    ],
)
def test_own_values_go_and_the_population_stays(text, subjects, expected):
    assert shown("s ~ HalfNormal(1)\n" + text, subjects) == {"s": 1, **expected}


def test_eight_schools_and_cue_weights_stay():
    schools = (
        'table school from "s.csv" { y: real }\ns ~ HalfNormal(1)\nt[school] ~ Normal(0, s)\nobserve y ~ Normal(t, 1)'
    )
    tallying = specc.load(ROOT / "specs" / "tallying.cog")._spec
    for problem in (bind(parse_spec(schools), frames(school={"y": range(8)})), bind(tallying)):
        assert shown_by_default(problem, model_quantities(problem))[1] == []


def test_a_long_grouping_goes_even_if_its_levels_are_declared():
    text = f'table t from "t.csv" {{ g: factor{tuple(range(1, 31))} }}\ns ~ HalfNormal(1)\nu[g] ~ Normal(0, s)'
    problem = bind(parse_spec(text), frames(t={"g": range(1, 31)}))
    assert [each.name for each in shown_by_default(problem, model_quantities(problem))[0]] == ["s"]


def test_with_no_population_the_first_subjects_are_shown():
    assert shown("a[subject] ~ Normal(0, 1)\nb[subject] ~ Normal(0, 1)", subjects=40) == {"a": 10, "b": 10}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    file = tmp_path_factory.mktemp("mixed") / "fit.nc"
    mixed_fit().save(file)
    return file


def test_people_read_the_population_and_programs_get_everything(saved):
    text, whole = command("summary", saved).out, command_json("summary", saved)["parameters"]
    assert row_names(text) == POPULATION
    own = [row for name, row in whole.items() if name.startswith("u[")]
    ess, r_hat = min(row["ess_bulk"] for row in own), max(row["r_hat"] for row in own)
    assert f"Not shown: {2 * SUBJECTS} values of u (lowest ESS {ess:.0f}, highest R-hat {r_hat:.3f}). --all" in text
    assert len(whole) == 2 + 2 + 3 * 4 + 2 * SUBJECTS
    assert (
        row_names(command("summary", saved, "--all").out) == list(whole) == list(specc.load_fit(saved).summary().index)
    )


@pytest.mark.slow
def test_a_warning_names_a_value_that_is_not_shown(tmp_path):
    mixed_fit(stray=3).save(tmp_path / "fit.nc")
    done = command("summary", tmp_path / "fit.nc")
    assert "The chains disagree about u[s1,load(high-low)]" in done.err
    assert "No sign of trouble" not in done.out
    assert float(re.search(r"highest R-hat ([\d.]+)", done.out)[1]) > 1.5


@pytest.mark.slow
def test_a_notebook_and_a_report_show_the_same_rows(saved, tmp_path):
    fit = specc.load_fit(saved)
    page = fit._repr_html_()
    assert re.findall(r"<tr><td>(.*?)</td>", page) == POPULATION
    assert "fit.summary() lists them" in page
    fit.report(tmp_path / "methods.tex")
    latex = (tmp_path / "methods.tex").read_text("utf-8")
    assert f"Not shown: {2 * SUBJECTS} values of u" in latex
    assert len(re.findall(r"(?m)\d \\\\$", latex.partition("{longtable}")[2])) == len(POPULATION)


@pytest.mark.parametrize(
    ("var", "names"),
    [
        (["R"], ["R[intercept,load(high-low)]"]),
        (["u[s2, intercept]", "b[load(high-low)]"], ["u[s2,intercept]", "b[load(high-low)]"]),
        (["mu[3]"], ["mu[3]"]),
        (["b", "b[intercept]"], ["b[intercept]", "b[load(high-low)]"]),
    ],
)
def test_rows_are_chosen(var, names):
    assert list(mixed_fit()._listing(var=var).records) == names


def test_expressions_are_named_and_build_on_each_other():
    fit = mixed_fit()
    texts = ["ratio=exp(b[load(high-low)])", "large = ratio >= 1.5", "large == 1", 'own = ratio * u["intercept"]']
    table = fit.summary(texts, var="mu[2]")
    b, u = (fit._posterior.values[name].reshape(400, -1) for name in "bu")
    ratio = np.exp(b[:, 1])
    assert list(table.index[:4]) == ["mu[2]", "ratio", "large", "large == 1"]
    expected = [(b[:, 0] + u[:, 0] + (b[:, 1] + u[:, 1]) / 2).mean(), ratio.mean(), *[(ratio >= 1.5).mean()] * 2]
    assert table["mean"].to_numpy() == pytest.approx([*expected, *(ratio[:, None] * u[:, ::2]).mean(0)])


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("--var", "b[load(hihg-low)]", "Did you mean 'b[load(high-low)]'?"),
        ("--var", "taus", "--var:1: unknown name 'taus'"),
        ("--var", "u[nobody,intercept]", "'nobody' is not a label of 'subject'"),
        ("--expr", 'u["nobody", "intercept"]', "'nobody' is not a label of 'subject'"),
        ("--expr", "tau = 0", "To test for equality, write '=='"),
    ],
)
def test_a_mistaken_choice_is_explained(saved, flag, text, message):
    assert message in refusal("summary", saved, flag, text)


def test_an_element_of_a_latent_has_its_exact_probability():
    text = 'table t from "t.csv" { y: real }\nm ~ Normal(0, 1)\nz[t] ~ Bernoulli(0.5)\nobserve y ~ Normal(m * z, 1)'
    fit = fit_with_draws(text, frames(t={"y": [0.0, 2.0]}), m=np.ones(20))
    assert fit.summary(var="z[2]")["mean"].tolist() == pytest.approx([1 / (1 + np.exp(-1.5))])


@pytest.mark.parametrize("width", [80, 100])
def test_long_names_stay_whole_on_a_narrow_terminal(capsys, monkeypatch, width):
    both = "distance(long-short):predability(unpredictable-predictable)"
    names = ["sigma", f"mu_b[{both}]", f"mu_corr_subject[distance(long-short),{both}]"]
    numbers = ["-0.0402", "0.0306", "[-0.1019, 0.0142]", "1770", "1.000"]
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    print_table(["", "mean", "sd", "95% interval", "ESS", "R-hat"], [[name, *numbers] for name in names], numeric=True)
    lines = capsys.readouterr().out.splitlines()[2:]
    assert max(map(len, lines)) == width
    assert sum(both in line for line in lines) == 2
    assert "".join("".join(lines).split()) == "".join(name + "".join(numbers) for name in names).replace(" ", "")
