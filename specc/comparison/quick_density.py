"""A fit's joint density and its gradient on a quick engine, for estimates that need very many points."""

import numpy as np
from numpy.random import Generator

from specc.arrays import Array, Points, pooled_chains, quietly, rows_of, spaced, unwrapped
from specc.compiler import Compiled
from specc.inference import EngineChoice, Executable, checked, first_that_loads, plan_for, quickest_for, suited_to
from specc.lower import lower
from specc.passes import FOR_SPEED
from specc.plugins import Draws
from specc.results import Posterior

_JUDGED_DRAWS = 200


class QuickDensity:
    """In the engine's coordinates, with all constants and Jacobians, so it integrates to the marginal likelihood.

    Group effects are centred or not, as suits the draws. With `unmixed`, no coordinate joins an intercept or a slope
    with the mean of its group effects, as the sampler's do.
    """

    def __init__(self, posterior: Posterior, rng: Generator, unmixed: bool = False) -> None:
        problem, draws = posterior.problem, pooled_chains(posterior.values)
        plan = suited_to(spaced(draws, _JUDGED_DRAWS), problem, plan_for(problem))
        passes = FOR_SPEED._replace(on_parameters=()) if unmixed else FOR_SPEED

        def load(choice: EngineChoice) -> Executable:
            program = lower(problem.model, choice.backend.dialect, passes, reports=False, plan=plan)
            executable = Executable(problem, Compiled(choice.backend, program, choice.backend.emit(program)))
            _ = executable.runner  # only loading shows whether to fall back
            return executable

        self._executable = executable = first_that_loads(quickest_for(problem), load)[1]
        self._turning = executable.program.coordinates.turning
        sampler = executable.runner.staged_sampler()
        assert sampler is not None
        self._density_and_gradient = sampler.density_and_gradient

        sampled = self._sampled(draws)
        checked(executable, Draws({name: x[None] for name, x in (draws | sampled).items()}), rng)
        positions = executable.runner.unconstrain(sampled)
        self.draws = positions.reshape(*posterior.shape, -1)  # not finite where a draw was rounded onto a bound

        # The engine's angles run over several turns, of which only the one around the draws may count.
        first = rows_of(sampled, slice(1))
        turned = executable.runner.unconstrain(first | {name: first[name] + 1 for name in self._turning})
        self._angles = np.flatnonzero(np.abs(turned[0] - positions[0]) > 0.5)
        self._middles = (positions[:, self._angles].min(0) + positions[:, self._angles].max(0)) / 2

    def _sampled(self, points: Points) -> Points:
        return {
            name: unwrapped(x) if name in self._turning else x for name, x in self._executable.sampled(points).items()
        }

    @quietly
    def positions(self, points: Points) -> Array:
        """A row for each point of the spec's parameters; not finite for one that is on or past a bound."""
        return self._executable.runner.unconstrain(self._sampled(points))

    @quietly
    def at(self, positions: Array) -> tuple[Array, Array]:
        """The log density of each row, and its gradient. Where either is not finite, they are -inf and 0."""
        heights, slopes = np.empty(len(positions)), np.empty(positions.shape)
        usable = np.isfinite(positions).all(1) & (np.abs(positions[:, self._angles] - self._middles) <= np.pi).all(1)
        for row in np.flatnonzero(usable):
            heights[row], slopes[row] = self._density_and_gradient(positions[row])
        usable &= np.isfinite(heights + slopes.sum(1))
        heights[~usable], slopes[~usable] = -np.inf, 0
        return heights, slopes
