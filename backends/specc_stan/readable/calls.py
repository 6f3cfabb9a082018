"""Densities, draws and the program's own functions, all as one kind of node: a call of a Stan function."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

from specc.ir import Apply, Domain, NamedFunction, OwnDist, bare, constant, map_children, simplify
from specc.ir import expr as e
from specc_stan.readable.dialect import SPELLED
from specc_stan.readable.layout import PAIR

_DRAWN_AS = {"Multinomial": "counts_rng", "OrderedLogistic": "category_rng", "BinomialLogit": "binomial_rng"}


@dataclass(frozen=True)
class Slot:
    """What a function takes in one place. With `from_one`, Stan counts from 1 what the IR counts from 0."""

    dims: e.Dims = ()
    integer: bool = False
    from_one: bool = False


@e.node
class Invoke(e.Expr):
    """It is called once for each cell of the dimensions that its slots do not take. A draw also has `cells`."""

    function: str
    args: tuple[e.Expr, ...]
    slots: tuple[Slot, ...]
    result: Slot = Slot()
    vectorised: bool = False  # one call can take a vector for any scalar
    cells: e.Dims = ()

    stage = e.Stage.PARAMETER

    @cached_property
    def dims(self) -> e.Dims:
        return e.union(self.cells, *(e.without(arg.dims, slot.dims) for arg, slot in self.pairs), self.result.dims)

    @property
    def pairs(self) -> list[tuple[e.Expr, Slot]]:
        return list(zip(self.args, self.slots, strict=True))

    @property
    def mixed_dims(self) -> e.Dims:
        return e.union(self.result.dims, *(slot.dims for slot in self.slots))


@e.node
class Chance(Invoke):
    """The draw that picks a mixture's arm. It is made once for each cell, however often it is read."""


@e.node
class Winner(Invoke):
    """The place of a vector's smallest element, counted from 1."""


def winner(times: e.Expr, dim: str) -> Winner:
    return Winner("sort_indices_asc", (times,), (Slot((dim,)),), Slot(integer=True))


def _on_scalars(function: str, *args: e.Expr) -> Invoke:
    return Invoke(function, args, (Slot(),) * len(args))


def argument_slots(dist: e.Dist) -> tuple[Slot, ...]:
    over = dist.bound[:1]
    return tuple(
        Slot(dist.bound if name == "factor" else over if name in dist.traits.along else (), domain is Domain.COUNT)
        for name, domain in dist.traits.arguments.items()
    )


def _is_standard(dist: e.Dist) -> bool:
    return dist.family == "Normal" and list(map(constant, dist.args)) == [0, 1]


