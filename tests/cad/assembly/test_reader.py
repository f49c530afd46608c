"""solids.step is in inches, with a turned subassembly; draw_solids.py gives its dimensions."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from cosim.base.errors import InputError
from cosim.cad.meshes.solids import inertia_of
from cosim.cad.reading import read_cad
from cosim.cad.step import kernel
from cosim.cad.step import reader as step

FIXTURES = Path(__file__).parents[1] / "fixtures"
TUBE_AXIS = (0, math.cos(math.pi / 6), 0.5)


@pytest.fixture
def edited(tmp_path):
    def read(old="", new=""):
        text = (FIXTURES / "assembly-1.toml").read_text("utf-8")
        assert old in text
        shutil.copy(FIXTURES / "solids.step", tmp_path)
        (tmp_path / "a.toml").write_text(text.replace(old, new, 1), "utf-8")
        return read_cad(tmp_path / "a.toml")

    return read


def tube(inner, outer, length, axis):
    along = (inner**2 + outer**2) / 2
    across = along / 2 + length**2 / 12
    squares = across * np.eye(3) + (along - across) * np.outer(axis, axis)
    return math.pi * (outer**2 - inner**2) * length, squares


@pytest.mark.parametrize(
    ("name", "centre", "volume", "squares"),
    [
        ("block", (0.2, -0.1, 0), 48e-6, np.diag([52e-4, 20e-4, 40e-4]) / 12),
        ("ball", (0, 0, -0.08), 4 / 3 * math.pi * 0.03**3, 0.4 * 0.03**2 * np.eye(3)),
        ("tube [2]", (0, 0.3, 0), *tube(0.048, 0.05, 0.2, TUBE_AXIS)),
        ("Шайба", (0.21, 0, 0), *tube(0.002, 0.003, 0.001, (0, 0, 1))),
    ],
)
def test_a_solid_matches_its_formulas(name, centre, volume, squares):
    shape = next(s for s in step.read_step(FIXTURES / "solids.step", pytest.fail) if s.name == name)
    found = inertia_of([shape], 1.0)
    assert found.mass == approx(volume, rel=1e-3)
    assert found.com == approx(centre, abs=1e-6)
    assert found.central / volume == approx(squares, rel=1e-3, abs=1e-5 * squares.max())


def test_format_1(edited):
    imported = edited()
    base, roller = imported.mechanism.links
    assert base.inertia.mass == approx(0.3 + 0.048 + 50 * math.pi * 5e-9, rel=1e-6)
    assert roller.inertia.mass == approx(7850 * math.pi * 196e-6 * 0.2, rel=1e-3)
    assert roller.inertia.com == approx((0, 0, 0), abs=1e-6)
    joint = imported.mechanism.joint("spin")
    assert joint.origin.position == approx((0, 0.3, 0), abs=1e-6)
    assert joint.axis == approx(TUBE_AXIS, abs=1e-5)
    assert joint.limits == approx((-math.pi / 2, math.pi / 2))
    assert imported.ratings["spin"].effort == 2
    assert any("'Шайба#2'" in f.message and f.line == 3 for f in imported.findings)


def test_axes_turn_an_export_upright(edited):
    mechanism = edited("[parts]", '[axes]\nup = "y"\norigin = [0, "10 cm", 0]\n[parts]').mechanism
    assert mechanism.joint("spin").origin.position == approx((0, 0, 0.2), abs=1e-6)
    assert mechanism.joint("spin").axis == approx((0, -0.5, TUBE_AXIS[1]), abs=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["*"]', '["ball", "Ш*"]', "in no link: 'block'"),
        ("density = 1000", "", "no material: 'block'"),
        ('["*"]', '["*", "tube [2]"]', "line 16.*also matched at.*line 12"),
        ('"steel"', '"stell"', "line 18.*Did you mean 'steel'"),
        ("density = 1000", "mass = 1", "Weigh the link, or its parts"),
        ('"tube*"', '"ball"', "no single axis"),
        ('"tube*"', '"block"', "no single axis"),
        ('"tube*"', '"tube*"\naxis = "x"', "the round part's axis is"),
        ('child = "roller"', 'child = "base"', "line 20.*its own ancestor"),
        ("format = 1", "format = 2", "Upgrade"),
        ("format = 1", 'format = 1\nunit = "mm"', "states its own unit"),
    ],
)
def test_what_is_unclear_is_refused(edited, old, new, message):
    with pytest.raises(InputError, match=message):
        edited(old, new)


def test_an_unchanged_file_is_not_tessellated_again(edited, monkeypatch):
    mass = edited().mechanism.mass
    monkeypatch.delattr(step, "_tessellated")
    assert edited().mechanism.mass == mass


def test_a_missing_extra_gives_its_command(monkeypatch):
    monkeypatch.setattr(step, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install 'pybullet-cosim\[step\]'"):
        step.read_step(FIXTURES / "solids.step", pytest.fail)


@pytest.mark.parametrize(("ending", "message"), [(b"", "cut short"), (b"END-ISO-10303-21;", "dam")])
def test_a_broken_file_is_refused_quietly(tmp_path, capfd, ending, message):
    (tmp_path / "a.step").write_bytes((FIXTURES / "solids.step").read_bytes()[:5000] + ending)
    with pytest.raises(InputError, match=message):
        step.read_step(tmp_path / "a.step", pytest.fail)
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def garbled(tmp_path, monkeypatch):
    monkeypatch.setattr(step, "_ANGLE", 0.5)
    monkeypatch.setattr(step, "_SAG", 5.0)

    def read(old, new):
        (tmp_path / "a.step").write_bytes(
            (FIXTURES / "solids.step").read_bytes().replace(old, new, 1)
        )
        text = 'format = 1\nstep = "a.step"\nlinks.a = { parts = "*", mass = 1, collision = [] }'
        (tmp_path / "a.toml").write_text(text)
        return read_cad(tmp_path / "a.toml")

    return read


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"BREP_SHAPE_REP", b"BREP_SHAPE_RAP", "only 9 of its 15 faces"),
        (b"#31 = ", b"#3100 = ", "(Unresolved Reference)"),
    ],
)
def test_a_part_or_a_unit_that_the_kernel_loses_draws_a_warning(garbled, old, new, message):
    for _ in ("read", "cached"):
        assert any(message in warning for warning in garbled(old, new).warnings)


@pytest.mark.parametrize(
    ("old", "new"), [(b"#10 = SHAPE", b"#10 = SHAP"), (b"0.,3.937007874016", b"0.,1.E999")]
)
def test_a_file_that_crashes_the_kernel_or_has_no_place_is_refused(garbled, old, new):
    with pytest.raises(InputError, match="is damaged"):
        garbled(old, new)


def test_a_kernel_that_does_not_finish_is_stopped(garbled, monkeypatch):
    monkeypatch.setattr(kernel, "_SECONDS", 0.01)
    monkeypatch.setattr(kernel, "_SECONDS_PER_MB", 0)
    monkeypatch.setattr(step, "_ANGLE", 1e-4)
    with pytest.raises(InputError, match="not read within"):
        garbled(b"", b"")
