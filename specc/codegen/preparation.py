"""The emitted `prepare.py`, which turns the tables into exactly what a model reads: writing it, and running it."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from specc.codegen.arrays import ArrayPrinter
from specc.codegen.labelling import labels_code
from specc.codegen.names import PYTHON_RESERVED, Names
from specc.codegen.numpy_steps import NUMPY, quietened, without_unused, write_item
from specc.codegen.reading import reading_code, reading_names
from specc.codegen.writer import Writer, copied_functions, function_names, quoted
from specc.ir import Dataset, Derive, Dim, Input, Program
from specc.ir import expr as e
from specc.lower import dims_in, expressions

_HELPERS = Path(__file__).with_name("preparation_helpers.py")
_DOCSTRING = '''"""Turn the encoded tables into the model's inputs.

`data` has the `sizes` and `labels` of the dimensions, the `constants`, and the `columns`, in which a factor is the
0-based position of its label. A missing cell is -1 in a factor and NaN elsewhere.
"""'''
_READABLE_DOCSTRING = '''"""Read the CSV files, and turn them into the model's inputs: `prepare(read_data())`.

`data` has the `sizes` and `labels` of the dimensions, the `constants`, and the
`columns`, in which a factor is the 0-based position of its label. A missing cell is -1
in a factor and NaN elsewhere.
"""'''
_IMPORTS = ("from collections.abc import Callable", "", "import numpy as np", "from scipy import special")
_READABLE_IMPORTS = (
    *("import hashlib", "import json", "import sys", "from collections.abc import Callable"),
    *("from pathlib import Path", "", "import numpy as np", "import pandas as pd", "from scipy import special"),
)


def model_dims(program: Program) -> e.Dims:
    """The dimensions whose sizes the model itself needs."""
    needed = e.union(*(dims_in(expr) for step in program.all_steps for expr in expressions(step)))
    return tuple(dim for dim in program.dims if dim in needed)


def module_text(head: str, imports: Iterable[str], helpers: Path, body: str) -> str:
    """A Python file: of the `imports` and the functions in `helpers`, it holds those that `body` uses."""
    code = "\n\n\n".join([*copied_functions(helpers, body), body])
    used = [line for line in imports if not line or re.search(rf"\b{line.split()[-1]}\b", code)]
    return f"{head}\n\n" + "\n".join(used).strip("\n") + f"\n\n\n{code}"


def emit_preparation(
    program: Program,
    keys: Names,
    *,
    axes: Callable[[e.Ref], e.Dims] = lambda ref: ref.dims,
    one_based: bool = False,
    sizes: Iterable[str] | None = None,
    with_coords: bool = False,
) -> str:
    """`keys` names the inputs as the model does, and `axes` orders their axes. Stan counts from 1.

    `sizes` are the dimensions whose sizes are handed over. `with_coords` adds a readable program's labels as `coords`.
    """
    reserved = {*PYTHON_RESERVED, *function_names(_HELPERS), "prepare", "Callable"}
    if program.readable:
        reserved |= {*reading_names(), "coordinates"}
    printer = ArrayPrinter(program, Names(program, reserved), NUMPY)
    names, steps = printer.names, _steps(printer)
    entries = {keys.size(dim): names.size(dim) for dim in (model_dims(program) if sizes is None else sizes)}
    for given in program.inputs:
        entries[keys.of(given.ref)] = _handed_over(printer, given, axes(given.ref), one_based)
    if with_coords:
        entries["coords"] = "coordinates(data)"
    if not program.readable:
        prepare = _function(printer, "def prepare(data):", steps, entries)
        return module_text(_DOCSTRING, _IMPORTS, _HELPERS, prepare)

    labels = {dim: labels_code(program, names, dim) for dim in model_dims(program)}
    functions = [
        reading_code(program, reserved),
        _function(printer, 'def coordinates(data):\n    """The labels along each dimension."""', steps, labels),
        _function(printer, 'def prepare(data):\n    """The inputs of the model."""', steps, entries),
    ]
    return module_text(_READABLE_DOCSTRING, _READABLE_IMPORTS, _HELPERS, "\n\n".join(functions))


def _steps(printer: ArrayPrinter) -> list[str]:
    """The code that takes each value out of `data` or computes it, with a blank line between the two kinds."""
    program, names = printer.program, printer.names
    steps = [f'    {names.of(ref)} = np.float64(data["constants"][{quoted(ref.name)}])\n' for ref in program.constants]
    for ref in program.columns:
        kind = "int" if ref.type.kind == "factor" else "float"
        steps.append(f'    {names.of(ref)} = np.asarray(data["columns"][{quoted(ref.name)}], dtype={kind})\n')
    out = Writer("    ", "#")
    out.lines, out.depth = [step.rstrip("\n") for step in steps], 1
    out.gap()
    steps += ["\n"] * (len(out.lines) - len(steps))
    for item in program.preparation:
        start = len(out.lines)
        write_item(out, printer, item)
        lines = [line + "\n" for line in out.lines[start:]]
        # The sizes that a helper gives are steps of their own, because they may go unused.
        own = len(lines) - len(item.new_dims) if isinstance(item, Derive) else len(lines)
        steps += ["".join(lines[:own]), *lines[own:]]
    return [*steps, "\n"] if program.preparation else steps


def _function(printer: ArrayPrinter, head: str, steps: list[str], entries: dict[str, str]) -> str:
    """A function of `data` that returns a dictionary."""
    program, names = printer.program, printer.names
    result = (
        "    return {\n" + "".join(f"        {quoted(key)}: {code},\n" for key, code in entries.items()) + "    }\n"
    )
    computed = {item.name for item in program.preparation if isinstance(item, Dim)}
    computed.update(dim for item in program.preparation if isinstance(item, Derive) for dim in item.new_dims)
    body = "".join([*steps, result])
    given_sizes = [
        f'    {names.size(dim)} = data["sizes"][{quoted(dim)}]\n'
        for dim in e.without(program.dims, computed)
        if re.search(rf"\b{names.size(dim)}\b", body)
    ]
    if not program.readable:
        quiet = '@np.errstate(all="ignore")  # both sides of a `where` are computed\n'
        return f"{quiet}{head}\n{''.join(given_sizes)}{body}"
    body = without_unused([*given_sizes, *steps], result).lstrip("\n")
    return quietened(f"{head}\n{body}")


def _handed_over(printer: ArrayPrinter, given: Input, dims: e.Dims, one_based: bool) -> str:
    value = given.value
    if given.role == "real":
        exact = value.type == e.REAL or (isinstance(value, e.Call) and value.type == e.BOOL)
        text = printer.whole(value, dims) if exact else f"np.asarray({printer.whole(value, dims)}, dtype=float)"
        return f"filled({text})" if given.may_be_missing else text
    shaped = printer.test(value) if given.role == "condition" else printer.index(value)
    code = printer.aligned(shaped, dims)
    if given.role == "condition":
        if one_based or printer.program.readable:
            return f"np.asarray({code.text}, dtype=int)"
        return code.text if dims else f"np.asarray({code.text})"  # a test of sizes is a Python bool, which is no array
    if given.role == "count":
        return code.text
    # A missing level is never used, but it must still point somewhere.
    text = f"np.maximum({code.text}, 0)" if given.may_be_missing else code.text
    return f"{text if given.may_be_missing else code.at(2)} + 1" if one_based else text


def numpy_function(program: Program, expr: e.Expr, sizes: Mapping[str, int]) -> Callable[[Mapping[e.Ref, Any]], Any]:
    """A small expression of a lowered program, as a function of the values of the names in it."""
    names = Names(program, PYTHON_RESERVED)
    code = compile(ArrayPrinter(program, names, NUMPY).number(expr).code.text, "<expression>", "eval")
    known: dict[str, Any] = {"np": import_module("numpy"), "special": import_module("scipy.special")}
    known |= {names.size(dim): size for dim, size in sizes.items()}
    return lambda values: eval(code, known | {names.of(ref): value for ref, value in values.items()})


def raw_data(program: Program, dataset: Dataset) -> dict[str, Any]:
    """What the emitted `prepare` takes. A dimension whose labels are 1 to n has a size only."""
    return {
        "sizes": {dim: dataset.size(dim) for dim in dataset.labels},
        "labels": {dim: list(labels) for dim, labels in dataset.labels.items() if not isinstance(labels, range)},
        "constants": {ref.name: dataset.constants[ref.name] for ref in program.constants},
        "columns": {ref.name: dataset.columns[ref.name] for ref in program.columns},
    }


def run_module(files: dict[str, str], file: str) -> dict[str, Any]:
    """The names that an emitted file defines."""
    names: dict[str, Any] = {"__name__": "specc_emitted"}
    exec(compile(files[file], file, "exec"), names)
    return names


def prepared_inputs(files: dict[str, str], raw: dict[str, Any]) -> dict[str, Any]:
    inputs: dict[str, Any] = run_module(files, "prepare.py")["prepare"](raw)
    return inputs


def to_json(values: object) -> str:
    """Also of NumPy's arrays and numbers."""
    return json.dumps(values, default=lambda array: array.tolist())
