"""The Typer application, and how a function becomes one of its commands."""

import glob
from collections.abc import Callable
from contextlib import nullcontext
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperGroup

import specc
from specc.cli.flags import Arguments
from specc.errors import SpeccError
from specc.files import expanded, refusals_last

# A new command is listed here, under the heading that `specc --help` gives it.
HEADINGS = {
    "Write a spec": ("new", "init", "check", "expand", "fmt", "lsp"),
    "Fit it": ("fit", "optimize"),
    "Read the results": ("summary", "means", "draws", "predict", "plot", "report"),
    "Weigh models": ("evidence", "compare", "crossval"),
    "Plan a study": ("simulate", "recover"),
    "Export and verify": ("compile", "explain", "logp", "verify"),
    "Data and engines": ("pairs", "data", "backends", "setup"),
}
# What these print takes long to compute, so it is printed even if their file could not take its place.
_LONG = ("fit", "optimize", "evidence", "compare", "crossval", "recover")


class _UnderHeadings(TyperGroup):
    """Typer groups commands only in Rich's panels, which are slow to load."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        room = formatter.width - 6 - width
        for heading, names in HEADINGS.items():
            rows = [(n.ljust(width), self.commands[n].get_short_help_str(room)) for n in names if n in self.commands]
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(cls=_UnderHeadings, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"specc {specc.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Write a Bayesian model once; fit it with Stan, PyMC or NumPyro."""


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Add a command, named as the function is but for a last `_`.

    A parameter of the type `Annotated[Arguments, group]` stands for the flags of the function `group`, and receives
    its result. Typer has no such groups, so it is shown a signature with each group's flags in that place.
    """
    own = signature(function).parameters
    groups = {name: get_args(p.annotation)[1] for name, p in own.items() if get_args(p.annotation)[0] == Arguments}
    members = {name: signature(groups[name]).parameters if name in groups else {name: own[name]} for name in own}
    lists_of_files = [name for name, p in own.items() if get_args(p.annotation)[0] in (list[Path], list[Path] | None)]

    def run(**flags: Any) -> None:
        for name, group in groups.items():
            flags[name] = group(**{flag: flags.pop(flag) for flag in members[name]})
        for name in lists_of_files:
            flags[name] = flags[name] and [file for path in flags[name] for file in _matches(path)]
        try:
            with refusals_last() if function.__name__ in _LONG else nullcontext():
                function(**flags)
        except SpeccError as error:
            _complete(error, flags.get("inputs", {}).get("data"))
            raise

    spelt_out = [flag.replace(kind=flag.KEYWORD_ONLY) for flags in members.values() for flag in flags.values()]
    run.__signature__ = Signature(spelt_out)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in spelt_out}
    app.command(function.__name__.removesuffix("_"), help=function.__doc__)(run)
    return function


def _matches(path: Path) -> list[Path]:
    """Windows' shells leave `*.nc` to the program. Typer would expand every argument, and `a*b` may be a product."""
    if not {"*", "?"} & set(str(path)):
        return [path]
    pattern = str(expanded(path)).replace("[", "[[]")  # brackets are part of a name
    return sorted(map(Path, glob.glob(pattern))) or [path]  # noqa: PTH207


def _complete(error: SpeccError, data: dict[str, str] | None) -> None:
    """A spec is read before its data, so an error that lists a factor's levels has not seen --data."""
    from specc.frontend import UndeclaredLevels

    if data and isinstance(error, UndeclaredLevels):
        from specc.problem import look_up_levels

        look_up_levels(error, data)
