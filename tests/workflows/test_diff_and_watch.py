"""`diff` and `watch`, on revisions of the Furuta pendulum."""

import json
import shutil
from pathlib import Path

import pytest

import cosim
from cosim.cli import main
from cosim.workflows.watch import _sources


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "examples/furuta", tmp_path, dirs_exist_ok=True)
    return tmp_path


def revise(folder, old, new, name="new.urdf"):
    text = (folder / "furuta.urdf").read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new))
    return folder / "furuta.urdf", folder / name


def test_an_export_does_not_differ_from_itself(folder):
    found = cosim.diff(*revise(folder, "<robot", "<robot "))
    assert (found.added, found.removed, found.changes) == ((), (), ())


@pytest.mark.parametrize(
    ("old", "new", "subject", "quantity", "value"),
    [
        ('mass value="0.1"', 'mass value="0.15"', "robot", "mass", (2.45,)),
        ('izz="0.000002"', 'izz="0.000003"', "link rod", "inertia xx yy zz", (75e-5, 75e-5, 3e-6)),
        ('length="0.3"', 'length="0.32"', "link rod", "visual extent", (0.012, 0.012, 0.32)),
        ('xyz="0.2 0 0"', 'xyz="0.21 0 0"', "joint swing", "position", (0.21, 0, 0)),
    ],
)
def test_a_change_is_found_with_its_size(folder, old, new, subject, quantity, value):
    changes = cosim.diff(*revise(folder, old, new)).changes
    (change,) = (c for c in changes if (c.subject, c.quantity) == (subject, quantity))
    assert change.new == pytest.approx(value, rel=1e-6)
    assert not any(change.subject == "link arm" for change in changes)


def test_with_a_scenario_the_modes_and_the_verdict_follow(folder, capfd):
    old, new = revise(folder, 'mass value="0.1"', 'mass value="9"')
    arguments = ["diff", str(old), str(new), "--scenario", str(folder / "balance.toml")]
    assert main([*arguments, "--json"]) == 1
    found = json.loads(capfd.readouterr().out)
    assert [found["results"][side]["passed"] for side in ("old", "new")] == [True, False]
    assert found["modes"]["new"][0]["eigenvalue"][0] > 2 * found["modes"]["old"][0]["eigenvalue"][0]
    assert main(arguments) == 1
    assert "+8.9e+03 %" in capfd.readouterr().out


def test_watching_survives_a_half_written_export(folder):
    urdf, whole = folder / "furuta.urdf", (folder / "furuta.urdf").read_text()
    series = cosim.watch(folder / "swing.toml", models=["exact"], overrides={"duration": 0.1})
    assert next(series).mechanism.mass == pytest.approx(2.4)
    urdf.write_text(whole[:500])
    assert "furuta.urdf" in str(error := next(series))
    assert isinstance(error, cosim.InputError)
    urdf.write_text(whole.replace('mass value="0.1"', 'mass value="0.2"'))
    assert next(series).mechanism.mass == pytest.approx(2.5)


def test_watching_follows_a_controllers_imports_but_not_its_log(scenario, tmp_path):
    law = "import gain\nLOG = 'log.csv'\nclass Law:\n    def command(self, t, y): return {}\n"
    path = scenario('[controller]\nuse = "law.py:Law"', law=law, gain="")
    (tmp_path / "log.csv").touch()
    assert {p.name for p in _sources(path, None)} == {"scenario.toml", "law.py", "gain.py"}


def test_a_locked_joint_leaves_a_plain_pendulum(folder):
    changes = {"locked": ["turn"], "actuators": None, "published": None, "tolerance": None}
    found = cosim.linearize(folder / "swing.toml", overrides=changes | {"initial.swing": 0})
    assert found.states == ("swing", "swing_rate")
    assert found.eigenvalues[0].imag == pytest.approx((0.1 * 9.81 * 0.15 / 0.003) ** 0.5)


def test_a_saved_scenario_follows_the_exports_masses_but_keeps_the_users(folder):
    changes = {"duration": 0.02, "parameters.arm_mass": 0.4}
    first = cosim.run(folder / "balance.toml", plant="exact", overrides=changes)
    (saved := folder / "saved.toml").write_text(first.resolved_scenario)
    old, new = revise(folder, 'mass value="0.1"', 'mass value="0.15"')
    found = cosim.diff(old, new, scenario=saved)
    values = {parameter.name: parameter.value for parameter in found.results[1].parameters}
    assert (values["rod_mass"], values["arm_mass"]) == (0.15, 0.4)
    assert "sets parameters.arm_mass" in found.warnings[0]
