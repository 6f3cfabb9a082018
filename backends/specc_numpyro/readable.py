"""A readable program as a NumPyro user would write it."""

from math import isinf

from specc.codegen import (
    PAIR,
    Library,
    Randomness,
    ReadableArrays,
    ReadableModel,
    can_predict,
    emit_preparation,
    from_zero,
    is_rating,
    listed,
    quoted,
    tuple_text,
    whole_axes,
)
from specc.ir import (
    Define,
    Derive,
    Drawn,
    Observed,
    OwnDist,
    OwnFamily,
    Parameter,
    Program,
    Require,
    Scan,
    Step,
    constant,
    refs,
)
from specc.ir import expr as e
from specc_numpyro.printer import FAMILIES, NumPyroModel, improper, support

READABLE_FAMILIES = FAMILIES | {
    "HalfStudentT": "FoldedDistribution(dist.StudentT({}, 0, {}))",
    "BernoulliLogit": "Bernoulli(logits={})",
    "BinomialLogit": "Binomial({}, logits={})",
    "Categorical": "Categorical({})",
    "CategoricalLogit": "Categorical(logits={})",
    "Multinomial": "Multinomial({}, {})",
    "OrderedLogistic": "OrderedLogistic({}, {})",
    "VonMises": "VonMises({}, {})",
}
# NumPyro's check refuses a value or a rate of exactly 0 in these, where the density is finite.
_TOO_STRICT = ("HalfNormal", "HalfCauchy", "HalfStudentT", "Exponential", "Poisson", "VonMises")
_ORDERED = '''class Ordered(dist.Independent):
    """A prior on increasing values. Its own draws are right if all values have the same prior.

    Expand the prior inside it: in a plate, it would lose its support.
    """

    support = constraints.ordered_vector

    def sample(self, key, sample_shape=()):
        return jnp.sort(super().sample(key, sample_shape))

'''
_RANDOM = {
    "Uniform(0, 1)": "uniform({source}, {size})",
    "Uniform": "uniform({source}, {size}, minval={0}, maxval={1})",
    "Normal(0, 1)": "normal({source}, {size})",
    "Exponential(1)": "exponential({source}, {size})",
    "Exponential": "exponential({source}, {size}) / {0}",
    "Gamma": "gamma({source}, {0}, {size}) / {1}",
    "Beta": "beta({source}, {0}, {1}, {size})",
    "Poisson": "poisson({source}, {0}, {size})",
    "Binomial": "binomial({source}, {0}, {1}, {size})",
    "Multinomial": "multinomial({source}, jnp.broadcast_to({0}, {size}), {1}, shape=(*{size}, {1}.shape[-1]))",
}


