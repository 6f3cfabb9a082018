"""Holding a readable program to the reference: as a whole, and observation by observation.

It uses a library's own families, and some of those are less exact far in a tail. The program says which. A difference
is then stated, and is no fault, but only at a point where that very statement is far in a tail.
"""

from math import inf

import numpy as np

from specc.arrays import Array, Points, batch_size, rows_of
from specc.inference import INEXACT, Executable, cautious_starts, far_cells
from specc.inference.agreement import TOLERANCE, remote_error
from specc.ir import Caution, Stochastic
from specc.plugins import Probe
from specc.reference import Pointwise
from specc.verify.at_points import Comparison, Curves, Mismatch


class ReadableComparison(Comparison):
    def __init__(self, executable: Executable, curves: Curves, seed: int) -> None:
        super().__init__(executable, curves, seed)
        assert executable.program.readable
        self.seed, self.cautions = seed, executable.program.readable.cautions
        self.seen: dict[Caution, str] = {}  # an example of each difference
        self.offset: float | None = None if any(caution.constant for caution in self.cautions) else 0.0

    def run(self) -> None:
        try:
            super().run()
        except Mismatch as mismatch:
            if mismatch.check != "undecided" or not self.seen:
                raise
            # Too many points lay in those tails, so try again from starts that do not.
            starts = cautious_starts(self.problem.reference, self.cautions, 4, self.rng)
            self.curves, self.slopes = Curves(self.problem, len(self.curves.centres), self.seed, starts), {}
            super().run()
        for caution in self.cautions:
            if caution.constant:
                seen = f"The whole log density is off by {self.offset or 0:.6g}, which changes no posterior."
            else:
                seen = f"At one such point {self.seen[caution]}." if caution in self.seen else "No point showed it."
            if not caution.constant or abs(self.offset or 0) > TOLERANCE:
                self.verdict.differences.append(caution.span.annotate(f"{caution.message}. {seen}"))

    def _density(self, public: Points, got: Array) -> Array:
        if self.offset is None:
            # Where the density is smallest in size, rounding hides least. A wrong density fails at the other points.
            expected = self.problem.reference.log_density(public)
            clearest = np.argmin(np.where(np.isfinite(got), np.abs(expected), inf))
            self.offset = float(np.nan_to_num(got[clearest] - expected[clearest], posinf=0, neginf=0))
        return super()._density(public, got - self.offset)

    def _differs(self, check: str, message: str, public: Points, row: int | np.integer) -> None:
        self._state_or_fail(check, message, public, row, list(self.problem.model.stochastics))

    def _state_or_fail(
        self, check: str, message: str, public: Points, row: int | np.integer, suspects: list[Stochastic]
    ) -> None:
        reference, point, spans = self.problem.reference, rows_of(public, [row]), {each.span for each in suspects}
        for caution in self.cautions:
            if caution.span in spans and far_cells(reference, caution, point, INEXACT).any():
                self.seen.setdefault(caution, message)
                return
        super()._differs(check, message, public, row)

    def _returned(self, probe: Probe) -> None:
        super()._returned(probe)
        model, public = self.problem.model, self.executable.public(probe.values)
        pointwise = self.problem.reference.pointwise(public).values()
        by_name = {"_".join(member.name for member in part.members): part for part in pointwise}
        if by_name.keys() != probe.log_likelihood.keys():
            names = [", ".join(sorted(each)) or "nothing" for each in (probe.log_likelihood, by_name)]
            raise self._mismatch("observations", f"it observes {names[0]}, and the spec {names[1]}", public, 0)
        rounding = 4 * self.problem.reference.rounding_error(public, self.rng)[:, None]
        rounding = rounding + remote_error(self.problem, public)[:, None]
        for name, part in by_name.items():
            observes: list[Stochastic] = [model.observations[member.name] for member in part.members]
            got = self._same_cells(name, probe.log_likelihood[name].reshape(batch_size(public), -1), part, public)
            agree = np.abs(got - part.values) <= self.tolerance * np.maximum(1, np.abs(part.values)) + rounding
            for row in np.flatnonzero(~agree.all(axis=1)):
                cell = int(np.argmin(agree[row]))
                label = part.labels(self.problem.dataset)[cell] or "1"
                values = f"{got[row, cell]:.12g}, and the reference's is {part.values[row, cell]:.12g}"
                message = f"the log likelihood of observation {label} of '{name}' is {values}"
                self._state_or_fail("observations", message, public, row, observes)
            self.verdict.observations += int(agree.sum())

    def _same_cells(self, name: str, got: Array, part: Pointwise, public: Points) -> Array:
        """An element of a latent that no cell reads is no observation, but a program may keep a 0 for it."""
        if got.shape == part.values.shape:
            return got
        if got.shape[1] == self.problem.dataset.cells(part.dims):
            unread = np.delete(got, part.cells, axis=1)
            if (np.abs(unread) <= TOLERANCE).all():
                return got[:, part.cells]
        message = f"'{name}' has {got.shape[1]} observations, and in the spec {len(part.cells)}"
        raise self._mismatch("observations", message, public, 0)
