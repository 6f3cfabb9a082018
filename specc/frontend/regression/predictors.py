"""What each variable of a formula is: a number, a factor with its coding, a smooth or a monotonic effect."""

from dataclasses import dataclass

from specc import limits
from specc.frontend.phrases import Arguments, Context, Phrase
from specc.frontend.regression.contrasts import CODINGS
from specc.frontend.regression.terms import FormulaVariable
from specc.ir import NEVER
from specc.ir.expr import Expr, Stage
from specc.syntax import Node, one_line

FORMULA_FUNCTIONS = {
    "treatment": ("f", "each level against the first"),
    "sum_coded": ("f", "each level but the last against the mean of the levels"),
    "orthonormal": ("f", "Helmert columns of length 1, so that every difference has the same prior"),
    "center": ("x", "x less its mean over the fitted rows"),
    "scale": ("x", "x less its mean, over its SD, both as in the fitted rows"),
    "smooth": ("x, k=10, by=", "a cubic P-spline on k even knots; with by=, one for each level of a factor"),
    "monotonic": ("f", "an effect that only rises or only falls along an ordered factor"),
    "I": ("x", "arithmetic as a predictor, such as I(x ^ 2)"),
    "offset": ("x", "x added as it is, with no coefficient"),
}
STANDARDISING = ("center", "scale")
_KNOTS, _FEWEST_KNOTS = 10, 3
_FOREIGN = {
    "s bs ns te t2 ti gp spline": "For a curve write smooth(x), and for one in each level of a factor smooth(x, by=f).",
    "mo": "Write monotonic(f).",
    "poly": "Write x + I(x ^ 2), which unlike R's terms is not orthogonal, or smooth(x).",
    "factor as_factor C ordered relevel": 'Declare the column with its levels in order: f: factor("a", "b").',
    "centre": "Write center(x).",
    "zscore standardize standardise": "Write scale(x).",
    "sum_code contr_sum deviation": "Write sum_coded(f).",
    "helmert contr_helmert": "Write orthonormal(f).",
    "gr mm": "After the bar stands a factor column: (1 | subject).",
    "cs": "For an effect that differs between a rating's thresholds, give a parameter their dimension.",
    "ar": "For the previous row's value, write lag(y, trial, group=subject).",
}
_FOREIGN_TERMS = {name: advice for names, advice in _FOREIGN.items() for name in names.split()}


@dataclass(frozen=True)
class Predictor:
    variable: FormulaVariable
    function: str  # one of the formula's own, if any
    subject: Phrase  # what that function is applied to, or else the whole variable
    value: Expr  # of the subject, though not yet centred or scaled
    by: "Predictor | None" = None
    knots: int = 0

    @property
    def name(self) -> str:
        return one_line(self.subject.node)

    @property
    def label(self) -> str:
        return f"smooth({self.name})" if self.function == "smooth" else self.variable.text

    @property
    def is_factor(self) -> bool:
        """Whether it has a column for each level or contrast."""
        return bool(self.value.type.dim) and self.function != "monotonic"

    @property
    def levels(self) -> tuple[str, ...]:
        dim = self.value.type.dim
        return (self.subject.scope.labels(dim) if dim else None) or ()


def own_function(context: Context, node: Node) -> str:
    """The name of the formula's function that a node calls, unless a `def` hides it."""
    name = str(node.children[0]) if node.data == "call" else ""
    return name if name in FORMULA_FUNCTIONS and name not in context.scope.functions else ""


def refuse_foreign(context: Context, node: Node) -> None:
    name = node.children[0] if node.data == "call" else ""
    if name in _FOREIGN_TERMS and name not in context.scope.functions:
        raise context.scope.error(f"a formula has no {name}(). {_FOREIGN_TERMS[name]}", node)


def argument_of(context: Context, node: Node) -> Phrase:
    name = str(node.children[0])
    parameter = FORMULA_FUNCTIONS[name][0]
    return Arguments(Phrase(node, context), name, node.children[1]).bind([parameter])[parameter]