class ReadableNumPyro(ReadableModel):
    helpers, imports = NumPyroModel.helpers, NumPyroModel.imports
    setting = "numpyro.enable_x64()"
    reserved = (*NumPyroModel.reserved, "predict", "Ordered", "self")
    library = Library("jnp", NumPyroModel.library.spellings | {"finite": "jnp.isfinite({})", "pick": "pick({}, {})"})
    randomness = Randomness(
        library,
        "key",
        {family: f"jax.random.{call}" for family, call in _RANDOM.items()}
        | {"Normal": "{0} + jax.random.normal({source}, {size}) * {1}"},
        split="jax.random.split(key, {count})",
    )

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.classes = {each: self.names.fresh(each.name.title().replace("_", "")) for each in self.readable.families}
        self.plates: e.Dims = ()  # those that are open
        # Left out, an outcome is drawn. That cannot be where it is a predictor too.
        self.optional = [ref for ref in self.outcome_inputs if ref not in self.predictors]
        self.drawn_sites: dict[str, str] = {}  # by outcome
        self.unchecked = {step.span for step in program.steps if isinstance(step, Require)}
        # A plate cannot be empty, as the cells that a mask leaves may be.
        self.masked = {dim for item in program.preparation if isinstance(item, Derive) for dim in item.new_dims}

    def function(self) -> None:
        out = self.out
        if any(each.constraint == "ordered" and each.prior for each in self.program.parameters):
            out.lines += _ORDERED.split("\n")
        for function in self.readable.functions:
            self.write_function(function)
        for family in self.readable.families:
            self._class(family)
        body = self.body(1)
        self.sizes = self.sizes_in(body)
        self.head("model", list(map(self.names.size, self.sizes)), self.optional)
        out.lines += body or [out.indent + "pass"]

    def _class(self, family: OwnFamily) -> None:
        out, names = self.out, self.local_names()
        formals = {names.of(formal): formal.dims for formal in family.arguments}
        is_prior = any(isinstance(p.prior, OwnDist) and p.prior.family is family for p in self.program.parameters)
        shapes = [f"jnp.shape({name}){f'[:-{len(dims)}]' if dims else ''}" for name, dims in formals.items()]
        batch = ", ".join(shapes) if any(formals.values()) else "*map(jnp.shape, self.args)"
        event = ["(2,)"] * (family.outcomes == 2)
        for dim in family.event_dims[:1]:
            name, dims = next((name, dims) for name, dims in formals.items() if dim in dims)
            event = [tuple_text([f"jnp.shape({name})[{dims.index(dim) - len(dims)}]"] * len(family.event_dims))]
        with out.block(f"class {self.classes[family]}(dist.Distribution):"):
            numbers = "nonnegative_integer" if family.discrete else "real"
            out.line(f"support = constraints.{'real_vector' if event else numbers}")
            out.line('pytree_data_fields = ("args",)')
            out.line()
            with out.block(f"def __init__({', '.join(['self', *formals, *['support=support'] * is_prior])}):"):
                out.line(f"self.args = tuple(map(jnp.asarray, {tuple_text(formals)}))")
                if is_prior:
                    out.line("self.support = support")
                out.line(f"super().__init__({', '.join([f'jnp.broadcast_shapes({batch})', *event])})")
            out.line()
            with out.block("def log_prob(self, value):"):
                values = "value[..., 0], value[..., 1]" if family.outcomes == 2 else "value"
                out.line(f"return {self.functions[family.density]}({values}, *self.args)")
            if family.draw:
                out.line()
                with out.block("def sample(self, key, sample_shape=()):"):
                    out.line("size = sample_shape + self.batch_shape")
                    out.line(f"return {self.functions[family.draw]}(*self.args, key=key, size=size)")
        out.lines += ["", ""]

    def _distribution(
        self, arrays: ReadableArrays, dist: e.Dist | OwnDist, cells: e.Dims, checks: bool = True, more: str = ""
    ) -> str:
        if isinstance(dist, OwnDist):
            arguments = [*arrays.arguments(dist.family.arguments, dist.args, cells), *filter(None, [more])]
            return f"{self.classes[dist.family]}({', '.join(arguments)})"
        if dist.alias:
            rest, gate = self._distribution(arrays, dist.inner[1], cells, checks), dist.weights[0]
            call = f"ZeroInflatedDistribution({rest}, gate={arrays.argument(gate, cells)})"
        elif dist.weights:
            arms = ", ".join(self._distribution(arrays, arm, cells, checks) for arm in dist.inner)
            call = f"MixtureGeneral(dist.Categorical({arrays.weights(dist, cells)}), [{arms}])"
        elif dist.inner:
            ends = zip(("low", "high"), dist.args[1:], strict=True)
            bounds = [f"{side}={arrays.argument(end, cells)}" for side, end in ends if not isinf(constant(end) or 0)]
            call = f"TruncatedNormal({', '.join([*(arrays.argument(x, cells) for x in dist.core.args), *bounds])})"
        else:
            args = [arrays.argument(value, cells, whole_axes(dist, at)) for at, value in enumerate(dist.args)]
            call = READABLE_FAMILIES[dist.family].format(*args, size=dist.over and arrays.names.size(dist.over))
        return f"dist.{call}" if checks else f"dist.{call[:-1]}, validate_args=False)"

    def _checks(self, dist: e.Dist | OwnDist, step: Step) -> bool:
        """Whether NumPyro may check the arguments and values, as it does unless it is told not to."""
        if isinstance(dist, OwnDist):
            return True
        at_zero = isinstance(step, Observed | Drawn) and any(x.family in _TOO_STRICT for x in (dist, *dist.inner))
        return not (at_zero or step.span in self.unchecked)

    def log_density(self, arrays: ReadableArrays, density: e.LogDensity, cells: e.Dims) -> str:
        dist = density.dist
        value = arrays.argument(from_zero(dist, density.values[0]), cells, dist.event_dims)
        checks = dist.family not in _TOO_STRICT and not self.unchecked
        return f"{self._distribution(arrays, dist, cells, checks)}.log_prob({value})"

    def _cells(self, step: Step) -> e.Dims:
        """The dimensions along which a step's cells are independent."""
        match step:
            case Parameter(ref, prior=prior, constraint=constraint) if prior:
                # A plate would turn `Ordered` back into a plain `Independent`, and the order would be lost.
                return () if constraint == "ordered" else e.without(ref.dims, prior.event_dims)
            case Drawn(ref, dist):
                return e.without(ref.dims, dist.event_dims)
        return step.dims if isinstance(step, Observed) else ()

    def before(self, step: Step) -> None:
        """Steps that follow one another in the same plates share them."""
        cells = self._cells(step)
        plates = () if self.masked.intersection(cells) else cells
        if plates != self.plates:
            self.finish_steps()
        super().before(step)
        if plates and not self.plates:
            places = [f", dim={at - len(plates)}" if at + 1 < len(plates) else "" for at in range(len(plates))]
            calls = (
                f"numpyro.plate({quoted(self.axis(dim))}, {self.names.size(dim)}{place})"
                for dim, place in zip(plates, places, strict=True)
            )
            self.out.line(f"with {', '.join(calls)}:")
            self.plates, self.out.depth = plates, self.out.depth + 1

    def finish_steps(self) -> None:
        self.plates, self.out.depth = (), self.out.depth - bool(self.plates)

    def _site(self, site: str, dist: e.Dist | OwnDist, step: Step, *more: str) -> str:
        cells = self._cells(step)
        code = self._distribution(self.arrays, dist, cells, self._checks(dist, step))
        if cells and not self.plates:
            code += f".expand({self.arrays.shape(cells)})"
        return f"numpyro.sample({', '.join([quoted(site), code, *more])})"

    def parameter(self, parameter: Parameter) -> None:
        name, prior, dims = self.names.of(parameter.ref), parameter.prior, parameter.ref.dims
        if prior is None:
            code = improper(self.arrays, parameter)
        else:
            bounded = isinstance(prior, OwnDist) and (parameter.lower or parameter.upper)
            more = f"support=constraints.{support(self.arrays, parameter)}" if bounded else ""
            cells = e.without(dims, prior.event_dims)
            code = self._distribution(self.arrays, prior, cells, self._checks(prior, parameter), more)
            if parameter.constraint == "ordered":
                expanded = f"{code}.expand({self.arrays.shape(cells)})" if cells else code
                code = f"Ordered({expanded}, {0 if prior.event_dims else 1})"
        self.out.line(f"{name} = numpyro.sample({quoted(name)}, {code})")

    def define(self, define: Define) -> None:
        name, code = self.names.of(define.ref), self.arrays.whole(define.value, define.ref.dims)
        recorded = define.ref in self.program.outputs
        self.out.line(f"{name} = {f'numpyro.deterministic({quoted(name)}, {code})' if recorded else code}")

    def record(self, ref: e.Ref) -> None:
        self.out.line(f"numpyro.deterministic({quoted(self.names.of(ref))}, {self.names.of(ref)})")

    def factor(self, name: str, log_density: str) -> None:
        self.out.line(f"numpyro.factor({quoted(name)}, {log_density})")

    def observed(self, observed: Observed) -> None:
        site, dist, dims = self.sites[observed.name], observed.dist, observed.dims
        if not observed.values:
            self.note_on(observed)
            self.factor(site, self.arrays.whole(dist.args[0], dims))
            return
        values = [self.arrays.whole(from_zero(dist, value), dims + dist.event_dims) for value in observed.values]
        seen = values[0] if len(values) == 1 else f"jnp.stack([{', '.join(values)}], axis=-1)"
        read = refs(*observed.values)
        if not seen.isidentifier() and (absent := [self.names.of(ref) for ref in read if ref in self.optional]):
            seen = f"None if {absent[0]} is None else {seen}"
        self.out.line(self._site(site, dist, observed, f"obs={seen}"))

    def drawn(self, drawn: Drawn) -> None:
        self.drawn_sites[drawn.outcome] = site = self.site(drawn.ref.name)
        shift = " + 1" if not drawn.outcome and is_rating(drawn.dist) else ""
        if not drawn.outcome and isinstance(drawn.dist, OwnDist):
            shift = f".astype(int){shift}"
        self.out.line(f"{self.names.of(drawn.ref)} = {self._site(site, drawn.dist, drawn)}{shift}")

    def scan(self, scan: Scan) -> None:
        out, arrays, of = self.out, self.arrays, self.names.of

        def together(texts: list[str]) -> str:
            return texts[0] if len(texts) == 1 else tuple_text(texts) if texts else "None"

        states, rows = [of(state.current) for state in scan.states], [of(now) for now, _ in scan.slices]
        formals = [
            parts[0] if len(parts) == 1 else self.names.fresh(word)
            for word, parts in (("state", states), ("row", rows))
        ]
        step = self.names.fresh(f"update_{scan.states[0].name}")
        with out.block(f"def {step}({', '.join(formals)}):"):
            for formal, parts in zip(formals, (states, rows), strict=True):
                if len(parts) > 1:
                    out.line(f"{', '.join(parts)} = {formal}")
            for define in scan.body:
                self.define(define)
            following = [self.names.fresh(f"{state.name}_next") for state in scan.states]
            for name, state in zip(following, scan.states, strict=True):
                out.line(f"{name} = {arrays.whole(state.next, state.current.dims)}")
            out.line(f"return {together(following)}, {formals[0]}")
        out.line()
        starts = [arrays.whole(state.start, state.current.dims) for state in scan.states]
        wholes = [arrays.whole(whole, (scan.dim, *now.dims)) for now, whole in scan.slices]
        count = "" if wholes else f", length={self.names.size(scan.dim)}"
        histories = together([of(state.history) for state in scan.states])
        out.line(f"_, {histories} = jax.lax.scan({step}, {together(starts)}, {together(wholes)}{count})")
        for state in scan.states:
            if state.history in self.program.outputs:
                self.record(state.history)

    def preparation(self) -> str:
        return emit_preparation(self.program, self.names, sizes=self.sizes)

    def script_values(self) -> dict[str, str]:
        program, sites = self.program, self.sites
        axes = {self.names.of(ref): list(map(self.axis, ref.dims)) for ref in program.outputs if ref.dims}
        scored = {sites[each.name]: list(map(self.axis, each.dims)) for each in program.observed}
        own = [each for each in program.observed if can_predict(each)]
        drawn = {sites[x.name]: self.outcome_axes(x.dims + x.dist.event_dims, x.dist) for x in own}
        drawn |= {name: self.outcome_axes(step.ref.dims, step.dist) for name, step in self.predicted.items()}
        predicted = {sites[x.name]: sites[x.name] for x in own} | {
            name: self.drawn_sites[name] for name in self.predicted
        }
        labels = {axis: f"labels[{quoted(e.base(dim))}]" for dim, axis in self._axes.items()}
        if PAIR in self._axes:
            labels[self._axes[PAIR]] = '["time", "response"]'

        def mapping(entries: dict[str, str]) -> str:
            return "{" + ", ".join(f"{quoted(key)}: {code}" for key, code in entries.items()) + "}"

        def dims(entries: dict[str, list[str]]) -> str:
            return mapping({name: listed(names) for name, names in entries.items()})

        return {
            **{"parameters": dims(axes), "scored": dims(scored), "drawn": dims(drawn), "coords": mapping(labels)},
            "sites": mapping({name: quoted(site) for name, site in predicted.items()}),
            "predict": ", predict=True" if self.readable.predictions else "",
        }
