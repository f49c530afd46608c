"""From a team's loops to one Recording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cosim.analysis.separation import Separation, separation
from cosim.analysis.sweeping import sweep_metrics, swept_shares
from cosim.base.recording import Event, Recording, Stop
from cosim.base.signals import Array, Signal
from cosim.mechanism.contact_signals import ROBOT_CONTACT_FORCE
from cosim.robot.coverage import missing_signals
from cosim.robot.measurements import configurations
from cosim.scenario.scenario import ENGINE
from cosim.scenario.team import BuiltTeam
from cosim.scenario.toml.team import LEAST_DISTANCE
from cosim.simulation.recorder import TIME
from cosim.simulation.team.member import Member

DISTANCE = Signal("distance", "m", "diagnostic")


def team_recording(
    team: BuiltTeam,
    plant: str,
    loops: Mapping[str, Member],
    cpu_seconds: float,
    touches: Sequence[tuple[str, str, float]],
) -> Recording:
    """`touches` are those that ended a model's robots, at their last sample before it."""
    t, placed = _placed(team, loops)
    runs = {name: member.finish() for name, member in loops.items()}
    own: dict[Signal, Array] = {}
    metrics = {f"{name}.{key}": v for name, run in runs.items() for key, v in run.metrics.items()}
    events = [
        replace(event, subject=f"{name}.{event.subject}")
        for name, run in runs.items()
        for event in run.events
    ]
    if len(runs) > 1:
        apart = _separation(loops, t, placed)
        own[DISTANCE], collisions = _with_collisions(apart, t, runs)
        metrics[LEAST_DISTANCE] = min(float(own[DISTANCE].min()), 0.0 if touches else np.inf)
        events += collisions or [Event("collision", f"{a} and {b}", at, at) for a, b, at in touches]
    robots = {name: member.stepper.robot for name, member in loops.items()}
    sweepers = [(robot, robot.inks(), runs[name]) for name, robot in robots.items()]
    # A model that gives only some signals does not say where its robot is.
    if not any(inks and missing_signals(robot, plant) for robot, inks, _ in sweepers):
        shares = swept_shares(sweepers, t)
        own |= shares
        figures, unreached = sweep_metrics(t, shares)
    else:
        figures, unreached = {}, {}
    metrics |= figures

    stride = round(team.sample_rate / team.record_rate)
    kept = np.union1d(np.arange(0, len(t), stride), [len(t) - 1])
    columns = [t[kept, None]]
    for name, run in runs.items():
        rows = kept * round(team.members[name].sample_rate / team.sample_rate)
        values = np.full((len(kept), len(run.signals) - 1), np.nan)
        values[rows < len(run.data)] = run.data[rows[rows < len(run.data)], 1:]
        columns.append(values)
    signals = (replace(s, name=f"{n}.{s.name}") for n, run in runs.items() for s in run.signals[1:])
    return Recording(
        plant=plant,
        signals=(TIME, *signals, *own),
        data=np.column_stack([*columns, *(values[kept] for values in own.values())]),
        configuration=np.hstack(list(placed.values()))[kept],
        stop=team_stop(runs),
        cpu_seconds=cpu_seconds,
        events=tuple(sorted(events, key=lambda event: event.start)),
        metrics=metrics,
        step=team.solver.step if plant == ENGINE else None,
        judged_period=1 / team.sample_rate if stride > 1 else None,
        unmeasured={f"{n}.{k}": why for n, run in runs.items() for k, why in run.unmeasured.items()}
        | unreached,
        robots=runs,
    )


def team_stop(runs: Mapping[str, Recording]) -> Stop:
    """That of the robot that went on longest. If it finished, this tells of those that did not."""
    name = max(runs, key=lambda name: (runs[name].stop.time, runs[name].stop.reason == "finished"))
    last = runs[name].stop
    if last.reason != "finished":
        is_common = all(run.stop == last for run in runs.values())
        named = is_common or last.detail.startswith("robot ")
        return last if named else replace(last, detail=f"robot {name}: {last.detail}")
    early = [(run.stop.time, n) for n, run in runs.items() if run.stop.reason != "finished"]
    if not early:
        return last
    first, more = min(early)[1], f", and {len(early) - 1} more" * (len(early) > 1)
    stop = runs[first].stop
    return replace(last, detail=f"without {first}: {stop.reason} at {stop.time:.5g} s{more}")


def first_touches(team: BuiltTeam, loops: Mapping[str, Member]) -> Iterator[tuple[str, str, float]]:
    """Each two robots that touch, in order of time, and the last time [s] that they were apart.

    Whoever ends a robot's run at one of these has left it there for the later ones.
    """
    seen: set[tuple[str, str]] = set()
    while len(loops) > 1:
        touches = _separation(loops, *_placed(team, loops)).touches
        fresh = [
            (start, one, other) for one, other, start, _ in touches if (one, other) not in seen
        ]
        if not fresh:
            return
        start, one, other = min(fresh)
        seen.add((one, other))
        yield one, other, max(0.0, start - 1 / team.sample_rate)


def _placed(team: BuiltTeam, loops: Mapping[str, Member]) -> tuple[Array, dict[str, Array]]:
    """The times at which all are sampled, and each robot's configuration. A stopped model stays."""
    measured = {
        name: member.measurements()[:: round(member.scenario.sample_rate / team.sample_rate)]
        for name, member in loops.items()
    }
    count = max(map(len, measured.values()))
    placed = {}
    for name, rows in measured.items():
        found = configurations(loops[name].stepper.robot, rows)
        placed[name] = np.pad(found, ((0, count - len(rows)), (0, 0)), "edge")
    return np.arange(count) / team.sample_rate, placed


def _separation(loops: Mapping[str, Member], t: Array, placed: Mapping[str, Array]) -> Separation:
    return separation({n: member.stepper.robot.mechanism for n, member in loops.items()}, placed, t)


def _with_collisions(
    apart: Separation, t: Array, runs: Mapping[str, Recording]
) -> tuple[Array, list[Event]]:
    """The distance and the collisions, with those that the engine felt between two samples."""
    distance = apart.distance.copy()
    touches = list(apart.touches)
    felt: dict[int, list[str]] = {}
    for name, run in runs.items():
        if ROBOT_CONTACT_FORCE.name in run:
            rows = np.searchsorted(t, run.t[run[ROBOT_CONTACT_FORCE.name] > 0] - 1e-9).clip(
                max=len(t) - 1
            )
            for row in np.unique(rows).tolist():
                felt.setdefault(row, []).append(name)
    spans = [(f"{one} and {other}", start, end) for one, other, start, end in touches]
    for row, names in sorted(felt.items()):
        distance[row] = min(distance[row], 0.0)
        before, now = float(t[max(row - 1, 0)]), float(t[row])
        seen = {n for *pair, start, end in touches if start <= now and before <= end for n in pair}
        if unseen := [name for name in names if name not in seen]:
            spans.append((" and ".join(names if len(names) == 2 else unseen), now, now))
    events: list[Event] = []
    for subject, start, end in sorted(spans):
        last = events[-1] if events else None
        if last and last.subject == subject and start - last.end < 1.5 * (t[:2][-1] or 1.0):
            events[-1] = replace(last, end=max(end, last.end))
        else:
            events.append(Event("collision", subject, start, end))
    return distance, events
