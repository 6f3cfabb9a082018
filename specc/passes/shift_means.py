"""Sample an intercept together with the means of its group effects. The Jacobian is 1, so the law adjusts nothing.

Before: the sampler moves `a` and `u[subject]`, and the model reads `a + u[subject]`
After: it moves `a_shifted = a + mean(u)`, and `u_reflected`, in which that mean is one coordinate

The data pin down `a + mean(u)`, and only the priors say how it divides. In the spec's coordinates that is a thin
ridge across all subjects at once, and a curved one if `u` is non-centred. In these, both directions are axes.
The same goes for a slope and its group slopes, a condition's mean, cutpoints, and the location in a non-centred prior.

Where groups lie inside larger ones, the finer effect takes in the coarser: `w_shifted = w + v[department of lecturer]`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from specc.ir import Prior, substitute
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower import Draft, count_distinct
from specc.passes.coordinates import deviation, deviation_in_source, is_unbounded, observations_for_each, sample_instead
from specc.passes.summands import Sum, Summand, location_of, sums_in

_FEWEST_OBSERVATIONS = 10  # for each group of a non-centred effect
_FEW_PARAMETERS = 400  # among so few, the warm-up's dense metric straightens such a ridge


@dataclass(frozen=True)
class _Shift:
    """The sampler's copy of `carrier` also holds `other`, or its mean over the dimensions that `carrier` lacks."""

    carrier: Summand
    other: Summand
    places: dict[str, e.Expr]  # where to read the other's remaining dimensions, for each cell of the carrier
    averaged: e.Dims
    cells: dict[str, e.Expr]  # the labels of the carrier to which this is confined

    @property
    def sign(self) -> int:
        return _relative_sign(self.carrier, self.other)


def shift_means(draft: Draft) -> None:
    if not (draft.sizes and any(_is_effect(prior) for prior in draft.model.parameters.values())):
        return
    shifts = _ShiftChoice(draft).shifts()
    means = {shift.other.ref: shift for shift in shifts if shift.averaged}
    values = {shift.other.ref: deviation(draft, shift.other.ref) for shift in shifts}
    in_source = {value: deviation_in_source(draft, ref) for ref, value in values.items()}

    def mean(shift: _Shift) -> e.Expr:
        """With each row counting once, it leaves a Normal model's intercept independent of the effects."""
        value = values[shift.other.ref]
        for dim in shift.averaged:
            rows, all_rows = _rows_in(draft, dim, shift.other.places[dim])
            share = rows / all_rows
            if share.dims:
                share = draft.name(f"{dim}_share_of_rows", share)
                in_source[share] = rows / all_rows
            value = e.total(value * share, [dim])
        return value

    offsets: dict[e.Ref, e.Expr] = defaultdict(lambda: e.Const(0))
    for shift in shifts:
        carrier, other = shift.carrier.ref, shift.other.ref
        draft.span = draft.model.priors[carrier.name].span
        value = mean(shift)
        if not shift.averaged and other in means:  # that part has gone to the intercept
            value = value - mean(means[other])
        value = e.take(value, shift.places)
        for dim, label in shift.cells.items():
            value = value * m.equal(m.position(dim), e.call("position", label))
        offsets[carrier] += shift.sign * value
        what = f"the mean of {other.name}" if shift.averaged else other.name
        draft.note("shift means", True, f"{carrier.name} is sampled together with {what}, which it trades off against")
    for carrier, offset in offsets.items():
        _add_to(draft, carrier, offset, substitute(offset, in_source))
    for effect, shift in means.items():
        if _is_exchangeable(draft.model.priors[effect.name], shift.averaged):
            _reflect(draft, shift)


def _add_to(draft: Draft, carrier: e.Ref, offset: e.Expr, in_source: e.Expr) -> None:
    along = draft.model.priors[carrier.name].ordered
    if along and carrier.name in draft.definitions:  # it is sampled as its first value and the steps from there
        first = m.equal(m.position(along), 0)
        offset, in_source = first * offset, first * in_source
    sample_instead(draft, carrier.name, "shifted", lambda old: old + in_source, lambda new: new - offset)


