"""Whatever the text, the answer is a model or a located error."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from specc.editor.vocabulary import WORDS
from specc.errors import SpeccError
from specc.frontend import expand_spec, find_warnings, parse_spec
from specc.frontend.analysis import analyse
from specc.ir.expr import Stage
from specc.syntax import format_spec
from support.documented import SPECS
from support.formulas import PRIORS
from support.small_spec import PRELUDE

TOKEN = re.compile(r'"[^"\n]*"|#.*|[\w.]+\'*|[=!<>]=|\S|\n')
SIGNS = [*"()[]{},:=~+-*/^<>?\n\"'#", "==", "|", "||", "regression", "0", "1", "2.5", '"a"', '""', "x", "k", "k'"]
SOUP = SIGNS + [word for words in WORDS.values() for word in words]
NAMES = ["y", "n", "hit", "gap", "w", "g", "cond", "rating", "choice", "c", "m", "s", "u", "v", "q", "R", "z"]
LEAVES = [*NAMES, "k", "k'", "arm", "t", "0", "1", "0.5", "inf", '"a"', '"L"']
FORMS = [
    *(f"(_ {sign} _)" for sign in ("+", "*", "^", "==", "<", "and")),
    *("(-_)", "(not _)", "(if _ then _ else _)", "_[_]", "_[_, _]", "_[k=_]", "exp(_)", "missing(_)", "index(_)"),
    *("value(_)", "sum(_, _)", "unique(_, t, group=_)", "softmax(_, k)", "cumsum(_, t)", "lag(_, t, _)", "f(_, _)"),
    *('match(_, "L": _, "R": _)', "logpdf(@, _)", "logcdf(@, _)", "logpdf(@, _, _)"),
]
DISTRIBUTIONS = [
    *("Normal(_, _)", "Uniform(_, _)", "Flat()", "Binomial(_, _)", "Bernoulli(_)", "Categorical(_)", "Dirichlet(_)"),
    *("Multinomial(_, _)", "OrderedProbit(_, _)", "LKJ(_)", "MvNormal(_, corr=R)", "MvNormal(_, cov=_)", "Density(_)"),
    *("Wiener(_, 1, 0.5, _)", "LBA(_, 1, 1, 2, _)", "Race(@)", "Shifted(@, _)", "Mixture(_: @, _: @)", "Mixture(_: @)"),
]
STATEMENTS = [
    *("x = _", "x[k] = _", "x ~ @", "x[k] ~ @ ordered", "x[k, k'] ~ @", "x[t] ~ @ in [_, _]", "x[k] ~ @ noncentered"),
    *("observe _ ~ @", "observe y, _ ~ @", "observe _ ~ @ censored [_, _] where _", "dim j = _", "const x = _"),
    *("recur t by g { a[k] starts _ then a + _, b = _ }\nobserve y ~ Normal(a[1], _)", "report x = _"),
]
TERMS = [
    *(f"(% {sign} %)" for sign in "++**:/-"),
    *("(% | g)", "(% || g:cond)", "(% | %)", "(% + %) ^ 2", "0 + %", "I(_)", "center(_)", "scale(center(_))", "log(_)"),
    *("treatment(_)", "orthonormal(rating)", "smooth(_)", "smooth(gap, k=4, by=_)", "monotonic(_)", "offset(_)"),
]
PREDICTORS = ["y", "n", "hit", "gap", "w", "cond", "rating", "choice", "arm", "monotonic(rating)", "smooth(y)", "1"]
OWN_PRIORS = ["", "", "", "b[%] ~ @", "b[cond] ~ @ in [_, _]", "sd[g] ~ @", "corr[g] ~ @", "smooth_sd[y] ~ @"]
QUICK = settings(derandomize=True, deadline=None, max_examples=150, database=None)
RANDOMS = st.randoms(use_true_random=True)


def exercise(text):
    try:
        formatted = format_spec(text, "m.cog")
        assert format_spec(formatted, "m.cog") == formatted
        model = analyse(text, "m.cog", "m")
    except SpeccError as problem:
        assert re.match(r"m\.cog:\d+: ", str(problem))
        return False
    find_warnings(model)
    for define in model.definitions.values():
        assert set(define.value.dims) == set(define.ref.dims)
    for prior in model.priors.values():
        assert set(prior.density.dims) <= set(prior.ref.dims)
    for observe in model.observations.values():
        if observe.used is not None:
            assert observe.used.stage is not Stage.PARAMETER
            assert set(observe.used.dims) <= set(observe.density.dims)
    return True


def mutated(spec, random):
    tokens = TOKEN.findall(spec)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(tokens))
        alike = [token for token in tokens if token[0].isalnum() == tokens[at][0].isalnum()]
        tokens[at : at + 1] = random.choice([[], [random.choice(SOUP)], *[[random.choice(alike)]] * 4])
    return " ".join(tokens)


def filled(form, random, depth=0):
    def fill(hole):
        if hole[0] == "%":
            return filled(random.choice(TERMS if random.random() < 1 - depth / 3 else PREDICTORS), random, depth + 1)
        if hole[0] == "@":
            return filled(random.choice(DISTRIBUTIONS if depth < 3 else ["Normal(_, 1)"]), random, depth + 1)
        return filled(random.choice(FORMS), random, depth + 1) if random.random() < 0.3 else random.choice(LEAVES)

    return re.sub(r"[@%]|\b_\b", fill, form)


def well_formed(random):
    return f"{PRELUDE}z[t] ~ Categorical(q)\ndef f(a, b) = a[b]\n{filled(random.choice(STATEMENTS), random)}"


@QUICK
@given(st.sampled_from(SPECS), RANDOMS)
def test_mutated_specs(spec, random):
    exercise(mutated(spec, random))


@QUICK
@given(RANDOMS)
def test_well_formed_nonsense(random):
    exercise(well_formed(random))


@QUICK
@given(st.lists(st.sampled_from(SOUP), max_size=12).map(" ".join) | st.text(max_size=30))
def test_token_soup(text):
    exercise(text)


def regression_nonsense(random):
    block = PRIORS.replace("}", f"\n{filled(random.choice(OWN_PRIORS), random, depth=2)} }}")
    statement = f"regression mu = {filled('%', random)} {block}"
    return PRELUDE + (mutated(statement, random) if random.random() < 0.2 else statement)


@settings(QUICK, max_examples=60)
@given(RANDOMS)
def test_regressions_and_their_expansions(random):
    if exercise(text := regression_nonsense(random)):
        spec = parse_spec(text)
        written_out = parse_spec(expand_spec(spec)).model
        assert written_out.definitions["mu"].value == spec.model.definitions["mu"].value
        assert [each.name for each in spec.regressions()] == ["mu"]
