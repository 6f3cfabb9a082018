"""`specc means` on real fits: its text, JSON, tables and figures."""

import numpy as np
import pandas as pd
import pytest

import specc
from specc.means import marginal_means
from specc.plots.means import means_figure
from support.commands import command, command_json, refusal
from support.marginal import around, means_of
from support.posteriors import fit_with_draws, frames, warnings_of

rng = np.random.default_rng(4)
N = 150
F, G, SUBJECT = (rng.choice(len(p), N, p=p) for p in ([0.5, 0.3, 0.2], [0.65, 0.35], [0.25] * 4))
X = rng.uniform(1, 5, N)
Y = 1 + 0.6 * F + 0.8 * G * (F == 2) + 0.3 * X + 0.4 * SUBJECT + rng.normal(0, 0.5, N)
STUDY = {"subject": SUBJECT, "f": np.array(list("abc"))[F], "g": np.array(["=x", "$y$"])[G], "n": X, "y": Y}
SPEC = """
table trial from "d.csv" { subject: factor, f: factor("a", "b", "c"), g: factor("=x", "$y$"), n: real, y: real }
cell[f, g] ~ Normal(0, 2)
slope ~ Normal(0, 1)
tau ~ HalfNormal(0.3)
u[subject] ~ Normal(0, tau)
sigma ~ HalfNormal(1)
observe y ~ LogNormal(cell[f, g] + slope * n + u[subject], sigma)
"""


@pytest.fixture(scope="module")
def made_up():
    """With too few draws to be trusted."""
    shapes = {"cell": (3, 2), "slope": (), "tau": (), "u": (4,), "sigma": ()}
    return fit_with_draws(SPEC, frames(trial=STUDY), **{n: around(rng, 0.3, 0.03, *s) for n, s in shapes.items()})


@pytest.fixture(scope="module")
def saved(made_up, tmp_path_factory):
    path = tmp_path_factory.mktemp("means") / "fit.nc"
    made_up.save(path)
    return path


@pytest.mark.slow
def test_text_says_what_was_averaged_and_carries_the_fits_doubt(saved, tmp_path):
    done = command("means", saved, "--by", "n", "--pairs", "g", "--typical", "subject", "-o", tmp_path / "t.csv")
    words = " ".join(done.out.split())
    assert "averaged over the 150 fitted rows of trial, with n and g set" in words and "P(> 0)" in words
    assert len(done.out.splitlines()) < 35 and "the fit is doubtful" in done.err
    table = pd.read_csv(tmp_path / "t.csv")
    assert list(table) == ["n", "g", "mean", "sd", "lower", "upper", "p_positive"] and len(table) == 3 * 31
    assert table["mean"][62] == pytest.approx(table["mean"][1] - table["mean"][0])
    assert not table.g.str.startswith("=").any()


def test_json_is_what_python_gives(saved, made_up):
    result = command_json("means", saved, "--by", "f", "--by", "n=2,3", "--pairs", "f", "--interval", 0.5, "--seed", 1)
    same, _ = warnings_of(made_up.means, {"f": None, "n": np.arange(2, 4)}, pairs="f", interval=0.5, seed=1)
    assert result == same | {"warnings": result["warnings"]}
    assert set(result["pairs"][0]) >= {"at", "later", "earlier", "p_positive", "mean", "sd", "lower", "upper"}


@pytest.mark.slow
def test_a_bad_output_is_refused(saved, tmp_path):
    assert ".csv" in refusal("means", saved, "-o", tmp_path / "means.docx")
    before = saved.read_bytes()
    refusal("means", saved, "-o", saved)
    assert saved.read_bytes() == before


def figure_of(fit, *by):
    means, _ = marginal_means(fit._posterior, by, None, (), (), (), 0.95, 1)
    return means_figure(means), means.means


def test_an_interaction_plot_shows_the_means(made_up):
    figure, records = figure_of(made_up, "f", "g", "n=2,3")
    assert [panel.get_title() for panel in figure.axes] == ["n: 2", "n: 3"]
    assert [text.get_text() for text in figure.legends[0].texts] == ["=x", "$y$"]
    own = [each for each in records if each["at"]["g"] == "$y$" and each["at"]["n"] == 3]
    assert figure.axes[1].lines[1].get_ydata() == pytest.approx([each["mean"] for each in own])
    bars = np.array(figure.axes[1].collections[1].get_segments())[..., 1]
    assert bars == pytest.approx(np.array([[each["lower"], each["upper"]] for each in own]))


