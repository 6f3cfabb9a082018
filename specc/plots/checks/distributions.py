"""Panels that show how an outcome is distributed, alone or beside simulated data sets. Each returns its key."""

from itertools import cycle
from math import ceil

import numpy as np
from matplotlib.axes import Axes

from specc.arrays import Array
from specc.plots.checks.outcomes import PlottedOutcome
from specc.plots.curves import ON_LOG_SCALE, curve, finite, window
from specc.plots.scales import hold_values, use_log_scale
from specc.plots.style import BLUE, COLOURS, INK, SKY, label

OBSERVED = "#C8C8C8"
CUT_SHORT = " Simulated values that lie very far from the data are drawn at the edge."
_REACH = 30  # times the range of the data
_LOG_REACH = 1e4  # times their size, on a log scale
_CURVES = 40
_BARS = 45
_SHARE_BARS = 20
QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


def draw_distribution(panel: Axes, outcome: PlottedOutcome, whole: PlottedOutcome, from_prior: bool) -> str:
    """`whole` has all groups' observations, and sets the bins and ranges, so that panels can be compared."""
    panel.set_xlabel(label(outcome.name))
    hold_values(panel, "" if outcome.categories and outcome.times is None else "x")
    key = _draw(panel, outcome, whole, from_prior)
    if outcome.log:
        use_log_scale(panel, "x")
    return key


def _draw(panel: Axes, outcome: PlottedOutcome, whole: PlottedOutcome, from_prior: bool) -> str:
    if outcome.times is not None and whole.times is not None:
        if outcome.replicated:
            return _time_quantiles(panel, outcome, outcome.times)
        return _time_histograms(panel, outcome, outcome.times[0], _bins(whole.times[0], outcome.log))
    if outcome.trials is not None and whole.trials is not None:
        return _share_bars(panel, outcome, outcome.trials, np.unique(whole.trials))
    if outcome.whole:
        return _bars(panel, outcome, whole)
    if outcome.replicated:
        return _densities(panel, outcome, whole, from_prior)
    panel.hist(finite(outcome.values[0]), list(_bins(whole.values[0], outcome.log)), color=OBSERVED, edgecolor="white")
    panel.set_ylabel("count")
    return "Histograms of the observed data."


def simulated_range(statistics: Array) -> Array:
    """The 2.5th, 50th and 97.5th percentiles over the simulated data sets in which a statistic exists."""
    columns = (column[~np.isnan(column)] for column in statistics[1:].T)
    return np.array([np.quantile(x if len(x) else [np.nan], [0.025, 0.5, 0.975], method="nearest") for x in columns]).T


def within_reach(simulated: Array, observed: Array, log: bool) -> Array:
    """A wide prior can predict 10¹⁰⁰, beside which the data would be one point."""
    known = finite(observed).astype(float)
    if not len(known):  # a panel in which nobody responded
        return simulated
    if log:
        return np.clip(simulated, known.min() / _LOG_REACH, known.max() * _LOG_REACH)
    reach = _REACH * (np.ptp(known) or 1)
    return np.clip(simulated, known.min() - reach, known.max() + reach)


def _bins(values: Array, log: bool) -> Array:
    if log:
        values = finite(values)
        edges = np.exp(_bins(np.log(values), False))
        return np.r_[min(edges[0], values.min()), edges[1:-1], max(edges[-1], values.max())]  # despite rounding
    return np.histogram_bin_edges(finite(values), int(np.clip(np.sqrt(len(values)), 8, 50)))


def _densities(panel: Axes, outcome: PlottedOutcome, whole: PlottedOutcome, from_prior: bool) -> str:
    low, high = np.quantile(finite(whole.values[0]), [0.002, 0.998])
    log, simulated = outcome.log, finite(whole.values[1 : _CURVES + 1])
    if len(simulated := simulated[simulated > 0] if log else simulated):
        ends = np.quantile(simulated, [0.025, 0.975], method="nearest") if from_prior else window(simulated, log)
        least, most = within_reach(np.array(ends), whole.values[0], log)
        low, high = min(low, least), max(high, most)
    if low == high:
        low, high = (low / 2, high * 2) if log else (low - 1, high + 1)
    peaks = []
    for values in outcome.values[1 : _CURVES + 1]:
        grid, density = curve(values, low, high, tails=True, log=log)
        panel.plot(grid, density, color=SKY, linewidth=0.5, alpha=0.6)
        peaks.append(density.max(initial=0))
    top = np.quantile(peaks, 0.8) * 1.25
    panel.set_ylabel("density")
    if from_prior and len(
        finite(outcome.values[0])
    ):  # beside a wide prior's data, the real density would be a spike that flattens the rest
        rug = np.quantile(finite(outcome.values[0]), np.linspace(0, 1, 200), method="nearest")
        panel.vlines(rug, 0, 0.06, transform=panel.get_xaxis_transform(), color=INK, linewidth=0.5, zorder=3)
    else:
        grid, density = curve(outcome.values[0], low, high, tails=True, log=log)
        panel.plot(grid, density, color=INK)
        top = max(top, 1.1 * density.max(initial=0))
    panel.set(xlim=(low, high), ylim=(0, top or None))
    _note_off_axis(panel, outcome, low, high)
    return f"Black: the observed data. Blue curves: {len(peaks)} simulated data sets.{f' {ON_LOG_SCALE}' * log}"


