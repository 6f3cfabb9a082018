"""Whether the chains found the posterior and explored it, and if not, what kept them from it.

R-hat and the bulk and tail ESS are those of Vehtari et al. (2021), Bayesian Analysis 16(2). E-BFMI is from
Betancourt (2016), arXiv:1604.00695.
"""

from collections import Counter
from math import prod

import numpy as np

from specc.arrays import Array, pooled_chains, spaced, unwrapped, varies
from specc.ir import variable_of, wrapping_angles
from specc.ir.expr import Stage
from specc.results.ess_and_rhat import ess_and_r_hat
from specc.results.posterior import Mode, Posterior
from specc.results.statistics import FEWEST_DRAWS, Summary
from specc.words import some_of

_R_HAT_EXCESS = 0.01
_ESS_PER_CHAIN = 100
_LEAST_BFMI = 0.3
_DEEPEST_TREE = 10
_NAMED = 3
_APART, _SETTLED = 1.2, 1.1  # R-hat between chains, and within each
_TRADE_OFF = 0.99  # a correlation
_MANY_PEAKS = 3
_MODE_CURE = (
    "More draws will not help. If the modes are mirror images, as when a mixture's components swap or two signs flip, "
    "rule one out with 'ordered' or a bound. Otherwise narrow the prior, or fit each mode with --init and report all."
)


def about_chains(posterior: Posterior, summary: Summary) -> list[str]:
    search = posterior.run.search
    if search and search.modes:  # they account for any R-hat and ESS, unless all chains are in one
        alone = sum(mode.chains > 0 for mode in search.modes) == 1
        found = [_modes(search.modes), _divergences(posterior), *(_mixing(posterior, summary) if alone else ())]
    else:
        found = [_peaks(posterior), _divergences(posterior), *_mixing(posterior, summary)]
    return [message for message in (*found, _energy(posterior), _tree_depth(posterior)) if message]


def _modes(modes: list[Mode]) -> str:
    def described(mode: Mode) -> str:
        rounded = round(mode.share, 1 if 0.1 < mode.share < 0.9 else 2)
        share = {0.0: "under 1%", 1.0: "over 99%"}.get(rounded, f"roughly {rounded:.0%}")
        chains = {0: "no chain", 1: "1 chain"}.get(mode.chains, f"{mode.chains} chains")
        return f"{mode.element} near {mode.value:.4g} ({share} of it, {chains})"

    visited = sum(mode.chains > 0 for mode in modes)
    shown = "show only one" if visited == 1 else "mix them by the number of chains, which means nothing"
    return (
        f"The posterior has separate modes: {some_of(modes, 4, described)}. The chains do not pass between them, so "
        f"the estimates {shown}. {_MODE_CURE}"
    )


def _peaks(posterior: Posterior) -> str | None:
    search = posterior.run.search
    if not search or search.peaks < _MANY_PEAKS or search.came_home >= max(4, search.climbs / 10):
        return None
    return (
        f"The posterior has many separate peaks. The chains are on the best that was found, but only "
        f"{search.came_home} of {search.climbs} searches from the prior reached it, so a better one may have been "
        "missed. More draws will not help: narrow the priors, or see whether other seeds give the same estimates."
    )


def _shape_cure(posterior: Posterior) -> str:
    """A regression's effects have no line of their own on which to choose their coordinates."""
    written = [prior for prior in posterior.problem.model.parameters.values() if not prior.span.written_out]
    if any(prior.dist.traits.rescalable and prior.dist.stage is Stage.PARAMETER for prior in written):
        return "Tighter priors on scales often help, as does 'centered' or 'noncentered' after a group-level prior."
    return "Tighter priors on scales often help."


def _divergences(posterior: Posterior) -> str | None:
    if not posterior.divergences:
        return None
    advice, share = _shape_cure(posterior), posterior.divergences / prod(posterior.shape)
    if (accept := posterior.run.target_accept) < 0.99:
        advice = f"Refit with --target-accept {0.95 if accept < 0.95 else 0.99}. {advice}"
    if share > 0.1:
        advice += " So many often mean a wall: values that the priors allow and the model forbids. Add bounds."
    return (
        f"{posterior.divergences} of {prod(posterior.shape)} draws diverged: the sampler met a region that it could "
        f"not explore, so the estimates may be biased. {advice}"
    )


