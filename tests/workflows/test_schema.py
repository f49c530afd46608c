"""The JSON Schemas accept what cosim reads, refuse typical slips, and lack no key."""

import ast
import json
import re
import tomllib
from functools import cache
from pathlib import Path

import pytest
import urdfs
from jsonschema import Draft7Validator

from cosim.base.registry import scenario_files, study_files
from cosim.base.section import Section
from cosim.base.spec import keys_of
from cosim.scenario.toml.reader import load_scenario, resolved
from cosim.scenario.toml.team import load_any, resolved_team
from cosim.workflows.schema import schema_file
from cosim.workflows.schema.documents import schemas
from cosim.workflows.study.spec import Study

ROOT = Path(__file__).resolve().parents[2]
# Tables of an assembly file, which has no schema.
ASSEMBLY = {"step", "meshes", "parts", "axes", "materials"}
CART = """
format = 1
robot = "cart.urdf"
world = "floor"
duration = 1
actuators.left_axle = {}
actuators.right_axle = { mode = "position", kp = 1 }
actuators.flywheel_axle = { voltage = 12, torque_constant = 0.02, resistance = 2 }
actuators.fan = { voltage = 12, diameter = 0.1, efficiency = 0.5 }
battery = { voltage = 12, capacity = "1 Ah" }
joints.flywheel_axle = { friction = 0.001 }
links.chassis = { friction = 0.5 }
wheels.left = { radius = 0.05 }
thrusters = [{ name = "fan", link = "chassis", force = 1 }]
magnets = [{ link = "chassis", force = 1 }]
springs = [{ link = "chassis", other_point = [0, 0, 1], damping = 1 }]
obstacles = [{ shape = "capsule", radius = 0.1, length = 1, position = [3, 0, 0] }]
ground = { height = 0.001, spacing = 0.5, extent = [1, 1], centre = [5, 5] }
field = { size = [1, 1], swath = 0.1 }
fall_limit.pitch = { max = 1 }
path.joints.left_axle = { shape = "steps", times = [0], positions = [1], rise = 1 }
controller = { use = "open-loop" }
pushes = [{ duration = 0.1, force = [1, 0, 0] }]
wind = { velocity = [1, 0, 0], drag = 0.1 }
faults = [{ actuator = "left_axle", stuck = true }]
changes = [{ at = 0.5, manual = { left_axle_torque = 0.1 } }]
clearance = {}
log = { columns = { x = { column = 2, scale = 2 } }, test = { start = 1 } }
expect.engine = { x_final = { min = 0 } }
"""


@cache
def validator(kind):
    return Draft7Validator(json.loads(schema_file(kind).read_text("utf-8")))


def faults(keys, kind="scenario"):
    return [f"{e.json_path}: {e.message[:200]}" for e in validator(kind).iter_errors(keys)]


def kind_of(keys):
    own = set(keys_of(Study)) - {"format", "description", "seed"}
    return "study" if own & set(keys) else "scenario"


def is_assembly(keys):
    links = keys.get("links", {}).values()
    return bool(ASSEMBLY & set(keys)) or any("parts" in link for link in links)


@pytest.mark.slow
def test_the_packaged_files_are_what_the_code_declares():
    for kind, schema in schemas().items():
        assert validator(kind).schema == schema, "run `make reference`"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["scenario", "study"])
def test_they_are_valid_schemas(kind):
    Draft7Validator.check_schema(validator(kind).schema)


def test_every_top_level_key_is_described_and_units_come_from_the_elements():
    for kind in ("scenario", "study"):
        keys = validator(kind).schema["properties"]
        assert [key for key, schema in keys.items() if not schema.get("description")] == []
    motor = validator("scenario").schema["properties"]["actuators"]["additionalProperties"]
    assert "Unit: N m/A." in motor["properties"]["torque_constant"]["description"]
    assert "N m/rad, or N/m on a slide" in motor["properties"]["kp"]["description"]


