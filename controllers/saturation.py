"""Limits on what a control law asks for."""


def clip(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
