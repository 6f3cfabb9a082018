"""A workload's table as the arrays that its hand-written models take. Indices count from 0."""

from typing import Any

import numpy as np
import pandas as pd

Arrays = dict[str, Any]
INDICES = ("subject", "item", "group", "pair", "stim", "conf", "dbs")


def _codes(column: pd.Series, levels: list[Any] | None = None) -> np.ndarray:
    return pd.Categorical(column, levels).codes.astype(int)


def tallying(table: pd.DataFrame) -> Arrays:
    x = table.drop(columns=["a", "b", "choice"]).to_numpy(float)
    return {"N": len(x), "K": x.shape[1], "x": x, "choice": table.choice.to_numpy()}


def every_each(table: pd.DataFrame) -> Arrays:
    return {"N": len(table), "each": (table.quant == "each").to_numpy(float), "y": table.logRTresid.to_numpy()}


def bandit(table: pd.DataFrame) -> Arrays:
    subject, pair = _codes(table.subj_idx), _codes(table.cond)
    sequence = 3 * subject + pair
    return {
        "N": len(table),
        "S": int(subject.max()) + 1,
        "subject": subject,
        "pair": pair,
        "choice": table.response.to_numpy(int),
        "reward": table.feedback.to_numpy(float),
        **_side_by_side(table, sequence),
    }


def _side_by_side(table: pd.DataFrame, sequence: np.ndarray) -> Arrays:
    """A scan updates all learning sequences at once, so it needs them padded: (step, sequence)."""
    step = table.groupby(sequence).cumcount().to_numpy()
    padded = np.zeros((2, step.max() + 1, sequence.max() + 1))
    padded[:, step, sequence] = table.response, table.feedback
    return {"step": step, "sequence": sequence, "choices": padded[0], "rewards": padded[1]}


def diffusion(table: pd.DataFrame) -> Arrays:
    fastest = table.groupby("subj_idx").rt.min().to_numpy()
    return {
        "N": len(table),
        "S": len(fastest),
        "subject": _codes(table.subj_idx),
        "stim": _codes(table.stim, ["WW", "LL", "WL"]),
        "conf": _codes(table.conf, ["LC", "HC"]),
        "dbs": _codes(table.dbs),
        "response": table.response.to_numpy(int),
        "theta": table.theta.to_numpy(),
        "rt": table.rt.to_numpy(),
        "fastest": fastest,
    }


def crossed(table: pd.DataFrame) -> Arrays:
    return {
        "N": len(table),
        "S": table.subject.nunique(),
        "I": table.item.nunique(),
        "subject": _codes(table.subject),
        "item": _codes(table.item),
        "condition": table.condition.to_numpy(),
        "log_rt": np.log(table.rt.to_numpy()),
    }


def diamonds(table: pd.DataFrame) -> Arrays:
    x = table.drop(columns="Y").to_numpy()
    return {"N": len(x), "K": x.shape[1], "centred": x - x.mean(axis=0), "y": table.Y.to_numpy()}


def eight_schools(table: pd.DataFrame) -> Arrays:
    return {"J": len(table), "y": table.y.to_numpy(float), "sigma": table.sigma.to_numpy(float)}


def rich_hierarchy(table: pd.DataFrame) -> Arrays:
    return {"N": len(table), "J": table.group.nunique(), "group": _codes(table.group), "y": table.y.to_numpy()}


def kalman_bandit(table: pd.DataFrame) -> Arrays:
    table = table.sort_values("subjID", kind="stable")
    subject = _codes(table.subjID)
    trials = {"subject": subject, "choice": table.choice.to_numpy() - 1, "outcome": table.outcome.to_numpy(float)}
    return {"N": len(table), "S": int(subject.max()) + 1, **trials}
