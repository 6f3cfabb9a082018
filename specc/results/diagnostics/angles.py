"""Angles that are not in radians, and angles whose posterior meets the seam, where π becomes -π."""

from collections.abc import Iterator, Mapping

import numpy as np

from specc.arrays import Array, pooled_chains, spaced, unwrapped, wrapped_angle
from specc.ir import Model, Prior, Response, constant, figure, response_to_turn, support, walk, wrapping_angles
from specc.ir import expr as e
from specc.problem import Problem
from specc.results.posterior import Posterior

_TURN = 2 * np.pi
_ROUNDING = 0.01  # as when π is written 3.14
_CONCENTRATED = 0.5  # the length of the mean of unit vectors
_AT_SEAM = 0.02  # share of the draws that are past the seam, or nearer to it than a fifth of their SD
_DRAWS = 500


def degrees(problem: Problem) -> Iterator[str]:
    found: dict[e.Expr, str] = {}
    for observe in problem.model.observations.values():
        for dist in (node for node in walk(observe.dist) if isinstance(node, e.Dist) and node.traits.circular):
            for angle in (observe.outcomes[0], *_added_columns(problem.model, dist.args[0])):
                values = problem.evaluate(angle).ravel()
                if _look_like_degrees(values := values[np.isfinite(values)]):
                    name = angle.name if isinstance(angle, e.Ref) else observe.name
                    found[angle] = (
                        f"{observe.span}: '{name}' runs from {figure(values.min())} to {figure(values.max())}, which "
                        f"looks like degrees, but {dist.family} takes radians. Write '{name} * pi / 180'."
                    )
    yield from found.values()


def uncovered_angles(problem: Problem) -> Iterator[str]:
    """VonMises accepts a value in any turn, and a Uniform beside it does not, so such a value is never a guess."""
    for observe in problem.model.observations.values():
        arms = observe.dist.inner if observe.dist.weights else ()
        if not any(arm.core.traits.circular for arm in arms):
            continue
        for low, high in (map(constant, arm.args) for arm in arms if arm.family == "Uniform"):
            if low is None or high is None or not abs(high - low - _TURN) < _ROUNDING:
                continue
            values = problem.at_used_cells(observe, observe.outcomes[0])
            if outside := int(((values < low - _ROUNDING) | (values > high + _ROUNDING)).sum()):
                yield (
                    f"{observe.span}: {outside:,} values of '{observe.name}' lie outside the Uniform from {low:.3g} to "
                    f"{high:.3g}, which does not wrap, so they never count as guesses and the weights are wrong. Write "
                    "it as VonMises(0, 0), which is flat all round the circle."
                )


def _added_columns(model: Model, mean: e.Expr) -> list[e.Expr]:
    """The columns that go into a mean as they are, and so must be angles themselves."""

    def summands(node: e.Expr) -> tuple[e.Expr, ...]:
        if isinstance(node, e.Call):
            return {"add": node.args, "sub": node.args, "neg": node.args, "if": node.args[1:]}.get(node.op, ())
        return tuple(model.operands(node)[:1]) if isinstance(node, e.Ref | e.Take | e.Expand) else ()

    return [node for node in walk(mean, into=summands) if isinstance(node, e.Ref) and node.name in model.columns]


def _look_like_degrees(values: Array) -> bool:
    if not values.size or np.abs(values).max() > 720:
        return False
    whole = np.array_equal(values, np.round(values)) and np.ptp(values) > _TURN
    as_radians = len(values) >= 20 and _resultant(values) > _CONCENTRATED  # counted over many turns
    return bool(whole or np.ptp(values) > 3 * _TURN or np.abs(values).min() > 3 * _TURN) and not as_radians


def _resultant(angles: Array) -> Array:
    return np.abs(np.exp(1j * angles).mean(axis=0))


def seams(posterior: Posterior) -> Iterator[str]:
    model = posterior.problem.model
    wrapping = wrapping_angles(model)
    for name, prior in model.parameters.items():
        if (seam := _seam(model, prior)) is None:
            continue
        draws = posterior.values[name].reshape(*posterior.shape, -1)
        at_seam, crossing = _at_seam(draws, seam)
        # In a fit that an earlier version saved, chains come up to the seam and never cross it.
        cut = at_seam & ~crossing if name in wrapping else at_seam
        if cut.any():
            element = posterior.problem.element_names(name, prior.ref.dims)[cut.argmax()]
            yield (
                f"{prior.span}: the posterior of {element} reaches the seam at {seam:.3g}, where the circle is cut, so "
                "part of it is lost or split off, and its mean and interval are wrong. An angle wraps if its prior is "
                "VonMises (with kappa 0 for a flat one) and it is read only by sin, cos or as a VonMises mean."
                + " This one is so, but the fit did not wrap it: refit it."
                * (name in wrapping)
            )
    yield from cut_values(posterior, {name: define.ref for name, define in model.reports.items()})


def cut_values(posterior: Posterior, values: Mapping[str, e.Expr]) -> Iterator[str]:
    """Values such as `mu * 180 / pi`, which jump where a wrapping angle crosses the seam."""
    model = posterior.problem.model
    for name in sorted(wrapping_angles(model)):
        readers = [text for text, expr in values.items() if response_to_turn(model, name, expr) is Response.OTHER]
        if readers and _at_seam(posterior.values[name].reshape(*posterior.shape, -1), np.pi)[0].any():
            yield (
                f"'{readers[0]}' reads the angle '{name}' as a plain number between -π and π, and its posterior lies "
                "across that seam, so the result jumps between the two ends. Use the angle's own row, or sin and cos."
            )


def _seam(model: Model, prior: Prior) -> float | None:
    """The upper bound of a parameter that spans one turn and is used as an angle."""
    if prior.dist.traits.circular:
        return np.pi
    low, high = map(constant, support(prior.dist))
    if low is None or high is None or not abs(high - low - _TURN) < _ROUNDING:
        return None
    for node in model.walk_through(*(term.dist for term in model.stochastics)):
        periodic = node.traits.circular if isinstance(node, e.Dist) else getattr(node, "op", "") in ("sin", "cos")
        if periodic and prior.ref.name in model.names_behind(node.children[0]):
            return high
    return None


def _at_seam(draws: Array, seam: float) -> tuple[Array, Array]:
    """For each cell of [chain, draw, cell]: whether a hump lies at the seam, and whether every chain crosses there."""
    from_seam = wrapped_angle(draws - seam)
    pooled = spaced(pooled_chains({"": from_seam}), _DRAWS)[""]
    around = unwrapped(pooled)
    reach = around.std(axis=0) / 5
    near = np.minimum((around > -reach).mean(axis=0), (around < reach).mean(axis=0))
    crossings = (np.diff(np.sign(from_seam), axis=1) != 0) & (np.abs(np.diff(from_seam, axis=1)) < np.pi)
    one_sided = np.minimum((around > 0).mean(axis=0), (around < 0).mean(axis=0))
    hump = (near > _AT_SEAM) & (_resultant(pooled) > _CONCENTRATED)
    return hump, (crossings.sum(axis=(0, 1)) > one_sided * from_seam[..., 0].size / 20) & (one_sided > 0)
