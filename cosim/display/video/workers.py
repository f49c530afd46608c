"""Frames painted on all cores, and delivered in order."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack

from PIL import Image

from cosim.base.processes import Pool
from cosim.display.video.painter import Film, Painter

_WORTH_A_PROCESS = 12  # frames


def painted(
    film: Film, frames: Sequence[int], processes: int
) -> Generator[Image.Image, None, None]:
    count = min(processes, len(frames) // _WORTH_A_PROCESS)
    if count < 2:
        with ExitStack() as cleanup:
            yield from map(Painter(film, cleanup).paint, frames)
        return
    with Pool(_WorkerPainter(film)) as pool:
        for pixels in pool.map(frames, count):
            yield Image.frombytes("RGB", film.size, pixels)


class _WorkerPainter:
    """Builds its painter at the first frame, in the worker: a renderer cannot be pickled."""

    def __init__(self, film: Film) -> None:
        self._film, self._cleanup = film, ExitStack()
        self._painter: Painter | None = None

    def __call__(self, frame: int) -> bytes:
        self._painter = self._painter or Painter(self._film, self._cleanup)
        return self._painter.paint(frame).tobytes()
