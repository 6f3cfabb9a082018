"""The whole way from a tuned program and its data to LLVM text, in one function."""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import numpy as np

from specc.arrays import Array, Points
from specc.codegen import ArrayModel, model_dims
from specc.errors import BeyondEngine
from specc.ir import Program
from specc_native import listing
from specc_native.gradient.expand import expand
from specc_native.gradient.schedule import schedule
from specc_native.kernel.entry_points import Assembled, assemble
from specc_native.loops.stages import staged

WIDTH = 8  # lanes. Where a register holds fewer, two or four are worked on side by side, which hides their waits.
Show = Callable[[str, str], None]  # is given each stage's name and text


def sizes_of(program: Program, inputs: Mapping[str, Any]) -> dict[str, int]:
    names = ArrayModel.identifiers(program)
    return {dim: int(inputs[names.size(dim)]) for dim in model_dims(program)}


def positions_of(program: Program, points: Points) -> Array:
    """One row for each point, with its parameters end to end."""
    arrays = [np.asarray(points[parameter.ref.name], float) for parameter in program.parameters]
    return np.hstack([array.reshape(len(array), prod(array.shape[1:])) for array in arrays])


def translate(program: Program, inputs: Mapping[str, Any], width: int, show: Show | None = None) -> Assembled:
    """`inputs` is what `prepare.py` made of the data, and `width` the number of lanes in a vector."""
    names = ArrayModel.identifiers(program)
    data = {given.ref.name: inputs[names.of(given.ref)] for given in program.inputs}

    # Whole arrays become flat lists of points, with one graph for each list.
    try:
        stages = staged(program, data, sizes_of(program, inputs), width)
    except RecursionError:
        raise BeyondEngine("an expression is nested too deeply for the native backend. Use --backend stan.") from None
    if show:
        show("loops", listing.of_nests(stages))

    # Points go into lanes first, because an adjoint is summed in whichever loop its value is computed outside of.
    loops = schedule(stages, width)
    if show:
        show("gradient", listing.of_schedule(loops))

    # Functions are written out only now, so that their derivatives are formulas and not those of a polynomial.
    for loop in loops.loops:
        expand(loop)
    return assemble(loops, width)
