"""Compiled FMUs as the controller and as the model."""

import ctypes
import re
import runpy
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from urdfs import ROTOR

import cosim
from cosim.workflows.linearize import linearize

fmpy = pytest.importorskip("fmpy")
fmi1 = pytest.importorskip("fmpy.fmi1")
pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")

EXAMPLE = Path(__file__).parents[3] / "examples/interop/fmu_controller"
# A rotor of this inertia, as a model; and effort = gain * (goal - angle), as a controller.
SOURCE = r"""
#include <stdlib.h>
enum { ANGLE, RATE, TORQUE, EFFORT, GOAL, GAIN, INERTIA, FAIL_AT, ANGLE_START, COUNT };
typedef struct { double v[COUNT]; LOGGER log; } Fmu;
int alive;
static void *make(LOGGER log) {
    Fmu *f = calloc(1, sizeof *f);
    f->log = log; f->v[GAIN] = 1; f->v[INERTIA] = 0.5; f->v[FAIL_AT] = 1e9; alive++;
    return f;
}
static int step(Fmu *f, double t, double h) {
    double *v = f->v, a = v[TORQUE] / v[INERTIA];
    if (t >= v[FAIL_AT]) { COMPLAIN; return 3; }
    v[EFFORT] = v[GAIN] * (v[GOAL] - v[ANGLE]);
    v[ANGLE] += h * v[RATE] + h * h * a / 2; v[RATE] += h * a;
    return 0;
}
static int set(Fmu *f, const unsigned *r, size_t n, const double *x) {
    for (size_t i = 0; i < n; i++) f->v[r[i] == ANGLE_START ? ANGLE : r[i]] = x[i];
    return 0;
}
static int get(Fmu *f, const unsigned *r, size_t n, double *x) {
    for (size_t i = 0; i < n; i++) x[i] = f->v[r[i]];
    return 0;
}
"""
BEFORE = {
    2: """#include "fmi2FunctionTypes.h"
#define LOGGER fmi2CallbackLogger
#define COMPLAIN f->log(0, "f", 3, "error", "overheated at %d K", 400)
""",
    3: """#include "fmi3FunctionTypes.h"
#define LOGGER fmi3LogMessageCallback
#define COMPLAIN f->log(0, 3, "error", "overheated at 400 K")
""",
}
AFTER = {
    2: """
void *fmi2Instantiate(char *n, int t, char *g, char *r, fmi2CallbackFunctions *c) {
    return make(c->logger);
}
int fmi2DoStep(Fmu *f, double t, double h) { return step(f, t, h); }
int fmi2SetReal(Fmu *f, unsigned *r, size_t n, double *x) { return set(f, r, n, x); }
int fmi2GetReal(Fmu *f, unsigned *r, size_t n, double *x) { return get(f, r, n, x); }
int fmi2SetupExperiment(void) { return 0; }
""",
    3: """
void *fmi3InstantiateCoSimulation(char *n, char *t, char *r, bool v, bool l, bool e, bool early,
                                  void *needed, size_t count, void *host, LOGGER log) {
    return make(log);
}
int fmi3DoStep(Fmu *f, double t, double h) { return step(f, t, h); }
int fmi3SetFloat64(Fmu *f, unsigned *r, size_t n, double *x) { return set(f, r, n, x); }
int fmi3GetFloat64(Fmu *f, unsigned *r, size_t n, double *x) { return get(f, r, n, x); }
""",
}
SHARED = """
int fmi#EnterInitializationMode(void) { return 0; }
int fmi#ExitInitializationMode(void) { return 0; }
int fmi#Terminate(void) { return 0; }
void fmi#FreeInstance(Fmu *f) { free(f); alive--; }
"""
SCENARIO = """format = 1
robot = "rotor.urdf"
duration = 0.1
[initial]
turn = 0.2
[actuators.turn]
mode = "torque"
[controller]
rate = 100
"""
LAW = {
    "turn": (0, "input", "rad"),
    "turn_torque": (3, "output", "N.m"),
    "gain": (5, "parameter", "N.m"),
    "fail_at": (7, "parameter", "s"),
}
MODEL = {
    "turn": (0, "output", "rad"),
    "turn_rate": (1, "output", "rad/s"),
    "turn_torque": (2, "input", "N.m"),
    "inertia": (6, "parameter", "kg.m2"),
    "fail_at": (7, "parameter", "s"),
    "turn_start": (8, "parameter", "rad"),
}
both_versions = pytest.mark.parametrize("version", [2, 3])


