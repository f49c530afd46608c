"""How many calls of an FMU's step make one period."""

import math
import re
from typing import Any

from cosim.base.section import Section


def is_from_fmi_kit(description: Any) -> bool:
    """Simulink's FMI Kit declares a variable step for code that only has a fixed one."""
    return "FMI Kit" in (description.generationTool or "")


def steps_in(period: float, description: Any, table: Section, file: str) -> int:
    interface = description.coSimulation
    is_variable = interface.canHandleVariableCommunicationStepSize
    internal = _seconds(interface.fixedInternalStepSize)
    preferred = _seconds(getattr(description.defaultExperiment, "stepSize", None))

    def count(step: float, key: str = "use") -> int:
        if not _divides(step, period):
            raise table.error(
                key,
                f"{file} steps by {step:g} s, and the control period of {period:g} s is "
                f"no whole multiple of that. Set controller.rate to {1 / step:.10g} Hz, or to that "
                "divided by a whole number, and do likewise with any [record] rate.",
            )
        return round(period / step)

    if "step" in table:
        step, fixed = table.number("step", "s", sign="positive"), internal
        if not is_variable:
            fixed = internal or preferred
        if fixed and not _divides(fixed, step):
            raise table.error("step", f"{file} has a fixed step of {fixed:g} s. Remove this key.")
        return count(step, "step")
    if internal:
        steps = count(internal)
        return 1 if is_variable else steps
    if not preferred:
        return 1
    if not is_variable:
        return count(preferred)
    tool = description.generationTool or ""
    # With a solver such as ode4, FMI Kit's code keeps time. Without, it may only count calls.
    keeps_time = re.search(r"\bode\d", tool)
    if is_from_fmi_kit(description) and (_divides(preferred, period) or not keeps_time):
        return count(preferred)
    if tool != "cosim" and not math.isclose(preferred, period, rel_tol=1e-9):
        remedy = f'{table.key[0]}.step = "{preferred:.10g} s"'
        if not _divides(preferred, period):
            remedy = f'controller.rate = "{1 / preferred:.10g} Hz"'
        table.warn(
            "use",
            f"{file} has a stepSize of {preferred:g} s, but says that its step can vary, and is "
            f"stepped by {period:g} s. If it takes one fixed step per call, as code from Simulink "
            f"may, it runs at {preferred / period:.3g} times its speed: set {remedy}. If its step "
            f'does vary, say so with {table.key[0]}.step = "{period:.10g} s".',
        )
    return 1


def _seconds(declared: str | float | None) -> float:
    """Zero where the FMU states no usable step."""
    try:
        step = float(declared or 0)
    except ValueError:
        return 0.0
    return step if 0 < step < math.inf else 0.0


def _divides(step: float, span: float) -> bool:
    return math.isclose(round(span / step) * step, span, rel_tol=1e-9)
