"""Bayes factors against a swept constant, such as the width of a prior."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specc.comparison import MOST_ERROR, factor_text
from specc.evidence import null_text
from specc.plots.style import BLUE, GREY, add_caption, label, new_figure, paper_style
from specc.plots.validation import swept_axis

_MOST_TICKS = 7
_TEN = np.log(10)


def evidence_figure(result: dict[str, Any]) -> Figure:
    """The axis holds the factors' logarithms, because a factor can be too large for a float."""
    rows = sorted(result["results"], key=lambda row: tuple(row["constants"].values()))
    logs, errors = np.array([[row["log_bayes_factor"], row["se"]] for row in rows]).T
    shown = (errors <= MOST_ERROR) & np.isfinite(logs)
    with paper_style():
        figure, (axes,) = new_figure(height=2.6, width=4.2)
        if constant := next(iter(rows[0]["constants"]), None):
            places = swept_axis(axes, constant, np.array([row["constants"][constant] for row in rows]))
        else:
            places = np.zeros(1)
            axes.set_xticks([])
        axes.axhline(0, color=GREY, lw=0.8)
        axes.errorbar(places[shown], logs[shown], 2 * errors[shown], color=BLUE, marker="o", capsize=2)
        _factor_axis(axes, logs[shown].min(initial=-1), logs[shown].max(initial=1))
        sentences = [
            f"The Bayes factor of the full model over the null model with {label(null_text(result['null']))}.",
            "Above 1, the data favour the full model. Bars are two standard errors of the computation.",
        ]
        if not shown.all():
            sentences.append(f"A factor whose error is over {MOST_ERROR:.0%} is not drawn.")
        add_caption(figure, sentences)
    return figure


def _factor_axis(axes: Axes, low: float, high: float) -> None:
    """Ticks at 1, 3, 10, 30 and their inverses, or over a wide range at powers of ten."""
    decades = (high - low) / _TEN
    step = np.ceil(decades / _MOST_TICKS) * _TEN
    ticks = np.arange(0, max(-low, high) + 2 * step, step)
    if decades <= _MOST_TICKS / 2:
        ticks = np.append(ticks, ticks + np.log(3))
    ticks = np.unique([*ticks, *-ticks])
    ticks = ticks[(ticks >= ticks[ticks < low].max()) & (ticks <= ticks[ticks > high].min())]
    axes.set_yticks(ticks, [("1/" if tick < 0 else "") + factor_text(abs(tick)) for tick in ticks])
    axes.set_ylabel("Bayes factor, full over null")
