"""An offline 3D page of a mechanism's frames, joint axes, collision shapes and inertia boxes."""

from collections.abc import Mapping
from dataclasses import replace
from html import escape
from itertools import combinations, product

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from cosim.base.clearance import Clearance
from cosim.base.signals import Array
from cosim.display.browser.server import local_server
from cosim.display.browser.stage import Rgb
from cosim.display.report.clearance import clearance_section
from cosim.display.scene.meshes import Part, triangulate
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.pose import Pose

_VISUAL, _COLLISION = (150, 156, 166), (0, 158, 180)
_INERTIA, _AXIS = (230, 130, 0), (190, 40, 170)
_KEY = {
    "visual shape": _VISUAL,
    "collision shape": _COLLISION,
    "inertia box and centre of mass": _INERTIA,
    "joint axis": _AXIS,
}
_STYLE = """body{margin:0;height:100vh;display:flex;flex-direction:column;font:15px sans-serif}
header{padding:10px 16px}h1{font-size:19px;margin:0 0 6px}span{margin-right:16px}
iframe{flex:1;border:0;min-height:70vh}section{padding:0 16px}svg{max-width:100%;height:auto}
td,th{padding:2px 16px 2px 0;text-align:left}"""


def inspection_html(
    mechanism: Mechanism, poses: Mapping[str, Pose], clearance: Clearance | None = None
) -> str:
    with local_server() as server:
        _draw(server, mechanism, poses)
        scene = server.get_scene_serializer().as_html()
    key = "".join(f'<span><b style="color:rgb{c}">■</b> {what}</span>' for what, c in _KEY.items())
    name = escape(mechanism.name)
    closest = clearance_section(mechanism, {"the joints' ranges": clearance})
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{name}</title>'
        f"<style>{_STYLE}</style><header><h1>{name}</h1>{key}"
        "<span>link frames: x red, y green, z blue</span></header>"
        f'<iframe title="3D view" srcdoc="{escape(scene)}"></iframe>{closest}</html>'
    )


def inertia_box(inertia: Inertia) -> Array:
    """The corners of the uniform box that has this mass, centre and inertia."""
    moments, axes = np.linalg.eigh(inertia.central)
    sides = np.sqrt(np.maximum(6 * (moments.sum() - 2 * moments) / inertia.mass, 0))
    corners: Array = np.array(list(product((-0.5, 0.5), repeat=3))) * sides @ axes.T + inertia.com
    return corners


def _draw(server: viser.ViserServer, mechanism: Mechanism, poses: Mapping[str, Pose]) -> None:
    """Nodes are numbered, not named: a slash in a link's name would nest them."""
    api = server.scene
    placed = [(link, poses[link.name]) for link in mechanism.links]
    visuals = triangulate(s.moved(pose) for link, pose in placed for s in link.visuals)
    collisions = triangulate(s.moved(pose) for link, pose in placed for s in link.collisions)
    bodies = [link.inertia.moved(pose) for link, pose in placed if link.inertia.mass]
    boxes = [inertia_box(body) for body in bodies]
    origins = np.array([pose.position for _, pose in placed])
    points = np.vstack([origins, *boxes, *(part.vertices for part in visuals + collisions)])
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    size = float(np.linalg.norm(np.ptp(points, axis=0))) or 1.0
    # The viewer's clipping and zoom suit a scene about a metre across.
    api.set_up_direction("+z")
    server.initial_camera.position = (0.65, -0.85, 0.55)
    server.initial_camera.look_at = (0.0, 0.0, 0.0)
    server.initial_camera.fov = 0.8

    def shown(points: Array) -> Array:
        fitted: Array = (points - middle) / size
        return fitted

    def lines(name: str, segments: Array, colour: Rgb, pixels: float) -> None:
        api.add_line_segments(
            name, shown(segments), colour, thickness=pixels, thickness_units="screen"
        )

    for kind, parts, colour in (
        ("visual", visuals, _VISUAL),
        ("collision", collisions, _COLLISION),
    ):
        for number, part in enumerate(parts):
            _add_part(
                api, f"/{kind}/{number}", replace(part, vertices=shown(part.vertices)), colour
            )
    edges = [pair for pair in combinations(range(8), 2) if (pair[0] ^ pair[1]).bit_count() == 1]
    for number, box in enumerate(boxes):
        lines(f"/inertia/{number}", box[edges], _INERTIA, 2.0)
        api.add_icosphere(f"/centre/{number}", 0.007, _INERTIA, position=shown(box.mean(axis=0)))
    for number, (_, pose) in enumerate(placed):
        api.add_frame(
            f"/frame/{number}",
            axes_length=0.07,
            axes_radius=0.002,
            origin_radius=0.003,
            position=shown(np.array(pose.position)),
            wxyz=np.roll(Rotation.from_matrix(pose.rotation.copy()).as_quat(), 1),
        )
    for number, joint in enumerate(mechanism.movable_joints):
        frame = poses[joint.child] @ Pose.along(joint.axis)
        tail, tip = (0.0, 0.0, -0.08), (0.0, 0.0, 0.16)
        barbs = [(x, y, 0.135) for x, y in product((-0.006, 0.006), repeat=2)]
        arrow = size * np.array([(end, tip) for end in (tail, *barbs)])
        lines(f"/axis/{number}", arrow @ frame.rotation.T + frame.position, _AXIS, 3.0)


def _add_part(api: viser.SceneApi, name: str, part: Part, colour: Rgb) -> None:
    api.add_mesh_simple(
        name,
        part.vertices,
        part.faces,
        color=colour,
        wireframe=colour == _COLLISION,
        opacity=0.35,
        cast_shadow=False,
        receive_shadow=False,
    )
