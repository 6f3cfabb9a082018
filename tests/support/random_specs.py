"""Seeded, random, well-typed specs with their data: up to three dimensions, look-ups, bounds, branches and the rest."""

import os
import random
from dataclasses import dataclass

import numpy as np
import pandas as pd

from specc.frontend import parse_spec
from specc.problem import bind

PRELUDE = """\
dim a = ("p", "q", "r")
dim b = 2
dim rank = 3
table row from "d.csv" {
  x: real, z: real, pos: real, gap: real?, y: real, some: real?, unit: real, rt: real
  flag: bool, count: int, rating: ordered(1, 2, 3, 4)
  f: factor of a, h: factor of b, who: factor, w[a]: real = "w_{a}"
}
const c = 0.7
"""
LOOKUP = {"a": "f", "b": "h", "who": "who"}
LABELS = {"a": ['"p"', '"q"', '"r"'], "b": ["1", "2"]}


@dataclass(frozen=True)
class Value:
    text: str
    dims: frozenset = frozenset()


def joined(template, *parts):
    return Value(template.format(*(part.text for part in parts)), frozenset().union(*(part.dims for part in parts)))


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines, self.values, self.scales, self.count = [], [], [], 0

    def pick(self, *options):
        return self.rng.choice(options)

    def name(self):
        self.count += 1
        return self.pick("p", "lambda", "lower", "θ", "data", "n_row", "i") + self.pick("", "_") + str(self.count)

    def some_dims(self, allowed, most=3):
        return self.rng.sample(sorted(allowed), self.rng.randint(0, min(most, len(allowed))))

    def fitted(self, value, dims):
        """A named value with each dimension that is not allowed looked up, picked or reduced."""
        text, left = value.text, set(value.dims)
        for dim in sorted(value.dims - dims):
            if "row" in dims and dim in LOOKUP and self.rng.random() < 0.7:
                text, left = f"{text}[{LOOKUP[dim]}]", left - {dim} | {"row"}
            elif dim in LABELS and self.rng.random() < 0.5:
                text, left = f"{text}[{dim}={self.pick(*LABELS[dim])}]", left - {dim}
            else:
                text, left = f"{self.pick('mean', 'max', 'logsumexp')}({text}, {dim})", left - {dim}
        return Value(text, frozenset(left))

    def data(self, dims):
        options = [Value(self.pick("c", "2", "0.3", "-1.5", "1 / 2"))]
        options += [Value(f"index({dim})", frozenset([dim])) for dim in sorted(dims & {"a", "b"})]
        if "row" in dims:
            texts = ("x", "z", "flag", '(f == "q")', "(if missing(gap) then 0 else gap)", "(x - mean(x, row))")
            options += [Value(text, frozenset(["row"])) for text in texts]
            options += [Value("w", frozenset(["row", "a"])) if "a" in dims else Value("w[f]", frozenset(["row"]))]
        return joined("({})", self.pick(*options))

    def real(self, dims, depth=3):
        dims = frozenset(dims)
        if depth <= 0 or self.rng.random() < 0.15:
            return (
                self.fitted(self.pick(*self.values), dims)
                if self.values and self.rng.random() < 0.7
                else self.data(dims)
            )

        def part():
            return self.real(dims, depth - 1)

        kind = self.pick(
            "sum", "sum", "product", "product", "function", "ratio", "branch", "guard", "reduce", "match", "along"
        )
        if kind == "sum":
            return joined(self.pick("({} + {})", "({} - {})", "minimum({}, {})", "maximum({}, {})"), part(), part())
        if kind == "product":
            return joined("({} * {})", part(), self.pick(part(), self.data(dims)))
        if kind == "function":
            functions = (
                "tanh({})",
                "sin({})",
                "logistic({})",
                "softplus({})",
                "Phi({})",
                "(-{})",
                "abs({})",
                "log1p({} ^ 2)",
            )
            return joined(self.pick(*functions), part())
        if kind == "ratio":
            return joined("({} / {})", part(), self.positive(dims, depth - 1))
        if kind == "branch":
            return joined("(if {} > 0.1 then {} else {})", self.pick(self.data(dims), part()), part(), part())
        if kind == "guard" and "row" in dims:
            guards = (
                "(if z > 0 then log(z * {}) else 0)",
                "(abs(z) ^ tanh({}))",
                "(if missing(gap) then 1 else gap / {})",
            )
            return Value(
                self.pick(*guards).format((inner := self.positive(dims, depth - 1)).text), inner.dims | {"row"}
            )
        if kind == "match" and (dim := self.pick("a", "b")) and (dim in dims or "row" in dims):
            selector = Value(dim, frozenset([dim])) if dim in dims else Value(LOOKUP[dim], frozenset(["row"]))
            cases = ", ".join(f"{label}: {{}}" for label in LABELS[dim])
            return joined(f"match({{}}, {cases})", selector, *(self.real(dims - {dim}, depth - 2) for _ in LABELS[dim]))
        dim = self.pick("a", "b", "who", "row")
        inner = self.real(dims | {dim}, depth - 1) if len(dims | {dim}) <= 3 else part()
        if dim not in inner.dims:
            return inner
        if kind == "along" and dim in dims:
            return joined(f"{self.pick('softmax', 'cumsum')}({{}}, {dim})", inner)
        if dim == "row" and "who" in dims and "who" not in inner.dims:
            op = self.pick("sum", "mean", "max", "logsumexp")
            return Value(f"tanh({op}({inner.text}, row, group=who))", inner.dims - {"row"} | {"who"})
        op = self.pick("mean", "min", "logsumexp", *(["sum"] * 3 if dim != "row" else []))
        return Value(f"{op}({inner.text}, {dim})", inner.dims - {dim})

    def positive(self, dims, depth=2):
        if self.scales and self.rng.random() < 0.5:
            scale = self.pick(*self.scales)
            if scale.dims <= frozenset(dims):
                return scale
        return joined(self.pick("exp(tanh({}))", "(0.5 + logistic({}))"), self.real(dims, depth - 1))

    def location(self, dims):
        return self.real(dims, self.pick(0, 1, 2, 3)).text

    def linear(self):
        terms = [
            joined("{} * {}", self.fitted(value, frozenset(["row"])), self.data(frozenset(["row"])))
            for value in self.values[:3]
        ]
        return " + ".join(term.text for term in terms)

    def prior(self):
        name, dims = self.name(), self.some_dims({"a", "b", "who"}) if self.values else []
        inner = set(dims) - {"who"}  # there, `who` would also name the column
        mean, scale = self.real(inner, 1).text, self.positive(inner, 1).text
        kind = self.pick("free", "free", "free", "positive", "bounded", "bounded", "ordered", "simplex", "correlated")
        if kind == "correlated" and "a" in dims:
            self.lines.append(f"R{self.count}[a, a'] ~ LKJ({self.pick(1, 2, 1.5)})")
            text = f"MvNormal({mean}, scale={scale}, corr=R{self.count}) {self.pick('noncentered', 'centered')}"
        elif kind == "simplex" and "a" in dims:
            text = f"Dirichlet({scale}, over=a)"
        elif kind == "ordered" and "a" in dims:
            text = f"Normal(0, 2) {self.pick('', 'in [0, inf]', 'in [-1, 3]')} ordered(a)"
        elif kind == "positive":
            text = self.pick(
                "HalfNormal({})", "Gamma(2, {})", "LogNormal(0, {})", "Exponential({})", "Weibull(2, {})"
            ).format(scale)
            self.scales.append(Value(name, frozenset(dims)))
        elif kind == "bounded":
            bounds = ["[0, inf]", "[-inf, c]", "[-1, 2]", f"[-{scale}, inf]", f"[-1, {scale}]"]
            if "a" in dims:
                bounds += ['[match(a, "p": 0, "q": -inf, "r": -1), match(a, "p": inf, "q": inf, "r": 1)]'] * 2
                bounds += [f'[-2, if a == "q" then inf else {scale}]']
            family = self.pick("Normal", "Normal", "Logistic", "Cauchy", "Laplace")
            text = f"{family}({mean}, {scale}) in {self.pick(*bounds)}"
        else:
            opening = self.pick("Normal(", "Normal(", "StudentT(4, ")
            text = f"{opening}{mean}, {scale}) {self.pick('', 'centered', 'noncentered')}"
        self.lines.append(f"{name}{'[' + ', '.join(dims) + ']' if dims else ''} ~ {text}")
        self.values.append(Value(name, frozenset(dims)))

    def definition(self):
        name, value = self.name(), self.real(self.some_dims({"a", "b", "who", "row"}))
        self.lines.append(f"{self.pick('', 'report ')}{name} = {value.text}")
        self.values.append(Value(name, value.dims))

    def recurrence(self):
        name, by = self.name(), self.pick("", "by who", "by who", "by who, h")
        rate, target = self.real({"row"}, 1).text, self.real({"row"}, 1).text
        start = self.pick("0.5", self.real((), 1).text)
        if self.rng.random() < 0.5:
            self.lines.append(
                f"recur row {by} {{ {name} starts {start} then {name} + logistic({rate}) * ({target} - {name}) }}"
            )
            self.values.append(Value(name, frozenset(["row"])))
        else:
            update = f"{name}[a] starts {start} then {name} + (a == f) * logistic({rate}) * error{self.count}"
            self.lines.append(f"recur row {by} {{\n  {update}\n  error{self.count} = {target} - {name}[f]\n}}")
            self.values.append(Value(name, frozenset(["row", "a"])))

    def observation(self):
        row = {"row"}
        mean, scale = (
            self.pick(self.location(row), self.location(row), self.linear()),
            self.positive(self.pick(row, (), ())).text,
        )
        other = self.location(row)
        if self.rng.random() < 0.15:
            latent, dim = f"latent{len(self.lines)}", self.pick("who", "row")
            self.lines.append(f"{latent}_odds = {self.location(())}")
            self.lines.append(f"{latent}[{dim}] ~ Bernoulli(logistic({latent}_odds))")
            mean = f"(if {latent}{'[who]' if dim == 'who' else ''} then {mean} else {other})"
        options = [
            *[f"{self.pick('y', 'some')} ~ Normal({mean}, {scale})"] * 4,
            f"pos ~ LogNormal({mean}, {scale})",
            f"y ~ {self.pick('Normal', 'Logistic')}({mean}, {scale}) {self.pick('in [-9, 9]', 'censored [-0.5, 1]')}",
            f"y ~ Mixture(logistic({other}): Normal({mean}, {scale}), 1 - logistic({other}): Cauchy(0, 2))",
            self.pick(
                f"pos * flag ~ Hurdle(logistic({other}), LogNormal({mean}, {scale}))",
                f"count ~ {self.pick('Hurdle', 'ZeroInflated')}(logistic({other}), Poisson(exp(tanh({mean}))))",
                f"y * flag ~ Mixture(0.2: Point(0), 0.3: Cauchy(0, 2), 0.5: Normal({mean}, {scale}) in [-1, inf])",
            ),
            f"w ~ Normal({self.location({'row', 'a'})}, {scale})",
            f"flag ~ Bernoulli({self.pick('logistic', 'Phi')}({mean}))",
            f"count ~ Binomial(9, logistic({mean}))",
            f"count ~ {self.pick('Poisson(', 'NegativeBinomial(2, ')}exp(tanh({mean})))",
            f"f ~ Categorical(softmax(index(a) * ({mean}) + {self.location({'row', 'a'})}, a))",
            f"rating ~ {self.pick('OrderedLogistic', 'OrderedProbit')}"
            f"({mean}, index(rank) * {self.positive(()).text}, over=rank)",
            f"unit ~ Beta({scale}, exp(tanh({mean})))",
            f"rt, flag ~ Wiener({mean}, {scale}, 0.3 + 0.4 * logistic({other}), 0.1)",
        ]
        mask = self.pick("", "", "", " where x > -0.5", " where not missing(gap)")
        if "latent" not in mean and self.rng.random() < 0.1:
            lagged = self.real(row, 1).text
            options, mask = [f"y ~ Normal(lag(x * {lagged}, row, 1), {scale})"], " where index(row) > 1"
        self.lines.append(f"observe {self.pick(*options)}{mask}")

    def spec(self):
        for _ in range(self.rng.randint(2, 4)):
            self.prior()
        for _ in range(self.rng.randint(0, 2)):
            self.pick(self.definition, self.definition, self.recurrence)()
        for _ in range(self.rng.randint(1, 2)):
            self.observation()
        return PRELUDE + "\n".join(self.lines) + "\n"


