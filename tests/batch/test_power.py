"""Design analysis: `recover` with `--at`, `--size` and `--expr`."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import specc
from specc.batch.refit import Refitter
from specc.errors import CheckFailed
from support.commands import command, command_json, refusal
from support.studies import write_study

pytestmark = [
    pytest.mark.usefixtures("own_cache"),
    pytest.mark.filterwarnings("ignore::specc.SpeccWarning"),
]
QUICK = "--chains", 1, "--draws", 100, "--warmup", 100, "--jobs", 1, "--seed", 1
SOUND = {"divergences": 0, "unmixed": False, "modes": False}
TABLE = 'table t from "simulated.csv" { subject: factor, y: real }\n'
MEAN = TABLE + "const noise = 1\nb ~ Normal(0, 100)\nobserve y ~ Normal(b, noise)\n"
MIXED = (
    TABLE
    + "b ~ Normal(0, 100)\ntau ~ HalfNormal(1)\nu[subject] ~ Normal(0, tau)\nobserve y ~ Normal(b + u[subject], 1)"
)
DESIGN = "subject\n" + "".join(f"{subject}\n" * 2 for subject in range(5))
_QUANTILES = stats.norm.ppf((np.arange(400) + 0.5) / 400)


def study(folder, spec=MEAN, **point):
    file = write_study(folder, spec, DESIGN)
    (folder / "truth.json").write_text(json.dumps(point or {"b": 0.3}))
    return "recover", file, "--at", folder / "truth.json"


@pytest.fixture
def seen(monkeypatch):
    """Puts the posterior of a mean, under a flat prior and a noise of 1, in the sampler's place. Lists its data."""
    datasets = []

    def exact(self, problem, rng):
        datasets.append(problem.dataset)
        y = problem.dataset.columns["y"]
        others = {
            name: rng.random((400, *problem.dataset.shape(x.ref.dims))) for name, x in problem.model.priors.items()
        }
        shape = (400, *[1] * (others["b"].ndim - 1))
        return others | {
            "b": others["b"] * 0 + y.mean() + rng.permutation(_QUANTILES).reshape(shape) / np.sqrt(len(y))
        }, SOUND

    monkeypatch.setattr(Refitter, "fit", exact)
    return datasets


def check_power_of_a_mean(result, count):
    expected = stats.norm.cdf(0.3 * np.sqrt([20, 80]) - 1.96)
    assert [(row["size"], row["expr"]) for row in result["power"]] == [(10, "b > 0"), (40, "b > 0")]
    for row, power in zip(result["power"], expected, strict=True):
        assert row["rate"] == pytest.approx(power, abs=3 * np.sqrt(power * (1 - power) / count))
        assert row["se"] == pytest.approx(np.sqrt(row["rate"] * (1 - row["rate"]) / count))
        assert row["lower"] < row["rate"] < row["upper"]


def test_power_matches_the_formula(tmp_path, seen):
    result = command_json(*study(tmp_path), "--size", "subject=10,40", "--expr", "b > 0", "-n", 100, *QUICK)
    check_power_of_a_mean(result, 100)
    assert (result["ok"], result["likelihood"], result["at"]) == (True, None, {"held": {"b": 0.3}, "drawn": []})
    row = result["parameters"]["b"]
    assert [row[key] for key in ("true", "correlation", "p_value", "ok", "fault")] == [0.3, None, None, None, None]
    assert [each["parameters"]["b"]["rmse"] for each in result["designs"]] == pytest.approx([20**-0.5, 80**-0.5], 0.2)
    assert row["coverage"] == pytest.approx(0.95, abs=0.06)


@pytest.mark.slow
def test_power_with_the_real_sampler(tmp_path):
    arguments = "--size", "subject=10,40", "--expr", "b > 0", "-n", 100, "--seed", 1, "--jobs", 1
    check_power_of_a_mean(command_json(*study(tmp_path), *arguments), 100)


