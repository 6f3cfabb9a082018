"""What a recovery simulates: the design at each size that is asked for, and the values that are held."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from specc.arrays import Points
from specc.batch.held_values import At, Held, held_values
from specc.batch.power import read_conditions
from specc.batch.replicates import Replicator, drawable, plan_replicates
from specc.batch.sizes import SizeGrid, resize, size_grid, size_text
from specc.data import Settings, Sources
from specc.files import expanded
from specc.frontend import Spec
from specc.problem import Problem, bind_design
from specc.reference import draw_prior
from specc.results import Posterior, Quantity
from specc.seeds import stream
from specc.simulate import outside_prior


@dataclass(frozen=True)
class Design:
    """The study at one size."""

    sizes: dict[str, int]  # as asked for; empty for the file's own design
    replicator: Replicator
    conditions: list[Quantity]
    balance: list[dict[str, Any]]
    changed: set[str]  # the dimensions that have other members than in the file

    @property
    def size(self) -> int | dict[str, int] | None:
        """For JSON: a number if one grouping is resized."""
        return next(iter(self.sizes.values())) if len(self.sizes) == 1 else self.sizes or None

    @property
    def where(self) -> str:
        return f" at {size_text(self.sizes)}" if self.sizes else ""


@dataclass(frozen=True)
class Study:
    """All that a recovery is to simulate."""

    designs: list[Design]
    at_point: bool
    inputs: list[Path]  # the files that no figure may replace
    warnings: list[str]


def bind_both(
    spec: Spec, other: Spec | None, sources: Sources, constants: Settings, simulate_constants: Settings
) -> list[Problem]:
    """The spec to fit and, if it differs, the one that simulates, which takes what it has names for."""
    problem = bind_design(spec, sources, constants)
    problem.require_parameters()
    if not (other or simulate_constants):
        return [problem]
    model = (other or spec).model
    tables = {name: given for name, given in sources.items() if name in model.tables}
    values = {name: value for name, value in constants.items() if name in model.constants}
    return [problem, bind_design(other or spec, tables, {**values, **simulate_constants})]


def plan_study(
    problems: list[Problem], given: set[str], at: At | None, size: SizeGrid, expressions: Sequence[str]
) -> Study:
    """`problems` come from `bind_both`, and `given` are the constants that the user has set."""
    grid = size_grid(size)
    resized = [resize(problems, sizes, given) for sizes in grid]
    held = Held() if at is None else held_values(problems[-1], at, set().union(*(each.changed for each in resized)))
    designs = []
    for sizes, each in zip(grid, resized, strict=True):
        conditions = read_conditions(each.problems[0], expressions)
        replicator = plan_replicates(each.problems[0], each.problems[-1], held.point)
        designs.append(Design(sizes, replicator, conditions, each.balance, each.changed))
    warnings = [
        *problems[0].dataset.doubts,
        *held.warnings,
        *(warning for each in resized for warning in each.warnings),
    ]
    warnings += outside_prior_at(designs[0].replicator.source, held.point)
    inputs = files_behind(problems, [] if at is None else [at])
    return Study(designs, at is not None, inputs, list(dict.fromkeys(warnings)))


def outside_prior_at(source: Problem, held: Points) -> list[str]:
    if not held:
        return []
    return list(outside_prior(source, draw_prior(source.reference, 1, stream(0, "example"), drawable(source, held))))


def files_behind(problems: Sequence[Problem], points: Sequence[At]) -> list[Path]:
    point_files = [expanded(at) for at in points if not isinstance(at, Mapping | Posterior)]
    return [*(file for problem in problems for file in problem.inputs), *point_files]
