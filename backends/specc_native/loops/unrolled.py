"""Reductions and matrix operations on short lists of values."""

from functools import reduce
from math import inf

from specc_native.loops.algebra import call, log_sum_exp, summed
from specc_native.machine.graph import ZERO, Value, constant

NEUTRAL = {"sum": ZERO, "min": constant(inf), "max": constant(-inf), "logsumexp": constant(-inf)}
Matrix = list[list[Value]]  # row i has its entries up to the diagonal


def reduced(op: str, items: list[Value]) -> Value:
    if op in ("min", "max"):
        return reduce(lambda a, b: call(f"{op}imum", a, b), items, NEUTRAL[op])
    return summed(items) if op == "sum" else log_sum_exp(items)


def cumsum(items: list[Value]) -> list[Value]:
    totals = items[:1]
    for item in items[1:]:
        totals.append(call("add", totals[-1], item))
    return totals


def _less_products(start: Value, one: list[Value], other: list[Value]) -> Value:
    return call("sub", start, summed([call("mul", a, b) for a, b in zip(one, other, strict=False)]))


def solve_lower(factor: Matrix, vector: list[Value]) -> list[Value]:
    solution: list[Value] = []
    for row, item in zip(factor, vector, strict=False):
        solution.append(call("div", _less_products(item, row, solution), row[-1]))
    return solution


def cholesky(matrix: Matrix) -> Matrix:
    factor: Matrix = []
    for row in matrix:
        left = solve_lower(factor, row)
        factor.append([*left, call("sqrt", _less_products(row[-1], left, left))])
    return factor
