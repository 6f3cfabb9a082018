"""Data that do not suit the model get a warning that names the cause, and data that do get none."""

import numpy as np
import pandas as pd
import pytest

import specc
from support.commands import command, command_json

pytestmark = pytest.mark.filterwarnings("ignore::specc.SpeccWarning")

RNG = np.random.default_rng(1)
RT, CORRECT = 0.3 + RNG.wald(0.5, 1, 60).round(3), (RNG.random(60) < 0.8) * 1
Z, X = RNG.normal(size=(2, 200))
EVERY_TENTH = np.arange(200) % 10 == 0

DIFFUSION = "v ~ Normal(0, 2)\na ~ LogNormal(0.3, 0.1)\nt0 ~ Uniform(0, 0.3)\nobserve y, x > 0 ~ Wiener(v, a, 0.5, t0)"
WIDE_DIFFUSION = DIFFUSION.replace("0.3, 0.1", "0, 2").replace("Uniform(0, 0.3)", "HalfCauchy(0.3)")
FREE = "m ~ Normal(0, 1000)\ns ~ HalfNormal(1000)\nobserve y ~ Normal(m, s)"
SLOPE = "b ~ Normal(0, 10)\ns ~ HalfNormal(10)\nobserve y ~ Normal(b * x, s)"
CIRCLE = "k ~ Gamma(2, 0.2)\nobserve y ~ VonMises(x, k)"
GUESSES = "g ~ Beta(1, 1)\nobserve y ~ Mixture(g: Uniform(-pi, pi), 1 - g: VonMises(0, 8))"
DEADLINE = "m ~ Normal(0, 1)\nobserve y ~ LogNormal(m, 0.5) censored [-inf, 1.2]"
HURDLE = "p ~ Beta(1, 1)\nm ~ Normal(0, 1)\ns ~ HalfNormal(1)\nobserve y ~ Hurdle(p, LogNormal(m, s))"
TIMES = np.exp(Z / 2 - 0.15)


def warnings_for(statements, y, x=0.0):
    model = specc.parse('table t from "d.csv" { y: real?, x: real }\n' + statements)
    fit = model.fit(data={"t": pd.DataFrame({"y": y, "x": x})}, target_accept=0.9, seed=1)
    return fit.diagnostics


def level(prior):
    return f"level ~ {prior}\nobserve y ~ Normal(level, 1)"


