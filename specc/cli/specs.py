"""Commands that look at a spec without running it: check and compile."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import specc
from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import print_json, print_table, print_warnings, working
from specc.plugins import DEFAULT_BACKEND

_LEVELS_SHOWN = 8


@command
def check(
    spec: flags.SpecFile,
    *,
    inputs: flags.Inputs,
    as_json: flags.Json = False,
) -> None:
    """Validate a spec and its data, and show what specc made of them."""
    with working():
        found = specc.load(spec).check(data=inputs["data"], constants=inputs["constants"])
    if as_json:
        print_json(found)
    else:
        _print_check(found)
    print_warnings(found["warnings"])


def _print_check(found: dict[str, Any]) -> None:
    for name, table in found["tables"].items():
        print(f"table {name}: {table['rows']} rows kept, {table['dropped']} dropped, from {table['file']}")
    for name, cells in found["observations"].items():
        print(f"observe {name}: {cells['used']} used, {cells['missing']} missing, {cells['masked']} masked by 'where'")
    if found["dimensions"]:
        print()
        dims = ([name, str(dim["size"]), _levels(dim["levels"])] for name, dim in found["dimensions"].items())
        print_table(["dimension", "size", "levels"], dims)
    if found["names"]:
        print()
        names = ([name, _kind(about), ", ".join(about["dims"])] for name, about in found["names"].items())
        print_table(["name", "is", "dimensions"], names)
    print(f"\nThe model '{found['model']}' is valid.")


def _levels(levels: list[str] | None) -> str:
    return ", ".join(levels[:_LEVELS_SHOWN]) + (", …" if len(levels) > _LEVELS_SHOWN else "") if levels else ""


def _kind(about: dict[str, Any]) -> str:
    return f"{about['kind']} = {about['value']:g}" if "value" in about else about["kind"]


@command
def compile_(
    spec: flags.SpecFile,
    *,
    backend: flags.BackendName = DEFAULT_BACKEND,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write a folder that runs without specc.")
    ] = None,
    no_optimize: flags.NoOptimize = False,
    inputs: flags.Inputs,
    as_json: flags.Json = False,
) -> None:
    """Print the model in Stan, PyMC or NumPyro."""
    with working() as warnings:
        source = specc.load(spec).compile(backend, output=output, optimize=not no_optimize, **inputs)
    if as_json:
        print_json({"backend": backend, "source": source})
    elif output is None:
        print(source, end="")
    print_warnings(warnings)
    if output is not None:
        print(f"Wrote {output}. 'python run.py' there samples the model.", file=sys.stderr)


@command
def explain(
    spec: flags.SpecFile,
    *,
    backend: flags.BackendName = DEFAULT_BACKEND,
    code: Annotated[bool, typer.Option("--code", help="Also print the program that a fit runs.")] = False,
    no_optimize: flags.NoOptimize = False,
    inputs: flags.Inputs,
    as_json: flags.Json = False,
) -> None:
    """Say what the optimiser does to a model for its data, and why."""
    with working():
        found = specc.load(spec).explain(backend, optimize=not no_optimize, **inputs)
    if as_json:
        return print_json(found)
    for note in found["passes"]:
        print(f"line {note['line']}: {note['rewrite']} {'fired' if note['fired'] else 'declined'}: {note['reason']}")
    if not found["passes"]:
        print("No optional rewrite applies.")
    if found["hoisted"]:
        print(f"Computed once, before sampling: {', '.join(found['hoisted'])}")
    if code:
        print(f"\n{found['source']}", end="")
    return None
