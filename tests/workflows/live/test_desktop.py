"""`--gui` on a virtual display."""

import os
import shutil
import subprocess
import time

import numpy as np
import pytest
from PIL import ImageGrab

import cosim
from cosim.display.renderer.window import Window

XVFB = shutil.which("Xvfb")
SHORT = {"duration": 1.0, "path.settle": 0}
pytestmark = pytest.mark.skipif(
    XVFB is None and os.environ.get("COSIM_REQUIRE_BROWSER") != "1", reason="Xvfb is not on PATH"
)


@pytest.fixture
def display(monkeypatch):
    assert XVFB, "COSIM_REQUIRE_BROWSER=1, but Xvfb is not on PATH"
    words = [XVFB, "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            name = f":{int(server.stdout.readline())}"
            monkeypatch.setenv("DISPLAY", name)
            yield name
        finally:
            server.terminate()


def coloured_pixels(display):
    """The sky and the ground are grey, so these are the robot."""
    return np.ptp(np.asarray(ImageGrab.grab(xdisplay=display)), axis=2) > 60


@pytest.mark.slow
def test_the_window_draws_the_robot_and_closing_it_changes_no_number(display, monkeypatch):
    show, shown = Window.show, []

    def show_then_close(window, frame):
        show(window, frame)
        shown.append(frame)
        if len(shown) == 3:
            deadline = time.monotonic() + 60
            while not 500 < coloured_pixels(display).sum() < 200_000:
                assert window.is_open and time.monotonic() < deadline, "no robot was drawn"
                time.sleep(0.1)
            window._worker.close()

    monkeypatch.setattr(Window, "show", show_then_close)
    watched = cosim.run("gyrobot/circle", overrides=SHORT, gui=True).runs["engine"]
    assert shown[2].poses != shown[0].poses
    plain = cosim.run("gyrobot/circle", overrides=SHORT).runs["engine"]
    assert watched.data.tobytes() == plain.data.tobytes()


@pytest.mark.slow
def test_the_window_moves_every_robot_of_a_team_and_its_cables(display, monkeypatch):
    show, shown = Window.show, []
    monkeypatch.setattr(Window, "show", lambda *given: (shown.append(given[1]), show(*given)))
    cosim.run("qball2/slung-load", plant="exact", overrides={"duration": 0.1}, gui=True)
    places = np.array([position for position, _ in shown[0].poses])
    # The two QBalls, the crate, and the middle of each cable.
    for y, z in ((0.6, 1.6), (-0.6, 1.6), (0.0, 0.8), (0.3, 1.2), (-0.3, 1.2)):
        assert np.linalg.norm(places - (0, y, z), axis=1).min() < 0.05
