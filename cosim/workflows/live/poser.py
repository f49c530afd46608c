"""Where every robot and tie of a session is now, for a browser or a window to draw."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from cosim.analysis.metrics import tracked_axes
from cosim.base.signals import Array
from cosim.display.scene.ink import Mask
from cosim.display.scene.motion import Track, world_tracks
from cosim.display.scene.posing import LiveAnimator
from cosim.display.scene.site import lay_out_all, patch, site_of
from cosim.mechanism.ties import drawn_ties
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.team import BuiltTeam
from cosim.simulation.recorder import set_point
from cosim.workflows.live.probe import Glimpse, Probe
from cosim.workflows.live.session import Session


class Posed(NamedTuple):
    now: Glimpse
    tracks: dict[str, Track]  # each body's one pose in its parent's frame


def path_of(scenario: BuiltScenario, start: Glimpse) -> Array:
    """The reference in each period, as moved. It has no rows if the path gives no position."""
    axes, count = tracked_axes(scenario.robot, scenario.setup.reference), scenario.ticks + 1
    if axes[:2] != ["x", "y"]:
        return np.empty((0, 3))
    level = np.full(count, start.traced[2])
    every = scenario.sampling.per_period
    points = {a: set_point(scenario, a, scenario.ticks * every + 1)[::every] for a in axes}
    return np.column_stack([points.get(axis, level) for axis in "xyz"])


class Poser:
    """`site` has a ground under all of the paths."""

    def __init__(self, session: Session) -> None:
        self._session, seats = session, session.seats
        layouts = lay_out_all(
            {name: seat.scenario.robot_of(session.plant).drawn() for name, seat in seats.items()}
        )
        self._layouts, pairs = layouts, [(plant, n) for plant in session.plants for n in seats]
        self._probes = {(p, n): Probe(seats[n].scenario.robot_of(p), layouts[n]) for p, n in pairs}
        self._animators = {(plant, name): LiveAnimator(layouts[name]) for plant, name in pairs}
        posed = self.robots(session.plant)
        assert len(posed) == len(seats), "a scenario's start is finite"
        self.starts = {name: each.now for name, each in posed.items()}
        self.paths = {name: path_of(s.scenario, self.starts[name]) for name, s in seats.items()}
        corners = np.vstack([self._bounds(name) for name in seats])
        bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
        tied = session.planned.ties if isinstance(session.planned, BuiltTeam) else ()
        self.site = site_of(layouts, bounds, drawn_ties(tied), self.placed(posed))

    def robots(self, plant: str) -> dict[str, Posed]:
        """All but those whose run has blown up."""
        posed = {}
        for name, seat in self._session.seats.items():
            if now := self._probes[plant, name](seat.loops[plant], self._session.time):
                tracks = self._animators[plant, name].pose(now.t, now.configuration, now.values)
                posed[name] = Posed(now, tracks)
        return posed

    def placed(self, posed: dict[str, Posed]) -> dict[str, dict[str, Track]]:
        """Each robot's bodies in the world."""
        return {n: world_tracks(self._layouts[n].skeleton, p.tracks) for n, p in posed.items()}

    def ties(self, posed: dict[str, Posed]) -> dict[str, Track]:
        """The site's `tie_bodies` in the world, or nothing if a robot is lost."""
        if not self.site.ties or len(posed) < len(self._layouts):
            return {}
        return self.site.tie_tracks(self.placed(posed))

    def inked(self) -> list[Mask]:
        """For each of the site's writings, the strokes that no robot has wiped."""
        left: dict[Hashable, Mask] = {}
        for name, layout in self._layouts.items():
            own = self._animators[self._session.plant, name].inked
            for writing, strokes in zip(layout.writings, own, strict=True):
                left[patch(writing)] = left.get(patch(writing), strokes) & strokes
        return [left[patch(writing)] for writing in self.site.writings]

    def _bounds(self, name: str) -> Array:
        layout, start, path = self._layouts[name], self.starts[name], self.paths[name]
        points = np.vstack([path, start.centre_of_mass])
        bounds = np.array([points.min(axis=0) - layout.size, points.max(axis=0) + layout.size])
        if not len(path):
            # With no path to say where it will go, leave room for it to carry on as it starts.
            speed = np.abs(start.links[layout.mechanism.root].velocity).max()
            bounds[:, :2] += speed * self._session.planned.duration * np.array([[-1], [1]])
        return bounds
