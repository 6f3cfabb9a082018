"""One table of cases for every family and wrapper, with densities written out in mpmath.

Each `Variant` is a spec whose parameters are all `Flat()`, so its log density is the likelihood of `d.csv` alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import mpmath

mp = mpmath.mp.clone()
mp.dps = 60
Phi, phi, exp, log, sqrt, pi = mp.ncdf, mp.npdf, mp.exp, mp.log, mp.sqrt, mp.pi


@dataclass(frozen=True)
class Variant:
    name: str
    spec: str
    csv: str
    at: dict
    log_density: Callable  # of the values of `at`, in order

    def value(self):
        return float(self.log_density(*map(mp.mpf, self.at.values())))

    def gradient(self):
        def moved(name, step):
            return self.log_density(*(mp.mpf(x) + step * (key == name) for key, x in self.at.items()))

        step = mp.mpf(10) ** -18
        return {name: float((moved(name, step) - moved(name, -step)) / (2 * step)) for name in self.at}


@dataclass(frozen=True)
class Scalar:
    """`low` and `high` are far in the tails where the support allows. `tails` gives P(Y ≤ y) and P(Y > y)."""

    call: str
    at: dict
    centre: tuple  # three increasing values
    low: float
    high: float
    density: Callable
    tails: Callable | None = None
    discrete: bool = False
    label: str = ""
    points: tuple = ()  # values with a probability of their own among continuous ones

    @property
    def name(self):
        return self.label or self.call.split("(")[0]

    def just_below(self, y):
        return y - 1 if self.discrete else mp.mpf(y) - mp.mpf(10) ** -40 * (y in self.points)

    def below(self, y, *args):
        return mp.zero if y == -inf else mp.one if y == inf else self.tails(mp.mpf(y), *args)[0]

    def above(self, y, *args):
        return mp.one if y == -inf else mp.zero if y == inf else self.tails(mp.mpf(y), *args)[1]

    def mass(self, low, high, *args):
        low = self.just_below(low)
        if self.below(high, *args) < 0.5:
            return self.below(high, *args) - self.below(low, *args)
        return self.above(low, *args) - self.above(high, *args)

    def _variant(self, name, modifier, values, chance):
        return variant(
            f"{self.name}-{name}",
            f'table row from "d.csv" {{ y: {"int" if self.discrete else "real"} }}',
            f"observe y ~ {self.call} {modifier}",
            self.at,
            {"y": values},
            chance,
        )

    def _truncated(self, name, low, high, values):
        def chance(y, *args):
            return self.density(y, *args) / self.mass(low, high, *args)

        return self._variant(name, f"in [{low}, {high}]", values, chance)

    def _censored(self, name, low, high, values):
        def chance(y, *args):
            if y <= low:
                return self.below(low, *args)
            return self.above(self.just_below(high), *args) if y >= high else self.density(y, *args)

        return self._variant(name, f"censored [{low}, {high}]", values, chance)

    def variants(self):
        first, middle, last = self.centre
        yield self._variant("centre", "", self.centre, self.density)
        yield self._variant("tails", "", (self.low, self.high), self.density)
        if self.tails:
            yield self._truncated("truncated", first, last, (middle, last))
            yield self._truncated("truncated-low", -inf, self.low, (self.low,))
            yield self._truncated("truncated-high", self.high, inf, (self.high,))
            yield self._censored("censored", first, last, self.centre)
            yield self._censored("censored-low", self.low, inf, (self.low, middle))
            yield self._censored("censored-high", -inf, self.high, (middle, self.high))


def variant(name, declarations, observe, at, columns, chance):
    """`chance` takes the cells of one row, then the parameters."""
    rows = list(zip(*columns.values(), strict=True))
    return Variant(
        name,
        "\n".join([declarations, *(f"{parameter} ~ Flat()" for parameter in at), observe.strip(), ""]),
        "".join(",".join(map(str, row)) + "\n" for row in (columns, *rows)),
        at,
        lambda *args: sum(log(chance(*map(mp.mpf, row), *args)) for row in rows),
    )


def with_points(call, at, centre, low, high, weights, density, tails, discrete=False, name=""):
    """`weights` has a function of the first parameter for each Point. The other parameters are those of the rest."""

    def shares(w):
        found = {mp.mpf(x): weight(w) for x, weight in weights.items()}
        return found, 1 - sum(found.values())

    def whole_density(y, w, *args):
        points, rest = shares(w)
        return points[y] if y in points and not discrete else points.get(y, 0) + rest * density(y, *args)

    def whole_tails(y, w, *args):
        (points, rest), (below, above) = shares(w), tails(y, *args)
        passed = sum(weight for x, weight in points.items() if x <= y)
        return passed + rest * below, sum(weight for x, weight in points.items() if x > y) + rest * above

    return Scalar(call, at, centre, low, high, whole_density, whole_tails, discrete, name, tuple(weights))


def poisson(y, rate):
    return rate**y * exp(-rate) / mp.factorial(y)


def poisson_tails(y, rate):
    return gamma_tails(y + 1, rate)[::-1]


def logistic(x):
    return 1 / (1 + exp(-x))


def mirrored(cdf):
    return lambda y, *args: (cdf((y - args[-2]) / args[-1], *args[:-2]), cdf((args[-2] - y) / args[-1], *args[:-2]))


def gamma_tails(shape, x):
    return mp.gammainc(shape, 0, x, regularized=True), mp.gammainc(shape, x, mp.inf, regularized=True)


def beta_tails(a, b, x):
    return mp.betainc(a, b, 0, x, regularized=True), mp.betainc(b, a, 0, 1 - x, regularized=True)


def student(y, df, m, s):
    return (1 + ((y - m) / s) ** 2 / df) ** (-(df + 1) / 2) / (sqrt(df) * mp.beta(df / 2, 0.5) * s)


def student_cdf(z, df):
    far = mp.betainc(df / 2, 0.5, 0, df / (df + z * z), regularized=True) / 2
    return far if z < 0 else 1 - far


def ex_gaussian(y, m, s, tau):
    return exp((m - y) / tau + s**2 / (2 * tau**2)) * Phi((y - m) / s - s / tau) / tau


def ex_gaussian_tails(y, m, s, tau):
    part = tau * ex_gaussian(y, m, s, tau)
    return Phi((y - m) / s) - part, Phi((m - y) / s) + part


def wald(y, m, shape):
    return sqrt(shape / (2 * pi * y**3)) * exp(-shape * (y - m) ** 2 / (2 * m * m * y))


def wald_tails(y, m, shape):
    image = exp(2 * shape / m) * Phi(-sqrt(shape / y) * (y / m + 1))
    return Phi(sqrt(shape / y) * (y / m - 1)) + image, Phi(-sqrt(shape / y) * (y / m - 1)) - image


def log_normal(y, m, s):
    return phi(log(y), m, s) / y


def summed(mass, top):
    return lambda y, *args: tuple(
        sum((mass(k, *args) for k in ks), mp.zero) for ks in (range(int(y) + 1), range(int(y) + 1, top + 1))
    )


def binomial(y, p):
    return mp.binomial(40, y) * p**y * (1 - p) ** (40 - y)


def beta_binomial(y, a, b):
    return mp.binomial(12, y) * mp.beta(y + a, 12 - y + b) / mp.beta(a, b)


def negative_binomial(y, m, shape):
    return mp.binomial(y + shape - 1, y) * (shape / (shape + m)) ** shape * (m / (shape + m)) ** y


def counted(tails):
    return lambda y, *args: (mp.zero, mp.one) if y < 0 else tails(y, *args)


_MS, _AROUND, _POSITIVE = {"m": 0.3, "s": 1.4}, (-0.8, 0.5, 2.1), (0.4, 1.1, 2.7)

# fmt: off
SCALARS = [
    Scalar("Normal(m, s)", _MS, _AROUND, -70, 65, phi, mirrored(Phi)),
    Scalar("HalfNormal(s)", {"s": 1.4}, _POSITIVE, 1e-9, 65, lambda y, s: 2 * phi(y, 0, s),
           lambda y, s: (mp.erf(y / s / sqrt(2)), 2 * Phi(-y / s))),
    Scalar("StudentT(df, m, s)", {"df": 4.5, **_MS}, _AROUND, -1e6, 3e4, student, mirrored(student_cdf)),
    Scalar("Cauchy(m, s)", _MS, _AROUND, -1e9, 1e12, lambda y, m, s: student(y, mp.one, m, s),
           mirrored(lambda z: 0.5 + mp.atan(z) / pi)),
    Scalar("HalfCauchy(s)", {"s": 1.4}, _POSITIVE, 1e-9, 1e12, lambda y, s: 2 * student(y, mp.one, 0, s),
           lambda y, s: (2 * mp.atan(y / s) / pi, 2 * mp.atan(s / y) / pi)),
    Scalar("LogNormal(m, s)", {"m": 0.3, "s": 0.4}, _POSITIVE, 1e-8, 1e8, log_normal,
           lambda y, m, s: mirrored(Phi)(log(y), m, s)),
    Scalar("Exponential(r)", {"r": 0.8}, _POSITIVE, 1e-12, 1200, lambda y, r: r * exp(-r * y),
           lambda y, r: (-mp.expm1(-r * y), exp(-r * y))),
    Scalar("Gamma(a, r)", {"a": 45.5, "r": 30}, (1.2, 1.5, 1.9), 1e-8, 45,
           lambda y, a, r: r**a * y ** (a - 1) * exp(-r * y) / mp.gamma(a), lambda y, a, r: gamma_tails(a, r * y)),
    Scalar("InverseGamma(a, b)", {"a": 2.5, "b": 1.8}, _POSITIVE, 0.002, 1e9,
           lambda y, a, b: b**a * y ** (-a - 1) * exp(-b / y) / mp.gamma(a),
           lambda y, a, b: gamma_tails(a, b / y)[::-1]),
    Scalar("Beta(a, b)", {"a": 42.5, "b": 130.3}, (0.21, 0.25, 0.3), 1e-9, 0.999,
           lambda y, a, b: y ** (a - 1) * (1 - y) ** (b - 1) / mp.beta(a, b), lambda y, a, b: beta_tails(a, b, y)),
    Scalar("Uniform(a, b)", {"a": -1.5, "b": 3}, _AROUND, -1.4, 2.9, lambda y, a, b: 1 / (b - a),
           lambda y, a, b: ((y - a) / (b - a), (b - y) / (b - a))),
    Scalar("Weibull(k, s)", {"k": 1.7, "s": 1.4}, _POSITIVE, 1e-12, 90,
           lambda y, k, s: k / s * (y / s) ** (k - 1) * exp(-((y / s) ** k)),
           lambda y, k, s: (-mp.expm1(-((y / s) ** k)), exp(-((y / s) ** k)))),
    Scalar("Laplace(m, s)", _MS, _AROUND, -1200, 1300, lambda y, m, s: exp(-abs(y - m) / s) / (2 * s),
           mirrored(lambda z: exp(z) / 2 if z < 0 else 1 - exp(-z) / 2)),
    Scalar("Logistic(m, s)", _MS, _AROUND, -1200, 1300, lambda y, m, s: mp.sech((y - m) / (2 * s)) ** 2 / (4 * s),
           mirrored(logistic)),
    Scalar("VonMises(m, k)", {"m": 2.9, "k": 3.5}, _AROUND, -9, 40,
           lambda y, m, k: exp(k * mp.cos(y - m)) / (2 * pi * mp.besseli(0, k))),
    Scalar("ExGaussian(m, s, tau)", {"m": 0.5, "s": 0.1, "tau": 0.3}, (0.45, 0.7, 1.2), -4, 260, ex_gaussian,
           ex_gaussian_tails),
    Scalar("Wald(m, k)", {"m": 1.2, "k": 2.5}, _POSITIVE, 0.0015, 1000, wald, wald_tails),
    Scalar("Shifted(LogNormal(m, s), t)", {"m": 0.1, "s": 0.4, "t": 0.2}, _POSITIVE, 0.3, 1e8,
           lambda y, m, s, t: log_normal(y - t, m, s), lambda y, m, s, t: mirrored(Phi)(log(y - t), m, s)),
    Scalar("Mixture(w: Normal(m, s), 1 - w: Exponential(2))", {"w": 0.35, **_MS}, _AROUND, -70, 500,
           lambda y, w, m, s: w * phi(y, m, s) + (1 - w) * (2 * exp(-2 * y) if y > 0 else 0),
           lambda y, w, m, s: (w * Phi(y, m, s) - (1 - w) * mp.expm1(-2 * max(y, 0)),
                               w * Phi(m, y, s) + (1 - w) * exp(-2 * max(y, 0)))),
    Scalar("Bernoulli(p)", {"p": 0.3}, (0, 1, 1), 0, 1, lambda y, p: p if y else 1 - p,
           summed(lambda y, p: p if y else 1 - p, 1), True),
    Scalar("Binomial(40, p)", {"p": 0.3}, (9, 12, 16), 1, 39, binomial, summed(binomial, 40), True),
    Scalar("BetaBinomial(12, a, b)", {"a": 2.5, "b": 4.2}, (2, 4, 7), 1, 11, beta_binomial,
           summed(beta_binomial, 12), True),
    Scalar("Poisson(r)", {"r": 830.5}, (800, 835, 860), 3, 2400, poisson, counted(poisson_tails), True),
    Scalar("NegativeBinomial(m, k)", {"m": 4.5, "k": 2.3}, (2, 4, 7), 1, 2100, negative_binomial,
           counted(lambda y, m, k: beta_tails(k, y + 1, k / (k + m))), True),
    with_points("Hurdle(w, LogNormal(m, s))", {"w": 0.3, **_MS}, (0, 0.7, 1.8), 1e-9, 1e25, {0: lambda w: w},
                log_normal, lambda y, m, s: mirrored(Phi)(log(y), m, s) if y > 0 else (0, 1)),
    with_points("ZeroInflated(logistic(w), Poisson(r))", {"w": -0.4, "r": 2.5}, (0, 2, 5), 0, 300, {0: logistic},
                poisson, counted(poisson_tails), discrete=True),
    # A Point lies on each bound, and on neither does the other arm's density count.
    with_points("Mixture(w / 3: Point(-0.4), 1 - w: Normal(m, s), w * 2 / 3: Point(1.9))", {"w": 0.3, **_MS},
                (-0.4, 0.5, 1.9), -70, 90, {-0.4: lambda w: w / 3, 1.9: lambda w: w * 2 / 3}, phi, mirrored(Phi),
                name="Point"),
]
# fmt: on


def wiener(rt, upper, v, a, w, t0):
    """The series of images alone, in enough digits for its cancellation at long times."""
    v, w = (-v, 1 - w) if upper else (v, w)
    t = rt - t0
    images = sum((w + 2 * k) * a * exp(-(((w + 2 * k) * a) ** 2) / (2 * t)) for k in range(-40, 41))
    return exp(-v * a * w - v * v * t / 2) * images / sqrt(2 * pi * t**3)


def lba_accumulator(t, v, s, top, b):
    """Brown and Heathcote's equations 1 and 2: the density and the survival, given a positive drift."""
    with mp.workdps(400):
        near, far = (b - top - t * v) / (t * s), (b - t * v) / (t * s)
        density = (v * (Phi(far) - Phi(near)) + s * (phi(near) - phi(far))) / top
        done = 1 + t * s / top * (near * Phi(near) - far * Phi(far) + phi(near) - phi(far))
        return density / Phi(v / s), 1 - done / Phi(v / s)


