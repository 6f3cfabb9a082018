import pytest

from specc.errors import SpeccError
from support.interpreted import interpret

HEAD = 'table row from "d.csv" { g: factor, y: real, x: real?, n: int, h: factor? }\ndim k = 2\nb ~ Normal(0, 1)\n'
ROWS = "g,y,x,n,h\na,1,1,2,u\na,0,,3,u\nb,2.5,4,-1,\n"


@pytest.fixture
def check(tmp_path):
    (tmp_path / "d.csv").write_text(ROWS)
    return lambda statements: interpret(HEAD + statements, tmp_path)


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        ("observe y ~ Normal(b, n)", ["sd of Normal must be positive", "'n' is -1", "d.csv:4"]),
        ("observe y ~ LogNormal(b, 1)", ["'y' is 0", "d.csv:3", "above 0", "Hurdle"]),
        ("observe n ~ Hurdle(0.5, Poisson(exp(b)))", ["'n' is -1", "d.csv:4", "from 0 to inf"]),
        ("observe y ~ Hurdle(n, LogNormal(b, 1))", ["p of Hurdle", "'n' is 2", "d.csv:2"]),
        ("observe y ~ Hurdle(0.5, Normal(b, 1) in [2, 3])", ["'y' is 1", "d.csv:2", "apart from its Points"]),
        ("observe y / 2.5 ~ Hurdle(0.5, Beta(2, exp(b)))", ["d.csv:4", "below 1", "Point(1)"]),
        ("observe y ~ Mixture(0.5: Point(0), 0.5: Point(2.5))", ["'y' is 1", "only the values of its Points"]),
        ("observe abs(n) ~ Mixture(0.5: Point(y), 0.5: Poisson(exp(b)))", ["whole number", "'y' is 2.5", "d.csv:4"]),
        ("observe n ~ Poisson(exp(b))", ["'n' is -1", "d.csv:4", "from 0 to inf"]),
        ("observe y ~ Poisson(exp(b))", ["2.5", "whole numbers"]),
        ("observe y ~ Normal(b, 1) in [b, 2]", ["2.5", "d.csv:4"]),
        ("observe n ~ Binomial(2, logistic(b))", ["'n' is 3", "d.csv:3"]),
        ("observe log(y) ~ Normal(b, 1)", ["'log(y)' is -inf", "d.csv:3"]),
        ("observe log(n) ~ Normal(b, 1)", ["'log(n)' is not a number", "d.csv:4"]),
        ("observe y, n > 0 ~ Wiener(b, 1, 0.5, exp(b))", ["response time", "d.csv:3"]),
        ("observe index(k) * abs(n) ~ Multinomial(6, softmax(b * index(k), k), over=k)", ["sum to 9", "d.csv:3"]),
        ("w[row] ~ Normal(0, 1) in [y, n]", ["leave no values", "d.csv:4"]),
        ("w ~ HalfNormal(1) in [-3, -1]", ["leave no values"]),
        ("w[k] ~ Uniform(index(k), 2)", ["must be below", "k 2"]),
        ("observe y ~ Mixture(0.5: Normal(b, 1), 0.6: Normal(0, 1))", ["sum to 1", "1.1"]),
        ("mu = b * x\nobserve y ~ Normal(mu, 1)", ["'x' is missing", "d.csv:3"]),
        ("observe y ~ Normal(b * mean(x, row), 1) where y > 2", ["'x' is missing", "d.csv:3"]),
        ("observe y ~ Normal(b * mean(x, row, group=g)[g], 1)", ["'x' is missing", "d.csv:3"]),
        ("observe y ~ Normal(if b > 5 then x else 0, 1)", ["'x' is missing", "d.csv:3"]),
        ("observe y ~ Normal(b, 1) where x > 0", ["'x' is missing", "d.csv:3"]),
        ("u[h] ~ Normal(0, 1)\nobserve y ~ Normal(u[h], 1)", ["'h' is missing", "d.csv:4"]),
        ("observe y ~ Normal(lag(y - b, row, 1), 1)", ["no such earlier row", "d.csv:2"]),
        ("observe y ~ Normal(b * sqrt(n), 1)", ["'sqrt(n)' is not a number", "d.csv:4"]),
        ("v = unique(y, row, group=g)", ["unique", "g a", "d.csv:2", "d.csv:3"]),
        ("v = value(g)", ["label 'a'"]),
        ("v = lag(y, row, n)", ["'n' is -1", "d.csv:4"]),
        ("dim big = 1e5 * size(row)\nv = b * index(big) * index(big')", ["90,000,000,000 cells"]),
        ("dim big = 4e5 * size(row)\nw[big] ~ Normal(0, 1)", ["1,200,001 parameters"]),
        ("z[row] ~ Binomial(1e9, 0.5)", ["summed-out states"]),
    ],
)
def test_errors_name_the_statement_the_row_and_the_cause(check, statements, words):
    with pytest.raises(SpeccError) as caught:
        check(statements)
    assert caught.value.span.line == 4 + statements.count("\n")
    assert [word for word in words if word not in caught.value.message] == []


@pytest.mark.parametrize(
    "statements",
    [
        "observe y ~ Normal(b, n) where n > 0",
        "observe x ~ LogNormal(b, 1)",
        "observe y ~ LogNormal(b, 1) censored [0.5, inf]",
        "observe y ~ Mixture(0.5: LogNormal(b, 1), 0.5: Normal(0, 1))",
        "observe y ~ Exponential(exp(b))",
        "observe n * 9 ~ VonMises(b, 1)",
        "observe y ~ Normal(if missing(x) then 0 else b * x, 1)",
        "observe y ~ Normal(if not missing(x) and b > 0 then x else 0, 1)",
        "observe y ~ Normal(b * x, sqrt(b - 2)) where not missing(x)",
        "e = lag(y - b, row, 1)\nobserve y ~ Normal(if missing(e) then 0 else e, 1)",
        "recur row by g { s starts 0 then s + b * x }\nobserve y ~ Normal(s, 1)",
    ],
)
def test_what_never_reaches_a_used_cell_is_no_error(check, statements):
    assert check(statements).model.observations
