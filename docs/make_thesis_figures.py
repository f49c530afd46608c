"""Redraw the two pictures of docs/thesis.md: `python docs/make_thesis_figures.py`."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import cosim
from cosim.base.plotting.palette import pen
from cosim.base.plotting.style import MUTED, Sheet, house_style, stop_mark
from cosim.models.gyrobot.thesis import redraw

IMAGES = Path(__file__).parent / "images"


def creep(file: Path) -> None:
    plain = {"controller.use": "virtual-robot", "exact.contact": "ideal"}
    curves = {
        "exact, under recentring": ("exact", {}, pen("engine")),
        "exact, under virtual-robot": ("exact", plain, pen("exact")),
        "published, under virtual-robot": ("published", plain, pen("published")),
    }
    with house_style():
        sheet = Sheet(figsize=(8, 2.8), layout="constrained")
        axes = sheet.subplots()
        for label, (plant, changes, style) in curves.items():
            run = cosim.run("gyrobot/ten-laps", plant=plant, overrides=changes).runs[plant]
            laps, tilt = run["heading"] / (2 * np.pi), np.degrees(run["tilt"])
            axes.plot(laps, tilt, color=style.colour, label=label)
            if run.stop.reason != "finished":
                axes.plot(laps[-1], tilt[-1], **stop_mark(style.colour))
        axes.hlines([-27, 27], 0, 10, MUTED, "--", label="the stop", lw=0.8)
        axes.set(xlim=(0, 10), xlabel="laps", ylabel="tilt [°]")
        sheet.legend(loc="outside upper left", ncols=4)
        sheet.savefig(file, dpi=100)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "figures")
        redraw(folder, ["line"], {})
        creep(folder / "creep.png")
        for name in ("line", "creep"):
            picture = Image.open(folder / f"{name}.png").convert("RGB")
            picture.save(IMAGES / f"thesis-{name}.png", optimize=True)
