"""The terms of the joint density, how those that share a latent are summed out, and what counts as an observation."""

from dataclasses import dataclass
from math import lgamma, prod
from operator import getitem

import numpy as np

from specc.arrays import Array
from specc.ir import Dataset, LatentBlock, Observe, Prior, Stochastic, state_values
from specc.ir.expr import Dims, Expr
from specc.reference.evaluate.distributions import log_density
from specc.reference.evaluate.evaluator import Evaluator
from specc.reference.evaluate.named import DRAW, Named, combine, scalar
from specc.reference.evaluate.operations import reduce_groups
from specc.reference.families.special import logsumexp


def term_cells(evaluator: Evaluator, term: Stochastic) -> Named:
    """The log density of each cell: 0 where it is unused, and never NaN."""
    cells = log_density(evaluator, term.density, wraps=isinstance(term, Observe))
    if isinstance(term, Prior) and term.ordered:
        cells = combine(np.add, cells, _ordering(evaluator, term, term.ordered))
    return combine(lambda x, used: np.where(used, np.fmax(x, -np.inf), 0.0), cells, evaluator.used_cells(term))


def _ordering(evaluator: Evaluator, prior: Prior, dim: str) -> Named:
    """-inf for an element that is out of order; identical elements share log K! between them."""
    size, event = evaluator.size(dim), prior.dist.event_dims
    normalised = dim not in (*prior.dist.dims, *event) and prior.dist.proper
    share = lgamma(size + 1) / size if normalised else 0.0
    rising = evaluator.along(lambda x: np.diff(x, prepend=-np.inf) > 0, evaluator.value(prior.ref), (dim,))
    return rising.collapse(np.all, event).map(lambda fine: np.where(fine, share, -np.inf))


class Enumeration:
    """Sums a block of latents out, by trying all their joint states along one extra axis.

    All elements of a latent take the same state at once. That is enough, because each cell reads one element.
    """

    def __init__(self, data: Evaluator, block: LatentBlock) -> None:
        self.block = block
        self.name = "+".join(latent.ref.name for latent in block.latents)
        self.axis = "@" + self.name
        ranges = [state_values(latent) for latent in block.latents]
        self.lowest = [lowest for lowest, _ in ranges]
        self.counts = tuple(max(1, int(np.nan_to_num(data.value(count).array))) for _, count in ranges)
        self.states = prod(self.counts)

    def values(self, states: Array) -> dict[str, Array]:
        """What each latent is in these joint states."""
        positions = np.unravel_index(states, self.counts)
        return {
            latent.ref.name: (lowest + position).astype(float)
            for latent, lowest, position in zip(self.block.latents, self.lowest, positions, strict=True)
        }

    def elements(self, evaluator: Evaluator, term: Stochastic, element: dict[str, Expr]) -> Array:
        """For each cell of a term, flattened, the flat position of the element that it reads."""
        flat = scalar(0)
        for dim in self.block.dims:
            size, index = scalar(evaluator.size(dim)), evaluator.value(element[dim])
            flat = combine(lambda flat, size, index: flat * size + np.nan_to_num(index), flat, size, index)
        return evaluator.array(flat, term.density.dims).ravel()

    def joint(self, evaluator: Evaluator, priors_only: bool = False) -> Array:
        """The log density of the block's terms, as [draw, element, state]."""
        outer, count = (DRAW, self.axis), prod(evaluator.shape(self.block.dims))
        total = np.zeros((count, *evaluator.shape(outer)))
        for term, element in self.block.terms:
            if isinstance(term, Prior) or not priors_only:
                cells = evaluator.array(term_cells(evaluator, term), term.density.dims + outer)
                owners = self.elements(evaluator, term, element)
                total += reduce_groups("sum", cells.reshape(-1, *total.shape[1:]), owners, count)
        return np.fmax(total, -np.inf).swapaxes(0, 1)

    def suspects(self, evaluator: Evaluator) -> dict[Stochastic, Named]:
        """For one draw, the cells that take away an element's last possible state, term by term."""
        count = prod(evaluator.shape(self.block.dims))
        possible = np.ones((count, self.states), dtype=bool)
        found = {}
        for term, element in self.block.terms:
            frame, owners = (*term.density.dims, self.axis), self.elements(evaluator, term, element)
            cells = evaluator.array(term_cells(evaluator, term).at({DRAW: 0}), frame)
            fatal = ~np.isfinite(cells).reshape(-1, self.states) & possible[owners.astype(int)]
            possible &= reduce_groups("sum", fatal.astype(float), owners, count) == 0
            none_left = ~possible[owners.astype(int)].any(1, keepdims=True)
            found[term] = Named(frame, (fatal & none_left).reshape(cells.shape))
        return found


def per_draw(evaluator: Evaluator, cells: Named, dims: Dims) -> Array:
    """As [draw, cell]."""
    return evaluator.array(cells, (DRAW, *dims)).reshape(evaluator.size(DRAW), -1)


Weights = dict[Enumeration, Array]  # for a chunk of draws, each block's log probabilities as [draw, element, state]


def normalised(logs: Array) -> Array:
    return logs - logsumexp(logs)[..., None]


@dataclass(frozen=True)
class Members:
    """Which cells of one `observe` make up which observations."""

    name: str
    dims: Dims
    cells: Array  # the used ones, as flat positions in `dims`
    observations: Array  # the one that each belongs to


@dataclass(frozen=True)
class Pointwise:
    """An observation is a used outcome cell, or an element of a latent block together with the cells that read it."""

    values: Array  # [batch, observation]
    dims: Dims
    cells: Array  # each observation's flat position in `dims`
    members: tuple[Members, ...]

    def labels(self, dataset: Dataset) -> list[str]:
        """Such as `12` or `s3, left`."""
        axes, shape = [dataset.texts(dim) for dim in self.dims], dataset.shape(self.dims)
        return [", ".join(map(getitem, axes, np.unravel_index(cell, shape))) for cell in self.cells]
