import numpy as np
import pytest
import trimesh
from machines import run

from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Mesh, Shape, Sphere
from cosim.mechanism.world import World
from cosim.plants.protocol import Halt

INERTIA = Inertia.diagonal(1, (0.004,) * 3)


def test_the_ideal_equations_end_where_a_named_pair_of_links_meets():
    links = tuple(Link(name, INERTIA, collisions=(Shape(Sphere(0.1)),)) for name in "ab")
    # It falls 0.3 m, which takes 0.247 s.
    slide = Joint("slide", "prismatic", "a", "b", Pose((0, 0, 0.5)), (0, 0, 1))
    falling = Mechanism("m", links, (slide,), self_collisions=(("a", "b"),))
    run(falling, "exact", {}, 0.245)
    with pytest.raises(Halt, match="link 'a' came within reach of link 'b'"):
        run(falling, "exact", {}, 0.25)


@pytest.mark.slow
def test_a_thinned_mesh_is_never_late_to_touch_the_floor():
    made = trimesh.creation.icosphere(3, 0.002)
    shape = Shape(Mesh(np.array(made.vertices), np.array(made.faces)))
    link = Link("a", INERTIA, collisions=(shape,))
    sinking = Mechanism("m", (link,), world=World("floor", g=0.0))
    start = {"z": 0.001 - made.vertices[:, 2].min(), "vz": -0.01}
    run(sinking, "exact", start, 0.09)
    with pytest.raises(Halt, match="link 'a' touched the floor"):
        run(sinking, "exact", start, 0.105)
