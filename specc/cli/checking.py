"""Commands that hold backends to the reference: logp and verify."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import specc
from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import Result, finish, print_table, working
from specc.cli.watch import watching_a_fit


@command
def logp(
    spec: flags.SpecFile,
    *,
    at: Annotated[Path, typer.Option(metavar="POINT.json", help='{"name": number or nested list} for each parameter.')],
    backend: flags.BackendName = "reference",
    engine: flags.Engine = None,
    inputs: flags.Compiling,
    as_json: flags.Json = False,
) -> None:
    """Print the joint log density at a point, constants included."""
    del inputs["seed"]  # the flag is accepted, as everywhere, but nothing here is random
    with working() as warnings:
        value = specc.load(spec).logp(at, backend, engine=engine, **inputs)
    finish(as_json, {"logp": value}, lambda _: print(value), warnings)


@command
def verify(
    spec: flags.SpecFile,
    *,
    backend: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="May be repeated. Without it, all that are installed.")
    ] = None,
    engine: flags.Engine = None,
    posterior: Annotated[bool, typer.Option("--posterior", help="Also sample, and compare the posteriors.")] = False,
    inputs: flags.Compiling,
    as_json: flags.Json = False,
) -> None:
    """Compare each backend's density, gradient and support with the reference."""
    with working() as warnings, watching_a_fit(0, 0):
        result = specc.load(spec).verify(backend, engine=engine, posterior=posterior, **inputs)
    finish(as_json, result, partial(_print_verdicts, posterior=posterior), warnings, ok=result["ok"])


def _print_verdicts(result: Result, posterior: bool) -> None:
    headers = ["backend", "engine", "result", "points", "set aside", "density error", "gradient error"]
    rows = [
        [
            name,
            verdict["engine"] or "",
            "agrees" if verdict["ok"] else "FAILS",
            str(verdict["points"]),
            str(verdict["set_aside"]),
            *(f"{verdict[key]:.0e}" if verdict["ok"] else "" for key in ("density_error", "gradient_error")),
        ]
        for name, verdict in result["backends"].items()
    ]
    print_table(headers, rows, numeric=True)
    print("\nErrors are the largest relative ones. A point is set aside where rounding alone could decide it.")
    for note in result["notes"]:
        print(note)
    for name, verdict in result["backends"].items():
        if verdict["observations"]:
            print(f"{name}: both programs were checked, and in the readable one each observation's log likelihood.")
    for name, verdict in result["backends"].items():
        for difference in verdict["differences"]:
            print(f"\n{name}, readable program: {difference}")
        if not verdict["ok"]:
            print(f"\n{name}: {verdict['failure']}")
    for name, reason in result["skipped"].items():
        print(f"\n{name} was not checked: {reason}")
    if not result["ok"]:
        print(f"\nRepeat this run with --seed {result['seed']}.")
    elif posterior:
        print("The posteriors agree within Monte Carlo error.")
