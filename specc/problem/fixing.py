"""Parameters and elements as a summary names them, and a spec with some of them fixed."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from specc.arrays import Points, pooled_chains
from specc.data import Settings, Sources
from specc.errors import SpeccError
from specc.frontend import FixedValues, Spec, centre_and_spread, check_fixable
from specc.ir import Model, Prior, fold_label, variable_of
from specc.ir.expr import base
from specc.problem.binding import Problem
from specc.problem.unobserved_cells import read_design
from specc.words import did_you_mean, first_of

Labels = Mapping[str, Sequence[str] | range]
_NEARLY_ZERO = 1e-100  # an SD from which a new subject can still be drawn
_AROUND_LABELS = re.compile(r'\s*"?\s*(,|^|$)\s*"?\s*')


def find_element(problem: Problem, text: str) -> tuple[Prior, tuple[int, ...] | None]:
    """The parameter that `text` names, and the element's position along each dimension if it names one."""
    prior, cell = _named(problem.model, text, problem.dataset.labels)
    position = tuple(problem.dataset.texts(dim).index(label) for dim, label in zip(prior.ref.dims, cell, strict=False))
    return prior, position or None


def fix_parameters(spec: Spec, values: Mapping[str, float], labels: Labels) -> Spec:
    """`spec` with these parameters or elements fixed, besides those that it has fixed already."""
    cells_of = {name: dict(cells) for name, cells in spec.fixed.values.items()}
    needed = dict(spec.fixed.labels)
    for text, value in values.items():
        prior, cell = _named(spec.as_written.model, text, labels)
        cells = cells_of.setdefault(prior.ref.name, {})
        if cells and (cell in cells or not cell or () in cells):
            raise SpeccError(f"'{text}' is fixed twice.")
        cells[cell] = _finite(text, value)
        if cell:
            needed |= {base(dim): tuple(map(str, labels[base(dim)])) for dim in prior.ref.dims}
    return spec.fixing(FixedValues(cells_of, needed))


def labels_to_fix(spec: Spec, values: Mapping[str, float], sources: Sources, constants: Settings) -> Labels:
    """Those that the spec declares, or if the elements need others, those of its data."""
    model = spec.model
    declared = {name: dim.labels for name, dim in model.dims.items() if dim.labels is not None}
    dims = {base(dim) for text in values if "[" in text for dim in _parameter(model, text).ref.dims}
    return declared if dims <= declared.keys() else read_design(model, spec.folder, sources, constants, {}).labels


def overwritten(problem: Problem, draws: Points, values: Mapping[str, float]) -> Points:
    """A fit's draws, by chain and draw, with these parameters or elements at one value in all of them."""
    changed, earlier = dict(draws), problem.spec.fixed.by_name()
    for text, value in values.items():
        if text in earlier:
            raise SpeccError(f"this fit was made with '{text}' fixed at {earlier[text]:g}. For another value, refit.")
        prior, position = find_element(problem, text)
        check_fixable(prior, whole=position is None)
        changed[prior.ref.name] = array = changed[prior.ref.name].copy()
        everywhere: tuple[Any, ...] = (..., *(position or ()))
        array[everywhere] = _finite(text, value)
    return _without_spread(problem, changed, {_parameter(problem.model, text).ref.name for text in values})


def _without_spread(problem: Problem, draws: Points, fixed: set[str]) -> Points:
    """Effects whose SD was fixed at 0 equal their mean, as they would in a fit."""
    model, changed = problem.model, dict(draws)
    for name, prior in model.parameters.items():
        parts = [prior.dist.arguments[argument] for argument in centre_and_spread(prior) or ()]
        sds = fixed & model.priors_behind(*parts[1:])
        if not sds or model.priors_behind(*parts) & model.latents.keys():
            continue
        points = pooled_chains({each: draws[each] if each in fixed else changed[each] for each in model.parameters})
        centre, spread = (problem.reference.evaluate(part, points, prior.ref.dims) for part in parts)
        if not spread.all():
            changed[name] = np.where(spread == 0, centre, points[name]).reshape(draws[name].shape)
            changed |= {sd: np.where(draws[sd] == 0, _NEARLY_ZERO, draws[sd]) for sd in sds}
    return changed


def _parameter(model: Model, text: str) -> Prior:
    name = variable_of(text)
    if name in model.constants:
        raise SpeccError(f"'{name}' is a constant and no parameter. Give it another value with --set.")
    if name not in model.priors:
        known = f"The parameters are: {first_of(list(model.parameters), 20) or 'none'}."
        raise SpeccError(f"'{name}' is not a parameter.{did_you_mean(name, model.parameters)} {known}")
    return model.priors[name]


def _named(model: Model, text: str, labels: Labels) -> tuple[Prior, tuple[str, ...]]:
    """Labels may hold commas, so the text is matched against whole cells. Quotes and spaces do not count."""
    prior = _parameter(model, text)
    name, bracket, inside = text.strip().partition("[")
    if not bracket:
        return prior, ()
    if not prior.ref.dims:
        raise SpeccError(f"'{prior.ref.name}' is one number, so it has no element '{text}'.")
    cells = {",".join(cell): cell for cell in product(*(map(str, labels[base(dim)]) for dim in prior.ref.dims))}
    inside = inside.removesuffix("]")
    bare = ",".join(map(fold_label, _AROUND_LABELS.sub(r"\1", inside).split(",")))
    if found := cells.get(inside) or cells.get(bare):
        return prior, found
    elements = [f"{prior.ref.name}[{cell}]" for cell in list(cells)[:1000]]
    raise SpeccError(f"'{name.strip()}' has no element '{inside}'. Its elements are {first_of(elements, 12)}.")


def _finite(text: str, value: float) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise SpeccError(f"'{text}' can be fixed only at a finite number, not {value}.")
    return number
