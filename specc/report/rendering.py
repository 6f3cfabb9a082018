"""Filling the templates. Every value is escaped for the template's language unless the template says otherwise."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from specc.report.latex import escape
from specc.report.notation import Math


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
