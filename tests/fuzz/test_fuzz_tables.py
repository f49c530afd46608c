"""Each table of a scenario, a team's too, and the files that they name.

A case is refused with a place, or runs for a few ticks to finite numbers.
"""

import io
import tomllib

import numpy as np
import pytest
import tomli_w
from fuzz.fuzzing import fuzz
from fuzz.mutations import mutate_binary, mutate_bytes, mutate_data, mutate_number, mutate_xml
from fuzz.test_fuzz_machines import TICKS, run_briefly
from PIL import Image

from cosim.base.bitmap import read_dark_pixels
from cosim.cad.reading import read_cad
from cosim.scenario.toml.team import load_any
from cosim.simulation.team.loop import TeamLoop

BALL = """<link name="ball"><inertial><mass value="1"/>
<inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><geometry><sphere radius="0.1"/></geometry></collision></link>"""
ARM = """<link name="base"/>
<joint name="turn" type="continuous"><parent link="base"/><child link="ball"/>
<origin xyz="0 0 0.5"/><axis xyz="0 1 0"/></joint>"""
XACRO = """<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:arg name="size" default="0.1"/><xacro:property name="r" value="$(arg size)"/>
<xacro:include filename="ball.urdf"/>
<xacro:macro name="leg" params="name side:=1 *origin">
<link name="${name}"><collision><geometry><sphere radius="${r / 2}"/></geometry></collision>
</link><joint name="${name}_hip" type="continuous"><parent link="ball"/><child link="${name}"/>
<xacro:insert_block name="origin"/><xacro:if value="${side > 0}"><axis xyz="0 1 0"/></xacro:if>
</joint></xacro:macro>
<xacro:leg name="left" side="1"><origin xyz="0 0.2 0" rpy="${pi/2} 0 0"/></xacro:leg></robot>"""
FILES = {
    "ball.urdf": f'<robot name="r">{BALL}</robot>',
    "arm.urdf": f'<robot name="r">{BALL}{ARM}</robot>',
    "wheel.urdf": f'<robot name="r">{BALL}</robot>'.replace(
        '<geometry><sphere radius="0.1"/>',
        '<origin rpy="1.5707963268 0 0"/><geometry><cylinder radius="0.1" length="0.02"/>',
    ),
    "spring.csv": "stretch [mm],force [N]\n-10,-20.5\n0,0\n10,15.5\n30,70\n",
    "damper.csv": "rate [m/s],force [N]\n-1,-2.5\n0,0\n1,1.5\n",
    "turn.csv": "t [s],turn [deg]\n0,0\n0.1,1.5\n0.2,5.5\n0.3,8\n0.4,9\n0.5,9.5\n",
}
ON_ARM, ON_FLOOR = 'robot = "arm.urdf"', 'robot = "ball.urdf"\nworld = "floor"'
PAIR = f"{ON_FLOOR}\nrobots.a.initial.x = 0.0\nrobots.b = {{ like = 'a', initial = {{ x = 1.0 }} }}"
# What is left alone, and what is changed.
SEEDS = {
    "mount": (ON_ARM, "mount = { position = [0, 0, 1.0], rpy = [0.1, 0, 0] }"),
    "fall_limit": (ON_FLOOR, "fall_limit = { x = 2.0, z = { min = 0.01, max = 3.0 }, y = false }"),
    "steered": (
        f"{ON_ARM}\nexpect.engine.turn_final = 1",
        "steered = { original_duration = 0.2, horizon = 1.0 }",
    ),
    "joint": (
        f"{ON_ARM}\nactuators.turn.mode = 'torque'",
        """[joints.turn]
        stiffness = 2.0\nrest = 0.1\ndamping = 0.01\ndrag = 0.01\narmature = 0.01\nfriction = 0.1
        static_friction = 0.2\nstribeck_rate = 0.1\nload_friction = 0.1\nbacklash = 0.01
        backlash_stiffness = 100.0""",
    ),
    "motor": (
        ON_ARM,
        """battery = { voltage = 12.6, empty_voltage = 10.5, energy = 9e3, resistance = 0.05 }
        [actuators.turn]
        mode = "position"\nkp = 2.0\nkd = 0.1\nvoltage = 12.0\nno_load_speed = 600.0
        stall_torque = 0.1\nno_load_current = 0.1\ninductance = 0.01\nrotor_inertia = 1e-6
        gear = 30.0\nefficiency = 0.8\ncurrent_limit = 2.0\nthermal_resistance = 5.0
        thermal_time = 30.0\nambient = 300.0""",
    ),
    "servo": (
        ON_ARM,
        """actuators.turn = { mode = "position", kp = 2.0, kd = 0.1, limit = 1.0, enable = true }
        imbalance.turn = "G6.3 at 3000 rpm"
        sizing = { spectra = ["turn"], spectra_from = 0.01, spectra_above = 3.0 }
        record = { loads = ["turn"], rate = 400.0 }""",
    ),
    "motion": (ON_ARM, 'motions.turn = { file = "turn.csv", column = "turn", smoothing = 1e-4 }'),
    "steps": (
        ON_ARM,
        "motions.turn = { shape = 'steps', times = [0.0, 0.2], positions = [1.0, 0], rise = 0.1 }",
    ),
    "joint path": (
        f"{ON_ARM}\nactuators.turn = {{}}\ncontroller.use = 'computed-torque'",
        "path.joints.turn = { shape = 'sine', amplitude = 0.1, frequency = 1.0, phase = 0.1 }",
    ),
    "spring": (
        ON_ARM,
        """[[springs]]
        link = "ball"\npoint = [0.1, 0, 0]\nother_point = [0.1, 0, 1.0]\nlength = 0.49
        stiffness_table = "spring.csv"\ndamping_table = "damper.csv" """,
    ),
    "bushing": (
        ON_ARM,
        """[[bushings]]
        joint = "turn"\nfree = ["z", "rx"]\nstiffness = [1e3, 1e3, 2e3]\ndamping = 5.0
        angular_stiffness = 20.0\nangular_damping = 0.1""",
    ),
    "propeller": (
        ON_FLOOR,
        """magnets = [{ link = "ball", position = [0, 0, -0.05], force = 5.0, reach = 0.1 }]
        [[propellers]]
        name = "p"\nlink = "ball"\ndirection = [0, 0, 1.0]\nspin = "cw"\ndiameter = 0.25
        top_speed = 900.0\nthrust = 12.0\npower = 190.0\ndrag = 1e-4\nlag = 0.05""",
    ),
    "contact": (
        ON_FLOOR,
        """[[contacts]]
        link = "ball"\nstiffness = "10 N/mm^1.5"\ndamping = 20.0\npenetration_depth = 1e-4
        static_friction = 0.5\ndynamic_friction = 0.4\nstiction_velocity = 0.1
        friction_velocity = 1.0""",
    ),
    "tyre": (
        'robot = "wheel.urdf"\nworld = "floor"',
        """[[tyres]]
        link = "ball"\nstiffness = 5e3\ndamping = 20.0\nlongitudinal_stiffness = 400.0
        cornering_stiffness = 300.0\nrelaxation_length = 0.03\nrolling_resistance = 0.015
        turning_friction = 0.002""",
    ),
    "field": (ON_FLOOR, "field = { size = [1.0, 1.0], centre = [0.1, 0], swath = 0.2 }"),
    "ink": (
        'robot = "wallbot"',
        """[ink]
        picture = "board.png"\nwidth = 0.5\ncentre = [0, 0.1]
        camera = { resolution = 0.01, rate = 5.0 }""",
    ),
    "team": (
        ON_FLOOR,
        """messages = { delay = 0.02, loss = 0.1 }
        expect.engine = { least_distance = { min = 0.1 }, "a.x_final" = 1.0 }
        robots.a = { initial = { x = 0.0, vx = 1.0 }, controller = { rate = 100.0 }, seed = 1 }
        robots.b = { like = "a", initial = { x = 1.0 }, fall_limit = { x = 2.0 } }
        robots.c = { robot = "arm.urdf", anchored = true, mount = { position = [0, 2.0, 0] } }""",
    ),
    "ties": (
        PAIR,
        """springs = [{ link = "a.ball", other = "b.ball", length = 1.0, damping = 1.0 }]
        [[cables]]
        name = "rope"\nlink = "a.ball"\nother = "b.ball"\nother_point = [0, 0, 0.05]\nlength = 0.99
        stiffness_table = [[0, 0], [0.1, 20.0]]""",
    ),
}


