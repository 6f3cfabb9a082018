"""What `Fit.means` does besides computing: it reads `by`, and saves a figure or a table."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from specc.api.arguments import Look, OneOrMore, several
from specc.errors import Span, SpeccError
from specc.files import PathLike
from specc.means import MarginalMeans
from specc.results import TABLE_ENDINGS, check_table_path, write_table


def as_flags(by: OneOrMore | Mapping[str, Iterable[object] | None]) -> list[str]:
    """`{"x": [1, 2], "f": None}` as `--by` spells it."""
    if not isinstance(by, Mapping):
        return several(by)
    return [name if values is None else f"{name}={_listed(values)}" for name, values in by.items()]


def _listed(values: Iterable[object]) -> str:
    items = [values] if isinstance(values, str) or not isinstance(values, Iterable) else values
    return ",".join('"' + str(item).replace('"', '""') + '"' for item in items)


def check_output(output: PathLike | None, inputs: Sequence[Path]) -> None:
    """Before long work, so that a bad name is refused at once."""
    if output is None:
        return
    if _is_table(output):
        check_table_path(output, inputs)
        return
    from specc.plots import check_figure_path

    if Path(output).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise SpeccError(
            "the name must end in .png, .svg or .pdf for a figure, or in .csv, .md or .tex for a table.",
            Span(str(output)),
        )
    check_figure_path(output, inputs)


def write_means(
    means: MarginalMeans, output: PathLike, inputs: Sequence[Path], warnings: Sequence[str], look: Look
) -> None:
    """A file outlives the terminal, so its caption repeats the first sentence of each warning."""
    doubts = [f"Warning: {text.partition('. ')[0].rstrip('.')}." for text in warnings]
    if _is_table(output):
        write_table(means.table(), output, inputs, " ".join([means.description, *doubts]), means.interval_name)
        return
    from specc.plots import finish_figure
    from specc.plots.means import means_figure

    finish_figure(means_figure(means, doubts), output, **look)


def _is_table(output: PathLike) -> bool:
    return Path(output).suffix.lower() in TABLE_ENDINGS