def lba(rt, winner, v1, v2, s, top, b, t0):
    first, second = (lba_accumulator(rt - t0, v, s, top, b) for v in (v1, v2))
    return first[0] * second[1] if winner == 1 else second[0] * first[1]


def race(rt, winner, m1, m2, s, t0):
    won, lost = (m1, m2) if winner == 1 else (m2, m1)
    return log_normal(rt - t0, won, s) * Phi(lost, log(rt - t0), s)


def ordinal(cdf):
    def chance(y, eta, c1, c2):
        low, high = (-mp.inf, c1, c2, mp.inf)[int(y) - 1 : int(y) + 1]
        return cdf(high - eta) - cdf(low - eta) if eta > 0 else cdf(eta - low) - cdf(eta - high)

    return chance


def softmax(*scores):
    return [exp(score) / sum(map(exp, scores)) for score in scores]


def multinomial(*cells):
    counts, p = cells[:3], softmax(*cells[3:], 0)
    return mp.factorial(7) * mp.fprod(p[k] ** counts[k] / mp.factorial(counts[k]) for k in range(3))


def dirichlet(*cells):
    y, a = cells[:3], cells[3:]
    return mp.gamma(sum(a)) * mp.fprod(y[k] ** (a[k] - 1) / mp.gamma(a[k]) for k in range(3))


