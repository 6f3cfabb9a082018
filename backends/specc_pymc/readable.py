"""A readable program as a PyMC user would write it."""

from dataclasses import replace
from math import isinf

from specc.codegen import (
    NUMPY,
    PAIR,
    Library,
    Randomness,
    ReadableArrays,
    ReadableModel,
    can_predict,
    emit_preparation,
    from_zero,
    is_rating,
    is_timed,
    listed,
    model_dims,
    quoted,
    tuple_text,
    whole_axes,
)
from specc.ir import (
    Define,
    Drawn,
    NamedFunction,
    Observed,
    OwnDist,
    Parameter,
    Program,
    Scan,
    Step,
    bare,
    constant,
    map_expressions,
    refs,
    simplify,
    substitute,
)
from specc.ir import expr as e
from specc.lower import expressions
from specc_pymc.printer import FAMILIES, PyMCModel

READABLE_FAMILIES = FAMILIES | {
    "HalfStudentT": ("HalfStudentT", "nu", "sigma"),
    "Logistic": ("Logistic", "mu", "s"),
    "Wald": ("Wald", "mu", "lam"),
    "BernoulliLogit": ("Bernoulli", "logit_p"),
    "BinomialLogit": ("Binomial", "n", "logit_p"),
    "NegativeBinomial": ("NegativeBinomial", "mu", "alpha"),
    "Categorical": ("Categorical", "p"),
    "CategoricalLogit": ("Categorical", "logit_p"),
    "Multinomial": ("Multinomial", "n", "p"),
    "OrderedLogistic": ("OrderedLogistic", "eta", "cutpoints"),
    "OrderedProbit": ("OrderedProbit", "eta", "cutpoints"),
    "MvNormalCholesky": ("MvNormal", "mu", "chol"),
    "LKJCholesky": ("LKJCholeskyCov", "eta"),
}
# Left to the IR's formulas: ExGaussian, which turns into a Normal for a small tau, and VonMises, whose Bessel
# function is a short series.

_ORDERED = '''class Ordered(pm.distributions.transforms.Ordered):
    """PyMC's own, but able to start where all values are equal, so no initval is needed.

    As with any transform, pm.sample_prior_predictive ignores it, and draws unsorted values.
    """

    def forward(self, value, *inputs):
        steps = super().forward(value, *inputs)
        return pt.where(pt.isinf(steps), 0.0, steps)

'''


