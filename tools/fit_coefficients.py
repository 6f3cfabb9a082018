"""Fits the native backend's polynomials and rational functions, and writes their table.

    python tools/fit_coefficients.py

It prints each fit's largest relative error, before its coefficients are rounded to doubles.
"""

from pathlib import Path

import mpmath as mp

TABLE = Path(__file__).parent.parent / "backends" / "specc_native" / "maths" / "coefficients.py"
NODES = 100
mp.mp.dps = 120  # the normal equations of a basis of powers lose many digits


def between(low, high):
    """Chebyshev's nodes, on which least squares comes close to the least maximum error."""
    return [low + (mp.mpf(high) - low) * (1 - mp.cospi(mp.mpf(2 * at + 1) / (2 * NODES))) / 2 for at in range(NODES)]


def horner(coefficients, x):
    return mp.fsum(coefficient * x**power for power, coefficient in enumerate(coefficients))


def fit(function, nodes, above, below=0, size=None):
    """P / Q, of the degrees `above` and `below`, with Q(0) = 1. The error is relative to `size`, or to the function.

    P - f Q is linear in the coefficients. Dividing it by the last round's Q turns it into the error of P / Q, and
    more weight where that error was large levels it.
    """
    values = [function(x) for x in nodes]
    sizes = [abs(size(x) if size else value) for x, value in zip(nodes, values, strict=True)]
    terms = [
        [x**power for power in range(above + 1)] + [-value * x**power for power in range(1, below + 1)]
        for x, value in zip(nodes, values, strict=True)
    ]
    emphasis, q = [1] * NODES, [1]
    for step in range(10):
        weights = [emphasis[at] / (sizes[at] * horner(q, x)) for at, x in enumerate(nodes)]
        rows = mp.matrix([[weight * term for term in row] for weight, row in zip(weights, terms, strict=True)])
        targets = mp.matrix([weight * value for weight, value in zip(weights, values, strict=True)])
        solution = list(mp.lu_solve(rows.T * rows, rows.T * targets))
        p, q = solution[: above + 1], [1, *solution[above + 1 :]]
        errors = [abs(horner(p, x) / horner(q, x) - values[at]) / sizes[at] for at, x in enumerate(nodes)]
        if step >= 3:
            emphasis = [old * mp.sqrt(error / max(errors)) for old, error in zip(emphasis, errors, strict=True)]
    return ([p, q] if below else [p]), max(errors)


def exp_rest(r):
    return (mp.expm1(r) - r) / r**2


def atanh_rest(z):
    return 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def odd_rest(function):
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def scaled_tail(a):
    return mp.exp(a * a / 2) * mp.ncdf(-a)


def probit_centre(t):
    d = mp.sqrt(mp.mpf(9) / 64 - t)
    return mp.sqrt(2) * mp.erfinv(2 * d) / d


def probit_tail(t):
    s = t + 2
    return s - mp.findroot(lambda a: mp.log(mp.ncdf(-a)) + s * s / 2, s)


def stirling(z):
    a = 1 / mp.sqrt(z)
    return a * (mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2)


def digamma_far(z):
    a = 1 / mp.sqrt(z)
    return (mp.log(a) - 1 / (2 * a) - mp.digamma(a)) / z


def bessel_ratio(a):
    return mp.besseli(1, a) / mp.besseli(0, a)


def reciprocal(x):
    return 1 / x


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5)

