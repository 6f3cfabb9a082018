"""The designs that `--size` asks for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from specc import limits
from specc.arrays import Array
from specc.batch.sizes.belonging import Owners, find_owners, grouping_named
from specc.batch.sizes.copying import copied
from specc.batch.sizes.dealing import deal
from specc.batch.sizes.kinds import Kinds, find_kinds
from specc.errors import SpeccError, check_count
from specc.problem import Problem, check_design
from specc.words import printable

SizeGrid = Mapping[str, int | Sequence[int]]


@dataclass(frozen=True)
class Resized:
    """One design, as each of the specs that share it sees it."""

    problems: list[Problem]
    changed: set[str]  # the dimensions that have new members
    balance: list[dict[str, Any]]  # for each way in which a grouping's levels differ, how many there are of each kind
    warnings: list[str]


def size_grid(size: SizeGrid) -> list[dict[str, int]]:
    """Every combination, the first grouping changing fastest. Without any, the one design that the file has."""
    if not isinstance(size, Mapping):
        raise SpeccError('size= takes groupings with their sizes, such as {"subject": [20, 40]}.')
    counts = {name: np.array(given, object).ravel().tolist() for name, given in size.items()}
    for name, each in counts.items():
        for count in each:
            check_count(f"--size {name}", count, 1, limits.DESIGN_ROWS)
        if len(set(each)) < max(1, len(each)):
            raise SpeccError(f"--size takes each size once, such as {name}=20,40,60.")
    check_count("the number of sizes", prod(map(len, counts.values())), 1, limits.DESIGNS)
    return [dict(zip(counts, map(int, sizes[::-1]), strict=True)) for sizes in product(*reversed(counts.values()))]


def size_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{printable(name)}={count}" for name, count in sizes.items())


def resize(problems: Sequence[Problem], sizes: Mapping[str, int], given: Collection[str]) -> Resized:
    """The problems are of the same rows. `given` are the constants that the user has set."""
    groupings = {name: _grouping(problems, name) for name in sizes}
    if len(set(groupings.values())) < len(sizes):
        raise SpeccError(f"--size names one grouping twice: {', '.join(sizes)}.")
    done = Resized(list(problems), set(), [], [])
    try:
        # Schools before pupils, because repeating a school changes the number of pupils.
        for name in sorted(sizes, key=lambda name: problems[groupings[name][0]].dataset.size(groupings[name][1])):
            _resize_one(done, *groupings[name], sizes[name], given)
        for name, (lead, dim) in groupings.items():
            if done.problems[lead].dataset.size(dim) != sizes[name]:
                raise SpeccError(f"the number of '{name}' follows from another of these sizes. Leave one out.")
        for problem in done.problems if sizes else ():
            check_design(problem.model, problem.dataset)
    except SpeccError as refusal:
        raise SpeccError(f"--size {size_text(sizes)}: {refusal.message}", refusal.span) from None
    return done


def _grouping(problems: Sequence[Problem], name: str) -> tuple[int, str]:
    """The spec that knows most about the design and has this grouping, and the grouping's dimension in it."""

    def knowledge(at: int) -> tuple[bool, int]:
        return name in problems[at].model.names, len(problems[at].model.columns)

    lead = max(range(len(problems)), key=knowledge)
    return lead, grouping_named(problems[lead].model, name, problems[lead].spec.file)


def _resize_one(done: Resized, lead: int, dim: str, size: int, given: Collection[str]) -> None:
    leader = done.problems[lead]
    count = leader.dataset.size(dim)
    owners = find_owners(leader, dim, {dim: np.arange(count)})
    kinds, traits = find_kinds(leader, owners, count)
    copies = deal(kinds, traits, count, size)
    for at, problem in enumerate(done.problems):
        own = owners if at == lead else find_owners(problem, dim, dict(_shared_owners(leader, owners, problem)))
        done.problems[at] = replace(problem, dataset=copied(problem, own, copies, given))
        done.changed.update(own)
    for each in kinds:
        counts = np.bincount(each.of_levels, copies).astype(int)
        done.balance.append({"grouping": dim, "by": each.column, "counts": counts.tolist(), "equal": each.equal})
        done.warnings.extend(_imbalance(dim, each, counts))


def _shared_owners(leader: Problem, owners: Owners, other: Problem) -> Iterator[tuple[str, Array]]:
    """Another spec may call the table otherwise, or not declare the grouping at all."""
    for dim, owner in owners.items():
        if rows := leader.dataset.rows.get(dim):
            alike = [name for name, theirs in other.dataset.rows.items() if np.array_equal(theirs.lines, rows.lines)]
            yield from ((name, owner) for name in alike if name == dim or name not in leader.dataset.rows)
        elif other.dataset.labels.get(dim) == leader.dataset.labels[dim]:
            yield dim, owner


def _imbalance(dim: str, kinds: Kinds, counts: Array) -> Iterator[str]:
    start, what = f"--size {dim}={counts.sum()}", f"kinds of '{kinds.column}'" if kinds.column else "lists"
    if kinds.column and not kinds.equal:
        if not counts.all():
            yield f"{start} leaves {(counts == 0).sum():,} of the {len(counts):,} {what} empty."
        return
    for share in np.unique(kinds.shares.round(12)):
        if np.ptp(peers := counts[kinds.shares.round(12) == share]):
            cure = f" A multiple of {len(peers):,} can be." * bool(kinds.equal and counts.sum() % len(peers))
            spread = f"from {peers.min():,} to {peers.max():,}"
            yield f"{start} cannot be balanced: the {len(peers):,} {what} get {spread} each.{cure}"
            return
