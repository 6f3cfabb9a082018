import numpy as np
import pytest

from specc.errors import SpeccError
from specc.inference import find_starts
from specc.reference import Unconstrained
from support.interpreted import interpret

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SUPPORTS = """
dim k = 4
dim j = 2
a ~ Gamma(2, 1) in [-1, 3]
b ~ Uniform(-a, a)
c ~ Shifted(Exponential(1), b)
d ~ Mixture(0.5: Uniform(0, 1), 0.5: Uniform(0.5, 2 + a))
e[k] ~ Normal(0, 1) in [match(k, 1: 0, 2: -inf, 3: -inf, 4: -1), match(k, 1: inf, 2: 0, 3: inf, 4: a)]
f[k, j] ~ Normal(0, 1) ordered(k)
g[k] ~ Normal(0, 1) in [-inf, 2] ordered
h[k] ~ Beta(2, 2) ordered
p[k, j] ~ Dirichlet(2, over=k)
R[k, k'] ~ LKJ(2)
v[j, k] ~ MvNormal(0, cov=R)
w ~ VonMises(0, 1)
"""


def test_coordinates_cover_only_the_support_and_invert():
    reference = interpret(SUPPORTS)
    space = Unconstrained(reference)
    u = np.random.default_rng(0).uniform(-3, 3, (50, space.size))
    points, _ = space.constrain(u)
    assert np.isfinite(reference.log_density(points)).all()
    np.testing.assert_allclose(space.unconstrain(points), u, atol=1e-7)


def test_log_jacobian_matches_differences():
    space = Unconstrained(interpret(SUPPORTS))
    u, step = np.random.default_rng(1).uniform(-1, 1, space.size), 1e-6 * np.eye(space.size)

    def free_entries(u):
        points, _ = space.constrain(u)
        points |= {"p": points["p"][:, :-1], "R": points["R"][:, np.tri(4, k=-1, dtype=bool)]}
        return np.hstack([values.reshape(len(u), -1) for values in points.values()])

    jacobian = (free_entries(u + step) - free_entries(u - step)) / 2e-6
    assert space.constrain(u[None])[1][0] == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-6)


RNG = np.random.default_rng(0)
TABLE = 'table row from "d.csv" { s: factor, rt: real, up: bool }\n'
ROWS = {"s": np.arange(400) % 80, "rt": RNG.uniform(0.05, 2, 400), "up": RNG.integers(0, 2, 400)}


@pytest.mark.parametrize(
    "spec",
    [
        "t[s] ~ Uniform(0, 1)\nobserve rt, up ~ Wiener(0, 1, 0.5, t[s])",
        "t[s] ~ Normal(0.3, 0.1)\nobserve rt, up ~ Wiener(0, 1, 0.5, t[s])",
        "m ~ Normal(-1, 1)\nd ~ HalfNormal(1)\nt[s] ~ LogNormal(m, d)\nobserve rt, up ~ Wiener(0, 1, 0.5, t[s])",
        "d[s] ~ Normal(0, 1)\nobserve rt ~ Normal(0, d[s])",
        "p[s] ~ Normal(0, 10)\nobserve up ~ Bernoulli(p[s])",
        "d[s] ~ Normal(0, 1)\nobserve rt ~ Normal(0, d[s] * (if value(s) < 40 then 1 else -1))",
        "a ~ Flat()\nb ~ Flat()\nobserve rt * 100 ~ Uniform(a, b)",
        "observe rt ~ Normal(0, 1)",
    ],
)
def test_awkward_models_start(spec):
    reference = interpret(TABLE + spec, row=ROWS)
    starts = find_starts(reference, 4, np.random.default_rng(0))
    assert np.isfinite(reference.log_density(starts)).all()
    assert all(len(np.unique(values, axis=0)) == 4 for values in starts.values())


def test_starts_are_dispersed_on_the_scale_of_each_prior():
    spec = "far ~ Normal(1e6, 1)\nwide ~ Normal(0, 1e4)\ntiny ~ HalfNormal(1e-6)\nvague ~ Gamma(0.001, 0.001)"
    starts = find_starts(interpret(spec), 40, np.random.default_rng(0))
    assert np.std(starts["far"] - 1e6) == pytest.approx(0.6, abs=0.35)
    assert np.std(starts["wide"] / 1e4) == pytest.approx(0.6, abs=0.35)
    assert np.median(starts["tiny"] / 1e-6) == pytest.approx(0.8, abs=0.4)
    assert ((starts["vague"] > 1e-3) & (starts["vague"] < 1e3)).all()


def test_a_vague_prior_puts_no_chain_where_the_data_are_hopeless():
    reference = interpret(TABLE + "b[s] ~ Normal(0, 1e4)\nobserve up ~ Bernoulli(logistic(b[s]))", row=ROWS)
    starts = find_starts(reference, 4, np.random.default_rng(0))["b"]
    assert 0.1 < starts.std() < 10


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1e5, 0), (1, 1e6)])
def test_starts_move_with_the_unit_and_the_offset(unit, offset):
    def starts(unit, offset):
        spec = f"m ~ Normal({offset + 3 * unit}, {unit})\nu[s] ~ Normal(m, {2 * unit})\n"
        reference = interpret(TABLE + spec + f"observe {offset} + {unit} * rt ~ Normal(u[s], {unit})", row=ROWS)
        return (find_starts(reference, 4, np.random.default_rng(0))["u"] - offset) / unit

    assert starts(unit, offset) == pytest.approx(starts(1, 0), abs=1e-6)


@pytest.mark.parametrize(
    "statements",
    [
        "t ~ Uniform(0.3, 1)\nobserve rt ~ Shifted(LogNormal(0, 1), t)",
        "z[row] ~ Bernoulli(0.5)\nobserve rt ~ Uniform(0.3 + z, 3)",
    ],
)
def test_no_start_names_the_statement_and_the_row(statements, tmp_path):
    (tmp_path / "d.csv").write_text("rt\n0.9\n0.2\n1.4\n")
    reference = interpret('table row from "d.csv" { rt: real }\n' + statements, tmp_path)
    with pytest.raises(SpeccError, match=r"m\.cog:3: found no starting values.*'rt' is 0\.2 at .*d\.csv:3"):
        find_starts(reference, 2, np.random.default_rng(0))
