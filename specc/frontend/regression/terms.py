"""A formula multiplied out into its terms, by lme4's rules. This needs the syntax alone.

Before: `a * b + (1 | s / t)`        After: `a`, `b`, `a:b`, and an intercept for each `s` and for each `s:t`
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from specc import limits
from specc.errors import SpeccError
from specc.syntax import Node, Source, one_line

_MOST_PAIRS = 20 * limits.DESIGN_COLUMNS  # of one product, many of which may be the same term


@dataclass(frozen=True)
class FormulaVariable:
    """A name or a call in a formula. Two are the same if they read the same."""

    text: str
    node: Node = field(compare=False)

    @property
    def function(self) -> str:
        return str(self.node.children[0]) if self.node.data == "call" else ""


Interaction = tuple[FormulaVariable, ...]  # a term; a main effect has one variable


@dataclass
class TermList:
    """The population's part of a formula, or what stands before one bar."""

    intercept: bool = True
    terms: list[Interaction] = field(default_factory=list)


class GroupTerm(NamedTuple):
    effects: TermList
    grouping: Interaction
    correlated: bool
    node: Node


def term_text(term: Interaction) -> str:
    return ":".join(variable.text for variable in term)


def too_many_columns(what: str) -> str:
    return (
        f"{what}, and the limit for a spec's regressions is {limits.DESIGN_COLUMNS:,} columns. Use '+' for '*', keep "
        "to two-way interactions with (a + b + c) ^ 2, or make a factor with many levels a grouping: (1 | a:b)."
    )


class Formula:
    def __init__(self, node: Node, source: Source) -> None:
        self.source = source
        self.groups: list[GroupTerm] = []
        self.offsets: list[FormulaVariable] = []
        self.population = TermList()
        self._fill(self.population, node)
        if not (self.population.intercept or self.population.terms or self.groups or self.offsets):
            raise self._error("this formula has no term. For an intercept alone, write 1.", node)

    def _error(self, message: str, node: Node) -> SpeccError:
        return SpeccError(message, self.source.span(node))

    def _fill(self, whole: TermList, node: Node) -> None:
        whole.terms = sorted(self._terms(node, whole), key=len)

    def _terms(self, node: Node, whole: TermList | None = None) -> list[Interaction]:
        """`whole` is given where the node is a summand of it, and not part of a product."""
        match node.data, node.children:
            case "group", [inner]:
                return self._terms(inner, whole)
            case "binary", [left, "+", right]:
                return self._distinct([*self._terms(left, whole), *self._terms(right, whole)], node)
            case "binary", [left, "-", right]:
                return self._without(self._terms(left, whole), right, whole)
            case "unary", [_, right]:
                return self._without([], right, whole)
            case "binary", [left, "^", right]:
                return self._power(self._terms(left), right, node)
            case "binary", [left, symbol, right]:
                return self._product(self._terms(left), symbol, self._terms(right), node)
            case "number", [number] if whole and number in ("0", "1"):
                whole.intercept = number == "1"
                return []
            case "number", _:
                raise self._error(
                    "in a formula, a number can only be added: 1 for the intercept, or 0 for none. "
                    "Arithmetic goes inside I( ), as in I(x / 1000).",
                    node,
                )
            case "string", [text]:
                raise self._error(f"a predictor is a name without quotes. Declare one: name: real = {text}.", node)
            case "by_group", _ if whole is self.population:
                self._add_groups(node)
                return []
            case "by_group", _:
                raise self._error("a term such as (1 | subject) can only be added to the formula, with '+'.", node)
            case "call", ["offset", _] if whole is self.population:
                self.offsets.append(FormulaVariable(one_line(node), node))
                return []
        return [(FormulaVariable(one_line(node), node),)]

    def _distinct(self, terms: Iterable[Interaction], node: Node) -> list[Interaction]:
        found: dict[frozenset[FormulaVariable], Interaction] = {}
        for term in terms:
            found.setdefault(frozenset(term), term)
            if len(found) > limits.DESIGN_COLUMNS:
                raise self._error(too_many_columns("multiplied out, this has too many terms"), node)
        return list(found.values())

    def _without(self, terms: list[Interaction], node: Node, whole: TermList | None) -> list[Interaction]:
        if whole and node.data == "number" and node.children[0] in ("0", "1"):
            whole.intercept = node.children[0] == "0"
            return terms
        removed = set(map(frozenset, self._terms(node)))
        kept = [term for term in terms if frozenset(term) not in removed]
        if len(kept) == len(terms):
            raise self._error(
                f"in a formula '-' removes a term, and '{self.source.excerpt(node)}' is not among those before it. "
                "To subtract, write I(a - b).",
                node,
            )
        return kept

    def _product(self, left: list[Interaction], symbol: str, right: list[Interaction], node: Node) -> list[Interaction]:
        outer = [_joined(*left)] if symbol == "/" else left
        if len(outer) * len(right) > _MOST_PAIRS:
            raise self._error(too_many_columns("multiplied out, this has too many terms"), node)
        alone = {":": [], "/": left, "*": left + right}[symbol]
        return self._distinct([*alone, *(_joined(one, other) for one in outer for other in right)], node)

    def _power(self, terms: list[Interaction], exponent: Node, node: Node) -> list[Interaction]:
        degree = exponent.children[0] if exponent.data == "number" else ""
        if len(terms) == 1 or not degree.isdigit() or float(degree) < 1:
            raise self._error(
                "in a formula, (a + b + c) ^ 2 gives the interactions of up to two terms. "
                f"For a power of a number, write I({self.source.excerpt(node)}).",
                node,
            )
        result = terms
        for _ in range(int(min(float(degree), len(terms))) - 1):
            before, result = result, self._product(result, ":", terms, node)
            if len(result) == len(before):
                break
        return result

    def _add_groups(self, node: Node) -> None:
        inside, bars, groupings = node.children
        effects = TermList()
        self._fill(effects, inside)
        if not (effects.intercept or effects.terms):
            raise self._error("there is no effect before the bar. For an intercept, write (1 | …).", node)
        for grouping in self._terms(groupings):
            if len(self.groups) >= limits.NESTING:
                raise self._error(f"a formula has more groupings than the limit of {limits.NESTING}.", node)
            added = GroupTerm(effects, grouping, bars == "|", node)
            if all(added[:3] != earlier[:3] for earlier in self.groups):
                self.groups.append(added)


def _joined(*terms: Interaction) -> Interaction:
    return tuple(dict.fromkeys(variable for term in terms for variable in term))
