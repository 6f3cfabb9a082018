"""A program as a NumPyro model function."""

from pathlib import Path

from specc.codegen import ArrayPrinter, Library, PythonModel
from specc.ir import Parameter
from specc.ir import expr as e

# Left to the IR's formulas: the logit forms, whose gradient is wrong at 0, and the families that go through JAX's
# log beta function, which is good to 1e-7 only.
FAMILIES = {
    **{name: f"{name}({{}}, {{}})" for name in ("Normal", "Cauchy", "LogNormal", "Gamma", "InverseGamma", "Beta")},
    **{name: f"{name}({{}}, {{}})" for name in ("Uniform", "Laplace", "Logistic", "Binomial")},
    **{
        name: f"{name}({{}})"
        for name in ("HalfNormal", "HalfCauchy", "Exponential", "Bernoulli", "Poisson", "Dirichlet")
    },
    "StudentT": "StudentT({}, {}, {})",
    "Weibull": "Weibull({1}, {0})",
    "MvNormalCholesky": "MultivariateNormal({}, scale_tril={})",
    "LKJCholesky": "LKJCholesky({size}, {})",
}
_CONSTRAINTS = {"ordered": ("ordered_vector", 1), "simplex": ("simplex", 1), "cholesky_corr": ("corr_cholesky", 2)}


class NumPyroModel(PythonModel):
    helpers = Path(__file__).with_name("helpers.py")
    reserved = ("model",)
    imports = (
        *("from collections.abc import Callable", "", "import jax", "import jax.numpy as jnp", "import numpy as np"),
        *("import numpyro", "import numpyro.distributions as dist", "from jax.scipy import special"),
        "from numpyro.distributions import constraints",
    )
    library = Library(
        "jnp",
        {
            **{"and": "jnp.logical_and({}, {})", "or": "jnp.logical_or({}, {})", "not": "jnp.logical_not({})"},
            **{"logistic": "special.expit({})", "logit": "special.logit({})", "softplus": "jax.nn.softplus({})"},
            **{"Phi": "special.ndtr({})", "probit": "special.ndtri({})", "lgamma": "special.gammaln({})"},
            **{name: f"{name}({{}})" for name in ("log_Phi", "log1mexp", "log_i0")},
            **{name: f"special.{name}({{}})" for name in ("erf", "erfc")},
            **{"atan": "jnp.arctan({})", "logsumexp": "special.logsumexp({}, {})"},
            **{"minimum": "minimum({}, {})", "maximum": "maximum({}, {})"},
            **{"max": "largest({}, {})", "min": "smallest({}, {})"},
            **{"stack": "jnp.stack({}, {})", "group_sum": "jax.ops.segment_sum({}, {}, {})"},
            **{"cholesky": "jnp.linalg.cholesky({})", "solve_lower": "solve_lower({}, {})"},
        },
    )

    def function(self) -> None:
        self.out.line("numpyro.enable_x64()")
        self.out.line("numpyro.enable_validation(False)", "it refuses values on the edge of a support, such as 0")
        self.out.line()
        self.out.line()
        self.signature("model")
        self.out.depth += 1
        self.steps()
        if not self.program.steps:
            self.out.line("pass")

    def _distribution(self, dist: e.Dist, batch: e.Dims) -> str:
        arguments = []
        for argument in dist.args:
            event = tuple(dim for dim in dist.bound if dim in argument.dims)
            if dist.family == "MvNormalCholesky" and not event:
                event = dist.event_dims
            kept = argument.value if isinstance(argument, e.Expand) else argument
            arguments.append(self.arrays.text(e.expand(kept, event), batch + event))
        return "dist." + FAMILIES[dist.family].format(*arguments, size=dist.over and self.names.size(dist.over))

    def parameter(self, parameter: Parameter) -> None:
        name, dims = self.names.of(parameter.ref), parameter.ref.dims
        if isinstance(parameter.prior, e.Dist):
            batch = e.without(dims, parameter.prior.event_dims)
            expanded = f".expand({self.arrays.shape(batch)})" if batch else ""
            distribution = self._distribution(parameter.prior, batch) + expanded
        else:
            distribution = improper(self.arrays, parameter)
        self.call(f"{name} = numpyro.sample", f'"{name}"', distribution)

    def record(self, ref: e.Ref) -> None:
        self.out.line(f'numpyro.deterministic("{self.names.of(ref)}", {self.names.of(ref)})')

    def factor(self, name: str, log_density: str) -> None:
        self.call("numpyro.factor", f'"{name}"', log_density)

    def density(self, name: str, density: e.LogDensity) -> None:
        (value,), dist = density.values, density.dist
        batch = e.without(value.dims, dist.event_dims)
        distribution, seen = self._distribution(dist, batch), self.arrays.whole(value, batch + dist.event_dims)
        if value.stage is e.Stage.PARAMETER:
            self.factor(name, f"{distribution}.log_prob({seen})")
        else:
            self.call("numpyro.sample", f'"{name}"', distribution, f"obs={seen}")


def support(arrays: ArrayPrinter, parameter: Parameter) -> str:
    """The constraint of a parameter that has bounds at most."""
    ends = [arrays.text(end, parameter.ref.dims) for end in (parameter.lower, parameter.upper) if end]
    kind = "interval" if len(ends) == 2 else "greater_than" if parameter.lower else "less_than"
    return f"{kind}({', '.join(ends)})" if ends else "real"


def improper(arrays: ArrayPrinter, parameter: Parameter) -> str:
    dims = parameter.ref.dims
    constraint, rank = _CONSTRAINTS.get(parameter.constraint) or (support(arrays, parameter), 0)
    shapes = (arrays.shape(part) for part in (dims[: len(dims) - rank], dims[len(dims) - rank :]))
    return f"dist.ImproperUniform(constraints.{constraint}, {', '.join(shapes)})"
