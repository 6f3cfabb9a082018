"""The `report` command."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, find_lexer_class_for_filename

from specc.errors import Span, SpeccError
from specc.files import PathLike, check_destination, replacing
from specc.frontend import Spec
from specc.ir import show
from specc.problem import count_observations
from specc.report.equations import Equations
from specc.report.rendering import Findings, render
from specc.results import Posterior
from specc.words import rows_of_table

_TEMPLATES = {".html": "report.html", ".htm": "report.html", ".tex": "report.tex"}
_ROWS = 500
_DOTS_PER_INCH = 170
_CODE = HtmlFormatter(style="friendly", nobackground=True)


class Picture(NamedTuple):
    """A PNG in base 64 with its caption, or the reason why there is none."""

    png: str
    width: int  # in the page's pixels
    text: str


def write_report(
    posterior: Posterior,
    path: PathLike,
    by: Sequence[str] = (),
    backends: Sequence[str] | None = (),
    seed: int | None = None,
) -> dict[str, Any]:
    """`backends` are checked against the reference: all if it is empty, and none if it is None."""
    problem, template = posterior.problem, _TEMPLATES.get(Path(path).suffix.lower())
    if template is None:
        raise SpeccError("a report's name must end in .html or .tex.", Span(str(path)))
    target = check_destination(path, problem.inputs)
    equations = Equations(problem.model, problem.dataset.constants, problem.spec.regressions())
    values = {
        "equations": equations,
        "key": equations.key(problem.dataset.labels),
        "findings": Findings(posterior, _ROWS, "specc summary --all"),
    }
    check = None
    if template == "report.html":
        if backends is not None:
            from specc.verify import verify_installed

            run = posterior.run
            check = verify_installed(problem, backends, None, False, run.optimize, run.seed if seed is None else seed)
        values |= _page(posterior, by, seed)
    text = render(template, model=problem.model, check=check, version=version("specc-lang"), **values)
    with replacing(target) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")
    return {"file": str(target), "ok": check["ok"] if check else None, "backends": check["backends"] if check else {}}


def _page(posterior: Posterior, by: Sequence[str], seed: int | None) -> dict[str, Any]:
    from specc.plots import KINDS, check_splitters

    problem, model = posterior.problem, posterior.problem.model
    check_splitters(problem, list(model.observations.values()), by)
    tables = [
        {
            "name": name,
            "rows": rows_of_table(name),
            "file": PurePath(rows.file).name,
            "kept": len(rows.lines),
            "dropped": rows.dropped,
            "where": show(where, model.dims) if (where := model.tables[name].where) else "",
        }
        for name, rows in problem.dataset.rows.items()
    ]
    spec_texts = _spec_texts(problem.spec)
    files = {name: (text, "spec.cog") for name, text in spec_texts.items()}
    files |= {name: (text, name) for name, text in posterior.run.code.items()}
    return {
        "run": posterior.run,
        "shape": posterior.shape,
        "tables": tables,
        "counts": count_observations(problem),
        "sizes": {name: problem.dataset.cells(prior.ref.dims) for name, prior in model.priors.items()},
        "warnings": problem.spec.placed_warnings,
        "spec_files": len(spec_texts),
        "pictures": {kind: _picture(posterior, kind, by if kind in ("data", "ppc") else (), seed) for kind in KINDS},
        "code": {name: _highlighted(*source) for name, source in files.items()},
        "code_style": Markup(_CODE.get_style_defs(".highlight")),
    }


def _spec_texts(spec: Spec) -> dict[str, str]:
    """By name, and without folders, since a page is for sharing."""
    if not spec.origins:
        return {PurePath(spec.file).name: spec.text}
    texts: dict[str, str] = {}
    for number, (name, text) in enumerate(spec.origins.without_folders().parts, 1):
        texts[f"{name} (file {number})" if name in texts else name] = text
    return texts


def _picture(posterior: Posterior, kind: str, by: Sequence[str], seed: int | None) -> Picture:
    from specc.plots import caption_of, figure_bytes, plot

    try:
        figure = plot(posterior.problem, posterior, kind, (), by, seed)
    except SpeccError as refusal:
        return Picture("", 0, refusal.message)
    png = b64encode(figure_bytes(figure, "png", _DOTS_PER_INCH)).decode()
    return Picture(png, round(118 * figure.get_figwidth()), caption_of(figure))


def _highlighted(text: str, file: str) -> Markup:
    """Pygments escapes what it prints."""
    lexer = find_lexer_class_for_filename(file) or TextLexer
    return Markup(highlight(text, lexer(), _CODE))
