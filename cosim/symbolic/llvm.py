"""Turns LLVM's text into machine code in this process. The code is kept between commands."""

import ctypes
import math
import sys
from functools import cache
from typing import Any

from cosim.base.cache import read_entry, write_entry

FROM_C = (
    *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "erf", "exp", "expm1"),
    *("log", "log1p", "sin", "sinh", "tan", "tanh"),
)
FROM_C_OF_TWO = ("atan2", "fmax", "fmin", "fmod", "hypot", "pow", "remainder")
# Windows grows a stack one page at a time, so a large frame calls ntdll's `__chkstk`.
_LIBRARIES = {
    "linux": ("libm.so.6",),
    "darwin": ("/usr/lib/libSystem.B.dylib",),
    "win32": ("ucrtbase.dll", "ntdll.dll"),
}
# Optimising would make the code a third quicker, and take six times as long. No CPU is named, so
# the code runs on any of its family.
_OPTIONS = {"opt": 0, "jit": True}
# It takes an argument, needs a large frame, calls C with one number and with two, and rounds.
SELF_TEST = """
declare double @sin(double) nobuiltin
declare double @atan2(double, double) nobuiltin
declare double @llvm.floor.f64(double)
define void @run(ptr %number) {
%frame = alloca [4096 x double]
%given = load double, ptr %number
store volatile double %given, ptr %frame
%x = load volatile double, ptr %frame
%sine = call double @sin(double %x)
%whole = call double @llvm.floor.f64(double %x)
%negative = fneg double %whole
%angle = call double @atan2(double %sine, double %negative)
store double %angle, ptr %number
ret void
}
"""


def outside_symbols(platform: str) -> tuple[str, ...]:
    """All that compiled code may call. LLVM ends the process if it cannot find one."""
    probes = ("__chkstk",) if platform == "win32" else ()
    return (*FROM_C, *FROM_C_OF_TWO, "ceil", "floor", *probes)


@cache
def working_llvm() -> Any:
    """llvmlite's binding; None if it is missing, new code is forbidden, or a trial goes wrong."""
    try:
        from llvmlite import binding

        binding.check_jit_execution()
        for library in _LIBRARIES[sys.platform]:
            binding.load_library_permanently(library)
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        if not all(map(binding.address_of_symbol, outside_symbols(sys.platform))):
            return None
        number = ctypes.c_double(2.5)
        loaded(binding, object_code(binding, SELF_TEST))(ctypes.byref(number))
    except (ImportError, KeyError, OSError, RuntimeError):
        return None
    return binding if math.isclose(number.value, math.atan2(math.sin(2.5), -2)) else None


def object_code(llvm: Any, text: str) -> bytes:
    """The text says all that the code does, so a user's equations are kept as safely as cosim's."""
    version = sys.modules["llvmlite"].__version__, llvm.llvm_version_info
    key = f"{version} {llvm.get_process_triple()} {_OPTIONS} {text}".encode()
    if (code := read_entry("code", key)) is None:
        code = emitted(llvm, text, _machine(llvm))
        write_entry("code", key, code)
    return code


def emitted(llvm: Any, text: str, machine: Any) -> bytes:
    # LLVM frees little until its context closes, so each function has its own.
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        code: bytes = machine.emit_object(module)
    return code


def loaded(llvm: Any, code: bytes) -> Any:
    """The function `run` of an object file, which it keeps as `object_code`."""
    with llvm.create_context() as context, llvm.parse_assembly("", context) as empty:
        engine = llvm.create_mcjit_compiler(empty, _machine(llvm))
        try:
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            address = engine.get_function_address("run")
        finally:
            # Also on Ctrl-C: an engine that outlives its module's context crashes when freed.
            engine.remove_module(empty)
    if not address:
        raise RuntimeError("LLVM did not load the code")
    entry: Any = ctypes.PYFUNCTYPE(None)(address)
    entry.kept_alive, entry.object_code = engine, code
    return entry


def _machine(llvm: Any) -> Any:
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**_OPTIONS)
