import errno
import json

import numpy as np
import pytest

import cosim
from cosim.cli import main

CHATTY = """
class Law:
    def command(self, t, y):
        print("debugging")
        return 0, 0
"""


def test_compare_writes_a_whole_folder_and_prints_only_json(scenario, tmp_path, capfd):
    more = "[controller]\nuse = 'law.py:Law'\n[tolerance.exact]\nposition = '1 nm'"
    path, out = scenario(more, law=CHATTY), tmp_path / "out"
    assert main(["compare", str(path), "--model", "exact", "--out", str(out), "--json"]) == 1
    printed = json.loads(capfd.readouterr().out)
    saved = json.loads((out / "summary.json").read_text())
    assert sorted(entry.name for entry in out.iterdir()) == saved.pop("files")
    assert saved.pop("checksums")
    assert printed == saved
    assert "where at most 1 nm is allowed" in printed["verdict"]

    assert (out / "engine.csv").read_text().startswith("t [s],x [m],y [m],heading [rad],lean [rad]")
    again = cosim.run(out / "scenario.toml").runs["engine"]
    assert np.array_equal(np.loadtxt(out / "engine.csv", delimiter=",", skiprows=1), again.data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("comapre", "Did you mean 'compare'"),
        ("run", "required: scenario"),
        ("run gyrobot/cirle", "Did you mean 'gyrobot/circle'"),
        ("run gyrobot/release --plant exakt", "Did you mean 'exact'"),
        ("run gyrobot/release --plnat exact", "Did you mean '--plant'"),
        ("compare gyrobot/release --model engine", "unknown model"),
        ("compare gyrobot/release --set duration", "key=value"),
        ("compare gyrobot/release --out .", "working folder"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(arguments, message, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert main(arguments.split()) == 2
    printed = capfd.readouterr()
    assert message in printed.err
    assert printed.out == ""
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_during_a_run_exits_130_and_writes_nothing(scenario, tmp_path):
    law = CHATTY.replace('print("debugging")', "raise KeyboardInterrupt")
    path = scenario("[controller]\nuse = 'law.py:Law'", law=law)
    assert main(["run", str(path), "--out", str(tmp_path / "out")]) == 130
    assert not (tmp_path / "out").exists()


def test_list_names_every_scenario_with_its_purpose(capfd):
    assert main(["list", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["scenarios"]["gyrobot/circle"]


def test_a_full_temporary_folder_gets_one_line(scenario, tmp_path, monkeypatch, capfd):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("cosim.plants.pybullet.world.write_urdf", full)
    assert main(["run", str(scenario()), "--out", str(tmp_path / "out")]) == 2
    assert "No space left on device. Check the space" in capfd.readouterr().err


def test_a_bouncing_box_is_warned_of(tmp_path):
    inertial = '<mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/>'
    shape = '<collision><geometry><box size="0.2 0.2 0.2"/></geometry></collision>'
    link = f'<link name="a"><inertial>{inertial}</inertial>{shape}</link>'
    (tmp_path / "a.urdf").write_text(f'<robot name="a">{link}</robot>')
    keys = "world = 'floor'\nduration = 0.01\nlinks.a.restitution = 0.5"
    (tmp_path / "a.toml").write_text(f"format = 1\nrobot = 'a.urdf'\n{keys}")
    assert "bounces only spheres" in cosim.run(tmp_path / "a.toml").warnings[0]
