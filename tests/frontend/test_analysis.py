from math import inf, pi

import pytest

from specc.errors import SpeccError
from specc.frontend import analyse_with
from specc.frontend.analysis import analyse
from specc.ir import expr as e
from specc.ir import show
from support.small_spec import PRELUDE, extended

DATA, PARAMETER = e.Stage.DATA, e.Stage.PARAMETER
Y, N = e.Ref("y", ("t",), e.REAL, DATA), e.Ref("n", ("t",), e.INT, DATA)
G, COND, RATING = (e.Ref(name, ("t",), e.factor(name), DATA) for name in ("g", "cond", "rating"))
M, U = e.Ref("m", (), e.REAL, PARAMETER), e.Ref("u", ("g",), e.REAL, PARAMETER)
V, R = e.Ref("v", ("k",), e.REAL, PARAMETER), e.Ref("R", ("k", "k'"), e.REAL, PARAMETER)
ONE, TWO = e.Const(1), e.Const(2)


def at(dim, position):
    return e.Const(position, e.factor(dim))


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("x = 1 + 2 * -inf", ONE + TWO * e.Const(-inf)),
        ("x = u[g]", e.Take(U, ("g",), (G,))),
        ("x[g] = u[g]", U),
        ("x[g] = m", e.Expand(M, ("g",))),
        ('x = cond == "b"', e.call("eq", COND, at("cond", 1))),
        ("x = -1.0 != g", e.call("ne", e.Label("g", "-1"), G)),
        ("x = rating < 3", e.call("lt", RATING, at("rating", 2))),
        ("x = index(g)", e.call("position", G) + 1),
        ("x = value(g)", e.Take(e.LabelValues("g"), ("g",), (G,))),
        ('x = match(arm, "R": 2, "L": y)', e.Stack("arm", (Y, TWO))),
        ('x = match(cond, "b": 2, "a": 1)', e.call("if", e.call("eq", COND, at("cond", 1)), 2, 1)),
        ("x = v[k']", e.Take(V, ("k",), (e.Position("k'"),))),
        ("x = v[k'][k]", e.Take(e.Take(V, ("k",), (e.Position("k'"),)), ("k'",), (e.Position("k"),))),
        ("x = R[k', k]", R),
        ("x = R[k'=1, k=3]", e.Take(R, ("k", "k'"), (at("k", 2), at("k", 0)))),
        ("x = (u * v)[2, g]", e.Take(U * V, ("g", "k"), (G, at("k", 1)))),
        ("x = sum(1, t, group=g)", e.Reduce("sum", e.Expand(ONE, ("t",)), "t", G)),
        ("x[g] = sum(y * u[g], t, group=g)", e.Reduce("sum", e.Take(Y * U, ("g",), (G,)), "t", G)),
        ("x = lag(y, t, group=g)", e.Lag(Y, "t", ONE, G)),
        ("x = logccdf(Normal(sd=2, mean=m), y)", e.LogDensity("ccdf", e.Dist("Normal", (M, TWO)), (Y,))),
        ("def f(m, y) = m - y\nx = f(y, m)", Y - M),
        ("def f(a) = a * pi\npi = 3\nx = f(pi)", e.Ref("pi", (), e.REAL, e.Stage.CONSTANT) * pi),
        ("def exp(a) = exp(a) + 1\nx = exp(y)", e.call("exp", Y) + 1),
        ('def is(f, label) = f == label\nx = is(cond, "a")', e.call("eq", COND, at("cond", 0))),
        ("def total(a, d) = sum(a, d)\nx = total(v, k)", e.Reduce("sum", V, "k")),
        ("log = y\nx = log(log)", e.call("log", e.Ref("log", ("t",), e.REAL, DATA))),
    ],
)
def test_definitions(statements, expected):
    assert extended(statements).definitions["x"].value == expected


def test_axes_follow_the_brackets_or_else_the_declarations():
    model = extended("a = u * y * v[k'] * v\nb[g, k] = v * u\nalias = choice")
    refs = [define.ref for define in model.definitions.values()]
    assert [ref.dims for ref in refs] == [("k", "k'", "t", "g"), ("g", "k"), ("t",)]
    assert refs[2].type == e.factor("arm")


