"""The emitted `prepare.py`, which turns the tables into exactly what a model reads: writing it, and running it."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from specc.codegen.arrays import ArrayPrinter, Library, assign
from specc.codegen.names import PYTHON_RESERVED, Names
from specc.codegen.writer import Writer, copied_functions, function_names, quoted
from specc.ir import Dataset, Define, Derive, Dim, Input, Program, Scan
from specc.ir import expr as e
from specc.lower import dims_in, expressions

_HELPERS = Path(__file__).with_name("preparation_helpers.py")
_NUMPY = Library(
    "np",
    {
        **{"and": "np.logical_and({}, {})", "or": "np.logical_or({}, {})", "not": "np.logical_not({})"},
        **{"missing": "np.isnan({})", "finite": "np.isfinite({})", "atan": "np.arctan({})"},
        **{"logistic": "special.expit({})", "logit": "special.logit({})", "softplus": "np.logaddexp(0, {})"},
        **{"Phi": "special.ndtr({})", "probit": "special.ndtri({})", "log_Phi": "special.log_ndtr({})"},
        **{name: f"special.{name}({{}})" for name in ("erf", "erfc")},
        **{"lgamma": "special.gammaln({})", "log1mexp": "np.log(-np.expm1({}))"},
        "log_i0": "np.add(np.log(special.i0e({0})), {0})",
        **{"whole": "whole({})", "cholesky": "np.linalg.cholesky({})", "solve_lower": "solve_lower({}, {})"},
        **{"sd": "sample_sd({}, {})", "unique": "np.max({}, {})", "logsumexp": "special.logsumexp({}, {})"},
        **{f"group_{op}": f"by_group(np.{op}, {{}}, {{}}, {{}})" for op in ("mean", "min", "max")},
        **{"group_sum": "group_sum({}, {}, {})", "group_sd": "by_group(sample_sd, {}, {}, {})"},
        "group_unique": "by_group(np.max, {}, {}, {})",
        "group_logsumexp": "by_group(special.logsumexp, {}, {}, {}, -np.inf)",
    },
)
_DOCSTRING = '''"""Turn the encoded tables into the model's inputs.

`data` has the `sizes` and `labels` of the dimensions, the `constants`, and the `columns`, in which a factor is the
0-based position of its label. A missing cell is -1 in a factor and NaN elsewhere.
"""'''


def model_dims(program: Program) -> e.Dims:
    """The dimensions whose sizes the model itself needs."""
    needed = e.union(*(dims_in(expr) for step in program.steps for expr in expressions(step)))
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
) -> str:
    """`keys` names the inputs as the model does, and `axes` orders their axes. Stan counts from 1."""
    names = Names(program, {*PYTHON_RESERVED, *function_names(_HELPERS), "prepare", "Callable"})
    printer, steps = ArrayPrinter(program, names, _NUMPY), Writer("    ", "#")
    steps.depth = 1
    for ref in program.constants:
        steps.line(f'{names.of(ref)} = np.float64(data["constants"][{quoted(ref.name)}])')
    for ref in program.columns:
        kind = "int" if ref.type.kind == "factor" else "float"
        steps.line(f'{names.of(ref)} = np.asarray(data["columns"][{quoted(ref.name)}], dtype={kind})')
    steps.gap()
    for item in program.preparation:
        _write(steps, printer, item)
    steps.gap()
    with steps.block("return {", "}"):
        for dim in model_dims(program):
            steps.line(f'"{keys.size(dim)}": {names.size(dim)},')
        for given in program.inputs:
            steps.line(f'"{keys.of(given.ref)}": {_handed_over(printer, given, axes(given.ref), one_based)},')

    computed = {item.name for item in program.preparation if isinstance(item, Dim)}
    computed.update(dim for item in program.preparation if isinstance(item, Derive) for dim in item.new_dims)
    body = steps.text()
    given_sizes = [
        f'    {names.size(dim)} = data["sizes"][{quoted(dim)}]\n'
        for dim in e.without(program.dims, computed)
        if re.search(rf"\b{names.size(dim)}\b", body)
    ]
    head = '@np.errstate(all="ignore")  # both sides of a `where` are computed\ndef prepare(data):\n'
    imports = ["from collections.abc import Callable", "", "import numpy as np", "from scipy import special"]
    return module_text(_DOCSTRING, imports, _HELPERS, head + "".join(given_sizes) + body)


def _write(out: Writer, printer: ArrayPrinter, item: Dim | Define | Derive | Scan) -> None:
    names = printer.names
    match item:
        case Dim(name, size=e.Expr() as size):
            out.line(f"{names.size(name)} = int({printer.text(size, ())})")
        case Define():
            printer.define(out, item)
        case Scan():
            printer.scan(out, item)
        case Derive(helper, arguments, outputs, new_dims):
            targets = ", ".join(map(names.of, outputs))
            passed = ", ".join(printer.whole(argument, dims) for argument, dims in arguments)
            assign(out, targets if len(outputs) > 1 else f"[{targets}]", f"{helper}({passed})")
            for dim in new_dims:
                ref = next(ref for ref in outputs if dim in ref.dims)
                out.line(f"{names.size(dim)} = {names.of(ref)}.shape[{ref.dims.index(dim)}]")


def _handed_over(printer: ArrayPrinter, given: Input, dims: e.Dims, one_based: bool) -> str:
    value = given.value
    if given.role == "real":
        exact = value.type == e.REAL or (isinstance(value, e.Call) and value.type == e.BOOL)
        text = printer.whole(value, dims) if exact else f"np.asarray({printer.whole(value, dims)}, dtype=float)"
        return f"filled({text})" if given.may_be_missing else text
    shaped = printer.test(value) if given.role == "condition" else printer.index(value)
    code = printer.aligned(shaped, dims)
    if given.role == "condition":
        if one_based:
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
    code = compile(ArrayPrinter(program, names, _NUMPY).number(expr).code.text, "<expression>", "eval")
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
