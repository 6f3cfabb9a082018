import tomllib
from itertools import product
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from specc.reference import slope
from specc.reference.evaluate import density
from support.interpreted import interpret, logp, point, value_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
CASES_FOLDER = Path(__file__).parents[1] / "cases"
CASES = [case for case in tomllib.loads((CASES_FOLDER / "cases.toml").read_text("utf-8"))["case"] if "logp" in case]
TABLE = 'table row from "d.csv" { g: factor("a", "b", "c"), x: real, m: real?, h: factor("a", "b")? }\n'
ROWS = "g,x,m,h\na,1,1,b\nb,2,,a\na,4,0,\nb,8,3,b\na,7,,a\n"


@pytest.mark.parametrize("case", [case for case in CASES if "spec" in case], ids=lambda case: case["name"])
def test_known_densities(case, tmp_path):
    for name, text in case.get("files", {}).items():
        (tmp_path / name).write_bytes(text.encode())
    assert logp(interpret(case["spec"], tmp_path), **case["at"]) == pytest.approx(case["logp"], rel=1e-10)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("m > 0", [1, nan, 0, 1, nan]),
        ("m > 0 and x < 3", [1, nan, 0, 0, 0]),
        ("m > 0 or x < 3", [1, 1, 0, 1, nan]),
        ("if m > 0 then 1 else 2", [1, nan, 2, 1, nan]),
        ("if x > 3 then sqrt(x - 4) else 0", [0, 0, 0, 2, 3**0.5]),
        ("m ^ 0", [1, nan, 1, 1, nan]),
        ('match(h, "a": 5, "b": 6)', [6, 5, nan, 6, 5]),
        ("sum(x, row, group=g)", [12, 10, 0]),
        ("mean(x, row, group=g)", [4, 5, nan]),
        ("sd(x, row, group=g)", [3, 18**0.5, nan]),
        ("max(x, row, group=h)", [7, 8]),
        ("logsumexp(log(x), row, group=g)", [np.log(12), np.log(10), -inf]),
        ("x - min(x, row, group=g)[g]", [0, 0, 3, 6, 6]),
        ("sum(2, row)", 10),
        ("cumsum(x, row)", [1, 3, 7, 15, 22]),
        ("lag(x, row, 2)", [nan, nan, 1, 2, 4]),
        ("lag(x, row, 1, group=g)", [nan, nan, 1, 2, 4]),
        ("lag(x, row, index(g))", [nan, nan, 2, 2, 8]),
        ("sum(x * x[row'], row')", [22, 44, 88, 176, 154]),
        ("logcdf(Normal(0, 1), m)", stats.norm.logcdf([1, nan, 0, 3, nan])),
    ],
)
def test_expressions(expression, expected):
    np.testing.assert_allclose(value_of(interpret(f"{TABLE}v = {expression}", row=ROWS), "v"), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("p", "log_p", "log_rest"),
    [
        ("logistic(b)", 0, -900),
        ("1 - logistic(b)", -900, 0),
        ("Phi(b / 10)", 0, special.log_ndtr(-90)),
        ("exp(-b)", -900, 0),
        ("logistic(b) * logistic(b + 1)", 0, np.logaddexp(-900, -901)),
        ("logistic(-b) * 0.5 + exp(-b) / 4", np.log(0.75) - 900, 0),
        ("softmax(b * index(k), k)[2]", 0, -900),
        ("match(k, 1: logistic(b), 2: 0.5)[1]", 0, -900),
        ("if b > 0 then logistic(b) else log(-b)", 0, -900),
        ("-logistic(b) * -0.25", np.log(0.25), np.log(0.75)),
    ],
)
def test_probabilities_stay_on_the_log_scale(p, log_p, log_rest):
    spec = f'dim k = 2\ntable row from "d.csv" {{ y: bool }}\nb ~ Flat()\np = {p}\nobserve y ~ Bernoulli(p)'
    found = interpret(spec, row={"y": [1, 0]}).pointwise(point(b=900))["y"].values[0]
    assert found == pytest.approx([log_p, log_rest], rel=1e-13)


