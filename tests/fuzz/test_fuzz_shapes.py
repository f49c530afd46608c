"""Meshes, STEP files and zips."""

import io
import json
import re
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import trimesh
from fuzz.fuzzing import fuzz
from fuzz.mutations import mutate_binary, mutate_bytes, mutate_data, mutate_number, mutate_xml
from fuzz.seeds import MESHED
from pytest import approx

from cosim.cad.reading import read_cad
from cosim.cad.step import kernel
from cosim.cad.step import reader as step
from cosim.workflows.inspection import inspect

BRICK = trimesh.creation.box((0.1, 0.2, 0.3))
STEP = (Path(__file__).parent.parent / "cad/fixtures/solids.step").read_bytes()


@pytest.fixture(autouse=True)
def no_cache(monkeypatch, tmp_path):
    """A long run would fill the disk."""
    (tmp_path / "file").touch()
    monkeypatch.setenv("COSIM_CACHE", str(tmp_path / "file"))


def exported(kind):
    data = BRICK.export(file_type=kind)
    return data.encode() if isinstance(data, str) else data


def mutate_glb(rng, raw, notes):
    end = 20 + int.from_bytes(raw[12:16], "little")
    mutate_data(rng, scene := json.loads(raw[20:end]), notes)
    text = json.dumps(scene, default=str).encode()
    text += b" " * (-len(text) % 4)
    rest = struct.pack("<I4s", len(text), b"JSON") + text + raw[end:]
    return raw[:8] + struct.pack("<I", 12 + len(rest)) + rest


@pytest.mark.parametrize(
    ("kind", "mutations"),
    [
        ("stl", [mutate_binary]),
        ("stl_ascii", [mutate_number]),
        ("obj", [mutate_number]),
        ("dae", [mutate_number, mutate_xml]),
        ("glb", [mutate_binary, mutate_glb]),
    ],
)
def test_meshes(tmp_path, kind, mutations):
    raw, name = exported(kind), f"part.{kind[:3]}"

    def case(rng, notes):
        urdf = MESHED.replace("part.stl", name)
        if rng.random() < 0.5:
            urdf = re.sub("<inertial>.*</inertial>", "", urdf, flags=re.DOTALL)
            urdf = urdf.replace("<mesh", '<mesh scale="1 1 1"')
        (tmp_path / "case.urdf").write_text(urdf)
        (tmp_path / name).write_bytes(rng.choice([mutate_bytes, *mutations * 2])(rng, raw, notes))
        json.dumps(inspect(tmp_path / "case.urdf").summary(), allow_nan=False)

    fuzz(case, 15, "case.urdf")


def test_zips(tmp_path):
    """A damaged zip is refused, or gives the very same robot."""

    def case(rng, notes):
        method = rng.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
            for name, data in (("é/r.urdf", MESHED), ("é/part.stl", exported("stl"))):
                archive.writestr(zipfile.ZipInfo(name), data, method)
        raw = buffer.getvalue()
        start = rng.choice([0, raw.index(b"PK\1\2")])
        mutate = rng.choice([mutate_bytes, mutate_binary])
        (tmp_path / "case.zip").write_bytes(raw[:start] + mutate(rng, raw[start:], notes))
        seen = inspect(tmp_path / "case.zip")
        assert (seen.total_mass, *seen.visual_extent) == approx((6, 0.1, 0.2, 0.3))

    fuzz(case, 40, "case.zip")


def test_step_files(tmp_path, monkeypatch):
    """With a record lost or garbled, a file is refused, draws a warning, or weighs the same."""
    monkeypatch.setattr(step, "_ANGLE", 0.5)
    monkeypatch.setattr(step, "_SAG", 5.0)
    monkeypatch.setattr(kernel, "_SECONDS", 1.0)
    (tmp_path / "a.toml").write_text(
        'format = 1\nstep = "case.step"\nlinks.a = { parts = "*", density = 1000, collision = [] }'
    )

    def weighed(data):
        (tmp_path / "case.step").write_bytes(data)
        imported = read_cad(tmp_path / "a.toml")
        inertia = imported.mechanism.links[0].inertia
        warned = any(finding.severity == "warning" for finding in imported.findings)
        return np.array([inertia.mass, *inertia.com]), warned

    sound, warned = weighed(STEP)
    assert not warned
    for unit in (b"( LENGTH_UNIT", b") LENGTH_UNIT"):
        assert weighed(STEP.replace(unit, unit.replace(b"TH", b"TTH"), 1))[1]
    records = list(re.finditer(rb"(?m)^#\d+ =[^;]*;", STEP))

    def case(rng, notes):
        record = rng.choice(records)
        notes.append(record[0][:60])
        mutate = rng.choice([mutate_bytes, mutate_number, lambda *_: b""])
        new = mutate(rng, record[0], notes)
        found, warned = weighed(STEP[: record.start()] + new + STEP[record.end() :])
        assert np.isfinite(found).all()
        # With other numbers, it may be a sound file of another machine.
        renumbered = re.findall(rb"[-\d.E]+", new) != re.findall(rb"[-\d.E]+", record[0])
        assert warned or (new and renumbered) or found == approx(sound, rel=1e-3)

    fuzz(case, 2, "a.toml")
