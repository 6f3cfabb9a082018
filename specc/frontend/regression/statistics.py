"""Means, SDs and ranges of a predictor, as text. They are reductions over rows, which prediction keeps as fitted."""

from dataclasses import dataclass

from specc.ir.expr import Dims


@dataclass(frozen=True)
class RowStatistics:
    """Over the cells in which one predictor has a value."""

    dims: Dims
    absent: str = ""  # the test for the other cells, if there can be any

    def _over(self, function: str, value: str, group: str = "") -> str:
        for dim in reversed(self.dims):
            value = f"{function}({value}, {dim}, group={group})[{group}]" if group else f"{function}({value}, {dim})"
        return value

    def _guarded(self, value: str, otherwise: str) -> str:
        return f"if {self.absent} then {otherwise} else {value}" if self.absent else value

    def _count(self, group: str = "") -> str:
        return self._over("sum", self._guarded("1", "0"), group)

    def mean(self, value: str, group: str = "") -> str:
        """With `group`, each row gets the mean of its own level."""
        if not self.absent:
            return self._over("mean", value, group)
        return f"({self._over('sum', self._guarded(value, '0'), group)} / {self._count(group)})"

    def sd(self, value: str, centered: str) -> str:
        if not self.absent and len(self.dims) == 1:
            return self._over("sd", value)
        return f"sqrt({self._over('sum', self._guarded(f'{centered} ^ 2', '0'))} / ({self._count()} - 1))"

    def extreme(self, function: str, value: str) -> str:
        return self._over(function, self._guarded(value, self.mean(value)))
