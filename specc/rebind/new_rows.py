"""Carrying a fit over to rows that it has not seen."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce

import numpy as np

from specc.arrays import Array
from specc.data import Settings, Sources, table_frame
from specc.errors import SpeccError
from specc.ir import ALWAYS, NEVER, Dataset, Dim, Model, Observe, Prior, Table
from specc.ir import expr as e
from specc.problem import Problem, allow_unobserved, check_design, read_design
from specc.rebind.fitted_values import FittedValue, NewRowFreezer
from specc.rebind.rebound import Rebound
from specc.rebind.statistics import has_rows, totals
from specc.reference import Named, evaluate_data


def new_rows(fitted: Problem, sources: Sources, constants: Settings) -> Rebound:
    """Tables that `sources` do not replace stay as they were fitted."""
    model, old = fitted.model, fitted.dataset

    def never_smaller(dim: Dim) -> Dim:
        """A size such as `max(pumps, balloon)` keeps its fitted value, but must not cut new rows short."""
        if dim.labels is not None or dim.size is None:
            return dim
        least = old.size(dim.name)
        return replace(dim, size=e.call("if", e.call("missing", dim.size), least, e.call("maximum", dim.size, least)))

    same = {name: table_frame(model, old, name) for name in model.tables if name not in sources}
    levels = {name: old.texts(name) for name, dim in model.dims.items() if dim.origin == "levels"}
    loader = model.changing(Table, lambda table: replace(table, where=None) if table.name in same else table)
    loader = loader.changing(Dim, never_smaller)
    dataset = read_design(loader, fitted.spec.folder, {**same, **sources}, _settings(fitted, constants), levels)
    dataset.rows.update({name: old.rows[name] for name in same})
    return carry_over(fitted, dataset, list(sources))


def _settings(fitted: Problem, constants: Settings) -> dict[str, float]:
    """A constant that follows from one which is set anew is computed again, from the fitted rows."""
    model, old = fitted.model, fitted.dataset
    settings = {**old.constants, **constants}
    for name, constant in model.constants.items() if constants else ():
        was_computed = evaluate_data(model, old, constant.value) == old.constants[name]
        if was_computed and name not in constants:
            settings[name] = float(evaluate_data(model, replace(old, constants=settings), constant.value))
    return settings


def carry_over(fitted: Problem, dataset: Dataset, tables: Collection[str]) -> Rebound:
    """`dataset` has new rows in `tables`. It lists a factor's fitted levels first, as `read_design` gives them.

    Levels and keys are matched by label. A numbered row is never the fitted row of the same number.
    """
    origins = {}
    for dim, declared in fitted.model.dims.items():
        if dim in tables and declared.origin == "rows":
            origins[dim] = np.full(dataset.size(dim), -1)
        elif declared.origin != "rows" and dataset.texts(dim) != fitted.dataset.texts(dim):
            positions = {label: at for at, label in enumerate(fitted.dataset.texts(dim))}
            origins[dim] = np.array([positions.get(label, -1) for label in dataset.texts(dim)])
    dataset = replace(dataset, labels=dict(dataset.labels), columns=dict(dataset.columns))
    freezer = NewRowFreezer(Rebound(fitted, replace(fitted, dataset=dataset), origins), dataset, tables)
    model = freezer.rewritten().changing(Observe, lambda observe: _narrowed(fitted.model, observe, set(tables)))
    problem = Problem(replace(fitted.spec, model=allow_unobserved(model, dataset)), dataset, fitted.inputs)
    unfrozen = frozenset(freezer.left_live)
    frozen = frozenset(freezer.statistics) - unfrozen
    rebound = Rebound(fitted, problem, origins, freezer.of_parameters, frozen, unfrozen)
    of_data = [each for each in freezer.values if each.ref.stage is e.Stage.DATA]
    for each in of_data:
        if isinstance(each.live, e.Reduce) and each.live.op == "unique":
            _check_unique(rebound, each.ref, each.live, each.seen)
    for prior in rebound.unseen.values():
        _require_population(rebound, prior, of_data)
    check_design(problem.model, dataset)
    return rebound


def _narrowed(model: Model, frozen: Observe, tables: set[str]) -> Observe:
    """Only what the new rows bear on is left to predict."""
    observe = model.observations[frozen.name]
    cells = set(observe.density.dims)
    needs = [has_rows(total) for total in totals(model, observe, tables) if total.levels and cells >= set(total.levels)]
    touched = {e.base(dim) for node in model.walk_through(observe.density) for dim in node.dims}
    if tables and touched.isdisjoint(tables):
        needs.append(NEVER)

    if not needs:
        return frozen
    mask, used = (reduce(e.Expr.__and__, [*needs, old or ALWAYS]) for old in (frozen.mask, frozen.used))
    return replace(frozen, mask=mask, used=used)


def _check_unique(rebound: Rebound, ref: e.Ref, unique: e.Reduce, seen: Array) -> None:
    """The new rows must agree among themselves. Where they differ from the fitted ones, that is noted."""
    model, dataset = rebound.problem.model, rebound.problem.dataset
    fitted = dataset.columns[ref.name]
    low, high = (evaluate_data(model, dataset, replace(unique, op=op)) for op in ("min", "max"))
    low, high = (Named(unique.dims, end).on(ref.dims) for end in (low, high))
    if (cell := Named(ref.dims, np.asarray(low < high)).first()) is not None:
        raise SpeccError(f"'{ref.name}' needs one value{dataset.place(cell)}, but the new rows have several.")
    if (cell := Named(ref.dims, np.asarray(seen & (low == high) & ~np.isclose(low, fitted))).first()) is not None:
        rebound.overruled[ref.name] = cell


def _require_population(rebound: Rebound, prior: Prior, statistics: list[FittedValue]) -> None:
    dataset, name = rebound.problem.dataset, prior.ref.name
    unseen = Named(prior.ref.dims, rebound.sources(prior.ref.dims) < 0)
    start = f"the fit has no '{name}'{dataset.place(unseen.first() or {})}"
    if not prior.dist.proper:
        raise SpeccError(
            f"{start}, and a Flat prior is no population to draw one from. Leave those rows out, or refit with a "
            f"prior such as 'Normal(mu, tau)' for '{name}'.",
            prior.span,
        )
    for dim in (*prior.dist.event_dims, *([prior.ordered] if prior.ordered else [])):
        if (origins := rebound.origins.get(e.base(dim))) is not None and origins.min() < 0 <= origins.max():
            raise SpeccError(
                f"{start}, and its values along '{dim}' belong together, so one cannot be added. Refit with the new "
                "rows included and their outcomes missing, then predict those cells.",
                prior.span,
            )
    behind = rebound.problem.model.names_behind(prior.dist)
    for ref, value in ((each.ref, each.value) for each in statistics if each.ref.name in behind):
        if (cell := Named(value.dims, np.isnan(rebound.problem.evaluate(value))).first()) is not None:
            raise SpeccError(
                f"{start}. Its prior needs '{ref.name}', which the new rows do not give{dataset.place(cell)}. "
                "Fill in the columns that it reads, or refit with a prior that does not read them.",
                prior.span,
            )
