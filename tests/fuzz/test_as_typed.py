"""Files as people type and save them give the clean file's result, to the last bit."""

import numpy as np
import pytest
from fuzz.seeds import ASSEMBLY, URDF, write_meshes

import cosim
from cosim.cad.reading import read_cad
from cosim.workflows.study.reader import read_plan

SCENARIO = """format = 1
description = "Départ incliné"
robot = "mon modèle.urdf"
duration = "0.02 s"

[initial]
turn = "30 deg"
turn_rate = "70 rpm"
"""
STUDY = """format = 1
description = "Deux départs"
scenario = "scénario 1.toml"
plant = "exact"
metrics = ["turn_final"]

[variables.angle]
keys = "initial.turn"
values = ["30 deg"]

[set]
initial.turn_rate = "7 rpm"
"""
STYLES = {
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "ansi": lambda text: text.replace("\n", " \t\r\n").rstrip().encode("cp1252"),
}


def write_all(folder, encode):
    folder.mkdir()
    write_meshes(folder)
    (folder / "mon modèle.urdf").write_bytes(URDF)
    for name, text in (("scénario 1", SCENARIO), ("étude", STUDY), ("assemblage", ASSEMBLY)):
        (folder / f"{name}.toml").write_bytes(encode(text))
    return folder


def outcomes(folder):
    mechanism = read_cad(folder / "assemblage.toml").mechanism
    result = cosim.run(folder / "scénario 1.toml", plant="exact")
    plan = read_plan(folder / "étude.toml", {})
    return {
        "run": result.runs["exact"].data.tolist(),
        "words": result.description + mechanism.name,
        "study": (plan.description, plan.variables[0].values, plan.scenario.name),
        "inertias": np.array([link.inertia.tensor for link in mechanism.links]).tolist(),
        "limits": mechanism.joint("swing").limits,
    }


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return outcomes(write_all(tmp_path_factory.mktemp("typed") / "clean", str.encode))


def typed_files(parent, style):
    def encode(text):
        for plain, typed in ((" deg", "°"), (" rpm", " RPM"), ("N m", "N·m"), ("cm^3", "cm³")):
            text = text.replace(plain, typed)
        return STYLES[style](text)

    return write_all(parent / "Mes modèles (2) [été]", encode)


@pytest.mark.parametrize("style", STYLES)
def test_a_typed_file_gives_the_clean_result(clean, tmp_path, style):
    assert outcomes(typed_files(tmp_path, style)) == clean


def test_a_typed_study_runs_the_clean_scenario(tmp_path):
    (row,) = cosim.study(typed_files(tmp_path, "notepad") / "étude.toml", jobs=1).rows
    scenario = write_all(tmp_path / "clean", str.encode) / "scénario 1.toml"
    plain = cosim.run(scenario, plant="exact", overrides={"initial.turn_rate": "7 rpm"})
    assert row["turn_final"] == plain.runs["exact"]["turn"][-1]
