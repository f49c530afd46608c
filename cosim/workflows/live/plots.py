"""One robot's signals and its ghost's gaps, as the workbench takes them while a run goes on."""

from typing import Any

import numpy as np

from cosim.analysis.gaps import differences, gap_units
from cosim.analysis.metrics import TRACKING_ERROR, tracked_axes
from cosim.base.signals import Array, Signal
from cosim.display.workbench.contents import Contents, Trace, gap_name, plant
from cosim.display.workbench.packing import outline
from cosim.robot.body_rates import body_rate_signals, body_rates
from cosim.robot.coverage import missing_signals
from cosim.simulation.recorder import set_point
from cosim.workflows.live.seat import Seat

_FIRST_PLOTS = 3
_MOST_SAMPLES = 5000  # in one message, so that a long history does not hold up the run


class Plots:
    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._robot = robot = seat.scenario.robot
        self._missing = {name: set(missing_signals(robot, name)) for name in seat.loops}
        lead, *ghost = seat.loops
        reference = seat.scenario.setup.reference
        self._wanted = [s for s in robot.measurements if s.name in (reference or ())]
        self._axes = tracked_axes(robot, reference)
        self._gaps = gap_units(robot, ghost[0]) if ghost else {}
        given = [
            s
            for s in (*seat.lead.signals, *body_rate_signals(robot))
            if s.name not in self._missing[lead]
        ]
        given += [Signal(f"{s.name}_ref", s.unit, "reference") for s in self._wanted]
        if self._axes and self._missing[lead].isdisjoint(self._axes):
            given.append(TRACKING_ERROR)
        self._traces = {s.name: Trace(s.name, s.unit, s.role) for s in given}

    def outline(self) -> dict[str, Any]:
        names = dict.fromkeys([*self._robot.featured, *self._traces])
        shown = [name for name in names if name in self._traces][:_FIRST_PLOTS]
        gaps = [Trace(gap_name(name), unit, "gap") for name, unit in self._gaps.items()]
        shown += [trace.name for trace in gaps[:1]]
        plants = [plant(name) for name in self._seat.loops]
        return outline(Contents(plants, [*self._traces.values(), *gaps], shown))

    def since(self, first: int) -> tuple[int, dict[str, dict[str, list[float]]]]:
        """Return how many samples follow from `first` on, and their columns by plant."""
        rows = {name: loop.rows(first) for name, loop in self._seat.loops.items()}
        lead, *ghosts = rows
        count = min(len(rows[lead]), _MOST_SAMPLES)
        rows = {name: own[:count] for name, own in rows.items() if len(own[:count])}
        found = {name: self._columns(name, own, first) for name, own in rows.items()}
        for ghost in set(ghosts) & set(rows):
            shared, width = len(rows[ghost]), len(self._robot.measurements)
            measured = rows[ghost][:, :width], rows[lead][:shared, :width]
            with np.errstate(all="ignore"):
                apart = differences(self._robot, *measured, self._gaps)
                for name in self._gaps.keys() - apart.keys():
                    apart[name] = found[ghost][name] - found[lead][name][:shared]
            found[ghost] |= {gap_name(name): apart[name] for name in self._gaps}
        return count, {p: {n: v.tolist() for n, v in own.items()} for p, own in found.items()}

    def _columns(self, plant: str, rows: Array, first: int) -> dict[str, Array]:
        scenario, robot, end = self._seat.scenario, self._robot, first + len(rows)
        own = body_rates(robot, rows[:, : len(robot.measurements)])
        own |= zip(self._seat.loops[plant].signals, rows.T, strict=True)
        columns = {s.name: y for s, y in own.items() if s.name not in self._missing[plant]}
        for signal in self._wanted:
            columns[f"{signal.name}_ref"] = set_point(scenario, signal.name, end)[first:]
        if self._axes and self._missing[plant].isdisjoint(self._axes):
            errors = [columns[axis] - columns[f"{axis}_ref"] for axis in self._axes]
            columns[TRACKING_ERROR.name] = np.linalg.norm(errors, axis=0)
        return columns | {"t": np.arange(first, end) / scenario.sample_rate}
