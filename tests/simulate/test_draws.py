import numpy as np
import pytest
from scipy import integrate, special, stats

import specc
from specc.errors import SpeccError
from specc.reference import Reference, check_data, draw_prior, simulate_outcomes
from specc.simulate import simulate_dataset
from support.family_cases import SCALARS, mp
from support.interpreted import interpret, logp, point

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
DRAWS = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def assert_shares(hits, chances):
    """`hits` is [draw, event]; each event's count must be plausible."""
    counts, chances = np.sum(hits, axis=0), np.clip(np.asarray(chances, dtype=float), 0, 1)
    tails = np.minimum(stats.binom.cdf(counts, len(hits), chances), stats.binom.sf(counts - 1, len(hits), chances))
    assert tails.min() > 1e-5, (counts / len(hits), chances)


def outcomes(call, rng, at, columns="y: real", row=None, outcome="y"):
    priors = "".join(f"{name} ~ Flat()\n" for name in at)
    dim = "" if "k" in at else "dim k = 3\n"
    spec = f'{dim}table row from "d.csv" {{ {columns} }}\n{priors}observe {outcome} ~ {call}'
    reference = interpret(spec, row=row)
    (parts,) = simulate_outcomes(reference, {name: np.full(DRAWS, x) for name, x in at.items()}, rng).values()
    return [part.squeeze() for part in parts]


@pytest.mark.parametrize("case", [case for case in SCALARS if case.tails], ids=lambda case: case.name)
@pytest.mark.parametrize("bounds", ["none", "centre", "low", "high"])
def test_scalar_draws_follow_the_cdf(case, bounds, rng):
    ends = {"none": (-np.inf, np.inf), "centre": case.centre[::2], "low": (-np.inf, case.low)}
    low, high = ends.get(bounds, (case.high, np.inf))
    modifier = "" if bounds == "none" else f"in [{low}, {high}]"
    (y,) = outcomes(f"{case.call} {modifier}", rng, case.at, "y: real?", {"y": [np.nan], "id": [1]})
    assert low <= y.min() <= y.max() <= high
    marks, args = np.quantile(y, [0.05, 0.3, 0.6, 0.95], method="nearest"), list(map(mp.mpf, case.at.values()))
    assert_shares(y[:, None] <= marks, [case.mass(low, mark, *args) / case.mass(low, high, *args) for mark in marks])


def test_censored_and_circular_draws(rng):
    (y,) = outcomes("Normal(m, 1) censored [0, 1]", rng, {"m": 0.2}, row={"y": [0]})
    assert_shares(y[:, None] == [0, 1], stats.norm.cdf([-0.2, -0.8]))
    (y,) = outcomes("VonMises(m, 2)", rng, {"m": 9}, row={"y": [0]})
    assert np.abs(y).max() <= np.pi
    assert stats.kstest((y - 9 + np.pi) % (2 * np.pi) - np.pi, stats.vonmises(2).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("call", "response"),
    [
        ("Wiener(x + 1.2, 1.5, 0.3, 0.2)", "bool"),
        ("Wiener(x, 0.8, 0.85, 0.2)", "bool"),
        ("Wiener(x - 9, 2, 0.93, 0.2)", "bool"),
        ("LBA(x + index(k) - 2, 0.8, 0.5, 1.1, 0.2, over=k)", "factor of k"),
        ("Race(Shifted(Gamma(index(k) + 1, x + 3), 0.2), over=k)", "factor of k"),
        ("Mixture(0.3: Wiener(x + 2, 1, 0.5, 0.2), 0.7: Wiener(0, 2, 0.4, 0.2))", "bool"),
    ],
)
def test_response_times_follow_their_density(call, response, rng):
    columns, labels = f"rt: real, c: {response}", [0, 1] if response == "bool" else [1, 2, 3]
    rt, choice = outcomes(call, rng, {"x": 0}, columns, {"rt": [1], "c": [1]}, "rt, c")
    times = 0.2 + np.geomspace(1e-5, 50, 1500)
    spec = f'dim k = 3\ntable row from "d.csv" {{ {columns} }}\nx ~ Flat()\nobserve rt, c ~ {call}'
    grid = interpret(spec, row={"rt": np.tile(times, len(labels)), "c": np.repeat(labels, len(times))})
    density = np.exp(grid.pointwise(point(x=0))["rt_c"].values).reshape(len(labels), -1)
    for position, cdf in enumerate(integrate.cumulative_trapezoid(density, times, initial=0)):
        assert_shares((rt[:, None] <= times[::50]) & (choice[:, None] == position), cdf[::50])


