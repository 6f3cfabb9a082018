"""A spec, and everything that can be done with it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from specc.api.arguments import (
    Constants,
    Look,
    OneOrMore,
    Tables,
    by_table,
    check_figure,
    check_look,
    fixed,
    sampling,
    several,
    warn,
)
from specc.api.fit import Fit
from specc.compiler import compile_model, compile_readable
from specc.files import PathLike, check_fit_destination, expanded, save_somewhere
from specc.frontend import Spec, UndeclaredLevels, load_spec, parse_spec
from specc.phases import ADVICE, SUMMARISING, announce
from specc.plugins import DEFAULT_BACKEND, MANY_FITS, ONE_FIT, find_backend
from specc.process import same_warning_filters

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from specc.problem import Problem
    from specc.simulate import Simulation


def load(path: PathLike) -> Model:
    """Read a .cog file. Its tables are read later, when a method needs them."""
    with _levels_looked_up(expanded(path).parent):
        return Model(load_spec(path))


def parse(text: str) -> Model:
    """Read a spec from text. Its paths, of tables and of other specs, are relative to the working directory."""
    with _levels_looked_up(Path()):
        return Model(parse_spec(text))


@contextmanager
def _levels_looked_up(folder: Path) -> Iterator[None]:
    """So that the error about a predictor without declared levels has the line to paste."""
    try:
        yield
    except UndeclaredLevels as error:
        from specc.problem import look_up_levels

        error.folder = folder
        look_up_levels(error, {})
        raise


class Model:
    """A checked spec, from `specc.load` or `specc.parse`.

    In every method, `data` maps a table's name to a path or DataFrame that replaces its file; if the spec has one
    table, the path or DataFrame alone will do. `constants` replaces the values of `const`s, `fix` makes parameters or
    their elements numbers, and `optimize=False` turns off every optional rewrite. Bad input raises `SpeccError`.
    """

    def __init__(self, spec: Spec) -> None:
        self._spec = spec

    def __repr__(self) -> str:
        return f"<specc.Model {self._spec.model.name}: {', '.join(self._spec.model.priors) or 'no parameters'}>"

    def check(self, *, data: Tables = None, constants: Constants = None, fix: Constants = None) -> dict[str, Any]:
        """Validate the data, and describe the tables, dimensions, names, observations and warnings."""
        from specc.problem import describe

        return describe(self._bind(data, constants, fix))

    def expand(self) -> str:
        """The text of the same model without `regression`, `use` and `extends`. Paths start at its folder."""
        from specc.frontend import expand_spec

        return expand_spec(self._spec)

    def compile(
        self,
        backend: str = DEFAULT_BACKEND,
        *,
        output: PathLike | None = None,
        tuned: bool = False,
        optimize: bool = True,
        data: Tables = None,
        constants: Constants = None,
        fix: Constants = None,
        seed: int | None = None,
    ) -> str:
        """The model's source code as a person would write it, which needs no data.

        With `output`, write a folder, data included, that runs without specc. `tuned` gives the program that a fit
        runs instead, which is faster but not for LOO or prediction.
        """
        warn(self._spec.warnings)
        if output is None:
            if data or constants:
                warn(["the printed model takes its tables and constants as inputs, so --data and --set need -o."])
            compiler = compile_model if tuned else compile_readable
            return compiler(
                fixed(self._spec, fix, data, constants).model, find_backend(backend), optimize=optimize
            ).source
        from specc.inference import executable_to_export, export_folder

        problem = self._bind(data, constants, fix)
        warn(problem.dataset.doubts)
        chosen = find_backend(backend)
        executable = executable_to_export(problem, chosen, tuned=tuned, optimize=optimize, seed=seed or 0)
        export_folder(executable, output, seed, constants or ())
        return executable.compiled.source

    def explain(
        self,
        backend: str | None = None,
        *,
        optimize: bool = True,
        data: Tables = None,
        constants: Constants = None,
        fix: Constants = None,
        seed: int | None = None,
    ) -> dict[str, Any]:
        """What a fit with this seed would run.

        The result has the `backend` and `engine`, the rewrites and why (`passes`), what is computed once (`hoisted`),
        and the `source`.
        """
        from specc.inference import explain

        return explain(self._bind(data, constants, fix), backend, optimize, seed or 0, _warn_of)

    def logp(
        self,
        at: Mapping[str, Any] | PathLike,
        backend: str = "reference",
        *,
        engine: str | None = None,
        optimize: bool = True,
        data: Tables = None,
        constants: Constants = None,
        fix: Constants = None,
    ) -> float:
        """The joint log density at a dictionary or JSON file of values: constants in, discrete latents summed out."""
        from specc.problem import read_point
        from specc.verify import log_density

        problem = self._bind(data, constants, fix)
        return log_density(problem, read_point(problem, at), backend, engine, optimize)

    def verify(
        self,
        backends: OneOrMore | None = None,
        *,
        engine: str | None = None,
        posterior: bool = False,
        optimize: bool = True,
        data: Tables = None,
        constants: Constants = None,
        fix: Constants = None,
        seed: int | None = None,
    ) -> dict[str, Any]:
        """Compare backends, by default all, with the reference. The result has `ok`, and a verdict in `backends`."""
        from specc.verify import verify_installed

        problem = self._bind(data, constants, fix)
        return verify_installed(problem, several(backends or ()), engine, posterior, optimize, seed)

    def fit(
        self,
        *,
        data: Tables = None,
        constants: Constants = None,
        fix: Constants = None,
        backend: str | None = None,
        engine: str | None = None,
        chains: int = ONE_FIT.chains,
        draws: int = ONE_FIT.draws,
        warmup: int | None = None,
        target_accept: float = ONE_FIT.target_accept,
        optimize: bool = True,
        seed: int | None = None,
        output: PathLike | None = None,
        progress: Callable[[int, int], None] | None = None,
        init: Mapping[str, Any] | PathLike | Fit | None = None,
    ) -> Fit:
        """Sample the posterior, and warn if the diagnostics are bad.

        Without `backend` and `engine`, the model's size decides between `native` and `stan`. Without `warmup`, the
        warm-up ends once it has settled, on engines that can pause.

        `output` is checked before sampling and saved after it. `progress` is called with a chain, counted from 0, and
        its iterations so far. `init` starts the chains at a dictionary or JSON file of some values, or from a fit.
        """
        started = time.perf_counter()
        from specc.inference import Method, fit

        warn(self._spec.warnings)
        with same_warning_filters:
            announce("reading the data")
            problem = self._bind(data, constants, fix)
            if output is not None:
                init_file = [expanded(init)] if isinstance(init, str | os.PathLike) else []
                check_fit_destination(output, [*problem.inputs, *init_file])
            options = replace(sampling(ONE_FIT, chains, draws, warmup, target_accept), progress=progress)
            start = init._posterior if isinstance(init, Fit) else init
            fitted = Fit(fit(problem, Method(backend, engine, options, optimize), seed, started, start, _warn_of))
            if output is not None:
                announce("saving")
                save_somewhere(fitted.save, output)
            announce(SUMMARISING)
            doubts = fitted.diagnostics
        warn(doubts)
        for text in fitted.advice:
            ADVICE.warning("Advice: %s", text)
        return fitted

    def optimize(
        self,
        *,
        likelihood: bool = False,
        by: str | None = None,
        starts: int = 20,
        data: Tables = None,
        constants: Constants = None,
        fix: Constants = None,
        backend: str | None = None,
        engine: str | None = None,
        optimize: bool = True,
        seed: int | None = None,
        output: PathLike | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> dict[str, Any]:
        """The posterior mode, or with `likelihood` the maximum likelihood within the priors' bounds.

        The result's `parameters` maps names to `estimate` and `se`, which is NaN where it would mislead. `by` names a
        column, each of whose levels is fitted alone, into `levels`. `output` names a .csv, .md or .tex table.
        """
        from specc.optimize import Optimization, estimates_table
        from specc.optimize import optimize as search
        from specc.results import check_table_path, write_table

        warn(self._spec.warnings)
        problem = self._bind(data, constants, fix)
        if output is not None:
            check_table_path(output, problem.inputs)
        asked = Optimization(likelihood, by, starts, backend, engine, optimize, seed, progress)
        result = search(problem, asked, constants or ())
        if output is not None:
            write_table(estimates_table(result), output, problem.inputs)
        warn(result["warnings"])
        return result

    def evidence(
        self,
        null: Mapping[str, float],
        *,
        sweep: Mapping[str, Sequence[float]] | None = None,
        data: Tables = None,
        constants: Constants = None,
        fix: Constants = None,
        backend: str | None = None,
        engine: str | None = None,
        chains: int = ONE_FIT.chains,
        draws: int = ONE_FIT.draws,
        warmup: int | None = None,
        target_accept: float = ONE_FIT.target_accept,
        optimize: bool = True,
        seed: int | None = None,
        output: PathLike | None = None,
        progress: Callable[[int, int], None] | None = None,
        **look: Unpack[Look],
    ) -> dict[str, Any]:
        """The Bayes factor of this spec over the same spec with `null`, such as {"slope": 0}, fixed.

        The result's `results` has a record for each value of `sweep`, which is like `{"width": [0.1, 1, 10]}`.
        `output` names a figure of the curve.
        """
        from specc.evidence import bind_sweep, weigh_specs
        from specc.inference import Method

        check_look("evidence", look)
        warn(self._spec.warnings)
        spec = fixed(self._spec, fix, data, constants)
        problems = bind_sweep(spec, by_table(data, spec), constants or {}, sweep or {})
        check_figure(output, list(problems[0][1].inputs))
        options = replace(sampling(ONE_FIT, chains, draws, warmup, target_accept), progress=progress)
        with same_warning_filters:
            result = weigh_specs(problems, null, Method(backend, engine, options, optimize), seed)
        if output is not None:
            from specc.plots import finish_figure
            from specc.plots.evidence import evidence_figure

            look["log"] = False  # the factors' axis is logarithmic already
            finish_figure(evidence_figure(result), output, **look)
        warn(result["warnings"])
        return result

    def simulate(
        self,
        at: Mapping[str, Any] | PathLike | None = None,
        *,
        prior: bool = False,
        data: Tables = None,
        constants: Constants = None,
        fix: Constants = None,
        seed: int | None = None,
        output: PathLike | None = None,
    ) -> Simulation:
        """One data set, at a dictionary or JSON file of values. With `prior`, what `at` lacks is drawn.

        The outcome columns of the tables may be empty or absent. The result has `table`, `tables` and `values`.
        """
        from specc.simulate import simulate

        tables = by_table(data, self._spec)
        spec = fixed(self._spec, fix, data, constants)
        simulation, warnings = simulate(spec, tables, constants or {}, at, prior, seed, output)
        warn(warnings)
        return simulation

    def recover(
        self,
        n: int = 200,
        *,
        at: Mapping[str, Any] | PathLike | Fit | None = None,
        size: Mapping[str, int | Sequence[int]] | None = None,
        expr: OneOrMore = (),
        simulate_from: Model | PathLike | None = None,
        simulate_constants: Constants = None,
        data: Tables = None,
        constants: Constants = None,
        fix: Constants = None,
        backend: str | None = None,
        engine: str | None = None,
        chains: int = MANY_FITS.chains,
        draws: int = MANY_FITS.draws,
        warmup: int | None = None,
        target_accept: float = ONE_FIT.target_accept,
        optimize: bool = True,
        seed: int | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        output: PathLike | None = None,
        title: str | None = None,
        xlabel: str | None = None,
        ylabel: str | None = None,
        caption: bool = True,
        progress: Callable[[int, int], None] | None = None,
    ) -> dict[str, Any]:
        """Simulate `n` data sets, refit each, and see how well the values behind them are recovered.

        They come from the prior, which also tests calibration, or from `at`: a dictionary, a JSON file or a fit. `size`
        is like `{"subject": [20, 40]}`, and `expr` holds conditions such as "b > 0", whose `power` is counted. The
        result also has `ok` and `parameters`. `simulate_from` and `simulate_constants` let another spec or other
        constants make the data. `output` names a figure to save.
        """
        from specc.batch import Execution, bind_both, plan_study, recover
        from specc.inference import Method

        warn(self._spec.warnings)
        spec = fixed(self._spec, fix, data, constants)
        other = None if simulate_from is None else spec_of(simulate_from)
        constants, simulate_constants = constants or {}, simulate_constants or {}
        problems = bind_both(spec, other, by_table(data, self._spec), constants, simulate_constants)
        point = at._posterior if isinstance(at, Fit) else at
        study = plan_study(problems, {*constants, *simulate_constants}, point, size or {}, several(expr))
        check_figure(output, study.inputs)
        method = Method(backend, engine, sampling(MANY_FITS, chains, draws, warmup, target_accept), optimize)
        recovered = recover(study, n, method, Execution(seed, jobs, scheduler, progress))
        if output is not None:
            from specc.plots import finish_figure, recovery_figure

            finish_figure(
                recovery_figure(recovered), output, title=title, xlabel=xlabel, ylabel=ylabel, caption=caption
            )
        warn(recovered.result["warnings"])
        return recovered.result

    def plot(
        self,
        kind: str = "prior",
        *,
        var: OneOrMore = (),
        by: OneOrMore = (),
        panel: OneOrMore = (),
        stat: OneOrMore = (),
        history: str | None = None,
        output: PathLike | None = None,
        data: Tables = None,
        constants: Constants = None,
        fix: Constants = None,
        seed: int | None = None,
        **look: Unpack[Look],
    ) -> Figure:
        """Before any fit: the `prior`, the `data`, or the prior's `ppc`, `course` or `quantiles`. See `Fit.plot`."""
        from specc.plots import plot

        check_look("plot", look)
        asked = self._bind(data, constants, fix), None, kind, several(var), several(by), seed, output
        return plot(*asked, panel=several(panel), stat=several(stat), history=history, **look)

    def _repr_html_(self) -> str:
        from specc.report import model_html

        return model_html(self._spec)

    def _bind(self, data: Tables, constants: Constants, fix: Constants = None) -> Problem:
        from specc.problem import bind

        return bind(fixed(self._spec, fix, data, constants), by_table(data, self._spec), constants)


def _warn_of(message: str) -> None:
    warn([message])


def spec_of(model: Model | PathLike) -> Spec:
    return (model if isinstance(model, Model) else load(model))._spec
