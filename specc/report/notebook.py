"""What a model and a fit show of themselves in a notebook."""

from specc.ir import Model
from specc.report.equations import Equations
from specc.report.rendering import render
from specc.results import Posterior

_ROWS = 40


def model_html(model: Model) -> str:
    return render("model.html", model=model, equations=Equations(model))


def fit_html(posterior: Posterior) -> str:
    from specc.report.findings import Findings

    return render("fit.html", findings=Findings(posterior, _ROWS))
