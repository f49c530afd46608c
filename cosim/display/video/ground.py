"""The ground and its grid, computed per pixel so that it is endless and does not shimmer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cosim.base.signals import Array
from cosim.display.scene.layout import Ground
from cosim.display.video.lens import Lens

SKY = (247, 249, 252)
_FLOOR = (222, 228, 236)
_BOARD = (255, 255, 255)
_WALL = (206, 212, 221)
_LINES = (128, 139, 156)


def ground_picture(ground: Ground, lens: Lens, line: float) -> tuple[Image.Image, Image.Image]:
    """Return the picture, and a mask of where the ground is. `line` is a width in pixels."""
    picture = Image.new("RGB", lens.size, _WALL if ground.bounded else SKY)
    to_ground = np.linalg.pinv(lens.plane(ground.centre[2]))
    to_ground[:2] -= np.outer(ground.centre[:2], to_ground[2])
    rows = to_ground.astype(np.float32)
    u, v = (np.arange(count, dtype=np.float32) + 0.5 for count in lens.size)
    *scaled, nearness = (a * u + (b * v + c)[:, None] for a, b, c in rows)
    depth = 1 / np.maximum(nearness, 1e-4 / lens.distance)
    cover = np.clip(1.25 - depth / (16 * lens.distance), 0, 1)
    lines = np.zeros_like(cover)
    for (a, b, _), values, extent in zip(rows[:2], scaled, ground.size, strict=True):
        place = values * depth
        across, down = a - place * rows[2, 0], b - place * rows[2, 1]
        pixel = depth * np.sqrt(across * across + down * down) + 1e-12  # its width on the ground
        off = np.abs(place - ground.cell * np.rint(place / ground.cell)) / pixel
        # Lines fade before they crowd into a moiré.
        spacious = np.clip(ground.cell / (14 * line) / pixel - 0.2, 0, 1)
        lines = np.maximum(lines, np.clip(0.5 + line / 2 - off, 0, 1) * spacious)
        if ground.bounded:
            cover *= np.clip(0.5 + (extent / 2 - np.abs(place)) / pixel, 0, 1)
    where = mask(cover)
    if ground.solid:
        picture.paste(_BOARD if ground.bounded else _FLOOR, mask=where)
    picture.paste(_LINES, mask=mask((0.2 if ground.bounded else 0.45) * lines * cover))
    return picture, where


def mask(shares: NDArray[np.floating[Any]]) -> Image.Image:
    return Image.fromarray((255 * shares + 0.5).astype(np.uint8))


def laid(picture: Image.Image, from_ground: Array, lens: Lens, height: float) -> Image.Image:
    """Return a picture that lies on the ground, as the lens sees it.

    `from_ground` takes (x, y, 1) to the picture's pixels.
    """
    warp = from_ground @ np.linalg.pinv(lens.plane(height))
    terms = (warp / (warp[2, 2] or 1e-12)).ravel()[:8].tolist()
    return picture.transform(
        lens.size, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BILINEAR
    )
