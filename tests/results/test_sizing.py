"""The sizing section's numbers against closed forms, and what its page draws."""

import io
import json
import math

import chromium
import numpy as np
import pytest
from PIL import Image
from pytest import approx
from urdfs import joint, link, robot

import cosim
from cosim.display.report.page import render_report
from cosim.results.summary import summary

browser, page = chromium.browser, chromium.page
INERTIA = 0.01
BOX = "path => { const b = path.getBBox(); return {x: b.x, y: b.y, w: b.width, h: b.height} }"
MOTOR = {"mode": "voltage", "voltage": 12, "torque_constant": 0.1, "resistance": 2}


def holding(value):
    class Holding:
        def command(self, t, y):
            return [value]

    return {"use": Holding}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A balanced rotor of 1 kg."""
    path = tmp_path_factory.mktemp("rig") / "r.urdf"
    path.write_text(robot('<link name="base"/>', link("a"), joint("j", "base", "a")))
    return lambda **keys: {"robot": str(path), "duration": 2, "gravity": 10, **keys}


@pytest.fixture(scope="module")
def electric(rig):
    return rig(
        actuators={"j": MOTOR},
        battery={"voltage": 12, "capacity": "100 mAh"},
        controller=holding(6.0),
        record={"loads": True},
        sizing={"spectra": ["j_rate"]},
    )


def test_a_motor_its_battery_and_its_bearing(electric):
    """The current decays from 3 A with a time constant of J R / k² = 2 s."""
    drawn, final = 6 * 3 * 2 * (1 - 1 / math.e), 60 * (1 - 1 / math.e)
    rms = 3 * math.sqrt((1 - math.e**-2) / 2)
    sizing = summary(cosim.compare(electric, jobs=1))["sizing"]
    assert np.array(sizing["motors"]["j"]["envelope"]) == approx(np.array([[0, 0.6], [120, 0]]))
    for plant in ("engine", "exact"):
        motor = sizing["motors"]["j"]["plants"][plant]
        wanted = {"energy": drawn, "speed_peak": final, "shaft_power_peak": 4.5}
        wanted["shaft_power_mean"] = INERTIA * final**2 / 2 / 2
        assert {key: motor[key] for key in wanted} == approx(wanted, rel=3e-4)
        wanted = {"effort_peak": 0.3, "effort_rms": rms / 10, "current_rms": rms, "power_peak": 18}
        assert {key: motor[key] for key in wanted} == approx(wanted, rel=4e-3)
        battery = sizing["battery"]["plants"][plant]
        assert (battery["life"], battery["energy"]) == approx((360 * 24 / drawn, drawn), rel=3e-4)
        bearing = sizing["bearings"]["j"]["plants"][plant]
        assert (bearing["force_peak"], bearing["force_radial_rms"]) == approx((10, 10), rel=2e-3)
    assert "linear" not in sizing["motors"]["j"]["plants"]


def test_an_ideal_motor_is_sized_only_on_request(rig, tmp_path):
    scenario = rig(actuators={"j": {"limit": 0.5}}, controller=holding(0.2))
    plain = cosim.run(scenario, plant="exact")
    assert plain.sizing is None
    assert "j_energy" not in plain.runs["exact"].metrics
    bound = {"expect": {"exact": {"j_energy": "7 J"}}}
    assert not cosim.run(scenario | bound, plant="exact").passed

    asked = cosim.run(scenario | {"sizing": {}}, plant="exact")
    assert asked.runs["exact"].metrics["j_energy"] == approx(INERTIA * 40**2 / 2, rel=1e-9)
    assert asked.sizing.motors["j"].envelope == ((0, 0.5), (math.inf, 0.5))


def test_a_sine_motion_at_a_slow_recording_rate(rig):
    """Driving restores the kinetic energy twice in a cycle, and braking returns none of it."""
    scenario = rig(
        motions={"j": {"shape": "sine", "amplitude": 0.5, "frequency": 2}},
        sizing={"spectra": "j_torque"},
        controller={"rate": 1000},
        record={"rate": 10},
    )
    turning = 4 * math.pi
    torque = INERTIA * 0.5 * turning**2
    wanted = {"j_torque_frequency": 2, "j_torque_amplitude": torque, "j_torque_peak": torque}
    wanted["j_energy"] = 8 * INERTIA * (0.5 * turning) ** 2 / 2
    result = cosim.compare(scenario, jobs=1)
    for plant, run in result.runs.items():
        assert {name: run.metrics[name] for name in wanted} == approx(wanted, rel=4e-3)
        assert result.sizing.motors["j"].paths[plant][:, 1].max() == approx(torque, rel=1e-3)


@pytest.mark.slow
def test_diff_compares_what_two_revisions_ask_of_a_motor(rig, tmp_path):
    scenario = rig(motions={"j": {"shape": "move", "to": 1, "rise": 1}})
    heavier = link("a", moments=(0.015,) * 3)
    (tmp_path / "b.urdf").write_text(robot('<link name="base"/>', heavier, joint("j", "base", "a")))
    found = cosim.diff(scenario["robot"], tmp_path / "b.urdf", scenario=scenario)
    ratios = {c.quantity: c.new[0] / c.old[0] for c in found.changes if c.subject == "engine run"}
    assert [ratios[f"j_{key}"] for key in ("torque_rms", "energy")] == approx([1.5, 1.5])


def test_propellers_draw_on_the_battery(rig):
    propeller = {"name": "p", "link": "a", "spin": "cw", "diameter": 0.25, "top_speed": 800}
    propeller |= {"thrust": 16, "power": 256}
    scenario = rig(
        battery={"voltage": 6, "energy": 6400}, controller=holding(1.0), initial={"p_level": 1}
    )
    with pytest.raises(cosim.InputError, match="draws on the battery"):
        cosim.run(scenario | {"propellers": [propeller]})
    propeller |= {"voltage": 12, "efficiency": 0.5}
    metrics = cosim.run(scenario | {"propellers": [propeller]}).runs["engine"].metrics
    assert [metrics[f"p_{key}"] for key in ("thrust_peak", "energy")] == approx([4, 128])
    assert metrics["battery_life"] == approx(100)


@pytest.mark.parametrize(
    ("sizing", "message"),
    [
        ({"spectra": ["j_rat"]}, "Did you mean 'j_rate'"),
        ({"spectra_from": 2}, "the run ends at 2 s"),
        ({"spectra_above": "100 Hz"}, "Raise record.rate"),
    ],
)
def test_a_spectrum_that_cannot_be_had_is_refused(rig, sizing, message):
    with pytest.raises(cosim.InputError, match=message):
        cosim.run(rig(sizing=sizing))


@pytest.mark.slow
@chromium.pytestmark
def test_the_page_draws_the_path_at_half_the_envelope(electric, page, tmp_path):
    result = cosim.compare(electric, jobs=1, out=tmp_path / "out")
    stored = json.loads((tmp_path / "out/summary.json").read_text())["sizing"]
    assert stored["battery"] == summary(result)["sizing"]["battery"]
    report = tmp_path / "again.html"
    report.write_text(render_report(cosim.load(tmp_path / "out")), encoding="utf-8")
    page.goto(report.as_uri())
    section = page.locator("section", has=page.get_by_role("heading", name="Sizing"))
    assert all(text in section.inner_text() for text in ("22.8 J", "362 rpm", "6.33 min", "10 N"))
    envelope, path = (
        section.locator(f'[id="{name}"] path').first.evaluate(BOX)
        for name in ("envelope+1", "duty-exact")
    )
    assert path["x"] == approx(envelope["x"], abs=0.01 * envelope["w"])
    assert (path["y"] - envelope["y"]) / envelope["h"] == approx(0.5, abs=0.01)
    assert path["w"] / envelope["w"] == approx((1 - 1 / math.e) / 2, abs=0.01)
    shot = section.locator('[id="duty-engine"]').screenshot()
    red, _, blue = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), dtype=int).T
    assert (blue > red + 100).sum() > 10