def picture(kind):
    rows = np.arange(12 * 16).reshape(12, 16)
    Image.fromarray(rows.astype(np.uint8)).save(raw := io.BytesIO(), kind)
    return raw.getvalue()


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, "utf-8")
    (tmp_path / "board.png").write_bytes(picture("PNG"))
    return tmp_path


def run(folder, kept, changed):
    data = {"format": 1, "duration": 0.4} | tomllib.loads(kept) | changed
    (path := folder / "case.toml").write_text(tomli_w.dumps(data), "utf-8")
    if "robots" not in data:
        return run_briefly(path)
    team = load_any(path)
    for plant in ("engine", "exact") if team.beat / team.solver.step <= 500 else ():
        loop = TeamLoop(team, plant)
        try:
            loop.advance(TICKS)
            assert all(np.isfinite(own.data).all() for own in loop.finish().robots.values())
        finally:
            loop.close()
    return None


@pytest.mark.slow
@pytest.mark.parametrize("name", SEEDS)
def test_a_seed_runs(folder, name):
    run(folder, SEEDS[name][0], tomllib.loads(SEEDS[name][1]))


def test_tables(folder):
    def case(rng, notes):
        kept, changed = rng.choice(list(SEEDS.values()))
        data = tomllib.loads(changed)
        mutate_data(rng, data, notes, only_numbers=rng.random() < 0.4)
        run(folder, kept, data)

    fuzz(case, 6, "case.toml")


def test_curve_files(folder):
    def case(rng, notes):
        name = rng.choice(["spring.csv", "damper.csv", "turn.csv"])
        kept, changed = SEEDS["motion" if name == "turn.csv" else "spring"]
        mutate = rng.choice([mutate_bytes, mutate_number])
        (folder / name).write_bytes(mutate(rng, FILES[name].encode(), notes))
        try:
            run(folder, kept, tomllib.loads(changed))
        finally:
            (folder / name).write_text(FILES[name], "utf-8")

    fuzz(case, 3, "case.toml")


def test_pictures(tmp_path):
    sound = {kind: picture(kind) for kind in ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")}

    def case(rng, notes):
        notes.append(kind := rng.choice(list(sound)))
        mutate = rng.choice([mutate_bytes, mutate_binary])
        (path := tmp_path / "case.png").write_bytes(mutate(rng, sound[kind], notes))
        dark = read_dark_pixels(path)
        assert dark.ndim == 2
        assert dark.size

    fuzz(case, 30, "case.png")


def test_xacro(folder):
    def case(rng, notes):
        mutate = rng.choice([mutate_bytes, mutate_number, mutate_xml])
        (path := folder / "case.xacro").write_bytes(mutate(rng, XACRO.encode(), notes))
        assert np.isfinite(read_cad(path).mechanism.mass)

    fuzz(case, 15, "case.xacro")
