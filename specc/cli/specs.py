"""Commands that look at a spec without running it: check, expand, compile and explain."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import specc
from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import Result, finish, print_table, working
from specc.plugins import DEFAULT_BACKEND
from specc.words import first_of


@command
def check(spec: flags.SpecFile, inputs: flags.Inputs, as_json: flags.Json = False) -> None:
    """Validate a spec and its data, and show what specc made of them."""
    with working():
        found = specc.load(spec).check(data=inputs["data"], constants=inputs["constants"], fix=inputs["fix"])
    finish(as_json, found, _print_check, found["warnings"])


def _print_check(found: Result) -> None:
    for name, table in found["tables"].items():
        print(f"table {name}: {table['rows']} rows kept, {table['dropped']} dropped, from {table['file']}")
        kinds = [_set_aside(**each) for each in table["set_aside"]]
        if kinds or table["format"] != "text":
            print(f"  format: {table['format']}" + (f"; set aside: {', '.join(kinds)}" if kinds else ""))
    for name, cells in found["observations"].items():
        unanswered = f" ({cells['no_response']} without a response)" if "no_response" in cells else ""
        unused = f"{cells['missing']} missing, {cells['masked']} masked by 'where'"
        print(f"observe {name}: {cells['used']} used{unanswered}, {unused}")
    if found["dimensions"]:
        print()
        dims = ([name, str(d["size"]), first_of(d["levels"] or [], 8)] for name, d in found["dimensions"].items())
        print_table(["dimension", "size", "levels"], dims)
    if found["names"]:
        print()
        names = ([name, _kind(about), ", ".join(about["dims"])] for name, about in found["names"].items())
        print_table(["name", "is", "dimensions"], names)
    print(f"\nThe model '{found['model']}' is valid.")


def _set_aside(kind: str, rows: int, first: str) -> str:
    return f"1 row ({kind}, at {first})" if rows == 1 else f"{rows} rows ({kind}, first at {first})"


def _kind(about: Result) -> str:
    return f"{about['kind']} = {about['value']:g}" if "value" in about else about["kind"]


@command
def expand(spec: flags.SpecFile, as_json: flags.Json = False) -> None:
    """Print the same model as one spec, with its regressions, 'use' and 'extends' written out."""
    with working() as warnings:
        text = specc.load(spec).expand()
    finish(as_json, {"source": text}, lambda _: print(text, end=""), warnings)


@command
def compile_(
    spec: flags.SpecFile,
    *,
    backend: flags.BackendName = DEFAULT_BACKEND,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write a folder that runs without specc.")
    ] = None,
    tuned: Annotated[
        bool, typer.Option("--tuned", help="Give the program that a fit runs: faster, but not for LOO or prediction.")
    ] = False,
    inputs: flags.Compiling,
    as_json: flags.Json = False,
) -> None:
    """Print the model in Stan, PyMC or NumPyro."""
    with working() as warnings:
        source = specc.load(spec).compile(backend, output=output, tuned=tuned, **inputs)
    text, notes = ("", [f"Wrote {output}. 'python run.py' there samples the model."]) if output else (source, [])
    finish(as_json, {"backend": backend, "source": source}, lambda _: print(text, end=""), warnings, notes)


@command
def explain(
    spec: flags.SpecFile,
    *,
    backend: flags.FittingBackend = None,
    code: Annotated[bool, typer.Option("--code", help="Also print the program that a fit runs.")] = False,
    inputs: flags.Compiling,
    as_json: flags.Json = False,
) -> None:
    """Say what the optimiser does to a model for its data, and why."""
    with working() as warnings:
        found = specc.load(spec).explain(backend, **inputs)
    finish(as_json, found, partial(_print_explanation, code=code), warnings)


def _print_explanation(found: Result, code: bool) -> None:
    lines = []
    for note in found["passes"]:
        place = f"{note['file']}:{note['line']}" if "file" in note else f"line {note['line']}"
        lines.append(f"{place}: {note['rewrite']} {'fired' if note['fired'] else 'declined'}: {note['reason']}")
    # A regression is several statements on one line, which may each get the same note.
    print(*dict.fromkeys(lines or ["No optional rewrite applies."]), sep="\n")
    if found["hoisted"]:
        print(f"Computed once, before sampling: {', '.join(found['hoisted'])}")
    print(f"A fit runs on {found['backend']} ({found['engine']}).")
    if code:
        print(f"\n{found['source']}", end="")
