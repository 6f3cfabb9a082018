"""A formula's columns, against formulaic's and against weights written out by hand."""

import numpy as np
import pytest
from formulaic import model_matrix
from formulaic.transforms.contrasts import Contrasts
from scipy.linalg import helmert

from support.formulas import LEVELS, STUDY, design, random_formula

f, g = (STUDY[name].map(LEVELS[name].index).to_numpy() for name in "fg")
n, flag = STUDY.n.to_numpy(), STUDY.flag.to_numpy()
ba, cb, yx = (f >= 1) - 2 / 3, (f >= 2) - 1 / 3, g - 0.5
BY_HAND = {
    "f * g + n": {"f(b-a)": ba, "f(c-b)": cb, "g(y-x)": yx, "n": n, "f(b-a):g(y-x)": ba * yx, "f(c-b):g(y-x)": cb * yx},
    "treatment(f) + center(n)": {"f(b)": f == 1, "f(c)": f == 2, "center(n)": n - n.mean()},
    "sum_coded(f) + log(n)": {"f(a)": (f == 0) * 1 - (f == 2), "f(b)": (f == 1) * 1 - (f == 2), "log(n)": np.log(n)},
    "f / g": {"f(b-a)": ba, "f(c-b)": cb, **{f"f({x}):g(y-x)": (f == i) * yx for i, x in enumerate("abc")}},
    "orthonormal(f)": {"f(1)": np.array([-1, 1, 0])[f] / 2**0.5, "f(2)": np.array([-1, -1, 2])[f] / 6**0.5},
    "0 + g + flag": {"g(x)": g == 0, "g(y)": g == 1, "flag": flag},
    "g:n + n + n:g + g - g": {"n": n, "g(y-x):n": yx * n},
    "I(center(n)^2) + I(n>2)": {"I(center(n) ^ 2)": (n - n.mean()) ** 2, "I(n > 2)": n > 2},
    "scale(log(n+1))": {"scale(log(n + 1))": (np.log1p(n) - np.log1p(n).mean()) / np.log1p(n).std(ddof=1)},
}


@pytest.mark.parametrize("formula", BY_HAND)
def test_columns_and_labels(formula):
    found = design(formula)
    assert list(found) == list(BY_HAND[formula])
    assert np.array(list(found.values())) == pytest.approx(np.array(list(BY_HAND[formula].values()), float))


# formulaic drops columns until a design has full rank, and R does not. These are the columns of R's model.matrix.
@pytest.mark.parametrize(
    ("formula", "labels"),
    [
        ("f:g", "f(a):g(x) f(b):g(x) f(c):g(x) f(a):g(y) f(b):g(y) f(c):g(y)"),
        ("g + f:g", "g(y-x) f(b-a):g(x) f(c-b):g(x) f(b-a):g(y) f(c-b):g(y)"),
        ("g:n", "g(x):n g(y):n"),
        ("0 + n + n:g", "n n:g(x) n:g(y)"),
        ("n:g + f:g", "n:g(x) n:g(y) f(b-a):g(x) f(c-b):g(x) f(b-a):g(y) f(c-b):g(y)"),
    ],
)
def test_absent_margins_follow_r(formula, labels):
    assert list(design(formula)) == labels.split()


def spellings(rng):
    """For each predictor, ours and formulaic's."""
    ours, theirs = {"flag": "flag"}, {"flag": "flag"}
    for name in "nm":
        ours[name] = theirs[name] = rng.choice(["{}", "center({})", "scale({})", "exp({})"]).format(name)
    codings = {"{}": "contr.diff", "treatment({})": "contr.treatment", "sum_coded({})": "contr.sum"}
    for name in LEVELS:
        coding = rng.choice([*codings, "orthonormal({})"])
        ours[name] = coding.format(name)
        theirs[name] = f"C({name}, {codings.get(coding, 'orthonormal')})"
    return ours, theirs


class Orthonormal(Contrasts):
    @Contrasts.override
    def _get_coding_matrix(self, levels, reduced_rank=True, sparse=False):
        return -helmert(len(levels)).T if reduced_rank else np.eye(len(levels))

    @Contrasts.override
    def get_coding_column_names(self, levels, reduced_rank=True):
        return list(levels)[reduced_rank:]

    @Contrasts.override
    def get_coefficient_row_names(self, levels, reduced_rank=True):
        return list(levels)


@pytest.mark.parametrize("seed", [*range(5), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(5, 200))])
def test_random_formulas_agree_with_formulaic(seed):
    rng = np.random.default_rng(seed)
    formula, (ours, theirs) = random_formula(rng), spellings(rng)
    expected = model_matrix(formula.format(**theirs), STUDY, context={"orthonormal": Orthonormal()})
    found = design(formula.format(**ours))
    np.testing.assert_allclose(
        np.array(list(found.values())).T, expected.drop(columns="Intercept", errors="ignore"), atol=1e-12
    )


def test_a_grouping_has_the_same_columns_and_an_intercept():
    found, population = design("(f * n | subject)", coefficients="mu_subject"), design("f * n")
    assert list(found) == ["intercept", *population]
    assert np.array(list(found.values())) == pytest.approx(np.array([np.ones(len(n)), *population.values()]))
