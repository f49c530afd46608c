"""A session's 3D view."""

import numpy as np
import viser

from cosim.analysis.metrics import tracked_axes
from cosim.base.plotting.palette import pen
from cosim.base.signals import Array
from cosim.display.browser.stage import Stage, rgb
from cosim.display.scene.camera import FIELD_OF_VIEW
from cosim.display.scene.layout import lay_out
from cosim.display.scene.posing import LiveAnimator
from cosim.display.scene.site import ALONE, Site, site_of
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.recorder import set_point
from cosim.workflows.live.cameras import Cameras
from cosim.workflows.live.overlays import Overlays, Trail
from cosim.workflows.live.probe import Glimpse, Probe
from cosim.workflows.live.session import Session

PATH_COLOUR = (176, 183, 194)
_PATH_POINTS = 2000


def path_of(scenario: BuiltScenario, start: Glimpse) -> Array:
    """The reference in each period, as moved. It has no rows if the path gives no position."""
    axes, count = tracked_axes(scenario.robot, scenario.setup.reference), scenario.ticks + 1
    if axes[:2] != ["x", "y"]:
        return np.empty((0, 3))
    level = np.full(count, start.traced[2])
    every = scenario.sampling.per_period
    points = {a: set_point(scenario, a, scenario.ticks * every + 1)[::every] for a in axes}
    return np.column_stack([points.get(axis, level) for axis in "xyz"])


def survey(session: Session) -> tuple[Site, dict[str, Probe], Glimpse]:
    """Return the layout with a ground under all of the path, each plant's probe, and the start."""
    scenario = session.scenario
    layout = lay_out(scenario.robot_of(session.plant).drawn())
    probes = {plant: Probe(scenario.robot_of(plant), layout) for plant in session.loops}
    start = probes[session.plant](session.lead)
    assert start, "a scenario's start is finite"
    points = np.vstack([path_of(scenario, start), start.centre_of_mass])
    bounds = np.array([points.min(axis=0) - layout.size, points.max(axis=0) + layout.size])
    if not len(points[:-1]):
        # With no path to say where it will go, leave room for it to carry on as it starts.
        reach = np.abs(start.links[layout.mechanism.root].velocity).max() * scenario.setup.duration
        bounds[:, :2] += [[-reach], [reach]]
    return site_of({ALONE: layout}, bounds), probes, start


class Picture:
    def __init__(self, server: viser.ViserServer, session: Session) -> None:
        self._server, self._session = server, session
        site, self._probes, self._start = survey(session)
        layout = site.robots[ALONE]
        self.stage = stage = Stage(server, site)
        self._animators = {plant: LiveAnimator(layout) for plant in session.loops}
        self.cameras = Cameras(layout, self._start, path_of(session.scenario, self._start))
        self.overlays = Overlays(server, stage)
        self._trails = {}
        for number, plant in enumerate(session.loops):
            stage.add_robot(
                plant, layout.bodies, None if plant == session.plant else pen(plant).colour
            )
            name, lift = f"{stage.root}/trails/{number}", (0.006 - 0.002 * number) * layout.size
            self._trails[plant] = Trail(server, name, rgb(pen(plant).colour), lift)
        self._goal = server.scene.add_icosphere(
            f"{stage.root}/goal", 0.03 * layout.size, (75, 82, 96), cast_shadow=False
        )
        self._drawn_for: BuiltScenario | None = None
        self._path = np.empty((0, 3))
        self.look(self.cameras.mode)

    def look(self, mode: str) -> None:
        self.cameras.mode = mode
        eye, up = self.cameras.eye, self.cameras.up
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
        session = self._session
        if self._drawn_for is not session.scenario:
            self._draw_path()
        if len(self._path):
            self._goal.position = self._path[min(session.lead.tick, len(self._path) - 1)]
        for plant, loop in session.loops.items():
            if now := self._probes[plant](loop):
                animator = self._animators[plant]
                self.stage.place(plant, animator.pose(now.t, now.configuration, now.values), 0)
                self._trails[plant].extend(now.traced)
                if loop is session.lead:
                    self.stage.world.position, self.stage.world.wxyz = self.cameras.world_pose(now)
                    self.stage.show_ink(animator.inked)
                    self.overlays.show(loop, now)

    def _draw_path(self) -> None:
        self._drawn_for = self._session.scenario
        self._path = path_of(self._drawn_for, self._start)
        self._goal.visible = bool(len(self._path))
        if len(self._path):
            kept = np.linspace(0, len(self._path) - 1, _PATH_POINTS).round().astype(int)
            points = self._path[np.unique(kept)] + (0.0, 0.0, 0.002 * self.stage.site.size)
            self._server.scene.add_line_segments(
                f"{self.stage.root}/path",
                np.stack([points[:-1], points[1:]], axis=1),
                PATH_COLOUR,
                thickness=1.5,
                thickness_units="screen",
            )
