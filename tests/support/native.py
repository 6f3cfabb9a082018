"""The native backend at other widths and for other processors, and its stages as text."""

import platform

from specc.compiler import compile_model
from specc.inference import Executable, plan_for
from specc_native import NativeBackend
from specc_native.machine.jit import this_processor
from specc_native.pipeline import WIDTH, translate
from specc_native.runner import NativeRunner


def plainest_processor():
    """On x86-64, one with 2 lanes and no fused multiply-add."""
    own = this_processor()
    return own._replace(name="x86-64", features="") if platform.machine() in ("x86_64", "AMD64") else own


class Narrow(NativeBackend):
    def load(self, program, emitted, inputs, engine):
        return NativeRunner(program, inputs, 2, plainest_processor())


def on_native(problem):
    return Executable(problem, compile_model(problem.model, NativeBackend(), plan=plan_for(problem)))


def stages_of(problem, width=WIDTH):
    """The texts `loops`, `gradient` and `llvm`."""
    executable, texts = on_native(problem), {}
    assembled = translate(executable.program, executable.inputs, width, texts.__setitem__)
    return texts | {"llvm": assembled.text}
