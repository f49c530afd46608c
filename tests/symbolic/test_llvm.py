"""Code for other systems is only emitted and read here. It is never run."""

import re
import sys

import casadi as ca
import pytest

from cosim.symbolic import llvm, machine_code
from cosim.symbolic.expressions import column, function

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it stands in for other systems")


@pytest.mark.parametrize(
    ("platform", "triple"),
    [
        ("win32", "x86_64-pc-windows-msvc-elf"),  # llvmlite adds the ELF there
        ("darwin", "x86_64-apple-darwin23"),
        ("darwin", "arm64-apple-darwin23"),
        ("linux", "aarch64-unknown-linux-gnu"),
    ],
)
def test_code_for_other_systems_calls_only_what_is_looked_up_first(platform, triple):
    binding = llvm.working_llvm()
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        machine = binding.Target.from_triple(triple).create_target_machine(**llvm._OPTIONS)
    except RuntimeError:
        pytest.skip(f"this build of llvmlite cannot emit for {triple}")
    x, y = ca.SX.sym("x"), ca.SX.sym("y")
    terms = [
        ca.SX.binary(code, x, y) if "{1}" in template else ca.SX.unary(code, x)
        for code, template in machine_code._OPERATIONS.items()
    ]
    every = machine_code._Source().program(function([x, y], [column(terms)]))
    called = set()
    for text in (every, llvm.SELF_TEST, machine_code._RECURRENCE):
        called |= undefined_symbols(llvm.emitted(binding, text, machine))
    if platform == "darwin":
        called = {re.sub("^_", "", name) for name in called}
    assert {*llvm.FROM_C, *llvm.FROM_C_OF_TWO} <= called <= set(llvm.outside_symbols(platform))
    assert ("__chkstk" in called) == (platform == "win32")


def undefined_symbols(code):
    """Of a 64-bit ELF or Mach-O object."""

    def number(at, size=4):
        return int.from_bytes(code[at : at + size], "little")

    if code.startswith(b"\x7fELF"):
        sections = [number(40, 8) + 64 * index for index in range(number(60, 2))]
        (table,) = (at for at in sections if number(at + 4) == 2)
        names, first = number(sections[number(table + 40)] + 24, 8), number(table + 24, 8)
        symbols = range(first + 24, first + number(table + 32, 8), 24)
        starts = [names + number(at) for at in symbols if not number(at + 6, 2)]
    else:
        command = 32
        while number(command) != 2:
            command += number(command + 4)
        first, count, names = (number(command + offset) for offset in (8, 12, 16))
        symbols = range(first, first + 16 * count, 16)
        starts = [names + number(at) for at in symbols if not code[at + 5]]
    return {code[at : code.index(0, at)].decode() for at in starts}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SELF_TEST", llvm.SELF_TEST.replace("fneg double %whole", "fneg double %x")),
        ("SELF_TEST", "not what LLVM reads"),
        ("FROM_C", ("no_such_function",)),
        ("_LIBRARIES", {"linux": ("no-such-library.so",)}),
        ("_LIBRARIES", {}),
    ],
    ids=["wrong number", "no code", "no function", "no library", "unknown system"],
)
def test_a_failed_trial_leaves_the_work_to_the_interpreter(monkeypatch, name, value):
    first_use = llvm.working_llvm.__wrapped__
    assert first_use() is not None
    monkeypatch.setattr(llvm, name, value)
    assert first_use() is None
