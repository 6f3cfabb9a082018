"""Turn `observe` into terms over the cells that count, and sum out discrete latents."""

from dataclasses import replace
from functools import cache, reduce
from math import inf

from specc.ir import (
    ALWAYS,
    Define,
    LatentBlock,
    Observe,
    Term,
    constant,
    latent_blocks,
    map_children,
    reduce_all,
    simplify,
    state_values,
)
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower.distributions import at_or_above
from specc.lower.draft import Draft
from specc.lower.rows import at, cells_where

_STATES = 3  # a guess at how many values a latent has


def add_observations(draft: Draft) -> None:
    blocks = latent_blocks(draft.model)
    summed = {id(statement) for block in blocks for statement, _ in block.terms}
    for observe in draft.model.observations.values():
        draft.span = observe.span
        if id(observe) not in summed:
            for part, (suffix, density, used) in enumerate(_parts(observe)):
                name = draft.fresh(f"{observe.name}_{'likelihood' if suffix == 'used' else suffix}")
                value = _on_cells(draft, density, used, observe.name, suffix)
                subject = observe.name if suffix == "used" else name
                draft.terms.append(Term(name, value, observe.span, subject, "" if part else observe.comment))
    for block in blocks:
        _sum_out(draft, block)


def _parts(observe: Observe) -> list[tuple[str, e.Expr, e.Expr]]:
    """Censoring at fixed bounds splits the cells into those seen, those below and those above."""
    dist, used = observe.dist, observe.used or ALWAYS
    if dist.family != "Censored" or any(bound.stage is e.Stage.PARAMETER for bound in dist.args[1:]):
        return [("used", observe.density, used)]
    inner, (lower, upper), (y,) = dist.inner[0], dist.args[1:], observe.outcomes
    sides = [
        ("below", e.LogDensity("cdf", inner, (lower,)), y <= lower),
        ("above", e.LogDensity("ccdf", inner, (at_or_above(inner, upper),)), y >= upper),
    ]
    sides = [side for side, bound in zip(sides, (lower, upper), strict=True) if constant(bound) not in (-inf, inf)]
    seen = ("seen", e.LogDensity("pdf", inner, (y,)), m.all_of([~beyond for _, _, beyond in sides]))
    return [
        (suffix, replace(density, values=(e.expand(density.values[0], y.dims),)), used & cells)
        for suffix, density, cells in (seen, *sides)
    ]


def _on_cells(draft: Draft, density: e.Expr, used: e.Expr, hint: str, suffix: str) -> e.Expr:
    used = simplify(used)
    if constant(used) == 1 or not used.dims:
        return m.where(used, density, 0)
    return at(draft, density, cells_where(draft, used, hint, suffix)[1], suffix)


def _sum_out(draft: Draft, block: LatentBlock) -> None:
    """Evaluate each term at every value of the latents, add the terms up by element, and take the log of the sum."""
    draft.span = block.latents[0].span
    values: dict[str, e.Expr] = {}
    for latent in block.latents:
        lowest, count = state_values(latent)
        state = draft.new_dim(f"{latent.ref.name}_state", _STATES, simplify(count))
        value = e.Position(state) if latent.ref.type.kind == "factor" else m.position(state) + lowest
        values[latent.ref.name] = e.expand(value, latent.ref.dims)
    enumerated = _Enumeration(draft, values)
    states = enumerated.states(*(latent.ref for latent in block.latents))
    parts = []
    for statement, element in block.terms:
        draft.span = statement.span
        hint = statement.name if isinstance(statement, Observe) else statement.ref.name
        parts.append(_by_element(draft, enumerated.of(statement.density), element, statement.used, states, hint))
    name = "_".join(values)
    joint = draft.define(f"{name}_log_joint", e.expand(reduce(e.Expr.__add__, parts), block.dims + states))
    comment = "\n".join(statement.comment for statement, _ in block.terms if statement.comment)
    summed = reduce_all("logsumexp", joint, block.dims)
    draft.add_term(f"{name}_summed_out", summed, comment=comment)


