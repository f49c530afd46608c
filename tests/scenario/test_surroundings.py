import numpy as np
import pytest
from pytest import approx

from cosim.base.errors import InputError
from cosim.mechanism.shapes import Box, Cylinder
from cosim.scenario.toml.reader import load_scenario

GROUND = '[ground]\nheight = "1 cm"\nspacing = 0.5\nextent = [2, 1]\ncentre = [5, 0]\n'
BALL = '[[obstacles]]\nshape = "sphere"\nposition = [3, 0, 0]\n'


@pytest.fixture
def obstacles(tmp_path):
    def read(text):
        path = tmp_path / "scenario.toml"
        path.write_text(f'format = 1\nrobot = "gyrobot"\nduration = 1\n{text}')
        return load_scenario(str(path)).robot.mechanism.world.obstacles

    return read


def test_obstacles_are_read_with_units(obstacles):
    box, post = obstacles(
        '[[obstacles]]\nshape = "box"\nsize = [1, "50 cm", 2]\nposition = [3, 0, 1]\n'
        'rpy = [0, 0, "90 deg"]\n'
        '[[obstacles]]\nshape = "cylinder"\nradius = 0.1\nlength = 2\nposition = [0, 4, 1]\n'
    )
    assert (box.geometry, post.geometry) == (Box((1, 0.5, 2)), Cylinder(0.1, 2))
    assert box.pose.point((1, 0, 0)) == approx((3, 1, 1))


def test_bumps_keep_to_their_extent_and_are_drawn_as_they_collide(obstacles):
    bumps = obstacles(GROUND)
    assert len(bumps) == 8
    for shape in bumps:
        bump = shape.geometry
        assert 0.005 <= bump.height <= 0.01
        assert np.linalg.norm(bump.vertices - bump.centre, axis=1) == approx(bump.radius)
        assert np.all(np.abs(bump.vertices + shape.pose.position - (5, 0, 0)) <= (1, 0.5, 0.01))


def test_the_seed_decides_the_ground(obstacles):
    one, same, other = (obstacles(f"{GROUND}seed = {n}")[0].pose.position for n in (1, 1, 2))
    assert one == same != other


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BALL, "'radius' is missing"),
        (f"{BALL}radius = -1", "unusable"),
        (f"{BALL}radius = 1\nsize = [1, 1, 1]", "size"),
        (GROUND.replace("[2, 1]", "[2000, 1000]"), "8000000 bumps"),
        (GROUND.replace("1 cm", "1 m"), "at most 0.2 m"),
    ],
)
def test_bad_surroundings_are_refused(obstacles, text, message):
    with pytest.raises(InputError, match=message):
        obstacles(text)
