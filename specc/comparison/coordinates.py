"""Coordinates in which a posterior is as near to a bell shape as we can cheaply make it."""

from dataclasses import dataclass

import numpy as np

from specc.arrays import Array, circular_mean, pooled_chains, wrapped_angle
from specc.ir import wrapping_angles
from specc.reference import Evaluator, Named, ParameterSlice, Unconstrained
from specc.results import Posterior


def coordinates_of(posterior: Posterior) -> Unconstrained:
    """The reference's own, but each circle is cut open opposite to its posterior, which ±π could cut in two."""
    reference, draws = posterior.problem.reference, pooled_chains(posterior.values)
    space = Unconstrained(reference)
    for name in wrapping_angles(reference.model):
        part = space.parts[name] = _AngleSlice(reference, reference.model.priors[name], space.parts[name].slice.start)
        part.centre = Named(part.prior.ref.dims, np.asarray(circular_mean(draws[name]))).on(part.frame)
    return space


@dataclass(frozen=True)
class _Around:
    """The real line onto the circle, with 0 going to `centre`."""

    centre: Array

    def forward(self, u: Array) -> tuple[Array, Array]:
        log_jacobian = np.log(2 * np.pi) - np.logaddexp(0, u) - np.logaddexp(0, -u)
        return wrapped_angle(self.centre + np.pi * np.tanh(u / 2)), log_jacobian

    def inverse(self, x: Array) -> Array:
        return np.asarray(2 * np.arctanh(wrapped_angle(x - self.centre) / np.pi))


class _AngleSlice(ParameterSlice):
    centre: Array

    def transform(self, evaluator: Evaluator) -> _Around:
        return _Around(self.centre)
