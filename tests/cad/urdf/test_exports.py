"""Packages, macros and repairs."""

import zipfile

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from urdfs import collision, joint, link, pendulum, robot

import cosim
from cosim.base.errors import InputError
from cosim.cad.findings import RefusedError
from cosim.cad.reading import read_cad
from cosim.cad.urdf import archives, macros
from cosim.scenario.toml.reader import load_scenario

SIZE = np.array([0.1, 0.2, 0.3])
MOMENTS = (SIZE @ SIZE - SIZE**2) / 12
BOX = collision('box size="0.1 0.2 0.3"')


def stl(factor=1):
    return trimesh.creation.box(SIZE * factor).export(file_type="stl")


def meshed(name="m.stl", more=""):
    shape = collision(f'mesh filename="{name}" {more}')
    return robot(link("a", 1, MOMENTS, more=shape + shape.replace("collision", "visual")))


def warnings(imported):
    return " ".join(f.message for f in imported.findings if f.severity == "warning")


def extent(imported):
    return np.ptp(imported.mechanism.links[0].visuals[0].geometry.vertices, axis=0)


@pytest.fixture
def read(tmp_path):
    """Writes the files, and reads the first."""

    def read(files):
        files = files if isinstance(files, dict) else {"r.urdf": files}
        for name, data in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return read_cad(tmp_path / next(iter(files)))

    return read


