"""Rebuild docs/tallying-study.md and its figures: python studies/tallying DATA, where DATA holds parpart/."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import figures
import measure
import numpy as np
import pandas as pd
import typer
from jinja2 import StrictUndefined, Template

from specc.errors import SpeccError
from specc.files import replacing
from specc.plots import figure_bytes

HERE = Path(__file__).resolve().parent
PAGE = "tallying-study"
_DPI = 130


def by_split(fits: pd.DataFrame, score: str) -> pd.DataFrame:
    """A column for each spec, or for each eta of the swept one."""
    contender = fits.get("constants.eta", fits.spec).astype(object).where(lambda eta: eta.notna(), fits.spec)
    wide = fits.assign(contender=contender).set_index(["environment", "size", "split", "contender"])[score]
    return wide.unstack(sort=False)


def overall(values: pd.Series) -> str:
    """The mean over environments, with the standard error that is due to the random splits."""
    each = values.groupby("environment")
    return f"{each.mean().mean():+.4f} ± {np.sqrt((each.sem() ** 2).sum()) / each.ngroups:.4f}"


def build(environments: list[measure.Environment], effort: measure.Effort, where: dict[str, Any]) -> dict[str, bytes]:
    """The page and its figures, by path."""
    mammals = next(each for each in environments if each.name == measure.MAMMALS)
    contest = measure.contest(environments, effort.table, **where)
    curves = measure.curves(environments, effort.curves, **where)
    medians = mammals.splits(["tallying"], measure.TRAIN_SIZE, effort.mammals, **where)["medians.eta"]
    posteriors = measure.eta_posteriors(mammals, effort.posteriors)
    swept = by_split(curves, "accuracy")
    template = Template((HERE / "page.md.jinja").read_text("utf-8"), undefined=StrictUndefined, trim_blocks=True)
    page = template.render(
        effort=effort,
        counts=measure.counts(environments),
        contest=contest,
        accuracy=by_split(contest, "accuracy"),
        log_score=by_split(contest, "log_score"),
        curves=curves,
        swept=swept,
        etas=list(measure.ETAS),
        medians=medians,
        modes=pd.Series([figures.eta_density(draws).idxmax() for draws in posteriors]),
        own_medians=pd.Series([np.median(draws) for draws in posteriors]),
        scaled=measure.scaled_weights(mammals),
        overall=overall,
    )
    drawn = {
        "eta": figures.eta_figure(posteriors, medians),
        "curves": figures.curve_figure(swept.groupby(["environment", "size"]).mean()),
    }
    images = {f"figures/tallying-{name}.png": figure_bytes(figure, "png", _DPI) for name, figure in drawn.items()}
    return {f"{PAGE}.md": f"{page}\n".encode(), **images}


def main(
    data: Annotated[Path, typer.Argument(help="The folder that 'specc data get parpart -o DATA' filled.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the page goes.")] = HERE.parents[1] / "docs",
    jobs: Annotated[int | None, typer.Option(help="Local processes; by default one for each core.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Run the fits on this Dask cluster.")] = None,
) -> None:
    """Rebuild the tallying study. An interrupted run goes on where it stopped."""
    files = sorted((data / "parpart").glob("*.txt"))
    if measure.MAMMALS not in (file.stem for file in files):
        raise SpeccError(f"{data / 'parpart'} lacks the environments. Fetch them: specc data get parpart -o {data}")
    with TemporaryDirectory() as scratch:
        environments = [measure.Environment(file, Path(scratch)) for file in files]
        built = build(environments, measure.Effort(), {"jobs": jobs, "scheduler": scheduler})
    for name, content in built.items():
        with replacing(output / name) as target:
            target.write_bytes(content)


if __name__ == "__main__":
    try:
        typer.run(main)
    except SpeccError as problem:
        print(problem, file=sys.stderr)
        sys.exit(2)
