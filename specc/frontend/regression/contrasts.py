"""The codings of a factor. Each gives its columns as expressions in the spec's own language."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from specc.frontend.regression.writer import matched
from specc.syntax import spec_string

_LONGEST_HINT = 16  # letters of levels in a name
_FEW_LEVELS = 6  # up to here, listing each level's weight is easier to read than a rule


class Contrast(NamedTuple):
    label: str  # the `b-a` of `f(b-a)`
    hint: str  # for its name; a plain comparison needs none
    text: str


def indicators(factor: str, levels: Sequence[str]) -> Iterator[Contrast]:
    for level in levels:
        yield Contrast(level, "", f"({factor} == {spec_string(level)})")


def successive_differences(factor: str, levels: Sequence[str]) -> Iterator[Contrast]:
    """Each column steps up by 1 between two neighbours, and has mean 0 over the levels."""
    count = len(levels)
    for step, (before, after) in enumerate(pairwise(levels), 1):
        above = Fraction(count - step, count)
        text = f"(index({factor}) > {step}) - {_number(above)}"
        if count <= _FEW_LEVELS:
            text = matched(factor, levels, [_number(int(at >= step) - above) for at in range(count)])
        hint = f"{after}_vs_{before}"
        if len(hint) > _LONGEST_HINT:
            hint = "contrast" if count == 2 else f"contrast_{step}"
        yield Contrast(f"{after}-{before}", hint, text)


def _treatment(factor: str, levels: Sequence[str]) -> Iterator[Contrast]:
    return indicators(factor, levels[1:])


def _sum_coded(factor: str, levels: Sequence[str]) -> Iterator[Contrast]:
    for level in levels[:-1]:
        text = f"({factor} == {spec_string(level)}) - ({factor} == {spec_string(levels[-1])})"
        yield Contrast(level, f"{level}_vs_mean", text)


def _orthonormal(factor: str, levels: Sequence[str]) -> Iterator[Contrast]:
    """Helmert's: each level against all those before it."""
    for step in range(1, len(levels)):
        weights = f"({step} * (index({factor}) == {step + 1}) - (index({factor}) <= {step}))"
        if len(levels) <= _FEW_LEVELS:
            weights = matched(factor, levels, ["-1"] * step + [str(step)] + ["0"] * (len(levels) - step - 1))
        yield Contrast(str(step), f"helmert_{step}", f"{weights} / sqrt({step * (step + 1)})")


def _number(value: Fraction) -> str:
    if 100 % value.denominator == 0:
        return f"{float(value):g}"
    return f"{value.numerator} / {value.denominator}"


CODINGS: dict[str, Callable[[str, Sequence[str]], Iterator[Contrast]]] = {
    "treatment": _treatment,
    "sum_coded": _sum_coded,
    "orthonormal": _orthonormal,
}
