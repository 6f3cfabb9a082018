"""A fit finds the posterior, or says that it did not."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import specc
from specc.inference import Executable, Explorer
from specc.inference.climbing import climb
from specc.inference.search import Landscape
from specc.plugins import Sampling
from support.commands import command, command_json, refusal
from support.compiled import compiled_for, problem_of
from support.documented import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")

TABLE = 'table d from "d.csv" { t: real, y: real }\n'
TIME, NOISE = np.linspace(0, 10, 400), np.random.default_rng(1).normal(size=400)


def squared(centre, sd):
    return TABLE + f"a ~ Normal({centre}, {sd})\nobserve y ~ Normal(a ^ 2, 1)"


def fitted(spec, y=None, **options):
    data = None if y is None else {"d": pd.DataFrame({"t": TIME[: len(y)], "y": y})}
    return specc.parse(spec).fit(data=data, **{"seed": 1, "draws": 500, "warmup": 500} | options)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_narrow_mode_is_found(seed):
    spec = TABLE + "omega ~ LogNormal(0.5, 1)\namp ~ HalfNormal(5)\nobserve y ~ Normal(amp * sin(omega * t), 1)"
    fit = fitted(spec, 3 * np.sin(4 * TIME) + 2 * np.sin(1.6 * TIME) + NOISE, seed=seed)
    assert fit.summary().loc["omega", "mean"] == pytest.approx(4, abs=0.02)


def test_chains_that_agree_on_a_poor_mode_start_again():
    y = np.repeat([0, 35], [5, 8]) + NOISE[:13] / 10
    fit = fitted(TABLE + "m ~ Normal(0, 20)\nobserve y ~ Cauchy(m, 0.1)", y)
    assert fit.summary().loc["m", "mean"] == pytest.approx(35, abs=0.1)
    assert "started again" in repr(fit)
    assert not any("mode" in warning for warning in fit.diagnostics)


@pytest.mark.parametrize(("centre", "sd"), [(0.5, 2), (1.5, 1.4)])
def test_a_mode_without_a_chain_is_reported_with_its_share(centre, sd):
    fit = fitted(squared(centre, sd), 4 + NOISE, init={"a": 2})
    weights = stats.norm.pdf(np.array([1, -1]) * np.sqrt(4 + NOISE.mean()), centre, sd)
    modes = fit._posterior.run.search.modes
    assert [(round(mode.value), mode.chains) for mode in modes] == [(2, 4), (-2, 0)]
    assert np.log(modes[0].share / modes[1].share) == pytest.approx(np.log(weights[0] / weights[1]), abs=0.4)
    (warning,) = fit.diagnostics
    assert "no chain" in warning
    assert "More draws will not help" in warning


def test_a_mode_without_mass_raises_no_alarm():
    fit = fitted(squared(2, 0.8), 4 + NOISE)
    assert (fit.summary().loc["a", "mean"], fit.diagnostics) == (pytest.approx(2, abs=0.05), [])


def test_a_mode_is_weighed_by_its_width_as_well_as_its_height():
    fit = fitted("x ~ Mixture(0.8: Normal(0, 1), 0.2: Normal(60, 0.01))", init={"x": 0})
    assert [mode.share for mode in fit._posterior.run.search.modes] == pytest.approx([0.8, 0.2], abs=0.05)


def test_chains_in_different_modes_are_not_told_to_draw_more():
    y = np.repeat([-2, 3], [60, 140]) + NOISE[:200]
    mixture = "Mixture(w: Normal(a, 1), 1 - w: Normal(b, 1))"
    spec = TABLE + f"a ~ Normal(0, 5)\nb ~ Normal(0, 5)\nw ~ Beta(2, 2)\nobserve y ~ {mixture}"
    for seed in (1, 2):
        advice = " ".join(fitted(spec, y, seed=seed).diagnostics)
        assert "'ordered'" in advice
        assert "--draws" not in advice


@pytest.mark.parametrize(("middle", "joined"), [("0", True), ("12 * exp(-0.5 * x ^ 2)", False)])
def test_a_curved_ridge_is_no_valley_unless_it_dips(middle, joined):
    problem = problem_of(f"x ~ Normal(0, 3)\ny ~ Normal(x ^ 2, 0.2) centered\nobserve 0 ~ Density(-({middle}))")
    x = np.random.default_rng(0).uniform(2, 4, (2, 50))
    land = Landscape(Executable(problem, compiled_for(problem)), {"x": x, "y": x**2})
    ends = land.scaled(land.executable.positions({"x": np.array([-3.0, 3.0]), "y": np.array([9.0, 9.0])}))
    assert (land.has_valley(*ends), land.has_ridge(*ends)) == (True, joined)


def test_a_chain_that_the_warm_up_moves_hides_no_mode():
    """The second chain is still far down the slope of the heavier mode when it is moved. No prior points there."""
    hills = "log(exp(-0.5 * x ^ 2) + 1e-300) else 3 - 40 * log1p((x - 1e9) ^ 2 / 80)"
    problem = problem_of(f"x ~ Flat()\nobserve 0 ~ Density(if x < 1000 then {hills})")
    executable = Executable(problem, compiled_for(problem))
    explorer = Explorer(executable, executable, Sampling(2, 200, 300, max_depth=1), np.random.default_rng(0))
    draws, search = explorer.run({"x": np.array([0.0, 2000.0])})
    assert search.modes or np.median(draws.values["x"]) == pytest.approx(1e9, abs=5)


def test_climbs_reach_scipy_s_optimum():
    def surface(points):
        return -np.array([optimize.rosen(x) for x in points]), -np.array([optimize.rosen_der(x) for x in points])

    starts = np.random.default_rng(0).uniform(0, 2, (8, 3))
    ends = climb(surface, starts, np.full(starts.shape, 0.01), 200, lambda points, _: np.zeros(len(points), bool))
    assert np.median(ends.points, axis=0) == pytest.approx([1, 1, 1], abs=0.05)


SCHOOLS = """table school from "d.csv" {{ y: real, se: real }}
mu ~ Normal({offset}, {scale})
tau ~ HalfNormal({scale})
theta[school] ~ Normal(mu, tau)
observe y ~ Normal(theta, se)"""


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e-4, 0), (1, 0), (1e6, 0), (1, 1e6)])
def test_the_unit_and_the_offset_of_the_data_do_not_matter(unit, offset):
    y, se = np.array([[28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]])
    data = {"school": pd.DataFrame({"y": offset + unit * y, "se": unit * se})}
    model = specc.parse(SCHOOLS.format(offset=offset, scale=5 * unit))
    fit, *others = (model.fit(data=data, seed=seed) for seed in (1, 2, 3))
    assert fit.divergences <= 10
    assert fit.summary()["ess_bulk"].min() > 800
    # One run in six takes 12 steps where the rest take 8, and a system's rounding decides which.
    assert np.mean([each.tree.sample_stats["n_steps"] for each in (fit, *others)]) < 12


@pytest.mark.published
def test_the_hierarchical_gaussian_filter_starts_where_its_prior_is(published):
    path = published / "hbayesdm" / "hgf_ibrb_single_exampleData.txt"
    model = specc.load(ROOT / "tests/cases/models/hgf.cog")
    fit = model.fit(data={"trial": path}, chains=2, warmup=200, draws=200, seed=1)
    assert fit.summary().loc["om2", "mean"] == pytest.approx(-3.896, abs=0.1)  # by quadrature


@pytest.fixture
def square(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"t": TIME, "y": 4 + NOISE}).to_csv("d.csv", index=False)
    (tmp_path / "m.cog").write_text(TABLE + "a ~ Normal(2, 0.5)\ns ~ HalfNormal(2)\nobserve y ~ Normal(a ^ 2, s)")
    return tmp_path


def test_chains_stay_in_the_mode_that_init_chose_and_a_better_one_is_named(square):
    (square / "start.json").write_text('{"a": -2}')
    for start, output in (("start.json", "first.nc"), ("first.nc", "second.nc")):
        result = command_json("fit", "m.cog", "--init", start, "--seed", 1, "-o", output)
        assert result["parameters"]["a"]["mean"] == pytest.approx(-2, abs=0.05)
        assert "over 99% of it, no chain" in " ".join(result["warnings"])
    assert command_json("summary", "second.nc")["warnings"] == result["warnings"]
    assert command("fit", "m.cog", "--init", "start.json", "--strict").code == 1
    assert "is an input" in refusal("fit", "m.cog", "--init", "first.nc", "-o", "first.nc")


@pytest.mark.parametrize(
    ("point", "words"),
    [({"s": -1}, "'s' is -1"), ({"s": 0}, "positive"), ({"b": 1}, "not a parameter"), ({"a": [1, 2]}, "one number")],
)
def test_a_bad_init_is_explained(square, point, words):
    (square / "start.json").write_text(json.dumps(point))
    assert words in refusal("fit", "m.cog", "--init", "start.json")


def test_a_fit_of_another_model_gives_the_starts_that_it_can():
    simple = fitted(squared(0, 2), 4 + NOISE, init={"a": -2})
    wider = TABLE + "a ~ Normal(0, 2)\nb ~ Normal(0, 1)\nobserve y ~ Normal(a ^ 2 + b * t, 1)"
    assert fitted(wider, 4 + NOISE, init=simple).summary().loc["a", "upper"] < 0
    with pytest.raises(specc.SpeccError, match="no parameter with the name"):
        fitted("z ~ Normal(0, 1)", init=simple)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["numpyro", "pymc"])
def test_other_engines_get_the_search_too(backend):
    fit = fitted(squared(0.5, 2), 4 + NOISE, init={"a": 2}, backend=backend, chains=2)
    assert "no chain" in fit.diagnostics[0]
