"""Several models set against each other: `compare`, `crossval` and `recover`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from specc.api.arguments import Constants, Look, Tables, by_table, check_figure, check_look, fixed, sampling, warn
from specc.api.fit import Fit, load_fit
from specc.api.model import Model, spec_of
from specc.errors import SpeccError
from specc.files import PathLike, expanded
from specc.ir import variable_of
from specc.plugins import MANY_FITS, ONE_FIT

if TYPE_CHECKING:
    from pandas import DataFrame

    from specc.frontend import Spec

    Point = Mapping[str, Any] | PathLike | Fit


def compare(
    fits: Sequence[Fit | PathLike] | Mapping[str, Fit | PathLike],
    *,
    unit: str | None = None,
    bayes_factor: bool = False,
    seed: int | None = None,
    by: str | None = None,
    output: PathLike | None = None,
    **look: Unpack[Look],
) -> DataFrame:
    """Leave-one-out cross-validation of fits or saved fits, by observation or by the column `unit`; best first.

    With `bayes_factor`, also their marginal likelihoods, which then decide the order. `attrs["comparable"]` lists the
    sets of fits that can be ranked against each other, if a warning says that not all can.

    With the column `by`, `attrs["levels"]` has each level's elpd under each fit, `attrs["best"]` its winner, and
    `output` names a figure of them.
    """
    from specc.comparison import compare

    check_look("compare", look)
    if isinstance(fits, Fit | str | os.PathLike):
        raise SpeccError("give the fits as a list, or as a dictionary by name.")
    names = [fit._posterior.problem.model.name if isinstance(fit, Fit) else str(fit) for fit in fits]  # or the keys
    opened: dict[str, Fit] = {}
    given = list(fits.values() if isinstance(fits, Mapping) else fits)
    for name, fit in zip(names, given, strict=True):
        label = f"{name} ({len(opened) + 1})" if name in opened else name
        opened[label] = fit if isinstance(fit, Fit) else load_fit(fit)
    posteriors = {label: fit._posterior for label, fit in opened.items()}
    if output is not None:
        if by is None:
            raise SpeccError("the figure shows each level's scores, so -o needs --by, as in '--by subject'.")
        saved = [expanded(fit) for fit in given if not isinstance(fit, Fit)]
        check_figure(output, [*saved, *(file for each in posteriors.values() for file in each.inputs)])
    table, warnings = compare(posteriors, unit, bayes_factor, seed, by)
    doubtful = [label for label, fit in opened.items() if fit.diagnostics]
    if output is not None:
        from specc.plots import finish_figure
        from specc.plots.rivals import levels_figure

        finish_figure(levels_figure(table.attrs, doubtful), output, **look)
    warn(f"{label}: the fit is doubtful, and so is its score. {opened[label].diagnostics[0]}" for label in doubtful)
    warn(warnings)
    return table


def crossval(
    models: Model | PathLike | Sequence[Model | PathLike],
    *,
    train_size: int,
    repeats: int = 20,
    unit: str | None = None,
    sweep: Mapping[str, Sequence[float]] | None = None,
    score_draws: int = 500,
    data: Tables = None,
    constants: Constants = None,
    fix: Constants = None,
    backend: str | None = None,
    engine: str | None = None,
    chains: int = MANY_FITS.chains,
    draws: int = MANY_FITS.draws,
    warmup: int | None = None,
    target_accept: float = ONE_FIT.target_accept,
    optimize: bool = True,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    output: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Fit models, or .cog files, to the same random sets of `train_size` rows or units, and score the other rows.

    The result's `results` has a record for each model and swept value, and `splits` one for each fit. `sweep` is like
    `{"eta": [0.1, 1, 10]}`. `output` names a figure to save.
    """
    from specc.batch import Execution, bind_candidates, cross_validate
    from specc.inference import Method

    listed = models if isinstance(models, Sequence) and not isinstance(models, str) else [models]
    specs = [fixed(spec_of(model), fix, data, constants) for model in listed]
    warn(message for spec in specs for message in spec.warnings)
    candidates = bind_candidates(specs, by_table(data, *specs), constants or {}, sweep or {})
    check_figure(output, [file for each in candidates for file in each.problem.inputs])
    method = Method(backend, engine, sampling(MANY_FITS, chains, draws, warmup, target_accept), optimize)
    how = Execution(seed, jobs, scheduler, progress)
    result = cross_validate(candidates, train_size, repeats, unit, score_draws, method, how)
    if output is not None:
        from specc.plots import save_figure, validation_figure

        save_figure(validation_figure(result), output)
    warn(result["warnings"])
    return result


