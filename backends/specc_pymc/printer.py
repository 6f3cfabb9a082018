"""A program as a function that builds a PyMC model."""

import textwrap
from pathlib import Path

from specc.codegen import Library, PythonModel, tuple_text
from specc.ir import OwnDist, Parameter, Scan
from specc.ir import expr as e

# PyMC's class and its names for the catalogue's arguments.
FAMILIES = {
    "Normal": ("Normal", "mu", "sigma"),
    "HalfNormal": ("HalfNormal", "sigma"),
    "StudentT": ("StudentT", "nu", "mu", "sigma"),
    "Cauchy": ("Cauchy", "alpha", "beta"),
    "HalfCauchy": ("HalfCauchy", "beta"),
    "LogNormal": ("LogNormal", "mu", "sigma"),
    "Exponential": ("Exponential", "lam"),
    "Gamma": ("Gamma", "alpha", "beta"),
    "InverseGamma": ("InverseGamma", "alpha", "beta"),
    "Beta": ("Beta", "alpha", "beta"),
    "Uniform": ("Uniform", "lower", "upper"),
    "Weibull": ("Weibull", "alpha", "beta"),
    "Laplace": ("Laplace", "mu", "b"),
    "Bernoulli": ("Bernoulli", "p"),
    "Binomial": ("Binomial", "n", "p"),
    "BetaBinomial": ("BetaBinomial", "n", "alpha", "beta"),
    "Poisson": ("Poisson", "mu"),
    "Dirichlet": ("Dirichlet", "a"),
}
# Left out: Logistic, which overflows, and the logit forms, which are exact only if a graph rewrite happens to fire.


class PyMCModel(PythonModel):
    helpers = Path(__file__).with_name("helpers.py")
    reserved = ("model", "build_model", "chain", "draw")
    imports = (
        *("from collections.abc import Callable", "", "import numpy as np", "import pymc as pm", "import pytensor"),
        "import pytensor.tensor as pt",
    )
    library = Library(
        "pt",
        {
            **{"eq": "pt.eq({}, {})", "ne": "pt.neq({}, {})", "and": "pt.and_({}, {})", "or": "pt.or_({}, {})"},
            **{"not": "pt.invert({})", "logistic": "pt.sigmoid({})", "logit": "pm.math.logit({})"},
            **{"Phi": "pt.exp(log_Phi({}))", "probit": "pm.math.probit({})", "lgamma": "pt.gammaln({})"},
            **{"atan": "pt.arctan({})", "log_Phi": "log_Phi({})", "log_i0": "log_i0({})"},
            **{
                "logaddexp": "logaddexp({}, {})",
                "logsumexp": "logsumexp({}, {})",
                "max": "largest({}, {})",
                "min": "smallest({}, {})",
                "group_sum": "group_sum({}, {}, {})",
            },
            "cholesky": "pt.linalg.cholesky({})",
            "solve_lower": "pt.linalg.solve_triangular({}, {}, lower=True, b_ndim=1)",
        },
    )

    def function(self) -> None:
        out, names = self.out, self.names
        self._observed: set[str] = set()
        out.line('@pytensor.config.change_flags(cast_policy="numpy+floatX")', "or a literal may become float32")
        self.signature("build_model")
        out.depth += 1
        if inputs := [names.of(given.ref) for given in self.program.inputs]:
            for some in textwrap.wrap(", ".join(inputs) + ",", 42, break_long_words=False):
                listed = some.removesuffix(",")
                tensors = f"map(pt.as_tensor, [{listed}])" if "," in listed else f"pt.as_tensor({listed})"
                out.line(f"{listed} = {tensors}")
        dims = e.union(*(ref.dims for ref in self.program.outputs))
        coords = ", ".join(f'"{self.names.dim(dim)}": range({names.size(dim)})' for dim in dims)
        out.gap()
        with out.block(f"with pm.Model({f'coords={{{coords}}}' if dims else ''}) as model:"):
            self.steps()
            if not self.program.steps:
                out.line("pass")
        out.line("return model")

    def _dims(self, ref: e.Ref) -> list[str]:
        quoted = [f'"{self.names.dim(dim)}"' for dim in ref.dims]
        return [f"dims={quoted[0] if len(quoted) == 1 else tuple_text(quoted)}"] if quoted else []

    def _arguments(self, dist: e.Dist, dims: e.Dims) -> list[str]:
        values = (e.expand(arg.value, dist.bound) if isinstance(arg, e.Expand) else arg for arg in dist.args)
        keywords = FAMILIES[dist.family][1:]
        return [f"{keyword}={self.arrays.text(value, dims)}" for keyword, value in zip(keywords, values, strict=True)]

    def parameter(self, parameter: Parameter) -> None:
        ref, prior = parameter.ref, parameter.prior
        assert not isinstance(prior, OwnDist)
        assert prior or not (parameter.lower or parameter.upper), "the dialect leaves bounds to the IR"
        family, arguments = (FAMILIES[prior.family][0], self._arguments(prior, ref.dims)) if prior else ("Flat", [])
        self.call(f"{self.names.of(ref)} = pm.{family}", f'"{self.names.of(ref)}"', *arguments, *self._dims(ref))

    def record(self, ref: e.Ref) -> None:
        self.call("pm.Deterministic", f'"{self.names.of(ref)}"', self.names.of(ref), *self._dims(ref))

    def factor(self, name: str, log_density: str) -> None:
        self.call("pm.Potential", f'"{name}"', f"pt.sum({log_density})")

    def density(self, name: str, density: e.LogDensity) -> None:
        (value,), dist = density.values, density.dist
        dims = e.without(value.dims, dist.event_dims) + dist.event_dims
        family, arguments, seen = FAMILIES[dist.family][0], self._arguments(dist, dims), self.arrays.whole(value, dims)
        if value.stage is e.Stage.PARAMETER:
            self.factor(name, f"pm.logp(pm.{family}.dist({', '.join(arguments)}), {seen})")
            return
        if dist.discrete and dist.family != "Bernoulli":
            self.out.comment("Given as integers, the counts would be cut to 32 bits.")
            seen = f'pt.cast({seen}, "float64")'
        if seen.isidentifier() and seen in self._observed:
            seen += ".data"  # PyMC refuses one tensor as the data of two variables
        self._observed.add(seen)
        self.call(f"pm.{family}", f'"{name}"', *arguments, f"observed={seen}")

    def scan(self, scan: Scan) -> None:
        # A random variable that the step only closed over would be drawn afresh inside the loop.
        self.arrays.scan(self.out, scan, pass_context=True)