def binormal(y1, y2, m, s1, s2, r):
    return phi(y1, m, s1) * phi(y2, r * s2 * (y1 - m) / s1, s2 * sqrt(1 - r * r))


def lkj(r, eta):
    """For the 3 × 3 matrix whose correlations are all r; the constant is a ratio of multivariate gamma functions."""
    constant = mp.gamma(eta + 1) ** 2 / (pi**1.5 * mp.gamma(eta) * mp.gamma(eta + 0.5))
    return constant * ((1 - r) ** 2 * (1 + 2 * r)) ** (eta - 1)


def _table(size, columns):
    return f'dim k = {size}\ntable row from "d.csv" {{ {columns} }}'


def _both(name, table, observe, at, centre, tails, chance):
    """`tails` has other parameter values, other columns, or both."""
    yield variant(f"{name}-centre", table, observe, at, centre, chance)
    far_at, far_columns = ({key: tails.get(key, x) for key, x in part.items()} for part in (at, centre))
    yield variant(f"{name}-tails", table, observe, far_at, far_columns, chance)


_CHOICES, _PAIR, _SCORES = "rt: real, c: factor of k", {"1": (0.4, -1), "2": (1.3, 0.2)}, "match(k, 1: a, 2: b, 3: 0)"
_BINORMAL, _SCALES = (
    {"m": 0.2, "s1": 0.8, "s2": 1.5, "r": 0.4},
    "s = match(k, 1: s1, 2: s2)\nR = if k == k' then 1 else r",
)