@pytest.fixture
def zipped(tmp_path):
    def zipped(files):
        with zipfile.ZipFile(tmp_path / "kit.zip", "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return tmp_path / "kit.zip"

    return zipped


@pytest.mark.parametrize(
    "name",
    [
        r"C:\Users\Jo\kit\meshes\bär 1.stl",
        "file:///home/jo/ws/meshes/b%C3%A4r%201.stl",
        "package://renamed/meshes/bär 1.stl",
        "../Meshes/BA\u0308R 1.STL",
        "bär 1.stl",
    ],
)
def test_a_stale_path_is_found(read, tmp_path, name):
    imported = read({"kit/urdf/r.urdf": meshed(name), "kit/meshes/bär 1.stl": stl()})
    assert imported.files[1] == tmp_path / "kit/meshes/bär 1.stl"
    assert "'../meshes/bär 1.stl' is used" in warnings(imported)


def test_two_candidates_are_refused(read):
    with pytest.raises(RefusedError, match=r"could be 'a/m.stl' or 'b/m.stl'"):
        read({"kit/r.urdf": meshed(), "kit/a/m.stl": stl(), "kit/b/m.stl": stl(2)})


def test_a_copy_does_not_take_the_meshes_of_its_original_in_silence(read):
    files = {"copy/r.urdf": meshed("package://kit/m.stl"), "copy/m.stl": stl(), "kit/m.stl": stl(2)}
    assert "of this export differs" in warnings(read(files))
    imported = read(files | {"copy/package.xml": "<package><name>kit</name></package>"})
    assert extent(imported) == pytest.approx(SIZE)


@pytest.mark.parametrize(("factor", "more"), [(1000, ""), (1, 'scale="1e-3 1e-3 1e-3"')])
def test_a_factor_of_1000_is_repaired(read, factor, more):
    imported = read({"r.urdf": meshed(more=more), "m.stl": stl(factor)})
    assert extent(imported) == pytest.approx(SIZE)
    assert "mm" in warnings(imported)


@pytest.mark.parametrize("factor", [100, 1 / 0.0254])
def test_other_units_are_refused(read, factor):
    with pytest.raises(RefusedError, match="State its scale"):
        read({"r.urdf": meshed(), "m.stl": stl(factor)})


def test_a_placeholder_inertia_does_not_shrink_a_sound_mesh(read):
    text = robot(link("a", 1, MOMENTS * 1e-6, more=collision('mesh filename="m.stl"')))
    assert "used as written" in warnings(read({"r.urdf": text, "m.stl": stl()}))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (robot(link("a", 1, MOMENTS * 100, more=BOX)), "implies a part"),
        (robot(link("a", 1, MOMENTS, "1 0 0", BOX)), "centre of mass"),
        (robot(link("a", 12, (1, 1, 2), more=collision('box size="1 .01 1"'))), "spreads"),
        (pendulum("revolute", '<limit lower="-90" upper="90"/>'), "radians"),
        (robot(link("a"), link("b"), joint("j", "a", "b", xyz="0 0 380")), "380 m"),
    ],
    ids=lambda value: value[:20],
)
def test_doubts_are_told(read, text, words):
    assert words in warnings(read(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (robot(link("a", 1, MOMENTS * 1e6, more=BOX)), "kg m²"),
        (robot(link("a", "1,500")), "thousands"),
        (robot(link("a", com="0,1 2")), "not 3 numbers"),
        (robot(link("a", com='0 0 0" rpy="0 90 0')), "degrees"),
        ({"a.STEP": ""}, "cosim import"),
        (robot(link("a", "${1/0}")), "line 2: xacro cannot expand"),
        (robot('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'), "without end"),
        (robot('<xacro:include filename="r.urdf"/>'), "nested past"),
        (robot('<xacro:include filename="$(find x)/b.xacro"/>'), "line 2: .*package://x/b.xacro"),
        (
            {
                "r.xacro": robot('<xacro:include filename="b.xacro"/>'),
                "b.xacro": '<!DOCTYPE r [<!ENTITY m "1">]>' + robot(),
            },
            "b.xacro, line 1: XML entities",
        ),
        ("<a>" * 101, "100 levels"),
        (robot(*(f'<link name="{n}"/>' for n in range(1001))), "1001 links"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(read, text, words):
    with pytest.raises(RefusedError, match=words):
        read(text)


@given(
    st.lists(st.floats(-0.9, 0.9), min_size=3, max_size=3),
    st.sampled_from([(",", " "), (".", ","), (".", ", "), (".", ";"), (".", "\xa0")]),
    st.sampled_from("-\N{MINUS SIGN}"),
    st.sampled_from("eED"),
)
def test_numbers_keep_their_value(tmp_path_factory, numbers, marks, minus, exponent):
    spelling = str.maketrans(".-e", marks[0] + minus + exponent)
    com = marks[1].join(f"{number:.17e}".translate(spelling) for number in numbers)
    path = tmp_path_factory.getbasetemp() / "numbers.urdf"
    path.write_text(robot(link("a", com=com)), "utf-8")
    assert read_cad(path).mechanism.links[0].inertia.com == tuple(numbers)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("車輪", "shift_jis"), ("底座", "gbk"), ("рука", "windows-1251"), ("팔", "utf-16-le")],
)
def test_declared_encodings(read, name, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + robot(link(name))
    assert read(text.encode(encoding)).mechanism.root == name


def test_missing_masses_come_from_shapes(read, tmp_path):
    shape = collision('mesh filename="m.stl"')
    parts = '<link name="frame"/>', f'<link name="b">{shape}</link>', joint("j", "frame", "b")
    imported = read({"kit/r.urdf": robot(*parts), "kit/m.stl": stl()})
    assert "assumed density of 1000" in warnings(imported)
    assert imported.assumed_masses == ("b",)
    (tmp_path / "s.toml").write_text('format = 1\nrobot = "kit"\nduration = 1')
    assert load_scenario(tmp_path / "s.toml").robot.mechanism.mass == pytest.approx(6)
    frame, body = read_cad(tmp_path / "kit", density=500).mechanism.links
    assert (frame.inertia.mass, body.inertia.mass) == pytest.approx((0, 3))
    assert body.inertia.central == pytest.approx(np.diag(3 * MOMENTS))


def test_a_mass_alone_is_spread_over_the_shapes(read):
    imported = read(robot(f'<link name="a"><inertial><mass value="2"/></inertial>{BOX}</link>'))
    assert imported.mechanism.links[0].inertia.central == pytest.approx(np.diag(2 * MOMENTS))


XACRO = {
    "urdf/r.xacro": robot(
        '<xacro:include filename="$(find kit)/urdf/arm.xacro"/>',
        '<xacro:include filename="absent.xacro" optional="true"/>',
        '<xacro:arg name="m" default="2"/><link name="base"/>',
        '<xacro:arm side="左" mass="$(arg m)"/>',
    ),
    "urdf/arm.xacro": robot(
        '<xacro:macro name="arm" params="side mass">',
        link("${side}", "${mass * xacro.load_yaml('k.yaml')['k']}", com="0 0 -0.1"),
        joint("${side} 関節", "base", "${side}", "revolute"),
        "</xacro:macro>",
    ),
    "urdf/k.yaml": "k: 1.5",
    "package.xml": "<package><name>kit</name></package>",
}


def test_xacro_keeps_files_and_lines(read, tmp_path):
    imported = read(XACRO)
    assert imported.mechanism.link("左").inertia.mass == 3
    assert set(imported.files) == {tmp_path / name for name in XACRO}
    assert [(f.file.name, f.line) for f in imported.findings] == [("arm.xacro", 4)]


def test_macros_cannot_expand_without_limit(read, monkeypatch):
    monkeypatch.setattr(macros, "MOST_ELEMENTS", 10)
    with pytest.raises(RefusedError, match="expand past"):
        read(XACRO)


def test_a_zip_runs(zipped, tmp_path):
    path = zipped(XACRO | {"__MACOSX/urdf/._r.xacro": "junk"})
    imported = read_cad(path)
    assert (imported.files, imported.findings[0].file) == ((path,), path / "urdf/arm.xacro")
    text = 'format = 1\nrobot = "kit.zip"\nduration = 0.1\ninitial."左 関節" = 0.1'
    (tmp_path / "s.toml").write_text(text, "utf-8")
    angle = cosim.run(tmp_path / "s.toml", plant="engine").runs["engine"]["左 関節"][-1]
    assert angle == pytest.approx(0.1 * np.cos(0.1 * np.sqrt(3 * 0.981 / 0.04)), abs=1e-3)
    assert sorted(p.name for p in tmp_path.iterdir()) == ["kit.zip", "s.toml"]


def test_a_zip_stays_in_its_folder(zipped, tmp_path):
    with pytest.raises(RefusedError, match="outside"):
        archives.unpack(zipped({"../out.txt": ""}), tmp_path / "folder")
    assert not (tmp_path / "out.txt").exists()
    (tmp_path / "m.stl").write_bytes(stl())
    with pytest.raises(RefusedError, match=r"kit.zip.r.urdf, line 2: .*not found"):
        read_cad(zipped({"r.urdf": meshed(tmp_path / "m.stl")}))


def test_bad_zips_are_refused(zipped, monkeypatch):
    with pytest.raises(InputError, match=r"2 robots: a.urdf, b.urdf"):
        read_cad(zipped({"a.urdf": pendulum(), "b.urdf": pendulum()}))
    path = zipped({"a.urdf": pendulum()})
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="cannot be unpacked"):
        read_cad(path)
    monkeypatch.setattr(archives, "_MOST_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        read_cad(zipped({"a.urdf": pendulum()}))
