"""The steps of the data preparation, as NumPy code."""

import ast
import re
import textwrap
from collections.abc import Sequence

from specc.codegen.arrays import ArrayPrinter, Library, assign
from specc.codegen.writer import Writer, parsed
from specc.ir import Define, Derive, Dim, Scan
from specc.ir import expr as e

_MAY_WARN = re.compile(r"np\.(log|exp|sqrt)|special\.|sample_sd| / | \*\* |np\.inf(?!\))")
NUMPY = Library(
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


def write_item(out: Writer, printer: ArrayPrinter, item: Dim | Define | Derive | Scan) -> None:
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
            passed = ", ".join(_argument(printer, helper, argument, dims) for argument, dims in arguments)
            assign(out, targets if len(outputs) > 1 else f"[{targets}]", f"{helper}({passed})")
            for dim in new_dims:
                ref = next(ref for ref in outputs if dim in ref.dims)
                out.line(f"{names.size(dim)} = {names.of(ref)}.shape[{ref.dims.index(dim)}]")


def _argument(printer: ArrayPrinter, helper: str, value: e.Expr, dims: e.Dims) -> str:
    if printer.program.readable and helper == "cells_where" and isinstance(value, e.Call) and value.type == e.BOOL:
        return printer.aligned(printer.test(value), dims).text  # a condition need not become a number first
    return printer.whole(value, dims)


def quietened(function: str) -> str:
    """With a decorator that silences NumPy, if there is arithmetic in it that could warn."""
    decorator = '@np.errstate(all="ignore")  # a cell that the model never uses may have no value\n'
    return decorator + function if _MAY_WARN.search(function) else function


def without_unused(steps: Sequence[str], result: str) -> str:
    """A function's body: the statements in `steps` that `result` rests on, with their comments, and then `result`."""
    needed, kept = _names(result, ast.Load), [result]
    for step in reversed(steps):
        if not step.strip() or not needed.isdisjoint(_names(step, ast.Store)):
            needed |= _names(step, ast.Load)
            kept.append(step)
    return "".join(reversed(kept))


def _names(code: str, use: type[ast.expr_context]) -> set[str]:
    parts = ast.walk(parsed(textwrap.dedent(code)))
    return {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, use)}