def test_draws_of_labels_and_vectors(rng):
    p = special.softmax([1, 2, 3])
    (y,) = outcomes("Categorical(softmax(x * index(k), k))", rng, {"x": 1}, "y: factor of k", {"y": [1]})
    assert_shares(y[:, None] == range(3), p)
    for family, noise in (("OrderedLogistic", stats.logistic), ("OrderedProbit", stats.norm)):
        (y,) = outcomes(f"{family}(x, index(k), over=k)", rng, {"x": 1.6}, "y: int", {"y": [1]})
        assert_shares(y[:, None] <= [1, 2, 3], noise.cdf([1, 2, 3], 1.6))
    (y,) = outcomes("Multinomial(6, softmax(x * index(k), k), over=k)", rng, {"x": 1}, "y[k]: int", "1,2,3\n1,2,3")
    assert (y.sum(1) == 6).all()
    assert_shares(y <= 2, stats.binom.cdf(2, 6, p))


def test_prior_draws(rng):
    spec = """
    dim k = 4
    dim j = 2
    R[k, k'] ~ LKJ(1.5)
    v[k] ~ MvNormal(1, scale=index(k), corr=R)
    p[k, j] ~ Dirichlet(index(k) / 2, over=k)
    cut[k] ~ Normal(0, 1) ordered
    pair[j] ~ Normal(-index(j), 1) ordered
    s ~ Normal(0, 1)
    x ~ Normal(0, s)
    given ~ Flat()
    z ~ Bernoulli(given)
    mix ~ Mixture(p[j=1]: Normal(10 * index(k), 1), over=k)
    """
    drawn = draw_prior(interpret(spec), DRAWS, rng, point(given=0.2))
    white = np.linalg.solve(np.linalg.cholesky(drawn["R"]), ((drawn["v"] - 1) / [1, 2, 3, 4])[..., None])
    for sample, expected in [
        (drawn["R"][:, 0, 1], stats.beta(2.5, 2.5, -1, 2)),
        (drawn["R"][:, 3, 2], stats.beta(2.5, 2.5, -1, 2)),
        (white.ravel(), stats.norm),
        (drawn["p"][:, 0, 1], stats.beta(0.5, 4.5)),
        (stats.norm.cdf(drawn["cut"][:, 2]), stats.beta(3, 2)),
        (np.diff(drawn["pair"])[:, 0], stats.truncnorm(2**-0.5, np.inf, -1, 2**0.5)),
        (drawn["s"], stats.halfnorm),
    ]:
        assert stats.kstest(sample, expected.cdf).pvalue > 1e-3
    assert_shares(drawn["z"][:, None], [0.2])
    assert_shares(np.round(drawn["mix"][:, None] / 10) == [1, 2, 3, 4], [0.1, 0.2, 0.3, 0.4])


def simulated(spec, rng, rows, **values):
    result = simulate_dataset(interpret(spec, row=rows), point(**values), rng)
    check_data(result.model, result.dataset)
    return result, result.dataset.columns, Reference(result.model, result.dataset)


def test_learners_see_their_own_choices_and_rewards(rng):
    spec = """
    dim arm = (0, 1)
    table row from "d.csv" { s: factor, c: factor of arm, r: bool }
    a ~ Beta(1, 1)
    recur row by s { Q[arm] starts 0.5 then Q + (arm == c) * a * (r - Q) }
    observe c ~ Categorical(softmax(4 * Q, arm))
    observe r ~ Bernoulli(if c == 1 then 0.8 else 0.2)
    """
    subjects = rng.integers(0, 100, DRAWS)
    _, columns, refit = simulated(spec, rng, {"s": subjects, "c": 0, "r": 0}, a=0.4)
    c, r, values, chances = columns["c"], columns["r"], np.full((100, 2), 0.5), []
    for subject, choice, reward in zip(subjects, c, r, strict=True):
        chances.append(special.softmax(4 * values[subject])[1])
        values[subject, choice] += 0.4 * (reward - values[subject, choice])
    chances = np.array(chances)
    assert_shares(r[c == 1, None], [0.8])
    for part in (chances < 0.5, chances > 0.8):
        assert abs((c - chances)[part].sum()) < 4 * np.sqrt((chances * (1 - chances))[part].sum())
    expected = stats.bernoulli.logpmf(c, chances) + stats.bernoulli.logpmf(r, 0.2 + 0.6 * c)
    assert logp(refit, a=0.4) == pytest.approx(expected.sum())


