"""A piece of syntax in its context. The place where it stands decides whether it is a value, a label or a dimension."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from lark import Token

from specc.errors import Span, SpeccError
from specc.frontend.scope import Scope, UserFunction
from specc.ir import fold_label
from specc.ir.expr import BOOL, Const, Dims, Dist, Expr, Ref, Stage, call, factor, without
from specc.syntax import Node, Source
from specc.words import did_you_mean


@dataclass(frozen=True)
class Site:
    """What a distribution describes, from which its `over` can be inferred."""

    dims: Dims = ()
    choices: str | None = None  # the dimension that a factor outcome points into
    closed: bool = True  # whether the distribution may have no other dimensions
    mixed: str | None = None  # the `over` of an enclosing Mixture, which `dims` includes
    is_arm: bool = False  # whether it is itself an arm of a Mixture
    is_prior: bool = False  # whether it describes a parameter
    wanted: bool = False  # whether a distribution must stand here, so that an `if` chooses between two


@dataclass(frozen=True)
class Context:
    scope: Scope
    source: Source
    evaluate: Callable[["Phrase", Site], Expr]
    bound: Dims = ()  # the dimensions in the statement's left-hand brackets
    rows: Dims = ()  # further dimensions that the statement has here
    filtering: bool = False  # inside a table's `where`
    function: UserFunction | None = None  # the `def` whose body this is
    arguments: dict[str, "Phrase"] = field(default_factory=dict)
    active: list["Phrase"] = field(default_factory=list)  # the phrases being evaluated, outermost first

    def phrase(self, node: Node) -> "Phrase":
        """Parentheses fall away, and a `def`'s argument stands for what its caller wrote."""
        while node.data == "group":
            node = node.children[0]
        if node.data == "name" and node.children[0] in self.arguments:
            return self.arguments[node.children[0]]
        return Phrase(node, self)

    def binding(self, bound: Dims, rows: Dims = ()) -> "Context":
        return replace(self, bound=bound, rows=rows)


@dataclass(eq=False)
class Phrase:
    node: Node
    context: Context

    @property
    def scope(self) -> Scope:
        return self.context.scope

    @property
    def span(self) -> Span:
        return self.context.source.span(self.node)

    @property
    def text(self) -> str:
        return self.context.source.excerpt(self.node)

    @property
    def name(self) -> str | None:
        return str(self.node.children[0]) if self.node.data == "name" else None

    def error(self, message: str, at: Node | Token | None = None) -> SpeccError:
        return SpeccError(message, self.span if at is None else self.context.source.span(at))

    @cached_property
    def value(self) -> Expr:
        """A number, condition or factor."""
        expr = self.context.evaluate(self, Site())
        if isinstance(expr, Dist):
            raise self.error(f"'{self.text}' is a distribution, not a value. Declare a parameter with '~'.")
        return expr

    def distribution(self, site: Site) -> Dist:
        expr = self.context.evaluate(self, replace(site, wanted=True))
        if not isinstance(expr, Dist):
            raise self.error(f"expected a distribution such as Normal(0, 1), but '{self.text}' is a value.")
        return expr

    def number(self) -> Expr:
        if self.value.type.kind == "factor":
            raise self.error(
                f"'{self.text}' is a factor, which has labels and not numbers. Compare it ({self.text} == \"label\"), "
                f"look a value up with it (b[{self.text}]), or use match(), index() or value()."
            )
        return self.value

    def condition(self) -> Expr:
        value = self.value
        if value.type == BOOL:
            return value
        if isinstance(value, Const) or (isinstance(value, Ref) and value.name in self.scope.constants):
            return call("ne", value, 0)
        raise self.error(f"'{self.text}' is not a true-or-false condition. Compare it with something, using == or >.")

    def data(self, role: str, value: Expr) -> Expr:
        """`value`, which this phrase gave, if it depends on no parameter."""
        if value.stage is Stage.PARAMETER:
            cause = next(filter(None, self.scope.causes_of(value)), None)
            raise self.error(f"{role} must be data, but this depends on the parameter '{cause or self.text}'.")
        return value

    def scalar_data(self, role: str) -> Expr:
        value = self.data(role, self.number())
        if value.dims:
            raise self.error(f"{role} must be a single number, but this has one for each '{value.dims[0]}'.")
        return value

    def dimension(self) -> str:
        if self.name is None:
            raise self.error(f"expected the name of a dimension, not '{self.text}'.")
        return self.scope.dimension(self.name, self.span)

    @property
    def label(self) -> str | None:
        """The label that a string or a signed number spells."""
        kind, parts = self.node.data, self.node.children
        if kind == "unary" and parts[0] == "-" and parts[1].data == "number":
            return fold_label("-" + parts[1].children[0])
        if kind == "number":
            return fold_label(str(parts[0]))
        return fold_label(unquote(parts[0])) if kind == "string" else None

    def pointing_into(self, dim: str) -> Expr:
        """A label of `dim`, or a factor that points into it."""
        if self.label is not None:
            return self.scope.position(dim, self.label, self.span, self.context.filtering)
        found = self.value.type
        if found != factor(dim):
            what = f"has the labels of '{found.dim}'" if found.dim else "is a number"
            advice = f"Declare a column as 'factor of {dim}', or compare numbers with value() or index()."
            raise self.error(f"expected a label of '{dim}', but '{self.text}' {what}. {advice}")
        return self.value

    def within(self, value: Expr, allowed: Dims, owner: str) -> Expr:
        """`value`, which this phrase gave, if it has no dimension that `owner` lacks."""
        for dim in without(value.dims, allowed):
            culprit = value
            while inner := next((child for child in culprit.children if dim in child.dims), None):
                culprit = inner
            name = culprit.name if isinstance(culprit, Ref) else dim
            pointers = [c.ref for c in self.scope.columns.values() if c.ref.type.dim == dim]
            pointer = next((ref.name for ref in pointers if not without(ref.dims, allowed)), None)
            advice = f"Did you mean '{name}[{pointer}]'?" if pointer else f"Pick a label, or sum over '{dim}'."
            token = next(self.node.scan_values({name}.__contains__), None)
            raise self.error(f"'{name}' has one value for each '{dim}', but {owner} does not. {advice}", token)
        return value


