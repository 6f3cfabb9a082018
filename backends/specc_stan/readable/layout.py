"""The names and Stan types of a readable program, and of the bodies of its functions."""

from collections.abc import Iterable
from itertools import chain, count

from specc.codegen import Names
from specc.ir import Program, RowLoop, ordinal
from specc.ir import expr as e
from specc.lower import made_by
from specc_stan.layout import Layout, Storage
from specc_stan.reserved import RESERVED

LOG_LIK = "log_lik"
PAIR = "#pair"  # the dimension along which `rt, response` lie
_OWN = (LOG_LIK, "whole_number", "counts_rng", "category_rng")
_SHORT = 5  # a guess at the length of a dimension that only a function has


class ReadableNames(Names):
    def __init__(self, program: Program, reserved: Iterable[str]) -> None:
        super().__init__(program, {*RESERVED, *_OWN, *reserved})
        self.given["size", PAIR] = "2"

    def is_free(self, name: str) -> bool:
        return name not in self._fresh.taken

    def free_wish(self, *wishes: str) -> str:
        """The first that is not taken; or else the last, with an ordinal."""
        later = (f"{ordinal(at)}_{wishes[-1]}" for at in count(1))
        return next(filter(self.is_free, chain(wishes, later)))


class ReadableLayout(Layout):
    """Outputs have the spec's order of axes, and other values the longest first. The last two make a matrix."""

    names: ReadableNames

    def __init__(self, program: Program, reserved: Iterable[str] = (), by_rows: Iterable[str] = ()) -> None:
        """The values in `by_rows` are arrays of vectors. That changes no name and no order of axes."""
        super().__init__(program, ReadableNames(program, reserved))
        self.by_rows = set(by_rows)
        bounds = [end for each in program.parameters for end in (each.lower, each.upper) if isinstance(end, e.Ref)]
        self.in_order = {ref.name for ref in (*program.outputs, *bounds)}
        # How matrices have been used. One that is only ever taken a row at a time had better be in `by_rows`.
        self.row_uses: set[str] = set()
        self.other_uses = {ref.name for ref in (*(each.ref for each in program.parameters), *bounds)}
        for step in program.all_steps:
            for ref in made_by(step):
                self.names.of(ref)  # before any counter or local can take the name
                if isinstance(step, RowLoop) and ref.dims[0] == step.dim and len(ref.dims) > 1:
                    self.ranks[ref.name] = min(len(ref.dims) - 1, 2)
        for dim in program.dims.values():
            if isinstance(dim.size, e.Size):
                self.names.given["size", dim.name] = self.names.size(dim.size.dim)

    def length(self, dim: str) -> int:
        return self.lengths.get(e.base(dim), _SHORT)

    def storage(self, ref: e.Ref) -> Storage:
        as_given = ref.name in self.in_order or ref.name in self.ranks
        axes = ref.dims if as_given else self.longest_first(ref.dims)
        rank = 0 if ref.name in self.integers else self.ranks.get(ref.name, 1 if ref.name in self.by_rows else 2)
        first_inner = max(len(axes) - rank, 0)
        return Storage(axes[:first_inner], axes[first_inner:])

    def new_value(self, wishes: Iterable[str], dims: e.Dims, kind: e.Type = e.REAL) -> e.Ref:
        return e.Ref(self.names.unused_value(self.names.free_wish(*wishes)), dims, kind, e.Stage.PARAMETER)
