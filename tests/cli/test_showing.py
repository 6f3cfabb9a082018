"""`plot` and `report` from the command line, and what notebooks show."""

import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import specc
from specc.report.document import Picture
from support.awkward import FILE, LABELS, write_awkward_study
from support.commands import command, command_json, refusal
from support.posteriors import fit_at, frames

SIGNATURES = {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data.replace("\xa0", " ")


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return write_awkward_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def saved(spec, tmp_path_factory):
    """In a folder without the spec or the data."""
    path = tmp_path_factory.mktemp("elsewhere") / "fit.nc"
    specc.load(spec).fit(chains=2, seed=1, output=path)
    return path


@pytest.fixture(scope="module")
def page(saved):
    result = command_json("report", saved, "-o", saved.with_suffix(".html"), "--backend", "stan")
    assert result["ok"] and list(result["backends"]) == ["stan"] and result["backends"]["stan"]["points"] > 0
    return Page(saved.with_suffix(".html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("form", SIGNATURES)
def test_a_figure_is_saved_the_same_each_time(saved, tmp_path, form):
    first, second = (tmp_path / f"{name}.{form}" for name in "ab")
    for path in (first, second):
        assert command_json("plot", saved, "--kind", "ppc", "-o", path)["file"] == str(path)
    assert first.read_bytes().startswith(SIGNATURES[form])
    assert first.read_bytes() == second.read_bytes()


def test_labels_stay_text_in_a_figure(spec, tmp_path):
    path = tmp_path / "data.svg"
    assert command("plot", spec, "--kind", "data", "--by", "group", "-o", path).code == 0
    assert not any("script" in element.tag for element in ElementTree.parse(path).iter())
    assert LABELS[2] in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--kind", "forrest"], "Did you mean 'forest'"),
        (["--kind", "trace", "--by", "group"], "goes with the kinds ppc, data"),
        (["--kind", "ppc", "--by", "grup"], "Did you mean 'group'"),
        (["--kind", "data", "--var", "z"], "'z' is not an outcome"),
        (["--var", "nothing"], "nothing"),
        (["--set", "a=1"], "with a spec only"),
        (["-o", "figure.jpg"], ".png, .svg or .pdf"),
    ],
)
def test_a_bad_request_leaves_an_earlier_figure_whole(saved, tmp_path, options, message):
    path = tmp_path / "figure.png"
    path.write_bytes(b"earlier")
    assert message in refusal("plot", saved, "-o", path, *options)
    assert path.read_bytes() == b"earlier"


def test_refusals_of_files(spec, saved, tmp_path):
    assert "needs a fit" in refusal("plot", spec, "--kind", "trace", "-o", tmp_path / "a.png")
    assert ".html or .tex" in refusal("report", saved, "-o", tmp_path / "a.docx")
    assert "is an input" in refusal("report", saved, "-o", saved)
    assert "stan" in refusal("report", saved, "-o", tmp_path / "a.html", "--backend", "stann")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_page_is_whole_and_needs_nothing_else(page, saved):
    assert page.tags.count("img") == 6 and "math" in page.tags
    assert all(address.startswith(("#", "data:image/png")) for address in page.addresses)
    mean = specc.load_fit(saved).summary()["mean"].iloc[-1]
    for text in (f"{FILE}2101", "y180030", f"{mean:.3f}", "stanstanliagrees", "target +=", "numpy"):
        assert text in page.text
    assert str(saved.parent.parent) not in page.text


def test_users_text_is_never_markup(page, spec, saved):
    shown = Page(specc.load(spec)._repr_html_() + specc.load_fit(saved)._repr_html_())
    for each in (page, shown):
        assert "math" in each.tags and not {"script", "b", "i", "u"} & set(each.tags)
        assert all(label in each.text for label in LABELS)


def test_users_text_is_never_a_tex_command(saved, tmp_path):
    assert command_json("report", saved, "-o", tmp_path / "fit.tex")["ok"] is None
    text = (tmp_path / "fit.tex").read_text(encoding="utf-8")
    assert r"\input" not in text and "^^" not in text and not re.search(r"50%|[^\\]#1\\?_", text)
    rows = [line for line in text.splitlines() if line.startswith("größe")]
    assert [len(re.findall(r"(?<!\\)&", row)) for row in rows] == [5] * len(LABELS)


def test_every_warning_is_shown_as_text_and_nothing_says_all_is_well(spec, saved, tmp_path, monkeypatch):
    fit = specc.load_fit(saved)
    (data,) = fit._posterior.problem.dataset.rows["trial"].files
    assert "No sign of trouble" in fit._repr_html_()
    doubts = [f"'rt' is <b>999</b> at {data}:3, 100% absurd.", "Another mode has a_1 = 4."]
    monkeypatch.setattr("specc.report.rendering.diagnose", lambda *_: doubts)
    monkeypatch.setattr("specc.report.document._picture", lambda *_: Picture("", 0, ""))
    for name in ("fit.html", "fit.tex"):
        fit.report(tmp_path / name, verify=False)
    for page in (Page((tmp_path / "fit.html").read_text("utf-8")), Page(fit._repr_html_())):
        assert f"'rt' is <b>999</b> at {FILE}:3, 100% absurd." in page.text and doubts[1] in page.text
        assert "b" not in page.tags and "No sign of trouble" not in page.text and "sampler's" not in page.text
    text = (tmp_path / "fit.tex").read_text("utf-8")
    assert r"100\% absurd" in text and r"a\_1 = 4" in text and spec.parent.name not in text


def test_a_page_keeps_comments_apart_and_does_not_say_rows_of_row(tmp_path, monkeypatch):
    text = """table row from "d.csv" { x: real, y: real } where x > 0
        regression mu = x {
          intercept ~ Point(0)  # none is needed
          b ~ Normal(0, 1)
        }
        observe y ~ Normal(mu, 1)"""
    fit = fit_at(text, frames(row={"x": [0.0, 1.0, 2.0], "y": [1.0, 2.0, 3.0]}), draws=20, mu_b=[1])
    monkeypatch.setattr("specc.report.document._picture", lambda *_: Picture("", 0, ""))
    fit.report(tmp_path / "fit.html", verify=False)
    page = (tmp_path / "fit.html").read_text("utf-8")
    assert 'pre-line">intercept: none is needed\nFormula: x<' in page and "The rows were kept where" in page


def test_a_warning_about_the_data_reaches_the_report_without_its_folders(tmp_path):
    (tmp_path / "d.csv").write_text("y\n" + "0.5\n-0.5\n" * 30 + "57\n")
    (tmp_path / "m.cog").write_text('table t from "d.csv" { y: real }\nm ~ Normal(0, 1)\nobserve y ~ Normal(m, 1)')
    with pytest.warns(specc.SpeccWarning, match=tmp_path.name):
        fit = specc.load(tmp_path / "m.cog").fit(chains=2, seed=1)
    for name in ("fit.html", "fit.tex"):
        fit.report(tmp_path / name, verify=False)
        text = (tmp_path / name).read_text("utf-8")
        assert "m.cog:3" in text and "d.csv:62" in text
        assert tmp_path.parent.name not in text and "No sign of trouble" not in text


@pytest.mark.slow
def test_a_page_says_when_nothing_was_checked(saved, tmp_path):
    assert command_json("report", saved, "-o", tmp_path / "fit.html", "--no-verify")["backends"] == {}
    text = Page((tmp_path / "fit.html").read_text(encoding="utf-8")).text
    assert "Not checked" in text and "agrees" not in text


@pytest.mark.slow
def test_a_failed_check_is_on_the_page_and_in_the_exit_code(saved, tmp_path, monkeypatch):
    from specc.reference import Reference

    true_density = Reference.log_density
    monkeypatch.setattr(Reference, "log_density", lambda self, points: true_density(self, points) + 0.1)
    assert command_json("report", saved, "-o", tmp_path / "fit.html", "--backend", "stan", code=1)["ok"] is False
    assert "FAILS" in Page((tmp_path / "fit.html").read_text(encoding="utf-8")).text


@pytest.mark.slow
def test_drawing_leaves_pyplot_and_its_settings_alone():
    script = (
        "import sys, matplotlib, specc; specc.parse('m ~ Normal(0, 1)').plot()._repr_png_();"
        "assert 'matplotlib.pyplot' not in sys.modules and matplotlib.rcParams['text.parse_math']"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
