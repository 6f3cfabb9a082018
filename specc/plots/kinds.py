"""The `plot` command: one figure of a fit, or of a spec before any fit."""

import os
from collections.abc import Sequence

from matplotlib.figure import Figure
from numpy.random import Generator

from specc.errors import SpeccError
from specc.plots.checks import data_figure, predictive_figure
from specc.plots.parameters import forest_figure, posterior_figure, prior_figure, trace_figure
from specc.plots.style import check_figure_path, paper_style, save_figure
from specc.problem import Problem
from specc.results import Posterior
from specc.seeds import stream
from specc.words import did_you_mean

KINDS = ("posterior", "prior", "trace", "forest", "ppc", "data")


def plot(
    problem: Problem,
    posterior: Posterior | None,
    kind: str,
    variables: Sequence[str] = (),
    by: Sequence[str] = (),
    seed: int | None = None,
    output: str | os.PathLike[str] | None = None,
) -> Figure:
    """Without a seed, a fit's own is used, so that a figure comes out the same each time."""
    if output is not None:
        check_figure_path(output, problem.inputs)
    if kind not in KINDS:
        raise SpeccError(
            f"there is no plot of the kind '{kind}'.{did_you_mean(kind, KINDS)} Kinds: {', '.join(KINDS)}."
        )
    if by and kind not in ("ppc", "data"):
        raise SpeccError(f"--by splits observations, so it goes with the kinds ppc and data. For '{kind}', use --var.")
    if seed is None:
        seed = posterior.run.seed if posterior else 0
    with paper_style():
        figure = _figure(problem, posterior, kind, variables, by, stream(seed, "plot"))
    if output is not None:
        save_figure(figure, output)
    return figure


def _figure(
    problem: Problem,
    posterior: Posterior | None,
    kind: str,
    variables: Sequence[str],
    by: Sequence[str],
    rng: Generator,
) -> Figure:
    if kind == "prior":
        return prior_figure(problem, variables, rng)
    if kind == "data":
        return data_figure(problem, variables, by)
    if kind == "ppc":
        return predictive_figure(problem, posterior, variables, by, rng)
    if posterior is None:
        raise SpeccError(
            f"a {kind} plot needs a fit, which 'specc fit SPEC -o FIT.nc' makes. "
            "A spec alone has the kinds prior, data and ppc."
        )
    if kind == "posterior":
        return posterior_figure(posterior, variables, rng)
    return (trace_figure if kind == "trace" else forest_figure)(posterior, variables)
