"""Simulation, prediction and comparison."""

import json
import math
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import specc
from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import number_text, print_json, print_table, print_warnings, working

_LISTED_CHARACTERS = 2000


@command
def simulate(
    spec: flags.SpecFile,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.csv", help="Where the data go.")],
    prior: Annotated[bool, typer.Option("--prior", help="Draw the parameters that --at does not give.")] = False,
    at: Annotated[Path | None, typer.Option(metavar="POINT.json", help="Values for the parameters.")] = None,
    inputs: flags.Inputs,
    as_json: flags.Json = False,
) -> None:
    """Simulate one data set, from the prior or at given values."""
    with working() as warnings:
        result = specc.load(spec).simulate(at, prior=prior, output=output, **inputs)
    if as_json:
        about = {"files": _texts(result.files), "seed": result.seed, "warnings": warnings}
        print_json({"values": result.values, "latents": result.latents, **about})
    else:
        print(f"Simulated with seed {result.seed} at these values:")
        for name, value in (result.values | result.latents).items():
            text = json.dumps(_rounded(value))
            print(f"  {name} = {text if len(text) < _LISTED_CHARACTERS else 'too many to list; --json has them'}")
    print_warnings(warnings)
    _print_saved(result.files)


@command
def predict(
    file: flags.FitFile,
    *,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT.csv", help="Save the rows with their predictions.")
    ] = None,
    interval: flags.Interval = 0.95,
    inputs: flags.Inputs,
    as_json: flags.Json = False,
) -> None:
    """Predict new rows, new subjects or missing cells, and score the outcomes that are given."""
    from specc.files import check_destination

    with working() as warnings:
        if output:
            check_destination(output, [file])
        result = specc.load_fit(file).predict(**inputs, interval=interval, output=output)
    if as_json:
        scores = {"accuracy": result.accuracy, "log_score": result.log_score, "outcomes": result.outcomes}
        about = {"unseen": result.unseen, "files": _texts(result.files), "seed": result.seed, "warnings": warnings}
        print_json(scores | about)
    else:
        rows = (
            [
                name,
                str(x["predicted"]),
                str(x["scored"]),
                number_text(x["accuracy"], ".3f"),
                number_text(x["log_score"], ".3f"),
            ]
            for name, x in result.outcomes.items()
        )
        print_table(["outcome", "predicted", "scored", "accuracy", "log score"], rows, numeric=True)
        print()
        if result.unseen:
            print(f"New to the fit: {', '.join(f'{count:,} of {dim!r}' for dim, count in result.unseen.items())}.")
        if result.log_score is not None:
            print(f"The mean log density of an observation is {result.log_score:.3f}; higher is better.")
            if not inputs["data"]:
                print("These are the fitted rows, so the scores flatter the model. --data or 'specc compare' is fair.")
        if not output:
            print("Add '-o OUT.csv' to save each row's prediction.")
    print_warnings(warnings)
    _print_saved(result.files)


@command
def compare(
    files: Annotated[list[Path], typer.Argument(metavar="FIT.nc…", help="Saved fits of the same observations.")],
    unit: Annotated[
        str | None, typer.Option(metavar="COL", help="Leave out one level of this column at a time.")
    ] = None,
    bayes_factor: Annotated[
        bool, typer.Option("--bayes-factor", help="Also estimate marginal likelihoods, and rank by them.")
    ] = False,
    seed: flags.Seed = None,
    as_json: flags.Json = False,
) -> None:
    """Compare fits by leave-one-out cross-validation, or by Bayes factors."""
    with working() as warnings:
        table = specc.compare(files, unit=unit, bayes_factor=bayes_factor, seed=seed)
    models: list[Any] = table.to_dict("records")
    if as_json:
        print_json(
            {"models": models, "unit": unit, **{str(k): v for k, v in table.attrs.items()}, "warnings": warnings}
        )
    else:
        print(f"Leaving out one {unit or 'observation'} at a time, of {table.attrs['units']:,}. Higher is better.")
        for label, names in table.attrs["integrated"].items():
            print(f"In {label}, a left-out {unit}'s own {', '.join(names)} comes from the population, as a new one's.")
        print()
        _print_loo(sorted(models, key=lambda model: -model["elpd"]))
        if bayes_factor:
            print()
            _print_bayes_factors(models)
    print_warnings(warnings)


def _print_loo(models: list[dict[str, Any]]) -> None:
    keys = ("elpd", "elpd_se", "elpd_difference", "elpd_difference_se")
    rows = (
        [m["file"], *(number_text(m[key], ".1f") for key in keys), number_text(m["max_pareto_k"], ".2f")]
        for m in models
    )
    print_table(["", "elpd", "se", "difference", "se", "largest Pareto k"], rows, numeric=True)
    print()
    for model in models[1:]:
        gap, error = -model["elpd_difference"], model["elpd_difference_se"]
        if gap > max(2 * error, 4):
            print(f"{models[0]['file']} predicts better than {model['file']}, by over twice the standard error.")
        else:
            reason = "less than 4" if gap > 2 * error else "within twice its standard error"
            print(f"{models[0]['file']} is ahead of {model['file']}, but not clearly: the difference is {reason}.")


def _print_bayes_factors(models: list[dict[str, Any]]) -> None:
    estimate, error = "log_marginal_likelihood", "log_marginal_likelihood_se"
    rows = ([model["file"], number_text(model[estimate], ".3f"), number_text(model[error], ".3f")] for model in models)
    print_table(["", "log marginal likelihood", "se"], rows, numeric=True)
    print()
    for model in models[1:]:
        log, spread = -model["log_bayes_factor"], math.hypot(model[error], models[0][error])
        factor = f"{math.exp(log):.3g}" if log < 700 else f"10^{log / math.log(10):.0f}"
        print(f"The Bayes factor for {models[0]['file']} over {model['file']} is {factor} (error {spread:.1%}).")


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.4g}") if isinstance(value, float) else value


def _texts(files: dict[str, Path]) -> dict[str, str]:
    return {table: str(file) for table, file in files.items()}


def _print_saved(files: dict[str, Path]) -> None:
    for table, file in files.items():
        print(f"Saved '{table}' as {file}.", file=sys.stderr)
