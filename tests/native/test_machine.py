"""The graph's rules against Python's own arithmetic, and whole kernels for processors that are not this one."""

import ctypes
import operator
import re
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import specc
from specc.frontend import load_spec
from specc.problem import bind
from specc_native.kernel.team import write_team
from specc_native.machine import graph as g
from specc_native.machine.assembly import Module
from specc_native.machine.jit import Processor, compiled, optimised
from specc_native.nuts.program import sampler_text
from support.native import stages_of

SPECS = Path(__file__).parents[2] / "specs"
NUMBERS = np.array([0.0, 1.0, -1.0, 0.3, -2.5, 1e-310, np.inf, np.nan])

trees = st.recursive(
    st.sampled_from(["x", "y", 0.0, 1.0, -1.0, 0.5, 4.0, 3.0]),
    lambda part: st.one_of(
        st.tuples(st.sampled_from([operator.add, operator.sub, operator.mul]), part, part),
        st.tuples(st.just(operator.truediv), part, st.sampled_from([1.0, -1.0, 4.0, 3.0])),
        st.tuples(st.sampled_from([operator.neg, abs]), part),
        st.tuples(st.just("choose"), part, part, part),
    ),
    max_leaves=8,
)


def evaluated(tree, leaves, number, choose, unfused):
    if not isinstance(tree, tuple):
        return leaves.get(tree) if isinstance(tree, str) else number(tree)
    op, *parts = tree
    a, *others = (evaluated(part, leaves, number, choose, unfused) for part in parts)
    if op == "choose":
        return choose(~(a < others[0]) & ((others[1] <= a) | (leaves["y"] < 0)), *others)
    return unfused(op(a, *others)) if op in (operator.mul, operator.truediv) else op(a, *others)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(trees, st.sampled_from([1, 2, 8]))
def test_compiled_arithmetic_is_numpys(tree, lanes):
    module = Module()
    with module.function("run", None, ["pointer"] * 3, public=True) as code, code.loop(0, 64, lanes) as at:
        leaves = {
            name: code.load(pointer, at, lanes=lanes) for name, pointer in zip("xy", code.arguments, strict=False)
        }
        code.store(code.arguments[2], at, evaluated(tree, leaves, g.constant, g.select, g.rounded), lanes=lanes)
    x, y, got = np.repeat(NUMBERS, 8), np.tile(NUMBERS, 8), np.empty(64)
    library = compiled(module.text())
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(library.address("run"))(
        x.ctypes.data, y.ctypes.data, got.ctypes.data
    )
    with np.errstate(all="ignore"):
        expected = evaluated(tree, {"x": x, "y": y}, np.float64, np.where, lambda product: product)
    np.testing.assert_array_equal(got, np.broadcast_to(expected, 64))


@pytest.mark.slow
@pytest.mark.parametrize(
    "processor",
    [
        Processor("arm64-apple-darwin", "apple-m1", ""),
        Processor("x86_64-pc-windows-msvc", "haswell", ""),
        Processor("x86_64-pc-windows-msvc", "x86-64", ""),
        Processor("x86_64-unknown-linux-gnu", "skylake-avx512", ""),
    ],
    ids=lambda processor: f"{processor.triple}-{processor.name}",
)
def test_code_assembles_elsewhere_and_needs_no_library(processor):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    team = Module()
    write_team(team)
    models = [stages_of(bind(load_spec(SPECS / f"{name}.cog")))["llvm"] for name in ("rescorla_wagner", "diffusion")]
    for text in (*models, sampler_text(8), team.text()):
        module, machine = optimised(text, processor)
        assembly = machine.emit_assembly(module)
        called = set(re.findall(r"^\s*(?:callq?|bl)\s+_?([\w.]+)", assembly, re.MULTILINE))
        own = {function.name for function in module.functions if not function.is_declaration}
        assert called - own <= {"_chkstk"}
        is_elf = machine.emit_object(optimised(text, processor)[0]).startswith(b"\x7fELF")
        assert is_elf == ("apple" not in processor.triple)  # the formats that the JIT can load


def test_without_executable_memory_the_engine_is_missing(monkeypatch):
    def forbidden():
        raise PermissionError("no executable memory")

    monkeypatch.setattr(llvm, "check_jit_execution", forbidden)
    compiled.cache_clear()
    with pytest.raises(specc.SpeccError, match="no executable memory"):
        specc.load(SPECS / "every_each.cog").fit(backend="native", seed=1)
