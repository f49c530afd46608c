"""Compiles a CasADi function with LLVM, which runs it some ten times faster.

The operations and their order are those of CasADi's interpreter, so the results are equal.
The code holds none of the function's constants. It reads them from an array, so functions that
differ only in their numbers share one compilation.
"""

import ctypes
import struct
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from cosim.base.signals import Array
from cosim.symbolic.llvm import FROM_C, FROM_C_OF_TWO, loaded, object_code, working_llvm

# Operations in one function. Each may take 8 bytes of the stack, which on Windows has only 2 MB.
_LARGEST = 100_000 if sys.platform == "win32" else 200_000
_KEPT = 32  # compilations; one for a robot of a few bodies takes about 1 MB
# A value's name, or the vector and index of one that is in memory. That one is loaded at each use,
# as otherwise it would be copied to the stack and loaded from there.
_Value = str | tuple[str, int]
_BUILT_IN = ("ceil", "fabs", "floor", "sqrt")


def _truth(comparison: str) -> str:
    return f"{{r}}c = fcmp {comparison}\n{{r}} = uitofp i1 {{r}}c to double"


def _logic(operator: str) -> str:
    return (
        "{r}a = fcmp une double {0}, 0.0\n{r}b = fcmp une double {1}, 0.0\n"
        f"{{r}}c = {operator} i1 {{r}}a, {{r}}b\n{{r}} = uitofp i1 {{r}}c to double"
    )


def _code(name: str) -> int:
    return int(getattr(ca, f"OP_{name.upper()}"))


# LLVM's instructions for each operation, whose result is {r}.
_OPERATIONS = {
    ca.OP_ADD: "{r} = fadd double {0}, {1}",
    ca.OP_SUB: "{r} = fsub double {0}, {1}",
    ca.OP_MUL: "{r} = fmul double {0}, {1}",
    ca.OP_DIV: "{r} = fdiv double {0}, {1}",
    ca.OP_NEG: "{r} = fneg double {0}",
    ca.OP_SQ: "{r} = fmul double {0}, {0}",
    ca.OP_TWICE: "{r} = fadd double {0}, {0}",
    ca.OP_INV: "{r} = fdiv double 1.0, {0}",
    ca.OP_LT: _truth("olt double {0}, {1}"),
    ca.OP_LE: _truth("ole double {0}, {1}"),
    ca.OP_EQ: _truth("oeq double {0}, {1}"),
    ca.OP_NE: _truth("une double {0}, {1}"),
    ca.OP_NOT: _truth("oeq double {0}, 0.0"),
    ca.OP_AND: _logic("and"),
    ca.OP_OR: _logic("or"),
    ca.OP_IF_ELSE_ZERO: (
        "{r}c = fcmp une double {0}, 0.0\n{r} = select i1 {r}c, double {1}, double 0.0"
    ),
    ca.OP_SIGN: (
        "{r}a = fcmp ogt double {0}, 0.0\n{r}b = select i1 {r}a, double 1.0, double {0}\n"
        "{r}c = fcmp olt double {0}, 0.0\n{r} = select i1 {r}c, double -1.0, double {r}b"
    ),
    ca.OP_COPYSIGN: "{r} = call double @llvm.copysign.f64(double {0}, double {1})",
    ca.OP_CONSTPOW: "{r} = call double @pow(double {0}, double {1})",
    **{_code(f): f"{{r}} = call double @llvm.{f}.f64(double {{0}})" for f in _BUILT_IN},
    **{_code(f): f"{{r}} = call double @{f}(double {{0}})" for f in FROM_C},
    **{_code(f): f"{{r}} = call double @{f}(double {{0}}, double {{1}})" for f in FROM_C_OF_TWO},
}
_DECLARATIONS = [
    *(f"declare double @{name}(double) nobuiltin" for name in FROM_C),
    *(f"declare double @{name}(double, double) nobuiltin" for name in FROM_C_OF_TWO),
    *(f"declare double @llvm.{name}.f64(double)" for name in _BUILT_IN),
    "declare double @llvm.copysign.f64(double, double)",
]

