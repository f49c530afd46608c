"""`[ink]` and `[field]`: what the robots sweep, together if there are several."""

from dataclasses import replace

import numpy as np

from cosim.analysis.sweeping import share_signals, sweep_units
from cosim.base.bitmap import Bitmap, read_dark_pixels, reduced
from cosim.base.section import Section
from cosim.control.camera import Camera, CameraSettings
from cosim.mechanism.decor import Ink
from cosim.mechanism.world import World
from cosim.robot.interface import Robot

SWEEP_METRICS = ("erased_final", "erased_time_99", "covered_final", "covered_time_99")
_ANY_HEIGHT = 1e6  # [m] a robot covers the field from however far above it
_GRASS = (0.55, 0.74, 0.42, 1.0)
_MOST_CAMERA_PIXELS = 4_000_000


def with_sweeps(top: Section, robot: Robot, world: World) -> Robot:
    """A robot without an eraser leaves the ink alone."""
    sweeps = []
    if "ink" in top and (erasers := robot.inks()):
        sweeps += _inks(top.table("ink"), erasers, world)
    if "field" in top:
        sweeps.append(_field(top.table("field"), robot))
    if not sweeps:
        return robot
    signals = dict.fromkeys((*robot.derived_signals, *share_signals(sweeps)))
    for signal in robot.measurements:
        if signal.name in (ink.signal for ink in sweeps):
            raise top.error(None, f"two signals would be named {signal.name!r}. Rename the joint.")
    return robot.replaced(sweeps=tuple(sweeps), derived_signals=tuple(signals))


def team_sweep_units(top: Section, robots: list[Robot]) -> dict[str, str]:
    """Those of `SWEEP_METRICS` that this team has. Bounds on the others are refused."""
    units = sweep_units(ink for robot in robots for ink in robot.inks())
    for plant in top.table("expect"):
        for name in (table := top.table("expect").table(plant)):
            if name in SWEEP_METRICS and name not in units:
                needed = "[ink]" if name.startswith("erased") else "[field]"
                raise table.error(name, f"the team has no such metric. Add {needed}.")
    return units


def offered_camera(top: Section, robots: list[Robot]) -> dict[str, object]:
    """With `[ink]`, a camera that sees the whole board or, on an endless surface, the picture."""
    if "ink" not in top:
        return {}
    ink = next((ink for robot in robots for ink in robot.sweeps if ink.signal == "erased"), None)
    if ink is None:
        raise top.error(
            "ink", "no robot here has an eraser. Give one an Ink as decor, or use [field]."
        )
    table = top.table("ink").table("camera")
    table.only(["resolution", "rate"])
    board = robots[0].mechanism.world.board
    centre, size = ((0.0, 0.0), board) if board else (ink.centre, ink.size)
    pixel = table.number("resolution", "m", max(0.01, max(size) / 1000), "positive")
    if size[0] * size[1] > _MOST_CAMERA_PIXELS * pixel**2 or pixel > min(size):
        raise table.error(
            "resolution",
            f"pixels of {pixel:g} m do not suit a view of {size[0]:g} m by {size[1]:g} m. Give a "
            f'size such as "10 mm", which makes at most {_MOST_CAMERA_PIXELS // 10**6} megapixels.',
        )
    rate = table.number("rate", "Hz", 5.0, "positive")
    return {"camera": Camera(CameraSettings(centre, size, pixel, rate))}


def _inks(table: Section, erasers: tuple[Ink, ...], world: World) -> list[Ink]:
    table.only(["picture", "width", "centre", "camera"])
    width = table.number("width", "m", sign="positive")
    x, y = table.numbers("centre", "m", 2, (0.0, 0.0))
    path = table.file("picture")
    with table.at("picture"):
        dark = read_dark_pixels(path)
    if not dark.any():
        raise table.error(
            "picture", f"{path} has no pixel darker than mid-grey. Draw the ink dark on light."
        )
    if dark.mean() > 0.5 and not dark.all():
        table.warn("picture", f"{dark.mean():.0%} of {path.name} is dark, and all that is ink.")
    pixel = width / dark.shape[1]
    height = pixel * dark.shape[0]
    across = x - width / 2 + pixel * (np.flatnonzero(dark.any(axis=0))[[0, -1]] + [0, 1])
    up = y + height / 2 - pixel * (np.flatnonzero(dark.any(axis=1))[[0, -1]] + [0, 1])
    if world.board and (np.abs([across, up]).max(axis=1) > np.divide(world.board, 2) + 1e-9).any():
        raise table.error(
            "width",
            f"the picture is {width:g} m by {height:.4g} m, and its ink reaches off the board of "
            f"{world.board[0]:g} m by {world.board[1]:g} m. Shrink or move it.",
        )
    picture = Bitmap.of(reduced(dark))
    return [replace(ink, centre=(x, y), size=(width, height), picture=picture) for ink in erasers]


def _field(table: Section, robot: Robot) -> Ink:
    table.only(["size", "centre", "swath"])
    width, height = table.numbers("size", "m", 2)
    if min(width, height) <= 0:
        raise table.error("size", "both the width and the height must be more than zero.")
    x, y = table.numbers("centre", "m", 2, (0.0, 0.0))
    swath = table.number("swath", "m", sign="positive")
    whole = Bitmap.of(np.ones((1, 1), dtype=bool))
    root = robot.mechanism.root
    return Ink(
        (x, y),
        (width, height),
        root,
        swath,
        _ANY_HEIGHT,
        colour=_GRASS,
        picture=whole,
        signal="covered",
    )
