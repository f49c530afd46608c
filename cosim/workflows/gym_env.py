"""`gym_env`. It can be imported without Gymnasium, which is an extra."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeAlias

from cosim.base.extras import require
from cosim.base.signals import Reading
from cosim.scenario.scenario import ENGINE
from cosim.scenario.toml.reader import Overrides, Source
from cosim.simulation.randomisation import Distributions

# Takes the time, the true outputs after a step and the inputs that were held during it.
Reward: TypeAlias = Callable[[float, Reading, Reading], float]


def gym_env(
    scenario: Source,
    reward: Reward,
    *,
    plant: str = ENGINE,
    overrides: Overrides | None = None,
    initial: Distributions | None = None,
    parameters: Distributions | None = None,
) -> Any:
    """A scenario's plant as a `gymnasium.Env`, with the agent in place of its controller.

    `reward(t, y, u)` scores each step. `initial` and `parameters` are drawn for each episode:
    by name, a range `(low, high)` or a function of a NumPy random generator.
    """
    require("gymnasium", "gym")
    environment = import_module("cosim.workflows.gym_environment").Environment
    return environment(scenario, reward, plant, overrides, initial, parameters)
