"""Chooses what the viewer shows of stored results: scenes, plots, and events to jump to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import cycle

from cosim.base.plotting.palette import REFERENCE, RIVALS, Pen, pen
from cosim.base.recording import Recording
from cosim.display.browser.strips import Curve, Strip
from cosim.display.scene import motion
from cosim.display.scene.scene import Scene, build_scene
from cosim.results.result import Result


@dataclass(frozen=True, eq=False)
class Playlist:
    """The chosen result's scene and plots, with other results of the same robot overlaid."""

    scene: Scene
    overlays: tuple[tuple[Scene, Pen], ...]
    legend: tuple[tuple[str, Pen], ...]
    strips: tuple[Strip, ...]  # most informative first
    events: tuple[tuple[float, str], ...]  # in order of time [s]

    @property
    def duration(self) -> float:
        return float(self.scene.times[-1])


def build_playlist(results: Mapping[str, Result], chosen: str) -> Playlist:
    """Show a result with its models or, if others are of the same robot, with their first runs."""
    result = results[chosen]
    alike = {name: other for name, other in results.items() if _same_robot(result, other)}
    if len(alike) == 1:
        runs = {plant: (run, pen(plant)) for plant, run in result.runs.items()}
    else:
        pens = dict(zip(alike, cycle(RIVALS)))
        firsts = {name: next(iter(alike[name].runs.values())) for name in (chosen, *alike)}
        runs = {f"{name} ({run.plant})": (run, pens[name]) for name, run in firsts.items()}
    times = motion.frame_times(max(run.duration for run, _ in runs.values()))
    scene = build_scene(result, times)
    strips = _signals(result, list(runs.values()))
    events = [each for label, (run, _) in runs.items() for each in _events(label, run)]
    overlays = []
    if len(alike) == 1:
        strips[2:2] = _gaps(result)
        events += [
            (gaps[name].time_of_max, f"{model}: largest gap in {name}")
            for model, gaps in result.gaps.items()
            for name in result.telling_gaps[:1]
            if name in gaps
        ]
    else:
        members = tuple(
            replace(member, ghost=None, trails=(replace(member.trails[0], pen=pens[chosen]),))
            for member in scene.members
        )
        scene = replace(scene, members=members, ties=scene.ties[:1])
        strips = [replace(strip, trusted=len(strip.curves)) for strip in strips]
        overlays = [
            (build_scene(alike[name], times), pens[name]) for name in alike if name != chosen
        ]
    legend = [(label, style) for label, (_, style) in runs.items()]
    if scene.references or any(strip.curves[-1].pen is REFERENCE for strip in strips):
        legend.append(("reference", REFERENCE))
    return Playlist(scene, tuple(overlays), tuple(legend), tuple(strips), tuple(sorted(events)))


def _same_robot(one: Result, other: Result) -> bool:
    """Or, of teams, the same kinds of robot."""
    first, second = (
        {(own.mechanism.name, own.mechanism.world.up) for own in each.robots.values() or [each]}
        for each in (one, other)
    )
    return first == second


def _signals(result: Result, runs: list[tuple[Recording, Pen]]) -> list[Strip]:
    lead = runs[0][0]
    units = {s.name: s.unit for s in lead.signals if s.role not in ("time", "reference")}
    strips = []
    for name in dict.fromkeys([*result.featured, *units]):
        if name in units:
            curves = [Curve(style, run.t, run[name]) for run, style in runs if name in run]
            if f"{name}_ref" in lead:
                curves.append(Curve(REFERENCE, lead.t, lead[f"{name}_ref"]))
            strips.append(Strip(name, units[name], curves))
    return strips


def _gaps(result: Result) -> list[Strip]:
    strips = []
    shown = [("gap", result.gaps, name) for name in result.telling_gaps[:2]]
    if log := result.log:
        shown[:0] = [("gap from the log", log.gaps, name) for name in log.telling_gaps[:2]]
    for title, plants, name in shown:
        gaps = {plant: found[name] for plant, found in plants.items() if name in found}
        curves = [Curve(pen(plant), gap.t, gap.values) for plant, gap in gaps.items()]
        strips.append(Strip(f"{title} in {name}", next(iter(gaps.values())).unit, curves))
    return strips


def _events(label: str, run: Recording) -> list[tuple[float, str]]:
    found = [(e.start, f"{label}: {e.kind.replace('_', ' ')}, {e.subject}") for e in run.events]
    stops = {f"{label}: {name}": own.stop for name, own in run.robots.items()} or {label: run.stop}
    for who, stop in stops.items():
        if stop.reason != "finished":
            found.append(
                (stop.time, f"{who} stops: {stop.detail or stop.reason.replace('_', ' ')}")
            )
    return found
