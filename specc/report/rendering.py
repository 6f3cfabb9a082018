"""Filling the templates, for a file or a notebook. Every value is escaped unless the template says otherwise."""

from functools import cache
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from specc.ir import Model
from specc.problem import Problem
from specc.report.equations import Equations
from specc.report.latex import escape
from specc.report.notation import Math
from specc.results import Posterior, diagnose, estimate_texts, headline, summarise

_NOTEBOOK_ROWS = 40


def render(template: str, **values: Any) -> str:
    return _environment(template.endswith(".tex")).get_template(template).render(values)


def _as_latex(value: object) -> str:
    return value.tex if isinstance(value, Math) else escape(str(value))


@cache
def _environment(latex: bool) -> Environment:
    shared: dict[str, Any] = {
        "loader": PackageLoader("specc.report"),
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
        "keep_trailing_newline": True,
    }
    if latex:  # Jinja's own braces would collide with TeX's
        return Environment("<%", "%>", "<<", ">>", "<#", "#>", finalize=_as_latex, **shared)
    return Environment(autoescape=True, **shared)


def model_html(model: Model) -> str:
    return render("model.html", model=model, equations=Equations(model))


def fit_html(posterior: Posterior) -> str:
    return render("fit.html", findings=Findings(posterior, _NOTEBOOK_ROWS))


class Findings:
    """Past `room` rows, the largest variables are cut short, so that no small one is lost."""

    def __init__(self, posterior: Posterior, room: int) -> None:
        estimates = summarise(posterior)
        summary = estimates.frame()
        variable = summary.groupby(summary.index.str.partition("[").get_level_values(0), sort=False)
        shown = summary[variable.cumcount().rank(method="first") <= room]
        self.rows = [
            [name, *estimate_texts(row)] for name, row in zip(shown.index, shown.to_dict("records"), strict=True)
        ]
        self.notes = [
            f"{name} has a value for each row, or very many, and is not listed." for name in summary.attrs["left_out"]
        ]
        if hidden := len(summary) - len(shown):
            self.notes.append(f"{hidden} more rows are in the fit's summary.")
        self.headline = headline(posterior).splitlines()
        self.doubts = [_without_folders(doubt, posterior.problem) for doubt in diagnose(posterior, estimates)]
        self.divergences = posterior.divergences
        self.highest_r_hat, self.lowest_ess = summary["r_hat"].max(), summary["ess_bulk"].min()
        self.lowest_tail_ess = summary["ess_tail"].min()


def _without_folders(message: str, problem: Problem) -> str:
    """A warning may name a line of the spec or of the data, and a report is for sharing."""
    short = {problem.spec.file: PurePath(problem.spec.file).name}
    for rows in problem.dataset.rows.values():
        short |= zip(rows.files, rows.short_names, strict=True)
    for file, name in short.items():
        message = message.replace(f"{file}:", f"{name}:")
    return message
