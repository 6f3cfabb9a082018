"""Walking and rebuilding expressions and statements. Shared subexpressions are visited once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar

from specc.errors import Span
from specc.ir.expr import Expr, Ref
from specc.ir.model import Column, Model

_Part = TypeVar("_Part")
_DECLARING = ("ref", "outputs", "current", "history")  # the fields that name what a statement or step makes


def walk(*roots: Expr, into: Callable[[Expr], Sequence[Expr]] = lambda expr: expr.children) -> Iterator[Expr]:
    """Every distinct node, parents first. `into` says where to go on from a node."""
    seen: set[Expr] = set()
    pending = list(reversed(roots))
    while pending:
        expr = pending.pop()
        if expr not in seen:
            seen.add(expr)
            yield expr
            pending.extend(reversed(into(expr)))


def refs(*roots: Expr) -> list[Ref]:
    return [expr for expr in walk(*roots) if isinstance(expr, Ref)]


def map_children(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    children = tuple(map(change, expr.children))
    return expr if children == expr.children else expr.with_children(children)


def bottom_up(rule: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
    """A rewriter that applies `rule` to each node after its children."""

    @cache
    def rewrite(expr: Expr) -> Expr:
        return rule(map_children(expr, rewrite))

    return rewrite


def substitute(expr: Expr, replacements: dict[Expr, Expr]) -> Expr:
    @cache
    def rewrite(inner: Expr) -> Expr:
        return replacements[inner] if inner in replacements else map_children(inner, rewrite)

    return rewrite(expr)


def map_expressions(part: _Part, change: Callable[[Expr], Expr]) -> _Part:
    """A statement of a model or a step of a program, with `change` applied to each expression that it reads."""

    def mapped(value: Any) -> Any:
        if isinstance(value, Expr):
            return change(value)
        if isinstance(value, tuple):
            return tuple(map(mapped, value))
        if not is_dataclass(value) or isinstance(value, Span | type):
            return value
        read = (field.name for field in fields(value) if field.name not in _DECLARING)
        return replace(value, **{name: mapped(getattr(value, name)) for name in read})

    return mapped(part)


def operands(model: Model, expr: Expr) -> Sequence[Expr]:
    """What a node is computed from: its children, or for a name what its definition or recurrence reads."""
    if isinstance(expr, Ref) and expr.name in model.definitions:
        return (model.definitions[expr.name].value,)
    if isinstance(expr, Ref) and expr.name in model.states:
        block, state = model.states[expr.name]
        return (state.next, state.start, *block.by)
    return expr.children


def walk_through(model: Model, *roots: Expr) -> Iterator[Expr]:
    """Like `walk`, but also through the definitions and recurrences that the roots name."""
    return walk(*roots, into=partial(operands, model))


def names_behind(model: Model, *roots: Expr) -> set[str]:
    """Every name that the roots depend on, directly or not."""
    return {expr.name for expr in walk_through(model, *roots) if isinstance(expr, Ref)}


def priors_behind(model: Model, *roots: Expr) -> set[str]:
    """Like `names_behind`, but also through priors: all that must be known before the roots can be drawn."""
    names = names_behind(model, *roots)
    for name, prior in reversed(model.priors.items()):  # a prior reads only those above it
        if name in names:
            names |= names_behind(model, prior.dist)
    return names


def reads_latent(model: Model, *roots: Expr) -> bool:
    return not names_behind(model, *roots).isdisjoint(model.latents)


def outcome_columns(model: Model) -> dict[str, Column]:
    """The columns from which the observed outcomes are computed."""
    behind = names_behind(model, *(outcome for observe in model.observations.values() for outcome in observe.outcomes))
    return {name: column for name, column in model.columns.items() if name in behind}
