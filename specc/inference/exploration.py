"""Sampling until the chains are in the best mode that can be found, and listing the others that matter."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from specc.arrays import Array, Points, spaced
from specc.errors import SpeccError
from specc.inference.executable import Executable
from specc.inference.modes import Visit, grouped, visits_of
from specc.inference.planning import operations
from specc.inference.sampling import run_sampler
from specc.inference.search import Landscape, Survey, search
from specc.inference.warmup import WarmedDraws
from specc.phases import announce
from specc.plugins import Draws, Sampling
from specc.results import Mode, Search

_FEWEST_DRAWS = 40  # a shorter chain is warned of anyway, and does not show where it has been
_RESTARTS = 2
_SHARE = 0.02  # of the fit's gradients
_CALL = 4000  # what a call from Python costs, in `operations`
_LEAST_WORK = 1.2e7  # that the search of a single fit may take, however quick the fit: a few hundredths of a second
_RUGGED_WORK = 1e8
# A short chain from a suspect mostly runs back to the fit's own mode. Only one that does not gets a longer try.
_SCOUTS = (Sampling(1, 50, 100, max_depth=5), Sampling(1, 50, 100, max_depth=6), Sampling(1, 150, 150, max_depth=8))
_NEGLIGIBLE = 5.0  # in log mass, below the best mode: under 1%
_CLEARLY_BETTER = 1.5


@dataclass
class Explorer:
    """`guide` is the same model on an engine that gives gradients quickly; it may be `executable` itself."""

    executable: Executable
    guide: Executable | None
    options: Sampling
    rng: Generator
    thorough: bool = True  # False for one of hundreds of fits
    may_restart: bool = True  # False if the user chose the starts
    searching: float = 0.0  # seconds spent so far, apart from the fit's own chains

    def run(self, starts: Points) -> tuple[Draws, Search | None]:
        """All of the program's outputs, unchecked, and what the search found if there was one."""
        restarts = 0
        while True:
            phase = "sampling again, in a better mode" if restarts else "sampling"
            announce(phase, self.options.warmup + self.options.draws)
            draws = run_sampler(self.executable, self.options, self.rng, starts)
            if self.guide is None or self.options.draws < _FEWEST_DRAWS:
                return draws, None
            announce("looking for other modes")
            began = perf_counter()
            chains = visits_of(self.guide, self.executable.public(draws.values))
            survey = self._survey(self.guide, draws)
            groups = grouped([*chains, *self._scouts(self.guide, survey.suspects, chains)])
            self.searching += perf_counter() - began
            if len(groups) == 1:
                return draws, Search([], restarts, survey.peaks, survey.climbs, survey.came_home)
            regions = _weighed(groups, chains)
            if restarts == _RESTARTS or not (self.may_restart and _is_misplaced(regions)):
                return draws, Search(_modes(regions), restarts, survey.peaks, survey.climbs, survey.came_home)
            starts, restarts = _starts_in(regions[0].visit, self.options.chains), restarts + 1

    def _survey(self, guide: Executable, draws: Draws) -> Survey:
        land = Landscape(guide, self.executable.public(draws.values))
        if not land.usable:  # no chain has moved, which the diagnostics will say
            return Survey([], 0, 0, 0)
        work = operations(guide.program, land.sampler.sizes)
        steps = draws.stats["n_steps"].mean() if "n_steps" in draws.stats else 15
        fitted = steps * self.options.chains * (self.options.warmup + self.options.draws) * work
        budget = int(max(_SHARE * fitted, _LEAST_WORK * self.thorough) / (work + _CALL))
        abandoned: Array = draws.abandoned if isinstance(draws, WarmedDraws) else np.empty((0, len(land.scale)))
        survey = search(land, abandoned, budget, self.rng)
        if survey.peaks > 1 and self.thorough:  # where there are several, there may be many
            deeper = search(land, abandoned, max(budget, int(_RUGGED_WORK / (work + _CALL))), self.rng)
            return replace(deeper, suspects=deeper.suspects + survey.suspects, peaks=max(deeper.peaks, survey.peaks))
        return survey

    def _scouts(self, guide: Executable, suspects: list[Points], chains: list[Visit]) -> list[Visit]:
        """The chains from suspects that stayed apart from the fit's."""
        found: list[Visit] = []
        for start in suspects:
            scout = Visit(guide, start)
            for options in _SCOUTS:
                if not all(scout.is_apart_from(known) for known in [*chains, *found]):
                    break
                try:
                    draws = run_sampler(guide, options, self.rng, _starts_in(scout, 1))
                except (SpeccError, ValueError):  # a peak on a bound, where no sampler can start
                    break
                (scout,) = visits_of(guide, guide.public(draws.values))
            else:
                found.append(scout)
        return found


class _Region(NamedTuple):
    visit: Visit
    log_mass: float  # less the heaviest region's
    matters: bool
    chains: int  # of the fit's


def _weighed(groups: list[list[Visit]], chains: list[Visit]) -> list[_Region]:
    """The heaviest first."""
    masses = np.array([max(visit.log_mass for visit in group[:2]) for group in groups])
    masses = masses - masses.max() if np.isfinite(masses.max()) else np.zeros(len(groups))
    error = np.sqrt(sum(values[0].size for values in chains[0].points.values())) / 2  # it grows with the parameters
    regions = [
        _Region(group[0], float(mass), mass > -_NEGLIGIBLE - error, sum(chain in group for chain in chains))
        for group, mass in zip(groups, masses, strict=True)
    ]
    return sorted(regions, key=lambda region: -region.log_mass)


def _is_misplaced(regions: list[_Region]) -> bool:
    """Whether a chain sits where there is next to no mass, or none sits in a region that is clearly the best."""
    visited = [region for region in regions if region.chains]
    return not all(region.matters for region in visited) or visited[0].log_mass < -_CLEARLY_BETTER


def _starts_in(visit: Visit, count: int) -> Points:
    backwards = {name: values[::-1] for name, values in visit.points.items()}
    return {name: np.resize(x, (count, *x.shape[1:])) for name, x in spaced(backwards, count).items()}


def _modes(regions: list[_Region]) -> list[Mode]:
    """Nothing if there is only one. Chains of the fit that merely drift apart are for R-hat to report."""
    best, *others = regions

    def is_mode(other: _Region) -> bool:
        settled = other.visit.has_settled_apart_from(best.visit) and best.visit.has_settled_apart_from(other.visit)
        if other.chains:
            return settled or not best.chains
        return other.matters and settled

    if not (rivals := list(filter(is_mode, others))):
        return []
    total = np.logaddexp.reduce([region.log_mass for region in (best, *rivals)])
    return [
        Mode(*region.visit.contrast(beside.visit), float(np.exp(region.log_mass - total)), region.chains)
        for region, beside in [(best, rivals[0]), *((rival, best) for rival in rivals)]
    ]
