"""Smooths and monotonic effects: terms that have parameters besides their `b`."""

from itertools import pairwise

from specc.frontend.regression.columns import ColumnWriter
from specc.frontend.regression.predictors import Predictor


def smooth_stem(columns: ColumnWriter, predictor: Predictor) -> str:
    """`x` for `smooth(x)`, and `x_f` for `smooth(x, by=f)`."""
    return "_".join(columns.stem(each.subject.node) for each in (predictor, predictor.by) if each)


def spline_basis(columns: ColumnWriter, predictor: Predictor, knot: str) -> str:
    """The name of the basis, which has a column for each knot.

    A P-spline (Eilers & Marx, 1996) gives the second differences of its B-splines' weights one Normal prior. Here those
    differences are the parameters. Each adds a bend at one knot: half the distance from the knot, plus a cubic that
    rounds the corner off between its neighbours. The straight line that fits a bend is taken out of it, so the `b`
    is the overall trend.
    """
    writer, node, knots = columns.writer, predictor.variable.node, predictor.knots
    x, centered = columns.operand(predictor.subject.node), columns.centered(predictor.subject.node)
    rows, stem = columns.statistics(predictor.subject.node), smooth_stem(columns, predictor)

    def define(hint: str, value: str, comment: str = "") -> str:
        return writer.define(f"{stem}_{hint}", value, node, comment)

    low, high = define("lowest", rows.extreme("min", x)), define("highest", rows.extreme("max", x))
    place = define("in_knots", f"1 + {knots - 1} * ({x} - {low}) / ({high} - {low})")
    inside = define("in_range", f"minimum(maximum({place}, 1), {knots})")
    gap = define("from_knot", f"{inside} - index({knot})")
    bend = define(
        "bend",
        f"(abs({gap}) + sign({gap}) * ({place} - {inside})) / 2 + maximum(1 - abs({gap}), 0) ^ 3 / 6",
        f"A cubic spline of {predictor.name} that bends once, at each knot in turn, and is straight beyond the range.",
    )
    trend = f"{rows.mean(f'{bend} * {centered}')} / {rows.mean(f'{centered} ^ 2')}"
    curve = define("curve", f"{bend} - {centered} * {trend}", "Its linear trend is taken out.")
    group = columns.operand(predictor.by.subject.node) if predictor.by else ""
    # Less its trend, a twice summed random walk of n unit steps has a mean square of about n³ / 420.
    return define(
        "basis",
        f"({curve} - {rows.mean(curve, group)}) * sqrt(420 / {knots - 1} ^ 3)",
        "With mean 0, and scaled so that the weights' SD is the curve's typical distance from a straight line.",
    )


def spline_weights(columns: ColumnWriter, predictor: Predictor, knot: str, name: str, sd: str, unit: str) -> str:
    """The name of the knots' weights, which are independent and Normal(0, sd). The parameter `name` is behind them.

    As they are, they make a sampler diverge, centred or not: the data pin down their broad waves along the knots, and
    say next to nothing of the fine ones. So the parameter holds the waves, and each is centred only as far as `sd`
    exceeds the data's noise for it. That noise is guessed as that of 400 rows with an SD of `unit`, the size that
    the prior expects of `sd`. The weights' prior is the same whatever the guess, and one that is 10 times too large
    costs little.
    """
    writer, node, knots, by = columns.writer, predictor.variable.node, predictor.knots, predictor.by
    stem = smooth_stem(columns, predictor)
    wave = writer.dimension(f"{stem}_wave", knots, node)
    sines = f"sqrt(2 / {knots + 1}) * sin(pi * index({wave}) * index({knot}) / {knots + 1})"
    sines = writer.define(f"{stem}_sines", sines, node)
    noise = writer.define(f"{name}_noise", f"{unit} * index({wave}) ^ 2 / 20".removeprefix("1 * "), node)
    stretch = writer.define(f"{name}_stretch", f"sqrt(1 + ({sd} / {noise}) ^ 2)", node)
    dims = f"{by.value.type.dim}, {wave}" if by else wave
    writer.write(f"{name}[{dims}] ~ Normal(0, {stretch}) centered", node)
    comment = f"Each weight is Normal(0, {sd}). As partly centred sine waves, they are easier to sample."
    return writer.define(f"{name}_weight", f"{sd} * sum({name} / {stretch} * {sines}, {wave})", node, comment)


def step_labels(predictor: Predictor) -> list[str]:
    return [f"{after}-{before}" for before, after in pairwise(predictor.levels)]


def share_reached(columns: ColumnWriter, predictor: Predictor, steps: str, step: str, name: str) -> str:
    """How much of a monotonic effect each row gets: 0 at the first level, and 1 at the last."""
    writer, node, dim = columns.writer, predictor.variable.node, predictor.value.type.dim
    passed = writer.fresh(f"{step}_passed")
    writer.write(f"{passed}[{dim}, {step}] = index({step}) < index({dim})", node)
    writer.write(f"{name} = sum({steps} * {passed}, {step})", node)
    return f"{name}[{columns.operand(predictor.subject.node)}]"
