"""An offline page on which to find a mechanism's joints, move them, and see its findings.

The replay's painter and camera draw it. inspection.js poses the links, and callouts.js places
the labels.
"""

import math
import re
from collections.abc import Sequence
from importlib.resources import files
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from cosim.base.clearance import Clearance
from cosim.base.markup import Html, note, section, tag
from cosim.base.signals import Array
from cosim.base.units import display_unit
from cosim.cad.findings import Finding
from cosim.display.replay.arrays import Arrays
from cosim.display.report.document import document, resource
from cosim.display.scene.camera import FIELD_OF_VIEW
from cosim.display.scene.meshes import Part, link_parts, triangulate
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint
from cosim.mechanism.pose import Pose

_PLAIN, _WARNED = (0.76, 0.78, 0.82, 1.0), (0.98, 0.74, 0.22, 1.0)
_LAYERS = {
    "labels": "joint names",
    "axes": "joint axes",
    "visuals": "visual shapes",
    "collisions": "collision shapes",
    "inertias": "inertia boxes",
    "frames": "link frames (x red, y green, z blue)",
}
_HELP = "Drag to orbit, with Shift to pan. Click, then scroll to zoom."
_LOOPS = (
    "The sliders move the tree of joints, and do not keep a loop closed. A red line joins the two "
    "points of a loop that is open, and gives their distance."
)


def inspection_html(
    mechanism: Mechanism, findings: Sequence[Finding], clearance: Clearance | None = None
) -> str:
    findings = sorted(findings, key=lambda finding: finding.severity == "note")
    marked = [links_of(finding, mechanism) for finding in findings]
    shared = files("cosim.display.replay")
    scripts = [(shared / f"{n}.js").read_text("utf-8") for n in ("tracks", "camera", "painter")]
    scripts += [resource("callouts.js"), resource("inspection.js")]
    switches = (
        tag("label", Html(f'<input type="checkbox" value="{key}" checked>'), text, class_=key)
        for key, text in _LAYERS.items()
    )
    view = tag(
        "div",
        tag(
            "div",
            tag("canvas"),
            tag("canvas", tabindex="0", role="img", aria_label="The robot in 3D"),
            tag("div", class_="callouts"),
            tag("p", class_="remark"),
            class_="scene",
        ),
        tag("div", tag("button", "Show all", name_="fit"), *switches, class_="switches"),
        note(_HELP),
        class_="view",
    )
    side = tag(
        "div",
        _joints(mechanism),
        section("Findings", _findings(findings, marked) or note("There are none.")),
        class_="side",
    )
    closest = Html()
    if clearance:
        # Imported late: its figure needs matplotlib, which is slow to load.
        from cosim.display.report.clearance import clearance_section

        closest = clearance_section(mechanism, {"the joints' ranges": clearance})
    return document(
        mechanism.name,
        tag("style", resource("inspection.css")),
        tag("h1", mechanism.name),
        tag(
            "div",
            view,
            side,
            tag("script", _packed(mechanism, findings, marked), type="application/json"),
            tag("script", Html("(() => {\n" + "\n".join(scripts) + "})();")),
            id="inspection",
        ),
        closest,
    )


def inertia_box(inertia: Inertia) -> Array:
    """The corners of the uniform box that has this mass, centre and inertia."""
    moments, axes = np.linalg.eigh(inertia.central)
    sides = np.sqrt(np.maximum(6 * (moments.sum() - 2 * moments) / inertia.mass, 0))
    corners: Array = np.array(list(product((-0.5, 0.5), repeat=3))) * sides @ axes.T + inertia.com
    return corners


def links_of(finding: Finding, mechanism: Mechanism) -> list[str]:
    """Those in whose part of the file it lies, or else those that it names."""
    known = {joint.name: joint.child for joint in mechanism.joints}
    known |= {link.name: link.name for link in mechanism.links}
    names = finding.links or re.findall(r"(?<!\w)'([^']+)'", finding.message)
    return list(dict.fromkeys(known[name] for name in names if name in known))


