"""The study's numbers, from `pairs`, `crossval` and `fit` alone."""

import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import specc
from specc.data.pairs import make_pairs
from specc.errors import SpeccWarning

SPECS = Path(__file__).parents[2] / "specs"
MAMMALS = "mammal.world"
TRAIN_SIZE = 50
CURVE_SIZES = (10, 20, 115)
ETAS = (0.01, 0.03, 0.1, 0.3, 1, 10)
RIVALS = ("directed_tallying", "take_the_best", "logistic_regression")
SEED = 1


@dataclass(frozen=True)
class Effort:
    """Numbers of random splits."""

    table: int = 40
    curves: int = 12
    mammals: int = 200
    posteriors: int = 10


@dataclass(frozen=True)
class Environment:
    file: Path
    scratch: Path

    @property
    def name(self) -> str:
        return self.file.stem

    def pairs(self, train_size: int | None = None, seed: int = SEED) -> tuple[dict[str, Any], dict[str, Path]]:
        """In every file, column 3 is the criterion and the cues start at column 5."""
        folder = self.scratch / f"{self.name}-{train_size}-{seed}"
        made = make_pairs(self.file, "3", "5..", folder, train_size=train_size, seed=seed)
        return made, {"cue": folder / "cues.csv", "pair": folder / ("train.csv" if train_size else "pairs.csv")}

    def splits(self, specs: list[str], train_size: int, repeats: int, **options: Any) -> pd.DataFrame:
        """A row for each fit. The page reports divergences in sum, in place of a warning for each spec."""
        print(f"{self.name}: {', '.join(specs)} on {train_size} pairs", file=sys.stderr)
        with warnings.catch_warnings(action="ignore", category=SpeccWarning):
            result = specc.crossval(
                [SPECS / f"{spec}.cog" for spec in specs],
                data=self.pairs()[1],
                train_size=train_size,
                repeats=repeats,
                seed=SEED,
                **options,
            )
        if result["failed"]:
            raise specc.SpeccError(f"{self.name}: {result['failed']}")
        fits = pd.json_normalize(result["splits"])
        return fits.assign(spec=[Path(file).stem for file in fits.spec], environment=self.name, size=train_size)


def counts(environments: list[Environment]) -> pd.DataFrame:
    made = {each.name: each.pairs()[0] for each in environments}
    rows = {name: (x["objects"], x["pairs"], len(x["validity"])) for name, x in made.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["objects", "pairs", "cues"])


def contest(environments: list[Environment], repeats: int, **where: Any) -> pd.DataFrame:
    return pd.concat(each.splits(["tallying", *RIVALS], TRAIN_SIZE, repeats, **where) for each in environments)


def curves(environments: list[Environment], repeats: int, **where: Any) -> pd.DataFrame:
    specs = ["half_ridge_linear", "directed_tallying", "logistic_regression"]
    return pd.concat(
        each.splits(specs, size, repeats, sweep={"eta": ETAS}, chains=1, warmup=300, target_accept=0.9, **where)
        for each, pairs in zip(environments, counts(environments).pairs, strict=True)
        for size in CURVE_SIZES
        if size < pairs
    )


def eta_posteriors(environment: Environment, count: int) -> list[np.ndarray]:
    model = specc.load(SPECS / "tallying.cog")
    tables = (environment.pairs(TRAIN_SIZE, seed)[1] for seed in range(1, count + 1))
    fits = (model.fit(data=data, draws=2000, target_accept=0.95, seed=SEED) for data in tables)
    return [fit.tree["posterior"]["eta"].values.ravel() for fit in fits]


def scaled_weights(environment: Environment) -> pd.DataFrame:
    """For each eta and cue, the posterior mean of weight / eta, turned the cue's way."""
    model, (made, data) = specc.load(SPECS / "half_ridge_linear.cog"), environment.pairs(TRAIN_SIZE)
    directions, rows = pd.Series(made["direction"]), {}
    for eta in (1, 0.1, 0.01, 0.001):
        fit = model.fit(data=data, constants={"eta": eta}, draws=10_000, target_accept=0.9, seed=SEED)
        rows[eta] = fit.tree["posterior"]["weights"].mean(["chain", "draw"]).to_pandas() * directions / eta
    return pd.DataFrame(rows).T