def test_every_shipped_file_and_block_of_the_manual_is_valid():
    files = [*scenario_files().values(), *study_files().values()]
    files += [*ROOT.glob("examples/**/*.toml"), *ROOT.glob("cosim/workflows/verify/*/*.toml")]
    texts = [(file, file.read_text("utf-8")) for file in files if file.name != "pyproject.toml"]
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        blocks = re.findall(r"^```toml\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.M)
        texts += [(page, block) for block in blocks]
    read = [(place, tomllib.loads(text)) for place, text in texts]
    checked = [(p, k) for p, k in read if not is_assembly(k) and "project" not in k]
    assert len(checked) > 80
    assert [(p.name, f) for p, k in checked for f in faults(k, kind_of(k))] == []


@pytest.mark.parametrize(
    "slip",
    [
        'duraton = "1 s"',
        "duration = true",
        'duration = "long"',
        "duration = -1",
        "seed = 1.5",
        'world = "ground"',
        'anchored = "true"',
        "engine.stepp = 0.001",
        "actuators.elbow.gears = 30",
        'actuators.elbow.mode = "speed"',
        "joints.elbow.dry_friction = 1",
        "thrusters = { force = 1 }",
        "thrusters = [{ position = [0, 0] }]",
        'motions.elbow = { shape = "move", amplitude = 1 }',
        'path = { shape = "circle", radious = 1 }',
        'controller = { use = "joint-pid", gravity = 1 }',
        'controller = { use = "lqr", bandwith = 1 }',
        'sensors = [{ kind = "imu", joint = "elbow" }]',
        'sensors = [{ kind = "imu", gyro = { nois = 1 } }]',
        'obstacles = [{ shape = "box", radius = 1 }]',
        "estimator.slips = 1",
        "tolerance.engine.x = 1",
        'expect.engine.stop = "fallen"',
        "expect.engine.x_final = { min = 0, maks = 1 }",
        "robots.a.duration = 1",
        "robots.a.engine.step = 0.001",
        "robots.a.actuators.elbow.gears = 30",
        "variables.mass.value = [1]",
        'optimise.minimize = "mass"',
    ],
)
def test_a_slip_is_refused(slip):
    keys = tomllib.loads(slip)
    assert faults(keys, kind_of(keys))


def test_own_code_takes_any_option_and_a_team_may_bound_one_robot():
    text = """
    controller = { use = "mine.py:Law", gravity = 9.81, anything = [1] }
    estimator = { use = "mine.py:Filter", slip = false }
    elements = [{ use = "mine.py:Spring", turns = 3 }]
    robots.b = { like = "a", engine.parameters.mass = 1 }
    expect.engine = { a.x_final = { min = 0 }, a.stop = ["fell"], "b.stop" = "fell" }
    tolerance.exact.a.x = "1 mm"
    """
    assert faults(tomllib.loads(text)) == []


def allowed(schema, place):
    """The keys that the schema lists for the table at this place."""
    inner = [*schema.get("anyOf", []), *(rule["then"] for rule in schema.get("allOf", []))]
    found = {key for each in inner for key in allowed(each, place)}
    if not place:
        return found | set(schema.get("properties", {}))
    below = schema.get("items") if isinstance(place[0], int) else None
    below = below or schema.get("properties", {}).get(place[0], schema.get("additionalProperties"))
    return found | (allowed(below, place[1:]) if isinstance(below, dict) else set())


@pytest.mark.slow
def test_each_table_has_the_keys_that_its_reader_takes_and_saved_scenarios_are_valid(
    tmp_path, monkeypatch
):
    taken, only = set(), Section.only

    def noted(section, names, kind="key"):
        names = list(names)
        if kind in ("key", "option") and section.key:
            taken.update((section.key, name) for name in names)
        only(section, names, kind)

    monkeypatch.setattr(Section, "only", noted)
    (tmp_path / "cart.urdf").write_text(urdfs.cart())
    (tmp_path / "cart.toml").write_text(CART)
    saved = [resolved(load_scenario(tmp_path / "cart.toml"))]
    files = {name: tomllib.loads(f.read_text("utf-8")) for name, f in scenario_files().items()}
    sensed = next(name for name, keys in files.items() if "sensors" in keys)
    saved.append(resolved(load_scenario(sensed)))
    saved.append(resolved_team(load_any(next(n for n, k in files.items() if "robots" in k))))
    assert [fault for text in saved for fault in faults(tomllib.loads(text))] == []
    schema = validator("scenario").schema
    assert len(taken) > 250
    in_team = [(place, key) for place, key in taken if place[0] == "robots"]
    missing = {(p, key) for p, key in taken if p[0] != "robots" and key not in allowed(schema, p)}
    # The heading names an actuator or a motion, and `joint` is what the heading gives.
    assert {(p, key) for p, key in missing if key not in ("name", "joint")} == set()
    assert {key for _, key in in_team} - allowed(schema, ("robots", "a")) <= {
        *("format", "duration", "world", "gravity", "obstacles", "ground", "ink", "field"),
        *("steered", "robots", "messages", "fit", "log"),
    }


def listed(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
    for each in schema.values() if isinstance(schema, dict) else schema:
        yield from listed(each) if isinstance(each, dict | list) else ()


def test_no_reader_names_a_key_that_the_schemas_lack():
    """Unlike the test above, this reaches the branches that no scenario there takes."""
    getters = {"number", "numbers", "vector", "integer", "flag", "texts", "choice", "tables"}
    readers = ["scenario/toml/*.py", "logs/layout.py", "plants/fmu/plant.py"]
    readers += ["control/fmu_controller.py", "workflows/study/reader.py"]
    readers += ["workflows/study/variables.py"]
    named = set()
    for file in (file for pattern in readers for file in (ROOT / "cosim").glob(pattern)):
        for call in ast.walk(ast.parse(file.read_text("utf-8"))):
            method = getattr(getattr(call, "func", None), "attr", "")
            if method in (*getters, "only") and call.args:
                given = getattr(call.args[0], "elts", call.args[:1])
                named |= {each.value for each in given if isinstance(each, ast.Constant)}
    assert len(named) > 100
    known = {key for kind in ("scenario", "study") for key in listed(validator(kind).schema)}
    assert named - known == {"z"}  # a signal under [initial]
