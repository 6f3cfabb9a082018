"""A posterior, and everything that can be done with it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from specc.api.arguments import Constants, Look, OneOrMore, Tables, by_table, check_look, several, warn
from specc.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame
    from xarray import DataTree

    from specc.predict import Prediction
    from specc.results import Listing, Posterior, Summary


def load_fit(path: PathLike) -> Fit:
    """Open a saved fit. It needs neither the spec's file nor the data's."""
    from specc.results.saved import read_fit

    return Fit(read_fit(path))


class Fit:
    """A posterior with the spec and data that it came from, made by `Model.fit` or `specc.load_fit`."""

    def __init__(self, posterior: Posterior) -> None:
        self._posterior = posterior

    def __repr__(self) -> str:
        from specc.results import headline

        return headline(self._posterior)

    def summary(
        self,
        expr: OneOrMore = (),
        *,
        var: OneOrMore = (),
        interval: float = 0.95,
        hdi: bool = False,
        sensitivity: bool = False,
        all_rows: bool = False,
        output: PathLike | None = None,
        data: Tables = None,
    ) -> DataFrame:
        """A row for each element of each parameter and report, or of those in `var`, and then for each of `expr`.

        An expression is such as "difference > 0", or with a name, "ratio = exp(difference)". `output` saves a .csv,
        .md or .tex table, and `sensitivity` adds columns from power-scaling. Both leave out subjects' own values, as
        the command does, unless `all_rows` is set. A CSV of a value for each row also has the data file's undeclared
        columns; `data` says where the fitted rows are, if they are not found.
        """
        return self._listing(expr, var, interval, hdi, sensitivity, all_rows, output, data).frame()

    def draws(self, var: OneOrMore = (), *, output: PathLike | None = None) -> DataFrame:
        """A row for each draw, with `.chain`, `.iteration` and `.draw` from 1, and a column for each row of `summary`.

        `var` chooses names, elements or expressions instead. `output` saves the table as .csv or .parquet.
        """
        from specc.results.draws import check_draws_path, draws_table, write_draws

        target = None if output is None else check_draws_path(output, self._posterior.inputs)
        table, warnings = draws_table(self._posterior, several(var))
        warn(self._doubt_about("are its draws"))
        warn(warnings)
        if target:
            write_draws(table, target)
        return table

    def save(self, path: PathLike) -> None:
        """Write `tree` as netCDF, whole or not at all."""
        from specc.results.saved import write_fit

        write_fit(self.tree, path, self._posterior.problem.inputs)

    def to_arviz(self, *, seed: int | None = None) -> Any:
        """The fit as the installed ArviZ takes it: an `InferenceData` for 0.23, and a `DataTree` for 1.x.

        It has the groups of `tree`, and `prior`, `log_prior` and `posterior_predictive`, whose draws follow from
        `seed` or else from the fit's. What cannot be given is left out with a warning.
        """
        from specc.plots.for_arviz import to_arviz

        result, warnings = to_arviz(self._posterior, self.seed if seed is None else int(seed))
        warn(warnings)
        return result

    def predict(
        self,
        data: Tables = None,
        *,
        constants: Constants = None,
        fix: Constants = None,
        interval: float = 0.95,
        seed: int | None = None,
        output: PathLike | None = None,
    ) -> Prediction:
        """Predict new rows, or without `data` the fitted rows and their missing cells.

        The result has `table`, `tables`, `draws`, and where outcomes are given `accuracy` and `log_score`.
        """
        from specc.predict import predict
        from specc.problem import overwritten

        tables = by_table(data, self._posterior.problem.spec)
        posterior = self._posterior
        if fix:
            posterior = replace(posterior, values=overwritten(posterior.problem, posterior.values, fix))
        prediction, warnings = predict(posterior, tables, constants or {}, interval, seed, output)
        warn(self._doubt_about("are its predictions"))
        warn(warnings)
        return prediction

    def means(
        self,
        by: OneOrMore | Mapping[str, Iterable[object] | None] = (),
        *,
        of: str | None = None,
        pairs: OneOrMore = (),
        typical: OneOrMore = (),
        new: OneOrMore = (),
        interval: float = 0.95,
        seed: int | None = None,
        output: PathLike | None = None,
        **look: Unpack[Look],
    ) -> dict[str, Any]:
        """The expected outcome, averaged over the fitted rows with the columns `by` set to each combination of values.

        A number gives a curve, over a grid or as in "x=1,2,3" or {"x": [1, 2, 3]}. The result has `means` and `pairs`.
        `typical` puts a grouping's effects at their population's mean, and `new` averages over that population.
        `output` saves a figure, or a .csv, .md or .tex table.
        """
        from specc.api.means import as_flags, check_output, write_means
        from specc.means import marginal_means

        check_look("means", look)
        check_output(output, self._posterior.inputs)
        asked = as_flags(by), of, several(pairs), several(typical), several(new)
        means, caveats = marginal_means(self._posterior, *asked, interval, seed)
        warnings = self._doubt_about("are its means") + caveats
        warn(warnings)
        if output is not None:
            write_means(means, output, self._posterior.inputs, warnings, look)
        return means.result()

    def evidence(self, null: Mapping[str, float], *, seed: int | None = None) -> dict[str, Any]:
        """Like `Model.evidence`, from these draws. Only the null model is fitted, and only if it has to be."""
        from specc.evidence import weigh_fit

        result = weigh_fit(self._posterior, null, seed)
        warn(result["warnings"])
        return result

    def plot(
        self,
        kind: str = "posterior",
        *,
        var: OneOrMore = (),
        by: OneOrMore = (),
        panel: OneOrMore = (),
        stat: OneOrMore = (),
        history: str | None = None,
        output: PathLike | None = None,
        seed: int | None = None,
        **look: Unpack[Look],
    ) -> Figure:
        """A Matplotlib figure: `posterior`, `prior`, `trace`, `forest`, `ppc`, `data`, `course` or `quantiles`.

        `var` chooses names, elements or expressions, and for `ppc`, `data` and `quantiles` outcomes. `panel` and `by`
        split rows by columns or expressions. `stat` checks any statistic of the outcomes, and `history` says whether
        simulated rows follow "real" or "simulated" ones. The figure's `numbers` are those of `--json`. `output` saves
        it as PNG, SVG or PDF.
        """
        from specc.plots import plot

        check_look("plot", look)
        asked = self._posterior.problem, self._posterior, kind, several(var), several(by), seed, output
        figure = plot(*asked, panel=several(panel), stat=several(stat), history=history, **look)
        if kind in ("posterior", "forest", "course"):  # a reader takes these for results; the others are checks
            warn(self._doubt_about("is this figure"))
        return figure

    def report(
        self,
        output: PathLike,
        *,
        by: OneOrMore = (),
        backends: OneOrMore = (),
        verify: bool = True,
        seed: int | None = None,
    ) -> dict[str, Any]:
        """Write one self-contained .html page, or the equations and estimates as .tex.

        Unless `verify` is off, a page checks `backends`, by default all, against the reference. The result has `file`,
        their verdicts in `backends`, and `ok`, which is None if none was checked.
        """
        from specc.report import write_report

        return write_report(self._posterior, output, several(by), several(backends) if verify else None, seed)

    def _repr_html_(self) -> str:
        from specc.report import fit_html

        return fit_html(self._posterior)

    @cached_property
    def tree(self) -> DataTree:
        """The draws, data and log likelihood with labelled coordinates. `to_arviz` adds what checks need."""
        from specc.results.saved import as_tree

        return as_tree(self._posterior)

    @cached_property
    def diagnostics(self) -> list[str]:
        """Each reason to doubt the draws, or that the data suit the model, with what to do. Empty if there is none."""
        from specc.results import diagnose

        return diagnose(self._posterior, self._plain_summary)

    @cached_property
    def advice(self) -> list[str]:
        """How to get the same posterior sooner. Unlike `diagnostics`, it is no reason for doubt."""
        if not any(prior.coordinates for prior in self._posterior.problem.model.priors.values()):
            return []
        from specc.inference import costly_modifiers

        return list(costly_modifiers(self._posterior, self._plain_summary))

    @property
    def backend(self) -> str:
        return self._posterior.run.backend

    @property
    def engine(self) -> str:
        return self._posterior.run.engine

    @property
    def warmup(self) -> int:
        """The iterations that each chain really took before its draws."""
        return self._posterior.run.warmup

    @property
    def divergences(self) -> int:
        return self._posterior.divergences

    @property
    def seconds(self) -> dict[str, float]:
        """Time to `compile` (from the loaded table to a ready sampler), `sample` and `check`, and the `total`."""
        return dict(self._posterior.run.seconds)

    @property
    def seed(self) -> int:
        return self._posterior.run.seed

    def _doubt_about(self, result: str) -> list[str]:
        """The fit's first warning, if it has one, for what is made from it. `result` is such as "are its draws"."""
        return [f"the fit is doubtful, and so {result}. {doubt}" for doubt in self.diagnostics[:1]]

    def _listing(
        self,
        expr: OneOrMore = (),
        var: OneOrMore = (),
        interval: float = 0.95,
        hdi: bool = False,
        sensitivity: bool = False,
        all_rows: bool = False,
        output: PathLike | None = None,
        data: Tables = None,
    ) -> Listing:
        from specc.results import check_table_path, list_rows

        if output is not None:
            check_table_path(output, self._posterior.inputs)
        listing = list_rows(
            self._posterior,
            var=several(var),
            expressions=several(expr),
            all_rows=all_rows,
            interval=interval,
            hdi=hdi,
            sensitivity=sensitivity,
            known=self._plain_summary if (interval, hdi) == (0.95, False) else None,
            sources=by_table(data, self._posterior.problem.spec),
        )
        warn(listing.whole.warnings)
        if output is not None:
            listing.write(output, [*self.diagnostics, *listing.whole.warnings])
        return listing

    @cached_property
    def _plain_summary(self) -> Summary:
        from specc.results import summarise

        return summarise(self._posterior)