def _reflect(draft: Draft, shift: _Shift) -> None:
    """A Householder reflection that swaps the direction in which all groups move alike with one group's axis.

    That group's own deviation is spread over the others' axes, so it should be a typical one.
    """
    pivot: e.Expr = e.Const(1)
    for dim in shift.averaged:
        rows, all_rows = _rows_in(draft, dim, shift.other.places[dim])
        # Whole numbers, of which no two are equal, so that the reference and the data preparation pick the same.
        distance = m.absolute(rows * e.Size(dim) - all_rows) * e.Size(dim) + m.position(dim)
        pivot = pivot * m.equal(distance, e.Reduce("min", distance, dim))
    each = 1 / m.sqrt(e.count_cells(shift.averaged))
    normal = (pivot + each) / m.sqrt(1 + each)

    def reflected(value: e.Expr, normal: e.Expr) -> e.Expr:
        return value - normal * e.total(normal * value, shift.averaged)

    name = shift.other.ref.name
    named = draft.name(f"{name}_mirror", normal)
    sample_instead(draft, name, "reflected", lambda old: reflected(old, normal), lambda new: reflected(new, named))


def _is_effect(prior: Prior) -> bool:
    """Whether it has a value for each group, and an estimated spread."""
    estimated = any(arg.stage is e.Stage.PARAMETER for arg in _spread(prior))
    return bool(prior.ref.dims) and estimated and not prior.ordered


def _is_exchangeable(prior: Prior, groups: e.Dims) -> bool:
    """Reflecting would mix unlike scales, or spread one group's heavy tail over all."""
    normal = prior.dist.family in ("Normal", "MvNormal", "MvNormalCov")
    return normal and not any(dim in groups for arg in _spread(prior) for dim in arg.dims)


def _spread(prior: Prior) -> tuple[e.Expr, ...]:
    """The arguments that say how far a value lies from its prior's location."""
    location = location_of(prior.dist)
    return prior.dist.args[prior.dist.args.index(location) + 1 :] if location else ()


def _relative_sign(one: Summand, other: Summand) -> int:
    return 1 if one.number * other.number > 0 else -1


def _is_grouping(draft: Draft, index: e.Expr) -> bool:
    """Whether it is a factor of one table, never missing, or a look-up of such."""
    columns = draft.model.columns
    if isinstance(index, e.Take):
        return len(index.dims) == 1 and all(_is_grouping(draft, part) for part in index.children)
    column = columns.get(index.name) if isinstance(index, e.Ref) else None
    return column is not None and not column.optional and len(index.dims) == 1 and index.type.kind == "factor"


def _rows_in(draft: Draft, dim: str, index: e.Expr) -> tuple[e.Expr, e.Expr]:
    """How many rows each level has, and all together; or one each if there is no telling."""
    if not (_is_grouping(draft, index) and index.type.dim == dim):
        return e.Const(1), e.Size(dim)
    (row,) = index.dims
    return e.Reduce("sum", e.expand(e.Const(1), [row]), row, index), e.Size(row)


def _enclosing_levels(draft: Draft, places: dict[str, e.Expr], coarse: e.Expr) -> Iterator[e.Expr]:
    """For each dimension whose levels lie inside those of `coarse`: inside which.

    On other data, where they do not, this is still some level for each.
    """
    for dim, fine in places.items():
        if (
            _is_grouping(draft, fine)
            and _is_grouping(draft, coarse)
            and (fine.dims, fine.type.dim) == (coarse.dims, dim)
        ):
            (row,) = fine.dims
            levels = count_distinct(draft, [fine], row)
            if levels and levels == count_distinct(draft, [fine, coarse], row):
                summed = e.Reduce("sum", e.call("position", coarse), row, fine)
                yield e.call("floor", summed / m.maximum(_rows_in(draft, dim, fine)[0], 1))


