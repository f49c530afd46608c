from contextlib import ExitStack, closing

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from cosim.display.renderer.camera import Renderer
from cosim.display.scene.layout import Ground
from cosim.display.video.encoders import write_gif, write_mp4
from cosim.display.video.ground import ground_picture
from cosim.display.video.lens import Lens
from cosim.display.video.lines import Stroke, draw_marks, segments_of, unhidden

LENS = Lens.looking(np.array([-3.0, -2, 2]), np.zeros(3), np.array([0, 0, 1.0]), 0.7, (160, 120))


def pixel(point):
    column, row, depth = LENS.project(np.array(point, float))
    return np.array([column, row]) / depth


def centroid(weights):
    rows, columns = np.indices(weights.shape) + 0.5
    return np.array([np.average(columns, weights=weights), np.average(rows, weights=weights)])


def test_the_renderer_puts_a_ball_where_the_lens_does():
    centre, ball = np.array([0.3, -0.5, 0.4]), trimesh.creation.icosphere(3, 0.2)
    box = LENS.box(ball.vertices + centre)
    with ExitStack() as cleanup:
        studio = cleanup.enter_context(closing(Renderer()))
        studio.place(studio.add(ball.vertices, ball.faces, (1, 0, 0, 0.5)), centre, np.eye(4)[0])
        size = box[2] - box[0], box[3] - box[1]
        shot = studio.expose(LENS.view, LENS.window(box), size, (0.1, 100), np.ones(3))
    assert centroid(shot.opacity) + box[:2] == pytest.approx(pixel(centre), abs=0.25)
    assert shot.depth.min() == pytest.approx(LENS.project(centre)[2] - 0.2, abs=0.005)
    assert set(shot.opacity.ravel()) == {0.0, 0.5}


def test_a_board_lies_where_the_lens_puts_it():
    _, where = ground_picture(Ground((0.5, -0.3, 0.2), (0.2, 0.2), 1.0, True, True), LENS, 1.0)
    assert centroid(np.asarray(where)) == pytest.approx(pixel((0.5, -0.3, 0.2)), abs=0.25)


def test_a_line_that_passes_behind_the_camera_is_cut_and_not_mirrored():
    picture = Image.new("RGB", LENS.size)
    draw_marks(picture, LENS, [], [Stroke(np.array([[[0, 0, 0], [-30, -20, 0.0]]]), "white", 2)])
    rows = np.flatnonzero(np.asarray(picture).any(axis=(1, 2)))
    assert (rows[0], rows[-1]) == (pytest.approx(60, abs=1), 119)


def test_a_wall_hides_only_the_segments_behind_it():
    near, far = ([[x, x, 0], [x + 0.1, x, 0]] for x in (-1.0, 1.0))
    wall = np.full((240, 320), LENS.distance)
    assert unhidden(Stroke(np.array([near, far]), "red", 1), LENS, wall).segments.tolist() == [near]


@given(st.floats(0.01, 0.1), st.floats(0.01, 0.1), st.integers(2, 40))
def test_dashes_ink_their_share_of_a_line(on, off, samples):
    t = np.linspace(0, 5, samples)
    ends, segments = segments_of(t, np.outer(t, (2, 0, 0)), np.array([on, off]))
    assert np.ptp(segments[..., 0], axis=1).sum() == pytest.approx(10 * on / (on + off), abs=on)
    assert ends == pytest.approx(segments[:, 1, 0] / 2)


def moving_square(count):
    for step in range(count):
        frame = Image.new("RGB", (96, 64), (240, 240, 240))
        frame.paste((200, 40, 0), (2 * step, 16, 2 * step + 32, 48))
        yield frame


def test_a_gif_loops_keeps_time_and_shows_every_frame(tmp_path):
    write_gif(tmp_path / "a.gif", moving_square(30), list(moving_square(1)), 30)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.info["loop"] == 0
        read = [(f.convert("RGB"), f.info["duration"]) for f in ImageSequence.Iterator(gif)]
    assert [frame.tobytes() for frame, _ in read] == [f.tobytes() for f in moving_square(30)]
    assert sum(delay for _, delay in read) == 1000


def test_an_mp4_has_its_frames_and_colours(tmp_path):
    from imageio_ffmpeg import read_frames

    write_mp4(tmp_path / "a.mp4", moving_square(10), (96, 64), 25)
    about, *frames = read_frames(str(tmp_path / "a.mp4"))
    assert (about["fps"], about["size"], len(frames)) == (25, (96, 64), 10)
    last = Image.frombytes("RGB", (96, 64), frames[-1])
    assert last.getpixel((40, 32)) == pytest.approx((200, 40, 0), abs=5)


def test_a_failing_encoder_is_reported(tmp_path):
    with pytest.raises(OSError, match="ffmpeg failed"):
        write_mp4(tmp_path / "missing" / "a.mp4", moving_square(30), (96, 64), 25)
