"""Sound files to mutate."""

import trimesh

URDF = b"""<robot name="r">
<link name="base"><inertial><origin xyz="0 0 0.01" rpy="0 0 0"/><mass value="2"/>
<inertia ixx="0.02" iyy="0.02" izz="0.03" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><origin xyz="0 0 0"/><geometry><box size="0.3 0.3 0.1"/></geometry></collision></link>
<link name="arm"><collision><origin xyz="0.1 0 0" rpy="0 1.57 0"/>
<geometry><cylinder radius="0.01" length="0.2"/></geometry></collision></link>
<link name="bob"><inertial><mass value="0.1"/>
<inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
<visual><geometry><sphere radius="0.02"/></geometry>
<material name="m"><color rgba="1 0 0 1"/></material></visual></link>
<joint name="turn" type="revolute"><parent link="base"/><child link="arm"/>
<origin xyz="0 0 0.2" rpy="0 0 0"/><axis xyz="0 1 0"/><dynamics damping="0.01" friction="0"/>
<limit lower="-1" upper="1" effort="2" velocity="5"/></joint>
<joint name="slide" type="prismatic"><parent link="arm"/><child link="bob"/>
<origin xyz="0.2 0 0"/><axis xyz="1 0 0"/><limit lower="-1" upper="1" effort="2" velocity="1"/>
<mimic joint="turn" multiplier="0.1" offset="0"/></joint>
</robot>"""
MESHED = """<robot name="r"><link name="brick"><inertial><mass value="6"/>
<inertia ixx="0.065" iyy="0.05" izz="0.025"/></inertial>
<visual><geometry><mesh filename="part.stl"/></geometry></visual>
<collision><geometry><mesh filename="part.stl"/></geometry></collision></link></robot>"""
FITTED = """format = 1
robot = "r.urdf"
world = "floor"
gravity = 9.81
density = 1000.0
duration = 0.1
seed = 1
initial = { turn = 0.1, turn_rate = 0.1, z = 1.0 }
actuators.turn = { mode = "torque", limit = 1.0, lag = 0.01, delay = 0.005, rate_limit = 10.0 }
engine = { step = 0.001, iterations = 50 }
exact.accuracy = 1e-6
controller.rate = 200.0
faults = [{ actuator = "turn", at = 0.0, duration = 0.05, effectiveness = 0.5 }]
pushes = [{ at = 0.0, duration = 0.01, force = [1.0, 0.0, 0.0], point = [0.0, 0.0, 0.1] }]
wind = { velocity = [1.0, 0.0, 0.0], drag = 0.1, at = 0.0, rise = 0.01 }
"""
ASSEMBLY = """format = 1
name = "pendule à ressort"
meshes = ["bâti.stl", "bras long.stl"]
unit = "mm"

[materials]
foam = "0.05 g/cm^3"

[parts]
"bâti" = { mass = "300 g" }

[links.base]
parts = ["bâti"]

[links.arm]
parts = ["bras*"]
material = "foam"

[joints.swing]
parent = "base"
child = "arm"
origin = ["10 mm", 0, 0]
axis = [0, 1, 0]
limits = ["-30 deg", "30 deg"]
effort = "2 N m"
damping = 0.001
"""
CART = """format = 1
meshes = ["bâti.stl", "bras long.stl", "roue.stl"]
unit = "mm"
ignore = []
assume = "pla"
axes = { forward = [0, 1, 0], up = "z", origin = [0, 0, "5 mm"] }
parts.roue = { density = 1200 }
links.body = { parts = "*", mass = 0.5, collision = ["bâti"] }
links.fork = { parts = ["bras long"] }
links.wheel = { parts = ["roue"] }
links.mark = { parts = [] }
joints.pin = { type = "fixed", parent = "body", child = "mark", origin = [0.01, 0, 0] }
joints.axle = { parent = "fork", child = "wheel", around = "roue", axis = "-z" }

[joints.lift]
type = "prismatic"
parent = "body"
child = "fork"
origin = [0, 0, 0]
axis = "z"
"""


def write_meshes(folder):
    trimesh.creation.cylinder(30, 10, 12).export(folder / "roue.stl")
    for name, size in (("bâti", (40, 40, 40)), ("bras long", (200, 10, 10))):
        trimesh.creation.box(size).export(folder / f"{name}.stl")
