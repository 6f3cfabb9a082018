"""Which earlier rows a simulated row follows: its own data set's, or the real ones.

    choice == lag(choice, trial, 1, group=subject)

A choice that was simulated from the real history must be compared with the real choice before it, and one that a
learner made on its own with that learner's. Mixing the two hides all stickiness, even from the true model.

The first way is always a fair check. The second asks more of a model, but is fair only if nothing that answered the
real participant, such as a reward, is handed to the simulated one. So it is taken only where that is certain.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from specc.ir import Model, Observe
from specc.ir import expr as e
from specc.plots.checks.sequences import sequence_columns
from specc.problem import Problem
from specc.rebind import carried_inputs, carried_outcomes
from specc.reference import group_order
from specc.simulate import borrowed_feedback

HISTORIES = ("real", "simulated")
_REGULAR = 0.9  # the share of rows at which a column such as `block` or `trial_number` moves on by its usual step


def columns_among(model: Model, nodes: Sequence[e.Expr]) -> list[e.Ref]:
    return [node for node in nodes if isinstance(node, e.Ref) and node.name in model.columns]


def answered_by(model: Model, observe: Observe) -> list[Observe]:
    """The other observations that it follows from within a row, directly or not, as a reward does from a choice."""
    found = [observe]
    for each in found:
        read = {column.name for column in columns_among(model, model.in_own_row(each.dist))}
        read -= model.columns_behind(*each.outcomes).keys()
        found += [x for x in model.observations.values() if x not in found and read & model.names_behind(*x.outcomes)]
    return found[1:]


def not_of_the_design(problem: Problem, columns: Sequence[e.Ref], readers: Sequence[Observe]) -> list[str]:
    """Those that may have answered the participant. What one of `readers` knows beforehand has not."""
    model = problem.model
    known = model.in_own_row(*(each.dist for each in readers), *(latent.dist for latent in model.latents.values()))
    return [each.name for each in columns if each not in known and not _is_layout(problem, each)]


def _is_layout(problem: Problem, column: e.Ref) -> bool:
    """A payoff for each option, a property of items, or what numbers the subjects, blocks or trials."""
    model, table = problem.model, column.dims[0]
    within = sequence_columns(model, table)
    if len(column.dims) > 1 or column in within or not any(table in x.dims for x in model.observations.values()):
        return True
    order, depth = group_order([problem.evaluate(each) for each in within], problem.dataset.size(table))
    steps = np.diff(problem.evaluate(column)[order])[depth[1:] > 0]
    return bool(np.unique(steps, return_counts=True)[1].max(initial=0) >= _REGULAR * len(steps))


def obstacles(problem: Problem, roots: Sequence[e.Expr], simulated: set[e.Ref], read: Sequence[Observe]) -> list[str]:
    """Why the rows should follow the real history, if they should. `simulated` are the columns that can be."""
    return list(dict.fromkeys(_obstacles(problem, roots, simulated, read)))


def _obstacles(
    problem: Problem, roots: Sequence[e.Expr], simulated: set[e.Ref], read: Sequence[Observe]
) -> Iterator[str]:
    model, observations = problem.model, list(problem.model.observations.values())
    fed_back = [each for each in observations if model.names_behind(*each.outcomes) & carried_outcomes(model)]
    own = model.in_own_row(*roots, until=[outcome for each in read for outcome in each.outcomes])
    handed_on = [*(node for node in own if model.is_carrier(node)), *(carried_inputs(model) if fed_back else ())]
    earlier = [column.ref for column in model.columns_behind(*handed_on).values()]
    # The second stage's choice knows the transition, but that answered the first choice. So only the first has a say.
    for columns, readers in ((earlier, (fed_back or read)[:1]), (columns_among(model, own), observations)):
        given = [column for column in columns if column not in simulated]
        lost = [column.name for column in given if column in earlier and column.name in model.outcome_columns]
        for name in (*lost, *not_of_the_design(problem, given, readers)):
            yield f"'{name}' is not simulated"
    for observe in (*read, *fed_back) if fed_back else ():
        for other in answered_by(model, observe):
            if observe not in fed_back or observations.index(other) > observations.index(observe):
                yield f"'{observe.name}' is simulated from the real '{other.name}'"
    if fed_back and borrowed_feedback(problem):
        yield "the task's feedback is not simulated"
