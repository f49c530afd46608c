"""A scenario's stepper behind Gymnasium's interface."""

import inspect
import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from numbers import Real
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from cosim.base.document import join_key
from cosim.base.errors import InputError
from cosim.base.signals import Array, Signal, reading_type
from cosim.control.readings import reading_of
from cosim.plants.protocol import Halt
from cosim.robot.body_parameters import all_parameters
from cosim.robot.coverage import missing_signals
from cosim.scenario.scenario import ENGINE
from cosim.scenario.toml.reader import Overrides, Source, load_scenario
from cosim.simulation.commands import bad_command
from cosim.simulation.plants import starting_at
from cosim.simulation.randomisation import Distributions, Randomisation
from cosim.simulation.stepper import Stepper
from cosim.workflows.gym_env import Reward

Info: TypeAlias = dict[str, Any]

# These end the task. Any other stop is the simulation's failure, and no fault of the agent's.
_TERMINAL = ("fell", "outside_model")
_NOT_OF_THE_PLANT = ("path", "changes", "sensors", "estimator", "tolerance", "expect")


class Environment(gymnasium.Env[Array, Array]):
    """`inputs` and `observations` are the signals in an action and in an observation."""

    def __init__(
        self,
        scenario: Source,
        reward: Reward,
        plant: str,
        overrides: Overrides | None,
        initial: Distributions | None,
        parameters: Distributions | None,
    ) -> None:
        _check_reward(reward)
        self._scenario = loaded = load_scenario(scenario, overrides, for_engine=plant == ENGINE)
        self._reward = reward
        robot, reference = loaded.robot_of(plant), loaded.setup.reference
        if not robot.inputs:
            raise InputError(f"{loaded.name} has no input to act on. Add one under [actuators].")
        settable = [*robot.settable, *(level.name for level in robot.levels.values())]
        units = {s.name: s.unit for s in robot.measurements if s.name in settable}
        self._initial = Randomisation("initial", initial, units)
        units = {parameter.name: parameter.unit for parameter in all_parameters(robot)}
        self._parameters = Randomisation("parameters", parameters, units)
        for name, ends in self._initial.ranges.items():
            for end in ends:
                starting_at(loaded, {name: end})

        self._stepper = self._nominal = Stepper(loaded, plant)
        planned = [s for s in robot.measurements if reference and s.name in reference]
        set_points = [Signal(f"{s.name}_ref", s.unit, "reference") for s in planned]
        columns = [reference[signal.name][: loaded.ticks + 1] for signal in planned if reference]
        self._set_points = np.column_stack([np.empty((loaded.ticks + 1, 0)), *columns])
        missing, offered = missing_signals(robot, plant), (*robot.measurements, *set_points)
        self._given = np.array([signal.name not in missing for signal in offered])
        self.inputs, self.observations = robot.inputs, tuple(compress(offered, self._given))
        self.period, self.warnings = loaded.setup.period, tuple(dict.fromkeys(loaded.warnings))
        self._outputs = reading_of(robot, plant, (*self._stepper.plant.diagnostics, *set_points))
        self._inputs = reading_type(signal.name for signal in robot.inputs)
        self._is_running = False

        low, high = np.array(self._stepper.bounds, float).T
        self.action_space = gymnasium.spaces.Box(low, high, dtype=np.float64)
        shape = (len(self.observations),)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, shape, np.float64)
        arguments: Info = {"scenario": scenario, "reward": reward, "plant": plant}
        arguments |= {"overrides": overrides, "initial": initial, "parameters": parameters}
        self.spec = EnvSpec("cosim/Scenario-v0", "cosim:gym_env", kwargs=arguments)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """`options` may fix values for this episode, under "initial" and "parameters"."""
        super().reset(seed=seed)
        self._is_running, options = False, options or {}
        initial = self._initial.draw(self.np_random, options.get("initial"))
        parameters = self._parameters.draw(self.np_random, options.get("parameters"))
        if seed is None:
            seed = int(self.np_random.integers(2**31))
        stepper = self._stepper_with(parameters) if parameters else self._nominal
        if stepper is not self._stepper:
            self._stepper.close()
        self._stepper = stepper
        stepper.reset(initial or None, seed)
        if stepper.halt:
            raise InputError(f"{self._scenario.name} cannot start: {stepper.halt.detail}.")
        self._is_running = True
        observation = np.array(stepper.sensed + self._set_points[0].tolist())[self._given]
        return observation, {"t": 0.0, "seed": seed, "initial": initial, "parameters": parameters}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        if not self._is_running:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset() first.")
        stepper = self._stepper
        try:
            inputs = stepper.clip(action)
        except Halt as refusal:
            raise bad_command(refusal) from None
        try:
            stepper.step(inputs)
            halt = stepper.halt
        except Halt as failure:
            halt = failure
        terminated = halt is not None and halt.reason in _TERMINAL
        truncated = stepper.tick == self._scenario.ticks or (halt is not None and not terminated)
        self._is_running = not (terminated or truncated)
        info: Info = {"t": stepper.t}
        if not self._is_running:
            info["stop"], info["detail"] = (halt.reason, halt.detail) if halt else ("finished", "")
        if halt and not terminated:
            warnings.warn(
                f"an episode was cut short, as {halt.reason}: {halt.detail}", stacklevel=2
            )
        set_points = self._set_points[stepper.tick].tolist()
        outputs = self._outputs(stepper.observed + set_points)
        reward = self._reward(stepper.t, outputs, self._inputs(inputs))
        if not (isinstance(reward, Real | np.bool_) and math.isfinite(reward)):
            raise InputError(f"reward returned {reward!r:.60}. Return one finite number.")
        observation = np.array(stepper.sensed + set_points)[self._given]
        return observation, float(reward), terminated, truncated, info

    def close(self) -> None:
        self._is_running = False
        self._stepper.close()

    def _stepper_with(self, parameters: Mapping[str, float]) -> Stepper:
        """Only the plant has these values: the path and the estimator keep the nominal ones."""
        nominal, plant = self._scenario, self._nominal.name
        table = ("engine", "parameters") if plant == ENGINE else ("parameters",)
        changes: dict[str, object] = dict.fromkeys(_NOT_OF_THE_PLANT)
        changes["controller"] = {"rate": nominal.rate}
        changes |= {join_key((*table, name)): value for name, value in parameters.items()}
        drawn = load_scenario(nominal.spec, changes, for_engine=plant == ENGINE)
        stepper = Stepper(replace(drawn, sensing=nominal.sensing, accuracy=nominal.accuracy), plant)
        if (stepper.outputs, stepper.robot.inputs) != (self._nominal.outputs, self.inputs):
            stepper.close()
            raise InputError(f"parameters {parameters} change which signals there are. Use others.")
        return stepper


def _check_reward(reward: Reward) -> None:
    try:
        inspect.signature(reward).bind(0.0, (), ())
    except (TypeError, ValueError):
        raise InputError(
            f"reward is {reward!r:.60}. Give a function reward(t, y, u) of the time, the plant's "
            "outputs and its inputs."
        ) from None
