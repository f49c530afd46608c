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
from cosim.display.scene.site import Site
from cosim.scenario.team import Built
from cosim.workflows.live.cameras import Cameras, TeamCamera
from cosim.workflows.live.clock import Clock
from cosim.workflows.live.poser import Poser
from cosim.workflows.live.session import Session

_MOST_SQUARES = 100  # along a side of the ground


def run_in_window(scenario: Built, plant: str) -> Recording:
    """In real time while the window is open, and at full speed once it is closed."""
    check_display()
    with closing(Session(scenario, plant, ghost=False)) as session:
        poser = Poser(session)
        site = poser.site
        team = TeamCamera(site, poser.starts, poser.paths)
        first = next(iter(site.robots))
        cameras = Cameras(site.robots[first], poser.starts[first], poser.paths[first])
        eye = team.eye if site.is_team else cameras.eye
        distance = 0.55 * float(np.linalg.norm(eye))  # PyBullet's lens is wider
        on_wall = site.world.kind == "wall"
        view = View(1, distance, 195.0, -10.0) if on_wall else View(2, distance, -45.0, -20.0)
        with closing(Window(list(_looks(site)), view)) as window:
            clock = Clock(session.rate)
            while window.is_open and session.stop is None:
                if len(posed := poser.robots(plant)) == len(site.robots):
                    placed = poser.placed(posed)
                    tracks = [placed[n][b.name] for n, r in site.robots.items() for b in r.bodies]
                    poses = [
                        (each.positions[0].tolist(), np.roll(each.quaternions[0], -1).tolist())
                        for each in (*tracks, *poser.ties(posed).values())
                    ]
                    team.widen([now for now, _ in posed.values()])
                    target = team.middle if site.is_team else cameras.target(posed[first].now)
                    window.show(Frame(poses, target.tolist()))
                session.advance(clock.wait())
        return session.finish()[1]


def _looks(site: Site) -> Iterator[Look]:
    parts: list[tuple[int | None, Part]] = [(None, part) for part in site.obstacles]
    parts += [(None, part) for part in _chequers(site.ground) if site.ground.solid]
    bodies = [*(body for robot in site.robots.values() for body in robot.bodies), *site.tie_bodies]
    parts += [(number, part) for number, body in enumerate(bodies) for part in body.parts]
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
