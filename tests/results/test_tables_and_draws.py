"""A summary as a file, and the draws as one."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import specc
from specc.results import write_table
from support.commands import command, command_json, refusal
from support.posteriors import fit_with_draws, warnings_of
from support.summarised import POPULATION, SUBJECTS, mixed_fit, row_names

pytestmark = pytest.mark.filterwarnings("ignore:the fit is doubtful")


@pytest.fixture(scope="module")
def fit():
    return mixed_fit()


def read(file):
    return pd.read_csv(file, engine="pyarrow")  # it reads every digit


def test_a_csv_has_the_shown_rows_with_every_digit(fit, tmp_path):
    whole = fit.summary(output=tmp_path / "t.csv")
    assert read(tmp_path / "t.csv").set_index("parameter").rename_axis(None).equals(whole.loc[POPULATION])
    fit.summary(all_rows=True, output=tmp_path / "t.csv")
    assert list(read(tmp_path / "t.csv").parameter) == list(whole.index)


def test_a_value_over_rows_comes_with_their_columns(fit, tmp_path):
    fit.summary("error = y - mu", interval=0.5, output=tmp_path / "t.csv")
    table, (b, u) = read(tmp_path / "t.csv"), (fit._posterior.values[name] for name in "bu")
    own = np.repeat(b[:, :, None] + u, 2, axis=2).reshape(400, -1, 2)
    errors = table.y.to_numpy() - own[..., 0] - own[..., 1] * np.where(table.load == "high", 0.5, -0.5)
    expected = [errors.mean(0), errors.std(0, ddof=1), *np.quantile(errors, [0.25, 0.75], axis=0)]
    assert table[["mean", "sd", "lower", "upper"]].to_numpy() == pytest.approx(np.transpose(expected))
    assert list(table.subject[:3]) == ["s1", "s1", "s2"]
    assert list(table.mean_) == list(np.arange(10) * 2.5)  # the data's own column called `mean`


def test_a_second_dimension_becomes_a_column(fit, tmp_path):
    fit.summary(var=["X", "b"], output=tmp_path / "t.csv")
    table = read(tmp_path / "t.csv")
    slopes = table[(table.variable == "X") & (table.term == "load(high-low)")]
    assert list(slopes["mean"]) == list(np.where(slopes.load == "high", 0.5, -0.5)) == [-0.5, 0.5] * SUBJECTS
    assert table.subject.isna().sum() == 2


ESTIMATES = {"mean": [-0.12345, 1234.5], "sd": [0.05, 21.0], "lower": [-0.2, 1200.0], "upper": [0.0, 1270.0]}


def test_tables_for_a_paper(tmp_path):
    table = pd.DataFrame({"cell": ["a_b|*c*", "50% & $x"], "p": [0.5, 0.125], **ESTIMATES})
    assert write_table(table, tmp_path / "t.md", [], "<Means>").read_text("utf-8").splitlines() == [
        r"| cell       |     p |    Mean |     SD |      95% interval |",
        r"| ---------- | ----: | ------: | -----: | ----------------: |",
        r"| a_b\|\*c\* | 0.500 | -0.1235 | 0.0500 | [-0.2000, 0.0000] |",
        r"| 50% \& \$x | 0.125 |  1234.5 |   21.0 |  [1200.0, 1270.0] |",
        "",
        r"\<Means>",
    ]
    assert write_table(table, tmp_path / "t.tex", []).read_text("utf-8").splitlines()[5:-2] == [
        r"\begin{tabular}{lrrrr}",
        r"\toprule",
        r"cell & p & Mean & SD & 95\% interval \\",
        r"\midrule",
        r"a\_b\textbar{}*c* & 0.500 & $-$0.1235 & 0.0500 & {}[$-$0.2000, 0.0000] \\",
        r"50\% \& \$x & 0.125 & 1234.5 & 21.0 & {}[1200.0, 1270.0] \\",
        r"\bottomrule",
    ]


def test_a_long_latex_table_is_continued_and_loses_no_row(tmp_path):
    text = write_table(pd.DataFrame({"n": range(100)}), tmp_path / "t.tex", []).read_text("utf-8")
    assert (text.count(r"\begin{table}"), text.count(r"\caption")) == (3, 1)
    assert [int(line.split()[0]) for line in text.splitlines() if line[0].isdigit()] == list(range(100))


def test_a_table_carries_the_doubt_and_runs_nothing(tmp_path):
    fit = mixed_fit(stray=3, subjects=["=1+1", *"bcde"])
    for name in ("t.md", "t.tex", "t.csv"):
        fit.summary(var="mu", output=tmp_path / name)
    assert all("Warning: The chains disagree" in (tmp_path / name).read_text("utf-8") for name in ("t.md", "t.tex"))
    assert read(tmp_path / "t.csv").subject[0] == "'=1+1"


def test_draws_come_chain_by_chain_under_the_summarys_names(fit, tmp_path):
    table, summary = fit.draws(output=tmp_path / "d.csv"), fit.summary()
    assert list(table.columns) == [".chain", ".iteration", ".draw", *summary.index]
    assert table.iloc[[0, 199, 200, 399], :3].to_numpy().tolist() == [
        [1, 1, 1],
        [1, 200, 200],
        [2, 1, 201],
        [2, 200, 400],
    ]
    assert table["u[s3,intercept]"][205] == fit._posterior.values["u"][1, 5, 2, 0]
    assert read(tmp_path / "d.csv").equals(table)
    chosen = fit.draws(["b[intercept]", "up = b[intercept] > 0.3"], output=tmp_path / "d.parquet")
    assert pd.read_parquet(tmp_path / "d.parquet").equals(chosen)
    assert list(chosen.up) == list(table["b[intercept]"] > 0.3)


def test_draws_carry_their_warnings_and_have_a_limit(monkeypatch):
    assert "the fit is doubtful, and so are its draws" in warnings_of(mixed_fit(stray=3).draws)[1]
    for centre, is_warned in ((np.pi, True), (0, False)):
        angle = fit_with_draws("a ~ VonMises(0, 0)", {}, a=np.random.default_rng(1).vonmises(centre, 9, 400))
        assert ("both sides of the seam" in warnings_of(angle.draws)[1]) == is_warned
    monkeypatch.setattr("specc.limits.ARRAY_CELLS", 1000)
    with pytest.raises(specc.SpeccError, match="Choose fewer with --var"):
        mixed_fit().draws()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["summary", "draws"])
def test_the_fitted_data_are_not_overwritten(tmp_path, name):
    data = tmp_path / "d.csv"
    data.write_text("y\n1\n2\n")
    text = f'table t from "{data}" {{ y: real }}\nm ~ Normal(0, 1)\nobserve y ~ Normal(m, 1)'
    fit_with_draws(text, {}, m=np.arange(20)).save(tmp_path / "fit.nc")
    assert "is an input" in refusal(name, tmp_path / "fit.nc", "-o", data)
    assert "must end in .csv" in refusal(name, tmp_path / "fit.nc", "-o", tmp_path / "t.xlsx")
    assert data.read_text("utf-8") == "y\n1\n2\n"


@pytest.mark.slow
@pytest.mark.published
def test_the_n400s_summary_is_short_and_its_draws_leave(tmp_path):
    spec, saved = tmp_path / "n400.cog", tmp_path / "n400.nc"
    spec.write_text(f"""
        table trial from "{Path(os.environ["SPECC_PUBLISHED_DATA"], "n400.csv")}" {{
          subj: factor, item: factor, cloze: real, n400: real
        }}
        regression mu = center(cloze) + (center(cloze) | subj) + (center(cloze) | item) {{
          intercept ~ Normal(2, 5), b ~ Normal(0, 5), sd ~ HalfNormal(2), corr ~ LKJ(4)
        }}
        sigma ~ HalfNormal(20)
        observe n400 ~ Normal(mu, sigma)""")
    whole = command_json("fit", spec, "--draws", 200, "--seed", 1, "-o", saved)["parameters"]
    text = command("summary", saved).out
    assert (len(whole), len(row_names(text))) == (249, 9)
    assert len(text.splitlines()) < 35
    command_json("draws", saved, "--var", "mu_b", "-o", tmp_path / "draws.csv")
    draws = read(tmp_path / "draws.csv")
    assert set(draws) == {".chain", ".iteration", ".draw", "mu_b[center(cloze)]"}
    assert draws.iloc[:, 3].mean() == pytest.approx(whole["mu_b[center(cloze)]"]["mean"])
