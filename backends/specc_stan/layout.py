"""Which Stan type holds a value with named dimensions."""

from dataclasses import dataclass

from specc.codegen import Names
from specc.ir import Derive, Program
from specc.ir.expr import Dims, Ref, base
from specc_stan.reserved import RESERVED

_INNER_RANK = {"ordered": 1, "simplex": 1, "cholesky_corr": 2}


@dataclass(frozen=True)
class Storage:
    """An array along `outer` of scalars, vectors or matrices along `inner`."""

    outer: Dims
    inner: Dims

    @property
    def axes(self) -> Dims:
        return self.outer + self.inner


class Layout:
    """The two longest dimensions make a matrix. Arithmetic goes by column, so columns run along the longest."""

    def __init__(self, program: Program, names: Names | None = None) -> None:
        self.lengths = program.lengths
        self.names = names or Names(program, RESERVED)
        self.integers = {given.ref.name for given in program.inputs if given.role != "real"}
        self.ranks = {p.ref.name: _INNER_RANK[p.constraint] for p in program.parameters if p.constraint in _INNER_RANK}
        derived = [step for step in program.preparation if isinstance(step, Derive)]
        masked = any(step.helper == "cells_where" for step in derived)
        self.maybe_empty = {dim for step in derived for dim in step.new_dims if masked}

    def sizes(self, dims: Dims) -> Dims:
        """Those whose sizes are data. Dimensions that are always equally long may share one."""
        return tuple({self.names.size(dim): dim for dim in dims}.values())

    def length(self, dim: str) -> int:
        return self.lengths[base(dim)]

    def longest_first(self, dims: Dims) -> Dims:
        return tuple(sorted(dims, key=lambda dim: -self.length(dim)))

    def storage(self, ref: Ref) -> Storage:
        if rank := self.ranks.get(ref.name):
            return Storage(ref.dims[:-rank], ref.dims[-rank:])
        ordered = self.longest_first(ref.dims)
        return Storage(ordered[::-1], ()) if ref.name in self.integers else Storage(ordered[2:], ordered[:2])

    def declaration(self, ref: Ref, bounds: str = "", constraint: str = "") -> str:
        storage = self.storage(ref)
        outer, inner = (", ".join(map(self.names.size, dims)) for dims in (storage.outer, storage.inner))
        if constraint:
            kind = f"{constraint}[{self.names.size(storage.inner[0])}]"
        else:
            element = "int" if ref.name in self.integers else ("real", "vector", "matrix")[len(storage.inner)]
            kind = element + (f"<{bounds}>" if bounds else "") + (f"[{inner}]" if inner else "")
        return f"{f'array[{outer}] ' if outer else ''}{kind} {self.names.of(ref)}"
