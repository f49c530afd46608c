import codecs
import math
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosim import InputError
from cosim.base.document import join_key, parse_override, split_key
from cosim.scenario.toml.reader import load_scenario, resolved

GAIN = """
from typing import Annotated
class Gain:
    def __init__(self, target: Annotated[float, "rad"], flip: bool = False):
        self.target = target
    def command(self, t, y):
        return 0, y.lean - self.target
"""


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("laen = 1", r"scenario.toml, line 8, initial.laen: .*Did you mean 'lean'"),
        ('tilt = "3 dgr"', r"line 8, initial.tilt: unknown unit 'dgr'. Did you mean 'deg"),
        ('tilt = "3 kg"', "wrong kind of unit"),
        ("tilt = 30", r'initial.tilt: 30 is outside the range .*"30 deg"'),
        ("tilt = 3 deg", r"not valid TOML.*line 8.*in quotes"),
        ("tilt = nan", "not a finite number"),
        ("[parameters]\nwheel_mass = -1", "line 9, parameters.wheel_mass: -1 is impossible"),
        ("[parameters]\nhang = 0.2", "line 8, parameters: the flywheel does not fit"),
        ("[engine.parameters]\nflywheel_mas = 2", "Did you mean 'flywheel_mass'"),
        ("[engine]\nstep = 0.0003", "does not divide the control period .* Use 0.000294"),
        ("[tolerence.exact]\nlean = 1", "Did you mean 'tolerance'"),
        ("[tolerance.exakt]\nlean = 1", "Did you mean 'exact'"),
        ("[tolerance.exact]\nlean = 0", "more than zero"),
        ("[expect.engine]\nstop = 'fall'", "Did you mean 'fell'"),
        ("[expect.engine]\ntracking_max = 1", "unknown metric"),
        ("[expect.engine]\nlean_max = { min = 2, max = 1 }", "min the smaller"),
        ("[controller]\nuse = 'virtual-robt'", "Did you mean 'virtual-robot'"),
        ("[controller]\nuse = 'none.py:Gain'", "no such file"),
        ("[controller]\nuse = 'gain.py:Gian'", "Did you mean 'Gain'"),
        ("[controller]\nuse = 'gain.py:Gain'", "'target' is missing"),
        ("[controller]\nuse = 'gain.py:Gain'\ntargt = 1", "Did you mean 'target'"),
        ("[controller]\nuse = 'gain.py:Gain'\ntarget = 1\nflip = 'no'", "true or false"),
        ("[controller]\nuse = 'broken.py:Gain'", "ZeroDivisionError at broken.py, line 2"),
        ("[actuators.tlit]\nlag = 0", "Did you mean 'tilt'"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_remedy(scenario, more, message):
    with pytest.raises(InputError, match=message):
        load_scenario(scenario(more, gain=GAIN, broken="\n1 / 0"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"duration": "1e9 h"}, r"--set duration: .* need about .* GB"),
        ({"initial.lean": 6}, "6 is outside the range"),
        ({"format": 2}, "Upgrade cosim"),
        ({"initail.lean": 0}, "--set initail: .*Did you mean 'initial'"),
        ({"duration.x": 1}, "duration has no 'x'"),
    ],
)
def test_a_bad_override_is_named_as_one(scenario, changes, message):
    with pytest.raises(InputError, match=message):
        load_scenario(scenario(), changes)


def test_options_and_overrides_take_units(scenario):
    path = scenario("[controller]\nuse = 'gain.py:Gain'\ntarget = '90°'", gain=GAIN)
    loaded = load_scenario(path, dict([parse_override("parameters.flywheel_speed=6000 RPM")]))
    assert loaded.controller.build().target == pytest.approx(math.pi / 2)
    assert loaded.robot.parameters.flywheel_speed == pytest.approx(200 * math.pi)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_way_a_file_was_saved_does_not_matter(scenario, encoding):
    path = scenario('tilt = "2°"  # réglé')
    clean = resolved(load_scenario(path))
    text = path.read_text(encoding="utf-8").replace("\n", "\r\n")
    path.write_bytes(codecs.encode(text, encoding))
    assert resolved(load_scenario(path)) == clean


def test_the_resolved_scenario_reads_back_from_another_folder(scenario, tmp_path):
    first = load_scenario(scenario("[controller]\nuse = 'gain.py:Gain'\ntarget = 0", gain=GAIN))
    (tmp_path / "other").mkdir()
    (tmp_path / "other/again.toml").write_text(resolved(first), encoding="utf-8")
    again = load_scenario(tmp_path / "other/again.toml")
    assert tomllib.loads(resolved(again)) == tomllib.loads(resolved(first))


NAMES = st.text("ab_.é-", min_size=1, max_size=5)


@given(st.lists(st.tuples(NAMES) | st.tuples(NAMES, st.integers(0, 20)), min_size=1, max_size=4))
def test_a_key_survives_being_written_and_read(parts):
    key = sum(parts, ())
    assert split_key(join_key(key)) == key


def test_a_controller_imports_its_own_neighbours_afresh(scenario, tmp_path):
    law = "from gains import K\nclass Law:\n    k = K\n    def command(self, t, y): return 0, 0"
    found = []
    for folder, gain in (("a", 1), ("b", 2), ("b", 3)):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "law.py").write_text(law)
        (tmp_path / folder / "gains.py").write_text(f"K = {gain}")
        loaded = load_scenario(scenario(f"[controller]\nuse = '{folder}/law.py:Law'"))
        found.append(loaded.controller.factory.k)
    assert found == [1, 2, 3]
