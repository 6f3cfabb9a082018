"""Which parameters, reports and expressions a figure shows."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from specc.errors import SpeccError
from specc.plots.style import listed
from specc.problem import Problem
from specc.results import (
    Posterior,
    Quantity,
    each_correlation_once,
    find_quantities,
    model_quantities,
    shown_by_default,
)

CHOOSE_POSITIVE = "Choose positive values with --var, or leave --log out."


def choose(
    problem: Problem, posterior: Posterior | None, asked: Sequence[str], room: int, also: Collection[str] = ()
) -> tuple[list[Quantity], list[str]]:
    """With a sentence on what is left out. Unasked, it takes what a summary shows, and small variables first.

    The elements named in `also` are shown even if there is no room.
    """
    if asked:
        candidates = [each.narrowed(problem) for each in find_quantities(problem, list(dict.fromkeys(asked)))]
    else:
        candidates = model_quantities(problem)
    candidates = [each_correlation_once(problem, each, posterior) for each in candidates]
    wanted = candidates if asked else shown_by_default(problem, candidates, posterior)[0]
    shown: dict[str, Quantity] = {}
    for quantity in sorted(wanted, key=lambda each: len(each.cells)):
        if room and len(quantity.cells) and (len(quantity.cells) <= room or asked or not shown):
            shown[quantity.name] = replace(quantity, cells=quantity.cells[:room])
            room -= len(shown[quantity.name].cells)
    if not shown:
        raise SpeccError("this spec has no parameter or report to draw.")
    for quantity in candidates if also else ():
        cells = quantity.cells[[name in also for name in quantity.labels(problem)]]
        if quantity.name in shown:
            cells = np.union1d(cells, shown[quantity.name].cells)
        if len(cells):
            shown[quantity.name] = replace(quantity, cells=cells)
    left_out = []
    for quantity in candidates:
        count = len(quantity.cells)
        if quantity.name not in shown:
            left_out.append(f"{quantity.name} ({count})" if count > 1 else quantity.name)
        elif hidden := count - len(shown[quantity.name].cells):
            left_out.append(f"the {'other' if also else 'last'} {hidden} of {quantity.name}")
    notes = [f"Not shown: {listed(left_out)}; 'specc plot' can draw them by name."] if left_out else []
    return [shown[each.name] for each in candidates if each.name in shown], notes
