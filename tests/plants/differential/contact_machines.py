"""Small machines that slide, tip, hit a stop or stand on feet: a URDF and a scenario for each."""

import math
from typing import NamedTuple

from urdfs import ALONG_Y, collision, joint, link, pendulum, robot

FLOOR = 'world = "floor"\n'
LEGS = {
    f"{end}{side}": (x, y)
    for end, x in zip("fr", (0.15, -0.15), strict=True)
    for side, y in zip("lr", (0.1, -0.1), strict=True)
}
BEND = {"hip": 0.6, "knee": -1.2}


class Case(NamedTuple):
    urdf: str
    scenario: str
    duration: float
    law: object = None  # (t, y) → torques by joint

    def write(self, folder):
        (folder / "robot.urdf").write_text(self.urdf, encoding="utf-8")
        head = f'format = 1\nrobot = "robot.urdf"\nduration = {self.duration}\n'
        (folder / "scenario.toml").write_text(head + self.scenario, encoding="utf-8")
        return folder / "scenario.toml"

    def commands(self, t, y):
        return {f"{name}_torque": torque for name, torque in self.law(t, y).items()}


def stops(lower, upper):
    return f'<limit lower="{lower}" upper="{upper}" effort="10" velocity="50"/>'


def box(x, y, z):
    moments = [(a**2 + b**2) / 12 for a, b in ((y, z), (x, z), (x, y))]
    return robot(link("box", 1, moments, more=collision(f'box size="{x} {y} {z}"')))


def stool():
    """On three balls, so that statics alone says what each carries."""
    feet = (f'xyz="{at} -0.01"' for at in ("0.15 0", "-0.1 0.1", "-0.1 -0.12"))
    balls = "".join(collision('sphere radius="0.01"', at) for at in feet)
    return robot(link("box", 1, (0.004, 0.008, 0.011), more=balls))


def cart():
    """Two wheels, and a ball as a caster."""
    ball = collision('sphere radius="0.01"', 'xyz="0.2 0 -0.04"')
    parts = [link("body", 2, (0.01, 0.02, 0.02), "0.05 0 0", ball)]
    for side, y in (("left", 0.1), ("right", -0.1)):
        tyre = collision('cylinder radius="0.05" length="0.02"', ALONG_Y)
        parts.append(link(f"{side}_wheel", 0.8, (6e-4, 1e-3, 6e-4), more=tyre))
        parts.append(joint(side, "body", f"{side}_wheel", xyz=f"0 {y} 0"))
    return robot(*parts)


def quadruped():
    parts = [link("body", 3, (0.012, 0.03, 0.04), "0.02 0.01 0")]
    foot = collision('sphere radius="0.015"', 'xyz="0 0 -0.15"')
    for leg, (x, y) in LEGS.items():
        parts += [
            link(f"thigh_{leg}", 0.3, (7e-4, 7e-4, 5e-5), "0 0 -0.06"),
            link(f"shin_{leg}", 0.2, (6e-4, 6e-4, 5e-5), "0 0 -0.08", foot),
            joint(f"hip_{leg}", "body", f"thigh_{leg}", "revolute", f"{x} {y} 0", stops(-2, 2)),
            joint(
                f"knee_{leg}",
                f"thigh_{leg}",
                f"shin_{leg}",
                "revolute",
                "0 0 -0.15",
                stops(-2.5, 0),
            ),
        ]
    return robot(*parts)


def burst(t, y):
    """More torque than the tyres can pass on, then little."""
    return {"left": 0.5 if t < 0.0999 else 0.02, "right": 0.4 if t < 0.0999 else 0.02}


def lift(t, y):
    """Gravity throws the arm on to its stop, and the motor then takes it off."""
    return {"hinge": 4.0 * (t > 0.3999)}


def squat(t, y):
    depth = 1 + 0.25 * (1 - math.cos(math.tau * t / 0.6))
    return {
        (name := f"{kind}_{leg}"): 15 * (depth * bend - y[name]) - 0.1 * y[f"{name}_rate"]
        for kind, bend in BEND.items()
        for leg in LEGS
    }


def each_joint(line):
    return "".join(f"{k}_{leg} = {line(bend)}\n" for k, bend in BEND.items() for leg in LEGS)


SPUN = FLOOR + "[links.box]\nfriction = 0.4\n[initial]\nvx = 1\nvy = 0.4\nwz = 6"
CASES = {
    "spinning box": Case(box(0.3, 0.2, 0.04), SPUN, 0.4),
    "spinning stool": Case(stool(), SPUN, 0.4),
    "tipping box": Case(
        box(0.1, 0.2, 0.4), FLOOR + "[links.box]\nfriction = 0.3\n[initial]\npitch = 0.4", 0.6
    ),
    "wheelspin": Case(
        cart(),
        FLOOR + "[links]\nleft_wheel.friction = 0.3\nright_wheel.friction = 0.3\n"
        "[actuators]\nleft = {}\nright = {}",
        0.5,
        burst,
    ),
    "stop": Case(
        pendulum("revolute", stops(0.3, 2)), "[initial]\nhinge = 1.4\n[actuators.hinge]", 0.6, lift
    ),
    "squat": Case(
        quadruped(),
        f"{FLOOR}[controller]\nrate = 500\n[initial]\n{each_joint(str)}"
        f"[actuators]\n{each_joint(lambda _: '{}')}",
        0.6,
        squat,
    ),
}
