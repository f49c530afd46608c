from dataclasses import replace

import made_up
import numpy as np
import pytest

from cosim.base.errors import InputError
from cosim.base.signals import Signal
from cosim.display.scene.layout import lay_out
from cosim.display.scene.posing import LiveAnimator, erasures, recorded_tracks
from cosim.mechanism.decor import Ink, Propeller
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.parts import Link
from cosim.mechanism.shapes import Shape, Sphere
from cosim.mechanism.world import World

T = np.linspace(0, 1, 61)
PUCK = Mechanism(
    "puck",
    (Link("body", visuals=(Shape(Sphere(0.05)), Shape(Sphere(0.01), name="still"))),),
    world=World("wall", board=(2.0, 2.0)),
    actuators=(Thruster(name="fan", link="body", torque=0.1),),
    decor=(Propeller("fan", 0.1, replaces="still"), Ink((0, 0), (0.6, 0.4), "body", 0.08, 0.002)),
)


def stroke(height=0.0, command=0.0):
    """Along y = 0.1, from x = -0.5 to 0.5."""
    columns = {Signal("t", "s", "time"): T, Signal("fan_command", "1", "input"): command + 0 * T}
    configuration = np.tile([0, 0.1, height, 1.0, 0, 0, 0], (len(T), 1))
    configuration[:, 0] = T - 0.5
    return made_up.recording("engine", columns, configuration)


def test_ink_goes_where_and_when_the_eraser_passes():
    layout = lay_out(PUCK)
    (gone,) = erasures(layout, stroke())
    x, y = layout.writings[0].middles.T
    assert np.abs(x).max() <= 0.3
    assert np.abs(y).max() <= 0.2
    under = np.abs(y - 0.1) <= 0.04
    assert under.sum() > 100
    assert np.array_equal(np.isfinite(gone), under)
    touched = x[under] + 0.5 - np.sqrt(0.04**2 - (y[under] - 0.1) ** 2)
    assert gone[under] == pytest.approx(touched + 1 / 120, abs=1 / 120 + 1e-9)
    assert np.isinf(erasures(layout, stroke(height=0.01))[0]).all()


@pytest.mark.parametrize(("command", "rate"), [(0.0, 0.0), (0.25, -12.0), (1.0, -24.0), (9, -24.0)])
def test_a_propeller_turns_with_its_thrust_and_against_its_torque(command, rate):
    layout = lay_out(PUCK)
    body, propeller = layout.bodies
    assert len(body.parts) == 1
    rotations = recorded_tracks(layout, stroke(command=command), T)[propeller.name].rotations
    assert (rotations[:-1].inv() * rotations[1:]).as_rotvec()[:, 2] == pytest.approx(rate / 60)


def test_frame_by_frame_gives_what_the_recording_gives_and_starts_afresh():
    layout, run = lay_out(PUCK), stroke(command=0.5)
    animator = LiveAnimator(layout)
    for t, configuration in zip(T, run.configuration, strict=True):
        last = animator.pose(t, configuration, {"fan_command": 0.5})
    for name, track in recorded_tracks(layout, run, T).items():
        assert last[name].quaternions[0] == pytest.approx(track.quaternions[-1])
    assert np.array_equal(animator.inked[0], np.isinf(erasures(layout, run)[0]))
    animator.pose(0.0, run.configuration[0], {})
    assert animator.inked[0].all()


def test_frame_by_frame_a_flywheel_that_turns_once_a_frame_does_not_stand_still():
    animator = LiveAnimator(lay_out(made_up.unicycle()))
    for frame in range(2):
        angles = [0.0, frame * 2 * np.pi]
        poses = animator.pose(frame / 30, np.array([0, 0, 0, 1, 0, 0, 0, *angles]), {})
    assert poses["flywheel"].rotations.as_rotvec()[0, 1] == pytest.approx(0.3)


def test_a_propeller_needs_its_thruster():
    with pytest.raises(InputError, match="thruster 'fin'"):
        lay_out(replace(PUCK, decor=(Propeller("fin", 0.1),)))