@pytest.mark.slow
def test_power_of_a_mixed_model_counts_the_subjects_variance(tmp_path):
    arguments = "--fix", "tau=1", "--size", "subject=24", "--expr", "b > 0", "-n", 100, "--seed", 1, "--jobs", 1
    result = command_json(*study(tmp_path, MIXED, b=0.5, tau=1), *arguments)
    se = np.sqrt((1 + 1 / 2) / 24)
    assert result["power"][0]["rate"] == pytest.approx(stats.norm.cdf(0.5 / se - 1.96), abs=0.13)
    assert result["parameters"]["b"]["rmse"] == pytest.approx(se, rel=0.2)
    assert not any("no value" in warning or "--fix" in warning for warning in result["warnings"])


@pytest.mark.slow
@pytest.mark.parametrize(("tau", "noncentred"), [(0.02, True), (3, False)])
def test_the_coordinates_suit_the_point(monkeypatch, tau, noncentred):
    """With 40 rows for each subject, their number alone would speak for centred ones."""
    chosen = []

    def record(self, problem, rng):
        chosen.append("u" in self.compiled.program.coordinates.noncentred)
        return {"b": rng.random(100), "tau": rng.random(100), "u": rng.random((100, 12))}, SOUND

    monkeypatch.setattr(Refitter, "fit", record)
    design = pd.DataFrame({"subject": np.repeat(range(12), 40)})
    specc.parse(MIXED).recover(2, at={"b": 0, "tau": tau}, data=design, jobs=1, seed=1)
    assert chosen == [noncentred] * 2


@pytest.mark.slow
def test_subjects_are_drawn_anew_unless_the_point_has_them(tmp_path, seen):
    result = command_json(*study(tmp_path, MIXED, b=0, tau=50), "-n", 6, *QUICK)
    assert result["at"]["drawn"] == ["u"] and np.std([each.columns["y"][0] for each in seen]) > 10
    seen.clear()
    arguments = *study(tmp_path, MIXED, b=0, tau=50, u=[30, 0, 0, 0, 0]), "-n", 3, *QUICK
    assert command_json(*arguments)["at"]["drawn"] == []
    assert [each.columns["y"][0] for each in seen] == pytest.approx([30] * 3, abs=4)
    result = command_json(*arguments, "--size", "subject=7")
    assert result["at"]["drawn"] == ["u"] and "values of 'u' are not used" in result["warnings"][0]


def test_an_sd_of_zero_makes_all_subjects_alike(tmp_path, seen):
    spec = MIXED.replace("b + u[subject], 1", "b + u[subject], 0.001")
    result = command_json(*study(tmp_path, spec, b=2, tau=0), "-n", 2, *QUICK)
    assert result["at"]["held"]["tau"] == result["parameters"]["tau"]["true"] == 0
    assert np.array([each.columns["y"] for each in seen]) == pytest.approx(2, abs=0.01)


def test_a_population_value_is_not_drawn_in_silence(tmp_path, seen):
    done = command(*study(tmp_path, MIXED), "-n", 2, *QUICK)
    assert "no value for 'tau'" in done.err and "Held: b = 0.3.\nDrawn anew for each data set: tau, u." in done.out
    assert "u[0]" not in done.out


def test_failed_and_doubtful_fits_do_not_inflate_the_rate(tmp_path, monkeypatch):
    troubles = iter([None, {"unmixed": True}, {"divergences": 20}, {}, {"divergences": 1}] * 2)

    def sure(self, problem, rng):
        if (trouble := next(troubles)) is None:
            raise CheckFailed("no luck")
        return {"b": 1 + rng.random(100)}, SOUND | trouble

    monkeypatch.setattr(Refitter, "fit", sure)
    result = command_json(*study(tmp_path), "--expr", "b > 0", "-n", 10, *QUICK, code=1)
    (row,) = result["power"]
    assert [row[key] for key in ("size", "rate", "failed", "doubtful")] == [None, 0.8, 2, 4]
    assert any("may be 40.0% and not 80.0%" in warning for warning in result["warnings"])
    assert any("count as misses" in warning for warning in result["warnings"])


