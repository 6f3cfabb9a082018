"""Simulation, prediction and comparison."""

import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import specc
from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import Result, finish, number_texts, print_table, saved, working
from specc.cli.rivals_text import print_levels
from specc.files import check_destination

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
        made = specc.load(spec).simulate(at, prior=prior, output=output, **inputs)
    _finish(as_json, {"values": made.values, "latents": made.latents}, made, _print_simulation, warnings)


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
    with working() as warnings:
        if output:
            check_destination(output, [file])
        made = specc.load_fit(file).predict(**inputs, interval=interval, output=output)
    scores = {"accuracy": made.accuracy, "log_score": made.log_score, "outcomes": made.outcomes, "unseen": made.unseen}
    _finish(as_json, scores, made, partial(_print_prediction, new_rows=bool(inputs["data"])), warnings)


@command
def compare(
    files: Annotated[list[Path], typer.Argument(metavar="FIT.nc…", help="Saved fits of the same observations.")],
    *,
    unit: Annotated[
        str | None, typer.Option(metavar="COL", help="Leave out one level of this column at a time.")
    ] = None,
    bayes_factor: Annotated[
        bool, typer.Option("--bayes-factor", help="Also estimate marginal likelihoods, and rank by them.")
    ] = False,
    by: Annotated[list[str] | None, typer.Option(metavar="COL", help="Also score each level of this column.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="With --by, save a PNG, SVG or PDF figure.")
    ] = None,
    look: flags.Look,
    seed: flags.Seed = None,
    as_json: flags.Json = False,
) -> None:
    """Compare fits by leave-one-out cross-validation, or by Bayes factors."""
    column = flags.one_column(by)
    with working() as warnings:
        table = specc.compare(files, unit=unit, bayes_factor=bayes_factor, seed=seed, by=column, output=output, **look)
    about = {str(key): value for key, value in table.attrs.items()}
    result = {"models": table.to_dict("records"), "unit": unit, **about, "warnings": warnings}
    finish(as_json, result, partial(_print_comparison, bayes_factor=bayes_factor), warnings, saved(output))


def _finish(
    as_json: bool, result: Result, made: Any, print_text: Callable[[Result], None], warnings: list[str]
) -> None:
    """`made` is a simulation or a prediction."""
    files = {table: str(file) for table, file in made.files.items()}
    notes = (f"Saved '{table}' as {file}." for table, file in files.items())
    finish(as_json, result | {"files": files, "seed": made.seed, "warnings": warnings}, print_text, warnings, notes)


def _print_simulation(result: Result) -> None:
    print(f"Simulated with seed {result['seed']} at these values:")
    for name, value in (result["values"] | result["latents"]).items():
        text = json.dumps(_rounded(value))
        print(f"  {name} = {text if len(text) < _LISTED_CHARACTERS else 'too many to list; --json has them'}")


def _print_prediction(result: Result, new_rows: bool) -> None:
    forms = {"predicted": "d", "scored": "d", "accuracy": ".3f", "log_score": ".3f"}
    rows = ([name, *number_texts(outcome, forms)] for name, outcome in result["outcomes"].items())
    print_table(["outcome", "predicted", "scored", "accuracy", "log score"], rows, numeric=True)
    print()
    if result["unseen"]:
        counts = (f"{count:,} for {dim!r}" for dim, count in result["unseen"].items())
        print(f"Rows or levels that the fit has not seen: {', '.join(counts)}.")
    if result["log_score"] is not None:
        print(f"The mean log density of an observation is {result['log_score']:.3f}; higher is better.")
        if not new_rows:
            print("These are the fitted rows, so the scores flatter the model. --data or 'specc compare' is fair.")
    if not result["files"]:
        print("Add '-o OUT.csv' to save each row's prediction.")


def _print_comparison(result: Result, bayes_factor: bool) -> None:
    by_file = {model["file"]: model for model in result["models"]}
    unit, sets = result["unit"], [[by_file[file] for file in files] for files in result["comparable"]]
    advice = " Higher is better." if len(sets) == 1 else ""
    print(f"Leaving out one {unit or 'observation'} at a time, of {result['units']:,}.{advice}")
    for label, names in result["integrated"].items():
        print(f"In {label}, a left-out {unit}'s own {', '.join(names)} comes from the population, as a new one's.")
    print()
    by_elpd = [sorted(models, key=lambda model: -model["elpd"]) for models in sets]
    forms = dict.fromkeys(["elpd", "elpd_se", "elpd_difference", "elpd_difference_se"], ".1f") | {"max_pareto_k": ".2f"}
    rows = ([model["file"], *number_texts(model, forms)] for models in by_elpd for model in models)
    print_table(["", "elpd", "se", "difference", "se", "largest Pareto k"], rows, numeric=True)
    print()
    for first, *others in by_elpd:
        for model in others:
            print(_verdict(first, model))
    if len(sets) > 1:
        apart = " against ".join(" or ".join(files) for files in result["comparable"])
        print(f"There is no ranking of {apart}. The warning says why.")
    if bayes_factor:
        print()
        _print_bayes_factors(sets)
    if "levels" in result:
        print()
        print_levels(result)


def _verdict(first: Result, model: Result) -> str:
    from specc.comparison import is_clear

    gap, error = first["elpd"] - model["elpd"], model["elpd_difference_se"]
    if first["elpd_difference"] < 0:  # the differences are from a third fit, so this pair's error is unknown
        return f"{first['file']} is ahead of {model['file']}. Compare just these two to see how clearly."
    if is_clear(gap, error):
        return f"{first['file']} predicts better than {model['file']}, by over twice the standard error."
    reason = "less than 4" if gap > 2 * error else "within twice its standard error"
    return f"{first['file']} is ahead of {model['file']}, but not clearly: the difference is {reason}."


def _print_bayes_factors(sets: list[list[Result]]) -> None:
    from specc.comparison import MOST_ERROR, factor_text

    estimate, error = "log_marginal_likelihood", "log_marginal_likelihood_se"
    forms = dict.fromkeys([estimate, error], ".3f")
    rows = ([model["file"], *number_texts(model, forms)] for models in sets for model in models)
    print_table(["", "log marginal likelihood", "se"], rows, numeric=True)
    print()
    for first, *others in sets:
        for model in others:
            log, spread = first[estimate] - model[estimate], math.hypot(model[error], first[error])
            start = f"The Bayes factor for {first['file']} over {model['file']}"
            if spread <= MOST_ERROR:
                print(f"{start} is {factor_text(log)} (error {spread:.1%}).")
            else:
                print(f"{start} cannot be told from these draws. The warning says what to do.")


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.4g}") if isinstance(value, float) else value