# Calls a function of two vectors for each row of a table, feeding its result back as the first.
# The job has the function, the count, two strides in bytes, the result's place, and the table.
_RECURRENCE = """
define void @run(ptr %job) {
begin:
%entry = load ptr, ptr %job
%count_at = getelementptr i64, ptr %job, i64 1
%width_at = getelementptr i64, ptr %job, i64 2
%stride_at = getelementptr i64, ptr %job, i64 3
%table = getelementptr i64, ptr %job, i64 5
%now_at = getelementptr i64, ptr %table, i64 1
%row_at = getelementptr i64, ptr %table, i64 2
%place_at = getelementptr i64, ptr %job, i64 4
%place = load i64, ptr %place_at
%next_at = getelementptr i64, ptr %table, i64 %place
%count = load i64, ptr %count_at
%width = load i64, ptr %width_at
%stride = load i64, ptr %stride_at
br label %test
test:
%done = phi i64 [0, %begin], [%more, %step]
%finished = icmp sge i64 %done, %count
br i1 %finished, label %end, label %step
step:
call void %entry(ptr %table)
%now = load ptr, ptr %next_at
store ptr %now, ptr %now_at
%next = getelementptr i8, ptr %now, i64 %width
store ptr %next, ptr %next_at
%row = load ptr, ptr %row_at
%following = getelementptr i8, ptr %row, i64 %stride
store ptr %following, ptr %row_at
%more = add i64 %done, 1
br label %test
end:
ret void
}
"""


class MachineCode(NamedTuple):
    """A compiled function, which any number of callers may bind to arrays of their own."""

    entry: Any  # takes a table of addresses: the constants', the inputs' and the outputs'
    constants: Array

    def bound(self, arrays: Sequence[Array]) -> Callable[[], None]:
        """A call that reads the inputs from the first `arrays`, and writes to the rest."""
        addresses = [array.ctypes.data for array in (self.constants, *arrays)]
        run: Any = partial(self.entry, struct.pack(f"{len(addresses)}P", *addresses))
        run.kept_alive = self.constants, arrays
        return run  # type: ignore[no-any-return]

    def recur(self, path: Array, rows: Array, others: Sequence[Array]) -> None:
        """Fill `path[i + 1]` from `path[i]`, `rows[i]` and `others`. All are contiguous."""
        now, (width, stride) = path.ctypes.data, (8 * a.shape[1] for a in (path, rows))
        entry = ctypes.c_void_p.from_buffer(self.entry).value or 0
        table = [self.constants.ctypes.data, now, rows.ctypes.data]
        table += [array.ctypes.data for array in others]
        job: list[Any] = [entry, len(rows), width, stride, len(table), *table, now + width]
        _recurrence()((ctypes.c_uint64 * len(job))(*job))


def compiled(function: Any) -> MachineCode | None:
    """None if the function calls Python, or if this machine has no LLVM or forbids new code."""
    if working_llvm() is None:
        return None
    source = _Source()
    try:
        text = source.program(function)
    except _Uncompilable:
        return None
    return MachineCode(_assembled(text), np.array(source.constants))


def restored(code: bytes, constants: Array) -> MachineCode:
    """From the `object_code` of an entry that another process compiled."""
    return MachineCode(_entry(code), constants)


@lru_cache(_KEPT)
def _assembled(text: str) -> Any:
    return _entry(object_code(working_llvm(), text))


@lru_cache(_KEPT)
def _entry(code: bytes) -> Any:
    return loaded(working_llvm(), code)


@cache
def _recurrence() -> Any:
    return _assembled(_RECURRENCE)


class _Uncompilable(Exception):
    pass


