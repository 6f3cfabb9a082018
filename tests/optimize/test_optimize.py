"""`optimize`: estimates and errors against closed forms, and a doubt wherever an error would mislead."""

from math import isnan

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import specc
from specc import limits
from specc.errors import CheckFailed
from specc.optimize import running
from specc.optimize.objective import Objective
from support.commands import command, command_json, refusal
from support.documented import ROOT
from support.marks import slow_but_for

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")
slow = pytest.mark.slow
_RNG, N = np.random.default_rng(1), 40
Y, X = _RNG.normal(1, 2, N), _RNG.normal(size=N)
Z = 0.6 * Y + _RNG.normal(size=N)
ROWS = pd.DataFrame(
    {
        "subject": np.repeat(list("pqrs"), 10),
        "y": Y,
        "x": X,
        "z": Z,
        "pick": ["a"] * 8 + ["b"] * 12 + ["c"] * 20,
        "angle": np.angle(-np.exp(0.3j * X)),
    }
)
TABLE = """
dim option = ("a", "b", "c")
dim pair = ("y", "z")
table t from "d.csv" {
  subject: factor, y: real, x: real, z: real, both[pair]: real = "{pair}", pick: factor of option, angle: real
}
"""
NORMAL = "m ~ Normal(0, 1)\ns ~ HalfNormal(1)\nobserve y ~ Normal(m, s)\n"


def run(text, likelihood=True, starts=4, **more):
    return specc.parse(TABLE + text).optimize(data=ROWS, likelihood=likelihood, starts=starts, seed=1, **more)


def numbers(result, *names):
    return [result["parameters"][name][key] for name in names for key in ("estimate", "se")]


def without_errors(result):
    return {name for name, row in result["parameters"].items() if isnan(row["se"])}


def written(folder, text):
    ROWS.to_csv(folder / "d.csv", index=False)
    (folder / "m.cog").write_text(TABLE + text)
    return folder / "m.cog"


def test_maximum_likelihood_for_each_subject(tmp_path, monkeypatch):
    compiled, compile_objective = [], running.compile_objective
    monkeypatch.setattr(running, "compile_objective", lambda *given: compiled.append(1) or compile_objective(*given))
    flags = "--likelihood", "--by", "subject", "--starts", 2, "-o", tmp_path / "out.csv"
    result = command_json("optimize", written(tmp_path, NORMAL + "report variance = s ^ 2"), *flags)
    level, y = result["levels"]["q"], Y[10:20]
    expected = [y.mean(), y.std() / 10**0.5, y.std(), y.std() / 20**0.5, y.var(), y.var() / 5**0.5]
    assert numbers(level, "m", "s", "variance") == pytest.approx(expected, rel=1e-5)
    height = stats.norm.logpdf(y, y.mean(), y.std()).sum()
    scores = [level[key] for key in ("log_density", "log_likelihood", "aic", "bic")]
    assert scores == pytest.approx([height, height, 4 - 2 * height, 2 * np.log(10) - 2 * height])
    assert result["aic"] == pytest.approx(sum(each["aic"] for each in result["levels"].values()))
    assert (result["warnings"], compiled) == ([], [1])
    table = pd.read_csv(tmp_path / "out.csv").set_index("subject")
    assert list(table.loc["q", ["m", "m_se", "bic"]]) == pytest.approx([*expected[:2], level["bic"]], rel=1e-5)


MODES = """
rate ~ Gamma(3, 2)
share ~ Beta(4, 2)
above ~ Uniform(rate, 9)
wide[pair] ~ LogNormal(0, 1) noncentered
p[option] ~ Dirichlet(2)
R[pair, pair'] ~ LKJ(3)
turn ~ VonMises(3.14, 4)
observe pick ~ Categorical(p)
observe y ~ Normal(above - 3, 2)
"""


@pytest.mark.parametrize("backend", slow_but_for({"stan"}, ["stan", "native", "numpyro"]))
def test_no_jacobian_moves_the_mode(backend):
    result = run(MODES, likelihood=False, starts=2, backend=backend)
    rate = optimize.brentq(lambda rate: 2 / rate - 2 + 1 / (9 - rate), 0.1, 3)  # the Uniform's width has a say
    expected = [rate, (2 / rate**2 - 1 / (9 - rate) ** 2) ** -0.5, 0.75, (3 / 0.75**2 + 1 / 0.25**2) ** -0.5]
    expected += [Y.mean() + 3, 2 / N**0.5, np.exp(-1), np.exp(-1), 9 / 43, (9 * 34 / 43**3) ** 0.5, 0, 0.5, 3.14, 0.5]
    got = numbers(result, "rate", "share", "above", "wide[y]", "p[a]", "R[y,z]", "turn")
    assert got == pytest.approx(expected, abs=1e-5)
    p = np.array([9, 13, 21]) / 43
    assert result["log_likelihood"] == pytest.approx(stats.norm.logpdf(Y, Y.mean(), 2).sum() + [8, 12, 20] @ np.log(p))
    assert result["warnings"] == [] and isnan(result["aic"])


