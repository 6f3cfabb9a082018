"""What the optimiser may know about the data: enough to tell whether a rewrite pays, never whether it is valid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Plan:
    """Counts from the data. Without any, the rewrites that pay only on large tables decline."""

    sizes: Mapping[str, int] = field(default_factory=dict)
    # How many distinct rows some columns of one table have. `x?` stands for whether x is missing.
    distinct: Callable[[frozenset[str]], int] | None = None
    # How many rows the commonest of those has.
    longest_group: Callable[[frozenset[str]], int] | None = None
    # For group-level parameters without a modifier: whether to non-centre, and why.
    noncentre: Mapping[str, tuple[bool, str]] = field(default_factory=dict)