class ReadablePyMC(ReadableModel):
    helpers = PyMCModel.helpers
    setting = 'pytensor.config.cast_policy = "numpy+floatX"  # or a literal may become float32'
    reserved = (*PyMCModel.reserved, "coords", "predict", "Ordered")
    imports = (*PyMCModel.imports, "from scipy import special")
    library = Library(
        "pt",
        PyMCModel.library.spellings
        | {"Phi": "pm.math.invprobit({})", "finite": "pt.invert(pt.isinf({}))", "asarray": "pt.as_tensor({})"}
        | {"pick": "pick({}, {})"},
    )
    randomness = Randomness(
        NUMPY,
        "rng",
        {
            **{"Uniform(0, 1)": "rng.random({size})", "Uniform": "rng.uniform({0}, {1}, {size})"},
            **{"Normal": "rng.normal({0}, {1}, {size})", "Beta": "rng.beta({0}, {1}, {size})"},
            **{"Exponential(1)": "rng.exponential(size={size})", "Exponential": "rng.exponential(size={size}) / {0}"},
            **{"Gamma": "rng.gamma({0}, size={size}) / {1}", "Poisson": "rng.poisson({0}, {size})"},
            "Binomial": "rng.binomial(np.int64({0}), {1}, {size})",
            "Multinomial": "rng.multinomial(np.int64({0}), {1}, {size})",
        },
    )

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.joint = {each.scale: each for each in program.parameters if each.scale}
        self.stated: set[e.Ref] = set()
        self.drawn_sites: dict[str, str] = {}  # by outcome
        self.data = self._containers()

    def function_name(self, function: NamedFunction) -> str:
        for family in self.readable.families:
            if function is family.draw or (function is family.density and family.outcomes == 1):
                return f"{family.name}_{'random' if function is family.draw else 'logp'}"
        return function.name

    def _containers(self) -> dict[e.Ref, e.Ref]:
        """The inputs that become `pm.Data`. What is observed must be a plain array, so it keeps its name for that."""
        held = {
            given.ref: given.ref for given in self.program.inputs if given.ref.dims and given.ref in self.predictors
        }
        both = [ref for ref in held if ref in self.outcome_inputs]
        return held | {ref: replace(ref, name=self.names.unused_value(f"{ref.name}_data")) for ref in both}

    def write_steps(self, steps: tuple[Step, ...]) -> None:  # type: ignore[override]
        renamed: dict[e.Expr, e.Expr] = dict(self.data.items())

        def reading_containers(step: Step) -> Step:
            changed = map_expressions(step, lambda expr: substitute(expr, renamed))
            if isinstance(changed, Observed) and isinstance(step, Observed):
                return replace(changed, values=step.values)
            return changed

        super().write_steps(list(map(reading_containers, steps)))

    def function(self) -> None:
        out, names = self.out, self.names
        self._functions()
        data = [self._container(ref, held) for ref, held in self.data.items()]
        body = self.body(2)
        sizes = [f"{names.size(dim)} = model.dim_lengths[{quoted(self.axis(dim))}]" for dim in self.sizes_in(body)]
        self.head("build_model", ["coords"])
        out.depth += 1
        self._coords()
        with out.block("with pm.Model(coords=coords) as model:"):
            for line in (*data, *sizes):
                out.line(line)
            out.gap()
            out.lines += body or [out.indent * 2 + "pass"]
        out.line("return model")

    def _functions(self) -> None:
        out, families = self.out, self.readable.families
        if any(parameter.constraint == "ordered" for parameter in self.program.parameters):
            out.lines += _ORDERED.split("\n")
        self.logps = {family: self.functions[family.density] for family in families}
        for function in self.readable.functions:
            family = next((each for each in families if each.density is function), None)
            self.write_function(function)
            if family and family.outcomes == 2:
                self.logps[family] = self.names.fresh(f"{family.name}_logp")
                with out.block(f"def {self.logps[family]}(value, *args):"):
                    out.line(f"return {self.functions[function]}(value[..., 0], value[..., 1], *args)")
                out.lines += ["", ""]

    def _container(self, ref: e.Ref, held: e.Ref) -> str:
        name, role = self.names.of(held), next(given.role for given in self.program.inputs if given.ref == ref)
        taken = name in self.fresh_site.taken or name in self.program.dims
        site = self.fresh_site(f"{name}_{'idx' if role == 'index' else 'data'}" if taken else name)
        return f"{name} = pm.Data({', '.join([quoted(site), self.names.of(ref), *self._dims(ref.dims)])})"

    def _coords(self) -> None:
        """`coords` has the spec's dimensions. A twin is added, and one that has a variable's name is renamed."""
        for dim in model_dims(self.program):
            if dim in self.fresh_site.taken:
                self.axis(dim)
        labels = {axis: f"coords[{quoted(e.base(dim))}]" for dim, axis in self._axes.items()}
        if PAIR in self._axes:
            labels[self._axes[PAIR]] = '["time", "response"]'
        renames = any(dim not in (axis, PAIR) for dim, axis in self._axes.items())
        added = {axis: code for axis, code in labels.items() if renames or axis not in self.program.dims}
        if added:
            entries = ", ".join(f"{quoted(axis)}: {code}" for axis, code in added.items())
            self.out.line(f"coords = {'' if renames else 'coords | '}{{{entries}}}")

    def _dims(self, dims: e.Dims, dist: e.Expr | None = None) -> list[str]:
        axes = list(map(quoted, self.outcome_axes(dims, dist) if dist else map(self.axis, dims)))
        return [f"dims={axes[0] if len(axes) == 1 else tuple_text(axes)}"] if axes else []

    def _distribution(self, arrays: ReadableArrays, dist: e.Dist | OwnDist, cells: e.Dims) -> tuple[str, list[str]]:
        """PyMC's class and its arguments."""
        if isinstance(dist, OwnDist):
            return "CustomDist", self._custom(dist, cells)
        if dist.alias:
            family, arguments = self._distribution(arrays, dist.inner[1], cells)
            return dist.alias + family, [f"psi={arrays.argument(dist.weights[1], cells)}", *arguments]
        if dist.weights:
            arms = ", ".join(self._unnamed(arrays, arm, cells) for arm in dist.inner)
            return "Mixture", [f"w={arrays.weights(dist, cells)}", f"comp_dists=[{arms}]"]
        if dist.inner:
            (inner,), ends = dist.inner, zip(("lower", "upper"), dist.args[1:], strict=True)
            bounds = {side: None if isinf(constant(end) or 0) else arrays.argument(end, cells) for side, end in ends}
            given = [f"{side}={end}" for side, end in bounds.items() if end or dist.family == "Censored"]
            if (dist.family, inner.family) == ("Truncated", "Normal"):
                return "TruncatedNormal", [*self._distribution(arrays, inner, cells)[1], *given]
            return dist.family, [self._unnamed(arrays, inner, cells), *given]
        family, *keywords = READABLE_FAMILIES[dist.family]
        values = [arrays.argument(value, cells, whole_axes(dist, at)) for at, value in enumerate(dist.args)]
        if keywords[0] == "n" and not values[0].isdigit():  # counts arrive as floats: see `preparation`
            values[0] = f'pt.cast({values[0]}, "int64")'
        return family, [f"{keyword}={value}" for keyword, value in zip(keywords, values, strict=True)]

    def _unnamed(self, arrays: ReadableArrays, dist: e.Dist | OwnDist, cells: e.Dims) -> str:
        family, arguments = self._distribution(arrays, dist, cells)
        return f"pm.{family}.dist({', '.join(arguments)})"

    def _custom(self, dist: OwnDist, cells: e.Dims) -> list[str]:
        family = dist.family
        arguments = [*self.arrays.arguments(family.arguments, dist.args, cells), f"logp={self.logps[family]}"]
        if family.draw:
            arguments.append(f"random={self.functions[family.draw]}")
        if family.density.whole_dims or is_timed(dist):
            letters = dict(zip(map(e.base, family.density.whole_dims), "kjihgfedcba", strict=False))
            shapes = [",".join(letters[e.base(dim)] for dim in formal.dims) for formal in family.density.formals]
            result = "2" if is_timed(dist) else shapes[0]
            arguments.append(f'signature="{",".join(f"({s})" for s in shapes[family.outcomes :])}->({result})"')
        return [*arguments, *['dtype="int64"'] * family.discrete]

    def log_density(self, arrays: ReadableArrays, density: e.LogDensity, cells: e.Dims) -> str:
        dist = density.dist
        value = arrays.argument(from_zero(dist, density.values[0]), cells, dist.event_dims)
        if set(e.without(cells, bare(density.values[0]).dims)):  # PyMC wants a value for each cell
            value = arrays.whole(from_zero(dist, density.values[0]), cells + dist.event_dims)
        return f"pm.logp({self._unnamed(arrays, dist, cells)}, {value})"

    def _variable(self, site: str, dist: e.Dist | OwnDist, dims: e.Dims, *more: str) -> str:
        family, arguments = self._distribution(self.arrays, dist, e.without(dims, dist.event_dims))
        if family.startswith("Ordered"):
            arguments.append("compute_p=False")
        return f"pm.{family}({', '.join([quoted(site), *arguments, *more, *self._dims(dims, dist)])})"

    def parameter(self, parameter: Parameter) -> None:
        ref, prior, name = parameter.ref, parameter.prior, self.names.of(parameter.ref)
        if ref in self.stated:
            return
        if parameter.scale or ref in self.joint:
            self._correlated(parameter if parameter.scale else self.joint[ref])
            return
        more = ["transform=Ordered()"] if parameter.constraint == "ordered" else []
        if isinstance(prior, OwnDist) and (parameter.lower or parameter.upper):
            more = self._bounds(parameter)
        if prior:
            self.out.line(f"{name} = {self._variable(name, prior, ref.dims, *more)}")
        else:
            flat = "HalfFlat" if parameter.lower else "Flat"
            self.out.line(f"{name} = pm.{flat}({', '.join([quoted(name), *more, *self._dims(ref.dims)])})")

    def _bounds(self, parameter: Parameter) -> list[str]:
        """PyMC does not know the support of a family that is not its own, nor a point in it to start from."""
        lower, upper, dims = parameter.lower, parameter.upper, parameter.ref.dims
        ends = ", ".join(self.arrays.argument(end, dims) if end else "None" for end in (lower, upper))
        fixed = all(end is None or isinstance(end, e.Const) for end in (lower, upper))
        inside = (lower + upper) / 2 if lower and upper else lower + 1 if lower else (upper or e.Const(0)) - 1
        return [
            f"transform=pm.distributions.transforms.Interval({ends if fixed else f'bounds_fn=lambda *_: ({ends})'})",
            f"support_point=lambda rv, *_: pt.full_like(rv, {self.arrays.argument(simplify(inside), dims)})",
        ]

    def _correlated(self, factor: Parameter) -> None:
        """One statement gives the SDs, the correlations and the Cholesky factor of the covariance."""
        scale = next(each for each in self.program.parameters if each.ref == factor.scale)
        assert scale.prior and isinstance(factor.prior, e.Dist)
        out, names, (dim,) = self.out, self.names, scale.ref.dims
        defines = [step for step in self.program.steps if isinstance(step, Define)]
        named = next((each.ref for each in defines if each.value == scale.ref * factor.ref), None)
        matrix = next(each.ref for each in defines if each.span == factor.span and each.ref in self.program.outputs)
        chol = names.of(named) if named else names.fresh(f"{matrix.name}_covariance_factor")
        sds, corr, size = names.of(scale.ref), names.of(matrix), f"len(coords[{quoted(self.axis(dim))}])"
        prior = self._unnamed(self.arrays, scale.prior, scale.ref.dims)
        eta = self.arrays.argument(factor.prior.args[0], ())
        arguments = f"{quoted(names.of(factor.ref))}, n={size}, eta={eta}, sd_dist={prior}, store_in_trace=False"
        out.line(f"{chol}, {corr}, {sds} = pm.LKJCholeskyCov({arguments})")
        for ref in (scale.ref, matrix):
            self.record(ref)
        self.stated |= {scale.ref, factor.ref, matrix, *filter(None, [named])}
        others = (step for step in self.program.all_steps if getattr(step, "ref", None) not in self.stated)
        if factor.ref in refs(*(expr for step in others for expr in expressions(step))):
            names.given["value", factor.ref.name] = names.fresh(f"{matrix.name}_cholesky")
            out.line(f"{names.of(factor.ref)} = {chol} / {sds}[:, None]")

    def define(self, define: Define) -> None:
        ref, name = define.ref, self.names.of(define.ref)
        if ref in self.stated:
            return
        code = self.arrays.whole(define.value, ref.dims)
        if ref in self.program.outputs:
            arguments = [quoted(name), self.as_tensor(define.value, code), *self._dims(ref.dims)]
            code = f"pm.Deterministic({', '.join(arguments)})"
        self.out.line(f"{name} = {code}")

    def as_tensor(self, value: e.Expr, code: str) -> str:
        return code if value.stage is e.Stage.PARAMETER else f"pt.as_tensor({code})"

    def record(self, ref: e.Ref) -> None:
        name = self.names.of(ref)
        self.out.line(f"pm.Deterministic({', '.join([quoted(name), name, *self._dims(ref.dims)])})")

    def factor(self, name: str, log_density: str) -> None:
        if log_density.isidentifier():  # PyMC would rename that variable
            log_density = f"pt.sum({log_density})"
        self.out.line(f"pm.Potential({quoted(name)}, {log_density})")

    def observed(self, observed: Observed) -> None:
        site, dist, dims = self.sites[observed.name], observed.dist, observed.dims
        if not observed.values:
            self.note_on(observed)
            shape = tuple_text(f"len(coords[{quoted(self.axis(dim))}])" for dim in dims)
            value = self.arrays.whole(dist.args[0], dims)
            arguments = [quoted(site), value, "logp=as_computed", f"observed=np.zeros({shape})", *self._dims(dims)]
            self.out.line(f"pm.CustomDist({', '.join(arguments)})")
            return
        plain = ReadableArrays(self.program, self.names, NUMPY, {}, self.log_density)
        values = [plain.whole(from_zero(dist, value), dims + dist.event_dims) for value in observed.values]
        seen = values[0] if len(values) == 1 else f"np.stack([{', '.join(values)}], axis=-1)"
        self.out.line(self._variable(site, dist, dims + dist.event_dims, f"observed={seen}"))

    def drawn(self, drawn: Drawn) -> None:
        name = self.names.of(drawn.ref)
        self.drawn_sites[drawn.outcome] = site = self.site(drawn.ref.name)
        shift = " + 1" if not drawn.outcome and is_rating(drawn.dist) else ""
        self.out.line(f"{name} = {self._variable(site, drawn.dist, drawn.ref.dims)}{shift}")

    def scan(self, scan: Scan) -> None:
        out, arrays, of = self.out, self.arrays, self.names.of
        local = [*(now for now, _ in scan.slices), *(state.current for state in scan.states)]
        read = refs(*(define.value for define in scan.body), *(state.next for state in scan.states))
        inner = {*local, *(define.ref for define in scan.body)}
        # A random variable that the step only closed over would be drawn afresh inside the loop.
        context = [of(ref) for ref in read if ref not in inner and ref.stage is e.Stage.PARAMETER]
        step = self.names.fresh(f"update_{scan.states[0].name}")
        with out.block(f"def {step}({', '.join([*map(of, local), *context])}):"):
            for define in scan.body:
                self.define(define)
            out.line(f"return {', '.join(arrays.whole(state.next, state.current.dims) for state in scan.states)}")
        out.line()
        starts = [self.names.fresh(f"{state.name}_start") for state in scan.states]
        for start, state in zip(starts, scan.states, strict=True):
            code = arrays.whole(state.start, state.current.dims)
            out.line(f"{start} = {code if state.current.dims else f'pt.as_tensor({code})'}")
        rows = ", ".join(arrays.whole(whole, (scan.dim, *now.dims)) for now, whole in scan.slices)
        arguments = [step, f"[{rows}]" if rows else "None", f"[{', '.join(starts)}]", f"[{', '.join(context)}]"]
        count = [] if rows else [f"n_steps={self.names.size(scan.dim)}"]
        later = [self.names.fresh(f"{state.name}_after") for state in scan.states]
        out.line(f"{', '.join(later)} = pytensor.scan({', '.join([*arguments, *count])}, return_updates=False)")
        for start, after, state in zip(starts, later, scan.states, strict=True):
            out.line(f"{of(state.history)} = pt.concatenate([{start}[None], {after}[:-1]])")
            if state.history in self.program.outputs:
                self.record(state.history)

    def preparation(self) -> str:
        # PyMC would cut integers to 32 bits.
        inputs = tuple(replace(given, role="real") if given.role == "count" else given for given in self.program.inputs)
        return emit_preparation(replace(self.program, inputs=inputs), self.names, sizes=(), with_coords=True)

    def script_values(self) -> dict[str, str]:
        """run.py has only the lines that this model needs."""
        own = [self.sites[each.name] for each in self.program.observed if can_predict(each)]
        drawn = {self.drawn_sites[name]: name for name in self.predicted}
        lines = ["pm.compute_log_likelihood(result, model=model, progressbar=False)"] if self.program.observed else []
        if drawn:
            lines.append("model = build_model(**inputs, predict=True)")
        if own or drawn:
            chosen = "" if len(own) == len(self.program.observed) else f"var_names={listed([*own, *drawn])}, "
            options = "extend_inferencedata=True, random_seed=1, progressbar=False"
            lines.append(f"pm.sample_posterior_predictive(result, model=model, {chosen}{options})")
        lines.append('tree = result.to_datatree() if hasattr(result, "to_datatree") else result')
        if drawn:
            renaming = ", ".join(f"{quoted(site)}: {quoted(name)}" for site, name in drawn.items())
            lines.append(
                f'tree["posterior_predictive"] = tree["posterior_predictive"].to_dataset().rename({{{renaming}}})'
            )
        if placeholders := [self.sites[each.name] for each in self.program.observed if not each.values]:
            lines.append("# These are placeholders, and not data.")
            lines.append(
                f'tree["observed_data"] = tree["observed_data"].to_dataset().drop_vars({listed(placeholders)})'
            )
        return {"saving": "\n    ".join(lines)}
