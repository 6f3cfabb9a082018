"""The log likelihood of each observation."""

from dataclasses import dataclass

import numpy as np

from specc.arrays import Array
from specc.errors import Span
from specc.ir import Dataset
from specc.ir.expr import Dims, base


@dataclass(frozen=True)
class Members:
    """The used cells of one `observe`, as flat positions in `dims`, and the observation that each belongs to."""

    name: str
    dims: Dims
    cells: Array
    observations: Array
    span: Span


@dataclass(frozen=True)
class Pointwise:
    """An observation is a used outcome cell, or an element of a latent block together with the cells that read it."""

    values: Array  # [batch, observation]
    dims: Dims
    cells: Array  # each observation's flat position in `dims`
    members: tuple[Members, ...]

    def positions(self, dataset: Dataset) -> dict[str, Array]:
        """Each observation's position along each of `dims`."""
        positions = np.unravel_index(self.cells, dataset.shape(self.dims)) if self.dims else ()
        return dict(zip(self.dims, positions, strict=True))

    def labels(self, dataset: Dataset) -> list[str]:
        """Such as `12` or `s3, left`."""
        axes = [[str(dataset.labels[base(dim)][at]) for at in along] for dim, along in self.positions(dataset).items()]
        return [", ".join(parts) for parts in zip(*axes, strict=True)] if axes else [""] * len(self.cells)