@pytest.mark.slow
def test_the_cache_tells_points_sizes_and_conditions_apart(tmp_path, seen):
    def resumed(*more, **point):
        return command_json(*study(tmp_path, **point), "-n", 2, *QUICK, *more)["resumed"]

    assert [resumed(), resumed(), resumed(b=0.4)] == [0, 2, 0]
    assert [resumed("--expr", "b > 0"), resumed("--expr", "b > 1"), resumed("--expr", "b > 0")] == [0, 0, 2]
    assert [resumed("--size", "subject=6"), resumed("--size", "subject=6,7")] == [0, 2]


def test_the_point_belongs_to_the_spec_that_simulates(tmp_path, seen):
    pooled = 'table rows from "simulated.csv" { y: real }\nb ~ Flat()\nobserve y ~ Normal(b, 1)'
    other = write_study(tmp_path / "other", MIXED, DESIGN)
    arguments = "--simulate-from", other, "--size", "subject=8", "--expr", "b > 0", "-n", 2, *QUICK
    result = command_json(*study(tmp_path, pooled, b=500, tau=1), *arguments)
    assert (result["power"][0]["rate"], result["designs"][0]["rows"]) == (1, {"rows": 16})
    assert seen[0].columns["y"].mean() == pytest.approx(500, abs=3)


def test_a_point_may_hold_what_fix_takes_out(tmp_path, seen):
    text = TABLE + 'dim k = ("x", "z")\nb[k] ~ Normal(0, 9)\nobserve y ~ Normal(sum(b, k), 0.01)'
    result = command_json(*study(tmp_path, text, b=[1, 20]), "--fix", "b[x]=3", "-n", 2, *QUICK)
    assert result["at"]["held"] == {"b": [20]} and seen[0].columns["y"] == pytest.approx(23, abs=0.1)
    assert "'b[x]' from --at is not used" in result["warnings"][0]