def _by_element(
    draft: Draft, term: e.Expr, element: dict[str, e.Expr], used: e.Expr | None, states: e.Dims, hint: str
) -> e.Expr:
    """A term's cells added up for each element of the latent."""
    used = simplify(used or ALWAYS)
    fixed = {dim: index for dim, index in element.items() if not index.dims}
    moving = {dim: index for dim, index in element.items() if index.dims}
    spanned = e.union(used.dims, *(index.dims for index in moving.values()))
    if not used.dims:
        term, used = m.where(used, term, 0), ALWAYS
    if used == ALWAYS and all(isinstance(i, e.Position) for i in moving.values()) and len(spanned) == len(moving):
        renaming: dict[str, e.Expr] = {index.dims[0]: e.Position(dim) for dim, index in moving.items()}
        summed = e.take(reduce_all("sum", term, spanned + states), renaming)
    else:
        cell = spanned[0]
        if used != ALWAYS or len(spanned) > 1:
            cell, places = cells_where(draft, used, hint, "used", spanned)
            term = at(draft, term, places, "used")
            moving = {dim: simplify(e.take(index, places)) for dim, index in moving.items()}
        summed = _scatter(draft, reduce_all("sum", term, (cell, *states)), cell, moving, hint)
    if not fixed:
        return summed
    is_element = m.all_of([m.equal(e.Position(dim), index) for dim, index in fixed.items()])
    return m.where(is_element, draft.name(hint, summed), 0)


def _scatter(draft: Draft, term: e.Expr, cell: str, element: dict[str, e.Expr], hint: str) -> e.Expr:
    if not element:
        return e.Reduce("sum", term, cell)
    if len(element) == 1:
        ((dim, index),) = element.items()
        group = index if index.type == e.factor(dim) else draft.define(f"{hint}_element", index, of=e.factor(dim))
        return e.take(e.Reduce("sum", term, cell, group), {e.base(dim): e.Position(dim)})

    size = e.count_cells(tuple(element))
    joined = draft.new_dim(f"{hint}_element", max(draft.lengths[e.base(dim)] for dim in element), size)
    group = draft.define(f"{hint}_element", e.flat_position(element), of=e.factor(joined))
    place = e.flat_position({dim: e.Position(dim) for dim in element})
    return e.take(e.Reduce("sum", term, cell, group), {joined: place})


class _Enumeration:
    """Expressions with each latent replaced by all its values, along a new dimension."""

    def __init__(self, draft: Draft, values: dict[str, e.Expr]) -> None:
        self.draft, self.values = draft, values
        self.copies: dict[e.Expr, e.Expr] = {}
        self.of = cache(self._of)

    def states(self, *roots: e.Expr) -> e.Dims:
        behind = self.draft.model.names_behind(*roots)
        latents = self.draft.model.latents
        return e.union(*(e.without(v.dims, latents[n].ref.dims) for n, v in self.values.items() if n in behind))

    def _of(self, expr: e.Expr) -> e.Expr:
        if not isinstance(expr, e.Ref):
            return map_children(expr, self.of)
        if expr.name in self.values:
            return self.values[expr.name]
        if expr not in self.copies and self.states(expr):
            if expr.name in self.draft.model.states:
                self._copy_recurrence(expr)
            else:
                value = self.of(self.draft.model.definitions[expr.name].value)
                copy = self._copy(expr, value.stage)
                self.draft.definitions[copy.name] = Define(copy, e.expand(value, copy.dims), self.draft.span)
        return self.copies.get(expr, expr)

    def _copy(self, ref: e.Ref, stage: e.Stage) -> e.Ref:
        if ref not in self.copies:
            name = self.draft.fresh(f"{ref.name}_by_state")
            self.copies[ref] = e.Ref(name, ref.dims + self.states(ref), ref.type, stage)
        copy = self.copies[ref]
        assert isinstance(copy, e.Ref)
        return copy

    def _copy_recurrence(self, ref: e.Ref) -> None:
        block, _ = self.draft.model.states[ref.name]
        behind = self.draft.model.names_behind(ref)
        changed = [s for s in block.states if s.ref.name in behind and self.states(s.ref) and s.ref not in self.copies]
        copies = [self._copy(state.ref, e.Stage.PARAMETER) for state in changed]
        states = tuple(
            replace(s, ref=copy, start=e.expand(self.of(s.start), copy.dims), next=e.expand(self.of(s.next), copy.dims))
            for s, copy in zip(changed, copies, strict=True)
        )
        self.draft.recurrences.append(replace(block, states=states))
