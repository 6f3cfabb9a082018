"""Whether an expression rests on nodes of some kind."""

from collections.abc import Callable

from specc.ir import Model
from specc.ir.expr import Expr, Ref


class Dependence:
    """`expr in Dependence(model, test)` looks through definitions, but not into the steps behind a state."""

    def __init__(self, model: Model, test: Callable[[Expr], bool]) -> None:
        self._definitions, self._test = model.definitions, test
        self._known: dict[Expr, bool] = {}

    def __contains__(self, root: Expr) -> bool:
        if (found := self._known.get(root)) is not None:
            return found
        pending = [root]
        while pending:
            expr = pending.pop()
            defined = self._definitions.get(expr.name) if isinstance(expr, Ref) else None
            parts = (defined.value,) if defined else expr.children
            if unknown := [part for part in parts if part not in self._known]:
                pending += [expr, *unknown]
            else:
                self._known[expr] = self._test(expr) or any(self._known[part] for part in parts)
        return self._known[root]
