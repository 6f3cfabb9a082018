"""Runs an emitted Stan program on CmdStan."""

import logging
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cmdstanpy
import numpy as np

from specc.arrays import Array
from specc.codegen import to_json
from specc.errors import SpeccError
from specc.plugins import Draws, Probe, Runner, Sampling
from specc.process import environment, shared_by_threads
from specc_stan.cmdstan_build import build
from specc_stan.cmdstan_install import find_cmdstan
from specc_stan.coordinates import StanCoordinates
from specc_stan.values import Values

_ALL_DIGITS = 18
_STAY = "sample num_warmup=0 num_samples=1 algorithm=fixed_param init=given.json"
# A program that rejects a point has the same exit status as one that cannot start, so its words must tell.
_REJECTED = ("Error during log_prob calculation", "Initialization failed")


@shared_by_threads
@contextmanager
def _set_up_for_cmdstanpy() -> Iterator[None]:
    """It finds CmdStan by one variable, and sets the other itself and leaves it."""
    found = find_cmdstan()
    assert found, "the executable was built with it"
    logger = logging.getLogger("cmdstanpy")
    disabled, logger.disabled = logger.disabled, True
    try:
        with environment(CMDSTAN=str(found.path), STAN_NUM_THREADS="1", **found.for_running):
            yield
    finally:
        logger.disabled = disabled


class CmdStanRunner(Runner):
    def __init__(self, code: str, values: Values) -> None:
        self.values, self.data, self.coordinates = values, to_json(values.inputs), StanCoordinates(values)
        self.executable = build(code)
        self.environment = os.environ | (found.for_running if (found := find_cmdstan()) else {})

    def unconstrain(self, points: dict[str, Array]) -> Array:
        return np.array([self.coordinates.unconstrain(point) for point in self.values.to_stan(points)])

    def probe(self, unconstrained: Array) -> Probe:
        rows: list[Sequence[float]] = []
        with self._folder() as folder:
            while len(rows) < len(unconstrained):
                rest = {"params_r": unconstrained[len(rows) :]}
                rows.extend(self._run(folder, "log_prob jacobian=0 unconstrained_params=given.json", rest)[1])
                if len(rows) < len(unconstrained):  # a rejected point ends a batch
                    rows.append([-np.inf, *[np.nan] * unconstrained.shape[1]])
            points = [self._with_outputs(folder, self.coordinates.constrain(u)) for u in unconstrained]
        return self.values.probe(points, np.array(rows)[:, 0], np.array(rows)[:, 1:])

    def _with_outputs(self, folder: Path, point: dict[str, Array]) -> dict[str, Array]:
        """Adds what the program computes from its parameters: a draw that stays where it starts has it all."""
        shapes = self.values.shapes
        if shapes.keys() == point.keys():
            return point
        headers, draws = self._run(folder, _STAY, point)
        if not draws:
            return point
        variables, cells = np.array([header.partition(".")[0] for header in headers]), np.array(draws[0])
        return {name: cells[variables == name].reshape(shape, order="F") for name, shape in shapes.items()} | point

    def _run(self, folder: Path, arguments: str, given: dict[str, Array]) -> tuple[list[str], list[list[float]]]:
        """The headers and rows that the program writes. There are no rows if it rejects the first point."""
        (folder / "given.json").write_text(to_json(given), encoding="utf-8")
        (folder / "output.csv").write_text("", encoding="utf-8")
        files = f"data file=data.json output file=output.csv sig_figs={_ALL_DIGITS}"
        command = [str(self.executable), *arguments.split(), *files.split()]
        try:
            done = subprocess.run(
                command, cwd=folder, env=self.environment, capture_output=True, encoding="utf-8", errors="replace"
            )
        except OSError as problem:
            raise self._broken(problem.strerror or str(problem)) from None
        if done.returncode and not any(words in done.stderr + done.stdout for words in _REJECTED):
            raise self._broken(f"exit status {done.returncode}. {done.stderr[-2000:].strip()}")
        lines = (folder / "output.csv").read_text("utf-8").splitlines()
        headers, *rows = [line.split(",") for line in lines if line and not line.startswith("#")] or [[]]
        return headers, [list(map(float, row)) for row in rows]

    def _broken(self, cause: str) -> SpeccError:
        return SpeccError(
            f"the program that CmdStan built did not run: {cause}\n"
            f"If CmdStan has moved or changed since, delete the folder '{self.executable.parent}' to build it anew."
        )

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="specc-") as folder:
            Path(folder, "data.json").write_text(self.data, encoding="utf-8")
            yield Path(folder)

    def sample(self, starts: dict[str, Array], options: Sampling) -> Draws:
        with _set_up_for_cmdstanpy, self._folder() as folder:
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