class _ShiftChoice:
    """Which shifts pay. Any would be valid, so long as no parameter is needed to compute itself."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.priors = draft, draft.model.priors
        self.sums = sums_in(draft.model, draft.noncentred)
        self.uses: dict[e.Ref, list[tuple[Summand, Sum]]] = defaultdict(list)
        for whole in self.sums:
            for summand in whole:
                self.uses[summand.ref].append((summand, whole))
        self.found: dict[object, _Shift] = {}

    def shifts(self) -> list[_Shift]:
        for whole in self.sums:
            usable = [part for part in whole if self.draft.cells(part.ref.dims) and is_unbounded(self.draft, part.ref)]
            self._arrange(sorted(usable, key=self._rank))
        return list(self.found.values())

    def _rank(self, part: Summand) -> tuple[bool, bool, int | None]:
        """The best intercept comes first."""
        return self._is_effect(part.ref), part.ref.name in self.draft.noncentred, self.draft.cells(part.ref.dims)

    def _arrange(self, parts: list[Summand]) -> None:
        taken_in = set()
        for fine in parts:
            for coarse in parts:
                if self._takes_in(fine, coarse) and self._is_possible(shift := self._shift(fine, coarse)):
                    self._add(shift)
                    taken_in.add(coarse)
        for at, effect in enumerate(parts):
            if not self._is_effect(effect.ref):
                continue
            for intercept in parts[:at]:
                shift = self._shift(intercept, effect)
                if intercept in taken_in or not (shift.averaged and self._is_possible(shift)):
                    continue
                if effect in taken_in or self._pays(shift):
                    self._add(shift)
                break

    def _takes_in(self, fine: Summand, coarse: Summand) -> bool:
        smaller = (self.draft.cells(coarse.ref.dims) or 0) < (self.draft.cells(fine.ref.dims) or 0)
        if not (smaller and self._is_effect(fine.ref)):
            return False
        shift = self._shift(fine, coarse)
        between_groups = any(index.dims and not isinstance(index, e.Position) for index in shift.places.values())
        return not shift.averaged and (between_groups or self._is_effect(coarse.ref))

    def _pays(self, shift: _Shift) -> bool:
        """Where the data say little about each group, the ridge is wide and the spec's coordinates are as good."""
        draft, name = self.draft, shift.other.ref.name
        if name not in draft.noncentred:
            return True
        # The compiler non-centres an effect for its vaguest part, and another part may still make a thin ridge.
        few = sum(draft.cells(prior.ref.dims) or 0 for prior in draft.model.parameters.values()) <= _FEW_PARAMETERS
        vague = few and self.priors[name].coordinates is None
        if vague or observations_for_each(draft, name, shift.averaged) < _FEWEST_OBSERVATIONS:
            draft.span = self.priors[name].span
            draft.note("shift means", False, f"{name}: the data say too little about each of its values")
            return False
        return True

    def _is_effect(self, ref: e.Ref) -> bool:
        return _is_effect(self.priors[ref.name])

    def _shift(self, carrier: Summand, other: Summand) -> _Shift:
        own = {dim: index for dim, index in carrier.places.items() if dim != self.priors[carrier.ref.name].ordered}
        places, averaged, cells = {}, [], {dim: index for dim, index in own.items() if not index.dims}
        for dim, index in other.places.items():
            if own.get(dim) == index:
                cells.pop(dim, None)
            elif not index.dims:
                places[dim] = index
            elif level := next(_enclosing_levels(self.draft, own, index), None):
                places[dim] = level
            else:
                averaged.append(dim)
        return _Shift(carrier, other, places, tuple(averaged), cells)

    def _add(self, shift: _Shift) -> None:
        self.found.setdefault((shift.carrier.ref, shift.other.ref, shift.sign, *shift.cells.items()), shift)

    def _is_possible(self, shift: _Shift) -> bool:
        carrier, other = shift.carrier.ref, shift.other.ref
        centred = carrier.name not in self.draft.noncentred
        return centred and self._always_together(shift) and not self._needs(other, carrier)

    def _always_together(self, shift: _Shift) -> bool:
        """If the model also read the carrier alone, the data would pin it down, and the shift would make a ridge."""
        for use, whole in self.uses[shift.carrier.ref]:
            elsewhere = any(not use.places[dim].dims and use.places[dim] != at for dim, at in shift.cells.items())
            beside = (part.ref == shift.other.ref and _relative_sign(use, part) == shift.sign for part in whole)
            if not (elsewhere or any(beside)):
                return False
        return True

    def _needs(self, ref: e.Ref, carrier: e.Ref) -> bool:
        """Whether the carrier may be needed to compute what `ref` adds to a sum."""
        direct = [shift.other.ref for shift in self.found.values() if shift.carrier.ref == ref]
        behind = set()
        if ref.name in self.draft.noncentred:
            behind = self.draft.model.priors_behind(*_spread(self.priors[ref.name])) & self.priors.keys()
        direct += [self.priors[name].ref for name in behind]
        return ref == carrier or any(self._needs(other, carrier) for other in direct)
