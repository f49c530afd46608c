"""A judged tolerance or expectation, and the status that a set of them earns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Status: TypeAlias = Literal["pass", "fail", "unjudged"]


@dataclass(frozen=True)
class Check:
    """One tolerance or expectation of the scenario, such as `tolerance.exact.lean`."""

    key: str
    plant: str
    wanted: str  # "at most 6 mm"
    found: str  # "4.41 mm"
    passed: bool
    stated: bool = False  # by the scenario; older results do not say

    @property
    def asked(self) -> bool:
        """A run is expected to finish even if the scenario asks for nothing."""
        by_default = self.own_key == f"expect.{self.plant}.stop" and self.wanted == "finished"
        return self.stated or not by_default

    @property
    def robot(self) -> str:
        """In a team, whose check it is. The team's own have no robot."""
        return self.key.split(".")[1] if self.key.startswith("robots.") else ""

    @property
    def own_key(self) -> str:
        """The key within its robot's table."""
        return self.key.removeprefix(f"robots.{self.robot}.")


def lack(reason: str | None) -> str:
    """What stands in place of a metric with no value. The whole reason is among the warnings."""
    if not reason:
        return "not measured in this run"
    return f"not measured ({re.split(r'[:.](?: |$)', reason)[0]})"


def status_of(checks: Sequence[Check]) -> Status:
    if not all(check.passed for check in checks):
        return "fail"
    return "pass" if any(check.asked for check in checks) else "unjudged"