class _Source:
    """LLVM's text for a function and for those that it calls. Each takes a pointer per vector."""

    def __init__(self) -> None:
        self.lines = list(_DECLARATIONS)
        self.constants: list[float] = []
        self._names: dict[int, str] = {}

    def program(self, function: Any) -> str:
        name, vectors = self.add(function), range(1 + function.n_in() + function.n_out())
        self.lines.append("define void @run(ptr %table) {")
        for i in vectors:
            self.lines.append(f"%at{i} = getelementptr ptr, ptr %table, i64 {i}")
            self.lines.append(f"%vector{i} = load ptr, ptr %at{i}")
        arguments = ", ".join(f"ptr %vector{i}" for i in vectors)
        return "\n".join([*self.lines, f"call void {name}({arguments})", "ret void", "}"])

    def add(self, function: Any) -> str:
        if (key := hash(function)) not in self._names:
            if not function.is_a("SXFunction") or function.n_instructions() > _LARGEST:
                raise _Uncompilable
            name = self._names[key] = f"@f{len(self._names)}"
            vectors = ["ptr noalias %constants"]
            vectors += [f"ptr noalias %in{i}" for i in range(function.n_in())]
            vectors += [f"ptr noalias %out{i}" for i in range(function.n_out())]
            body = list(self._body(function))
            self.lines += [f"define internal void {name}({', '.join(vectors)}) {{", *body]
            self.lines += ["ret void", "}"]
        return self._names[key]

    def _body(self, function: Any) -> Iterator[str]:
        held: dict[int, _Value] = {}
        nodes = None
        for k in range(function.n_instructions()):
            code, result = function.instruction_id(k), f"%v{k}_"
            targets = function.instruction_output(k)
            if code == ca.OP_CONST:
                held[targets[0]] = "%constants", len(self.constants)
                self.constants.append(function.instruction_constant(k))
                continue
            sources = function.instruction_input(k)
            if code == ca.OP_INPUT:
                held[targets[0]] = f"%in{sources[0]}", sources[1]
                continue
            operands = [held[source] for source in sources]
            if code == ca.OP_CALL:
                nodes = function.instructions_sx() if nodes is None else nodes
                yield from self._call(nodes[k].which_function(), operands, result)
                for index, target in enumerate(targets):
                    held[target] = f"{result}all", len(sources) + index
                continue
            names = yield from _loaded(operands, result)
            if template := _OPERATIONS.get(code):
                yield template.format(*names, r=result)
                held[targets[0]] = result
            elif code == ca.OP_OUTPUT:
                yield _store(result, names[0], f"%out{targets[0]}", targets[1])
            else:
                raise _Uncompilable

    def _call(self, called: Any, arguments: Sequence[_Value], name: str) -> Iterator[str]:
        sizes = [called.nnz_in(i) for i in range(called.n_in())]
        sizes += [called.nnz_out(i) for i in range(called.n_out())]
        yield f"{name}all = alloca [{sum(sizes)} x double]"
        for index, size in enumerate(sizes):
            vector, start = f"{name}all", sum(sizes[:index])
            given = arguments[start : start + size]
            if place := _adjacent(given):
                vector, start = place
            else:
                names = yield from _loaded(given, f"{name}v{index}")
                for offset, argument in enumerate(names, start):
                    yield _store(f"{name}a{offset}", argument, vector, offset)
            yield f"{name}s{index} = getelementptr double, ptr {vector}, i64 {start}"
        vectors = ", ".join(f"ptr {name}s{index}" for index in range(len(sizes)))
        yield f"call void {self.add(called)}(ptr %constants, {vectors})"


def _adjacent(values: Sequence[_Value]) -> tuple[str, int] | None:
    """Where the values begin, if they lie in order in memory and so need no copying."""
    if not values or isinstance(first := values[0], str):
        return None
    return first if all(v == (first[0], i) for i, v in enumerate(values, first[1])) else None


def _loaded(values: Sequence[_Value], prefix: str) -> Generator[str, None, list[str]]:
    """Yields the instructions that load those in memory, and returns every value's name."""
    names = []
    for index, value in enumerate(values):
        names.append(value if isinstance(value, str) else f"{prefix}o{index}")
        if not isinstance(value, str):
            yield _load(names[-1], *value)
    return names


def _load(name: str, vector: str, index: int) -> str:
    return (
        f"{name}p = getelementptr double, ptr {vector}, i64 {index}\n"
        f"{name} = load double, ptr {name}p"
    )


def _store(name: str, value: str, vector: str, index: int) -> str:
    return (
        f"{name}p = getelementptr double, ptr {vector}, i64 {index}\n"
        f"store double {value}, ptr {name}p"
    )