def may_be_missing(context: Context, value: Expr) -> bool:
    return context.scope.missing(value) != NEVER


def unstandardised(context: Context, node: Node) -> Expr:
    """A number's value without its `center`s and `scale`s, which has the same type and dimensions."""

    def stripped(part: Node) -> Node:
        if function := own_function(context, part):
            if function not in (*STANDARDISING, "I"):
                raise context.scope.error(f"{function}() is a term of its own, so it cannot stand in a call.", part)
            inner = context.phrase(stripped(argument_of(context, part).node))
            inner.number()
            return Node("unary", ["+", inner.node], part.meta)
        refuse_foreign(context, part)
        return Node(part.data, [stripped(c) if isinstance(c, Node) else c for c in part.children], part.meta)

    return context.phrase(stripped(node)).value


def read_predictor(context: Context, variable: FormulaVariable, as_offset: bool = False) -> Predictor:
    whole, function = Phrase(variable.node, context), own_function(context, variable.node)
    if function == "offset" and not as_offset:
        raise whole.error("an offset can only be added to the formula, with '+'.")
    if function == "smooth":
        predictor = _smooth(context, variable)
    else:
        subject = argument_of(context, variable.node) if function else whole
        inside = variable.node if function in (*STANDARDISING, "I") else subject.node
        predictor = Predictor(variable, function, subject, unstandardised(context, inside))
    _check(predictor, whole)
    return predictor


def _smooth(context: Context, variable: FormulaVariable) -> Predictor:
    whole = Phrase(variable.node, context)
    given = Arguments(whole, "smooth", variable.node.children[1]).bind(["x", "k"], optional=["k"], by_name=["by"])
    knots = (given["k"].label or "") if "k" in given else str(_KNOTS)
    if not (knots.isdecimal() and _FEWEST_KNOTS <= float(knots) <= limits.KNOTS):
        raise given["k"].error(
            f"k is the number of knots: write a whole number from {_FEWEST_KNOTS} to {limits.KNOTS}."
        )
    value, by = unstandardised(context, given["x"].node), None
    if len(value.dims) > 1:
        raise given["x"].error(f"smooth() takes one number for each row, but this has [{', '.join(value.dims)}].")
    if "by" in given:
        by = read_predictor(context, FormulaVariable(one_line(given["by"].node), given["by"].node))
        if by.function or not by.is_factor or by.value.dims != value.dims:
            raise given["by"].error(f"by= takes a factor with one level for each row, which '{by.label}' is not.")
    return Predictor(variable, "smooth", given["x"], value, by, int(knots))


def _check(predictor: Predictor, whole: Phrase) -> None:
    value, name, function = predictor.value, predictor.name, predictor.function
    if value.stage is Stage.PARAMETER:
        cause = next(filter(None, whole.scope.causes_of(value)), name)
        raise whole.error(
            f"a predictor must be data, but this depends on the parameter '{cause}'. Give it a slope of its own below "
            f"the regression: 'slope ~ Normal(0, 1)', then add 'slope * {name}' to the regression's value."
        )
    if not value.dims and function != "offset":
        raise whole.error(f"'{name}' is a single value, but a predictor has one for each row.")
    dim = value.type.dim
    if dim and function in ("smooth", "offset"):
        raise whole.error(
            f"{function}() takes a number, but '{name}' is a factor. For a rating, try monotonic({name})."
        )
    if not dim and function in (*CODINGS, "monotonic"):
        kind = "ordered" if function == "monotonic" else "factor"
        raise whole.error(
            f"{function}() takes a factor, but '{name}' is a number. Declare it: {name}: {kind}(1, 2, 3)."
        )
    if dim and function == "monotonic" and not whole.scope.dims[dim].ordered:
        raise whole.error(f'monotonic() needs levels that have an order. Declare them: {dim}: ordered("low", "high").')
    if len(predictor.levels) == 1:
        raise whole.error(f"'{name}' has only one level, so it has no effect to estimate. Leave it out.")