UNSUITED = {
    "milliseconds": (DIFFUSION, 1000 * RT, CORRECT, "in milliseconds"),
    "milliseconds, wide priors": (WIDE_DIFFUSION, 1000 * RT, CORRECT, "in milliseconds"),
    "milliseconds, lognormal": (DEADLINE.partition(" censored")[0], 1000 * TIMES, 0, "in milliseconds"),
    "seconds": ("m ~ Normal(6.5, 0.5)\nobserve y ~ LogNormal(m, 0.5)", TIMES, 0, "in seconds"),
    "999": (DIFFUSION, np.where(EVERY_TENTH[:60], 999, RT), CORRECT, "exactly 999 in 6 rows (<DataFrame t>:1,"),
    "-99": (FREE, np.where(EVERY_TENTH, -99, Z), 0, "exactly -99"),
    "999 among milliseconds": (FREE, np.where(EVERY_TENTH, 999, 1000 * TIMES), 0, "exactly 999"),
    "0 for no response": (FREE, np.where(EVERY_TENTH, 0, 500 + 50 * Z), 0, "exactly 0"),
    "999 beside a hurdle's zeros": (HURDLE, np.where(EVERY_TENTH, 999, TIMES * (X > 0)), 0, "exactly 999"),
    "a code in a predictor": (SLOPE, X + Z, np.where(np.arange(200) == 4, 9999, X), "'x' is exactly 9999 in 1 row"),
    "a slipped decimal": (FREE, np.append(530 + 50 * Z, 5300), 0, "1 of the 201 values of 'y': 5300 at"),
    "some rows in another unit": (FREE, np.where(EVERY_TENTH, 1000, 1) * TIMES, 0, "20 of the 200"),
    "an impossible count": ("r ~ Gamma(2, 1)\nobserve y ~ Poisson(r)", [*RNG.poisson(2, 99), 40], 0, "40 at"),
    "a timeout that cannot be": (SLOPE + " censored [-inf, 9]", np.append(X + Z / 9, 9), [*X, 0], "1 of the 201"),
    "a far posterior": (level("Normal(0, 1)"), 40 + Z, 0, "(near 39.7) lies far outside its prior"),
    "a posterior at a bound": (level("Uniform(-1, 5)"), 6 + Z, 0, "upper bound, 5"),
    "degrees": (CIRCLE, (17 * Z).round(), 0, "'y' runs from"),
    "a target in degrees": (CIRCLE, Z / 3, 90 * X, "'x' runs from"),
    "angles from 0": (GUESSES, (Z / 2) % (2 * np.pi), 0, "VonMises(0, 0)"),
    "timeouts": (DEADLINE, np.where(TIMES < 1.2, TIMES, np.nan), 0, "left out, not censored"),
    "trimming": (FREE + " where y > -0.3 and y < 9", np.abs(Z) ** 2 - 0.3 + 1e-9, 0, "in [-0.3, inf]"),
}
SUITED = {
    "a hurdle's zeros": (HURDLE, TIMES * (X > -0.5), 0),
    "decisions": (DIFFUSION, RT, CORRECT),
    "milliseconds": (FREE, 600 + 100 * Z, 0),
    "a small value under a wide prior": (FREE.replace("HalfNormal(1000)", "Uniform(0, 1000)"), Z / 1000, 0),
    "a null effect at a bound": (level("Normal(0, 1) in [0, inf]"), Z - Z.mean() - 0.1, 0),
    "heavy tails": ("m ~ Normal(0, 1)\nobserve y ~ Cauchy(m, 1)", Z / X, 0),
    "ratings": (FREE, np.clip((5 + 2 * Z).round(), 1, 7), 0),
    "an outlier that a predictor explains": (SLOPE, np.append(X + Z, [700, 800]), np.append(X, [700, 800])),
    "radians over many turns": (CIRCLE, Z / 3 + 2 * np.pi * (3 * X).round(), 0),
    "timeouts at the deadline": (DEADLINE, np.where(EVERY_TENTH, np.nan, np.minimum(TIMES, 1.2)), 0),
    "a row far past a censoring bound": (SLOPE + " censored [-2, 2]", np.append(X + Z, [-30, 30]), [*X, -30, 30]),
    "a code that is masked": (FREE + " where y != 999", np.where(EVERY_TENTH, 999, Z), 0),
    "payoffs of another task": (FREE + "\nobserve x ~ Normal(50, 4)", Z, X),
    "light trimming": (FREE + " where y < 2.5", Z, 0),
}


@pytest.mark.parametrize("name", UNSUITED)
def test_the_cause_is_named(name):
    *case, words = UNSUITED[name]
    assert words in " ".join(warnings_for(*case))


@pytest.mark.parametrize("name", SUITED)
def test_sound_data_raise_no_alarm(name):
    assert warnings_for(*SUITED[name]) == []


def test_the_advice_on_timeouts_works():
    advised = DEADLINE.replace("observe y", "observe (if missing(y) then 1.2 else y)")
    assert warnings_for(advised, np.where(TIMES < 1.2, TIMES, np.nan)) == []


@pytest.mark.parametrize(
    ("one", "other", "warns"), [("007", "7", True), ("1e+05", "100000", True), ("1.1", "1.10", False)]
)
def test_one_subject_spelt_in_two_ways(tmp_path, one, other, warns):
    (tmp_path / "d.csv").write_text(f"id,y\n{one},3\n{other},3\n12,-2\n")
    spec = tmp_path / "m.cog"
    spec.write_text('table t from "d.csv" { id: factor, y: real }\nu[id] ~ Normal(0, 9)\nobserve y ~ Normal(u[id], 1)')
    assert [one in text for text in command_json("fit", spec, "--seed", 1)["warnings"]] == [True] * warns


def test_they_are_warnings_like_the_others(tmp_path):
    pd.DataFrame({"y": np.append(Z, 999)}).to_csv(tmp_path / "d.csv", index=False)
    spec, fit, page = tmp_path / "m.cog", tmp_path / "m.nc", tmp_path / "m.html"
    spec.write_text('table t from "d.csv" { y: real }\n' + FREE)
    done = command("fit", spec, "--strict", "--seed", 1, "-o", fit)
    assert (done.code, "No sign of trouble" in done.out, "d.csv:202" in done.err) == (1, False, True)
    assert "exactly 999" in command_json("summary", fit)["warnings"][0]
    command_json("report", fit, "-o", page, "--no-verify")
    assert "exactly 999" in page.read_text("utf-8")