def without(variables, name):
    return {key: value for key, value in variables.items() if key != name}


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder, built = tmp_path_factory.mktemp("libraries"), {}
    for version in (2, 3):
        source, library = folder / f"{version}.c", folder / f"{version}.so"
        code = BEFORE[version] + SOURCE + AFTER[version] + SHARED.replace("#", str(version))
        headers = Path(fmpy.__file__).parent / "c-code"
        declared = (headers / f"fmi{version}Functions.h").read_text("utf-8")
        required = re.findall(r"TYPE\s+(fmi\d\w+);", declared)
        unused = [f"int {f}(void) {{ return 3; }}\n" for f in required if f"{f}(" not in code]
        source.write_text(code + "".join(unused), "utf-8")
        command = ["cc", "-shared", "-fPIC", f"-I{headers}", source, "-o", library]
        subprocess.run(command, check=True)
        built[version] = library.read_bytes()
    return built


@pytest.fixture
def pack(tmp_path, libraries):
    def write(variables, version=2, name="f.fmu", step=None, platform=None, library=None):
        rows = ""
        for key, (reference, causality, unit) in variables.items():
            about = f'name="{key}" valueReference="{reference}" causality="{causality}"'
            about += ' variability="fixed"' * (causality == "parameter")
            rows += (
                f'<ScalarVariable {about}><Real unit="{unit}"/></ScalarVariable>'
                if version == 2
                else f'<Float64 {about} unit="{unit}"/>'
            )
        experiment = f'<DefaultExperiment stepSize="{step}"/>' if step else ""
        token = "guid" if version == 2 else "instantiationToken"
        text = f"""<fmiModelDescription fmiVersion="{version}.0" modelName="f" {token}="f">
            <CoSimulation modelIdentifier="f"/><UnitDefinitions><Unit name="ozf.in">
            <BaseUnit kg="1" m="2" s="-2" factor="0.00706"/></Unit></UnitDefinitions>{experiment}
            <ModelVariables>{rows}</ModelVariables><ModelStructure/></fmiModelDescription>"""
        platform = platform or (fmpy.platform if version == 2 else fmpy.platform_tuple)
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("modelDescription.xml", text)
            member = f"binaries/{platform}/f{fmpy.sharedLibraryExtension}"
            archive.writestr(member, library or libraries[version])
        return str(tmp_path / name)

    return write


@pytest.fixture
def rotor(tmp_path, monkeypatch):
    """Every test also shows that no instance or unpacked folder is left."""
    (tmp_path / "rotor.urdf").write_text(ROTOR, "utf-8")
    (tmp_path / "s.toml").write_text(SCENARIO, "utf-8")
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    base, unloaded = fmi1._FMU, []
    unload = base.freeLibrary

    def counted(slave):
        unloaded.append(ctypes.c_int.in_dll(slave.dll, "alive").value)
        unload(slave)

    monkeypatch.setattr(base, "freeLibrary", counted)
    yield tmp_path / "s.toml"
    assert not any(unloaded)
    assert list((tmp_path / "temporary").glob("cosim-fmu-*")) == []


def controlled(rotor, fmu, **more):
    changes = {f"controller.{key}": value for key, value in {"use": fmu, **more}.items()}
    return cosim.run(rotor, plant="exact", overrides=changes).runs["exact"]


@pytest.mark.slow
def test_the_example_matches_the_built_in_pd():
    assert runpy.run_path(str(EXAMPLE / "balance.py"))["main"]() < 1e-9


@both_versions
def test_a_controller_is_mapped_converted_and_tuned(rotor, pack, version):
    variables = {"in": (0, "input", "deg"), "out": (3, "output", "ozf.in"), "gain": LAW["gain"]}
    signals, gain = {"turn": "in", "turn_torque": "out"}, {"gain": "3000 mNm"}
    run = controlled(rotor, pack(variables, version), signals=signals, parameters=gain)
    assert run["turn_torque"][:-1] == pytest.approx(-3 * 0.00706 * np.degrees(run["turn"][:-1]))


def test_outputs_can_be_read_before_the_step(rotor, pack):
    run = controlled(rotor, pack(LAW), read="before_step")
    assert run["turn_torque"][:-1] == pytest.approx([0, *-run["turn"][:-2]])