class Calls:
    def __init__(self) -> None:
        self.signatures: dict[NamedFunction, Invoke] = {}  # of those written so far, without arguments
        self._done: dict[e.Expr, e.Expr] = {}

    def rewrite(self, expr: e.Expr) -> e.Expr:
        if expr not in self._done:
            self._done[expr] = self._rewrite(expr)
        return self._done[expr]

    def _rewrite(self, expr: e.Expr) -> e.Expr:
        match expr:
            case e.LogDensity(_, dist, values):
                return self.density(dist, values)
            case Apply(function, args):
                return self._own(function, args)
            case e.Call("log_Phi", (z,)):
                return _on_scalars("log_Phi", self.rewrite(z))
            case e.Take(e.Call() | e.Take(), _, indices) if all(isinstance(index, e.Position) for index in indices):
                return self.rewrite(looked_up_first(expr))  # renaming a dimension needs no variable
        return map_children(expr, self.rewrite)

    def _own(self, function: NamedFunction, args: tuple[e.Expr, ...]) -> Invoke:
        return replace(self.signatures[function], args=tuple(map(self.rewrite, args)))

    def density(self, dist: e.Dist | OwnDist, values: tuple[e.Expr, ...]) -> e.Expr:
        if isinstance(dist, OwnDist):
            return self._own(dist.family.density, (*values, *dist.args))
        if dist.weights:
            return self._mixture(dist, values)
        name, args, slots = SPELLED[dist.family], dist.args, argument_slots(dist)
        if _is_standard(dist):
            name, args, slots = "std_normal", (), ()
        elif dist.family == "Multinomial":  # its counts say how many trials there were
            args, slots = args[1:], slots[1:]
        outcome = Slot(dist.event_dims, dist.discrete, from_one=dist.family.startswith("Categorical"))
        given = tuple(map(self.rewrite, (e.expand(values[0], dist.dims), *args)))
        # `ordered_logistic` takes many outcomes only with as many predictors.
        vectorised = not dist.event_dims and (
            name != "ordered_logistic" or set(bare(args[0]).dims) >= set(given[0].dims)
        )
        return Invoke(f"{name}_{'lpmf' if dist.discrete else 'lpdf'}", given, (outcome, *slots), Slot(), vectorised)

    def _mixture(self, dist: e.Dist, values: tuple[e.Expr, ...]) -> e.Expr:
        arms = [self.density(arm, values) for arm in dist.inner]
        weights = [self.rewrite(weight) for weight in dist.weights]
        if len(arms) == 2:
            for own, other in ((0, 1), (1, 0)):
                if are_complements(weights[own], weights[other]):
                    return _on_scalars("log_mix", weights[own], arms[own], arms[other])
        terms = [e.call("log", weight) + arm for weight, arm in zip(weights, arms, strict=True)]
        return reduce(lambda first, second: e.call("logaddexp", first, second), terms)

    def draw(self, dist: e.Dist | OwnDist, cells: e.Dims) -> e.Expr:
        """In Stan's coding; see `counts_from_one`."""
        cells = e.without(cells, [*dist.event_dims, PAIR])
        if isinstance(dist, OwnDist):
            assert dist.family.draw
            return replace(self._own(dist.family.draw, dist.args), cells=cells)
        if dist.weights:
            return self._mixed_draw(dist, cells)
        function = _DRAWN_AS.get(dist.family, f"{SPELLED[dist.family]}_rng")
        args, slots = tuple(map(self.rewrite, dist.args)), argument_slots(dist)
        if _is_standard(dist):
            function, args, slots = "std_normal_rng", (), ()
        elif dist.family == "Multinomial":
            args, slots = args[::-1], slots[::-1]
        elif dist.family == "BinomialLogit":
            args = (args[0], e.call("logistic", args[1]))
        result = Slot(dist.event_dims, dist.discrete)
        return Invoke(function, args, slots, result, not dist.over, cells)

    def _mixed_draw(self, dist: e.Dist, cells: e.Dims) -> e.Expr:
        chance = Chance("uniform_rng", (e.Const(0), e.Const(1)), (Slot(), Slot()), cells=cells)
        weights, (*arms, drawn) = (
            list(map(self.rewrite, dist.weights)),
            [self.safe_draw(arm, cells) for arm in dist.inner],
        )
        for at in reversed(range(len(arms))):
            drawn = e.call("if", chance < reduce(e.Expr.__add__, weights[: at + 1]), arms[at], drawn)
        return drawn

    def safe_draw(self, dist: e.Dist | OwnDist, cells: e.Dims) -> e.Expr:
        """For arguments that may lie on the edge of their domain: `poisson_rng` refuses a rate of 0."""
        drawn = self.draw(dist, cells)
        if isinstance(dist, e.Dist) and dist.family == "Poisson":
            return simplify(e.call("if", self.rewrite(dist.args[0]) > 0, drawn, 0))
        return drawn

    def counts_from_one(self, dist: e.Dist | OwnDist) -> bool:
        """Whether its draws are 1 more than the IR's."""
        if isinstance(dist, OwnDist):
            return dist.family.draw is not None and self.signatures[dist.family.draw].result.from_one
        return dist.family.startswith("Categorical")


def looked_up_first(expr: e.Expr) -> e.Expr:
    """`(a + b)[rows]` as `a[rows] + b[rows]`, and `a[subject][rows]` as `a[subject[rows]]`."""
    match expr:
        case e.Take(e.Call(op, args)):
            return e.Call(op, tuple(looked_up_first(e.take(arg, expr.mapping)) for arg in args))
        case e.Take(e.Take(value, axes, indices)):
            moved = {axis: looked_up_first(e.take(x, expr.mapping)) for axis, x in zip(axes, indices, strict=True)}
            return looked_up_first(e.take(value, expr.mapping | moved))
    return expr


def are_complements(weight: e.Expr, other: e.Expr) -> bool:
    first, second = constant(weight), constant(other)
    if first is not None and second is not None:
        return first + second == 1
    return bare(other) in (1 - bare(weight), simplify(1 - bare(weight)))