def test_a_curve_runs_across_whatever_its_place(made_up):
    figure, records = figure_of(made_up, "g", "n")
    (panel,) = figure.axes
    assert panel.get_xlabel() == "n" and len(panel.collections) == 2
    assert panel.lines[0].get_xydata() == pytest.approx(np.array([[x["at"]["n"], x["mean"]] for x in records[:31]]))


@pytest.mark.slow
def test_a_figure_for_a_paper(saved, tmp_path):
    flags = "--title", "Reading", "--ylabel", "Time (s)", "--log", "--size", "5x3", "--no-caption"
    assert command("means", saved, "--by", "f", "--by", "g", *flags, "-o", tmp_path / "f.svg").code == 0
    drawn = (tmp_path / "f.svg").read_text("utf-8")
    assert "Time (s)" in drawn and "$y$" in drawn and "posterior means" not in drawn


@pytest.mark.slow
def test_a_real_fit_with_few_subjects():
    fit, _ = warnings_of(specc.parse(SPEC).fit, data=pd.DataFrame(STUDY), seed=1)
    cell, slope, tau, u, sigma = (x.reshape(4000, *x.shape[2:]) for x in fit._posterior.values.values())
    rows = np.exp(slope[:, None] * X + sigma[:, None] ** 2 / 2)
    cases = [
        ({}, (rows * np.exp(u[:, SUBJECT])).mean(1)),
        ({"typical": "subject"}, rows.mean(1)),
        ({"new": "subject"}, rows.mean(1) * np.exp(tau**2 / 2)),
    ]
    for options, average in cases:
        result, _ = warnings_of(fit.means, ["f", "g"], pairs="g", seed=1, **options)
        last = np.exp(cell[:, 2]) * average[:, None]
        for got, draws in ((result["means"][-1], last[:, 1]), (result["pairs"][-1], last[:, 1] - last[:, 0])):
            assert got["mean"] == pytest.approx(draws.mean(), rel=0.002)
            assert got["sd"] == pytest.approx(draws.std(), rel=0.03)


@pytest.mark.slow
def test_a_smooth_follows_a_curve():
    x = np.linspace(0, 6, 200)
    model = specc.parse("""
        table t from "d.csv" { x: real, y: real }
        regression mu = smooth(x) { intercept ~ Normal(0, 2), b ~ Normal(0, 2), smooth_sd ~ HalfNormal(2) }
        sigma ~ HalfNormal(1)
        observe y ~ Normal(mu, sigma)""")
    data = pd.DataFrame({"x": x, "y": np.sin(x) + np.random.default_rng(1).normal(0, 0.2, 200)})
    fit, _ = warnings_of(model.fit, data=data, seed=1)
    result, _ = warnings_of(fit.means, "x=1,2,3,4,5")
    assert [row["mean"] for row in result["means"]] == pytest.approx(np.sin([1, 2, 3, 4, 5]), abs=0.13)


def test_a_table_for_a_paper_has_the_terminals_probabilities(made_up, tmp_path):
    warnings_of(made_up.means, "n=2,3", pairs="n", output=tmp_path / "t.md")
    header, _, first, _, pair = (tmp_path / "t.md").read_text("utf-8").splitlines()[:5]
    assert [line.split("|")[-2].strip() for line in (header, first, pair)] == ["P(> 0)", "", "> 0.999"]


def test_values_that_pairs_lists_are_not_passed_over(made_up):
    result, _ = warnings_of(made_up.means, "f", pairs="f=a,c")
    assert [(pair["later"], pair["earlier"]) for pair in result["pairs"]] == [("c", "a")]
    with pytest.raises(specc.SpeccError, match="'f' twice"):
        made_up.means("f=a,b", pairs="f=a,c")


def test_a_table_called_row_is_not_named():
    spec = 'table row from "d.csv" { y: real }\nm ~ Normal(0, 1)\nobserve y ~ Normal(m, 1)'
    fit = fit_with_draws(spec, frames(row={"y": [1.0, 2.0]}), m=around(rng, 0, 1))
    assert "averaged over the 2 fitted rows." in means_of(fit)["description"]
    page = specc.parse(spec)._repr_html_()
    assert "runs over the rows" in page and "rows of row" not in page
