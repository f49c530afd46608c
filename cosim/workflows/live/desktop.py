"""A run watched in PyBullet's own window."""

import math
from collections.abc import Iterator
from contextlib import closing

import numpy as np
import trimesh

from cosim.base.recording import Recording
from cosim.display.renderer.window import Frame, Look, View, Window, check_display
from cosim.display.scene.layout import Ground
from cosim.display.scene.meshes import Part, quadrilaterals
from cosim.display.scene.motion import world_tracks
from cosim.display.scene.posing import LiveAnimator
from cosim.display.scene.site import Site
from cosim.scenario.scenario import BuiltScenario
from cosim.workflows.live.cameras import Cameras
from cosim.workflows.live.clock import Clock
from cosim.workflows.live.picture import path_of, survey
from cosim.workflows.live.session import Session

_MOST_SQUARES = 100  # along a side of the ground


def run_in_window(scenario: BuiltScenario, plant: str) -> Recording:
    """In real time while the window is open, and at full speed once it is closed."""
    check_display()
    with closing(Session(scenario, plant, ghost=False)) as session:
        site, probes, start = survey(session)
        layout = site.robots[""]
        cameras, animator = Cameras(layout, start, path_of(scenario, start)), LiveAnimator(layout)
        distance = 0.55 * float(np.linalg.norm(cameras.eye))  # PyBullet's lens is wider
        on_wall = layout.mechanism.world.kind == "wall"
        view = View(1, distance, 195.0, -10.0) if on_wall else View(2, distance, -45.0, -20.0)
        with closing(Window(list(_looks(site)), view)) as window:
            clock = Clock(scenario.rate)
            while window.is_open and session.lead.stop is None:
                if now := probes[plant](session.lead):
                    local = animator.pose(now.t, now.configuration, now.values)
                    placed = world_tracks(layout.skeleton, local)
                    poses = [
                        (each.positions[0].tolist(), np.roll(each.quaternions[0], -1).tolist())
                        for each in (placed[body.name] for body in layout.bodies)
                    ]
                    window.show(Frame(poses, cameras.target(now).tolist()))
                session.advance(clock.wait())
        return session.finish()[1]


def _looks(site: Site) -> Iterator[Look]:
    parts: list[tuple[int | None, Part]] = [(None, part) for part in site.obstacles]
    parts += [(None, part) for part in _chequers(site.ground) if site.ground.solid]
    parts += [
        (number, part) for number, body in enumerate(site.robots[""].bodies) for part in body.parts
    ]
    for body, part in parts:
        if len(part.faces):
            normals = trimesh.Trimesh(part.vertices, part.faces, process=False).vertex_normals
            indices = part.faces.ravel().tolist()
            yield Look(body, part.vertices.tolist(), normals.tolist(), indices, part.colour)


def _chequers(ground: Ground) -> Iterator[Part]:
    counts = [min(math.ceil(side / ground.cell), _MOST_SQUARES) for side in ground.size]
    squares = np.indices(counts).reshape(2, -1).T
    for parity, shade in enumerate((0.95, 0.8)):
        own = squares[squares.sum(axis=1) % 2 == parity]
        corners = (own[:, None] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)])).reshape(-1, 2)
        vertices = np.pad((corners / counts - 0.5) * ground.size, ((0, 0), (0, 1))) + ground.centre
        yield quadrilaterals(vertices, (shade, shade + 0.02, shade + 0.05, 1.0))
