"""Spherical, planar and floating joints, as chains of slides and hinges with massless links."""

from dataclasses import replace

import numpy as np

from cosim.cad.urdf.xml import Element
from cosim.mechanism.parts import Joint
from cosim.mechanism.pose import Pose, Vector, vector

_AXES = {name: vector(axis) for name, axis in zip("xyz", np.eye(3), strict=True)}


def chain(joint: Joint, element: Element, com: Vector) -> list[Joint]:
    """The simple joints that replace a compound one. `com` is the child's centre of mass.

    Each link between them is named like the joint that carries it.
    """
    kind = element.text("type")
    if kind == "planar":
        axes = _in_plane(joint.axis)
    else:
        hinge = joint.axis if element.optional("axis") else _AXES["y"]
        axes = (_AXES if kind == "floating" else {}) | _gimbal(hinge, com)
    names = [f"{joint.name}_{suffix}" for suffix in axes]
    links = [joint.parent, *(f"{name}_frame" for name in names[:-1]), joint.child]
    return [
        replace(
            joint,
            name=names[n],
            kind="revolute" if suffix.startswith("r") else "prismatic",
            parent=links[n],
            child=links[n + 1],
            origin=Pose() if n else joint.origin,
            axis=axis,
        )
        for n, (suffix, axis) in enumerate(axes.items())
    ]


def _gimbal(hinge: Vector, com: Vector) -> dict[str, Vector]:
    """Three hinges lock when the middle one is at 90°, so it gets the least likely motion.

    The last is along the limb, which may spin, and the first nearest to `hinge`.
    """
    last = max("zyx", key=lambda name: abs(np.dot(_AXES[name], com)))
    across = [name for name in "yzx" if name != last]
    first, middle = sorted(across, key=lambda name: -abs(np.dot(_AXES[name], hinge)))
    return {f"r{name}": _AXES[name] for name in (first, middle, last)}


def _in_plane(normal: Vector) -> dict[str, Vector]:
    """The axes of two slides and a hinge, each named for the joint frame's nearest axis."""
    square = max("xyz", key=lambda name: abs(np.dot(_AXES[name], normal)))
    one, other = (name for name in "xyz" if name != square)
    first = _AXES[one] - np.dot(_AXES[one], normal) * np.array(normal)
    first /= np.linalg.norm(first)
    second = np.cross(normal, first)
    second *= np.sign(np.dot(second, _AXES[other]))
    return {one: vector(first), other: vector(second + 0.0), f"r{square}": normal}
