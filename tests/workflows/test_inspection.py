import json
from dataclasses import replace

import numpy as np
import pytest
from urdfs import cart, joint, link, robot

import cosim
from cosim.cad.reading import read_cad
from cosim.cli import main
from cosim.display.report.inspection import inertia_box
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Loop
from cosim.workflows.inspection import inspect_imported

ROD = '<visual><origin rpy="0 1.5707963267948966 0"/><geometry>'
ROD += '<cylinder radius="0.1" length="0.4"/></geometry></visual>'
DUMBBELL = robot(
    link("left", 1, more=ROD),
    link("right", 3, more=ROD),
    joint("hinge", "left", "right", xyz="0 0 2", more="<unheard/>"),
)


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "robot.urdf").write_text(text, encoding="utf-8")
        return str(tmp_path / "robot.urdf")

    return written


def test_json_gives_the_whole_in_the_roots_frame(write, capsys):
    assert main(["inspect", write(DUMBBELL), "--json"]) == 0
    seen = json.loads(capsys.readouterr().out)
    assert (seen["format"], seen["total_mass"], seen["movable_joints"]) == (1, 4, 1)
    assert seen["com"] == pytest.approx([0, 0, 1.5])
    assert seen["inertia"] == pytest.approx(np.diag([3.02, 3.02, 0.02]))
    assert seen["visual_extent"] == pytest.approx([0.4, 0.2, 2.2])
    assert seen["links"]["right"]["extent"] == pytest.approx([0.4, 0.2, 0.2])
    (finding,) = (found for found in seen["findings"] if "unheard" in found["message"])
    assert (finding["file"], finding["line"]) == (write(DUMBBELL), 4)


def test_the_text_shows_the_tree_and_a_refusal_exits_2(write, capsys):
    assert main(["inspect", write(cart())]) == 0
    assert "    flywheel  flywheel_axle: continuous (0, 1, 0)" in capsys.readouterr().out
    assert main(["inspect", write(robot(link("a", -1)))]) == 2
    assert "line 2" in capsys.readouterr().err


def test_mimic_joints_and_loops_take_freedom_away(write):
    bars = [link(name) for name in "abcde"]
    bars += [joint("ab", "a", "b"), joint("bc", "b", "c", xyz="0 0 1")]
    bars += [joint("ad", "a", "d", xyz="1 0 0"), joint("ae", "a", "e", more='<mimic joint="ab"/>')]
    imported = read_cad(write(robot(*bars)))
    assert inspect_imported(imported).degrees_of_freedom == 3
    closed = replace(imported.mechanism, loops=(Loop("c", (1, 0, 0), "d", (0, 0, 1)),))
    assert inspect_imported(replace(imported, mechanism=closed)).degrees_of_freedom == 1


def test_the_drawing_keeps_names_as_text_and_never_replaces_the_export(write, tmp_path):
    urdf = write(cart().replace('name="test"', 'name="&lt;b&gt;cart"'))
    cosim.inspect(urdf, draw=tmp_path / "page.html")
    assert "<h1>&lt;b&gt;cart</h1>" in (tmp_path / "page.html").read_text(encoding="utf-8")
    with pytest.raises(cosim.InputError, match="not a web page"):
        cosim.inspect(urdf, draw=urdf)


def test_the_inertia_box_of_a_box_is_itself():
    corners = inertia_box(Inertia.diagonal(12, (13, 10, 5), (1, 0, 0)))
    assert corners.max(axis=0) == pytest.approx([1.5, 1, 1.5])
