"""Where a mean is not what its reader would take it for."""

from collections.abc import Iterator, Sequence

import numpy as np

from specc.arrays import Array, row_kinds
from specc.ir import expr as e
from specc.ir import group_effects, quoted_expr
from specc.means.averaging import TOLERABLE_NOISE
from specc.means.description import carriers, in_words
from specc.means.grid import GridAxis, fitted_values
from specc.means.scenario import Scenario
from specc.words import printable, some_of

_ONE_DRAWS_SHARE = 0.5  # of the variance of all draws


def caveats(scenario: Scenario) -> Iterator[str]:
    checks = (
        _without_effect,
        _extrapolated,
        _never_together,
        _replayed,
        _chains_set,
        _mediated,
        _in_covariance,
        _without_population,
    )
    return (printable(text) for check in checks for text in check(scenario))


def _without_effect(scenario: Scenario) -> Iterator[str]:
    model, name = scenario.problem.model, scenario.target.name
    following = {part for column in scenario.following for part in column.parts}
    for axis in scenario.axes:
        if axis.ref is None or axis.ref.name in scenario.behind or axis.ref in following:
            continue
        statistics = [x for x in scenario.frozen.values() if x != axis.ref and axis.ref.name in model.names_behind(x)]
        if statistics:
            yield (
                f"'{name}' reads '{axis.name}' only through {quoted_expr(model, statistics[0])}, which keeps its "
                f"fitted value, so the means are the same for every {axis.name}. Give that a name in the spec, and "
                "use the name in --by."
            )
        else:
            yield (
                f"'{name}' does not depend on '{axis.name}' in this model, so the means are the same for every "
                f"{axis.name}. That is no evidence against an effect."
            )


def _extrapolated(scenario: Scenario) -> Iterator[str]:
    for axis in scenario.axes:
        if axis.ref is None:
            continue
        fitted = fitted_values(scenario.problem, scenario.target, axis.ref)
        low, high = np.nanmin(fitted), np.nanmax(fitted)
        is_factor = axis.kind == "levels"
        beyond = ~np.isin(axis.values, fitted) if is_factor else (axis.values < low) | (axis.values > high)
        if beyond.any():
            labels = some_of([label for label, out in zip(axis.labels, beyond, strict=True) if out], 5)
            cause = "no fitted row has that" if is_factor else f"the fitted rows run from {low:g} to {high:g}"
            yield f"the means at {axis.name} = {labels} are extrapolated: {cause}."


def _never_together(scenario: Scenario) -> Iterator[str]:
    """An empty cell of the design. Every subject is meant to be set to every condition, so groupings do not count."""
    axes = [axis for axis in scenario.axes if axis.ref and axis.kind == "levels" and not axis.is_sample]
    if len(axes) < 2 or len({axis.ref.dims for axis in axes if axis.ref}) > 1:
        return
    if empty := _empty_cells(scenario, axes):
        yield (
            f"no fitted row has {empty:,} of these combinations of {in_words([axis.name for axis in axes])}, so their "
            "means are extrapolated."
        )


def _empty_cells(scenario: Scenario, axes: Sequence[GridAxis]) -> int:
    columns = [fitted_values(scenario.problem, scenario.target, axis.ref) for axis in axes if axis.ref]
    asked = np.all([np.isin(column, axis.values) for column, axis in zip(columns, axes, strict=True)], axis=0)
    filled = len(np.unique(row_kinds(columns, len(asked))[asked]))
    return int(np.prod([np.isin(a.values, column).sum() for column, a in zip(columns, axes, strict=True)])) - filled


def _replayed(scenario: Scenario) -> Iterator[str]:
    model = scenario.model
    for carrier in carriers(scenario):
        behind = model.names_behind(carrier)
        if (outcomes := sorted(behind & model.outcome_columns.keys() - scenario.changed)) and behind & scenario.changed:
            yield (
                f"the history is replayed with the real {in_words(outcomes)}, which would have differed too. So these "
                "means say what would come next after the real outcomes, not how a whole session would go. For that, "
                "use 'specc simulate'."
            )
            return


def _chains_set(scenario: Scenario) -> Iterator[str]:
    """`--by subject` reads like each subject's own states, but sets the subject of every chain."""
    model = scenario.problem.model
    for name in scenario.effects.fates:
        chain = model.priors[name].chain
        if not (chain and chain.group):
            continue
        columns = model.columns_behind(chain.group).values()
        grouped_by = {*(each.ref for each in columns), *(part for each in columns for part in model.plain_parts(each))}
        for axis in (axis for axis in scenario.axes if axis.ref in grouped_by):
            yield (
                f"the states that were fitted for each {axis.name} play no part in these means. With '{axis.name}' "
                f"set, '{name}' is averaged over the chain's prior, so the means differ only by what else reads "
                f"'{axis.name}'. For the fitted states, give 'specc summary --expr' a mean over {chain.rows} with "
                f"group={axis.name}."
            )


def _mediated(scenario: Scenario) -> Iterator[str]:
    model = scenario.model
    set_names = {axis.ref.name for axis in scenario.axes if axis.ref}
    own = model.names_behind(*scenario.target.outcomes)
    for observe in model.observations.values():
        between = sorted(model.columns_behind(*observe.outcomes).keys() & scenario.behind - own - set_names)
        if between and (causes := sorted(model.priors_behind(observe.dist) & set_names)):
            yield (
                f"'{between[0]}' depends on '{causes[0]}' too, but keeps its observed values. So the means leave out "
                f"what '{causes[0]}' does to '{scenario.target.name}' by way of '{between[0]}'."
            )


def _in_covariance(scenario: Scenario) -> Iterator[str]:
    """A Gaussian process that is summed out has its curve in the covariance, and the same mean everywhere."""
    for dist in scenario.target.roots:
        if isinstance(dist, e.Dist) and dist.traits.uses_twin and dist.over in scenario.model.tables:
            read = scenario.model.names_behind(*dist.args[1:])
            for axis in (axis for axis in scenario.axes if axis.ref and axis.ref.name in read):
                yield (
                    f"the covariance of the rows reads '{axis.name}', as a Gaussian process does. The means leave that "
                    f"part out. For its curve, write the model with smooth({axis.name})."
                )


def _without_population(scenario: Scenario) -> Iterator[str]:
    model = scenario.problem.model
    hierarchical = {name for names in group_effects(model).values() for name in names}
    for name, fate in scenario.effects.fates.items():
        dist = model.priors[name].dist
        is_standard = name in hierarchical and dist.traits.symmetric  # non-centred by hand
        if fate != "moved" and not (dist.discrete or is_standard or model.names_behind(dist) & model.parameters.keys()):
            yield (
                f"the prior of '{name}' has no parameters, so its population is the one that the spec states, and "
                "not one learnt from the data. Keep the fitted members, or refit with a hierarchical prior."
            )


def noisy_nodes(noise: float) -> Iterator[str]:
    if noise > TOLERABLE_NOISE:
        yield (
            f"the average over the population is rough, and widens intervals by up to {np.hypot(1, noise) - 1:.0%}. "
            "If its tails are heavy, that average may not exist: use --typical, or --of with a value on the link scale."
        )


def ruled_by_extremes(averages: Sequence[Array]) -> Iterator[str]:
    for draws in averages:
        squares = (draws - draws.mean(0)) ** 2
        varies = np.ptp(draws, axis=0) > 1e-9 * np.abs(draws).max(0)
        if len(draws) >= 100 and (varies & (squares.max(0) > _ONE_DRAWS_SHARE * squares.sum(0))).any():
            yield "a few extreme draws decide a mean and its SD, so those are unsteady. Report the interval."
            return