@pytest.mark.slow
def test_sizes_and_conditions_without_a_point_use_the_prior(tmp_path, seen):
    arguments = "--size", "subject=4,8", "--expr", "far = b - 1", "--expr", "far > 0", "-n", 30, *QUICK
    done = command(*study(tmp_path)[:2], *arguments, "-o", tmp_path / "power.svg", "--xlabel", "Participants")
    assert done.code == 0 and "Calibration passes" in done.out and done.out.count("\nfar > 0") == 2
    assert all(words in (tmp_path / "power.svg").read_text("utf-8") for words in ("prior", "Participants"))
    assert np.std([each.columns["y"].mean() for each in seen]) == pytest.approx(100, rel=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("expr", [["b > 0", "b < 0"], []])
def test_a_grid_of_sizes_and_its_figure(tmp_path, seen, expr):
    design = pd.DataFrame({"subject": [1, 1, 2, 2], "item": [1, 2, 1, 2]})
    model, sizes = specc.parse(MEAN.replace("y: real", "item: factor, y: real")), {"subject": [2, 4], "item": [3, 5]}
    result = model.recover(2, at={"b": 1}, size=sizes, expr=expr, data=design, jobs=1, output=tmp_path / "p.svg")
    assert [each["rows"]["t"] for each in result["designs"]] == [6, 12, 10, 20]
    assert [row["size"] for row in result["power"][-1:]] == [{"subject": 4, "item": 5}] * bool(expr)
    assert "item=5" in (tmp_path / "p.svg").read_text("utf-8")


@pytest.mark.slow
def test_a_fit_gives_its_population_values(tmp_path):
    model = specc.parse("""table t from "t.csv" { subject: factor, x: real, y: real }
        dim k = 2
        shares[k] ~ Dirichlet(2)
        turn ~ VonMises(pi, 20)
        tau[k] ~ HalfNormal(1)
        R[k, k'] ~ LKJ(2)
        u[subject, k] ~ MvNormal(0, scale=tau, corr=R)
        observe y ~ Normal(sum(u[subject] * match(k, 1: 1, 2: x) + shares * index(k), k) + cos(turn), 1)""")
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"subject": np.repeat(range(6), 8), "x": rng.normal(size=48), "y": rng.normal(size=48)})
    fit = model.fit(data=rows, chains=1, draws=40, warmup=100, seed=1, output=tmp_path / "fit.nc")
    quick = {"data": rows, "size": {"subject": 9}, "chains": 1, "draws": 50, "warmup": 50, "jobs": 1, "seed": 1}
    result = model.recover(2, at=fit, **quick)
    held = result["at"]["held"]
    assert (result["at"]["drawn"], result["replicates"]) == (["u"], 2)
    assert held["tau"][1] == pytest.approx(fit.summary().loc["tau[2]", "mean"])
    assert (sum(held["shares"]), *np.diag(held["R"])) == pytest.approx((1, 1, 1)) and np.cos(held["turn"]) < -0.9
    assert "doubtful fit" in result["warnings"][0]
    again = model.recover(2, at=tmp_path / "fit.nc", **quick)
    assert (again["at"], again["resumed"]) == (result["at"], 2)
    with pytest.raises(specc.SpeccError, match="no population-level parameter"):
        specc.parse(MEAN).recover(2, at=fit, data=rows)
    with pytest.raises(specc.SpeccError, match=r"needs tau\[3\]"):
        specc.parse(MEAN + "dim k = 3\ntau[k] ~ HalfNormal(1)").recover(2, at=fit, data=rows)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (("--expr", "b"), "is a number"),
        (("--expr", "c > 0"), "'c'"),
        (("--expr", 'u["99"] > 0'), "not a label of 'subject'"),
        (("--expr", "u > 0", "--size", "subject=200"), "limit is 100"),
        (("--size", "subject"), "subject=20,40,60"),
        (("--size", "subject=2.5"), "whole numbers"),
        (("--size", "subject=99999999999"), "2,000,000"),
    ],
)
def test_bad_options(tmp_path, more, words):
    assert words in refusal(*study(tmp_path, MIXED), *more)


def test_impossible_points_are_refused(tmp_path):
    assert "cannot draw 'u'" in refusal(*study(tmp_path, MIXED, b=0, tau=-1))
    assert "'c' is not a parameter" in refusal(*study(tmp_path, c=0))


def test_individual_differences_are_recovered_as_well_as_their_reliability_allows(tmp_path):
    """With n rows of noise 1, a subject's mean correlates with the truth by tau / sqrt(tau^2 + 1 / n)."""
    spec = (
        'table t from "simulated.csv" { subject: factor, task: factor("near", "far"), y: real }\n'
        "tau[task] ~ HalfNormal(1)\nu[subject, task] ~ Normal(0, tau)\nobserve y ~ Normal(u[subject, task], 1)"
    )
    rows = "".join(f"{subject},near\n{subject},far\n" * 4 for subject in range(100))
    file = write_study(tmp_path, spec, "subject,task\n" + rows)
    (tmp_path / "truth.json").write_text('{"tau": [0.5, 1.5]}')
    asked = "recover", file, "--at", tmp_path / "truth.json", "-n", 10, *QUICK
    found, figure = command_json(*asked)["designs"][0]["individuals"], tmp_path / "recovery.svg"
    expected = {"u[near]": 0.5 / np.hypot(0.5, 0.5), "u[far]": 1.5 / np.hypot(1.5, 0.5)}
    assert {name: row["correlation"] for name, row in found.items()} == pytest.approx(expected, abs=0.05)
    assert f"subject {found['u[far]']['correlation']:.2f}" in " ".join(command(*asked, "-o", figure).out.split())
    assert all(text in figure.read_text("utf-8") for text in ("u[near]", "u[far]", "Scatter plots"))