def test_masked_cells_and_arms_without_weight_spoil_nothing():
    spec = "s ~ Flat()\nobserve x ~ Mixture(0 * s: Normal(0, -s), 1: Normal(0, s * (x - 1))) where x > 1"
    expected = stats.norm.logpdf([2, 4, 8, 7], scale=[1, 3, 7, 6]).sum()
    assert logp(interpret(TABLE + spec, row=ROWS), s=1) == pytest.approx(expected)


def test_mixture_arms_along_a_dimension_and_of_vectors():
    head = 'dim k = 3\ndim j = 2\ntable row from "d.csv" { y[j]: real }\nw[k] ~ Dirichlet(1)\n'
    w, y = np.array([0.2, 0.3, 0.5]), np.array([0.4, 2.5])
    each = stats.norm.pdf(y[:, None], [1, 2, 3])
    scalars = interpret(head + "observe y ~ Mixture(w: Normal(index(k), 1), over=k)", row="1,2\n0.4,2.5")
    assert logp(scalars, w=w) == pytest.approx(np.log(2 * (each @ w).prod()))
    vectors = head + "observe y ~ Mixture(w: MvNormal(index(k), cov=1 * (j == j')), over=k)"
    assert logp(interpret(vectors, row="1,2\n0.4,2.5"), w=w) == pytest.approx(np.log(2 * each.prod(0) @ w))


def test_supports_of_parameters():
    assert logp(interpret("a ~ VonMises(0, 1)"), a=3.2) == -inf
    differing = interpret("dim k = 2\nc[k] ~ Normal(index(k), 1) ordered")
    assert logp(differing, c=[0, 1]) == pytest.approx(2 * stats.norm.logpdf(1))
    assert logp(differing, c=[1, 0]) == -inf
    assert logp(interpret("a ~ Flat() in [0, 5]"), a=1) == 0


def test_recurrence_matches_a_loop_for_every_draw(monkeypatch):
    monkeypatch.setattr(density, "_CHUNK_CELLS", 100)
    spec = "a ~ Flat()\nrecur row by g {\n u starts a * x then w\n w starts 1 then step\n step = a * u + w + x\n}"
    reference, draws = interpret(TABLE + spec, row=ROWS), np.linspace(-1, 1, 7)
    expected, states = [], {}
    for g, x in zip("ababa", [1, 2, 4, 8, 7], strict=True):
        u, w = states.get(g, (draws * x, 1))
        states[g] = w, draws * u + w + x
        expected.append(states[g][1])
    found = reference.evaluate(reference.model.definitions["step"].ref, {"a": draws})
    np.testing.assert_allclose(found, np.transpose(expected))


def test_a_long_chain_of_definitions():
    chain = "".join(f"v{at + 1} = v{at} + 1\n" for at in range(115))
    assert logp(interpret(f"v0 ~ Flat()\n{chain}y ~ Normal(v115, 1)"), v0=0, y=115) == stats.norm.logpdf(0)


LATENTS = """
dim k = 3
table row from "d.csv" { who: factor, y: real? }
p ~ Beta(1, 1)
z[who] ~ Bernoulli(p)
c[who] ~ Categorical(softmax(z * index(k), k))
n ~ Binomial(2, p)
recur row by who { level starts 0 then level * 0.5 + z[who] }
observe y ~ Normal(level + index(c[who]), 1)
x ~ Normal(n, 1)
report both = sum(z * index(c), who)
"""
LATENT_ROWS = {"who": list("ababa"), "y": [1, 2.5, 3, None, 4]}


def enumerated(p):
    """P(data, z, c) for each person, as [person, z, c]."""
    joint = np.zeros((2, 2, 3))
    for (person, ys), z, c in product(enumerate([[1, 3, 4], [2.5]]), range(2), range(3)):
        means = z * np.array([0, 1, 1.5])[: len(ys)] + c + 1
        prior = stats.bernoulli.pmf(z, p) * special.softmax(z * np.arange(1, 4))[c]
        joint[person, z, c] = prior * stats.norm.pdf(ys, means).prod()
    return joint


