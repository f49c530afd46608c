"""`--explain` through impacts, slips and stops, against closed forms and planted faults."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import cosim
from cosim.analysis.events import events
from cosim.cli.scenarios import outcome
from cosim.results.summary import summary
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import simulate
from cosim.workflows.explain import procedure
from cosim.workflows.explain.event_pairs import Moment, partners, time_since_jump
from cosim.workflows.explain.indeterminacy import first_opening

G = 9.81
INERTIAL = """<inertial><origin xyz="{}"/><mass value="1"/>
<inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>"""
BALL, BOX = '<sphere radius="0.1"/>', '<box size="0.3 0.2 0.04"/>'
FALL = math.sqrt(2 * 0.2 / G)  # [s] from 0.2 m


def written(folder, links, text):
    (folder / "r.urdf").write_text(f'<robot name="r">{links}</robot>')
    (folder / "s.toml").write_text(f"format = 1\nrobot = 'r.urdf'\n{text}")
    return folder / "s.toml"


def body(folder, shape, text):
    collision = f"<collision><geometry>{shape}</geometry></collision>"
    link = f'<link name="b">{INERTIAL.format("0 0 0")}{collision}</link>'
    return written(folder, link, f"world = 'floor'\n{text}")


def bouncing(folder):
    return body(folder, BALL, "duration = 0.48\nlinks.b.restitution = 0.5\ninitial.z = 0.3")


def explained(path, changes=None, **options):
    return cosim.compare(path, models=["exact"], explain=True, overrides=changes, jobs=1, **options)


@given(st.floats(0.01, 0.99), st.floats(-10, 10), st.floats(-5, 5), st.floats(0.5, 5))
def test_a_jump_is_located_between_samples(share, acceleration, speed, jump):
    t = np.array([[0.0], [0.01], [0.02]])
    since = np.maximum(t - (0.02 - 0.01 * share), 0)
    x = speed * t + acceleration * t**2 / 2 + jump * since
    v = speed + acceleration * t + jump * (since > 0)
    assert time_since_jump(x, v, 0.01) == approx(0.01 * share, abs=1e-12)
    assert time_since_jump(speed * t + G * t**2 / 2, speed + G * t, 0.01) is None


def test_an_event_that_one_plant_lacks_does_not_shift_the_later_pairs():
    def impacts(*times):
        return [Moment("impact", "b", time, time) for time in times]

    theirs = [*impacts(1.01, 1.2, 3.02), Moment("slip", "b", 2.0, 2.0)]
    found = partners(impacts(1.0, 2.0, 3.0), theirs)
    assert {one.time: other.time for one, other in found.items()} == {1.0: 1.01, 3.0: 3.02}


def test_bounces_are_compared_by_their_times_and_the_speeds_after_them(tmp_path):
    # The second bounce is at 0.40386 s. A sample falls between it and the engine's.
    result = explained(bouncing(tmp_path), {"tolerance.exact.vz": 0.1, "controller.rate": 1000})
    first, second = result.explanation.events
    assert [first.exact, second.exact] == approx([FALL, 2 * FALL], abs=2e-6)
    assert 0 < abs(second.finest - second.exact) < abs(second.delay) < 1e-3
    assert first.most_changed == "vz"
    assert first.after["vz"].exact == approx(G * (FALL / 2 - 0.001), rel=1e-4)
    assert abs(first.after["vz"].gap) < 0.005
    assert result.gaps["exact"]["vz"].max > 1
    assert result.explanation.cause("exact") == "timing"
    assert result.explanation.splits["exact"]["position"].cause == "step_size"
    assert "First contact events" in outcome(result).text
    assert not any("no contact event" in warning for warning in result.warnings)


@pytest.mark.slow
def test_the_events_are_stored_and_in_the_report(tmp_path):
    result = explained(bouncing(tmp_path), out=tmp_path / "out")
    assert cosim.load(result.folder).explanation.events == result.explanation.events
    assert summary(result)["explanation"]["events"][0]["exact"] == approx(FALL, abs=2e-6)
    row = "<td>impact</td><td>b</td><td>0.20193 s</td>"
    assert row in (result.folder / "report.html").read_text("utf-8")


def with_engines(monkeypatch, path, restitutions):
    """Explain with a fault planted in the engine's three runs, of which nothing else is told."""
    explain = procedure.explain

    def planted(scenario, result, runs):
        for name, restitution in zip(procedure.ENGINES, restitutions, strict=True):
            changes = {"links.b.restitution": restitution, "engine.step": runs[name].step}
            runs[name] = simulate(load_scenario(path, changes), "engine")
        return explain(scenario, replace(result, runs=runs), runs)

    monkeypatch.setattr(procedure, "explain", planted)
    return explained(path).explanation


