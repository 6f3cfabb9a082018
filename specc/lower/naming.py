"""Names for values that the user did not name."""

from math import inf

from specc.ir import Apply, label_at, walk
from specc.ir import expr as e
from specc.lower.draft import Draft

_WORDS = {"eq": "is", "ne": "not", "lt": "below", "le": "up_to", "gt": "above", "ge": "from", "and": "and", "or": "or"}
_WORDS |= {"mul": "times", "div": "over", "add": "plus", "sub": "minus"}
_NUMBERS: dict[float, str] = {0: "zero", 0.5: "half", 1: "one", 2: "two", 3: "three"}
_LONGEST = 28


def name_for(expr: e.Expr, draft: Draft) -> str:
    """A short name such as `quant_is_each` or `log_rt`."""
    if isinstance(expr, e.Take) and (rows := draft.selections.get(expr.indices[0])):
        return f"{name_for(expr.value, draft)}_{rows}"
    text = "_".join(_words(expr, draft, 3))
    if draft.readable:
        text = text if is_described(expr, draft) else _guard(expr) or f"from_{_subject(expr)}"
    elif len(text) > _LONGEST or expr.nodes > 8:
        text = _subject(expr) + "_" + ("test" if expr.type == e.BOOL else "term")
    return text if text[:1].isalpha() else f"value_{text}"


def _guard(expr: e.Expr) -> str:
    """A name for what keeps a formula from an argument outside its domain; "" for anything else."""
    match expr:
        case e.Call("if", (_, e.Ref(name), e.Const())):
            return f"safe_{name}"
        case e.Call("if", (_, e.Call("log", (e.Ref(name),)), e.Const(value))) if value == -inf:
            return f"log_{name}"
        case e.Call("if", (_, e.Const(0), e.Const(value))) if value == -inf:
            return f"{_subject(expr)}_penalty"
    return ""


def is_described(expr: e.Expr, draft: Draft) -> bool:
    """Whether the words of `name_for` say all of it, and few enough to read."""
    while isinstance(expr, e.Take) and expr.indices[0] in draft.selections:
        expr = expr.value
    plain = not any(isinstance(part, e.Stack) or (isinstance(part, e.Call) and part.op == "if") for part in walk(expr))
    return plain and expr.nodes <= 8 and len("_".join(_words(expr, draft, 3))) <= _LONGEST + 4


def _subject(expr: e.Expr) -> str:
    while expr.children:
        expr = next((child for child in expr.children if child.stage is not e.Stage.CONSTANT), expr.children[0])
    return expr.name if isinstance(expr, e.Ref) else e.base(getattr(expr, "dim", "value"))


def _words(expr: e.Expr, draft: Draft, depth: int) -> list[str]:
    def of(*parts: e.Expr) -> list[str]:
        return [word for part in parts for word in _words(part, draft, depth - 1)] if depth else []

    match expr:
        case e.Const(value, e.Type("factor", str(dim))):
            return [_plain(label_at(draft.dims, dim, int(value)))]
        case e.Const(value):
            return [_NUMBERS[value] if draft.readable and value in _NUMBERS else _plain(f"{value:g}")]
        case e.Label(_, label):
            return [_plain(label)]
        case e.LabelValues(dim):
            return [e.base(dim), "value"]
        case e.Take(e.LabelValues()) | e.Expand() | e.Call("position"):
            return _words(expr.children[0], draft, depth)
        case e.Take(value, _, indices):
            rows = draft.selections.get(indices[0])
            return [*of(value), rows] if rows else [*of(value), "at", *of(*indices)]
        case e.LogDensity(values=(y, *_)):
            return [*of(y), "log_density"]
        case Apply(function, (first, *_)):
            return [function.name, "of", *of(first)]
        case e.Call("add", (e.Call("position", (inner,)), e.Const(1))) if draft.readable:
            return [*of(inner), "number"]
        case e.Call(op, (left, right)) if op in _WORDS:
            return [*of(left), _WORDS[op], *of(right)]
        case e.Call(op, (first, *_)) | e.Reduce(op, first) | e.Along(op, (first, *_)):
            return [op, *of(first)]
    return [_subject(expr)]


def _plain(text: str) -> str:
    return "".join(letter if letter.isalnum() else "_" for letter in text).strip("_") or "label"
