import json
import re
from dataclasses import replace

import numpy as np
import pytest
from machines import cart, disc, parallelogram, pendulum

from cosim.base.errors import InputError
from cosim.cli import main
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor, Thruster
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.world import World
from cosim.plants.analytic.exact import exact_model
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point
from cosim.symbolic.expressions import Buffered
from cosim.workflows.derivation.code import numpy_module
from cosim.workflows.derivation.latex import document
from cosim.workflows.derivation.terms import derive

BODY = Inertia.diagonal(1.0, (0.01, 0.02, 0.025), (0.05, 0.02, -0.1))


def chain(length, **more):
    links = tuple(Link(f"l{i}", BODY) for i in range(length + 1))
    joints = tuple(
        Joint(f"j{i}", "revolute", f"l{i}", f"l{i + 1}", Pose((0.1, 0, 0.2)), axis, damping=0.1)
        for i, axis in enumerate([(0, 0, 1), (0, 1, 0), (1, 0, 0)] * 9)
        if i < length
    )
    return Mechanism("chain", links, joints, **more)


def loaded(terms):
    module = {}
    exec(numpy_module(terms), module)
    return module


FLYER = chain(0, world=World("free"), actuators=(Thruster(name="t", link="l0", torque=0.1),))
TUMBLING = {"roll": 0.3, "pitch": 0.5, "heading": 1.0, "vx": 1.0, "wx": 2.0, "wz": -1.0}


@pytest.mark.parametrize(
    ("mechanism", "initial"),
    [
        (chain(3, actuators=(Motor(name="j1"),)), {"j1": 1, "j2": -2, "j0_rate": 2, "j2_rate": 1}),
        (chain(2, actuators=(Motor(name="j0", mode="rate"),)), {"j1": 1, "j0_rate": 0.7}),
        (parallelogram(), {"crank": 0.4, "crank_rate": 1.0}),
        (disc(), {"roll": 0.2, "pitch": 1.0, "heading": 0.5, "speed": 2.0, "wz": 1.0}),
        (cart(), {"heading": 0.5, "speed": 1.0, "wz": 2.0}),
        (FLYER, TUMBLING),
    ],
)
def test_the_module_moves_as_exact_does(mechanism, initial):
    robot = MechanismRobot(mechanism)
    module, model = loaded(derive(robot)), exact_model(robot)
    y, u = starting_point(robot, initial), [0.7] * len(robot.inputs)
    state = Buffered([model.symbols.measured], [model.start])(list(y))[0]
    slope = Buffered([model.state, model.symbols.inputs], [model.unsaturated])
    q, size = np.array([y[name] for name in module["POSITIONS"]]), len(module["VELOCITIES"])
    rates = slope(state, u)[0]
    assert module["accelerations"](q, state[-size:], u) == pytest.approx(rates[-size:], abs=1e-8)
    measure = Buffered(
        [model.state], [model.measurements[[y.keys().index(n) for n in module["POSITIONS"]]]]
    )
    moving = (measure(state + 1e-6 * rates)[0] - measure(state - 1e-6 * rates)[0]) / 2e-6
    assert module["position_rates"](q, state[-size:]) == pytest.approx(moving, abs=1e-7)


def test_a_pendulum_reads_as_in_a_textbook():
    text = document(derive(MechanismRobot(pendulum((Motor(name="pivot"),), damping=0.2))))
    assert "M_{1,1} &= 0.1\n" in text
    assert "G_{1} &= 2.943\\,\\sin q_{1}\n" in text
    assert "\\tau_{1} &= u_{1} - 0.2\\,v_{1}\n" in text


def test_names_stay_text():
    name = 'a_b"""\\end{document}%$\nraise'
    plain = pendulum()
    terms = derive(
        MechanismRobot(replace(plain, name=name, joints=(replace(plain.joints[0], name=name),)))
    )
    assert loaded(terms)["POSITIONS"] == (name,)
    assert document(terms).count("\\end{document}") == 1
    assert len(re.findall(r"(?<!\\)%", document(terms))) == 1


@pytest.mark.parametrize("length", [7, 20])
def test_a_large_mechanism_is_refused(length):
    with pytest.raises(InputError, match="too long to read"):
        derive(MechanismRobot(chain(length)))


def test_the_command_replaces_only_its_own_files(tmp_path, capsys):
    command = ["equations", "qball2/hover", "--json", "--out", str(tmp_path)]
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out)["positions"][:3] == ["x", "y", "z"]
    assert main(command) == 0
    (tmp_path / "equations.py").write_text("mine")
    assert main(command) == 2
    assert (tmp_path / "equations.py").read_text() == "mine"
