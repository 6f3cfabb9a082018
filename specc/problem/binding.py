"""A spec bound to its data: what every command that computes starts from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

from specc.data import FileRows, Source, load_dataset
from specc.errors import Span, SpeccError
from specc.frontend import Spec
from specc.ir import Dataset, Model, Statement
from specc.ir.expr import Dims
from specc.reference import Reference, check_data, evaluate_data


@dataclass(frozen=True)
class Problem:
    """`inputs` are the files that it was read from, which no output may replace."""

    spec: Spec
    dataset: Dataset
    inputs: tuple[Path, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.spec, self.dataset, self.inputs)  # another process builds its own reference

    @property
    def model(self) -> Model:
        return self.spec.model

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.model, self.dataset)

    def with_statements(self, statements: Sequence[Statement]) -> Problem:
        return replace(self, spec=replace(self.spec, model=replace(self.model, statements=tuple(statements))))

    def element_names(self, name: str, dims: Dims) -> list[str]:
        """`name[label,label]` for each cell, the last dimension moving fastest."""
        return [f"{name}[{','.join(cell)}]" for cell in product(*map(self.dataset.texts, dims))] if dims else [name]

    def require_parameters(self) -> None:
        if not self.model.parameters:
            raise SpeccError(
                "this spec has no continuous parameter, so a sampler has nothing to move. "
                "Give an unknown quantity a prior, such as 'mu ~ Normal(0, 1)'.",
                Span(self.spec.file),
            )


def bind(
    spec: Spec,
    sources: Mapping[str, Source] | None = None,
    constants: Mapping[str, float] | None = None,
    levels: Mapping[str, Sequence[str]] | None = None,
) -> Problem:
    """Read and check the tables. `sources` replace tables' files, and `constants` the values of `const`s."""
    model, sources = spec.model, sources or {}
    dataset = load_dataset(model, spec.folder, sources, constants or {}, partial(evaluate_data, model), levels or {})
    check_data(model, dataset)
    return Problem(spec, dataset, (Path(spec.file).absolute(), *files_behind(dataset)))


def files_behind(dataset: Dataset) -> list[Path]:
    rows = (rows for rows in dataset.rows.values() if isinstance(rows, FileRows))
    return [Path(file).absolute() for each in rows for file in each.files]
