"""A steered run is never lost, says what it is, and can go on past its scenario's end."""

import errno
import json
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest

import cosim
from cosim.base.files import claim_folder
from cosim.cli import main
from cosim.scenario.toml.team import load_any
from cosim.workflows import compare
from cosim.workflows.live import lengthening, station
from cosim.workflows.live.session import Session

HOVER = """format = 1
robot = "qball2"
duration = 0.2
initial.z = 1.0
path = { shape = "flight-figure8", ramp = 0.1 }
controller = { use = "pid" }
expect.exact.tracking_max = "5 m"
"""
TEAM = """format = 1
duration = 0.1
robot = "qball2"
path = { shape = "flight-figure8" }
expect.exact.least_distance = { min = "1 m" }
robots.a = { initial = { z = 1.0 }, controller = { use = "pid", rate = 100 } }
robots.b = { initial = { z = 1.0, x = 5.0 }, controller = { use = "pid", rate = 250 } }
"""
LIVE = ["run", "s.toml", "--plant", "exact", "--live"]
FIRST = Path("results/s-exact-steered")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.toml").write_text(HOVER, encoding="utf-8")
    # Not through `monkeypatch`, which would derive the robot anew for every test.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lengthening, "LONGEST", 1.0)
        yield patch


@pytest.fixture
def live(folder):
    """Run the command with a function of the session in the browser's place."""

    def run(operator, *options):
        folder.setattr(station, "run_live", lambda session, port: operator(session))
        return main([*LIVE, *options])

    return run


def push(session, force=3.0):
    session.advance(round(0.02 * session.rate))
    next(iter(session.seats.values())).push((force, 0.0, 0.0), 0.02)
    session.advance(round(0.04 * session.rate))


def contents(path):
    return {str(file): file.read_bytes() for file in Path(path).rglob("*") if file.is_file()}


def pushes(path):
    return [e.detail for e in cosim.load(path).runs["exact"].events if e.kind == "push"]


def repeated(path):
    """The result in a folder, once its scenario is seen to give the same."""
    saved, again = cosim.load(path), cosim.run(Path(path, "scenario.toml"), plant="exact")
    np.testing.assert_array_equal(again.runs["exact"].data, saved.runs["exact"].data)
    assert again.runs["exact"].events == saved.runs["exact"].events
    assert again.verdict == saved.verdict
    assert again.steered
    return saved


def test_a_steered_run_says_so_everywhere(live, capsys):
    assert live(push) == 0
    said = "Steered by hand: the exact model finished at 0.2 s"
    assert said in capsys.readouterr().out
    report = (FIRST / "report.html").read_text(encoding="utf-8")
    assert said in report
    assert "pushed with 3 N along x for 0.02 s at 0.02 s" in report
    assert json.loads((FIRST / "summary.json").read_bytes())["steered"] is True
    assert repeated(FIRST).status == "pass"
    assert pushes(FIRST) == ["pushed with 3 N along x for 0.02 s"]


@pytest.mark.slow
def test_no_later_command_replaces_a_steered_run(live, capsys):
    live(push)
    before = contents(FIRST)
    assert live(lambda session: None) == 0
    assert not cosim.load("results/s-exact").steered
    assert live(lambda session: push(session, 4.0)) == 0
    assert main(LIVE[:-1]) == 0
    assert main(["run", str(FIRST / "scenario.toml"), "--plant", "exact"]) == 0
    capsys.readouterr()
    for command in (LIVE, LIVE[:-1], ["compare", "s.toml"]):
        assert main([*command, "--out", str(FIRST)]) == 2
        assert "steered by hand, which nothing replaces" in capsys.readouterr().err
    assert "nothing replaces" in str(next(cosim.watch("s.toml", out=FIRST)))
    for command in ("margins", "equations"):
        assert main([command, "s.toml", "--out", str(FIRST)]) == 2
    assert contents(FIRST) == before
    assert pushes(f"{FIRST}-2") == ["pushed with 4 N along x for 0.02 s"]


