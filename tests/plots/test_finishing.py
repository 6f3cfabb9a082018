from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy import stats

import specc
from specc.plots import KINDS, caption_of, finish_figure, hold_values
from specc.plots.style import new_figure, paper_style
from support.commands import command_json, refusal
from support.posteriors import fit_with_draws, frames, warnings_of

TERMS = ["intercept", "distance(long-short)", "distance(long-short):predability(unpredictable-predictable)"]
CONDITIONS = ["an object relative clause with an animate head", "a subject relative clause with an inanimate head"]
RNG = np.random.default_rng(2)


@pytest.fixture(scope="module")
def fit():
    text = f"""dim term = ({", ".join(f'"{term}"' for term in TERMS)})
        table trial from "d.csv" {{ subject: factor, condition: factor, rt: real }}
        mu[condition] ~ Normal(6, 1)
        sigma ~ LogNormal(-1, 1)
        mu_corr_subject[term, term'] ~ LKJ(2)
        u[subject, term] ~ MvNormal(0, scale=sigma, corr=mu_corr_subject, over=term)
        observe rt ~ LogNormal(mu[condition] + u[subject, "intercept"], sigma)"""
    rows = {"subject": np.arange(400) % 2, "condition": np.repeat(CONDITIONS, 200), "rt": RNG.lognormal(6, 0.5, 400)}
    return fit_with_draws(
        text,
        frames(trial=rows),
        mu=RNG.normal(6, 0.05, (2000, 2)),
        sigma=RNG.lognormal(-0.7, 0.4, 2000),
        mu_corr_subject=[np.corrcoef(x) for x in RNG.normal(size=(2000, 3, 9))],
        u=RNG.normal(0, 0.05, (2000, 2, 3)),
    )


