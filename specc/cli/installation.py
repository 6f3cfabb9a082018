"""Commands about what is installed: backends and setup."""

from typing import Annotated

import typer

from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import finish, print_table, working
from specc.plugins import describe_backends, set_up


@command
def backends(as_json: flags.Json = False) -> None:
    """List the installed backends and their engines, defaults first."""
    with working():
        found = describe_backends()
    rows = []
    for name, about in found.items():
        rows += [[name, engine, version or "not installed"] for engine, version in about["engines"].items()]
        if about["error"]:
            rows.append([name, "", f"broken: {about['error']}"])
    finish(as_json, {"backends": found}, lambda _: print_table(["backend", "engine", "version"], rows))


@command
def setup(
    engine: Annotated[str, typer.Argument(metavar="ENGINE", help="cmdstan")], as_json: flags.Json = False
) -> None:
    """Install an engine that pip does not bring: 'specc setup cmdstan'."""
    with working():
        message = set_up(engine)
    finish(as_json, {"engine": engine, "message": message}, lambda _: print(message))
