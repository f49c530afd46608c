"""A scenario once it is built: checked, in SI units, and ready to run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cosim.base.document import Document
from cosim.base.recording import StopReason
from cosim.control.controller import Setup
from cosim.control.plugins import Plugin
from cosim.control.sensing.observer import Sensing
from cosim.plants.engine_settings import Solver
from cosim.robot.interface import Robot
from cosim.scenario import spec
from cosim.scenario.changes import Change
from cosim.scenario.disturbance_schedule import Spell
from cosim.scenario.imperfections import Imperfection
from cosim.scenario.sampling import Sampling

ENGINE = "engine"


@dataclass(frozen=True)
class Bounds:
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Expectation:
    stops: tuple[StopReason, ...]
    metrics: Mapping[str, Bounds]
    states_stop: bool = False  # if not, finishing is only the default


@dataclass(frozen=True, eq=False, kw_only=True)
class Scenario:
    """`spec` is what it was built from, with absolute paths: building that gives it again."""

    name: str
    description: str
    spec: spec.Scenario
    warnings: tuple[str, ...]
    files: tuple[Path, ...]  # those that the spec names
    document: Document
    setup: Setup
    engine_robot: Robot  # differs from the nominal one by `[engine.parameters]`
    initial: Mapping[str, float]
    rate: float  # [Hz] of the controller
    ticks: int
    seed: int
    controller: Plugin | None
    settle: float  # [s] before which the tracking error is not counted
    sensing: Sensing | None  # without it, the controller sees the true state
    imperfections: Mapping[int, Imperfection]  # by the actuator's place among the inputs
    spells: tuple[Spell, ...]
    solver: Solver
    accuracy: float  # of each integration step of a model, in SI units
    models: tuple[str, ...]
    tolerances: Mapping[str, Mapping[str, float]]  # by model, then by signal
    expectations: Mapping[str, Expectation]  # by plant; those listed are judged
    metric_units: Mapping[str, str]  # of every metric that a run could give
    changes: tuple[Change, ...] = ()  # in order of time
    wanted_metrics: tuple[str, ...] = ()  # beyond the usual ones and those with bounds
    model_robot: Robot | None = None  # for `exact` to run in place of the nominal one
    sampling: Sampling = field(default_factory=Sampling)

    @property
    def sample_rate(self) -> float:
        """[Hz] at which a run is sampled and judged: never below the control rate."""
        return self.rate * self.sampling.per_period

    @property
    def record_rate(self) -> float:
        """[Hz] of the samples that a result keeps."""
        return self.sample_rate / self.sampling.stride

    @property
    def robot(self) -> Robot:
        return self.setup.robot

    def robot_of(self, plant: str) -> Robot:
        return self.engine_robot if plant == ENGINE else self.model_robot or self.robot
