"""The real data beside simulated data sets, made so that a statistic means the same in both."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from numpy.random import Generator

from specc.arrays import Points, batch_size, quietly
from specc.errors import SpeccError, SpeccWarning
from specc.ir import Model, Observe
from specc.ir import expr as e
from specc.plots.checks.columns import Outcomes, aliases, as_values, outcome_columns
from specc.plots.checks.data_sets import DataSets
from specc.plots.checks.history import answered_by, columns_among, not_of_the_design, obstacles
from specc.plots.checks.outcomes import choose_points, real_outcomes, trials_of, with_gaps
from specc.plots.style import listed
from specc.problem import Problem
from specc.rebind import carried_inputs, carried_outcomes
from specc.reference import DrawnOutcomes, draw_prior, require_draws, simulate_outcomes
from specc.results import Posterior, is_per_row
from specc.simulate import borrowed_feedback, simulate_histories

_BORROWED = (
    "'{0}' is not simulated, so each simulated row keeps the real one. If '{0}' is what the task answered to the real "
    "outcome, even the true model fails this check. Read it through lag(), or describe the task with 'observe {0} ~ …'."
)


@dataclass(frozen=True)
class Replicas:
    """`simulated` is None for the data alone."""

    real: DataSets
    simulated: DataSets | None
    history: str | None  # which earlier rows a simulated row follows, if that matters
    notes: list[str]
    from_prior: bool = False

    @property
    def both(self) -> list[DataSets]:
        return [self.real, self.simulated] if self.simulated else [self.real]


def data_alone(problem: Problem, roots: Sequence[e.Expr]) -> Replicas:
    read = _read_by(problem, problem.model.in_own_row(*roots))
    return Replicas(DataSets(problem, {}, read, _real(problem, read, False), {}), None, None, [])


@quietly
def replicas(
    problem: Problem, posterior: Posterior | None, roots: Sequence[e.Expr], history: str | None, rng: Generator
) -> Replicas:
    """`roots` are a statistic and its groupings. Without `history`, `obstacles` decides."""
    model, observations = problem.model, list(problem.model.observations.values())
    own = model.in_own_row(*roots)
    read, behind = _read_by(problem, own), _read_by(problem, list(model.walk_through(*roots)))
    _check_outcomes(problem, roots, read)
    learns, carriers = bool(carried_outcomes(model)), [node for node in own if model.is_carrier(node)]
    is_linked = learns or bool(_read_by(problem, list(model.walk_through(*carriers))))
    columns = {column for each in observations if each.dist.proper for column in outcome_columns(problem, each)}
    reasons = obstacles(problem, roots, columns, read) if is_linked and history is None else []
    is_paired = is_linked and (history == "real" or bool(reasons))

    points = choose_points(problem, posterior, observations if learns else behind, rng)
    anew = [name for name, latent in model.latents.items() if is_per_row(model, latent.ref.dims)]
    fresh = draw_prior(problem.reference, batch_size(points), rng, {x: points[x] for x in points if x not in anew})
    played = _play(problem, fresh, rng, history) if learns and not is_paired else None
    if learns and not is_paired and played is None:
        is_paired, reasons = True, ["the spec cannot play the whole task, as 'specc simulate' would explain"]
    fresh = points if is_paired else fresh
    drawn, held = (played, []) if played else _row_by_row(problem, read if is_paired else behind, fresh, rng)
    drawn = {name: with_gaps(problem, model.observations[name], parts) for name, parts in drawn.items()}

    notes = [_about_history(learns, is_paired, reasons)] if is_linked else []
    notes += [f"'{each.name}' keeps its real values, from which the rest is simulated." for each in held]
    if anew and posterior:
        notes.append(
            f"The latent {listed(anew)} is {'inferred from the real data' if is_paired else 'simulated anew'}."
        )
    given = [x for x in columns_among(model, _outside_outcomes(model, roots, read)) if x not in columns]
    if unknown := not_of_the_design(problem, given, observations):
        notes.append(f"Not simulated: {listed(unknown)}. Write whatever follows from the outcome as an expression.")
        for name in sorted(model.columns_behind(*carried_inputs(model)).keys() & set(unknown)):
            warnings.warn(_BORROWED.format(name), SpeccWarning, stacklevel=2)

    real = _real(problem, read, True)
    simulated = real | as_values(problem, {each.name: drawn[each.name] for each in read if each.name in drawn})
    earlier = {} if is_paired else as_values(problem, drawn, "simulated" if played else "real")
    sets = DataSets(problem, points, read, real, {}), DataSets(problem, fresh, read, simulated, earlier)
    return Replicas(*sets, ("real" if is_paired else "simulated") if is_linked else None, notes, posterior is None)


def _play(problem: Problem, points: Points, rng: Generator, history: str | None) -> DrawnOutcomes | None:
    """None if the learners cannot, and nobody insists."""
    try:
        drawn = simulate_histories(problem.reference, points, rng)
    except SpeccError:
        if history:
            raise
        return None
    for message in borrowed_feedback(problem) if history else ():
        warnings.warn(message, SpeccWarning, stacklevel=2)
    return drawn


def _row_by_row(
    problem: Problem, needed: list[Observe], points: Points, rng: Generator
) -> tuple[DrawnOutcomes, list[Observe]]:
    """Each outcome is drawn given the real others. So one that another follows from is held, and returned too."""
    held = [each for each in needed if any(each in answered_by(problem.model, other) for other in needed)]
    new = [each for each in needed if each not in held and each.dist.proper]
    return simulate_outcomes(problem.observing(new).reference, points, rng), held


def _about_history(learns: bool, is_paired: bool, reasons: list[str]) -> str:
    if not is_paired:
        return "Simulated learners play the whole task." if learns else "Earlier rows are simulated too."
    because = f", because {reasons[0]}" if reasons else ""
    return f"Each simulated row follows the real earlier rows, and is compared with those{because}."


def _read_by(problem: Problem, nodes: Sequence[e.Expr]) -> list[Observe]:
    observations, known = problem.model.observations.values(), set(nodes)
    return [
        x
        for x in observations
        if not known.isdisjoint([*aliases(problem.model, *x.outcomes), *outcome_columns(problem, x)])
    ]


def _outside_outcomes(model: Model, roots: Sequence[e.Expr], read: Sequence[Observe]) -> list[e.Expr]:
    return model.in_own_row(*roots, until=aliases(model, *(x for each in read for x in each.outcomes)))


def _check_outcomes(problem: Problem, roots: Sequence[e.Expr], read: Sequence[Observe]) -> None:
    model = problem.model
    for observe in read:
        require_draws(observe)
    known = {x for observe in model.observations.values() for x in outcome_columns(problem, observe)}
    for observe in model.observations.values():
        sources = [column.ref for column in model.columns_behind(*observe.outcomes).values()]
        if len(sources) == 1 and sources[0] not in known and sources[0] in _outside_outcomes(model, roots, read):
            raise SpeccError(
                f"'{sources[0].name}' cannot be worked out from the simulated '{observe.name}'. Write this outcome "
                f"in the statistic as it stands here, or observe '{sources[0].name}' itself.",
                observe.span,
            )
    if not read:
        raise SpeccError(
            "this statistic reads no outcome of its own row, so there is nothing to check. The outcomes are "
            f"{listed(model.observations) or 'none'}. To draw a value such as a learner's Q, use --kind course."
        )


def _real(problem: Problem, read: Sequence[Observe], as_simulated: bool) -> Outcomes:
    found = as_values(problem, {each.name: real_outcomes(problem, each, as_simulated) for each in read})
    # `hits + misses` stays the number of trials, whatever is simulated for `hits`.
    trials = aliases(problem.model, *filter(None, map(trials_of, read)))
    return {n: problem.reference.data.value(n) for n in trials if n.dims} | found
