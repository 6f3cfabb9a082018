"""Values that a user gives for the parameters, from a JSON file or a dictionary."""

import json
from collections import Counter
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from specc.arrays import Array, Points
from specc.errors import Span, SpeccError
from specc.files import PathLike, explained
from specc.ir.expr import Ref
from specc.problem.binding import Problem
from specc.words import did_you_mean, some_of


def read_point(problem: Problem, at: Mapping[str, Any] | PathLike, partial: bool = False) -> Points:
    """A batch of one point, with continuous parameters and nothing else: every one, unless it may be `partial`."""
    given, place = (at, None) if isinstance(at, Mapping) else (_read_object(Path(at)), Span(str(at)))
    model, given = problem.model, _gathered(problem, _without_fixed(problem, given), place)
    for name in given:
        if name in model.latents:
            raise SpeccError(f"'{name}' is discrete, so it is summed out and takes no value. Leave it out.", place)
        if name not in model.parameters:
            raise SpeccError(
                f"'{name}' is not a parameter.{did_you_mean(str(name), model.parameters)} "
                f"The parameters are: {', '.join(model.parameters) or 'none'}.",
                place,
            )
    if not partial and (absent := [name for name in model.parameters if name not in given]):
        raise SpeccError(f"the point has no value for {', '.join(map(repr, absent))}.", place)
    return {name: _array(problem, model.priors[name].ref, value, place)[None] for name, value in given.items()}


def _gathered(problem: Problem, given: Mapping[str, Any], place: Span | None) -> Mapping[str, Any]:
    """Elements may stand alone, named as a summary names them. It has each correlation once."""
    fixed, kept, by_element = problem.spec.fixed.by_name(), {}, dict[str, dict[str, Any]]()
    for key, value in given.items():
        name, bracket, _ = str(key).partition("[")
        if bracket and (key in fixed or name in fixed):
            continue
        if bracket and name in problem.model.parameters:
            by_element.setdefault(name, {})[key] = value
        else:
            kept[key] = value
    for name, values in by_element.items():
        prior = problem.model.priors[name]
        names = problem.element_names(name, prior.ref.dims)
        if name in kept:
            raise SpeccError(f"'{name}' is given both whole and by element. Keep one of the two.", place)
        if unknown := sorted(values.keys() - set(names)):
            hint = did_you_mean(unknown[0], names[:1000])
            raise SpeccError(f"'{unknown[0]}' is not an element of '{name}'.{hint}", place)
        grid = np.array(names, object).reshape(problem.dataset.shape(prior.ref.dims))
        if prior.dist.family == "LKJ" and grid.ndim == 2:
            mirrored = {other: values[one] for one, other in zip(grid.flat, grid.T.flat, strict=True) if one in values}
            values = dict.fromkeys(grid.diagonal(), 1) | mirrored | values
        if absent := [each for each in names if each not in values]:
            raise SpeccError(f"the point has only some elements of '{name}'. Add {some_of(absent, 6, repr)}.", place)
        kept[name] = np.vectorize(values.get, otypes=[object])(grid).tolist()
    return kept


def _without_fixed(problem: Problem, given: Mapping[str, Any]) -> Mapping[str, Any]:
    """A point of the spec as it is written will do: what `--fix` took out is passed over."""
    fixed, parameters = problem.spec.fixed, problem.model.parameters
    if not fixed.values:
        return given
    written, kept = problem.spec.as_written.model.parameters, {}
    for name, value in given.items():
        if name in written and name not in parameters:
            if f"{name}_free" in parameters.keys() - written.keys():  # effects with one SD at 0
                kept[f"{name}_free"] = value
            continue
        kept[name] = value
        if name in fixed.values and _numbers(value).shape == problem.dataset.shape(dims := written[name].ref.dims):
            is_free = [cell not in fixed.values[name] for cell in product(*map(problem.dataset.texts, dims))]
            kept[name] = _numbers(value).ravel()[is_free]
    return kept


def _read_object(path: Path) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for name, count in Counter(name for name, _ in pairs).items():
            if count > 1:
                raise SpeccError(f"gives '{name}' more than once.", Span(str(path)))
        return dict(pairs)

    try:
        with explained(path, "read"):
            content = json.loads(path.read_bytes(), object_pairs_hook=without_repeats, parse_int=float)
    except json.JSONDecodeError as problem:
        line = problem.doc.split("\n")[problem.lineno - 1].rstrip()
        place = Span(str(path), problem.lineno, problem.colno, text=line)
        raise SpeccError(f"is not valid JSON: {problem.msg}.", place) from None
    except (UnicodeDecodeError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise SpeccError('must hold one JSON object, such as {"mu": 0.5, "u": [1, 2]}.', Span(str(path)))
    return content


def _numbers(value: Any) -> Array:
    try:
        return np.asarray(value)
    except ValueError:  # lists of unequal length
        return np.asarray(None)


def _array(problem: Problem, ref: Ref, value: Any, place: Span | None) -> Array:
    shape, array = problem.dataset.shape(ref.dims), _numbers(value)
    if array.shape == tuple(size for size in shape if size != 1):  # as for the one effect of `(1 | subject)`
        array = array.reshape(shape)
    if array.shape != shape or array.dtype.kind not in "iuf":
        lists = " of ".join(f"{size} {'lists' if dim != ref.dims[-1] else 'numbers'} (by {dim})"
                            for dim, size in zip(ref.dims, shape, strict=True))  # fmt: skip
        raise SpeccError(f"'{ref.name}' must be {f'a list of {lists}' if shape else 'one number'}.", place)
    if not np.isfinite(array).all():
        raise SpeccError(f"'{ref.name}' must be finite.", place)
    return array.astype(float)