@slow
def test_a_correlation_and_an_angle_at_the_seam():
    result = run(
        "m[pair] ~ Normal(0, 1) ordered\ns[pair] ~ HalfNormal(1)\nR[pair, pair'] ~ LKJ(9)\nturn ~ VonMises(0, 9)\n"
        "observe both ~ MvNormal(-m, scale=s, corr=R)\nobserve angle ~ VonMises(turn, 10)"
    )
    r, mean = np.corrcoef(Y, Z)[0, 1], np.exp(1j * ROWS.angle).mean()
    expected = [r, (1 - r**2) / N**0.5, -Z.mean(), Z.std() / N**0.5, np.angle(mean), (10 * N * abs(mean)) ** -0.5]
    assert numbers(result, "R[y,z]", "m[z]", "turn") == pytest.approx(expected, rel=1e-5)
    height = stats.multivariate_normal([Y.mean(), Z.mean()], np.cov(Y, Z, ddof=0)).logpdf(np.c_[Y, Z]).sum()
    assert result["log_likelihood"] == pytest.approx(
        height + stats.vonmises.logpdf(ROWS.angle, 10, np.angle(mean)).sum()
    )


@slow
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_the_data_does_not_matter(unit):
    result = specc.parse(TABLE + NORMAL).optimize(data=ROWS.assign(y=Y * unit), likelihood=True, starts=4, seed=1)
    assert numbers(result, "m") == pytest.approx([Y.mean() * unit, Y.std() * unit / N**0.5], rel=1e-5, abs=0)


TWO = "a ~ Normal(0, 1)\nb ~ Normal(0, 1)\n"
EFFECTS = "m ~ Normal(0, 5)\nu[subject] ~ Normal(m, tau)\n"
ALL_EFFECTS = {"m", "tau", "u[p]", "u[q]", "u[r]", "u[s]"}
DOUBTS = {
    # The spec, whether the priors are left out, the doubts, and what has no standard error.
    "a bound from data": ("m ~ Uniform(-9, min(x, t))\ns ~ HalfNormal(1)\nobserve y ~ Normal(m, s)", 1, "bound", {"m"}),
    "a sum": (TWO + "observe y ~ Normal(a + b, 2)\nreport total = a + b", 1, "flat", {"a", "b"}),
    "a product": (TWO + "observe y ~ Normal(exp(a) * b, 2)\nreport both_ = exp(a) * b", 1, "flat", {"a", "b"}),
    "separation": (TWO + "observe x > 0 ~ Bernoulli(logistic(a + b * x))", 1, "flat", {"a", "b"}),
    "a tie": ("m[pair] ~ Normal(0, 1) ordered\nobserve both ~ Normal(m, 2)", 1, "bound", {"m[y]", "m[z]"}),
    "a bound from a parameter": (
        "a ~ Normal(0, 1)\nb ~ Uniform(a, 9)\nobserve y ~ Normal(a, 2)\nobserve z ~ Normal(b, 2)",
        1,
        "bound",
        {"b"},
    ),
    "an empty category": (
        'p[option] ~ Dirichlet(2)\nobserve pick ~ Categorical(p) where pick != "a"',
        1,
        "bound",
        {"p[a]"},
    ),
    "mirror images": ("a ~ Normal(0, 1)\ns ~ HalfNormal(1)\nobserve y ~ Normal(a ^ 2, s)", 0, "rival", {"a"}),
    "a lower peak": (
        "a ~ Mixture(0.5: Normal(-2, 0.3), 0.5: Normal(2, 0.3))\nobserve y ~ Normal(a, 6)",
        0,
        "lower",
        set(),
    ),
    "a wall": ("a ~ Normal(-6, 1)\nobserve y ~ Shifted(Exponential(1), a)", 1, "rough", {"a"}),
    "no mode": ("tau ~ HalfNormal(1)\n" + EFFECTS + "observe y ~ Normal(u[subject], 9)", 0, "collapsed", ALL_EFFECTS),
    "a mode next to 0": (
        "tau ~ LogNormal(0, 1.5)\n" + EFFECTS + "observe y ~ Normal(u[subject], 9)",
        0,
        "collapsed",
        ALL_EFFECTS,
    ),
    "a local peak": ("tau ~ HalfNormal(1)\n" + EFFECTS + "observe y ~ Normal(u[subject], 0.1)", 0, "local", set()),
    "an SD kept from 0": ("tau ~ InverseGamma(3, 3)\n" + EFFECTS + "observe y ~ Normal(u[subject], 9)", 0, "", set()),
}


