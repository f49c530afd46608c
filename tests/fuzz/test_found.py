"""One plain case of each kind of failure that fuzzing has shown."""

import zipfile

import numpy as np
import pytest
import trimesh
from fuzz.seeds import FITTED, MESHED, URDF, write_meshes
from made_logs import KNEE, csv_text, read_text

from cosim.base.csv_table import read_table
from cosim.base.errors import InputError
from cosim.base.units import to_si
from cosim.cad.reading import read_cad
from cosim.scenario.toml import reader, timing
from cosim.workflows.study.preflight import preflight
from cosim.workflows.study.reader import read_plan
from cosim.workflows.study.record import Row
from cosim.workflows.study.searches import boundary
from cosim.workflows.study.sources import with_dependencies
from cosim.workflows.study.trial import Finding


@pytest.mark.parametrize("typed", ["10² m", "1½ m", "10⁻³ m", "2-1 m", "2 m" + " nm^9/nm^9" * 9])
def test_a_quantity_is_never_folded_into_another_number(typed):
    with pytest.raises(InputError):
        to_si(typed, "m")


@pytest.mark.parametrize("end", ["", "\n", '"\n3,4,d'])
def test_a_stray_quote_swallows_no_rows_but_a_note_may_span_lines(tmp_path, end):
    path, request = tmp_path / "a.csv", ({"t": "s", "x": "m"}, ["t", "x"])
    path.write_text('t,x,note\n0,1,"a\nb"\n1,2,b\n2,3,c')
    assert read_table(path, *request).columns["x"].tolist() == [1, 2, 3]
    path.write_text(f't,x,note\n0,1,a\n1,2,"\n2,3,c{end}')
    with pytest.raises(InputError, match="row 3: a quotation mark"):
        read_table(path, *request)


def test_a_name_that_xml_cannot_hold_is_refused(tmp_path):
    (tmp_path / "a.stl").write_bytes(trimesh.creation.box().export(file_type="stl"))
    (tmp_path / "a.toml").write_text(
        'format = 1\nname = "a\\u0000"\nmeshes = ["a.stl"]\nunit = "m"\n'
        'links.a = { parts = "*", mass = 1000 }'
    )
    with pytest.raises(InputError, match="line 2, name: this name has stray"):
        read_cad(tmp_path / "a.toml")


def test_a_power_in_a_cell_is_not_read_as_digits(tmp_path):
    (tmp_path / "a.csv").write_text("t,x\n0,1\n1,10²\n", "utf-8")
    with pytest.raises(InputError, match="row 3, column 'x'"):
        read_table(tmp_path / "a.csv", {"t": "s", "x": "m"}, ["t", "x"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"path.radius": 1e-6}, "turns at"),
        ({"path.radius": 1e300}, "path.radius: 1e.300 is too large"),
        ({"path.radius": 1e-300}, "radius cannot be zero"),
        ({"duration": 1e6, "controller.rate": 0.01}, "20000 s at most"),
    ],
)
def test_a_path_that_cannot_be_computed_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        reader.load_scenario("gyrobot/circle", changes)


@pytest.mark.parametrize(
    "key", ["duration", "seed", "engine.step", "exact.accuracy", "path.settle", "controller.rate"]
)
def test_a_bad_setting_is_refused_before_the_robot_is_read(monkeypatch, key):
    monkeypatch.setattr(reader, "read_robots", None)
    with pytest.raises(InputError, match=key):
        reader.load_scenario("gyrobot/circle", {key: 1e12 if key == "duration" else -1})


def test_the_memory_estimate_counts_the_runs_that_explain_adds(monkeypatch):
    scenario = reader.load_scenario("gyrobot/release")
    one_run = scenario.ticks * (len(scenario.robot.measurements) + 20) * 32
    monkeypatch.setattr(timing, "_memory", lambda: one_run * (len(scenario.models) + 3.5))
    with pytest.raises(InputError, match=r"duration: .* samples need about .* GB"):
        reader.load_scenario("gyrobot/release")