def words_of(figure):
    """Each text that is drawn, with its box in pixels."""
    with paper_style():
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    texts = list(figure.texts)
    for panel in figure.axes:
        texts += [panel.title, panel.xaxis.label, panel.yaxis.label]
        for axis in (panel.xaxis, panel.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
            texts += [text for place, text in ticks if low <= place <= high]
    return [(text.get_text(), text.get_window_extent(canvas.get_renderer())) for text in texts if text.get_text()]


def assert_is_tidy(figure):
    words = words_of(figure)
    assert not [(a, b) for (a, one), (b, other) in combinations(words, 2) if one.padded(-1).overlaps(other)]
    assert not [text for text, box in words if (box.min < -1).any() or (box.max > figure.bbox.max + 1).any()]
    return "|".join("".join(text.split()) for text, _ in words)


@pytest.mark.parametrize("kind", [pytest.param(k, marks=[pytest.mark.slow] * (k != "forest")) for k in KINDS])
def test_long_names_are_whole_and_apart(fit, kind):
    of_outcomes = kind in ("ppc", "data")
    words = assert_is_tidy(fit.plot(kind, by=["condition"] * of_outcomes))
    if of_outcomes:
        assert "".join(CONDITIONS[0].split()) in words
    else:
        assert f"mu_corr_subject[{TERMS[1]},{TERMS[2]}]" in words and words.count("mu_corr_subject[") == 3
        assert "|u[" not in words and "Notshown:u(6)" in words


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_takes_every_flag(fit, kind):
    chosen = {"by": "condition"} if kind in ("ppc", "data") else {"var": ["sigma", "exp(mu)"]}
    look = {"title": "Cost in $ and $", "xlabel": "Across", "ylabel": "Up", "caption": False, "size": (3.4, 3)}
    figure = fit.plot(kind, log=True, **chosen, **look)
    words = assert_is_tidy(figure).split("|")
    assert {"Costin$and$", "Across", "Up"} <= set(words) and tuple(figure.get_size_inches()) == (3.4, 3)
    assert caption_of(figure) and not figure.get_supxlabel()
    scales = ("linear", "log") if kind in ("trace", "data") else ("log", "linear")
    assert {(panel.get_xscale(), panel.get_yscale()) for panel in figure.axes} == {scales}


@pytest.mark.slow
def test_densities_are_those_of_the_logarithm(fit):
    (panel,) = fit.plot(var="sigma", log=True).axes
    for line, (mean, sd), error in zip(panel.lines, [(-0.7, 0.4), (-1, 1)], [0.25, 1e-9], strict=True):
        exact = np.log(10) * stats.norm.pdf(np.log(line.get_xdata()), mean, sd)
        assert line.get_ydata() == pytest.approx(exact, abs=error)
    values, density = fit.plot("ppc", log=True).axes[0].lines[-1].get_data()
    assert density @ np.gradient(np.log10(values)) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("law", ["rt: real }\nobserve rt ~ LogNormal(3, 1)", "rt: int }\nobserve rt ~ Poisson(3)"])
def test_bins_are_even_in_the_logarithm_and_lose_nothing(law):
    rows = frames(t={"rt": np.ceil(np.geomspace(30, 3000, 200))})
    bars = specc.parse('table t from "d.csv" { ' + law).plot("data", data=rows, log=True).axes[0].patches
    heights = [bar.get_height() for bar in bars]
    assert sum(heights) == 200 and np.ptp(heights) <= 3


def test_what_has_no_logarithm_is_refused(fit):
    for kind in ("posterior", "prior", "trace", "forest"):
        with pytest.raises(specc.SpeccError, match=r"--log needs values above 0, but .*'mu_corr_subject.*--var"):
            fit.plot(kind, var="mu_corr_subject", log=True)
    for family, complaint in (("Poisson(1)", "'y' goes down to 0"), ("Bernoulli(0.5)", "only categories")):
        model = specc.parse(f'table t from "d.csv" {{ y: int }}\nobserve y ~ {family}')
        with pytest.raises(specc.SpeccError, match=complaint):
            model.plot("data", data=frames(t={"y": [0, 1] * 20}), log=True)


def test_a_title_keeps_clear_of_a_legend():
    figure, (panel,) = new_figure()
    legend = figure.legend(panel.plot([0, 1]), ["a line"], loc="outside right upper")
    finish_figure(figure, title="A title that runs across the whole figure, and on")
    ((_, title),) = (pair for pair in words_of(figure) if pair[0].startswith("A title"))
    assert not title.overlaps(legend.get_window_extent())


def test_any_figure_can_be_finished():
    figure, (upright, sideways) = new_figure(2)
    upright.plot([-1, 1], [10, 1000])
    sideways.hlines([-1], [10], [1000])
    hold_values(sideways, "x")
    finish_figure(figure, log=True)
    assert (upright.get_yscale(), sideways.get_xscale(), sideways.get_yscale()) == ("log", "log", "linear")
    assert 5 < sideways.get_xlim()[0] < 10
    figure, (panel,) = new_figure()
    panel.plot([1, 2], [-3, 1])
    with pytest.raises(specc.SpeccError, match="goes down to -3"):
        finish_figure(figure, log=True)


@pytest.mark.slow
def test_too_small_a_size_is_said(fit):
    assert "too small" in warnings_of(fit.plot, size=(1.5, 1))[1]


def test_the_flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.cog").write_text("tau ~ HalfNormal(1)")
    flags = ("--title", "A <prior>", "--xlabel", "Spread", "--ylabel", "Belief", "--log", "--no-caption")
    caption = command_json("plot", "m.cog", "-o", "f.svg", *flags, "--size", "3,2")["caption"]
    drawn = (tmp_path / "f.svg").read_text("utf-8")
    assert 'width="216pt" height="144pt"' in drawn and all(x in drawn for x in ("A &lt;prior&gt;", "Spread", "Belief"))
    assert caption.startswith("Prior densities") and "Prior densities" not in drawn
    for size in ("600x400", "0x4", "nanx4", "6"):
        assert "inches" in refusal("plot", "m.cog", "-o", "g.png", "--size", size)
    assert not (tmp_path / "g.png").exists()


@pytest.mark.parametrize(("title", "said"), [("\U0001d4ab(A)", 0), ("a \U0010fffd", 1)], ids=["in STIX", "in no font"])
def test_a_letter_that_the_font_lacks_is_borrowed_or_warned_of_once(title, said, tmp_path):
    with paper_style():
        figure, (panel,) = new_figure()
        heading = panel.set_title(title)
    _, warned = warnings_of(finish_figure, figure, tmp_path / "f.svg")
    assert len(warned.splitlines()) == warned.count("no installed font has") == said
    assert len(heading.get_fontfamily()) == 2 - said
