"""Weak priors for a regression, on the scale of its data.

A coefficient's prior is 2.5 times as wide as the standard error that a single row would give it. That allows for the
units of a predictor, for rare levels, and for an intercept that lies far outside the data, as it does with years.
"""

import math
from typing import NamedTuple

import numpy as np

from specc.arrays import Array
from specc.frontend import DesignMatrix

_WIDER = 2.5
_CUTS = 3  # the least width of the prior of an ordinal model's cuts
_ALIKE = 3  # terms share one line if their priors' widths are within this factor


class _Scale(NamedTuple):
    centre: float
    width: float


def prior_lines(designs: list[tuple[DesignMatrix, Array]], centre: float, spread: float) -> list[str]:
    """For `intercept`, `b` and `sd`, from each design with its matrix, and the outcome's typical value and spread."""
    lines = []
    by_group: dict[str, _Scale] = {}
    for design, matrix in designs:
        scales = _scales(design, matrix, 0 if design.grouping else centre, spread)
        if design.grouping:
            by_group |= {f"{design.grouping}, {term}": scale for term, scale in scales.items()}
            continue
        if intercept := scales.pop("intercept", None):
            lines.append(f"intercept ~ {_normal(intercept)}")
        lines += [f"b{chosen} ~ {_normal(scale)}" for chosen, scale in _shared(scales)]
    return lines + [f"sd{chosen} ~ HalfNormal({sd_width(scale.width)})" for chosen, scale in _shared(by_group)]


def cut_width(designs: list[tuple[DesignMatrix, Array]], spread: float) -> str:
    """An ordinal model's cuts stand for its intercept, so they too must reach as far as the predictors are from 0."""
    populations = (_scales(design, matrix, 0, spread) for design, matrix in designs if not design.grouping)
    widths = [_WIDER * scales["intercept"].width for scales in populations if "intercept" in scales]
    return rounded_up(max([_CUTS, *widths]))


def _scales(design: DesignMatrix, matrix: Array, centre: float, spread: float) -> dict[str, _Scale]:
    """By term. The centre is what its coefficients would be if every row had the typical outcome."""
    lengths = np.linalg.norm(matrix, axis=0)
    lengths[lengths == 0] = 1
    inverse = np.linalg.pinv(matrix / lengths, rcond=1e-8) / lengths[:, None]
    errors = spread * np.sqrt(len(matrix) * (inverse**2).sum(axis=1))
    centres = centre * inverse.sum(axis=1)
    terms = np.array([effect.term if effect.parts else "intercept" for effect in design.effects])
    if "intercept" in terms:  # with an empty cell, the inverse would share the centre out among the effects
        centres = centre * (terms == "intercept")
    return {
        str(term): _Scale(centres[terms == term].mean(), errors[terms == term].max() or spread)
        for term in dict.fromkeys(terms)
    }


def _shared(scales: dict[str, _Scale]) -> list[tuple[str, _Scale]]:
    """One line for the class, as wide as the widest term that it serves, and one for each term that differs."""
    if not scales:
        return []
    middle = sorted(scales.values(), key=lambda scale: scale.width)[len(scales) // 2]
    served = {
        term: scale
        for term, scale in scales.items()
        if 1 / _ALIKE <= scale.width / middle.width <= _ALIKE and abs(scale.centre - middle.centre) < 0.1 * middle.width
    }
    common = _Scale(middle.centre, max(scale.width for scale in served.values()))
    return [("", common), *((f"[{term}]", scale) for term, scale in scales.items() if term not in served)]


def _normal(scale: _Scale) -> str:
    width = _WIDER * scale.width
    digits = 1 - math.floor(math.log10(width))
    return f"Normal({round(scale.centre, digits):z.15g}, {rounded_up(width)})"


def sd_width(spread: float) -> str:
    """For the HalfNormal prior of an SD that could be about `spread`."""
    return rounded_up(2 * spread)


def rounded_up(width: float) -> str:
    """To one digit, so that nobody takes it for a measurement."""
    unit = 10.0 ** math.floor(math.log10(width))
    return f"{math.ceil(width / unit - 0.05) * unit:g}"
