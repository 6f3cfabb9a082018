"""Filling the templates, for a file or a notebook. Every value is escaped unless the template says otherwise."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from specc.frontend import Spec
from specc.ir import variable_of
from specc.report.equations import Equations
from specc.report.notation import Math
from specc.results import Posterior, diagnose, estimate_texts, headline, list_rows, without_folders
from specc.results.latex import escape, name_cell, name_column

_NOTEBOOK_ROWS = 60


def render(template: str, **values: Any) -> str:
    return _environment(template.endswith(".tex")).get_template(template).render(values)


class _Typeset(str):
    """LaTeX that must not be escaped again."""


def _as_latex(value: object) -> str:
    if isinstance(value, _Typeset):
        return value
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
        environment = Environment("<%", "%>", "<<", ">>", "<#", "#>", finalize=_as_latex, **shared)
        environment.filters["name_cell"] = lambda name: _Typeset(name_cell(name))
        environment.filters["name_column"] = lambda names: _Typeset(name_column(names))
        return environment
    return Environment(autoescape=True, **shared)


def model_html(spec: Spec) -> str:
    return render("model.html", model=spec.model, equations=Equations(spec.model, regressions=spec.regressions()))


def fit_html(posterior: Posterior) -> str:
    return render("fit.html", findings=Findings(posterior, _NOTEBOOK_ROWS, "fit.summary()"))


class Findings:
    """The rows that a summary shows. Past `room`, the largest variables are cut short, so that no small one is lost."""

    def __init__(self, posterior: Posterior, room: int, how_to_list: str) -> None:
        listing = list_rows(posterior)
        summary = listing.frame()
        listed = summary.loc[list(listing.records)]
        variable = listed.groupby(variable_of, sort=False)
        shown = listed[variable.cumcount().rank(method="first") <= room]
        self.rows = [[name, *estimate_texts(listing.records[name])] for name in shown.index]
        self.notes = [f"{hidden} {how_to_list} lists them."] if (hidden := listing.about_hidden()) else []
        self.notes += [
            f"{name} has a value for each row, or very many, and is not listed." for name in listing.whole.left_out
        ]
        if cut := len(listed) - len(shown):
            self.notes.append(f"{cut} more rows are in the fit's summary.")
        self.headline = headline(posterior).splitlines()
        self.doubts = [without_folders(doubt, posterior.problem) for doubt in diagnose(posterior, listing.whole)]
        self.divergences = posterior.divergences
        self.highest_r_hat, self.lowest_ess = summary["r_hat"].max(), summary["ess_bulk"].min()
        self.lowest_tail_ess = summary["ess_tail"].min()