@pytest.mark.slow
def test_two_sessions_at_once_each_get_a_folder(live):
    def first(session):
        push(session)
        assert session.folder == Path("mine")
        live(lambda other: push(other, 4.0), "--out", "mine")
        assert session.folder == Path("mine-2")

    assert live(first, "--out", "mine") == 0
    assert "4 N" in pushes("mine")[0]
    assert "3 N" in pushes("mine-2")[0]


@pytest.mark.slow
def test_reset_saves_the_run_as_far_as_it_got(live):
    def operator(session):
        push(session)
        session.reset()
        assert str(FIRST) in session.notices[-1]
        assert (session.steered, session.events, session.time) == (False, [], 0)

    assert live(operator) == 0
    cut = repeated(FIRST)
    assert (cut.runs["exact"].duration, cut.status) == (pytest.approx(0.06), "unjudged")
    plain = cosim.run("s.toml", plant="exact").runs["exact"]
    np.testing.assert_array_equal(cosim.load("results/s-exact").runs["exact"].data, plain.data)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_midst_of_a_period_saves_the_run(live, capsys, number):
    def operator(session):
        push(session)
        (seat,) = session.seats.values()
        clip = seat.lead.stepper.clip

        def signalling(command):
            seat.lead.stepper.clip = clip
            signal.raise_signal(number)
            return clip(command)

        seat.lead.stepper.clip = signalling
        session.advance(1)
        pytest.fail("the signal was lost")

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert live(operator) == 130
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert f"saved in {FIRST}" in capsys.readouterr().err
    assert 0.06 < repeated(FIRST).runs["exact"].duration < 0.08
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_failure_while_writing_leaves_the_scenario(live, folder, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder.setattr(compare, "write_runs", full)
    assert live(push) == 2
    assert f"{FIRST / 'scenario.toml'} repeats it" in capsys.readouterr().err
    assert [each.name for each in Path("results").iterdir()] == [FIRST.name]
    assert cosim.run(FIRST / "scenario.toml", plant="exact").steered


def test_a_folder_that_cannot_be_made_sends_the_scenario_elsewhere(live, folder, tmp_path, capsys):
    def operator(session):
        push(session)
        Path("results").write_text("in the way", encoding="utf-8")

    folder.setattr(tempfile, "tempdir", str(tmp_path))
    assert live(operator) == 2
    assert str(tmp_path / "steered/scenario.toml") in capsys.readouterr().err
    assert len(load_any("steered/scenario.toml").spells) == 1


def test_a_file_that_is_spoilt_during_the_run_loses_no_push(live, capsys):
    code = "class C:\n    def command(self, t, y): return [0.0] * 4\n"
    Path("c.py").write_text(code, encoding="utf-8")
    Path("s.toml").write_text(HOVER.replace('"pid"', '"c.py:C"'), encoding="utf-8")

    def operator(session):
        push(session)
        Path("c.py").write_text("class C(", encoding="utf-8")

    assert live(operator) == 2
    assert "repeats it" in capsys.readouterr().err
    Path("c.py").write_text(code, encoding="utf-8")
    assert len(load_any(FIRST / "scenario.toml").spells) == 1


def test_a_claim_skips_whatever_is_in_use():
    Path("a").write_text("", encoding="utf-8")
    Path("a-3").mkdir()
    assert [claim_folder(Path("a"), "f", "").name for _ in range(3)] == ["a-2", "a-3", "a-4"]


@pytest.mark.slow
@pytest.mark.parametrize("text", [HOVER, TEAM], ids=["one", "team"])
def test_a_run_goes_on_from_its_end_and_is_not_judged_by_the_old_one(live, text):
    Path("s.toml").write_text(text.replace('"5 m"', "0").replace('"1 m"', "9"), encoding="utf-8")
    before = {}

    def operator(session):
        push(session)
        session.advance(10_000)
        before.update({name: seat.lead.rows(0)[:-1] for name, seat in session.seats.items()})
        session.set_open_ended(True)
        assert (session.stop, session.duration, session.notices) == (None, 1.0, [])
        for name, seat in session.seats.items():
            np.testing.assert_array_equal(seat.lead.rows(0)[: len(before[name])], before[name])
        session.advance(round((0.3 - session.time) * session.rate))
        push(session)
        session.advance(1)

    assert live(operator) == 0
    result = repeated(FIRST)
    run = result.runs["exact"]
    assert run.duration == pytest.approx(0.38 if result.robots else 0.365)
    assert (result.status, len(pushes(FIRST))) == ("unjudged", 2)
    assert result.verdict.startswith("Steered by hand")
    assert result.verdict.endswith("s, so none was judged.")
    assert (np.diff(run["a.x_ref" if result.robots else "x_ref"][-10:]) > 0).all()
    # At the old duration, the old expectation is back.
    old = {"duration": 0.1 if result.robots else 0.2}
    assert cosim.run(FIRST / "scenario.toml", plant="exact", overrides=old).status == "fail"


def test_an_open_ended_run_stops_where_memory_does(folder):
    folder.setattr(lengthening, "MOST_VALUES", 4000)
    session = Session(load_any("s.toml"), "exact", open_ended=True)
    session.advance(10_000)
    assert 0.2 < session.stop.time == session.duration < 1
    assert f"at most {session.duration:g} s" in session.notices[0]
    assert session.seats[next(iter(session.seats))].lead.rows(0).size <= 4000


@pytest.mark.parametrize(("at", "end"), [(0.1, 0.2), (0.3, 0.3)])
def test_switching_it_off_ends_at_the_duration_or_now(at, end):
    session = Session(load_any("s.toml"), "exact", open_ended=True)
    session.advance(round(at * session.rate))
    session.set_open_ended(False)
    scenario, run = session.finish()
    assert run.duration == pytest.approx(end) == scenario.duration
    assert scenario.steered.is_judged == (end == 0.2)


@pytest.mark.slow
def test_a_controller_that_plans_for_its_duration_repeats_and_loses_nothing(live):
    Path("c.py").write_text(
        "class C:\n"
        "    def __init__(self, setup): self.u = 0.01 * setup.duration\n"
        "    def command(self, t, y): return [self.u] * 4\n",
        encoding="utf-8",
    )
    Path("s.toml").write_text(HOVER.replace('"pid"', '"c.py:C"'), encoding="utf-8")

    def operator(session):
        push(session)
        session.set_open_ended(True)
        assert f"differs from the one so far. That one is saved in {FIRST}." in session.notices[0]

    live(operator)
    short, long = (repeated(each).runs["exact"] for each in (FIRST, f"{FIRST}-2"))
    name = short.with_role("input")[0].name
    assert (short[name][0], long[name][0]) == pytest.approx((0.002, 0.01))


def test_a_controller_that_refuses_a_long_run_shortens_it(folder):
    folder.setattr(lengthening, "LONGEST", 1000.0)
    Path("c.py").write_text(
        "class C:\n"
        "    def __init__(self, setup): assert setup.duration < 20\n"
        "    def command(self, t, y): return [0.0] * 4\n",
        encoding="utf-8",
    )
    scenario = load_any("s.toml", {"controller.use": "c.py:C"})
    assert lengthening.lengthened(scenario, "exact").duration == 10


def test_what_cannot_go_on_says_so(capsys):
    assert main([*LIVE[:-1], "--open-ended"]) == 2
    assert "Add --live" in capsys.readouterr().err
    session = Session(load_any("s.toml", {"duration": 2}), "exact")
    with pytest.raises(cosim.InputError, match="cannot go on past its 2 s"):
        session.set_open_ended(True)
    assert (session.open_ended, session.steered) == (False, False)
