"""The flags that commands share, alone and in groups that become the API's keyword arguments."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from specc.errors import SpeccError
from specc.plugins import MANY_FITS, ONE_FIT, Sampling

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="A .cog file.")]
FitFile = Annotated[Path, typer.Argument(metavar="FIT.nc", help="A fit saved by 'specc fit -o'.")]
Data = Annotated[list[str] | None, typer.Option("--data", metavar="TABLE=PATH", help="Read a table from this file.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Give a constant this value.")]
Seed = Annotated[int | None, typer.Option("--seed", metavar="N", help="Make the run repeatable.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
BackendName = Annotated[str, typer.Option("--backend", metavar="NAME", help="'specc backends' lists them.")]
FittingBackend = Annotated[
    str | None, typer.Option("--backend", metavar="NAME", help="Without it, native or stan, by the model's size.")
]
Engine = Annotated[str | None, typer.Option("--engine", metavar="NAME", help="What runs the backend's code.")]
NoOptimize = Annotated[bool, typer.Option("--no-optimize", help="Turn off every optional rewrite.")]
Chains = Annotated[int, typer.Option(metavar="N", help="Independent runs of the sampler in a fit.")]
Draws = Annotated[int, typer.Option(metavar="N", help="Draws kept from each chain.")]
Warmup = Annotated[
    int | None, typer.Option(metavar="N", help="Iterations that tune each chain first. Without it, until it settles.")
]
TargetAccept = Annotated[float, typer.Option(metavar="P", help="Nearer to 1 takes smaller steps.")]
Interval = Annotated[float, typer.Option(metavar="P", help="The probability that an interval holds.")]


Arguments = dict[str, Any]


def inputs(data: Data = None, set_: Set = None, seed: Seed = None) -> Arguments:
    return {"data": _assignments(data, "--data", "TABLE=PATH"), "constants": constants(set_), "seed": seed}


def compiling(no_optimize: NoOptimize = False, data: Data = None, set_: Set = None, seed: Seed = None) -> Arguments:
    return {"optimize": not no_optimize, **inputs(data, set_, seed)}


def sampler(defaults: Sampling) -> Callable[..., Arguments]:
    def group(
        backend: FittingBackend = None,
        engine: Engine = None,
        chains: Chains = defaults.chains,
        draws: Draws = defaults.draws,
        warmup: Warmup = None,
        target_accept: TargetAccept = defaults.target_accept,
    ) -> Arguments:
        options = {"chains": chains, "draws": draws, "warmup": warmup, "target_accept": target_accept}
        return {"backend": backend, "engine": engine, **options}

    return group


Inputs = Annotated[Arguments, inputs]
Compiling = Annotated[Arguments, compiling]
OneFit = Annotated[Arguments, sampler(ONE_FIT)]
ManyFits = Annotated[Arguments, sampler(MANY_FITS)]


def constants(flags: list[str] | None, flag: str = "--set") -> dict[str, float]:
    numbers = {}
    for name, text in _assignments(flags, flag, "NAME=VALUE").items():
        try:
            numbers[name] = float(text)
        except ValueError:
            raise SpeccError(f"{flag} {name}: '{text}' is not a number. Write it like 3, 0.5 or 1e-3.") from None
    return numbers


def _assignments(flags: list[str] | None, flag: str, form: str) -> dict[str, str]:
    assigned: dict[str, str] = {}
    for text in flags or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise SpeccError(f"{flag} takes {form}, not '{text}'.")
        if assigned.setdefault(name, value) != value:
            raise SpeccError(f"{flag} gives '{name}' twice, as '{assigned[name]}' and as '{value}'.")
    return assigned
