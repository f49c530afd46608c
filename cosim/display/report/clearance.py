"""The closest pairs of links, and a picture of the closest place."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from trimesh import Trimesh, intersections

from cosim.analysis.clearance.chain import Chain
from cosim.analysis.clearance.request import shapes_of
from cosim.analysis.clearance.solids import outline
from cosim.base.clearance import Approach, Clearance
from cosim.base.markup import Html, folded, note, section, table, tag
from cosim.base.plotting import style
from cosim.base.plotting.legible import Legible
from cosim.base.signals import Array
from cosim.display.scene.meshes import triangulate
from cosim.mechanism.description import Mechanism
from cosim.mechanism.meshing import placed
from cosim.mechanism.pose import Pose, vector
from cosim.mechanism.shapes import Shape

COLOURS, GAP = ("#0072b2", "#e69f00"), "#d1127a"
_SHOWN = 8  # pairs for each plant; the rest are folded


def clearance_section(mechanism: Mechanism, found: Mapping[str, Clearance | None]) -> Html:
    """`found` is by plant. `mechanism` is that of the first, whose closest place is drawn."""
    measured = {plant: each for plant, each in found.items() if each}
    if not measured:
        return Html()
    plant, first = next(iter(measured.items()))
    header = ("Over", "Links", "Closest parts", "Least distance", "When", "Joints")
    top, rest = (
        [_row(name, pair) for name, each in measured.items() for pair in each.pairs[cut]]
        for cut in (slice(_SHOWN), slice(_SHOWN, None))
    )
    picture = Html()
    if first.pairs:
        pair = first.pairs[0]
        with style.house_style():
            drawn = Html(style.svg(closest_figure(mechanism, pair)))
        what = "first touch" if pair.interferes else "are closest"
        caption = note(f"Where {pair.subject} {what} ({plant}), in the frame of the first.")
        picture = tag("figure", drawn, caption, id="closest-place")
    omitted = [(" and ".join(each.links), each.reason) for each in first.left_out]
    omitted += [(link, "it has no shape") for link in first.shapeless]
    return section(
        "Clearance",
        table(header, top),
        folded("The other pairs", table(header, rest)),
        picture,
        *([tag("h3", "Not measured"), table(("Links", "Why"), omitted)] if omitted else []),
    )


def _row(plant: str, pair: Approach) -> tuple[str, ...]:
    when = "–" if pair.time is None else f"{pair.time:.5g} s"
    return plant, pair.subject, " and ".join(pair.parts), pair.size, when, pair.pose


def closest_figure(mechanism: Mechanism, pair: Approach) -> Figure:
    """The two links, a section through their closest points, and that section enlarged."""
    chain = Chain(mechanism, *pair.links)
    pose, _, axes = chain.place(np.array([pair.joints[joint.name] for joint in chain.joints]))
    frames = Pose(), Pose(vector(pose[:3, 3]), pose[:3, :3])
    shapes = [
        [shape.moved(frame) for _, shape in shapes_of(mechanism.link(link))]
        for link, frame in zip(pair.links, frames, strict=True)
    ]
    meshes = [[placed(outline(s.geometry), s.pose) for s in group] for group in shapes]
    points = np.array(pair.points)
    centre = points.mean(axis=0)
    plane = _plane(meshes, points, axes)
    figure = Legible(figsize=(11, 4), layout="constrained")
    whole, cut, near = figure.subplots(1, 3)
    _draw_links(whole, shapes, centre)
    for group, colour in zip(meshes, COLOURS, strict=True):
        for mesh in group:
            # Just off the plane, since a vertex or a face often lies in it.
            edges = intersections.mesh_plane(mesh, plane[2], centre + 1e-6 * plane[2])
            for panel in (cut, near):
                flat = 1e3 * (edges - centre) @ plane[:2].T
                panel.add_collection(LineCollection(list(flat), colors=colour, linewidths=1.4))
    ends = 1e3 * (points - centre) @ plane[:2].T
    for panel in (cut, near):
        panel.plot(*ends.T, color=GAP, marker="o", markersize=4, linewidth=2)
        panel.set_xlabel("mm")
    cut.autoscale_view()
    cut.set_aspect("equal", adjustable="datalim")
    half = max(2.5e3 * pair.distance, 0.04 * max(cut.dataLim.size), 0.1)
    near.set(xlim=(-half, half), ylim=(-half, half), aspect="equal")
    for panel, title in ((whole, "The two links"), (cut, "Section"), (near, pair.size)):
        panel.set_title(title)
    keys = [Patch(color=colour) for colour in COLOURS]
    legend = figure.legend(keys, ["one", "other"], loc="outside lower center", ncols=2)
    for text, link in zip(legend.get_texts(), pair.links, strict=True):
        text.set(text=link, parse_math=False)
    return figure


def _plane(meshes: list[list[Trimesh]], points: Array, axes: Array) -> Array:
    """Across, up and the normal. It holds the gap and, if it can, the smaller link's middle."""
    boxes = [np.vstack([mesh.bounds for mesh in group]) for group in meshes]
    box = min(boxes, key=lambda corners: float(np.ptp(corners, axis=0).sum()))
    inward = (box.min(axis=0) + box.max(axis=0)) / 2 - points[0]
    gap = points[1] - points[0]
    ways = [w / np.linalg.norm(w) for w in (gap, inward, *axes, *np.eye(3)) if w @ w > 1e-10]
    normal = next(n for way in ways[1:] if np.linalg.norm(n := np.cross(ways[0], way)) > 0.1)
    normal /= np.linalg.norm(normal)
    up = np.eye(3)[2 if abs(normal[2]) < 0.9 else 1]
    across = np.cross(up, normal) / np.linalg.norm(np.cross(up, normal))
    return np.array([across, np.cross(normal, across), normal])


def _draw_links(axes: Axes, shapes: list[list[Shape]], centre: Array) -> None:
    """Seen from above one corner, and see-through, since one is often inside the other."""
    view = Pose.from_rpy(rpy=(1.1, 0.0, 0.9)).rotation
    triangles, colours = [], []
    for group, colour in zip(shapes, COLOURS, strict=True):
        seen = np.vstack([(p.vertices - centre)[p.faces] for p in triangulate(group)]) @ view
        normals = np.cross(seen[:, 1] - seen[:, 0], seen[:, 2] - seen[:, 0])
        facing = np.abs(normals[:, 2]) / (np.linalg.norm(normals, axis=1) + 1e-30)
        triangles.append(seen)
        colours.append(np.outer(0.55 + 0.45 * facing, to_rgb(colour)))
    sizes = [np.ptp(each, axis=(0, 1)).sum() for each in triangles]
    opacity = np.repeat(np.where(sizes == max(sizes), 0.15, 0.7), list(map(len, triangles)))
    every, shades = np.vstack(triangles), np.column_stack([np.vstack(colours), opacity])
    order = every[..., 2].mean(axis=1).argsort()
    faces = PolyCollection(
        list(every[order, :, :2]), facecolors=shades[order], linewidths=0, antialiaseds=False
    )
    faces.set_rasterized(True)
    axes.add_collection(faces)
    axes.plot(0, 0, "o", color=GAP, markersize=12, markerfacecolor="none", markeredgewidth=2)
    axes.autoscale_view()
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
