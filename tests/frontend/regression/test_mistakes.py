"""A mistake in a regression gets its place and its cure; a design that the data cannot estimate gets a warning."""

import re

import pytest

import specc
from specc.errors import SpeccError
from support.commands import command, refusal
from support.formulas import PRIORS, STUDY, TABLE, regression


def refused(text):
    """The marked text and the message."""
    with pytest.raises(SpeccError) as caught:
        specc.parse(text)
    span = caught.value.span
    return span.text[span.column - 1 :][: span.width], caught.value.message


@pytest.mark.parametrize(
    ("formula", "marked", "cure"),
    [
        ("g + (1 | n)", "n", "declare it as 'n: factor'"),
        ("g + (1 | subject:flag)", "flag", "declare it as 'flag: factor'"),
        ("y ~ g", "~", "belong in 'observe'"),
        ("g + 1 | subject", "|", "parentheses of its own"),
        ("(1 | p | subject)", "|", "cannot be correlated"),
        ("g * (1 | subject)", "(1 | subject)", "only be added"),
        ("(0 | subject)", "(0 | subject)", "no effect before the bar"),
        ("0", "0", "has no term"),
        ("n^2", "n^2", "write I(n^2)"),
        ("n / 1000", "1000", "inside I( )"),
        ("n - m", "m", "write I(a - b)"),
        ("(n > 2)", ">", "inside I( )"),
        ("g n", "n", "Join terms"),
        (".", ".", "Name each predictor"),
        ("g %in% f", "%", "a / b"),
        ("s(n)", "s(n)", "smooth(x)"),
        ("mo(rating)", "mo(rating)", "monotonic(f)"),
        ("poly(n, 2)", "poly(n, 2)", "x + I(x ^ 2)"),
        ("(1 | factor(n))", "factor(n)", "Declare the column"),
        ("g:offset(n)", "offset(n)", "only be added"),
        ("flga", "flga", "Did you mean 'flag'?"),
        ("pi", "pi", "one for each row"),
        ("treatment(n)", "treatment(n)", "n: factor(1, 2, 3)"),
        ("center(g)", "g", "is a factor"),
        ("treatment(f) + f:g", "f", "Write treatment(f) each time"),
        ("monotonic(f)", "monotonic(f)", "f: ordered("),
        ("smooth(n):g", "smooth(n)", "smooth(n, by=f)"),
        ("smooth(n, k=1000)", "1000", "from 3 to 100"),
        ("smooth(n, by=flag)", "flag", "by= takes a factor"),
        ("log(smooth(n))", "smooth(n)", "a term of its own"),
        ("trial", "trial", "Make it a grouping"),
    ],
)
def test_a_mistake_in_the_formula(formula, marked, cure):
    found, message = refused(regression(formula))
    assert found == marked and cure in message


@pytest.mark.parametrize(
    ("entry", "marked", "cure"),
    [
        ("cor ~ LKJ(2)", "cor", "Did you mean 'corr'?"),
        ("sigma ~ HalfNormal(1)", "sigma", "stands outside the { }"),
        ("b[m] ~ Normal(0, 1)", "m", "It has b[g(y-x)], b[g], b[n]"),
        ("sd[subjcet] ~ HalfNormal(1)", "subjcet", "Did you mean 'subject'?"),
        ("b ~ Normal(0, 1)", "b ~ Normal(0, 1)", "already given on line 5"),
        ("b[n] = Normal(0, 1)", "=", "written with '~'"),
        ("b[n] ~ Normal(0, -1)", "-1", "must be positive"),
        ("b[n] ~ Poisson(1)", "Poisson(1)", "a continuous prior"),
        ("b[n] ~ Normal(0, n)", "Normal(0, n)", "for each 'trial'"),
        ("b[n] ~ Flat()", "Flat()", "Use a wide one"),
        ("sd[subject] ~ Uniform(-2, 0)", "Uniform(-2, 0)", "no positive value"),
        ("corr[subject] ~ Normal(0, 1)", "Normal(0, 1)", "LKJ(2)"),
        ("corr[subject] ~ LKJ(-1)", "corr[subject] ~ LKJ(-1)", "must be positive"),
    ],
)
def test_a_mistake_in_the_priors(entry, marked, cure):
    found, message = refused(regression("g + n + (g | subject)", PRIORS.replace("}", f"\n{entry}\n}}")))
    assert found == marked and cure in message


