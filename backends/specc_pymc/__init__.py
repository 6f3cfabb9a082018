"""The PyMC backend."""

import warnings
from typing import Any

from specc.ir import Dialect, Idioms, Program
from specc.plugins import Emitted, PythonBackend, Runner, Wording
from specc.process import same_warning_filters
from specc_pymc.printer import FAMILIES, PyMCModel
from specc_pymc.readable import READABLE_FAMILIES, ReadablePyMC

_CENSORED = ("Normal", "LogNormal", "Exponential", "Weibull")
_LESS_EXACT = ("Logistic", "BernoulliLogit", "BinomialLogit", "CategoricalLogit", "OrderedLogistic", "OrderedProbit")
_IDIOMS = Idioms(
    # With another family, the density becomes +inf where the mass between the bounds rounds to 0.
    truncated=frozenset({"Normal"}),
    censored=frozenset(_CENSORED),
    mixed=frozenset(FAMILIES.keys() - {"Dirichlet", "Uniform"}),
    # Its hurdles of counts truncate, and so share the fault above.
    extra_zeros=frozenset(
        {
            "Hurdle LogNormal",
            "Hurdle Gamma",
            "ZeroInflated Poisson",
            "ZeroInflated Binomial",
            "ZeroInflated NegativeBinomial",
        }
    ),
    rough=frozenset({*_LESS_EXACT, *(f"Censored {family}" for family in _CENSORED)}),
    unsafe_at_edge=frozenset({"Bernoulli", "Binomial", "Multinomial"}),
    whole_priors=True,
    ratings_from_zero=True,
    joint_lkj=True,
    moves_products=True,
)


class PyMCBackend(PythonBackend):
    # No constraints: its own truncation loses bounds and start points, and LKJCorr differs between versions.
    dialect = Dialect(frozenset(FAMILIES), checks_arguments=True)
    engines = ("pymc", "nutpie")
    wording = Wording("PyMC", "pymc", "`python run.py --nutpie` uses the nutpie sampler, and needs `nutpie` too.")
    printer = PyMCModel
    readable_dialect = Dialect(
        frozenset(READABLE_FAMILIES), frozenset({"interval", "ordered"}), checks_arguments=True, idioms=_IDIOMS
    )
    readable_printer = ReadablePyMC

    def load(self, program: Program, emitted: Emitted, inputs: dict[str, Any], engine: str) -> Runner:
        with same_warning_filters:  # PyMC imports ArviZ, which announces its plans once a day
            warnings.filterwarnings("ignore", category=FutureWarning, module="arviz$")
            from specc_pymc.readable_runner import ReadablePyMCRunner
            from specc_pymc.runner import PyMCRunner

        return (ReadablePyMCRunner if program.readable else PyMCRunner)(program, emitted, inputs, engine)

    def export(self, program: Program, inputs: dict[str, Any], starts: dict[str, Any]) -> dict[str, str]:
        from specc_pymc.packing import packed

        return super().export(program, inputs, packed(program, starts))


backend = PyMCBackend()
