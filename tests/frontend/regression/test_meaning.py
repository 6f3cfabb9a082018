"""The density of a regression, written out by hand; and that its expansion is the same model."""

import re
from itertools import count

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import specc
from specc.frontend import parse_spec, read_formula
from specc.ir import Define, Prior
from specc.syntax import format_spec
from support.commands import command, command_json
from support.documented import ROOT
from support.formulas import PRIORS, STUDY, TABLE, regression
from support.interpreted import interpret, logp, value_of

rng = np.random.default_rng(2)
subject, item, n, y = (STUDY[name].to_numpy() for name in ("subject", "item", "n", "y"))
yx = (STUDY.g == "y").to_numpy() - 0.5
MIXED = regression(
    "g + n + (g | subject)",
    """{  # The mean.
  intercept ~ Normal(0, 5)  # vague
  # Small effects.
  b         ~ Normal(0, 2)
  b[n]      ~ Normal(0, 0.5)
  sd        ~ HalfNormal(1)
  corr      ~ LKJ(2)
  steps     ~ Dirichlet(1)  # spare
  # The end.
}""",
)


def likelihood(mu):
    return stats.norm.logpdf(y, mu, 0.7).sum()


def test_correlated_slopes_and_their_expansion(tmp_path):
    u, sd, corr = rng.normal(0, 0.3, (4, 2)), np.array([0.5, 0.3]), np.array([[1, 0.4], [0.4, 1]])
    expected = stats.norm.logpdf([2, 0.3, 0.2], 0, [5, 2, 0.5]).sum() + stats.halfnorm.logpdf(sd).sum()
    expected += np.log(0.75 * (1 - 0.4**2)) + stats.multivariate_normal(cov=np.outer(sd, sd) * corr).logpdf(u).sum()
    expected += likelihood(2 + 0.2 * n + u[subject, 0] + (0.3 + u[subject, 1]) * yx)
    at = {"mu_intercept": 2, "mu_b": [0.3, 0.2], "mu_sd_subject": sd, "mu_corr_subject": corr, "mu_subject": u}
    (tmp_path / "m.cog").write_text(MIXED, "utf-8")
    expanded = command("expand", tmp_path / "m.cog").out
    assert [logp(interpret(text, trial=STUDY), **at) for text in (MIXED, expanded)] == pytest.approx([expected] * 2)
    assert command_json("expand", tmp_path / "m.cog") == {"source": expanded}
    assert "regression" not in expanded and format_spec(expanded, "") == expanded
    comments = "The mean.", "vague", "Small effects.", "steps: spare", "The end."
    assert [expanded.count(f"# {c}") for c in comments] == [1] * 5


@pytest.mark.slow
@pytest.mark.parametrize(
    "table", [TABLE, TABLE.replace("\n}", " }"), TABLE.replace("\n}", ", }"), TABLE.replace("\n}", "  # a note\n}")]
)
def test_an_expansion_has_the_same_statements(table):
    def meaning(text):
        model = parse_spec(text).model
        values = [(s.ref, s.value, s.comment) for s in model.statements if isinstance(s, Define)]
        priors = [(s.ref, s.dist, s.coordinates, s.comment) for s in model.statements if isinstance(s, Prior)]
        return values, priors, [(c.ref, c.parts) for c in model.columns.values()]

    text = regression("smooth(n, by=g) + monotonic(rating) * f + (1 | subject / item) + offset(m)", table=table)
    assert meaning(specc.parse(text).expand()) == meaning(text)