@pytest.mark.parametrize(
    ("masses", "message"),
    [
        ({"bob_mass": 1e-18}, "joint 'slide' moves only 1e-18 kg"),
        ({"bob_mass": 1e-14, "arm_mass": 1e-16}, "joint 'turn' turns only"),
        ({"base_mass": 1e-6, "arm_mass": 1e9}, "free base 'base' has only 1e-06 kg"),
    ],
)
def test_a_mass_that_the_engine_would_lose_is_refused(tmp_path, masses, message):
    (tmp_path / "r.urdf").write_bytes(URDF)
    (tmp_path / "a.toml").write_text(FITTED)
    with pytest.raises(InputError, match=f"engine.parameters: .*{message}"):
        reader.load_scenario(tmp_path / "a.toml", {"engine.parameters": masses})


def test_a_shape_too_large_to_weigh_is_refused(tmp_path):
    (tmp_path / "r.urdf").write_bytes(URDF.replace(b'radius="0.01"', b'radius="1e99"'))
    (tmp_path / "a.toml").write_text(FITTED)
    with pytest.raises(InputError, match="radius='1e99' in <cylinder> is too large"):
        reader.load_scenario(tmp_path / "a.toml")


def plan_of(folder, variable, more=""):
    head = f'format = 1\nscenario = "gyrobot/release"\n{more}\n[variables.x]\nkeys = "initial.x"\n'
    (folder / "a.toml").write_text(head + variable)
    return read_plan(folder / "a.toml", {})


@pytest.mark.parametrize(
    ("variable", "more", "message"),
    [
        ("values = [1, nan]", "", "x.values: nan is not a finite"),
        ("uniform = [-1e308, 1e300]", "samples = 2", "x.uniform: .* is not a finite"),
        ("range = [0, 1e300]\ncount = 2", "", "x.range: 1e.300 is too large"),
        ("highest = [0, 1]\nscan = 900000\nprobes = 900000", "", "may have 1000000 runs"),
        ("values = [1]", 'files = ["a\\u0000"]', "files: .* is not a usable path"),
    ],
)
def test_a_study_that_cannot_be_computed_is_refused(tmp_path, variable, more, message):
    with pytest.raises(InputError, match=message):
        preflight(plan_of(tmp_path, variable, more))


def test_a_search_between_almost_equal_ends_finishes(tmp_path):
    searched, rounds = plan_of(tmp_path, "highest = [1, 1.00000000001]").searched, iter(range(9))

    def evaluate(designs, plant):
        next(rounds)
        return [Row(plant, d, Finding("success" if d["x"] == 1 else "failure")) for d in designs]

    assert boundary(evaluate, {}, "exact", searched, 1).best["x"] == 1


def test_a_study_notices_meshes_outside_an_exports_folder(tmp_path):
    write_meshes(tmp_path)
    (tmp_path / "urdf").mkdir()
    urdf = MESHED.replace('part.stl"', '../roue.stl" scale="0.005 0.005 0.005"')
    (tmp_path / "urdf/r.urdf").write_text(urdf)
    assert tmp_path / "roue.stl" in with_dependencies([tmp_path / "urdf"])


def test_a_zip_named_with_dots_unpacks_into_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with zipfile.ZipFile(tmp_path / "...zip", "w") as archive:
        archive.writestr("r.urdf", URDF)
    assert read_cad(tmp_path / "...zip").mechanism.name == "r"
    assert not (tmp_path / "r.urdf").exists()


def test_removing_a_key_adds_no_table():
    assert "trim" not in reader.open_document("gyrobot/release").changed({"trim.lean": None}).data


@pytest.mark.parametrize("reader", ["table", "log"])
def test_a_row_of_units_never_silently_overrules_a_heading(tmp_path, reader):
    def knee(heading, below, table=""):
        text = csv_text(f"t,{heading},torque\ns,{below},N m")
        if reader == "log":
            return read_text(tmp_path, text, table).measured["knee"].values
        (path := tmp_path / "log.csv").write_text(text)
        return read_table(path, {"t": "s", "knee": "rad"}, ["knee"]).columns["knee"]

    for heading, below in (("knee [deg]", "-"), ("knee [deg]", "°"), ("knee [-]", "deg")):
        assert knee(heading, below) == pytest.approx(np.radians(KNEE))
    with pytest.raises(InputError, match=r"log.csv, column 'knee.*'deg', but the row .* 'rad'"):
        knee("knee [deg]", "rad")
    if reader == "log":
        chosen = 'log.columns.knee = { column = 2, unit = "rad" }'
        assert knee("knee [deg]", "rad", chosen) == pytest.approx(KNEE)
