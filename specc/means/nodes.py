"""Evenly spread z-scores, at which a population is averaged over."""

from collections.abc import Mapping
from math import ceil, log2, prod

import numpy as np
from numpy.random import Generator
from scipy import special
from scipy.stats import qmc

from specc.arrays import Array
from specc.errors import SpeccError
from specc.ir import Dataset
from specc.ir.expr import Dims
from specc.reference import DRAW, Named

NODE = "@node"
_BITS = 30

Layout = Mapping[str, tuple[Dims, Dims]]  # for each parameter, the axes of its members and those within one member


class Nodes:
    """`count` stand-ins for each member: Sobol points and their mirror images, which make a linear effect exact.

    All cells of a grid share them, so that a difference between cells has next to no noise. Each draw shifts them
    at random, so that what error remains cancels over the draws.
    """

    def __init__(self, layout: Layout, dataset: Dataset, count: int, draws: int, rng: Generator) -> None:
        self.layout, self.dataset, self.count = layout, dataset, count
        width = sum(dataset.cells(within) for _, within in layout.values())
        if width > qmc.Sobol.MAXDIM:
            raise SpeccError(f"{width:,} effects would have to vary together, and the most is {qmc.Sobol.MAXDIM:,}.")
        most_members = max(dataset.cells(members) for members, _ in layout.values())
        points = qmc.Sobol(width, bits=_BITS, seed=rng).random_base2(ceil(log2(most_members * count / 2)))
        self._points = (points * 2**_BITS).astype(np.uint32)
        self._shifts = rng.integers(2**_BITS, size=(draws, width), dtype=np.uint32)

    def scores(self, draws: slice) -> dict[str, Named]:
        found, start = {}, 0
        for name, (members, within) in self.layout.items():
            shape = (*self.dataset.shape(members), self.count // 2)
            own = slice(start, start := start + self.dataset.cells(within))
            half = self._shifted(prod(shape), own, draws).reshape(-1, *shape, *self.dataset.shape(within))
            found[name] = Named((DRAW, *members, NODE, *within), np.concatenate([half, -half], len(shape)))
        return found

    def _shifted(self, count: int, columns: slice, draws: slice) -> Array:
        digits = self._points[:count, columns] ^ self._shifts[draws, None, columns]
        return special.ndtri((digits + 0.5) / 2**_BITS)
