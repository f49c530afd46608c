"""MPC on `gyrobot/tight-turn`, against the `virtual-robot` tracker and against the clock.

The time is the CPU's for the whole loop, plant included, without deriving and compiling.
"""

import math
from collections.abc import Iterator

from measuring import Row, at_least, table

import cosim

_SCENARIO = "gyrobot/tight-turn"


def _run(plant: str, controller: dict[str, object] | None = None) -> cosim.Recording:
    overrides = {"controller": controller} if controller else {}
    run = cosim.run(_SCENARIO, plant=plant, overrides=overrides).runs[plant]
    if run.stop.reason != "finished":
        raise RuntimeError(f"{controller or 'mpc'} on {plant} ended as {run.stop.reason}")
    return run


def _told(run: cosim.Recording) -> str:
    tilt, torque = (abs(run[name]).max() for name in ("tilt", "tilt_torque"))
    error = run.metrics["tracking_max"]
    return f"{error:.2f} m off the path, {math.degrees(tilt):.1f}° of tilt, {torque:.2f} N m"


def rows() -> Iterator[Row]:
    for plant in ("exact", "engine"):
        errors = []
        for share in (0.85, 1.0, 1.2):
            run = _run(plant, {"use": "virtual-robot", "tilt_share": share})
            errors.append(run.metrics["tracking_max"])
            yield Row(f"`virtual-robot` with `tilt_share` {share:g}, `{plant}`", _told(run))
        run = _run(plant)
        met = run.metrics["tracking_max"] < min(errors) and not run.events
        yield Row(f"`mpc`, `{plant}`", _told(run), "a smaller error, within the limits", met)
    pace = max(run.duration / run.cpu_seconds for run in map(_run, ["exact"] * 3))
    yield at_least("`mpc` on `exact`: simulated time against CPU time", pace, 1)


if __name__ == "__main__":
    print(table(rows()))