def _joints(mechanism: Mechanism) -> Html:
    if not mechanism.movable_joints:
        return section("Joints", note("None can move."))
    return section(
        "Joints",
        tag("div", class_="joints"),
        tag("button", "Reset joints", name_="reset"),
        note("Each starts at zero, or at its limit nearest to zero."),
        note(_LOOPS) if mechanism.loops else "",
    )


def _findings(findings: Sequence[Finding], marked: Sequence[list[str]]) -> Html:
    def entry(finding: Finding, links: list[str]) -> Html:
        place = finding.file.name + (f", line {finding.line}" if finding.line else "")
        return tag(
            "li",
            tag("b", f"{finding.severity.capitalize()}: "),
            f"{finding.message}. {finding.remedy} ",
            tag("small", place),
            *(tag("button", link, value=link) for link in links),
            class_=f"is-{finding.severity}",
        )

    return tag("ol", *map(entry, findings, marked)) if findings else Html()


def _packed(mechanism: Mechanism, findings: Sequence[Finding], marked: Sequence[list[str]]) -> Html:
    arrays = Arrays()
    meshes: list[dict[str, object]] = []

    def mesh(part: Part, colour: Sequence[float]) -> int:
        box = np.array([part.vertices.min(axis=0), part.vertices.max(axis=0)])
        shape = {"vertices": arrays.add(part.vertices), "faces": arrays.add(part.faces, "uint32")}
        place = {"middle": box.mean(axis=0).tolist(), "box": box.tolist()}
        meshes.append({**shape, **place, "colour": colour})
        return len(meshes) - 1

    visuals = link_parts(mechanism)
    solids = iter(triangulate(shape for link in mechanism.links for shape in link.collisions))
    collisions = {link.name: [next(solids) for _ in link.collisions] for link in mechanism.links}
    joints = {joint.child: joint for joint in mechanism.descent}
    order = {name: number for number, name in enumerate([mechanism.root, *joints])}
    links = []
    for name in order:
        body = mechanism.link(name).inertia
        own = [number for number, names in enumerate(marked) if name in names]
        warned = any(findings[number].severity != "note" for number in own)
        colour = _WARNED if warned else _PLAIN
        links.append(
            {
                "name": name,
                "visuals": [mesh(part, colour) for part in visuals[name] if len(part.faces)],
                "collisions": [mesh(part, _PLAIN) for part in collisions[name] if len(part.faces)],
                "inertia": inertia_box(body).tolist() if body.mass else [],
                "findings": own,
                "warned": warned,
                "joint": _joint(joints[name], order, mechanism) if name in joints else None,
            }
        )
    loops = [[order[k.link], k.point, order[k.other], k.other_point] for k in mechanism.loops]
    content = {"links": links, "meshes": meshes, "loops": loops, "fieldOfView": FIELD_OF_VIEW}
    return arrays.with_content(content)


def _joint(joint: Joint, order: dict[str, int], mechanism: Mechanism) -> dict[str, object]:
    """A limit is None where there is none, or where exporters write a huge number for none."""
    limits = [end if abs(end) < 1e3 else None for end in joint.limits or (math.inf, math.inf)]
    longest = max((abs(end) for end in limits if end), default=0.0)
    return {
        "name": joint.name,
        "kind": joint.kind,
        "listed": mechanism.joints.index(joint),
        "parent": order[joint.parent],
        "place": joint.origin.position,
        "turn": _quaternion(joint.origin),
        "axis": joint.axis,
        "limits": limits,
        "unit": display_unit(joint.unit, max(longest, 1e-3)),
        "mimic": joint.mimic and vars(joint.mimic),
    }


def _quaternion(pose: Pose) -> list[float]:
    x, y, z, w = map(float, Rotation.from_matrix(pose.rotation.copy()).as_quat())
    return [w, x, y, z]