def unquote(string: str) -> str:
    return string[1:-1].replace('""', '"')


def distinct_labels(phrases: Iterable[Phrase]) -> tuple[str, ...]:
    labels: dict[str, None] = {}
    for phrase in phrases:
        if not phrase.label:
            raise phrase.error('a label is a number, or text in double quotes: "like this".')
        if phrase.label in labels:
            raise phrase.error(f"the label '{phrase.label}' appears twice.")
        labels[phrase.label] = None
    return tuple(labels)


def alike(phrases: Sequence[Phrase]) -> list[Expr]:
    """All as numbers or, if one is a factor, all as factors of its dimension."""
    dim = next((phrase.value.type.dim for phrase in phrases if phrase.label is None and phrase.value.type.dim), None)
    return [phrase.pointing_into(dim) if dim else phrase.number() for phrase in phrases]


# Names that other libraries give to arguments, and ours for the same thing.
_SYNONYMS = {
    **dict.fromkeys(["mu", "loc", "location", "mean", "meanlog"], ("mean", "location")),
    **dict.fromkeys(["sigma", "scale", "sd", "std", "sdlog"], ("sd", "scale")),
    **{"nu": ("df",), "alpha": ("a", "concentration"), "prob": ("p",), "probs": ("p",), "lower": ("low",)},
    **{"upper": ("high",), "min": ("low",), "max": ("high",), "lam": ("rate",), "lambda": ("rate",), "size": ("n",)},
    **{
        "sv": ("drift_sd",),
        **dict.fromkeys(["sz", "sw"], ("bias_range",)),
        **dict.fromkeys(["st", "st0"], ("ndt_range",)),
    },
}


def group_column(phrase: Phrase | None, dim: str, hint: str = "") -> Expr | None:
    """The argument of `group=`, if one is given. `hint` ends the error."""
    if phrase is None:
        return None
    group = Phrase(phrase.node, phrase.context.binding(())).value  # a column, even if the statement binds its name
    if not group.type.dim or group.dims != (dim,):
        raise phrase.error(
            f"group= takes a factor column with one value for each '{dim}', which '{phrase.text}' is not.{hint}"
        )
    return phrase.data("a group", group)


class Arguments:
    """A call's arguments, sorted into positional ones, named ones and `a: b` pairs."""

    def __init__(self, owner: Phrase, callee: str, node: Node | None) -> None:
        self.owner, self.callee = owner, callee
        self.positional: list[Phrase] = []
        self.named: dict[Token, Phrase] = {}
        self.pairs: list[tuple[Phrase, Phrase]] = []
        phrase = owner.context.phrase
        for argument in node.children if node else ():
            if argument.data == "pair":
                self.pairs.append((phrase(argument.children[0]), phrase(argument.children[1])))
            elif argument.data != "keyword":
                self.positional.append(phrase(argument))
            elif argument.children[0] in self.named:
                raise owner.error(f"'{argument.children[0]}' is given twice.", argument)
            else:
                self.named[argument.children[0]] = phrase(argument.children[1])

    def bind(
        self, names: Sequence[str], optional: Sequence[str] = (), by_name: Sequence[str] = (), pairs: bool = False
    ) -> dict[str, Phrase]:
        """`names` go by position or by name, and are required unless `optional`. `by_name` are never required."""
        usage = f"{self.callee}({', '.join([*names, *['…: …'] * pairs, *(name + '=' for name in by_name)])})"
        if self.pairs and not pairs:
            raise self.pairs[0][0].error(f"{usage} takes no 'a: b' pairs. A named argument is written name=value.")
        if len(self.positional) > len(names):
            raise self.positional[len(names)].error(f"too many arguments for {usage}.")
        bound = dict(zip(names, self.positional, strict=False))
        known = [*names, *by_name]
        for name, phrase in self.named.items():
            if name not in known:
                meant = next((ours for ours in _SYNONYMS.get(name, ()) if ours in known), name)
                raise self.owner.error(f"{usage} has no argument '{name}'.{did_you_mean(meant, known)}", name)
            if name in bound:
                raise self.owner.error(f"'{name}' is given twice: by position and by name, in {usage}.", name)
            bound[str(name)] = phrase
        for lacking in without(names, [*bound, *optional]):
            raise self.owner.error(f"the argument '{lacking}' of {usage} is missing.")
        return bound
