"""The labels that a readable `prepare.py` gives each dimension, also those that lowering has added."""

from specc.codegen.names import Names
from specc.codegen.writer import quoted
from specc.ir import Derive, Program
from specc.ir import expr as e
from specc.words import first_of


def labels_code(program: Program, names: Names, dim: str) -> str:
    """Code for the list of a dimension's labels, which are those of a saved fit: `12`, or `s3, left` for a cell."""
    assert program.readable
    name = e.base(dim)
    declared = program.readable.source.dims.get(name)
    if declared and declared.origin != "rows" and declared.size is None:
        return f'data["labels"][{quoted(name)}]'
    for item in program.preparation:
        if isinstance(item, Derive) and item.helper == "cells_where" and name in item.new_dims:
            axes = zip(item.arguments[0][1], item.outputs, strict=True)
            pairs = (f"({labels_code(program, names, axis)}, {names.of(places)})" for axis, places in axes)
            return f"cell_labels({', '.join(pairs)})"
    size = f'data["sizes"][{quoted(name)}]' if declared else names.size(name)
    return f"list(range(1, {size} + 1))"


def labels_remark(program: Program, dim: str) -> str:
    """A readable model looks values up by position, so it says which label has which."""
    labels = program.dims[dim].labels or ()
    numbered = labels == tuple(str(at + 1) for at in range(len(labels)))
    return first_of(labels, 8) if program.readable and not numbered else ""
