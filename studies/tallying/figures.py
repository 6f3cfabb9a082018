"""The study's two figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from measure import CURVE_SIZES, ETAS
from scipy.stats import gaussian_kde

from specc.plots.style import BLUE, GREEN, GREY, RED, new_figure, paper_style

_ETA_GRID = np.linspace(0.01, 4, 400)


def eta_density(draws: np.ndarray) -> pd.Series:
    """Smoothed on the log scale, so that nothing spills below 0."""
    return pd.Series(gaussian_kde(np.log(draws))(np.log(_ETA_GRID)) / _ETA_GRID, _ETA_GRID)


def eta_figure(posteriors: list[np.ndarray], medians: pd.Series) -> Figure:
    with paper_style():
        figure, (left, right) = new_figure(2, height=1.8)
        for draws in posteriors:
            left.plot(eta_density(draws), color=BLUE, lw=0.8, alpha=0.7)
        left.set(title=f"Posterior in each of {len(posteriors)} splits", ylabel="density")
        end = _ETA_GRID[-1]
        right.hist(medians.clip(upper=end), np.linspace(0, end, 41), color=GREY)
        right.axvline(medians.median(), color=RED)
        right.set(title=f"Posterior medians of {len(medians)} splits", ylabel="splits")
        for axes in (left, right):
            axes.set(xlabel="eta", xlim=(0, end), ylim=(0, None))
    return figure


def curve_figure(accuracy: pd.DataFrame) -> Figure:
    """`accuracy` has a row for each environment and size, and a column for each eta and rival."""
    environments = accuracy.index.unique("environment")
    with paper_style():
        figure, panels = new_figure(len(environments), columns=4, height=1.35)
        for axes, name in zip(panels, environments, strict=True):
            _curves(axes, accuracy.loc[name])
            axes.set_title(name, fontsize=8)
        handles = {text: line for axes in panels for line, text in zip(*axes.get_legend_handles_labels(), strict=True)}
        figure.legend(handles.values(), handles, loc="outside upper center", ncols=4)
        figure.supxlabel("eta, from a strong prior to a weak one", fontsize=8)
        figure.supylabel("held-out accuracy", fontsize=8)
    return figure


def _curves(axes: Axes, accuracy: pd.DataFrame) -> None:
    axes.axhline(accuracy["directed_tallying"].mean(), color=GREY, ls="--", lw=0.8, label="directed tallying")
    for size, colour, marker in zip(CURVE_SIZES, (RED, GREEN, BLUE), "os^", strict=True):
        if size in accuracy.index:
            values = accuracy.loc[size, list(ETAS)]
            axes.plot(ETAS, values, color=colour, marker=marker, ms=2.5, lw=1, label=f"{size} training pairs")
    axes.set_xscale("log")
    axes.set_xticks([0.01, 0.1, 1, 10], ["0.01", "0.1", "1", "10"])
    axes.minorticks_off()
    axes.locator_params(axis="y", nbins=4)
