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
from cosim.plants.fmu.description import Fmu, Port

_WARNING, _FATAL = 1, 4
_NAME = "cosim"
# FMPy formats FMI 2 messages through one callback for the whole process, so all share this.
_messages: deque[str] = deque(maxlen=3)


class FmuError(InputError):
    """What an FMU reported, in its own words where it gave any."""


class Instance:
    """Each has its own unpacked library, so that an FMU's global variables are not shared."""

    def __init__(self, fmu: Fmu, settings: Sequence[tuple[Port, float]]) -> None:
        self._fmu, self._steps = fmu, 0
        self._held = _Held(tempfile.mkdtemp(prefix="cosim-fmu-"))
        self.close = weakref.finalize(self, self._held.release)
        _messages.clear()
        try:
            with _same_folder():
                self._slave = self._instantiated()
            for port, value in settings:
                self._set(port, value)
            if fmu.version == 2:
                self._slave.setupExperiment(startTime=0.0)
            self._slave.enterInitializationMode()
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
        if not ports:
            return
        own = [(value - p.offset) / p.factor for p, value in zip(ports, values, strict=True)]
        put = self._slave.setReal if self._fmu.version == 2 else self._slave.setFloat64
        try:
            put([port.reference for port in ports], own)
        except Exception as error:
            raise self._failure(error, "refused its inputs") from None

    def read(self, ports: Sequence[Port]) -> list[float]:
        get = self._slave.getReal if self._fmu.version == 2 else self._slave.getFloat64
        try:
            own = get([port.reference for port in ports]) if ports else []
        except Exception as error:
            raise self._failure(error, "gave no outputs") from None
        return [value * p.factor + p.offset for p, value in zip(ports, own, strict=True)]

    def advance(self) -> None:
        """Move on one control period."""
        step = self._fmu.step
        for _ in range(self._fmu.steps_per_period):
            _messages.clear()
            try:
                flags = self._slave.doStep(self._steps * step, step)
                if self._fmu.version == 3 and flags[1]:
                    raise FmuError("it asked to end the simulation")
            except Exception as error:
                raise self._failure(error, "stopped") from None
            self._steps += 1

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

    def _set(self, port: Port, value: float) -> None:
        is_real = port.type in ("Real", "Float32", "Float64")
        own = (value - port.offset) / port.factor if is_real else int(value)
        whole = "Integer" if self._fmu.version == 2 else "Int64"
        kind = whole if port.type == "Enumeration" else port.type
        getattr(self._slave, f"set{kind}")([port.reference], [own])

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
