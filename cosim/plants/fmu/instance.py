"""One running copy of a co-simulation FMU, of FMI 2 or 3."""

import os
import shutil
import tempfile
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from ctypes import byref
from functools import cache
from pathlib import Path
from typing import Any

from cosim.base.errors import InputError
from cosim.base.extras import require
from cosim.plants.fmu.description import Fmu
from cosim.plants.fmu.variables import REALS, Port, Value, size_of, start_values

_WARNING, _FATAL = 1, 4
_NAME = "cosim"
_NUDGE = 1e-6  # of a step, which the standard does not allow to be zero
# FMPy formats FMI 2 messages through one callback for the whole process, so all share this.
_messages: deque[str] = deque(maxlen=3)


class FmuError(InputError):
    """What an FMU reported, in its own words where it gave any."""


class Instance:
    """Each has its own unpacked library, so that an FMU's global variables are not shared."""

    def __init__(self, fmu: Fmu, settings: Sequence[tuple[Port, Value]]) -> None:
        self._fmu, self._steps, self._into_step = fmu, 0, 0.0
        self._arrays: dict[int, list[Value]] = {}  # by reference: an array is only set whole
        self._held = _Held(tempfile.mkdtemp(prefix="cosim-fmu-"))
        self.close = weakref.finalize(self, self._held.release)
        _messages.clear()
        try:
            with _same_folder():
                self._slave = self._instantiated()
            self._set_each([s for s in settings if s[0].variable.causality != "input"])
            if fmu.version == 2:
                self._slave.setupExperiment(startTime=0.0)
            self._slave.enterInitializationMode()
            self._set_each([s for s in settings if _is_set_in_initialisation(s[0].variable)])
        except Exception as error:
            failure = self._failure(error, "could not start")
            self.close()
            raise failure from None

    def begin(self) -> None:
        """End the initialisation, once the first inputs are written."""
        try:
            self._slave.exitInitializationMode()
        except Exception as error:
            raise self._failure(error, "could not start") from None
        self._held.is_running = True

    def write(self, ports: Sequence[Port], values: Sequence[float]) -> None:
        try:
            if ports:
                self._set(ports, values)
        except Exception as error:
            raise self._failure(error, "refused its inputs") from None

    def read(self, ports: Sequence[Port]) -> list[float]:
        """Once the FMU has begun, the standard forbids this after `write` until it has stepped."""
        variables = {port.reference: port.variable for port in ports}
        firsts, count = {}, 0
        for reference, variable in variables.items():
            firsts[reference] = count
            count += size_of(variable)
        try:
            if not ports:
                own = []
            elif self._fmu.version == 2:
                own = self._slave.getReal(list(variables))
            else:
                own = self._slave.getFloat64(list(variables), count)
        except Exception as error:
            raise self._failure(error, "gave no outputs") from None
        return [own[firsts[p.reference] + p.index] * p.factor + p.offset for p in ports]

    def nudge(self) -> None:
        """Begin a period with a step so short that only what the inputs feed directly changes."""
        self._step(_NUDGE * self._fmu.step)
        self._into_step = _NUDGE * self._fmu.step

    def advance(self) -> None:
        """Move on to the end of the control period."""
        for _ in range(self._fmu.steps_per_period):
            self._step(self._fmu.step - self._into_step)
            self._steps, self._into_step = self._steps + 1, 0.0

    def _step(self, length: float) -> None:
        _messages.clear()
        try:
            flags = self._slave.doStep(self._steps * self._fmu.step + self._into_step, length)
            if self._fmu.version == 3 and flags[1]:
                raise FmuError("it asked to end the simulation")
        except Exception as error:
            raise self._failure(error, "stopped") from None

    def _instantiated(self) -> Any:
        fmu, held = self._fmu, self._held
        require("fmpy", "fmi").extract(str(fmu.path), held.folder)
        api = require(f"fmpy.fmi{fmu.version}", "fmi")
        held.slave = slave = getattr(api, f"FMU{fmu.version}Slave")(
            guid=fmu.description.guid,
            modelIdentifier=fmu.description.coSimulation.modelIdentifier,
            unzipDirectory=held.folder,
            instanceName=_NAME,
        )
        if fmu.version == 2:
            slave.instantiate(callbacks=_callbacks(api))
        else:
            slave.instantiate(logMessage=_log)
        return slave

    def _set_each(self, settings: Sequence[tuple[Port, Value]]) -> None:
        """One call for each variable, so that no array is seen half set."""
        by_variable: dict[str, list[tuple[Port, Value]]] = {}
        for setting in settings:
            by_variable.setdefault(setting[0].variable.name, []).append(setting)
        for group in by_variable.values():
            self._set([port for port, _ in group], [value for _, value in group])

    def _set(self, ports: Sequence[Port], values: Sequence[Value]) -> None:
        """All the ports are of one type."""
        kind, own = ports[0].variable.type, dict[int, list[Value]]()
        for port, value in zip(ports, values, strict=True):
            reference = port.reference
            if not isinstance(value, str):
                value = (value - port.offset) / port.factor if kind in REALS else int(value)
            if port.variable.shape:
                if reference not in self._arrays:
                    self._arrays[reference] = start_values(port.variable)
                own[reference] = self._arrays[reference]
                own[reference][port.index] = value
            else:
                own[reference] = [value]
        if kind == "Enumeration":
            kind = "Integer" if self._fmu.version == 2 else "Int64"
        getattr(self._slave, f"set{kind}")(list(own), [v for row in own.values() for v in row])

    def _failure(self, error: Exception, what: str) -> FmuError:
        self._held.is_running = False
        self._held.is_corrupt |= getattr(error, "status", None) == _FATAL
        said = " ".join(" ".join(_messages).split()) or str(error)
        _messages.clear()
        return FmuError(f"{self._fmu.path.name} {what}: {said.rstrip('.')}.")