def _bars(panel: Axes, outcome: PlottedOutcome, whole: PlottedOutcome) -> str:
    if outcome.categories:
        low, high = min(outcome.categories), max(outcome.categories)
    else:
        observed, simulated = whole.values[0], finite(whole.values[1:])
        low, high = observed.min(), observed.max()
        if len(simulated):
            ends, reach = np.quantile(simulated, [0.001, 0.999], method="nearest"), max(10, high - low)
            low, high = np.clip(ends[0], low - reach, low), np.clip(ends[1], high, high + reach)
    step = 1 if outcome.categories else ceil((high - low + 1) / _BARS)
    edges = np.arange(low, high + step + 1, step) - 0.5
    if outcome.log:  # as even on that scale as whole numbers allow
        edges = np.unique(np.round(np.geomspace(max(low, 1), high + 1, _BARS // 2 if step > 1 else 1000))) - 0.5
    key = _count_bars(panel, outcome.values, edges)
    panel.locator_params("x", integer=True)
    if 0 < len(outcome.categories) <= _BARS:
        name_ticks(panel, (edges[:-1] + edges[1:]) / 2, list(outcome.categories.values()))
    if outcome.replicated:
        _note_off_axis(panel, outcome, edges[0], edges[-1])
    return key


def _share_bars(panel: Axes, outcome: PlottedOutcome, trials: Array, all_trials: Array) -> str:
    """A bar for each possible share if those are few, since wider bars would hold unequal numbers of them."""
    most = all_trials.max()
    steps = max(1, int(most)) if most <= _BARS and not np.any(most % all_trials[all_trials > 0]) else _SHARE_BARS
    panel.set_xlabel(label(f"share of {outcome.name}"))
    shares = outcome.values[:, trials > 0] / trials[trials > 0]
    return _count_bars(panel, shares, (np.arange(steps + 2) - 0.5) / steps)


def _count_bars(panel: Axes, data_sets: Array, edges: Array) -> str:
    counts = np.array([np.histogram(finite(values), edges)[0] for values in data_sets], float)
    places = (edges[:-1] + edges[1:]) / 2
    panel.bar(places, counts[0], 0.85 * np.diff(edges), color=OBSERVED)
    panel.set_ylabel("count")
    panel.locator_params("y", integer=True)
    if len(data_sets) == 1:
        return "Bars: observed counts."
    lower, median, upper = simulated_range(counts)
    panel.vlines(places, lower, upper, color=BLUE, linewidth=1.1)
    panel.plot(places, median, "o", color=BLUE, markersize=3.5 if len(places) < 20 else 2)
    return "Bars: observed counts. Blue: the median and central 95% of the simulated counts."


def _note_off_axis(panel: Axes, outcome: PlottedOutcome, low: float, high: float) -> None:
    simulated = outcome.values[1:]
    if (
        share := 1 - np.mean((simulated >= low) & (simulated <= high) | (outcome.on_points | outcome.unanswered)[1:])
    ) > 0.01:
        panel.set_xlabel(f"{panel.get_xlabel()}\n({share:.0%} of simulated values are off the axis)")


def name_ticks(panel: Axes, places: Array, names: list[str]) -> None:
    panel.set_xticks(places, [label(name) for name in names])


def _time_histograms(panel: Axes, outcome: PlottedOutcome, times: Array, bins: Array) -> str:
    for (code, name), style in zip(outcome.timed_responses.items(), cycle(("-", "--", ":"))):
        chosen = finite(times[outcome.values[0] == code])
        panel.hist(chosen, list(bins), histtype="step", linestyle=style, linewidth=1.1, label=f" {label(name)}")
    panel.set_ylabel("count")
    panel.legend(title=label(outcome.response))
    return "Histograms of the observed times, by response."


def _time_quantiles(panel: Axes, outcome: PlottedOutcome, times: Array) -> str:
    cut = ""
    for (code, name), colour, marker in zip(outcome.timed_responses.items(), cycle(COLOURS), cycle("os^Dv")):
        chosen = (outcome.values == code) & ~outcome.unanswered
        samples = (row[kept] if kept.any() else [np.nan] for row, kept in zip(times, chosen, strict=True))
        quantiles = np.array([np.quantile(sample, QUANTILES) for sample in samples])
        shares = chosen.mean(1)[:, None] * QUANTILES
        ends, up = simulated_range(quantiles), simulated_range(shares)
        across = within_reach(ends, times[0], outcome.log)
        cut = cut if np.array_equal(across, ends, equal_nan=True) else CUT_SHORT
        panel.plot(across[1], up[1], color=colour, linewidth=0.8)
        panel.hlines(up[1], across[0], across[2], color=colour, linewidth=1.1)
        panel.vlines(across[1], up[0], up[2], color=colour, linewidth=1.1)
        # Matplotlib hides a label that starts with an underscore, hence the space.
        panel.plot(quantiles[0], shares[0], marker, color=INK, markerfacecolor=colour, label=f" {label(name)}")
    panel.set_ylabel("cumulative share of trials")
    panel.set_ylim(bottom=0)
    panel.legend(title=label(outcome.response), loc="upper left", fontsize=7, handletextpad=0)
    return (
        "Markers: the observed 0.1, 0.3, 0.5, 0.7 and 0.9 quantiles of each response's times. "
        f"Lines and crosses: the median and central 95% of the simulated ones.{cut}"
    )