def _mixing(posterior: Posterior, summary: Summary) -> list[str]:
    """Among a thousand elements some look poor by chance, so a variable's limits ease with its size."""
    chains, draws = posterior.shape
    if draws < FEWEST_DRAWS:
        return ["There are too few draws to tell whether the sampler worked. Refit with more --draws."]
    if not any(varies(x).any() for x in pooled_chains(posterior.values).values()):
        return [
            f"The chains did not move at all, so the estimates are only their starting values. {_shape_cure(posterior)}"
        ]
    variables = [variable_of(name) for name in summary.names]
    sizes = Counter(variables)
    ease = np.maximum(1, np.log10([sizes[variable] for variable in variables]))
    needed = _ESS_PER_CHAIN * chains
    r_hat, bulk, tail = map(summary.column, ("r_hat", "ess_bulk", "ess_tail"))
    high = _ranked(summary.names, r_hat, r_hat > 1 + _R_HAT_EXCESS * ease, sign=-1)
    low, thin = (_ranked(summary.names, ess, ess < needed / np.sqrt(ease)) for ess in (bulk, tail))
    cause = _cause(posterior, [*high, *low])
    found = []
    if high:
        advice = cause or "Refit with more --warmup and --draws."
        found.append(f"The chains disagree about {_worst(high, '.3f')}: R-hat should be at most 1.01. {advice}")
    advice = "Refit with more --draws." if not cause else "The cause is the same." if high else cause
    if low:
        found.append(
            f"The draws of {_worst(low, '.0f')} are worth fewer than {needed} independent ones (ESS), so means and "
            f"intervals will change from run to run. {advice}"
        )
    elif thin:
        found.append(
            f"In their tails, the draws of {_worst(thin, '.0f')} are worth fewer than {needed} independent ones (tail "
            f"ESS), so the ends of intervals will change from run to run. {advice}"
        )
    return found


def _ranked(names: list[str], values: Array, poor: Array, sign: int = 1) -> dict[str, float]:
    """The poor values by name, the lowest first, or with a negative `sign` the highest."""
    return {names[at]: values[at] for at in np.argsort(sign * values, kind="stable") if poor[at]}


def _cause(posterior: Posterior, elements: list[str]) -> str | None:
    """Advice for a cause that more draws do not cure, judged by the worst element of a parameter."""
    if not elements:
        return None
    problem, angles = posterior.problem, wrapping_angles(posterior.problem.model)
    places = {
        element: (name, cell)
        for name, prior in problem.model.parameters.items()
        for cell, element in enumerate(problem.element_names(name, prior.ref.dims))
    }
    if (worst := next((element for element in elements if element in places), None)) is None:
        return None
    name, cell = places[worst]
    draws = posterior.values[name].reshape(*posterior.shape, -1)[..., cell]
    draws = unwrapped(draws.ravel()).reshape(draws.shape) if name in angles else draws
    if len(stuck := np.flatnonzero((np.diff(draws) == 0).mean(axis=1) > 0.9)):
        cure = f"Raise --target-accept. {_shape_cure(posterior)}"
        return f"Chain {stuck[0] + 1} is stuck, which more draws will not cure. {cure}"
    if ess_and_r_hat(draws)[1] > _APART and all(ess_and_r_hat(chain[None])[1] < _SETTLED for chain in draws):
        return f"Each has settled, but in a different place: the posterior has separate modes. {_MODE_CURE}"
    pooled = spaced(pooled_chains(posterior.values), 400)
    columns = np.hstack([pooled[each].reshape(len(pooled[each]), -1) for each in problem.model.parameters])
    standard, own = (columns - columns.mean(axis=0)) / columns.std(axis=0), list(places).index(worst)
    together = np.nan_to_num(np.abs(standard[:, own] @ standard / len(standard)))
    together[own] = 0
    if together.max() > _TRADE_OFF and (other := list(places)[together.argmax()]):
        return (
            f"{worst} and {other} trade off almost exactly, so the data cannot tell them apart. More draws will hardly "
            "help: drop or fix one of them, centre the predictors, or give one a narrower prior."
        )
    if _lowest_bfmi(posterior) < _LEAST_BFMI or posterior.divergences > 0.01 * prod(posterior.shape):
        return (
            f"The posterior's shape is hard for the sampler, so more draws will help little. {_shape_cure(posterior)}"
        )
    return None


def _lowest_bfmi(posterior: Posterior) -> float:
    """NaN if the engine reports no energy, or the chains are too short to tell."""
    energy = posterior.stats.get("energy")
    if energy is None or energy.shape[1] < 100:
        return np.nan
    return float(np.min(np.square(np.diff(energy)).mean(axis=1) / energy.var(axis=1)))


def _energy(posterior: Posterior) -> str | None:
    if not (bfmi := _lowest_bfmi(posterior)) <= _LEAST_BFMI:
        return None
    return (
        f"The sampler moves too slowly between the narrow and the wide parts of the posterior (E-BFMI {bfmi:.2f}; it "
        f"should be above {_LEAST_BFMI}), so it may have missed some, most likely of a scale. {_shape_cure(posterior)}"
    )


def _tree_depth(posterior: Posterior) -> str | None:
    depth = posterior.stats.get("tree_depth")
    if depth is None or (share := float((depth >= _DEEPEST_TREE).mean())) < 0.01:
        return None
    return (
        f"{share:.0%} of the draws took the most steps allowed (tree depth {_DEEPEST_TREE}), which makes sampling slow "
        "but not wrong. Centre and scale the predictors, or tighten very wide priors."
    )


def _worst(values: dict[str, float], form: str) -> str:
    return some_of([f"{name} ({value:{form}})" for name, value in values.items()], _NAMED)
