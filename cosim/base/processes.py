"""Worker processes, for parallel runs, studies, video and PyBullet's window.

A worker ignores Ctrl-C, which is its owner's to handle, and ends when its owner does, even if that
is killed. Messages go through cloudpickle, so they may hold lambdas and a notebook's classes.
"""

import multiprocessing
import os
import queue
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import cycle
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import IO, Any, Generic, Self, TypeVar

import cloudpickle

from cosim.base.errors import InputError

_In = TypeVar("_In")
_Out = TypeVar("_Out")

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# The standard streams become private pipes before any import can print to them or read them.
_BOOTSTRAP = (
    "import os, signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "pipes = open(os.dup(0), 'rb'), open(os.dup(1), 'wb'); "
    "os.dup2(os.open(os.devnull, os.O_RDONLY), 0); os.dup2(2, 1); "
    f"from {__name__} import _serve; _serve(*pipes)"
)
_HEADER_BYTES = 8


class WorkerError(ChildProcessError):
    """A worker died, or its function raised an exception."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def can_fork() -> bool:
    """Forking is safe only on Linux, in a process with one thread."""
    is_safe = sys.platform == "linux" and threading.active_count() == 1
    return is_safe and not multiprocessing.current_process().daemon


class Worker(Generic[_In, _Out]):
    """A process that applies `function` to each argument that it is sent, and replies in order.

    By default it is a fresh interpreter working in `folder`, so a user's script may have threads
    and needs no `__main__` guard. With `fork` (see `can_fork`) it starts at once and inherits
    `function`, which then need not be picklable.
    """

    def __init__(
        self, function: Callable[[_In], _Out], *, fork: bool = False, folder: Path | None = None
    ) -> None:
        # Sent with the first argument, so that several interpreters can start at the same time.
        self._unsent = [] if fork else [_pickled(function)]
        self._process: subprocess.Popen[bytes] | BaseProcess
        self._process, self._requests, self._replies = _fork(function) if fork else _spawn(folder)
        self._closing = threading.Lock()

    def send(self, argument: _In) -> None:
        """Queue a call without waiting for it. If the worker has died, `receive` says so."""
        messages, self._unsent = [*self._unsent, _pickled(argument)], []
        with suppress(OSError, ValueError):
            for message in messages:
                _write(self._requests, message)

    def receive(self) -> _Out:
        """Wait for the value of the oldest call that is outstanding."""
        try:
            reply = _read(self._replies)
        except (EOFError, OSError, ValueError):
            raise WorkerError(f"the worker died with status {self.close()}") from None
        value: _Out
        value, error = cloudpickle.loads(reply)
        if error:
            raise WorkerError(f"the worker raised {error}")
        return value

    def has_replied(self, timeout: float) -> bool:
        """Wait up to `timeout` [s] for a reply or a death. For a fork with one call outstanding."""
        return bool(wait([self._replies.fileno()], timeout))

    def close(self) -> int | None:
        """Kill the process, from any thread, and return its exit status."""
        with self._closing:
            self._process.kill()
            for pipe in (self._requests, self._replies):
                with suppress(OSError):
                    pipe.close()
            if isinstance(self._process, subprocess.Popen):
                return self._process.wait()
            self._process.join()
            return self._process.exitcode

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Pool(Generic[_In, _Out]):
    """Fresh interpreters that apply one function. A crash costs only the call that caused it."""

    def __init__(self, function: Callable[[_In], _Out], folder: Path | None = None) -> None:
        self._function, self._folder = function, folder
        self._idle: list[Worker[_In, _Out]] = []
        self._started: list[Worker[_In, _Out]] = []
        self._lock, self._is_closed = threading.Lock(), False

    def call(self, argument: _In) -> _Out:
        """Make one call and wait for it. Threads that call at the same time get a worker each."""
        worker = self._acquire()
        try:
            worker.send(argument)
            value = worker.receive()
        except BaseException:
            worker.close()
            raise
        self._idle.append(worker)
        return value

    def map(self, arguments: Iterable[_In], processes: int) -> Iterator[_Out]:
        """Yield the values in order. Workers stay at most two calls ahead, which bounds memory."""
        workers = [self._acquire() for _ in range(processes)]
        outstanding: deque[Worker[_In, _Out]] = deque()
        for worker, argument in zip(cycle(workers), arguments):
            worker.send(argument)
            outstanding.append(worker)
            if len(outstanding) == 2 * processes:
                yield outstanding.popleft().receive()
        while outstanding:
            yield outstanding.popleft().receive()
        self._idle.extend(workers)

    def close(self) -> None:
        """Kill the workers. Calls in progress raise `WorkerError`, later ones `CancelledError`."""
        with self._lock:
            self._is_closed = True
            for worker in self._started:
                worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _acquire(self) -> Worker[_In, _Out]:
        with self._lock:
            if self._is_closed:
                raise CancelledError
            if self._idle:
                return self._idle.pop()
            self._started.append(Worker(self._function, folder=self._folder))
            return self._started[-1]


def _spawn(folder: Path | None) -> tuple["subprocess.Popen[bytes]", IO[bytes], IO[bytes]]:
    search_path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _BOOTSTRAP],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=folder,
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": search_path},
    )
    assert process.stdin and process.stdout
    return process, process.stdin, process.stdout


def _fork(function: Callable[[Any], Any]) -> tuple[BaseProcess, IO[bytes], IO[bytes]]:
    (incoming, requests), (replies, outgoing) = _pipe(), _pipe()

    def serve() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        requests.close()
        replies.close()
        _serve(incoming, outgoing, function)

    process = multiprocessing.get_context("fork").Process(target=serve)
    with incoming, outgoing:
        process.start()
    return process, requests, replies


def _serve(
    requests: IO[bytes], replies: IO[bytes], function: Callable[[Any], Any] | None = None
) -> None:
    """The worker's side. Unless it inherited a function, the first message is that function."""
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        # In a thread, so that the owner's death, which closes the pipe, interrupts a long call.
        try:
            while True:
                inbox.put(_read(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    pickled_function = b"" if function else inbox.get()
    while True:
        request = inbox.get()
        try:
            function = function or cloudpickle.loads(pickled_function)
            reply = cloudpickle.dumps((function(cloudpickle.loads(request)), ""))
        except BaseException as error:
            reply = cloudpickle.dumps((None, f"{type(error).__name__}: {error}"))
        try:
            sys.stdout.flush()
            _write(replies, reply)
        except OSError:
            os._exit(1)


def _pickled(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise InputError(
            f"an object cannot be sent to a worker process: {error}. Give its class in place of "
            "an instance, or open files, locks and connections when they are first used."
        ) from None


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reader, writer = os.pipe()
    return os.fdopen(reader, "rb"), os.fdopen(writer, "wb")


def _write(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_HEADER_BYTES))
    pipe.write(message)
    pipe.flush()


def _read(pipe: IO[bytes]) -> bytes:
    header = pipe.read(_HEADER_BYTES)
    message = pipe.read(length := int.from_bytes(header))
    if len(header) < _HEADER_BYTES or len(message) < length:
        raise EOFError
    return message
