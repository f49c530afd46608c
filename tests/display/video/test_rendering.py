import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import cosim
from cosim.base.errors import InputError
from cosim.cli import main
from cosim.display.scene.motion import Track
from cosim.display.video import workers
from cosim.display.video.filming import film_of
from cosim.display.video.lens import Lens


@pytest.fixture(scope="module")
def result():
    return cosim.compare("gyrobot/circle", models=["exact"], overrides={"duration": 0.3}).drawn()


@pytest.fixture(scope="module")
def film(result):
    return film_of(result, np.array([0.0, 0.1, 0.2]), (128, 96), captions=False)


def frames(film, camera=None, **changes):
    scene = film.scene
    members = (replace(scene.members[0], **changes),)
    film = replace(film, scene=replace(scene, members=members, camera=camera or scene.camera))
    return [np.asarray(frame, int) for frame in workers.painted(film, [0, 1], 1)]


def moved(actor, where):
    return replace(actor, bodies=tuple(replace(b, placed=where(b)) for b in actor.bodies))


def test_the_flywheel_is_seen_to_turn_through_the_shell(result):
    # At 7000 rpm these frames are exactly four turns apart.
    film = film_of(result, np.array([0, 4 * 60 / 7000]), (128, 96), zoom=2, captions=False)
    scene = film.scene
    (flywheel,) = (result.mechanism.joint(name).child for name in scene.slowed)

    def held(poses):
        return Track(poses.positions[[0, 0]], poses.quaternions[[0, 0]])

    def spinning_alone(body):
        kept = held(body.placed)
        return Track(kept.positions, body.placed.quaternions) if body.name == flywheel else kept

    camera = replace(scene.camera, rig=held(scene.camera.rig))
    robot = moved(scene.solids[0], spinning_alone)
    first, second = frames(film, robot=robot, ghost=None, trails=(), camera=camera)
    assert (np.abs(first - second).max(axis=2) > 30).sum() > 10


def test_slow_motion_does_not_stop_the_flywheel(result):
    scene = film_of(result, np.array([0, 0.01 / 30]), (64, 64), speed=0.01).scene
    (flywheel,) = (result.mechanism.joint(name).child for name in scene.slowed)
    first, second = next(b.track for b in scene.solids[0].bodies if b.name == flywheel).rotations
    assert 1 < 30 * (first.inv() * second).magnitude() < 0.01 * 7000 * np.pi / 30


def test_a_ghost_that_departs_shows_in_its_colour(film):
    aside = np.array([0, 0.25, 0])
    ghost = moved(
        film.scene.ghosts[0], lambda b: replace(b.placed, positions=b.placed.positions + aside)
    )
    change = frames(film, ghost=ghost)[0] - frames(film, ghost=None)[0]
    assert (change[..., 0] - change[..., 2] > 30).sum() > 50


@pytest.mark.slow
def test_several_processes_paint_the_same_frames_in_order(film, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_A_PROCESS", 1)
    alone, shared = ([f.tobytes() for f in workers.painted(film, range(3), n)] for n in (1, 2))
    assert alone == shared
    assert len(set(alone)) == 3


def test_the_weight_is_drawn_up_from_the_contact_to_the_stated_scale(result):
    film = film_of(result, np.array([0.0, 0.1]), (320, 240), captions=False, forces=["contact"])
    (picture, _), (bare, _) = frames(film), frames(replace(film, arrows=None))
    green = [np.abs(np.asarray(p) - (0, 158, 115)).max(axis=2) < 60 for p in (picture, bare)]
    arrow = np.argwhere(green[0] & ~green[1])[:, ::-1] + 0.5
    assert film.arrows.key[0][0] == "Contact: 200 mm is 50 N"
    camera, height = film.scene.camera, 0.2 * result.mechanism.mass * 9.81 / 50
    eye, target = camera.rig.point(np.array(camera.eye))[0], camera.rig.positions[0]
    lens = Lens.looking(eye, target, np.array(camera.up), camera.field_of_view, film.size)
    shaft = lens.project(np.outer(np.linspace(0, 1, 7), (0, 0, height)))
    shaft = shaft[:, :2] / shaft[:, 2:]
    assert np.linalg.norm(arrow[:, None] - shaft, axis=2).min(axis=0).max() < 2.5
    assert arrow[:, 1].max() == pytest.approx(shaft[0, 1], abs=2)
    assert arrow[:, 1].min() > shaft[-1, 1] - 16  # its label


def test_a_figure_draws_a_plant_that_is_alone_unbroken(result, tmp_path):
    for runs, is_dashed in ((result.runs, True), ({"exact": result.runs["exact"]}, False)):
        path = cosim.render(replace(result, runs=runs), tmp_path / "a.svg", signals="tilt")
        assert ("stroke-dasharray" in path.read_text()) == is_dashed


def test_the_command_writes_each_format(result, tmp_path, monkeypatch):
    monkeypatch.setattr("cosim.workflows.render.load", {"stored": result}.get)
    monkeypatch.chdir(tmp_path)
    for options in (
        "a.gif --size 96x64 --start 0.1 --end 0.2 --fps 10 --speed 0.5",
        "a.png --size 320x240 --time 0.3 --signal lean",
        "a.mp4 --size 96x64 --fps 5",
        "a.pdf --figure path --columns 2",
        "b.png --figure gaps",
    ):
        assert main(["render", "stored", "--out", *options.split()]) == 0
    with Image.open("a.gif") as gif, Image.open("a.png") as still:
        assert (gif.n_frames, gif.size, still.size) == (3, (96, 64), (320, 240))
    with Image.open("b.png") as figure:
        assert (figure.format, figure.width) == ("PNG", 3.5 * 300)
    assert b"avc1" in (tmp_path / "a.mp4").read_bytes()
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.avi", {}, "end the name in one of .mp4"),
        ("a.mp4", {"time": 0.1}, "'time' is only for .png"),
        ("a.pdf", {"fps": 10}, "'fps' is only for"),
        ("a.mp4", {"size": (101, 100)}, "Try 102x100"),
        ("a.png", {"size": (0, 100)}, "64 to 4096"),
        ("a.png", {"time": 9}, "from 0 to 0.3"),
        ("a.png", {"figure": "path", "time": 0.1}, "'time' is not for a figure"),
        ("a.png", {"forces": ["loads"]}, "record.loads=true"),
        ("a.png", {"forces": "contcat"}, "Did you mean 'contact'"),
        ("a.gif", {"fps": 60}, "from 1 to 50"),
        ("a.gif", {"speed": float("nan")}, "speed must be"),
        ("a.gif", {"start": 0.2, "end": 0.1}, "must come after"),
        ("a.gif", {"signals": ["laen"]}, "Did you mean 'lean'"),
    ],
)
def test_bad_options_are_refused(result, tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        cosim.render(result, tmp_path / name, **options)
    assert not any(tmp_path.iterdir())


def test_a_missing_encoder_gives_the_install_command(result, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(InputError, match=r"pip install .pybullet-cosim\[video\]"):
        cosim.render(result, tmp_path / "a.mp4")


def test_an_interrupted_film_leaves_the_earlier_one(result, tmp_path):
    def interrupt(task, done):
        if done > 0.3:
            raise KeyboardInterrupt

    (tmp_path / "a.mp4").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        cosim.render(result, tmp_path / "a.mp4", size=(64, 64), progress=interrupt)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