# Each has its meaning and the arguments of `fit`. The ranges are those to which the functions reduce their arguments.
FITS = {
    "EXP": (
        "(exp(r) - 1 - r) / r^2, for |r| <= log(2) / 2",
        (exp_rest, between(-0.3467, 0.3467), 9, 0, lambda r: mp.expm1(r) / r**2),
    ),
    "LOG": (
        "(2 atanh(s) - 2 s) / s^3 in s^2, for |s| <= 3 - sqrt(8)",
        (atanh_rest, between(0, 0.02944), 6, 0, lambda z: 2 / z),
    ),
    "LOG_WIDE": ("The same, for |s| <= 1/3", (atanh_rest, between(0, 1 / 9), 9, 0, lambda z: 2 / z)),
    "SIN": (
        "(sin(r) - r) / r^3 in r^2, for |r| <= pi / 2",
        (odd_rest(mp.sin), between(0, 2.468), 7, 0, reciprocal),
    ),
    "ATAN": (
        "(atan(t) - t) / t^3 in t^2, for |t| <= 1/2",
        (odd_rest(mp.atan), between(0, 0.25), 11, 0, reciprocal),
    ),
    "ERF": ("erf(x) / x - 1 in x^2, for |x| <= 1", (lambda z: z * odd_rest(mp.erf)(z), between(0, 1), 11, 0, mp.exp)),
    "NORMAL_TAIL": (
        "exp(a^2 / 2) Phi(-a), for all a >= 0",
        (scaled_tail, [5 * t / (1 - t) for t in between(0, 1)], 10, 11),
    ),
    "PROBIT_CENTRE": ("probit(1/2 + d) / d in 9/64 - d^2, for |d| <= 3/8", (probit_centre, between(0, 9 / 64), 7, 6)),
    "PROBIT_TAIL": (
        "s + probit(exp(-s^2 / 2)) in s - 2, for 2 <= s <= 39",
        (probit_tail, [mp.exp(t) - 2 for t in between(mp.log(2), mp.log(39))], 10, 10, lambda t: t + 1),
    ),
    "LGAMMA_NEAR": (
        "lgamma(1 + t) / (t (t - 1)), for 0 <= t <= 7",
        (lambda t: mp.loggamma(1 + t) / (t * (t - 1)), between(0, 7), 10, 9),
    ),
    "LGAMMA_FAR": (
        "a (lgamma(a) - (a - 1/2) log(a) + a - log(2 pi) / 2) in 1 / a^2, for a >= 8",
        (stirling, between(0, 1 / 64), 4, 0, lambda z: 1 / z),
    ),
    "DIGAMMA_NEAR": (
        "a digamma(a) / (a - root), for 0 <= a <= 8",
        (lambda a: a * mp.digamma(a) / (a - DIGAMMA_ROOT), between(0, 8), 9, 9),
    ),
    "DIGAMMA_FAR": (
        "a^2 (log(a) - 1 / (2 a) - digamma(a)) in 1 / a^2, for a >= 8",
        (digamma_far, between(0, 1 / 64), 5, 0, lambda z: 2 / z),
    ),
    "I0_NEAR": (
        "(I0(a) - 1) / a^2 in a^2, for a <= 16",
        (lambda z: (mp.besseli(0, mp.sqrt(z)) - 1) / z, between(0, 256), 19),
    ),
    "I0_FAR": (
        "sqrt(a) exp(-a) I0(a) in 1 / a, for a >= 16",
        (lambda t: mp.besseli(0, 1 / t) * mp.exp(-1 / t) / mp.sqrt(t), between(0, 1 / 16), 10, 0, lambda t: 4),
    ),
    "I1_OVER_I0_NEAR": (
        "I1(a) / (a I0(a)) in a^2, for a <= 16",
        (lambda z: bessel_ratio(mp.sqrt(z)) / mp.sqrt(z), between(0, 256), 9, 8),
    ),
    "I1_OVER_I0_FAR": ("I1(a) / I0(a) in 1 / a, for a >= 16", (lambda t: bessel_ratio(1 / t), between(0, 1 / 16), 12)),
}


def in_parts(number, count, bits):
    """Doubles that add up to it. All but the last are short, so that their products with whole numbers are exact."""
    if count == 1:
        return [number]
    with mp.workprec(bits):
        first = +number
    return [first, *in_parts(number - first, count - 1, bits)]


PARTS = {
    "LOG_2": ("log(2) as a sum, whose first term has 40 bits", in_parts(mp.log(2), 2, 40)),
    "PI": ("pi as a sum, whose first three terms have 26 bits", in_parts(+mp.pi, 4, 26)),
    "DIGAMMA_ROOT": ("The positive root of digamma as a sum", in_parts(DIGAMMA_ROOT, 2, 53)),
}


def spelled(numbers, indent=""):
    texts = [f"{float(number)!r}," for number in numbers]
    lines = [f"{indent}    {' '.join(texts[at : at + 4])}\n" for at in range(0, len(texts), 4)]
    return f"(\n{''.join(lines)}{indent})"


def main():
    lines = [
        '"""Coefficients, lowest power first; a pair is a ratio. Written by tools/fit_coefficients.py."""',
        "\n# fmt: off",
    ]
    for name, (meaning, numbers) in PARTS.items():
        lines.append(f"\n# {meaning}\n{name} = {spelled(numbers)}")
    for name, (meaning, arguments) in FITS.items():
        polynomials, error = fit(*arguments)
        print(f"{name:16} {mp.nstr(error, 2)}")
        if len(polynomials) == 1:
            text = spelled(polynomials[0])
        else:
            text = "(\n" + "".join(f"    {spelled(each, '    ')},\n" for each in polynomials) + ")"
        lines.append(f"\n# {meaning}\n{name} = {text}")
    TABLE.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
