"""Walking and rebuilding expressions and statements. Shared subexpressions are visited once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar

from specc.errors import Span
from specc.ir.expr import Expr, Ref

_Part = TypeVar("_Part")
_Node = TypeVar("_Node", bound=Expr)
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


def map_children(expr: _Node, change: Callable[[Expr], Expr]) -> _Node:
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
