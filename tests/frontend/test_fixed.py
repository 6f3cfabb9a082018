"""`--fix`, against densities that are written out by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import specc
from specc.problem import bind, fix_parameters
from support.commands import command, command_json, refusal
from support.compiled import BACKENDS, READABLE_BACKENDS, assert_same_model, compiled_for, problem_of
from support.exported import readable_for, verdict_on
from support.formulas import STUDY, regression

ROWS = {"s": list("ppqqrr"), "f": list("abcabc"), "y": [0.3, 1.2, -0.4, 0.8, 2.0, 1.1]}
S, F, Y = np.array([0, 0, 1, 1, 2, 2]), np.array([0, 1, 2, 0, 1, 2]), np.array(ROWS["y"])
SPEC = """
table t from "d.csv" { s: factor, f: factor("a", "b", "c"), y: real }
dim coef = ("intercept", "slope")
b[f] ~ Normal(index(f), 2)
tau[coef] ~ HalfNormal(1)
R[coef, coef'] ~ LKJ(1)
u[s, coef] ~ MvNormal(0, scale=tau, corr=R)
spread ~ HalfNormal(1)
w[s, f] ~ Normal(0.5, spread)
sigma ~ HalfNormal(1)
observe y ~ Normal(b[f] + u[s, "intercept"] + u[s, "slope"] * index(f) + w[s, f], sigma)
report total = sum(b, f)
"""
RNG = np.random.default_rng(0)
POINT = {"b": np.array([0.1, 0.7, -0.2]), "tau": np.array([0.6, 0.4]), "R": np.array([[1, 0.3], [0.3, 1]])}
POINT |= {"u": RNG.normal(size=(3, 2)), "spread": 0.8, "w": RNG.normal(size=(3, 3)), "sigma": 0.9}


def terms(b, tau, R, u, spread, w, sigma):
    """Each prior's terms, and the likelihood's."""
    return {
        "b": stats.norm.logpdf(b, [1, 2, 3], 2),
        "tau": stats.halfnorm.logpdf(tau),
        "R": np.log(0.5),
        "u": stats.multivariate_normal(cov=np.outer(tau, tau) * R).logpdf(u),
        "spread": stats.halfnorm.logpdf(spread),
        "w": stats.norm.logpdf(w, 0.5, spread).ravel(),
        "sigma": stats.halfnorm.logpdf(sigma),
        "y": stats.norm.logpdf(Y, b[F] + u[S, 0] + u[S, 1] * (F + 1) + w[S, F], sigma),
    }


def total(parts, **replaced):
    return sum(np.sum(part) for part in (parts | replaced).values())


def logp(fix, **changed):
    at = {name: np.asarray(x).tolist() for name, x in (POINT | changed).items() if x is not None}
    return specc.parse(SPEC).logp(at, data=pd.DataFrame(ROWS), fix=fix)


def test_a_parameter_becomes_a_number_and_loses_its_prior():
    assert logp({"sigma": 2}, sigma=None) == pytest.approx(total(terms(**POINT | {"sigma": 2}), sigma=0))
    assert logp({"b": 1}, b=None) == pytest.approx(total(terms(**POINT | {"b": np.ones(3)}), b=0))


@pytest.mark.parametrize("name", ["b[b]", 'b["b"]', " b[ b ]"])
def test_one_element_leaves_the_others_their_own_priors(name):
    parts = terms(**POINT | {"b": np.array([0.1, 5, -0.2])})
    assert logp({name: 5}, b=[0.1, -0.2]) == pytest.approx(total(parts, b=parts["b"][[0, 2]]))


def test_elements_of_a_matrix_whose_labels_come_from_the_data():
    w = POINT["w"].copy()
    w[1, 0], w[2, 2] = 3, 0
    parts = terms(**POINT | {"w": w})
    expected = total(parts, w=np.delete(parts["w"], [3, 8]))
    assert logp({"w[q,a]": 3, "w[r, c]": 0}, w=np.delete(w, [3, 8])) == pytest.approx(expected)


def test_effects_with_an_sd_of_zero_equal_their_mean():
    parts = terms(**POINT | {"w": np.full((3, 3), 0.5)})
    assert logp({"spread": 0}, spread=None, w=None) == pytest.approx(total(parts, spread=0, w=0))


def test_one_of_two_correlated_effects_with_an_sd_of_zero():
    """The unread cells have a proper prior, so they integrate out."""
    parts = terms(**POINT | {"u": POINT["u"] * [1, 0]})
    unread = terms(**POINT | {"tau": np.array([0.6, 1])})["u"]
    expected = total(parts, tau=parts["tau"][0], u=unread)
    assert logp({"tau[slope]": 0}, tau=[0.6], u=None, u_free=POINT["u"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("fix", "shorter"),
    [
        ({"sigma": 2}, {"sigma": None}),
        ({"w[q,a]": 3, "b[b]": 1}, {"w": np.delete(POINT["w"], 3), "b": [0.1, -0.2]}),
        ({"spread": 0}, {"spread": None, "w": None}),
        ({"tau[slope]": 0}, {"tau": [0.6], "u": None, "u_free": POINT["u"]}),
    ],
)
def test_a_point_may_still_have_what_is_fixed(fix, shorter):
    assert logp(fix) == logp(fix, **shorter)


@pytest.mark.parametrize("element", ["p[q]", "tau[b]"])
def test_the_other_elements_keep_their_bounds(element):
    model = specc.parse("""
        table t from "d.csv" { s: factor, f: factor("a", "b", "c"), y: real }
        p[s] ~ Beta(2, 2)
        tau[f] ~ HalfNormal(1)
        observe y ~ Mixture(p[s]: Normal(0, tau[f]), 1 - p[s]: Normal(1, 1))""")
    assert model.check(data=pd.DataFrame(ROWS), fix={element: 0.5})["warnings"] == []


def fixed_problem():
    problem = problem_of(SPEC, t=ROWS)
    spec = fix_parameters(problem.spec, {"b[a]": 0.5, "tau[slope]": 0}, problem.dataset.labels)
    spec = fix_parameters(spec, {"w[q,a]": 1, "sigma": 0.7}, problem.dataset.labels)
    return bind(spec, {"t": pd.DataFrame(ROWS)})


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_backend_runs_a_fixed_model(backend):
    problem = fixed_problem()
    assert_same_model(compiled_for(problem, backend), problem)


@pytest.mark.slow
@pytest.mark.parametrize("backend", READABLE_BACKENDS)
def test_and_exports_it(backend):
    assert verdict_on(readable_for(fixed_problem(), backend)).points >= 5


@pytest.fixture
def spec(tmp_path):
    pd.DataFrame(ROWS).to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "m.cog").write_text(SPEC)
    return tmp_path / "m.cog"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["u[p,slope]=0"], "joint prior (MvNormal)"),
        (["R=0"], "joint prior (LKJ)"),
        (["R[intercept,slope]=0"], "joint prior (LKJ)"),
        (["b[d]=0"], "Its elements are b[a], b[b], b[c]"),
        (["sigma[a]=1"], "is one number"),
        (["sigme=1"], "Did you mean 'sigma'?"),
        (["total=1"], "is not a parameter"),
        (["sigma=inf"], "finite number"),
        (["sigma=-1"], "must be positive"),
        (["tau[slope]=-1"], "cannot be fixed below 0"),
        (["sigma"], "NAME=VALUE"),
        (["b=1", "b[a]=2"], "fixed twice"),
    ],
)
def test_what_cannot_be_fixed(spec, flags, cause):
    assert cause in " ".join(refusal("check", spec, *(f"--fix={flag}" for flag in flags)).split())


def test_subjects_stay_out_of_the_summary_when_their_sd_is_fixed(spec):
    spec.write_text("""
        table t from "d.csv" { s: factor, y: real }
        a ~ Normal(0, 1)
        tau ~ HalfNormal(1)
        u[s] ~ Normal(0, tau)
        observe y ~ Normal(a + u[s], 1)""")
    assert "Not shown: 3 values of u" in command("fit", spec, "--fix", "tau=0.5", "--draws", 100, "--seed", 1).out


@pytest.mark.slow
def test_a_saved_fit_remembers_what_was_fixed(spec):
    spec.write_text("""
        table t from "d.csv" { f: factor, y: real }
        b[f] ~ Normal(0, 1)
        shift ~ Normal(0, 1)
        observe y ~ Normal(b[f] + shift, 1)""")
    file, new = spec.with_suffix(".nc"), spec.with_name("new.csv")
    fixes = ["--fix", "b[a]=2", "--fix", "shift=-1"]
    assert "fixed: b[a] = 2, shift = -1" in command("fit", spec, *fixes, "--seed", 1, "-o", file).out
    found = command_json("summary", file, "--expr", 'b["a"] + shift')["parameters"]
    assert list(found) == ["b[b]", "b[c]", 'b["a"] + shift'] and found['b["a"] + shift']["mean"] == 1
    assert found["b[b]"]["mean"] == pytest.approx((Y[F == 1] + 1).sum() / 3, abs=0.04)
    expected = specc.load_fit(file).predict(fix={"b[c]": 10}, seed=1).table.y_expected
    assert expected[F != 1].tolist() == pytest.approx([1, 9, 1, 9])
    new.write_text("f,y\nd,1\n")
    assert "an element of 'b' fixed needs every label" in " ".join(
        refusal("predict", file, "--data", f"t={new}").split()
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::specc.SpeccWarning")
@pytest.mark.parametrize("bar", ["|", "||"])
def test_an_sd_of_zero_takes_the_effects_out_of_a_prediction(bar):
    fit = specc.parse(regression(f"n + (n {bar} subject)")).fit(data=STUDY, draws=100, chains=2, seed=1)
    rows = STUDY.head(3).assign(subject=[0, 1, "new"], n=0)
    expected = fit.predict(data=rows, fix={"mu_sd_subject[intercept]": 0}, seed=1).table.y_expected
    assert expected.tolist() == pytest.approx([fit.summary()["mean"]["mu_intercept"]] * 3)
