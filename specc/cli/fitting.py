"""Commands that make a posterior or read one: fit and summary."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import specc
from specc import limits
from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import Result, finish, print_table, saved, working
from specc.cli.watch import watching_a_fit
from specc.phases import SUMMARISING
from specc.plugins import ONE_FIT

if TYPE_CHECKING:
    from specc.results import Summary

Expressions = Annotated[
    list[str] | None, typer.Option("--expr", metavar="EXPR", help="Also summarise this, such as 'difference > 0'.")
]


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
    inputs: flags.Compiling,
    as_json: flags.Json = False,
) -> None:
    """Sample the posterior, and print its summary and diagnostics."""
    chains = sampler["chains"] if sampler["chains"] <= limits.CHAINS else 0  # too many are about to be refused
    longest_warmup = ONE_FIT.warmup if sampler["warmup"] is None else sampler["warmup"]
    with working() as warnings, watching_a_fit(chains, longest_warmup + sampler["draws"]) as watch:
        try:
            fitted = specc.load(spec).fit(**sampler, **inputs, output=output, progress=watch.advance, init=init)
            table = fitted._summary()
        except KeyboardInterrupt:
            if output and watch.phase == SUMMARISING:
                print(f"Saved {output}. 'specc summary' shows its estimates and warnings.", file=sys.stderr)
            raise
    print_text, ok = partial(_print_fit, fitted, table, "95% interval"), not (strict and fitted.diagnostics)
    finish(as_json, _result(fitted, table, warnings), print_text, warnings, [*_advice(fitted), *saved(output)], ok)


@command
def summary(
    file: flags.FitFile,
    expr: Expressions = None,
    interval: flags.Interval = 0.95,
    hdi: Annotated[bool, typer.Option("--hdi", help="Highest-density intervals, not equal-tailed ones.")] = False,
    seed: flags.Seed = None,
    as_json: flags.Json = False,
) -> None:
    """Summarise a saved fit, and new quantities, without refitting."""
    with working() as about_expressions:
        fitted = specc.load_fit(file)
        table = fitted._summary(expr or (), interval, hdi)
        warnings = [*fitted.diagnostics, *about_expressions]
    print_text = partial(_print_fit, fitted, table, f"{100 * interval:g}% {'HDI' if hdi else 'interval'}")
    finish(as_json, _result(fitted, table, warnings), print_text, warnings, _advice(fitted))


def _advice(fitted: "specc.Fit") -> list[str]:
    return [f"Advice: {text}" for text in fitted.advice]


def _result(fitted: "specc.Fit", table: "Summary", warnings: list[str]) -> Result:
    about = {"divergences": fitted.divergences, "seconds": fitted.seconds, "seed": fitted.seed}
    sampler = {"backend": fitted.backend, "engine": fitted.engine, "warmup": fitted.warmup}
    return {"parameters": table.records(), **about, **sampler, "warnings": warnings, "advice": fitted.advice}


def _print_fit(fitted: "specc.Fit", table: "Summary", interval: str, result: Result) -> None:
    from specc.results import estimate_texts

    print(fitted, end="\n\n")
    rows = ([name, *estimate_texts(row)] for name, row in result["parameters"].items())
    print_table(["", "mean", "sd", interval, "ESS", "R-hat"], rows, numeric=True)
    print()
    for name in table.left_out:
        print(f'{name} has a value for each row, or very many. To list them: specc summary FIT.nc --expr "{name}"')
    if not (fitted.diagnostics or table.warnings):
        print("No sign of trouble: the chains agree, there are enough draws, and no prior or row is at odds with them.")