# fmt: off
OTHERS = [
    *_both("Wiener", _table(2, "rt: real, up: bool"), "observe rt, up ~ Wiener(v, a, w, t0)",
           {"v": 0.7, "a": 1.3, "w": 0.35, "t0": 0.2}, {"rt": (0.5, 0.6, 1.1, 1.4), "up": (1, 0, 0, 1)},
           {"rt": (0.21, 0.215, 9, 12)}, wiener),
    *_both("LBA", _table(2, _CHOICES), "observe rt, c ~ LBA(match(k, 1: v1, 2: v2), s, top, b, t0, over=k)",
           {"v1": 2.2, "v2": -0.4, "s": 0.9, "top": 0.6, "b": 1.3, "t0": 0.2},
           {"rt": (0.5, 0.7, 1.1, 1.6), "c": (1, 2, 1, 2)}, {"rt": (0.24, 0.25, 40, 300)}, lba),
    *_both("Race", _table(2, _CHOICES), "observe rt, c ~ Race(Shifted(LogNormal(match(k, 1: a, 2: b), s), t0), over=k)",
           {"a": -0.5, "b": 0.1, "s": 0.4, "t0": 0.2}, {"rt": (0.6, 1.4), "c": (1, 2)}, {"rt": (0.21, 1e7)}, race),
    *(case for name, cdf in (("OrderedLogistic", logistic), ("OrderedProbit", Phi)) for case in _both(
        name, _table(2, "y: ordered(1, 2, 3)"), f"observe y ~ {name}(eta, match(k, 1: c1, 2: c2), over=k)",
        {"eta": 0.4, "c1": -0.5, "c2": 0.9}, {"y": (1, 2, 3)}, {"eta": -45}, ordinal(cdf))),
    *_both("Categorical", _table(3, "y: factor of k"), f"observe y ~ Categorical(softmax({_SCORES}, k))",
           {"a": 0.4, "b": -0.7}, {"y": (1, 2, 3)}, {"a": 800}, lambda y, a, b: softmax(a, b, 0)[int(y) - 1]),
    *_both("Multinomial", _table(3, "y[k]: int"), f"observe y ~ Multinomial(7, softmax({_SCORES}, k), over=k)",
           {"a": 0.4, "b": -0.7}, {"1": (3, 0), "2": (2, 7), "3": (2, 0)}, {"a": 800}, multinomial),
    *_both("Dirichlet", _table(3, "y[k]: real"), "observe y ~ Dirichlet(match(k, 1: a, 2: b, 3: c), over=k)",
           {"a": 0.6, "b": 2.5, "c": 4}, {"1": (0.25,), "2": (0.125,), "3": (0.625,)}, {"a": 900}, dirichlet),
    *_both("MvNormal", _table(2, "y[k]: real"),
           f"{_SCALES}\nobserve y ~ MvNormal(match(k, 1: m, 2: 0), scale=s, corr=R)",
           _BINORMAL, _PAIR, {"1": (60, -45), "r": -0.9}, binormal),
    *_both("MvNormalCov", _table(2, "y[k]: real"),
           f"{_SCALES}\nobserve y ~ MvNormal(match(k, 1: m, 2: 0), cov=R * s * s[k'])",
           _BINORMAL, _PAIR, {"1": (60, -45), "r": -0.9}, binormal),
    *_both("LKJ", _table(3, "r: real"), "R = if k == k' then 1 else r\nobserve R ~ LKJ(eta, over=k)",
           {"eta": 2.5}, {"r": (0.3, -0.2)}, {"r": (0.999, -0.499)}, lkj),
    *_both("Density", _table(2, "y: real"), "observe y ~ Density(-abs(y - m) ^ 3)",
           {"m": 0.3}, {"y": (1.2, -0.4)}, {"y": (50, -70)}, lambda y, m: exp(-abs(y - m) ** 3)),
]
# fmt: on


def _nearly_level(family, density, cdf, log_scale):
    """The scale is so large that the tails at the two bounds nearly cancel."""

    def chance(y, m, s, top):
        return density((y - m) / exp(s)) / exp(s) / (cdf((top - m) / exp(s)) - cdf(-m / exp(s)))

    observe, at = f"observe y ~ {family}(m, exp(s)) in [0, top]", {"m": 0.7, "s": log_scale, "top": 1.5}
    return variant(f"{family}-level-{log_scale}", _table(2, "y: real"), observe, at, {"y": (0.2, 0.9)}, chance)


_BELLS = [("Normal", phi, Phi), ("Cauchy", lambda z: 1 / pi / (1 + z**2), lambda z: mp.atan(z) / pi)]


def level_variants(*log_scales):
    return [_nearly_level(*bell, log_scale) for bell in _BELLS for log_scale in log_scales]


VARIANTS = [*(each for scalar in SCALARS for each in scalar.variants()), *OTHERS, *level_variants(9, 36)]
