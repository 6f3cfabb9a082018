"""The NumPyro backend."""

from typing import Any

from specc.ir import Dialect, Idioms, Program
from specc.plugins import Emitted, PythonBackend, Runner, Wording
from specc_numpyro.printer import FAMILIES, NumPyroModel
from specc_numpyro.readable import READABLE_FAMILIES, ReadableNumPyro

# Its other truncations have no gradient in a shape, and its censored distributions draw values that are not censored.
_IDIOMS = Idioms(
    truncated=frozenset({"Normal"}),
    mixed=frozenset(FAMILIES.keys() - {"Dirichlet", "Uniform", "MvNormalCholesky", "LKJCholesky"}),
    extra_zeros=frozenset({"ZeroInflated Poisson", "ZeroInflated Binomial"}),
    rough=frozenset({"Truncated Normal", "Bernoulli", "Binomial", "Categorical", "OrderedLogistic"}),
    unsafe_at_edge=frozenset({"Poisson", "Multinomial"}),
    whole_priors=True,
    ratings_from_zero=True,
)


class NumPyroBackend(PythonBackend):
    dialect = Dialect(frozenset(FAMILIES), frozenset({"interval", "ordered", "simplex", "cholesky_corr"}))
    engines = ("numpyro",)
    wording = Wording("NumPyro", "numpyro")
    printer = NumPyroModel
    readable_dialect = Dialect(frozenset(READABLE_FAMILIES), dialect.constraints, idioms=_IDIOMS)
    readable_printer = ReadableNumPyro

    def load(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> Runner:
        from specc_numpyro.runner import NumPyroRunner

        return NumPyroRunner(program, emitted, inputs, self.printer_for(program).identifiers(program))


backend = NumPyroBackend()
