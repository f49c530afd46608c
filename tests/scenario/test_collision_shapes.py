import pytest
from trimesh import creation, util
from urdfs import ALONG_Y, cart, collision, joint, link, robot

from cosim.scenario.toml import collision_shapes
from cosim.scenario.toml.reader import load_scenario

TYRE = creation.annulus(0.02, 0.05, 0.02)
HUB = creation.cylinder(0.02, 0.08).apply_translation((0, 0, 0.03))
MESH = 'mesh filename="part.stl"'


@pytest.fixture
def load(tmp_path):
    def loaded(urdf, part, more=""):
        part.export(tmp_path / "part.stl")
        (tmp_path / "robot.urdf").write_text(urdf, encoding="utf-8")
        text = f'format = 1\nrobot = "robot.urdf"\nworld = "floor"\nduration = 0.1\n{more}'
        (tmp_path / "scenario.toml").write_text(text, encoding="utf-8")
        return load_scenario(tmp_path / "scenario.toml")

    return loaded


@pytest.mark.parametrize("hub", ["none", "in the mesh", "a shape of its own"])
def test_a_mesh_wheel_rolls_on_the_middle_of_its_tread(load, hub):
    urdf = cart(MESH)
    if hub == "a shape of its own":
        tyre = collision(MESH, ALONG_Y)
        urdf = urdf.replace(tyre, collision('box size="0.02 0.1 0.02"', 'xyz="0 0.04 0"') + tyre)
    part = util.concatenate(TYRE, HUB) if hub == "in the mesh" else TYRE
    wheels = load(urdf, part).robot.mechanism.wheels
    assert [wheel.link for wheel in wheels] == ["left", "right"]
    assert (wheels[0].radius, *wheels[0].centre) == pytest.approx((0.05, 0, 0, 0), abs=1e-8)


def test_a_wheel_behind_backlash_is_a_wheel(load):
    stops = '<limit lower="-0.03" upper="0.03"/>'
    gearbox = link("gear") + joint("play", "gear", "left", "revolute", more=stops)
    urdf = cart(MESH).replace('<child link="left"/>', '<child link="gear"/>')
    mechanism = load(urdf.replace("</robot>", f"{gearbox}</robot>"), TYRE).robot.mechanism
    assert [wheel.link for wheel in mechanism.wheels] == ["left", "right"]
    assert mechanism.joint("play").limits == (-0.03, 0.03)


def test_a_robot_drawn_with_y_up_has_wheels_once_it_is_stood_up(load):
    mount = joint("mount", "frame", "chassis", "fixed").replace(
        "<origin", '<origin rpy="-1.5707963267948966 0 0"'
    )
    urdf = cart(MESH).replace("</robot>", f'<link name="frame"/>{mount}</robot>')
    assert 'initial.roll = "90 deg"' in load(urdf, TYRE).warnings[-1]
    mechanism = load(urdf, TYRE, '[initial]\nroll = "90 deg"').robot.mechanism
    assert (len(mechanism.wheels), len(mechanism.skids)) == (2, 1)


def test_a_wheel_off_its_axle_rolls_as_drawn_with_a_warning(load):
    scenario = load(cart(MESH), TYRE.copy().apply_translation((0.005, 0, 0)))
    assert scenario.robot.mechanism.wheels[0].centre == pytest.approx((0.005, 0, 0), abs=1e-8)
    assert "'left' is 5 mm off its axle" in " ".join(scenario.warnings)


def test_a_square_wheel_is_pointed_out_and_not_rounded(load):
    scenario = load(cart(MESH), creation.box((0.1, 0.1, 0.02)))
    assert not scenario.robot.mechanism.wheels
    assert "declare [wheels.left], [wheels.right]" in scenario.warnings[-1]


def test_hollows_are_opened_only_for_obstacles(load, monkeypatch):
    legs = [creation.box((0.1, 0.1, 0.1)).apply_translation((x, 0, 0)) for x in (-0.2, 0.2)]
    files = robot(link("arch", more=collision(MESH))), util.concatenate(legs)
    obstacle = '[[obstacles]]\nshape = "box"\nsize = [0.1, 0.1, 0.1]\nposition = [1, 0, 0]'
    monkeypatch.setattr(collision_shapes, "convex_pieces", lambda shape: (shape, shape))
    assert len(load(*files).robot.mechanism.links[0].collisions) == 1
    assert len(load(*files, obstacle).robot.mechanism.links[0].collisions) == 2
    monkeypatch.setattr(collision_shapes, "can_split", lambda: False)
    assert "[concave]" in " ".join(load(*files, obstacle).warnings)
