"""Reads a made-up log as the signals of a one-joint rig, without building a robot."""

import tomllib
from pathlib import Path

import numpy as np

from cosim.base.document import Document
from cosim.base.section import Section
from cosim.logs.layout import read_layout
from cosim.logs.reading import Wanted, read_file

RIG = Wanted(
    {"torque": "N m"},
    {"knee": "rad", "knee_rate": "rad/s", "leg_imu_az": "m/s^2"},
    usual=["knee", "knee_rate"],
    smooth={"knee": 0.005, "knee_rate": 0.005},
)
T = np.arange(100) / 100
KNEE, TORQUE = np.round(np.sin(3 * T), 6), np.round(np.cos(5 * T), 6)


def read(path, toml="", test=False):
    top = Section(Document("s.toml", tomllib.loads(toml), Path(), toml))
    return read_file(path, RIG, read_layout(top, path, test))


def csv_text(header="t,knee,torque", t=T, knee=KNEE, between=","):
    rows = (f"{s}{between}{a:.6f}{between}{u:.6f}" for s, a, u in zip(t, knee, TORQUE, strict=True))
    return "\n".join([header, *rows]) + "\n"


def read_text(folder, text, toml="", name="log.csv"):
    (folder / name).write_text(text)
    (log,) = read(folder / name, toml)
    return log


def assert_whole(log, rows=slice(None)):
    for channel, values in ((log.measured["knee"], KNEE), (log.inputs["torque"], TORQUE)):
        np.testing.assert_allclose(channel.t, T[rows] - T[rows][0], rtol=0, atol=1e-12)
        np.testing.assert_allclose(channel.values, values[rows], rtol=0, atol=1e-12)
