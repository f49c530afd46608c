"""`render`: a result as a video, a picture or a figure."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from numbers import Integral, Real
from pathlib import Path

import numpy as np
from PIL import Image

from cosim.base.errors import InputError
from cosim.base.files import replacing_file
from cosim.base.processes import cores
from cosim.display.report.print_figures import save_figure
from cosim.display.video import encoders
from cosim.display.video.filming import clip_times, duration_of, film_of
from cosim.display.video.painter import Film
from cosim.display.video.workers import painted
from cosim.results.loading import load
from cosim.results.result import Result

_SCENE = ("size", "zoom", "plots", "follow", "forces")
_FIGURE = ("figure", "columns")
_CLIP = (*_SCENE, "fps", "speed", "start", "end")
_OPTIONS = {
    ".mp4": _CLIP,
    ".gif": _CLIP,
    ".png": (*_SCENE, "time", *_FIGURE),
    ".pdf": _FIGURE,
    ".svg": _FIGURE,
}
_SIZES = {".mp4": (1280, 720), ".gif": (640, 360), ".png": (1920, 1080)}
_PALETTE_SAMPLES = 5


def render(
    result: Result | str | Path,
    out: str | Path,
    *,
    size: tuple[int, int] | None = None,
    fps: float | None = None,
    speed: float | None = None,
    start: float | None = None,
    end: float | None = None,
    time: float | None = None,
    zoom: float | None = None,
    plots: bool = False,
    signals: Sequence[str] | None = None,
    figure: str | None = None,
    columns: int | None = None,
    jobs: int | None = None,
    progress: Callable[[str, float], None] | None = None,
    follow: str | None = None,
    forces: bool | Sequence[str] = False,
) -> Path:
    """Write a result, or the folder that holds one, in the format that `out` ends in.

    MP4 and GIF show the run from `start` to `end` [s], at `speed` times real time. PNG shows the
    moment `time`, by default halfway. `plots` adds a strip of `signals`. PDF and SVG are a
    `figure` for a paper, 1 or 2 `columns` wide. So is a PNG, given either of those.
    `follow` puts the camera on one robot of a team. `forces` draws all that the result holds, or
    some of "contact", "thrust", "loads" and "clearance".
    """
    path = Path(out)
    kind = path.suffix.lower()
    given = {"size": size, "fps": fps, "speed": speed, "start": start, "end": end, "time": time}
    view = {"zoom": zoom, "plots": plots or None, "follow": follow, "forces": forces or None}
    _check_options(path, {**given, **view, "figure": figure, "columns": columns})
    is_figure = kind not in _SIZES or figure is not None or columns is not None
    for name, value in (given | view).items():
        if is_figure and value is not None:
            raise InputError(f"{path}: the option {name!r} is not for a figure. Leave it out.")
    if kind == ".mp4":
        encoders.find_ffmpeg()
    result = result if isinstance(result, Result) else load(result)
    signals = [signals] if isinstance(signals, str) else signals
    if is_figure:
        return save_figure(
            result, path, figure or "signals", signals, 1 if columns is None else columns
        )

    size = _checked_size(_SIZES[kind] if size is None else size, even=kind == ".mp4")
    # A GIF's frame lasts whole hundredths of a second, and browsers slow any shorter than two.
    fps = _within("fps", fps, 1, *((50, 20) if kind == ".gif" else (120, 30)))
    speed = _within("speed", speed, 0.01, 1000, 1)
    zoom = _within("zoom", zoom, 0.02, 10, 1)
    count = int(_within("jobs", jobs, 1, 1024, cores()))
    last = duration_of(result)
    if kind == ".png":
        times = np.array([_within("time [s]", time, 0, last, last / 2)])
    else:
        start, end = _within("start [s]", start, 0, last, 0), _within("end [s]", end, 0, last, last)
        if end <= start:
            raise InputError(f"end ({end:g} s) must come after start ({start:g} s).")
        times = clip_times(start, end, fps, speed)
    kinds = () if isinstance(forces, bool) else [forces] if isinstance(forces, str) else forces
    film = film_of(
        result,
        times,
        size,
        speed=speed,
        zoom=zoom,
        plots=plots,
        signals=signals,
        follow=follow,
        forces=kinds if forces else None,
    )
    with replacing_file(path) as staged, closing(_frames(film, count, progress)) as frames:
        if kind == ".png":
            next(frames).save(staged, "PNG")
        elif kind == ".mp4":
            encoders.write_mp4(staged, frames, size, fps)
        else:
            spread = np.unique(np.linspace(0, len(times) - 1, _PALETTE_SAMPLES).astype(int))
            encoders.write_gif(staged, frames, list(painted(film, spread.tolist(), 1)), fps)
    return path


def _frames(
    film: Film, processes: int, progress: Callable[[str, float], None] | None
) -> Generator[Image.Image, None, None]:
    count = len(film.scene.times)
    with closing(painted(film, range(count), processes)) as frames:
        for done, frame in enumerate(frames, start=1):
            if progress and count > 1:
                progress(f"{count} frames", done / count)
            yield frame


def _check_options(path: Path, options: dict[str, object]) -> None:
    kind = path.suffix.lower()
    if kind not in _OPTIONS:
        raise InputError(f"{path}: end the name in one of {', '.join(_OPTIONS)}.")
    for name, value in options.items():
        if value is not None and name not in _OPTIONS[kind]:
            takers = ", ".join(other for other, known in _OPTIONS.items() if name in known)
            raise InputError(f"{path}: the option {name!r} is only for {takers}. Leave it out.")


def _within(name: str, value: float | None, low: float, high: float, default: float) -> float:
    if value is None:
        return default
    if not isinstance(value, Real) or not low <= value <= high + 1e-9:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def _checked_size(size: tuple[int, int], even: bool) -> tuple[int, int]:
    sides = list(size) if isinstance(size, Sequence) else []
    if len(sides) != 2 or not all(isinstance(n, Integral) and 64 <= n <= 4096 for n in sides):
        raise InputError(f"size is a width and a height, each 64 to 4096 pixels, not {size!r}.")
    width, height = map(int, sides)
    if even and (width % 2 or height % 2):
        raise InputError(f"MP4 needs even sides. Try {width + width % 2}x{height + height % 2}.")
    return width, height
