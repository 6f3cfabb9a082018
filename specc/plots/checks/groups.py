"""Splitting an outcome's observations by columns, dimensions or expressions."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from specc.arrays import Array
from specc.errors import SpeccError
from specc.ir import Model, Observe
from specc.ir import expr as e
from specc.plots.checks.sequences import places_in_sequence, sequence_columns, sequence_name
from specc.problem import Problem
from specc.results import read_expressions
from specc.words import did_you_mean, first_of

FEW_GROUPS = 6
_DISTINCT_NUMBERS = 30  # a column of numbers with more is cut into bins of equal counts
_BINS = 10


@dataclass(frozen=True)
class Groups:
    """Observations split up for a figure, such as by condition."""

    name: str
    labels: list[str]
    titles: list[list[str]]  # for each group, `name: label` of each column
    members: list[Array]  # the positions of each group's observations
    places: Array | None = None  # where the groups lie, if they are on a number line
    notes: Sequence[str] = ()  # for the caption

    def among(self, observations: Array) -> Groups:
        """The groups of only these observations, which are sorted, and numbered anew."""
        members = [np.flatnonzero(np.isin(observations, each)) for each in self.members]
        kept = [at for at, each in enumerate(members) if len(each)]
        labels, titles = [self.labels[at] for at in kept], [self.titles[at] for at in kept]
        places = None if self.places is None else self.places[kept]
        return Groups(self.name, labels, titles, [members[at] for at in kept], places)


@dataclass(frozen=True)
class Levels:
    """The groups that one splitter makes. They come from the real data, and then sort any data set's values."""

    name: str
    texts: list[str]
    numbers: Array  # each level's value, or with `cuts` its mean
    is_amount: bool = False
    cuts: Array | None = None  # between bins
    has_missing: bool = False  # as a last level
    note: str = ""  # for the caption, if a level pools several values

    @property
    def places(self) -> Array | None:
        return self.numbers if self.is_amount and not self.has_missing and len(self.texts) > 2 else None

    def codes(self, values: Array) -> Array:
        """-1 for a value that is none of the levels."""
        known = self._known_codes(values)
        return np.where(np.isfinite(values), known, len(self.numbers)) if self.has_missing else known

    def _known_codes(self, values: Array) -> Array:
        if self.cuts is not None:
            return np.where(np.isfinite(values), np.searchsorted(self.cuts, values), -1)
        if not len(self.numbers):
            return np.full(values.shape, -1)
        nearest = np.searchsorted(self.numbers, values).clip(max=len(self.numbers) - 1)
        return np.where(self.numbers[nearest] == values, nearest, -1)


@dataclass(frozen=True)
class Splitter:
    """One `--by` or `--panel`."""

    name: str
    expr: e.Expr
    only: tuple[str, ...] = ()  # the levels that were listed, as in `subject=3,7`
    keeps_missing: bool = False  # as a level, such as the go trials for a stop signal's delay

    def along(self, dims: e.Dims) -> Splitter:
        """Beside a value for each subject, `subject` is that dimension and not the column."""
        is_dimension = self.name in dims and not self.fits(dims)
        return replace(self, expr=e.Position(self.name)) if is_dimension else self

    def fits(self, dims: e.Dims) -> bool:
        return set(self.expr.dims) <= set(dims)

    def levels(self, problem: Problem, values: Array, binned: bool = True) -> tuple[Levels, Array]:
        """With the values that the levels sort. Many numbered rows count by their place in a learner's sequence."""
        model, name, dim = problem.model, self.name, self.expr.type.dim
        if dim and self.expr == e.Position(name) and model.dim(dim).origin == "rows" and self._is_long(problem, dim):
            within = sequence_columns(model, dim)
            name, dim = sequence_name(dim, within), None
            values = places_in_sequence(problem, self.name, within)[values.astype(int)]
        if dim:
            levels = Levels(name, problem.dataset.texts(dim), np.arange(problem.dataset.size(dim)))
        else:
            known = np.array([0, 1]) if self.expr.type == e.BOOL else values[np.isfinite(values)]
            levels = _numeric_levels(name, known, binned and not self.only)
            if levels.note and self.name in model.names and (known % 1 == 0).all():  # only a name can take a list
                some = ",".join(f"{x:.10g}" for x in np.unique(known)[:3])
                levels = replace(levels, note=f"{levels.note} For single values, list them, as in {self.name}={some}.")
        if self.keeps_missing and not self.only and not np.isfinite(values).all():
            levels = replace(levels, texts=[*levels.texts, "missing"], has_missing=True)
        return self._listed(levels), values

    def _is_long(self, problem: Problem, dim: str) -> bool:
        return problem.dataset.size(dim) > _DISTINCT_NUMBERS

    def _listed(self, levels: Levels) -> Levels:
        for text in self.only:
            if text not in levels.texts:
                hint = did_you_mean(text, levels.texts[:1000]) or f" Its levels are {first_of(levels.texts, 8)}."
                raise SpeccError(f"'{text}' is not a level of '{self.name}'.{hint}")
        kept = [at for at, text in enumerate(levels.texts) if text in self.only]
        return (
            replace(levels, texts=[levels.texts[at] for at in kept], numbers=levels.numbers[kept]) if kept else levels
        )


