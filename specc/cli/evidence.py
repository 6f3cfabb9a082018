"""The Bayes factor against a null."""

from math import log
from pathlib import Path
from typing import Annotated

import typer

import specc
from specc import limits
from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import Result, finish, print_table, saved, working
from specc.cli.watch import watching_a_fit
from specc.errors import SpeccError
from specc.plugins import ONE_FIT
from specc.words import printable

_STRENGTHS = {100: "extreme", 30: "very strong", 10: "strong", 3: "moderate", 1: "weak"}  # from these factors on


@command
def evidence(
    file: Annotated[Path, typer.Argument(metavar="SPEC", help="A .cog file, or a saved fit to save fitting again.")],
    *,
    null: Annotated[
        list[str], typer.Option(metavar="NAME=VALUE", help="What the null model fixes. Several are fixed together.")
    ],
    sweep: flags.Sweep = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Draw the factors as PNG, SVG or PDF.")
    ] = None,
    look: flags.Look,
    sampler: flags.OneFit,
    inputs: flags.Compiling,
    as_json: flags.Json = False,
) -> None:
    """Give the Bayes factor of a spec over the same spec with a parameter fixed."""
    fixed, swept = flags.constants(null, "--null"), flags.swept(sweep)
    chains = sampler["chains"] if sampler["chains"] <= limits.CHAINS else 0  # too many are about to be refused
    iterations = (ONE_FIT.warmup if sampler["warmup"] is None else sampler["warmup"]) + sampler["draws"]
    with working() as warnings:
        if file.suffix.lower() == ".nc":
            as_fitted = sampler == flags.sampler(ONE_FIT)() and inputs == flags.compiling(seed=inputs["seed"])
            if swept or output or not as_fitted:
                raise SpeccError(
                    "a saved fit takes only --null, --seed and --json. For the other flags, give its spec."
                )
            result = specc.load_fit(file).evidence(fixed, seed=inputs["seed"])
        else:
            with watching_a_fit(chains, iterations) as watch:
                model = specc.load(file)
                result = model.evidence(
                    fixed, sweep=swept, **sampler, **inputs, output=output, progress=watch.advance, **look
                )
    finish(as_json, result | {"warnings": warnings}, _print_evidence, warnings, saved(output))


def _print_evidence(result: Result) -> None:
    from specc.comparison import MOST_ERROR
    from specc.evidence import null_text

    null, rows = printable(null_text(result["null"])), result["results"]
    print(f"The full model against the null model with {null}, with seed {result['seed']}.\n")
    headers = [*rows[0]["constants"], "Bayes factor", "its inverse", "error", "evidence", "method"]
    print_table(headers, map(_cells, rows), numeric=True)
    print()
    shown = [row for row in rows if row["se"] <= MOST_ERROR]
    if not shown:
        print("These draws cannot tell which model the data favour. The warning says what to do.")
        return
    logs = [row["log_bayes_factor"] for row in shown]
    if len(rows) == 1:
        print(f"The data favour {_favoured(logs[0])}, which is {_strength(logs[0])} evidence.")
        print("The factor depends on the prior, however many data there are. --sweep tries others.")
    else:
        for row in dict.fromkeys([logs.index(max(logs)), logs.index(min(logs))]):
            print(f"With {null_text(shown[row]['constants'])}, the data favour {_favoured(logs[row])}.")
        print("The factor depends on the prior, however many data there are, so report the priors with it.")


def _cells(row: Result) -> list[str]:
    from specc.comparison import MOST_ERROR, factor_text

    swept, factor = [f"{value:.12g}" for value in row["constants"].values()], row["log_bayes_factor"]
    if not row["se"] <= MOST_ERROR:
        return [*swept, "", "", f"over {MOST_ERROR:.0%}", "unknown", row["method"]]
    verdict = f"{_strength(factor)} for the {'full' if factor > 0 else 'null'} model"
    return [*swept, factor_text(factor), factor_text(-factor), f"{max(row['se'], 0.001):.1%}", verdict, row["method"]]


def _favoured(log_factor: float) -> str:
    from specc.comparison import factor_text

    winner, loser = ("full", "null") if log_factor > 0 else ("null", "full")
    return f"the {winner} model over the {loser} by a factor of {factor_text(abs(log_factor))}"


def _strength(log_factor: float) -> str:
    return next(word for least, word in _STRENGTHS.items() if abs(log_factor) >= log(least))
