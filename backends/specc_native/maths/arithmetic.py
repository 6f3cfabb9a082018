"""What the functions are built from: polynomials, rounding and signs."""

from collections.abc import Sequence

from specc_native.machine.graph import Value, bits, constant, from_bits, select

# Adding this to a number below 2^51 rounds it to a whole number, which then stands in the low bits of the sum.
ROUNDER = 1.5 * 2.0**52
ALL_WHOLE = 2.0**52  # no double from here on has a fraction
FRACTION_BITS = 52
FRACTION = 2**FRACTION_BITS - 1
EXPONENT_BIAS = 1023
SIGN = 2**63


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Lowest power first. Estrin's scheme joins terms in pairs, so the processor works on several at once."""
    terms = [constant(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        odd_one_out = terms[-1:] if len(terms) % 2 else []
        terms = [low + high * x for low, high in zip(terms[::2], terms[1::2], strict=False)] + odd_one_out
        x = x * x
    return terms[0]


def rational(x: Value, coefficients: tuple[Sequence[float], Sequence[float]]) -> Value:
    above, below = coefficients
    return polynomial(x, above) / polynomial(x, below)


def flipped_by(x: Value, other: Value) -> Value:
    """-x where `other` has a minus sign, and x elsewhere."""
    return from_bits(bits(x) ^ (bits(other) & SIGN))


def floor(x: Value) -> Value:
    rounder = flipped_by(constant(ALL_WHOLE), x)
    nearest = select(abs(x) < ALL_WHOLE, (x + rounder) - rounder, x)
    return select(nearest > x, nearest - 1, nearest)


def sign(x: Value) -> Value:
    return select(x > 0, 1, select(x < 0, -1, x))