def test_summing_out_equals_enumeration():
    reference, at, joint = interpret(LATENTS, row=LATENT_ROWS), point(p=0.3, x=1.2), enumerated(0.3)
    other = stats.binom.pmf(range(3), 2, 0.3) @ stats.norm.pdf(1.2, range(3))
    assert reference.log_density(at)[0] == pytest.approx(np.log(np.multiply.outer(*joint).sum() * other))
    posterior, found = joint / joint.sum((1, 2), keepdims=True), reference.latent_probabilities(at)
    np.testing.assert_allclose(found["z"][0], posterior.sum(2))
    np.testing.assert_allclose(found["c"][0], posterior.sum(1))
    ((name, block),) = reference.pointwise(at).items()
    assert (name, block.labels(reference.dataset)) == ("z+c", ["a", "b"])
    np.testing.assert_allclose(block.values[0], np.log(joint.sum((1, 2))))

    many = {name: np.repeat(values, 4000) for name, values in at.items()}
    both = reference.evaluate(reference.model.reports["both"].ref, many, rng=np.random.default_rng(0))
    assert both.mean() == pytest.approx((posterior[:, 1] @ [1, 2, 3]).sum(), abs=4 * both.std() / 4000**0.5)


def test_observations_are_labelled():
    reference = interpret(TABLE + "b ~ Flat()\nobserve m ~ Normal(b, 1)", row=ROWS)
    found, cells = reference.pointwise(point(b=0))["m"], stats.norm.logpdf([1, 0, 3])
    assert found.labels(reference.dataset) == ["1", "3", "4"]
    assert found.values[0] == pytest.approx(cells)


@pytest.mark.parametrize(("p", "fragile"), [("logistic(b)", False), ("0.5 + 0.5 * tanh(b / 2)", True)])
def test_rounding_error_tells_exact_forms_from_cancelling_ones(p, fragile):
    spec = f'table row from "d.csv" {{ y: bool }}\nb ~ Normal(0, 50)\nobserve y ~ Bernoulli({p})'
    errors = interpret(spec, row={"y": [0]}).rounding_error({"b": np.array([1, 30.5, 45.5])}, np.random.default_rng(0))
    assert list(errors > 1e-10) == [False, fragile, fragile]


def test_rounding_decides_the_order_of_tied_values_and_of_no_others():
    reference = interpret("dim k = 6\ncut[k] ~ Normal(0, 2) in [-1, 3] ordered")
    cuts = np.array([[0, 2, 2, 2, 2, 2], [0, 0.5, 1, 2, 2.5, 2.5 + 1e-12], [0, 0.5, 1, 2, 2.9, 2.5]])
    assert list(np.isinf(reference.rounding_error({"cut": cuts}, np.random.default_rng(0)))) == [True, False, False]


def test_slope_of_smooth_functions():
    rates = np.array([1e-3, 1, 40, 3000])
    value, error = slope(lambda t: np.exp(np.sin(rates * t[:, None] + 0.3)))
    exact = rates * np.cos(0.3) * np.exp(np.sin(0.3))
    assert (np.abs(value - exact) <= error).all()
    assert (error < 1e-8 * exact).all()


@pytest.mark.parametrize(
    ("function", "exact"),
    [
        (lambda t: np.log(t + 1e-4), 1e4),
        (lambda t: np.abs(t - 1e-3), -1),
        (lambda t: (1e8 + np.sin(t + 1)) - 1e8, np.cos(1)),
        (lambda t: t + np.exp(-(((t - 1e-4) / 1e-4) ** 2)), 1 + 2e4 / np.e),
    ],
)
def test_slope_is_honest_near_edges_kinks_and_noise(function, exact):
    value, error = slope(function)
    assert abs(value - exact) <= error < 1e-3 * abs(exact)


@pytest.mark.parametrize("function", [np.abs, np.sign, np.sqrt, lambda t: np.maximum(t, 0) * 2 + t**2])
def test_slope_admits_that_there_is_none(function):
    assert slope(function)[1] >= 1
