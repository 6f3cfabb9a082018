"""Make a formula a function. Its body is a small draft of its own, and is lowered as the model is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from specc.ir import (
    Apply,
    Define,
    Dialect,
    Dim,
    FreshNames,
    Model,
    NamedFunction,
    Noise,
    OwnDist,
    OwnFamily,
    Range,
    constant,
    simplify,
    walk,
)
from specc.ir import expr as e
from specc.lower.branches import Branches
from specc.lower.draft import Draft, Plan
from specc.lower.order import Order, expressions
from specc.lower.primitives import lower_conveniences


class Functions:
    """All the functions of one program. Equal ones are made once."""

    def __init__(self, dialect: Dialect, passes: Sequence[Callable[[Draft], None]]) -> None:
        self.dialect, self.passes = dialect, passes
        self.fresh = FreshNames((), in_words=True)
        self.made: dict[object, NamedFunction] = {}

    def open(self, formals: dict[e.Ref, Range], dims: dict[str, Dim], also: e.Dims = ()) -> Draft:
        """A draft for a body. It knows the dimensions of its formals, and `also`."""
        used = e.union(map(e.base, e.union(also, *(formal.dims for formal in formals))))
        body = Draft(Model("", {dim: dims[dim] for dim in used}, ()), self.dialect, Plan(), bool(self.passes))
        body.formals = formals
        body.fresh.taken |= {e.base(formal.name) for formal in formals}
        return body

    def close(
        self,
        body: Draft,
        name: str,
        comment: str,
        results: Sequence[e.Expr],
        accepted: e.Expr | None = None,
        written: e.Expr | None = None,
    ) -> NamedFunction:
        result_dims = results[0].dims
        for value in (*results, *filter(None, [accepted])):
            body.add_term("result", value)
        body.rewrite(simplify)
        lower_conveniences(body)
        if not body.noises:  # a draw has no gradient to protect
            Branches(body).protect()
        body.rewrite(simplify)
        for rewrite in self.passes:
            rewrite(body)

        order, values = Order(body), tuple(term.value for term in body.terms)
        for value in values:
            order.need(value)
        steps = tuple(item for item in order.items if isinstance(item, Define | Noise))
        key = (name, *body.formals, *values, *(expr for step in steps for expr in expressions(step)))
        if key not in self.made:
            given = {e.base(dim) for formal in body.formals for dim in formal.dims}
            sizes = tuple((dim.name, _size(dim)) for dim in body.dims.values() if dim.name not in given)
            function = NamedFunction(self.fresh(name), comment, tuple(body.formals), steps, values[: len(results)])
            accepted = values[-1] if accepted else None
            self.made[key] = replace(function, result_dims=result_dims, sizes=sizes, accepted=accepted, written=written)
        return self.made[key]


def _size(dim: Dim) -> int:
    size = len(dim.labels) if dim.labels else dim.size and constant(dim.size)
    assert size, "a function's own dimensions have a fixed size"
    return int(size)


def functions_in(exprs: Iterable[e.Expr]) -> tuple[tuple[NamedFunction, ...], tuple[OwnFamily, ...]]:
    """Those that are called, each after those that it calls; and the families that are used as distributions."""
    functions: dict[NamedFunction, None] = {}
    families: dict[OwnFamily, None] = {}

    def visit(function: NamedFunction | None) -> None:
        if function and function not in functions:
            search([*(expr for step in function.steps for expr in expressions(step)), *function.results], True)
            functions[function] = None

    def search(roots: Iterable[e.Expr], inside: bool) -> None:
        for part in walk(*roots):
            if isinstance(part, Apply):
                visit(part.function)
            elif isinstance(part, OwnDist):
                if not inside:  # inside a function it is only drawn from
                    visit(part.family.density)
                    families[part.family] = None
                visit(part.family.draw)

    search(exprs, False)
    return tuple(functions), tuple(families)
