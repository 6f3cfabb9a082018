"""Cumulative sums, Cholesky factors and triangular solves of any length, each with its reverse.

Matrices lie row by row, and only their lower triangles are read. A reverse takes its statements back one by one, so it
uses up the result's adjoint and adds to the operands'.
"""

from collections.abc import Callable
from dataclasses import dataclass

from specc_native.machine.assembly import FunctionText
from specc_native.machine.graph import Operand, Value, as_value, sqrt


@dataclass(frozen=True)
class Stretch:
    """An array in memory, from some place on."""

    code: FunctionText
    pointer: Value

    def __getitem__(self, at: Value) -> Value:
        return self.code.load(self.pointer, at)

    def __setitem__(self, at: Value, value: Value) -> None:
        self.code.store(self.pointer, at, value)

    def __add__(self, at: Value) -> "Stretch":
        return Stretch(self.code, self.code.address(self.pointer, at))

    def dot(self, other: "Stretch", count: Value) -> Value:
        return self.code.call("dot", count, self.pointer, other.pointer, returns="real")

    def add_scaled(self, other: "Stretch", scale: Operand, count: Value) -> None:
        self.code.call("add_scaled", count, self.pointer, other.pointer, as_value(scale))


def _cumsum(code: FunctionText, n: Value, result: Stretch, items: Stretch) -> None:
    total = code.variable(0.0)
    with code.loop(0, n) as i:
        total.set(total.get() + items[i])
        result[i] = total.get()


def _cumsum_reverse(code: FunctionText, n: Value, _: Stretch, __: Stretch, d_result: Stretch, d_items: Stretch) -> None:
    total = code.variable(0.0)
    with code.loop(n - 1, -1, -1) as i:
        total.set(total.get() + d_result[i])
        d_items[i] += total.get()


def _solve(code: FunctionText, n: Value, x: Stretch, factor: Stretch, b: Stretch, count: Value | None = None) -> None:
    """The first `count` unknowns of `factor x = b`."""
    with code.loop(0, n if count is None else count) as i:
        row = factor + i * n
        x[i] = (b[i] - row.dot(x, i)) / row[i]


def _solve_reverse(
    code: FunctionText,
    n: Value,
    x: Stretch,
    factor: Stretch,
    _: Stretch,
    d_x: Stretch,
    d_factor: Stretch,
    d_b: Stretch,
    count: Value | None = None,
) -> None:
    with code.loop((n if count is None else count) - 1, -1, -1) as i:
        row = factor + i * n
        share = d_x[i] / row[i]
        d_b[i] += share
        (d_factor + i * n).add_scaled(x, -share, i + 1)
        d_x.add_scaled(row, -share, i)


def _cholesky(code: FunctionText, n: Value, factor: Stretch, matrix: Stretch) -> None:
    """Left of its diagonal, each row solves a system in the rows above."""
    with code.loop(0, n) as i:
        row, given = factor + i * n, matrix + i * n
        _solve(code, n, row, factor, given, i)
        row[i] = sqrt(given[i] - row.dot(row, i))


def _cholesky_reverse(
    code: FunctionText, n: Value, factor: Stretch, matrix: Stretch, d_factor: Stretch, d_matrix: Stretch
) -> None:
    with code.loop(n - 1, -1, -1) as i:
        row, d_row, d_given = (each + i * n for each in (factor, d_factor, d_matrix))
        share = d_row[i] / (2 * row[i])
        d_given[i] += share
        d_row.add_scaled(row, -2 * share, i)
        _solve_reverse(code, n, row, factor, matrix, d_row, d_factor, d_given, i)


# By operation, and whether it is the reverse. The arguments are the result and the operands, then their adjoints.
MATRIX_CODE: dict[tuple[str, bool], Callable[..., None]] = {
    ("cumsum", False): _cumsum,
    ("cumsum", True): _cumsum_reverse,
    ("solve_lower", False): _solve,
    ("solve_lower", True): _solve_reverse,
    ("cholesky", False): _cholesky,
    ("cholesky", True): _cholesky_reverse,
}