@pytest.mark.parametrize(
    ("statements", "marked", "cure"),
    [
        ("regression y ~ g", "~", "'observe y ~ Normal(mu, sigma)'"),
        ("a ~ Normal(0, 1)\nregression mu = g + a", "a", "depends on the parameter 'a'"),
        (f"regression mu = g {PRIORS}\nmu_b = 1", "mu_b", "on line 5 declares 'mu_b' itself"),
        (f"regression n = g {PRIORS}", "n", "already declared"),
        (f"b = subject\nregression mu = g + (1 | b) {PRIORS}", "(1 | b)", "both be called 'mu_b'"),
        (f"def match(x) = x\nregression mu = g {PRIORS}", "g", "needs the built-in 'match'"),
        ("subject_item = 1\nregression mu = (1 | subject:item)", "subject_item", "choose another name"),
        ("age = mean(n, trial, group=subject)\nregression mu = g + age", "age", "Did you mean 'age[subject]'?"),
        ("recur trial {\nregression mu = g\n}", "regression", "stands on its own"),
        ("regression mu = g {\nb ~ Normal(0, 1)\nobserve y ~ Normal(mu, 1)", "{", "never closed"),
        ("x = smooth(n)", "smooth", "a term of a regression"),
    ],
)
def test_a_mistake_around_a_regression(statements, marked, cure):
    found, message = refused(TABLE + statements)
    assert found == marked and cure in message


def pasted(message):
    return "\n".join(re.findall(r"(?m)^    (.*)", message))


def test_missing_priors_can_be_pasted():
    formula = "smooth(n) + monotonic(rating) + (g | subject)"
    block = pasted(refused(regression(formula, ""))[1])
    assert len(specc.parse(regression(formula, block)).check(data=STUDY)["warnings"]) == 0
    lacking = refused(regression(formula, PRIORS.replace("corr ~ LKJ(2), ", "")))[1]
    assert pasted(lacking).startswith("corr ~ LKJ(2)")


def test_undeclared_levels_are_looked_up(tmp_path):
    STUDY.rename(columns={"g": "Group"}).to_csv(tmp_path / "simulated.csv")
    table = 'table trial from "simulated.csv" { f: factor, g: factor? = "Group", y: real }\n'
    (tmp_path / "m.cog").write_text(regression("f * g", table=table))
    message = refusal("check", tmp_path / "m.cog")
    assert 'f: factor("a", "b", "c")\n    g: factor("x", "y")? = "Group"\n' in message and "m.cog:2:" in message
    STUDY.assign(f=STUDY.f.str.upper(), Group=STUDY.g).to_csv(tmp_path / "other.csv")
    assert 'f: factor("A", "B", "C")' in refusal("fit", tmp_path / "m.cog", "--data", f"trial={tmp_path / 'other.csv'}")
    (tmp_path / "simulated.csv").unlink()
    assert 'f: factor("first", "second")' in refusal("check", tmp_path / "m.cog")


def test_a_design_that_would_explode():
    levels = ", ".join(map(str, range(101)))
    factors = f'table trial from "d.csv" {{ {", ".join(f"{name}: factor({levels})" for name in "abc")}, y: real }}\n'
    assert "a:b:c has 1,000,000" in refused(regression("a * b * c", table=factors))[1]
    names = [f"x{at}" for at in range(60)]
    for formula in (" * ".join(names), f"({' + '.join(names)}) ^ 99999999999999999999"):
        assert "too many terms" in refused(regression(formula))[1]


