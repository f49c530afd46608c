import json
import shutil
from pathlib import Path

import pytest
import trimesh
from pytest import approx

import cosim
from cosim.base.errors import InputError
from cosim.cad.assembly.draft import draft
from cosim.cad.assembly.parts import Part
from cosim.cad.reading import read_cad
from cosim.cli import main
from cosim.mechanism.shapes import Mesh, Shape
from cosim.mechanism.urdf_writer import UNLIMITED
from cosim.workflows.cad_import import import_cad

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def meshes(tmp_path):
    """Cubes of 10, 20 and 30 mm."""
    for name, side in (("a", 10), ("b", 20), ("c", 30)):
        trimesh.creation.box([side] * 3).export(tmp_path / f"{name}.stl")
    return [tmp_path / f"{name}.stl" for name in "abc"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def test_a_draft_says_what_it_guesses(meshes, tmp_path):
    with pytest.raises(InputError, match="--unit mm"):
        import_cad(meshes, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    package = import_cad(meshes, tmp_path / "out", unit="mm")
    assert package.mass == approx(36e-6 * 2700)
    assert any("'a', 'b', 'c' is a guess" in f.message for f in package.findings)
    assert '"b" = {}  # 20 × 20 × 20 mm' in package.assembly.read_text("utf-8")
    assert json.loads((tmp_path / "out/cosim-import.json").read_text())["format"] == 1


def test_a_revision_keeps_settings_comments_and_files(meshes, tmp_path):
    out = tmp_path / "out"
    settings = import_cad(meshes[:2], out, unit="mm").assembly
    edit(settings, '"b" = {}', '# weighed\n"b" = { mass = "1 g" }')
    (out / "meshes/mine.txt").write_text("mine")
    edit(out / "robot.urdf", "<link", "<!-- mine --><link")
    package = import_cad(meshes[1:], out)
    assert (package.came, package.went) == (("c",), ("a",))
    assert package.mass == approx(0.001 + 27e-6 * 2700)
    text = settings.read_text("utf-8")
    assert "# weighed" in text and "c = {} # new: 30" in text
    assert (out / "meshes/mine.txt").exists() and not (out / "source/a.stl").exists()
    assert "<!-- mine -->" in (out / "kept-robot.urdf").read_text()
    assert import_cad(settings, out).mass == package.mass
    assert not (out / "kept-assembly.toml").exists()


def test_a_new_part_in_no_link_changes_nothing(meshes, tmp_path):
    out = tmp_path / "out"
    edit(import_cad(meshes[:2], out, unit="mm").assembly, 'parts = ["*"]', 'parts = ["a", "b"]')
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"in no link: 'c'.*Came: 'c'. Went: 'a'"):
        import_cad(meshes[1:], out)
    assert contents(tmp_path) == before


def test_a_folder_of_other_files_is_refused(meshes, tmp_path):
    with pytest.raises(InputError, match="holds other files"):
        import_cad(meshes, tmp_path, unit="mm")


@pytest.mark.parametrize("file", ["step_gyrobot/assembly.toml", "furuta/furuta.urdf"])
def test_a_moved_package_is_the_same_robot(file, tmp_path, capsys):
    assert main(["import", str(EXAMPLES / file), "--out", str(tmp_path / "a"), "--json"]) == 0
    original, moved = read_cad(EXAMPLES / file), shutil.move(tmp_path / "a", tmp_path / "b")
    assert json.loads(capsys.readouterr().out)["mass"] == approx(original.mechanism.mass)
    for name in ["robot.urdf", *(["assembly.toml"] * file.endswith("toml"))]:
        copy = read_cad(moved / name)
        assert [f for f in copy.findings if f.severity == "warning"] == []
        for joint, rating in original.ratings.items():
            # URDF has no word for "no limit".
            assert min(copy.ratings[joint].effort, UNLIMITED) == min(rating.effort, UNLIMITED)
        for one, other in zip(original.mechanism.links, copy.mechanism.links, strict=True):
            assert other.inertia.about((0, 0, 1)) == approx(one.inertia.about((0, 0, 1)))


def test_a_urdf_older_than_its_assembly_file_says_so(tmp_path):
    trimesh.creation.box().export(tmp_path / "block.stl")
    package = cosim.import_cad(tmp_path / "block.stl", tmp_path / "out", unit="cm")
    assert not any("has changed" in finding.message for finding in read_cad(package.urdf).findings)
    package.assembly.write_text(package.assembly.read_text().replace("aluminium", "steel"))
    assert any("has changed" in finding.message for finding in read_cad(package.urdf).findings)


def test_a_guess_stays_a_guess_in_the_package_until_it_is_changed(meshes, tmp_path, capsys):
    package = import_cad(meshes[:1], tmp_path / "out", unit="mm")
    (scenario := tmp_path / "s.toml").write_text(
        'format = 1\nrobot = "out"\nworld = "free"\nduration = 0.01'
    )
    result = cosim.run(scenario, plant="exact")
    assert "'body' was a guess" in result.warnings[0]
    assert result.parameters[0].provenance == "assumed"
    with cosim.open_plant(scenario, plant="exact") as plant:
        assert plant.warnings == result.warnings
    for command in (["equations"], ["export", "--plant", "engine"]):
        out = tmp_path / f"{command[0]}.fmu"
        assert main([*command, str(scenario), "--out", str(out)]) == 0
        assert f"Warning: {result.warnings[0]}" in capsys.readouterr().out
    edit(package.urdf, '<mass value="0.', '<mass value="0.0')
    assert read_cad(package.urdf).assumed_masses == ()


def test_a_mesh_in_the_wrong_unit_draws_a_warning(meshes, tmp_path):
    package = import_cad(meshes, tmp_path / "out", unit="m")
    assert any("'c' is 30 m long" in finding.message for finding in package.findings)


def test_unlike_parts_of_one_name_are_not_called_copies():
    def body(number, side):
        box = trimesh.creation.box([side] * 3)
        return Part(f"Body#{number}", "Body", Shape(Mesh(box.vertices, box.faces)))

    assert "10 mm, 2 copies" in draft("x", "step", ["x"], None, [body(1, 0.01), body(2, 0.01)])
    unlike = draft("x", "step", ["x"], None, [body(1, 0.01), body(2, 0.02)])
    assert '"Body#2" = {}  # 20 × 20 × 20 mm\n' in unlike
