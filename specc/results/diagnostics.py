"""Reasons to doubt a fit's draws, in plain words, each with what to do.

The thresholds are those of Vehtari et al. (2021), Bayesian Analysis 16(2).
"""

from math import prod

import pandas as pd

from specc.results.posterior import Posterior
from specc.results.statistics import FEWEST_DRAWS
from specc.words import some_of

_WORST_R_HAT = 1.01
_ESS_PER_CHAIN = 100
_DEEPEST_TREE = 10
_NAMED = 3


def diagnose(posterior: Posterior, summary: pd.DataFrame) -> list[str]:
    found = [_divergences(posterior), _disagreement(summary), _too_few(posterior, summary), _tree_depth(posterior)]
    return [message for message in found if message]


def _divergences(posterior: Posterior) -> str | None:
    if not posterior.divergences:
        return None
    advice = "Tighter priors on scales often help, as does 'centered' or 'noncentered' after a group-level prior."
    if (accept := posterior.run.target_accept) < 0.99:
        advice = f"Refit with --target-accept {0.95 if accept < 0.95 else 0.99}. {advice}"
    return (
        f"{posterior.divergences} of {prod(posterior.shape)} draws diverged: the sampler met a region that it could "
        f"not explore, so the estimates may be biased. {advice}"
    )


def _disagreement(summary: pd.DataFrame) -> str | None:
    high = summary["r_hat"][summary["r_hat"] > _WORST_R_HAT].sort_values(ascending=False)
    if high.empty:
        return None
    return (
        f"The chains disagree about {_worst(high, '.3f')}: R-hat should be at most {_WORST_R_HAT}. Refit with more "
        "--warmup and --draws. If that does not help, the data may fit several different sets of values equally well."
    )


def _too_few(posterior: Posterior, summary: pd.DataFrame) -> str | None:
    chains, draws = posterior.shape
    if draws < FEWEST_DRAWS:
        return "There are too few draws to tell whether the sampler worked. Refit with more --draws."
    needed = _ESS_PER_CHAIN * chains
    low = summary["ess_bulk"][summary["ess_bulk"] < needed].sort_values()
    if low.empty:
        return None
    return (
        f"The draws of {_worst(low, '.0f')} are worth fewer than {needed} independent ones (ESS), so means and "
        "intervals will change from run to run. Refit with more --draws."
    )


def _tree_depth(posterior: Posterior) -> str | None:
    depth = posterior.stats.get("tree_depth")
    if depth is None or (share := float((depth >= _DEEPEST_TREE).mean())) < 0.01:
        return None
    return (
        f"{share:.0%} of the draws took the most steps allowed (tree depth {_DEEPEST_TREE}), which makes sampling slow "
        "but not wrong. Centre and scale the predictors, or tighten very wide priors."
    )


def _worst(values: pd.Series, form: str) -> str:
    return some_of([f"{name} ({value:{form}})" for name, value in values.items()], _NAMED)
