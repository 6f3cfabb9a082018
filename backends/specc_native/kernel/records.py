"""The data that machine code reads, packed in the order in which it does.

Each loop has a record for the nest, one for each block and one for each step. Sizes and addresses are in them too, so
the code is the same for data of any length.
"""

import numpy as np

from specc.arrays import Array
from specc_native.kernel.running import CACHE_LINE


class Records:
    """Records of one shape, which gains a field whenever the code asks for one."""

    def __init__(self, count: int) -> None:
        self.count, self.used = count, 0
        self._fields: list[tuple[int, Array]] = []

    def reserve(self, size: int) -> None:
        """So many bytes at the start, for the caller to write once they are packed."""
        self.used = size

    def add(self, values: Array) -> int:
        """`values` is [record, item]. Returns the field's offset in bytes."""
        raw = np.ascontiguousarray(values).reshape(self.count, -1).view(np.uint8)
        for offset, other in self._fields:
            if np.array_equal(raw[0], other[0]) and np.array_equal(raw, other):
                return offset
        offset = rounded_up(self.used, min(raw.shape[1], CACHE_LINE // 2))
        self._fields.append((offset, raw))
        self.used = offset + raw.shape[1]
        return offset

    @property
    def stride(self) -> int:
        return rounded_up(max(self.used, 1), CACHE_LINE // 2)

    def packed(self) -> Array:
        records = np.zeros((self.count, self.stride), np.uint8)
        for offset, raw in self._fields:
            records[:, offset : offset + raw.shape[1]] = raw
        return records


class Tables:
    """All of a kernel's records, end to end."""

    def __init__(self) -> None:
        self._pieces: list[Array] = []
        self.size = 0

    def add(self, values: Array) -> int:
        """Returns where they begin, in bytes."""
        raw, start = np.ascontiguousarray(values).ravel().view(np.uint8), self.size
        self.size = rounded_up(start + len(raw), CACHE_LINE)
        self._pieces += [raw, np.zeros(self.size - start - len(raw), np.uint8)]
        return start

    def packed(self) -> Array:
        return np.concatenate(self._pieces)


def rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
