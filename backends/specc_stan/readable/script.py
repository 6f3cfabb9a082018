"""The `run.py` of a readable program, which knows the names and dimensions of what the program gives."""

from collections.abc import Iterable
from pathlib import Path
from string import Template

from specc.codegen import model_dims, quoted
from specc.ir import Coding, FreshNames, Observed, bare
from specc.ir import expr as e
from specc_stan.readable.layout import PAIR
from specc_stan.readable.printer import ReadableProgram
from specc_stan.statistics import STATISTICS


def run_script(printed: ReadableProgram) -> str:
    return _Script(printed).text()


def _dictionary(entries: Iterable[tuple[str, str]]) -> str:
    return "{" + ", ".join(f"{quoted(key)}: {code}" for key, code in entries) + "}"


class _Script:
    def __init__(self, printed: ReadableProgram) -> None:
        self.program, self.x, self.outcomes = printed.given, printed.x, printed.outcomes
        assert self.program.readable
        self.source, self.names = self.program.readable.source, printed.names
        variables = [*(ref.name for ref in self.program.outputs), *self.source.observations]
        # In one group of the file, a variable cannot have the name of a dimension.
        self.fresh = FreshNames(["chain", "draw", *variables, *(score.name for score in self.outcomes.scores)])
        self.dims: dict[str, str] = {}
        self.labels: dict[str, str] = {}

    def text(self) -> str:
        outcomes = self.outcomes
        observed = [(name, code) for name in self.source.observations if (code := self._observed(name))]
        parts = {
            "posterior": [(ref.name, self._where(ref)) for ref in self.program.outputs],
            "predictions": [(name, self._where(ref)) for name, ref in outcomes.predicted.items()],
            "log_likelihood": [(score.name, self._listed(score.dims)) for score in outcomes.scores],
            "sample_stats": [(name, f"({quoted(own)}, {kind.__name__})") for name, (own, kind) in STATISTICS.items()],
            "observed": [(name, code) for name, code in observed],
        }
        template = Template(Path(__file__).with_name("run.py.txt").read_text("utf-8"))
        filled = {name: _dictionary(entries) for name, entries in parts.items()}
        return template.substitute(filled, coords=_dictionary(self.labels.items()))

    def _where(self, ref: e.Ref) -> str:
        return f"({quoted(self.names.of(ref))}, {self._listed(ref.dims)})"

    def _listed(self, dims: e.Dims) -> str:
        return f"[{', '.join(quoted(self._dim(dim)) for dim in dims)}]"

    def _dim(self, dim: str) -> str:
        own = "time_or_response" if dim == PAIR else dim
        if own not in self.dims:
            self.dims[own] = self.fresh(f"{own}_dim" if own in self.fresh.taken else own)
            self.labels[self.dims[own]] = '["time", "response"]' if dim == PAIR else f"labels[{quoted(e.base(dim))}]"
        return self.dims[own]

    def _observed(self, name: str) -> str:
        """Code for the values and dimensions of an outcome, coded as its predictions are; or else ""."""
        observe = self.source.observations[name]
        step = next((step for step in self.program.observed if step.name == name and step.values), None)
        values, dims = (step.values, _all_dims(step)) if step else (observe.outcomes, observe.dims)
        shifts = [0] * (len(values) - 1) + [int(observe.dist.outcome.traits.coding is Coding.CHOICE)]
        array = self._input if step else self._column
        codes = [array(value, dims, shift) for value, shift in zip(values, shifts, strict=True)]
        if not all(codes) or not set(map(e.base, dims)) <= set(model_dims(self.program)):
            return ""
        if len(codes) == 1:
            return f"({codes[0]}, {self._listed(dims)})"
        return f"(np.stack([{', '.join(codes)}], axis=-1), {self._listed((*dims, PAIR))})"

    def _input(self, value: e.Expr, dims: e.Dims, shift: int) -> str:
        held, offset = self.x.split(value)
        if isinstance(held, e.Const):
            return self._arranged(repr(held.value), (), dims, offset + shift)
        if not isinstance(held, e.Ref):
            return ""
        code = f"inputs[{quoted(self.names.of(held))}]"
        return self._arranged(code, self.x.layout.storage(held).axes, dims, offset + shift)

    def _column(self, value: e.Expr, dims: e.Dims, shift: int) -> str:
        """Where a latent is summed out, the program may get the outcome in another form only."""
        match bare(value):
            case e.Call("position", (inner,)):
                return self._column(inner, dims, shift)
            case e.Call("add" | "sub" as op, (inner, e.Const(1))):
                return self._column(inner, dims, shift + (1 if op == "add" else -1))
            case e.Ref() as ref if ref in self.program.columns:
                code = f'np.array(data["columns"][{quoted(ref.name)}])'
                if ref.type.kind == "factor" and self.source.columns[ref.name].optional:
                    code = f"np.where({code} < 0, np.nan, {code})"
                return self._arranged(code, ref.dims, dims, shift)
        return ""

    def _arranged(self, code: str, axes: e.Dims, dims: e.Dims, offset: int) -> str:
        code = f"({code} {'+' if offset > 0 else '-'} {abs(offset)})" if offset else code
        order = [axes.index(dim) for dim in dims if dim in axes]
        if order != sorted(order):
            code = f"np.transpose({code}, {order})"
        if lacking := [place for place, dim in enumerate(dims) if dim not in axes]:
            shape = ", ".join(f"len(labels[{quoted(e.base(dim))}])" for dim in dims)
            code = f"np.broadcast_to(np.expand_dims({code}, {lacking}), [{shape}])"
        return code


def _all_dims(step: Observed) -> e.Dims:
    return step.dims + step.dist.event_dims
