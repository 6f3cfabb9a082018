"""Commands that begin with data: new, init, pairs and data."""

import shutil
import textwrap
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import specc
from specc.cli import flags
from specc.cli.application import app, command
from specc.cli.output import Result, finish, number_text, print_table
from specc.errors import SpeccError

data_app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Published data sets.")
app.add_typer(data_app, name="data")

Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")]


@command
def new(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Without it, the gallery is listed.")] = None,
    output: Folder = Path(),
    as_json: flags.Json = False,
) -> None:
    """Copy a model of the gallery, with its variants and data, to start from."""
    show = _print_gallery if name is None else partial(_print_copied, name)
    finish(as_json, specc.new(name, output=output), show)


def _print_gallery(result: Result) -> None:
    rows = {("  " if entry["base"] else "") + name: entry["about"] for name, entry in result["gallery"].items()}
    indent = max(map(len, rows)) + 2
    width = max(shutil.get_terminal_size().columns, indent + 30)
    for name, about in rows.items():
        print(textwrap.fill(about, width, initial_indent=name.ljust(indent), subsequent_indent=" " * indent))
    print("\n'specc new NAME' copies one into this folder, with its data and with the variants indented below it.")


def _print_copied(name: str, result: Result) -> None:
    print(*result["files"], sep="\n")
    asked = next(file for file in result["files"] if Path(file).stem == name.removesuffix(".cog"))
    print(f"\nTo start: specc fit {asked}")


@command
def init(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A data file, or a pattern such as 'raw/*.csv'.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="SPEC", help="A new file to write.")] = None,
    formula: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Write a whole model, such as 'rt ~ load + (1 | subject)'.")
    ] = None,
    family: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The formula's likelihood: normal, student, lognormal, shifted_lognormal, hurdle_lognormal, "
            "bernoulli, poisson, negative_binomial or ordinal. Without it, normal, or bernoulli for two values.",
        ),
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="CONDITION", help="Keep only these rows, such as \"task == 'test'\".")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Write a starter spec for a data file: its columns, and with --formula a whole model."""
    from specc.data.starter import write_starter
    from specc.problem.starter import first_spec

    if formula is None and family is not None:
        raise SpeccError("--family goes with a --formula, such as 'rt ~ load + (1 | subject)'.")
    text_for = partial(first_spec, data, formula, family, where)
    if output is None:
        result = {"spec": text_for(Path())}
    else:
        write_starter(output, text_for)
        result = {"file": str(output)}
    finish(as_json, result, lambda _: print(result.get("spec", f"Wrote {output}.").rstrip("\n")))


@command
def pairs(
    objects: Annotated[str, typer.Argument(metavar="OBJECTS", help="A table with one row for each object.")],
    criterion: Annotated[str, typer.Option(metavar="COL", help="What is compared: a header, or a position from 1.")],
    cues: Annotated[str, typer.Option(metavar="FIRST..LAST", help="Such as 5.. or 2..4,weight.")],
    output: Folder,
    median_split: Annotated[bool, typer.Option("--median-split", help="A cue is 1 above its median, else 0.")] = False,
    train_size: Annotated[int | None, typer.Option(metavar="N", help="Split into train.csv and test.csv.")] = None,
    directions: Annotated[str, typer.Option(metavar="all|train", help="The pairs that give validities.")] = "all",
    seed: flags.Seed = None,
    as_json: flags.Json = False,
) -> None:
    """Turn objects with cues into paired comparisons, with each cue's validity."""
    from specc.data.pairs import make_pairs

    result = make_pairs(objects, criterion, cues, output, median_split, train_size, directions, seed)
    finish(as_json, result, _print_pairs, result["notes"])


def _print_pairs(result: Result) -> None:
    print("{objects:,} objects, {pairs:,} pairs; {ties:,} dropped for a tie on the criterion.\n".format(**result))
    rows = [
        [cue, number_text(value, ".3f"), str(result["direction"][cue]), str(result["rank"][cue])]
        for cue, value in result["validity"].items()
    ]
    print_table(["cue", "validity", "direction", "rank"], rows, numeric=True)
    print(f"\nWrote {', '.join(result['files'])} with --seed {result['seed']}.")


@data_app.command("get")
def get(
    name: Annotated[str, typer.Argument(metavar="NAME", help="'specc data list' shows the names.")],
    mirror: Annotated[Path | None, typer.Option(metavar="DIR", help="Copy from this folder instead.")] = None,
    output: Folder = Path("data"),
    as_json: flags.Json = False,
) -> None:
    """Download a published data set, and check that it is the original."""
    from specc.data.published import data_sets, get_data

    files = [str(path) for path in get_data(name, output, mirror)]
    entry = data_sets()[name]
    result = {"files": files, "credit": entry["credit"], "licence": entry["licence"]}
    finish(as_json, result, lambda _: print(*files, f"{entry['credit']}. Licence: {entry['licence']}.", sep="\n"))


@data_app.command("list")
def list_(as_json: flags.Json = False) -> None:
    """List the published data sets, with credit and licence."""
    from specc.data.published import data_sets

    keys = ["credit", "licence", "repository"]
    known = {name: {key: entry[key] for key in keys} for name, entry in data_sets().items()}
    rows = [[name, *entry.values()] for name, entry in known.items()]
    finish(as_json, {"data_sets": known}, lambda _: print_table(["name", *keys], rows))