def test_a_controller_is_given_the_path(rotor, pack):
    ramp = "class Ramp:\n    def sample(self, t):\n        return {'turn': 2 * t}\n"
    rotor.with_name("ramp.py").write_text(ramp, "utf-8")
    rotor.write_text(f'{SCENARIO}[path]\nshape = "ramp.py:Ramp"\n', "utf-8")
    run = controlled(rotor, pack(LAW | {"turn_ref": (4, "input", "rad")}))
    assert run["turn_torque"][:-1] == pytest.approx((2 * run.t - run["turn"])[:-1])


@both_versions
@pytest.mark.parametrize(
    ("table", "variables", "plant", "reason"),
    [
        ("controller", LAW, "exact", "controller_error"),
        ("published", MODEL, "published", "diverged"),
    ],
)
def test_an_error_ends_the_run_with_its_message(
    rotor, pack, version, table, variables, plant, reason
):
    changes = {f"{table}.use": pack(variables, version), f"{table}.parameters.fail_at": "45 ms"}
    run = cosim.run(rotor, plant=plant, overrides=changes).runs[plant]
    assert (run.stop.reason, len(run.t)) == (reason, 6)
    assert "f.fmu stopped: overheated at 400 K" in run.stop.detail


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        (without(LAW, "turn_torque"), {}, r"no output 'turn_torque'.*turn_torque \[N m\]"),
        (LAW | {"trun": (4, "input", "rad")}, {}, r"nothing feeds its input 'trun'.*turn \[rad\]"),
        (LAW | {"turn": (0, "input", "m")}, {}, "'turn' is in m, not in a unit like rad"),
        (LAW, {"step": 0.003}, "steps by 0.003 s.*no whole multiple"),
        (LAW, {"platform": "win32"}, "has binaries for win32, but this machine needs"),
        (LAW, {"library": b"no code"}, "could not start: Failed to load"),
    ],
)
def test_an_fmu_that_does_not_fit_is_refused(rotor, pack, variables, options, message):
    folder = Path.cwd()
    with pytest.raises(cosim.InputError, match=message):
        controlled(rotor, pack(variables, **options))
    assert Path.cwd() == folder


def test_a_damaged_fmu_is_refused(rotor, pack):
    path = Path(pack(LAW))
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(cosim.InputError, match="is damaged"):
        controlled(rotor, str(path))


@both_versions
def test_a_model_is_started_and_stepped_like_the_exact_one(rotor, pack, version):
    model = pack(MODEL, version, "model.fmu", step=0.0025)
    changes = {"controller.use": pack(LAW, version), "published.use": model}
    runs = cosim.compare(rotor, overrides=changes).runs
    assert list(runs) == ["engine", "exact", "published"]
    assert runs["published"]["turn"] == pytest.approx(runs["exact"]["turn"], abs=1e-12)
    assert runs["published"]["turn"][-1] < 0.199


def test_a_model_is_stepped_at_a_faster_record_rate_if_it_can_be(rotor, pack):
    model = pack(MODEL, 2, "model.fmu", step=0.0025)
    changes = {"controller.use": pack(LAW, 2), "published.use": model, "controller.rate": 100}
    runs = cosim.compare(rotor, overrides=changes | {"record.rate": 400}, jobs=1).runs
    assert runs["published"].t[1] == 0.0025
    assert runs["published"]["turn"] == pytest.approx(runs["exact"]["turn"], abs=1e-12)
    with pytest.raises(cosim.InputError, match=r"\[record\] rate"):
        cosim.compare(rotor, overrides=changes | {"record.rate": 800})


def test_a_wrong_inertia_is_explained(rotor, pack):
    changes = {"controller.use": pack(LAW), "published.use": pack(MODEL, name="model.fmu")}
    changes["published.parameters.inertia"] = 0.25
    explanation = cosim.compare(rotor, explain=True, overrides=changes).explanation
    assert explanation.splits["published"]["turn"].cause == "simplification"


def test_a_model_that_starts_elsewhere_is_refused(rotor, pack):
    with pytest.raises(cosim.InputError, match=r"turn is 0 rad, not 0\.2"):
        cosim.compare(rotor, overrides={"published.use": pack(without(MODEL, "turn_start"))})


def test_what_needs_equations_refuses_an_fmu(rotor, pack):
    changes = {"published.use": pack(MODEL)}
    with pytest.raises(cosim.InputError, match="shows no equations"):
        cosim.compare(rotor, replay=0.05, overrides=changes)
    with pytest.raises(cosim.InputError, match="shows no equations"):
        linearize(rotor, plant="published", overrides=changes)
