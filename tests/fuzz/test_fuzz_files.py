"""Quantities, CSV files, result folders, studies and assemblies."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
from fuzz.fuzzing import fuzz
from fuzz.mutations import mutate_bytes, mutate_data, mutate_toml
from fuzz.seeds import ASSEMBLY, CART, write_meshes
from pytest import approx
from storing import save

import cosim
from cosim.base.csv_table import read_table
from cosim.base.registry import study_files
from cosim.base.units import to_si
from cosim.cad.reading import read_cad
from cosim.results.summary import summary
from cosim.workflows.study.reader import read_plan

TESTS = Path(__file__).parent.parent
LENGTHS = {"m": 1, "mm": 1e-3, "km": 1e3, "in": 0.0254, "nm": 1e-9}


def test_scrambled_quantities():
    words = (*LENGTHS, *"s°%/^*()-.,·²½ 0129e", "rpm", "1e308", "nm^9 " * 5, "km^9 " * 12, "⁻¹")

    def case(rng, notes):
        notes.append(text := rng.choice(["1", "2.5 ", ""]) + "".join(rng.choices(words, k=3)))
        assert math.isfinite(to_si(text, rng.choice(["m", "1", "rad", "m/s"])))

    fuzz(case, 200)


def test_a_quantity_that_is_accepted_has_its_value():
    def case(rng, notes):
        number, unit = rng.choice([2.0, 10.0, 0.125]), rng.choice(list(LENGTHS))
        big, times = rng.choice(list(LENGTHS)), rng.choice([0, 1, 4, 12])
        spellings = {
            f"{number:g} {unit} {f'{big}^9 ' * times}/ 1 {f'{big}^9 ' * times}": number,
            f"{number:g}² {unit}": number**2,
            f"{number:g}⁻³ {unit}": number**-3,
            f"{number:g}½ {unit}": number + 0.5,
            f"{number:g}-1 {unit}": number - 1,
            f"{number:g}/1 {unit}": number,
            f"{number * 1000:,} {unit}": number * 1000,
            f"−{number:e}\u00a0{unit}": -number,
        }
        notes.append(text := rng.choice(list(spellings)))
        assert to_si(text, "m") == approx(spellings[text] * LENGTHS[unit], rel=1e-9, abs=0)

    fuzz(case, 100)


def test_csv_files(tmp_path):
    """Damage to one row may lose or change that row, and no other."""
    path, truth = tmp_path / "case.csv", np.arange(1, 25).reshape(8, 3) * 1.25

    def case(rng, notes):
        delimiter, mark = rng.choice([",.", ";,", "\t.", "\t,", " ."])
        rows = [delimiter.join(f"{v:.2f}".replace(".", mark) for v in row) for row in truth]
        rows = [row.encode() for row in (delimiter.join(["t", "x[mm]", "note"]), *rows)]
        hit = rng.randrange(len(rows))
        rows[hit] = mutate_bytes(rng, rows[hit], notes)
        path.write_bytes(rng.choice([b"\n", b"\r\n"]).join(rows))
        columns = read_table(path, {"t": "s", "x": "m"}, ["t", "x"]).columns
        read = np.column_stack([columns["t"], columns["x"] * 1000])
        assert np.isfinite(read).all()
        for index, row in enumerate(truth[:, :2], 1):
            assert hit in (0, index) or np.isclose(read, row).all(axis=1).any(), f"lost {row}"

    fuzz(case, 40, "case.csv")


def test_result_folders(tmp_path):
    """A damaged folder is refused, or gives the very same result."""
    result = cosim.compare(
        "gyrobot/release", models=["exact"], overrides={"duration": 0.02}, jobs=1
    )
    folder = save(result, tmp_path / "case", "").folder
    files = {path: path.read_bytes() for path in sorted(folder.rglob("*.*")) if path.stat().st_size}

    def case(rng, notes):
        path = rng.choice([*files, folder / "summary.json"])
        notes.append(path.name)
        if path.name == "summary.json" and rng.random() < 0.7:
            data = json.loads(files[path])
            data = {key: data[key] for key in ("format", "checksums")}
            mutate_data(rng, data, notes)
            path.write_text(json.dumps(data, default=str))
        else:
            path.write_bytes(mutate_bytes(rng, files[path], notes))
        try:
            again = cosim.load(folder)
        finally:
            path.write_bytes(files[path])
        assert summary(again) == summary(result)
        for plant, run in result.runs.items():
            assert np.array_equal(again.runs[plant].data, run.data)

    fuzz(case, 15, "case")


def test_a_teams_result_folder(tmp_path):
    folder = shutil.copytree(TESTS / "formats/result-2-team", tmp_path / "case")
    result = cosim.load(folder)
    files = [path for path in sorted(folder.rglob("*.*")) if path.stat().st_size]

    def case(rng, notes):
        sound = (path := rng.choice(files)).read_bytes()
        notes.append(path.name)
        if path.suffix == ".json" and rng.random() < 0.7:
            mutate_data(rng, data := json.loads(sound), notes)
            path.write_text(json.dumps(data, default=str))
        else:
            path.write_bytes(mutate_bytes(rng, sound, notes))
        try:
            again = cosim.load(folder)
        finally:
            path.write_bytes(sound)
        assert summary(again) == summary(result)
        for name, robot in result.robots.items():
            assert np.array_equal(again.robots[name].runs["exact"].data, robot.runs["exact"].data)

    fuzz(case, 15, "case")


def test_studies(tmp_path):
    paths = [TESTS / "workflows/study/fixtures/study-1.toml", *sorted(study_files().values())]
    texts, path = [path.read_text("utf-8") for path in paths], tmp_path / "case.toml"

    def case(rng, notes):
        path.write_bytes(mutate_toml(rng, rng.choice(texts), notes))
        assert read_plan(path, {}).point_count >= 1

    fuzz(case, 30, "case.toml")


def test_assemblies(tmp_path):
    """What is accepted can be imported, and weighs the same afterwards."""
    write_meshes(tmp_path)
    path = tmp_path / "case.toml"

    def case(rng, notes):
        path.write_bytes(mutate_toml(rng, rng.choice([ASSEMBLY, CART]), notes))
        seen = cosim.inspect(path)
        json.dumps(seen.summary(), allow_nan=False)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        package = cosim.import_cad(path, tmp_path / "out")
        assert read_cad(package.assembly).mechanism.mass == approx(seen.total_mass, abs=0)

    fuzz(case, 20, "case.toml")
