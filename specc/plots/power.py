"""A design analysis against the size of the design: how often a condition is settled, or how far estimates stray."""

from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specc.batch import THRESHOLD, Recovered, size_text
from specc.plots.style import BLUE, COLOURS, GREY, add_caption, label, listed, new_figure, paper_style

_PANELS = 12
_MOST_TICKS = 8
_USUAL_AIM = 0.8
_HEAVY_TAILS = 100

_Records = list[dict[str, Any]]


def power_figure(result: dict[str, Any]) -> Figure:
    """A panel for each condition."""
    designs, names = result["designs"], list(dict.fromkeys(row["expr"] for row in result["power"]))
    with paper_style():
        figure, panels = _panels(len(names))
        for axes, name in zip(panels, names, strict=False):
            rows = [row for row in result["power"] if row["expr"] == name]
            by_design: _Records = [next((row for row in rows if row["size"] == each["size"]), {}) for each in designs]
            ends = np.array([[row.get(key, np.nan) for key in ("rate", "lower", "upper")] for row in by_design])
            _curves(axes, designs, ends)
            axes.axhline(_USUAL_AIM, color=GREY, ls="--", lw=0.7, zorder=0)
            axes.set(title=label(name), ylabel="power", ylim=(-0.03, 1.03))
            axes.yaxis.set_major_formatter("{x:.0%}")
        source = "at the given values" if result["at"] else "from the prior"
        sentence = (
            f"The share of data sets, simulated {source}, in which the condition's posterior probability passes "
            f"{THRESHOLD}. Bars are 95% intervals, and the dashed line is at {_USUAL_AIM:.0%}."
        )
        doubts = any(row["doubtful"] or row["failed"] for row in result["power"])
        _finish(figure, panels, [sentence, *["Some fits failed or are doubtful."] * doubts], names)
    return figure


def precision_figure(recovered: Recovered) -> Figure:
    """A panel for each population-level value, with its errors. With one design, subjects' values come first."""
    designs = recovered.result["designs"]
    errors = [
        {name: (each.estimate - each.truth)[:, at] for each in found.values() for at, name in enumerate(each.elements)}
        for found in recovered.variables
    ]
    names = designs[recovered.largest]["population"]
    individuals = dict(islice(recovered.individuals.items(), _PANELS // 2 if len(designs) == 1 else 0))
    with paper_style():
        figure, panels = _panels(len(individuals) + len(names))
        for axes, (name, part) in zip(panels, individuals.items(), strict=False):
            truth_scatter(axes, part.truth.ravel(), part.estimate.ravel())
            axes.set(title=label(name))
        for axes, name in zip(panels[len(individuals) :], names, strict=False):
            ends = np.array([np.quantile(each.get(name, np.nan), [0.5, 0.025, 0.975]) for each in errors])
            _curves(axes, designs, ends)
            axes.axhline(0, color=GREY, ls="--", lw=0.7, zorder=0)
            axes.set(title=label(name), ylabel="estimate − true value")
        sentences = [
            "Scatter plots: each subject's or item's estimate against its simulated value, in all data sets."
        ] * bool(individuals)
        sentences.append(
            "Bars: the errors of the posterior mean, with their median and the range that holds 95% of the data sets."
        )
        _finish(figure, panels, sentences, [*individuals, *names])
    return figure


def truth_scatter(axes: Axes, truth: np.ndarray, estimate: np.ndarray) -> None:
    finite = np.isfinite(truth) & np.isfinite(estimate)
    truth, estimate = truth[finite], estimate[finite]
    axes.scatter(truth, estimate, s=5, color=BLUE, alpha=0.6 if len(truth) < 500 else 0.2, lw=0, rasterized=True)
    both = np.append(truth, estimate)
    if both.size:
        axes.plot(*[[both.min(), both.max()]] * 2, color=GREY, lw=0.7, zorder=0)
        if both.min() > 0 and both.max() > _HEAVY_TAILS * np.median(both):
            axes.set(xscale="log", yscale="log")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter("{x:g}")
            axes.minorticks_off()
    axes.set(xlabel="simulated", ylabel="estimated")


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    few = count <= 2
    return new_figure(min(max(count, 1), _PANELS), height=2.6 if few else 1.8, width=4 if few else 2.4)


def _curves(axes: Axes, designs: _Records, ends: np.ndarray) -> None:
    """`ends` has a value and its interval for each design. The grouping with most sizes runs along the axis."""
    asked = [design["sizes"] or {"rows": sum(design["rows"].values())} for design in designs]
    along = max(asked[0], key=lambda name: len({sizes[name] for sizes in asked}))
    places = np.array([sizes[along] for sizes in asked])
    others = np.array([size_text({name: n for name, n in sizes.items() if name != along}) for sizes in asked])
    curves = list(dict.fromkeys(others))
    for number, (curve, colour, marker) in enumerate(zip(curves, cycle(COLOURS), cycle("os^vD"))):
        own = np.flatnonzero(others == curve)
        own = own[places[own].argsort()]
        middle, lower, upper = ends[own].T
        aside = 0.015 * np.ptp(places) * (number - (len(curves) - 1) / 2)  # so that bars do not hide each other
        style: dict[str, Any] = {
            "color": colour if len(curves) > 1 else BLUE,
            "marker": marker,
            "capsize": 2,
            "elinewidth": 0.8,
        }
        name = f" {label(curve)}" if curve else None  # the legend drops a label that starts with `_`
        axes.errorbar(places[own] + aside, middle, [middle - lower, upper - middle], label=name, **style)
    if len(set(places)) <= _MOST_TICKS:
        axes.set_xticks(np.unique(places))
    axes.set_xlabel("rows" if not designs[0]["sizes"] else f"number of levels of {label(along)}")


def _finish(figure: Figure, panels: list[Axes], sentences: list[str], names: list[str]) -> None:
    handles, labels = panels[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside upper center", ncols=3)
    add_caption(figure, sentences + [f"Left out: {listed(names[_PANELS:])}."] * (len(names) > _PANELS))
