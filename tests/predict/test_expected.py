import numpy as np
import pytest
from scipy import stats

from support.posteriors import fit_at, fit_with_draws, frames, warnings_of

RNG = np.random.default_rng(4)
MU = RNG.normal(5.3, 0.1, 400)
TIMES = frames(t={"rt": [300.0, 450.0, 700.0]})


def times(observe, **draws):
    priors = "".join(f"{name} ~ Flat()\n" for name in draws)
    return warnings_of(
        fit_with_draws(f'table t from "t.csv" {{ rt: real }}\n{priors}observe {observe}', TIMES, **draws).predict,
        interval=0.8,
    )


def test_the_expected_value_of_a_truncated_outcome():
    z = (np.log(700) - MU) / 0.5
    exact = 200 + np.exp(MU + 0.125) * stats.norm.cdf(z - 0.5) / stats.norm.cdf(z)
    table = times("rt ~ Shifted(LogNormal(mu, 0.5), 200) in [0, 900]", mu=MU)[0].table
    assert table.rt_expected.nunique() == 1 and table.rt_expected[0] == pytest.approx(exact.mean())
    assert [table.rt_expected_lower[0], table.rt_expected_upper[0]] == pytest.approx(np.quantile(exact, [0.1, 0.9]))


@pytest.mark.parametrize(
    ("outcome", "exact"),
    [
        ("log(rt)", np.exp(MU + 0.125)),
        ("log(rt / 1000)", 1000 * np.exp(MU + 0.125)),
        ("log1p(rt)", np.expm1(MU + 0.125)),
        ("log10(rt)", stats.lognorm.mean(0.5 * np.log(10), scale=10**MU)),
        ("rt / 100", 100 * MU),
    ],
)
def test_a_changed_outcome_has_its_columns_mean_too(outcome, exact):
    table = times(f"{outcome} ~ Normal(mu, 0.5)", mu=MU)[0].table
    as_written, column = table.filter(regex="_expected$").iloc[0]
    assert (as_written, column) == pytest.approx((MU.mean(), exact.mean())) and column == table.rt_expected[0]


def test_no_mean_gives_no_number():
    result, said = times("rt ~ StudentT(df, 400, 50)", df=[0.9, *[5.0] * 99])
    assert result.table.filter(like="expected").isna().all(axis=None) and "df is 1 or less" in said
    result, said = times("log(rt) ~ StudentT(9, mu, 1)", mu=MU)
    assert result.table.log_rt_expected.notna().all() and result.table.rt_expected.isna().all()
    assert "'rt' has no mean" in said
    result, said = times("rt ~ VonMises(mu, 1)", mu=MU)
    assert "rt_expected" not in result.table and "mean direction" in said


def test_new_subjects_missing_cells_and_masks():
    fit = fit_at(
        """table t from "t.csv" { s: factor, x: real?, y: real?, first: bool }
        u[s] ~ Normal(0, 0.5)
        observe y ~ LogNormal(u[s] + x, 0.2) where first and not missing(x)
        observe y ~ Exponential(4) where not first""",
        frames(t={"s": ["a"], "x": [0], "y": [1], "first": [True]}),
        u=[1],
    )
    rows = {"s": list("aannaa"), "x": [0, 0, 0, 0, None, 0], "y": [1, None, 1, None, 1, 1], "first": [1] * 5 + [0]}
    table = warnings_of(fit.predict, frames(t=rows), seed=1)[0].table
    known, new = np.exp(1.02), np.exp(0.145)
    assert table.y_expected.tolist() == pytest.approx([known, known, new, new, np.nan, 0.25], rel=0.03, nan_ok=True)
    assert table.y_expected[0] == table.y_expected[1] and table.y_expected[2] == table.y_expected[3]
    assert table.y_expected_upper[2] == pytest.approx(np.exp(0.02 + 1.96 * 0.5), rel=0.06)


def test_new_rows_with_parameters_of_their_own_are_alike():
    fit = fit_at(
        'table t from "t.csv" { x: real, y: int }\nown[t] ~ Normal(x, 0.3)\nobserve y ~ Poisson(exp(own))',
        frames(t={"x": [0], "y": [1]}),
        own=[0],
    )
    means = warnings_of(fit.predict, frames(t={"x": [0, 1, 0], "y": [1, 2, 3]}), seed=1)[0].table.y_expected
    assert means.tolist() == pytest.approx(np.exp([0.045, 1.045, 0.045]), rel=0.03) and means[0] == means[2]


@pytest.mark.parametrize(("latent", "ends"), [("z[t]", [3, 3]), ("z[s]", [0, 10])])
def test_a_rows_latent_is_noise_and_a_subjects_is_not(latent, ends):
    text = f"""table t from "t.csv" {{ s: factor, y: real }}
        p ~ Beta(1, 1)
        {latent} ~ Bernoulli(p)
        observe y ~ Normal(10 * {latent}, 1)"""
    fit = fit_at(text, frames(t={"s": ["a"], "y": [0]}), p=0.3)
    table = warnings_of(fit.predict, frames(t={"s": ["n", "n"], "y": [0, 10]}), seed=1)[0].table
    assert table.y_expected.nunique() == 1 and table.y_expected[0] == pytest.approx(3, abs=0.25)
    assert [table.y_expected_lower[0], table.y_expected_upper[0]] == pytest.approx(ends)


def test_a_forecast_follows_its_simulated_history():
    fit = fit_at(
        """table t from "t.csv" { y: real? }
        b ~ Normal(0, 1)
        recur t { last starts 0 then if missing(y) then last else y }
        observe y ~ Normal(b * last, 0.1)""",
        frames(t={"y": [1.0, 2.0]}),
        b=0.5,
    )
    table = warnings_of(fit.predict, frames(t={"y": [8, None, None, None]}), seed=1)[0].table
    assert table.y_expected.tolist() == pytest.approx([0, 4, 2, 1], abs=0.01)


@pytest.mark.filterwarnings("ignore:the fit is doubtful")
def test_vectors_times_and_labels():
    fit = fit_at(
        """dim k = ("a", "b")
        table t from "t.csv" { n[k]: int, rt: real, hit: bool, choice: factor of k }
        v ~ Normal(0, 1)
        observe n ~ Multinomial(6, index(k) / 3, over=k)
        observe rt, hit ~ Wiener(v, 2, 0.5, 0.2)
        observe choice ~ Categorical(index(k) / 3)""",
        frames(t={"a": [1], "b": [5], "rt": [1], "hit": [1], "choice": ["a"]}),
        draws=20,
        v=0.5,
    )
    means = fit.predict().table.filter(regex="_expected$").iloc[0].to_dict()
    assert means == pytest.approx({"n_a_expected": 2, "n_b_expected": 4, "rt_expected": 0.2 + 2 * np.tanh(0.5)})
