"""A double pendulum's logs, and the fit of them that one would write by hand with SciPy."""

import lzma
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from cosim.base.signals import Array

ROWS, UPPER_ARM, GRAVITY = 1000, 0.2, 9.81  # of a window; [m]; [m/s²]
COLUMNS = ("time", "pos_meas1", "pos_meas2", "vel_meas1", "vel_meas2", "tau_meas1", "tau_meas2")
FITTED = (
    *("link1_ixx", "link1_com_z", "link2_mass", "link2_com_z", "elbow_armature"),
    *("shoulder_damping", "elbow_damping", "shoulder_dry_friction", "elbow_dry_friction"),
)
KNOWN = ("link1_mass", "link2_ixx", "link2_mass")  # the second scales with the third
_LEAST = (0, -np.inf, 0, -np.inf, 0, 0, 0, 0, 0)
_SIZES = (0.01, 0.1, 0.5, 0.1, 0.01, 0.01, 0.01, 0.1, 0.1)
_CREEP = 0.02  # [rad/s] over which dry friction is smoothed

_LINK = """<link name="{}"><inertial><origin xyz="0 0 {}"/><mass value="{}"/>
<inertia ixx="{i}" iyy="{i}" izz="{i}" ixy="0" ixz="0" iyz="0"/></inertial></link>"""
_JOINT = """<joint name="{}" type="continuous"><parent link="{}"/><child link="{}"/>
<origin xyz="0 0 {}"/><axis xyz="1 0 0"/><dynamics damping="0.001" friction="0.05"/></joint>"""
_URDF = f"""<robot name="double"><link name="base"/>
{_LINK.format("link1", -0.18, 0.6, i=0.002)}{_LINK.format("link2", -0.28, 0.5, i=0.004)}
{_JOINT.format("shoulder", "base", "link1", 0)}
{_JOINT.format("elbow", "link1", "link2", -UPPER_ARM)}</robot>"""
_TRUE, _TRUE_KNOWN = (0.005, -0.16, 0.58, -0.27, 0.003, 0.004, 0.003, 0.1, 0.07), (0.6, 0.004, 0.5)


def predict(values: Sequence[float], known: Sequence[float], windows: Array) -> Array:
    """The states, by row and window, from each window's first. `windows` is row, column, window."""
    own, z1, m2, z2, rotor, b1, b2, c1, c2 = values
    lower = known[1] * m2 / known[2] + m2 * z2**2
    upper, coupling = own + known[0] * z1**2 + m2 * UPPER_ARM**2, -m2 * z2 * UPPER_ARM
    weight1, weight2 = GRAVITY * (m2 * UPPER_ARM - known[0] * z1), -GRAVITY * m2 * z2

    def slope(x: Array, torques: Array) -> Array:
        q1, q2, v1, v2 = x
        cos, sin, hang = coupling * np.cos(q2), coupling * np.sin(q2), weight2 * np.sin(q1 + q2)
        f1 = torques[0] - b1 * v1 - c1 * np.tanh(v1 / _CREEP) - weight1 * np.sin(q1) - hang
        f1 += sin * v2 * (2 * v1 + v2)
        f2 = torques[1] - b2 * v2 - c2 * np.tanh(v2 / _CREEP) - hang - sin * v1**2
        m11, m12, m22 = upper + lower + 2 * cos, lower + cos, lower + rotor
        det = m11 * m22 - m12**2
        return np.array([v1, v2, (m22 * f1 - m12 * f2) / det, (m11 * f2 - m12 * f1) / det])

    states = [windows[0, 1:5]]
    for h, torques in zip(np.diff(windows[:, 0], axis=0), windows[:, 5:], strict=False):
        k1 = slope(x := states[-1], torques)
        k2 = slope(x + h / 2 * k1, torques)
        k3 = slope(x + h / 2 * k2, torques)
        states.append(x + h / 6 * (k1 + 2 * (k2 + k3) + slope(x + h * k3, torques)))
    return np.array(states)


def fit(
    training: Sequence[Path],
    tests: Sequence[Path],
    start: Sequence[float],
    known: Sequence[float],
    ftol: float,
) -> Array:
    """Each angle's RMS error on the tests, after a fit from the logged starts."""

    def errors(values: Sequence[float], windows: Array) -> Array:
        return predict(values, known, windows)[:, :2] - windows[:, 1:3]

    windows = _windows(training)
    found = least_squares(
        lambda values: errors(values, windows).ravel(),
        np.maximum(start, np.add(_LEAST, 1e-4)),
        bounds=(_LEAST, np.inf),
        x_scale=_SIZES,
        ftol=ftol,
    )
    return np.asarray(np.sqrt(np.mean(errors(found.x, _windows(tests)) ** 2, axis=(0, 2))))


def generate(folder: Path) -> None:
    """A URDF, and six logs of 10 s at 500 Hz of a machine that differs from it."""
    (folder / "robot.urdf").write_text(_URDF)
    random, t = np.random.default_rng(0), np.arange(5 * ROWS) / 500
    logs = np.zeros((len(t), len(COLUMNS), 6))
    logs[:, 0] = t[:, None]
    for hertz in (0.2, 0.45, 1.3, 2.9):
        phases = random.uniform(0, 2 * np.pi, (2, 6))
        logs[:, 5:] += np.sin(2 * np.pi * hertz * t[:, None, None] + phases) * [[0.4], [0.15]]
    logs[:, 1:5] = predict(_TRUE, _TRUE_KNOWN, logs)
    logs[:, 1:] += random.normal(size=logs[:, 1:].shape) * np.repeat([4e-4, 0.03, 0.02], 2)[:, None]
    for index, log in enumerate(logs.transpose(2, 0, 1)):
        with lzma.open(folder / f"trajectory_{index:02}.csv.xz", "wt", preset=0) as file:
            np.savetxt(file, log, "%.6f", ",", header=",".join(COLUMNS), comments="")


def _windows(paths: Sequence[Path]) -> Array:
    windows = []
    for path in paths:
        with lzma.open(path, "rt") as file:
            header = file.readline().strip().split(",")
            rows = np.loadtxt(file, delimiter=",", usecols=[header.index(c) for c in COLUMNS])
        windows += [rows[first : first + ROWS] for first in range(0, len(rows) - ROWS + 1, ROWS)]
    return np.stack(windows, axis=-1)
