"""Problems with a user's input, as data that the command line and an editor can both show."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from pathlib import PurePath
from typing import Any


@dataclass(frozen=True)
class Span:
    """A place in a file. Lines and columns count from 1; 0 means unknown. `text` is the whole line."""

    file: str
    line: int = 0
    column: int = 0
    width: int = 1
    text: str = ""
    _: KW_ONLY  # a `SpeccError` hands out its span, of which only the fields above are public
    # Shorthand stands for several statements, which a span must tell apart: its own line, and this one's number.
    written_out: tuple[int, int] | None = None
    whole_line: int = 0  # in a spec of several files: its line in the one text that they make

    @property
    def order(self) -> tuple[int, int]:
        """For sorting statements as they stand in the spec."""
        return self.written_out or (self.whole_line or self.line, 0)

    @property
    def line_name(self) -> str:
        """`line 3`, or in a spec of several files `line 3 of base.cog`."""
        return f"line {self.line} of {PurePath(self.file).name}" if self.whole_line else f"line {self.line}"

    @property
    def line_in_spec(self) -> str:
        """For a reader who has not been told of any file."""
        return self.line_name if self.whole_line else f"{self.line_name} of the spec"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def annotate(self, message: str) -> str:
        """`FILE:LINE: message`, then the source line with a caret under the place."""
        head = f"{self}: {message}"
        if not (self.text and self.column):
            return head
        start = max(0, self.column - 100)
        shown = self.text[start : start + 160].replace("\t", " ")
        indent = self.column - 1 - start
        return f"{head}\n    {shown}\n    {' ' * indent}{'^' * max(1, min(self.width, len(shown) - indent))}"


class SpeccError(Exception):
    """Bad input: a spec, a data file, a saved fit or an option. The command line exits with 2."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message, span)
        self.message = message
        self.span = span

    def __str__(self) -> str:
        return self.span.annotate(self.message) if self.span else self.message


class CheckFailed(SpeccError):
    """The input was fine, but a result cannot be trusted. The command line exits with 1."""


class SpeccWarning(UserWarning):
    """A result was computed, but something about the spec or the sampling deserves a look."""


class EngineMissing(SpeccError):
    """An engine cannot be used, because its library is not installed or does not load."""


class BeyondEngine(EngineMissing):
    """A model is past an engine's stated limit of size."""


def check_count(what: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise SpeccError(f"{what} must be a whole number from {least} to {most:,}, not {value}.")


def check_interval_mass(interval: float) -> None:
    if not 0 < interval < 1:
        raise SpeccError(f"the interval must lie between 0 and 1, such as 0.95, not {interval:g}.")
