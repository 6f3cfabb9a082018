"""The data that a readable program reads: each value once, under the user's name or one that says what it is for.

Plain arithmetic on columns stays in the model, where it needs no name.
"""

import re
from dataclasses import replace

from specc.ir import (
    Apply,
    Define,
    Domain,
    Drawn,
    Observed,
    OwnDist,
    Parameter,
    Role,
    RowLoop,
    Step,
    Term,
    bare,
    map_children,
    map_expressions,
    refs,
    show,
    simplify,
)
from specc.ir import expr as e
from specc.lower.draft import Draft
from specc.lower.hoist import Hoist
from specc.lower.naming import is_described, name_for

_ARITHMETIC = ("add", "sub", "mul", "div", "neg", "abs", "square")
_MEANINGS = {
    ("groups_side_by_side", 1): "0 once a group's rows have run out",
    ("groups_side_by_side", 2): "each row's place within its group",
    ("groups_side_by_side", 4): "each row's group",
    ("groups_end_to_end", 1): "whether the next step is in the same group",
    ("groups_end_to_end", 2): "each row's place once the rows are sorted by group",
}


class ReadableHoist(Hoist):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.subject = ""  # the value that the present step gives
        self.shown: set[str] = set()

    def step(self, step: Step) -> Step:
        self.draft.span = step.span
        if isinstance(step, Parameter | Define | Drawn):
            self.subject = step.ref.name
        elif isinstance(step, Observed | Term):
            self.subject = step.name if isinstance(step, Observed) else step.subject
        match step:
            case Parameter(ref):
                ends = {side: self._end(end, side, ref) for side, end in (("lower", step.lower), ("upper", step.upper))}
                return replace(step, prior=step.prior and self._any_dist(step.prior), **ends)  # type: ignore[arg-type]
            case Observed():
                values = tuple(self._outcome(step, at) for at in range(len(step.values)))
                return replace(step, values=values, dist=self._any_dist(step.dist))
            case Drawn():
                return replace(step, dist=self._any_dist(step.dist))
            case RowLoop():
                self.subject = step.states[0].ref.name
                loop = map_expressions(replace(step, previous=None), self.model_side)
                return replace(loop, previous=step.previous and self._input(step.previous, "count"))
        return super().step(step)

    def _end(self, end: e.Expr | None, side: str, ref: e.Ref) -> e.Expr | None:
        """A declaration takes a bound with all its cells, where a library's distribution broadcasts it."""
        if end is None or end.stage is e.Stage.PARAMETER or not end.dims or self.draft.idioms.whole_priors:
            return end and self._argument(end, "real", side)
        if len(ref.dims) > 1 and not (isinstance(end, e.Ref) and end.dims == ref.dims):
            end = self.draft.define(f"{ref.name}_{side}", end, ref.dims)
        return self._input(end, "real", f"{ref.name}_{side}")

    def _outcome(self, observed: Observed, at: int) -> e.Expr:
        value = observed.values[at]
        role: Role = "count" if at or observed.dist.discrete else "real"
        if role == "count" and (labels := self._from_labels(value)):
            return labels
        named = isinstance(bare(value), e.Ref | e.Take) or len(observed.values) > 1
        if observed.name in self.draft.model.names:
            name = f"{observed.name}_values"
        else:  # an outcome that is a formula of `y` is called `y_2`
            name = re.sub(r"_\d+$", "_recoded", observed.name)
        return self._input(value, role, "" if named else name)

    def _from_labels(self, value: e.Expr) -> e.Expr | None:
        """The number of a label, if it is one, from the factor or the count that the user knows."""
        match _looked_up_first(value):
            case e.Call("position", (label,)) if label.type.kind == "factor":
                return e.call("position", self._input(label, "index"))
            case e.Call("add" | "sub" as op, (inner, e.Const(1))) if inner.type.kind in ("int", "factor"):
                return e.call(op, self._from_labels(inner) or self._input(inner, "count"), 1)
            case label if label.type.kind == "factor" and not isinstance(label, e.Const):
                return self._input(label, "index")
        return None

    def _hint(self, value: e.Expr, argument: str) -> str:
        is_short = is_described(value, self.draft) and not isinstance(bare(value), e.Reduce)
        return "" if is_short else f"{self.subject}_{argument}"

    def _argument(self, value: e.Expr, role: Role, name: str) -> e.Expr:
        plain = bare(value)
        if self._is_counter(plain):
            return value
        if role == "count" and plain.stage is e.Stage.DATA and (labels := self._from_labels(plain)):
            return e.expand(labels, value.dims)
        if plain.stage is e.Stage.DATA and not self._stays_in_model(plain, role):
            return e.expand(self._input(plain, role, self._hint(plain, name)), value.dims)
        return self.model_side(value, role)

    def _any_dist(self, dist: e.Dist | OwnDist) -> e.Dist | OwnDist:
        if isinstance(dist, OwnDist):
            return replace(dist, args=self._arguments(dist.family.arguments, dist.args))
        return self._dist(dist)

    def _arguments(self, formals: tuple[e.Ref, ...], args: tuple[e.Expr, ...]) -> tuple[e.Expr, ...]:
        roles: dict[str, Role] = {"int": "count", "bool": "condition", "factor": "index"}
        pairs = zip(formals, args, strict=True)
        return tuple(self._argument(arg, roles.get(formal.type.kind, "real"), formal.name) for formal, arg in pairs)

    def _dist(self, dist: e.Dist) -> e.Dist:
        named = dist.traits.arguments.items() or [("weight", Domain.REAL)] * len(dist.args)
        args = (
            self._dist(arg)
            if isinstance(arg, e.Dist)
            else self._argument(arg, "count" if domain is Domain.COUNT else "real", name)
            for (name, domain), arg in zip(named, dist.args, strict=True)
        )
        return replace(dist, args=tuple(args))

    def _stays_in_model(self, data: e.Expr, role: Role) -> bool:
        match _looked_up_first(data):
            case e.Call(op, args) if op in _ARITHMETIC and role == "real":
                return not self._may_be_missing(data) and all(
                    arg.type == e.REAL or isinstance(arg, e.Ref) for arg in args
                )
            case e.Stack(_, items):
                return role == "real" and all(item.stage is e.Stage.CONSTANT for item in items)
        return isinstance(data, e.Size) and role == "real"

    def _is_counter(self, expr: e.Expr) -> bool:
        """Where loops are written out, a position along a dimension is the loop's counter, and no datum."""
        match expr:
            case e.Call("position", (inner,)) | e.Call("add" | "sub", (inner, e.Const()) | (e.Const(), inner)):
                return self._is_counter(inner)
        return self.draft.idioms.row_loops and isinstance(expr, e.Position)

    def _model_side(self, expr: e.Expr, role: Role = "real") -> e.Expr:
        if self._is_counter(expr) or isinstance(expr, e.Position):
            return expr
        match expr:
            case e.LogDensity(_, dist, (y,)):
                y = self._argument(y, "count" if dist.discrete else "real", "values")
                return replace(expr, dist=self._dist(dist), values=(y,))
            case Apply(function, args):
                return Apply(function, self._arguments(function.formals, args))
            case e.Call() | e.Take() if expr.stage is e.Stage.DATA and self._stays_in_model(expr, role):
                return map_children(_looked_up_first(expr), self.model_side)
        return super()._model_side(expr, role)

    def _input(self, value: e.Expr, role: Role, hint: str = "") -> e.Ref:
        """A count or a condition is also a number, and so serves as that too."""
        order: list[Role] = ["real", "count", "condition"]
        if role in order and value.type.kind != "factor" and (value.type == e.BOOL or not self._may_be_missing(value)):
            for known in (other for other in order if (value, other) in self.inputs):
                given = self.inputs[value, known]
                self.inputs[value, known] = replace(given, role=max(role, given.role, key=order.index))
                return given.ref
        if (value, role) in self.inputs:
            return self.inputs[value, role].ref
        if not (hint or is_described(value, self.draft)):
            hint = self._by_its_use(value)
        ref = super()._input(value, role, hint)
        given = replace(self.inputs[value, role], comment=self._comments_behind(value))
        self.inputs[value, role] = replace(given, meaning=self._meaning(value) or given.meaning)
        return ref

    def _by_its_use(self, value: e.Expr) -> str:
        """A name for data whose formula is too long to be one."""
        draft, read = self.draft, refs(value)
        own = sorted((ref for ref in read if ref.name in draft.model.names), key=lambda ref: not ref.dims)
        source = own[0].name if own else name_for(value, draft)
        if any(derive.helper == "earlier_rows" and derive.outputs[0] in read for derive in draft.derived):
            return f"earlier_{source}"
        return "predictors" if isinstance(value, e.Stack) and len(own) > 1 else f"{source}_for_{self.subject}"

    def _meaning(self, value: e.Expr) -> str:
        """In words, where the formula would name steps of the data preparation."""
        draft, shown = self.draft, bare(self.draft.behind(value))
        made = {ref: (derive.helper, at) for derive in draft.derived for at, ref in enumerate(derive.outputs)}
        if isinstance(shown, e.Ref) and shown in made:
            helper, at = made[shown]
            return "where each observation is" if helper == "cells_where" else _MEANINGS.get((helper, at), "")
        if isinstance(shown, e.Take) and draft.selections.get(shown.indices[0]) and shown.nodes <= 25:
            cells = {"by_step": "at each step", "by_group": "of each group"}.get(draft.selections[shown.indices[0]])
            return f"{show(shown.value, draft.dims)}, {cells or 'for each observation'}"
        return ""

    def _comments_behind(self, value: e.Expr) -> str:
        """What the user wrote about the steps that the data preparation now takes. Each is shown once."""
        definitions = self.draft.definitions
        behind = [definitions[ref.name] for ref in self.draft.refs_behind(value) if ref.name in definitions]
        comments = [define.comment for define in sorted(behind, key=lambda define: define.span.order) if define.comment]
        new = [comment for comment in comments if comment not in self.shown]
        self.shown.update(new)
        return "\n".join(new)


def _looked_up_first(data: e.Expr) -> e.Expr:
    """`(a + b)[rows]` as `a[rows] + b[rows]`."""
    if isinstance(data, e.Take) and isinstance(data.value, e.Call) and data.value.op in (*_ARITHMETIC, "position"):
        return simplify(map_children(data.value, lambda arg: e.take(arg, data.mapping)))
    return data