@pytest.mark.parametrize("case", slow_but_for({"a bound from data", "a sum"}, DOUBTS))
def test_doubts(case):
    text, likelihood, doubts, lacking = DOUBTS[case]
    result = run(text, bool(likelihood), starts=8 if doubts in ("rival", "lower") else 3)
    assert (list(result["doubts"]), without_errors(result)) == (doubts.split(), lacking)
    assert len(result["warnings"]) == len(result["doubts"])
    if case == "a sum":
        assert numbers(result, "total") == pytest.approx([Y.mean(), 2 / N**0.5], rel=1e-5)
        assert result["n_parameters"] == 1
    if case == "no mode":  # all subjects are then alike
        assert numbers(result, "u[p]")[0] == pytest.approx(Y.sum() / (N + 81 / 25), abs=1e-4)
    if case == "a bound from data":
        assert numbers(result, "m")[0] == pytest.approx(X.min())


@slow
@pytest.mark.parametrize(
    "text, name",
    [
        ("tau ~ HalfNormal(1)\n" + EFFECTS + "mu = u[subject]\nreport spread = tau ^ 2", "u[q]"),
        ("regression mu = (1 | subject) { intercept ~ Normal(0, 1), sd ~ HalfNormal(1) }", "mu_intercept"),
        ("m ~ Normal(0, 1)\ntau ~ HalfNormal(1)\nu[subject] ~ Normal(0, 1)\nmu = m + tau * u[subject]", "m"),
        ("u[subject] ~ Normal(0, 1)\nmu = u[subject]", "u[q]"),
    ],
)
def test_a_subject_alone_has_no_population(text, name):
    level = run(text + "\nobserve y ~ Normal(mu, 2)", by="subject", starts=1)["levels"]["q"]
    assert (list(level["parameters"]), level["n_parameters"], level["doubts"]) == ([name], 1, {})
    assert numbers(level, name) == pytest.approx([Y[10:20].mean(), 2 / 10**0.5], rel=1e-5)


@pytest.mark.parametrize(
    ("by", "text", "expected"),
    [
        ("cell", "u[subject, half] ~ Normal(1, 1)\nmu = u[subject, half]", ["u"]),
        ("cell", "regression mu = (1 | subject) { intercept ~ Normal(0, 1), sd ~ HalfNormal(1) }", ["mu_intercept"]),
        ("subject", "u[cell] ~ Normal(1, 1)\nmu = u[cell]", ["u[a]", "u[b]"]),
    ],
)
def test_the_levels_of_a_joined_column_and_of_its_parts_share_columns(by, text, expected):
    table = 'table t from "d.csv" { subject: factor, half: factor, cell: joined(subject, half), y: real }\n'
    model, rows = specc.parse(f"{table}{text}\nobserve y ~ Normal(mu, 2)"), ROWS[:20].assign(half=["a", "b"] * 10)
    levels = model.optimize(data=rows, by=by, likelihood=True, starts=1, seed=1)["levels"].values()
    assert [list(level["columns"].values()) for level in levels] == [expected] * len(levels)
    estimates = [level["parameters"][name]["estimate"] for level in levels for name in level["columns"]]
    assert estimates == pytest.approx(rows.groupby(["subject", "half"]).y.mean().tolist(), abs=1e-4)


def test_the_mode_for_a_joined_level_lists_no_other_subjects():
    table = 'table t from "d.csv" { subject: factor, half: factor("a", "b"), cell: joined(subject, half), y: real }\n'
    model = specc.parse(table + "u[subject] ~ Normal(0, 1)\nobserve y ~ Normal(u[subject], 2)")
    levels = model.optimize(data=ROWS[:20].assign(half=["a", "b"] * 10), by="cell", starts=1, seed=1)["levels"]
    assert (levels["p:a"]["columns"], levels["q:b"]["columns"]) == ({"u[p]": "u"}, {"u[q]": "u"})


