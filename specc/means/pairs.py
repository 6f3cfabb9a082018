"""What `--pairs` asks for: the differences between a column's levels, and for `a:b` the differences of those."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from specc.arrays import Array
from specc.errors import SpeccError
from specc.means.averaged import Measured
from specc.means.estimates import ESTIMATE, Record, cells, estimates_of
from specc.means.grid import GridAxis

Contrast = tuple[int, ...]  # the positions of the axes along which differences are taken, one after another
_Steps = tuple[tuple[int, int], ...]  # for each of those, the earlier and the later level
_ROUNDING = 1e-13  # as a share of the means


def _name(text: str) -> str:
    return text.partition("=")[0].strip()


def _columns(text: str) -> list[str]:
    names = [name.strip() for name in _name(text).split(":")]
    if len(names) > 1 and ("=" in text or not all(names) or len(set(names)) < len(names)):
        raise SpeccError(
            f"cannot read --pairs {text}. An interaction joins different columns, as in --pairs a:b. "
            "To choose their values, add such as --by a=1,2."
        )
    return names


def with_paired(by: Sequence[str], pairs: Sequence[str]) -> list[str]:
    """`--pairs` sets its columns too, and may list values if `--by` lists none."""
    paired = {name: name for text in pairs for name in _columns(text)}
    paired |= {_name(text): text for text in pairs if "=" in text}
    texts = [paired.get(text.strip(), text) for text in by]
    return texts + [
        text for name, text in paired.items() if text not in texts and ("=" in text or name not in map(_name, by))
    ]


def contrasts(by: Sequence[str], pairs: Sequence[str], axes: Sequence[GridAxis]) -> list[Contrast]:
    """`axes` begin with one for each of `by`. Interactions come last."""
    names = list(map(_name, by))
    found = {tuple(map(names.index, _columns(text))) for text in pairs}
    for contrast in found:
        for axis in (axes[at] for at in contrast):
            if len(axis.values) < 2:
                raise SpeccError(f"--pairs needs two levels of '{axis.name}', and there is only {axis.labels[0]}.")
            if axis.kind == "grid" and len(contrast) > 1:
                ends = f"{axis.labels[0]:g},{axis.labels[-1]:g}"
                raise SpeccError(f"an interaction needs chosen values of '{axis.name}', as in --by {axis.name}={ends}.")
    return sorted(found, key=lambda contrast: (len(contrast), contrast))


def differences(draws: Array, contrast: Contrast) -> Iterator[tuple[_Steps, Array]]:
    """For each two levels of each axis, the later's draws less the earlier's."""
    count = len(contrast)
    levels = np.moveaxis(draws, [at + 1 for at in contrast], range(count))
    for steps in product(*(combinations(range(size), 2) for size in levels.shape[:count])):
        difference = corners = levels[np.ix_(*steps)]
        for _ in steps:
            difference = difference[1] - difference[0]
        size = np.abs(corners).max(tuple(range(count)))
        yield steps, np.where(np.abs(difference) > _ROUNDING * size, difference, 0.0)


def _sides(axes: Sequence[GridAxis], steps: _Steps) -> tuple[str | float, str | float]:
    """The earlier and the later: two levels, or such as `(long - short at low)` and `(long - short at high)`."""
    earlier, later = (axes[-1].labels[level] for level in steps[-1])
    if len(axes) == 1:
        return earlier, later
    first, second = _sides(axes[:-1], steps[:-1])
    return f"({second} - {first} at {earlier})", f"({second} - {first} at {later})"


def pair_records(
    axes: Sequence[GridAxis], contrast: Contrast, part: Measured, draws: Array, interval: float
) -> list[Record]:
    """The pairs of one cell of the other columns stand together."""
    own, others = [axes[at] for at in contrast], [axis for at, axis in enumerate(axes) if at not in contrast]
    by_pair = []
    for steps, difference in differences(draws, contrast):
        flat = difference.reshape(len(difference), -1)
        earlier, later = _sides(own, steps)
        pair = {"column": ":".join(axis.name for axis in own), "later": later, "earlier": earlier}
        # A difference that is always 0 would read as surely negative.
        shares = [float((each > 0).mean()) if each.any() else None for each in flat.T]
        rows = zip(estimates_of(flat, interval).tolist(), shares, strict=True)
        by_pair.append([pair | dict(zip(ESTIMATE, row, strict=True), p_positive=share) for row, share in rows])
    return [
        {"of": part.name, "at": at, **records[cell]}
        for cell, at in enumerate(cells(others, part))
        for records in by_pair
    ]