class _Held:
    """What must be given back, even by an instance that nobody closes."""

    def __init__(self, folder: str) -> None:
        self.folder, self._process = folder, os.getpid()
        self.slave: Any = None
        self.is_running = self.is_corrupt = False

    def release(self) -> None:
        if os.getpid() != self._process:
            return
        # After a fatal status, the standard allows no further call.
        if self.slave is not None and not self.is_corrupt:
            with suppress(Exception):
                if self.is_running:
                    self.slave.terminate()
            with suppress(Exception):
                (self.slave.freeInstance if self.slave.component else self.slave.freeLibrary)()
        shutil.rmtree(self.folder, ignore_errors=True)


def _is_set_in_initialisation(variable: Any) -> bool:
    """FMI 2 allows no input to be set sooner, and generated code clears inputs and states there."""
    is_state = variable.causality != "parameter" and variable.initial == "exact"
    return bool(variable.causality == "input" or is_state)


@contextmanager
def _same_folder() -> Iterator[None]:
    """FMPy stays in the library's folder if that fails to load."""
    folder = Path.cwd()
    try:
        yield
    finally:
        os.chdir(folder)


def _log(*arguments: Any) -> None:
    *_, status, _, message = arguments
    if status >= _WARNING and message:
        _messages.append(message.decode(errors="replace"))


@cache
def _logger(api: Any) -> Any:
    def route(component: Any, name: bytes, *rest: Any) -> None:
        # The user's own FMUs come through here too, and keep FMPy's way of printing.
        _log(component, name, *rest)
        if name != _NAME.encode():
            api.printLogMessage(component, name, *rest)

    return api.fmi2CallbackLoggerTYPE(route)


def _callbacks(api: Any) -> Any:
    fmpy, callbacks = require("fmpy", "fmi"), api.fmi2CallbackFunctions()
    callbacks.logger = _logger(api)
    callbacks.allocateMemory = api.fmi2CallbackAllocateMemoryTYPE(fmpy.calloc)
    callbacks.freeMemory = api.fmi2CallbackFreeMemoryTYPE(fmpy.free)
    # Where FMPy has no proxy for this platform, messages keep their % placeholders.
    with suppress(OSError):
        require("fmpy.logging", "fmi").addLoggerProxy(byref(callbacks))
    return callbacks
