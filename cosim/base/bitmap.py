"""A picture in black and white, and how a user's image file becomes one."""

import base64
import io
import math
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cosim.base.errors import InputError
from cosim.base.text import read_bytes

Mask: TypeAlias = NDArray[np.bool_]

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
_MOST_BYTES = 100_000_000
_MOST_PIXELS = 64_000_000
_LONGEST = 1024  # pixels that are kept along a side


@dataclass(frozen=True)
class Bitmap:
    """Packed as text, so that it compares, hashes and is stored like any other value."""

    columns: int
    rows: int
    packed: str

    @classmethod
    def of(cls, dark: Mask) -> Self:
        """`dark` is indexed by row from the top, and then by column."""
        packed = base64.b64encode(zlib.compress(np.packbits(dark).tobytes())).decode()
        return cls(dark.shape[1], dark.shape[0], packed)

    @property
    def dark(self) -> Mask:
        """Indexed by row from the top, and then by column."""
        octets = np.frombuffer(zlib.decompress(base64.b64decode(self.packed)), np.uint8)
        return np.unpackbits(octets, count=self.rows * self.columns).reshape(self.rows, -1) > 0


def read_dark_pixels(path: Path) -> Mask:
    """Those darker than mid-grey, with the picture upright and laid on white."""
    # Imported late: few scenarios have a picture.
    from PIL import Image, ImageOps

    raw = read_bytes(path, _MOST_BYTES)
    too_large = InputError(f"{path} has over {_MOST_PIXELS // 10**6} megapixels. Scale it down.")
    try:
        with warnings.catch_warnings(action="ignore"):
            image: Image.Image = Image.open(io.BytesIO(raw), formats=_FORMATS)
            if image.width * image.height > _MOST_PIXELS:
                raise too_large
            image = ImageOps.exif_transpose(image) or image
            if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip and not scale
                grey = np.asarray(image)
                return np.asarray((grey < 2**15) & (grey != image.info.get("transparency", -1)))
            paper = Image.new("RGBA", image.size, "white")
            paper.alpha_composite(image.convert("RGBA"))
            return np.asarray(paper.convert("L")) < 128
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise InputError(
            f"{path} is damaged, or is not a picture. Save it as PNG or JPEG."
        ) from None


def reduced(dark: Mask, longest: int = _LONGEST) -> Mask:
    """With at most `longest` pixels along a side. One is dark if any that it stands for is."""
    factor = math.ceil(max(dark.shape) / longest)
    for axis, count in enumerate(dark.shape):
        edges = np.linspace(0, count, math.ceil(count / factor), endpoint=False).astype(int)
        dark = np.logical_or.reduceat(dark, edges, axis)
    return dark
