"""What `--of` asks for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from math import log

import numpy as np

from specc.arrays import Array
from specc.errors import SpeccError
from specc.ir import Coding, Observe, group_effects, refs, show
from specc.ir import expr as e
from specc.means.averaged import Averaged, AveragedOutcome, AveragedValue, Measured
from specc.means.scores import AveragedScore, outcomes_in_row, score_at
from specc.problem import Problem
from specc.reference import Named, categories, category_labels
from specc.results import Quantity, find_quantities, is_per_row

_GROWTHS = {"log": 1.0, "log10": log(10)}


def find_target(problem: Problem, of: str | None) -> Averaged:
    model = problem.model
    by_outcome: dict[tuple[e.Expr, ...], list[Observe]] = {}
    for observe in model.observations.values():
        by_outcome.setdefault(observe.outcomes, []).append(observe)
    if of is None:
        if len(by_outcome) == 1:
            return _outcome(problem, list(model.observations.values()), None)
        names = [observes[0].name for observes in by_outcome.values()]
        has = f"the outcomes {', '.join(names)}" if names else "no outcome"
        raise SpeccError(f"this model has {has}. Say what to average, as in --of {[*names, 'NAME'][0]}.")
    of = of.strip()
    for observes in by_outcome.values():
        written = [_written(problem, observes[0], outcome) for outcome in observes[0].outcomes]
        if of in (observes[0].name, ", ".join(written), *written):
            return _outcome(problem, observes, of if of in written else None)
    if of in model.observations:
        return _outcome(problem, [model.observations[of]], None)
    for observes in by_outcome.values():
        match observes[0].outcomes:
            case [e.Call(op, (e.Ref(name),))] if name == of and op in _GROWTHS:
                part = Measured(of, f"the expected {of} on its own scale", of)
                return replace(_outcome(problem, observes, None), name=of, parts=[part], growth=_GROWTHS[op])
    for observe in model.observations.values():
        if of in model.columns_behind(*observe.outcomes):
            raise SpeccError(f"the model does not predict '{of}' itself. Use --of {observe.name}.", observe.span)
    (found,) = find_quantities(problem, [of], "--of")
    found = found.narrowed(problem) if len(found.cells) < problem.dataset.cells(found.dims) else found
    if found.expr.stage < e.Stage.PARAMETER and outcomes_in_row(model, found.expr):
        return _score(problem, list(by_outcome.values()), found)
    return _value(problem, found)


def way_to_mean_rating(problem: Problem, target: Averaged) -> str:
    """A sentence for whoever got the probabilities of a rating, and otherwise nothing."""
    if not (isinstance(target, AveragedOutcome) and target.parts[0].labels):
        return ""
    observe = target.observes[0]
    if observe.dist.outcome.traits.coding is not Coding.RATING:
        return ""
    rating, name = e.as_written(observe.dist, observe.outcomes[0]), target.parts[0].name
    if not rating.type.dim:
        text = f"1 * {name}" if name.isidentifier() else f"1 * ({name})"
    elif np.isfinite(problem.evaluate(e.LabelValues(rating.type.dim))).all():
        text = f"value({name})"
    else:
        text = f"index({name})"
    return f'For the mean rating, use --of "{text}".'


def _written(problem: Problem, observe: Observe, outcome: e.Expr) -> str:
    return show(e.as_written(observe.dist, outcome), problem.model.dims)


def _outcome(problem: Problem, observes: Sequence[Observe], only: str | None) -> AveragedOutcome:
    observe, data = observes[0], problem.reference.data
    *times, last = (_written(problem, observe, outcome) for outcome in observe.outcomes)
    codes = categories(data, observe)
    parts = [
        Measured(name, f"the expected {name} on its own scale", name)
        for name in (times if codes is not None else [*times, last])
    ]
    if codes is not None and observe.dist.core.family == "Bernoulli":
        parts.append(Measured(last, f"the probability that {last} is 1", f"P({last})"))
    elif codes is not None:
        labels = category_labels(data, observe, codes)
        parts.append(Measured(last, f"the probability of each value of {last}", "probability", labels))

    cells = e.without(observe.dims, (dim for dim in observe.dist.event_dims if problem.model.dim(dim).origin != "rows"))
    used = reduce(np.logical_or, (problem.reference.used(each, cells) for each in observes))
    if not used.any():
        raise SpeccError(f"every '{observe.name}' is missing or masked, so there are no rows to average.", observe.span)
    name = only or ", ".join([*times, last])
    parts = [part for part in parts if only in (None, part.name)]
    observes = observes if len(observes) > 1 else [replace(observe, mask=None)]
    return AveragedOutcome(name, parts, observe.dims, Named(cells, used), observe.span, observes, 0.0)


def _score(problem: Problem, by_outcome: Sequence[Sequence[Observe]], found: Quantity) -> AveragedScore:
    """As plain data, a function of an outcome would have its observed mean in every cell."""
    model, name = problem.model, found.name
    read = outcomes_in_row(model, found.expr)
    by_outcome = [each for each in by_outcome if not model.names_behind(*each[0].outcomes).isdisjoint(read)]
    for observes in by_outcome:
        codes = categories(problem.reference.data, observes[0])
        if codes is None or any(each.scores_missing for each in observes):  # a row with no response has no score
            continue
        scores = [score_at(model, found.expr, observes[0], int(code)) for code in codes]
        if not outcomes_in_row(model, *scores):
            outcome = _outcome(problem, observes, _written(problem, observes[0], observes[0].outcomes[-1]))
            part = Measured(name, f"the expected {name}", name)
            return AveragedScore(
                name, [part], e.union(outcome.dims, found.dims), outcome.used, outcome.span, outcome, scores
            )
    raise SpeccError(
        f"'{name}' is computed from the observed '{read[0]}', so its mean would be the data's and not the model's. "
        "The model's is known for an outcome as 'observe' has it, and for a function of one row's choice or rating "
        f"that cannot go unanswered. Use --of {by_outcome[0][0].name}, or give this to 'specc plot --kind ppc --stat'."
    )


def _value(problem: Problem, found: Quantity) -> AveragedValue:
    model, text = problem.model, found.name
    if found.is_angle:
        raise SpeccError(f"'{text}' is an angle, which has no plain mean. Use --of 'sin({text})' and its cos.")
    cells = _averaged_dims(problem, found.expr, found.dims)
    used = Named(cells, np.ones(problem.dataset.shape(cells), bool))
    readers = [each for each in model.observations.values() if set(cells) <= set(each.density.dims)]
    read = [each for each in readers if not model.names_behind(each.dist).isdisjoint(_names(found.expr))]
    if fitted := [_used_cells(problem, each, cells) for each in read or readers]:
        used = Named(cells, np.asarray(reduce(np.logical_or, fitted))) if np.any(fitted) else used
    return AveragedValue(
        found.name,
        [Measured(found.name, f"the value of {found.name} on its own scale", found.name)],
        found.dims,
        used,
        None,
        found.expr,
    )


def _names(expr: e.Expr) -> set[str]:
    return {ref.name for ref in refs(expr)}


def _used_cells(problem: Problem, observe: Observe, dims: e.Dims) -> Array:
    used = Named(observe.density.dims, problem.reference.used(observe))
    return used.collapse(np.any, e.without(used.dims, dims)).on(dims)


def _averaged_dims(problem: Problem, expr: e.Expr, dims: e.Dims) -> e.Dims:
    """Rows are averaged over, or else subjects. Options, coefficients and conditions are listed."""
    model = problem.model
    if isinstance(expr, e.Call) and expr.op == "eq" and isinstance(labels := expr.args[1], e.Position):
        dims = e.without(dims, [labels.dim])  # a factor stands for the share of each label
    dims = tuple(dim for dim in dims if e.twin(dim) not in dims)
    observed = {dim for observe in model.observations.values() for dim in observe.density.dims}
    if rows := tuple(dim for dim in dims if dim in observed or is_per_row(model, (dim,))):
        return rows
    chosen_from = {observe.dist.outcome.over for observe in model.observations.values()}
    found_in_data = {name for name, dim in model.dims.items() if dim.origin == "levels" and dim.labels is None}
    return tuple(dim for dim in dims if dim in found_in_data - chosen_from or dim in group_effects(model))