def _numeric_levels(name: str, known: Array, binned: bool) -> Levels:
    distinct = np.unique(known)
    if len(distinct) <= _DISTINCT_NUMBERS or not binned:
        return Levels(name, [f"{x:.10g}" for x in distinct], distinct, True)
    cuts = np.quantile(known, np.linspace(0, 1, _BINS + 1)[1:-1])
    bins = np.searchsorted(cuts, known)
    filled = np.unique(bins)
    inside = [known[bins == each] for each in filled]
    texts = [f"{x.min():.3g} to {x.max():.3g}" for x in inside]
    note = f"The {len(distinct):,} values of {name} are pooled in {len(filled)} bins of about equal counts."
    return Levels(name, texts, np.array([x.mean() for x in inside]), True, cuts[filled[:-1]], note=note)


def notes_on_bins(levels: Sequence[Levels]) -> list[str]:
    return [each.note for each in levels if each.note]


def read_splitters(problem: Problem, texts: Sequence[str], flag: str) -> list[Splitter]:
    """Each is a name, a name with some of its levels (`subject=3,7`), or an expression, which may be given a name."""
    model = problem.model
    named: dict[str, e.Expr] = {dim: e.Position(dim) for dim in model.dims}
    named |= {name: each.ref for name, each in (model.columns | model.definitions | model.priors).items()}
    named |= {name: state.ref for name, (_, state) in model.states.items()}
    found: dict[str, Splitter] = {}
    for text in texts:
        name, _, levels = (part.strip() for part in text.partition("="))
        if name in named and not levels.startswith("="):
            found[text] = Splitter(name, named[name], tuple(filter(None, map(str.strip, levels.split(",")))))
        elif text.isidentifier():
            raise _cannot_split(problem, list(model.observations.values()), text)
    others = [text for text in dict.fromkeys(texts) if text not in found]
    read = read_expressions(problem, others, flag, factors=True)
    found |= {text: Splitter(*each) for text, each in zip(others, read, strict=True)}
    return [found[text] for text in dict.fromkeys(texts)]


def with_missing_levels(model: Model, asked: Sequence[Splitter]) -> list[Splitter]:
    """A gap in a predictor is a condition like any other. One in an outcome or a `lag` is not."""
    predictors = [column.ref for name, column in model.columns.items() if name not in model.outcome_columns]
    return [replace(each, keeps_missing=each.expr in predictors) for each in asked]


def splitters(problem: Problem, observe: Observe) -> dict[str, e.Expr]:
    """What has one value for each observation: columns, definitions made from data, and dimensions."""
    model, dims = problem.model, observe.dims
    named = (each.ref for each in (model.columns | model.definitions).values())
    fitting = {x.name: x for x in named if x.stage is e.Stage.DATA and x.dims and set(x.dims) <= set(dims)}
    return {**{dim: e.Position(dim) for dim in dims}, **fitting}


def suited(observe: Observe, asked: Sequence[Splitter]) -> list[Splitter]:
    """Those that the data give for each of its observations."""
    along = (each.along(observe.dims) for each in asked)
    return [x for x in along if x.expr.stage is e.Stage.DATA and x.expr.dims and x.fits(observe.dims)]


def check_splitters(problem: Problem, observations: Sequence[Observe], by: Sequence[str], flag: str = "--by") -> None:
    for splitter in read_splitters(problem, by, flag):
        if not any(suited(observe, [splitter]) for observe in observations):
            raise _cannot_split(problem, observations, splitter.name)


def _cannot_split(problem: Problem, observations: Sequence[Observe], name: str) -> SpeccError:
    known = {name for observe in observations for name in splitters(problem, observe)}
    return SpeccError(
        f"cannot split the outcome by '{name}'.{did_you_mean(name, known)} "
        f"These have one value for each observation: {', '.join(sorted(known)) or 'none'}."
    )


def conditions(problem: Problem, observe: Observe, besides: Collection[str] = ()) -> list[Splitter]:
    """The first factor with few levels that the outcome is modelled on, if there is one; declared levels go first."""
    model, known = problem.model, splitters(problem, observe)
    outcomes = model.names_behind(*(x for each in model.observations.values() for x in each.outcomes))
    read = model.names_behind(observe.dist) - outcomes - set(besides)
    levels = {name: expr.type.dim for name, expr in known.items() if name in read}
    few = {name: dim for name, dim in levels.items() if dim and 1 < problem.dataset.size(dim) <= FEW_GROUPS}
    return [Splitter(name, known[name]) for name in sorted(few, key=lambda x: model.dim(few[x]).labels is None)[:1]]


def split(problem: Problem, observe: Observe, by: Sequence[Splitter], binned: bool = True) -> Groups:
    """By the real data. Missing values are a group of their own, which comes last."""
    columns, kept = [], np.array(True)
    for splitter in by:
        values = problem.at_used_cells(observe, splitter.expr)
        levels, values = replace(splitter, keeps_missing=True).levels(problem, values, binned)
        columns.append((levels, levels.codes(values)))
        kept = kept & (columns[-1][1] >= 0)
    chosen, names = np.flatnonzero(kept), [levels.name for levels, _ in columns]
    if not len(chosen):
        raise SpeccError(f"no observation of '{observe.name}' has these levels of {', '.join(names)}.")
    found, group = np.unique(np.column_stack([codes[chosen] for _, codes in columns]), axis=0, return_inverse=True)
    rows = [[levels.texts[code] for code, (levels, _) in zip(row, columns, strict=True)] for row in found]
    titles = [[f"{name}: {level}" for name, level in zip(names, row, strict=True)] for row in rows]
    members = np.split(chosen[np.argsort(group.ravel(), kind="stable")], np.bincount(group.ravel()).cumsum()[:-1])
    places = columns[0][0].places
    on_a_line = places[found[:, 0]] if len(by) == 1 and places is not None else None
    notes = notes_on_bins([levels for levels, _ in columns])
    return Groups(", ".join(names), [", ".join(row) for row in rows], titles, members, on_a_line, notes)