@pytest.mark.parametrize(
    ("statement", "outcome", "dist", "over"),
    [
        ("n ~ Categorical(softmax(v, k))", "n - 1", "Categorical(softmax(v, k), over=k)", "k"),
        ("choice ~ Categorical(q)", "choice", "Categorical(q, over=arm)", "arm"),
        ("rating ~ OrderedProbit(y, v)", "index(rating)", "OrderedProbit(y, v, over=k)", "k"),
        ("w ~ Multinomial(n, softmax(v, k))", "w", "Multinomial(n, softmax(v, k), over=k)", "k"),
        ("w ~ MvNormal(0, corr=R)", "w", "MvNormal(0, 1, R, over=k)", "k"),
        ("w ~ MvNormal(v, cov=R)", "w", "MvNormal(v, cov=R)", "k"),
        ("y, choice ~ LBA(q, 1, 1, 2, 0)", "choice", "LBA(q, 1, 1, 2, 0, over=arm)", "arm"),
        ("y, choice ~ Race(Wald(q, 1))", "choice", "Race(Wald(q, 1), over=arm)", "arm"),
        ("y ~ Mixture(q: Normal(q, 1))", "y", "Mixture(q: Normal(q, 1), over=arm)", "arm"),
        ("y ~ Normal(m, 1) censored [1, 2] in [0, 3]", "y", "Normal(m, 1) in [0, 3] censored [1, 2]", None),
    ],
)
def test_observations(statement, outcome, dist, over):
    model = extended("observe " + statement)
    (observe,) = model.observations.values()
    assert (show(observe.outcomes[-1], model.dims), show(observe.dist, model.dims)) == (outcome, dist)
    assert (observe.dist.over, observe.density.dims) == (over, ("t",))


def test_arguments_and_weights_are_expanded_along_over():
    model = extended("observe y ~ Mixture(0.25: Normal(v, 1), 0.25: Normal(0, 1), over=k)")
    assert [weight.dims for weight in model.observations["y"].dist.args[::2]] == [("k",), ()]
    assert model.priors["q"].dist.args == (e.Expand(ONE, ("arm",)),)


def test_observations_get_distinct_names():
    lines = [f"observe {outcome} ~ Normal(m, 1)" for outcome in ("y", "y", "log(y)", "2 * n")]
    assert list(extended("\n".join(lines)).observations) == ["y", "y_2", "log_y", "n_2"]


def test_latents_have_the_type_of_their_values():
    model = extended("a ~ Bernoulli(0.5)\nb[t] ~ Categorical(q)\nd ~ Poisson(s) in [0, 9]\nx = q[b]")
    assert [prior.ref.type for prior in model.latents.values()] == [e.BOOL, e.factor("arm"), e.INT]
    assert model.definitions["x"].ref.dims == ("t",)


def test_states_share_a_stage():
    block = "recur t by g {{\n a[k] starts 0 then a + step\n step = y - b\n b starts {} then b + 1\n}}"
    for start, stage in [("c", DATA), ("m", PARAMETER)]:
        (recur,) = extended(block.format(start)).recurrences
        assert [(s.ref.dims, s.ref.stage) for s in recur.states] == [(("t", "k"), stage), (("t",), stage)]
        assert all(set(s.start.dims) == set(s.next.dims) == set(s.ref.dims) for s in recur.states)
        assert recur.definitions[0].ref == e.Ref("step", ("t",), e.REAL, stage)


def test_tables():
    text = """dim k = ("x", 2.0, -1)
    table t from "C:\\new ""1"".csv" key "Row id" {
      a[k]: real? in [0, 1] = "a_{k}", b[k]: int, f: factor("p", "q", exact=1), h: factor of k
    } where f != "filler"
    """
    model = analyse(text, "m.cog", "stem")
    table = model.tables["t"]
    assert (model.name, table.path, table.key) == ("stem", 'C:\\new "1".csv', "Row id")
    assert [(c.header, c.optional, c.owns_levels, c.exact) for c in table.columns] == [
        ("a_{k}", True, False, False),
        ("{k}", False, False, False),
        ("f", False, True, True),
        ("h", False, False, False),
    ]
    assert {name: dim.labels for name, dim in model.dims.items()} == {"k": ("x", "2", "-1"), "t": None, "f": ("p", "q")}
    assert (table.where.args[1], model.label_uses) == (e.Label("f", "filler"), ())


def test_labels_that_only_data_can_confirm_are_recorded_once():
    model = extended('recur t { a starts m then a + match(g, "p": 1, "q": 2) }')
    uses = [(use.dim, use.labels, use.complete) for use in model.label_uses]
    assert uses == [("g", ("p",), False), ("g", ("q",), False), ("g", ("p", "q"), True)]


def test_comments():
    text = "model m\n# about\n# it\na ~ Normal(0, 1)\n# stray\n\n# above\nb = a  # beside\nc = b"
    model = analyse(text, "m.cog", "x")
    assert [model.comment, *(s.comment for s in model.statements)] == ["about\nit", "", "above\nbeside", ""]


def test_extra_expressions_see_the_whole_spec():
    model, extras = analyse_with(PRELUDE, "m.cog", "m", ["m > 0", 'u["p"]'])
    assert extras == [M > 0, e.Take(U, ("g",), (e.Label("g", "p"),))]
    assert model.label_uses[-1].labels == ("p",)
    with pytest.raises(SpeccError, match=r"--expr:1: unknown name 'mm'"):
        analyse_with(PRELUDE, "m.cog", "m", ["mm"])
