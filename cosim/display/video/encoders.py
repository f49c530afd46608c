"""MP4 and GIF, written a frame at a time."""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from cosim.base.errors import InputError

_UNCHANGED = 255  # the GIF's transparent colour, through which the last frame shows


def find_ffmpeg() -> str:
    try:
        from imageio_ffmpeg import get_ffmpeg_exe

        return str(get_ffmpeg_exe())
    except (ImportError, RuntimeError):
        raise InputError(
            'MP4 needs an encoder: pip install "pybullet-cosim[video]". GIF and PNG need none.'
        ) from None


def write_mp4(path: Path, frames: Iterable[Image.Image], size: tuple[int, int], fps: float) -> None:
    """H.264 in the form that browsers and slide programs play."""
    options = (
        f"-v error -f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -r {fps} -i - "
        "-vf scale=out_color_matrix=bt709 -colorspace bt709 -color_primaries bt709 "
        "-color_trc bt709 -c:v libx264 -preset veryfast -crf 18 -pix_fmt yuv420p "
        "-movflags +faststart -f mp4"
    )
    command = [find_ffmpeg(), *options.split(), f"file:{path}"]
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log) as encoder:
            assert encoder.stdin
            with suppress(BrokenPipeError), encoder.stdin:
                for frame in frames:
                    encoder.stdin.write(frame.tobytes())
        log.seek(0)
        # Some versions report a full disk and still exit with 0.
        if (complaint := log.read().decode(errors="replace").strip()) or encoder.returncode:
            raise OSError(f"ffmpeg failed: {complaint.splitlines()[:1] or encoder.returncode}")


def write_gif(
    path: Path, frames: Iterable[Image.Image], samples: Sequence[Image.Image], fps: float
) -> None:
    """A looping GIF. One palette, chosen from `samples`, serves all frames, so none flickers.

    Pillow's own `save_all` would hold every frame in memory.
    """
    pixels = Image.fromarray(np.vstack([np.asarray(sample)[::2, ::2] for sample in samples]))
    palette = pixels.quantize(_UNCHANGED, Image.Quantize.MAXCOVERAGE, kmeans=1)
    before = None
    with path.open("wb") as file:
        for number, frame in enumerate(frames):
            indexed = frame.quantize(palette=palette, dither=Image.Dither.NONE)
            now = np.asarray(indexed)
            if before is None:
                indexed.putpalette(bytes(palette.getpalette() or ()).ljust(768, b"\0"))
                file.writelines(GifImagePlugin.getheader(indexed, info={"loop": 0})[0])
            # A GIF counts in hundredths of a second. Rounding must not add up.
            delay = 10 * (round(100 * (number + 1) / fps) - round(100 * number / fps))
            forms = [now] if before is None else [now, np.where(now == before, _UNCHANGED, now)]
            encoded = (
                GifImagePlugin.getdata(
                    Image.fromarray(form), duration=delay, transparency=_UNCHANGED, disposal=1
                )
                for form in forms
            )
            file.write(min(map(b"".join, encoded), key=len))
            before = now
        file.write(b";")
