"""The kinds of argument that the API's methods share, and how they warn."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from specc.errors import SpeccWarning
from specc.files import PathLike

if TYPE_CHECKING:
    from specc.data import Source

Tables = Mapping[str, "Source"] | None
Constants = Mapping[str, float] | None
OneOrMore = str | Sequence[str]


def several(names: OneOrMore) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, SpeccWarning, stacklevel=3)


def check_figure(output: PathLike | None, inputs: list[Path]) -> None:
    """Before long work, so that a bad name is refused at once."""
    if output is not None:
        from specc.plots import check_figure_path

        check_figure_path(output, inputs)
