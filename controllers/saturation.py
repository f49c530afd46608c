"""Saturation of a control law's demands."""


def clip(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
