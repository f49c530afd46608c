"""A scenario once it is built: checked, in SI units, and ready to run."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from cosim.analysis.clearance.request import Request
from cosim.analysis.sizing import SizingRequest
from cosim.base.document import Document
from cosim.base.recording import StopReason
from cosim.base.section import Section
from cosim.control.controller import Setup
from cosim.control.plugins import Plugin
from cosim.control.sensing.observer import Sensing
from cosim.mechanism.world import World
from cosim.plants.engine_settings import Solver
from cosim.robot.interface import Robot
from cosim.scenario.changes import Change
from cosim.scenario.disturbance_schedule import Spell
from cosim.scenario.imperfections import Imperfection
from cosim.scenario.sampling import Sampling
from cosim.scenario.spec import Scenario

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


@dataclass(frozen=True)
class Steered:
    """Marks a scenario that repeats a live run."""

    original_duration: float  # [s] for which its expectations and tolerances were written
    is_judged: bool  # by those, since it still has that duration


@dataclass(frozen=True, eq=False, kw_only=True)
class BuiltScenario:
    """`spec` is what it was built from, with absolute paths: building that gives it again."""

    name: str
    description: str
    spec: Scenario
    warnings: tuple[str, ...]
    files: tuple[Path, ...]  # those that the spec names
    world: World  # the surface, gravity and obstacles
    nominal_robot: Robot  # in its default world; `robot` is this one, put in `world`
    # The same two with `[engine.parameters]`, if there are any. Gravity may be a parameter.
    engine_parts: tuple[Robot, World] | None
    setup: Setup  # what a controller may know
    initial: Mapping[str, float]
    rate: float  # [Hz] of the controller
    ticks: int
    seed: int
    controller: Plugin | None
    equations: Plugin | None  # the user's own, from `[published]`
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
    is_brief: bool = False  # runs may leave out the metrics and signals that nobody asked for
    model_robot: Robot | None = None  # for `exact` to run in place of the nominal one
    contact_accuracy: float | None = None  # in place of `accuracy`, for steps through a contact
    ideal_contact: bool = False  # `exact` never slips, and ends at a stop or a touch
    sampling: Sampling = field(default_factory=Sampling)
    clearance: Request | None = None
    sizing: SizingRequest = field(default_factory=SizingRequest)
    # The gaps allowed from a measured log: by plant, then by signal.
    log_tolerances: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    # The RMS errors allowed to a fitted model on data that the fit did not use, by signal.
    fit_tolerances: Mapping[str, float] = field(default_factory=dict)
    steered: Steered | None = None

    @property
    def duration(self) -> float:
        """[s] A steered run may end before the task that its controller was given."""
        return min(self.setup.duration, self.ticks / self.rate)

    @property
    def sample_rate(self) -> float:
        """[Hz] at which a run is sampled and judged: never below the control rate."""
        return self.rate * self.sampling.per_period

    @property
    def record_rate(self) -> float:
        """[Hz] of the samples that a result keeps."""
        return self.sample_rate / self.sampling.stride

    @cached_property
    def robot(self) -> Robot:
        return in_world(self.nominal_robot, self.world)

    @cached_property
    def engine_robot(self) -> Robot:
        return in_world(*self.engine_parts) if self.engine_parts else self.robot

    def solved_by(self, solver: Solver) -> "BuiltScenario":
        return replace(self, solver=solver)

    def robot_of(self, plant: str) -> Robot:
        return self.engine_robot if plant == ENGINE else self.model_robot or self.robot

    def placing_errors(self) -> AbstractContextManager[None]:
        """Put the scenario's name before any InputError that is raised inside."""
        return Section(Document(self.name, {}, Path())).at()


def in_world(robot: Robot, world: World) -> Robot:
    if robot.mechanism.world is world:
        return robot
    return robot.replaced(mechanism=replace(robot.mechanism, world=world))
