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
        by_default = self.key == f"expect.{self.plant}.stop" and self.wanted == "finished"
        return self.stated or not by_default


def lack(reason: str | None) -> str:
    """What stands in place of a metric with no value. The whole reason is among the warnings."""
    if not reason:
        return "not measured in this run"
    return f"not measured ({re.split(r'[:.](?: |$)', reason)[0]})"


def status_of(checks: Sequence[Check]) -> Status:
    if not all(check.passed for check in checks):
        return "fail"
    return "pass" if any(check.asked for check in checks) else "unjudged"
