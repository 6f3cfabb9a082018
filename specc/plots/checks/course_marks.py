"""What really happened in each row, drawn with a value's course."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from specc.arrays import Array
from specc.ir import Observe, show
from specc.ir import expr as e
from specc.plots.checks.groups import Levels
from specc.plots.style import COLOURS, GREY, label
from specc.problem import Problem
from specc.rebind import carried_inputs
from specc.results import Quantity

Marks = Callable[[Axes, Array, Array], str]  # draws some rows at their places, and returns its key
_MEANS = {"Normal": "mean", "StudentT": "mean", "Bernoulli": "p", "Poisson": "rate"}
_STRIP = 0.16  # of a panel's height, at its top


def outcome_marks(problem: Problem, quantity: Quantity, table: str, lines: Sequence[Levels]) -> Marks | None:
    """The choices among the lines' options; or the outcome that the value predicts, or that a latent explains."""
    model = problem.model
    is_whole = len(quantity.cells) == problem.dataset.cells(quantity.dims)
    options = lines[0].name if len(lines) == 1 and is_whole else ""
    for choice in (column.ref for column in model.outcome_columns.values()):
        if choice.dims == (table,) and choice.type.dim == options:
            return partial(_choices, problem, choice, lines[0], _feedback(problem, quantity, choice))
    for observe in (each for each in model.observations.values() if each.dims == (table,)):
        mean = _MEANS.get(observe.dist.family)
        if mean and observe.dist.arguments[mean] == quantity.expr:
            return partial(_on_axis, problem, observe)
        if model.latents.keys() & model.names_behind(quantity.expr) & model.names_behind(observe.dist):
            return partial(_in_strip, problem, observe)
    return None


def _feedback(problem: Problem, quantity: Quantity, choice: e.Ref) -> e.Ref | None:
    """The one condition that the value learns from, such as `reward`."""
    model = problem.model
    read = model.columns_behind(quantity.expr).keys() & model.columns_behind(*carried_inputs(model)).keys()
    flags = [ref for name in read if (ref := model.columns[name].ref).type == e.BOOL and ref.dims == choice.dims]
    return flags[0] if len(flags) == 1 else None


def _make_room(panel: Axes) -> None:
    """Above the values."""
    low, high = panel.get_ylim()
    panel.set_ylim(low, high + (high - low) * _STRIP / (1 - _STRIP))


def _choices(
    problem: Problem, choice: e.Ref, options: Levels, feedback: e.Ref | None, panel: Axes, rows: Array, places: Array
) -> str:
    _make_room(panel)
    codes = options.codes(problem.evaluate(choice)[rows])
    tall = np.ones(len(rows), bool) if feedback is None else problem.evaluate(feedback)[rows] == 1
    for code in range(len(options.texts)):
        ends, colour = 1 - _STRIP * np.where(tall[codes == code], 0.75, 0.3), COLOURS[code % len(COLOURS)]
        panel.vlines(places[codes == code], ends, 1, colour, transform=panel.get_xaxis_transform(), linewidth=0.6)
    tall_ones = "" if feedback is None else f", long where {label(feedback.name)} is 1"
    return f"Ticks at the top: the real value of {label(choice.name)}, in its line's colour{tall_ones}."


def _real(problem: Problem, observe: Observe, rows: Array) -> tuple[str, Array]:
    outcome = e.as_written(observe.dist, observe.outcomes[0])
    values = np.where(problem.reference.used(observe, observe.dims), problem.evaluate(outcome), np.nan)
    return label(show(outcome, problem.model.dims)), values[rows]


def _on_axis(problem: Problem, observe: Observe, panel: Axes, rows: Array, places: Array) -> str:
    name, values = _real(problem, observe, rows)
    panel.plot(places, values, ".", color=GREY, markersize=3, markeredgewidth=0, zorder=1)
    return f"Dots: the real {name}."


def _in_strip(problem: Problem, observe: Observe, panel: Axes, rows: Array, places: Array) -> str:
    _make_room(panel)
    name, values = _real(problem, observe, np.arange(problem.dataset.cells(observe.dims)))
    low, high = np.nanmin(values), np.nanmax(values)
    heights = 1 - _STRIP * (0.9 - 0.8 * (values[rows] - low) / (high - low or 1))
    panel.plot(places, heights, ".", color=GREY, markersize=2.5, mew=0, transform=panel.get_xaxis_transform())
    return f"Dots at the top: the real {name}, from its lowest to its highest."
