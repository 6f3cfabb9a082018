"""The command for marginal means."""

from collections.abc import Sequence
from itertools import groupby
from math import nan
from pathlib import Path
from textwrap import fill
from typing import Annotated

import typer

import specc
from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import Result, finish, print_table, saved, working
from specc.files import check_destination

_WIDTH = 100


@command
def means(
    file: flags.FitFile,
    *,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COL[=V,V…]", help="Set this column to each of its values, or of these. May be repeated."),
    ] = None,
    of: Annotated[str | None, typer.Option(metavar="NAME", help="The outcome to average, or any other value.")] = None,
    pairs: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Add the differences between this column's levels. A:B gives an interaction."),
    ] = None,
    typical: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="Put this grouping's effects at their population's mean.")
    ] = None,
    new: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="Average over this grouping's population.")
    ] = None,
    interval: flags.Interval = 0.95,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A figure (.png, .svg, .pdf) or table (.csv, .md, .tex)."),
    ] = None,
    look: flags.Look,
    seed: flags.Seed = None,
    as_json: flags.Json = False,
) -> None:
    """Cell means, their differences and curves, on the outcome's scale."""
    if output:
        check_destination(output, [file])
    asked: flags.Arguments = {"of": of, "pairs": pairs or (), "typical": typical or (), "new": new or ()}
    with working() as warnings:
        result = specc.load_fit(file).means(by or (), **asked, interval=interval, seed=seed, output=output, **look)
    finish(as_json, result | {"warnings": warnings}, _print_means, warnings, saved(output))


def _print_means(result: Result) -> None:
    print(fill(result["description"], _WIDTH, break_on_hyphens=False))
    interval = f"{100 * result['interval']:g}% interval"
    records = [*result["means"], *result["pairs"]]
    shown = [record for record in records if _is_shown(record, result["curves"])]
    for _, rows in groupby(shown, lambda record: (record["of"], record.get("column"))):
        print()
        _print_records(list(rows), interval)
    if len(shown) < len(records):
        print(f"\nThese are some points of the curve. --json and -o have all {len(records):,} rows.")


def _is_shown(record: Result, curves: dict[str, list[float]]) -> bool:
    """Of a curve, seven points or so."""
    for name, points in curves.items():
        kept = [*points[:: max(1, len(points) // 6)], points[-1]]
        values = [record["later"], record["earlier"]] if record.get("column") == name else [record["at"][name]]
        if not all(value in kept for value in values):
            return False
    return True


def _print_records(records: Sequence[Result], interval: str) -> None:
    """All are means of one thing, or all are pairs of one column."""
    from specc.results import estimate_texts, probability_text

    first, are_pairs = records[0], "column" in records[0]
    places = [[*first["at"], *([first["column"]] if are_pairs else [])]]
    mean = "probability" if first["of"] in first["at"] else first["of"]
    numbers = [["difference", "sd", interval, "P(> 0)"] if are_pairs else [mean, "sd", interval]]
    for record in records:
        places.append([_label(label) for label in record["at"].values()])
        numbers.append(estimate_texts(record | {"ess_bulk": nan, "r_hat": nan})[:3])
        if are_pairs:
            places[-1].append(f"{_label(record['later'])} - {_label(record['earlier'])}")
            numbers[-1].append("" if record["p_positive"] is None else probability_text(record["p_positive"]))
    widths = [max(map(len, column)) for column in zip(*places, strict=True)]
    headers, *rows = ([*map(str.ljust, place, widths), *own] for place, own in zip(places, numbers, strict=True))
    print_table(headers, rows, numeric=True)


def _label(label: str | float) -> str:
    return f"{label:.5g}" if isinstance(label, float) else str(label)
