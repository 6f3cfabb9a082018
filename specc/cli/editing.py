"""Commands for writing specs: fmt and lsp."""

from pathlib import Path
from typing import Annotated

import typer

from specc.cli import flags
from specc.cli.application import command
from specc.cli.output import finish
from specc.files import write_files


@command
def fmt(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help=".cog files, or folders that hold them.")],
    check: Annotated[bool, typer.Option("--check", help="Change nothing; exit with 1 if a file would change.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Tidy the spacing of specs, in place. Comments and line breaks stay."""
    from specc.syntax import Source, format_spec, read_spec

    files = [file for path in paths for file in (_specs_below(path) if path.is_dir() else [path])]
    changed = {}
    for file in files:  # all are read before any is written, so a syntax error changes nothing
        text = read_spec(file)
        formatted = format_spec(text, str(file))
        if formatted != Source(text, str(file)).text:
            changed[file] = formatted.replace("\n", "\r\n") if "\r\n" in text else formatted
    for file, formatted in changed.items():
        if not check:
            write_files({file: formatted.encode()})
        if not as_json:
            print(f"{'would format' if check else 'formatted'} {file}")
    rest = "" if changed else f"Nothing to change in {len(files)} {'spec' if len(files) == 1 else 'specs'}.\n"
    finish(as_json, {"changed": list(map(str, changed))}, lambda _: print(rest, end=""), ok=not (check and changed))


def _specs_below(folder: Path) -> list[Path]:
    """macOS keeps a file's attributes in `._NAME` on other systems' disks, and in archives."""
    return sorted(file for file in folder.rglob("*.cog") if file.is_file() and not file.name.startswith("._"))


@command
def lsp(
    stdio: Annotated[bool, typer.Option("--stdio", help="Changes nothing. Many editors pass it.")] = False,
) -> None:
    """Run the language server for an editor, on standard input and output."""
    from specc.editor.server import serve

    if not serve():
        raise typer.Exit(1)