def test_lags_see_simulated_values_through_definitions(rng):
    spec = """
    table row from "d.csv" { s: factor, rt: real }
    b ~ Normal(0, 1)
    z = log(rt) - mean(log(rt), row)
    before = lag(z, row, 1, group=s)
    observe z ~ Normal(b * before, 0.5) where not missing(before)
    """
    _, columns, refit = simulated(spec, rng, {"s": np.arange(2000) % 50, "rt": np.e}, b=0.9)
    z = np.log(columns["rt"]) - 1
    assert z[:50] == pytest.approx(0)
    assert stats.kstest(z[50:] - 0.9 * z[:-50], stats.norm(0, 0.5).cdf).pvalue > 1e-3
    assert logp(refit, b=0.9) == pytest.approx(
        stats.norm.logpdf(z[50:], 0.9 * z[:-50], 0.5).sum() + stats.norm.logpdf(0.9)
    )


def test_latents_that_follow_the_outcomes_are_drawn_row_by_row(rng):
    spec = """
    table row from "d.csv" { s: factor, y: real }
    recur row by s { high starts 0 then y > 5 }
    z[row] ~ Bernoulli(if high == 1 then 0.1 else 0.7)
    observe y ~ Normal(10 * z, 0.1)
    """
    result, columns, _ = simulated(spec, rng, {"s": np.arange(DRAWS) % 100, "y": 0})
    high = columns["y"] > 5
    assert (result.point["z"][0] == high).all()
    assert_shares(high[100:][high[:-100], None], [0.1])


def test_other_uses_keep_the_given_values_also_in_the_refit(rng):
    spec = """
    table row from "d.csv" { hits: int, misses: int, rt: real? }
    p ~ Beta(1, 1)
    t ~ Uniform(0, min(if missing(rt) then 9 else rt, row))
    recur row { so_far starts 0 then so_far + hits }
    observe hits ~ Binomial(hits + misses, p) where so_far < 5
    observe rt ~ Shifted(Exponential(1), t)
    """
    rows = {"hits": [1, 2, 3, 4], "misses": [99, 48, 7, 0], "rt": [0.5, None, 0.25, 2]}
    _, columns, refit = simulated(spec, rng, rows, p=0.9, t=0.1)
    hits, rt = columns["hits"], columns["rt"]
    assert hits[0] > 70
    assert hits[3] == 4
    expected = stats.binom.logpmf(hits[:3], [100, 50, 10], 0.9).sum() + np.log(4) - (rt - 0.1).sum()
    assert logp(refit, p=0.9, t=0.1) == pytest.approx(expected)
    assert np.isnan(simulate_dataset(interpret(spec, row=rows), {}, rng, keep_missing=True).dataset.columns["rt"][1])


@pytest.mark.parametrize(
    ("outcome", "column", "value"),
    [
        ("log(y)", "y", np.exp(3)),
        ("(10 - y) / 2", "y", 4),
        ("2 * log(y / 1000)", "y", 1000 * np.exp(1.5)),
        ("y - x", "y_x_simulated", 3),
        ("y ^ 2", "y_2_simulated", 3),
        ("mean(y, row)", "mean_y_row_simulated", 3),
    ],
)
def test_outcomes_are_written_back_or_get_a_column(outcome, column, value, rng):
    spec = f'table row from "d.csv" {{ y: real, x: real }}\nm ~ Flat()\nobserve {outcome} ~ Normal(m, 1e-9)'
    result, columns, refit = simulated(spec, rng, {"y": [1, 2], "x": [5, 6]}, m=3)
    assert list(result.columns.values()) == [(column,)]
    assert columns[column] == pytest.approx(value)
    assert column in result.layout.columns
    assert logp(refit, m=3) > 0


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        ("m ~ Flat()\nobserve y ~ Normal(m, 1)", "m.cog:2: Flat cannot be simulated"),
        ("observe y ~ Density(-y)", "m.cog:2: Density cannot be simulated"),
        ("s ~ Uniform(-2, -1)\nx ~ Normal(0, s)", "m.cog:3: cannot draw 'x'.*must be positive"),
        ("s ~ Uniform(-2, -1)\nobserve y ~ Normal(0, s)", "m.cog:3: cannot simulate.*must be positive"),
        ("recur row { s starts 0 then d\n d = y - s }\nobserve y ~ Normal(d, 1)", "its own value"),
        ("recur row { s starts 0 then y }\nobserve y > 1 ~ Bernoulli(logistic(s))", "cannot be worked out"),
    ],
)
def test_what_cannot_be_simulated_says_why(statements, words, rng):
    with pytest.raises(SpeccError, match=words):
        simulated('table row from "d.csv" { y: real }\n' + statements, rng, {"y": [1, 2]})


def test_a_truncated_bell_with_a_huge_scale_is_drawn_as_level():
    model = specc.parse("dim k = 2000\nx[k] ~ Normal(0.7, 1e30) in [0, 2]")
    assert stats.kstest(model.simulate(prior=True, seed=1).values["x"], stats.uniform(0, 2).cdf).pvalue > 1e-3