@pytest.mark.slow
def test_an_engine_that_bounces_wrongly_at_every_step_is_blamed(tmp_path, monkeypatch):
    explanation = with_engines(monkeypatch, bouncing(tmp_path), [0.35] * 3)
    assert explanation.cause("exact") == "engine_contact"
    assert explanation.events[0].after["vz"].gap == approx(0.15 * G * FALL, rel=0.02)


@pytest.mark.slow
def test_runs_that_scatter_after_a_bounce_blame_neither_plant(tmp_path, monkeypatch):
    explanation = with_engines(monkeypatch, bouncing(tmp_path), [0.4, 0.6, 0.35])
    assert explanation.cause("exact") == "unresolved"
    assert any("blames neither" in sentence for sentence in explanation.sentences)


@pytest.mark.slow
def test_a_slip_is_put_down_to_the_ideal_model_and_not_to_the_engine():
    changes = {"parameters.wheel_friction": 0.2, "duration": 0.1}
    explanation = cosim.compare("wallbot/figure8", explain=True, overrides=changes).explanation
    assert [explanation.cause(model) for model in ("exact", "published")] == [
        "step_size",
        "contact",
    ]
    assert any("rolls on where" in sentence for sentence in explanation.sentences)


@pytest.mark.parametrize(
    ("shape", "text", "why"),
    [
        (BOX, "initial = { vx = 1, wz = 6 }", "4 points share the load"),
        (BOX, "initial.vx = 1", None),
        (BOX, "initial.z = 0.021\nlinks.b.restitution = 0.5", "4 points strike at once"),
        (BOX, "initial.z = 0.021", None),
        (BALL, "initial.z = 0.101\nlinks.b.restitution = 0.5", None),
    ],
)
def test_only_what_rigid_bodies_leave_open_is_called_open(tmp_path, shape, text, why):
    scenario = load_scenario(body(tmp_path, shape, f"duration = 0.025\n{text}"))
    run = simulate(scenario, "exact")
    assert run.events
    opening = first_opening(scenario.robot, run, scenario.solver.step)
    assert opening.why.startswith(why) if why else opening is None


@pytest.mark.parametrize(("limit", "strikes"), [(0.1, True), (0.204, False)])
def test_a_stop_that_is_struck_and_left_between_samples_is_an_event(tmp_path, limit, strikes):
    # Thrown up at 2 m/s, it would rise 203.87 mm.
    links = f"""<link name="base"/><link name="a">{INERTIAL.format("0 0 0")}</link>
    <joint name="j" type="prismatic"><parent link="base"/><child link="a"/><axis xyz="0 0 1"/>
    <limit lower="-9" upper="{limit}" effort="0" velocity="0"/></joint>"""
    path = written(tmp_path, links, "duration = 0.3\ninitial.j_rate = 2\ncontroller.rate = 50")
    run = cosim.run(path, plant="exact").runs["exact"]
    assert run["j"].max() < limit - 1e-5
    assert [(e.kind, e.start) for e in run.events] == [("joint_stop", approx(0.06))] * strikes


@pytest.mark.parametrize(("speed", "slips"), [(0, False), (1, True)])
def test_a_link_with_no_grip_left_slips_only_if_it_moves(tmp_path, speed, slips):
    scenario = load_scenario(body(tmp_path, BOX, f"duration = 0.02\ninitial.vx = {speed}"))
    run = simulate(scenario, "engine")
    run["b_grip"][:] = 0
    assert [event.kind for event in events(scenario.robot, run)] == ["slip"] * slips


@pytest.mark.slow
def test_a_study_whose_success_is_the_end_of_exact_keeps_ideal_contact(tmp_path):
    (tmp_path / "study.toml").write_text(
        f"format = 1\nscenario = '{bouncing(tmp_path)}'\nplant = 'exact'\n"
        "success.stop = 'outside_model'\n[variables.a]\nkeys = 'initial.z'\nvalues = [0.3]"
    )
    assert cosim.study(tmp_path / "study.toml", jobs=1).counts == {"success": 1}
