"""Move all work that depends on data alone out of the model, into inputs that are prepared once.

Before: `mean + difference * (quant == "each")`        After: `mean + difference * quant_is_each`
"""

from dataclasses import replace
from functools import cache

from specc.ir import (
    Define,
    Domain,
    Input,
    OwnDist,
    Parameter,
    Require,
    Role,
    Scan,
    Step,
    Term,
    bare,
    map_children,
    reduce_all,
    show,
    walk,
)
from specc.ir import expr as e
from specc.ir import maths as m
from specc.lower.branches import Branches
from specc.lower.draft import Draft
from specc.lower.naming import name_for

_TYPES = {"real": e.REAL, "count": e.INT, "condition": e.BOOL}
_INLINE = ("add", "sub", "mul", "neg", "log", "lgamma")
_LONGEST_MEANING = 20  # nodes


class Hoist:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.inputs: dict[tuple[e.Expr, Role], Input] = {}
        self.names: set[str] = set()
        self.model_side = cache(self._model_side)

    def step(self, step: Step) -> Step:
        self.draft.span = step.span
        if isinstance(step, Term) and isinstance(step.value, e.Expand) and self.draft.may_be_empty(step.value.along):
            # A repeated value is added as a product with its count, and 0 times -inf is NaN.
            value, along = step.value.value, step.value.along
            if Branches(self.draft).risky(value):
                step = replace(step, value=e.expand(m.where(e.count_cells(along) > 0, value, 0), along))
        match step:
            case Parameter():
                lower, upper = (end and self._whole(end, "real", step.ref.dims) for end in (step.lower, step.upper))
                return replace(step, prior=step.prior and self._any_dist(step.prior), lower=lower, upper=upper)
            case Term(_, value) if value.stage is not e.Stage.PARAMETER and not isinstance(value, e.LogDensity):
                constant, hint = reduce_all("sum", value), f"{step.subject}_constant"
                return replace(step, value=constant if _is_inline(constant) else self._input(constant, "real", hint))
            case Term(_, e.Expand(value, along)):
                times_count = reduce_all("sum", step.value, value.dims) if along else value
                return replace(step, value=self.model_side(times_count))
            case Term() | Define():
                return replace(step, value=self.model_side(step.value))
            case Require():
                return replace(step, condition=self.model_side(step.condition, "condition"))
        assert isinstance(step, Scan)
        return self._scan(step)

    def _scan(self, scan: Scan) -> Scan:
        roles: dict[str, Role] = {"factor": "index", "bool": "condition"}
        slices = tuple(
            (now, whole if whole.stage is e.Stage.PARAMETER else self._input(whole, roles.get(now.type.kind, "real")))
            for now, whole in scan.slices
        )
        states = tuple(replace(s, start=self.model_side(s.start), next=self.model_side(s.next)) for s in scan.states)
        body = tuple(replace(define, value=self.model_side(define.value)) for define in scan.body)
        return replace(scan, slices=slices, states=states, body=body)

    def _whole(self, expr: e.Expr, role: Role, dims: e.Dims | None = None) -> e.Expr:
        """Data that must arrive with all its cells, and not be broadcast."""
        if expr.stage is e.Stage.PARAMETER or not expr.dims:
            return self.model_side(expr, role)
        if dims is not None and len(dims) > 1 and not (isinstance(expr, e.Ref) and expr.dims == dims):
            expr = self.draft.define(name_for(expr, self.draft), expr, dims)
        return self._input(expr, role)

    def _any_dist(self, dist: e.Dist | OwnDist) -> e.Dist | OwnDist:
        assert isinstance(dist, e.Dist)
        return self._dist(dist)

    def _dist(self, dist: e.Dist) -> e.Dist:
        domains = dist.traits.arguments.values()
        roles: list[Role] = ["count" if domain is Domain.COUNT else "real" for domain in domains]
        return replace(dist, args=tuple(map(self.model_side, dist.args, roles)))

    def _model_side(self, expr: e.Expr, role: Role = "real") -> e.Expr:
        match expr:
            case e.LogDensity(kind, dist, (y,)):
                return e.LogDensity(kind, self._dist(dist), (self._whole(y, "count" if dist.discrete else "real"),))
            case e.Expand(value, along):
                return e.expand(self.model_side(value, role), along)
            case e.Const() | e.Position() if role == "index":
                return expr
            case _ if isinstance(expr, e.Const) or (role == "real" and _is_inline(expr)):
                return expr
            case e.Stack(_, items) if role == "real" and all(item.stage is e.Stage.CONSTANT for item in items):
                return expr
            case _ if expr.stage is not e.Stage.PARAMETER:
                return self._input(expr, role)
            case e.Take(value, axes, indices):
                return e.Take(self.model_side(value), axes, tuple(self.model_side(i, "index") for i in indices))
            case e.Reduce(op, value, dim, e.Expr() as group):
                return e.Reduce(op, self.model_side(value), dim, self._whole(group, "index"))
            case e.Call("if", (condition, *sides)):
                return e.call("if", self.model_side(condition, "condition"), *map(self.model_side, sides))
            case e.Call("and" | "or" | "not" as op, args):
                return e.call(op, *(self.model_side(arg, "condition") for arg in args))
        return map_children(expr, self.model_side)

    def _input(self, value: e.Expr, role: Role, hint: str = "") -> e.Ref:
        draft = self.draft
        if (value, role) not in self.inputs:
            own = isinstance(value, e.Ref) and value.name not in self.names
            name = value.name if isinstance(value, e.Ref) and own else draft.fresh(hint or _name(draft, value, role))
            self.names.add(name)
            axes = value.dims if isinstance(value, e.Ref) else draft.longest_first(value.dims)
            of = _TYPES.get(role) or e.Type("factor", value.type.dim)
            shown = bare(draft.behind(value))
            meaning = "" if isinstance(shown, e.Ref) or shown.nodes > _LONGEST_MEANING else show(shown, draft.dims)
            comment = draft.definitions[name].comment if name in draft.definitions else ""
            if comment and isinstance(shown, e.Stack):  # a design matrix, whose columns the dimension's labels name
                meaning = ""
            ref = e.Ref(name, axes, of, e.Stage.DATA)
            self.inputs[value, role] = Input(ref, value, role, meaning, self._may_be_missing(value), comment)
        return self.inputs[value, role].ref

    def _may_be_missing(self, value: e.Expr) -> bool:
        """Whether an optional column, a lag, or the mean or the like of a level without rows is behind it."""
        optional = {column.ref for column in self.draft.model.columns.values() if column.optional}
        optional.update(derive.outputs[0] for derive in self.draft.derived if derive.helper == "earlier_rows")
        return any(
            part in optional or (isinstance(part, e.Reduce) and part.group is not None and part.op != "sum")
            for part in self.draft.walk_behind(value)
        )


def _name(draft: Draft, value: e.Expr, role: Role) -> str:
    return f"{value.name}_{role}" if isinstance(value, e.Ref) else name_for(value, draft)


def _is_inline(expr: e.Expr) -> bool:
    """Whether it is arithmetic on literals and sizes, which reads better where it is used than as an input."""
    if expr.stage is e.Stage.CONSTANT:
        return True
    leaves = (e.Const, e.Size)
    return all(isinstance(p, leaves) or (isinstance(p, e.Call) and p.op in _INLINE) for p in walk(expr))
