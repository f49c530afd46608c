from dataclasses import replace

import made_up
import numpy as np
import pytest
import trimesh

from cosim.display.scene import meshes, motion
from cosim.display.scene.scene import build_scene
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Link
from cosim.mechanism.shapes import Box, Mesh, Shape
from cosim.mechanism.world import World


def body(actor, name):
    return next(body for body in actor.bodies if body.name == name)


def turns_per_frame(track):
    rotations = track.rotations
    return (rotations[:-1].inv() * rotations[1:]).as_rotvec()[:, 1]


def test_the_trail_of_an_arm_is_that_of_its_tip():
    trail = build_scene(made_up.arm()).trails[0]
    upper, lower = np.sin(trail.t), np.sin(trail.t) + trail.t
    tip = [np.cos(upper) + np.cos(lower), 0 * upper, -np.sin(upper) - np.sin(lower)]
    assert trail.points == pytest.approx(0.4 * np.transpose(tip), abs=1e-5)


@pytest.mark.parametrize("duration", [1.0, 30.0])
def test_a_flywheel_is_slowed_but_a_wheel_is_not(duration):
    scene = build_scene(made_up.result([made_up.lap("engine", duration)]))
    assert scene.slowed == {"spin": pytest.approx(made_up.SPIN)}
    flywheel = body(scene.solids[0], "flywheel")
    assert np.all(
        (turns_per_frame(flywheel.track) > 0.1) & (turns_per_frame(flywheel.track) < 0.31)
    )
    assert len(flywheel.parts) == 2  # a plain cylinder gains a stripe
    rolled = turns_per_frame(body(scene.solids[0], "wheel").track).sum()
    assert rolled == pytest.approx(4.27 / 0.17 * duration)


def test_an_unbalanced_link_is_never_slowed():
    mechanism = made_up.unicycle()
    crank = Link("flywheel", Inertia.diagonal(1.0, (1.0, 1.0, 1.0), com=(0.05, 0, 0)))
    mechanism = replace(mechanism, links=(*mechanism.links[:2], crank))
    assert motion.rotor_rates(mechanism, made_up.lap("engine")) == {}


def test_a_quaternion_that_changes_sign_does_not_move_the_robot():
    run, times = made_up.lap("engine", 1.0), np.linspace(0, 1, 401)
    before = motion.local_tracks(made_up.unicycle(), run, times)["frame"].rotations
    run.configuration[::2, 3:7] *= -1
    after = motion.local_tracks(made_up.unicycle(), run, times)["frame"].rotations
    assert (before.inv() * after).magnitude().max() < 1e-12


def test_the_camera_keeps_a_small_robot_large_on_a_long_course():
    scene = build_scene(made_up.ladder(30.0))
    camera = scene.camera
    assert camera.rig.positions == pytest.approx(
        scene.solids[0].bodies[0].track.positions, abs=1e-6
    )
    assert 0.3 < 0.34 / (2 * camera.distance * np.tan(camera.field_of_view / 2)) < 0.7
    assert not build_scene(made_up.arm()).camera.follows


def test_on_a_wall_y_is_up_and_the_camera_faces_the_board():
    scene = build_scene(made_up.ladder(1.0, made_up.unicycle(World("wall", board=(10.0, 3.0)))))
    assert scene.camera.up == (0, 1, 0)
    assert scene.camera.eye[2] > 0.9 * scene.camera.distance
    assert scene.ground.size == (10.0, 3.0)


@pytest.mark.parametrize(("judged", "ghost"), [("published", "published"), (None, "exact")])
def test_the_ghost_is_the_judged_model_or_else_exact(judged, ghost):
    runs = [made_up.lap(plant, 0.1) for plant in ("engine", "linear", "exact", "published")]
    assert build_scene(made_up.result(runs, judged=judged)).ghosts[0].plant == ghost


def test_a_run_that_blew_up_holds_its_last_sound_pose():
    broken = made_up.lap("exact", 1.0, stop="diverged")
    broken.configuration[-2:] = [[1e200], [np.nan]]
    scene = build_scene(made_up.result([made_up.lap("engine", 2.0), broken]))
    assert scene.times[-1] == 2.0
    assert scene.ghosts[0].bodies[0].track.positions[-1] == pytest.approx(
        broken.configuration[-3, :3]
    )


def test_a_robot_without_shapes_is_a_stick_figure():
    robot = build_scene(made_up.arm(drawn=False)).solids[0]
    assert np.vstack([p.vertices for p in body(robot, "shoulder").parts])[:, 0].max() == (
        pytest.approx(0.4)
    )


def test_a_fine_mesh_is_coarsened_and_keeps_its_shape(monkeypatch):
    monkeypatch.setattr(meshes, "FACE_BUDGET", 2000)
    ball = trimesh.creation.icosphere(subdivisions=5)
    (part,) = meshes.triangulate([Shape(Mesh(ball.vertices, ball.faces))])
    assert len(part.faces) <= 2000
    assert trimesh.Trimesh(part.vertices, part.faces).volume == pytest.approx(ball.volume, rel=0.03)


def test_the_faces_of_a_box_share_no_vertices():
    (part,) = meshes.triangulate([Shape(Box((1.0, 2.0, 3.0)))])
    assert len(part.vertices) == 6 * 4
