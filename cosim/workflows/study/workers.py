"""Worker processes. Each is a fresh Python, so a run that crashes takes nothing else with it."""

import os
import pickle
import queue
import subprocess
import sys
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

from cosim.workflows.study.trial import Finding, Trial, attempt

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# Replies get the real standard output before any import can print to it.
_START = (
    "import os, signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "replies = os.dup(1); os.dup2(2, 1); "
    "from cosim.workflows.study.workers import serve; serve(replies)"
)


class Workers:
    """Starts a process for each thread that calls `attempt` while the others are busy."""

    def __init__(self, slots: int, folder: Path | None = None) -> None:
        self.slots, self._folder = slots, folder
        self._idle: list[subprocess.Popen[bytes]] = []
        self._all: set[subprocess.Popen[bytes]] = set()
        self._lock, self._closed = threading.Lock(), False

    def attempt(self, trial: Trial) -> Finding:
        with self._lock:
            if self._closed:
                raise CancelledError
            process = self._idle.pop() if self._idle else self._start()
        assert process.stdin and process.stdout
        try:
            pickle.dump(trial, process.stdin)
            process.stdin.flush()
            finding: Finding = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            with self._lock:
                self._all.discard(process)
                status = _end(process)
            return Finding("error", f"the worker died with status {status}")
        self._idle.append(process)
        return finding

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._all:
                _end(process)

    def _start(self) -> "subprocess.Popen[bytes]":
        search = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._folder,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": search},
        )
        self._all.add(process)
        return process


def _end(process: "subprocess.Popen[bytes]") -> int:
    process.kill()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()
    return process.wait()


def serve(descriptor: int) -> None:
    """Answer trials from standard input. Its end, as when the study is killed, ends this too."""
    trials: queue.SimpleQueue[Trial] = queue.SimpleQueue()
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def listen() -> None:
        try:
            while True:
                trials.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    path = list(sys.path)
    with os.fdopen(descriptor, "wb") as replies:
        while True:
            pickle.dump(attempt(trials.get()), replies)
            sys.stdout.flush()
            replies.flush()
            sys.path[:] = path
