"""A few sentences that say what was averaged, over what, and on which scale."""

from collections.abc import Iterator, Sequence

from specc.ir import expr as e
from specc.ir import group_effects
from specc.means.scenario import Scenario
from specc.means.scores import outcomes_in_row
from specc.reference import Named
from specc.words import printable, rows_of_table


def describe(scenario: Scenario, weights: Named, draws: int, all_draws: int) -> str:
    sentences = [_average(scenario, weights), *_effects(scenario), *_history(scenario), *_as_observed(scenario)]
    if any(isinstance(root, e.Dist) and root.family == "Censored" for root in scenario.target.roots):
        sentences.append("A value beyond a censoring bound counts as the bound.")
    if any(isinstance(root, e.Dist) and root.family == "Deadline" for root in scenario.target.roots):
        sentences.append(
            "Each row's mean time is that of the responses that come. A trial without one counts for the silent "
            "response if there is one, and otherwise for none."
        )
    if draws < all_draws:
        sentences.append(f"To save time, this rests on {draws:,} of the {all_draws:,} draws, evenly spaced.")
    return printable(" ".join(sentences))


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _average(scenario: Scenario, weights: Named) -> str:
    target, model = scenario.target, scenario.model
    phrases = [in_words([part.quantity for part in target.parts])]
    count = int((weights.array > 0).sum())
    if len(weights.dims) == 1 and weights.dims[0] not in scenario.groupings:
        (dim,) = weights.dims
        members = rows_of_table(dim) if dim in model.tables else f"levels of {dim}"
        phrases.append(f"averaged over the {count:,} fitted {members}")
    elif len(weights.dims) > 1:
        phrases.append(f"averaged over the {count:,} fitted cells of {' × '.join(weights.dims)}")
    if set_names := [axis.name for axis in scenario.axes if axis.ref]:
        phrases.append(f"with {in_words(set_names)} set in {'all of them' if weights.dims else 'every row'}")
    sentence = ", ".join(phrases)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _effects(scenario: Scenario) -> Iterator[str]:
    effects, model = scenario.effects, scenario.model
    read = {dim for name, prior in model.priors.items() if name in scenario.behind for dim in prior.ref.dims}
    kept = [
        prior for name, prior in model.priors.items() if name in scenario.behind and effects.fates.get(name) != "new"
    ]
    with_own = {dim for prior in kept for dim in prior.ref.dims} - scenario.groupings.keys()
    own = [dim for dim in group_effects(scenario.problem.model) if dim in with_own]
    if own:
        yield f"Each {in_words(own)} keeps its own effects."
    for treatment, fate in (("typical", "at their population's mean"), ("new", "averaged over their population")):
        if dims := [dim for dim, asked in scenario.groupings.items() if asked == treatment and dim in read]:
            yield f"The effects of {in_words(dims)} are {fate}."
    for name, fate in effects.fates.items():
        if fate == "moved":
            yield f"Each {name} moves with its population, and keeps its place in it."
        elif fate == "new" and scenario.groupings.keys().isdisjoint(effects.changed[name].ref.dims):
            yield f"Each {name} is averaged over its prior."
    for column in scenario.following:
        if column.unfitted:
            yield (
                f"Levels of {column.ref.name} that were never fitted ({column.unfitted:,}) are averaged over their "
                "population."
            )


def _as_observed(scenario: Scenario) -> Iterator[str]:
    """For a value that has parameters and reads an outcome too, such as a prediction error."""
    read = [name for name in outcomes_in_row(scenario.model, *scenario.target.roots) if name not in scenario.changed]
    if read and not scenario.target.outcomes:
        yield f"Each row keeps its observed {in_words(read)}."


def carriers(scenario: Scenario) -> list[e.Expr]:
    """The lags, running totals and states through which a row reads earlier ones."""
    model = scenario.model
    return [
        node
        for node in model.walk_through(*scenario.target.roots)
        if model.is_carrier(node) or (isinstance(node, e.Along) and node.op == "cumsum" and node.dim in model.tables)
    ]


def _history(scenario: Scenario) -> Iterator[str]:
    if not (carried := carriers(scenario)):
        return
    if scenario.model.names_behind(*carried).isdisjoint(scenario.changed):
        yield "Each row keeps its real history."
    else:
        yield "Earlier rows are changed alike, and what they hand on is computed again."