@pytest.mark.slow
def test_nested_statistics_do_not_multiply():
    assert specc.parse(regression("scale(" * 30 + "n" + ")" * 30)).expand().count("_scaled") > 30


BETWEEN = STUDY.assign(g=STUDY.subject.map(dict(enumerate("xxyy"))), m=2 * STUDY.n - 1)
NO_CELL = STUDY[(STUDY.f != "c") | (STUDY.g != "y")]


@pytest.mark.parametrize(
    ("formula", "data", "warning"),
    [
        ("f * g + (f * g | subject)", STUDY, ""),
        ("g + (f * g | subject)", BETWEEN, "g does not vary within any subject"),
        ("g + (0 + g || subject)", BETWEEN, ""),
        ("g + n + m", BETWEEN, "only 3 of its 4 coefficients, so some estimates for intercept, n, m reflect"),
        ("n + f:g", STUDY, "estimates for intercept, f:g reflect"),
        ("f + g", NO_CELL, ""),
        ("n + f * g", NO_CELL, "estimates for intercept, f, g, f:g reflect"),
        ("f", STUDY.assign(y=STUDY.y.mask(STUDY.f == "c")), "only 2 of its 3"),
        ("I(n + 100000) + I(m * 1e-12)", STUDY, ""),
        ("(f:g | subject)", STUDY, "each subject's effects is rank-deficient"),
        ("n + smooth(n)", STUDY, "estimates for intercept, n, smooth(n) reflect"),
        ("(1 | subject) + (n | subject)", STUDY, "subject has two terms, and both have the effect intercept"),
        ("(1 | subject) + (0 + n | subject) + (1 | subject:item)", STUDY, ""),
        ("(1 | subject / g)", BETWEEN, "subject and subject:g divide the rows alike"),
        ("(1 | item)", STUDY.assign(item=1), "all rows belong to one item"),
        ("monotonic(rating)", STUDY[STUDY.rating < 4], "no row has the level '4' of rating"),
        ("monotonic(rating)", STUDY[STUDY.rating != 2], ""),
    ],
)
def test_warnings_that_need_data(formula, data, warning):
    model = specc.parse(regression(formula, table=TABLE.replace("y: real", "y: real?")))
    found = model.check(data=data)["warnings"]
    assert len(found) == bool(warning) and all(warning in text and "model.cog:5: " in text for text in found)


@pytest.mark.parametrize(
    ("formula", "cure", "no_cure"),
    [
        ("g + n + m", {"mu_b[m]": 0.3}, {"mu_b[g(y-x)]": 0}),
        ("n + f:g", {"mu_intercept": 0}, {"mu_b[n]": 0}),
        ("(g | subject)", {"mu_sd_subject[g(y-x)]": 0}, {"mu_sd_subject[g(y-x)]": 1}),
    ],
)
def test_a_warning_goes_with_the_effect_that_is_fixed(formula, cure, no_cure):
    model = specc.parse(regression(formula))
    assert [len(model.check(data=BETWEEN, fix=fix)["warnings"]) for fix in (cure, no_cure)] == [0, 1]


@pytest.mark.parametrize("label", ["n", "g(y-x)", "f(b-a):g(y-x)"])
def test_a_label_as_the_summary_prints_it_needs_quotes(label):
    assert f'needs quotes: "{label}"' in refused(regression("n + f * g") + f"report x = mu_b[{label}]")[1]


def test_a_known_coefficient_has_a_cure():
    assert "offset(" in refused(regression("n + g", PRIORS.replace("}", ", b[n] ~ Point(0) }")))[1]


@pytest.mark.slow
def test_a_fit_has_the_warning_too(tmp_path):
    BETWEEN.to_csv(tmp_path / "simulated.csv")
    (tmp_path / "m.cog").write_text(regression("n + m"))
    done = command("fit", tmp_path / "m.cog", "--seed", 1, "--backend", "stan", "-o", tmp_path / "m.nc")
    assert "rank-deficient" in done.out + done.err and "No sign of trouble" not in done.out
