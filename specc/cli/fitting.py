"""Commands that make a posterior or read one: fit, summary and draws."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import specc
from specc import limits
from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import Result, finish, number_texts, print_table, saved, working
from specc.cli.watch import watching_a_fit
from specc.files import check_destination
from specc.phases import SUMMARISING
from specc.plugins import ONE_FIT
from specc.words import some_of

if TYPE_CHECKING:
    from specc.results import Listing

Expressions = Annotated[
    list[str] | None,
    typer.Option("--expr", metavar="EXPR", help="Also summarise this, such as 'gap > 0' or 'ratio = exp(gap)'."),
]
Variables = Annotated[
    list[str] | None,
    typer.Option("--var", metavar="NAME", help="Only this name, element or expression. May be repeated."),
]
AllRows = Annotated[bool, typer.Option("--all", help="Also list subjects' own values, and whole matrices.")]

_SAVED_ROWS = 60  # a longer table is not printed when it goes to a file


@command
def fit(
    spec: flags.SpecFile,
    *,
    sampler: flags.OneFit,
    init: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from a JSON file of some or all values, or a saved fit.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 after a warning about draws or data.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FIT.nc", help="Save the fit.")] = None,
    all_rows: AllRows = False,
    inputs: flags.Compiling,
    as_json: flags.Json = False,
) -> None:
    """Sample the posterior, and print its summary and diagnostics."""
    chains = sampler["chains"] if sampler["chains"] <= limits.CHAINS else 0  # too many are about to be refused
    longest_warmup = ONE_FIT.warmup if sampler["warmup"] is None else sampler["warmup"]
    with working() as warnings, watching_a_fit(chains, longest_warmup + sampler["draws"]) as watch:
        try:
            fitted = specc.load(spec).fit(**sampler, **inputs, output=output, progress=watch.advance, init=init)
            listing = fitted._listing(all_rows=all_rows)
        except KeyboardInterrupt:
            if saved(output) and watch.phase == SUMMARISING:
                print(f"Saved {output}. 'specc summary' shows its estimates and warnings.", file=sys.stderr)
            raise
    print_text, ok = partial(_print_fit, fitted, listing, None), not (strict and fitted.diagnostics)
    finish(as_json, _result(fitted, listing, warnings), print_text, warnings, [*_advice(fitted), *saved(output)], ok)


@command
def summary(
    file: flags.FitFile,
    var: Variables = None,
    expr: Expressions = None,
    all_rows: AllRows = False,
    interval: flags.Interval = 0.95,
    hdi: Annotated[bool, typer.Option("--hdi", help="Highest-density intervals, not equal-tailed ones.")] = False,
    sensitivity: Annotated[
        bool, typer.Option("--sensitivity", help="Show how much each row rests on the priors and on the data.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="TABLE", help="Save the rows as .csv, .md or .tex.")
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option("--data", metavar="TABLE=PATH", help="The fitted file, whose other columns join a CSV of rows."),
    ] = None,
    seed: flags.Seed = None,
    as_json: flags.Json = False,
) -> None:
    """Summarise a saved fit, and new quantities, without refitting."""
    if output:
        check_destination(output, [file])
    with working() as about_expressions:
        fitted = specc.load_fit(file)
        tables = flags.inputs(data)["data"]
        listing = fitted._listing(expr or (), var or (), interval, hdi, sensitivity, all_rows, output, tables)
        warnings = [*fitted.diagnostics, *about_expressions]
    result = _result(fitted, listing, warnings) | ({"file": str(output)} if output else {})
    notes = [*_advice(fitted), *saved(output), *(listing.about_columns(output) if output else ())]
    finish(as_json, result, partial(_print_fit, fitted, listing, output), warnings, notes)


@command
def draws(
    file: flags.FitFile,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv or .parquet file.")],
    var: Variables = None,
    as_json: flags.Json = False,
) -> None:
    """Write a fit's draws as a table, for R or any other program."""
    check_destination(output, [file])
    with working() as warnings:
        table = specc.load_fit(file).draws(var or (), output=output)
    result = {"file": str(output), "draws": len(table), "variables": list(table.columns[3:]), "warnings": warnings}
    note = f"Saved {output}: {len(table):,} draws of {some_of(result['variables'], 3)}."
    finish(as_json, result, lambda _: None, warnings, [note])


def _advice(fitted: "specc.Fit") -> list[str]:
    return [f"Advice: {text}" for text in fitted.advice]


def _result(fitted: "specc.Fit", listing: "Listing", warnings: list[str]) -> Result:
    about = {"divergences": fitted.divergences, "seconds": fitted.seconds, "seed": fitted.seed}
    sampler = {"backend": fitted.backend, "engine": fitted.engine, "warmup": fitted.warmup}
    result = {"parameters": listing.whole.records(), **about, **sampler, "warnings": warnings, "advice": fitted.advice}
    if listing.sensitivity:
        result |= {"sensitivity": listing.sensitivity.rows, "scaled_priors": listing.sensitivity.scaled}
    return result


def _print_fit(fitted: "specc.Fit", listing: "Listing", table_file: Path | None, _: Result) -> None:
    print(fitted, end="\n\n")
    if not table_file or len(listing.records) <= _SAVED_ROWS:
        _print_rows(listing)
        print()
        if hidden := listing.about_hidden():
            print(f"{hidden} --all lists them.")
        for name in listing.left_out:
            print(f"{name} has a value for each row, or very many. To list them: specc summary FIT.nc --var {name}")
    if listing.sensitivity:
        print(*listing.sensitivity.verdict(), sep="\n")
    is_sensitive = listing.sensitivity and listing.sensitivity.flagged
    if not (fitted.diagnostics or listing.whole.warnings or is_sensitive):
        print("No sign of trouble: the chains agree, there are enough draws, and no prior or row is at odds with them.")


def _print_rows(listing: "Listing") -> None:
    from specc.results import estimate_texts

    headers = ["", "mean", "sd", listing.interval, "ESS", "R-hat"]
    rows = [[name, *estimate_texts(row)] for name, row in listing.records.items()]
    if listing.sensitivity:
        headers[-2:] = "prior", "likelihood"
        for row in rows:
            row[-2:] = number_texts(listing.sensitivity.rows[row[0]], {"prior": ".3f", "likelihood": ".3f"})
    print_table(headers, rows, numeric=True)
