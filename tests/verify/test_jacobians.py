"""A Jacobian that is wrong in the program and in its adjustment alike leaves every density right. verify finds it."""

from dataclasses import replace

import numpy as np
import pytest

from specc.inference import Executable
from specc.ir import Dialect
from specc.lower import noncentre, parameters, transforms
from specc.plugins import find_backend
from specc.reference import Unconstrained
from specc.verify import verify
from specc.verify.jacobian import NumericalJacobian
from support.compiled import BACKENDS, compiled_for, problem_of
from support.planted import Edited

HEAD = "dim g = 2\ndim k = 3\nm ~ Normal(0, 1)\ns = exp(m / 2)\n"
TAIL = "\nlast ~ Normal(m, 1)"
LINE = 5


def stan_with(dialect):
    backend = Edited("^", "")
    backend.dialect = dialect
    return backend


def verdict_on(statement, dialect=None):
    backend = stan_with(dialect or Dialect())  # the default has every constraint written out
    return verify(problem_of(HEAD + statement + TAIL), {"stan": backend}, points=6)["stan"]


def plant_in_transform(monkeypatch, name, change):
    make = getattr(transforms, name)

    def planted(*arguments):
        right = make(*arguments)

        def forward(raw, named):
            value, log_jacobian = right.forward(raw, named)
            return value, change(log_jacobian)

        return replace(right, forward=forward)

    monkeypatch.setattr(transforms, name, planted)


WRITTEN_OUT = {
    "a lower bound": ("bounded", "x[g] ~ Normal(0, 1) in [m, inf]"),
    "an upper bound": ("bounded", "x ~ Normal(0, 1) in [-inf, 2]"),
    "both bounds": ("bounded", "x[g, k] ~ Uniform(m, m + 2)"),
    "ordered": ("increasing", "x[g, k] ~ Normal(m, s) ordered(k)"),
    "ordered and bounded": ("increasing", "x[k] ~ Gamma(2, 1) ordered"),
    "simplex": ("simplex", "x[k, g] ~ Dirichlet(2, over=k)"),
    "correlation factor": ("correlation_factor", "x[g, k, k'] ~ LKJ(2)"),
}


@pytest.mark.slow
@pytest.mark.parametrize("factor", [3, 1.001])
@pytest.mark.parametrize(("transform", "statement"), WRITTEN_OUT.values(), ids=WRITTEN_OUT)
def test_a_wrong_written_out_jacobian_is_caught(monkeypatch, transform, statement, factor):
    assert verdict_on(statement).ok
    plant_in_transform(monkeypatch, transform, lambda log_jacobian: factor * log_jacobian)
    verdict = verdict_on(statement)
    assert (verdict.check, verdict.line) == ("jacobian", LINE), verdict.failure


def plant_in_both(monkeypatch, name):
    """Adds `m` to the program's density and to its adjustment, along with the prior of this parameter."""
    lower = parameters.ParameterLowering._prior

    def planted(self, prior):
        lower(self, prior)
        if prior.ref.name == name:
            m = self.draft.model.priors["m"].ref
            self.draft.add_term("planted", m)
            self._adjust(m)

    monkeypatch.setattr(parameters.ParameterLowering, "_prior", planted)


DECLARED = {
    "no change of coordinates": "x ~ Normal(0, 1)",
    "non-centred": "x[g] ~ Normal(m, s) noncentered",
    "non-centred on the log scale": "x[g] ~ LogNormal(m, s) noncentered",
    "non-centred by the optimiser": "x[g] ~ Normal(m, s)",
    "a declared correlation factor": "x[k, k'] ~ LKJ(2)",
    "correlated effects": "R[k, k'] ~ LKJ(2)\nx[g, k] ~ MvNormal(m, s, R) noncentered",
    "an angle": "x[g] ~ VonMises(0, 1)",
}


@pytest.mark.parametrize("statement", DECLARED.values(), ids=DECLARED)
def test_a_wrong_jacobian_beside_declared_constraints_is_caught(monkeypatch, statement):
    dialect = find_backend("stan").dialect
    assert verdict_on(statement, dialect).ok
    plant_in_both(monkeypatch, "x")
    verdict = verdict_on(statement, dialect)
    assert (verdict.check, verdict.line) == ("jacobian", LINE + statement.count("\n")), verdict.failure


def test_a_wrong_adjustment_alone_is_a_wrong_density(monkeypatch):
    scalar = noncentre._scalar
    monkeypatch.setattr(noncentre, "_scalar", lambda p: replace(scalar(p), log_jacobian=3 * scalar(p).log_jacobian))
    assert verdict_on(DECLARED["non-centred"]).check == "density"


def test_the_work_does_not_grow_with_the_number_of_groups():
    problem = problem_of("dim g = 5000\ns ~ HalfNormal(1)\nx[g] ~ Normal(0, s) noncentered")
    space = Unconstrained(problem.reference)
    numerical = NumericalJacobian(Executable(problem, compiled_for(problem)), space)
    centre = np.r_[np.log(2), np.linspace(-3, 3, 5000)]
    assert len(numerical.directions) == 1
    assert numerical.at(centre) == pytest.approx((5000 * np.log(2), 0), abs=1e-6)


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_angle_is_the_same_after_whole_turns(backend):
    spec = 'table t from "t.csv" { x: real }\nmu ~ VonMises(0, 1)\nobserve x ~ VonMises(mu, 2)'
    problem = problem_of(spec, t={"x": [3.0, -3.1, 2.5]})
    assert compiled_for(problem, backend).program.coordinates.turning
    verdict = verify(problem, {backend: find_backend(backend)})[backend]
    assert verdict.ok, verdict.failure