def random_table(seed, rows=None, people=None):
    """A third of the tables are long enough, and alike enough, for the optimiser's passes to fire."""
    rng = np.random.default_rng(seed)
    rows = rows or (160 if seed % 3 == 0 else int(rng.integers(8, 14)))

    def numbers():
        return rng.choice([-1.0, 0.5], rows) if rows > 100 and rng.random() < 0.6 else rng.normal(size=rows).round(2)

    def cycled(*labels):
        return rng.permutation(np.resize(labels, rows))

    columns = {name: numbers() for name in ("x", "w_p", "w_q", "w_r")} | {"y": rng.normal(size=rows)}
    columns |= {"z": cycled(0, -1, 2, 0.5), "gap": cycled(np.nan, 1, -2), "some": cycled(np.nan, 0.3, 1, -2, 0.1)}
    columns |= {"pos": rng.lognormal(size=rows), "unit": rng.uniform(0.05, 0.95, rows), "rt": rng.uniform(0.2, 2, rows)}
    columns |= {"flag": cycled(0, 1), "count": cycled(0, 9, 2, 5), "rating": cycled(1, 2, 3, 4)}
    columns |= {"f": cycled("p", "q", "r"), "h": cycled(1, 2), "who": cycled("s1", "s2", "s3", "s4", "s1")}
    if people:  # with very unequal numbers of rows
        columns["who"] = [f"s{int(people * share**2)}" for share in rng.uniform(size=rows)]
    return pd.DataFrame(columns)


def random_problem(seed, rows=None, people=None):
    return bind(parse_spec(Generator(seed).spec()), {"row": random_table(seed, rows, people)})


def seeds(usual):
    """The seeds that a test tries: SPECC_RANDOM_SPECS=1000 asks for that many in place of the usual ones."""
    count = os.environ.get("SPECC_RANDOM_SPECS")
    return range(int(count)) if count else usual
