"""Gains are named for what they are, and a slider changes the option that it names."""

from contextlib import closing
from types import SimpleNamespace
from typing import Annotated

import pytest
import urdfs

import cosim
from cosim.base.registry import registered
from cosim.control.plugins import Plugin
from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.live.knobs import gains
from cosim.workflows.live.session import Session
from cosim.workflows.live.steering import Steering


def knobs_of(factory, built=None):
    return gains(SimpleNamespace(controller=Plugin("", factory, {}), robot=None), built)


@pytest.mark.parametrize("name", registered("controllers"))
def test_every_built_in_gain_has_a_meaning(name):
    for knob in knobs_of(registered("controllers")[name].load()):
        assert ": " in knob.label or knob.label.split()[1] in ("kp", "kd", "ki")


def test_a_users_controller_names_its_own():
    def mine(
        plain=1.0,
        k: Annotated[float, "N/m", "stiffness"] | None = 2.0,
        pd: Annotated[tuple[float, float], "1", "on lean [N/rad]", "on its rate"] = (3.0, 4.0),
        listed=(5.0,),
    ):
        pass

    built = SimpleNamespace(tunable={("table", "x"): (6.0, "m", "reach")})
    assert [knob.label for knob in knobs_of(mine, built)] == [
        *("plain", "k: stiffness [N/m]", "pd on lean [N/rad]", "pd on its rate"),
        *("listed 1", "reach [m]"),
    ]
    with pytest.raises(cosim.InputError, match="tunable"):
        knobs_of(mine, SimpleNamespace(tunable=["k"]))


@pytest.mark.parametrize(
    ("controller", "label"),
    [
        ({"use": "lqr", "scales": {"hinge": "5 deg"}}, "scale of hinge [rad]"),
        ({"use": "joint-pid", "gains": {"hinge": {"kp": 5, "kd": 1}}}, "kp of hinge [N m/rad]"),
        ({"use": "computed-torque"}, "bandwidth: joints' bandwidth [rad/s]"),
    ],
)
def test_a_designed_controllers_sliders_stand_at_what_it_uses(tmp_path, controller, label):
    arm = urdfs.link("arm", com="0 0 -0.3")
    path = tmp_path / "arm.urdf"
    path.write_text(urdfs.robot('<link name="base"/>', arm, urdfs.joint("hinge", "base", "arm")))
    typed = {"robot": str(path), "duration": 0.1, "actuators": {"hinge": {"mode": "torque"}}}
    with closing(Session(load_scenario(typed | {"controller": controller}), "exact")) as session:
        (seat,) = session.seats.values()
        steering, before = Steering(seat, 1.0), seat.lead.controller.feedback_gains.K
        knobs = steering.knobs["controller"]
        index = [knob.label for knob in knobs].index(label)
        for factor, is_same in ((1 + 1e-9, True), (2, False)):
            steering.turn("controller", index, factor * knobs[index].value)
            steering.apply()
            session.advance(1)
            assert (pytest.approx(before) == seat.lead.controller.feedback_gains.K) == is_same
