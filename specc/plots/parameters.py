"""Figures of parameters: priors, posteriors over their priors, and traces."""

import re
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from specc.arrays import Array, varies
from specc.errors import SpeccError
from specc.plots.curves import ON_LOG_SCALE, curve, finite, window
from specc.plots.priors import PriorDraws, PriorOf
from specc.plots.quantities import CHOOSE_POSITIVE, Quantity, choose
from specc.plots.scales import hold_values, require_positive, use_log_scale
from specc.plots.style import BLUE, COLOURS, GREY, INK, add_caption, draw_intervals, label, listed, new_figure
from specc.problem import Problem
from specc.results import Posterior, diagnose, summarise

_PANELS = 30, 48  # without --var, and with it
_WORST = 3  # by each diagnostic
_MOST_BARS = 45
_WILD = 100  # a prior whose 95th percentile is this many medians goes on a log scale
_DECADES = 100


def prior_figure(problem: Problem, asked: Sequence[str], rng: np.random.Generator, log: bool) -> Figure:
    quantities, notes = choose(problem, None, asked, _PANELS[bool(asked)])
    priors = PriorDraws(problem, quantities, rng)
    cells = [cell for each in quantities for cell in zip(each.labels(problem), priors.of(each), strict=True)]
    figure, panels = new_figure(len(cells), height=1.4)
    for panel, (name, prior) in zip(panels, cells, strict=True):
        _frame(panel, name, log)
        if prior is None:
            _say(panel, "no density: it rests on Flat()")
        else:
            _draw_prior(panel, prior, name, log)
    add_caption(figure, ["Prior densities; bars below hold the central 50% and 95%.", *[ON_LOG_SCALE] * log, *notes])
    return figure


def posterior_figure(posterior: Posterior, asked: Sequence[str], rng: np.random.Generator, log: bool) -> Figure:
    problem = posterior.problem
    quantities, notes = choose(problem, posterior, asked, _PANELS[bool(asked)])
    names, draws = _elements(posterior, quantities, log)
    priors: list[PriorOf | None] = [None] * len(names)
    try:
        drawn = PriorDraws(problem, quantities, rng)
    except SpeccError as refusal:
        notes.append(f"No priors are drawn: {refusal.message}")
    else:
        priors = [prior for each in quantities for prior in drawn.of(each)]
        if flat := [each.name for each in quantities if not drawn.is_proper(each)]:
            notes.append(f"Flat priors are not drawn: {listed(flat)}.")
    figure, panels = new_figure(len(names), height=1.4)
    for panel, name, values, prior in zip(panels, names, draws, priors, strict=True):
        _frame(panel, name, log)
        _draw_posterior(panel, values.ravel(), prior, log)
    key = "Posteriors (blue) over their priors (grey), on one scale; bars below hold the central 50% and 95%."
    add_caption(figure, [key, *[ON_LOG_SCALE] * log, *notes])
    return figure


def trace_figure(posterior: Posterior, asked: Sequence[str], log: bool) -> Figure:
    quantities, notes = choose(posterior.problem, posterior, asked, _PANELS[bool(asked)])
    if notes and not asked and (doubtful := _doubtful(posterior)):
        quantities, notes = choose(posterior.problem, posterior, (), _PANELS[0], doubtful)
        notes.insert(0, "The panels include the values that mix worst.")
    names, draws = _elements(posterior, quantities, log)
    figure, panels = new_figure(len(names), columns=2 if len(names) <= 8 else 3, height=1.2)
    diverged = np.nonzero(posterior.stats["diverging"])[1]
    for panel, name, chains in zip(panels, names, draws, strict=True):
        panel.set_title(label(name))
        for chain, colour in zip(chains, cycle(COLOURS)):
            panel.plot(chain, color=colour, linewidth=0.4, alpha=0.8)
        panel.vlines(diverged, 0, 0.08, transform=panel.get_xaxis_transform(), color=INK, linewidth=0.8)
        panel.margins(x=0)
    marks = ["Black ticks mark divergences."] if len(diverged) else []
    add_caption(figure, ["Draws after warm-up, in order; one colour a chain.", *marks, *notes])
    return figure


def _doubtful(posterior: Posterior) -> set[str]:
    """If there is any warning: the elements with the highest R-hat and the lowest ESS, and others that it names."""
    summary = summarise(posterior)
    if not (said := " ".join(diagnose(posterior, summary))):
        return set()
    mixing = summary.frame()[["r_hat", "ess_bulk", "ess_tail"]] * [-1, 1, 1]
    mixing = mixing.drop_duplicates()  # a correlation is listed twice
    worst = {name for column in mixing for name in mixing[column].dropna().nsmallest(_WORST).index}
    return worst | {
        name for name in summary.names if name in said and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", said)
    }


