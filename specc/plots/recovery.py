"""For each variable of a recovery: estimates against true values, and the calibration of the true values' ranks."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specc.batch import QUANTILES, Recovered, Variable, band, counts_below, p_values
from specc.plots.power import power_figure, precision_figure, truth_scatter
from specc.plots.style import BLUE, GREY, RED, add_caption, label, listed, new_figure, paper_style

_VARIABLES = 12
_ELEMENTS = 60


def recovery_figure(recovered: Recovered) -> Figure:
    """The figure for what was asked."""
    if recovered.result["power"]:
        return power_figure(recovered.result)
    if recovered.result["at"] or len(recovered.variables) > 1:
        return precision_figure(recovered)
    return _calibration_figure(recovered.variables[0])


def _calibration_figure(variables: dict[str, Variable]) -> Figure:
    """If there are too many variables or elements, those that failed come first."""
    chances = {name: p_values(each.ranks) for name, each in variables.items()}
    first = sorted(variables, key=lambda name: (chances[name] >= variables[name].level).all())[:_VARIABLES]
    shown = [name for name in variables if name in first]
    with paper_style():
        spare = len(shown) % 2 if len(shown) > 1 else 0  # full rows keep each pair side by side
        figure, panels = new_figure(2 * (len(shown) + spare), columns=4, height=1.7, width=2.4)
        for _ in range(2 * spare):
            panels.pop().remove()
        for name, left, right in zip(shown, panels[::2], panels[1::2], strict=True):
            each = variables[name]
            cells = np.argsort(chances[name] >= each.level, kind="stable")[:_ELEMENTS]
            truth_scatter(left, each.truth[:, cells].ravel(), each.estimate[:, cells].ravel())
            _ranks(right, each.ranks[:, cells], each.level, chances[name][cells] < each.level)
            left.set_title(label(name), loc="left")
        sentences = [
            "In each pair, left: posterior means against the simulated values. Right: the share of simulated values "
            "below each posterior quantile, minus that quantile. A calibrated curve stays in the band; a red one fails."
        ]
        if any(len(variables[name].elements) > _ELEMENTS for name in shown):
            sentences.append(f"A pair shows at most {_ELEMENTS} elements.")
        if len(shown) < len(variables):
            sentences.append(f"Left out: {listed(name for name in variables if name not in shown)}.")
        add_caption(figure, sentences)
    return figure


def _ranks(axes: Axes, ranks: np.ndarray, level: float, failed: np.ndarray) -> None:
    def off(counts: np.ndarray) -> np.ndarray:
        return np.r_[0, counts / len(ranks) - QUANTILES, 0]

    quantiles = np.r_[0, QUANTILES, 1]
    low, high = band(len(ranks), level)
    axes.fill_between(quantiles, off(low), off(high), color=GREY, alpha=0.25, lw=0)
    width = 0.5 if len(failed) > 3 else 1.3
    for counts, wrong in zip(counts_below(ranks).T, failed, strict=True):
        axes.plot(quantiles, off(counts), color=RED if wrong else BLUE, zorder=2 + wrong, lw=width)
    axes.set(xlabel="posterior quantile", ylabel="excess share", xticks=[0, 0.5, 1])
