"""What lets the sampler's generator read like the sampler: records with named fields, and functions that call others.

Reading `chain.step_size` writes a load, and assigning to it writes a store, at that place in the code.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any

import numpy as np

from specc_native.machine.assembly import FunctionText, Module
from specc_native.machine.graph import Kind, Operand, Value, as_value
from specc_native.maths import SPECIALS
from specc_native.nuts.chains import POINT, STATISTICS, TREE

_KINDS: dict[str, Kind] = {"f": "real", "i": "int", "u": "pointer"}
_POINTS_AT = dict.fromkeys(["first", "last", "chosen", "current", "points"], POINT)
_POINTS_AT |= {"trees": TREE, "statistics": STATISTICS}


class SamplerModule(Module):
    def __init__(self, lanes: int) -> None:
        super().__init__()
        self.lanes = lanes
        self.defined: set[str] = set()


class Struct:
    """One of the layouts in `chains.py`, at an address. An index gives a later record of the same array."""

    code: FunctionText
    layout: np.dtype
    address: Value

    def __init__(self, code: FunctionText, layout: np.dtype, address: Value) -> None:
        vars(self).update(code=code, layout=layout, address=address)

    def __getitem__(self, index: Value | int) -> "Struct":
        return Struct(self.code, self.layout, self.code.address(self.address, index * len(self._names())))

    def __getattr__(self, name: str) -> Any:
        value = self.code.load(self.address, *self._field(name))
        return Struct(self.code, _POINTS_AT[name], value) if name in _POINTS_AT else value

    def __setattr__(self, name: str, value: "Operand | Struct") -> None:
        word, kind = self._field(name)
        stored = _plain(value, kind)
        if stored.kind != kind:
            raise TypeError(f"'{name}' holds a {kind}, not a {stored.kind}")
        self.code.store(self.address, word, stored)

    def address_of(self, name: str) -> Value:
        return self.code.address(self.address, self._field(name)[0])

    def _field(self, name: str) -> tuple[int, Kind]:
        return self._names().index(name), _KINDS[self.layout[name].kind]

    def _names(self) -> tuple[str, ...]:
        """Each field takes one word."""
        return self.layout.names or ()


def _plain(value: Operand | Struct, kind: Kind = "real") -> Value:
    return value.address if isinstance(value, Struct) else as_value(value, kind)


def procedure(returns: Kind | None = None) -> Callable[[Callable[..., Any]], Callable[..., Value]]:
    """Makes `write(code, ...)` a function of the module, which is written once and then called."""

    def decorate(write: Callable[..., Any]) -> Callable[..., Value]:
        name = f"nuts.{write.__name__}"

        def define(module: SamplerModule, examples: tuple[Any, ...]) -> None:
            module.defined.add(name)
            with module.function(name, returns, [_plain(each).kind for each in examples]) as code:
                arguments = [
                    Struct(code, example.layout, argument) if isinstance(example, Struct) else argument
                    for example, argument in zip(examples, code.arguments, strict=True)
                ]
                code.give(write(code, *arguments))

        @wraps(write)
        def call(code: FunctionText, *arguments: Operand | Struct) -> Value:
            if name not in _module_of(code).defined:
                define(_module_of(code), arguments)
            return code.call(name, *map(_plain, arguments), returns=returns)

        return call

    return decorate


def _module_of(code: FunctionText) -> SamplerModule:
    assert isinstance(code.module, SamplerModule)
    return code.module


class Vectors:
    """Passes over a chain's padded vectors, some lanes at a time."""

    def __init__(self, code: FunctionText, chain: Struct, lanes: int | None = None) -> None:
        self.code, self.length = code, chain.padded
        self.lanes = lanes or _module_of(code).lanes

    def places(self) -> AbstractContextManager[Value]:
        return self.code.loop(0, self.length, self.lanes)

    def load(self, vector: Value, at: Value | int) -> Value:
        return self.code.load(vector, at, lanes=self.lanes)

    def new_sum(self) -> "LaneSum":
        return LaneSum(self.code, self.lanes)


class LaneSum:
    def __init__(self, code: FunctionText, lanes: int) -> None:
        self.code, self.lanes = code, code.variable(0.0, lanes=lanes)

    def add(self, term: Value) -> None:
        self.lanes.set(self.lanes.get() + term)

    def total(self) -> Value:
        return self.code.across_lanes(self.lanes.get())


def exp(x: Operand) -> Value:
    return SPECIALS["exp"].value(as_value(x))


def log(x: Operand) -> Value:
    return SPECIALS["log"].value(as_value(x))
