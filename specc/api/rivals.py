"""Several models set against each other: `compare` and `crossval`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from specc.api.arguments import Constants, Tables, by_table, check_figure, fixed, sampling, warn
from specc.api.fit import Fit, load_fit
from specc.api.model import Model, spec_of
from specc.errors import SpeccError
from specc.files import PathLike
from specc.plugins import MANY_FITS, ONE_FIT

if TYPE_CHECKING:
    from pandas import DataFrame


def compare(
    fits: Sequence[Fit | PathLike] | Mapping[str, Fit | PathLike],
    *,
    unit: str | None = None,
    bayes_factor: bool = False,
    seed: int | None = None,
) -> DataFrame:
    """Leave-one-out cross-validation of fits or saved fits, by observation or by the column `unit`; best first.

    With `bayes_factor`, also their marginal likelihoods, which then decide the order. `attrs["comparable"]` lists the
    sets of fits that can be ranked against each other, if a warning says that not all can.
    """
    from specc.comparison import compare

    if isinstance(fits, Fit | str | os.PathLike):
        raise SpeccError("give the fits as a list, or as a dictionary by name.")
    names = [fit._posterior.problem.model.name if isinstance(fit, Fit) else str(fit) for fit in fits]  # or the keys
    opened: dict[str, Fit] = {}
    for name, fit in zip(names, fits.values() if isinstance(fits, Mapping) else fits, strict=True):
        label = f"{name} ({len(opened) + 1})" if name in opened else name
        opened[label] = fit if isinstance(fit, Fit) else load_fit(fit)
    table, warnings = compare({label: fit._posterior for label, fit in opened.items()}, unit, bayes_factor, seed)
    doubtful = [label for label, fit in opened.items() if fit.diagnostics]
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
