"""Results on stdout; progress, warnings and whatever a library prints on stderr."""

import json
import math
import re
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import typer

from specc.errors import SpeccWarning
from specc.files import is_saved_aside

# A label in a data file must not steer the terminal.
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")
_UNWRAPPED = 10_000
_GAP = "   "
_NARROWEST_NAMES = 10

Result = dict[str, Any]


@contextmanager
def working() -> Iterator[list[str]]:
    """Keeps stdout clean while a command computes. Yields the list that collects specc's own warnings."""
    collected: list[str] = []
    with warnings.catch_warnings(), redirect_stdout(sys.stderr):
        show_other = warnings.showwarning

        def collect(message: Warning | str, category: type[Warning], *place: Any, **named: Any) -> None:
            if issubclass(category, SpeccWarning):
                collected.append(str(message))
            else:
                show_other(message, category, *place, **named)

        warnings.simplefilter("always", SpeccWarning)
        warnings.showwarning = collect
        yield collected


@contextmanager
def progress_bars(names: Sequence[str], total: int | None = None) -> Iterator[Callable[..., None] | None]:
    """Yields a function of a bar's number, how much is done, and perhaps a new total or name; None in a pipe."""
    if not (names and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns, console = (*Progress.get_default_columns(), MofNCompleteColumn()), Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False) as bars:
        tasks = [bars.add_task(name, total=total) for name in names]
        yield lambda bar, done, total=None, name=None: bars.update(
            tasks[bar], completed=done, total=total, description=name
        )


def number_text(value: float | None, form: str) -> str:
    return "" if value is None or math.isnan(value) else format(value, form)


def number_texts(row: Result, forms: dict[str, str]) -> list[str]:
    return [number_text(row[key], form) for key, form in forms.items()]


def finish(
    as_json: bool,
    result: Result,
    print_text: Callable[[Result], None],
    warnings: Iterable[str] = (),
    notes: Iterable[str] = (),
    ok: bool = True,
) -> None:
    """How every command ends: its result as JSON or as text, then warnings and notes, then the exit code."""
    if as_json:
        print(json.dumps(_finite(result), allow_nan=False))
    else:
        print_text(result)
    for line in (*(f"Warning: {message}" for message in warnings), *notes):
        print(line, file=sys.stderr)
    if not ok:
        raise typer.Exit(1)


def saved(file: Path | None) -> list[str]:
    return [f"Saved {file}."] if file and not is_saved_aside() else []


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], numeric: bool = False) -> None:
    """Cells are plain text, never markup, and are never cut short. With `numeric`, all but the first align right."""
    lines = [[cell.translate(_CONTROLS) for cell in line] for line in (headers, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    total, on_terminal = sum(widths) + len(_GAP) * (len(widths) - 1), sys.stdout.isatty()
    room = shutil.get_terminal_size().columns if on_terminal else _UNWRAPPED
    if numeric and total > room and (for_names := room - total + widths[0]) >= _NARROWEST_NAMES:
        _print_overhanging(lines, for_names, room)
        return
    if total > room or not all(cell.isascii() for line in lines for cell in line):
        _print_folded(lines, numeric)
        return
    print("\n".join(_plain_lines(lines, widths, numeric)))


def _plain_lines(lines: list[list[str]], widths: list[int], numeric: bool) -> list[str]:
    forms = [f"{'>' if numeric and position else '<'}{width}" for position, width in enumerate(widths)]
    header, *body = (_GAP.join(map(format, line, forms)).rstrip() for line in lines)
    rule = "─" * (sum(widths) + len(_GAP) * (len(widths) - 1))
    has_bold = sys.stdout.isatty() and sys.platform != "win32"  # whose older console prints the codes themselves
    return [typer.style(header, bold=True) if has_bold else header, rule, *body]


def _print_overhanging(lines: list[list[str]], for_names: int, room: int) -> None:
    """A name that is too long for its column runs on over the others, and its numbers follow on the next line."""
    from rich.cells import cell_len

    widths = [for_names, *(max(map(len, column)) for column in list(zip(*lines, strict=True))[1:])]
    header, rule, *numbers = _plain_lines([lines[0], *(["", *line[1:]] for line in lines[1:])], widths, numeric=True)
    printed = [header, rule]
    for (name, *_), row in zip(lines[1:], numbers, strict=True):
        parts = _broken(name, room, cell_len)
        if (width := cell_len(parts[-1])) <= for_names:
            printed += [*parts[:-1], parts[-1] + row[width:]]
        else:
            printed += [*parts, row]
    print("\n".join(printed))


def _broken(name: str, room: int, width_of: Callable[[str], int]) -> list[str]:
    """Lines break between labels, and inside a label only if it is too long for one."""
    lines = [""]
    for label in re.split(r"(?<=[\[, ])", name):
        for piece in re.split(r"(?<=:)", label) if width_of(label) + 2 > room else [label]:
            if lines[-1] and width_of(lines[-1] + piece) > room:
                lines.append("  ")
            lines[-1] += piece
    return lines


def _print_folded(lines: list[list[str]], numeric: bool) -> None:
    """Rich folds cells and knows how wide any letter is, but takes half a second for a thousand rows."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, header in enumerate(lines[0]):
        table.add_column(Text(header), justify="right" if numeric and position else "left", overflow="fold")
    for row in lines[1:]:
        table.add_row(*map(Text, row))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    with console.capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))
