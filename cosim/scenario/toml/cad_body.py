"""A scenario's `cad`: a robot whose body is the user's export."""

import math
from collections.abc import Mapping
from dataclasses import field, fields, make_dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from cosim.base.errors import InputError
from cosim.base.section import Section
from cosim.cad.matching import CadBody, Export, OrientationError, TakesCad
from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Shape
from cosim.robot.interface import Robot
from cosim.scenario.toml.robot_file import read_robot_file

_DIRECTIONS = {
    f"{mark}{name}": sign * axis
    for name, axis in zip("xyz", np.eye(3), strict=True)
    for mark, sign in (("", 1), ("-", -1))
}


def with_cad(top: Section, kind: type[Robot]) -> type[Robot]:
    """Return the class of this robot with the export's body."""
    if not isinstance(top.raw("cad"), dict):
        table, path = Section(top.document, ("cad",), {}), top.file("cad")
    else:
        table = top.table("cad")
        table.only(["file", "joints", "links", "forward", "up"])
        path = table.file("file")
    joints, links = ({n: t.text(n) for n in t} for t in map(table.table, ("joints", "links")))
    stated = "forward" in table or "up" in table
    forward, up = table.choice("forward", _DIRECTIONS, "x"), table.choice("up", _DIRECTIONS, "z")
    if forward[-1] == up[-1]:
        raise table.error(None, "forward and up are along one axis. Give both, at right angles.")
    imported = read_robot_file(top, "cad", path, free_base=True)
    with top.at("cad"):
        export = Export(imported.mechanism, _axes(forward, up), stated, joints, links)
        try:
            if not isinstance(kind, TakesCad):
                raise InputError("this robot cannot take its body from an export. Remove cad.")
            body = _oriented(kind, export)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None
    for warning in imported.warnings:
        top.warn("cad", warning)
    label = f"{path.parent.name}/{path.name}"
    for remark in body.remarks:
        top.warn("cad", f"in {label}, {remark}.")
    for omission in body.omissions:
        top.warn("cad", f"in {label} but not in the published model: {omission}.")
    rebodied = _robot_class(kind, body, path.name, bool(imported.assumed_masses))
    for changes in (top.table("parameters"), top.table("engine").table("parameters")):
        _check_changes(changes, rebodied, body, path.name)
    return rebodied


def _axes(forward: str, up: str) -> Pose:
    x, z = _DIRECTIONS[forward], _DIRECTIONS[up]
    return Pose(rotation=np.array([x, np.cross(z, x), z]))


def _oriented(kind: TakesCad, export: Export) -> CadBody:
    """The body in the given axes or, if none were stated, in the only ones that fit."""
    try:
        return kind.measure_cad(export)
    except OrientationError as error:
        misfit = str(error)
    fitting = {}
    for forward, up in permutations(_DIRECTIONS, 2):
        if forward[-1] != up[-1]:
            try:
                body = kind.measure_cad(replace(export, axes=_axes(forward, up)))
            except InputError:
                continue
            fitting[f'forward = "{forward}", up = "{up}"'] = body
    if len(fitting) == 1 and not export.axes_stated:
        ((axes, body),) = fitting.items()
        return replace(body, remarks=(f"the export was turned, as by {axes}", *body.remarks))
    remedy = "Correct the export, or give cad.forward and cad.up."
    if fitting:
        remedy = f"If it is only turned, say how in [cad]: {'; or '.join(fitting)}."
    expected = "the stated axes" if export.axes_stated else "x forward and z up"
    raise InputError(
        f"with {expected} in its root link {export.mechanism.root!r}, {misfit}. {remedy}"
    )


def _robot_class(kind: type[Robot], body: CadBody, source: str, guessed: bool) -> type[Robot]:
    """If any mass is `guessed`, no mass or inertia counts as measured."""
    declared: list[Any] = []
    for own in fields(kind.Parameters):
        if own.name in body.measured:
            value, how = body.measured[own.name]
            origin = "assumed" if guessed and "kg" in own.metadata["unit"] else "measured"
            about = {**own.metadata, "provenance": origin, "meaning": f"{how}, in {source}"}
            declared.append((own.name, float, field(default=_rounded(value), metadata=about)))
    parameters = make_dataclass(
        kind.Parameters.__name__, declared, bases=(kind.Parameters,), frozen=True, kw_only=True
    )

    def build(self: Robot) -> Mechanism:
        return body.graft(kind.build(self), self.parameters)

    def visuals(self: Robot) -> Mapping[str, tuple[Shape, ...]]:
        return {}

    members = {"Parameters": parameters, "from_cad": True, "build": build, "visuals": visuals}
    return type(kind.__name__, (kind,), members)


def _rounded(value: float) -> float:
    return round(float(f"{value:.12g}"), 15) + 0.0


def _check_changes(changes: Section, kind: type[Robot], body: CadBody, source: str) -> None:
    """A repeat of the export's own value passes, so that a saved scenario reads again."""
    for own in fields(kind.Parameters):
        if own.name not in changes or own.name not in (*body.measured, *body.unused):
            continue
        unit, value = own.metadata["unit"], getattr(kind.Parameters, own.name)
        if math.isclose(changes.number(own.name, unit), value, rel_tol=1e-11, abs_tol=1e-14):
            continue
        why = f"is measured from {source} as {value:.6g} {unit}"
        if own.name in body.unused:
            why = f"has no effect, since the shapes come from {source}"
        raise changes.error(
            own.name, f"this {why}, so it cannot be set or fitted. Remove it, or change the export."
        )
