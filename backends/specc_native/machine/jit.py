"""LLVM text as machine code in this process. An exported folder gets a copy of this file, so it imports no other."""

import ctypes
import sys
from functools import lru_cache
from typing import NamedTuple

import llvmlite.binding as llvm


class Processor(NamedTuple):
    triple: str
    name: str
    features: str


def this_processor() -> Processor:
    return Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


def optimised(text: str, processor: Processor) -> tuple[llvm.ModuleRef, llvm.TargetMachine]:
    """The text already has its vectors and no repeated work, so the usual passes would only cost time."""
    # LLVM's loader aborts on Windows' own object format, so there the code comes as ELF, with Windows' conventions.
    target = llvm.Target.from_triple(processor.triple + "-elf" * ("windows" in processor.triple))
    # Position-independent code in one block of memory reads its constants without a register for each address.
    machine = target.create_target_machine(processor.name, processor.features, 2, "pic", "small", jit=True)
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(0)))
    return module, machine


class MachineCode:
    """Its addresses are good for as long as it is kept."""

    def __init__(self, text: str, processor: Processor) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.check_jit_execution()  # raises OSError where a process may not run code that it has written
        if sys.platform == "win32":  # a function with a large frame calls this to grow the stack
            llvm.add_symbol("__chkstk", ctypes.cast(ctypes.windll.ntdll["__chkstk"], ctypes.c_void_p).value)
        self.engine = llvm.create_mcjit_compiler(*optimised(text, processor), use_lmm=True)
        self.engine.finalize_object()

    def address(self, function: str) -> int:
        return self.engine.get_function_address(function)


@lru_cache(maxsize=32)
def compiled(text: str, processor: Processor | None = None) -> MachineCode:
    return MachineCode(text, processor or this_processor())
