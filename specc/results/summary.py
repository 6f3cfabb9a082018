"""The table of a fit: a row for each element of each parameter, latent, report and asked expression."""

import math
from collections.abc import Sequence

import numpy as np

from specc.arrays import Array
from specc.errors import check_interval_mass
from specc.ir import Model, is_angle
from specc.ir.expr import Dims, Expr, Position, Ref, base, call, twin
from specc.problem import count_observations
from specc.results.diagnostics.angles import cut_values
from specc.results.posterior import Posterior
from specc.results.statistics import Summary, describe_angles, describe_draws, describe_states


def summarise(
    posterior: Posterior, expressions: Sequence[str] = (), interval: float = 0.95, hdi: bool = False
) -> Summary:
    check_interval_mass(interval)
    spec, model = posterior.problem.spec, posterior.problem.model
    asked = spec.expressions(expressions)
    reports = {name: define.ref for name, define in model.reports.items()}
    listed = {
        n: ref for n, ref in reports.items() if posterior.is_storable(ref.dims) and not is_per_row(model, ref.dims)
    }
    wanted: dict[str, Expr] = {name: prior.ref for name, prior in model.priors.items()}
    wanted |= listed | dict(zip(expressions, asked, strict=True))
    names: list[str] = []
    blocks = []
    for text, expr in wanted.items():
        dims, block = _rows(posterior, expr, interval, hdi)
        names += posterior.problem.element_names(text, dims)
        blocks.append(block)
    left_out = [name for name in reports if name not in wanted]
    warnings = list(cut_values(posterior, dict(zip(expressions, asked, strict=True))))
    return Summary(names, np.concatenate(blocks), left_out, warnings)


def headline(posterior: Posterior) -> str:
    """What was fitted to what, and how."""
    run, (chains, draws) = posterior.run, posterior.shape
    lines = [
        f"{posterior.problem.model.name}: {chains} × {draws} draws from {run.backend} ({run.engine}) "
        f"in {run.seconds['total']:.1f} s, seed {run.seed}, warm-up {run.warmup}"
    ]
    if run.search and run.search.restarts:
        lines.append("the first chains settled in a poorer mode, so all were started again in the best one found")
    for name, rows in posterior.problem.dataset.rows.items():
        if rows.dropped:
            lines.append(f"table {name}: {len(rows.lines)} rows kept, {rows.dropped} dropped by 'where'")
    for name, cells in count_observations(posterior.problem).items():
        unused = "".join(f", {cells[why]} {why}" for why in ("missing", "masked") if cells[why])
        lines.append(f"{name}: {cells['used']} observed{unused}")
    return "\n".join(lines)


def estimate_texts(row: dict[str, float]) -> list[str]:
    """Mean, sd, interval, ESS and R-hat."""
    mean, sd, lower, upper = _with_enough_digits([row[key] for key in ("mean", "sd", "lower", "upper")], row["sd"])
    ess, r_hat = ("" if math.isnan(row[key]) else f"{row[key]:.{n}f}" for key, n in (("ess_bulk", 0), ("r_hat", 3)))
    return [mean, "", "", ess, r_hat] if _is_probability(row) else [mean, sd, f"[{lower}, {upper}]", ess, r_hat]


def _with_enough_digits(numbers: list[float], sd: float) -> list[str]:
    """All end at the third digit of the sd. Very small or very large ones share an exponent."""
    largest = max((abs(number) for number in numbers if math.isfinite(number)), default=0)
    if not largest * 1e-14 < sd < math.inf:  # a constant, apart from rounding
        return [f"{number:.2f}" if 0.01 <= largest < 1e12 or not largest else f"{number:.4g}" for number in numbers]
    last = math.floor(math.log10(sd)) - 2
    if 1e-4 <= largest < 1e15:
        return [f"{number:z.{max(0, -last)}f}" for number in numbers]
    power = math.floor(math.log10(largest))
    return [f"{x / 10.0**power:.{power - last}f}e{power}" if math.isfinite(x) else str(x) for x in numbers]


def _is_probability(row: dict[str, float]) -> bool:
    """The mean of a condition says everything, and its interval of [1, 1] would read as certainty."""
    variance = row["mean"] * (1 - row["mean"])
    return {row["lower"], row["upper"]} <= {0, 1} and math.isclose(row["sd"] ** 2, variance, rel_tol=0.02)


def is_per_row(model: Model, dims: Dims) -> bool:
    """A keyed table that nothing is observed over lists things, such as cues, and not data."""
    observed = {base(dim) for observe in model.observations.values() for dim in observe.density.dims}
    return any(dim.origin == "rows" or (dim.origin == "keys" and dim.name in observed) for dim in map(model.dim, dims))


def as_numbers(model: Model, expr: Expr) -> tuple[Expr, Dims]:
    """An expression as it is listed or drawn, with its axes. A factor has no mean, so each label gets a 0 or 1."""
    dims = expr.dims if isinstance(expr, Ref) else model.in_declared_order(expr.dims)
    if levels := expr.type.dim:
        levels = twin(levels) if levels in dims else levels
        return call("eq", expr, Position(levels)), (*dims, levels)
    return expr, dims


def _rows(posterior: Posterior, expr: Expr, interval: float, hdi: bool) -> tuple[Dims, Array]:
    if isinstance(expr, Ref) and expr.name in posterior.problem.model.latents:
        return _latent_rows(posterior, expr, interval, hdi)
    expr, dims = as_numbers(posterior.problem.model, expr)
    sampled = posterior.values.get(expr.name) if isinstance(expr, Ref) and dims == expr.dims else None
    draws = (posterior.evaluate(expr, dims) if sampled is None else sampled).reshape(*posterior.shape, -1)
    describe = describe_angles if is_angle(posterior.problem.model, expr) else describe_draws
    return dims, describe(draws, interval, hdi)


def _latent_rows(posterior: Posterior, latent: Ref, interval: float, hdi: bool) -> tuple[Dims, Array]:
    """From exact probabilities given each draw, which are less noisy than draws of the latent itself."""
    dims, states = latent.dims, np.array(posterior.states(latent.name), float)
    given = posterior.latent_probabilities[latent.name].reshape(*posterior.shape, -1, len(states))
    marginal = given.mean(axis=(0, 1))
    if latent.type.dim:
        dims, states = (*dims, latent.type.dim), np.array([0.0, 1.0])
        expected = given.reshape(*posterior.shape, -1)
        marginal = np.column_stack([1 - marginal.ravel(), marginal.ravel()])
    else:
        expected = given @ states
    rows = describe_draws(expected, interval, hdi=False)
    rows[:, :4] = describe_states(marginal, states, interval, hdi)
    return dims, rows
