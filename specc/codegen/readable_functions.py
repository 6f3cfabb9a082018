"""The functions that a readable Python program defines."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from specc.codegen.arrays import Library, tuple_text
from specc.codegen.names import Names
from specc.codegen.readable_arrays import FunctionArrays, ReadableArrays
from specc.codegen.writer import Writer, one_line
from specc.ir import Apply, Define, NamedFunction, Noise, OwnDist, Program, walk
from specc.ir import expr as e
from specc.lower import expressions


@dataclass(frozen=True)
class Randomness:
    """How a function draws. It takes `source` and `size`, the shape of the draws, as keywords."""

    library: Library
    source: str
    # Format strings over a basic family's arguments, `source` and `size`.
    spellings: dict[str, str]
    split: str = ""  # if each draw needs a source of its own: the list `sources` of `count` of them


def docstring(out: Writer, text: str) -> None:
    """The first line is the summary."""
    lines = [one_line(line).replace("\\", "\\\\").replace('"', "'") for line in text.splitlines()]
    if len(lines) == 1:
        out.line(f'"""{lines[0]}"""')
    elif lines:
        for line in (f'"""{lines[0]}', "", *lines[1:], '"""'):
            out.line(line)


class FunctionWriter:
    def __init__(
        self,
        program: Program,
        reserved: Iterable[str],
        identifiers: Mapping[NamedFunction, str],
        library: Library,
        randomness: Randomness,
        density: Callable[[ReadableArrays, e.LogDensity, e.Dims], str],
    ) -> None:
        self.program, self.identifiers, self.density = program, identifiers, density
        self.library, self.randomness = library, randomness
        self.reserved = {*reserved, *identifiers.values()}
        assert program.readable
        # A distribution makes arrays of its arguments, but a call elsewhere may pass plain numbers.
        self.given_arrays = {part for family in program.readable.families for part in (family.density, family.draw)}
        inner = (step for function in program.readable.functions for step in function.steps)
        results = (result for function in program.readable.functions for result in function.results)
        read = [*(expr for step in (*program.all_steps, *inner) for expr in expressions(step)), *results]
        self.given_arrays -= {part.function for part in walk(*read) if isinstance(part, Apply)}

    def write(self, out: Writer, function: NamedFunction) -> None:
        draws = any(isinstance(step, Noise) for step in function.steps)
        keywords = [self.randomness.source, "size"] if draws else []
        # A function has names of its own, which may be the model's too.
        lengths = self.program.lengths | dict(function.sizes)
        own = replace(self.program, outputs=(), inputs=(), dims={}, lengths=lengths)
        names = Names(own, {*self.reserved, *keywords, *(["keys"] if draws else [])})
        library = self.randomness.library if draws else self.library
        arrays = FunctionArrays(own, names, library, self.identifiers, self.density)
        arrays.open(function)
        formals = list(map(names.of, function.formals))
        body = self._body(arrays, function)

        if function.accepted:
            out.line("@until_accepted")
        with out.block(f"def {self.identifiers[function]}({', '.join([*formals, *['*'] * draws, *keywords])}):"):
            docstring(out, function.comment)
            scalars = [names.of(formal) for formal in function.formals if not formal.dims]
            if scalars and "None]" in body and function not in self.given_arrays:  # a plain number takes no new axis
                converted = (library.spell("asarray", name) for name in scalars)
                out.line(f"{', '.join(scalars)} = {', '.join(converted)}")
            for name, size in _sizes(names, function).items():
                if re.search(rf"\b{name}\b", body):
                    out.line(f"{name} = {size}")
            for line in body.splitlines():
                out.line(line)
        out.line()
        out.line()

    def _body(self, arrays: FunctionArrays, function: NamedFunction) -> str:
        out, library = Writer("    ", "#"), arrays.library
        noises = [step for step in function.steps if isinstance(step, Noise)]
        sources = dict.fromkeys(noises, self.randomness.source)
        if self.randomness.split and len(noises) > 1:
            out.line(f"keys = {self.randomness.split.format(count=len(noises))}")
            sources = {noise: f"keys[{at}]" for at, noise in enumerate(noises)}
        for step in function.steps:
            if isinstance(step, Define):
                out.comment(step.comment)
                code = arrays.whole(step.value, step.ref.dims)
            else:
                code = self._noise(arrays, step, sources[step])
            out.line(f"{arrays.names.of(step.ref)} = {code}")
        results = [arrays.whole(result, function.result_dims) for result in function.results]
        if len(results) > 1:
            for at, hint in enumerate(("rt", "response")):
                if not results[at].isidentifier():
                    out.line(f"{(name := arrays.names.fresh(hint))} = {results[at]}")
                    results[at] = name
            results = [library.spell("stack", f"[{', '.join(results)}]", "axis=-1")]
        if function.accepted:
            results.append(arrays.test(function.accepted).code.text)
        out.line(f"return {', '.join(results)}")
        return out.text()

    def _noise(self, arrays: FunctionArrays, noise: Noise, source: str) -> str:
        dist = noise.dist
        cells = e.without(noise.ref.dims, dist.event_dims)
        size = tuple_text(["*size", *map(arrays.names.size, cells)]) if cells else "size"
        if isinstance(dist, OwnDist):
            assert dist.family.draw
            args = [*arrays.arguments(dist.family.arguments, dist.args, cells), f"{self.randomness.source}={source}"]
            return f"{self.identifiers[dist.family.draw]}({', '.join(args)}, size={size})"
        along = dist.traits.along
        args = [arrays.argument(x, cells, dist.bound if name in along else ()) for name, x in dist.arguments.items()]
        spellings = self.randomness.spellings
        # The standard member of a family may have a shorter spelling.
        spelling = spellings.get(f"{dist.family}({', '.join(args)})") or spellings[dist.family]
        for at, arg in enumerate(args):
            if re.search(rf"[*/] \{{{at}\}}", spelling) and not re.fullmatch(r"[\w.]+(\[[^]]*\])?", arg):
                args[at] = f"({arg})"
        return spelling.format(*args, source=source, size=size)


def _sizes(names: Names, function: NamedFunction) -> dict[str, str]:
    sizes = {names.size(dim): str(size) for dim, size in function.sizes}
    for formal in reversed(function.formals):
        for at, dim in enumerate(formal.dims):
            sizes[names.size(dim)] = f"{names.of(formal)}.shape[{at - len(formal.dims)}]"
    return sizes
