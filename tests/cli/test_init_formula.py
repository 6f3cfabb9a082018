"""`specc init --formula`."""

import re

import numpy as np
import pandas as pd
import pytest

import specc
from support.commands import command, command_json, refusal

RNG = np.random.default_rng(0)
COUNT = 120
ROWS = pd.DataFrame(
    {
        "Subject ID": np.repeat(np.arange(12), 10),
        "load": RNG.choice(["low", "high"], COUNT),
        "year": RNG.integers(2000, 2020, COUNT),
        "dose": RNG.uniform(0, 1e-3, COUNT),
        "sigma": RNG.normal(size=COUNT),
        "answer": RNG.choice(["no", "yes"], COUNT),
        "rating": RNG.integers(1, 6, COUNT),
        "gaze": RNG.lognormal(5, 1, COUNT) * (RNG.random(COUNT) < 0.8),
        "gappy": np.where(RNG.random(COUNT) < 0.1, np.nan, RNG.normal(size=COUNT)),
        "typo": ["1", "2.5", "3", "4O"] * 30,
    }
)
ROWS["rt"] = 900 + 30 * (ROWS.year - 2010) + 2e5 * ROWS.dose + 80 * (ROWS.load == "low") + RNG.normal(0, 50, COUNT)
ROWS["resp.rt"], ROWS["late"] = ROWS.rt, np.arange(COUNT) % 2


@pytest.fixture
def data(tmp_path):
    ROWS.to_csv(tmp_path / "d.csv", index=False)
    return tmp_path / "d.csv"


def written(data, formula, *flags):
    spec = data.parent / "specs" / "m.cog"
    spec.parent.mkdir()
    done = command("init", data, "--formula", formula, "-o", spec, *flags)
    assert done.code == 0, done.err
    return spec


@pytest.mark.parametrize(
    ("formula", "family", "expected"),
    [
        ("rt ~ load + (1 | Subject_ID)", None, "observe rt ~ Normal(mu, sigma)"),
        ("log(rt) ~ sigma + (load || Subject_ID)", None, "observe log(rt) ~ Normal(mu, sigma_)"),
        ("answer ~ load * scale(year) + (load | Subject_ID)", None, 'answer == "yes" ~ Bernoulli(logistic(mu))'),
        ("rt ~ gappy + (1 | Subject_ID:load)", "lognormal", "where not missing(gappy)"),
        ("rt ~ 0 + load + smooth(year)", "shifted_lognormal", "shift ~ Uniform(0, min(rt, row))"),
        ("gaze ~ monotonic(rating)", "hurdle_lognormal", 'rating: ordered("1", "2", "3", "4", "5")'),
        ("gaze ~ 1", None, "--family hurdle_lognormal may suit"),
        ("rt ~ treatment(rating)", "student", "StudentT(df, mu, sigma)"),
        ("rating ~ load", "ordinal", "OrderedProbit(mu, cut)"),
        ("resp.rt ~ factor(rating) + (1 | `Subject ID`)", None, "regression mu = rating + (1 | Subject_ID)"),
        ("rt ~ as.factor(rating)", None, 'rating: factor("1", "2", "3", "4", "5")'),
        ("rt ~ smooth(year, by=late)", None, 'late: factor("0", "1")'),
        ("rating ~ load", "poisson", "Poisson(exp(mu))"),
        ("rating ~ (1 | Subject_ID)", "negbinomial", "NegativeBinomial(exp(mu), shape)"),
    ],
)
def test_the_spec_is_whole_clean_and_marked_for_review(data, formula, family, expected):
    spec = written(data, formula, *(["--family", family] if family else []))
    assert expected in spec.read_text("utf-8") and "REVIEW: these priors" in spec.read_text("utf-8")
    assert command_json("check", spec)["warnings"] == []
    assert command("fmt", "--check", spec).code == 0


def prior_of(name, spec):
    return [float(x) for x in re.search(rf"{name}\S* +~ Normal\((.*?), (.*?)\)", spec.read_text("utf-8")).groups()]


def test_an_offset_moves_the_intercepts_prior(data):
    centre, _ = prior_of("intercept", written(data, "rating ~ offset(log(year * 1000))", "--family", "poisson"))
    assert centre == pytest.approx(np.log(ROWS.rating.sum() / ROWS.year.sum() / 1000), abs=0.1)


def test_an_empty_cell_leaves_the_effects_priors_at_zero(data):
    ROWS[(ROWS.load == "low") | (ROWS.answer == "no")].to_csv(data, index=False)
    assert prior_of("\n  b", written(data, "rt ~ load * answer"))[0] == 0


def test_a_level_may_be_spelt_with_a_joiner(data):
    word = "\u0645\u06cc\u200c\u0631\u0648\u0645"
    ROWS.replace({"load": {"low": word}}).to_csv(data, index=False)
    spec = written(data, "rt ~ load")
    assert word in spec.read_text("utf-8") and command_json("check", spec)["warnings"] == []


def test_cuts_reach_as_far_as_a_predictor_is_from_zero(data):
    """With 0.1 SDs a year, they lie near 200."""
    assert prior_of("cut", written(data, "rating ~ year", "--family", "ordinal"))[1] > 200


@pytest.mark.slow
def test_the_priors_leave_least_squares_alone_whatever_the_units(data):
    """The intercept is 2,000 years from the data, and the dose's slope is 200,000."""
    design = np.column_stack([np.ones(COUNT), ROWS.year, ROWS.dose, (ROWS.load == "low") - 0.5])
    estimates, (squares,), *_ = np.linalg.lstsq(design, ROWS.rt)
    errors = np.sqrt(squares / (COUNT - 4) * np.linalg.inv(design.T @ design).diagonal())
    fit = specc.load(written(data, "rt ~ year + dose + load")).fit(seed=1)
    assert fit.diagnostics == []
    assert np.all(abs(fit.summary()["mean"][:4] - estimates) < 0.1 * errors)
    assert fit.summary()["sd"][:4].to_numpy() == pytest.approx(errors, rel=0.06)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--formula", "rt ~ loads"], "no column 'loads'. Did you mean 'load'?"),
        (["--formula", "rt ~ (1 | Subject)"], "Subject_ID"),
        (["--formula", "rt ~ typo"], "d.csv:5: column 'typo' has '4O'"),
        (["--formula", "rt ~ load +"], "--formula:1"),
        (["--formula", "load + year"], "--formula:1"),
        (["--formula", "gaze ~ load", "--family", "lognormal"], "must be positive"),
        (["--formula", "answer ~ load", "--family", "poisson"], "holds 2 labels"),
        (["--formula", "rt ~ load", "--family", "lognorm"], "Did you mean 'lognormal'?"),
        (["--formula", "late | trials(rating) ~ load"], "Binomial(n, logistic(mu))"),
        (["--family", "normal"], "goes with a --formula"),
    ],
)
def test_mistakes_write_nothing(data, flags, cause):
    spec = data.with_suffix(".cog")
    assert cause in " ".join(refusal("init", data, *flags, "-o", spec).split()) and not spec.exists()