@slow
def test_statistics_and_constants_are_each_levels_own():
    text = "const low = min(y, t)\nm ~ Normal(0, 1)\nobserve y ~ Normal(m + low + max(x, t), 2)"
    for constants, low in (({}, Y[10:20].min()), ({"low": 5}, 5)):
        level = run(text, by="subject", starts=1, constants=constants)["levels"]["q"]
        assert numbers(level, "m")[0] == pytest.approx(Y[10:20].mean() - low - X[10:20].max())


@slow
def test_a_latents_distribution_belongs_to_the_likelihood():
    result = run("p ~ Beta(9, 1)\nfar[t] ~ Bernoulli(p)\nobserve y ~ Normal(3 * far, 1.5)\nreport n = sum(far, t)")

    def depth(p):
        return -np.log(p * stats.norm.pdf(Y, 3, 1.5) + (1 - p) * stats.norm.pdf(Y, 0, 1.5)).sum()

    best = optimize.minimize_scalar(depth, bounds=(0, 1), options={"xatol": 1e-9})
    assert list(result["parameters"]) == ["p"]
    assert [numbers(result, "p")[0], result["log_likelihood"]] == pytest.approx([best.x, -best.fun])


@slow
def test_a_learner_against_a_plain_loop():
    result = specc.load(ROOT / "specs/rescorla_wagner.cog").optimize(likelihood=True, by="subject", starts=4, seed=1)
    level = result["levels"]["2"]
    rows = pd.read_csv(ROOT / "data/bandit_simulated.csv").query("subject == 2")

    def depth(point):
        value, total = np.full(2, 0.5), 0
        for choice, reward in zip((rows.choice == "right").astype(int), rows.reward, strict=True):
            total -= special.log_softmax(point[1] * value)[choice]
            value[choice] += point[0] * (reward - value[choice])
        return total

    best = optimize.minimize(depth, [0.3, 5], bounds=[(0, 1), (0, 50)], tol=1e-12)
    assert numbers(level, "rate[2]", "gain[2]")[::2] == pytest.approx(best.x, rel=1e-4)
    assert level["log_likelihood"] - level["task_log_likelihood"] == pytest.approx(-best.fun)
    assert (level["n_parameters"], level["n_observations"]) == (2, len(rows))


@slow
def test_a_level_that_fails_is_named_and_spoils_the_totals(tmp_path):
    spec = written(tmp_path, 'm ~ Normal(0, 1)\nobserve y ~ Normal(if subject == "q" then 0 else m, 2)')
    done = command("optimize", spec, "--likelihood", "--by", "subject", "--starts", 1)
    assert done.code == 0 and "subject q could not be fitted" in done.err
    assert f"{Y[:10].mean():.2f} (0.63)" in done.out and "Summed" not in done.out


def test_an_engine_that_differs_from_the_reference_gives_no_result(monkeypatch):
    honest = Objective.__call__
    monkeypatch.setattr(Objective, "__call__", lambda *given: (honest(*given)[0] + 1e-3, honest(*given)[1]))
    with pytest.raises(CheckFailed, match=r"did not maximise this model.*'specc verify' finds"):
        run(NORMAL, starts=1)


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--by", "subjetc"], "Did you mean 'subject'"),
        (["--by", "subject", "--by", "pick"], "joined(subject, pick)"),
        (["--starts", 0], "--starts"),
        (["-o", "out.png"], ".csv, .md or .tex"),
        (["-o", "d.csv"], "d.csv"),
        (["--fix", "m=0", "--fix", "s=1"], "no continuous parameter"),
        ([], "the limit is 1."),
    ],
)
def test_refusals(tmp_path, monkeypatch, flags, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(limits, "OPTIMIZED", 1)
    assert words in refusal("optimize", written(tmp_path, NORMAL), *flags)


def test_a_point_estimate_is_warned_of_timeouts_that_were_left_out():
    spec = 'table t from "t.csv" { rt: real?, upper: bool? }\nv ~ Normal(0, 1)\n'
    rows = pd.DataFrame({"rt": [0.5, 0.7, 0.9, None], "upper": [1, 0, 1, None]})
    result = specc.parse(spec + "observe rt, upper ~ Wiener(v, 1.5, 0.5, 0.2)").optimize(data=rows, starts=2, seed=1)
    assert ["add 'deadline T'" in text for text in result["warnings"]] == [True]
