"""Predicting a held-out window, of which nothing after the lead-in may be known."""

from collections.abc import Mapping

import numpy as np

from cosim.base.signals import Array
from cosim.workflows.fit.candidate import Candidate, Structure
from cosim.workflows.fit.forecast import Trace
from cosim.workflows.fit.loss import Loss
from cosim.workflows.fit.multiple_shooting import Shot, logged_at
from cosim.workflows.fit.windows import Window

_RECENT = 5  # samples, through which a line gives a velocity that was not logged


def predicted(window: Window, model: Candidate, loss: Loss, guess: Mapping[str, float]) -> Trace:
    """`guess` is of the window's start."""
    structure, lead = model.structure, window.lead
    before = Shot(window.part(0, lead, "fitted"), structure, guess)
    if lead > 1:
        before.settle(model, loss)
    if window.start == "fitted":
        shot, first = Shot(window, structure, before.named_start), lead
    else:
        if lead > 1:
            guess = dict(zip(structure.names, before.run(model)[0][-1].tolist(), strict=True))
        shot, first = Shot(window.part(lead - 1, None, window.start), structure, guess), 1
    motion, read = shot.run(model)
    return _trace(window, structure, read[first:], motion[first:])


def held(window: Window, structure: Structure) -> Trace:
    """Each pose goes on at the velocity that it had, and every other signal stays as it was."""
    lead, kinematics = window.lead, structure.kinematics
    began, logged = window.t[lead - 1], logged_at(window, lead - 1)
    if window.start == "rest":
        logged |= dict.fromkeys(kinematics.velocities, 0.0)
    rates = kinematics.rates(np.array([logged.get(name, np.nan) for name in structure.names]))

    def line(name: str, otherwise: float) -> Array:
        t, value, rate = window.t[lead:], logged.get(name, otherwise), rates.get(name, 0.0)
        if name not in logged or name not in kinematics.poses:
            return np.full(len(t), value)
        channel = window.record.measured[name]
        end = int(channel.t.searchsorted(began + 1e-7))
        recent = slice(max(end - max(_RECENT, lead // 8), 0), end)
        times = channel.t[recent] - channel.t[end - 1]
        if name not in rates and len(times) > 1:
            rate, value = np.polyfit(times, channel.values[recent], 1)
        return np.asarray(value + rate * (t - channel.t[end - 1]))

    usual = structure.scenario.setup.start
    read = np.column_stack([line(gauge.name, 0.0) for gauge in structure.gauges])
    motion = np.column_stack([line(name, usual[name]) for name in structure.names])
    return _trace(window, structure, read, motion)


def _trace(window: Window, structure: Structure, read: Array, motion: Array) -> Trace:
    lead, measured = window.lead, window.measured[window.lead :].copy()
    for index, gauge in enumerate(structure.gauges):
        # An accelerometer's first sample depends on the velocity before the prediction began.
        known = window.measured[0 if window.start == "fitted" else lead - 1 : lead, index]
        if gauge.kind == "a" and np.isnan(known).all():
            measured[np.isnan(measured[:, index]).argmin(), index] = np.nan
    began, t = float(window.t[lead - 1]), window.t[lead:]
    return Trace(window.record.source, began, t, measured, read, motion)
