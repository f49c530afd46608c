"""The built-in estimator: an extended Kalman filter on the kinematics alone."""

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array, Reading
from cosim.control.sensing.kinematics import Kinematics
from cosim.control.sensing.sampling import spans
from cosim.control.sensing.sensors import Level
from cosim.mechanism.effects import clock_names
from cosim.plants.protocol import Halt
from cosim.robot.measurements import continuous, measurement_column
from cosim.symbolic.expressions import Buffered, column


class Kalman:
    """An error-state filter. It sees the nominal robot, the start and samples, not the truth."""

    def __init__(self, model: Kinematics, start: Reading) -> None:
        # Imported late: SciPy is slow to load, and most runs have no sensors.
        from scipy.linalg.lapack import dposv

        self._solve = dposv
        robot, sensors = model.robot, model.sensors
        estimate, error = ca.SX.sym("estimate", 4 + model.size), ca.SX.sym("error", model.size)
        latest = ca.SX.sym("latest", sum(len(sensor.channels) for sensor in sensors))
        previous = ca.SX.sym("previous", len(start))
        samples = [latest[span] for span in spans(sensors)]

        observations = model.observations(estimate, samples)
        innovation = column(part.innovation for part in observations)
        # CasADi stores by column, so the transpose reads as NumPy's rows.
        self._linearise = Buffered(
            [estimate, latest], [innovation, -model.jacobian(innovation, estimate).T]
        )
        self._jacobian = self._linearise.outputs[1].reshape(-1, model.size)
        self._sources = [part.sensor for part in observations for _ in part.variances]
        self._variances = np.array([v for part in observations for v in part.variances])
        self._selections: dict[tuple[int, ...], tuple[NDArray[np.intp], Array]] = {}

        best = model.corrected(estimate, error)
        pairs = zip(sensors, samples, strict=True)
        levels = {sensor.actuator: value for sensor, value in pairs if isinstance(sensor, Level)}
        time = ca.SX.sym("t")
        levels |= dict.fromkeys(clock_names(robot.mechanism), time)
        measured = measurement_column(robot, robot.measure(model.motion(best)), levels)
        self._advance = Buffered(
            [estimate, latest, error, previous, time],
            [
                continuous(robot, measured, previous),
                model.propagated(best, model.period),
                model.attitude_transition(best).T,
            ],
        )
        self._model = model
        self.reset(start)

    def reset(self, start: Reading) -> None:
        model = self._model
        self._linearise.inputs[0][:] = model.initial(start)
        self._advance.inputs[3][:] = np.asarray(start)
        self._transition = model.transition(model.period)
        self._attitude_transition = self._transition[:3].reshape(-1)
        self._covariance, self._process_noise = model.covariances()

    def update(self, tick: int, latest: Array, arrived: tuple[int, ...]) -> list[float]:
        linearise, advance, covariance = self._linearise, self._advance, self._covariance
        estimate, samples, error, previous, time = advance.inputs
        time[0] = tick * self._model.period
        estimate[:], samples[:], linearise.inputs[1][:] = linearise.inputs[0], latest, latest
        rows, noise = self._selections.get(arrived) or self._select(arrived)
        error[:] = 0.0
        if len(rows):
            linearise.run()
            jacobian = self._jacobian.take(rows, 0)
            shared = jacobian.dot(covariance)
            _, gain, failed = self._solve(shared.dot(jacobian.T) + noise, shared)
            if failed:
                raise Halt("controller_error", "the estimator diverged")
            error[:] = linearise.outputs[0].take(rows).dot(gain)
            covariance = covariance - gain.T.dot(shared)
        advance.run()
        previous[:], linearise.inputs[0][:], self._attitude_transition[:] = advance.outputs
        covariance = self._transition.dot(covariance).dot(self._transition.T)
        self._covariance = (covariance + covariance.T) * 0.5 + self._process_noise
        measurements: list[float] = previous.tolist()
        return measurements

    def _select(self, arrived: tuple[int, ...]) -> tuple[NDArray[np.intp], Array]:
        rows = np.flatnonzero([source is None or source in arrived for source in self._sources])
        self._selections[arrived] = rows, np.diag(self._variances[rows])
        return self._selections[arrived]
