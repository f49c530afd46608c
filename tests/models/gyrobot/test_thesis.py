"""The command that redraws the thesis's figures."""

import math

import numpy as np
import pytest
from PIL import Image

import cosim
from cosim.models.gyrobot import thesis
from cosim.simulation.loop import simulate

STOP = math.radians(27)


@pytest.mark.parametrize("name", ["line", "circle", "sinusoid"])
def test_the_thesis_law_joins_each_path_on_its_model_by_passing_the_stop(name):
    experiment = thesis.experiments()[name]
    run = simulate(thesis.scenarios(experiment, {})["thesis"], "published")
    assert run.stop.reason == "finished"
    assert math.hypot(run["x"][-1] - run["x_ref"][-1], run["y"][-1] - run["y_ref"][-1]) < 0.2
    assert run.metrics["tilt_peak"] > 2 * STOP

    sheet = thesis.figure(experiment, {"thesis": run}, STOP)
    drawn = {axes.get_ylabel(): axes.lines[0].get_xydata() for axes in sheet.axes}
    assert drawn["y [m]"] == pytest.approx(np.column_stack([run["x"], run["y"]]))
    for signal in ("lean", "tilt"):
        assert np.allclose(drawn[f"{signal} [°]"][:, 1], np.degrees(run[signal]))


def test_the_command_writes_a_picture_and_scenarios_that_repeat_its_runs(tmp_path, capsys):
    assert thesis.main(["line", "--out", str(tmp_path), "--set", "duration=1"]) == 0
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line}
    assert "tilt 27.0°" in lines["line-machine"] and "met the stop" in lines["line-machine"]
    assert "met the stop" not in lines["line-limited"]
    assert Image.open(tmp_path / "line.png").width > 1000
    again = cosim.run(tmp_path / "line-thesis.toml", plant="published").runs["published"]
    assert f"tilt {math.degrees(again.metrics['tilt_peak']):.1f}°" in lines["line-thesis"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["cirle"], "circle"),
        (["line", "--set", "duration"], "key=value"),
        (["line"], "other files"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, capsys, arguments, said):
    (tmp_path / "notes.txt").write_text("mine")
    assert thesis.main([*arguments, "--out", str(tmp_path)]) == 2
    assert said in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]
