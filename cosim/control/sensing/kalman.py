"""The built-in estimator: an extended Kalman filter on the kinematics alone."""

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array, Reading
from cosim.control.sensing.kinematics import Kinematics
from cosim.control.sensing.sampling import spans
from cosim.control.sensing.sensors import Level
from cosim.plants.protocol import Halt
from cosim.robot.measurements import continuous, measurement_column
from cosim.symbolic.expressions import Buffered, column


class Kalman:
    """It is given the nominal robot, the start and the samples, and never the truth."""

    def __init__(self, model: Kinematics, start: Reading) -> None:
        # Imported late: SciPy is slow to load, and most runs have no sensors.
        from scipy.linalg.lapack import dposv

        self._solve = dposv
        robot, sensors = model.robot, model.sensors
        belief, error = ca.SX.sym("belief", 4 + model.size), ca.SX.sym("error", model.size)
        latest = ca.SX.sym("latest", sum(len(sensor.channels) for sensor in sensors))
        previous = ca.SX.sym("previous", len(start))
        samples = [latest[span] for span in spans(sensors)]

        evidence = model.evidence(belief, samples)
        surprise = column(part.surprise for part in evidence)
        # CasADi stores by column, so the transpose reads as NumPy's rows.
        self._weigh = Buffered([belief, latest], [surprise, -model.slope(surprise, belief).T])
        self._slope = self._weigh.outputs[1].reshape(-1, model.size)
        self._sources = [part.sensor for part in evidence for _ in part.variances]
        self._variances = np.array([v for part in evidence for v in part.variances])
        self._selections: dict[tuple[int, ...], tuple[NDArray[np.intp], Array]] = {}

        best = model.corrected(belief, error)
        pairs = zip(sensors, samples, strict=True)
        levels = {sensor.actuator: value for sensor, value in pairs if isinstance(sensor, Level)}
        measured = measurement_column(robot, robot.measure(model.motion(best)), levels)
        self._conclude = Buffered(
            [belief, latest, error, previous],
            [
                continuous(robot, measured, previous),
                model.after(best, model.period),
                model.carried(best).T,
            ],
        )
        self._weigh.inputs[0][:] = model.initial(start)
        self._conclude.inputs[3][:] = np.asarray(start)
        self._transition = model.transition(model.period)
        self._carried = self._transition[:3].reshape(-1)
        self._covariance, self._added = model.covariances()

    def update(self, tick: int, latest: Array, arrived: tuple[int, ...]) -> list[float]:
        weigh, conclude, covariance = self._weigh, self._conclude, self._covariance
        belief, samples, error, previous = conclude.inputs
        belief[:], samples[:], weigh.inputs[1][:] = weigh.inputs[0], latest, latest
        rows, noise = self._selections.get(arrived) or self._select(arrived)
        error[:] = 0.0
        if len(rows):
            weigh.run()
            slope = self._slope.take(rows, 0)
            shared = slope.dot(covariance)
            _, gain, failed = self._solve(shared.dot(slope.T) + noise, shared)
            if failed:
                raise Halt("controller_error", "the estimator diverged")
            error[:] = weigh.outputs[0].take(rows).dot(gain)
            covariance = covariance - gain.T.dot(shared)
        conclude.run()
        previous[:], weigh.inputs[0][:], self._carried[:] = conclude.outputs
        covariance = self._transition.dot(covariance).dot(self._transition.T)
        self._covariance = (covariance + covariance.T) * 0.5 + self._added
        estimate: list[float] = previous.tolist()
        return estimate

    def _select(self, arrived: tuple[int, ...]) -> tuple[NDArray[np.intp], Array]:
        rows = np.flatnonzero([source is None or source in arrived for source in self._sources])
        self._selections[arrived] = rows, np.diag(self._variances[rows])
        return self._selections[arrived]