def test_nested_independent_and_second_terms():
    formula = "0 + (1 | subject / item) + (0 + g + n || subject)"
    priors = "{ sd ~ Normal(0, 1), sd[item:subject] ~ Exponential(2), sd[subject_2, n] ~ HalfNormal(3) }"
    a, ab, second = rng.normal(size=(4, 1)), rng.normal(size=(12, 1)), rng.normal(size=(4, 3))
    at = {"mu_subject": a, "mu_subject_item": ab, "mu_subject_2": second}
    at |= {"mu_sd_subject": [0.5], "mu_sd_subject_item": [0.6], "mu_sd_subject_2": [0.7, 0.8, 0.9]}
    expected = stats.halfnorm.logpdf([0.5, 0.7, 0.8, 0.9], 0, [1, 1, 1, 3]).sum() + stats.expon.logpdf(0.6, 0, 0.5)
    expected += sum(stats.norm.logpdf(x, 0, sd).sum() for x, sd in ((a, 0.5), (ab, 0.6), (second, [0.7, 0.8, 0.9])))
    own = second[subject, (yx > 0) * 1] + second[subject, 2] * n
    expected += likelihood(a[subject, 0] + ab[3 * subject + item, 0] + own)
    assert logp(interpret(regression(formula, priors), trial=STUDY), **at) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("override", "density"),
    [
        ("b[n] ~ Normal(1, sd=3)", stats.norm(1, 3)),
        ("b[center(n)] ~ Normal(0, 2) in [0, 1]", stats.truncnorm(0, 0.5, 0, 2)),
        ('b["center(n)"] ~ HalfNormal(3)', stats.halfnorm(0, 3)),
        ("b[n] ~ StudentT(3, 0, 1)", stats.t(3)),
        ("b[n] ~ Gamma(2, 3)", stats.gamma(2, scale=1 / 3)),
        ("b[n] ~ Uniform(0, 4)", stats.uniform(0, 4)),
        ("b[n] ~ Cauchy(0, 1) in [0, inf]", stats.halfcauchy()),
    ],
)
def test_one_terms_prior(override, density):
    reference = interpret(regression("g + center(n) - 1", f"{{ b ~ Normal(0, 2), {override} }}"), trial=STUDY)
    for slope in (0.4, -0.4):
        expected = stats.norm.logpdf([-1, 1], 0, 2).sum() + density.logpdf(slope)
        expected += likelihood(2 * yx + slope * (n - n.mean()))
        assert logp(reference, mu_b=[-1, 1, slope]) == pytest.approx(expected)


def test_a_label_is_narrower_than_its_term():
    priors = "{ b[f(c-b)] ~ Normal(0, 3), b[f] ~ Normal(0, 2), intercept ~ Normal(0, 1) }"
    found = value_of(interpret(regression("f", priors), trial=STUDY), "mu_b_prior_sd")
    assert list(found) == [2, 3]


def test_a_monotonic_effect():
    reference = interpret(regression("0 + monotonic(rating)"), trial=STUDY)
    found = value_of(reference, "mu", mu_b=[2], mu_steps_rating=[0.1, 0.6, 0.3])
    assert found == pytest.approx(np.array([0, 0.2, 1.4, 2])[STUDY.rating - 1])


def test_statistics_skip_missing_cells():
    data = STUDY.assign(n=STUDY.n.mask(STUDY.item == 0))
    text = regression("0 + scale(n)", table=TABLE.replace("n: real", "n: real?"))
    found = value_of(interpret(text.replace("0.7)", "0.7) where not missing(n)"), trial=data), "mu", mu_b=[1])
    assert found == pytest.approx(((data.n - data.n.mean()) / data.n.std()).to_numpy(), nan_ok=True)


def test_regressions_in_several_tables_and_inside_a_recurrence():
    text = f"""table person from "p.csv" key name {{ age: real }}
table trial from "t.csv" {{ who: factor of person, reward: real }}
regression rate = center(age) {PRIORS}
regression gain = 0 + age[who] + offset(reward) {PRIORS}
regression log_sd = 1 {PRIORS}
recur trial by who {{ Q starts 0 then Q + logistic(rate[who]) * (reward - Q) }}
observe reward ~ Normal(gain * Q, exp(log_sd))"""
    people, trials = {"name": ["a", "b"], "age": [20, 22]}, {"who": ["a", "b", "a", "b"], "reward": [1, 2, 0, 1]}
    at = {"rate_intercept": 0.5, "rate_b": [0.25], "gain_b": [0.1], "log_sd_intercept": -1}
    Q = np.array([0, 0, 1, 2]) * stats.logistic.cdf([0, 0, 0.25, 0.75])
    expected = stats.norm.logpdf(trials["reward"], np.array([3, 4.2, 2, 3.2]) * Q, np.exp(-1)).sum()
    expected += stats.norm.logpdf([0.5, 0.25, 0.1, -1], 0, [5, 2, 2, 5]).sum()
    assert logp(interpret(text, person=people, trial=trials), **at) == pytest.approx(expected)


def test_an_intercept_alone_has_a_cell_for_each_row():
    assert value_of(interpret(regression("1"), trial=STUDY), "mu", mu_intercept=2).tolist() == [2] * len(STUDY)


def test_the_users_own_names_keep_their_meaning():
    text = f"""{TABLE}const two = 2
regression = 2
mu_X = 3
def center(x) = x - two
regression mu = 0 + center(n) + flag {PRIORS}
report total = mu_X * mu_b["flag"] + regression"""
    reference = interpret(text, trial=STUDY)
    assert value_of(reference, "mu", mu_b=[1, 0]) == pytest.approx(n - 2)
    assert value_of(reference, "total", mu_b=[1, 5]) == 17


