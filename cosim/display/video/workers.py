"""Frames painted on all cores, and delivered in order.

A worker waits at its pipe until its frame is taken, so memory holds one frame a core however long
the film. Workers are fresh interpreters: a user's script needs no guard, and may have threads.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress

from PIL import Image

from cosim.display.video.painter import Film, Painter

_WORTH_A_PROCESS = 12  # frames
_START = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from cosim.display.video.workers import serve; serve()"
)


def painted(
    film: Film, frames: Sequence[int], processes: int
) -> Generator[Image.Image, None, None]:
    count = min(processes, len(frames) // _WORTH_A_PROCESS)
    with ExitStack() as cleanup:
        if count < 2:
            yield from map(Painter(film, cleanup).paint, frames)
            return
        workers = []
        for _ in range(count):
            worker = subprocess.Popen(
                [sys.executable, "-P", "-c", _START],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
            cleanup.enter_context(worker)
            cleanup.callback(worker.kill)
            workers.append(worker)
        for number, worker in enumerate(workers):
            assert worker.stdin
            with suppress(BrokenPipeError), worker.stdin:
                pickle.dump(sys.path, worker.stdin)
                pickle.dump((film, frames[number::count]), worker.stdin)
        length = 3 * film.size[0] * film.size[1]
        for number in range(len(frames)):
            pipe = workers[number % count].stdout
            assert pipe
            pixels = pipe.read(length)
            if len(pixels) < length:
                raise ChildProcessError("a process that draws frames ended early")
            yield Image.frombytes("RGB", film.size, pixels)


def serve() -> None:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the frames
    film, frames = pickle.load(sys.stdin.buffer)
    with suppress(BrokenPipeError), pipe, ExitStack() as cleanup:
        painter = Painter(film, cleanup)
        for frame in frames:
            pipe.write(painter.paint(frame).tobytes())
            pipe.flush()
