"""Logs of three machines, each with one effect that its scenario leaves out.

The equations are written by hand and integrated by SciPy, so they share nothing with cosim.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.integrate import odeint
from scipy.signal import lfilter

KINDS = ("dry friction", "drag", "armature", "backlash", "spring", "delay", "offset")
RATE, SECONDS, G = 100, 8, 9.81
_CREEP = 1e-4  # [rad/s] below which dry friction is not yet whole
_RINGING = 700.0  # [rad/s] of the rotor on the teeth: not what cosim assumes


@dataclass(frozen=True)
class Rod:
    """A link that hangs from the end of the one before."""

    joint: str
    mass: float
    length: float
    damping: float
    effort: float  # of its motor, typically [N m]

    @property
    def inertia(self) -> float:
        """About its joint."""
        return self.mass * self.length**2 / 3


@dataclass(frozen=True)
class Machine:
    rods: tuple[Rod, ...]
    fitted: tuple[str, ...]
    servo: tuple[float, float] | None = None  # kp and kd, if the input is a set-point


MACHINES = {
    "pendulum": Machine(
        (Rod("hinge", 0.4, 0.3, 0.01, 0.15),), ("hinge_link_mass", "hinge_damping")
    ),
    "servo": Machine((Rod("horn", 0.5, 0.2, 0.02, 0.3),), ("horn_damping",), (2.0, 0.05)),
    "arm": Machine(
        (Rod("shoulder", 1.0, 0.3, 0.06, 0.9), Rod("elbow", 0.5, 0.25, 0.015, 0.15)),
        ("elbow_link_mass", "shoulder_damping", "elbow_damping"),
    ),
}


@dataclass(frozen=True)
class Trial:
    scenario: Path
    log: Path
    fitted: tuple[str, ...]
    joint: str
    size: float  # of what was planted, in SI units


def plant(folder: Path, name: str, kinds: tuple[str, ...], seed: int) -> Trial:
    """Write a scenario, and a log of a machine that also has `kinds` at one of its joints.

    The noise is 0.5 to 2 mrad. With every second seed it is correlated 0.9 from row to row.
    """
    machine, random = MACHINES[name], np.random.default_rng(seed)
    count = len(machine.rods)
    place = int(random.integers(count))
    rod = machine.rods[place]
    usual = {
        "dry friction": 0.06 * rod.effort,
        "drag": 0.3 * rod.damping,
        "armature": 0.12 * rod.inertia,
        "backlash": math.radians(2),
        "spring": 0.15 * rod.effort,
        "delay": 0.012,
        "offset": math.radians(2) * random.choice([-1, 1]),
    }
    sizes = {kind: usual[kind] * 2 ** random.uniform(-1, 1) for kind in kinds}
    # Backlash needs a rotor. Half of the other machines have one too, which the scenario states.
    geared = "armature" not in kinds and ("backlash" in kinds or random.random() < 0.5)
    rotors = [0.3 * each.inertia * geared for each in machine.rods]
    t = np.arange(RATE * SECONDS + 1) / RATE
    inputs = np.column_stack(
        [(0.6 if machine.servo else each.effort) * _waves(t, random) for each in machine.rods]
    )
    angles = _motion(machine, rotors, place, sizes, inputs, random.uniform(-0.4, 0.4, count))
    angles[:, place] += sizes.get("offset", 0.0)
    memory, white = 0.9 * (seed % 2), random.normal(size=(len(t) + 50, count))
    noise = lfilter([math.sqrt(1 - memory**2)], [1, -memory], white, axis=0)[50:]
    angles += 1e-3 * 2 ** random.uniform(-1, 1) * noise

    joints = [each.joint for each in machine.rods]
    header = ["t", *joints, *(f"{j}_{'command' if machine.servo else 'torque'}" for j in joints)]
    rows = np.column_stack([t, angles, inputs])
    np.savetxt(folder / "log.csv", rows, "%.9g", ",", header=",".join(header), comments="")
    (folder / "robot.urdf").write_text(_urdf(machine))
    (folder / "s.toml").write_text(_scenario(machine, rotors))
    size = next(iter(sizes.values()), 0.0)
    return Trial(folder / "s.toml", folder / "log.csv", machine.fitted, rod.joint, size)


def _waves(t: np.ndarray, random: np.random.Generator) -> np.ndarray:
    hertz = np.array([0.3, 0.7, 1.5, 2.6]) * random.uniform(0.8, 1.25, 4)
    return np.asarray(np.sin(math.tau * (np.outer(t, hertz) + random.random(4))).sum(axis=1) / 2)


def _motion(
    machine: Machine,
    rotors: list[float],
    place: int,
    sizes: dict[str, float],
    inputs: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    """The angles at each row. An input holds until the next, and is zero before the first."""
    count, slope = len(start), _equations(machine, rotors, place, sizes)
    state = np.concatenate([start, np.zeros(count), [start[place], 0.0]])
    whole, part = divmod(sizes.get("delay", 0.0) * RATE, 1)
    late = np.concatenate([np.zeros(int(whole) + 1), inputs[:, place]])
    angles = [start]
    for row, now in enumerate(inputs[:-1]):
        for share, value in ((part, late[row]), (1 - part, late[row + 1])):
            if share:
                held = [value if index == place else u for index, u in enumerate(now.tolist())]
                span = [0, share / RATE]
                state = odeint(slope, state, span, (held,), rtol=1e-8, atol=1e-9, mxstep=9999)[1]
        angles.append(state[:count])
    return np.array(angles)


def _equations(
    machine: Machine, rotors: list[float], place: int, sizes: dict[str, float]
) -> Callable[..., list[float]]:
    """The state is the angles, their rates, and the angle and rate of a rotor behind a gap."""
    rods, count, gap = machine.rods, len(machine.rods), sizes.get("backlash", 0.0)
    dry, drag, spring = (sizes.get(kind, 0.0) for kind in ("dry friction", "drag", "spring"))
    added, rotor = list(rotors), rotors[place] + sizes.get("armature", 0.0)
    added[place] = 0.0 if gap else rotor

    def drive(command: float, angle: float, rate: float) -> float:
        if machine.servo is None:
            return command
        return machine.servo[0] * (command - angle) - machine.servo[1] * rate

    def slope(state: np.ndarray, _: float, held: list[float]) -> list[float]:
        *joints, shaft, spin = state.tolist()
        q, v = joints[:count], joints[count:]
        torques, spin_up = [drive(*each) for each in zip(held, q, v, strict=True)], 0.0
        if gap:
            side = math.copysign(1, shaft - q[place])
            depth = max(abs(shaft - q[place]) - gap / 2, 0)
            squeeze = depth + min(1.4 * side * (spin - v[place]) / _RINGING, 3 * depth)
            torques[place] = side * rotor * _RINGING**2 * max(squeeze, 0)
            spin_up = (drive(held[place], shaft, spin) - torques[place]) / rotor
        rate = v[place]
        torques[place] -= dry * math.tanh(rate / _CREEP) + drag * rate * abs(rate)
        torques[place] -= spring * q[place]
        torques = [u - rod.damping * w for u, rod, w in zip(torques, rods, v, strict=True)]
        return [*v, *_accelerations(rods, added, q, v, torques), spin, spin_up]

    return slope


def _accelerations(
    rods: tuple[Rod, ...], added: list[float], q: list[float], v: list[float], u: list[float]
) -> list[float]:
    upper = rods[0]
    first = u[0] - upper.mass * G * upper.length / 2 * math.sin(q[0])
    if len(rods) == 1:
        return [first / (upper.inertia + added[0])]
    lower = rods[1]
    coupling = lower.mass * upper.length * lower.length / 2
    c, s = coupling * math.cos(q[1]), coupling * math.sin(q[1])
    weight = lower.mass * G * lower.length / 2 * math.sin(q[0] + q[1])
    first += s * v[1] * (2 * v[0] + v[1]) - weight - lower.mass * G * upper.length * math.sin(q[0])
    second = u[1] - s * v[0] ** 2 - weight
    a = upper.inertia + lower.inertia + lower.mass * upper.length**2 + 2 * c + added[0]
    b, d = lower.inertia + c, lower.inertia + added[1]
    return [(d * first - b * second) / (a * d - b * b), (a * second - b * first) / (a * d - b * b)]


def _urdf(machine: Machine) -> str:
    """What is to be fitted starts wrong: a mass by 10 %, and a damping by 30 %."""
    parts, parent, drop = ['<link name="base"/>'], "base", 0.0
    for rod in machine.rods:
        link = f"{rod.joint}_link"
        mass = rod.mass * (0.9 if f"{link}_mass" in machine.fitted else 1)
        across = mass * rod.length**2 / 12
        parts.append(
            f'<link name="{link}"><inertial><origin xyz="0 0 {-rod.length / 2}"/>'
            f'<mass value="{mass}"/><inertia ixx="{across}" iyy="{across}" izz="{across / 100}" '
            'ixy="0" ixz="0" iyz="0"/></inertial></link>\n'
            f'<joint name="{rod.joint}" type="continuous"><parent link="{parent}"/>'
            f'<child link="{link}"/><origin xyz="0 0 {-drop}"/><axis xyz="0 1 0"/>'
            f'<dynamics damping="{0.7 * rod.damping}"/></joint>'
        )
        parent, drop = link, rod.length
    return "\n".join(['<robot name="rig">', *parts, "</robot>"])


def _scenario(machine: Machine, rotors: list[float]) -> str:
    lines = ["format = 1", 'robot = "robot.urdf"', f"duration = {SECONDS}"]
    for rod, rotor in zip(machine.rods, rotors, strict=True):
        lines.append(f"[actuators.{rod.joint}]")
        if machine.servo:
            lines += ['mode = "position"', f"kp = {machine.servo[0]}", f"kd = {machine.servo[1]}"]
        if rotor:
            lines += [f"[joints.{rod.joint}]", f"armature = {rotor}"]
    return "\n".join(lines) + "\n"
