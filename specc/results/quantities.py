"""What a summary, a figure or a file of draws is about: parameters, reports, their elements, and expressions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from specc.arrays import Array, unwrapped
from specc.errors import Span, SpeccError
from specc.frontend import expression_name
from specc.ir import Model, is_angle, variable_of, walk
from specc.ir.expr import Const, Dims, Expr, Label, Position, Ref, base, call, factor, take, twin
from specc.problem import Problem
from specc.words import did_you_mean, first_of


@dataclass(frozen=True)
class Quantity:
    """A parameter, report or expression, with some or all of its elements."""

    name: str
    expr: Expr
    dims: Dims
    cells: Array  # the elements, as flat positions among all of `dims`
    is_angle: bool

    def labels(self, problem: Problem) -> list[str]:
        names = problem.element_names(self.name, self.dims)
        return [names[cell] for cell in self.cells]

    def positions(self, problem: Problem) -> dict[str, Array]:
        """Where the elements lie along each dimension."""
        if not self.dims:
            return {}
        return dict(zip(self.dims, np.unravel_index(self.cells, problem.dataset.shape(self.dims)), strict=True))

    def narrowed(self, problem: Problem) -> "Quantity":
        """A lone element as an expression of its own, so that the others need not be computed."""
        if len(self.cells) != 1:
            return self
        element = take(self.expr, {dim: Const(int(at[0]), factor(dim)) for dim, at in self.positions(problem).items()})
        return Quantity(self.labels(problem)[0], element, (), np.zeros(1, int), self.is_angle)

    def values(self, evaluate: Callable[[Expr, Dims], Array]) -> Array:
        """The batch axes that `evaluate` gives, and then one for the elements."""
        values = evaluate(self.expr, self.dims)
        values = values.reshape(*values.shape[: values.ndim - len(self.dims)], -1)
        return values if len(self.cells) == values.shape[-1] else values[..., self.cells]

    def draws(self, evaluate: Callable[[Expr, Dims], Array]) -> Array:
        """Like `values`, but angles lie as the summary takes them."""
        values = np.array(self.values(evaluate), float)
        return unwrapped(values.reshape(-1, len(self.cells))).reshape(values.shape) if self.is_angle else values


def as_quantity(problem: Problem, name: str, expr: Expr) -> Quantity:
    """With all its elements. A factor has no mean, so each of its labels gets a 0 or 1."""
    model = problem.model
    dims = expr.dims if isinstance(expr, Ref) else model.in_declared_order(expr.dims)
    if levels := expr.type.dim:
        levels = twin(levels) if levels in dims else levels
        expr, dims = call("eq", expr, Position(levels)), (*dims, levels)
    return Quantity(name, expr, dims, np.arange(problem.dataset.cells(dims)), is_angle(model, expr))


def is_per_row(model: Model, dims: Dims) -> bool:
    """A keyed table that nothing is observed over lists things, such as cues, and not data."""
    observed = {base(dim) for observe in model.observations.values() for dim in observe.density.dims}
    return any(dim.origin == "rows" or (dim.origin == "keys" and dim.name in observed) for dim in map(model.dim, dims))


def model_quantities(problem: Problem) -> list[Quantity]:
    """The parameters, latents and reports, but no report that has a value for each row."""
    model = problem.model
    reports = {name: each for name, each in model.reports.items() if not is_per_row(model, each.ref.dims)}
    return [as_quantity(problem, name, each.ref) for name, each in (model.priors | reports).items()]


def find_quantities(problem: Problem, texts: Sequence[str], flag: str = "--var") -> list[Quantity]:
    """One for each text: a name, an element as the summary prints it, such as `u[s1,slope]`, or any expression.

    `NAME = …` names an expression, and later texts may use that name. Errors blame `flag`.
    """
    refs = _named_values(problem.model)
    found: dict[str, Quantity] = {}
    for text in texts:
        name = variable_of(text)
        if text in refs and refs[text].type.dim:  # a factor is no number, but its labels have probabilities
            found[text] = as_quantity(problem, text, refs[text])
        elif name in refs and (element := _element(problem, as_quantity(problem, name, refs[name]), text)):
            found[text] = element
    expressions = [text for text in dict.fromkeys(texts) if text not in found]
    for text, (name, expr) in zip(expressions, read_expressions(problem, expressions, flag), strict=True):
        found[text] = as_quantity(problem, name, expr)
    return [found[text] for text in texts]


def read_expressions(
    problem: Problem, texts: Sequence[str], flag: str, factors: bool = False
) -> list[tuple[str, Expr]]:
    """Each with its name, which is its text unless it was given one."""
    try:
        read = problem.spec.expressions(texts, factors)
    except SpeccError as refusal:
        raise _reworded(problem, texts, refusal, flag) from None
    for expr in read:
        _check_labels(problem, expr, flag)
    return list(zip(map(expression_name, texts), read, strict=True))


def _named_values(model: Model) -> dict[str, Ref]:
    refs = {name: each.ref for name, each in (model.priors | model.definitions).items()}
    return refs | {name: state.ref for name, (_, state) in model.states.items()}


def _check_labels(problem: Problem, expr: Expr, flag: str) -> None:
    """A label that the data lack would give a row of NaN."""
    for node in walk(expr):
        if isinstance(node, Label) and not problem.evaluate(node) >= 0:
            known = problem.dataset.texts(node.dim)
            hint = did_you_mean(node.label, known[:1000]) or f" Its labels are {first_of(known, 8)}."
            raise SpeccError(f"'{node.label}' is not a label of '{node.dim}'.{hint}", Span(flag))


def _element(problem: Problem, whole: Quantity, text: str) -> Quantity | None:
    if not (whole.dims and text.endswith("]")):
        return None
    names = whole.labels(problem)
    for spelling in (text, text.replace(", ", ",")):
        if spelling in names:
            return replace(whole, cells=np.array([names.index(spelling)]))
    return None


def _reworded(problem: Problem, texts: Sequence[str], refusal: SpeccError, flag: str) -> SpeccError:
    """A mistyped element is no expression either, but a complaint about its syntax would not help."""
    refs = _named_values(problem.model)
    for text in texts:
        name, _, rest = text.partition("[")
        if name not in refs or not rest.endswith("]") or any(mark in rest[:-1] for mark in '[]"='):
            continue
        try:
            problem.spec.expressions([text])
        except SpeccError:
            names = as_quantity(problem, name, refs[name]).labels(problem)
            hint = did_you_mean(text, names[:1000]) or f" It has {first_of(names, 4)}."
            return SpeccError(f"'{text}' is not an element of '{name}'.{hint}", Span(flag))
    return SpeccError(refusal.message, replace(refusal.span, file=flag) if refusal.span else None)
