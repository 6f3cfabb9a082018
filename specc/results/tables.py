"""A table as a file: CSV with every digit, or Markdown or LaTeX for a paper."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from specc.data import write_csv
from specc.errors import Span, SpeccError
from specc.files import PathLike, check_destination, replacing
from specc.results import latex
from specc.results.summary import estimate_texts, probability_text
from specc.words import printable

if TYPE_CHECKING:
    from pandas import DataFrame, Series

TABLE_ENDINGS = (".csv", ".md", ".tex")
_ESTIMATE = ("mean", "sd", "lower", "upper", "ess_bulk", "r_hat", "ess_tail")
_PAGE = 36  # lines of one LaTeX table, which cannot break across pages
_STYLE = r"\centering\small\setlength{\tabcolsep}{4pt}"
_FOLDED = 22  # letters on each line of a name that is folded
# pdfLaTeX's default encoding lacks some letters. This holds inside the table only.
_MORE_LETTERS = (
    r"\ifdefined\Umathcode\providecommand{\anyletter}[2]{#1}"
    r"\else\fontencoding{T1}\selectfont\providecommand{\anyletter}[2]{[U+#2]}\fi"
)

_Column = tuple[str, list[str], bool]  # header, cells, and whether they are numbers


def check_table_path(path: PathLike, inputs: Iterable[Path]) -> Path:
    if Path(path).suffix.lower() not in TABLE_ENDINGS:
        raise SpeccError("a table's name must end in .csv, .md or .tex.", Span(str(path)))
    return check_destination(path, inputs)


def write_table(
    table: DataFrame, path: PathLike, inputs: Iterable[Path], caption: str = "", interval: str = "95% interval"
) -> Path:
    """The index is not written, and a CSV has no caption.

    For a paper, the columns `mean`, `sd`, `lower` and `upper` are rounded as in a summary, and the last two are
    joined under the header `interval`.
    """
    target = check_table_path(path, inputs)
    with replacing(target) as scratch:
        if target.suffix.lower() == ".csv":
            write_csv(table, scratch)
        else:
            typeset = _markdown if target.suffix.lower() == ".md" else _latex
            scratch.write_text(typeset(_columns(table, interval), caption), encoding="utf-8", errors="replace")
    return target


def _columns(table: DataFrame, interval: str) -> list[_Column]:
    has_estimates = set(_ESTIMATE[:4]) <= set(table.columns)
    columns: list[_Column] = []
    for name, values in table.items():
        if has_estimates and name == "mean":
            columns += _estimates(table, interval)
        elif has_estimates and name == "p_positive":
            columns.append(("P(> 0)", ["" if math.isnan(x) else probability_text(x) for x in values], True))
        elif not (has_estimates and name in _ESTIMATE):
            columns.append((str(name), _texts(values), values.dtype.kind in "iuf"))
    return columns


def _estimates(table: DataFrame, interval: str) -> list[_Column]:
    rows = [estimate_texts(row) for row in table.reindex(columns=_ESTIMATE).astype(float).to_dict("records")]
    headers = ["Mean", "SD", interval, *(["ESS", "R-hat"] if "r_hat" in table.columns else [])]
    return [(header, [row[at] for row in rows], True) for at, header in enumerate(headers)]


def _texts(values: Series) -> list[str]:
    """Numbers share the fewest decimals that show them all, up to six digits of the largest."""
    form = ""
    if values.dtype.kind == "f" and len(finite := values[values.abs() < math.inf]):
        most = max(0, 5 - math.floor(math.log10(finite.abs().max() or 1)))
        form = f"z.{next((n for n in range(most) if (finite.round(n) == finite).all()), most)}f"
    return ["" if absent else format(x, form) for x, absent in zip(values, values.isna(), strict=True)]


def _markdown(columns: Sequence[_Column], caption: str) -> str:
    padded = []
    for header, cells, numeric in columns:
        texts = [_plain_markdown(header), *(cells if numeric else map(_plain_markdown, cells))]
        width = max(4, *map(len, texts))
        texts.insert(1, "-" * (width - 1) + (":" if numeric else "-"))
        padded.append([text.rjust(width) if numeric else text.ljust(width) for text in texts])
    table = "".join(f"| {' | '.join(line)} |\n" for line in zip(*padded, strict=True))
    return f"{table}\n{_plain_markdown(caption)}\n" if caption else table


def _plain_markdown(text: str) -> str:
    """An underscore inside a word is no markup, nor are brackets that nothing follows, so most names stay as typed."""
    return re.sub(r"[\\`*<|$~^&@]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[{:])", r"\\\g<0>", printable(text))


def _latex(columns: Sequence[_Column], caption: str) -> str:
    """A long table goes on in further ones, so that it needs no package but booktabs."""
    layout = "".join("r" if numeric else latex.name_column(cells) for _, cells, numeric in columns)
    header = " & ".join(r"$\hat{R}$" if name == "R-hat" else latex.escape(name) for name, _, _ in columns)
    pages: list[list[str]] = [[]]
    height = 0
    for row in zip(*(cells for _, cells, _ in columns), strict=True):
        if height >= _PAGE:
            pages.append([])
            height = 0
        height += 1 + (longest // _FOLDED if (longest := max(map(len, row))) > latex.NAME_WIDTH else 0)
        cells = (_latex_cell(cell, numeric) for cell, (_, _, numeric) in zip(row, columns, strict=True))
        pages[-1].append(" & ".join(cells) + r" \\")
    tables = []
    for number, rows in enumerate(pages):
        title = [r"\par\emph{Continued}\par"] if number else [rf"\caption{{{latex.escape(caption)}}}"]
        body = [
            *title,
            r"\smallskip",
            rf"\begin{{tabular}}{{{layout}}}",
            r"\toprule",
            header + r" \\",
            r"\midrule",
            *rows,
        ]
        if any(not line.isascii() or r"\textquotedbl" in line for line in body):
            body.insert(0, _MORE_LETTERS)
        lines = [r"\begin{table}[htbp]", _STYLE, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
        tables.append("\n".join(lines) + "\n")
    return "% Needs \\usepackage{booktabs}.\n" + "\\clearpage\n".join(tables)


def _latex_cell(text: str, numeric: bool) -> str:
    if numeric:
        return latex.escape(text).replace("-", "$-$")
    return latex.name_cell(text)
