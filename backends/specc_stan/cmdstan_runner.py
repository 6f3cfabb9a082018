"""Runs an emitted Stan program on CmdStan."""

import logging
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cmdstanpy
import numpy as np
import pandas as pd

from specc.arrays import Array
from specc.codegen import to_json
from specc.errors import SpeccError
from specc.plugins import Draws, Probe, Runner, Sampling
from specc_stan.cmdstan_build import build
from specc_stan.cmdstan_install import find_cmdstan
from specc_stan.coordinates import StanCoordinates
from specc_stan.values import Values

_ALL_DIGITS = 18


class CmdStanRunner(Runner):
    def __init__(self, code: str, values: Values) -> None:
        self.values, self.data, self.coordinates = values, to_json(values.inputs), StanCoordinates(values)
        self.executable = build(code)

    def unconstrain(self, points: dict[str, Array]) -> Array:
        return np.array([self.coordinates.unconstrain(point) for point in self.values.to_stan(points)])

    def probe(self, unconstrained: Array) -> Probe:
        rows: list[Sequence[float]] = []
        with self._folder() as folder:
            while len(rows) < len(unconstrained):
                rest = {"params_r": unconstrained[len(rows) :]}
                rows.extend(self._run(folder, "log_prob jacobian=0 unconstrained_params=given.json", rest).to_numpy())
                if len(rows) < len(unconstrained):  # a rejected point ends a batch
                    rows.append([-np.inf, *[np.nan] * unconstrained.shape[1]])
            points = [self._with_outputs(folder, self.coordinates.constrain(u)) for u in unconstrained]
        return self.values.probe(points, np.array(rows)[:, 0], np.array(rows)[:, 1:])

    def _with_outputs(self, folder: Path, point: dict[str, Array]) -> dict[str, Array]:
        """Adds what the program computes from its parameters: a draw that stays where it starts has it all."""
        shapes = {self.values.layout.names.of(ref): self.values.shape(ref) for ref in self.values.program.outputs}
        if shapes.keys() == point.keys():
            return point
        draw = self._run(folder, "sample num_warmup=0 num_samples=1 algorithm=fixed_param init=given.json", point)
        if draw.empty:
            return point
        variables = draw.columns.str.split(".").str[0]
        cells = draw.to_numpy()[0]
        return {name: cells[variables == name].reshape(shape, order="F") for name, shape in shapes.items()} | point

    def _run(self, folder: Path, arguments: str, given: dict[str, Array]) -> pd.DataFrame:
        """The table that the program writes, which is empty if it rejects the first point."""
        (folder / "given.json").write_text(to_json(given), encoding="utf-8")
        (folder / "output.csv").write_text("", encoding="utf-8")
        files = f"data file=data.json output file=output.csv sig_figs={_ALL_DIGITS}"
        subprocess.run([self.executable, *arguments.split(), *files.split()], cwd=folder, capture_output=True)
        try:
            return pd.read_csv(folder / "output.csv", comment="#", dtype=object).astype(float)  # to the last digit
        except pd.errors.EmptyDataError:
            return pd.DataFrame()

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="specc-") as folder:
            Path(folder, "data.json").write_text(self.data, encoding="utf-8")
            yield Path(folder)

    def sample(self, starts: dict[str, Array], options: Sampling) -> Draws:
        found = find_cmdstan()
        assert found, "the executable was built with it"
        logging.getLogger("cmdstanpy").disabled = True
        cmdstanpy.set_cmdstan_path(str(found.path))
        with self._folder() as folder:
            try:
                fit = cmdstanpy.CmdStanModel(exe_file=self.executable).sample(
                    data=str(folder / "data.json"),
                    chains=options.chains,
                    parallel_chains=options.cores,
                    seed=options.seed,
                    iter_warmup=options.warmup,
                    iter_sampling=options.draws,
                    adapt_delta=options.target_accept,
                    max_treedepth=options.max_depth,
                    adapt_engaged=options.warmup > 0,
                    metric="dense_e" if options.dense_metric else "diag_e",
                    inits=self.values.to_stan(starts),
                    sig_figs=_ALL_DIGITS,
                    output_dir=folder,
                    show_progress=False,
                )
            except RuntimeError as problem:
                raise SpeccError(f"CmdStan's sampler stopped: {problem}") from None
            stats = fit.method_variables()

            def by_chain(name: str) -> Array:
                values = fit.stan_variable(name)
                return values.reshape(options.chains, options.draws, *values.shape[1:])

            return self.values.draws(by_chain, lambda name: stats[name].T)
