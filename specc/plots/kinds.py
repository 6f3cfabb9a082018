"""The `plot` command: one figure of a fit, or of a spec before any fit."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from specc.errors import SpeccError
from specc.files import PathLike
from specc.plots.checks.figures import data_figure, predictive_figure
from specc.plots.finishing import check_size, finish_figure
from specc.plots.forest import forest_figure
from specc.plots.parameters import posterior_figure, prior_figure, trace_figure
from specc.plots.style import check_figure_path, paper_style, rearrange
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
    output: PathLike | None = None,
    **look: Any,
) -> Figure:
    """Without a seed, a fit's own is used, so that a figure comes out the same each time.

    `look` goes to `finish_figure`.
    """
    check_size(look.get("size"))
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
    rng, log = stream(seed, "plot"), bool(look.get("log"))
    with paper_style():
        if kind == "prior":
            figure = prior_figure(problem, variables, rng, log)
        elif kind == "data":
            figure = data_figure(problem, variables, by, log)
        elif kind == "ppc":
            figure = predictive_figure(problem, posterior, variables, by, rng, log)
        elif posterior is None:
            raise SpeccError(
                f"a {kind} plot needs a fit, which 'specc fit SPEC -o FIT.nc' makes. "
                "A spec alone has the kinds prior, data and ppc."
            )
        elif kind == "posterior":
            figure = posterior_figure(posterior, variables, rng, log)
        else:
            figure = (trace_figure if kind == "trace" else forest_figure)(posterior, variables, log)
    if (size := look.get("size")) and kind != "forest":
        rearrange(figure, size)
    return finish_figure(figure, output, **look)