def recover(
    models: Sequence[Model | PathLike] | Mapping[str, Model | PathLike],
    n: int = 200,
    *,
    at: Point | Sequence[Point] | None = None,
    size: Mapping[str, int | Sequence[int]] | None = None,
    unit: str | None = None,
    bayes_factor: bool = False,
    data: Tables = None,
    constants: Constants = None,
    fix: Constants = None,
    backend: str | None = None,
    engine: str | None = None,
    chains: int = MANY_FITS.chains,
    draws: int = MANY_FITS.draws,
    warmup: int | None = None,
    target_accept: float = ONE_FIT.target_accept,
    optimize: bool = True,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    output: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    caption: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Model recovery: each model, or .cog file, simulates `n` data sets, and all are fitted to them.

    The result's `confusion` maps the simulating model to each one's share of wins, by elpd or with `bayes_factor` by
    marginal likelihood. `at` has a point or a fit for each model, or one for all. `output` names a figure to save.
    For one model's parameters, see `Model.recover`.
    """
    from specc.batch import Execution
    from specc.batch.rivals import bind_rivals, plan_tournament, recover_models
    from specc.inference import Method

    specs = _rival_specs(models, fix or {}, data, constants)
    warn(dict.fromkeys(message for spec in specs.values() for message in spec.warnings))
    problems = bind_rivals(specs, by_table(data, *specs.values()), constants or {})
    given = [] if at is None else at if isinstance(at, Sequence) and not isinstance(at, str) else [at]
    points = [each._posterior if isinstance(each, Fit) else each for each in given]
    tournament = plan_tournament(problems, set(constants or ()), points, size or {}, unit, bayes_factor)
    check_figure(output, tournament.inputs)
    method = Method(backend, engine, sampling(MANY_FITS, chains, draws, warmup, target_accept), optimize)
    result = recover_models(tournament, n, method, Execution(seed, jobs, scheduler, progress))
    if output is not None:
        from specc.plots import finish_figure
        from specc.plots.rivals import confusion_figure

        finish_figure(confusion_figure(result), output, title=title, xlabel=xlabel, ylabel=ylabel, caption=caption)
    warn(result["warnings"])
    return result


def _rival_specs(
    models: Sequence[Model | PathLike] | Mapping[str, Model | PathLike],
    fix: Mapping[str, float],
    data: Tables,
    constants: Constants,
) -> dict[str, Spec]:
    """By the names that the user gave. Like a constant, a fixed value applies to those that have the parameter."""
    if isinstance(models, Model | str | os.PathLike) or len(models) < 2:
        raise SpeccError("model recovery needs a list of two or more models. For one, use its own recover().")
    names = [model._spec.model.name if isinstance(model, Model) else str(model) for model in models]  # or the keys
    if twice := [name for name in names if names.count(name) > 1]:
        raise SpeccError(f"two of the models are called '{twice[0]}'. Give each once, under a name of its own.")
    specs = dict(zip(names, map(spec_of, models.values() if isinstance(models, Mapping) else models), strict=True))
    owners = {text: [name for name, spec in specs.items() if variable_of(text) in spec.model.priors] for text in fix}
    for name, spec in specs.items():
        # What no spec has goes to all, so that it is refused.
        own = {text: value for text, value in fix.items() if name in owners[text] or not owners[text]}
        specs[name] = fixed(spec, own, data, constants)
    return specs