def _elements(posterior: Posterior, quantities: Sequence[Quantity], log: bool) -> tuple[list[str], Array]:
    """Names, and draws as [element, chain, draw]."""
    names = [name for each in quantities for name in each.labels(posterior.problem)]
    draws = np.moveaxis(np.concatenate([each.draws(posterior.evaluate) for each in quantities], axis=2), 2, 0)
    for name, values in zip(names, draws, strict=True) if log else ():
        require_positive(values, f"'{name}'", CHOOSE_POSITIVE)
    return names, draws


def _frame(panel: Axes, name: str, log: bool) -> None:
    panel.set_title(label(name))
    panel.set_yticks([])
    panel.spines["left"].set_visible(False)
    panel.locator_params(axis="x", nbins=5)
    hold_values(panel, "x")
    if log:
        use_log_scale(panel, "x")


def _say(panel: Axes, text: str) -> None:
    panel.text(0.5, 0.5, text, ha="center", va="center", transform=panel.transAxes, color=INK)
    panel.set_xticks([])
    panel.minorticks_off()


def _draw_without_density(panel: Axes, values: Array, colour: str, behind: Array | None = None) -> bool:
    """Draws a quantity that is undefined, constant or a small count, and says whether it was one."""
    known = finite(values)
    if 0 < len(known) < len(values):
        panel.set_xlabel(f"undefined in {len(values) - len(known)} of {len(values)} draws")
    if not len(known):
        _say(panel, "never a finite number")
    elif not varies(known) and known[0] not in (0, 1):
        _say(panel, f"always {known[0]:g}")
    elif np.all(known == np.round(known)) and np.ptp(known) < _MOST_BARS:
        states = np.arange(known.min() - (known.min() == 1), known.max() + 1 + (known.max() == 0))
        for each, shade, width in ((behind, "#CCCCCC", 0.9), (values, colour, 0.6)):
            if each is not None:
                panel.bar(states, np.mean(each[:, None] == states, axis=0), width, color=shade)
        if panel.get_xscale() == "log":
            panel.set_xlim(known.min() - 0.5, known.max() + 0.6)
        else:
            panel.locator_params(axis="x", integer=True)
        panel.yaxis.set_major_locator(MaxNLocator(3))
        panel.set_ylabel("probability")
    else:
        return False
    return True


def _draw_density(panel: Axes, values: Array, grid: Array, density: Array, colour: str) -> None:
    """A spike at a bound does not set the panel's height."""
    heights = finite(density)
    top = 1.08 * min(heights.max(), 4 * np.quantile(heights, 0.95)) or 1.0
    panel.fill_between(grid, density, color=colour, alpha=0.25, linewidth=0)
    panel.plot(grid, density, color=colour)
    panel.set_xlim(panel.get_xlim())
    ends = np.quantile(finite(values), [0.025, 0.25, 0.75, 0.975])
    draw_intervals(panel, np.array(-0.07 * top), ends, colour)
    panel.set_ylim(-0.14 * top, top)


def _draw_prior(panel: Axes, prior: PriorOf, name: str, log: bool) -> None:
    values = prior.draws
    if log:
        require_positive(values, f"the prior of '{name}'", CHOOSE_POSITIVE)
    if _draw_without_density(panel, values, GREY):
        return
    sizes = np.abs(finite(values[values != 0]))
    median, high = np.quantile(sizes, [0.5, 0.95], method="nearest")
    if log:
        low, high = np.clip(window(values, log), 10.0**-_DECADES, 10.0**_DECADES)
        grid, density = prior.curve(low, high, log)
    elif high / _WILD > median:
        panel.set_title(label(f"log₁₀ |{name}|" if np.any(values < 0) else f"log₁₀ {name}"))
        values = np.log10(sizes)
        # Further out, draws pile up at the limits of floating point, which says nothing of the prior's shape.
        sound = values[np.abs(values) < _DECADES]
        if (beyond := 1 - len(sound) / len(prior.draws)) > 0.01:
            panel.set_xlabel(f"{beyond:.0%} lies beyond ±{_DECADES}")
        if _draw_without_density(panel, sound, GREY):
            return
        grid, density = curve(sound, *window(sound))
    else:
        grid, density = prior.curve(*window(values))
    _draw_density(panel, values, grid, density, "#666666")


def _draw_posterior(panel: Axes, values: Array, prior: PriorOf | None, log: bool) -> None:
    if _draw_without_density(panel, values, BLUE, prior.draws if prior else None):
        return
    _draw_density(panel, values, *curve(values, *window(values, log), log=log), BLUE)
    if prior is not None:
        grid, density = prior.curve(*panel.get_xlim(), log)
        panel.fill_between(grid, density, color=GREY, alpha=0.3, linewidth=0, zorder=0)
        panel.plot(grid, density, color=GREY, linewidth=1, zorder=1)
