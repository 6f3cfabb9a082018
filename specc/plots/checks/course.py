"""A value along a table's rows, with its band: what a learner expects, its prediction error, a hidden state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.random import Generator
from scipy import sparse

from specc import limits
from specc.arrays import Array, Points, batch_size, chunks_of, pooled_chains, quietly, rows_of, spaced
from specc.errors import SpeccError
from specc.ir import expr as e
from specc.ir import state_values
from specc.plots.checks.cells import sort_rows
from specc.plots.checks.course_marks import Marks, outcome_marks
from specc.plots.checks.groups import Splitter, notes_on_bins
from specc.plots.checks.layout import Panel, draw_panels, titled
from specc.plots.checks.replicas import data_alone
from specc.plots.checks.request import Request, note_on_panels
from specc.plots.checks.sequences import places_in_sequence, sequence_columns, sequence_name
from specc.plots.style import COLOURS, add_numbers, label, listed
from specc.problem import Problem
from specc.reference import draw_prior
from specc.results import Posterior, Quantity, as_quantity, find_quantities, is_per_row

_DRAWS = 100, 1000  # fewest and most
_MOST_LINES = 12


@dataclass(frozen=True)
class _Line:
    text: str
    style: int
    places: Array
    band: Array  # the lower end, the mean, the median and the upper end


def course_figure(problem: Problem, posterior: Posterior | None, request: Request, rng: Generator) -> Figure:
    """Without a posterior, the band is the prior's."""
    quantities = find_quantities(problem, list(dict.fromkeys(request.var)) or _usual(problem))
    panels, notes, records = [], list[str](), list[dict[str, object]]()
    for quantity in quantities:
        course = _Course(problem, quantity, request, limits.PANELS // len(quantities) or 1, posterior is None)
        lines = course.lines(partial(_points, problem, posterior, rng), rng)
        panels += course.panels(lines)
        notes += course.notes
        records += course.records(lines)
    figure = draw_panels(
        panels,
        [f"Lines and bands: the {'posterior mean' if posterior else 'prior median'} and central 95%."],
        notes,
        1.8,
    )
    add_numbers(figure, courses=records)
    return figure


def _usual(problem: Problem) -> list[str]:
    """The first latent along the rows, or else the first state that is learnt."""
    model = problem.model
    states = [name for name, (_, state) in model.states.items() if state.ref.stage is e.Stage.PARAMETER]
    latents = [as_quantity(problem, name, latent.ref) for name, latent in model.latents.items()]
    found = [each.name for each in latents if is_per_row(model, each.dims)] + states
    if not found:
        known = [name for name, each in model.definitions.items() if is_per_row(model, each.ref.dims)]
        choices = f" These have a value for each row: {listed(known)}." if known else ""
        raise SpeccError(f"say which value to draw along the rows, with --var NAME.{choices}")
    return found[:1]


def _points(problem: Problem, posterior: Posterior | None, rng: Generator, count: int) -> Points:
    return spaced(pooled_chains(posterior.values), count) if posterior else draw_prior(problem.reference, count, rng)


class _Course:
    """Sorts a value's cells into panels, lines and places. Cells that meet at one place are averaged in each draw."""

    def __init__(self, problem: Problem, quantity: Quantity, request: Request, room: int, from_prior: bool) -> None:
        self.from_prior = from_prior  # whose mean a few wild draws can ruin
        self.problem, self.quantity, dims = problem, quantity, quantity.dims
        tables = [dim for dim in dims if e.base(dim) in problem.model.tables]
        if not tables:
            raise SpeccError(f"'{quantity.name}' has no value for each row of a table. Draw it with --kind forest.")
        self.table = min(tables, key=lambda dim: not is_per_row(problem.model, (dim,)))
        self.within = sequence_columns(problem.model, e.base(self.table), quantity.expr)
        panels, by = self._splitters(request)
        sorting = sort_rows(data_alone(problem, []), [*panels, *by], dims, len(panels))
        self.across, self.inside = sorting.levels[: len(panels)], sorting.levels[len(panels) :]
        cells = np.full(problem.dataset.cells(dims), -1)
        cells[quantity.cells] = sorting.cells[0].ravel()[quantity.cells]
        panel, line = np.divmod(cells, prod(sorting.shape[len(panels) :]))
        filled = np.unique(panel[cells >= 0])
        if not len(filled):
            raise SpeccError(f"no row of '{quantity.name}' has these levels.")
        self.notes = note_on_panels(", ".join(each.name for each in self.across), len(filled), room)
        self.notes += notes_on_bins(sorting.levels)
        self.cells = np.flatnonzero(np.isin(panel, filled[:room]))
        self.rows = np.unravel_index(self.cells, problem.dataset.shape(dims))[dims.index(self.table)]
        # Without a `recur`, a panel's rows are counted from its first.
        self.within = self.within or tuple(each.expr for each in panels if each.expr.dims == (self.table,))
        self.places = places_in_sequence(problem, self.table, self.within)
        keys = np.column_stack([panel[self.cells], line[self.cells], self.places[self.rows]]).astype(int)
        self.keys, self.slots, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
        self.styles = np.unique(self.keys[:, 1])
        if len(self.styles) > _MOST_LINES:
            names = " by ".join(each.name for each in self.inside)
            raise SpeccError(f"{names} makes {len(self.styles):,} lines, and a panel holds {_MOST_LINES}. Use --panel.")
        self.is_average = counts.max() > 1
        self.is_probability = quantity.expr.type == e.BOOL and quantity.expr.stage is e.Stage.PARAMETER
        self.notes += ["Rows at the same place in their sequences are averaged."] * bool(self.is_average)

    def _splitters(self, request: Request) -> tuple[list[Splitter], list[Splitter]]:
        """Unasked, each sequence gets a panel, unless `--by` makes groups of whole sequences."""
        dims, problem = self.quantity.dims, self.problem
        panels, by = ([each.along(dims) for each in part] for part in request.splitters(problem))
        for splitter in (*panels, *by):
            if not splitter.fits(dims) or splitter.expr.stage is e.Stage.PARAMETER:
                raise SpeccError(
                    f"cannot split by '{splitter.name}': the data do not give it for each row of the value."
                )
        sequences = [Splitter(each.name, each) for each in self.within if isinstance(each, e.Ref)]
        if not request.panel and not (by and all(map(self._is_whole_sequences, by))):
            panels = sequences[:1]
        taken = [each.expr for each in (*panels, *by)]
        others = [Splitter(dim, e.Position(dim)) for dim in dims if dim != self.table and e.Position(dim) not in taken]
        # Under `recur trial by subject, cue`, each cue is a line, or a panel if the value has lines of its own.
        further = [each for each in sequences[1:] if each.expr not in taken and sequences[0].expr in taken]
        count = prod(len(np.unique(problem.evaluate(each.expr))) for each in further)
        if others or count > _MOST_LINES:
            return [*panels, *(() if request.panel else further)], [*by, *others]
        return panels, [*by, *further]

    def _is_whole_sequences(self, splitter: Splitter) -> bool:
        if splitter.expr.dims != (self.table,):
            return False
        columns = np.column_stack([self.problem.evaluate(each) for each in (splitter.expr, *self.within)])
        return len(np.unique(columns, axis=0)) == len(np.unique(columns[:, 1:], axis=0)) if self.within else True

    @quietly
    def lines(self, points_for: Callable[[int], Points], rng: Generator) -> dict[int, list[_Line]]:
        """By panel."""
        problem, count = self.problem, len(self.keys)
        is_fixed = self.quantity.expr.stage < e.Stage.PARAMETER
        points = {} if is_fixed else points_for(int(np.clip(4 * limits.STORED_CELLS // count, *_DRAWS)))
        adding = sparse.csr_array((np.ones(len(self.cells)), (self.slots.ravel(), np.arange(len(self.cells)))))
        draws = np.empty((count, batch_size(points)))
        for chunk in chunks_of(batch_size(points), problem.dataset.cells(self.quantity.dims)):
            values = self._values(rows_of(points, chunk), rng)[:, self.cells].T
            draws[:, chunk] = (adding @ np.where(np.isnan(values), 0, values)) / (adding @ ~np.isnan(values))
        means = draws.mean(1)
        band = np.insert(np.quantile(draws, [0.025, 0.5, 0.975], axis=1, overwrite_input=True), 1, means, axis=0)
        if self.is_probability and self.quantity.name not in (problem.model.latents.keys() - points.keys()):
            band = (
                band if self.is_average else np.tile(means, (4, 1))
            )  # a condition's draws are 0 or 1, which makes no band
        texts = [", ".join(each) for each in product(*(each.texts for each in self.inside))]
        found: dict[int, list[_Line]] = {}
        starts = np.unique(self.keys[:, :2], axis=0, return_index=True)[1]
        for at in np.split(np.arange(count), starts[1:]):
            panel, line, _ = self.keys[at[0]]
            style = int(self.styles.searchsorted(line))
            found.setdefault(int(panel), []).append(_Line(texts[line], style, self.keys[at, 2], band[:, at]))
        return found

    def _values(self, points: Points, rng: Generator) -> Array:
        """As [draw, cell]. A latent gives its exact probabilities, where its own draws would all be 0 or 1."""
        quantity, reference = self.quantity, self.problem.reference
        latent = self.problem.model.latents.get(quantity.name)
        if latent is None or quantity.name in points:
            values = reference.evaluate(quantity.expr, points, quantity.dims, rng)
        else:
            values = reference.latent_probabilities(points)[quantity.name]
            if not latent.ref.type.dim:
                values = values @ (state_values(latent)[0] + np.arange(values.shape[-1]))
        return values.reshape(len(values), -1)

    def _levels(self, panel: int) -> dict[str, str]:
        codes = np.unravel_index(panel, [len(each.texts) for each in self.across]) if self.across else ()
        return {each.name: each.texts[code] for each, code in zip(self.across, codes, strict=True)}

    def panels(self, lines: dict[int, list[_Line]]) -> list[Panel]:
        marks = None if self.is_average else outcome_marks(self.problem, self.quantity, self.table, self.inside)
        return [
            titled(
                partial(
                    self._draw,
                    lines=own,
                    marks=marks,
                    rows=np.unique(self.rows[self.keys[self.slots.ravel(), 0] == at]),
                ),
                [f"{name}: {text}" for name, text in self._levels(at).items()],
                self.quantity.name,
            )
            for at, own in lines.items()
        ]

    def _draw(self, panel: Axes, lines: Sequence[_Line], marks: Marks | None, rows: Array) -> str:
        for line in lines:
            colour, dashes = COLOURS[line.style % len(COLOURS)], "--" if line.style >= len(COLOURS) else "-"
            panel.fill_between(line.places, line.band[0], line.band[3], color=colour, alpha=0.25, linewidth=0)
            panel.plot(
                line.places,
                line.band[1 + self.from_prior],
                dashes,
                color=colour,
                linewidth=0.9,
                label=f" {label(line.text)}",
            )
        if len(self.styles) > 1:
            panel.legend(title=label(", ".join(each.name for each in self.inside)), fontsize=7, handlelength=1)
        name = self.quantity.name
        panel.set_ylabel(label(f"probability of {name}" if self.is_probability else name))
        panel.set_xlabel(label(sequence_name(self.table, self.within)))
        panel.locator_params("x", integer=True)
        return marks(panel, rows, self.places[rows]) if marks else ""

    def records(self, lines: dict[int, list[_Line]]) -> list[dict[str, object]]:
        name = ", ".join(each.name for each in self.inside)
        return [
            {
                "var": self.quantity.name,
                "at": self._levels(at) | ({name: line.text} if name else {}),
                "place": line.places.tolist(),
                **dict(zip(("lower", "mean", "median", "upper"), line.band.tolist(), strict=True)),
            }
            for at, own in lines.items()
            for line in own
        ]
