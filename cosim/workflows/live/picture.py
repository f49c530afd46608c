"""A session's 3D view."""

import numpy as np
import viser

from cosim.base.plotting.palette import pen, robot_pen
from cosim.base.signals import Array
from cosim.display.browser.stage import Stage, rgb
from cosim.display.scene.camera import FIELD_OF_VIEW
from cosim.display.scene.site import caption
from cosim.scenario.scenario import BuiltScenario
from cosim.workflows.live.cameras import MODES, TEAM, Cameras, TeamCamera
from cosim.workflows.live.overlays import Overlays, Trail
from cosim.workflows.live.poser import Posed, Poser, path_of
from cosim.workflows.live.session import Session

PATH_COLOUR = (176, 183, 194)
_PATH_POINTS = 2000


class Picture:
    """The cameras, but for the team's, and the overlays are those of the robot `chosen`."""

    def __init__(self, server: viser.ViserServer, session: Session) -> None:
        self._server, self._session = server, session
        self.poser = poser = Poser(session)
        self.stage = stage = Stage(server, site := poser.site)
        self.modes = (TEAM, *MODES) if site.is_team else MODES
        self._cameras = {
            name: Cameras(layout, poser.starts[name], poser.paths[name])
            for name, layout in site.robots.items()
        }
        self._overview = TeamCamera(site, poser.starts, poser.paths)
        self.overlays = Overlays(server, stage)
        self._trails: dict[tuple[str, str], Trail] = {}
        for layer, plant in enumerate(session.plants):
            ghost = pen(plant).colour if layer else None
            for number, (name, layout) in enumerate(site.robots.items()):
                stage.add_robot((plant, name), layout.bodies, ghost)
                colour = (robot_pen(number) if site.is_team and not ghost else pen(plant)).colour
                node, lift = f"{stage.root}/trails/{len(self._trails)}", 0.006 - 0.002 * layer
                self._trails[plant, name] = Trail(server, node, rgb(colour), lift * layout.size)
            stage.add_robot(plant, site.tie_bodies, ghost)
        self._courses = {
            name: _Course(server, f"{stage.root}/courses/{number}", layout.size)
            for number, (name, layout) in enumerate(site.robots.items())
        }
        self._drawn_for: dict[str, BuiltScenario] = {}
        self.mode = self.modes[0]
        self.choose(next(iter(site.robots)))

    def choose(self, robot: str) -> None:
        self.chosen = robot
        self.overlays.choose(self.stage.site.robots[robot])
        self.look(self.mode)

    def look(self, mode: str) -> None:
        self.mode = self._cameras[self.chosen].mode = mode
        view = self._overview if mode == TEAM else self._cameras[self.chosen]
        eye, up = view.eye, view.up
        first = self._server.initial_camera
        first.position, first.look_at, first.up = eye, (0.0, 0.0, 0.0), up
        first.fov, first.near = FIELD_OF_VIEW, self.stage.site.size / 10
        for client in self._server.get_clients().values():
            with client.atomic():
                camera = client.camera
                camera.up_direction, camera.position, camera.look_at = up, eye, (0.0, 0.0, 0.0)

    def clear(self) -> None:
        for trail in self._trails.values():
            trail.clear()

    def show(self) -> None:
        session, stage = self._session, self.stage
        for name, seat in session.seats.items():
            if self._drawn_for.get(name) is not seat.scenario:
                self._drawn_for[name] = seat.scenario
                self._courses[name].draw(path_of(seat.scenario, self.poser.starts[name]))
            self._courses[name].mark(seat.lead.tick)
        for plant in session.plants:
            posed = self.poser.robots(plant)
            for name, (now, tracks) in posed.items():
                stage.place((plant, name), tracks, 0)
                self._trails[plant, name].extend(now.traced)
            stage.place(plant, self.poser.ties(posed), 0)
            if plant == session.plant:
                self._show_lead(posed)
        stage.show_ink(self.poser.inked())

    def _show_lead(self, posed: dict[str, Posed]) -> None:
        seats, world = self._session.seats, self.stage.world
        for name, (now, _) in posed.items() if self.stage.site.is_team else ():
            self.stage.label(name, caption(name, seats[name].lead.stop, np.inf), now.centre_of_mass)
        if self.mode == TEAM:
            if self._overview.widen([now for now, _ in posed.values()]):
                self.look(TEAM)
            world.position, world.wxyz = -self._overview.middle, (1.0, 0.0, 0.0, 0.0)
        if chosen := posed.get(self.chosen):
            if self.mode != TEAM:
                world.position, world.wxyz = self._cameras[self.chosen].world_pose(chosen.now)
            self.overlays.show(seats[self.chosen].lead, chosen.now)


class _Course:
    """A robot's reference path, with a ball where it should be."""

    def __init__(self, server: viser.ViserServer, name: str, size: float) -> None:
        self._api, self._name, self._size = server.scene, name, size
        self._goal = self._api.add_icosphere(
            f"{name}/goal", 0.03 * size, (75, 82, 96), cast_shadow=False
        )
        self._path = np.empty((0, 3))

    def draw(self, path: Array) -> None:
        self._path, self._goal.visible = path, bool(len(path))
        if len(path):
            kept = np.linspace(0, len(path) - 1, _PATH_POINTS).round().astype(int)
            points = path[np.unique(kept)] + (0.0, 0.0, 0.002 * self._size)
            self._api.add_line_segments(
                f"{self._name}/path",
                np.stack([points[:-1], points[1:]], axis=1),
                PATH_COLOUR,
                thickness=1.5,
                thickness_units="screen",
            )

    def mark(self, tick: int) -> None:
        if len(self._path):
            self._goal.position = self._path[min(tick, len(self._path) - 1)]