def test_any_label_stays_text():
    levels = ['a"b', "#(é),", "{x}"]
    table = 'table trial from "d.csv" { f: factor("a""b", "#(é),", "{x}"), y: real }\n'
    expanded = specc.parse(regression("f", table=table)).expand()
    reference = interpret(expanded, trial=pd.DataFrame({"f": levels, "y": 0}))
    assert reference.model.dims["mu_coef"].labels == ('f(#(é),-a"b)', "f({x}-#(é),)")
    assert value_of(reference, "mu", mu_intercept=0, mu_b=[3, 0]) == pytest.approx([-2, 1, 1])


def test_a_formula_is_read_without_a_table():
    found = read_formula("log(rt)~load*scale(log(n))+smooth(t,by=day)+(load|school/class)")
    assert (found.outcome, found.outcome_names, found.groupings) == ("log(rt)", ("rt",), ("school", "class"))
    assert found.right == "load * scale(log(n)) + smooth(t, by=day) + (load | school / class)"
    uses = [(use.function, use.subject, use.names) for use in found.predictors]
    assert uses == [
        ("", "load", ("load",)),
        ("scale", "log(n)", ("n",)),
        ("smooth", "t", ("t",)),
        ("by", "day", ("day",)),
    ]
    assert found.prior_classes == ("intercept", "b", "sd", "corr", "smooth_sd")


def test_an_export_tells_a_regressions_statements_apart():
    """Printers know a statement by its span, and these two matrices have one line of the spec."""
    source = specc.parse(regression("(g | subject) + (g | item)")).compile("pymc")
    assert [source.count(f'"mu_corr_{name}",') for name in ("subject", "item")] == [1, 1]
    assert source.index("mu_intercept =") < source.index("mu_sd_subject") < source.index("mu_sd_item")


@pytest.mark.parametrize(
    "example", re.findall(r"(?s)```cog\n(.*?)```", (ROOT / "docs/regression.md").read_text("utf-8")), ids=count()
)
def test_the_manuals_examples_are_sound_and_tidy(example):
    assert parse_spec(example).warnings == [] and format_spec(example, "") == example


def test_an_intercept_at_zero_is_left_out_and_the_contrasts_stay():
    spec = regression("g", "{ intercept ~ Point(0), b ~ Normal(0, 2) }")
    expected = stats.norm.logpdf(0.3, 0, 2) + likelihood(0.3 * yx)
    assert specc.parse(spec).logp({"mu_b": [0.3]}, data=STUDY) == pytest.approx(expected)


def test_a_correlation_is_reported_by_its_two_labels():
    corr = np.array([[1, 0.1, 0.2], [0.1, 1, 0.3], [0.2, 0.3, 1]])
    text = regression("(g + n | subject)") + 'report r = mu_corr_subject["n", "g(y-x)"]'
    assert value_of(interpret(text, trial=STUDY), "r", mu_corr_subject=corr) == 0.3


def test_an_asked_label_may_hold_brackets():
    spec = parse_spec(regression("g", table=TABLE.replace('"x", "y"', '"x", "y [ms]"')))
    assert spec.expressions(["2 * mu_b[g(y [ms]-x)]"]) == spec.expressions(['2 * mu_b["g(y [ms]-x)"]'])


def test_a_point_needs_no_list_for_a_single_effect():
    u = np.array([0.1, -0.2, 0.3, 0])
    expected = stats.norm.logpdf(1, 0, 5) + stats.halfnorm.logpdf(0.5) + stats.norm.logpdf(u, 0, 0.5).sum()
    at = {"mu_intercept": 1, "mu_sd_subject": 0.5, "mu_subject": u}
    found = specc.parse(regression("(1 | subject)")).logp(at, data=STUDY)
    assert found == pytest.approx(expected + likelihood(1 + u[subject]))


def test_groupings_share_a_design_matrix_only_if_their_columns_are_the_same():
    def matrices(second):
        text = f"""table t from "d.csv" {{ s: factor, item: factor, f: factor(1, 2, 3) }}
            regression mu = (sum_coded(f) || s) + ({second}(f) || item) {{ intercept ~ Flat(), sd ~ HalfNormal(1) }}"""
        return re.findall(r"(?m)^(mu_Z\w*) =", specc.parse(text).expand())

    assert matrices("sum_coded") == ["mu_Z"]
    assert matrices("orthonormal") == ["mu_Z_s", "mu_Z_item"]
